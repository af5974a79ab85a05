//! Streams without attributes. A refused loop whose heavy statements hold no state is cut into a source, that work, and a
//! sink, and is judged as a SPar region would be. No annotation speaks for it, so nothing unseen is trusted.

use super::layout::{Layout, Segment};
use super::parts::Parts;
use super::reach::{Name, Object, Part, Step, is_unseen};
use super::throwing::{Throwing, is_on_a_stream};
use super::waits::Waits;
use crate::analysis::cost::Model;
use crate::analysis::merge::obstacle_to_editing;
use crate::analysis::region::LoopRegion;
use crate::analysis::sites::{Site, Sites};
use crate::analysis::symbolic::AccessId;
use crate::analysis::whole::{Library, Threaded, WORKER_STACK_BYTES, Whole};
use crate::analysis::{surroundings, syntax};
use crate::facts::{
    Block, Carried, EffectKind, ItemVariable, LoopFacts, Passing, Reason, Stream, Tasks, Verdict, locate,
};
use crate::ir::{Barrier, Callee, ExprKind, Failure, Loop, LoopKind, Node, Span, Stmt, StmtKind, VarId};
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

/// Passing two turns between threads costs about a tenth of this.
const LEAST_UNITS: u64 = 4000;
/// Where the input decides the cost.
const LEAST_GUESSED_UNITS: u64 = 400;
/// A statement with this part of the heaviest one's cost belongs to the work.
const SHARE_OF_WORK: u64 = 8;
/// An item's copy of an older variable lies on its thread's stack.
const MOST_COPIED_BYTES: u64 = 64 << 10;
/// Their destructors only free memory.
const PLAIN_CLASSES: &str =
    "basic_string vector array pair tuple basic_istringstream basic_ostringstream basic_stringstream";
const CONVERSIONS: &str =
    "stoi stol stoll stoul stoull stof stod stold to_string setw setprecision setfill ws";
/// Their effect belongs to a thread, or reaches what another part may read.
const UNSUITED: &str = "system popen flockfile ftrylockfile alloca";

/// Each loop that is one gets its plan in place of its refusals.
pub fn find<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>, model: &Model<'p>, loops: &mut [LoopFacts]) {
    let program = whole.program;
    let refused = loops
        .iter()
        .filter(|it| whole.has_plain_streams() && it.plan.is_none() && it.verdict() > Verdict::Guarded);
    let refused: HashMap<_, _> =
        refused.map(|it| ((it.location.file.clone(), it.location.bytes.clone()), it.id)).collect();
    let copies = sites.loops.iter().map(|it| it.source.span).counts();
    let found = sites.loops.par_iter().filter(|it| copies[&it.source.span] == 1).filter_map(|site| {
        let span = site.source.span;
        let id = refused.get(&(program[span.file].path.clone(), span.range()))?;
        Some((*id, span, of_loop(whole, sites, model, site)?))
    });
    for (id, span, stream) in found.collect::<Vec<_>>() {
        let work = Span { start: stream.work.start as u32, end: stream.work.end as u32, ..span };
        let message =
            "it is a stream: items take their source and their sink in turn, and do their work at once"
                .into();
        let labels = vec![(locate(program, work), "the work, which holds no state".to_owned())];
        let facts = &mut loops[id.0];
        facts.run_time_tests = vec![Reason { code: "rewrite", message, labels, help: None }];
        (facts.refusals, facts.tasks) = (Vec::new(), Some(Tasks::Stream(stream)));
        facts.notes.clear();
    }
}

fn of_loop<'p>(
    whole: &'p Whole<'p>,
    sites: &Sites<'p>,
    model: &Model<'p>,
    site: &Site<'p>,
) -> Option<Stream> {
    let (program, looped) = (whole.program, site.source);
    let StmtKind::Block(stmts) = &looped.body.kind else { return None };
    let costs = stmts
        .iter()
        .map(|it| model.within(site.function, &[looped], [Node::Stmt(it)].into_iter(), &[]))
        .collect_vec();
    let heaviest = costs.iter().position_max_by_key(|it| it.units)?;
    let most = costs[heaviest];
    (most.units >= if most.is_guess { LEAST_GUESSED_UNITS } else { LEAST_UNITS }).then_some(())?;
    let (first, last) =
        costs.iter().positions(|it| it.units >= most.units / SHARE_OF_WORK).minmax().into_option()?;
    let all = model.iteration(site.function, looped).units;
    let is_promising = |work: &RangeInclusive<usize>| {
        let units = costs[work.clone()].iter().fold(0, |sum: u64, it| sum.saturating_add(it.units));
        units >= all / 2 && only_computes(whole, &stmts[work.clone()])
    };
    let works = [first..=last, heaviest..=heaviest].into_iter().dedup().filter(is_promising).collect_vec();
    let code = Threaded::Loop(looped);
    let is_editable = !works.is_empty()
        && has_a_plain_text(whole, site, stmts)
        && obstacle_to_editing(whole, sites, site, false, true).is_none()
        && surroundings::thread_state(whole, site.function, code).is_none()
        && surroundings::refusal(whole, site.function, code, MOST_COPIED_BYTES / 2).is_none();
    let regions = [is_editable.then(|| LoopRegion::new(whole, site.function, looped))?];
    let segment = |stmts: &'p [Stmt]| {
        let written = stmts.iter().filter(|it| !matches!(it.kind, StmtKind::Deferred(_)));
        let span = written.map(|it| it.span).reduce(|first, last| Span { end: last.end, ..first })?;
        program
            .is_terminated(
                stmts
                    .iter()
                    .rfind(|it| it.span.end == span.end && !matches!(it.kind, StmtKind::Deferred(_)))?,
            )
            .then_some(Segment { stmts, span, marks: Vec::new() })
    };
    works.into_iter().find_map(|work| {
        let (own, sink) = (segment(&stmts[work.clone()])?, &stmts[work.end() + 1..]);
        let has_a_sink = sink.iter().any(|it| !matches!(it.kind, StmtKind::Deferred(_)));
        let sink = if has_a_sink { Some(segment(sink)?) } else { None };
        changes_only_variables(&regions[0], own.span).then_some(())?;
        let layout =
            Layout { loops: vec![looped], segments: [own].into_iter().chain(sink).collect(), catches: false };
        judged(&Parts::new(site.function, &layout, &regions)?)
    })
}

/// A cheap test, before pointers are followed.
fn only_computes(whole: &Whole, work: &[Stmt]) -> bool {
    let mut is_plain = work.iter().all(|it| syntax::jump_out_of(it).is_none());
    whole.each_expr_reached(work.iter().map(Node::Stmt), &mut |expr| {
        is_plain &=
            whole.side_effect_of(expr).is_none_or(|it| !it.kind.is_ordered() && !is_unseen(whole, expr))
    });
    is_plain
}

/// Another: beside variables that an item could have for itself, no two items' work meets.
fn changes_only_variables(region: &LoopRegion, work: Span) -> bool {
    let is_other_memory = |&id: &AccessId| {
        let access = &region.trace[id];
        work.contains(access.span_in_loop()) && region.variable_of(access).is_none()
    };
    region.carried(&region.shared_accesses().filter(is_other_memory).collect_vec()).next().is_none()
}

/// Its header can be taken apart, lines can go between its statements, and what it declares may end at any time.
fn has_a_plain_text(whole: &Whole, site: &Site, stmts: &[Stmt]) -> bool {
    let (program, looped) = (whole.program, site.source);
    let written = stmts.iter().filter(|it| !matches!(it.kind, StmtKind::Deferred(_)));
    let mut is_plain = matches!(looped.kind, LoopKind::For | LoopKind::While)
        && program.has_braces(&looped.body)
        && program.is_terminated(&looped.body)
        && !program.has_directives(looped.span)
        && !program[site.function].instantiated
        && syntax::labels(looped).is_empty()
        && !syntax::holds_case(&looped.body)
        && written.tuple_windows().all(|(a, b)| a.span.end <= b.span.start);
    looped.repeated().for_each(|part| {
        part.walk(&mut |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Pragma(..), .. }) => is_plain = false,
            Node::Stmt(Stmt { kind: StmtKind::Declare(variable, _), .. }) => {
                is_plain &= looped.body.span.contains(program[*variable].span) || program[*variable].hidden
            }
            Node::Expr(call) => {
                let mut callees = whole.calls.targets(call).unwrap_or_default().iter();
                is_plain &= !callees.any(|&it| whole.effects(it).opens_parallel_region);
            }
            Node::Stmt(_) => {}
        })
    });
    let has_a_destructor =
        |class: &String| program.functions.iter().any(|it| it.name.ends_with(&format!("~{class}")));
    let ends_quietly = |variable: VarId| {
        let (declared, makeup) = (&program[variable], &program[variable].makeup);
        let is_listed = |class: &str| PLAIN_CLASSES.split_whitespace().contains(&class);
        let holds_plain_things = makeup.classes.iter().all(|it| {
            !has_a_destructor(it) && !it.contains("stream") && !it.contains("_ptr") && !it.contains("lock")
                || is_listed(it)
        });
        declared.trivial && !declared.reference
            || holds_plain_things && (is_listed(makeup.standard_class()) || declared.reference)
    };
    let declarations = stmts.iter().filter(|it| !program.has_braces(it)).flat_map(syntax::flattened);
    is_plain && { declarations }
        .all(|it| !matches!(it.kind, StmtKind::Declare(variable, _) if !ends_quietly(variable)))
}

fn judged(parts: &Parts) -> Option<Stream> {
    let (region, reach, work) = (parts.outer, &parts.reach, parts.layout.segments[0].span);
    let (whole, program, looped) = (region.whole, region.program, region.source);
    let overlap = parts.overlap().ok()?;
    let uses_files = |in_a_stage: bool| {
        reach
            .in_loop()
            .any(|it| matches!(it.place.object, Object::File(_)) && it.part.is_stage() == in_a_stage)
    };
    let sink = parts.layout.segments.get(1).map_or(&[][..], |it| it.stmts);
    let may_be_caught = reach.is_tried || reach.has_terminate_handler;
    let shares_files = uses_files(false) && uses_files(true);
    let is_sound = !may_be_caught
        && !shares_files
        // The work of later items may rely on what the sink checks.
        && whole.check_in(sink.iter().map(Node::Stmt)).is_none()
        && reach.steps.iter().all(|it| is_understood(whole, it))
        && parts.state(Some(&overlap), 0).is_none();
    is_sound.then_some(())?;

    // Whatever the source shows or ends comes after all that earlier items show, on any stream.
    let mut waits = Waits::new(program, parts.layout);
    let ends = |step: &&Step| whole.is_exit(step.expr) || is_an_abort(whole, step);
    let outputs = reach.in_loop().filter(|it| it.is_output && !it.part.is_stage()).map(|it| it.at);
    let stops = reach.steps.iter().filter(ends);
    for place in overlap.waits.iter().map(|it| it.0).chain(outputs).chain(stops.map(|it| it.at)) {
        waits.settle(&[place], || parts.objection("", &[])).ok()?;
    }
    let throwing = Throwing::new(whole, reach);
    let may_throw = |step: &Step| {
        step.part != Part::Stage(1)
            && (throwing.thrower(step).is_some() || whole.failure_of(step.expr) == Some(Failure::BadArgument))
    };
    let own: Vec<_> =
        overlap.carried.iter().map(|(id, it)| item_variable(region, *id, it)).collect::<Option<_>>()?;
    let quoted = |part: &Option<_>| part.as_ref().map_or(Some(None), |it| program.quote(it).map(Some));
    let init =
        looped.init.as_ref().map(|it| program.quote_statement(it).filter(|_| looped.span.contains(it.span)));
    Some(Stream {
        init: init.map_or(Some(None), |it| it.map(Some))?,
        condition: quoted(&looped.condition)?,
        step: quoted(&looped.step)?,
        body: looped.body.span.range(),
        work: work.range(),
        sink_may_skip: sink.iter().any(|it| syntax::jump_out_of(it).is_some()),
        own: own.into_iter().flatten().collect(),
        waits: waits.into_chosen().iter().map(|(branch, _)| branch.range()).collect(),
        returns: returns(region, looped, work)?,
        may_throw: region.is_cpp() && reach.steps.iter().any(may_throw),
        flushes: reach.input_flushes,
        needs_main_stack: whole.stack_use(looped.repeated()).is_none_or(|it| it > WORKER_STACK_BYTES),
    })
}

fn is_an_abort(whole: &Whole, step: &Step) -> bool {
    matches!(&step.expr.kind, ExprKind::Call { callee: callee @ Callee::External { .. }, arguments }
        if whole.library_call(callee, arguments) == Library::Aborts || callee.summary().is_some_and(|it| it.conduct.aborts))
}

/// Any thread may take the step, as long as it keeps its order.
fn is_understood(whole: &Whole, step: &Step) -> bool {
    let name = Name::used_by(step.expr);
    !name.is_some_and(|it| it.is(UNSUITED))
        && !is_unseen(whole, step.expr)
        && whole.side_effect_of(step.expr).is_none_or(|effect| match effect.kind {
            EffectKind::Call(Block::Io | Block::HiddenState) | EffectKind::Barrier(Barrier::Exception) => {
                true
            }
            EffectKind::Call(Block::Exit) => whole.is_exit(step.expr),
            EffectKind::Call(Block::Unknown) => {
                name.is_some_and(|it| is_on_a_stream(it) || it.is(CONVERSIONS))
            }
            _ => false,
        })
}

/// `None` if the item cannot have it, and `Some(None)` if it needs no copy.
fn item_variable(region: &LoopRegion, variable: VarId, carried: &Carried) -> Option<Option<ItemVariable>> {
    let declared = &region.program[variable];
    let is_copied = match carried.passing {
        _ if region.source.body.span.contains(declared.span) && declared.owner().is_some() => {
            return (carried.passing != Passing::Viewed).then_some(None);
        }
        _ if region.source.body.span.contains(declared.span) => return None,
        Passing::Fresh { .. } | Passing::CopiedAfter(_) if !carried.used_by[0] => return Some(None),
        Passing::Fresh { kept: false } => false,
        Passing::Copied => true,
        _ => return None,
    };
    let is_array = declared.makeup.is_array;
    let fits = declared.ty.size().is_some_and(|it| it <= MOST_COPIED_BYTES);
    (fits && !declared.reference && !declared.makeup.has_address_operator && (declared.trivial || !is_array))
        .then(|| Some(ItemVariable { name: declared.name.clone(), is_copied, is_array }))
}

/// `None` unless only the source leaves the loop, by `break` or by a `return` that can be made afterwards.
fn returns(region: &LoopRegion, looped: &Loop, work: Span) -> Option<Vec<Range<usize>>> {
    let (exits, mut found) = (syntax::exits(looped), Vec::new());
    Node::Stmt(&looped.body).each_stmt(&mut |stmt| {
        let is_plain = region.program.is_plain_jump(stmt.span) && stmt.span.end <= work.start;
        match &stmt.kind {
            _ if !exits.contains(&stmt.span) => {}
            StmtKind::Break => found.push(is_plain.then_some(None)),
            StmtKind::Return(value) => {
                let is_constant = value.as_ref().is_none_or(|it| {
                    matches!(it.without_casts().kind, ExprKind::Int(_))
                        && !syntax::may_use_inner_name(region.program, looped, it)
                });
                found.push((is_plain && is_constant).then(|| Some(stmt.span.range())))
            }
            StmtKind::Goto(_) => found.push(None),
            _ => {}
        }
    });
    Some(found.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}
