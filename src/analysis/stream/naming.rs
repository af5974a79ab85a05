//! Which part of a region a place lies in, and which variables its stages name.

use super::layout::Layout;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AtomId, AtomKind};
use crate::ir::{Callee, ExprKind, Node, Program, Span, UnitId, VarId};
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

/// See [`crate::facts::Pipeline::open_names`].
pub fn open_to_lookup(program: &Program, unit: UnitId) -> Vec<String> {
    let mut found = Vec::new();
    for function in program.functions.iter().filter(|it| it.unit == unit && it.instantiated) {
        Node::Stmt(&function.body).each_expr(&mut |expr| {
            let ExprKind::Call { callee: Callee::Defined(id), .. } = expr.kind else { return };
            let (callee, name) = (&program[id], program[id].name.rsplit("::").next().unwrap_or_default());
            let is_free =
                callee.record.is_none() && callee.enclosing.is_none() && !name.starts_with("operator");
            let mut parameters = callee.parameters.iter().map(|&it| &program[it].makeup);
            found.extend(
                (is_free && parameters.any(|it| it.library_class.is_some())).then(|| name.to_owned()),
            );
        });
    }
    found.into_iter().unique().collect()
}
