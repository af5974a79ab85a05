//! Execution that leaves out each path with a side effect, and notes what leads to it.

use super::atom::AtomKind;
use super::executor::{Executor, SideEffects};
use super::state::Destination;
use super::trace::{Event, TermKind, Untaken};
use crate::analysis::syntax;
use crate::facts::{Block, EffectKind};
use crate::ir::{Barrier, Span, Stmt, Type};
use std::rc::Rc;

impl<'p> Executor<'p, '_> {
    pub(super) fn leave_out(&mut self, span: Span, ends: bool) {
        if self.state.live {
            let (guards, counters) = (Rc::clone(&self.state.guards), self.counters.clone());
            self.trace.untaken.push(Untaken {
                guards,
                counters,
                span,
                branch: self.branch,
                ends,
                is_an_assertion: false,
                written: self.state.written.clone(),
            });
        }
        self.state.live = false;
    }

    pub fn avoids(&mut self, event: &Event) -> bool {
        let (SideEffects::Avoided, Event::Effect(effect, call)) = (self.side_effects, event) else {
            return false;
        };
        let ends =
            matches!(effect.kind, EffectKind::Call(Block::Exit) | EffectKind::Barrier(Barrier::Exception));
        self.leave_out(call.unwrap_or(effect.span), ends);
        true
    }

    pub fn avoids_jump(&mut self, to: Destination, span: Span) -> bool {
        let leaves = || match to {
            Destination::Return => true,
            Destination::Label(label) => !syntax::labels_in(self.aliasing.code.body()).contains(&label),
            Destination::Break | Destination::Continue => false,
        };
        let is_avoided = self.side_effects == SideEffects::Avoided && !self.in_callee() && leaves();
        if is_avoided {
            self.leave_out(span, true);
        }
        is_avoided
    }

    /// What a branch does on its sure way to a side effect is left out with it.
    pub fn branch(&mut self, choice: &Stmt, branch: &'p Stmt) {
        if self.put_off.iter().any(|&it| std::ptr::eq(it, branch)) {
            return self.leave_out(branch.span, true);
        }
        if self.side_effects != SideEffects::Avoided {
            return self.statement(branch);
        }
        if self.leaves_out_exhaustion(choice, branch) {
            return;
        }
        let (before, outer) = (self.checkpoint(), self.branch.replace(branch));
        self.statement(branch);
        self.branch = outer;
        if let [only] = &self.trace.untaken[before.untaken..]
            && only.guards == before.state.guards
            && only.counters == self.counters
            && self.jumps.len() == before.jumps
        {
            let only = only.clone();
            self.roll_back(&before);
            self.trace.untaken.push(only);
            self.state.live = false;
        }
    }

    /// Where the guards forget that paths were left out since then, what follows must still not count as certain.
    pub fn note_survival(&mut self, untaken: usize) {
        if self.trace.untaken.len() > untaken {
            let survived = self.atoms.make(AtomKind::Opaque, Type::Bool);
            self.trace.survivals.insert(survived);
            let condition = self.term(TermKind::Mix(Vec::new()), Type::Bool, survived.into());
            self.assume(condition, None);
        }
    }
}
