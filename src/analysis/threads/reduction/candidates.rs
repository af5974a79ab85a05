//! The locations that a loop writes, and that might be accumulators.

use crate::analysis::dependence::Doubt;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AccessId, Aliasing, AtomId, Phase, Poly};
use crate::ir::Type;
use itertools::Itertools;
use std::collections::HashSet;

/// Each is followed through the whole iteration.
const MOST_CANDIDATES: usize = 256;

/// A scalar location, or the elements of an array, that the loop writes.
#[derive(Clone)]
pub struct Accumulator {
    /// The first access to exactly it.
    pub model: AccessId,
    /// Every access to it, or to an aggregate that holds it.
    pub accesses: Vec<AccessId>,
    pub is_array: bool,
}

pub fn find(region: &Region, is_temporary: &dyn Fn(&Access) -> bool) -> Vec<Accumulator> {
    let trace = &region.trace;
    let shared =
        region.shared_accesses().filter(|&id| trace[id].phase != Phase::Init && !is_temporary(&trace[id]));
    let by_owner = shared.into_group_map_by(|&id| region.atoms.owner(trace[id].location.base));
    let steady = by_owner.into_iter().filter(|(owner, _)| !region.varies(&Poly::from(*owner)));
    let is_the_index = |(owner, accesses): &(AtomId, Vec<AccessId>)| {
        region.run.inductions.iter().any(|it| it.base == *owner)
            && region.trace.variable(*owner).is_some_and(|it| region.program[it].ty.is_scalar())
            && accesses.iter().any(|&id| trace[id].phase == Phase::Condition)
    };
    let in_order = steady.filter(|it| !is_the_index(it)).sorted_by_key(|(_, accesses)| accesses[0]);
    let found = in_order.flat_map(|(owner, accesses)| in_object(region, owner, &accesses));
    found.take(MOST_CANDIDATES).sorted_by_key(|candidate| candidate.model).collect()
}

/// Whether two iterations may make these writes to one element, whatever a test before the loop finds.
pub fn meet_again(region: &Region, writes: &[AccessId]) -> bool {
    let mut conflicts = region.carried(writes).filter_map(|tie| tie.conflict());
    conflicts.any(|it| matches!(it.doubt, Doubt::Certain { .. } | Doubt::Subscript))
}

fn in_object(region: &Region, owner: AtomId, accesses: &[AccessId]) -> Vec<Accumulator> {
    let trace = &region.trace;
    let moves = |access: &Access| {
        region.varies(&access.location.offset) || region.varies(&access.location.base.into())
    };
    let writes = accesses.iter().copied().filter(|&id| trace[id].write).collect_vec();
    let may_be_array = writes.iter().any(|&id| moves(&trace[id])) && meet_again(region, &writes);
    let is_sibling = |base: AtomId| base != owner && !region.varies(&base.into());
    let (mut found, mut taken) = (Vec::new(), HashSet::new());
    for model in writes.iter().flat_map(|&id| scalar_parts(region, id, accesses)) {
        let (location, is_array) = (&trace[model].location, moves(&trace[model]));
        if is_array && !may_be_array || taken.contains(&(model, is_array)) || found.len() >= MOST_CANDIDATES {
            continue;
        }
        let overlaps = |other: &Access| match other.location.base == location.base {
            true => !Aliasing::never_overlap(location, &other.location, |atom| region.varies(&atom.into())),
            // Two containers in one object are for the dependence test to keep apart.
            false if is_sibling(location.base) && is_sibling(other.location.base) && !other.location.deep => {
                false
            }
            false => {
                other.location.base != owner && location.base != owner && other.location.ty != Type::Pointer
                    || other.location.deep
            }
        };
        // A scalar's distance from other elements of its array is the dependence test's to judge.
        let belongs = |other: &Access| {
            overlaps(other) && (is_array || !moves(other) || !other.sure && overlaps_type(location.ty, other))
        };
        let mut members = accesses.iter().copied().filter(|&other| belongs(&trace[other])).collect_vec();
        let is_beside =
            |other: &AccessId| trace[*other].location.offset.lead_over(&location.offset).is_some();
        if !is_array && members.iter().any(|other| trace[*other].sure && !is_beside(other)) {
            members.retain(is_beside);
        }
        taken.extend(members.iter().map(|&id| (id, is_array)));
        found.push(Accumulator { model, accesses: members, is_array });
    }
    found
}

fn overlaps_type(ty: Type, other: &Access) -> bool {
    other.location.ty == ty || !other.location.ty.is_scalar()
}

/// The write itself if it is of a scalar; for a whole struct, the reads of its members.
fn scalar_parts(region: &Region, write: AccessId, accesses: &[AccessId]) -> Vec<AccessId> {
    let is_scalar = |access: &Access| access.sure && access.location.ty.is_scalar();
    let written = &region.trace[write];
    if is_scalar(written) {
        return vec![write];
    }
    let inside = |access: &Access| {
        is_scalar(access)
            && access.location.base == written.location.base
            && !region.varies(&access.location.offset)
    };
    accesses.iter().copied().filter(|&id| written.sure && inside(&region.trace[id])).collect()
}
