//! `std::min`, `std::max` and `std::clamp` on scalars. They return a reference to one of their arguments.
//! Where that is read at once, which is nearly everywhere, they take and give values, and so no address.

use super::Lowering;
use super::build::{self, made, sequence, system_function};
use super::call_parts::Call;
use super::expr::ordered_access;
use super::types::value_type;
use crate::frontend::syntax::Node;
use crate::ir::{BY_REFERENCE, Expr, ExprKind, Type};

impl<'u> Lowering<'u> {
    /// The place that the call refers to. It gives `None` only before it has lowered any operand.
    pub(super) fn extreme(&mut self, call: &Call<'_, 'u>, name: &str) -> Option<Expr> {
        let (ty, span) = (value_type(call.node.ty()), call.node.span);
        let is_operand = |node: &&Node<'u>| !node.ty().is_record() && node.ty().is_like(call.node.ty());
        if !ty.is_scalar() || call.arguments.len() < 2 || !call.arguments.iter().all(is_operand) {
            return None;
        }
        // An enumeration may have a `<` of its own.
        if call.node.ty().kind() == clang_sys::CXType_Enum && !self.survey(call.function).hooks.is_empty() {
            return None;
        }
        let addresses = call.arguments.iter().map(|operand| self.bound_operand(operand)).collect();
        let callee = system_function(format!("{name}{BY_REFERENCE}"), &[]);
        Some(build::call(callee, addresses, Type::Pointer, span).pointee(ty))
    }

    /// An address in one of the forms that [`operand_value`] undoes.
    fn bound_operand(&mut self, operand: &Node<'u>) -> Expr {
        let lowered = self.expr(operand);
        let is_constant = lowered.as_variable().is_some_and(|it| self.constants.contains_key(&it));
        if lowered.is_place() && !is_constant && ordered_access(operand).is_none() {
            return made(ExprKind::AddressOf(lowered.into()), Type::Pointer, operand.span);
        }
        let value = self.read(lowered, operand);
        self.copied(value)
    }

    /// The address of a temporary that holds the value.
    pub(super) fn copied(&mut self, value: Expr) -> Expr {
        let (declaration, place) = self.store_hidden("temporary", value);
        sequence(vec![declaration], place.address())
    }
}
