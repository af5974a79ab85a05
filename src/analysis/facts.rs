//! What the analysis hands on: plain data about each loop, with no reference to the IR.

use super::approx::ApproxDirective;
use super::form::Progression;
use super::nest::{Region, Unsuited};
use super::plan::Plan;
use super::reason::Reason;
use super::stream::Pipeline;
use serde::Serialize;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// In order of file and position. A loop seen in several units or instantiations is listed once.
    pub loops: Vec<LoopFacts>,
    /// Empty unless they were asked for.
    pub neighbours: Vec<Neighbours>,
    /// Findings about the OpenMP and SPar that the program already has.
    pub warnings: Vec<Warning>,
    /// In order of file and position.
    pub approx_directives: Vec<ApproxDirective>,
    pub pipelines: Vec<Pipeline>,
    /// What their replicas were chosen for.
    pub threads: usize,
    /// The source of each unit that defines `main`.
    pub mains: Vec<PathBuf>,
    pub dormant: Vec<Dormant>,
}

/// Code that only `-fopenmp` turns on, and that may change the results.
#[derive(Clone, Debug)]
pub struct Dormant {
    /// The unit's source, as the compiler is given it.
    pub unit: PathBuf,
    /// It is sequential code, so a run shows what it does. No run shows that a directive has no race.
    pub shows_in_a_run: bool,
    pub reason: Reason,
}

/// An index into [`Analysis::loops`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoopId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Absolute.
    pub file: PathBuf,
    pub bytes: Range<usize>,
    pub line: u32,
    pub column: u32,
}

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Parallel,
    Guarded,
    Unknown,
    Serial,
}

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
    pub verdict: Verdict,
    /// Why it is `unknown` or `serial`, what a `guarded` loop tests, or why it cannot be edited.
    pub reasons: Vec<Reason>,
    /// What the proof covers and rests on, such as the whole program being known.
    pub notes: Vec<String>,
    /// Proven, whether or not the loop can run in parallel.
    pub reductions: Vec<Reduction>,
    /// Locations that score well or carry a value, and are not reductions.
    pub suspects: Vec<Suspect>,
    /// How to run it in parallel. For an `unknown` loop this is a guess, and `proven` is false.
    /// `None` when the loop is serial or cannot be edited.
    pub plan: Option<Plan>,
    /// Text may go before and after it: it is no part of a macro, and no pragma is bound to it.
    pub wrappable: bool,
    /// `#pragma neuromp` stands above it.
    pub marked: bool,
    pub shape: Shape,
    /// It and the loops inside it as an affine nest, which may be restructured whatever its verdict.
    pub nest: Result<Region, Unsuited>,
    /// `None` unless approximation was asked for; else how to skip iterations, or why not.
    pub skippable: Option<Result<Skippable, &'static str>>,
    pub provisos: Provisos,
    /// For a plan that is a guess, why a race check could not vouch for it.
    pub uncheckable: Option<String>,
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
    pub region: Region,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skippable {
    pub progression: Progression,
    /// These can be scaled up by the share of iterations that ran.
    pub sums: Vec<Sum>,
    /// Places that a skipped iteration must take from its neighbour, as text over the index.
    pub filled: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sum {
    pub text: String,
    /// The name of its type, or of its elements' type.
    pub element: String,
    pub is_integer: bool,
    pub is_array: bool,
}

impl LoopFacts {
    /// It keeps its verdict, and gets no directive.
    pub fn withhold(&mut self, reason: Reason) {
        self.plan = None;
        self.reasons.insert(0, reason);
    }

    /// It has a plan that needs no race check.
    pub fn is_proven(&self) -> bool {
        self.plan.as_ref().is_some_and(|plan| plan.proven)
    }
}

/// The cost model's view of a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// `None` when only known at run time.
    pub trips: Option<u64>,
    /// Of one iteration, in units of about one simple operation.
    pub iteration_cost: u64,
    /// The cost assumed a default for some trip count.
    pub cost_is_guess: bool,
    /// Iterations may differ much in cost: triangular bounds, or inner loops that depend on data.
    pub imbalanced: bool,
    /// The innermost loop steps through some array with a stride of more than one element.
    pub strided: bool,
    /// It calls an outside function, which often keeps a compiler from using vector lanes.
    pub calls: bool,
    /// Levels of loops in the nest from this one down, itself included.
    pub depth: u8,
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

#[derive(Clone, Debug)]
pub struct Warning {
    pub kind: WarningKind,
    pub location: Location,
    pub reason: Reason,
    /// Text to put in place of the location.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WarningKind {
    /// A hand-written parallel loop has a dependence or lacks a clause.
    Race,
    /// The program sets its own thread count.
    PinnedThreads,
    /// A SPar region does not run as it is annotated.
    Spar,
    /// SPar attributes that cannot be lowered.
    SparMisuse,
}
