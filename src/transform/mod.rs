//! Facts and a choice to byte-range edits, and their diff.

mod choice;
mod edit;

pub use choice::*;
pub use edit::*;
