//! Which candidate the next run is spent on.

use super::{Candidate, HOPELESS, Learner, SMALLER_EDIT_MARGIN, Search, space};
use itertools::Itertools;
use rand::Rng;
use rand::seq::IteratorRandom;

/// Candidates this close to the fastest could be it but for noise.
const CLOSE: f64 = 0.85;
const CONTENDERS: usize = 3;
const SAMPLES_OF_A_CONTENDER: usize = 2;
/// An option that came close gets one more try, beside other options.
const TRIES_OF_AN_OPTION: usize = 2;
const FIRST_EXPLORATION: f64 = 0.1;
const EXPLORATION_DECAY: f64 = 0.7;
/// The policy's values are means over other loops: differences below this are left to the seed.
const DOUBT: f64 = 0.02;
/// A sharing for each of many variables would make a list of every candidate endless.
const MOST_LISTED: usize = 100_000;

impl Learner {
    /// What to measure next; `None` at convergence.
    pub fn propose(&mut self) -> Option<Candidate> {
        let samples = |candidate: &Candidate| self.records.get(candidate).map_or(0, |record| record.samples);
        let all = space::every_candidate(&self.forms).take(MOST_LISTED).filter(|it| !self.held.contains(it));
        let next = match self.search {
            Search::Q => {
                drop(all);
                self.unstarted().or_else(|| self.explore())
            }
            Search::Random => all.filter(|it| samples(it) == 0).choose(&mut self.random),
            Search::Exhaustive => all.filter(|it| samples(it) < SAMPLES_OF_A_CONTENDER).min_by_key(samples),
        };
        next.or_else(|| self.contender())
    }

    /// The policy's greedy walk through each form, the most promising form first.
    pub fn starts(&self) -> impl Iterator<Item = Candidate> {
        let first_best = |values: &Vec<f64>| {
            let best = values.iter().copied().fold(f64::MIN, f64::max);
            values.iter().position(|&value| value >= best - DOUBT).unwrap_or(0)
        };
        let forms = self.priors.iter().enumerate().sorted_by(|a, b| b.1.form.total_cmp(&a.1.form));
        forms.map(move |(form, prior)| Candidate {
            form,
            options: prior.actions.iter().map(first_best).collect(),
        })
    }

    fn unstarted(&self) -> Option<Candidate> {
        self.starts().find(|start| self.is_new(start) && self.may_win(start.form))
    }

    /// A smaller edit need only come near the lead; a larger one must pass it.
    fn may_win(&self, form: usize) -> bool {
        self.greedy().is_none_or(|winner| {
            let margin = if form <= winner.form { -SMALLER_EDIT_MARGIN } else { SMALLER_EDIT_MARGIN };
            form == winner.form || self.forms[form].ceiling >= self.lead() * (1.0 + margin)
        })
    }

    /// One step away from the greedy walk through each form that may yet win, the fastest form first.
    fn explore(&mut self) -> Option<Candidate> {
        let started = self.ranked().map(|(it, _)| it.form).chain(self.records.keys().map(|it| it.form));
        let forms = started.unique().filter(|&form| self.may_win(form));
        let neighbours = forms.map(|form| self.neighbours(form)).find(|neighbours| !neighbours.is_empty())?;
        let doubted =
            neighbours.into_iter().map(|(it, value)| (it, value + self.random.random_range(0.0..DOUBT)));
        let (candidate, _) = doubted.max_by(|a, b| a.1.total_cmp(&b.1))?;
        // Early on it also strays further, to find options that only help together.
        let exploration = FIRST_EXPLORATION * EXPLORATION_DECAY.powi(self.records.len() as i32 - 1);
        let mut stray = candidate.clone();
        for (option, decision) in stray.options.iter_mut().zip(&self.forms[candidate.form].decisions) {
            if self.random.random_bool(exploration.min(1.0)) {
                *option = self.random.random_range(0..decision.actions.len());
            }
        }
        Some(if self.is_new(&stray) { stray } else { candidate })
    }

    /// Unmeasured candidates that differ in one decision from the form's best, with the policy's value
    /// for that step.
    fn neighbours(&self, form: usize) -> Vec<(Candidate, f64)> {
        let Some(anchor) = self.fastest_of(form).or_else(|| self.walk_from(vec![form + 1])) else {
            return Vec::new();
        };
        let speedup = self.speedup(&anchor);
        let behind = speedup.is_some_and(|speedup| speedup < self.lead() * HOPELESS);
        // Only its first decision can lift a form from far behind, and nothing from further still.
        let decisions = match speedup {
            Some(speedup) if speedup < HOPELESS * HOPELESS => 0,
            _ if behind => 1,
            _ => usize::MAX,
        };
        // A loser may owe that to any of the policy's choices, so it is also tried with none of them.
        let plainest = Candidate { form, options: vec![0; anchor.options.len()] };
        if speedup.is_none_or(|speedup| speedup < 1.0) && self.is_new(&plainest) {
            return vec![(plainest, 0.0)];
        }
        let mut found = Vec::new();
        for (at, decision) in self.forms[form].decisions.iter().enumerate().take(decisions) {
            let exhausted = speedup.is_some_and(|speedup| speedup >= decision.ceiling);
            let values = &self.priors[form].actions[at];
            // The default always gets its turn: it is the smallest edit.
            for option in 0..if exhausted { 1 } else { decision.actions.len() } {
                let mut neighbour = anchor.clone();
                neighbour.options[at] = option;
                if self.is_new(&neighbour) && self.deserves_a_try(&anchor, at, option) {
                    found.push((neighbour, values[option] - values[anchor.options[at]]));
                }
            }
        }
        found
    }

    fn deserves_a_try(&self, anchor: &Candidate, decision: usize, option: usize) -> bool {
        let with_option = |it: &&Candidate| it.form == anchor.form && it.options[decision] == option;
        let was_written = |it: &&Candidate| self.free.get(it) != Some(&None);
        let tries = self.records.keys().filter(with_option).filter(was_written).collect_vec();
        let best = self.speedup(anchor).unwrap_or_default();
        let came_close = |it: &&Candidate| self.speedup(it).is_some_and(|speedup| speedup >= best * HOPELESS);
        let matches_the_best = |it: &&Candidate| self.speedup(it) >= Some(best * (1.0 - SMALLER_EDIT_MARGIN));
        tries.is_empty()
            || tries.len() < TRIES_OF_AN_OPTION
                && tries.iter().any(came_close)
                && !tries.iter().any(matches_the_best)
    }

    /// A candidate whose place may be owed to noise. The fastest is one even when it is slow, so that
    /// one disturbed run cannot cost a nest, and so are smaller edits that came near the greedy one.
    fn contender(&self) -> Option<Candidate> {
        let lead = self.ranked().next()?.1.speedup;
        let distinct = || self.ranked().filter(|(candidate, _)| !self.free.contains_key(candidate));
        let close = distinct().take_while(|(_, record)| record.speedup >= lead * CLOSE).take(CONTENDERS);
        let near = || distinct().take_while(|(_, record)| record.speedup >= lead * HOPELESS);
        let smallest = near().min_by_key(|&(candidate, _)| candidate);
        let first_form = distinct().find(|(candidate, _)| candidate.form == 0 && lead < 1.0 / HOPELESS);
        let measured = close.chain(smallest).chain(first_form).map(|(candidate, _)| candidate.clone());
        let mut contenders = self.greedy().into_iter().chain(measured).filter(|it| !self.held.contains(it));
        contenders.find(|it| self.records.get(it).is_some_and(|it| it.samples < SAMPLES_OF_A_CONTENDER))
    }
}
