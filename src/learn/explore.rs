//! Which candidate the next run is spent on.

use super::belief::Belief;
use super::{Candidate, HOPELESS, Learner, Record, SMALLER_EDIT_MARGIN, Search, space};
use itertools::Itertools;
use rand::seq::IteratorRandom;

/// Candidates this close to the fastest could be it but for noise.
const CLOSE: f64 = 0.85;
const CONTENDERS: usize = 3;
const SAMPLES_OF_A_CONTENDER: usize = 2;
/// With fewer, the best of many close candidates is just the luckiest.
const EXHAUSTIVE_SAMPLES: usize = 7;
/// A run must be expected to add this share to the lead.
const LEAST_GAIN: f64 = 0.008;
/// A disaster counts as this share of its forecast, since one action alone may be to blame.
const DISASTER: f64 = 0.5;
/// A sharing for each of many variables would make a list of every candidate endless.
const MOST_LISTED: usize = 100_000;

impl Learner {
    /// What to measure next; `None` at convergence.
    pub fn propose(&mut self) -> Option<Candidate> {
        let all =
            || space::every_candidate(&self.subspaces).take(MOST_LISTED).filter(|it| self.is_on_offer(it));
        let next = match self.search {
            Search::Q => self.explore(),
            Search::Random => {
                let untried = all().filter(|it| !self.knows(it)).collect_vec();
                untried.into_iter().choose(&mut self.random)
            }
            Search::Exhaustive => {
                let near = self.lead() * HOPELESS;
                let is_open = |it: &Record| {
                    it.wants(if it.speedup() >= near { EXHAUSTIVE_SAMPLES } else { SAMPLES_OF_A_CONTENDER })
                };
                let open = all().filter(|it| self.records.get(it).is_none_or(is_open));
                open.min_by_key(|it| self.records.get(it).map(|record| record.samples.len()))
            }
        };
        next.or_else(|| self.contender())
    }

    /// The policy's greedy walk through each subspace, the most promising subspace first.
    pub fn starts(&self) -> impl Iterator<Item = Candidate> {
        let starts = self
            .priors
            .iter()
            .enumerate()
            .map(|(subspace, prior)| Candidate { subspace, options: prior.favourite() });
        starts.sorted_by(|a, b| self.priors[b.subspace].level().total_cmp(&self.priors[a.subspace].level()))
    }

    fn explore(&self) -> Option<Candidate> {
        let beliefs = self.beliefs();
        let is_started = |subspace: usize| {
            self.records.iter().any(|(it, _)| it.subspace == subspace && !self.is_impossible(it))
        };
        // However sure the policy is, no subspace that could win goes without a run.
        let unstarted = || {
            self.starts().find(|it| self.is_new(it) && !is_started(it.subspace) && self.may_win(it.subspace))
        };
        (self.measured() == 0)
            .then(unstarted)
            .flatten()
            .or_else(|| self.most_promising(&beliefs, |subspace| self.priors[subspace].knows_subspace()))
            .or_else(unstarted)
            .or_else(|| self.novel())
            .or_else(|| self.most_promising(&beliefs, |_| true))
            .or_else(|| self.plainer(&beliefs))
    }

    fn is_impossible(&self, candidate: &Candidate) -> bool {
        self.free.get(candidate) == Some(&None)
    }

    fn beliefs(&self) -> Vec<Belief> {
        let mut beliefs = self.priors.clone();
        let failed = self.records.iter().filter(|(it, record)| record.failed && !self.is_impossible(it));
        for (it, record) in self.ranked().chain(failed) {
            let floor = beliefs[it.subspace].forecast(&it.options).mean.min(self.lead().ln()) + DISASTER.ln();
            let measured = if record.failed { floor } else { record.speedup().ln().max(floor) };
            beliefs[it.subspace].update(&it.options, measured, record.samples.len());
        }
        beliefs
    }

    /// A smaller edit need only come near the lead; a larger one must pass it.
    fn may_win(&self, subspace: usize) -> bool {
        self.greedy().is_none_or(|winner| {
            let margin = if subspace <= winner.subspace { -SMALLER_EDIT_MARGIN } else { SMALLER_EDIT_MARGIN };
            subspace == winner.subspace || self.subspaces[subspace].ceiling >= self.lead() * (1.0 + margin)
        })
    }

    /// The candidate with the greatest expected improvement, after Jones, Schonlau and Welch.
    fn most_promising(&self, beliefs: &[Belief], among: impl Fn(usize) -> bool) -> Option<Candidate> {
        let forecast = |it: &Candidate| beliefs[it.subspace].forecast(&it.options);
        let judged = |(it, record): (&Candidate, &Record)| {
            beliefs[it.subspace].judged(&it.options, record.speedup().ln(), record.samples.len())
        };
        let bar = self.ranked().map(judged).fold(0.0, f64::max);
        let subspaces =
            (0..self.subspaces.len()).filter(|&subspace| among(subspace) && self.may_win(subspace));
        let anchors = subspaces.flat_map(|subspace| {
            self.fastest_of(subspace)
                .into_iter()
                .chain([Candidate { subspace, options: beliefs[subspace].favourite() }])
        });
        let near = anchors
            .flat_map(|anchor| space::around(&self.subspaces, anchor))
            .filter(|it| self.is_new(it) && !self.is_novel(it));
        let gains =
            near.map(|it| (forecast(&it).expected_gain(bar), it)).filter(|(gain, _)| *gain >= LEAST_GAIN);
        gains.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
    }

    /// Neither the policy nor a working candidate has tried one of its actions, so a forecast is a mere guess.
    fn is_novel(&self, candidate: &Candidate) -> bool {
        candidate.options.iter().enumerate().any(|(decision, &option)| {
            let has_it = |it: &Candidate| it.subspace == candidate.subspace && it.options[decision] == option;
            !self.priors[candidate.subspace].knows(decision, option)
                && !self.records.iter().any(|(it, record)| has_it(it) && !record.failed)
        })
    }

    /// The best of a subspace near the lead, with one novel action.
    fn novel(&self) -> Option<Candidate> {
        // With no winner yet, an untried action may be all that even a slow candidate lacks.
        let least = if self.lead() > 1.0 { self.lead() * HOPELESS } else { 0.0 };
        let near = self.ranked().take_while(|(_, record)| record.speedup() >= least);
        let leaders =
            near.map(|(it, _)| it).unique_by(|it| it.subspace).filter(|it| self.may_win(it.subspace));
        let mut steps = leaders.flat_map(|leader| space::around(&self.subspaces, leader.clone()));
        steps.find(|it| self.is_new(it) && self.is_novel(it))
    }

    /// A smaller edit that may well be as fast as the winner. With no winner, the policy's choices may be
    /// to blame, so the best loser and each subspace that failed are tried with none of them.
    fn plainer(&self, beliefs: &[Belief]) -> Option<Candidate> {
        let plainest = |subspace: usize| Candidate {
            subspace,
            options: vec![0; self.subspaces[subspace].decisions.len()],
        };
        let Some(winner) = self.greedy() else {
            let best = self.ranked().next().map(|(it, _)| it.subspace);
            let failed = self
                .records
                .keys()
                .map(|it| it.subspace)
                .filter(|&subspace| self.fastest_of(subspace).is_none());
            return best.into_iter().chain(failed).map(plainest).find(|it| self.is_new(it));
        };
        let forecast = |it: &Candidate| beliefs[it.subspace].forecast(&it.options);
        let enough = forecast(&winner).mean + (1.0 - SMALLER_EDIT_MARGIN).ln();
        let with_default = |decision: usize| {
            let mut plainer = winner.clone();
            plainer.options[decision] = 0;
            plainer
        };
        let smaller_subspaces = (0..winner.subspace).filter(|&subspace| self.may_win(subspace));
        let mut smaller = smaller_subspaces
            .map(|subspace| Candidate { subspace, options: beliefs[subspace].favourite() })
            .chain([plainest(winner.subspace)])
            .chain((0..winner.options.len()).map(with_default));
        smaller.find(|it| self.is_new(it) && forecast(it).mean + forecast(it).deviation >= enough)
    }

    /// A candidate whose place may be owed to noise. The fastest is one even when it is slow, so that
    /// one disturbed run cannot cost a nest, and so are smaller edits that came near the greedy one.
    fn contender(&self) -> Option<Candidate> {
        let lead = self.ranked().next()?.1.speedup();
        let distinct = || self.ranked().filter(|(candidate, _)| !self.free.contains_key(candidate));
        let close = distinct().take_while(|(_, record)| record.speedup() >= lead * CLOSE).take(CONTENDERS);
        let near = || distinct().take_while(|(_, record)| record.speedup() >= lead * HOPELESS);
        let smallest = near().min_by_key(|&(candidate, _)| candidate);
        let first_subspace =
            distinct().find(|(candidate, _)| candidate.subspace == 0 && lead < 1.0 / HOPELESS);
        let measured = close.chain(smallest).chain(first_subspace).map(|(candidate, _)| candidate.clone());
        let mut contenders = self.greedy().into_iter().chain(measured).filter(|it| self.is_on_offer(it));
        contenders.find(|it| self.records.get(it).is_some_and(|it| it.wants(SAMPLES_OF_A_CONTENDER)))
    }
}
