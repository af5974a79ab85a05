//! Facts and a choice to byte-range edits, and their diff.

mod algorithm;
mod blocks;
mod c;
mod choice;
mod collection;
mod decision;
mod diff;
mod edit;
mod exits;
#[cfg(test)]
mod generated;
mod growing;
mod inspection;
mod layout;
mod lines;
mod lowering;
pub mod nest;
mod ordered;
mod parallel;
mod parts;
pub mod perforate;
mod reduction;
mod repair;
mod retouch;
mod running;
mod scratch;
pub mod stream;
pub mod tasks;
#[cfg(test)]
pub mod tests;
mod threshold;
pub mod timers;
pub mod vectors;
mod wavefront;
mod winner;

pub use choice::*;
pub use decision::{Decision, Setting, decisions, suggested};
pub use diff::diff;
pub use edit::*;
pub use lowering::{Lowering, string_literal};
pub use parallel::{admits_inner_edits, directive, edits_in_callees, parallelize};
pub use repair::repaired;
pub use threshold::{Threshold, work_of};
