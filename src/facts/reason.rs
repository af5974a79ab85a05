//! Why a loop is refused, in the parts of a compiler diagnostic.

use super::location::Location;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    /// A stable name for the kind of reason, such as `flow-dependence`.
    pub code: &'static str,
    pub message: String,
    /// The places to show: both ends of a dependence, or a call and what it reaches.
    pub labels: Vec<(Location, String)>,
    /// What would free the loop.
    pub help: Option<String>,
}

impl Reason {
    /// How a patch changes code that could not run in parallel as it stands.
    pub fn rewrite(message: String) -> Self {
        Self { code: "rewrite", message, labels: Vec::new(), help: None }
    }
}
