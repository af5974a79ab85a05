//! Pointers to methods. One is held to be a struct that starts with the function's address, as it is where the method is
//! not virtual and `this` need not move.

use super::Lowering;
use super::build::{self, made};
use super::calls::referred;
use super::types::{object_type, value_type};
use crate::frontend::syntax::Node;
use crate::ir::{Callee, Expr, ExprKind, Field, METHOD_POINTER, Type};
use clang_sys::*;

impl<'u> Lowering<'u> {
    /// For `&Class::method`.
    pub(super) fn pointer_to_method(&mut self, node: &Node<'u>, name: &Node<'u>) -> Option<Expr> {
        let is_plain = node.ty().method().is_some()
            && name.cursor.referenced().is_some_and(|it| !it.is_virtual() && !it.is_in_system_header());
        let function =
            is_plain.then(|| self.value(name)).filter(|it| matches!(it.kind, ExprKind::Function(_)))?;
        Some(made(ExprKind::Compound(vec![(0, function)]), object_type(node.ty()), node.span))
    }

    /// For `(object.*pointer)(...)` and `(object->*pointer)(...)`.
    pub(super) fn call_through_method_pointer(&mut self, node: &Node<'u>) -> Option<Expr> {
        let operands = node.operands();
        let (bound, arguments) = operands.split_first()?;
        let bound = Some(bound.stripped()).filter(|it| it.kind == CXCursor_BinaryOperator)?;
        let [object, pointer] = bound.children.as_slice() else { return None };
        let signature = pointer.ty().method()?;
        let this = match bound.cursor.binary_operator() {
            CXBinaryOperator_PtrMemD => self.place(object).address(),
            CXBinaryOperator_PtrMemI => self.value(object),
            _ => return None,
        };
        let address = ExprKind::Field(self.place(pointer).into(), Field::unnamed(METHOD_POINTER.into(), 0));
        let function = made(address, Type::Pointer, pointer.span).loaded();
        let arguments =
            std::iter::once(this).chain(self.arguments(signature, None, arguments, node.span)).collect();
        let result = signature.result().map_or(Type::Void, value_type);
        Some(referred(build::call(Callee::Pointer(function.into()), arguments, result, node.span), signature))
    }
}
