//! Tunes SPar regions: times the stages in the sequential program, shares the threads by those times, and
//! lets the learner adjust the counts on the lowered one. The patch writes them as `Replicate`.

use crate::facts::Construct;
use crate::facts::{Cost, Pipeline};
use crate::learn::{Learner, Observation};
use crate::patch::replicas::{describe, feeder, feeders};
use crate::transform::timers::{self, Probe};
use crate::trial::{Conditions, Error, Executable, Mode, Recipe, Setting};
use crate::tune::bench::Bench;
use crate::tune::bench::trial_log::{self, Gain};
use crate::tune::findings::Findings;
use crate::tune::techniques::{Technique, replicas};
use crate::tune::{Measured, Rejection, Trial};
use itertools::Itertools;
use std::ffi::OsString;
use std::time::Instant;

/// Regions that hold less of the run are not worth a pipeline, and the loops are tuned instead.
const LEAST_SHARE: f64 = 0.3;

/// The times of the regions that run.
pub fn time_stages(bench: &mut Bench) -> Result<Vec<Measured>, Error> {
    let all = &bench.codebase.analysis.pipelines;
    let pipelines = feeders(bench.codebase).into_iter().map(|(at, _)| (at, &all[at])).collect_vec();
    if pipelines.is_empty() {
        return Ok(Vec::new());
    }
    bench.begin("stages");
    let places = pipelines
        .iter()
        .flat_map(|(_, it)| it.feeder.iter().chain(it.stages.iter().map(|stage| &stage.location)));
    let places = places
        .map(|place| timers::Probed { place, construct: Construct::Loop, probe: Probe::Timer(None) })
        .collect_vec();
    let recipe = Recipe { edits: timers::around_loops(&places), mode: Mode::Instrumented { openmp: false } };
    let executable = bench.lab.build(&recipe)?;
    let run = bench.lab.run(&executable, &bench.with_slots(vec![Setting::default(); places.len()]))?;
    let mut slots = run.slots.into_iter();
    let measured = pipelines.into_iter().filter_map(|(at, pipeline)| {
        let whole = slots.next().unwrap_or_default();
        let stage_seconds = slots.by_ref().take(pipeline.stages.len()).map(|slot| slot.seconds).collect_vec();
        let source_seconds = (whole.seconds - stage_seconds.iter().sum::<f64>()).max(0.0);
        (whole.entries > 0).then(|| Measured {
            pipeline: at,
            source_seconds,
            stage_seconds,
            replicas: Vec::new(),
        })
    });
    Ok(measured.collect())
}

pub fn are_worth_tuning(regions: &[Measured], run_seconds: f64) -> bool {
    let seconds: f64 =
        regions.iter().map(|it| it.source_seconds + it.stage_seconds.iter().sum::<f64>()).sum();
    !regions.is_empty() && seconds >= LEAST_SHARE * run_seconds
}

/// The regions of `findings.pipelines`, with the best counts that there was time to find.
pub fn search_replicas(
    bench: &mut Bench,
    findings: &mut Findings,
) -> Result<Result<Vec<Pipeline>, Rejection>, Error> {
    let mut regions = findings.pipelines.iter().map(|measured| allotted(bench, measured)).collect_vec();
    let start = Instant::now();
    let searched = explore(bench, findings, &mut regions);
    findings.effort.search_seconds = start.elapsed().as_secs_f64();
    match searched {
        Ok(None) => findings.effort.converged = true,
        Ok(Some(rejection)) => return Ok(Err(rejection)),
        Err(Error::OutOfTime | Error::Interrupted) => {}
        Err(other) => return Err(other),
    }
    for (measured, region) in findings.pipelines.iter_mut().zip(&regions) {
        measured.replicas = region.stages.iter().map(|stage| stage.replicas).collect();
    }
    Ok(Ok(regions))
}

/// The region, with the threads shared by its measured times.
fn allotted(bench: &Bench, measured: &Measured) -> Pipeline {
    let cost = |seconds: &f64| Cost { units: (seconds * 1e9) as u64, is_guess: false };
    let mut region = bench.codebase.analysis.pipelines[measured.pipeline].clone();
    let stages = measured.stage_seconds.iter().map(cost).collect_vec();
    region.allot(&stages, cost(&measured.source_seconds), bench.options.threads);
    region
}

/// Leaves the best counts in the regions.
fn explore(
    bench: &mut Bench,
    findings: &mut Findings,
    regions: &mut Vec<Pipeline>,
) -> Result<Option<Rejection>, Error> {
    let (codebase, options) = (bench.codebase, bench.options);
    let modelled =
        findings.pipelines.iter().map(|it| &codebase.analysis.pipelines[it.pipeline]).collect_vec();
    let Some(replicas) = replicas::offer(regions, &modelled, options.threads) else { return Ok(None) };
    bench.begin("search");
    let recipe = Recipe { edits: replicas.lowered_for_trials(bench), mode: Mode::Lowered };
    let executable = match bench.lab.build(&recipe) {
        Err(Error::Build(message)) => return Ok(Some(Rejection::Build(message))),
        other => other?,
    };
    let subspace = replicas.subspace(Vec::new(), options.threads as f64, f64::INFINITY);
    let mut learner = Learner::new(vec![subspace], 1.0, &options.policy, options.search, options.seed);
    while let Some(candidate) = learner.propose_alone(&options.policy)
        && let Some(tried) = replicas.edit(&candidate.options)
    {
        let (directive, environment) =
            (tried.iter().map(describe).join("; "), replicas.environment(&candidate.options));
        let speedup = match time_replicas(bench, &executable, environment, &directive)? {
            Ok(gain) => gain.speedup,
            Err(rejection) => return Ok(Some(rejection)),
        };
        learner.records.observe(&candidate, Observation::speedup(speedup));
        let trial = |at| Trial { at, nest: at, directive, speedup: Some(speedup) };
        findings.trials.extend(feeder(codebase, &tried[0]).map(trial));
        findings.effort.candidates = learner.records.measured().len();
        if let Some(best) = learner.records.greedy().and_then(|best| replicas.edit(&best.options)) {
            *regions = best;
        }
    }
    Ok(None)
}

fn time_replicas(
    bench: &mut Bench,
    executable: &Executable,
    environment: Vec<(String, OsString)>,
    directive: &str,
) -> Result<Result<Gain, Rejection>, Error> {
    let conditions = Conditions { environment, ..bench.baseline.conditions(bench.options.threads) };
    bench.remembering(trial_log::code(bench.codebase, [], directive), |bench| {
        let run = bench.lab.run(executable, &conditions)?;
        let speedup = bench.baseline.speedup_of(&run);
        Ok(bench.judge(&run)?.map_or(Ok(Gain { speedup, error: 0.0 }), Err))
    })
}
