//! Whether two accesses can touch the same bytes.

use super::conditions::{Apart, Conditions};
use super::footprint::Footprint;
use super::overlap::{Doubt, Effort, Pair};
use super::scope::Scope;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AtomId, AtomKind, Meeting, MemoryLocation, Poly};
use itertools::Itertools;
use rustc_hash::FxHashSet;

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
                Meeting::Unless(pair) => {
                    let mut found = self.kept_apart(write, other, &pair).ok_or(Doubt::Aliasing)?;
                    let is_direct = pair.0 == write.location && pair.1 == other.location;
                    if let Some(needs) = self.in_place(first, second, scope).filter(|_| is_direct) {
                        let bases = [write.location.base, other.location.base];
                        let [low, high] = [bases[0].min(bases[1]), bases[0].max(bases[1])].map(Poly::from);
                        found.apart[0].or_equal = Some(self.atoms.not(&(&low - &high)).plus(-1));
                        found.extend(needs);
                    }
                    found
                }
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
        let extents = [self.extent(write, first, &mut clauses)?, self.extent(other, second, &mut clauses)?];
        Some(Conditions { clauses, apart: vec![Apart { extents, or_equal: None }] })
    }

    /// What else must hold if the two have one base, as when a program passes its input for the output too.
    fn in_place(
        &self,
        first: &Footprint<'_, 'p>,
        second: &Footprint<'_, 'p>,
        scope: Scope,
    ) -> Option<Conditions> {
        let (write, other) = (&*first.access, &*second.access);
        let (written, seen) = (&write.location, &other.location);
        let is_a_variable =
            |base: AtomId| self.trace.loaded_variable(base).is_some() && !self.varies(&base.into());
        let is_likely = scope == Scope::Across
            && is_a_variable(written.base)
            && is_a_variable(seen.base)
            && written.ty == seen.ty
            && self.whole.pointers.share_known_object(&written.targets, &seen.targets);
        // The trace takes what is read for unchanged, which is then wrong within an iteration.
        let is_trusted =
            |[own, other]: [AtomId; 2]| self.steering_bases().contains(&own) || self.rereads(own, other);
        (is_likely && !is_trusted([written.base, seen.base]) && !is_trusted([seen.base, written.base]))
            .then_some(())?;
        let levels: Vec<_> = first.levels(second).collect();
        self.never_overlap(&Pair { write, other, levels: &levels, scope }, Effort::Full).ok()
    }

    /// After a write through the other base, a read may be taken to give what an access to the same bytes has met.
    pub fn rereads(&self, base: AtomId, other: AtomId) -> bool {
        let through =
            |base| self.trace.accesses.iter().enumerate().filter(move |(_, it)| it.location.base == base);
        let may_follow = |&(at, read): &(usize, &Access)| {
            let shares_a_loop = |it: &Access| it.counters.get(1).is_some_and(|it| read.counters.contains(it));
            !read.write && through(other).any(|(before, it)| it.write && (before < at || shares_a_loop(it)))
        };
        let coincide = |a: &MemoryLocation, b: &MemoryLocation| {
            let reaches = |size: &Poly, distance: i128| size.as_constant().is_none_or(|it| distance < it);
            a.offset
                .lead_over(&b.offset)
                .is_some_and(|lead| reaches(&b.size, lead) && reaches(&a.size, -lead))
        };
        let is_known = |(at, read): (usize, &Access)| {
            through(base).any(|(earlier, it)| earlier < at && coincide(&it.location, &read.location))
        };
        through(base).filter(may_follow).any(is_known)
    }

    /// The bases of the loads that decide a path or an address.
    pub fn steering_bases(&self) -> &FxHashSet<AtomId> {
        self.steering_bases.get_or_init(|| {
            let trace = &self.trace;
            let paths =
                trace.accesses.iter().map(|it| &it.guards).chain(trace.untaken.iter().map(|it| &it.guards));
            let conditions = paths.flat_map(|it| it.iter()).map(|it| it.poly.clone());
            let places = trace.accesses.iter().map(|it| &it.location);
            let addresses = places.flat_map(|it| [it.base.into(), it.offset.clone(), it.size.clone()]);
            let atoms = conditions.chain(addresses).unique().flat_map(|it| self.atoms.closure(&it));
            let base = |id: AtomId| match self.atoms.get(id).kind {
                AtomKind::Load { base, .. } => Some(base),
                _ => None,
            };
            atoms.filter_map(base).collect()
        })
    }
}
