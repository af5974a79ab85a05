//! Forms that compete for the same stretch of time, and the learner that picks among them.

use super::form::Form;
use super::survey::related;
use super::{Change, Fate, Rejection};
use crate::analysis::LoopId;
use crate::learn::{Candidate, Learner, Observation};
use crate::transform::Edit;
use itertools::Itertools;
use std::collections::HashMap;

/// Loops further in wait for a later round, which they get only if these all lose.
const MOST_FORMS: usize = 4;
/// With no time for a trial, a loop with entries this long goes straight to confirmation.
const SURE_GRAIN_SECONDS: f64 = 2e-4;

pub struct Nest<'a> {
    /// The outermost first.
    pub forms: Vec<&'a Form<'a>>,
    pub learner: Learner,
    /// The first for each form.
    rejections: HashMap<usize, Rejection>,
}

/// A candidate that goes to confirmation.
#[derive(Clone)]
pub struct Pick {
    pub change: Change,
    pub race_check_edit: Edit,
    pub reorders: bool,
    pub sequential_seconds: f64,
    /// `None` when it had no trial.
    pub saved_seconds: Option<f64>,
}

impl Pick {
    pub fn speedup(&self) -> Option<f64> {
        Some(self.sequential_seconds / (self.sequential_seconds - self.saved_seconds?))
    }
}

/// Groups forms so that no loop of one nest runs inside a loop of another, and one run can try them
/// all. A loop that two nests reach is left for a later round.
pub fn group<'a>(forms: &[&'a Form<'a>], seed: u64) -> Vec<Nest<'a>> {
    let mut roots: Vec<&Form> = Vec::new();
    let outermost_first = forms.iter().sorted_by_key(|form| std::cmp::Reverse(form.facts.encloses.len()));
    for &form in outermost_first.clone() {
        if !roots.iter().any(|root| related(root.facts, form.facts)) {
            roots.push(form);
        }
    }
    let owner = |form: &Form| roots.iter().filter(|root| related(root.facts, form.facts)).exactly_one().ok();
    let nest = |root: &&Form| {
        let members =
            outermost_first.clone().filter(|form| owner(form).is_some_and(|it| it.facts.id == root.facts.id));
        let forms = members.take(MOST_FORMS).copied().collect_vec();
        let spaces = forms.iter().map(|form| form.space()).collect();
        let learner = Learner::new(spaces, seed.wrapping_add(root.facts.id.0 as u64));
        Nest { forms, learner, rejections: HashMap::new() }
    };
    roots.iter().map(nest).collect()
}

impl Nest<'_> {
    pub fn seconds(&self) -> f64 {
        self.forms.iter().map(|form| form.cost.seconds).fold(f64::MIN_POSITIVE, f64::max)
    }

    /// The speedup of the nest when the candidate's region takes this long.
    pub fn speedup(&self, candidate: &Candidate, seconds: f64) -> f64 {
        self.seconds() / (self.seconds() - self.forms[candidate.form].cost.seconds + seconds.max(1e-9))
    }

    pub fn reject(&mut self, candidate: &Candidate, rejection: Rejection) {
        self.learner.observe(candidate, Observation::Failed);
        self.rejections.entry(candidate.form).or_insert(rejection);
    }

    /// The greedy walk, and the fastest candidate measured.
    pub fn picks(&self) -> Option<(Pick, Pick)> {
        let outermost = self.forms.first()?;
        if self.learner.measured() == 0
            && outermost.is_proven()
            && outermost.cost.grain() >= SURE_GRAIN_SECONDS
        {
            let untried = self.pick(&Candidate { form: 0, options: outermost.space().start });
            return Some((untried.clone(), untried));
        }
        let greedy = self.learner.greedy()?;
        // On another loop, it could clash with what a later round adds beside the greedy one.
        let fastest = self.learner.fastest_of(greedy.form)?;
        Some((self.pick(&greedy), self.pick(&fastest)))
    }

    /// What the trials of each form came to, chosen or not.
    pub fn fates(&self) -> impl Iterator<Item = (LoopId, Fate)> {
        self.forms.iter().enumerate().map(|(index, form)| {
            let speedup = self.learner.fastest_of(index).and_then(|fastest| self.pick(&fastest).speedup());
            let fate = match (speedup, self.rejections.get(&index)) {
                (Some(speedup), Some(_)) if speedup > 1.0 => Fate::NoGain(speedup),
                (_, Some(rejection)) => Fate::Rejected(rejection.clone()),
                (Some(speedup), None) => Fate::NoGain(speedup),
                (None, None) => Fate::NotTried,
            };
            (form.facts.id, fate)
        })
    }

    fn pick(&self, candidate: &Candidate) -> Pick {
        let form = self.forms[candidate.form];
        Pick {
            change: form.change(&candidate.options),
            race_check_edit: form.race_check_edit(&candidate.options),
            reorders: form.facts.plan.as_ref().is_some_and(|plan| plan.reorders),
            sequential_seconds: form.cost.seconds,
            saved_seconds: self
                .learner
                .speedup(candidate)
                .map(|speedup| self.seconds() * (1.0 - 1.0 / speedup)),
        }
    }
}
