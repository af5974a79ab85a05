//! Loops. libclang leaves the absent parts of a `for` out of its children, so in C the header's text says
//! which are there.

use super::build::{self, binary, int, not_understood, sequence, single, stmt};
use super::headers::{header_parts, split_condition_variable};
use super::{Lowering, types};
use crate::frontend::syntax::Node;
use crate::ir::{BinaryOp, Expr, Loop, LoopKind, Stmt, StmtKind, Type};
use clang_sys::*;

impl<'u> Lowering<'u> {
    pub(super) fn looped(&mut self, node: &Node<'u>) -> StmtKind {
        let looped = match node.kind {
            CXCursor_ForStmt => self.for_loop(node),
            CXCursor_CXXForRangeStmt => self.range_loop(node),
            _ => self.while_loop(node),
        };
        looped.map_or_else(|| self.unknown_statement(node), |looped| StmtKind::Loop(looped.into()))
    }

    /// Whether the file holds the keyword and a header of `parts` parts, with nothing but pragmas
    /// between that and the body.
    fn is_written(&self, node: &Node<'u>, body: &Node<'u>, parts: usize) -> bool {
        let text = self.sources.text(node.span.file);
        let whole = node.verbatim && text.has_whole_conditionals(node.statement);
        if !whole || text.is_in_invocation(node.span.start) || body.span.file != node.span.file {
            return false;
        }
        if node.kind == CXCursor_DoStmt {
            return !text.invocation_ends_at(node.span.end);
        }
        let Some(tokens @ [.., close]) = text.tokens_through_group(node.span.start, b"(") else {
            return false;
        };
        let words: Vec<_> = tokens.iter().map(|token| text.word(token)).collect();
        header_parts(&words).len() == parts
            && close.end <= body.statement.start
            && !text.is_in_invocation(close.start)
            && !text.has_directive(crate::ir::Span { end: close.end, ..node.span })
    }

    fn condition(&mut self, variable: Option<&Node<'u>>, condition: &Node<'u>) -> Expr {
        let mut stmts = Vec::new();
        if let Some(variable) = variable {
            self.declare(variable, variable.span, &mut stmts);
        }
        sequence(stmts, self.value(condition))
    }

    fn while_loop(&mut self, node: &Node<'u>) -> Option<Loop> {
        let (variable, [first, second]) = split_condition_variable(&node.children) else { return None };
        let (kind, condition, written_body, body) = if node.kind == CXCursor_DoStmt {
            let body = self.statement(first);
            (LoopKind::Do, self.value(second), first, body)
        } else {
            (LoopKind::While, self.condition(variable, first), second, self.statement(second))
        };
        let verbatim = self.is_written(node, written_body, 1);
        Some(Loop {
            kind,
            span: node.statement,
            verbatim,
            init: None,
            condition: Some(condition),
            step: None,
            body,
        })
    }

    fn for_loop(&mut self, node: &Node<'u>) -> Option<Loop> {
        let (body, header) = node.children.split_last()?;
        let variable = header.iter().find(|part| part.kind == CXCursor_VarDecl);
        let header: Vec<_> = header.iter().filter(|part| part.kind != CXCursor_VarDecl).collect();
        let present = self.present_parts(node, &header);
        let mut parts = header.iter().copied();
        let [init, condition, step] =
            present.unwrap_or_default().map(|is| is.then(|| parts.next()).flatten());
        let init = init.map(|init| {
            let mut stmts = Vec::new();
            self.append_as(false, init, &mut stmts);
            single(stmts, init.statement)
        });
        let condition = match present {
            Some(_) => condition.map(|condition| self.condition(variable, condition)),
            None => Some(not_understood(
                "a `for` header that a macro makes",
                self.mentioned(node),
                Type::Bool,
                node.span,
            )),
        };
        let step = step.map(|step| self.discarded(step));
        let verbatim = present.is_some() && self.is_written(node, body, 3);
        Some(Loop {
            kind: LoopKind::For,
            span: node.statement,
            verbatim,
            init,
            condition,
            step,
            body: self.statement(body),
        })
    }

    fn present_parts(&mut self, node: &Node<'u>, header: &[&Node<'u>]) -> Option<[bool; 3]> {
        if let ([init, condition, step], true) = (node.cursor.parts().as_slice(), self.cpp) {
            return Some([init, condition, step].map(Option::is_some));
        }
        if header.len().is_multiple_of(3) {
            return Some([!header.is_empty(); 3]);
        }
        let words = self.sources.leading_words(node.cursor, "(")?;
        let written: Vec<_> = header_parts(&words).iter().map(|part| !part.is_empty()).collect();
        let present = <[bool; 3]>::try_from(written).ok()?;
        (present.iter().filter(|&&is| is).count() == header.len()).then_some(present)
    }

    fn range_loop(&mut self, node: &Node<'u>) -> Option<Loop> {
        let [variable, range, written_body] = node.children.as_slice() else { return None };
        let (span, ty) = (range.span, range.ty());
        let [_, Some(own_range), Some(begin), Some(end), Some(test), Some(next)] = node.cursor.parts()[..]
        else {
            return None;
        };
        let mut init = Vec::new();
        self.unlisted_init(node, &mut init);
        let address = self.address(range);
        let (declaration, pointer) = self.store_hidden("range", address);
        init.push(declaration);

        let contiguous = self.contiguous_parts(pointer.clone().loaded(), ty);
        let kind = LoopKind::Range { contiguous: contiguous.is_some() && !has_checked_iterator(variable) };
        let (condition, step) = match contiguous {
            Some((data, size, element)) => {
                let (declaration, index) = self.store_hidden("index", int(0, Type::INDEX, span));
                init.push(declaration);
                let condition =
                    binary(BinaryOp::Lt, index.clone().loaded(), size.converted(Type::INDEX), Type::Bool);
                self.frame.range_element =
                    Some(data.offset(index.clone().loaded(), self.size_as_stride(element)));
                (condition, build::increment(index))
            }
            None => {
                let id = pointer.as_variable()?;
                self.described(id).reference = true;
                self.variable_ids.insert(own_range.canonical(), id);
                let [begin, end, test, next] = [begin, end, test, next].map(|it| self.tree_at(it, span));
                for iterator in [&begin, &end] {
                    self.declare(iterator, span, &mut init);
                    let id = self.variable(iterator.cursor);
                    (self.described(id).hidden, self.described(id).scope) = (true, None);
                }
                (self.value(&test), self.discarded(&next))
            }
        };

        let mut body = Vec::new();
        self.declare(variable, variable.span, &mut body);
        self.frame.range_element = None;
        body.push(self.statement(written_body));
        Some(Loop {
            kind,
            span: node.statement,
            verbatim: self.is_written(node, written_body, 1),
            init: Some(as_block(init, span)),
            condition: Some(condition),
            step: Some(step),
            body: stmt(StmtKind::Block(body), written_body.statement),
        })
    }

    /// Whether the node is the `*__begin` that Clang writes for a range-for's variable.
    pub(super) fn is_range_element(&self, node: &Node<'u>) -> bool {
        let dereferences = node.operator_call || node.kind == CXCursor_UnaryOperator;
        self.frame.range_element.is_some()
            && dereferences
            && node.children.first().map(Node::stripped).is_some_and(|iterator| {
                iterator.kind == CXCursor_DeclRefExpr && iterator.cursor.name().starts_with("__begin")
            })
    }

    pub(super) fn range_element(&mut self, node: &Node<'u>) -> Option<Expr> {
        let address = self.is_range_element(node).then(|| self.frame.range_element.take())??;
        Some(address.pointee(types::object_type(node.ty())))
    }
}

fn as_block(stmts: Vec<Stmt>, span: crate::ir::Span) -> Stmt {
    match single(stmts, span) {
        block @ Stmt { kind: StmtKind::Block(_), .. } => block,
        only => stmt(StmtKind::Block(vec![only]), span),
    }
}

/// OpenMP computes with the range's iterators, and those of a debug build abort past its end.
fn has_checked_iterator(variable: &Node<'_>) -> bool {
    variable.cursor.descendants().into_iter().any(|part| {
        part.kind() == CXCursor_DeclRefExpr
            && part.name().starts_with("__begin")
            && part.ty().is_record()
            && types::object_type(part.ty()) != Type::Pointer
    })
}
