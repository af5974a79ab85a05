//! A trial of the search: one candidate of each nest, built and run under timers, and told to its learner.

use super::nest::Nest;
use crate::learn::{Candidate, Observation};
use crate::patch::edits;
use crate::trial::{Conditions, Error, Executable, Exit, Mode, Recipe, Run, Setting, Stop, Watch};
use crate::tune::bench::Bench;
use crate::tune::bench::trial_log::{self, Gain};
use crate::tune::findings::Findings;
use crate::tune::techniques::Attempt;
use crate::tune::{Rejection, Trial};
use itertools::Itertools;

/// A candidate has lost once it takes this many times its sequential time, and this much more.
const LOST_FACTOR: f64 = 1.5;
const LOST_SLACK_SECONDS: f64 = 0.02;
const LEAST_SECONDS: f64 = 1e-9;

/// One nest's part in a trial.
#[derive(Clone)]
pub struct Entry {
    pub nest: usize,
    /// False for a settled nest, which runs its pick and is measured again for free.
    pub proposed: bool,
    candidate: Candidate,
    attempt: Attempt,
    directive: String,
    sequential_seconds: f64,
    /// Its name in the trial log.
    code: String,
}

impl Entry {
    fn limit(&self) -> f64 {
        self.sequential_seconds * LOST_FACTOR + LOST_SLACK_SECONDS
    }
}

/// Each entry's seconds; `None` where a stopped run left no answer.
type Measured = Result<Vec<Option<f64>>, Rejection>;

/// The nest's next candidate that the trial log has no answer for.
pub fn next_entry(
    bench: &mut Bench,
    findings: &mut Findings,
    at: usize,
    nest: &mut Nest,
) -> Result<Option<Entry>, Error> {
    loop {
        let proposal = nest.propose();
        let proposed = proposal.is_some();
        let entry = proposal.or_else(|| nest.learner.greedy()).and_then(|candidate| {
            let transformation = nest.transformations[candidate.subspace];
            let (attempt, change) = transformation
                .technique
                .attempt(&candidate.options)
                .zip(transformation.technique.edit(&candidate.options))?;
            // Without the threshold, which each run of the command measures anew.
            let code = trial_log::code(
                bench.codebase,
                transformation.technique.race_check_change(&candidate.options)?.edits(),
                attempt.schedule,
            );
            let (directive, sequential_seconds) =
                (change.directive, transformation.cost.seconds.max(LEAST_SECONDS));
            Some(Entry { nest: at, proposed, candidate, attempt, directive, sequential_seconds, code })
        });
        let Some(new) = entry.as_ref().filter(|_| proposed) else { return Ok(entry) };
        match bench.log.recall(&new.code) {
            Some(known) => {
                record(bench, findings, nest, new, known.map(|gain| new.sequential_seconds / gain.speedup))?
            }
            None => {
                nest.learner.hold(&new.candidate);
                return Ok(entry);
            }
        }
    }
}

pub fn try_together(
    bench: &mut Bench,
    findings: &mut Findings,
    nests: &mut [Nest],
    trials: &[Vec<Entry>],
) -> Result<(), Error> {
    bench.begin("search");
    let built: Vec<_> = trials.iter().map(|entries| prepare(bench, nests, entries)).try_collect()?;
    let ready = built.iter().flatten().map(|(executable, conditions)| (executable, conditions)).collect_vec();
    let mut runs = bench.lab.run_together(&ready)?.into_iter();
    for (entries, built) in trials.iter().zip(&built) {
        let measured = match built {
            Ok(_) => read(bench, entries, &runs.next().unwrap_or_default())?,
            Err(rejection) => Err(rejection.clone()),
        };
        match (measured, &entries[..]) {
            (Ok(seconds), _) => {
                for (entry, seconds) in
                    entries.iter().zip(seconds).filter_map(|(entry, it)| Some((entry, it?)))
                {
                    log_and_record(bench, findings, &mut nests[entry.nest], entry, Ok(seconds))?;
                }
            }
            (Err(rejection), [only]) => {
                log_and_record(bench, findings, &mut nests[only.nest], only, Err(rejection))?
            }
            // Only a run alone can tell which of them is at fault.
            (Err(_), _) => {
                for entry in entries.iter().filter(|entry| entry.proposed) {
                    try_together(bench, findings, nests, &[vec![entry.clone()]])?;
                }
            }
        }
    }
    Ok(())
}

fn prepare(
    bench: &mut Bench,
    nests: &[Nest],
    entries: &[Entry],
) -> Result<Result<(Executable, Conditions), Rejection>, Error> {
    let mut timed = Vec::new();
    for (slot, entry) in entries.iter().enumerate() {
        let place =
            bench.codebase.place(&nests[entry.nest].transformations[entry.candidate.subspace].facts.location);
        bench.lab.journal.note(&format!("{place}: {}", entry.directive));
        timed.push(entry.attempt.change.timed(bench.codebase, slot));
    }
    let executable =
        match bench.lab.build(&Recipe { edits: edits(&timed), mode: Mode::Instrumented { openmp: true } }) {
            Err(Error::Build(message)) => return Ok(Err(Rejection::Build(message))),
            other => other?,
        };
    // A loser is borne for a while, as long as the run may still teach something about the others.
    let seconds = entries.iter().map(|entry| entry.proposed.then(|| entry.limit())).collect();
    let watch = Watch::Limits { seconds, patience: bench.baseline.seconds / 2.0 };
    let schedules = entries
        .iter()
        .map(|entry| Setting { schedule: entry.attempt.schedule, ..Setting::default() })
        .collect();
    Ok(Ok((executable, Conditions { watch, ..bench.with_slots(schedules) })))
}

fn read(bench: &mut Bench, entries: &[Entry], run: &Run) -> Result<Measured, Error> {
    if run.exits.contains(&Exit::Stopped(Stop::Lost)) {
        let timed = entries.iter().zip(&run.slots);
        return Ok(Ok(timed
            .map(|(entry, slot)| (slot.seconds > entry.limit()).then_some(slot.seconds))
            .collect()));
    }
    let unseen = run.slots.iter().any(|slot| slot.entries == 0);
    let unseen = unseen.then(|| Rejection::Unchecked("the changed loop never ran".into()));
    let rejection = bench.judge(run)?.or(unseen);
    Ok(rejection.map_or_else(|| Ok(run.slots.iter().map(|slot| Some(slot.seconds)).collect()), Err))
}

fn log_and_record(
    bench: &mut Bench,
    findings: &mut Findings,
    nest: &mut Nest,
    entry: &Entry,
    seconds: Result<f64, Rejection>,
) -> Result<(), Error> {
    let gain =
        |seconds: f64| Gain { speedup: entry.sequential_seconds / seconds.max(LEAST_SECONDS), error: 0.0 };
    bench.log.keep(entry.code.clone(), &seconds.clone().map(gain))?;
    record(bench, findings, nest, entry, seconds)
}

/// An unproven candidate earns a reward only once it has passed the race check.
fn record(
    bench: &mut Bench,
    findings: &mut Findings,
    nest: &mut Nest,
    entry: &Entry,
    seconds: Result<f64, Rejection>,
) -> Result<(), Error> {
    let (candidate, transformation) = (&entry.candidate, nest.transformations[entry.candidate.subspace]);
    let mut outcome = seconds.map(|seconds| {
        let (place, speedup) =
            (bench.codebase.place(&transformation.facts.location), nest.speedup(candidate, seconds));
        bench.lab.journal.note(&format!("{place}: {seconds:.6} s, {speedup:.2}x for its nest"));
        speedup
    });
    if !transformation.technique.is_proven() && matches!(outcome, Ok(speedup) if speedup > 1.0) {
        outcome = bench
            .check_races(edits(&transformation.technique.race_check_change(&candidate.options)))?
            .map_or(outcome, Err);
    }
    let (directive, speedup) = (entry.directive.clone(), outcome.as_ref().ok().copied());
    findings.trials.push(Trial { at: transformation.facts.id, nest: nest.root, directive, speedup });
    match outcome {
        Ok(speedup) => nest.learner.observe(candidate, Observation::Speedup(speedup)),
        Err(rejection) => nest.reject(candidate, rejection),
    }
    Ok(())
}
