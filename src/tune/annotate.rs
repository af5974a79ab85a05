//! A patch from the analysis and the cost model alone.

use super::survey::related;
use super::{Change, Survey, pipelines};
use crate::analysis::{LoopFacts, LoopId};
use crate::transform::{self, Choice};
use itertools::Itertools;
use std::cmp::Reverse;

/// Takes the outermost proven loop of each nest: with `all`, however little work it does. A SPar
/// region gets its replicas instead.
pub fn annotate(survey: &Survey, requested: &[LoopId], all: bool) -> Vec<Change> {
    let feeders = pipelines::feeders(survey);
    let proven = survey
        .own_loops()
        .filter(|facts| !feeders.iter().any(|&(_, feeder)| related(facts, survey.facts(feeder))))
        .filter(|facts| facts.is_proven())
        .filter(|facts| requested.is_empty() || requested.contains(&facts.id));
    let mut chosen: Vec<(&LoopFacts, Choice)> = Vec::new();
    // A loop encloses more loops than any that it encloses, so outer loops come first.
    for facts in proven.sorted_by_key(|facts| Reverse(facts.encloses.len())) {
        let choice = if all { Some(Choice::default()) } else { transform::suggested(facts) };
        if let Some(choice) = choice
            && !chosen.iter().any(|(other, _)| related(facts, other))
        {
            chosen.push((facts, choice));
        }
    }
    chosen.sort_by_key(|(facts, _)| facts.id);
    let regions = feeders.iter().filter(|(_, feeder)| requested.is_empty() || requested.contains(feeder));
    let replicated =
        regions.filter_map(|&(at, _)| pipelines::replicate(survey, &survey.analysis.pipelines[at]));
    chosen
        .iter()
        .map(|(facts, choice)| Change::parallel(survey, facts, choice, &[]))
        .chain(replicated)
        .collect()
}
