//! The statements that mean the same for each lane of a vector as they do for numbers.

use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, Type, UnaryOp};

pub fn lane_bytes(stmt: &Stmt) -> Option<u64> {
    let StmtKind::Expr(expr) = &stmt.kind else { return None };
    let (value, ty) = match &expr.kind {
        ExprKind::Assign { target, value } => (value, target.ty),
        ExprKind::Update { target, value, computed, .. } if *computed == target.ty => (value, target.ty),
        _ => return None,
    };
    (matches!(ty, Type::Float { bits: 32 | 64 }) && is_arithmetic(value, ty)).then(|| ty.size())?
}

fn is_arithmetic(value: &Expr, ty: Type) -> bool {
    use BinaryOp::*;
    value.ty == ty
        && match &value.kind {
            ExprKind::Load(_) | ExprKind::Float(_) => true,
            // A vector takes a whole number only if that converts without loss.
            ExprKind::Cast(inner) => matches!(inner.kind, ExprKind::Int(-0xffff..=0xffff)),
            ExprKind::Unary(UnaryOp::Negate, inner) => is_arithmetic(inner, ty),
            ExprKind::Binary(Add | Sub | Mul | Div, a, b) => is_arithmetic(a, ty) && is_arithmetic(b, ty),
            _ => false,
        }
}
