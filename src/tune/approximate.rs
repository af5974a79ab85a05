//! The search for loops to perforate. Errors add up, so it tries one loop at a time, by whole runs, on
//! top of the exact changes and the perforations that earlier rounds chose.

use super::compose::{Perforated, compose};
use super::features::{Standing, features};
use super::memory::{self, Gain};
use super::nest::Pick;
use super::profile::Cost;
use super::survey::related;
use super::{Change, Point, Rejection, Session, edits};
use crate::facts::{LoopFacts, Skippable};
use crate::learn::{self, Candidate, Learner, Observation, SMALLER_EDIT_MARGIN};
use crate::transform::perforate::{Approximation, Kind, Perforation};
use crate::transform::{self, Choice};
use crate::trial::{Error, Mode, Recipe};
use itertools::Itertools;
use std::cmp::Reverse;

const PERCENTS: [f64; 11] = [25.0, 40.0, 50.0, 66.0, 75.0, 80.0, 87.5, 90.0, 95.0, 98.0, 99.0];
/// A loop with less of the time is not worth an error.
const LEAST_SHARE: f64 = 0.05;
/// Of skipping, over the patch so far.
const LIKELY_GAIN: f64 = 4.0;
const MOST_LOOPS: usize = 5;
/// After this many winners with a fault, the round gives up.
const MOST_SANITIZER_RUNS: usize = 3;
/// The sanitizers' build and runs, in units of the original's.
const SANITIZER_COST: f64 = 8.0;

/// One loop and kind. Its decisions are the rate, rescaling and threads.
struct Form<'a> {
    facts: &'a LoopFacts,
    cost: Cost,
    kind: Kind,
    threads: Vec<Option<Choice>>,
    rescalings: &'static [bool],
}

impl<'a> Form<'a> {
    fn perforated(&self, options: &[usize]) -> Option<Perforated<'a>> {
        let perforation = Perforation::of_share(self.kind, PERCENTS[options[0]])?;
        let (rescale, threads) = (self.rescalings[options[1]], self.threads[options[2]].clone());
        Some(Perforated { facts: self.facts, approximation: Approximation { perforation, rescale, threads } })
    }

    fn space(&self, threads: usize, so_far: f64) -> learn::Form {
        let named = |on: bool, name: &str| format!("{}{name}", if on { "" } else { "no " });
        let actions: [Vec<String>; 3] = [
            PERCENTS.iter().map(|percent| format!("skip {percent}%")).collect(),
            self.rescalings.iter().map(|&on| named(on, "rescaling")).collect(),
            self.threads.iter().map(|choice| named(choice.is_some(), "threads")).collect(),
        ];
        let most_skipped = if self.kind == Kind::Small { 0.5 } else { 1.0 };
        let ceiling = threads as f64 / (1.0 / so_far - most_skipped * self.cost.share).max(1e-3);
        learn::Form {
            kind: self.kind.name(),
            features: features(
                self.facts,
                self.cost,
                Standing { outermost: true, restructuring: None },
                None,
            ),
            decisions: actions.into(),
            likely_best: ceiling.min(LIKELY_GAIN * so_far),
            ceiling,
        }
    }
}

/// One round's learner, and what its runs have shown.
struct Round<'a, 'r> {
    exact: &'r [Pick],
    taken: &'r [Perforated<'a>],
    /// The speedup of those two together.
    to_beat: f64,
    forms: Vec<Form<'a>>,
    learner: Learner,
    /// Each candidate that ran, and whether it kept within the budget.
    verdicts: Vec<(Candidate, bool)>,
}

impl Round<'_, '_> {
    /// Skipping more than what was too much, or less than what was fine, teaches nothing.
    fn is_settled(&self, candidate: &Candidate) -> bool {
        self.verdicts.iter().filter(|(other, _)| other.form == candidate.form).any(|(other, fine)| match fine
        {
            true => candidate.options[0] < other.options[0],
            false => candidate.options[0] >= other.options[0] && candidate.options[1] == other.options[1],
        })
    }
}

impl<'a> Session<'a> {
    /// The whole patch with its perforated loops; `None` if no perforation helps within the budget.
    /// Rather than lose a winner, the sanitizers may run `overtime` seconds past the deadline.
    pub fn approximate(&mut self, exact: &[Pick], overtime: f64) -> Result<Option<Vec<Change>>, Error> {
        let reserved = SANITIZER_COST * (self.baseline.seconds + self.baseline.build_seconds);
        let reserved = reserved.min(self.lab.seconds_left() / 2.0);
        let mut taken = Vec::new();
        loop {
            let forms = self.perforable(exact, &taken);
            let so_far = compose(self.survey, exact, &taken);
            let changes = so_far.as_deref().unwrap_or_default();
            let round = self
                .keeping(reserved, |session| session.explore_perforations(exact, &taken, forms, changes))?;
            let winner =
                round.map(|mut round| self.keeping(-overtime, |session| session.sound_winner(&mut round)));
            match winner.transpose()?.flatten() {
                Some(winner) => taken.push(winner),
                None => return Ok(so_far.filter(|_| !taken.is_empty())),
            }
        }
    }

    fn perforable(&self, exact: &[Pick], taken: &[Perforated]) -> Vec<Form<'a>> {
        let open = self.hot().filter(|(facts, cost)| {
            cost.share >= LEAST_SHARE * self.baseline.measured_share
                && (self.requested.is_empty() || self.requested.contains(&facts.id))
                && !taken.iter().any(|it| related(it.facts, facts))
        });
        let open =
            open.filter_map(|(facts, cost)| Some((facts, cost, facts.skippable.as_ref()?.as_ref().ok()?)));
        let outermost_first = open.sorted_by(|a, b| b.1.share.total_cmp(&a.1.share)).take(MOST_LOOPS);
        let outermost_first = outermost_first.sorted_by_key(|(facts, ..)| Reverse(facts.encloses.len()));
        let form = |((facts, cost, skippable), kind): ((&'a LoopFacts, Cost, &Skippable), Kind)| {
            let own = exact.iter().find(|pick| pick.change.at == facts.id);
            let choice = own.and_then(|pick| pick.choice.clone()).or_else(|| transform::suggested(facts));
            let choice = choice.filter(|_| Approximation::admits_threads(facts));
            let mut threads = [None].into_iter().chain(choice.map(Some)).collect_vec();
            if own.is_some() {
                threads.reverse();
            }
            Form {
                facts,
                cost,
                kind,
                threads,
                rescalings: if skippable.sums.is_empty() { &[false] } else { &[true, false] },
            }
        };
        outermost_first.cartesian_product(Kind::ALL).map(form).collect()
    }

    fn changes(&self, round: &Round<'a, '_>, candidate: &Candidate) -> Option<(Perforated<'a>, Vec<Change>)> {
        let added = round.forms[candidate.form].perforated(&candidate.options)?;
        let changes =
            compose(self.survey, round.exact, &[round.taken, std::slice::from_ref(&added)].concat())?;
        Some((added, changes))
    }

    /// `None` when there is nothing to try, or no time.
    fn explore_perforations<'r>(
        &mut self,
        exact: &'r [Pick],
        taken: &'r [Perforated<'a>],
        forms: Vec<Form<'a>>,
        so_far: &[Change],
    ) -> Result<Option<Round<'a, 'r>>, Error> {
        let mut to_beat = 0.0f64;
        for _ in 0..if forms.is_empty() { 0 } else { 2 } {
            match self.time_whole(so_far) {
                Ok(Ok(gain)) => to_beat = to_beat.max(gain.speedup),
                Ok(Err(_)) | Err(Error::OutOfTime) => break,
                Err(other) => return Err(other),
            }
        }
        if to_beat == 0.0 {
            return Ok(None);
        }
        let spaces = forms.iter().map(|form| form.space(self.options.threads, to_beat)).collect();
        let learner = Learner::new(spaces, &self.options.policy, self.options.search, self.options.seed);
        let mut round = Round { exact, taken, to_beat, forms, learner, verdicts: Vec::new() };
        match self.try_candidates(&mut round) {
            Err(Error::OutOfTime) => self.effort.converged = false,
            other => other?,
        }
        self.effort.candidates += round.learner.measured();
        Ok(Some(round))
    }

    fn try_candidates(&mut self, round: &mut Round<'a, '_>) -> Result<(), Error> {
        while let Some(candidate) = round.learner.propose() {
            let known = round.learner.knows(&candidate);
            let Some((added, changes)) =
                self.changes(round, &candidate).filter(|_| known || !round.is_settled(&candidate))
            else {
                round.learner.equate(&candidate, None);
                continue;
            };
            let outcome = self.time_whole(&changes)?;
            let fine = outcome.as_ref().ok().filter(|gain| self.is_within_budget(gain.error));
            let speedup = fine.map(|gain| gain.speedup);
            round.learner.observe(&candidate, speedup.map_or(Observation::Failed, Observation::Speedup));
            round.verdicts.push((candidate, speedup.is_some()));
            let approximate = changes.iter().filter(|change| change.approximate);
            let place = |change: &Change| self.survey.place(&self.survey.facts(change.at).location);
            let directive =
                approximate.map(|change| format!("{}: {}", place(change), change.directive)).join("; ");
            self.front.extend(outcome.ok().map(|Gain { speedup, error }| Point {
                at: added.facts.id,
                directive,
                speedup,
                error,
            }));
        }
        Ok(())
    }

    /// The speedup over the original, and the error, of one run.
    fn time_whole(&mut self, changes: &[Change]) -> Result<Result<Gain, Rejection>, Error> {
        self.remembering(memory::code(self.survey, &edits(changes), "whole"), |session| {
            session.run_whole(changes)
        })
    }

    fn run_whole(&mut self, changes: &[Change]) -> Result<Result<Gain, Rejection>, Error> {
        self.begin("approximate");
        changes.iter().for_each(|change| self.lab.journal.note(&change.directive));
        let executable = match self.lab.build(&Recipe { edits: edits(changes), mode: Mode::Patched }) {
            Err(Error::Build(message)) => return Ok(Err(Rejection::Build(message))),
            other => other?,
        };
        let run = self.lab.run(&executable, &self.baseline.bound_conditions(self.options.threads))?;
        let error = match &mut self.accuracy {
            Some(accuracy) => accuracy.error(&mut self.lab, &self.baseline, &run)?,
            None => Err(Rejection::Unchecked("no error is allowed".into())),
        };
        self.lab.journal.note(
            &error
                .as_ref()
                .map_or_else(|why| format!("rejected: {why}"), |it| format!("error {:.3}%", it * 100.0)),
        );
        let speedup = self.baseline.speedup_of(&run);
        Ok(error.map(|error| Gain { speedup, error }))
    }

    pub fn is_within_budget(&self, error: f64) -> bool {
        self.accuracy.as_ref().is_some_and(|accuracy| error <= accuracy.budget.most)
    }

    /// The greedy candidate, once the sanitizers have passed it.
    fn sound_winner(&mut self, round: &mut Round<'a, '_>) -> Result<Option<Perforated<'a>>, Error> {
        for _ in 0..MOST_SANITIZER_RUNS {
            let gains = |it: &Candidate| {
                round.learner.speedup(it) > Some(round.to_beat * (1.0 + SMALLER_EDIT_MARGIN))
            };
            let Some(candidate) = round.learner.greedy().filter(gains) else { break };
            let Some((winner, changes)) = self.changes(round, &candidate) else { break };
            self.begin("sanitize");
            let fault = match self.lab.new_fault(edits(&changes), &self.baseline.exits, self.options.threads)
            {
                Ok(None) => return Ok(Some(winner)),
                Ok(Some(fault)) => fault,
                Err(Error::OutOfTime) => "the sanitizers outlast the budget".to_owned(),
                Err(other) => return Err(other),
            };
            let (place, perforation) =
                (self.survey.place(&winner.facts.location), winner.approximation.perforation);
            self.notes.push(format!("{perforation} at {place} was dropped: {fault}"));
            round.learner.observe(&candidate, Observation::Failed);
        }
        Ok(None)
    }
}
