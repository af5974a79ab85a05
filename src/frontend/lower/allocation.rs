//! `new` and `delete`.

use super::build::{self, call, int, not_understood, repeated, sequence, system_function};
use super::types::object_type;
use super::{Lowering, classes, members};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{BinaryOp, Expr, Type};

impl<'u> Lowering<'u> {
    /// Only the text tells placement arguments, the length and the initialiser apart among the children.
    pub(super) fn new_object(&mut self, node: &Node<'u>) -> Expr {
        let span = node.span;
        let Some(ty) = node.ty().pointee() else { return self.unknown("`new`", node) };
        let text = self.sources.text(span.file);
        let keyword = text.token_from(span.start).filter(|token| text.word(token) == b"new");
        let operands = node.operands();
        let no_throw = operands.first().is_some_and(|first| first.ty().spelling().contains("nothrow_t"));
        let ordinary = keyword.is_some_and(|keyword| no_throw || text.word_from(keyword.end) != b"(");
        if !ordinary || has_own_allocator(ty.innermost()) {
            return self.unknown("a placement `new`, or one that a macro or a class defines", node);
        }
        let in_brackets = |operand: &&&Node<'u>| {
            !operand.placeless
                && text.word_before(text.lifted(operand.span, text.context(span)).start) == b"["
        };
        let count = operands.iter().filter(in_brackets).min_by_key(|operand| operand.span.start);
        let source = operands
            .last()
            .filter(|last| !in_brackets(last) && last.ty().innermost().is_like(ty.innermost()));
        let array = count.is_some() || source.is_some_and(|source| source.ty().is_array());

        let mut size = int(ty.size().unwrap_or(0).into(), Type::SIZE, span);
        if array {
            let count =
                count.map_or(build::unspecified(Vec::new(), Type::SIZE, span), |count| self.value(count));
            size = build::binary(BinaryOp::Mul, count.converted(Type::SIZE), size, Type::SIZE);
        }
        let allocation = call(system_function("operator new", &[]), vec![size], Type::Pointer, span);
        // Zeroing a fresh array, as `new T[n]()` does, tells the analysis nothing.
        let Some(source) = source.filter(|source| !array || !source.is_absent()) else { return allocation };
        let (declaration, pointer) = self.store_hidden("allocated", allocation);
        let whole = if array { source.ty() } else { ty };
        let effects = self.initialize(pointer.clone().loaded().pointee(object_type(whole)), whole, source);
        let stmts = std::iter::once(declaration).chain(effects.into_iter().map(Expr::statement));
        sequence(stmts.collect(), pointer.loaded())
    }

    pub(super) fn delete_object(&mut self, node: &Node<'u>) -> Expr {
        let span = node.span;
        let operand =
            node.last_operand().and_then(|operand| Some((operand, operand.ty().pointee()?.innermost())));
        let Some((operand, ty)) = operand else { return self.unknown("`delete`", node) };
        let pointer = self.value(operand);
        if has_own_allocator(ty) || classes::is_dynamic(ty) != Some(false) {
            return not_understood(
                "`delete` of an object whose class decides how",
                vec![pointer],
                Type::Void,
                span,
            );
        }
        let release =
            |pointer| call(system_function("operator delete", &[]), vec![pointer], Type::Void, span);
        if !classes::destruction_matters(ty) {
            return release(pointer);
        }
        let (declaration, pointer) = self.store_hidden("deleted", pointer);
        let any =
            pointer.clone().loaded().offset_by_unknown(self.size_as_stride(ty)).pointee(object_type(ty));
        let destruction = repeated(self.destroy(any, ty), span).into_iter().map(Expr::statement);
        sequence(std::iter::once(declaration).chain(destruction).collect(), release(pointer.loaded()))
    }
}

fn has_own_allocator(ty: Ty<'_>) -> bool {
    let allocates = |member: &Cursor<'_>| {
        ["operator new", "operator delete"].iter().any(|n| member.name().starts_with(n))
    };
    members::members(ty).iter().any(allocates)
        || members::bases(ty).unwrap_or_default().into_iter().any(has_own_allocator)
}
