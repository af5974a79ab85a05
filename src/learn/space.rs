//! What there is to choose from in one nest.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// The candidates of one technique on one loop. Earlier subspaces are smaller edits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subspace {
    /// The action that picks it. Subspaces of one kind share what a policy has learned.
    pub kind: String,
    /// What its loop is like, such as `stride: long`.
    pub features: Vec<String>,
    /// Each with its actions, which are named alike for every loop. Earlier actions are smaller edits.
    pub decisions: Vec<Vec<String>>,
    /// The speedup of the nest that its best candidate is likely to give.
    pub likely_best: f64,
    /// The speedup of the nest that this subspace cannot be expected to pass.
    #[serde(deserialize_with = "null_as_infinity")]
    pub ceiling: f64,
}

/// JSON writes infinity so.
fn null_as_infinity<'a, D: serde::Deserializer<'a>>(from: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(f64::INFINITY))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Candidate {
    pub subspace: usize,
    /// An action for each decision.
    pub options: Vec<usize>,
}

impl Candidate {
    /// The smallest edit of the subspace with this number.
    pub fn plainest(at: usize, subspace: &Subspace) -> Self {
        Self { subspace: at, options: vec![0; subspace.decisions.len()] }
    }
}

pub fn every_candidate(subspaces: &[Subspace]) -> impl Iterator<Item = Candidate> {
    subspaces.iter().enumerate().flat_map(|(index, subspace)| {
        let options = subspace.decisions.iter().map(|actions| 0..actions.len());
        options.multi_cartesian_product().map(move |options| Candidate { subspace: index, options })
    })
}

/// Each candidate that differs from the anchor in one decision, with that decision.
pub fn around(subspace: &Subspace, anchor: &Candidate) -> impl Iterator<Item = (usize, Candidate)> {
    subspace.decisions.iter().enumerate().flat_map(move |(decision, actions)| {
        (0..actions.len()).filter(move |&option| option != anchor.options[decision]).map(move |option| {
            let mut neighbour = anchor.clone();
            neighbour.options[decision] = option;
            (decision, neighbour)
        })
    })
}
