//! Turns the reference that `std::min`, `std::max` or `std::clamp` returns into its value.

use super::system_function;
use crate::ir::{BY_REFERENCE, Callee, Expr, ExprKind, StmtKind, Type};

/// Whether the pointer is the result of such a call on operands of this type.
pub fn is_extreme(pointer: &Expr, ty: Type) -> bool {
    fn points_at(address: &Expr, ty: Type) -> bool {
        match &address.kind {
            ExprKind::Sequence(_, last) => points_at(last, ty),
            kind => matches!(kind, ExprKind::AddressOf(place) if place.ty == ty),
        }
    }
    matches!(&pointer.kind, ExprKind::Call { callee: Callee::External { name, .. }, arguments }
        if name.ends_with(BY_REFERENCE) && arguments.iter().all(|it| points_at(it, ty)))
}

/// The call that gives the value which `pointer`, such a call, points at.
pub fn by_value(pointer: ExprKind, ty: Type) -> ExprKind {
    match pointer {
        ExprKind::Call { callee: Callee::External { name, .. }, arguments } => ExprKind::Call {
            callee: system_function(name.trim_end_matches(BY_REFERENCE), &[]),
            arguments: arguments.into_iter().map(|address| operand_value(address, ty)).collect(),
        },
        other => other,
    }
}

fn operand_value(mut address: Expr, ty: Type) -> Expr {
    if let ExprKind::Sequence(stmts, _) = &mut address.kind
        && let [declaration] = stmts.as_mut_slice()
        && let StmtKind::Declare(_, initializers) = &mut declaration.kind
        && let [Expr { kind: ExprKind::Assign { .. }, .. }] = initializers.as_slice()
        && let Some(Expr { kind: ExprKind::Assign { value, .. }, .. }) = initializers.pop()
    {
        return *value;
    }
    match address.kind {
        ExprKind::AddressOf(place) => place.loaded(),
        _ => address.pointee(ty).loaded(),
    }
}
