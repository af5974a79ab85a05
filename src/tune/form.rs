//! A form is one way to speed up a nest: an edit of a region, with the decisions that complete it.
//! The search knows edits only through this file, so a new kind of edit is added here.

use super::features::{Standing, features};
use super::profile::Cost;
use super::{Change, Survey};
use crate::facts::{LoopFacts, Neighbours};
use crate::learn;
use crate::transform::nest::{self, Gist, Recipe, Restructured};
use crate::transform::{self, Choice, Decision, Schedule, Setting, Threshold};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// What a directive can give for each thread: at most, with caches that add up; and in practice.
const MOST_PER_THREAD: f64 = 1.1;
const LIKELY_PER_THREAD: f64 = 0.9;
/// What `simd` can add, where the compiler had not vectorized.
const MOST_FROM_LANES: f64 = 1.5;
const LANES_ACTIONS: [&str; 2] = ["no simd inside", "simd inside"];

/// From the smallest edit to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A directive on the loop.
    Threads,
    /// `simd` on the innermost loops, and no threads.
    Lanes,
    Restructured,
    /// Restructured, with skewed tiles.
    Wavefront,
    /// Restructured together with the loops that follow it.
    Joined,
}

pub struct Form<'a> {
    survey: &'a Survey,
    pub kind: Kind,
    /// The loop whose text the edit replaces.
    pub facts: &'a LoopFacts,
    /// Of that region in the original.
    pub cost: Cost,
    /// Hot loops inside it that can take `simd`.
    lanes: Vec<&'a LoopFacts>,
    /// Those of a directive.
    decisions: Vec<Decision>,
    pub threshold: Option<Threshold>,
    /// The loops that are joined, and how their insides are arranged.
    pub joins: Option<(&'a Neighbours, Recipe)>,
    /// isl takes a while for each.
    written: RefCell<HashMap<Recipe, Option<Restructured>>>,
    /// The time that isl may take for one. Failures use it up.
    pub patience: Cell<Duration>,
}

/// A change as a trial builds it: its schedule is left to run time, so that one build serves them all.
#[derive(Clone, PartialEq)]
pub struct Attempt {
    pub change: Change,
    pub schedule: Option<Schedule>,
}

impl<'a> Form<'a> {
    pub fn new(
        survey: &'a Survey,
        kind: Kind,
        facts: &'a LoopFacts,
        cost: Cost,
        lanes: &[&'a LoopFacts],
    ) -> Self {
        let worth_deciding = |decision: &Decision| match decision[0].1 {
            // The race check vouches only for the iterations that it saw on different threads.
            Setting::Simd(_) | Setting::Collapse(_) => facts.is_proven(),
            _ => true,
        };
        let decisions = if kind == Kind::Threads { transform::decisions(facts) } else { Vec::new() };
        let decisions = decisions.into_iter().filter(worth_deciding).collect();
        let takes = |inner: &&LoopFacts| match kind {
            Kind::Threads => facts.is_proven() && facts.encloses.contains(&inner.id),
            Kind::Lanes => facts.id == inner.id || facts.encloses.contains(&inner.id),
            _ => false,
        };
        let lanes = lanes.iter().copied().filter(takes).collect();
        Self {
            survey,
            kind,
            facts,
            cost,
            lanes,
            decisions,
            threshold: Threshold::modelled(facts),
            joins: None,
            written: RefCell::default(),
            patience: Cell::default(),
        }
    }

    pub fn is_proven(&self) -> bool {
        self.kind != Kind::Threads || self.facts.is_proven()
    }

    pub fn restructures(&self) -> bool {
        self.kind >= Kind::Restructured
    }

    /// Whether the candidate changes the order of floating-point operations.
    pub fn reorders(&self, options: &[usize]) -> bool {
        let own = (self.kind == Kind::Threads).then_some(&self.facts);
        let mut changed = own.into_iter().chain(self.lanes_of(options));
        changed.any(|facts| facts.plan.as_ref().is_some_and(|plan| plan.reorders))
    }

    /// The most that its own region can be expected to gain.
    pub fn ceiling(&self, threads: usize) -> f64 {
        let lanes = if self.lanes.is_empty() { 1.0 } else { MOST_FROM_LANES };
        match self.kind {
            Kind::Threads => MOST_PER_THREAD * threads as f64 * lanes,
            Kind::Lanes => lanes,
            _ => f64::INFINITY,
        }
    }

    /// `for_nest` turns a speedup of this region into one of its nest. Threads do better on no loop than on
    /// the outermost that can have them, unless that one falls short.
    pub fn space(&self, threads: usize, standing: Standing, for_nest: impl Fn(f64) -> f64) -> learn::Form {
        let balanced = for_nest(LIKELY_PER_THREAD * threads as f64);
        let open = |actions: &[&str]| actions.iter().map(|&action| action.to_owned()).collect::<Vec<_>>();
        let of_directive = |decision: &Decision| decision.iter().map(|(name, _)| name.clone()).collect();
        // What lanes are worth turns on these traits alone, so each has actions of its own.
        let hindrance = match (self.lanes.iter().any(|it| it.shape.calls), self.facts.shape.imbalanced) {
            (true, _) => ", with calls",
            (_, true) => ", uneven",
            _ => "",
        };
        let [without, with] = LANES_ACTIONS.map(|action| format!("{action}{hindrance}"));
        let lanes = (!self.lanes.is_empty()).then(|| open(&[&without, &with]));
        let (kind, decisions) = match self.kind {
            Kind::Threads => ("threads", self.decisions.iter().map(of_directive).chain(lanes).collect()),
            Kind::Lanes => ("lanes", Vec::new()),
            Kind::Restructured => ("restructure", nest::DECISIONS.map(open).into()),
            Kind::Wavefront => ("wavefront", nest::DECISIONS.map(open).into()),
            Kind::Joined => ("join", vec![open(nest::JOININGS)]),
        };
        let inner_threads = self.kind == Kind::Threads && !standing.outermost;
        let ceiling = if inner_threads { balanced } else { for_nest(self.ceiling(threads)) };
        let features = features(self.facts, self.cost, standing, self.gist());
        learn::Form { kind, features, decisions, likely_best: LIKELY_PER_THREAD * threads as f64, ceiling }
    }

    /// What restructuring does to the nest with every decision at its default.
    pub fn gist(&self) -> Option<Gist> {
        self.restructured(&[]).map(|new| new.gist)
    }

    /// `None` when these options cannot be proven for this nest. Options left out take their defaults.
    pub fn change(&self, options: &[usize]) -> Option<Change> {
        match self.kind {
            Kind::Threads => Some(self.directive(options, &self.choice(options))),
            Kind::Lanes => Change::lanes(self.survey, self.facts, &self.lanes),
            _ => {
                let Restructured { edit, summary, .. } = self.restructured(options)?;
                let how = if self.joins.is_some() { " with the loops after it" } else { "" };
                let directive = format!("restructured{how}: {summary}");
                Some(Change {
                    at: self.facts.id,
                    edit,
                    elsewhere: Vec::new(),
                    directive,
                    proven: true,
                    approximate: false,
                })
            }
        }
    }

    pub fn attempt(&self, options: &[usize]) -> Option<Attempt> {
        self.attempt_with(options, self.choice(options))
    }

    /// Like the trial's, and parallel however little work there is.
    pub fn race_check_change(&self, options: &[usize]) -> Option<Change> {
        Some(self.attempt_with(options, Choice { threshold: None, ..self.choice(options) })?.change)
    }

    fn attempt_with(&self, options: &[usize], choice: Choice) -> Option<Attempt> {
        if self.kind != Kind::Threads {
            return Some(Attempt { change: self.change(options)?, schedule: None });
        }
        let schedule = Some(choice.schedule);
        Some(Attempt {
            change: self.directive(options, &Choice { schedule: Schedule::Runtime, ..choice }),
            schedule,
        })
    }

    fn directive(&self, options: &[usize], choice: &Choice) -> Change {
        Change::parallel(self.survey, self.facts, choice, self.lanes_of(options))
    }

    pub fn recipe(&self, options: &[usize]) -> Option<Recipe> {
        match &self.joins {
            Some((_, inside)) => Some(inside.clone().joined(options.first().copied().unwrap_or(0))),
            None => self.restructures().then(|| Recipe::new(self.kind == Kind::Wavefront, options)),
        }
    }

    fn restructured(&self, options: &[usize]) -> Option<Restructured> {
        let recipe = self.recipe(options)?;
        self.written.borrow_mut().entry(recipe).or_insert_with_key(|recipe| self.restructure(recipe)).clone()
    }

    fn restructure(&self, recipe: &Recipe) -> Option<Restructured> {
        let (region, place) = match self.joins {
            Some((all, _)) => (&all.scop, &all.location),
            None => (self.facts.nest.as_ref().ok()?, &self.facts.location),
        };
        let (start, patience) = (Instant::now(), Some(self.patience.get()).filter(|it| !it.is_zero())?);
        let new = nest::restructure(region, place, &self.survey.sources, recipe, patience);
        if new.is_none() {
            self.patience.set(patience.saturating_sub(start.elapsed()));
        }
        new
    }

    fn lanes_of(&self, options: &[usize]) -> &[&'a LoopFacts] {
        let taken = self.kind == Kind::Lanes || options.get(self.decisions.len()) == Some(&1);
        if taken { &self.lanes } else { &[] }
    }

    pub fn choice(&self, options: &[usize]) -> Choice {
        let settings = self.decisions.iter().zip(options).map(|(decision, &option)| &decision[option].1);
        settings.fold(Choice { threshold: self.threshold, ..Choice::default() }, Choice::with)
    }
}
