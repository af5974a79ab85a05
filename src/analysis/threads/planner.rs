//! Builds a loop's plan: sends each access to a private copy or to shared memory, and tests what is left.

use super::accumulate::Accumulating;
use super::checks::Reliance;
use super::inspection::Inspector;
use super::overrun::Harmless;
use super::reduction::{Kind, Proven};
use super::sharing::{STACK_ALLOWANCE, Usage};
use super::wavefront::Grid;
use crate::analysis::control::Counting;
use crate::analysis::dependence::{Clause, Conditions, Conflict, Coverage, Expander, Scope, Tie};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId, Phase};
use crate::analysis::{Options, refusal, syntax};
use crate::facts::*;
use crate::ir::{BinaryOp, Class, ExprKind, Span, Type, VarId};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// A report shows fewer.
const ENOUGH_CONFLICTS: usize = 8;

/// Where an access goes in the parallel loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    Shared,
    /// To a private copy, named by the first access to it.
    Copy(AccessId),
    /// To this object, from the ordered part.
    InTurn(AtomId),
    /// To the iteration's own part of the object with this base.
    OwnPart(AtomId),
    /// To shared memory, from each tile of a row.
    Repeated,
    /// To shared memory, from the first tile of a row. In one hull with a cell's accesses, those would lose their column.
    RowStart,
}

pub struct Planner<'a, 'p> {
    region: &'a LoopRegion<'p>,
    options: &'a Options,
    accumulating: Accumulating<'a, 'p>,
    pub plan: Plan,
    /// Accesses that go to one private copy, by the first of them.
    groups: HashMap<AccessId, AccessId>,
    /// The bases of objects in which an inspection shows each iteration to have its own part.
    separated: HashSet<AtomId>,
    needs_entry: bool,
    pub refusals: Vec<Refusal>,
    /// What the guard tests.
    pub tests: Vec<Reason>,
    /// Further tests for the guard, which are about what OpenMP can do and not about dependences.
    limits: Vec<Expression>,
    /// The last tests of the guard, under which no `at` fails.
    bounds: Vec<Expression>,
}

impl<'a, 'p> Planner<'a, 'p> {
    pub fn new(
        region: &'a LoopRegion<'p>,
        options: &'a Options,
        counting: &'a Counting,
        expander: &'a Expander<'a, 'p>,
        refusals: Vec<Refusal>,
    ) -> Self {
        Self {
            region,
            options,
            accumulating: Accumulating { region, counting, expander, needs: Vec::new() },
            plan: Plan { header: counting.header.clone(), max_collapse: 1, ..Plan::default() },
            groups: HashMap::new(),
            separated: HashSet::new(),
            needs_entry: counting.needs_entry,
            refusals,
            tests: Vec::new(),
            limits: counting.tests.clone(),
            bounds: Vec::new(),
        }
    }

    pub fn is_placed(&self, access: &AccessId) -> bool {
        self.groups.contains_key(access)
    }

    fn group<'b>(&mut self, accesses: impl IntoIterator<Item = &'b AccessId>) {
        let mut leader = None;
        for &id in accesses {
            self.groups.insert(id, *leader.get_or_insert(id));
        }
    }

    pub fn place_buffers(&mut self, index: Option<VarId>) {
        let header = index.and_then(|it| self.region.unit_header(self.accumulating.counting, it));
        for scratch in self.region.buffers(self.accumulating.expander, header.as_ref()) {
            self.needs_entry |= scratch.buffer.member.is_some();
            self.plan.buffers.push(scratch.buffer);
            self.plan.thread_private.extend(scratch.thread_private);
            self.accumulating.needs.extend(scratch.needs);
            self.group(&scratch.accesses);
        }
    }

    pub fn place_vectors(&mut self) {
        for (vector, accesses) in self.region.copied_vectors() {
            if !accesses.iter().any(|id| self.groups.contains_key(id)) {
                self.plan.copied_vectors.push(vector);
                self.needs_entry = true;
                self.group(&accesses);
            }
        }
    }

    pub fn place_collections(&mut self) {
        for (collection, groups) in self.region.collections() {
            self.plan.collections.push(collection);
            self.plan.in_order = true;
            groups.iter().for_each(|accesses| self.group(accesses));
        }
    }

    pub fn put_off(&mut self, exits: &Exits, harmless: &Harmless) {
        let region = self.region;
        let is_put_off = |access: &Access| exits.hold(access.span_in_loop().start);
        let is_saved =
            |access: &Access| region.variable_of(access).is_some_and(|it| region.program[it].ty.is_scalar());
        if self.groups.keys().map(|&id| &region.trace[id]).any(|it| is_put_off(it) && !is_saved(it)) {
            self.refusals.push(Refusal::uneditable("its message needs a thread's own memory"));
        }
        self.plan.exits = Some(exits.clone());
        self.accumulating.needs.extend(harmless.needs.iter().cloned());
        self.limits.extend(harmless.tests.iter().cloned());
    }

    pub fn inspect(&mut self, index: VarId) -> Option<()> {
        let region = self.region;
        let inspector = Inspector::new(region, self.accumulating.counting, index)?;
        let (untaken, mut separations) = (inspector.untaken()?, Vec::new());
        let mut report = |message: String, places: Vec<Span>, label: &str| {
            let labels = places
                .into_iter()
                .unique()
                .map(|it| (locate(region.program, it), label.to_owned()))
                .collect();
            self.tests.push(Reason { code: "run-time-test", message, labels, help: None });
        };
        if !untaken.is_empty() {
            let places = region.trace.untaken.iter().map(|it| it.span).take(ENOUGH_CONFLICTS).collect();
            report(
                "an inspection before it shows that no iteration fails or prints".to_owned(),
                places,
                "not reached",
            );
        }
        let shared = region.shared_accesses().filter(|id| !self.groups.contains_key(id));
        for (base, accesses) in
            shared.into_group_map_by(|&id| region.trace[id].location.base).into_iter().sorted()
        {
            let Some(write) = accesses.iter().map(|&id| &region.trace[id]).find(|it| it.write) else {
                continue;
            };
            let separation = inspector.separation(&accesses);
            if let Some(separation) =
                separation.filter(|_| region.carried(&accesses).any(|it| it.conflict().is_some()))
            {
                let message = format!(
                    "an inspection before it shows that iterations write different `{}`",
                    region.describe(write)
                );
                report(message, vec![write.span_in_loop()], "written here");
                self.separated.insert(base);
                separations.extend(Some(separation).filter(|it| !separations.contains(it)));
            }
        }
        let exhaustions = region.trace.exhaustions.iter().unique();
        self.plan.retouches.extend(exhaustions.map(|&it| region.retouch_at(it, RetouchKind::Exhaustion)));
        self.plan.dead_jumps = syntax::exits(region.source).into_iter().map(Span::range).collect();
        let is_needed = !untaken.is_empty() || !separations.is_empty();
        let is_for_assertions =
            separations.is_empty() && region.trace.untaken.iter().all(|it| it.is_an_assertion);
        self.plan.inspection = is_needed.then_some(Inspection {
            sweep: inspector.sweep,
            untaken,
            separations,
            is_for_assertions,
        });
        Some(())
    }

    pub fn place_checks(&mut self) {
        let (region, mut tested, mut relied_on) = (self.region, Vec::new(), Vec::new());
        for (check, reliance) in region.reliances(self.accumulating.counting) {
            match reliance {
                Reliance::Tested(tests) if !tests.is_empty() => {
                    // An expression has no place for `#ifndef NDEBUG`.
                    let is_apart = check.is_an_assertion && !region.source.is_an_expression();
                    let all = if is_apart { &mut self.plan.asserted } else { &mut self.bounds };
                    *all = all.drain(..).chain(tests).unique().collect();
                    tested.push(check.span);
                }
                Reliance::Possible => relied_on.push(check.span),
                Reliance::Tested(_) | Reliance::None => {}
            }
        }
        let refusal = |&span: &Span| Obstacle::ReliesOnACheck.at(region.program, span, "this may fail");
        self.refusals.extend(relied_on.first().map(refusal));
        if let Some(&span) = tested.first() {
            let message = "a run-time test shows that no iteration fails a check of its index".to_owned();
            let labels = vec![(locate(region.program, span), "checked here".to_owned())];
            self.tests.push(Reason { code: "run-time-test", message, labels, help: None });
        }
    }

    pub fn cut_into_tiles(&mut self, grid: &Grid) {
        self.plan.wavefront = Some(grid.wavefront.clone());
        self.limits.extend(grid.tests.iter().cloned());
        // The inner loop's bounds are read before the nest.
        self.needs_entry = true;
    }

    fn has_index(&self) -> bool {
        self.accumulating.counting.entry.is_some()
    }

    pub fn place_reductions(&mut self, proven: &[&Proven]) {
        let region = self.region;
        let struct_of = |proven: &Proven| {
            let variable = region.trace.variable(region.trace[proven.accumulator.model].location.base);
            variable.filter(|&variable| !region.program[variable].ty.is_scalar())
        };
        let mut records: Vec<VarId> = Vec::new();
        for (variable, members) in proven
            .iter()
            .filter_map(|&one| Some((struct_of(one)?, one)))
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
                (&region.trace[one.accumulator.model], region.accumulator_name(&one.accumulator));
            let updated = |obstacle| refusal::showing(region, obstacle, &[(model, "updated here")]);
            if one.rounds {
                self.plan.reorders = true;
                self.refusals.extend(self.options.exact.then(|| updated(Obstacle::Reorders(name.clone()))));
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
                .extend(placed.err().map(|why| updated(Obstacle::ReductionNotRewritable { name, why })));
            // `&&` and `||` normalise the value even when no iteration does.
            self.needs_entry |= matches!(one.kind, Kind::Folded(Operator::All | Operator::Any))
                && model.location.ty != Type::Bool;
            one.accumulators().for_each(|accumulator| self.group(&accumulator.accesses));
        }
    }

    pub fn place_variable(&mut self, usage: &Usage, index: Option<VarId>) {
        let region = self.region;
        let name = region.program[usage.variable].name.clone();
        if usage.accesses.iter().any(|id| self.groups.contains_key(id)) {
            return;
        }
        let declared = &region.program[usage.variable];
        let is_large_static = declared.owner().is_none() && declared.ty.size() > Some(STACK_ALLOWANCE);
        let options = if Some(usage.variable) == index {
            // A list's cursor ends where the walk that gathers the nodes leaves it.
            let kept = usage.live && !matches!(self.plan.header.form, HeaderForm::List { .. });
            if kept
                && matches!(declared.class, Class::Iterator { .. })
                && !region.source.span.contains(declared.span)
            {
                self.refusals
                    .push(Refusal::uneditable("Clang loses the value that an iterator is left with"));
            }
            let in_header = self.plan.header.hoisted.is_none()
                && region.source.span.contains(region.program[usage.variable].span);
            Vec::from_iter((kept && !in_header).then_some(Sharing::Lastprivate))
        } else if !region.can_copy(usage.variable, self.plan.header.hoisted.is_some()) || is_large_static {
            let Some(private) = region.thread_private_scratch(usage) else { return };
            self.plan.thread_private.push(private);
            Vec::new()
        } else if let Some((sharing, needs)) = self.private_copy(usage) {
            if region.whole.most_bytes(usage.variable).is_none_or(|bytes| bytes > STACK_ALLOWANCE) {
                let size = Expression::name(&name).apply(Operation::SizeOf);
                self.limits.push(size.binary(BinaryOp::Le, Expression::Int(STACK_ALLOWANCE.into())));
            }
            self.accumulating.needs.extend(needs);
            if usage.is_emptied_first && region.starts_with_room(usage.variable) {
                self.plan.reserved.push(name.clone());
            }
            vec![sharing]
        } else if let Some(step) = region.linear_step(usage) {
            // Without an index only `linear` is left, which Clang gets wrong for most other steps.
            let is_small = matches!(step, Expression::Int(-0x8000..0x8000));
            let is_in_a_lambda = region.trace.captured.contains(&usage.variable);
            let is_tallied = self.plan.header.is_tallied();
            let is_numbered = is_tallied || self.plan.header.numbering.is_some();
            // Neither `linear` nor Clang's `lastprivate` takes an iterator.
            let needs_a_tally = matches!(declared.class, Class::Iterator { .. })
                && !is_tallied
                && (usage.live || !is_numbered);
            if is_in_a_lambda || needs_a_tally || !is_numbered && (self.has_index() || !is_small) {
                let why = format!(
                    "`{name}` moves on in each iteration, and the loop has no plain index to compute it from"
                );
                self.refusals.push(Refusal::uneditable(why));
            }
            let ty = region.program[usage.variable].ty;
            self.plan.linear.push(Running { name: name.clone(), step, ty, live: usage.live });
            self.needs_entry |= !is_tallied && (usage.live || !is_numbered);
            Vec::new()
        } else if let Some(latest) = self.accumulating.latest(usage) {
            self.plan.winners.push(latest);
            Vec::new()
        } else if let (Some((read, Coverage::Undecided)), true) =
            (usage.exposed, region.program[usage.variable].trivial && self.plan.wavefront.is_none())
        {
            let write = usage
                .accesses
                .iter()
                .map(|&id| &region.trace[id])
                .find(|access| access.write)
                .unwrap_or(&region.trace[read]);
            let read = &region.trace[read];
            let moves_on =
                |it: &Access| matches!(it.assignment.map(|it| &it.kind), Some(ExprKind::Update { .. }));
            let mut writes = usage.accesses.iter().map(|&id| &region.trace[id]).filter(|it| it.write);
            let obstacle = match region.program[usage.variable].ty.is_scalar() && writes.all(moves_on) {
                true => Obstacle::Running(name.clone()),
                false => Obstacle::UnsettledSharing(region.describe(read)),
            };
            self.refusals.push(refusal::showing(
                region,
                obstacle,
                &[(write, "written here"), (read, "read here")],
            ));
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

    /// With what the guard must then find.
    fn private_copy(&self, usage: &Usage) -> Option<(Sharing, Vec<Clause>)> {
        let region = self.region;
        region.privatization(usage).map(|it| (it, Vec::new())).or_else(|| {
            // A tile has only a part of the row that would fill it.
            let (filled, needs) = region.usage_if_filled(usage).filter(|_| self.plan.wavefront.is_none())?;
            Some((region.privatization(&filled)?, needs))
        })
    }

    pub fn test_dependences(&mut self, takes_turns: impl Fn(&AccessId) -> bool, grid: Option<&Grid>) {
        let region = self.region;
        let runs_before =
            |id: &AccessId| region.trace[*id].phase == Phase::Init && self.plan.header.hoisted.is_some();
        let accesses: Vec<AccessId> = region.shared_accesses().filter(|id| !runs_before(id)).collect();
        // Between two objects in an ordered part, the trace still rests on that they are apart.
        let class = |id: AccessId| match self.groups.get(&id) {
            Some(&leader) => Destination::Copy(leader),
            None if takes_turns(&id) => {
                Destination::InTurn(region.atoms.owner(region.trace[id].location.base))
            }
            None if self.separated.contains(&region.trace[id].location.base) => {
                Destination::OwnPart(region.trace[id].location.base)
            }
            None if grid.is_some_and(|it| it.repeats(&region.trace[id])) => Destination::Repeated,
            None if grid.is_some_and(|it| !region.trace[id].counters.contains(&it.columns)) => {
                Destination::RowStart
            }
            None => Destination::Shared,
        };
        let scope = |first: Destination, second: Destination| match (first, second) {
            (Destination::Repeated, _) | (_, Destination::Repeated) => Some(Scope::Any),
            _ if first == second && !matches!(first, Destination::Shared | Destination::RowStart) => None,
            (Destination::Copy(_), _) | (_, Destination::Copy(_)) => Some(Scope::Any),
            _ => Some(grid.map_or(Scope::Across, |it| Scope::Leftwards(it.columns))),
        };
        let (mut conflicts, mut guarded, mut conditions) = (Vec::new(), Vec::new(), Conditions::default());
        for tie in region.ties(&accesses, class, scope) {
            match tie {
                Tie::Conflict(conflict) => {
                    conflicts.push(conflict);
                    // Between unrelated objects nothing is certain, so further ones could not change the verdict.
                    if conflicts.len() >= ENOUGH_CONFLICTS
                        && !region.have_one_root(conflict.write, conflict.other)
                    {
                        break;
                    }
                }
                Tie::Guarded(write, other, needs) => {
                    guarded.push((write, other));
                    conditions.extend(needs);
                }
            }
        }
        // Without a counted header, the variable that drives the loop is no news. Nor is it that a call with a side
        // effect may write all that it is given.
        let counted =
            !self.refusals.iter().any(|refusal| matches!(refusal.obstacle, Obstacle::NotCounted(_)));
        let is_refused = self.refusals.iter().any(|refusal| refusal.obstacle.is_evident());
        let is_telling = |it: &Conflict| {
            let is_vague = [it.write, it.other].iter().any(|&id| region.trace[id].is_only_possible());
            let steps =
                || region.run.inductions.iter().any(|own| own.base == region.trace[it.write].location.base);
            if counted { it.is_certain() || !(is_refused && is_vague) } else { it.is_certain() && !steps() }
        };
        let mut shown = 0;
        for conflict in
            conflicts.into_iter().filter(is_telling).sorted_by_key(|it| (!it.is_certain(), it.write))
        {
            let conflict = region.by_value(conflict, &accesses);
            self.refusals.push(refusal::of_conflict(region, &conflict));
            shown += usize::from(conflict.is_certain());
            if shown == ENOUGH_CONFLICTS {
                break;
            }
        }
        for &(write, other) in guarded.iter().sorted().take(ENOUGH_CONFLICTS) {
            let [write, other] = [write, other].map(|id| &region.trace[id]);
            let (written, touched) = (region.describe(write), region.describe(other));
            let message = if written == touched {
                format!("a run-time test shows that iterations write different `{written}`")
            } else {
                format!("a run-time test keeps `{written}` apart from `{touched}`")
            };
            let labels =
                [(write, "written here"), (other, if other.write { "written here" } else { "read here" })];
            let labels = labels
                .map(|(access, label)| (locate(region.program, access.span_in_loop()), label.to_owned()))
                .into_iter()
                .dedup()
                .collect();
            self.tests.push(Reason { code: "run-time-test", message, labels, help: None });
        }
        let tested =
            guarded.iter().map(|&(write, other)| [write, other].map(|id| region.trace[id].location.base));
        let counting = self.accumulating.counting;
        self.plan.is_right_on_one_thread = self.limits.is_empty()
            && self.bounds.is_empty()
            && self.accumulating.needs.is_empty()
            && !(self.needs_entry || counting.tests_last)
            && region.is_right_on_one_thread(
                &self.plan,
                &tested.unique().collect_vec(),
                &self.groups.keys().copied().collect_vec(),
            );
        if self.write_guard(conditions).is_none() && counted && !is_refused {
            self.refusals.push(Obstacle::Untestable.at(region.program, region.source.span, "this loop"));
        }
        let constants =
            region.copyable_constants().into_iter().map(|variable| region.program[variable].name.clone());
        self.plan.variables.extend(
            constants
                .map(|name| SharedVariable { name, options: vec![Sharing::Shared, Sharing::Firstprivate] }),
        );
    }

    fn write_guard(&mut self, mut conditions: Conditions) -> Option<()> {
        let (region, counting, expander) =
            (self.region, self.accumulating.counting, self.accumulating.expander);
        if self.plan.moves_reads() {
            conditions.forbid_equal_bases();
        }
        conditions.require(std::mem::take(&mut self.accumulating.needs));
        conditions.require(region.trace.assumed.iter().map(|room| vec![room.clone()]).collect());
        let mut guard = expander.conjunction(&conditions.into_clauses(&region.strides())?)?;
        if !guard.is_empty() && self.tests.is_empty() {
            let quotes = guard.iter().flat_map(Expression::parts).filter_map(|part| match part {
                Expression::Quote(quote) => Some(quote),
                _ => None,
            });
            let message = format!("a run-time test checks `{}`", quotes.unique().join("` and `"));
            self.tests.push(Reason { code: "run-time-test", message, labels: Vec::new(), help: None });
        }
        let last = region.run.last.as_ref();
        let surely_runs =
            !counting.needs_entry && last.is_some_and(|last| region.atoms.interval(last).0 >= 0);
        let by_count = || {
            let plain = Expander::new(region);
            // No test of a tallied header stands beside it, so its operands may be any values of their types.
            let test = match counting.header.is_tallied() {
                true => plain.condition(&region.atoms.at_least_zero(last?.clone())),
                false => plain.conjunction(&[vec![last?.clone()]])?.pop(),
            };
            test.filter(|_| !plain.needs_an_iteration.get())
        };
        let entry = || counting.entry.clone().or_else(by_count);
        if expander.needs_an_iteration.get() && !surely_runs && !guard.is_empty() {
            // The guard comes before a hoisted init, where the loop's own test means nothing yet.
            guard.insert(0, if counting.header.hoisted.is_some() { by_count()? } else { entry()? });
        }
        if (self.needs_entry || expander.needs_an_iteration.get()) && !surely_runs {
            self.plan.entry = match &counting.header.form {
                HeaderForm::List { test, .. } => Some(test.clone().into()),
                _ => Some(entry()?).filter(|entry| !guard.contains(entry)),
            };
        }
        // Such a header does something even where it fails at once, which is left to the original.
        if counting.tests_last || counting.header.is_tallied() {
            guard.splice(0..0, self.plan.entry.take());
        }
        // The tests of the count start with that the loop runs.
        if !counting.tests.is_empty() {
            self.plan.entry = None;
        }
        self.plan.guard = self.limits.iter().chain(&guard).chain(&self.bounds).cloned().unique().collect();
        Some(())
    }
}
