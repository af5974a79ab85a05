//! The start, the step and the init of a header.

use super::FROM_A_MACRO;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::Phase;
use crate::analysis::syntax;
use crate::facts::Expression;
use crate::ir::{BinaryOp, Expr, ExprKind, Node, Quote, Stmt, StmtKind, Type, VarId};

/// OpenMP takes only `i = start`, and may read the start from a thread's copies.
pub fn is_plain_start(region: &LoopRegion, index: VarId, start: &Expr) -> bool {
    let writes = region.trace.accesses.iter().filter(|access| access.write && access.phase != Phase::Init);
    let mut written = writes.filter_map(|write| region.trace.variable(write.location.base));
    region.program.has_plain_init(region.source, index, start)
        && !written.any(|variable| syntax::mentions(Node::Expr(start), variable))
}

/// The `c` of `i += c`, `i -= c`, `i++` or `i = i + c`.
pub fn step_amount(step: &Expr, index: VarId) -> Option<&Expr> {
    let amount = match &step.kind {
        ExprKind::Update { op: BinaryOp::Add | BinaryOp::Sub, value, .. } => value,
        ExprKind::Assign { value, .. } => match &value.kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, own, amount)
            | ExprKind::Offset { pointer: own, index: amount, .. }
                if syntax::is_value_of(own, index) =>
            {
                amount
            }
            ExprKind::Binary(BinaryOp::Add, amount, own) if syntax::is_value_of(own, index) => amount,
            _ => return None,
        },
        _ => return None,
    };
    amount.ty.is_integer().then_some(amount)
}

/// The `a` of an init that is just `i = a` or `T i = a`.
pub fn sole_start(init: &Stmt, index: VarId) -> Option<&Expr> {
    let assignment = match &syntax::flattened(init).as_slice() {
        [Stmt { kind: StmtKind::Expr(assignment), .. }] => assignment,
        [Stmt { kind: StmtKind::Declare(_, initializers), .. }] if initializers.len() == 1 => {
            &initializers[0]
        }
        _ => return None,
    };
    match &assignment.kind {
        ExprKind::Assign { target, value } if target.as_variable() == Some(index) => Some(value),
        _ => None,
    }
}

pub fn quote(region: &LoopRegion, expr: &Expr) -> Result<Quote, &'static str> {
    region.program.quote(expr).ok_or(FROM_A_MACRO)
}

/// As it is written, and so without its implicit conversion.
pub fn written(region: &LoopRegion, expr: &Expr) -> Result<Expression, &'static str> {
    match expr.kind {
        ExprKind::Int(value)
            if value.abs() < 1 << 31 && region.program.is_written_as(expr.span, &value.to_string()) =>
        {
            Ok(Expression::Int(value))
        }
        _ => quote(region, expr).map(Expression::Quote),
    }
}

/// The start as the index holds it. The tree has no trace of the type that a constant is written in.
pub fn converted_start(region: &LoopRegion, start: &Expr) -> Result<Expression, &'static str> {
    let value = written(region, start)?;
    let is_harmless = match (&value, &start.kind) {
        _ if !start.ty.is_integer() => true,
        (&Expression::Int(literal), _) => literal >= 0 || start.ty == Type::INT,
        (_, ExprKind::Int(_)) => false,
        _ => start.as_written().ty == start.ty && !matches!(start.without_casts().kind, ExprKind::Int(_)),
    };
    Ok(if is_harmless { value } else { value.cast(start.ty) })
}

/// The bound with the value that the test sees, and in a type that makes the bare index compare as the `tested`
/// side does.
pub fn converted_bound(
    region: &LoopRegion,
    bound: &Expr,
    tested: &Expr,
    index: Type,
) -> Result<Expression, &'static str> {
    let value = written(region, bound)?;
    let keeps_its_value = match bound.kind {
        ExprKind::Int(constant) => constant < 1 << 31 || matches!(bound.ty, Type::Int { signed: true, .. }),
        _ => bound.ty.holds(bound.as_written().ty),
    };
    let keeps_the_type = tested.as_written().ty.common(Type::INT) == index.common(Type::INT);
    // The lead of `i + 1 < n` is taken off the bound, in the bound's own type.
    let has_room = !matches!(tested.kind, ExprKind::Binary(..))
        || match bound.kind {
            ExprKind::Int(_) => matches!(value, Expression::Int(_)) || bound.ty == Type::INT,
            _ => bound.as_written().ty.common(Type::INT) == bound.ty,
        };
    Ok(if keeps_its_value && keeps_the_type && has_room || !index.is_integer() {
        value
    } else {
        value.cast(bound.ty)
    })
}

pub fn init_statement(region: &LoopRegion) -> Result<Option<Quote>, &'static str> {
    region
        .source
        .init
        .as_ref()
        .map(|init| region.program.quote_statement(init).ok_or(FROM_A_MACRO))
        .transpose()
}
