//! What a test just before a loop must find, for its accesses to stay apart.

use crate::analysis::symbolic::{AtomId, Monomial, Poly};
use itertools::Itertools;
use std::cmp::Reverse;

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

/// The clause without its cases for a stride that is not positive, which are rare and many. That only asks for more.
fn for_positive_strides(clause: Clause, strides: &[Monomial]) -> Clause {
    let sign = |value: &Poly| {
        let signs = value
            .terms()
            .filter(|(it, _)| !it.is_empty())
            .map(|(it, by)| strides.contains(it).then_some(by.signum()));
        { signs }.all_equal_value().ok().flatten()
    };
    if let Some(sure) = clause.iter().find(|it| sign(it) == Some(1) && it.constant_term() >= -1) {
        return vec![sure.clone()];
    }
    let is_likely = |it: &&Poly| sign(it) != Some(-1) || it.constant_term() > 0;
    let likely = clause.iter().filter(is_likely).cloned().collect_vec();
    if likely.is_empty() { clause } else { likely }
}

/// The negative and the positive part of a distance, if it is a constant plus multiples of the `sizes`, which are not negative.
fn parts_by_sign(distance: &Poly, sizes: &[Poly]) -> Option<[Poly; 2]> {
    let (mut rest, mut parts) = (distance.clone(), [Poly::default(), Poly::default()]);
    for size in sizes {
        let (leading, by) = size.terms().max_by_key(|(it, _)| it.len())?;
        let own = rest.terms().find(|(it, _)| *it == leading).map_or(0, |(_, own)| own);
        let (part, multiple) = (&mut parts[usize::from(own > 0)], size.times(&(own / by).into())?);
        (*part, rest) = (&*part + &multiple, &rest - &multiple);
    }
    let rest = rest.as_constant()?;
    Some([parts[0].plus(rest.min(0)), parts[1].plus(rest.max(0))])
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

    /// Likewise where they lie rows apart, as those of a stencil do. The guard must show that no size is negative.
    fn absorb_rows(&mut self, other: &Extent, sizes: &[Poly]) -> bool {
        let grown = || {
            let [earlier, _] = parts_by_sign(&(&other.start - &self.start), sizes)?;
            let [_, later] = parts_by_sign(&(&other.end - &self.end), sizes)?;
            Some((&self.start + &earlier, &self.end + &later))
        };
        let Some(ends) = (self.base == other.base).then(grown).flatten() else { return false };
        (self.start, self.end) = ends;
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

    /// Each range widened to take in its near neighbours, so that a stencil needs one test. `strides` are the values
    /// that subscripts multiply their counters by.
    pub fn into_clauses(self, strides: &[Monomial]) -> Option<Vec<Clause>> {
        let clauses = self.clauses.into_iter().map(|it| for_positive_strides(it, strides));
        let clauses = simplified(clauses.collect());
        let is_a_size = |it: &&Poly| {
            it.as_constant().is_none()
                && it.terms().all(|(factors, by)| factors.is_empty() || by > 0 && strides.contains(factors))
        };
        let degree = |it: &Poly| Reverse(it.terms().map(|(factors, _)| factors.len()).max());
        let sizes = clauses.iter().filter_map(|it| it.iter().exactly_one().ok()).filter(is_a_size);
        let sizes = sizes.cloned().sorted_by_key(degree).collect_vec();
        let mut hulls: Vec<Extent> = Vec::new();
        let mut hull_of = |extent: &Extent| {
            let known =
                hulls.iter_mut().position(|hull| hull.absorb(extent) || hull.absorb_rows(extent, &sizes));
            hulls.extend(known.is_none().then(|| extent.clone()));
            known.or(Some(hulls.len() - 1)).filter(|&it| it < 2 * MOST_RANGE_TESTS)
        };
        let mut pairs: Vec<([usize; 2], Option<&Poly>)> = Vec::new();
        for Apart { extents: [a, b], or_equal } in &self.apart {
            let (a, b) = (hull_of(a)?, hull_of(b)?);
            match pairs.iter_mut().find(|(known, _)| *known == [a.min(b), a.max(b)]) {
                Some((_, known)) => *known = known.filter(|_| or_equal.is_some()),
                None => pairs.push(([a.min(b), a.max(b)], or_equal.as_ref())),
            }
        }
        let tests = pairs.iter().map(|&([a, b], or_equal)| {
            let apart = [&hulls[b].start - &hulls[a].end, &hulls[a].start - &hulls[b].end];
            or_equal.cloned().into_iter().chain(apart).collect()
        });
        (pairs.len() <= MOST_RANGE_TESTS).then(|| clauses.into_iter().chain(tests).collect())
    }
}
