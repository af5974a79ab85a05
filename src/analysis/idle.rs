//! The directives that do nothing on the one thread that there is outside a parallel region.

use super::directive::Directive;
use super::whole::Whole;
use crate::facts::{Block, EffectKind};
use crate::ir::{Barrier, FuncId, Node, Stmt, StmtKind};
use std::cell::OnceCell;

const WITHOUT_A_BLOCK: [&str; 5] = ["atomic", "barrier", "flush", "taskwait", "approx"];
const WITH_A_BLOCK: [&str; 4] = ["critical", "masked", "master", "ordered"];

pub struct Idleness<'a, 'p> {
    whole: &'a Whole<'p>,
    /// The locks that callbacks, destructors and handlers may take.
    taken_out_of_sight: OnceCell<Vec<&'p str>>,
}

/// The names of the `critical` sections in this code.
fn locks<'p>(code: impl IntoIterator<Item = &'p Stmt>) -> Vec<&'p str> {
    let mut names = Vec::new();
    for part in code {
        Node::Stmt(part).each_stmt(&mut |stmt| {
            if let StmtKind::Pragma(pragma, _) = &stmt.kind {
                names.extend(Directive::parse(pragma).and_then(|it| it.argument("critical")));
            }
        });
    }
    names
}

impl<'a, 'p> Idleness<'a, 'p> {
    pub fn new(whole: &'a Whole<'p>) -> Self {
        Self { whole, taken_out_of_sight: OnceCell::new() }
    }

    pub fn holds(&self, function: FuncId, directive: &Directive, body: &Stmt) -> bool {
        let Some((word, _)) = directive.parts.first() else { return false };
        // `filter` may leave the block to another thread.
        WITHOUT_A_BLOCK.contains(word)
            || WITH_A_BLOCK.contains(word)
                && !directive.has("filter")
                && self.runs_through(function, directive.argument("critical"), body)
    }

    /// No exception or jump may leave a block, and a thread that takes a lock twice waits for ever.
    fn runs_through(&self, function: FuncId, lock: Option<&str>, body: &Stmt) -> bool {
        let whole = self.whole;
        let (mut callees, mut leaves, mut calls_back) = (Vec::new(), false, false);
        Node::Stmt(body).each_expr(&mut |expr| leaves |= whole.caught_exception(function, expr).is_some());
        whole.each_expr_reached([Node::Stmt(body)], &mut |expr| {
            callees.extend(whole.calls.targets(expr).unwrap_or_default());
            let Some(effect) = whole.side_effect_of(expr) else { return };
            match effect.kind {
                EffectKind::Barrier(Barrier::Exception) => leaves = true,
                EffectKind::Call(Block::Exit) if effect.name.ends_with("longjmp") => leaves = true,
                EffectKind::Call(Block::Exit | Block::Unknown)
                | EffectKind::Barrier(Barrier::NotUnderstood(_)) => calls_back = true,
                _ => {}
            }
        });
        let out_of_sight =
            || locks(whole.called_out_of_sight().into_iter().map(|it| &whole.program[it].body));
        let is_taken_again = |lock: &str| {
            let bodies = whole.calls.reachable(callees).into_iter().map(|it| &whole.program[it].body);
            locks(bodies.chain([body])).contains(&lock)
                || calls_back && self.taken_out_of_sight.get_or_init(out_of_sight).contains(&lock)
        };
        !leaves && !lock.is_some_and(is_taken_again)
    }
}
