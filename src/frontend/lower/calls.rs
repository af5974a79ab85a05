//! Calls, and how their arguments are passed.

use super::build::{self, barrier, made, sequence, unspecified};
use super::call_parts::{Call, Object, named_function};
use super::expr::constant;
use super::signature::Signature;
use super::types::{object_type, value_type};
use super::{Lowering, bytes, classes, lists, names, parts, standard};
use crate::frontend::clang::{Cursor, Trait, Ty};
use crate::frontend::link::VIRTUAL_SEPARATOR;
use crate::frontend::syntax::Node;
use crate::ir::{Barrier, Callee, Expr, ExprKind, Span, Type};
use clang_sys::*;

impl<'u> Lowering<'u> {
    pub(super) fn call(&mut self, node: &Node<'u>) -> Expr {
        let ty = node.ty();
        if named_function(node).is_some_and(|function| function.kind() == CXCursor_Constructor) {
            return match object_type(ty).is_scalar() {
                true => self.constructed_scalar(node),
                false => self.temporary(ty, node),
            };
        }
        let result = self.invoke(node);
        if result.is_place()
            || !classes::destruction_matters(ty)
            || matches!(result.kind, ExprKind::Assign { .. })
        {
            return result;
        }
        let result = result.written_as(node);
        self.temporary_with(ty, node.span, |_, place| vec![build::assign(place, result)])
    }

    /// A call that is not a constructor's. Nothing destroys the object that it returns.
    pub(super) fn invoke(&mut self, node: &Node<'u>) -> Expr {
        let Some(function) = named_function(node) else { return self.invoke_pointer(node) };
        if let Some(value) = self.algorithm_value(node) {
            return value;
        }
        let call = Call::new(node, function);
        if let Some(lowered) =
            self.built_in(&call).or_else(|| self.libc_call(&call)).or_else(|| self.library_call(&call))
        {
            return lowered;
        }
        let mut effects = Vec::new();
        let mut arguments = Vec::new();
        if let Some(object) = call.object {
            let Some(object) = self.object_place(object, function) else {
                return self.unknown("a method call", node);
            };
            let written = call.written_object().filter(|_| function.is_in_system_header());
            effects.extend(written.into_iter().flat_map(|it| self.named_members(&object, it.ty())));
            if (function.is_copy_assignment() || function.is_move_assignment())
                && let [source] = call.arguments.as_slice()
                && function.parent().is_some_and(|class| classes::copies_trivially(class.ty()))
            {
                return match function.parent().is_some_and(|class| class.has(Trait::Empty)) {
                    true => sequence(vec![self.address(source).statement()], object),
                    false => build::assign(object, self.value(source)),
                };
            }
            if let Some(class) =
                function.parent().filter(|_| function.kind() == CXCursor_Destructor && !function.is_virtual())
            {
                let (declaration, pointer) = self.store_hidden("destroyed", object.address());
                let effects = self.destroy(pointer.loaded().pointee(object_type(class.ty())), class.ty());
                let stmts = std::iter::once(declaration).chain(effects.into_iter().map(Expr::statement));
                return sequence(stmts.collect(), build::nothing(node.span));
            }
            if names::has_this(function) {
                arguments.push(object.address());
            } else {
                effects.push(object.statement());
            }
        }
        if names::has_this(function) && arguments.is_empty() {
            return self.unknown("a method call", node);
        }
        arguments.extend(self.arguments(function.ty(), Some(function), &call.arguments, node.span));
        bytes::heed_disguised_pointers(&call, &mut arguments);
        effects.extend(bytes::errno_in_words(&call).map(Expr::statement));
        let (ty, span) = (super::types::result_type(function), node.span);
        let special = self.reinterpreting_copy(&call).or_else(|| self.scanner_of_numbers(&call));
        let called = match special.or_else(|| self.virtual_callee(&call)) {
            Some(callee) => build::call(callee, arguments, ty, span),
            None => self.direct_call(function, arguments, ty, span),
        };
        sequence(effects, referred(called, function.ty()))
    }

    fn virtual_callee(&mut self, call: &Call<'_, 'u>) -> Option<Callee> {
        let is_dynamic =
            call.function.is_virtual() && (call.node.operator_call || call.node.cursor.is_dynamic_call());
        is_dynamic.then(|| self.dispatch(call.function))
    }

    pub(super) fn dispatch(&mut self, method: Cursor<'u>) -> Callee {
        let name = names::qualified_name(method);
        if method.is_in_system_header() {
            return Callee::unknown(name);
        }
        if method.has(Trait::HasBody) || method.template().is_none() && !method.is_defaulted() {
            self.symbol(method);
        }
        Callee::Virtual { name: format!("{name}{VIRTUAL_SEPARATOR}{}", method.usr()), overriders: Vec::new() }
    }

    pub(super) fn object_place(&mut self, object: Object<'_, 'u>, method: Cursor<'u>) -> Option<Expr> {
        match object {
            Object::Operand(operand) => Some(self.place(operand)),
            Object::Access(access) => self.object_of(access, method).map(|(place, _)| place),
        }
    }

    fn invoke_pointer(&mut self, node: &Node<'u>) -> Expr {
        let operands = node.operands();
        // `pointer->~T()` for a `T` that is no class.
        if operands.first().is_some_and(|callee| callee.cursor.has(Trait::Trivial)) {
            let effects = operands[0].stripped().operands().into_iter().map(|it| self.expr(it).statement());
            return sequence(effects.collect(), build::nothing(node.span));
        }
        if let Some(call) = self.call_through_method_pointer(node) {
            return call;
        }
        let signature = operands.first().map(|callee| callee.ty().pointee().unwrap_or(callee.ty()));
        let (Some(signature), [callee, arguments @ ..]) =
            (signature.filter(|ty| ty.is_function()), &operands[..])
        else {
            return self.unknown("a call through a pointer to a member", node);
        };
        let callee = match self.value(callee) {
            Expr { kind: ExprKind::Function(known), .. } => known,
            pointer => Callee::Pointer(pointer.into()),
        };
        let arguments = self.arguments(signature, None, arguments, node.span);
        referred(
            build::call(callee, arguments, signature.result().map_or(Type::Void, value_type), node.span),
            signature,
        )
    }

    pub(super) fn arguments(
        &mut self,
        signature: Ty<'u>,
        function: Option<Cursor<'u>>,
        arguments: &[&Node<'u>],
        span: Span,
    ) -> Vec<Expr> {
        let types = signature.parameters();
        let takes_copies = function.is_some_and(|function| {
            !self.frame.is_of_a_library
                && arguments.iter().any(|it| is_extreme(it))
                && self.only_copies_arguments(function)
        });
        let by_name =
            function.filter(|&it| self.cpp && it.is_in_system_header() && self.library_id(it).is_none());
        let is_by_name = by_name.is_some_and(standard::is_standard);
        let is_of_a_container =
            by_name.and_then(Cursor::parent).is_some_and(|it| parts::owns_storage(it.ty()));
        let pass = |(index, argument): (usize, &&Node<'u>)| {
            let ty = types.get(index).copied();
            if takes_copies && ty.is_some_and(Ty::is_reference) && is_extreme(argument) {
                let value = self.value(argument);
                return self.copied(value);
            }
            match ty {
                Some(ty) if is_by_name && argument.is_absent() => self.standard_default(argument, ty, span),
                Some(ty) if is_of_a_container && lists::is_a_view(ty) => self.viewed_memory(argument, ty),
                _ => self.pass(argument, ty),
            }
        };
        arguments.iter().enumerate().map(pass).collect()
    }

    /// A container's method cannot tell a scalar from its copy, unless it builds something that refers to it.
    fn only_copies_arguments(&mut self, function: Cursor<'u>) -> bool {
        let signature = Signature::of(function);
        signature.class.is_some_and(parts::owns_storage) && {
            let surveyed = self.survey(function);
            !surveyed.keeps_addresses && (surveyed.hooks.is_empty() || !signature.generic)
        }
    }

    pub(super) fn pass(&mut self, argument: &Node<'u>, parameter: Option<Ty<'u>>) -> Expr {
        if parameter.is_some_and(Ty::is_reference) { self.address(argument) } else { self.value(argument) }
    }

    /// The default arguments of the standard library are constants and empty objects.
    fn standard_default(&mut self, node: &Node<'u>, ty: Ty<'u>, span: Span) -> Expr {
        let lowered = value_type(node.ty());
        if lowered.is_scalar() || parts::family(node.ty()).is_some() {
            let written =
                node.cursor.parts().into_iter().flatten().map(|it| it.descendants().pop().unwrap_or(it));
            let is_null = { written }
                .any(|it| matches!(it.kind(), CXCursor_IntegerLiteral | CXCursor_CXXNullPtrLiteralExpr));
            let null = (is_null && lowered == Type::Pointer).then(|| build::int(0, lowered, span));
            let value = constant(node).or(null).unwrap_or(unspecified(Vec::new(), lowered, span));
            return if ty.is_reference() { self.address_of(value) } else { value };
        }
        self.pass(node, Some(ty))
    }

    fn built_in(&mut self, call: &Call<'_, 'u>) -> Option<Expr> {
        let name = call.function.name();
        let (ty, span) = (value_type(call.node.ty()), call.node.span);
        if name.starts_with("__sync_") || name.starts_with("__atomic_") || name.starts_with("__c11_atomic_") {
            let operands = call.arguments.iter().map(|argument| self.value(argument)).collect();
            return Some(barrier(Barrier::Atomic, operands, ty, span));
        }
        if let Some(lowered) = self.block_operation(call) {
            return Some(lowered);
        }
        match (name.strip_prefix("__builtin_")?, call.arguments.as_slice()) {
            ("launder", [pointer]) => Some(self.value(pointer)),
            ("is_constant_evaluated", []) => Some(build::int(0, ty, span)),
            ("constant_p", _) if self.frame.is_of_a_library => Some(build::int(0, ty, span)),
            ("expect" | "expect_with_probability" | "assume_aligned", [value, hints @ ..]) => {
                let hints = hints.iter().map(|hint| self.value(hint)).filter(|hint| hint.as_int().is_none());
                let hints = hints.map(Expr::statement).collect();
                Some(sequence(hints, made(ExprKind::Cast(self.value(value).into()), ty, span)))
            }
            ("constant_p" | "object_size" | "dynamic_object_size" | "classify_type" | "assume", _) => {
                Some(unspecified(Vec::new(), ty, span))
            }
            (
                "inf" | "inff" | "infl" | "huge_val" | "huge_valf" | "huge_vall" | "nan" | "nanf" | "nanl",
                _,
            ) => constant(call.node),
            ("addressof", [object]) => Some(self.address(object)),
            _ => None,
        }
    }
}

fn is_extreme(argument: &Node<'_>) -> bool {
    let call = argument.stripped();
    let chooses =
        |it: Cursor<'_>| matches!(it.name().as_str(), "min" | "max" | "clamp") && standard::is_standard(it);
    call.kind == CXCursor_CallExpr && parts::is_number(call.ty()) && named_function(call).is_some_and(chooses)
}

/// What a call stands for: the object, if it returns a reference.
pub fn referred(call: Expr, signature: Ty<'_>) -> Expr {
    match signature.result().filter(|result| result.is_reference()).map(Ty::without_reference) {
        Some(referred) if !referred.is_function() => call.pointee(object_type(referred)),
        _ => call,
    }
}
