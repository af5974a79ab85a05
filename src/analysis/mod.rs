//! IR to facts: which loops are safe to run in parallel, how, and why not.

mod facts;
mod plan;
mod reason;
mod whole;

pub use facts::*;
pub use plan::*;
pub use reason::Reason;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Floating-point work must keep its order.
    pub exact: bool,
    /// Outside functions that the user declares free of effects.
    pub pure: Vec<String>,
}

pub use crate::stand_in::analysis::*;
