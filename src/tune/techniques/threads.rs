//! A directive that shares a loop among threads, with or without `simd` for the loops inside it.

use super::{Attempt, EditSize, Technique, Timed, Transformation, lanes};
use crate::codebase::Codebase;
use crate::facts::{LoopFacts, Verdict};
use crate::patch::{self, Change};
use crate::transform::{self, Choice, Decision, Schedule, Setting, Threshold};
use crate::tune::bench::Bench;
use crate::tune::bench::cost::CostedLoop;
use crate::tune::{LoopOutcome, Rejection};

/// Starting and joining threads takes a microsecond or two, so shorter entries cannot gain.
pub const LEAST_GRAIN_SECONDS: f64 = 4e-6;
/// The most that a directive can give for each thread, with caches that add up.
pub const MOST_PER_THREAD: f64 = 1.1;
/// A shorter entry may find its data where the loops before it have left them. Only blocks keep each part on its core,
/// which the loop's own timer does not show.
const CACHED_GRAIN_SECONDS: f64 = 0.02;

struct Threads<'a> {
    codebase: &'a Codebase,
    facts: &'a LoopFacts,
    clauses: Vec<Decision>,
    /// Hot loops inside it that can take `simd`. Whether they do is the last decision.
    lanes: Vec<&'a LoopFacts>,
    threshold: Option<Threshold>,
}

/// The error says why the loop is left.
pub fn offer<'a>(
    bench: &Bench<'a>,
    (facts, cost): CostedLoop<'a>,
    vectorizable: &[&'a LoopFacts],
) -> Result<Transformation<'a>, LoopOutcome> {
    if facts.verdict() == Verdict::Serial && !facts.is_proven() || facts.plan.is_none() {
        return Err(LoopOutcome::Blocked);
    }
    match obstacle(bench, (facts, cost), &Change::parallel(bench.codebase, facts, &Choice::default(), &[])) {
        Some(outcome) => Err(outcome),
        None => {
            Ok(Transformation::new((facts, cost), Threads::new(bench.codebase, (facts, cost), vectorizable)))
        }
    }
}

/// To trying this change, or another like it.
pub fn obstacle(bench: &Bench, (facts, cost): CostedLoop, plainest: &Change) -> Option<LoopOutcome> {
    let is_guess = !plainest.proven;
    let (codebase, requested) = (bench.codebase, bench.requested.contains(&facts.id));
    Some(if !bench.may_change(facts.id) {
        LoopOutcome::NotRequested
    } else if !requested && cost.grain() < LEAST_GRAIN_SECONDS {
        LoopOutcome::TooFine(cost.grain())
    } else if is_guess && !requested && !facts.vouched && !bench.options.speculate {
        if facts.uncheckable.is_some() { LoopOutcome::Blocked } else { LoopOutcome::Unproven }
    } else if let Some(why) = &facts.uncheckable {
        LoopOutcome::Rejected(Rejection::Unchecked(why.clone()))
    } else if let Some(clash) = patch::clash(codebase, plainest) {
        LoopOutcome::Rejected(Rejection::Unwritable(clash.message))
    } else if is_guess && !bench.baseline.expected.is_checkable() {
        LoopOutcome::Rejected(Rejection::Unchecked(
            "it is unproven, and the output would show no error".into(),
        ))
    } else {
        return None;
    })
}

impl<'a> Threads<'a> {
    fn new(codebase: &'a Codebase, (facts, cost): CostedLoop<'a>, vectorizable: &[&'a LoopFacts]) -> Self {
        let worth_deciding = |decision: &Decision| match decision[0].1 {
            // The race check vouches only for the iterations that it saw on different threads.
            Setting::Simd(_) | Setting::Collapse(_) => facts.is_proven(),
            Setting::Schedule(_) => !facts.shape.uniform || cost.grain() > CACHED_GRAIN_SECONDS,
            _ => true,
        };
        let takes = |inner: &&LoopFacts| facts.is_proven() && facts.encloses.contains(&inner.id);
        Self {
            codebase,
            facts,
            clauses: transform::decisions(facts).into_iter().filter(worth_deciding).collect(),
            lanes: vectorizable.iter().copied().filter(takes).collect(),
            threshold: Threshold::modelled(facts),
        }
    }

    /// What lanes are worth turns on these traits alone, so each has options of its own.
    fn lanes_decision(&self) -> Option<Vec<String>> {
        let hindrance = match (self.lanes.iter().any(|it| it.shape.calls), self.facts.shape.imbalanced) {
            (true, _) => ", with calls",
            (_, true) => ", uneven",
            _ => "",
        };
        let options = ["no simd inside", "simd inside"].map(|option| format!("{option}{hindrance}"));
        (!self.lanes.is_empty()).then(|| options.into())
    }

    fn chosen_lanes(&self, options: &[usize]) -> &[&'a LoopFacts] {
        if options.get(self.clauses.len()) == Some(&1) { &self.lanes } else { &[] }
    }

    fn chosen_clauses(&self, options: &[usize]) -> Choice {
        let settings = self.clauses.iter().zip(options).map(|(decision, &option)| &decision[option].1);
        settings.fold(Choice { threshold: self.threshold, ..Choice::default() }, Choice::with)
    }

    fn directive(&self, options: &[usize], choice: &Choice) -> Change {
        Change::parallel(self.codebase, self.facts, choice, self.chosen_lanes(options))
    }
}

impl Technique for Threads<'_> {
    type Edit = Change;

    fn name(&self) -> &'static str {
        "threads"
    }

    fn decisions(&self) -> Vec<Vec<String>> {
        let names = |decision: &Decision| decision.iter().map(|(name, _)| name.clone()).collect();
        self.clauses.iter().map(names).chain(self.lanes_decision()).collect()
    }

    fn edit(&self, options: &[usize]) -> Option<Change> {
        Some(self.directive(options, &self.chosen_clauses(options)))
    }
}

impl Timed for Threads<'_> {
    fn size(&self) -> EditSize {
        EditSize::Directive
    }

    fn ceiling(&self, threads: usize) -> f64 {
        MOST_PER_THREAD * threads as f64 * lanes::ceiling(&self.lanes)
    }

    fn is_proven(&self) -> bool {
        self.facts.is_proven()
    }

    fn reorders(&self, options: &[usize]) -> bool {
        lanes::any_reorders(&[self.facts]) || lanes::any_reorders(self.chosen_lanes(options))
    }

    fn attempt(&self, options: &[usize]) -> Option<Attempt> {
        let choice = self.chosen_clauses(options);
        let schedule = Some(choice.schedule);
        Some(Attempt {
            change: self.directive(options, &Choice { schedule: Schedule::Runtime, ..choice }),
            schedule,
        })
    }

    fn race_check_change(&self, options: &[usize]) -> Option<Change> {
        let choice = Choice { schedule: Schedule::Runtime, threshold: None, ..self.chosen_clauses(options) };
        Some(self.directive(options, &choice))
    }

    fn choice(&self, options: &[usize]) -> Option<Choice> {
        Some(self.chosen_clauses(options))
    }

    fn set_threshold(&mut self, threshold: Option<Threshold>) {
        self.threshold = threshold;
    }
}
