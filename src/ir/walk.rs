//! Read-only traversal.

use super::{Callee, Expr, ExprKind, Loop, Stmt, StmtKind};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

impl<'a> Node<'a> {
    /// Calls `visit` on each direct child, in source order.
    pub fn each_child(self, visit: &mut impl FnMut(Node<'a>)) {
        match self {
            Node::Stmt(stmt) => stmt_children(stmt, visit),
            Node::Expr(expr) => expr_children(expr, visit),
        }
    }

    /// Calls `visit` on this node and everything below it, parents first.
    pub fn walk(self, visit: &mut impl FnMut(Node<'a>)) {
        visit(self);
        self.each_child(&mut |child| child.walk(visit));
    }

    pub fn each_expr(self, visit: &mut impl FnMut(&'a Expr)) {
        self.walk(&mut |node| {
            if let Node::Expr(expr) = node {
                visit(expr);
            }
        });
    }

    pub fn each_stmt(self, visit: &mut impl FnMut(&'a Stmt)) {
        self.walk(&mut |node| {
            if let Node::Stmt(stmt) = node {
                visit(stmt);
            }
        });
    }
}

impl Loop {
    /// The parts that run in every iteration.
    pub fn repeated(&self) -> impl Iterator<Item = Node<'_>> {
        let condition = self.condition.iter().map(Node::Expr);
        condition.chain([Node::Stmt(&self.body)]).chain(self.step.iter().map(Node::Expr))
    }
}

fn stmt_children<'a>(stmt: &'a Stmt, visit: &mut impl FnMut(Node<'a>)) {
    match &stmt.kind {
        StmtKind::Block(stmts) => stmts.iter().map(Node::Stmt).for_each(visit),
        StmtKind::Expr(expr) | StmtKind::Deferred(expr) | StmtKind::Return(Some(expr)) => {
            visit(Node::Expr(expr))
        }
        StmtKind::Declare(_, initializers) => initializers.iter().map(Node::Expr).for_each(visit),
        StmtKind::If(condition, then, otherwise) => {
            visit(Node::Expr(condition));
            visit(Node::Stmt(then));
            otherwise.as_deref().map(Node::Stmt).into_iter().for_each(visit);
        }
        StmtKind::Loop(looped) => looped.init.iter().map(Node::Stmt).chain(looped.repeated()).for_each(visit),
        StmtKind::Switch(selector, body) => {
            visit(Node::Expr(selector));
            visit(Node::Stmt(body));
        }
        StmtKind::Pragma(_, body) => visit(Node::Stmt(body)),
        StmtKind::Case(_)
        | StmtKind::Label(_)
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(None) => {}
    }
}

fn expr_children<'a>(expr: &'a Expr, visit: &mut impl FnMut(Node<'a>)) {
    use ExprKind::*;
    match &expr.kind {
        Variable(_) | Int(_) | Float(_) | Literal(_) | Function(_) => {}
        Deref(a) | Field(a, _) | Load(a) | AddressOf(a) | Unary(_, a) | Cast(a) | Container(_, a) => {
            visit(Node::Expr(a));
        }
        Offset { pointer: a, index: b, .. }
        | Distance { left: a, right: b, .. }
        | Binary(_, a, b)
        | Logical(_, a, b)
        | Assign { target: a, value: b }
        | Update { target: a, value: b, .. } => [&**a, b].map(Node::Expr).into_iter().for_each(visit),
        Conditional(a, b, c) => [&**a, b, c].map(Node::Expr).into_iter().for_each(visit),
        Compound(parts) => parts.iter().for_each(|(_, part)| visit(Node::Expr(part))),
        Sequence(stmts, value) => stmts.iter().map(Node::Stmt).chain([Node::Expr(value)]).for_each(visit),
        Call { callee, arguments } => {
            if let Callee::Pointer(pointer) = callee {
                visit(Node::Expr(pointer));
            }
            arguments.iter().map(Node::Expr).for_each(visit);
        }
        Unspecified(operands) | Barrier(_, operands) => operands.iter().map(Node::Expr).for_each(visit),
    }
}
