//! The search. Each run tries one candidate of every nest, each under its own timer.

use super::form::{Form, Kind};
use super::measure::Entry;
use super::nest::{self, Nest, Pick};
use super::survey::related;
use super::{Fate, Session};
use crate::learn::SMALLER_EDIT_MARGIN;
use crate::trial::Error;
use itertools::Itertools;

/// A nest below this share of all nests' time gets two runs, and then only those that others need.
const MINOR_SHARE: f64 = 0.1;
const RUNS_FOR_MINOR_NESTS: usize = 2;

#[derive(Default)]
pub struct Found {
    pub greedy: Vec<Pick>,
    pub fastest: Vec<Pick>,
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
            self.explore_in_time(&mut nests, &found.greedy)?;
            nests.iter().for_each(|nest| picks.extend(self.close(nest, &mut open)));
            let kept = picks.iter().filter(|(pick, _)| self.prevails(pick, &picks));
            (found.greedy, found.fastest) = kept.cloned().unzip();
        }
        if self.effort.converged && !self.reaches_target(&found.greedy) {
            self.join_neighbours(forms, &mut found)?;
        }
        Ok(found)
    }

    pub fn explore_in_time(&mut self, nests: &mut [Nest], settled: &[Pick]) -> Result<(), Error> {
        match self.explore(nests, settled) {
            Err(Error::OutOfTime | Error::Interrupted) => self.effort.converged = false,
            other => other?,
        }
        for nest in nests {
            self.effort.candidates += nest.learner.measured();
            self.lessons.extend(nest.learner.lessons());
        }
        Ok(())
    }

    /// Takes in a nest's results, and leaves open only the forms that may add to them.
    fn close(&mut self, nest: &Nest, open: &mut Vec<&Form>) -> Option<(Pick, Pick)> {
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
            pick.recipe.is_some()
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
            outer.recipe.is_some() && self.survey.facts(outer.change.at).encloses.contains(&inner.change.at)
        };
        let stands = |outer: &Pick| {
            let inner = all.clone().filter(|it| holds(outer, it)).collect_vec();
            inner.iter().all(|it| it.saved_seconds.is_none()) || outer.beats(&inner)
        };
        stands(pick) && !all.clone().any(|outer| holds(outer, pick) && stands(outer))
    }

    fn explore(&mut self, nests: &mut [Nest], settled: &[Pick]) -> Result<(), Error> {
        let minor_seconds =
            nests.iter().map(Nest::seconds).reduce(f64::max).unwrap_or_default() * MINOR_SHARE;
        for runs in 0.. {
            let mut trials = Vec::new();
            while trials.len() < self.options.jobs {
                let entries: Vec<_> = nests
                    .iter_mut()
                    .enumerate()
                    .map(|(at, nest)| self.next_entry(at, nest))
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
            if trials.is_empty() || self.reaches_target(&picks.chain(settled.to_vec()).collect_vec()) {
                break;
            }
            if self.lab.seconds_left() < self.baseline.seconds {
                return Err(Error::OutOfTime);
            }
            self.try_together(nests, &trials)?;
        }
        Ok(())
    }

    fn reaches_target(&self, picks: &[Pick]) -> bool {
        let saved: f64 = picks.iter().filter_map(|pick| pick.saved_seconds).sum();
        let whole = self.baseline.seconds;
        self.options.target_speedup.is_some_and(|target| saved > 0.0 && (whole - saved) * target <= whole)
    }
}
