//! The directives that do nothing on the one thread that there is outside a parallel region.

use super::syntax;
use super::whole::Whole;
use crate::facts::{Block, EffectKind};
use crate::ir::{Barrier, BinaryOp, Directive, Expr, ExprKind, FuncId, Node, Stmt, StmtKind, Type};
use std::cell::OnceCell;

const WITHOUT_A_BLOCK: [&str; 3] = ["barrier", "flush", "taskwait"];
const WITH_A_BLOCK: [&str; 4] = ["critical", "masked", "master", "ordered"];
/// What may stand in any such block.
const NESTING: [&str; 3] = ["atomic", "flush", "critical"];
const ATOMIC_CLAUSES: [&str; 6] = ["read", "write", "update", "capture", "seq_cst", "relaxed"];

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

/// Both compilers take the statement as an atomic one, with no call to `libatomic`, and compute the same.
fn is_plain_atomic(body: &Stmt) -> bool {
    let (mut stores, mut is_plain) = (false, true);
    Node::Stmt(body).each_expr(&mut |expr: &Expr| {
        let target = syntax::target(expr);
        stores |= target.is_some();
        is_plain &= (!expr.ty.is_scalar() && target.is_none() || expr.ty.fits_an_atomic())
            && match &expr.kind {
                ExprKind::Field(_, field) => !field.packed,
                ExprKind::Update { op, target, computed, .. } => {
                    *op != BinaryOp::Rem
                        && target.ty != Type::Bool
                        && target.ty.is_floating() == computed.is_floating()
                }
                _ => true,
            };
    });
    stores && is_plain
}

/// No jump leads out of the block or into it, and its directives may stand there.
fn is_structured(function_body: &Stmt, block: &Stmt) -> bool {
    let (labels, mut is_broken) = (syntax::labels_in(block), false);
    Node::Stmt(function_body).each_stmt(&mut |stmt| {
        is_broken |= match &stmt.kind {
            StmtKind::Goto(label) => labels.contains(&label.as_str()) && !block.span.contains(stmt.span),
            StmtKind::Pragma(pragma, _) if block.span.contains(pragma.span) => {
                let word = Directive::parse(pragma).and_then(|it| Some(it.parts.first()?.0));
                word.is_some_and(|word| !NESTING.contains(&word))
            }
            _ => false,
        }
    });
    !is_broken && syntax::jump_out_of(block).is_none() && !syntax::holds_case(block)
}

impl<'a, 'p> Idleness<'a, 'p> {
    pub fn new(whole: &'a Whole<'p>) -> Self {
        Self { whole, taken_out_of_sight: OnceCell::new() }
    }

    pub fn holds(&self, function: FuncId, directive: &Directive, body: &Stmt) -> bool {
        match directive.parts.as_slice() {
            [("approx", _), ..] => true,
            [("atomic", _), clauses @ ..] => {
                clauses.iter().all(|(word, _)| ATOMIC_CLAUSES.contains(word)) && is_plain_atomic(body)
            }
            // A clause has expressions to evaluate, and `filter` may leave the block to another thread.
            [(word, _)] => {
                WITHOUT_A_BLOCK.contains(word)
                    || WITH_A_BLOCK.contains(word)
                        && is_structured(&self.whole.program[function].body, body)
                        && self.runs_through(function, directive.argument("critical"), body)
            }
            _ => false,
        }
    }

    /// No exception or `longjmp` may leave a block, and a thread that takes a lock twice waits for ever.
    fn runs_through(&self, function: FuncId, lock: Option<&str>, body: &Stmt) -> bool {
        let whole = self.whole;
        let (mut callees, mut leaves, mut calls_back) = (Vec::new(), false, false);
        Node::Stmt(body)
            .each_expr(&mut |expr| leaves |= whole.caught_exception(function, expr, expr.span).is_some());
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
