//! What ties the accesses of a region to each other, and what test would rule that out.
//!
//! `pair` compares two accesses, by `simple` tests and then by isl. `search` finds the pairs to compare, and `graph`
//! puts what they show between statements.

mod conditions;
mod coverage;
mod encode;
mod expand;
mod extent;
mod family;
mod filling;
mod footprint;
mod graph;
mod iteration;
mod overlap;
mod pair;
mod scope;
mod scratch;
mod search;
mod simple;
mod solver;
mod stretches;

pub use conditions::{Clause, Conditions, Extent};
pub use coverage::Coverage;
pub use expand::{Evaluation, Expander, Index, Iteration};
pub use graph::{Cause, Graph, Role};
pub use overlap::Doubt;
pub use scope::Scope;
pub use search::{Conflict, Tie};
pub use solver::Solver;
