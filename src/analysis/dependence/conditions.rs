//! What a test just before a loop must find, for its accesses to stay apart.

use crate::analysis::symbolic::{AtomId, Poly};

/// More range tests than this are no cheap guard.
const MOST_RANGE_TESTS: usize = 48;

/// At least one of these is not negative.
pub type Clause = Vec<Poly>;

#[derive(Clone, Default)]
pub struct Conditions {
    pub(super) clauses: Vec<Clause>,
    pub(super) apart: Vec<Apart>,
}

/// Two ranges that must not overlap.
#[derive(Clone)]
pub(super) struct Apart {
    pub extents: [Extent; 2],
    /// They may where this is not negative, which says that their bases are equal.
    pub or_equal: Option<Poly>,
}

/// Without the clauses that another implies. The stronger takes the earlier place, since a later one may need it.
pub fn simplified(clauses: Vec<Clause>) -> Vec<Clause> {
    let implies = |strong: &Clause, weak: &Clause| {
        strong.iter().all(|own| weak.iter().any(|it| it.lead_over(own).is_some_and(|lead| lead >= 0)))
    };
    let mut kept: Vec<Clause> = Vec::new();
    for clause in clauses {
        if kept.iter().any(|it| implies(it, &clause)) {
            continue;
        }
        let at = kept.iter().position(|it| implies(&clause, it)).unwrap_or(kept.len());
        kept.retain(|it| !implies(&clause, it));
        kept.insert(at, clause);
    }
    kept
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

    pub fn forbid_equal_bases(&mut self) {
        self.apart.iter_mut().for_each(|it| it.or_equal = None);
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
        for extent in self.apart.iter().flat_map(|it| &it.extents) {
            if !hulls.iter_mut().any(|hull| hull.absorb(extent)) {
                hulls.push(extent.clone());
            }
            if hulls.len() > 2 * MOST_RANGE_TESTS {
                return None;
            }
        }
        let hull_of = |extent: &Extent| hulls.iter().position(|hull| hull.clone().absorb(extent));
        let mut pairs: Vec<([usize; 2], Option<&Poly>)> = Vec::new();
        for Apart { extents: [a, b], or_equal } in &self.apart {
            let (a, b) = hull_of(a).zip(hull_of(b))?;
            match pairs.iter_mut().find(|(known, _)| *known == [a.min(b), a.max(b)]) {
                Some((_, known)) => *known = known.filter(|_| or_equal.is_some()),
                None => pairs.push(([a.min(b), a.max(b)], or_equal.as_ref())),
            }
        }
        let tests = pairs.iter().map(|&([a, b], or_equal)| {
            let apart = [&hulls[b].start - &hulls[a].end, &hulls[a].start - &hulls[b].end];
            or_equal.cloned().into_iter().chain(apart).collect()
        });
        (pairs.len() <= MOST_RANGE_TESTS).then(|| simplified(self.clauses).into_iter().chain(tests).collect())
    }
}
