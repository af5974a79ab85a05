//! What there is to choose from in one nest.

use itertools::Itertools;

/// One way to edit the nest. Earlier forms are smaller edits.
#[derive(Clone, Debug)]
pub struct Form {
    /// The action that picks it. Forms of one kind share what a policy has learned.
    pub kind: &'static str,
    /// What its loop is like, such as `stride: long`.
    pub features: Vec<String>,
    /// The most decisive first.
    pub decisions: Vec<Decision>,
    /// The speedup of the nest that it cannot be expected to pass.
    pub ceiling: f64,
}

#[derive(Clone, Debug)]
pub struct Decision {
    /// Named alike for every loop. Earlier ones are smaller edits.
    pub actions: Vec<String>,
    /// From this speedup of the nest on, deciding otherwise has nothing left to gain.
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
        let options = form.decisions.iter().map(|decision| 0..decision.actions.len());
        options.multi_cartesian_product().map(move |options| Candidate { form: index, options })
    })
}
