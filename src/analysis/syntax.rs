//! Questions about a loop that its text answers.

use crate::ir::{BinaryOp, Callee, Expr, ExprKind, FuncId, Loop, Node, Program, Span, Stmt, StmtKind, VarId};
use itertools::Itertools;
use std::collections::HashSet;

pub fn labels(looped: &Loop) -> Vec<&str> {
    labels_in(&looped.body)
}

pub fn labels_in(body: &Stmt) -> Vec<&str> {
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
    assigned_in(looped.repeated())
}

/// Variables that the code assigns by name, and does not declare.
pub fn assigned_in<'a>(code: impl Iterator<Item = Node<'a>>) -> Vec<VarId> {
    let (mut declared, mut found) = (HashSet::new(), Vec::new());
    for part in code {
        part.walk(&mut |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Declare(variable, _), .. }) => _ = declared.insert(*variable),
            Node::Expr(expr) => found.extend(target(expr).and_then(Expr::as_variable)),
            Node::Stmt(_) => {}
        });
    }
    found.into_iter().unique().filter(|variable| !declared.contains(variable)).collect()
}

pub fn assigns(node: Node, variable: VarId) -> bool {
    let mut found = false;
    node.each_expr(&mut |expr| found |= target(expr).and_then(Expr::as_variable) == Some(variable));
    found
}

/// Whether a `switch` around the statement may jump into it.
pub fn holds_case(stmt: &Stmt) -> bool {
    let mut found = matches!(stmt.kind, StmtKind::Case(_));
    if !matches!(stmt.kind, StmtKind::Switch(..)) {
        Node::Stmt(stmt)
            .each_child(&mut |child| found |= matches!(child, Node::Stmt(inner) if holds_case(inner)));
    }
    found
}

/// The tree has the values of constants and the meaning of types, but not the names that they were written by.
pub fn has_lost_name(program: &Program, expr: &Expr) -> bool {
    let mut has_lost_name = false;
    Node::Expr(expr).each_expr(&mut |part| {
        has_lost_name |= match &part.kind {
            ExprKind::Int(_) | ExprKind::Float(_) => !program.is_literal(part),
            ExprKind::Cast(inner) => inner.span != part.span,
            _ => false,
        };
    });
    has_lost_name
}

/// Where the body declares a name that the tree does not trace, any lost name may be that one.
pub fn may_use_inner_name(program: &Program, looped: &Loop, expr: &Expr) -> bool {
    let mut has_a_static = false;
    Node::Expr(expr).each_expr(&mut |it| {
        has_a_static |= it.as_variable().is_some_and(|it| program[it].owner().is_none())
    });
    // An `extern` or a `using` in the body may have brought its name.
    if has_a_static && program.declares_untraced_names(looped) {
        return true;
    }
    if !has_lost_name(program, expr) {
        return false;
    }
    let quote = program.quote(expr);
    let is_measured = |variable: VarId| {
        quote.as_ref().is_some_and(|it| it.mentions(&program[variable].name))
            && !mentions(Node::Expr(expr), variable)
    };
    let mut declares = program.declares_untraced_names(looped);
    Node::Stmt(&looped.body).each_stmt(&mut |stmt| {
        declares |= match &stmt.kind {
            // As in `sizeof buffer`.
            StmtKind::Declare(variable, _) if is_measured(*variable) => true,
            StmtKind::Declare(variable, values)
                if program[*variable].constant && program[*variable].ty.is_integer() =>
            {
                let mut is_folded = true;
                values.iter().for_each(|value| {
                    Node::Expr(value).each_expr(&mut |it| is_folded &= !matches!(it.kind, ExprKind::Load(_)))
                });
                is_folded
            }
            _ => false,
        };
    });
    declares
}

/// Whether this very expression is a part of the code.
pub fn holds(code: Node, wanted: &Expr) -> bool {
    let mut found = false;
    code.each_expr(&mut |it| found |= std::ptr::eq(it, wanted));
    found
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

/// The calls of the function in this code, with their arguments.
pub fn calls_of(code: Node<'_>, function: FuncId) -> Vec<(&Expr, &[Expr])> {
    let mut found = Vec::new();
    code.each_expr(&mut |expr| match &expr.kind {
        ExprKind::Call { callee: Callee::Defined(callee), arguments } if *callee == function => {
            found.push((expr, &arguments[..]))
        }
        _ => {}
    });
    found
}
