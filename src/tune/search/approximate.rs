//! The search for loops to perforate. Errors add up, so it tries one loop at a time, by whole runs, on
//! top of the exact changes and the perforations that earlier rounds chose.

use super::compose::compose;
use crate::codebase::Codebase;
use crate::learn::{Candidate, Learner, Observation, SMALLER_EDIT_MARGIN};
use crate::patch::{Change, edits};
use crate::trial::{Error, Mode, Recipe};
use crate::tune::bench::Bench;
use crate::tune::bench::accuracy::Accuracy;
use crate::tune::bench::profile::Profile;
use crate::tune::bench::trial_log::{self, Gain};
use crate::tune::findings::Findings;
use crate::tune::pick::Pick;
use crate::tune::techniques::Technique;
use crate::tune::techniques::perforation::{self, Perforate, Perforated};
use crate::tune::{Options, Point, Rejection};
use itertools::Itertools;

/// After this many winners with a fault, the round gives up.
const MOST_SANITIZER_RUNS: usize = 3;
/// The sanitizers' build and runs, in units of the original's.
const SANITIZER_COST: f64 = 8.0;

/// The whole patch with its perforated loops; `None` if no perforation helps within the budget.
/// Rather than lose a winner, the sanitizers may run `overtime` seconds past the deadline.
pub fn approximate(
    bench: &mut Bench,
    findings: &mut Findings,
    profile: &Profile,
    accuracy: &mut Accuracy,
    exact: &[Pick],
    overtime: f64,
) -> Result<Option<Vec<Change>>, Error> {
    let reserved = SANITIZER_COST * (bench.baseline.seconds + bench.baseline.build_seconds);
    let reserved = reserved.min(bench.lab.seconds_left() / 2.0);
    let (mut taken, mut so_far) = (Vec::new(), compose(bench.codebase, exact, &[]));
    loop {
        let offered = perforation::offer(bench, &profile.hot, exact, &taken);
        if offered.is_empty() {
            break;
        }
        let changes = so_far.as_deref().unwrap_or_default();
        let Some(to_beat) = bench.keeping(reserved, |bench| speedup_to_beat(bench, accuracy, changes))?
        else {
            break;
        };
        let mut round = Round::new(exact, &taken, to_beat, offered, bench.options);
        match bench.keeping(reserved, |bench| round.explore(bench, findings, accuracy)) {
            Err(Error::OutOfTime) => findings.effort.converged = false,
            other => other?,
        }
        findings.effort.candidates += round.learner.records.measured().len();
        let Some(winner) =
            bench.keeping(-overtime, |bench| round.sound_winner(bench, &mut findings.notes))?
        else {
            break;
        };
        taken.push(winner);
        so_far = compose(bench.codebase, exact, &taken);
    }
    Ok(so_far.filter(|_| !taken.is_empty()))
}

/// The better of two runs. `None` when they fail, or there is no time.
fn speedup_to_beat(
    bench: &mut Bench,
    accuracy: &mut Accuracy,
    changes: &[Change],
) -> Result<Option<f64>, Error> {
    let mut best = 0.0f64;
    for _ in 0..2 {
        match time_whole(bench, accuracy, changes) {
            Ok(Ok(gain)) => best = best.max(gain.speedup),
            Ok(Err(_)) | Err(Error::OutOfTime) => break,
            Err(other) => return Err(other),
        }
    }
    Ok((best != 0.0).then_some(best))
}

/// One round's learner, and what its runs have shown.
struct Round<'a, 'r> {
    exact: &'r [Pick],
    taken: &'r [Perforated<'a>],
    /// The speedup of those two together.
    to_beat: f64,
    offered: Vec<Perforate<'a>>,
    learner: Learner,
    /// Each candidate that ran, and whether it kept within the budget.
    verdicts: Vec<(Candidate, bool)>,
}

impl<'a, 'r> Round<'a, 'r> {
    fn new(
        exact: &'r [Pick],
        taken: &'r [Perforated<'a>],
        to_beat: f64,
        offered: Vec<Perforate<'a>>,
        options: &Options,
    ) -> Self {
        let subspaces = offered.iter().map(|it| it.subspace_beyond(to_beat, options.threads)).collect();
        let learner = Learner::new(subspaces, 1.0, &options.policy, options.search, options.seed);
        Self { exact, taken, to_beat, offered, learner, verdicts: Vec::new() }
    }

    fn is_settled(&self, candidate: &Candidate) -> bool {
        let mut alike = self.verdicts.iter().filter(|(other, _)| other.subspace == candidate.subspace);
        alike.any(|(other, fine)| perforation::is_settled(&candidate.options, &other.options, *fine))
    }

    fn changes(&self, codebase: &Codebase, candidate: &Candidate) -> Option<(Perforated<'a>, Vec<Change>)> {
        let added = self.offered[candidate.subspace].edit(&candidate.options)?;
        let changes = compose(codebase, self.exact, &[self.taken, std::slice::from_ref(&added)].concat())?;
        Some((added, changes))
    }

    fn explore(
        &mut self,
        bench: &mut Bench,
        findings: &mut Findings,
        accuracy: &mut Accuracy,
    ) -> Result<(), Error> {
        while let Some(candidate) = self.learner.propose_alone(&bench.options.policy) {
            let known = self.learner.records.knows(&candidate);
            let Some((added, changes)) =
                self.changes(bench.codebase, &candidate).filter(|_| known || !self.is_settled(&candidate))
            else {
                self.learner.records.equate(&candidate, None);
                continue;
            };
            let outcome = time_whole(bench, accuracy, &changes)?;
            let fine = outcome.as_ref().ok().filter(|gain| accuracy.allows(gain.error));
            let speedup = fine.map(|gain| gain.speedup);
            self.learner
                .records
                .observe(&candidate, speedup.map_or(Observation::Failed, Observation::speedup));
            self.verdicts.push((candidate, speedup.is_some()));
            let approximate = changes.iter().filter(|change| change.approximate);
            let place = |change: &Change| bench.codebase.place(&bench.codebase.facts(change.at).location);
            let directive =
                approximate.map(|change| format!("{}: {}", place(change), change.directive)).join("; ");
            findings.front.extend(outcome.ok().map(|Gain { speedup, error }| Point {
                at: added.facts.id,
                directive,
                speedup,
                error,
            }));
        }
        Ok(())
    }

    /// The greedy candidate, once the sanitizers have passed it.
    fn sound_winner(
        &mut self,
        bench: &mut Bench,
        notes: &mut Vec<String>,
    ) -> Result<Option<Perforated<'a>>, Error> {
        for _ in 0..MOST_SANITIZER_RUNS {
            let gains = |it: &Candidate| {
                self.learner.records.speedup(it) > Some(self.to_beat * (1.0 + SMALLER_EDIT_MARGIN))
            };
            let Some(candidate) = self.learner.records.greedy().filter(gains) else { break };
            let Some((winner, changes)) = self.changes(bench.codebase, &candidate) else { break };
            bench.begin("sanitize");
            let fault =
                match bench.lab.new_fault(edits(&changes), &bench.baseline.exits, bench.options.threads) {
                    Ok(None) => return Ok(Some(winner)),
                    Ok(Some(fault)) => fault,
                    Err(Error::OutOfTime) => "the sanitizers outlast the budget".to_owned(),
                    Err(other) => return Err(other),
                };
            let (place, perforation) =
                (bench.codebase.place(&winner.facts.location), winner.approximation.perforation);
            notes.push(format!("{perforation} at {place} was dropped: {fault}"));
            self.learner.records.observe(&candidate, Observation::Failed);
        }
        Ok(None)
    }
}

/// The speedup over the original, and the error, of one run.
fn time_whole(
    bench: &mut Bench,
    accuracy: &mut Accuracy,
    changes: &[Change],
) -> Result<Result<Gain, Rejection>, Error> {
    let code = trial_log::code(bench.codebase, &edits(changes), "whole");
    bench.remembering(code, |bench| run_whole(bench, accuracy, changes))
}

fn run_whole(
    bench: &mut Bench,
    accuracy: &mut Accuracy,
    changes: &[Change],
) -> Result<Result<Gain, Rejection>, Error> {
    bench.begin("approximate");
    changes.iter().for_each(|change| bench.lab.journal.note(&change.directive));
    let executable = match bench.lab.build(&Recipe { edits: edits(changes), mode: Mode::Patched }) {
        Err(Error::Build(message)) => return Ok(Err(Rejection::Build(message))),
        other => other?,
    };
    let run = bench.lab.run(&executable, &bench.baseline.bound_conditions(bench.options.threads))?;
    let error = accuracy.error(&mut bench.lab, &bench.baseline, &run)?;
    bench.lab.journal.note(
        &error
            .as_ref()
            .map_or_else(|why| format!("rejected: {why}"), |it| format!("error {:.3}%", it * 100.0)),
    );
    let speedup = bench.baseline.speedup_of(&run);
    Ok(error.map(|error| Gain { speedup, error }))
}
