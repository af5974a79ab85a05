//! Why a loop is refused, in the parts of a compiler diagnostic.

use super::location::Location;

const MOST_PLACES: usize = 4;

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

    /// Takes in a reason with the same message. Only single places add up: pairs would mix their ends.
    pub fn also_at(&mut self, other: Self) {
        if let [place] = other.labels.as_slice()
            && self.labels.len() < MOST_PLACES
            && self.labels.iter().all(|(at, label)| *label == place.1 && *at != place.0)
        {
            self.labels.push(place.clone());
        }
    }
}
