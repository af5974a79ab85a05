//! Builds a loop's plan: sends each access to a private copy or to shared memory, and tests what is left.

mod dependences;
mod guard;
mod variables;

use super::accumulate::Accumulating;
use super::checks::Reliance;
use super::inspection::Inspector;
use super::overrun::Harmless;
use super::reduction::{Kind, Proven};
use super::wavefront::Grid;
use crate::analysis::control::Counting;
use crate::analysis::dependence::Expander;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId};
use crate::analysis::{Options, refusal, syntax};
use crate::facts::*;
use crate::ir::{Span, Type, VarId};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// A report shows fewer.
const ENOUGH_CONFLICTS: usize = 8;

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
}
