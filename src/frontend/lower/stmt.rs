//! Statements, and the pragmas before them.

use super::build::{self, barrier, not_understood, perhaps, single, stmt};
use super::headers::split_condition_variable;
use super::{Lowering, is_record, types};
use crate::frontend::clang::Constant;
use crate::frontend::syntax::{Node, is_stand_alone};
use crate::ir::{Barrier, Expr, Pragma, Span, Stmt, StmtKind, Type};
use clang_sys::*;

impl<'u> Lowering<'u> {
    pub(super) fn statement(&mut self, node: &Node<'u>) -> Stmt {
        let mut stmts = Vec::new();
        self.append(node, &mut stmts);
        single(stmts, node.statement)
    }

    /// Lowers a statement into its block. Labels and stand-alone pragmas become statements of their own.
    pub(super) fn append(&mut self, node: &Node<'u>, out: &mut Vec<Stmt>) {
        let span = node.statement;
        let (alone, attached): (Vec<_>, Vec<_>) = self
            .pragmas_up_to(span.file, span.start)
            .into_iter()
            .partition(|pragma| is_stand_alone(&pragma.text));
        out.extend(alone.into_iter().map(stand_alone));
        let is_plain = !self.frame.is_of_a_library
            && attached.iter().all(Pragma::is_marker)
            && (node.cursor.is_expression() || matches!(node.kind, CXCursor_DeclStmt | CXCursor_ReturnStmt));
        if attached.is_empty() {
            return self.append_as(is_plain, node, out);
        }
        let mut stmts = Vec::new();
        self.append_as(is_plain, node, &mut stmts);
        out.push(attached.into_iter().rev().fold(single(stmts, span), |inner, pragma| {
            let span = Span { start: pragma.span.start, ..span };
            stmt(StmtKind::Pragma(pragma, inner.into()), span)
        }));
    }

    pub(super) fn append_as(&mut self, is_plain: bool, node: &Node<'u>, out: &mut Vec<Stmt>) {
        let outer = std::mem::replace(&mut self.frame.is_in_a_plain_statement, is_plain);
        match self.algorithm_statement(node) {
            Some(looped) => out.push(looped),
            None => self.append_plain(node, out),
        }
        self.frame.is_in_a_plain_statement = outer;
    }

    fn pragmas_up_to(&mut self, file: crate::ir::FileId, offset: u32) -> Vec<Pragma> {
        let reached =
            self.frame.pragmas.iter().take_while(|p| p.span.file == file && p.span.start <= offset).count();
        self.frame.pragmas.drain(..reached).collect()
    }

    /// Leaves the pragmas of a lambda or a local class to the functions that they are in.
    pub(super) fn skip_pragmas_in(&mut self, span: Span) {
        self.frame.pragmas.retain(|pragma| !span.contains(pragma.span));
    }

    pub(super) fn in_scope<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.scope.replace(span);
        let lowered = lower(self);
        self.frame.scope = outer;
        lowered
    }

    fn append_plain(&mut self, node: &Node<'u>, out: &mut Vec<Stmt>) {
        let span = node.statement;
        let kind = match node.kind {
            _ if node.cursor.is_expression() => StmtKind::Expr(self.discarded(node)),
            CXCursor_CompoundStmt => StmtKind::Block(self.block(node, &node.children)),
            CXCursor_NullStmt => StmtKind::Block(Vec::new()),
            CXCursor_DeclStmt => return self.declarations(node, out),
            CXCursor_IfStmt | CXCursor_SwitchStmt => self.in_scope(span, |this| this.selection(node)),
            CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt | CXCursor_CXXForRangeStmt => {
                self.in_scope(span, |this| this.looped(node))
            }
            CXCursor_LabelStmt | CXCursor_CaseStmt | CXCursor_DefaultStmt => return self.labelled(node, out),
            CXCursor_BreakStmt => StmtKind::Break,
            CXCursor_ContinueStmt => StmtKind::Continue,
            CXCursor_GotoStmt => {
                StmtKind::Goto(node.children.iter().map(|label| label.cursor.name()).collect())
            }
            CXCursor_IndirectGotoStmt => self.computed_goto(node),
            CXCursor_ReturnStmt => StmtKind::Return(node.last_operand().map(|value| self.returned(value))),
            CXCursor_AsmStmt | CXCursor_MSAsmStmt => StmtKind::Expr(self.assembly(node)),
            CXCursor_CXXTryStmt if self.frame.is_of_a_library => match self.library_try(node) {
                Some(stmts) => StmtKind::Block(stmts),
                None => StmtKind::Expr(not_understood("a handler", Vec::new(), Type::Void, span)),
            },
            CXCursor_CXXTryStmt => self.try_block(node),
            _ => self.unknown_statement(node),
        };
        out.push(stmt(kind, span));
    }

    pub(super) fn unknown_statement(&mut self, node: &Node<'u>) -> StmtKind {
        StmtKind::Expr(not_understood(&node.cursor.kind_name(), self.mentioned(node), Type::Void, node.span))
    }

    pub(super) fn block(&mut self, block: &Node<'u>, members: &[Node<'u>]) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        self.in_scope(block.statement, |this| {
            members.iter().for_each(|member| this.append(member, &mut stmts))
        });
        let last = block.span.end.saturating_sub(1);
        stmts.extend(self.pragmas_up_to(block.span.file, last).into_iter().map(stand_alone));
        stmts
    }

    fn declarations(&mut self, node: &Node<'u>, out: &mut Vec<Stmt>) {
        let mut stmts = Vec::new();
        let alone = node.children.len() == 1;
        self.note_declaration(node);
        for child in &node.children {
            let span = if alone { node.statement } else { child.span };
            if child.kind != CXCursor_VarDecl && !self.frame.is_of_a_library {
                self.note_inner_names(child.cursor);
            }
            match child.kind {
                CXCursor_VarDecl => self.declare(child, span, &mut stmts),
                CXCursor_UnexposedDecl if child.cursor.initializer().is_some() => {
                    self.declare(child, span, &mut stmts)
                }
                CXCursor_TypedefDecl | CXCursor_TypeAliasDecl if !self.frame.is_of_a_library => {
                    stmts.extend(self.declare_extents(child.cursor.aliased_type(), &child.operands(), false));
                }
                _ if is_record(child.cursor) && !self.frame.is_of_a_library => {
                    self.scan_declaration(child.cursor, self.position_of(child.span));
                    self.skip_pragmas_in(child.span);
                }
                _ => {}
            }
        }
        // A destructor is due at the end of the real scope, so no block may come between.
        if stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Deferred(_))) {
            out.extend(stmts);
        } else {
            out.push(single(stmts, node.statement));
        }
    }

    fn labelled(&mut self, node: &Node<'u>, out: &mut Vec<Stmt>) {
        let Some((inner, values)) = node.children.split_last() else { return };
        let value = |node: Option<&Node<'u>>| match node?.cursor.evaluate()? {
            Constant::Int(value) => Some(value),
            Constant::Float(_) => None,
        };
        let kind = match node.kind {
            CXCursor_LabelStmt => StmtKind::Label(node.cursor.name()),
            CXCursor_DefaultStmt => StmtKind::Case(None),
            _ => StmtKind::Case(
                value(values.first()).zip(value(values.last())).or(Some((i128::MIN, i128::MAX))),
            ),
        };
        let end = inner.statement.start.clamp(node.statement.start, node.statement.end);
        out.push(stmt(kind, Span { end, ..node.statement }));
        self.append(inner, out);
    }

    /// `if` or `switch`, in a block with its init-statement and condition variable if it has them.
    fn selection(&mut self, node: &Node<'u>) -> StmtKind {
        let (variable, mut rest) = split_condition_variable(&node.children);
        let mut stmts = Vec::new();
        let written = self.cpp && matches!(node.cursor.parts()[..], [Some(_)]);
        match rest {
            [_, _] if written && node.kind == CXCursor_SwitchStmt => self.unlisted_init(node, &mut stmts),
            [init, after @ ..] if written || !init.cursor.is_expression() && !after.is_empty() => {
                self.append_as(false, init, &mut stmts);
                rest = after;
            }
            _ => {}
        }
        if let Some(variable) = variable {
            self.declare(variable, variable.span, &mut stmts);
        }
        let kind = match rest {
            [condition, body] if node.kind == CXCursor_SwitchStmt => {
                StmtKind::Switch(self.value(condition), self.statement(body).into())
            }
            [condition, then, otherwise @ ..] if condition.cursor.is_expression() && otherwise.len() < 2 => {
                let condition = self.value(condition);
                if let Some(value) = condition.as_int().filter(|_| self.frame.is_of_a_library) {
                    let taken = if value == 0 { otherwise.first() } else { Some(then) };
                    stmts.extend(taken.map(|it| self.statement(it)));
                    return StmtKind::Block(stmts);
                }
                let then = self.statement(then);
                StmtKind::If(
                    condition,
                    then.into(),
                    otherwise.first().map(|other| self.statement(other).into()),
                )
            }
            _ => self.unknown_statement(node),
        };
        stmts.push(stmt(kind, node.statement));
        single(stmts, node.statement).kind
    }

    /// The init-statement of a `switch` or a range-for, which libclang leaves out.
    pub(super) fn unlisted_init(&mut self, node: &Node<'u>, out: &mut Vec<Stmt>) {
        if let Some(&Some(init)) = node.cursor.parts().first().filter(|_| self.cpp) {
            let init = if self.frame.is_of_a_library { Node::bare(init) } else { self.sources.tree(init) };
            self.append_as(false, &init, out);
        }
    }

    fn computed_goto(&mut self, node: &Node<'u>) -> StmtKind {
        let span = node.statement;
        let mut stmts =
            vec![not_understood("a computed goto", self.mentioned(node), Type::Void, span).statement()];
        let jumps = self.frame.addressed_labels.iter().map(|label| stmt(StmtKind::Goto(label.clone()), span));
        stmts.extend(jumps.map(|jump| perhaps(jump, span)));
        StmtKind::Block(stmts)
    }

    /// Any part of the body may be skipped, so what the statement uses from outside has its address taken.
    fn try_block(&mut self, node: &Node<'u>) -> StmtKind {
        let span = node.statement;
        let operands = self.mentioned(node);
        let marker = || barrier(Barrier::Exception, operands.clone(), Type::Void, span).statement();
        let mut stmts = vec![marker()];
        for part in &node.children {
            let mut inner = Vec::new();
            if part.kind == CXCursor_CXXCatchStmt {
                inner.push(marker());
                self.in_scope(part.span, |this| {
                    part.children.iter().for_each(|child| this.handler_part(child, &mut inner))
                });
            } else {
                self.append(part, &mut inner);
            }
            stmts.push(perhaps(single(inner, part.statement), part.statement));
        }
        StmtKind::Block(stmts)
    }

    fn handler_part(&mut self, node: &Node<'u>, out: &mut Vec<Stmt>) {
        if node.kind != CXCursor_VarDecl {
            return self.append(node, out);
        }
        let variable = self.variable(node.cursor);
        let place = self.place_of(variable, node.span);
        let caught = barrier(Barrier::Exception, Vec::new(), place.ty, node.span);
        out.push(stmt(StmtKind::Declare(variable, vec![build::assign(place, caught)]), node.span));
    }

    fn returned(&mut self, value: &Node<'u>) -> Expr {
        match self.frame.result {
            Some(result) if result.is_reference() => self.address(value),
            // The caller destroys what is returned.
            Some(result) if self.cpp && result.is_record() && !types::object_type(result).is_scalar() => {
                self.returned_object(result, value)
            }
            Some(result) => self.value_as(value, result),
            None => self.value(value),
        }
    }
}

fn stand_alone(pragma: Pragma) -> Stmt {
    let span = pragma.span;
    stmt(StmtKind::Pragma(pragma, stmt(StmtKind::Block(Vec::new()), span).into()), span)
}
