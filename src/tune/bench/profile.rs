//! Where the original spends its time.

use super::Bench;
use super::cost::{Cost, CostedLoop};
use super::timers::instrument;
use crate::codebase::Codebase;
use crate::facts::{LoopFacts, LoopId};
use crate::transform::timers::Probe;
use crate::trial::{Conditions, Error, Mode, Recipe, Run, Setting, Watch};
use crate::tune::Rejection;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::time::Duration;

/// Loops below this share of the run are neither tuned nor reported.
const HOT_SHARE: f64 = 0.01;
const WANTED_SAMPLES: f64 = 1000.0;
const SHORTEST_INTERVAL: f64 = 1e-4;
/// An inner loop with less work than this is not marked: the compiler would unroll it away.
const TINY_WORK: u64 = 400;

pub struct Profile<'a> {
    /// Of each loop that ran.
    pub costs: BTreeMap<LoopId, Cost>,
    /// Those that matter or were requested, in order of position.
    pub hot: Vec<CostedLoop<'a>>,
    /// Of the run, in loops under `--exclude`.
    pub excluded_share: f64,
}

/// Samples a flag that each loop raises. Unlike timers, flags leave small loops at their speed. It fails if
/// `-fopenmp` alone breaks the program, as every candidate then would.
pub fn profile<'a>(
    bench: &mut Bench<'a>,
    notes: &mut Vec<String>,
) -> Result<Result<Profile<'a>, Rejection>, Error> {
    bench.begin("profile");
    let mut loops = loops_to_mark(bench);
    let executable = match instrument(bench, &loops, |_| Probe::Mark) {
        Err(Error::Build(_)) => {
            if let Some(rejection) = fault_of_openmp_alone(bench)? {
                return Ok(Err(rejection));
            }
            // Some loops cannot stand in a block with a cleanup, as when a jump enters them.
            notes
                .push("some loop cannot be marked, so only those that could be changed were profiled".into());
            loops.retain(|facts| {
                (facts.plan.is_some() || facts.tasks.is_some()) && !is_excluded(bench.codebase, facts)
            });
            instrument(bench, &loops, |_| Probe::Mark)?
        }
        other => other?,
    };
    let interval = Duration::from_secs_f64((bench.baseline.seconds / WANTED_SAMPLES).max(SHORTEST_INTERVAL));
    let (interval, slots) = (interval.min(Duration::from_millis(10)), vec![Setting::default(); loops.len()]);
    let run = bench
        .lab
        .run(&executable, &Conditions { interval, watch: Watch::Sample, ..bench.with_slots(slots) })?;
    if differs(bench, &run)?.is_some()
        && let Some(rejection) = fault_of_openmp_alone(bench)?
    {
        return Ok(Err(rejection));
    }
    Ok(Ok(read(bench, &loops, &run)))
}

fn is_excluded(codebase: &Codebase, facts: &LoopFacts) -> bool {
    codebase.project.excludes(&facts.location.file)
}

fn loops_to_mark<'a>(bench: &Bench<'a>) -> Vec<&'a LoopFacts> {
    let codebase = bench.codebase;
    let tiny = |facts: &LoopFacts| {
        let work = facts.shape.trips.map(|trips| trips.saturating_mul(facts.shape.iteration_cost));
        facts.parent.is_some() && !facts.shape.cost_is_guess && work.is_some_and(|work| work < TINY_WORK)
    };
    let own = codebase.own_loops().filter(|facts| !tiny(facts) || bench.requested.contains(&facts.id));
    let excluded = codebase.analysis.loops.iter().filter(|facts| {
        facts.parent.is_none() && is_excluded(codebase, facts) && codebase.project.holds(&facts.location.file)
    });
    own.chain(excluded).filter(|facts| facts.wrappable).collect()
}

fn read<'a>(bench: &mut Bench<'a>, loops: &[&LoopFacts], run: &Run) -> Profile<'a> {
    let (codebase, seconds) = (bench.codebase, bench.baseline.seconds);
    let (mut costs, mut excluded) = (BTreeMap::new(), Vec::new());
    for (facts, slot) in loops.iter().zip(&run.slots).filter(|(_, slot)| slot.entries > 0) {
        let (share, entries) = (f64::from(slot.hits) / f64::from(run.samples.max(1)), slot.entries);
        let place = codebase.place(&facts.location);
        bench.lab.journal.note(&format!("{place}: {:.1}% in {entries} entries", share * 100.0));
        if is_excluded(codebase, facts) {
            excluded.push((facts.id, share));
        } else {
            // The marks slow the run down, and the entries with it.
            let long_grain = slot.grain * (seconds / run.seconds).min(1.0);
            costs.insert(facts.id, Cost { share, entries, seconds: share * seconds, long_grain });
        }
    }
    let least = HOT_SHARE * bench.baseline.measured_share;
    let hot = costs.iter().filter(|(id, cost)| cost.share >= least || bench.requested.contains(id));
    let hot = hot.map(|(&id, &cost)| (codebase.facts(id), cost)).collect();
    Profile { costs, hot, excluded_share: share_of(codebase, excluded) }
}

/// The share of the run that these loops hold together.
pub fn share_of(codebase: &Codebase, loops: Vec<(LoopId, f64)>) -> f64 {
    let hottest_first = loops.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1));
    let mut counted: Vec<(LoopId, f64)> = Vec::new();
    for (id, share) in hottest_first.take_while(|(_, share)| *share > 0.0) {
        if !counted.iter().any(|(other, _)| codebase.meet(&[*other], &[id])) {
            counted.push((id, share));
        }
    }
    counted.iter().map(|(_, share)| share).sum::<f64>().min(1.0)
}

/// A program that is random by itself is judged by its error alone.
fn differs(bench: &mut Bench, run: &Run) -> Result<Option<Rejection>, Error> {
    if bench.options.error_budget.is_some() && run.exits == bench.baseline.exits {
        return Ok(None);
    }
    bench.judge(run)
}

fn fault_of_openmp_alone(bench: &mut Bench) -> Result<Option<Rejection>, Error> {
    let unpatched = match bench.lab.build(&Recipe { edits: Vec::new(), mode: Mode::Patched }) {
        Err(Error::Build(message)) => return Ok(Some(Rejection::Build(message))),
        other => other?,
    };
    let run = bench.lab.run(&unpatched, &bench.baseline.conditions(bench.options.threads))?;
    differs(bench, &run)
}
