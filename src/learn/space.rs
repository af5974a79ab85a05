//! What there is to choose from in one nest.

use itertools::Itertools;

/// The candidates of one technique on one loop. Earlier subspaces are smaller edits.
#[derive(Clone, Debug)]
pub struct Subspace {
    /// The action that picks it. Subspaces of one kind share what a policy has learned.
    pub kind: &'static str,
    /// What its loop is like, such as `stride: long`.
    pub features: Vec<String>,
    /// Each with its actions, which are named alike for every loop. Earlier actions are smaller edits.
    pub decisions: Vec<Vec<String>>,
    /// The speedup of the nest that its best candidate is likely to give.
    pub likely_best: f64,
    /// The speedup of the nest that this subspace cannot be expected to pass.
    pub ceiling: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Candidate {
    pub subspace: usize,
    /// An action for each decision.
    pub options: Vec<usize>,
}

pub fn every_candidate(subspaces: &[Subspace]) -> impl Iterator<Item = Candidate> {
    subspaces.iter().enumerate().flat_map(|(index, subspace)| {
        let options = subspace.decisions.iter().map(|actions| 0..actions.len());
        options.multi_cartesian_product().map(move |options| Candidate { subspace: index, options })
    })
}

/// The anchor, and each candidate that differs from it in one decision.
pub fn around(subspaces: &[Subspace], anchor: Candidate) -> Vec<Candidate> {
    let mut found = vec![anchor.clone()];
    for (decision, actions) in subspaces[anchor.subspace].decisions.iter().enumerate() {
        for option in (0..actions.len()).filter(|&option| option != anchor.options[decision]) {
            let mut neighbour = anchor.clone();
            neighbour.options[decision] = option;
            found.push(neighbour);
        }
    }
    found
}
