//! What there is to choose from in one nest.

use itertools::Itertools;

/// One way to edit the nest. Earlier forms are smaller edits.
#[derive(Clone, Debug)]
pub struct Form {
    /// The action that picks it. Forms of one kind share what a policy has learned.
    pub kind: &'static str,
    /// What its loop is like, such as `stride: long`.
    pub features: Vec<String>,
    /// Each with its actions, which are named alike for every loop. Earlier actions are smaller edits.
    pub decisions: Vec<Vec<String>>,
    /// The speedup of the nest that its best form is likely to give.
    pub likely_best: f64,
    /// The speedup of the nest that this form cannot be expected to pass.
    pub ceiling: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Candidate {
    pub form: usize,
    /// An action for each decision.
    pub options: Vec<usize>,
}

pub fn every_candidate(forms: &[Form]) -> impl Iterator<Item = Candidate> {
    forms.iter().enumerate().flat_map(|(index, form)| {
        let options = form.decisions.iter().map(|actions| 0..actions.len());
        options.multi_cartesian_product().map(move |options| Candidate { form: index, options })
    })
}

/// The anchor, and each candidate that differs from it in one decision.
pub fn around(forms: &[Form], anchor: Candidate) -> Vec<Candidate> {
    let mut found = vec![anchor.clone()];
    for (decision, actions) in forms[anchor.form].decisions.iter().enumerate() {
        for option in (0..actions.len()).filter(|&option| option != anchor.options[decision]) {
            let mut neighbour = anchor.clone();
            neighbour.options[decision] = option;
            found.push(neighbour);
        }
    }
    found
}
