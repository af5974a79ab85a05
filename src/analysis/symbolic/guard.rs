//! The conditions on a path.

use super::poly::{AtomId, Poly};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(pub usize);

/// A condition that holds on the way to an access.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Guard {
    pub term: TermId,
    pub poly: Poly,
    /// It is the test that keeps the loop with this counter going.
    pub continues: Option<AtomId>,
}
