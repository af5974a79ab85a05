//! pragmatist turns a sequential C or C++ project into a small, safe, measured OpenMP patch.

mod analysis;
mod cli;
mod codebase;
mod compile;
mod doctor;
mod facts;
mod frontend;
#[cfg(test)]
mod fuzz;
mod ir;
mod isl;
#[cfg(test)]
mod layers;
/// For `scripts/replay.rs`.
#[doc(hidden)]
pub mod learn;
mod patch;
mod project;
mod report;
mod store;
mod transform;
mod trial;
mod tune;

pub use cli::main;
