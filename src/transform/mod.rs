//! Facts and a choice to byte-range edits, and their diff.

mod choice;
mod diff;
mod edit;
pub mod timers;

pub use choice::*;
pub use diff::diff;
pub use edit::*;

pub use crate::stand_in::transform::*;
