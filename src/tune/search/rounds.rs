//! The search among timed transformations. Each run tries one candidate of every nest, each under its
//! own timer.

use super::measure::{Entry, next_entry, try_together};
use super::nest::{self, Nest};
use crate::codebase::related;
use crate::learn::SMALLER_EDIT_MARGIN;
use crate::trial::Error;
use crate::tune::LoopOutcome;
use crate::tune::bench::Bench;
use crate::tune::findings::Findings;
use crate::tune::pick::{Found, Pick};
use crate::tune::techniques::Transformation;
use itertools::Itertools;

/// A nest below this share of all nests' time gets two runs, and then only those that others need.
const MINOR_SHARE: f64 = 0.1;
const RUNS_FOR_MINOR_NESTS: usize = 2;

/// Searches in rounds: loops that a round leaves free, beside or inside its losers, get the next. So
/// do the loops of a restructured nest, whose directives together may match it with a smaller edit.
pub fn search_in_rounds(
    bench: &mut Bench,
    findings: &mut Findings,
    transformations: &[Transformation],
) -> Result<Found, Error> {
    let mut open = transformations.iter().collect_vec();
    let (mut picks, mut found) = (Vec::new(), Found::default());
    findings.effort.converged = true;
    while !open.is_empty() && findings.effort.converged && !reaches_target(bench, &found.greedy) {
        let mut nests = nest::group(&open, bench.options);
        explore_in_time(bench, findings, &mut nests, &found.greedy)?;
        nests.iter().for_each(|nest| picks.extend(close(bench, findings, nest, &mut open)));
        let kept = picks.iter().filter(|(pick, _)| prevails(bench, pick, &picks));
        (found.greedy, found.fastest) = kept.cloned().unzip();
    }
    Ok(found)
}

pub fn explore_in_time(
    bench: &mut Bench,
    findings: &mut Findings,
    nests: &mut [Nest],
    settled: &[Pick],
) -> Result<(), Error> {
    match explore(bench, findings, nests, settled) {
        Err(Error::OutOfTime | Error::Interrupted) => findings.effort.converged = false,
        other => other?,
    }
    for nest in nests {
        findings.effort.candidates += nest.learner.measured();
        findings.lessons.extend(nest.learner.lessons());
    }
    Ok(())
}

/// Takes in a nest's results, and leaves open only the transformations that may add to them.
fn close(
    bench: &Bench,
    findings: &mut Findings,
    nest: &Nest,
    open: &mut Vec<&Transformation>,
) -> Option<(Pick, Pick)> {
    let picks = nest.picks();
    for (transformation, outcome) in nest.outcomes() {
        let promising = match outcome {
            LoopOutcome::NoGain(speedup) => speedup > 1.0 + SMALLER_EDIT_MARGIN,
            _ => matches!(outcome, LoopOutcome::NotTried),
        };
        open.retain(|&other| !std::ptr::eq(other, transformation) || promising && picks.is_some());
        // Why a loop can have no threads is worth more than that another edit of it gained nothing.
        if transformation.is_directive() || matches!(outcome, LoopOutcome::Rejected(_)) {
            findings.outcomes.insert(transformation.facts.id, outcome);
        }
    }
    let (pick, _) = picks.as_ref()?;
    let chosen = bench.codebase.facts(pick.change.at);
    let challenges = |transformation: &Transformation| {
        let within_reach = |speedup| {
            speedup * (1.0 - SMALLER_EDIT_MARGIN) <= transformation.technique.ceiling(bench.options.threads)
        };
        pick.recipe.is_some()
            && transformation.is_directive()
            && chosen.encloses.contains(&transformation.facts.id)
            && transformation.cost.seconds < pick.sequential_seconds * (1.0 - MINOR_SHARE)
            && pick.speedup().is_some_and(within_reach)
    };
    open.retain(|transformation| !related(transformation.facts, chosen) || challenges(transformation));
    picks
}

/// A restructured nest and the directives inside it exclude each other.
fn prevails(bench: &Bench, pick: &Pick, all: &[(Pick, Pick)]) -> bool {
    let all = all.iter().map(|(greedy, _)| greedy);
    let holds = |outer: &Pick, inner: &Pick| {
        outer.recipe.is_some() && bench.codebase.facts(outer.change.at).encloses.contains(&inner.change.at)
    };
    let stands = |outer: &Pick| {
        let inner = all.clone().filter(|it| holds(outer, it)).collect_vec();
        inner.iter().all(|it| it.saved_seconds.is_none()) || outer.beats(&inner)
    };
    stands(pick) && !all.clone().any(|outer| holds(outer, pick) && stands(outer))
}

fn explore(
    bench: &mut Bench,
    findings: &mut Findings,
    nests: &mut [Nest],
    settled: &[Pick],
) -> Result<(), Error> {
    let minor_seconds = nests.iter().map(Nest::seconds).reduce(f64::max).unwrap_or_default() * MINOR_SHARE;
    for runs in 0.. {
        let mut trials = Vec::new();
        while trials.len() < bench.options.jobs {
            let entries: Vec<_> = nests
                .iter_mut()
                .enumerate()
                .map(|(at, nest)| next_entry(bench, findings, at, nest))
                .flatten_ok()
                .try_collect()?;
            let needs_a_run = |entry: &Entry| {
                let nest = &nests[entry.nest];
                let minor = nest.seconds() < minor_seconds && nest.learner.measured() > 0;
                entry.proposed && (runs < RUNS_FOR_MINOR_NESTS || !minor)
            };
            if !entries.iter().any(needs_a_run) {
                break;
            }
            trials.push(entries);
        }
        nests.iter_mut().for_each(|nest| nest.learner.release());
        let picks = nests.iter().filter_map(Nest::picks).map(|(greedy, _)| greedy);
        if trials.is_empty() || reaches_target(bench, &picks.chain(settled.to_vec()).collect_vec()) {
            break;
        }
        if bench.lab.seconds_left() < bench.baseline.seconds {
            return Err(Error::OutOfTime);
        }
        try_together(bench, findings, nests, &trials)?;
    }
    Ok(())
}

pub fn reaches_target(bench: &Bench, picks: &[Pick]) -> bool {
    let saved: f64 = picks.iter().filter_map(|pick| pick.saved_seconds).sum();
    let whole = bench.baseline.seconds;
    bench.options.target_speedup.is_some_and(|target| saved > 0.0 && (whole - saved) * target <= whole)
}
