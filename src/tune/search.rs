//! The search. Each run tries one candidate of every nest, each under its own timer.

use super::form::{Attempt, Form, Kind};
use super::nest::{self, Nest, Pick};
use super::survey::related;
use super::{Change, Fate, Rejection, Session, Trial, edits};
use crate::learn::{Candidate, Observation, SMALLER_EDIT_MARGIN};
use crate::transform::timers;
use crate::trial::{Error, Exit, Group, Mode, Recipe, Slot, Stop};
use itertools::Itertools;

/// A nest below this share of all nests' time gets two runs, and then only those that others need.
const MINOR_SHARE: f64 = 0.1;
const RUNS_FOR_MINOR_NESTS: usize = 2;
/// A candidate has lost once it takes this many times its sequential time, and this much more.
const LOST_FACTOR: f64 = 1.5;
const LOST_SLACK_SECONDS: f64 = 0.02;

#[derive(Default)]
pub struct Found {
    pub greedy: Vec<Pick>,
    pub fastest: Vec<Pick>,
}

/// One nest's part in a trial.
#[derive(Clone)]
struct Entry {
    nest: usize,
    candidate: Candidate,
    attempt: Attempt,
    directive: String,
    /// False for a settled nest, which runs its pick and is measured again for free.
    proposed: bool,
}

enum Measured {
    /// Each entry's seconds; `None` where a stopped run left no answer.
    Seconds(Vec<Option<f64>>),
    Rejected(Rejection),
}

impl Session<'_> {
    /// Searches in rounds: loops that a round leaves free, beside or inside its losers, get the next. So
    /// do the loops of a restructured nest, whose directives together may match it with a smaller edit.
    pub fn search(&mut self, forms: &[Form]) -> Result<Found, Error> {
        let mut open = forms.iter().collect_vec();
        let (mut picks, mut found) = (Vec::new(), Found::default());
        self.effort.converged = true;
        while !open.is_empty() && self.effort.converged && !self.reaches_target(&found.greedy) {
            let mut nests = nest::group(&open, self.options);
            match self.explore(&mut nests, &found.greedy) {
                Err(Error::OutOfTime) => self.effort.converged = false,
                other => other?,
            }
            nests.iter().for_each(|nest| picks.extend(self.close(nest, &mut open)));
            let kept = picks.iter().filter(|(pick, _)| self.prevails(pick, &picks));
            (found.greedy, found.fastest) = kept.cloned().unzip();
        }
        Ok(found)
    }

    /// Takes in a nest's results, and leaves open only the forms that may add to them.
    fn close(&mut self, nest: &Nest, open: &mut Vec<&Form>) -> Option<(Pick, Pick)> {
        self.effort.candidates += nest.learner.measured();
        self.lessons.extend(nest.learner.lessons());
        let picks = nest.picks();
        for (form, fate) in nest.fates() {
            let promising = match fate {
                Fate::NoGain(speedup) => speedup > 1.0 + SMALLER_EDIT_MARGIN,
                _ => matches!(fate, Fate::NotTried),
            };
            open.retain(|&other| !std::ptr::eq(other, form) || promising && picks.is_some());
            // Why a loop can have no threads is worth more than that another edit of it gained nothing.
            if form.kind == Kind::Threads || matches!(fate, Fate::Rejected(_)) {
                self.fates.insert(form.facts.id, fate);
            }
        }
        let (pick, _) = picks.as_ref()?;
        let chosen = self.survey.facts(pick.change.at);
        let challenges = |form: &Form| {
            let within_reach =
                |speedup| speedup * (1.0 - SMALLER_EDIT_MARGIN) <= form.ceiling(self.options.threads);
            pick.restructures
                && form.kind == Kind::Threads
                && chosen.encloses.contains(&form.facts.id)
                && form.cost.seconds < pick.sequential_seconds * (1.0 - MINOR_SHARE)
                && pick.speedup().is_some_and(within_reach)
        };
        open.retain(|form| !related(form.facts, chosen) || challenges(form));
        picks
    }

    /// A restructured nest and the directives inside it exclude each other.
    fn prevails(&self, pick: &Pick, all: &[(Pick, Pick)]) -> bool {
        let all = all.iter().map(|(greedy, _)| greedy);
        let holds = |outer: &Pick, inner: &Pick| {
            outer.restructures && self.survey.facts(outer.change.at).encloses.contains(&inner.change.at)
        };
        let stands = |outer: &Pick| {
            let saved: f64 =
                all.clone().filter(|it| holds(outer, it)).filter_map(|it| it.saved_seconds).sum();
            let own = outer.sequential_seconds - outer.saved_seconds.unwrap_or_default();
            saved == 0.0 || outer.sequential_seconds - saved > own * (1.0 + SMALLER_EDIT_MARGIN)
        };
        stands(pick) && !all.clone().any(|outer| holds(outer, pick) && stands(outer))
    }

    fn explore(&mut self, nests: &mut [Nest], settled: &[Pick]) -> Result<(), Error> {
        let minor_seconds =
            nests.iter().map(Nest::seconds).reduce(f64::max).unwrap_or_default() * MINOR_SHARE;
        for runs in 0.. {
            let entry = |(index, nest): (usize, &mut Nest)| {
                let proposal = nest.propose();
                let proposed = proposal.is_some();
                let candidate = proposal.or_else(|| nest.learner.greedy())?;
                let form = nest.forms[candidate.form];
                let (attempt, change) =
                    form.attempt(&candidate.options).zip(form.change(&candidate.options))?;
                Some(Entry { nest: index, candidate, attempt, directive: change.directive, proposed })
            };
            let entries = nests.iter_mut().enumerate().filter_map(entry).collect_vec();
            let needs_a_run = |entry: &Entry| {
                let nest = &nests[entry.nest];
                let minor = nest.seconds() < minor_seconds && nest.learner.measured() > 0;
                entry.proposed && (runs < RUNS_FOR_MINOR_NESTS || !minor)
            };
            let picks = nests.iter().filter_map(Nest::picks).map(|(greedy, _)| greedy);
            if !entries.iter().any(needs_a_run)
                || self.reaches_target(&picks.chain(settled.to_vec()).collect_vec())
            {
                break;
            }
            if self.lab.seconds_left() < self.baseline.seconds {
                return Err(Error::OutOfTime);
            }
            self.trial(nests, &entries)?;
        }
        Ok(())
    }

    fn reaches_target(&self, picks: &[Pick]) -> bool {
        let saved: f64 = picks.iter().filter_map(|pick| pick.saved_seconds).sum();
        let whole = self.baseline.seconds;
        self.options.target_speedup.is_some_and(|target| saved > 0.0 && (whole - saved) * target <= whole)
    }

    fn trial(&mut self, nests: &mut [Nest], entries: &[Entry]) -> Result<(), Error> {
        self.begin("search");
        match (self.measure(nests, entries)?, entries) {
            (Measured::Seconds(seconds), _) => {
                let answered =
                    entries.iter().zip(seconds).filter_map(|(entry, seconds)| Some((entry, seconds?)));
                for (entry, seconds) in answered {
                    self.record(&mut nests[entry.nest], entry, Ok(seconds))?;
                }
            }
            (Measured::Rejected(rejection), [only]) => {
                self.record(&mut nests[only.nest], only, Err(rejection))?
            }
            // Only a run alone can tell which of them is at fault.
            (Measured::Rejected(_), _) => {
                for entry in entries.iter().filter(|entry| entry.proposed) {
                    self.trial(nests, std::slice::from_ref(entry))?;
                }
            }
        }
        Ok(())
    }

    /// An unproven candidate earns a reward only once it has passed the race check.
    fn record(
        &mut self,
        nest: &mut Nest,
        entry: &Entry,
        seconds: Result<f64, Rejection>,
    ) -> Result<(), Error> {
        let (candidate, form) = (&entry.candidate, nest.forms[entry.candidate.form]);
        let mut outcome = seconds.map(|seconds| {
            let (place, speedup) =
                (self.survey.place(&form.facts.location), nest.speedup(candidate, seconds));
            self.lab.journal.note(&format!("{place}: {seconds:.6} s, {speedup:.2}x for its nest"));
            speedup
        });
        if !form.is_proven() && matches!(outcome, Ok(speedup) if speedup > 1.0) {
            outcome =
                self.check_races(edits(&form.race_check_change(&candidate.options)))?.map_or(outcome, Err);
        }
        let (directive, speedup) = (entry.directive.clone(), outcome.as_ref().ok().copied());
        self.trials.push(Trial { at: form.facts.id, nest: nest.root, directive, speedup });
        match outcome {
            Ok(speedup) => nest.learner.observe(candidate, Observation::Speedup(speedup)),
            Err(rejection) => nest.reject(candidate, rejection),
        }
        Ok(())
    }

    fn measure(&mut self, nests: &[Nest], entries: &[Entry]) -> Result<Measured, Error> {
        let forms = entries.iter().map(|entry| nests[entry.nest].forms[entry.candidate.form]).collect_vec();
        let mut timed = Vec::new();
        for (slot, (form, entry)) in forms.iter().zip(entries).enumerate() {
            self.lab.journal.note(&format!(
                "{}: {}",
                self.survey.place(&form.facts.location),
                entry.directive
            ));
            let change = entry.attempt.change.clone();
            timed.push(Change { edit: timers::around_edit(slot, change.edit), ..change });
        }
        let (edits, schedules) =
            (edits(&timed), entries.iter().map(|entry| entry.attempt.schedule).collect_vec());
        let executable = match self.lab.build(&Recipe { edits, mode: Mode::Instrumented { openmp: true } }) {
            Err(Error::Build(message)) => return Ok(Measured::Rejected(Rejection::Build(message))),
            other => other?,
        };
        let board = self.lab.board(&schedules)?;
        let overrun = |(form, slot): (&&Form, &Slot)| {
            slot.seconds - form.cost.seconds * LOST_FACTOR - LOST_SLACK_SECONDS
        };
        let patience = self.baseline.seconds / 2.0;
        // A loser is borne for a while, as long as the run may still teach something about the others.
        let stop_if_lost = |_: &Group| {
            let slots = board.read();
            let overruns = forms.iter().zip(&slots).map(overrun).zip(entries);
            let proposed =
                overruns.filter(|(_, entry)| entry.proposed).map(|(overrun, _)| overrun).collect_vec();
            (proposed.iter().all(|&it| it > 0.0) || proposed.iter().any(|&it| it > patience))
                .then_some(Stop::Lost)
        };
        let run = self.lab.run(&executable, &self.on_board(&board), stop_if_lost)?;
        let slots = board.read();
        if run.exits.contains(&Exit::Stopped(Stop::Lost)) {
            let losers =
                forms.iter().zip(&slots).map(|timed| (overrun(timed) > 0.0).then_some(timed.1.seconds));
            return Ok(Measured::Seconds(losers.collect()));
        }
        let unseen = slots.iter().any(|slot| slot.entries == 0);
        let unseen = unseen.then(|| Rejection::Unchecked("the changed loop never ran".into()));
        Ok(match self.baseline.judge(&mut self.lab, &run)?.or(unseen) {
            Some(rejection) => Measured::Rejected(rejection),
            None => Measured::Seconds(slots.iter().map(|slot| Some(slot.seconds)).collect()),
        })
    }
}
