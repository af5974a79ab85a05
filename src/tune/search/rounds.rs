//! The search among timed transformations. Each run tries one candidate of every nest, each under its
//! own timer.

use super::measure::{next_entries, try_together};
use super::nest::{self, Nest};
use crate::codebase::related;
use crate::learn::{self, Learner, PRICE_OF_A_RUN, SMALLER_EDIT_MARGIN};
use crate::trial::Error;
use crate::tune::LoopOutcome;
use crate::tune::bench::Bench;
use crate::tune::findings::Findings;
use crate::tune::pick::{self, Found, Pick};
use crate::tune::techniques::Transformation;
use itertools::Itertools;

/// A loop that holds this share of another's time is as good as the same.
const NEARLY_ALL: f64 = 0.9;
/// A long run must be expected to gain this many times as much as a short one.
const FRUGAL_FACTOR: f64 = 6.0;
/// A pick that gives less for each thread leaves them idle.
const BUSY_PER_THREAD: f64 = 0.7;

/// Searches in rounds: loops that a round leaves free, beside or inside its losers, get the next. So
/// do the loops of a restructured nest, whose directives together may match it with a smaller edit, and those inside
/// a pick that leaves threads idle.
pub fn search_in_rounds(
    bench: &mut Bench,
    findings: &mut Findings,
    transformations: &[Transformation],
) -> Result<Found, Error> {
    let mut open = transformations.iter().collect_vec();
    let (mut picks, mut found) = (Vec::new(), Found::default());
    findings.effort.converged = true;
    while !open.is_empty() && findings.effort.converged && !reaches_target(bench, &found.greedy) {
        let mut nests = nest::group(&open, bench);
        explore_in_time(bench, findings, &mut nests, &found.greedy)?;
        nests.iter().for_each(|nest| picks.extend(close(bench, findings, nest, &mut open)));
        found.spare.extend(nests.iter().filter(|it| it.picks().is_none()).filter_map(Nest::near_miss));
        let best = prevailing(bench, picks.iter().map(|(greedy, _)| greedy).collect());
        let kept = picks.iter().filter(|(greedy, _)| best.iter().any(|&it| std::ptr::eq(it, greedy)));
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
    let learners = nests.iter().map(|nest| &nest.learner);
    findings.effort.candidates += learners.clone().map(|it| it.records.measured().len()).sum::<usize>();
    findings.surveys.push(learners.map(Learner::survey).collect());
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
    // Alone, each of these has lost to the pick already.
    let is_a_member = |it: &Transformation| nest.transformations.iter().any(|&own| std::ptr::eq(own, it));
    let leaves_threads_idle =
        pick.speedup().is_some_and(|it| it < BUSY_PER_THREAD * bench.options.threads as f64);
    let challenges = |transformation: &Transformation| {
        let within_reach = |speedup| {
            speedup * (1.0 - SMALLER_EDIT_MARGIN) <= transformation.technique.ceiling(bench.options.threads)
        };
        (pick.recipe.is_some() || leaves_threads_idle)
            && transformation.is_directive()
            && chosen.encloses.contains(&transformation.facts.id)
            && !transformation.facts.encloses.contains(&chosen.id)
            && !(is_a_member(transformation)
                && transformation.cost.seconds >= pick.sequential_seconds * NEARLY_ALL)
            && pick.speedup().is_some_and(within_reach)
    };
    open.retain(|transformation| !related(transformation.facts, chosen) || challenges(transformation));
    picks
}

/// A pick and those inside it exclude each other. A function's loops may lie inside several picks.
fn prevailing<'p>(bench: &Bench, picks: Vec<&'p Pick>) -> Vec<&'p Pick> {
    let holds = |outer: &Pick, inner: &Pick| {
        let [outer, inner] = [outer, inner].map(|it| bench.codebase.facts(it.change.at));
        outer.encloses.contains(&inner.id) && !inner.encloses.contains(&outer.id)
    };
    let (inside, outermost): (Vec<&Pick>, Vec<&Pick>) =
        picks.iter().partition(|pick| picks.iter().any(|outer| holds(outer, pick)));
    if inside.is_empty() || outermost.is_empty() {
        return outermost;
    }
    let mut inside = prevailing(bench, inside);
    let stands = |outer: &&Pick| {
        let inner = inside.iter().copied().filter(|it| holds(outer, it)).collect_vec();
        let around = outermost.iter().copied().filter(|it| inner.iter().any(|held| holds(it, held)));
        inner.iter().all(|it| it.saved_seconds.is_none()) || pick::beats(&around.collect_vec(), &inner)
    };
    let standing = outermost.iter().copied().filter(stands).collect_vec();
    inside.retain(|pick| !standing.iter().any(|outer| holds(outer, pick)));
    [standing, inside].concat()
}

fn explore(
    bench: &mut Bench,
    findings: &mut Findings,
    nests: &mut [Nest],
    settled: &[Pick],
) -> Result<(), Error> {
    let price = PRICE_OF_A_RUN * if bench.is_frugal() { FRUGAL_FACTOR } else { 1.0 };
    let saved = settled.iter().filter_map(|pick| pick.saved_seconds).sum::<f64>() / bench.measured_seconds();
    loop {
        learn::set_stakes(nests.iter_mut().map(|nest| &mut nest.learner.records), saved);
        let mut trials = Vec::new();
        while trials.len() < bench.options.jobs {
            let entries: Vec<_> = nests
                .iter_mut()
                .enumerate()
                .map(|(at, nest)| next_entries(bench, findings, at, nest))
                .flatten_ok()
                .try_collect()?;
            if entries.iter().filter_map(|entry| entry.worth).sum::<f64>() < price {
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
