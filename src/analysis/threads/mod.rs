//! The verdict on one loop in one function: its form, its variables' roles, its reductions, and
//! then the dependences that are left.

mod accumulate;
mod allocations;
pub mod audit;
mod buffers;
mod checks;
mod collections;
mod exits;
mod fallback;
mod head;
mod inspection;
mod leftovers;
mod listing;
mod ordered;
mod overrun;
mod planner;
pub mod reduction;
mod replaced;
mod retries;
mod rewrites;
mod roles;
pub mod sections;
mod separable;
mod sharing;
mod split;
mod switches;
mod thread_private;
pub mod uninstrumented;
mod vectors;
mod wavefront;

pub use retries::Retries;
pub use roles::Roles;
pub use separable::separable;
pub use thread_private::MOST_BYTES as MOST_THREAD_PRIVATE_BYTES;

use super::control::{Control, Counting};
use super::dependence::Expander;
use super::region::LoopRegion;
use super::symbolic::{Access, AccessId, Event};
use super::whole::Threaded;
use super::{Options, copying, nest, refusal, surroundings, syntax};
use crate::facts::scop::{Scop, Unsuited};
use crate::facts::*;
use crate::ir::{Span, VarId};
use itertools::Itertools;
use overrun::Harmless;
use planner::Planner;
use reduction::{Kind, Proven};
use wavefront::Grid;

#[derive(Clone)]
pub struct Judgement {
    pub refusals: Vec<Refusal>,
    pub run_time_tests: Vec<Reason>,
    pub rests_on_whole_program: bool,
    pub reductions: Vec<Reduction>,
    pub suspects: Vec<Suspect>,
    pub plan: Option<Plan>,
    pub shape: Shape,
    pub nest: Result<Scop, Unsuited>,
    pub skippable: Option<Result<Skippable, &'static str>>,
    /// A statement with most of the work, which could run in parallel in a loop of its own.
    pub separable: Option<Location>,
    pub awaits_streams: bool,
    /// For a falling loop, a rising header that would do as well.
    pub upwards: Option<UnitHeader>,
}

impl Judgement {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.refusals, &self.run_time_tests)
    }

    pub fn refused(refusal: Refusal) -> Self {
        Self {
            refusals: vec![refusal],
            run_time_tests: Vec::new(),
            rests_on_whole_program: false,
            reductions: Vec::new(),
            suspects: Vec::new(),
            plan: None,
            shape: Shape::default(),
            nest: Err("it was not analysed"),
            skippable: None,
            separable: None,
            awaits_streams: false,
            upwards: None,
        }
    }
}

pub fn judge(
    region: &LoopRegion,
    control: &Result<Control, Refusal>,
    roles: &Roles,
    options: &Options,
) -> Judgement {
    judge_with(region, control, roles, options, Arrangement::default())
}

/// For a loop whose iterations become tasks. Each task or thread has its own copy of what these variables name.
pub fn judge_as_tasks(
    region: &LoopRegion,
    control: &Result<Control, Refusal>,
    options: &Options,
    copied: &[VarId],
) -> Judgement {
    let arrangement = Arrangement { in_tasks: Some(copied), ..Arrangement::default() };
    judge_with(region, control, &Roles::of(region), options, arrangement)
}

/// What a plan may do beyond its directive.
#[derive(Clone, Copy, Default)]
struct Arrangement<'a> {
    /// A part of the body that the iterations run one after the other.
    ordered: Option<&'a OrderedPart>,
    exits: Option<(&'a Exits, &'a Harmless)>,
    /// In place of what the header says by itself.
    counting: Option<&'a Counting>,
    inspects: bool,
    collects: bool,
    in_tasks: Option<&'a [VarId]>,
    grid: Option<&'a Grid<'a>>,
}

fn judge_with(
    region: &LoopRegion,
    control: &Result<Control, Refusal>,
    roles: &Roles,
    options: &Options,
    Arrangement { ordered, exits, counting, inspects, collects, in_tasks, grid }: Arrangement,
) -> Judgement {
    let is_ordered = |span: Span| {
        span.file == region.source.span.file && ordered.is_some_and(|part| part.holds(&span.range()))
    };
    let is_copied = |it: &Access| {
        in_tasks.is_some_and(|all| region.named_variable(it).is_some_and(|it| all.contains(&it)))
    };
    let takes_turns =
        |id: &AccessId| is_ordered(region.trace[*id].span_in_loop()) || is_copied(&region.trace[*id]);
    let is_arranged = |it: &Event| exits.is_some() || matches!(it, Event::Output(span) if is_ordered(*span));
    let events = region.trace.events.iter().filter(|it| !is_arranged(it));
    let mut refusals: Vec<Refusal> = events.map(|event| refusal::of_event(region.program, event)).collect();
    refusals.extend(
        syntax::entrance(&region.program[region.function].body, region.source)
            .map(|goto| Obstacle::Entered.at(region.program, goto, "from here")),
    );
    let code = Threaded::Loop(region.source);
    refusals.extend(surroundings::thread_state(region.whole, region.function, code));
    let needs_main_stack = !region.fits_a_worker_stack(&roles.usages);
    // There GCC ignores the name under which the test declares `getrlimit`.
    if needs_main_stack && region.program[region.function].instantiated {
        refusals.push(Refusal::uneditable(
            "it may need more stack than a worker has, which cannot be tested in a template",
        ));
    }
    let index = control.as_ref().ok().filter(|_| counting.is_none()).map(|control| control.index);
    let checked = || control.as_ref().map_err(Refusal::clone).and_then(|control| control.check(region));
    let counting = counting.cloned().map_or_else(checked, Ok).unwrap_or_else(|refusal| {
        refusals.push(refusal);
        Counting::default()
    });
    let expander = Expander::new(region);
    let mut planner = Planner::new(region, options, &counting, &expander, refusals);
    planner.plan.ordered = ordered.cloned();
    grid.into_iter().for_each(|grid| planner.cut_into_tiles(grid));
    // A winner's values may be read again after the loop, when no thread's buffer is left.
    let rereads = roles.reductions.proven.iter().any(|it| matches!(it.kind, Kind::Winner { .. }));
    let has_work_space = !rereads && exits.is_none() && in_tasks.is_none() && grid.is_none();
    if has_work_space {
        planner.place_buffers(index);
    }
    if collects {
        planner.place_collections();
    }
    let is_placed = |id: &AccessId| takes_turns(id) || planner.is_placed(id);
    let is_folded = |one: &&Proven| !one.accumulators().flat_map(|it| &it.accesses).all(is_placed);
    let folded = roles.reductions.proven.iter().filter(is_folded).collect_vec();
    planner.place_reductions(&folded);
    let contended = roles.usages.iter().filter(|usage| !usage.accesses.iter().all(takes_turns));
    contended.for_each(|usage| planner.place_variable(usage, index));
    if has_work_space && region.source.algorithm().is_none() {
        planner.place_vectors();
    }
    exits.into_iter().for_each(|(exits, harmless)| planner.put_off(exits, harmless));
    if inspects && index.and_then(|index| planner.inspect(index)).is_none() {
        planner.refusals.push(Obstacle::Untestable.at(region.program, region.source.span, "this loop"));
    }
    if in_tasks.is_none() {
        planner.place_checks();
    }
    planner.test_dependences(takes_turns, grid);
    let copies = roles::copied_bytes(region, roles, &planner.plan);
    planner.refusals.extend(surroundings::refusal(region.whole, region.function, code, copies));
    let Planner { mut plan, refusals, mut tests, .. } = planner;
    tests.extend(rewrites::reasons(region, &plan));
    let (verdict, is_proven) = (Verdict::of(&refusals, &tests), refusals.is_empty());
    // GCC vectorizes no loop over an iterator.
    let is_number = |index: VarId| region.program[index].ty.is_integer() && !region.program[index].hidden;
    plan.simd = is_proven && index.is_some_and(is_number) && is_vectorizable(region, &plan);
    plan.work = super::cost::work(region, &counting).filter(|_| verdict != Verdict::Serial);
    plan.needs_main_stack = needs_main_stack;
    plan.can_be_copied = copying::obstacle(region.whole, region.source).is_none();
    let writable = refusals.iter().all(|refusal| refusal.obstacle.admits_a_guess());
    let (reductions, suspects) = listing::list(region, roles, index);
    Judgement {
        nest: nest::describe(region),
        skippable: None,
        separable: None,
        awaits_streams: false,
        upwards: index.filter(|_| is_proven).and_then(|it| region.upwards(&counting, it, &plan)),
        refusals,
        run_time_tests: tests,
        rests_on_whole_program: is_proven
            && (region.used_closed_world.get()
                || region.whole.closed && region.aliasing.used_points_to.get()),
        reductions,
        suspects,
        plan: writable.then_some(plan),
        shape: Shape::default(),
    }
}

fn is_vectorizable(region: &LoopRegion, plan: &Plan) -> bool {
    let is_simple =
        |fold: &Fold| matches!(fold, Fold::Scalar(target, _) if target.built_in || target.ty.is_integer());
    let own_scalars = |access: &Access| {
        !region.is_local(access) || access.location.offset.as_constant().is_some() && !access.location.deep
    };
    region.trace.loops.len() == 1
        && plan.folds.iter().all(is_simple)
        && !plan.is_intricate()
        && plan.winners.is_empty()
        && plan.linear.is_empty()
        && plan.header.form == HeaderForm::Canonical
        && plan
            .variables
            .iter()
            .all(|variable| matches!(variable.options[0], Sharing::Private | Sharing::Shared))
        && region.trace.accesses.iter().all(own_scalars)
        && syntax::labels(region.source).is_empty()
}
