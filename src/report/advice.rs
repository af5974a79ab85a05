//! What to change next: the blocked loops that cost the most.

use super::Report;
use crate::facts::{LoopFacts, Verdict};
use crate::tune::{HotLoop, LoopOutcome, Tuning};
use itertools::Itertools;

const MOST_SHOWN: usize = 5;
const LEAST_SHARE: f64 = 0.02;
/// Assumed for a count that is only known at run time.
const UNKNOWN_TRIPS: u64 = 100;

pub struct Blocked<'a> {
    pub facts: &'a LoopFacts,
    /// Of the original's time, what freeing it would reach; `None` when nothing was run.
    pub share: Option<f64>,
}

impl Blocked<'_> {
    pub fn remedy(&self) -> String {
        let first = self.facts.reasons().into_iter().next().and_then(|reason| reason.help);
        first.unwrap_or_else(|| String::from(match self.facts.verdict() {
            _ if !self.facts.construct.is_a_loop() => "make its calls independent: each returns its result, and writes only its own part",
            Verdict::Serial => "each iteration needs an earlier one, so this takes another algorithm, or threads in a loop around it",
            Verdict::Unknown => "if its iterations are independent, name it with --loop to have it race-checked",
            _ => "write it as a plain loop of a function, where a directive can stand",
        }))
    }
}

pub fn costliest<'a>(report: &Report<'a>) -> Vec<Blocked<'a>> {
    let codebase = report.codebase;
    let Some(tuning) = report.tuning else {
        let is_covered = |facts: &LoopFacts| {
            report.changes().iter().any(|it| codebase.facts(it.at).encloses.contains(&facts.id))
        };
        let work = |facts: &LoopFacts| {
            facts.shape.trips.unwrap_or(UNKNOWN_TRIPS).saturating_mul(facts.shape.iteration_cost)
        };
        let blocked = codebase.own_loops().filter(|it| {
            it.construct.is_a_loop() && !it.is_proven() && it.tasks.is_none() && !is_covered(it)
        });
        return blocked
            .k_largest_by_key(MOST_SHOWN, |facts| work(facts))
            .map(|facts| Blocked { facts, share: None })
            .collect();
    };
    let blocked = tuning
        .hot_loops
        .iter()
        .filter(|hot| matches!(hot.outcome, LoopOutcome::Blocked | LoopOutcome::Unproven));
    let shares = blocked.map(|hot| (codebase.facts(hot.id), share_of_its_own(report, tuning, hot)));
    let ranked = shares.filter(|&(_, share)| share >= LEAST_SHARE).sorted_by(|a, b| b.1.total_cmp(&a.1));
    ranked.take(MOST_SHOWN).map(|(facts, share)| Blocked { facts, share: Some(share) }).collect()
}

/// Without what is parallel already, and without blocked loops that it calls: every loop up to `main` would
/// rank first on their account.
fn share_of_its_own(report: &Report, tuning: &Tuning, hot: &HotLoop) -> f64 {
    let facts = |hot: &HotLoop| report.codebase.facts(hot.id);
    let counts_apart = |inner: &&HotLoop| {
        let is_blocked = matches!(inner.outcome, LoopOutcome::Blocked | LoopOutcome::Unproven);
        let is_elsewhere =
            facts(inner).function != facts(hot).function || facts(hot).verdict() == Verdict::Serial;
        facts(hot).encloses.contains(&inner.id)
            && (matches!(inner.outcome, LoopOutcome::Chosen(_)) || is_blocked && is_elsewhere)
    };
    let inside = tuning.hot_loops.iter().filter(counts_apart).collect_vec();
    let outermost = inside.iter().filter(|inner| {
        !inside.iter().any(|it| it.share > inner.share && facts(it).encloses.contains(&inner.id))
    });
    hot.share - outermost.map(|inner| inner.share).sum::<f64>()
}
