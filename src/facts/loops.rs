//! What is known of each loop. A recursion and a row of calls are profiled, tuned and reported in the same way.

use super::calls::{Construct, Tasks};
use super::cost::Shape;
use super::location::Location;
use super::obstacle::{Refusal, Verdict};
use super::perforation::Skippable;
use super::plan::Plan;
use super::reason::Reason;
use super::scop::{Scop, Unsuited};
use super::vectors::Vectors;
use itertools::Itertools;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

/// More would bury the first.
const MOST_REASONS: usize = 4;

/// An index into [`Analysis::loops`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoopId(pub usize);

#[derive(Clone, Debug)]
pub struct LoopFacts {
    pub id: LoopId,
    /// From the keyword to the closing `;` or `}`.
    pub location: Location,
    pub function: String,
    pub cpp: bool,
    /// The loop around it in the same function.
    pub parent: Option<LoopId>,
    /// Every loop that can run inside it, through calls too. Two loops so related are never both
    /// given a parallel directive.
    pub encloses: Vec<LoopId>,
    /// What stands in the way of a proof.
    pub refusals: Vec<Refusal>,
    /// The dependences that its guard rules out, or that a rewrite removes.
    pub run_time_tests: Vec<Reason>,
    /// Why it gets no edit, whatever its verdict.
    pub withheld: Vec<Reason>,
    /// What the proof covers and rests on, such as the whole program being known.
    pub notes: Vec<String>,
    /// Proven, whether or not the loop can run in parallel.
    pub reductions: Vec<Reduction>,
    /// Locations that score well or carry a value, and are not reductions.
    pub suspects: Vec<Suspect>,
    /// How to run it in parallel. For an `unknown` loop this is a guess.
    /// `None` when the loop is serial or cannot be edited.
    pub plan: Option<Plan>,
    /// Text may go before and after it: it is no part of a macro, and no pragma is bound to it.
    pub wrappable: bool,
    pub construct: Construct,
    /// In place of a `plan`, for calls and for a loop that is a stream.
    pub tasks: Option<Tasks>,
    /// `#pragma neuromp` stands above it.
    pub marked: bool,
    /// `#pragma neuromp independent` does.
    pub vouched: bool,
    pub shape: Shape,
    /// It and the loops inside it as an affine nest, which may be restructured whatever its verdict.
    pub nest: Result<Scop, Unsuited>,
    /// `None` unless approximation was asked for; else how to skip iterations, or why not.
    pub skippable: Option<Result<Skippable, &'static str>>,
    /// Empty unless it was asked for.
    pub vectors: Vectors,
    pub provisos: Provisos,
    /// Names that its file need not show, and that an edit must not declare.
    pub taken_names: Arc<BTreeSet<String>>,
    /// For a plan that is a guess, why a race check could not vouch for it.
    pub uncheckable: Option<String>,
    /// It would be proven if each iteration drew from a random stream of its own.
    pub awaits_streams: bool,
    /// For a stream, the advice after which a directive would do.
    pub shortcut: Option<String>,
}

/// Tests for `#if` that an edit must stand under. They all hold in the project's own build.
#[derive(Clone, Debug, Default)]
pub struct Provisos {
    pub of_any_edit: Vec<String>,
    /// Further ones, for restructuring it or skipping iterations.
    pub of_rewrites: Vec<String>,
}

/// Affine loops that follow each other, and may be restructured as one.
#[derive(Clone, Debug)]
pub struct Neighbours {
    /// At least two, in order.
    pub members: Vec<LoopId>,
    pub location: Location,
    pub scop: Scop,
}

impl LoopFacts {
    /// With nothing known of it.
    pub fn new(id: LoopId, construct: Construct, location: Location, function: &str, cpp: bool) -> Self {
        Self {
            id,
            location,
            function: function.to_owned(),
            cpp,
            parent: None,
            encloses: Vec::new(),
            refusals: Vec::new(),
            run_time_tests: Vec::new(),
            withheld: Vec::new(),
            notes: Vec::new(),
            reductions: Vec::new(),
            suspects: Vec::new(),
            plan: None,
            wrappable: false,
            construct,
            tasks: None,
            marked: false,
            vouched: false,
            shape: Shape::default(),
            nest: Err("it is no loop"),
            skippable: None,
            vectors: Vectors::default(),
            provisos: Provisos::default(),
            taken_names: Arc::default(),
            uncheckable: None,
            awaits_streams: false,
            shortcut: None,
        }
    }

    pub fn has_proven_tasks(&self) -> bool {
        self.tasks.is_some() && self.refusals.is_empty()
    }

    /// It keeps its verdict, and gets no directive.
    pub fn withhold(&mut self, reason: Reason) {
        (self.plan, self.tasks) = (None, None);
        self.withheld.insert(0, reason);
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.refusals, &self.run_time_tests)
    }

    /// Why it gets no edit, and why it is `unknown` or `serial` or what a `guarded` loop tests.
    pub fn reasons(&self) -> Vec<Reason> {
        let refusals = self
            .refusals
            .iter()
            .filter(|it| !self.refusals.iter().any(|call| it.follows_from(call)))
            .sorted_by_key(|it| Reverse((it.obstacle.verdict(), it.obstacle.is_evident())));
        let tests = self.run_time_tests.iter().filter(|_| self.refusals.is_empty()).cloned();
        let mut of_verdict: Vec<Reason> = Vec::new();
        for reason in refusals.map(Refusal::reason).chain(tests) {
            match of_verdict.iter_mut().find(|it| it.message == reason.message) {
                Some(first) => first.also_at(reason),
                None => of_verdict.push(reason),
            }
        }
        self.withheld.iter().cloned().chain(of_verdict.into_iter().take(MOST_REASONS)).collect()
    }

    /// It has a plan that needs no race check.
    pub fn is_proven(&self) -> bool {
        self.proven_plan().is_some()
    }

    /// Its plan changes the program's random numbers.
    pub fn draws_anew(&self) -> bool {
        self.plan.as_ref().is_some_and(|it| it.streams.is_some())
    }

    pub fn proven_plan(&self) -> Option<&Plan> {
        self.plan.as_ref().filter(|it| self.refusals.is_empty() || it.wavefront.is_some())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reduction {
    /// As written in the loop; an array by its name.
    pub variable: String,
    /// `+ * min max & | ^ && ||`, or `argmin` and `argmax` for what travels with an extreme.
    pub operator: &'static str,
    pub score: i32,
    pub terms: Vec<ScoreTerm>,
    /// Running it in parallel changes the order of floating-point operations.
    pub reorders: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Suspect {
    pub variable: String,
    /// `scan`, `recurrence` or `suspect`.
    pub kind: &'static str,
    pub score: i32,
    pub terms: Vec<ScoreTerm>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ScoreTerm {
    pub points: i32,
    pub why: &'static str,
}
