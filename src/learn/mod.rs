//! Q-learning over the choices for one nest, after NeurOMP (Saffran, Rocha and Góes). It sees
//! states, actions and rewards, never C or a process.
//!
//! A state is the actions taken so far. The first action picks a form, or leaves the nest alone;
//! each later one settles a decision of that form. Episodes are padded to one length and rewarded at
//! the end, so that discounting favours none for being short.
//!
//! A new episode costs a run, and replaying an old one costs nothing. So the table is replayed to
//! rest after each measurement, and runs are spent one step away from the greedy walk.

mod table;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use std::collections::BTreeMap;
use table::{DISCOUNT, Table};

/// An earlier action, which is a smaller edit, wins unless a later one is this much better.
pub const SMALLER_EDIT_MARGIN: f64 = 0.05;
/// Candidates this close to the fastest could be it but for noise.
const CLOSE: f64 = 0.85;
const CONTENDERS: usize = 3;
const SAMPLES_OF_A_CONTENDER: usize = 2;
/// A form that starts below this speedup will not be saved by its decisions.
const HOPELESS: f64 = 0.7;
/// An option that lost beside two different sets of other options is not tried beside a third.
const TRIES_OF_AN_OPTION: usize = 2;
const FIRST_EXPLORATION: f64 = 0.2;
const EXPLORATION_DECAY: f64 = 0.7;
const REPLAYS: usize = 24;
const LEAVE_ALONE: usize = 0;

/// One way to edit the nest.
#[derive(Clone, Debug)]
pub struct Form {
    /// How many options each decision has. Earlier options are smaller edits.
    pub options: Vec<usize>,
    /// The options to measure first.
    pub start: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Candidate {
    pub form: usize,
    pub options: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observation {
    Speedup(f64),
    /// It did not build, gave other output or raced.
    Failed,
}

#[derive(Clone, Copy, Default)]
struct Record {
    samples: usize,
    /// The best seen, since noise only ever slows a run.
    speedup: f64,
    failed: bool,
}

impl Record {
    fn reward(self) -> f64 {
        if self.failed || self.speedup < 1.0 { -1.0 } else { self.speedup }
    }
}

pub struct Learner {
    forms: Vec<Form>,
    steps: usize,
    table: Table<Vec<usize>>,
    records: BTreeMap<Candidate, Record>,
    random: StdRng,
}

impl Learner {
    pub fn new(forms: Vec<Form>, seed: u64) -> Self {
        let steps = 1 + forms.iter().map(|form| form.options.len()).max().unwrap_or_default();
        let actions =
            forms.iter().flat_map(|form| &form.options).fold(forms.len() + 1, |most, &n| most.max(n));
        let (table, random) = (Table::new(actions), StdRng::seed_from_u64(seed));
        let mut learner = Self { forms, steps, table, records: BTreeMap::new(), random };
        learner.replay();
        learner
    }

    /// What to measure next; `None` at convergence.
    pub fn propose(&mut self) -> Option<Candidate> {
        let unstarted =
            (0..self.forms.len()).map(|form| self.start(form)).find(|it| !self.records.contains_key(it));
        unstarted.or_else(|| self.explore()).or_else(|| self.contender())
    }

    pub fn observe(&mut self, candidate: &Candidate, observation: Observation) {
        let record = self.records.entry(candidate.clone()).or_default();
        record.samples += 1;
        match observation {
            Observation::Speedup(speedup) => record.speedup = record.speedup.max(speedup),
            Observation::Failed => record.failed = true,
        }
        self.replay();
    }

    /// The greedy walk from the start state; `None` leaves the nest alone.
    pub fn greedy(&self) -> Option<Candidate> {
        self.walk_from(Vec::new())
    }

    pub fn fastest_of(&self, form: usize) -> Option<Candidate> {
        self.ranked().map(|(candidate, _)| candidate).find(|candidate| candidate.form == form).cloned()
    }

    pub fn speedup(&self, candidate: &Candidate) -> Option<f64> {
        self.records.get(candidate).filter(|record| !record.failed).map(|record| record.speedup)
    }

    /// How many different candidates were measured.
    pub fn measured(&self) -> usize {
        self.records.len()
    }

    fn start(&self, form: usize) -> Candidate {
        Candidate { form, options: self.forms[form].start.clone() }
    }

    fn ranked(&self) -> impl Iterator<Item = (&Candidate, &Record)> {
        let working = self.records.iter().filter(|(_, record)| !record.failed);
        working.sorted_by(|a, b| b.1.speedup.total_cmp(&a.1.speedup))
    }

    fn replay(&mut self) {
        let alone = (vec![LEAVE_ALONE], 1.0);
        let measured = self
            .records
            .iter()
            .map(|(it, record)| ([&[it.form + 1], &it.options[..]].concat(), record.reward()));
        let mut episodes = measured.chain([alone]).collect_vec();
        episodes.iter_mut().for_each(|(actions, _)| actions.resize(self.steps, 0));
        for (actions, reward) in episodes.iter().cycle().take(REPLAYS * episodes.len()) {
            for step in (0..self.steps).rev() {
                let reward = if step + 1 == self.steps { *reward } else { 0.0 };
                self.table.update(
                    &actions[..step].to_vec(),
                    actions[step],
                    reward,
                    &actions[..=step].to_vec(),
                );
            }
        }
    }

    /// At each step, the first action that keeps the end within the margin of the best.
    fn walk_from(&self, mut state: Vec<usize>) -> Option<Candidate> {
        if state.len() < self.steps {
            let best = self.table.best(&state)?;
            let mut enough = best - best.abs() * SMALLER_EDIT_MARGIN;
            while state.len() < self.steps {
                let least = enough.min(self.table.best(&state)?);
                let (action, _) = self.table.tried(&state).find(|&(_, value)| value >= least)?;
                state.push(action);
                enough /= DISCOUNT;
            }
        }
        let form = state[0].checked_sub(1)?;
        Some(Candidate { form, options: state[1..=self.forms[form].options.len()].to_vec() })
    }

    /// The greedy walk through each form that may yet win. The first form is the nest's outermost loop,
    /// which the right schedule can lift from far behind.
    fn anchors(&self) -> Vec<Candidate> {
        let lead = self.ranked().next().map_or(0.0, |(_, record)| record.speedup);
        let walks = (0..self.forms.len()).filter_map(|form| self.walk_from(vec![form + 1]));
        let promising = |anchor: &Candidate| {
            let best = self.ranked().find(|(other, _)| other.form == anchor.form);
            best.is_none_or(|(_, it)| {
                it.speedup >= HOPELESS
                    && (anchor.form == 0 || it.speedup >= lead * (1.0 - SMALLER_EDIT_MARGIN))
            })
        };
        let winner = self.greedy().map(|candidate| candidate.form);
        let earlier = |anchor: &Candidate| winner.is_none_or(|winner| anchor.form <= winner);
        walks.filter(promising).filter(earlier).collect()
    }

    fn explore(&mut self) -> Option<Candidate> {
        let (anchor, neighbours) = self.anchors().into_iter().find_map(|anchor| {
            let mut by_decision =
                (0..anchor.options.len()).map(|decision| self.neighbours(&anchor, decision));
            let neighbours = by_decision.find(|neighbours| !neighbours.is_empty())?;
            Some((anchor, neighbours))
        })?;
        let mut candidate = neighbours.choose(&mut self.random)?.clone();
        // Early on it also strays further, to find options that only help together.
        let exploration = FIRST_EXPLORATION * EXPLORATION_DECAY.powi(self.records.len() as i32 - 1);
        let mut stray = candidate.clone();
        for (option, &count) in stray.options.iter_mut().zip(&self.forms[anchor.form].options) {
            if self.random.random_bool(exploration.min(1.0)) {
                *option = self.random.random_range(0..count);
            }
        }
        if !self.records.contains_key(&stray) {
            candidate = stray;
        }
        Some(candidate)
    }

    /// Unmeasured candidates that differ from the anchor in one decision.
    fn neighbours(&self, anchor: &Candidate, decision: usize) -> Vec<Candidate> {
        let tries = |option: usize| {
            self.records.keys().filter(|it| it.form == anchor.form && it.options[decision] == option).count()
        };
        let with = |option: usize| {
            let mut neighbour = anchor.clone();
            neighbour.options[decision] = option;
            neighbour
        };
        // The default always gets its turn: it is the smallest edit.
        let options = 0..self.forms[anchor.form].options[decision];
        let options = options.filter(|&option| option == 0 || tries(option) < TRIES_OF_AN_OPTION);
        options.map(with).filter(|it| !self.records.contains_key(it)).collect()
    }

    /// A candidate whose place may be owed to noise. The fastest is one even when it is slow, so that
    /// one disturbed run cannot cost a nest, and the plainest, so that it cannot cost a needless clause.
    fn contender(&self) -> Option<Candidate> {
        let lead = self.ranked().next()?.1.speedup;
        let close = self.ranked().take_while(|(_, record)| record.speedup >= lead * CLOSE).take(CONTENDERS);
        let outermost = self.ranked().find(|(candidate, _)| candidate.form == 0);
        let plainest = self.ranked().find(|(candidate, record)| {
            candidate.options.iter().all(|&option| option == 0) && record.speedup >= lead * HOPELESS
        });
        let measured = close.chain(outermost).chain(plainest).map(|(candidate, _)| candidate.clone());
        let mut contenders = self.greedy().into_iter().chain(measured);
        contenders.find(|it| self.records.get(it).is_some_and(|it| it.samples < SAMPLES_OF_A_CONTENDER))
    }
}
