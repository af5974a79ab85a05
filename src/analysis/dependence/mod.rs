//! Whether two accesses in different iterations can touch the same bytes, and what test would rule it out.

mod coverage;
mod encode;
mod expand;
mod extent;
mod overlap;
mod solver;

pub use coverage::Coverage;
pub use expand::Expander;
pub use solver::Solver;

use super::region::Region;
use super::symbolic::{Access, AccessId, AtomKind, Meeting, MemoryLocation, Poly};
use extent::Extent;
use itertools::Itertools;
use overlap::Pair;

/// More range tests than this are no cheap guard.
const MOST_RANGE_TESTS: usize = 48;

/// At least one of these is not negative.
pub type Clause = Vec<Poly>;

/// What must hold just before the loop.
#[derive(Clone, Default)]
pub struct Conditions {
    clauses: Vec<Clause>,
    apart: Vec<(Extent, Extent)>,
}

/// Which pairs of iterations a question is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Across,
    /// One iteration with itself too, which matters when one of the accesses goes to a private copy.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The write happens in an earlier iteration than the other access, or a later one.
    Certain { write_first: bool },
    /// Unrelated pointers, whose ranges cannot be computed before the loop.
    Aliasing,
    /// A subscript that depends on data.
    Subscript,
    /// It depends on values that no test before the loop can read, or isl gave up.
    Undecided,
}

pub struct Conflict {
    pub write: AccessId,
    pub other: AccessId,
    pub doubt: Doubt,
}

/// The outcome for a whole loop.
#[derive(Default)]
pub struct Findings {
    pub conflicts: Vec<Conflict>,
    pub conditions: Conditions,
    /// The pairs that the conditions keep apart.
    pub guarded: Vec<(AccessId, AccessId)>,
}

impl Conditions {
    pub fn require(&mut self, clauses: Vec<Clause>) {
        self.clauses.extend(clauses);
    }

    pub fn is_empty(&self) -> bool {
        self.clauses.is_empty() && self.apart.is_empty()
    }

    fn extend(&mut self, other: Conditions) {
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

impl Region<'_> {
    /// Tests every write among these accesses against every other, for the pairs that have a scope.
    pub fn dependences(
        &self,
        accesses: &[AccessId],
        scope: impl Fn(AccessId, AccessId) -> Option<Scope>,
    ) -> Findings {
        const MOST_CONFLICTS: usize = 12;
        let key = |id: &AccessId| {
            let access = &self.trace[*id];
            (
                access.write,
                // Accesses that the caller treats differently must both be kept.
                accesses.first().map(|&first| scope(first, *id).is_some()),
                &access.location,
                &access.counters,
                access.guards.iter().map(|guard| &guard.poly).collect::<Vec<_>>(),
            )
        };
        let distinct: Vec<AccessId> = accesses.iter().copied().unique_by(key).collect();
        let mut findings = Findings::default();
        for &write in distinct.iter().filter(|&&id| self.trace[id].write) {
            // Reads first: they make the clearer message.
            let others = distinct
                .iter()
                .filter(|&&id| !self.trace[id].write || id >= write)
                .sorted_by_key(|&&id| self.trace[id].write);
            for (other, scope) in others.filter_map(|&other| Some((other, scope(write, other)?))) {
                let bases = |a: AccessId, b: AccessId| [a, b].map(|id| self.trace[id].location.base);
                let settled = |known: &Conflict| {
                    matches!(known.doubt, Doubt::Certain { .. })
                        && bases(known.write, known.other) == bases(write, other)
                };
                if findings.conflicts.len() >= MOST_CONFLICTS || findings.conflicts.iter().any(settled) {
                    continue;
                }
                match self.independence(&self.trace[write], &self.trace[other], scope) {
                    Ok(conditions) if conditions.is_empty() => {}
                    Ok(conditions) => {
                        findings.conditions.extend(conditions);
                        findings.guarded.push((write, other));
                    }
                    Err(doubt) => findings.conflicts.push(Conflict { write, other, doubt }),
                }
            }
        }
        findings
    }

    /// The conditions under which the two never touch the same byte.
    pub fn independence(&self, write: &Access, other: &Access, scope: Scope) -> Result<Conditions, Doubt> {
        let mut conditions = Conditions::default();
        for meeting in self.aliasing.meetings(&write.location, &other.location) {
            conditions.extend(match meeting {
                Meeting::Never => continue,
                // A list that ends visits no node twice.
                Meeting::When(pairs)
                    if scope == Scope::Across
                        && pairs
                            .first()
                            .is_some_and(|(a, _)| self.atoms.get(a.base).kind == AtomKind::Node) =>
                {
                    continue;
                }
                Meeting::When(pairs) => self.never_overlap(&Pair { write, other, levels: &pairs, scope })?,
                Meeting::Unless(pair) => self.kept_apart(write, other, &pair).ok_or(Doubt::Aliasing)?,
            });
        }
        Ok(conditions)
    }

    fn kept_apart(
        &self,
        write: &Access,
        other: &Access,
        (first, second): &(MemoryLocation, MemoryLocation),
    ) -> Option<Conditions> {
        // What a container owns has no one range.
        if first.deep || second.deep || first.base == second.base {
            return None;
        }
        let mut clauses = Vec::new();
        let extents = (self.extent(write, first, &mut clauses)?, self.extent(other, second, &mut clauses)?);
        Some(Conditions { clauses, apart: vec![extents] })
    }
}
