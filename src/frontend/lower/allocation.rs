//! `new` and `delete`.

use super::build::{self, call, int, repeated, sequence, system_function};
use super::types::object_type;
use super::{Lowering, classes, standard};
use crate::frontend::clang::{Cursor, Relation, Trait};
use crate::frontend::syntax::Node;
use crate::ir::{BinaryOp, Expr, Type};
use clang_sys::CXType_Pointer;

fn is_standard(operator: Cursor<'_>) -> bool {
    !operator.parent().is_some_and(super::is_record)
        && (standard::is_standard(operator) || operator.canonical().has(Trait::Implicit))
}

impl<'u> Lowering<'u> {
    pub(super) fn new_object(&mut self, node: &Node<'u>) -> Expr {
        let (span, parts) = (node.span, node.cursor.parts());
        let (Some(ty), [Some(operator), count, source, placement @ ..]) =
            (node.ty().pointee(), parts.as_slice())
        else {
            return self.unknown("`new`", node);
        };
        let written = |part: &Option<Cursor<'u>>| {
            node.children.iter().find(|it| {
                it.cursor.is_expression() && part.is_some_and(|part| it.cursor.is_same_expression(part))
            })
        };
        let mut size = int(ty.size().unwrap_or(0).into(), Type::SIZE, span);
        if count.is_some() {
            let count =
                written(count).map_or(build::unspecified(Vec::new(), Type::SIZE, span), |it| self.value(it));
            size = build::binary(BinaryOp::Mul, count.converted(Type::SIZE), size, Type::SIZE);
        }
        let (placement, parameters): (Vec<_>, _) =
            (placement.iter().filter_map(written).collect(), operator.ty().parameters());
        let allocation = match placement[..] {
            [place] if is_standard(*operator) && parameters[1].kind() == CXType_Pointer => self.value(place),
            _ if is_standard(*operator) => {
                call(system_function("operator new", &[]), vec![size], Type::Pointer, span)
            }
            _ if parameters.len() != placement.len() + 1 => {
                return self.unknown("a `new` with an alignment", node);
            }
            _ => {
                let passed = placement.iter().zip(&parameters[1..]).map(|(it, &ty)| self.pass(it, Some(ty)));
                let arguments = std::iter::once(size).chain(passed).collect();
                self.direct_call(*operator, arguments, Type::Pointer, span)
            }
        };
        // Zeroing a fresh array, as `new T[n]()` does, tells the analysis nothing.
        let is_fresh_array = count.is_some() && placement.is_empty() && is_standard(*operator);
        let Some(source) = written(source).filter(|it| {
            !is_fresh_array || !it.is_absent() && !it.cursor.has(Trait::Zeroes) || !classes::is_trivial(ty)
        }) else {
            return allocation;
        };
        let (declaration, pointer) = self.store_hidden("allocated", allocation);
        let whole = if count.is_some() { source.ty() } else { ty };
        let effects = self.initialize(pointer.clone().loaded().pointee(object_type(whole)), whole, source);
        let stmts = std::iter::once(declaration).chain(effects.into_iter().map(Expr::statement));
        sequence(stmts.collect(), pointer.loaded())
    }

    pub(super) fn delete_object(&mut self, node: &Node<'u>) -> Expr {
        let span = node.span;
        let operand =
            node.last_operand().and_then(|operand| Some((operand, operand.ty().pointee()?.innermost())));
        let (Some((operand, ty)), &[(Some(operator), is_array)]) =
            (operand, node.cursor.numbered(Relation::Parts).as_slice())
        else {
            return self.unknown("`delete`", node);
        };
        let dynamic = classes::destructor(ty).filter(|it| it.is_virtual() && is_array == 0);
        if !is_standard(operator) && operator.ty().parameters().len() > 1 {
            return self.unknown("a `delete` that a class defines", node);
        }
        let pointer = self.value(operand);
        let release = |this: &mut Self, pointer| match is_standard(operator) {
            true => call(system_function("operator delete", &[]), vec![pointer], Type::Void, span),
            false => this.direct_call(operator, vec![pointer], Type::Void, span),
        };
        if dynamic.is_none() && !classes::destruction_matters(ty) {
            return release(self, pointer);
        }
        let (declaration, pointer) = self.store_hidden("deleted", pointer);
        let destruction = match dynamic {
            Some(destructor) => {
                vec![call(self.dispatch(destructor), vec![pointer.clone().loaded()], Type::Void, span)]
            }
            None if is_array == 0 => self.destroy(pointer.clone().loaded().pointee(object_type(ty)), ty),
            None => self.destroy(
                pointer.clone().loaded().offset_by_unknown(self.size_as_stride(ty)).pointee(object_type(ty)),
                ty,
            ),
        };
        let stmts =
            std::iter::once(declaration).chain(repeated(destruction, span).into_iter().map(Expr::statement));
        sequence(stmts.collect(), release(self, pointer.loaded()))
    }

    /// A virtual destructor also chooses the `operator delete`, which is not followed.
    pub(super) fn frees_in_its_own_way(destructor: Cursor<'u>) -> bool {
        let frees = |member: &Cursor<'u>| member.name() == "operator delete";
        let classes =
            destructor.parent().and_then(|class| super::parts::closure(&[class.ty()], super::members::bases));
        destructor.kind() == clang_sys::CXCursor_Destructor
            && classes.is_none_or(|all| {
                all.into_iter().any(|it| {
                    super::members::members(it).iter().any(|it| frees(it) && !it.is_in_system_header())
                })
            })
    }
}
