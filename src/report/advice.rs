//! What to change next: the blocked loops that cost the most.

use super::Report;
use crate::facts::{Hazard, LoopFacts, Obstacle, Verdict};
use crate::tune::{Conclusion, HotLoop, LoopOutcome, Tuning};
use itertools::Itertools;

const MOST_SHOWN: usize = 5;
const LEAST_SHARE: f64 = 0.02;
/// A loop with less of its time to itself only drives others, as that in `main` does.
const LEAST_OWN_PART: f64 = 0.2;
/// Of a loop's time, what a loop inside it must hold to stand for its work.
const MOST_OF_IT: f64 = 0.7;
/// Two shares add up to more than the whole run, with a margin for their rounding.
const OVERLAPPING: f64 = 1.01;
/// Assumed for a count that is only known at run time.
const UNKNOWN_TRIPS: u64 = 100;

pub struct Blocked<'a> {
    pub facts: &'a LoopFacts,
    /// Of the original's time, what freeing it would reach; `None` when nothing was run.
    pub share: Option<f64>,
}

impl Blocked<'_> {
    pub fn remedy(&self, report: &Report) -> Option<String> {
        let mut hot = report.tuning.iter().flat_map(|it| &it.hot_loops);
        let can_be_tried =
            hot.any(|it| it.id == self.facts.id && matches!(it.outcome, LoopOutcome::Unproven));
        let help = self.facts.reasons().into_iter().next()?.help;
        help.or_else(|| {
            can_be_tried.then(|| "pass --speculate, which tries it under a race check".to_owned())
        })
    }

    /// The speedup of the whole run, if this took all the threads too.
    pub fn gain(&self, report: &Report) -> Option<f64> {
        let tuning = report.tuning.filter(|it| it.threads > 1 && !it.has_a_metric)?;
        let now = match &tuning.conclusion {
            Conclusion::Faster(whole) | Conclusion::LoopsFaster { whole, .. } => {
                1.0 / whole.estimate.max(1.0)
            }
            _ => 1.0,
        };
        // The share is of another run than the speedup.
        let own = self.share?.min(now);
        Some(1.0 / (now - own + own / tuning.threads as f64))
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
        // With nothing measured, the loops of `main` would rank first for all that they call.
        let only_drives = |facts: &LoopFacts| {
            facts.verdict() == Verdict::Serial
                && facts.encloses.iter().any(|&it| codebase.facts(it).function != facts.function)
        };
        let blocked = codebase.own_loops().filter(|it| !only_drives(it)).filter(|it| {
            it.construct.is_a_loop() && !it.is_proven() && it.tasks.is_none() && !is_covered(it)
        });
        return blocked
            .k_largest_by_key(MOST_SHOWN, |facts| work(facts))
            .map(|facts| Blocked { facts, share: None })
            .collect();
    };
    let shares = tuning
        .hot_loops
        .iter()
        .filter(|hot| is_blocked(report, hot) && !works_only_once(report, tuning, hot));
    let shares = shares.filter_map(|hot| {
        let own = share_of_its_own(report, tuning, hot);
        (own >= LEAST_SHARE.max(LEAST_OWN_PART * hot.share)).then_some((hot, own))
    });
    let facts = |hot: &HotLoop| codebase.facts(hot.id);
    let outermost_first = shares.sorted_by(|(a, _), (b, _)| {
        b.share.total_cmp(&a.share).then(facts(b).encloses.len().cmp(&facts(a).encloses.len()))
    });
    let mut found: Vec<(&HotLoop, f64)> = Vec::new();
    for (hot, share) in outermost_first {
        // The share of a loop around it holds this one's.
        if !found
            .iter()
            .any(|(outer, _)| encloses(report, outer, hot) && !stands_apart(facts(outer), facts(hot)))
        {
            found.push((hot, share));
        }
    }
    let ranked = found.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1));
    ranked.take(MOST_SHOWN).map(|(hot, share)| Blocked { facts: facts(hot), share: Some(share) }).collect()
}

/// A call through a pointer hides what runs inside a loop, but two loops that overlap in time are nested.
fn encloses(report: &Report, outer: &HotLoop, inner: &HotLoop) -> bool {
    report.codebase.facts(outer.id).encloses.contains(&inner.id)
        || inner.share < outer.share && inner.share + outer.share > OVERLAPPING
}

/// Wider vectors alone free no loop.
fn is_blocked(report: &Report, hot: &HotLoop) -> bool {
    let facts = report.codebase.facts(hot.id);
    match hot.outcome {
        LoopOutcome::Chosen(_) => {
            !facts.is_proven() && report.change_at(hot.id).is_some_and(|it| !it.starts_threads())
        }
        ref other => matches!(other, LoopOutcome::Blocked | LoopOutcome::Unproven),
    }
}

/// Its work is begun less than twice each time, as in a loop over one input file, so threads would gain nothing.
fn works_only_once(report: &Report, tuning: &Tuning, hot: &HotLoop) -> bool {
    tuning.hot_loops.iter().any(|inner| {
        encloses(report, hot, inner)
            && inner.share >= MOST_OF_IT * hot.share
            && inner.entries < 2 * hot.entries
    })
}

/// Each step needs the one before, as in a loop over time or in calls that cannot be tasks. Only the loops inside it
/// can be freed.
fn takes_steps(facts: &LoopFacts) -> bool {
    !facts.construct.is_a_loop() && facts.tasks.is_none()
        || facts.refusals.iter().any(|it| matches!(it.obstacle, Obstacle::Dependence(Hazard::Flow, _)))
}

/// Of two blocked loops. An inner one that takes steps is no obstacle of its own, while the outer one might be freed.
fn stands_apart(outer: &LoopFacts, inner: &LoopFacts) -> bool {
    takes_steps(outer) || inner.function != outer.function && !takes_steps(inner)
}

/// Without what is parallel already, and without the loops that it calls or steps through: every loop up to `main` would
/// rank first on their account.
fn share_of_its_own(report: &Report, tuning: &Tuning, hot: &HotLoop) -> f64 {
    let facts = |hot: &HotLoop| report.codebase.facts(hot.id);
    let counts_apart = |inner: &&HotLoop| {
        let is_apart = match is_blocked(report, inner) {
            true => stands_apart(facts(hot), facts(inner)),
            false => {
                matches!(inner.outcome, LoopOutcome::Chosen(_) | LoopOutcome::TooBulky(_))
                    || takes_steps(facts(hot))
            }
        };
        encloses(report, hot, inner) && is_apart
    };
    let inside = tuning.hot_loops.iter().filter(counts_apart).collect_vec();
    let outermost = inside.iter().filter(|inner| {
        let is_around =
            |it: &HotLoop| encloses(report, it, inner) && (!encloses(report, inner, it) || it.id < inner.id);
        !inside.iter().any(|it| is_around(it))
    });
    hot.share - outermost.map(|inner| inner.share).sum::<f64>()
}
