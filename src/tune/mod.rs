//! From an analysed project to a measured patch. `phases` gives the order of the work.

mod bench;
mod confirm;
mod error;
mod findings;
mod interval;
mod options;
mod phases;
mod pick;
mod program;
mod results;
mod search;
mod techniques;

pub use bench::BINDING;
pub use error::Error;
pub use interval::Interval;
pub use options::{ErrorBudget, Measure, Options};
pub use phases::tune;
pub use program::program;
pub use results::*;
