//! Variables whose value is new for each item, though they are older than it or refer to something older.

use super::layout::Layout;
use super::naming::{named_in_stages, variable_of};
use super::reach::{Name, bound, is_unseen};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AtomKind, Phase};
use crate::analysis::whole::Library;
use crate::facts::Block;
use crate::ir::{ExprKind, Type, VarId, is_listed};
use itertools::Itertools;

const REPLACING: &str = "operator= assign clear reset getline strcpy strncpy sprintf snprintf";

fn accesses<'a, 'p>(
    region: &'a LoopRegion<'p>,
    variable: VarId,
) -> impl Iterator<Item = &'a Access<'p>> + Clone {
    let in_loop = region.trace.accesses.iter().filter(|it| it.phase != Phase::Init);
    in_loop.filter(move |it| variable_of(region, it) == Some(variable))
}

/// Before an iteration does anything else with it, a library call gives it a whole new value.
pub fn is_replaced(region: &LoopRegion, variable: VarId) -> bool {
    let Some(first) = accesses(region, variable).next() else { return false };
    let ExprKind::Call { callee, arguments } = &first.expr.kind else { return false };
    let (name, size) = (Name::of(callee), region.program[variable].ty.size());
    let is_whole = arguments.iter().filter_map(bound).any(|object| object.ty.size() == size);
    let replaces = match arguments.get(2).map(|bytes| &bytes.without_casts().kind) {
        Some(&ExprKind::Int(bytes)) if name.is("memset memcpy") => u64::try_from(bytes).ok() >= size,
        _ if name.is("memcpy") || is_listed(REPLACING, name.last) || is_unseen(region.whole, first.expr) => {
            true
        }
        _ => region.whole.library_call(callee, arguments) == Library::Blocked(Block::Io),
    };
    let is_written = accesses(region, variable).any(|it| it.write && std::ptr::eq(it.expr, first.expr));
    let always_comes_first =
        accesses(region, variable).all(|it| first.guards.iter().all(|guard| it.guards.contains(guard)));
    replaces && is_whole && is_written && always_comes_first
}

/// Older variables from which no iteration reads a pointer that another has left there.
pub fn renewed(region: &LoopRegion) -> Vec<VarId> {
    let written = region.trace.accesses.iter().filter(|it| it.write).filter_map(|it| region.variable_of(it));
    let is_renewed = |&id: &VarId| {
        let is_number = |it: &Access| it.location.ty.is_scalar() && it.location.ty != Type::Pointer;
        accesses(region, id).all(|it| it.write || it.defined || is_number(it)) || is_replaced(region, id)
    };
    written
        .unique()
        .filter(|id| !region.trace.bypassed.contains(id) && !region.trace.captured.contains(id))
        .filter(is_renewed)
        .collect()
}

/// Constant references of the loop whose object may not last: an outside function may hand out the same
/// buffer each time.
pub fn viewed(region: &LoopRegion, layout: &Layout) -> Vec<VarId> {
    let is_from_outside = |binding: &Access| {
        let to = region.trace[binding.value].pointer.as_ref();
        to.is_none_or(|to| matches!(region.atoms.get(to.base).kind, AtomKind::Opaque | AtomKind::Local(_)))
    };
    let is_viewed = |&id: &VarId| {
        let declared = &region.program[id];
        declared.reference
            && declared.holdings.copies
            && declared.makeup.is_const
            && region.source.span.contains(declared.span)
            && accesses(region, id).filter(|it| it.write).any(is_from_outside)
    };
    named_in_stages(region, layout).into_iter().filter(is_viewed).collect()
}
