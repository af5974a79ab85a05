//! What the analysis hands on, as plain data. Nothing here knows how a fact was found.

mod advice;
pub mod affine;
mod calls;
mod cost;
mod effect;
mod expression;
mod inspection;
mod location;
mod loops;
mod obstacle;
mod operator;
mod perforation;
mod pipeline;
mod plan;
mod promise;
mod reason;
mod replicas;
mod retouch;
pub mod scop;
mod streamed;
mod vectors;

pub use advice::Advice;
pub use calls::*;
pub use cost::*;
pub use effect::*;
pub use expression::*;
pub use inspection::*;
pub use location::*;
pub use loops::*;
pub use obstacle::*;
pub use operator::*;
pub use perforation::*;
pub use pipeline::*;
pub use plan::*;
pub use promise::*;
pub use reason::Reason;
pub use replicas::bottleneck;
pub use retouch::{Retouch, RetouchKind};
pub use streamed::*;
pub use vectors::*;

use crate::ir::Quote;
use serde::Serialize;
use std::path::PathBuf;

/// The comments that open the blocks of a patch.
pub const RESTRUCTURED_MARK: &str = "/* The nest after `else`, restructured:";
/// Stands above a directive whose `if` clause holds a guard.
pub const GUARD_MARK: &str =
    "/* The loop stays on one thread where its iterations may touch the same memory. */";
pub const APPROXIMATE_MARK: &str = "/* Approximate:";

#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// The loops and then the calls, each in order of file and position. A loop seen in several units or
    /// instantiations is listed once.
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
    pub promises: Promises,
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

#[derive(Clone, Debug)]
pub struct Warning {
    pub kind: WarningKind,
    pub location: Location,
    pub reason: Reason,
    pub fix: Option<Fix>,
}

/// What removes a race from the directive at a warning's location.
#[derive(Clone, Debug)]
pub struct Fix {
    pub directive: Quote,
    /// It must no longer be listed as `shared`.
    pub variable: String,
    /// As the warning's help names it.
    pub clause: String,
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
