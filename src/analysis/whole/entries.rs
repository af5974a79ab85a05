//! The ways into the program beside `main`.

use super::Whole;
use super::calls::is_main;
use crate::ir::{Expr, ExprKind, FuncId, Node};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(super) struct Entries<'p> {
    /// The calls in the initialisers that run before `main`.
    pub early_calls: Vec<&'p Expr>,
    /// `main`, and the targets of those calls.
    pub at_start: FxHashSet<FuncId>,
    /// What runs at a time that no flow shows: callbacks, destructors, and initialisers that wait for a first use.
    pub any_time: FxHashSet<FuncId>,
}

impl<'p> Entries<'p> {
    pub fn of(whole: &Whole<'p>) -> Self {
        let (mut entries, program) = (Self::default(), whole.program);
        for id in program.function_ids() {
            if is_main(&program[id]) {
                entries.at_start.insert(id);
            } else if whole.pointers.has_unknown_callers(id) {
                entries.any_time.insert(id);
            }
        }
        for variable in &program.variables {
            let waits = variable.scope.is_some() || variable.thread_local;
            let mut note = |expr: &'p Expr| {
                if matches!(expr.kind, ExprKind::Call { .. }) {
                    let roots = if waits { &mut entries.any_time } else { &mut entries.at_start };
                    roots.extend(whole.known_targets(expr));
                    entries.early_calls.extend((!waits).then_some(expr));
                }
            };
            variable.initializer.iter().for_each(|initializer| Node::Expr(initializer).each_expr(&mut note));
        }
        entries
    }
}
