//! Q-learning over the choices for one nest, after NeurOMP (Saffran, Rocha and Góes). It sees
//! states, actions and rewards, never C or a process.
//!
//! A state is the actions taken so far. The first action picks a subspace, or leaves the nest alone;
//! each later one settles a decision of that subspace. Episodes are padded to one length and rewarded at
//! the end, so that discounting favours none for being short.
//!
//! A new episode costs a run, and replaying an old one costs nothing. So the table is replayed to
//! rest after each measurement, and `explore` spends the runs where `belief` expects the most gain.

mod belief;
mod explore;
mod policy;
mod space;
mod table;
#[cfg(test)]
mod tests;

pub use policy::{Lesson, Policy};
pub use space::{Candidate, Subspace};

use belief::Belief;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::collections::BTreeMap;
use table::{DISCOUNT, Table};

/// An earlier action, which is a smaller edit, wins unless a later one is this much better.
pub const SMALLER_EDIT_MARGIN: f64 = 0.05;
/// Candidates this slow say nothing about their decisions, and are not saved by them.
const HOPELESS: f64 = 0.7;
const REPLAYS: usize = 24;
const LEAVE_ALONE: usize = 0;
/// The policy's name for the state before a subspace is picked.
const START: &str = "start";

/// How the next candidate is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    Q,
    Random,
    Exhaustive,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observation {
    Speedup(f64),
    /// It did not build, gave other output or raced.
    Failed,
}

#[derive(Clone, Default)]
struct Record {
    /// Each speedup measured, the least first.
    samples: Vec<f64>,
    failed: bool,
}

impl Record {
    /// The median. Of two it is the better, since a disturbed run is slow far more often than fast.
    fn speedup(&self) -> f64 {
        self.samples.get(self.samples.len() / 2).copied().unwrap_or_default()
    }

    fn reward(&self) -> f64 {
        if self.failed || self.speedup() < 1.0 { -1.0 } else { self.speedup() }
    }

    fn wants(&self, samples: usize) -> bool {
        !self.failed && self.samples.len() < samples
    }
}

pub struct Learner {
    subspaces: Vec<Subspace>,
    /// For each subspace, before any run.
    priors: Vec<Belief>,
    search: Search,
    steps: usize,
    table: Table<Vec<usize>>,
    records: BTreeMap<Candidate, Record>,
    /// Candidates that cost no run: each is the same code as another, or cannot be written.
    free: BTreeMap<Candidate, Option<Candidate>>,
    /// Candidates whose runs are under way.
    held: Vec<Candidate>,
    /// Subspaces that are not to be proposed for now.
    closed: Vec<usize>,
    random: StdRng,
}

impl Learner {
    pub fn new(subspaces: Vec<Subspace>, policy: &Policy, search: Search, seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let decisions = subspaces.iter().flat_map(|subspace| &subspace.decisions);
        let mut learner = Self {
            priors: subspaces.iter().map(|subspace| Belief::new(subspace, policy, &mut random)).collect(),
            search,
            steps: 1 + subspaces.iter().map(|subspace| subspace.decisions.len()).max().unwrap_or_default(),
            table: Table::new(decisions.fold(subspaces.len() + 1, |most, it| most.max(it.len()))),
            subspaces,
            records: BTreeMap::new(),
            free: BTreeMap::new(),
            held: Vec::new(),
            closed: Vec::new(),
            random,
        };
        learner.replay();
        learner
    }

    pub fn observe(&mut self, candidate: &Candidate, observation: Observation) {
        let original = self.original(candidate).clone();
        let record = self.records.entry(original.clone()).or_default();
        match observation {
            Observation::Speedup(speedup) => {
                record.samples.insert(record.samples.partition_point(|&it| it < speedup), speedup)
            }
            Observation::Failed => record.failed = true,
        }
        let (record, twins) =
            (record.clone(), self.free.iter().filter(|(_, of)| of.as_ref() == Some(&original)));
        self.records.extend(twins.map(|(twin, _)| (twin.clone(), record.clone())));
        self.replay();
    }

    /// Settles a candidate without a run: as the same code as a measured one, or with `None` as impossible.
    pub fn equate(&mut self, candidate: &Candidate, measured: Option<&Candidate>) {
        let impossible = Record { samples: Vec::new(), failed: true };
        let record = measured.and_then(|it| self.records.get(it)).cloned().unwrap_or(impossible);
        self.records.insert(candidate.clone(), record);
        self.free.insert(candidate.clone(), measured.cloned());
        self.replay();
    }

    /// Keeps the candidate from being proposed until `release`, so that runs at once try different ones.
    pub fn hold(&mut self, candidate: &Candidate) {
        self.held.push(candidate.clone());
    }

    pub fn release(&mut self) {
        self.held.clear();
    }

    /// Keeps these subspaces from being proposed, in place of those that were.
    pub fn close(&mut self, subspaces: Vec<usize>) {
        self.closed = subspaces;
    }

    fn is_on_offer(&self, candidate: &Candidate) -> bool {
        !self.held.contains(candidate) && !self.closed.contains(&candidate.subspace)
    }

    fn is_new(&self, candidate: &Candidate) -> bool {
        !self.knows(candidate) && self.is_on_offer(candidate)
    }

    /// Takes at each step the first action that keeps the end within the margin of the best. `None` leaves
    /// the nest alone.
    pub fn greedy(&self) -> Option<Candidate> {
        let (mut state, best) = (Vec::new(), self.table.best(&Vec::new())?);
        let mut enough = best - best.abs() * SMALLER_EDIT_MARGIN;
        while state.len() < self.steps {
            let least = enough.min(self.table.best(&state)?);
            let (action, _) = self.table.tried(&state).find(|&(_, value)| value >= least)?;
            state.push(action);
            enough /= DISCOUNT;
        }
        let subspace = state[0].checked_sub(1)?;
        Some(Candidate { subspace, options: state[1..=self.subspaces[subspace].decisions.len()].to_vec() })
    }

    pub fn fastest_of(&self, subspace: usize) -> Option<Candidate> {
        self.ranked()
            .map(|(candidate, _)| candidate)
            .find(|candidate| candidate.subspace == subspace)
            .cloned()
    }

    /// The smallest edit within the margin of the fastest, among the wanted candidates that were measured.
    pub fn best_among(&self, wanted: impl Fn(&Candidate) -> bool) -> Option<Candidate> {
        let mut ranked = self.ranked().filter(|(candidate, _)| wanted(candidate)).peekable();
        let enough = ranked.peek()?.1.speedup() * (1.0 - SMALLER_EDIT_MARGIN);
        ranked.filter(|(_, record)| record.speedup() >= enough).map(|(candidate, _)| candidate).min().cloned()
    }

    pub fn speedup(&self, candidate: &Candidate) -> Option<f64> {
        self.records.get(candidate).filter(|record| !record.failed).map(|record| record.speedup())
    }

    pub fn knows(&self, candidate: &Candidate) -> bool {
        self.records.contains_key(candidate)
    }

    /// How many different candidates were measured.
    pub fn measured(&self) -> usize {
        self.records.len() - self.free.len()
    }

    /// What each action that had a rival was worth, for the policy to learn.
    pub fn lessons(&self) -> Vec<Lesson> {
        let best = |wanted: &dyn Fn(&Candidate) -> bool| {
            self.ranked().find(|(candidate, _)| wanted(candidate)).map(|(_, record)| record.speedup())
        };
        let mut lessons = Vec::new();
        for (index, subspace) in self.subspaces.iter().enumerate() {
            let Some(own) = best(&|it| it.subspace == index) else { continue };
            let lesson = |stage, action: &str, value| Lesson {
                stage,
                features: subspace.features.clone(),
                action: action.to_owned(),
                value,
            };
            lessons.push(lesson(START, subspace.kind, own / self.lead()));
            for (at, decision) in subspace.decisions.iter().enumerate().filter(|_| own >= HOPELESS) {
                let tried = decision.iter().enumerate().filter_map(|(option, action)| {
                    Some(lesson(
                        subspace.kind,
                        action,
                        best(&|it| it.subspace == index && it.options[at] == option)? / own,
                    ))
                });
                lessons.extend(Some(tried.collect_vec()).filter(|tried| tried.len() > 1).unwrap_or_default());
            }
        }
        lessons
    }

    fn original<'a>(&'a self, candidate: &'a Candidate) -> &'a Candidate {
        self.free.get(candidate).and_then(Option::as_ref).unwrap_or(candidate)
    }

    /// The best speedup so far, leaving the nest alone included.
    fn lead(&self) -> f64 {
        self.ranked().next().map_or(1.0, |(_, record)| record.speedup().max(1.0))
    }

    fn ranked(&self) -> impl Iterator<Item = (&Candidate, &Record)> {
        let working = self.records.iter().filter(|(_, record)| !record.failed);
        working.sorted_by(|a, b| b.1.speedup().total_cmp(&a.1.speedup()))
    }

    fn replay(&mut self) {
        let alone = (vec![LEAVE_ALONE], 1.0);
        let measured = self
            .records
            .iter()
            .map(|(it, record)| ([&[it.subspace + 1], &it.options[..]].concat(), record.reward()));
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
}
