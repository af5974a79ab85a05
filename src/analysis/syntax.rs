//! Questions about a loop that its text answers.

use crate::ir::{BinaryOp, Expr, ExprKind, Loop, Node, Span, Stmt, StmtKind, VarId};
use itertools::Itertools;

pub fn labels(looped: &Loop) -> Vec<&str> {
    labels_in(&looped.body)
}

fn labels_in(body: &Stmt) -> Vec<&str> {
    let mut found = Vec::new();
    Node::Stmt(body).each_stmt(&mut |stmt| {
        if let StmtKind::Label(name) = &stmt.kind {
            found.push(name.as_str());
        }
    });
    found
}

/// Visits the statements of a body, saying whether a `break` and a `continue` there are the loop's own.
fn each_own<'a>(node: Node<'a>, breaks: bool, continues: bool, visit: &mut impl FnMut(&'a Stmt, bool, bool)) {
    let (mut inner_breaks, mut inner_continues) = (breaks, continues);
    if let Node::Stmt(stmt) = node {
        visit(stmt, breaks, continues);
        inner_continues &= !matches!(stmt.kind, StmtKind::Loop(_));
        inner_breaks &= !matches!(stmt.kind, StmtKind::Loop(_) | StmtKind::Switch(..));
    }
    node.each_child(&mut |child| each_own(child, inner_breaks, inner_continues, visit));
}

/// The jumps that end the loop from inside.
pub fn exits(looped: &Loop) -> Vec<Span> {
    jumps_out(&looped.body, false)
}

/// A jump, `continue` included, that leaves the statement.
pub fn jump_out_of(stmt: &Stmt) -> Option<Span> {
    jumps_out(stmt, true).pop()
}

fn jumps_out(body: &Stmt, with_continue: bool) -> Vec<Span> {
    let (inside, mut found) = (labels_in(body), Vec::new());
    each_own(Node::Stmt(body), true, with_continue, &mut |stmt, breaks, continues| match &stmt.kind {
        StmtKind::Break if breaks => found.push(stmt.span),
        StmtKind::Continue if continues => found.push(stmt.span),
        StmtKind::Return(_) => found.push(stmt.span),
        StmtKind::Goto(label) if !inside.contains(&label.as_str()) => found.push(stmt.span),
        _ => {}
    });
    found
}

pub fn has_continue(looped: &Loop) -> bool {
    let mut found = false;
    each_own(Node::Stmt(&looped.body), true, true, &mut |stmt, _, continues| {
        found |= continues && matches!(stmt.kind, StmtKind::Continue);
    });
    found
}

/// A `goto` elsewhere in the function that lands in the loop.
pub fn entrance(function_body: &Stmt, looped: &Loop) -> Option<Span> {
    let (inside, mut found) = (labels(looped), None);
    if !inside.is_empty() {
        Node::Stmt(function_body).each_stmt(&mut |stmt| match &stmt.kind {
            StmtKind::Goto(label) if inside.contains(&label.as_str()) && !looped.span.contains(stmt.span) => {
                found = Some(stmt.span)
            }
            _ => {}
        });
    }
    found
}

/// The place that an assignment or update writes.
pub fn target(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Assign { target, .. } | ExprKind::Update { target, .. } => Some(target),
        _ => None,
    }
}

pub fn declared_variables(looped: &Loop) -> Vec<VarId> {
    let mut found = Vec::new();
    for part in looped.repeated() {
        part.each_stmt(&mut |stmt| {
            if let StmtKind::Declare(variable, _) = stmt.kind {
                found.push(variable);
            }
        });
    }
    found
}

/// Variables that outlive an iteration and are assigned by name in it.
pub fn assigned_variables(looped: &Loop) -> Vec<VarId> {
    let (declared, mut found) = (declared_variables(looped), Vec::new());
    for part in looped.repeated() {
        part.each_expr(&mut |expr| found.extend(target(expr).and_then(Expr::as_variable)));
    }
    found.into_iter().unique().filter(|variable| !declared.contains(variable)).collect()
}

pub fn mentions(node: Node, variable: VarId) -> bool {
    let mut found = false;
    node.each_expr(&mut |expr| found |= expr.as_variable() == Some(variable));
    found
}

/// Whether this is the variable's value, at most widened.
pub fn is_value_of(expr: &Expr, variable: VarId) -> bool {
    match &expr.kind {
        ExprKind::Cast(inner) => {
            !expr.ty.is_floating() && expr.ty.size() >= inner.ty.size() && is_value_of(inner, variable)
        }
        _ => expr.loaded_variable() == Some(variable),
    }
}

/// `variable op bound`, from a comparison written either way round.
pub fn test_of(condition: &Expr, variable: VarId) -> Option<(BinaryOp, &Expr)> {
    match &condition.without_casts().kind {
        ExprKind::Binary(op, left, right) if op.is_comparison() && is_value_of(left, variable) => {
            Some((*op, right))
        }
        ExprKind::Binary(op, left, right) if op.is_comparison() && is_value_of(right, variable) => {
            Some((op.mirrored(), left))
        }
        _ => None,
    }
}

/// The operands of a comma expression, or the expression itself.
pub fn comma_parts(expr: &Expr) -> Vec<&Expr> {
    let ExprKind::Sequence(stmts, last) = &expr.kind else { return vec![expr] };
    let mut parts = Vec::new();
    for stmt in stmts {
        match &stmt.kind {
            StmtKind::Expr(part) => parts.extend(comma_parts(part)),
            _ => return vec![expr],
        }
    }
    parts.extend(comma_parts(last));
    parts
}

/// The statements of a block and of the blocks directly in it.
pub fn flattened(stmt: &Stmt) -> Vec<&Stmt> {
    match &stmt.kind {
        StmtKind::Block(stmts) => stmts.iter().flat_map(flattened).collect(),
        _ => vec![stmt],
    }
}
