//! Whether a loop's text may stand twice in its function, as it does behind a guard.

use super::syntax;
use super::whole::{WORKER_STACK_BYTES, Whole};
use crate::ir::{Expr, Loop};

pub fn obstacle(whole: &Whole, looped: &Loop) -> Option<&'static str> {
    if !syntax::labels(looped).is_empty() {
        return Some("its guard needs a second copy of it, and a label cannot be repeated");
    }
    if whole.stack_use(looped.repeated()).is_some_and(|bytes| bytes > WORKER_STACK_BYTES) {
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
