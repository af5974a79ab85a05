//! Asks each technique what it can do for the hot loops.

use super::{Transformation, lanes, restructure, tasks, threads};
use crate::tune::LoopOutcome;
use crate::tune::bench::Bench;
use crate::tune::bench::profile::Profile;
use crate::tune::findings::Outcomes;
use itertools::Itertools;
use std::cmp::Reverse;

/// The transformations to search. Each hot loop that gets no directive to try gets its outcome here.
pub fn offer<'a>(
    bench: &Bench<'a>,
    profile: &Profile<'a>,
    outcomes: &mut Outcomes,
) -> Vec<Transformation<'a>> {
    let hot =
        profile.hot.iter().copied().sorted_by_key(|(facts, _)| Reverse(facts.encloses.len())).collect_vec();
    let wanted = hot.iter().copied().filter(|(facts, _)| bench.may_change(facts.id)).collect_vec();
    let vectorizable = lanes::vectorizable(&wanted);
    let mut offered = Vec::new();
    for (facts, cost) in hot {
        let offer = match facts.tasks.is_none() {
            true => threads::offer(bench, (facts, cost), &vectorizable),
            false => tasks::offer(bench, (facts, cost)),
        };
        let outcome = match offer {
            Ok(transformation) => {
                offered.push(transformation);
                LoopOutcome::NotTried
            }
            Err(outcome) => outcome,
        };
        outcomes.insert(facts.id, outcome);
    }
    let loops = wanted.into_iter().filter(|(facts, _)| facts.construct.is_a_loop());
    let timeable = loops.filter(|(_, cost)| cost.grain() >= threads::LEAST_GRAIN_SECONDS).collect_vec();
    offered.extend(lanes::offer(bench.codebase, &timeable, &vectorizable));
    offered.extend(restructure::offer(bench, &timeable));
    offered
}
