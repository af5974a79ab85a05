//! Choices to a patch and its receipt. Nothing here runs the program.

mod annotate;
mod assumptions;
mod change;
mod conditional;
mod delivery;
mod receipt;
mod rehearsal;
pub mod replicas;
mod vocabulary;
pub mod widening;

pub use annotate::{annotate, suggested};
pub use change::{Change, added_lines, edits};
pub use delivery::{clash, finished};
pub use receipt::{Receipt, Stale, digest, digests};
pub use rehearsal::Build;
