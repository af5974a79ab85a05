//! Calls, and how their arguments are passed.

use super::build::{self, barrier, made, not_understood, sequence, unspecified};
use super::call_parts::{Call, Object, named_function};
use super::expr::constant;
use super::hooks::Signature;
use super::types::{object_type, value_type};
use super::{Lowering, bytes, classes, functions, names, parts, standard};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::link::VIRTUAL_SEPARATOR;
use crate::frontend::syntax::Node;
use crate::ir::{Barrier, Callee, Expr, ExprKind, Occasion, Span, Type};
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
        let call = Call::new(node, function);
        if let Some(lowered) = self.built_in(&call).or_else(|| self.library_call(&call)) {
            return lowered;
        }
        let mut effects = Vec::new();
        let mut arguments = Vec::new();
        if let Some(object) = call.object {
            let Some(object) = self.object_place(object, function) else {
                return self.unknown("a method call", node);
            };
            if (function.is_copy_assignment() || function.is_move_assignment())
                && let [source] = call.arguments.as_slice()
                && function.parent().is_some_and(|class| classes::copies_trivially(class.ty()))
            {
                return build::assign(object, self.value(source));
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
        let callee = self.reinterpreting_copy(&call).unwrap_or_else(|| self.dispatch(&call));
        sequence(effects, result_of(callee, arguments, function.ty(), node))
    }

    fn dispatch(&mut self, call: &Call<'_, 'u>) -> Callee {
        let function = call.function;
        if !function.is_virtual() || !call.node.operator_call && !call.node.cursor.is_dynamic_call() {
            return self.callee(function);
        }
        let name = names::qualified_name(function);
        if function.is_in_system_header() || function.kind() == CXCursor_Destructor {
            return functions::unknown_callee(name);
        }
        self.symbol(function);
        Callee::Virtual {
            name: format!("{name}{VIRTUAL_SEPARATOR}{}", function.usr()),
            overriders: Vec::new(),
        }
    }

    pub(super) fn object_place(&mut self, object: Object<'_, 'u>, method: Cursor<'u>) -> Option<Expr> {
        match object {
            Object::Operand(operand) => Some(self.place(operand)),
            Object::Access(access) => self.object_of(access, method).map(|(place, _)| place),
        }
    }

    fn invoke_pointer(&mut self, node: &Node<'u>) -> Expr {
        let operands = node.operands();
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
        result_of(callee, arguments, signature, node)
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
            arguments.iter().any(|it| is_extreme(it)) && self.only_copies_arguments(function)
        });
        let pass = |(index, argument): (usize, &&Node<'u>)| {
            let ty = types.get(index).copied();
            if takes_copies && ty.is_some_and(Ty::is_reference) && is_extreme(argument) {
                let value = self.value(argument);
                return self.copied(value);
            }
            if !argument.is_absent() {
                return self.pass(argument, ty);
            }
            let parameter = function.and_then(|function| function.arguments().get(index).copied());
            self.default_argument(argument, parameter, ty, span)
        };
        arguments.iter().enumerate().map(pass).collect()
    }

    /// A container's method cannot tell a scalar from its copy, unless it builds something that refers to it.
    fn only_copies_arguments(&mut self, function: Cursor<'u>) -> bool {
        let signature = Signature::of(function);
        signature.class.is_some_and(parts::owns_storage) && {
            let surveyed = self.survey(&signature);
            !surveyed.keeps_addresses && surveyed.hooks.iter().all(|(it, _)| *it != Occasion::Converting)
        }
    }

    fn pass(&mut self, argument: &Node<'u>, parameter: Option<Ty<'u>>) -> Expr {
        if parameter.is_some_and(Ty::is_reference) { self.address(argument) } else { self.value(argument) }
    }

    /// libclang shows a default argument as an empty node, so it is read from the parameter.
    fn default_argument(
        &mut self,
        node: &Node<'u>,
        parameter: Option<Cursor<'u>>,
        ty: Option<Ty<'u>>,
        span: Span,
    ) -> Expr {
        if parameter.is_some_and(Cursor::is_in_system_header) {
            let value = constant(node).unwrap_or(unspecified(Vec::new(), value_type(node.ty()), span));
            return if ty.is_some_and(Ty::is_reference) { self.address_of(value) } else { value };
        }
        let written = parameter.and_then(Cursor::initializer);
        let lowered =
            written.and_then(|written| self.expand(written, span, |this, node| this.pass(node, ty)));
        lowered.unwrap_or_else(|| {
            not_understood("a default argument", Vec::new(), ty.map_or(Type::Void, value_type), span)
        })
    }

    fn built_in(&mut self, call: &Call<'_, 'u>) -> Option<Expr> {
        let name = call.function.name();
        let (ty, span) = (value_type(call.node.ty()), call.node.span);
        if name.starts_with("__sync_") || name.starts_with("__atomic_") || name.starts_with("__c11_atomic_") {
            let operands = call.arguments.iter().map(|argument| self.value(argument)).collect();
            return Some(barrier(Barrier::Atomic, operands, ty, span));
        }
        match (name.strip_prefix("__builtin_")?, call.arguments.as_slice()) {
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

fn result_of(callee: Callee, arguments: Vec<Expr>, signature: Ty<'_>, node: &Node<'_>) -> Expr {
    match signature.result().filter(|result| result.is_reference()).map(Ty::without_reference) {
        Some(referred) if !referred.is_function() => {
            build::call(callee, arguments, Type::Pointer, node.span).pointee(object_type(referred))
        }
        _ => build::call(callee, arguments, value_type(node.ty()), node.span),
    }
}
