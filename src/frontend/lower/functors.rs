//! `std::function`. A call of one is a virtual call, whose overriders are all that the program puts in one of that type.

use super::build::{self, may_throw, sequence};
use super::call_parts::Call;
use super::{Lowering, classes, names, parts};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::link::{Symbol, VIRTUAL_SEPARATOR};
use crate::frontend::syntax::{NOWHERE, Node};
use crate::ir::{CALL_OF_A_FUNCTION, Callee, ContainerPart, Expr, ExprKind, FuncId, Mark, Type};
use clang_sys::*;

fn method_key(class: Ty<'_>) -> String {
    class.unqualified().spelling()
}

impl<'u> Lowering<'u> {
    /// Notes what a constructor puts in its `std::function`: its argument, which may be this named function.
    pub(super) fn register_functor(&mut self, constructor: Cursor<'u>, named: Option<Expr>) {
        let is_generic = constructor.template().is_some_and(|it| it.kind() == CXCursor_FunctionTemplate);
        let Some(class) = constructor.parent().filter(|_| is_generic).map(Cursor::ty) else { return };
        // It takes the function's storage and the call's arguments.
        let invoker = self.standard_callees(constructor).into_iter().find(|it| it.name() == "_M_invoke");
        let Some(invoker) = invoker else { return self.unit.marks.push((Mark::UnseenTarget, NOWHERE)) };
        let id = match named {
            Some(function) => {
                let id = FuncId(self.symbols.len() as u32);
                self.symbols.push(Symbol::new(None, Callee::unknown(CALL_OF_A_FUNCTION.into())));
                self.named_functors.push((id, invoker, function));
                id
            }
            None => self.symbol(invoker),
        };
        self.symbols[id.0 as usize].overrides = vec![method_key(class)];
    }

    pub(super) fn lower_named_functors(&mut self) {
        while let Some((id, invoker, function)) = self.named_functors.pop() {
            self.symbols[id.0 as usize].definition = self
                .summarised_function(id, invoker, |this, span| Some(this.copied(Expr { span, ..function })));
        }
    }

    /// The function that an argument names, by itself or by its address.
    pub(super) fn named_functor(&mut self, argument: &Node<'u>) -> Option<Expr> {
        let mut name = argument.stripped();
        if name.kind == CXCursor_UnaryOperator && name.cursor.unary_operator() == CXUnaryOperator_AddrOf {
            name = name.last_operand()?.stripped();
        }
        let function = name
            .cursor
            .referenced()
            .filter(|it| name.kind == CXCursor_DeclRefExpr && it.kind() == CXCursor_FunctionDecl)?;
        Some(build::made(ExprKind::Function(self.callee(function)), Type::Pointer, name.span))
    }

    pub(super) fn call_functor(&mut self, call: &Call<'_, 'u>, object: &Node<'u>) -> Expr {
        let (class, span) = (object.ty().pointee().unwrap_or(object.ty()), call.node.span);
        let address = self.object_address(object);
        let (declaration, this) = self.store_hidden("function", address);
        let asked = build::made(ExprKind::Cast(this.clone().loaded().into()), Type::Pointer, span);
        let is_set = build::made(ExprKind::Container(ContainerPart::Size, asked.into()), Type::SIZE, span);
        let mut arguments = vec![this.loaded()];
        for (argument, parameter) in call.arguments.iter().zip(call.function.ty().parameters()) {
            arguments.push(match parameter.is_reference() || !classes::is_trivial(parameter) {
                true => self.address(argument),
                false => {
                    let value = self.value(argument);
                    self.copied(value)
                }
            });
        }
        let name = format!("{CALL_OF_A_FUNCTION}{VIRTUAL_SEPARATOR}{}", method_key(class));
        let result = super::types::result_type(call.function);
        let called = build::call(Callee::Virtual { name, overriders: Vec::new() }, arguments, result, span);
        let called = super::calls::referred(called, call.function.ty());
        sequence(vec![declaration, may_throw(CALL_OF_A_FUNCTION, vec![is_set], span)], called)
    }

    /// Code that is not parsed may make any `std::function` or `std::shared_ptr` that it hands over.
    pub(super) fn note_foreign_owners(&mut self, function: Cursor<'u>) {
        let signature = function.ty();
        let changed =
            signature.parameters().into_iter().filter(|it| it.pointee().is_some_and(|it| !it.is_const()));
        let roots: Vec<_> = changed.chain(signature.result()).collect();
        let within = |ty: Ty<'u>| [parts::held(ty), Vec::from_iter(ty.pointee())].concat();
        for ty in parts::closure(&roots, within).unwrap_or_default() {
            match names::library_name(ty).as_deref() {
                Some("std::function") => self.unit.marks.push((Mark::UnseenTarget, NOWHERE)),
                Some("std::shared_ptr") => self.unit.marks.push((Mark::BorrowingPointer, NOWHERE)),
                _ => {}
            }
        }
    }
}
