//! The built-in operators.

use super::Lowering;
use super::build::{self, INT, barrier, int, made, sequence, unspecified};
use super::expr::{constant, ordered_access};
use super::types::{object_type, value_type};
use crate::frontend::clang::Ty;
use crate::frontend::syntax::Node;
use crate::ir::{BinaryOp, Expr, ExprKind, LogicalOp, METHOD_POINTER, Stride, Type, UnaryOp};
use clang_sys::*;

fn operation(kind: CXBinaryOperatorKind) -> Option<BinaryOp> {
    Some(match kind {
        CXBinaryOperator_Add | CXBinaryOperator_AddAssign => BinaryOp::Add,
        CXBinaryOperator_Sub | CXBinaryOperator_SubAssign => BinaryOp::Sub,
        CXBinaryOperator_Mul | CXBinaryOperator_MulAssign => BinaryOp::Mul,
        CXBinaryOperator_Div | CXBinaryOperator_DivAssign => BinaryOp::Div,
        CXBinaryOperator_Rem | CXBinaryOperator_RemAssign => BinaryOp::Rem,
        CXBinaryOperator_Shl | CXBinaryOperator_ShlAssign => BinaryOp::Shl,
        CXBinaryOperator_Shr | CXBinaryOperator_ShrAssign => BinaryOp::Shr,
        CXBinaryOperator_And | CXBinaryOperator_AndAssign => BinaryOp::BitAnd,
        CXBinaryOperator_Or | CXBinaryOperator_OrAssign => BinaryOp::BitOr,
        CXBinaryOperator_Xor | CXBinaryOperator_XorAssign => BinaryOp::BitXor,
        CXBinaryOperator_LT => BinaryOp::Lt,
        CXBinaryOperator_LE => BinaryOp::Le,
        CXBinaryOperator_GT => BinaryOp::Gt,
        CXBinaryOperator_GE => BinaryOp::Ge,
        CXBinaryOperator_EQ => BinaryOp::Eq,
        CXBinaryOperator_NE => BinaryOp::Ne,
        _ => return None,
    })
}

fn promoted(ty: Type) -> Type {
    match ty {
        Type::Bool | Type::Int { bits: ..32, .. } => INT,
        other => other,
    }
}

/// `target op= value`. Clang has already converted `value` to the type of the arithmetic, except for a
/// shift, and for a real value beside a complex target.
pub fn update(op: BinaryOp, target: Expr, value: Expr, stride: Stride, postfix: bool) -> Expr {
    let (ty, span) = (target.ty, target.span);
    let computed = match (ty, value.ty, op) {
        (Type::Complex { bits }, Type::Float { bits: other }, _) => Type::Complex { bits: bits.max(other) },
        (Type::Pointer, ..) | (_, _, BinaryOp::Shl | BinaryOp::Shr) => promoted(ty),
        (_, converted, _) => converted,
    };
    let value = if matches!(computed, Type::Complex { .. }) { value.converted(computed) } else { value };
    let stride = (ty == Type::Pointer).then_some(stride);
    made(
        ExprKind::Update { op, target: target.into(), value: value.into(), computed, stride, postfix },
        ty,
        span,
    )
}

/// `++` or `--`.
pub fn step(op: BinaryOp, target: Expr, stride: Stride, postfix: bool) -> Expr {
    let one = match promoted(target.ty) {
        ty @ Type::Float { .. } => made(ExprKind::Float(1.0), ty, target.span),
        Type::Pointer => int(1, INT, target.span),
        ty => int(1, INT, target.span).converted(ty),
    };
    update(op, target, one, stride, postfix)
}

impl<'u> Lowering<'u> {
    pub(super) fn subscript(&mut self, node: &Node<'u>) -> Expr {
        let [first, second] = node.children.as_slice() else { return self.unknown("a subscript", node) };
        let (pointer, index) = if first.ty().pointee().is_some() { (first, second) } else { (second, first) };
        let Some(element) = pointer.ty().pointee() else {
            let Some(lane) = node.ty().size().filter(|_| self.frame.is_of_a_library) else {
                return self.unknown("a lane of a SIMD vector", node);
            };
            return self
                .address(first)
                .offset(self.value(second), build::bytes(lane))
                .pointee(object_type(node.ty()));
        };
        let stride = self.size_as_stride(element);
        let address = self.value(pointer).offset(self.value(index), stride);
        Expr { span: node.span, ..address }.pointee(object_type(element))
    }

    pub(super) fn unary(&mut self, node: &Node<'u>) -> Expr {
        let Some(operand) = node.last_operand() else { return self.unknown("an operator", node) };
        let (kind, ty) = (node.cursor.unary_operator(), value_type(node.ty()));
        match kind {
            CXUnaryOperator_AddrOf if node.ty().kind() == CXType_MemberPointer => {
                self.pointer_to_method(node, operand).unwrap_or_else(|| {
                    self.unknown(
                        if node.ty().method().is_some() { METHOD_POINTER } else { "a pointer to a member" },
                        node,
                    )
                })
            }
            CXUnaryOperator_AddrOf => self.address(operand),
            CXUnaryOperator_Deref => match operand.ty().pointee().filter(|pointee| !pointee.is_function()) {
                Some(pointee) => self.value(operand).pointee(object_type(pointee)),
                None => self.value(operand),
            },
            CXUnaryOperator_PreInc
            | CXUnaryOperator_PostInc
            | CXUnaryOperator_PreDec
            | CXUnaryOperator_PostDec => {
                let up = matches!(kind, CXUnaryOperator_PreInc | CXUnaryOperator_PostInc);
                let postfix = matches!(kind, CXUnaryOperator_PostInc | CXUnaryOperator_PostDec);
                let (target, stride) = (self.place(operand), self.stride_of(operand.ty()));
                match ordered_access(operand) {
                    Some(why) => barrier(why, vec![target.address()], ty, node.span),
                    None => step(if up { BinaryOp::Add } else { BinaryOp::Sub }, target, stride, postfix),
                }
            }
            CXUnaryOperator_Real | CXUnaryOperator_Imag => self.complex_part(node, operand),
            CXUnaryOperator_Plus | CXUnaryOperator_Minus | CXUnaryOperator_Not | CXUnaryOperator_LNot => {
                let value = self.value(operand);
                let folded =
                    matches!(value.kind, ExprKind::Int(_) | ExprKind::Float(_)).then(|| constant(node));
                folded.flatten().unwrap_or_else(|| arithmetic_unary(kind, value, ty))
            }
            _ => self.unknown("an operator", node),
        }
    }

    fn complex_part(&mut self, node: &Node<'u>, operand: &Node<'u>) -> Expr {
        let (whole, ty) = (self.expr(operand), value_type(node.ty()));
        match ty.size() {
            Some(size) if whole.is_place() && whole.ty != ty => {
                let index = i128::from(node.cursor.unary_operator() == CXUnaryOperator_Imag);
                whole.address().offset(int(index, INT, node.span), build::bytes(size)).pointee(ty)
            }
            _ if whole.ty == ty && node.cursor.unary_operator() == CXUnaryOperator_Real => whole,
            _ => unspecified(vec![self.read(whole, operand)], ty, node.span),
        }
    }

    pub(super) fn binary(&mut self, node: &Node<'u>) -> Expr {
        let [left, right] = node.children.as_slice() else { return self.unknown("an operator", node) };
        let (kind, ty) = (node.cursor.binary_operator(), value_type(node.ty()));
        if kind == CXBinaryOperator_Assign || node.kind == CXCursor_CompoundAssignOperator {
            return self.assignment(operation(kind), left, right);
        }
        if kind == CXBinaryOperator_Comma {
            let first = self.discarded(left).statement();
            let last = self.expr(right);
            let keeps_place =
                self.cpp && ordered_access(right).is_none() && !right.stripped().ty().is_array();
            return sequence(vec![first], if keeps_place { last } else { self.read(last, right) });
        }
        if matches!(kind, CXBinaryOperator_PtrMemD | CXBinaryOperator_PtrMemI) {
            return self.unknown("a pointer to a member", node);
        }
        let (a, b) = (self.value(left), self.value(right));
        if let Some(folded) =
            a.as_int().and(b.as_int()).filter(|_| ty.is_integer()).and_then(|_| constant(node))
        {
            return folded;
        }
        let logical = |op, a: Expr, b: Expr| made(ExprKind::Logical(op, a.into(), b.into()), ty, node.span);
        match (kind, operation(kind)) {
            (CXBinaryOperator_LAnd, _) => logical(LogicalOp::And, a, b),
            (CXBinaryOperator_LOr, _) => logical(LogicalOp::Or, a, b),
            (_, Some(op)) if a.ty.is_scalar() && b.ty.is_scalar() => {
                let pointer = if a.ty == Type::Pointer { left.ty() } else { right.ty() };
                self.arithmetic(op, a, b, pointer, ty)
            }
            _ => unspecified(vec![a, b], ty, node.span),
        }
    }

    /// An operation on scalars. `pointer` is the type of the operand that is one, if any is.
    pub(super) fn arithmetic(&self, op: BinaryOp, a: Expr, b: Expr, pointer: Ty<'u>, ty: Type) -> Expr {
        let span = a.span;
        match (op, a.ty, b.ty) {
            (BinaryOp::Sub, Type::Pointer, Type::Pointer) => made(
                ExprKind::Distance { left: a.into(), right: b.into(), stride: self.stride_of(pointer) },
                ty,
                span,
            ),
            (BinaryOp::Sub, Type::Pointer, _) => a.offset(b.negated_index(), self.stride_of(pointer)),
            (BinaryOp::Add, Type::Pointer, _) => a.offset(b, self.stride_of(pointer)),
            (BinaryOp::Add, _, Type::Pointer) => b.offset(a, self.stride_of(pointer)),
            (_, complex @ Type::Complex { .. }, _) | (_, _, complex @ Type::Complex { .. }) => {
                build::binary(op, a.converted(complex), b.converted(complex), ty)
            }
            _ => build::binary(op, a, b, ty),
        }
    }

    /// `=`, or with `op` a compound assignment.
    fn assignment(&mut self, op: Option<BinaryOp>, left: &Node<'u>, right: &Node<'u>) -> Expr {
        let target = self.place(left);
        let value = if op.is_some() { self.value(right) } else { self.value_as(right, left.ty()) };
        let (ty, span) = (target.ty, target.span);
        match (ordered_access(left), op) {
            (Some(why), _) => barrier(why, vec![target.address(), value], ty, span),
            // No array can be assigned to, so this is a pointer whose type was taken from an array parameter.
            _ if !ty.is_scalar() && left.ty().is_array() => build::not_understood(
                "a pointer that libclang shows as an array",
                vec![target.address(), value],
                ty,
                span,
            ),
            (None, Some(op)) => update(op, target, value, self.stride_of(left.ty()), false),
            (None, None) => build::assign(target, value),
        }
    }
}

fn arithmetic_unary(kind: CXUnaryOperatorKind, value: Expr, ty: Type) -> Expr {
    let span = value.span;
    let kind = match (kind, value.kind) {
        // C++20 writes `it != end` as `!(it == end)`.
        (CXUnaryOperator_LNot, ExprKind::Binary(BinaryOp::Eq, a, b)) if a.ty == Type::Pointer => {
            ExprKind::Binary(BinaryOp::Ne, a, b)
        }
        (kind, operand) => {
            let operand = Box::new(Expr { kind: operand, ..value });
            match kind {
                _ if !ty.is_scalar() => ExprKind::Unspecified(vec![*operand]),
                CXUnaryOperator_Plus => ExprKind::Cast(operand),
                CXUnaryOperator_Minus => ExprKind::Unary(UnaryOp::Negate, operand),
                CXUnaryOperator_Not => ExprKind::Unary(UnaryOp::Complement, operand),
                _ => ExprKind::Unary(UnaryOp::Not, operand),
            }
        }
    };
    made(kind, ty, span)
}
