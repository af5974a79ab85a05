//! A patch from the analysis and the cost model alone.

use super::rehearsal::Build;
use super::{Change, delivery, replicas};
use crate::codebase::{Codebase, related};
use crate::facts::{LoopFacts, LoopId};
use crate::transform::{self, Choice};
use itertools::Itertools;
use std::cmp::Reverse;

/// A loop whose edit cannot be delivered is withheld, and leaves its place to the loops inside it.
pub fn annotate(codebase: &mut Codebase, requested: &[LoopId], all: bool) -> Vec<Change> {
    let dormant = codebase.dormant(&codebase.project.units).next().map(|dormant| dormant.reason.clone());
    if let Some(reason) = codebase.doubt().or(dormant) {
        let mut changes = chosen(codebase, requested, all);
        for change in changes.extract_if(.., |change| !change.is_pipeline(codebase)).collect_vec() {
            codebase.withhold(change.at, reason.clone());
        }
        return changes;
    }
    loop {
        let changes = chosen(codebase, requested, all);
        match delivery::finished(
            codebase,
            &changes,
            &[Build::WithOpenMp, Build::WithoutOpenMp, Build::ByTheRival],
        ) {
            Ok(finished) => return finished,
            Err(faults) => faults.into_iter().for_each(|(id, reason)| codebase.withhold(id, reason)),
        }
    }
}

/// The cost model's directive for a proven loop, or the plainest where it has too little work.
pub fn suggested(codebase: &Codebase, facts: &LoopFacts) -> Option<Change> {
    let choice = || transform::suggested(facts).unwrap_or_default();
    let is_proven = facts.is_proven() || facts.has_proven_tasks();
    let change = (is_proven && codebase.doubt().is_none()).then(|| change(codebase, facts, &choice()))?;
    delivery::clash(codebase, &change).is_none().then(|| change.conditional(codebase, false))
}

fn change(codebase: &Codebase, facts: &LoopFacts, choice: &Choice) -> Change {
    Change::tasks(codebase, facts, &[]).unwrap_or_else(|| Change::parallel(codebase, facts, choice, &[]))
}

/// Takes the outermost proven loop of each nest: with `all`, however little work it does. A SPar
/// region gets its replicas instead.
fn chosen(codebase: &Codebase, requested: &[LoopId], all: bool) -> Vec<Change> {
    let feeders = replicas::feeders(codebase);
    let proven = codebase
        .own_loops()
        .filter(|facts| !feeders.iter().any(|&(_, feeder)| related(facts, codebase.facts(feeder))))
        // No model knows how deep a recursion goes, so calls need a measurement or a request.
        .filter(|facts| facts.is_proven() || facts.has_proven_tasks() && !requested.is_empty())
        .filter(|facts| requested.is_empty() || requested.contains(&facts.id));
    let mut chosen: Vec<(&LoopFacts, Choice)> = Vec::new();
    // A loop encloses more loops than any that it encloses, so outer loops come first.
    for facts in proven.sorted_by_key(|facts| Reverse(facts.encloses.len())) {
        let choice =
            if all || facts.tasks.is_some() { Some(Choice::default()) } else { transform::suggested(facts) };
        if let Some(choice) = choice
            && !chosen.iter().any(|(other, _)| related(facts, other))
        {
            chosen.push((facts, choice));
        }
    }
    chosen.sort_by_key(|(facts, _)| facts.id);
    let regions = feeders.iter().filter(|(_, feeder)| requested.is_empty() || requested.contains(feeder));
    let replicated =
        regions.filter_map(|&(at, _)| replicas::replicate(codebase, &codebase.analysis.pipelines[at]));
    chosen.iter().map(|(facts, choice)| change(codebase, facts, choice)).chain(replicated).collect()
}
