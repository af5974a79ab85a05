//! `simd` on the innermost loops, and no threads.

use super::{EditSize, Technique, Timed, Transformation};
use crate::codebase::Codebase;
use crate::facts::LoopFacts;
use crate::patch::Change;
use crate::tune::bench::cost::CostedLoop;
use itertools::Itertools;

/// A shorter loop does not pay for filling the lanes and adding them up.
const LEAST_GRAIN_SECONDS: f64 = 2e-8;
/// What `simd` can add, where the compiler had not vectorized.
const MOST_GAIN: f64 = 1.5;

struct Lanes<'a> {
    codebase: &'a Codebase,
    /// The loop that has the timer.
    facts: &'a LoopFacts,
    lanes: Vec<&'a LoopFacts>,
}

/// The loops that can take `simd`, in order of position.
pub fn vectorizable<'a>(hot: &[CostedLoop<'a>]) -> Vec<&'a LoopFacts> {
    let suited = |&(facts, cost): &CostedLoop<'a>| {
        (facts.proven_plan()?.simd && cost.grain() >= LEAST_GRAIN_SECONDS).then_some(facts)
    };
    hot.iter().filter_map(suited).sorted_by_key(|it| it.id).collect()
}

/// A loop too short for a timer of its own is timed by the nearest around it.
/// `timeable` has the outermost first.
pub fn offer<'a>(
    codebase: &'a Codebase,
    timeable: &[CostedLoop<'a>],
    vectorizable: &[&'a LoopFacts],
) -> Vec<Transformation<'a>> {
    let holds =
        |outer: &LoopFacts, inner: &LoopFacts| outer.id == inner.id || outer.encloses.contains(&inner.id);
    let timed_by = |inner: &&LoopFacts| timeable.iter().rfind(|(facts, _)| holds(facts, inner));
    let transformation = |&(facts, cost): &CostedLoop<'a>| {
        let lanes = vectorizable.iter().copied().filter(|inner| holds(facts, inner)).collect();
        Transformation::new((facts, cost), Lanes { codebase, facts, lanes })
    };
    vectorizable.iter().filter_map(timed_by).unique_by(|(facts, _)| facts.id).map(transformation).collect()
}

pub fn ceiling(lanes: &[&LoopFacts]) -> f64 {
    if lanes.is_empty() { 1.0 } else { MOST_GAIN }
}

pub fn any_reorders(loops: &[&LoopFacts]) -> bool {
    loops.iter().any(|facts| facts.plan.as_ref().is_some_and(|plan| plan.reorders))
}

impl Technique for Lanes<'_> {
    type Edit = Change;

    fn name(&self) -> &'static str {
        "lanes"
    }

    fn decisions(&self) -> Vec<Vec<String>> {
        Vec::new()
    }

    fn edit(&self, _options: &[usize]) -> Option<Change> {
        Change::lanes(self.codebase, self.facts, &self.lanes, &Default::default())
    }
}

impl Timed for Lanes<'_> {
    fn size(&self) -> EditSize {
        EditSize::InnerDirectives
    }

    fn ceiling(&self, _threads: usize) -> f64 {
        ceiling(&self.lanes)
    }

    fn reorders(&self, _options: &[usize]) -> bool {
        any_reorders(&self.lanes)
    }
}
