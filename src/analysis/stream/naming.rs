//! Which part of a region a place lies in, and which variables its stages name.

use super::layout::Layout;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AtomId, AtomKind};
use crate::ir::{Node, Span, VarId};
use itertools::Itertools;

/// The source is segment 0, and each stage the next.
pub fn segment_of(layout: &Layout, place: Span) -> usize {
    layout.segments.iter().position(|segment| segment.stmt.span.contains(place)).map_or(0, |stage| stage + 1)
}

/// The variable, of the loop or older, that an address lies in.
fn variable_at(region: &LoopRegion, base: AtomId) -> Option<VarId> {
    match region.atoms.get(region.atoms.owner(base)).kind {
        AtomKind::Object(variable) | AtomKind::Local(Some(variable)) => Some(variable),
        _ => None,
    }
}

pub fn variable_of(region: &LoopRegion, access: &Access) -> Option<VarId> {
    variable_at(region, access.location.base)
}

/// The variables that the stages name and do not declare.
pub fn named_in_stages(region: &LoopRegion, layout: &Layout) -> Vec<VarId> {
    let mut named = Vec::new();
    for segment in &layout.segments {
        Node::Stmt(segment.stmt).each_expr(&mut |expr| named.extend(expr.as_variable()));
    }
    named.into_iter().unique().filter(|&id| segment_of(layout, region.program[id].span) == 0).collect()
}
