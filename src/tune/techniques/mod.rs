//! The ways to speed a program up. Each has a file: `offer` says what it needs from the facts, and
//! [`Technique`] gives its decisions and its edit. The search knows edits only through this module.

mod features;
pub mod join;
mod lanes;
mod offer;
pub mod perforation;
pub mod replicas;
mod restructure;
mod tasks;
mod threads;
pub mod widening;

pub use features::Standing;
pub use offer::offer;

use super::bench::cost::{Cost, CostedLoop};
use crate::facts::{LoopFacts, LoopId};
use crate::learn::Subspace;
use crate::patch::Change;
use crate::transform::nest::{Benefits, Recipe};
use crate::transform::{Choice, Schedule, Threshold};
use features::features;

/// What a directive gives for each thread in practice.
const LIKELY_PER_THREAD: f64 = 0.9;

/// One technique, at one place in the program. A candidate is an option for each of its decisions.
pub trait Technique {
    type Edit;

    /// Policy files store this name and those of the options: add new ones, and rename none.
    fn name(&self) -> &'static str;

    /// The options of each, the smallest edit first.
    fn decisions(&self) -> Vec<Vec<String>>;

    /// `None` when these options cannot be proven or written here.
    fn edit(&self, options: &[usize]) -> Option<Self::Edit>;

    fn subspace(&self, features: Vec<String>, likely_best: f64, ceiling: f64) -> Subspace {
        Subspace { kind: self.name().to_owned(), features, decisions: self.decisions(), likely_best, ceiling }
    }
}

/// A technique whose edit is one statement. A timer around that judges it, so one run can try many.
/// The others are judged by whole runs.
pub trait Timed: Technique<Edit = Change> {
    fn size(&self) -> EditSize;

    /// The most that its own region can be expected to gain.
    fn ceiling(&self, _threads: usize) -> f64 {
        f64::INFINITY
    }

    /// If not, each candidate needs a race check.
    fn is_proven(&self) -> bool {
        true
    }

    /// Whether the candidate changes the order of floating-point operations.
    fn reorders(&self, _options: &[usize]) -> bool {
        false
    }

    fn attempt(&self, options: &[usize]) -> Option<Attempt> {
        Some(Attempt { change: self.edit(options)?, schedule: None })
    }

    /// Like the trial's, and parallel however little work there is.
    fn race_check_change(&self, options: &[usize]) -> Option<Change> {
        self.edit(options)
    }

    /// Where the edit is a directive that shares the loop among threads, its clauses.
    fn choice(&self, _options: &[usize]) -> Option<Choice> {
        None
    }

    /// Takes a measured threshold in place of the cost model's.
    fn set_threshold(&mut self, _threshold: Option<Threshold>) {}

    /// Where the edit writes new loops, how it arranges them.
    fn recipe(&self, _options: &[usize]) -> Option<Recipe> {
        None
    }

    /// Of those new loops, with every decision at its default.
    fn benefits(&self) -> Option<Benefits> {
        None
    }
}

/// Of two edits that gain about as much, the earlier here wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditSize {
    Directive,
    InnerDirectives,
    NewLoops,
    SkewedLoops,
    SeveralNests,
}

/// A change as a trial builds it: its schedule is left to run time, so that one build serves them all.
#[derive(Clone, PartialEq)]
pub struct Attempt {
    pub change: Change,
    pub schedule: Option<Schedule>,
}

/// A timed technique, with the region that it would replace.
pub struct Transformation<'a> {
    /// The region's first loop.
    pub facts: &'a LoopFacts,
    /// All its outermost loops, in order.
    pub loops: Vec<LoopId>,
    /// Of the region in the original.
    pub cost: Cost,
    /// Its seconds there in each block of entries. Empty unless they were timed.
    pub blocks: Vec<f64>,
    pub technique: Box<dyn Timed + 'a>,
}

impl<'a> Transformation<'a> {
    fn new((facts, cost): CostedLoop<'a>, technique: impl Timed + 'a) -> Self {
        Self { facts, loops: vec![facts.id], cost, blocks: Vec::new(), technique: Box::new(technique) }
    }

    /// It shares the loop among threads, as the loop stands.
    pub fn is_directive(&self) -> bool {
        self.technique.choice(&[]).is_some()
    }

    /// `for_nest` turns a speedup of this region into one of its nest. Threads do better on no loop than on
    /// the outermost that can have them, unless that one falls short.
    pub fn subspace(&self, threads: usize, standing: Standing, for_nest: impl Fn(f64) -> f64) -> Subspace {
        let likely_best = LIKELY_PER_THREAD * threads as f64;
        let is_inner = self.is_directive() && !standing.outermost;
        let ceiling = for_nest(if is_inner { likely_best } else { self.technique.ceiling(threads) });
        let features = features(self.facts, self.cost, standing, self.technique.benefits());
        self.technique.subspace(features, likely_best, ceiling)
    }
}

fn decision(options: &[&str]) -> Vec<String> {
    options.iter().map(|&option| option.to_owned()).collect()
}
