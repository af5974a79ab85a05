//! What a test just before a loop must find, for its accesses to stay apart.

use crate::analysis::symbolic::{AtomId, Poly};
use itertools::Itertools;

/// More range tests than this are no cheap guard.
const MOST_RANGE_TESTS: usize = 48;

/// At least one of these is not negative.
pub type Clause = Vec<Poly>;

#[derive(Clone, Default)]
pub struct Conditions {
    pub(super) clauses: Vec<Clause>,
    pub(super) apart: Vec<(Extent, Extent)>,
}

/// Absolute addresses; `end` is one past the last byte.
#[derive(Clone)]
pub struct Extent {
    pub base: AtomId,
    pub start: Poly,
    pub end: Poly,
}

impl Extent {
    /// Grows to take in another, if their ends are a known distance apart.
    pub fn absorb(&mut self, other: &Extent) -> bool {
        let distances = other.start.lead_over(&self.start).zip(other.end.lead_over(&self.end));
        let Some((earlier, later)) = distances.filter(|_| self.base == other.base) else { return false };
        (self.start, self.end) = (self.start.plus(earlier.min(0)), self.end.plus(later.max(0)));
        true
    }
}

impl From<Vec<Clause>> for Conditions {
    fn from(clauses: Vec<Clause>) -> Self {
        Self { clauses, apart: Vec::new() }
    }
}

impl Conditions {
    pub fn require(&mut self, clauses: Vec<Clause>) {
        self.clauses.extend(clauses);
    }

    pub fn is_empty(&self) -> bool {
        self.clauses.is_empty() && self.apart.is_empty()
    }

    pub fn extend(&mut self, other: Conditions) {
        self.clauses.extend(other.clauses);
        self.apart.extend(other.apart);
    }

    /// Each range widened to take in its near neighbours, so that a stencil needs one test.
    pub fn into_clauses(self) -> Option<Vec<Clause>> {
        let mut hulls: Vec<Extent> = Vec::new();
        for extent in self.apart.iter().flat_map(|(a, b)| [a, b]) {
            if !hulls.iter_mut().any(|hull| hull.absorb(extent)) {
                hulls.push(extent.clone());
            }
            if hulls.len() > 2 * MOST_RANGE_TESTS {
                return None;
            }
        }
        let hull_of = |extent: &Extent| hulls.iter().position(|hull| hull.clone().absorb(extent));
        let pairs: Vec<(usize, usize)> =
            self.apart.iter().map(|(a, b)| hull_of(a).zip(hull_of(b))).collect::<Option<_>>()?;
        let pairs: Vec<_> = pairs.into_iter().map(|(a, b)| (a.min(b), a.max(b))).unique().collect();
        let tests = pairs
            .iter()
            .map(|&(a, b)| vec![&hulls[b].start - &hulls[a].end, &hulls[a].start - &hulls[b].end]);
        (pairs.len() <= MOST_RANGE_TESTS).then(|| self.clauses.into_iter().unique().chain(tests).collect())
    }
}
