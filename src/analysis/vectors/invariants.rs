//! What a loop with lanes loads in every iteration, and may load once before it.

use crate::analysis::control::sole_start;
use crate::analysis::sites::Site;
use crate::analysis::syntax;
use crate::analysis::whole::{Library, Whole};
use crate::facts::{Invariant, Invariants};
use crate::ir::{BinaryOp, ContainerPart, Expr, ExprKind, Loop, Node, Quote, StmtKind, Type, VarId};
use itertools::Itertools;
use std::ops::Range;

/// Each takes a line and a register.
const MOST_LOADS: usize = 12;

pub fn of(whole: &Whole, site: &Site) -> Option<Invariants> {
    let looped = site.source;
    let entry = entry(whole, looped)
        .filter(|_| whole.is_typed_strictly(site.function) && stores_only_reals(whole, looped))?;
    let own = [syntax::assigned_variables(looped), syntax::declared_variables(looped)].concat();
    let mut finder = Finder { whole, site, own, found: Vec::new(), may_have_left: false };
    finder.visit(Node::Stmt(&looped.body), true);
    let texts =
        finder.found.iter().filter(|it| it.is_certain).map(|it| (&it.written, it.is_a_container)).unique();
    let load = |(written, is_a_container): (&Quote, bool)| {
        let uses =
            finder.found.iter().filter(|it| it.written == *written && it.is_a_container == is_a_container);
        Invariant {
            written: written.clone(),
            is_a_container,
            uses: uses.map(|it| it.bytes.clone()).unique().collect(),
        }
    };
    let loads = texts.map(load).collect_vec();
    (1..=MOST_LOADS).contains(&loads.len()).then_some(Invariants { entry, loads })
}

fn entry(whole: &Whole, looped: &Loop) -> Option<(Quote, BinaryOp, Quote)> {
    let (program, index) = (whole.program, syntax::target(looped.step.as_ref()?)?.as_variable()?);
    let start = sole_start(looped.init.as_ref()?, index)?;
    let (op, bound) = syntax::test_of(looped.condition.as_ref()?, index)?;
    // Without the index, a negative bound must still compare as it did.
    let is_signed = |it: &Expr| matches!(it.ty, Type::Int { signed: true, .. });
    let compares_alike = start.as_written().ty == program[index].ty
        || matches!(start.without_casts().kind, ExprKind::Int(0..=0x7fff))
            && (is_signed(bound) || !is_signed(bound.as_written()));
    let mut has_effects = false;
    for part in [start, bound] {
        Node::Expr(part).each_expr(&mut |it| {
            has_effects |= syntax::target(it).is_some() || matches!(it.kind, ExprKind::Call { .. })
        });
    }
    (compares_alike && !has_effects).then_some((program.quote(start)?, op, program.quote(bound)?))
}

/// So no address or whole number in memory changes while it runs.
fn stores_only_reals(whole: &Whole, looped: &Loop) -> bool {
    let mut only_reals = true;
    whole.each_expr_reached(looped.repeated(), &mut |expr| {
        only_reals &= match (&expr.kind, syntax::target(expr)) {
            (_, Some(target)) => {
                target.ty.is_floating() || target.as_variable().is_some_and(|it| whole.is_out_of_reach(it))
            }
            (ExprKind::Call { callee, arguments }, _) => {
                whole.calls.targets(expr).is_some() || whole.library_call(callee, arguments) == Library::Pure
            }
            (kind, _) => !matches!(kind, ExprKind::Barrier(..)),
        }
    });
    only_reals
}

struct Use {
    written: Quote,
    is_a_container: bool,
    bytes: Range<usize>,
    /// The first iteration surely gets here.
    is_certain: bool,
}

struct Finder<'a, 'p> {
    whole: &'a Whole<'p>,
    site: &'a Site<'p>,
    /// The variables that the loop declares or changes.
    own: Vec<VarId>,
    found: Vec<Use>,
    may_have_left: bool,
}

impl Finder<'_, '_> {
    fn visit(&mut self, node: Node, is_certain: bool) {
        let branches = match node {
            Node::Stmt(stmt) => {
                self.may_have_left |=
                    matches!(stmt.kind, StmtKind::Continue | StmtKind::Break | StmtKind::Goto(_));
                matches!(stmt.kind, StmtKind::If(..) | StmtKind::Switch(..) | StmtKind::Loop(_))
            }
            Node::Expr(expr) => {
                if let Some((bytes, written, is_a_container)) = self.invariant(expr) {
                    self.found.push(Use {
                        written,
                        is_a_container,
                        bytes,
                        is_certain: is_certain && !self.may_have_left,
                    });
                    // The subscript may hold more.
                    if let ExprKind::Deref(pointer) = &expr.kind
                        && let ExprKind::Offset { index, .. } = &pointer.kind
                    {
                        self.visit(Node::Expr(index), is_certain);
                    }
                    return;
                }
                matches!(
                    expr.kind,
                    ExprKind::Logical(..) | ExprKind::Conditional(..) | ExprKind::Unspecified(_)
                )
            }
        };
        // Only the test of a branch runs surely.
        let mut is_first = true;
        node.each_child(&mut |child| {
            self.visit(child, is_certain && (std::mem::take(&mut is_first) || !branches))
        });
    }

    fn invariant(&self, expr: &Expr) -> Option<(Range<usize>, Quote, bool)> {
        let program = self.whole.program;
        let found = match &expr.kind {
            ExprKind::Deref(pointer) => {
                let ExprKind::Offset { pointer, index, .. } = &pointer.kind else { return None };
                let ExprKind::Container(ContainerPart::Data, object) = &pointer.kind else { return None };
                let is_plain = self.is_steady(object) && !matches!(object.kind, ExprKind::Cast(_));
                // In `v.data()[i]`, more than the container stands before the subscript.
                let is_the_object = |it: &Range<usize>| {
                    it.end == object.span.end as usize && it.end < index.span.start as usize
                };
                let (bytes, written) =
                    program.subscripted(expr).filter(|(it, _)| is_plain && is_the_object(it))?;
                (bytes, written, true)
            }
            ExprKind::Load(place) => {
                let is_in_memory = match &place.kind {
                    ExprKind::Field(_, field) => field.bit_field_run.is_none(),
                    kind => matches!(kind, ExprKind::Deref(_)),
                };
                let is_an_address = expr.ty == Type::Pointer || matches!(expr.ty, Type::Int { .. });
                (
                    expr.span.range(),
                    program.quote(expr).filter(|_| is_in_memory && is_an_address && self.is_steady(expr))?,
                    false,
                )
            }
            _ => return None,
        };
        let is_written_here = self.site.source.body.span.contains(expr.span)
            && !program.is_in_a_macro_call(&program[self.site.function], expr.span);
        is_written_here.then_some(found)
    }

    fn is_steady(&self, value: &Expr) -> bool {
        let mut is_steady = true;
        Node::Expr(value).each_expr(&mut |it| {
            is_steady &= !it.ty.uses_reals()
                && syntax::target(it).is_none()
                && !matches!(
                    it.kind,
                    ExprKind::Call { .. } | ExprKind::Sequence(..) | ExprKind::Unspecified(_)
                )
                && it.as_variable().is_none_or(|it| !self.own.contains(&it))
        });
        is_steady
    }
}
