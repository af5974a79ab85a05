//! Whether any code reads what a loop leaves in its work space. None does if every other statement that reads the
//! memory has filled it before.

use crate::analysis::region::{LoopRegion, Region};
use crate::analysis::symbolic::{AccessId, Event, Inlining};
use crate::analysis::syntax::{self, holds};
use crate::analysis::whole::{Targets, Whole};
use crate::facts::{Block, EffectKind};
use crate::ir::{Expr, FuncId, Node, Stmt, StmtKind};
use std::collections::HashSet;

impl<'p> LoopRegion<'p> {
    /// The loop's own reads are the caller's to judge.
    pub(super) fn leaves_nothing_in(&self, memory: &Targets) -> bool {
        let (whole, program) = (self.whole, self.program);
        let Some(mut pending) = whole.readers(memory).filter(|_| !whole.calls.is_recursive(self.function))
        else {
            return false;
        };
        let (reaching, mut needy) = (whole.calls.reaching([self.function]), HashSet::new());
        while let Some((function, read)) = pending.pop() {
            let body = &program[function].body;
            if reaching.contains(&function) {
                let is_own = function == self.function && self.source.repeated().any(|it| holds(it, read));
                let is_filled = |stmt: &'p Stmt| {
                    syntax::labels_in(stmt).is_empty()
                        && !syntax::holds_case(stmt)
                        && self.fills_first(function, stmt, memory)
                };
                if !is_own && !self.statement_beside(Node::Stmt(body), read, &reaching).is_some_and(is_filled)
                {
                    return false;
                }
            } else if !needy.contains(&function) && !self.fills_first(function, body, memory) {
                if whole.pointers.has_unknown_callers(function) {
                    return false;
                }
                needy.insert(function);
                let mut is_called_early = false;
                program.each_expr(&mut |caller, call| {
                    let calls_it = caller.is_none_or(|it| whole.calls.callees(it).contains(&function))
                        && whole.may_run(call).contains(&function);
                    is_called_early |= calls_it && caller.is_none();
                    pending.extend(caller.filter(|_| calls_it).map(|caller| (caller, call)));
                });
                if is_called_early {
                    return false;
                }
            }
        }
        true
    }

    /// The largest statement that has the expression, and cannot run this loop.
    fn statement_beside(
        &self,
        code: Node<'p>,
        wanted: &Expr,
        reaching: &HashSet<FuncId>,
    ) -> Option<&'p Stmt> {
        let mut runs_the_loop = false;
        code.walk(&mut |node| {
            runs_the_loop |= match node {
                Node::Stmt(stmt) => {
                    matches!(&stmt.kind, StmtKind::Loop(it) if std::ptr::eq(&**it, self.source))
                }
                Node::Expr(call) => self.whole.may_run(call).iter().any(|it| reaching.contains(it)),
            }
        });
        let (Node::Stmt(stmt), mut found) = (code, None) else { return None };
        if !runs_the_loop {
            return Some(stmt);
        }
        code.each_child(&mut |child| found = found.or(Some(child).filter(|&it| holds(it, wanted))));
        self.statement_beside(found?, wanted, reaching)
    }

    /// The statement reads nothing of the memory that it has not written.
    fn fills_first(&self, function: FuncId, stmt: &'p Stmt, memory: &Targets) -> bool {
        self.whole.is_self_sufficient(stmt, memory, || {
            let region = Region::of_block(self.whole, function, stmt, Inlining::Deep);
            let is_understood = |event: &Event| match event {
                Event::Effect(effect, _) => {
                    matches!(
                        effect.kind,
                        EffectKind::Call(Block::Io | Block::HiddenState) | EffectKind::Throws(_)
                    ) || Whole::exits(effect)
                }
                Event::Leaves(..) => true,
                _ => false,
            };
            let may_be_there = |id: &AccessId| {
                self.whole.pointers.may_share_object(&region.trace[*id].location.targets, memory)
            };
            let (writes, reads): (Vec<_>, Vec<_>) =
                region.trace.access_ids().filter(may_be_there).partition(|&id| region.trace[id].write);
            region.trace.events.iter().all(is_understood) && region.covers_all(&reads, &writes)
        })
    }
}
