//! Whether a loop's text may stand twice in its function, as it does behind a guard.

use super::syntax;
use super::whole::{WORKER_STACK_BYTES, Whole};
use crate::ir::{Expr, Loop, Node, StmtKind};

pub fn obstacle(whole: &Whole, looped: &Loop) -> Option<&'static str> {
    if !syntax::labels(looped).is_empty() {
        return Some("its guard needs a second copy of it, and a label cannot be repeated");
    }
    if fixed_frames(whole, looped) > WORKER_STACK_BYTES {
        return Some("its guard needs a second copy of it, whose large variables would take the stack twice");
    }
    let has_an_identity = |expr: &Expr| {
        expr.as_variable().is_some_and(|id| {
            let variable = &whole.program[id];
            variable.owner().is_none()
                && looped.span.contains(variable.span)
                && (!variable.constant || whole.pointers.address_taken(id))
        })
    };
    let mut found = false;
    looped.repeated().for_each(|part| part.each_expr(&mut |expr| found |= has_an_identity(expr)));
    found.then_some("its guard needs a second copy of it, which would make two of its static variable")
}

/// The bytes of its variables and of those that inlining may bring. An array whose length varies is made on entry.
fn fixed_frames(whole: &Whole, looped: &Loop) -> u64 {
    if whole.stack_use(looped.repeated()).is_some_and(|bytes| bytes <= WORKER_STACK_BYTES) {
        return 0;
    }
    let (mut callees, mut bytes) = (Vec::new(), 0u64);
    looped.repeated().for_each(|part| part.each_expr(&mut |it| callees.extend(whole.may_run(it))));
    let bodies = whole.calls.reachable(callees).into_iter().map(|it| Node::Stmt(&whole.program[it].body));
    for code in bodies.chain(looped.repeated()) {
        code.each_stmt(&mut |stmt| {
            if let StmtKind::Declare(variable, _) = stmt.kind {
                bytes = bytes.saturating_add(whole.program[variable].ty.size().unwrap_or(0));
            }
        });
    }
    bytes
}
