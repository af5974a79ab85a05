//! The search of one nest: which candidate its next run is spent on.

use super::moves::{Move, State};
use super::policy::Policy;
use super::records::{HOPELESS, Records, Survey};
use super::shares::{Prior, Shares};
use super::space::{self, Candidate, Subspace};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;

/// The moves of a run must together be worth this share of the patched run.
pub const PRICE_OF_A_RUN: f64 = 0.005;
/// A move that is worth less to its nest does not even join a run that others pay for.
const LEAST_VALUE: f64 = 0.001;
/// What the smallest edit of a losing nest is taken to be worth: about what two threads give.
const PLAINEST_VALUE: f64 = 0.5;
/// With fewer, the best of many close candidates is just the luckiest.
const EXHAUSTIVE_SAMPLES: usize = 3;
/// A sharing for each of many variables would make a list of every candidate endless.
const MOST_LISTED: usize = 100_000;

/// How the next candidate is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    Q,
    Random,
    Exhaustive,
}

pub struct Proposal {
    pub candidate: Candidate,
    /// The share of the patched run that trying it is expected to save.
    pub worth: f64,
}

#[derive(Clone)]
pub struct Learner {
    subspaces: Vec<Subspace>,
    priors: Vec<Prior>,
    search: Search,
    pub records: Records,
    /// Candidates whose runs are under way.
    held: Vec<Candidate>,
    /// Subspaces that are not to be proposed for now.
    closed: Vec<usize>,
    random: StdRng,
}

/// Tells the nests of one program what the rest of its patched run takes. `saved` is the share of the original run
/// that other edits save.
pub fn set_stakes<'a>(nests: impl Iterator<Item = &'a mut Records>, saved: f64) {
    let nests = nests.collect_vec();
    let outside = nests.iter().fold(1.0 - saved, |left, it| left - it.share).max(0.0);
    let patched = nests.iter().fold(outside, |sum, it| sum + it.share / it.lead());
    for nest in nests {
        nest.rest = (patched - nest.share / nest.lead()).max(0.0);
    }
}

impl Learner {
    /// `share` is the nest's share of the run.
    pub fn new(subspaces: Vec<Subspace>, share: f64, policy: &Policy, search: Search, seed: u64) -> Self {
        Self::from_shares(subspaces, share, &policy.states, search, seed)
    }

    pub(super) fn from_shares(
        subspaces: Vec<Subspace>,
        share: f64,
        shares: &Shares,
        search: Search,
        seed: u64,
    ) -> Self {
        Self {
            priors: subspaces.iter().map(|subspace| shares.prior(subspace)).collect(),
            subspaces,
            search,
            records: Records::new(share),
            held: Vec::new(),
            closed: Vec::new(),
            random: StdRng::seed_from_u64(seed),
        }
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

    pub(super) fn moves(&self) -> Vec<Move> {
        let winner = self.records.greedy();
        let states = self.subspaces.iter().zip(&self.priors).enumerate();
        let states =
            states.map(|(at, (subspace, prior))| State { at, subspace, prior, records: &self.records });
        let open = states.filter(|state| winner.as_ref().is_none_or(|winner| state.may_beat(winner)));
        open.flat_map(|state| state.moves(&self.held)).filter(|it| self.is_on_offer(&it.candidate)).collect()
    }

    fn has_begun(&self) -> bool {
        self.records.measured().len() > 0 || !self.held.is_empty()
    }

    /// The move of the greatest value, and of equals the first. Before any run, the shares know more than the table.
    pub fn best_move(&self, policy: &Policy) -> Option<(Candidate, f64)> {
        let valued = self.moves().into_iter().map(|it| (it.value(&policy.moves), it.candidate));
        let rank = |(value, it): &(f64, Candidate)| if self.has_begun() { *value } else { self.forecast(it) };
        valued.min_by(|a, b| rank(b).total_cmp(&rank(a))).map(|(value, candidate)| (candidate, value))
    }

    /// The policy's choices may be all that made a nest lose, so it is not given up before its smallest edit has run.
    fn plainest_after_losses(&self) -> Option<Candidate> {
        let plainest = Candidate::plainest(0, self.subspaces.first()?);
        let has_lost = self.records.measured().len() > 0 && self.records.greedy().is_none();
        (has_lost && !self.records.knows(&plainest) && self.is_on_offer(&plainest)).then_some(plainest)
    }

    /// What to measure next; `None` when nothing is left that could gain.
    pub fn propose(&mut self, policy: &Policy) -> Option<Proposal> {
        if let Some(candidate) = self.plainest_after_losses().filter(|_| self.search == Search::Q) {
            return Some(Proposal { candidate, worth: PLAINEST_VALUE * self.records.stake() });
        }
        let all = space::every_candidate(&self.subspaces).take(MOST_LISTED).filter(|it| self.is_on_offer(it));
        let candidate = match self.search {
            Search::Q => {
                let (candidate, value) = self.best_move(policy)?;
                // Whatever the table says, no nest is given up without a run.
                if self.has_begun() {
                    let worth = value * self.records.stake();
                    return (value >= LEAST_VALUE).then_some(Proposal { candidate, worth });
                }
                candidate
            }
            Search::Random => {
                let untried = all.filter(|it| !self.records.knows(it)).collect_vec();
                untried.into_iter().choose(&mut self.random)?
            }
            Search::Exhaustive => {
                let near = self.records.lead() * HOPELESS;
                let samples = |it: &Candidate| self.records.record(it).map_or(0, |it| it.samples.len());
                let is_open = |it: &Candidate| {
                    !self.records.knows(it)
                        || self.records.speedup(it) >= Some(near) && samples(it) < EXHAUSTIVE_SAMPLES
                };
                all.filter(is_open).min_by_key(samples)?
            }
        };
        Some(Proposal { candidate, worth: f64::INFINITY })
    }

    /// The next candidate, for a search whose runs try nothing else.
    pub fn propose_alone(&mut self, policy: &Policy) -> Option<Candidate> {
        self.propose(policy).filter(|it| it.worth >= PRICE_OF_A_RUN).map(|it| it.candidate)
    }

    /// The policy's favourite of each subspace, the most promising first.
    pub fn starts(&self) -> impl Iterator<Item = Candidate> {
        let priors = self.priors.iter().enumerate().sorted_by(|a, b| b.1.speedup.total_cmp(&a.1.speedup));
        priors.map(|(subspace, prior)| Candidate { subspace, options: prior.favourite() })
    }

    /// The speedup that the policy's shares alone expect of it.
    pub fn forecast(&self, candidate: &Candidate) -> f64 {
        let prior = &self.priors[candidate.subspace];
        let shares = candidate.options.iter().enumerate().map(|(decision, &it)| prior.share(decision, it));
        prior.speedup * shares.product::<f64>()
    }

    pub fn survey(&self) -> Survey {
        Survey { subspaces: self.subspaces.clone(), records: self.records.clone() }
    }
}
