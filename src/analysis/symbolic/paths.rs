//! How paths branch, jump and meet.

use super::atom::AtomKind;
use super::executor::Executor;
use super::poly::AtomId;
use super::state::{Cell, Destination, Jump, State, same_place};
use super::trace::*;
use crate::ir::{LogicalOp, Span, Type, UnaryOp};
use std::rc::Rc;

impl<'p> Executor<'p, '_> {
    pub fn negation(&mut self, condition: TermId) -> TermId {
        let poly = self.atoms.not(&self.trace[condition].poly);
        self.term(TermKind::Unary(UnaryOp::Not, condition), Type::Bool, poly)
    }

    pub fn logical(&mut self, op: LogicalOp, left: TermId, right: TermId, ty: Type) -> TermId {
        let (a, b) = (&self.trace[left].poly, &self.trace[right].poly);
        let poly = if op == LogicalOp::And { self.atoms.both(a, b) } else { self.atoms.either(a, b) };
        self.term(TermKind::Logical(op, left, right), ty, poly)
    }

    /// Goes on along the paths where the condition holds.
    pub fn assume(&mut self, condition: TermId, continues: Option<AtomId>) {
        let poly = self.atoms.truth(&self.trace[condition].poly);
        if poly.as_constant() == Some(0) {
            self.state.live = false;
        } else if poly.as_constant().is_none() {
            Rc::make_mut(&mut self.state.guards).push(Guard { term: condition, poly, continues });
        }
    }

    /// Goes on where the condition holds, and returns the state where it does not.
    pub fn fork(&mut self, condition: TermId, continues: Option<AtomId>) -> State {
        let before = self.state.clone();
        let negated = self.negation(condition);
        self.assume(negated, None);
        let otherwise = std::mem::replace(&mut self.state, before);
        self.assume(condition, continues);
        otherwise
    }

    pub fn jump(&mut self, to: Destination<'p>, span: Span) {
        if self.state.live && !self.avoids_jump(to, span) {
            let (state, counters) = (self.state.clone(), self.counters.clone());
            self.jumps.push(Jump { to, span, state, counters, depth: self.frames.len() });
        }
        self.state.live = false;
    }

    /// Joins the paths that jumped here since `since`, latest first so that their guards cancel.
    pub fn arrive(&mut self, to: Destination<'p>, since: usize) {
        let (depth, counters) = (self.frames.len(), self.counters.clone());
        let arrives =
            |jump: &mut Jump| jump.to == to && jump.depth == depth && jump.counters.starts_with(&counters);
        let arrived: Vec<Jump> = self.jumps.extract_if(since.min(self.jumps.len()).., arrives).collect();
        for jump in arrived.into_iter().rev() {
            self.join(jump.state);
        }
    }

    /// Merges another path into the current one.
    pub fn join(&mut self, other: State) {
        if !other.live {
            return;
        }
        if !self.state.live {
            self.state = other;
            return;
        }
        let mine = std::mem::take(&mut self.state);
        let shared = mine.guards.iter().zip(other.guards.iter()).take_while(|(a, b)| a == b).count();
        let taken = self.conjunction(&mine.guards[shared..]);
        let passed = self.conjunction(&other.guards[shared..]);
        self.state.guards = Rc::new(mine.guards[..shared].to_vec());
        if self.atoms.not(&self.trace[taken].poly) != self.trace[passed].poly {
            let either = self.logical(LogicalOp::Or, taken, passed, Type::Bool);
            self.assume(either, None);
        }
        let mut expected = 0;
        for cell in &mine.cells {
            // Both paths keep most cells in the order that they had at the fork.
            let mut positions = (expected..other.cells.len()).chain(0..expected);
            let Some(at) = positions.find(|&at| same_place(&other.cells[at].location, &cell.location)) else {
                continue;
            };
            let theirs = &other.cells[at];
            expected = at + 1;
            if (cell.value, cell.skip) == (theirs.value, theirs.skip) {
                self.state.cells.push(Rc::clone(cell));
            } else if self.trace[cell.value].ty.is_scalar()
                && self.trace[cell.value].ty == self.trace[theirs.value].ty
            {
                let value = self.select(taken, cell.value, theirs.value);
                self.state.cells.push(Rc::new(Cell { value, ..Cell::clone(cell) }));
            }
        }
        self.state.written = mine.written.in_common_with(&other.written);
        self.state.result = mine.result.zip(other.result).map(|(a, b)| self.select(taken, a, b));
    }

    /// Makes one of all the guards after the first so many.
    pub fn fold_guards(&mut self, kept: usize) {
        if self.state.guards.len() > kept {
            let folded = Rc::make_mut(&mut self.state.guards).split_off(kept);
            let all = self.conjunction(&folded);
            self.assume(all, None);
        }
    }

    /// A path with no guard of its own is told from the other by something unknown.
    fn conjunction(&mut self, guards: &[Guard]) -> TermId {
        let Some((first, rest)) = guards.split_first() else {
            return self.term(TermKind::Mix(Vec::new()), Type::Bool, self.atoms.opaque(Type::Bool));
        };
        let start = self.term(TermKind::Cast(first.term), Type::Bool, first.poly.clone());
        rest.iter().fold(start, |all, guard| self.logical(LogicalOp::And, all, guard.term, Type::Bool))
    }

    pub fn select(&mut self, condition: TermId, then: TermId, otherwise: TermId) -> TermId {
        let (a, b) = (self.trace[then].clone(), self.trace[otherwise].clone());
        let (kind, test) = (TermKind::Select(condition, then, otherwise), self.poly(condition));
        let pointers = &self.whole.pointers;
        match (&a.pointer, &b.pointer) {
            (Some(first), Some(second)) if first.base == second.base => {
                let base = first.base.into();
                let offset = self.atoms.select(&test, &(&a.poly - &base), &(&b.poly - &base), Type::INDEX);
                let pointer = Pointer {
                    base: first.base,
                    targets: pointers.join(&first.targets, &second.targets),
                    members: None,
                    subscript: None,
                };
                self.push(Term { kind, poly: &base + &offset, pointer: Some(pointer), ..a })
            }
            // Only null has no base, and nothing is accessed through it.
            (Some(pointer), None) | (None, Some(pointer)) => {
                let atom = self.atoms.make(AtomKind::Opaque, Type::Pointer);
                self.atomic(kind, Type::Pointer, atom, || pointer.targets.clone())
            }
            (Some(first), Some(second)) => {
                let atom = self.atoms.make(AtomKind::Opaque, Type::Pointer);
                self.atomic(kind, Type::Pointer, atom, || pointers.join(&first.targets, &second.targets))
            }
            (None, None) => self.term(kind, a.ty, self.atoms.select(&test, &a.poly, &b.poly, a.ty)),
        }
    }
}
