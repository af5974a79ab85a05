//! Which part of a region a place lies in, and which variables its stages name.

use super::layout::Layout;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AtomId, AtomKind};
use crate::ir::{Callee, Expr, ExprKind, Node, Program, Span, UnitId, VarId};
use itertools::Itertools;

/// The source is segment 0, and each stage the next.
pub fn segment_of(layout: &Layout, place: Span) -> usize {
    layout.segments.iter().position(|segment| segment.span.contains(place)).map_or(0, |stage| stage + 1)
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

/// Where the lambdas that are written in some code name variables that they share with the region.
pub fn captures_in<'p>(region: &LoopRegion<'p>, code: Span) -> impl Iterator<Item = &'p Expr> + use<'p> {
    let (program, mut found) = (region.program, Vec::new());
    let is_shared = |id: VarId| !program[id].hidden && program[id].owner() == Some(region.function);
    for lambda in program.functions.iter().filter(|it| it.enclosing.is_some() && code.contains(it.span)) {
        Node::Stmt(&lambda.body)
            .each_expr(&mut |expr| found.extend(expr.as_variable().is_some_and(is_shared).then_some(expr)));
    }
    found.into_iter()
}

/// The variables that the stages name and do not declare.
pub fn named_in_stages(region: &LoopRegion, layout: &Layout) -> Vec<VarId> {
    let mut named = Vec::new();
    for stage in layout.segments.iter().flat_map(|segment| segment.stmts) {
        Node::Stmt(stage).each_expr(&mut |expr| named.extend(expr.as_variable()));
        named.extend(captures_in(region, stage.span).filter_map(Expr::as_variable));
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
