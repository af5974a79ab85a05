//! What the runs of one nest's candidates have shown, and which candidate that speaks for.

use super::space::{Candidate, Subspace, every_candidate};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// An earlier action, which is a smaller edit, wins unless a later one is this much better.
pub const SMALLER_EDIT_MARGIN: f64 = 0.05;
/// No one decision makes up for a candidate below this share of the best, once another candidate gains.
pub const HOPELESS: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observation {
    /// `price` is the share of the patched run that the edit's lines must save.
    Measured { speedup: f64, price: f64 },
    /// It did not build, gave other output or raced.
    Failed,
}

impl Observation {
    /// Of an edit whose size plays no part.
    pub fn speedup(speedup: f64) -> Self {
        Self::Measured { speedup, price: 0.0 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// Each speedup measured, the least first.
    pub samples: Vec<f64>,
    pub failed: bool,
    pub price: f64,
}

impl Record {
    /// The median. Of two it is the better, since a disturbed run is slow far more often than fast.
    fn speedup(&self) -> Option<f64> {
        self.samples.get(self.samples.len() / 2).copied().filter(|_| !self.failed)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Records {
    /// The nest's share of the original run.
    pub share: f64,
    /// What the patched run takes outside the nest, as a share of the original run.
    pub(super) rest: f64,
    #[serde(with = "pairs")]
    run: BTreeMap<Candidate, Record>,
    /// Candidates that cost no run: each is the same code as one that was run, or cannot be written.
    #[serde(with = "pairs")]
    free: BTreeMap<Candidate, Option<Candidate>>,
}

impl Records {
    pub fn new(share: f64) -> Self {
        Self { share, rest: (1.0 - share).max(0.0), ..Self::default() }
    }

    pub fn observe(&mut self, candidate: &Candidate, observation: Observation) {
        let record = self.run.entry(self.original(candidate).clone()).or_default();
        match observation {
            Observation::Measured { speedup, price } => {
                record.samples.insert(record.samples.partition_point(|&it| it < speedup), speedup);
                record.price = price;
            }
            Observation::Failed => record.failed = true,
        }
    }

    /// Settles a candidate without a run: as the same code as a measured one, or with `None` as impossible.
    pub fn equate(&mut self, candidate: &Candidate, measured: Option<&Candidate>) {
        self.free.insert(candidate.clone(), measured.map(|it| self.original(it).clone()));
    }

    /// The candidate whose runs count for this one.
    pub(super) fn original<'a>(&'a self, candidate: &'a Candidate) -> &'a Candidate {
        self.free.get(candidate).and_then(Option::as_ref).unwrap_or(candidate)
    }

    pub(super) fn record(&self, candidate: &Candidate) -> Option<&Record> {
        self.run.get(self.original(candidate))
    }

    pub fn knows(&self, candidate: &Candidate) -> bool {
        self.run.contains_key(candidate) || self.free.contains_key(candidate)
    }

    pub fn speedup(&self, candidate: &Candidate) -> Option<f64> {
        self.record(candidate)?.speedup()
    }

    /// The different candidates that were run.
    pub fn measured(&self) -> impl ExactSizeIterator<Item = &Candidate> {
        self.run.keys()
    }

    /// The candidates that work, the fastest first.
    pub(super) fn ranked(&self) -> impl Iterator<Item = (&Candidate, f64)> {
        let working = self.run.keys().merge(self.free.keys()).filter_map(|it| Some((it, self.speedup(it)?)));
        working.sorted_by(|a, b| b.1.total_cmp(&a.1))
    }

    /// The best speedup so far, leaving the nest alone included.
    pub fn lead(&self) -> f64 {
        self.run.values().filter_map(Record::speedup).fold(1.0, f64::max)
    }

    /// The nest's share of the patched run.
    pub(super) fn stake(&self) -> f64 {
        let own = (self.share / self.lead()).max(f64::MIN_POSITIVE);
        own / (own + self.rest)
    }

    /// The speedup that is left once the edit has paid for its lines.
    pub(super) fn merit(&self, candidate: &Candidate) -> Option<f64> {
        let record = self.record(candidate)?;
        Some((record.speedup()?.recip() + record.price / (self.stake() * self.lead())).recip())
    }

    /// The smallest edit within the margin of the best. `None` leaves the nest alone.
    pub fn greedy(&self) -> Option<Candidate> {
        let gains = self.lead() * (1.0 - SMALLER_EDIT_MARGIN) > 1.0;
        self.best_among(|it| gains && self.speedup(it) > Some(1.0))
    }

    /// The same among the wanted candidates, however slow they are.
    pub fn best_among(&self, wanted: impl Fn(&Candidate) -> bool) -> Option<Candidate> {
        let merits =
            self.ranked().filter(|it| wanted(it.0)).filter_map(|(it, _)| Some((it, self.merit(it)?)));
        let merits = merits.collect_vec();
        let enough = merits.iter().map(|it| it.1).reduce(f64::max)? * (1.0 - SMALLER_EDIT_MARGIN);
        merits.iter().filter(|it| it.1 >= enough).map(|it| it.0).min().cloned()
    }

    pub fn fastest_of(&self, subspace: usize) -> Option<Candidate> {
        self.ranked().map(|it| it.0).find(|it| it.subspace == subspace).cloned()
    }

    /// The best speedup among the wanted candidates.
    pub(super) fn most(&self, wanted: impl Fn(&Candidate) -> bool) -> Option<f64> {
        let all = self.run.keys().chain(self.free.keys());
        all.filter(|it| wanted(it)).filter_map(|it| self.speedup(it)).reduce(f64::max)
    }
}

/// What the search of one nest has found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub subspaces: Vec<Subspace>,
    pub records: Records,
}

impl Survey {
    pub fn candidates(&self) -> impl Iterator<Item = Candidate> {
        every_candidate(&self.subspaces)
    }
}

/// JSON's keys are strings, so these maps are lists of pairs.
mod pairs {
    use super::{BTreeMap, Candidate, Deserialize, Serialize};

    pub fn serialize<V: Serialize, S: serde::Serializer>(
        map: &BTreeMap<Candidate, V>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.collect_seq(map)
    }

    pub fn deserialize<'a, V: Deserialize<'a>, D: serde::Deserializer<'a>>(
        from: D,
    ) -> Result<BTreeMap<Candidate, V>, D::Error> {
        Vec::<(Candidate, V)>::deserialize(from).map(BTreeMap::from_iter)
    }
}
