//! A trial of the search: one or several candidates of each nest, built and run under timers, and told to its learner.

use super::nest::Nest;
use super::{size, turns};
use crate::learn::{Candidate, Observation};
use crate::patch::{Change, edits};
use crate::transform::timers;
use crate::trial::{Conditions, Error, Executable, Exit, Mode, Recipe, Run, Setting, Slot, Stop, Watch};
use crate::tune::bench::Bench;
use crate::tune::bench::trial_log::{self, Gain};
use crate::tune::findings::Findings;
use crate::tune::techniques::{Attempt, Transformation};
use crate::tune::{Rejection, Trial};
use itertools::Itertools;

/// A candidate has lost once it takes this many times its sequential time, and this much more.
const LOST_FACTOR: f64 = 1.5;
const LOST_SLACK_SECONDS: f64 = 0.02;
const LEAST_SECONDS: f64 = 1e-9;
/// How many proposals are looked through for those that can share a run.
const MOST_PROPOSALS: usize = 12;
/// A leader that is slower than before by more than this does not just show a slow machine.
const MOST_DRIFT: f64 = 2.0;

/// One nest's part in a trial.
#[derive(Clone)]
pub struct Entry {
    pub nest: usize,
    /// The share of the patched run that trying it is expected to save. `None` for a nest's pick so far, which is
    /// measured again for free.
    pub worth: Option<f64>,
    candidate: Candidate,
    attempt: Attempt,
    directive: String,
    /// The share of the patched run that its lines must save.
    price: f64,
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

/// What the nest tries in the next run: its next candidate, and others that can take turns with it. The best so far
/// joins them as a yardstick.
pub fn next_entries(
    bench: &mut Bench,
    findings: &mut Findings,
    at: usize,
    nest: &mut Nest,
) -> Result<Vec<Entry>, Error> {
    let first = next_proposal(bench, findings, at, nest)?;
    let leader = nest.learner.records.greedy().and_then(|it| entry(bench, at, nest, it, None));
    let Some(first) = first else { return Ok(Vec::from_iter(leader)) };
    let transformation = nest.transformations[first.candidate.subspace];
    let (most, mut entries) = (turns::most(transformation), vec![first]);
    let admit = |entries: &mut Vec<Entry>, new: Entry| {
        let fits = |it: &Entry| {
            it.attempt != new.attempt && turns::can_be_shared(&it.attempt.change, &new.attempt.change)
        };
        if entries.len() < most && entries.iter().all(fits) {
            entries.push(new);
        }
    };
    leader.into_iter().for_each(|it| admit(&mut entries, it));
    nest.learner
        .close(nest.transformations.iter().positions(|it| it.loops != transformation.loops).collect());
    for _ in 0..MOST_PROPOSALS {
        if entries.len() == most {
            break;
        }
        let Some(next) = next_proposal(bench, findings, at, nest)? else { break };
        admit(&mut entries, next);
    }
    nest.learner.close(Vec::new());
    while entries.len() > 1 && !turns::are_fair(&transformation.blocks, entries.len()) {
        entries.pop();
    }
    Ok(entries)
}

/// The nest's next candidate that the trial log has no answer for.
fn next_proposal(
    bench: &mut Bench,
    findings: &mut Findings,
    at: usize,
    nest: &mut Nest,
) -> Result<Option<Entry>, Error> {
    while let Some(proposal) = nest.propose(&bench.options.policy)
        && let Some(new) = entry(bench, at, nest, proposal.candidate, Some(proposal.worth))
    {
        let Some(known) = bench.log.recall(&new.code) else {
            nest.learner.hold(&new.candidate);
            return Ok(Some(new));
        };
        record(bench, findings, nest, &new, known.map(|gain| new.sequential_seconds / gain.speedup))?;
    }
    Ok(None)
}

fn entry(bench: &Bench, at: usize, nest: &Nest, candidate: Candidate, worth: Option<f64>) -> Option<Entry> {
    let Transformation { technique, cost, .. } = nest.transformations[candidate.subspace];
    let (attempt, change) = (technique.attempt(&candidate.options)?, technique.edit(&candidate.options)?);
    let (price, directive) = (size::least_share(bench, &change), change.directive);
    // Without the threshold, which each run of the command measures anew.
    let code = trial_log::code(
        bench.codebase,
        technique.race_check_change(&candidate.options)?.edits(),
        attempt.schedule,
    );
    let sequential_seconds = cost.seconds.max(LEAST_SECONDS);
    Some(Entry { nest: at, worth, candidate, attempt, directive, price, sequential_seconds, code })
}

fn by_nest(entries: &[Entry]) -> impl Iterator<Item = &[Entry]> {
    entries.chunk_by(|a, b| a.nest == b.nest)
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
            Ok(_) => read(bench, nests, entries, &runs.next().unwrap_or_default())?,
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
                for entry in entries.iter().filter(|entry| entry.worth.is_some()) {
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
    let (mut timed, mut settings) = (Vec::new(), Vec::new());
    for own in by_nest(entries) {
        let Transformation { facts, cost, .. } =
            nests[own[0].nest].transformations[own[0].candidate.subspace];
        let place = bench.codebase.place(&facts.location);
        own.iter().for_each(|entry| bench.lab.journal.note(&format!("{place}: {}", entry.directive)));
        let (first, changes) = (settings.len(), own.iter().map(|it| &it.attempt.change).collect_vec());
        let together = timers::in_turns(first, &changes.iter().map(|it| &it.edit).collect_vec());
        timed.push(match together.filter(|_| own.len() > 1) {
            Some(edit) => {
                let elsewhere = changes.iter().flat_map(|it| it.elsewhere.clone()).collect();
                Change { edit, elsewhere, ..changes[0].clone() }
            }
            None => changes[0].timed(bench.codebase, first),
        });
        settings.extend(own.iter().enumerate().map(|(turn, entry)| Setting {
            schedule: entry.attempt.schedule,
            block: cost.block(),
            pattern: turns::pattern(turn, own.len()),
        }));
    }
    let executable =
        match bench.lab.build(&Recipe { edits: edits(&timed), mode: Mode::Instrumented { openmp: true } }) {
            Err(Error::Build(message)) => return Ok(Err(Rejection::Build(message))),
            other => other?,
        };
    // A loser is borne for a while, as long as the run may still teach something about the others.
    let seconds = entries.iter().map(|entry| entry.worth.map(|_| entry.limit())).collect();
    let watch = Watch::Limits { seconds, patience: bench.baseline.seconds / 2.0 };
    Ok(Ok((executable, Conditions { watch, ..bench.with_slots(settings) })))
}

fn read(bench: &mut Bench, nests: &[Nest], entries: &[Entry], run: &Run) -> Result<Measured, Error> {
    if run.exits.contains(&Exit::Stopped(Stop::Lost)) {
        let timed = entries.iter().zip(&run.slots);
        return Ok(Ok(timed
            .map(|(entry, slot)| (slot.seconds > entry.limit()).then_some(slot.seconds))
            .collect()));
    }
    let unseen = || Rejection::Unchecked("the changed loop never ran".into());
    if let Some(rejection) = bench.judge(run)?.or(run.slots.iter().any(|slot| slot.entries == 0).then(unseen))
    {
        return Ok(Err(rejection));
    }
    let (mut slots, mut seconds) = (run.slots.iter(), Vec::new());
    for own in by_nest(entries) {
        let slots = slots.by_ref().take(own.len()).collect_vec();
        let Some(taken) = seconds_taken(&nests[own[0].nest], own, &slots) else { return Ok(Err(unseen())) };
        seconds.extend(taken.into_iter().map(Some));
    }
    Ok(Ok(seconds))
}

/// What each of a nest's candidates would have taken for all entries, on the machine as the leader knew it.
fn seconds_taken(nest: &Nest, entries: &[Entry], slots: &[&Slot]) -> Option<Vec<f64>> {
    if let [only] = slots {
        return Some(vec![only.seconds]);
    }
    let whole = |(turn, (entry, slot)): (usize, (&Entry, &&Slot))| {
        let original = &nest.transformations[entry.candidate.subspace].blocks;
        let share =
            turns::share_taken(original, &slot.seconds_by_block, turns::pattern(turn, entries.len()))?;
        Some(share * entry.sequential_seconds)
    };
    let seconds: Vec<f64> = entries.iter().zip(slots).enumerate().map(whole).collect::<Option<_>>()?;
    let leader = nest.learner.records.greedy().and_then(|leader| {
        let at = entries.iter().position(|it| it.candidate == leader)?;
        Some(seconds[at] / nest.seconds_of(&leader)?)
    });
    let drift = leader.unwrap_or(1.0).clamp(1.0, MOST_DRIFT);
    Some(seconds.iter().map(|it| it / drift).collect())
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
        Ok(speedup) => {
            nest.learner.records.observe(candidate, Observation::Measured { speedup, price: entry.price })
        }
        Err(rejection) => nest.reject(candidate, rejection),
    }
    Ok(())
}
