//! The verdict on one loop in one function: its form, its variables' roles, its reductions, and
//! then the dependences that are left.

use super::Options;
use super::accumulate::Accumulating;
use super::dependence::{Conditions, Coverage, Doubt, Renderer, Scope};
use super::facts::{Reduction, Shape, Skippable, Suspect, Verdict};
use super::form::{Counting, Form};
use super::nest::{self, Region, Unsuited};
use super::plan::*;
use super::reason::Reason;
use super::reduction::{self, Kind, Proven, Reductions};
use super::refusal::{Refusal, locate};
use super::sharing::{STACK_ALLOWANCE, Usage};
use super::study::Study;
use super::symbolic::{Access, AccessId, Phase};
use super::{listing, syntax};
use crate::ir::{Type, VarId};
use itertools::Itertools;
use std::collections::HashMap;

const MOST_REASONS: usize = 4;

#[derive(Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    pub reasons: Vec<Reason>,
    pub rests_on_whole_program: bool,
    pub reductions: Vec<Reduction>,
    pub suspects: Vec<Suspect>,
    pub plan: Option<Plan>,
    pub shape: Shape,
    pub nest: Result<Region, Unsuited>,
    pub skippable: Option<Result<Skippable, &'static str>>,
}

impl Judgement {
    pub fn refused(refusal: Refusal) -> Self {
        Self {
            verdict: refusal.verdict,
            reasons: vec![refusal.reason],
            rests_on_whole_program: false,
            reductions: Vec::new(),
            suspects: Vec::new(),
            plan: None,
            shape: Shape::default(),
            nest: Err("it was not analysed"),
            skippable: None,
        }
    }
}

/// What every later step needs to know of a loop's variables.
pub struct Roles {
    pub usages: Vec<Usage>,
    pub reductions: Reductions,
}

impl Roles {
    pub fn of(study: &Study) -> Self {
        let usages = study.usages();
        let is_temporary = |access: &Access| {
            let variable = study.variable_of(access);
            study.is_local(access)
                || access.phase == Phase::Init
                || usages.iter().any(|usage| Some(usage.variable) == variable && usage.is_temporary())
        };
        let reductions = reduction::find(study, &is_temporary);
        Self { usages, reductions }
    }
}

pub fn judge(study: &Study, form: &Result<Form, Refusal>, roles: &Roles, options: &Options) -> Judgement {
    let mut refusals: Vec<Refusal> =
        study.trace.events.iter().map(|event| Refusal::event(study.program, event)).collect();
    refusals.extend(
        syntax::entrance(&study.program[study.function].body, study.source)
            .map(|goto| Refusal::entered(study.program, goto)),
    );
    let thread_state = study.whole.thread_state(study.function, study.source);
    refusals.extend(thread_state.map(|(state, span)| Refusal::thread_state(study.program, state, span)));
    let needs_main_stack = !study.fits_a_worker_stack(&roles.usages);
    // There GCC ignores the name under which the test declares `getrlimit`.
    if needs_main_stack && study.program[study.function].instantiated {
        refusals.push(Refusal::uneditable(
            "it may need more stack than a worker has, which cannot be tested in a template",
        ));
    }
    let counting =
        form.as_ref().map_err(Refusal::clone).and_then(|form| form.check(study)).unwrap_or_else(|refusal| {
            refusals.push(refusal);
            Counting::default()
        });
    let index = form.as_ref().ok().map(|form| form.index);
    let renderer = Renderer::new(study);
    let mut planner = Planner {
        study,
        options,
        accumulating: Accumulating { study, counting: &counting, renderer: &renderer, needs: Vec::new() },
        plan: Plan { header: counting.header.clone(), max_collapse: 1, ..Plan::default() },
        groups: HashMap::new(),
        needs_entry: counting.needs_entry,
        refusals,
        tests: Vec::new(),
        limits: counting.tests.clone(),
    };
    // Nothing that follows could lift a refusal of these kinds, or be explained better.
    if planner.refusals.iter().all(|refusal| refusal.verdict != Verdict::Serial) {
        planner.place_reductions(&roles.reductions.proven);
        roles.usages.iter().for_each(|usage| planner.place_variable(usage, index));
        planner.test_dependences();
    }
    let Planner { mut plan, refusals, tests, .. } = planner;
    let verdict = refusals.iter().map(|refusal| refusal.verdict).max().unwrap_or(if tests.is_empty() {
        Verdict::Parallel
    } else {
        Verdict::Guarded
    });
    plan.proven = refusals.is_empty();
    // GCC vectorizes no loop over an iterator.
    let is_number = |index: VarId| study.program[index].ty.is_integer() && !study.program[index].hidden;
    plan.simd = plan.proven && index.is_some_and(is_number) && is_vectorizable(study, &plan);
    plan.work = super::cost::work(study, &counting).filter(|_| verdict != Verdict::Serial);
    plan.needs_main_stack = needs_main_stack;
    plan.can_be_copied = syntax::labels(study.source).is_empty();
    let writable = !refusals.iter().any(|refusal| refusal.rules_out_a_guess);
    let ordered = refusals
        .into_iter()
        .sorted_by_key(|refusal| std::cmp::Reverse(refusal.verdict))
        .map(|refusal| refusal.reason);
    let reasons = ordered
        .chain(tests.into_iter().filter(|_| plan.proven))
        .unique_by(|reason| reason.message.clone())
        .take(MOST_REASONS)
        .collect();
    let (reductions, suspects) = listing::list(study, roles, index);
    Judgement {
        nest: nest::describe(study),
        skippable: None,
        verdict,
        reasons,
        rests_on_whole_program: plan.proven
            && (study.used_closed_world.get() || study.whole.closed && study.aliasing.used_points_to.get()),
        reductions,
        suspects,
        plan: writable.then_some(plan),
        shape: Shape::default(),
    }
}

fn is_vectorizable(study: &Study, plan: &Plan) -> bool {
    let is_simple =
        |fold: &Fold| matches!(fold, Fold::Scalar(target, _) if target.built_in || target.ty.is_integer());
    let own_scalars = |access: &Access| {
        !study.is_local(access) || access.location.offset.as_constant().is_some() && !access.location.deep
    };
    study.trace.loops.len() == 1
        && plan.folds.iter().all(is_simple)
        && plan.winners.is_empty()
        && plan.linear.is_empty()
        && plan.header.form == HeaderForm::Canonical
        && plan
            .variables
            .iter()
            .all(|variable| matches!(variable.options[0], Sharing::Private | Sharing::Shared))
        && study.trace.accesses.iter().all(own_scalars)
        && syntax::labels(study.source).is_empty()
}

struct Planner<'a, 'p> {
    study: &'a Study<'p>,
    options: &'a Options,
    accumulating: Accumulating<'a, 'p>,
    plan: Plan,
    /// Accesses that go to one private copy, by the first of them.
    groups: HashMap<AccessId, AccessId>,
    needs_entry: bool,
    refusals: Vec<Refusal>,
    /// What the guard tests.
    tests: Vec<Reason>,
    /// Further tests for the guard, which are about what OpenMP can do and not about dependences.
    limits: Vec<String>,
}

impl Planner<'_, '_> {
    fn group<'b>(&mut self, accesses: impl IntoIterator<Item = &'b AccessId>) {
        let mut leader = None;
        for &id in accesses {
            self.groups.insert(id, *leader.get_or_insert(id));
        }
    }

    fn has_index(&self) -> bool {
        self.accumulating.counting.entry.is_some()
    }

    fn place_reductions(&mut self, proven: &[Proven]) {
        let study = self.study;
        let struct_of = |proven: &Proven| {
            let variable = study.trace.variable(study.trace[proven.accumulator.model].location.base);
            variable.filter(|&variable| !study.program[variable].ty.is_scalar())
        };
        let mut records: Vec<VarId> = Vec::new();
        for (variable, members) in proven
            .iter()
            .filter_map(|one| Some((struct_of(one)?, one)))
            .into_group_map()
            .into_iter()
            .sorted_by_key(|(variable, _)| *variable)
        {
            if let Some(record) = self.accumulating.record(variable, &members) {
                self.plan.folds.push(record);
                self.group(members.iter().flat_map(|member| &member.accumulator.accesses));
                records.push(variable);
            }
        }
        for one in proven {
            let (model, name) =
                (&study.trace[one.accumulator.model], study.accumulator_name(&one.accumulator));
            if one.rounds {
                self.plan.reorders = true;
                self.refusals.extend(self.options.exact.then(|| Refusal::reorders(study, &name, model)));
            }
            self.plan.in_order |=
                one.has_ties || matches!(one.kind, Kind::Folded(operator) if operator.takes_nan());
            if struct_of(one).is_some_and(|variable| records.contains(&variable)) {
                continue;
            }
            let placed = match one.kind {
                Kind::Winner { .. } => {
                    self.accumulating.winner(one).map(|winner| self.plan.winners.push(winner))
                }
                _ => self.accumulating.fold(one).map(|fold| self.plan.folds.push(fold)),
            };
            self.refusals
                .extend(placed.err().map(|why| Refusal::unwritable_reduction(study, &name, why, model)));
            // `&&` and `||` normalise the value even when no iteration does.
            self.needs_entry |= matches!(one.kind, Kind::Folded(Operator::All | Operator::Any))
                && model.location.ty != Type::Bool;
            one.accumulators().for_each(|accumulator| self.group(&accumulator.accesses));
        }
    }

    fn place_variable(&mut self, usage: &Usage, index: Option<VarId>) {
        let study = self.study;
        let name = study.program[usage.variable].name.clone();
        if usage.accesses.iter().any(|id| self.groups.contains_key(id)) {
            return;
        }
        let options = if Some(usage.variable) == index {
            // A list's cursor ends where the walk that gathers the nodes leaves it.
            let kept = usage.live && !matches!(self.plan.header.form, HeaderForm::List { .. });
            let declared = &study.program[usage.variable];
            if kept && declared.type_name.contains("iterator") && !study.source.span.contains(declared.span) {
                self.refusals
                    .push(Refusal::uneditable("Clang loses the value that an iterator is left with"));
            }
            let in_header = self.plan.header.hoisted.is_none()
                && study.source.span.contains(study.program[usage.variable].span);
            Vec::from_iter((kept && !in_header).then_some(Sharing::Lastprivate))
        } else if !study.can_copy(usage.variable, self.plan.header.hoisted.is_some()) {
            return;
        } else if let Some(sharing) = study.privatization(usage) {
            if study.whole.most_bytes(usage.variable).is_none_or(|bytes| bytes > STACK_ALLOWANCE) {
                self.limits.push(format!("sizeof {name} <= {STACK_ALLOWANCE}"));
            }
            vec![sharing]
        } else if let Some(step) = study.linear_step(usage) {
            // Without an index only `linear` is left, which Clang gets wrong for most other steps.
            if self.plan.header.numbering.is_none() && (self.has_index() || step.parse::<i16>().is_err()) {
                let why = format!(
                    "`{name}` moves on in each iteration, and the loop has no plain index to compute it from"
                );
                self.refusals.push(Refusal::uneditable(&why));
            }
            let ty = study.program[usage.variable].ty;
            self.plan.linear.push(Running { name: name.clone(), step, ty, live: usage.live });
            self.needs_entry |= usage.live || self.plan.header.numbering.is_none();
            Vec::new()
        } else if let Some(latest) = self.accumulating.latest(usage) {
            self.plan.winners.push(latest);
            Vec::new()
        } else if let (Some((read, Coverage::Undecided)), true) =
            (usage.exposed, study.program[usage.variable].trivial)
        {
            let write = usage
                .accesses
                .iter()
                .map(|&id| &study.trace[id])
                .find(|access| access.write)
                .unwrap_or(&study.trace[read]);
            self.refusals.push(Refusal::unsettled(study, write, &study.trace[read]));
            if usage.live {
                vec![Sharing::FirstAndLastprivate, Sharing::Shared]
            } else {
                vec![Sharing::Firstprivate, Sharing::Private, Sharing::Shared]
            }
        } else {
            return;
        };
        self.needs_entry |=
            matches!(options.first(), Some(Sharing::Lastprivate | Sharing::FirstAndLastprivate));
        self.plan.variables.extend((!options.is_empty()).then_some(SharedVariable { name, options }));
        self.group(&usage.accesses);
    }

    fn test_dependences(&mut self) {
        let study = self.study;
        let runs_before =
            |id: &AccessId| study.trace[*id].phase == Phase::Init && self.plan.header.hoisted.is_some();
        let accesses: Vec<AccessId> = study.shared_accesses().filter(|id| !runs_before(id)).collect();
        let findings =
            study.dependences(&accesses, |a, b| match (self.groups.get(&a), self.groups.get(&b)) {
                (None, None) => Some(Scope::Across),
                (first, second) if first == second => None,
                _ => Some(Scope::Any),
            });
        // Without a counted header, the variable that drives the loop is no news.
        let counted = !self.refusals.iter().any(|refusal| refusal.reason.code == "not-counted");
        let telling = findings
            .conflicts
            .iter()
            .filter(|conflict| counted || matches!(conflict.doubt, Doubt::Certain { .. }));
        self.refusals.extend(telling.map(|conflict| Refusal::conflict(study, conflict)));
        for &(write, other) in &findings.guarded {
            let [write, other] = [write, other].map(|id| &study.trace[id]);
            let (written, touched) = (study.describe(write), study.describe(other));
            let message = if written == touched {
                format!("a run-time test shows that iterations write different `{written}`")
            } else {
                format!("a run-time test keeps `{written}` apart from `{touched}`")
            };
            let labels =
                [(write, "written here"), (other, if other.write { "written here" } else { "read here" })];
            let labels = labels
                .map(|(access, label)| (locate(study.program, access.span_in_loop()), label.to_owned()))
                .into_iter()
                .dedup()
                .collect();
            self.tests.push(Reason { code: "run-time-test", message, labels, help: None });
        }
        if self.write_guard(findings.conditions).is_none() {
            self.refusals.push(Refusal::untestable(study.program, study.source.span));
        }
        let constants =
            study.copyable_constants().into_iter().map(|variable| study.program[variable].name.clone());
        self.plan.variables.extend(
            constants
                .map(|name| SharedVariable { name, options: vec![Sharing::Shared, Sharing::Firstprivate] }),
        );
    }

    fn write_guard(&mut self, mut conditions: Conditions) -> Option<()> {
        let (study, counting, renderer) =
            (self.study, self.accumulating.counting, self.accumulating.renderer);
        conditions.require(std::mem::take(&mut self.accumulating.needs));
        conditions.require(study.trace.assumed.iter().map(|room| vec![room.clone()]).collect());
        let mut guard = renderer.conjunction(&conditions.into_clauses()?)?;
        if !guard.is_empty() && self.tests.is_empty() {
            let message = format!("a run-time test checks `{}`", guard.join("` and `"));
            self.tests.push(Reason { code: "run-time-test", message, labels: Vec::new(), help: None });
        }
        let last = study.run.last.as_ref();
        let surely_runs = !counting.needs_entry && last.is_some_and(|last| study.atoms.interval(last).0 >= 0);
        let by_count = || {
            let plain = Renderer::new(study);
            plain.conjunction(&[vec![last?.clone()]]).filter(|_| !plain.needs_an_iteration.get())?.pop()
        };
        let entry = || counting.entry.clone().or_else(by_count);
        if renderer.needs_an_iteration.get() && !surely_runs && !guard.is_empty() {
            // The guard comes before a hoisted init, where the loop's own test means nothing yet.
            guard.insert(0, if counting.header.hoisted.is_some() { by_count()? } else { entry()? });
        }
        if (self.needs_entry || renderer.needs_an_iteration.get()) && !surely_runs {
            self.plan.entry = match &counting.header.form {
                HeaderForm::List { test, .. } => Some(test.clone()),
                _ => Some(entry()?).filter(|entry| !guard.contains(entry)),
            };
        }
        if counting.tests_last {
            guard.splice(0..0, self.plan.entry.take());
        }
        // The tests of the count start with that the loop runs.
        if !counting.tests.is_empty() {
            self.plan.entry = None;
        }
        self.plan.guard = self.limits.iter().cloned().chain(guard).unique().collect();
        if self.plan.header.not_empty.as_ref().is_some_and(|it| self.plan.guard.contains(it)) {
            self.plan.header.not_empty = None;
        }
        Some(())
    }
}
