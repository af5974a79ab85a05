//! A search that takes its measurements from a survey in place of runs.

use super::learner::{Learner, Search};
use super::moves::Move;
use super::policy::Policy;
use super::records::{Observation, Survey};
use super::space::Candidate;
use rand::Rng;
use rand::seq::IndexedRandom;

/// A survey's machine was quiet, and a user's need not be. This share of the replayed runs is slowed by that factor.
const DISTURBED: f64 = 0.05;
const DISTURBANCE: f64 = 0.5;
/// Each decision that is not at its default is one more thing to review, which takes this share of a patch's merit.
const PRICE_OF_A_CLAUSE: f64 = 0.01;

#[derive(Clone)]
pub struct Replay<'a> {
    pub(super) survey: &'a Survey,
    pub learner: Learner,
}

impl<'a> Replay<'a> {
    pub fn new(survey: &'a Survey, policy: &Policy, search: Search, seed: u64) -> Self {
        let learner = Learner::new(survey.subspaces.clone(), survey.records.share, policy, search, seed);
        Self { survey, learner }
    }

    /// Settles the candidate if that takes no run, and says whether it did. One that the survey lacks is impossible.
    pub fn settle(&mut self, candidate: &Candidate) -> bool {
        let (truth, known) = (&self.survey.records, &mut self.learner.records);
        let twin = known.measured().find(|it| truth.original(it) == truth.original(candidate)).cloned();
        let is_free = !known.knows(candidate) && (twin.is_some() || truth.record(candidate).is_none());
        if is_free {
            known.equate(candidate, twin.as_ref());
        }
        is_free
    }

    pub fn run(&mut self, candidate: &Candidate, random: &mut impl Rng) {
        let record = self.survey.records.record(candidate).filter(|it| !it.failed);
        let factor = if random.random_bool(DISTURBED) { DISTURBANCE } else { 1.0 };
        let measured = record.and_then(|it| {
            Some(Observation::Measured { speedup: it.samples.choose(random)? * factor, price: it.price })
        });
        self.learner.records.observe(candidate, measured.unwrap_or(Observation::Failed));
    }

    /// The logarithm of what the search's present choice is really worth.
    pub(super) fn merit(&self) -> f64 {
        let merit = self.learner.records.greedy().and_then(|it| {
            let clauses = it.options.iter().filter(|&&option| option > 0).count();
            Some(self.survey.records.merit(&it)?.ln() - PRICE_OF_A_CLAUSE * clauses as f64)
        });
        merit.unwrap_or_default()
    }

    /// The moves that cost a run.
    pub(super) fn moves(&mut self) -> Vec<Move> {
        loop {
            let moves = self.learner.moves();
            if !moves.iter().fold(false, |any, it| self.settle(&it.candidate) | any) {
                return moves;
            }
        }
    }
}
