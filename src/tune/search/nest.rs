//! Transformations that compete for the same stretch of time, and the learner that picks among them.

use crate::codebase::related;
use crate::facts::LoopId;
use crate::learn::{Candidate, Learner, Observation, Policy, Proposal};
use crate::transform::Schedule;
use crate::tune::bench::Bench;
use crate::tune::pick::Pick;
use crate::tune::techniques::{Attempt, Standing, Transformation};
use crate::tune::{LoopOutcome, Rejection};
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::HashMap;

/// Loops further in wait for a later round, which they get only if these all lose.
const MOST_OF_A_SIZE: usize = 4;
/// With no time for a trial, a loop with entries this long goes straight to confirmation.
const SURE_GRAIN_SECONDS: f64 = 2e-4;
/// A safer schedule that falls below this share of another's speed lost by more than luck.
const LEAST_SHARE_OF_SAFER: f64 = 0.7;
/// Below this speedup, no gain of the loops around it makes up for a loop's threads.
const NEAR_MISS: f64 = 0.6;

pub struct Nest<'a> {
    /// Its outermost loop.
    pub root: LoopId,
    /// By the size of their edits, then the outermost first.
    pub transformations: Vec<&'a Transformation<'a>>,
    pub learner: Learner,
    /// The first for each transformation.
    rejections: HashMap<usize, Rejection>,
    /// The first candidate that gave each piece of code.
    attempts: Vec<(Attempt, Candidate)>,
}

/// Groups transformations so that no loop of one nest runs inside a loop of another, and one run can try
/// them all. A loop that two nests reach is left for a later round.
pub fn group<'a>(transformations: &[&'a Transformation<'a>], bench: &Bench) -> Vec<Nest<'a>> {
    let mut roots: Vec<&Transformation> = Vec::new();
    let outermost_first = transformations
        .iter()
        .copied()
        .sorted_by_key(|transformation| Reverse(transformation.facts.encloses.len()));
    for transformation in outermost_first.clone() {
        if !roots.iter().any(|root| related(root.facts, transformation.facts)) {
            roots.push(transformation);
        }
    }
    let owner = |transformation: &Transformation| {
        roots.iter().filter(|root| related(root.facts, transformation.facts)).exactly_one().ok()
    };
    let nest = |root: &&Transformation| {
        let members = outermost_first
            .clone()
            .filter(|transformation| owner(transformation).is_some_and(|it| it.facts.id == root.facts.id));
        let size = |it: &&Transformation| it.technique.size();
        let sizes = members.sorted_by_key(size).chunk_by(size);
        let transformations =
            sizes.into_iter().flat_map(|(_, alike)| alike.take(MOST_OF_A_SIZE)).collect_vec();
        Nest::new(root.facts.id, transformations, bench)
    };
    roots.iter().map(nest).collect()
}

fn longest(transformations: &[&Transformation]) -> f64 {
    transformations.iter().map(|transformation| transformation.cost.seconds).fold(f64::MIN_POSITIVE, f64::max)
}

/// Of a nest, when the transformation's region takes this long.
fn speedup(nest_seconds: f64, transformation: &Transformation, seconds: f64) -> f64 {
    nest_seconds / (nest_seconds - transformation.cost.seconds + seconds.max(1e-9))
}

impl<'a> Nest<'a> {
    pub fn new(root: LoopId, transformations: Vec<&'a Transformation<'a>>, bench: &Bench) -> Self {
        let options = bench.options;
        let subspace = |transformation: &&Transformation| {
            let is_around = |other: &&Transformation| {
                other.is_directive() && other.facts.encloses.contains(&transformation.facts.id)
            };
            let for_nest = |own: f64| {
                speedup(longest(&transformations), transformation, transformation.cost.seconds / own)
            };
            let standing = Standing {
                outermost: !transformations.iter().any(is_around),
                restructuring: transformations.iter().filter_map(|other| other.technique.benefits()).max(),
            };
            transformation.subspace(options.threads, standing, for_nest)
        };
        let seed = options.seed.wrapping_add(root.0 as u64);
        let learner = Learner::new(
            transformations.iter().map(subspace).collect(),
            (longest(&transformations) / bench.measured_seconds()).min(1.0),
            &options.policy,
            options.search,
            seed,
        );
        Self { root, transformations, learner, rejections: HashMap::new(), attempts: Vec::new() }
    }

    pub fn seconds(&self) -> f64 {
        longest(&self.transformations)
    }

    /// The speedup of the nest when the candidate's region takes this long.
    pub fn speedup(&self, candidate: &Candidate, seconds: f64) -> f64 {
        speedup(self.seconds(), self.transformations[candidate.subspace], seconds)
    }

    /// What the candidate's region takes, by its runs so far.
    pub fn seconds_of(&self, candidate: &Candidate) -> Option<f64> {
        let saved = self.seconds() * (1.0 - 1.0 / self.learner.records.speedup(candidate)?);
        Some(self.transformations[candidate.subspace].cost.seconds - saved).filter(|&it| it > 0.0)
    }

    /// The learner's next candidate that can be written, and is no other's code.
    pub fn propose(&mut self, policy: &Policy) -> Option<Proposal> {
        loop {
            let Proposal { candidate, worth } = self.learner.propose(policy)?;
            if self.learner.records.knows(&candidate) {
                return Some(Proposal { candidate, worth });
            }
            let Some(attempt) =
                self.transformations[candidate.subspace].technique.attempt(&candidate.options)
            else {
                self.learner.records.equate(&candidate, None);
                continue;
            };
            match self
                .attempts
                .iter()
                .find(|(known, first)| *known == attempt && self.learner.records.knows(first))
            {
                Some((_, first)) => self.learner.records.equate(&candidate, Some(first)),
                None => {
                    self.attempts.push((attempt, candidate.clone()));
                    return Some(Proposal { candidate, worth });
                }
            }
        }
    }

    pub fn reject(&mut self, candidate: &Candidate, rejection: Rejection) {
        self.learner.records.observe(candidate, Observation::Failed);
        self.rejections.entry(candidate.subspace).or_insert(rejection);
    }

    /// The greedy walk, and the fastest candidate measured.
    pub fn picks(&self) -> Option<(Pick, Pick)> {
        if self.learner.records.measured().len() == 0 {
            let is_sure = |start: &Candidate| {
                let transformation = self.transformations[start.subspace];
                transformation.technique.is_proven()
                    && transformation.cost.grain() >= SURE_GRAIN_SECONDS
                    && transformation.facts.id == self.root
            };
            let untried = self.learner.starts().filter(is_sure).find_map(|start| self.pick(&start))?;
            return Some((untried.clone(), untried));
        }
        let greedy = self.learner.records.greedy()?;
        // On another loop, it could clash with what a later round adds beside the greedy one.
        let fastest = self.learner.records.fastest_of(greedy.subspace)?;
        let [safer, plainer] = [self.safer(&greedy), self.plainer(&greedy)].map(|it| it.map(Box::new));
        Some((Pick { safer, plainer, ..self.pick(&greedy)? }, self.pick(&fastest)?))
    }

    /// It stays within the restructured loops, so it cannot clash with another pick.
    fn plainer(&self, greedy: &Candidate) -> Option<Pick> {
        let (records, whole) = (&self.learner.records, self.transformations[greedy.subspace]);
        whole.technique.recipe(&greedy.options)?;
        self.pick(&records.best_among(|it| {
            let own = self.transformations[it.subspace];
            own.is_directive()
                && (own.facts.id == whole.facts.id || whole.facts.encloses.contains(&own.facts.id))
                && records.speedup(it) > Some(1.0)
        })?)
    }

    /// The fastest candidate of the smallest form that lost, but not by much.
    pub fn near_miss(&self) -> Option<Pick> {
        let fastest = (0..self.transformations.len()).filter_map(|at| self.learner.records.fastest_of(at));
        let near = fastest.filter(|it| self.learner.records.speedup(it) > Some(NEAR_MISS));
        let proven = near.filter(|it| self.transformations[it.subspace].technique.is_proven());
        proven.filter_map(|it| self.pick(&it)).find(|it| it.change.starts_threads())
    }

    /// An even loop that runs again and again finds its data in each core's cache only under fixed blocks.
    /// Another schedule may tie while the cores share a cache, and lose badly once they do not.
    /// On an uneven loop, round robin is balanced only by the luck of this input.
    fn safer(&self, greedy: &Candidate) -> Option<Pick> {
        let transformation = self.transformations[greedy.subspace];
        let schedule =
            |it: &Candidate| transformation.technique.choice(&it.options).map(|choice| choice.schedule);
        let is_safer: fn(Schedule) -> bool = match (transformation.facts.shape.imbalanced, schedule(greedy)?)
        {
            (true, Schedule::Static(_)) => |it| matches!(it, Schedule::Dynamic(_)),
            (false, own) if own != Schedule::Blocks && transformation.cost.entries >= 2 => {
                |it| it == Schedule::Blocks
            }
            _ => return None,
        };
        let least = (self.learner.records.speedup(greedy)? * LEAST_SHARE_OF_SAFER).max(1.0);
        let safer = self
            .learner
            .records
            .best_among(|it| it.subspace == greedy.subspace && schedule(it).is_some_and(is_safer))?;
        self.pick(&safer).filter(|_| self.learner.records.speedup(&safer) > Some(least))
    }

    /// What the trials of each transformation came to, chosen or not.
    pub fn outcomes(&self) -> impl Iterator<Item = (&'a Transformation<'a>, LoopOutcome)> {
        self.transformations.iter().enumerate().map(|(index, &transformation)| {
            let speedup =
                self.learner.records.fastest_of(index).and_then(|fastest| self.pick(&fastest)?.speedup());
            let outcome = match (speedup, self.rejections.get(&index)) {
                (Some(speedup), Some(_)) if speedup > 1.0 => LoopOutcome::NoGain(speedup),
                (_, Some(rejection)) => LoopOutcome::Rejected(rejection.clone()),
                (Some(speedup), None) => LoopOutcome::NoGain(speedup),
                (None, None) => LoopOutcome::NotTried,
            };
            (transformation, outcome)
        })
    }

    fn pick(&self, candidate: &Candidate) -> Option<Pick> {
        let (transformation, speedup) =
            (self.transformations[candidate.subspace], self.learner.records.speedup(candidate));
        let change = transformation.technique.edit(&candidate.options)?;
        Some(Pick {
            entries: transformation.cost.entries,
            change,
            race_check_change: transformation.technique.race_check_change(&candidate.options)?,
            choice: transformation.technique.choice(&candidate.options),
            recipe: transformation.technique.recipe(&candidate.options),
            loops: transformation.loops.clone(),
            reorders: transformation.technique.reorders(&candidate.options),
            sequential_seconds: transformation.cost.seconds,
            saved_seconds: speedup.map(|speedup| self.seconds() * (1.0 - 1.0 / speedup)),
            safer: None,
            plainer: None,
        })
    }
}
