//! Code in which ThreadSanitizer sees no access, because a trial does not compile it.

use crate::analysis::whole::{Library, Whole};
use crate::facts::Block;
use crate::ir::{Barrier, Callee, Expr, ExprKind, FuncId, Node, is_listed};
use std::collections::HashSet;

/// The library functions that write through a pointer, and that ThreadSanitizer puts its own in place of.
const INTERCEPTED: &str =
    "memcpy memmove memset bzero strcpy strncpy strdup strndup free realloc posix_memalign";

pub struct Uninstrumented<'a, 'p> {
    whole: &'a Whole<'p>,
    /// For each function, what its own body reaches.
    by_function: Vec<Option<String>>,
    exempts_functions: bool,
}

impl<'a, 'p> Uninstrumented<'a, 'p> {
    pub fn new(whole: &'a Whole<'p>) -> Self {
        let by_function =
            whole.program.functions.iter().map(|it| first_in(whole, Node::Stmt(&it.body))).collect();
        let exempts_functions = whole.program.units.iter().any(|unit| unit.may_evade_sanitizer);
        Self { whole, by_function, exempts_functions }
    }

    /// Why a race check of this code, which may call these functions, would show nothing.
    pub fn reached_by<'n>(
        &self,
        mut code: impl Iterator<Item = Node<'n>>,
        callees: &HashSet<FuncId>,
    ) -> Option<String> {
        let called = || callees.iter().filter_map(|id| self.by_function[id.0 as usize].clone()).min();
        let exempt =
            || self.exempts_functions.then(|| "a function that may be exempt from sanitizers".to_owned());
        let what = code.find_map(|part| first_in(self.whole, part)).or_else(called).or_else(exempt)?;
        Some(format!("it reaches {what}, where ThreadSanitizer sees no race"))
    }
}

fn first_in(whole: &Whole, code: Node) -> Option<String> {
    let mut found = None;
    code.each_expr(&mut |expr| found = found.take().or_else(|| described(whole, expr)));
    found
}

fn described(whole: &Whole, expr: &Expr) -> Option<String> {
    match &expr.kind {
        ExprKind::Barrier(Barrier::NotUnderstood(what), _) => Some(format!("whatever {what} may call")),
        ExprKind::Call { callee: callee @ Callee::External { name, .. }, arguments } => {
            // Templates are compiled with the program, but the library brings its strings ready made.
            let is_template =
                name.starts_with("std::") && !name.contains("string") || callee.summary().is_some();
            let is_seen = match whole.library_call(callee, arguments) {
                Library::Blocked(block) => block != Block::Unknown,
                Library::Memory(memory) if memory.arguments.iter().any(|used| used.write) => {
                    is_template || name.starts_with("operator ") || is_listed(INTERCEPTED, name)
                }
                _ => true,
            };
            (!is_seen).then(|| format!("`{name}`"))
        }
        ExprKind::Call { .. } if whole.calls.targets(expr).is_none() => {
            Some("a call whose target is not known".into())
        }
        _ => None,
    }
}
