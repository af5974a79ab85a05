//! A patch from the analysis and the cost model alone.

use super::rehearsal::Build;
use super::survey::related;
use super::{Change, Survey, delivery, pipelines};
use crate::facts::{LoopFacts, LoopId};
use crate::transform::{self, Choice};
use itertools::Itertools;
use std::cmp::Reverse;

/// A loop whose edit cannot be delivered is withheld, and leaves its place to the loops inside it.
pub fn annotate(survey: &mut Survey, requested: &[LoopId], all: bool) -> Vec<Change> {
    let dormant = survey.dormant(&survey.project.units).next().map(|dormant| dormant.reason.clone());
    if let Some(reason) = survey.doubt().or(dormant) {
        let mut changes = chosen(survey, requested, all);
        for change in changes.extract_if(.., |change| !change.is_pipeline(survey)).collect_vec() {
            survey.withhold(change.at, reason.clone());
        }
        return changes;
    }
    loop {
        let changes = chosen(survey, requested, all);
        match delivery::finished(survey, &changes, &[Build::WithOpenMp, Build::WithoutOpenMp]) {
            Ok(finished) => return finished,
            Err(faults) => faults.into_iter().for_each(|(id, reason)| survey.withhold(id, reason)),
        }
    }
}

/// Takes the outermost proven loop of each nest: with `all`, however little work it does. A SPar
/// region gets its replicas instead.
fn chosen(survey: &Survey, requested: &[LoopId], all: bool) -> Vec<Change> {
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
