//! Writes the test that comes before a loop, and the test that it runs at all.

use super::Planner;
use crate::analysis::dependence::{Conditions, Expander};
use crate::facts::*;
use itertools::Itertools;

impl Planner<'_, '_> {
    pub(super) fn write_guard(&mut self, mut conditions: Conditions) -> Option<()> {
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
