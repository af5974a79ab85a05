//! Whether two accesses can touch the same bytes.

use super::conditions::Conditions;
use super::footprint::Footprint;
use super::overlap::{Doubt, Effort, Pair};
use super::scope::Scope;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AtomKind, Meeting, MemoryLocation};

impl<'p> Region<'p> {
    /// The conditions under which the two never touch the same byte.
    pub fn independence(
        &self,
        write: &Access<'p>,
        other: &Access<'p>,
        scope: Scope,
    ) -> Result<Conditions, Doubt> {
        self.compare(&self.footprint(write), &self.footprint(other), scope, Effort::Full)
    }

    /// Whether the two never touch the same byte, with no test.
    pub fn stay_apart(&self, write: &Access<'p>, other: &Access<'p>, scope: Scope) -> bool {
        let found = self.compare(&self.footprint(write), &self.footprint(other), scope, Effort::Proof);
        found.is_ok_and(|conditions| conditions.is_empty())
    }

    pub(super) fn compare(
        &self,
        first: &Footprint<'_, 'p>,
        second: &Footprint<'_, 'p>,
        scope: Scope,
        effort: Effort,
    ) -> Result<Conditions, Doubt> {
        let (write, other) = (&*first.access, &*second.access);
        let is_on_a_node = |(a, _): &(MemoryLocation, _)| self.atoms.get(a.base).kind == AtomKind::Node;
        let mut conditions = Conditions::default();
        for meeting in self.aliasing.meetings(&write.location, &other.location) {
            conditions.extend(match meeting {
                Meeting::Never => continue,
                // A list that ends visits no node twice.
                Meeting::When(pairs)
                    if !scope.admits(&(0..=0)) && pairs.first().is_some_and(is_on_a_node) =>
                {
                    continue;
                }
                Meeting::When(mut pairs) => {
                    let own = pairs.pop_if(|(a, b)| *a == write.location && *b == other.location);
                    let on_the_way = pairs.iter().map(|(a, b)| (a.bytes(), b.bytes()));
                    let levels: Vec<_> =
                        on_the_way.chain(own.into_iter().flat_map(|_| first.levels(second))).collect();
                    self.never_overlap(&Pair { write, other, levels: &levels, scope }, effort)?
                }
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
