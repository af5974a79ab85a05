//! The assertions, and the like, by which an iteration may end the program.

use super::executor::{Executor, SideEffects};
use super::trace::{Check, Guard, TermId};
use crate::ir::{BinaryOp, Expr, SUMMARISED, Type};
use std::rc::Rc;

impl<'p> Executor<'p, '_> {
    /// For a call that aborts.
    pub(super) fn fail(&mut self, call: &'p Expr, name: &str) {
        let (guards, is_an_assertion) = (Rc::clone(&self.state.guards), name.contains("__assert"));
        let span = self.outermost_call().unwrap_or(call).span;
        if self.inspected_checks.iter().any(|&it| std::ptr::eq(it, call)) {
            let before = self.trace.untaken.len();
            self.leave_out(span, true);
            self.trace.untaken[before..].iter_mut().for_each(|it| it.is_an_assertion = is_an_assertion);
        } else if self.state.live && !name.ends_with("unreachable") {
            let counters = self.counters.clone();
            self.trace.checks.push(Check { call, span, guards, counters, is_an_assertion });
        }
        self.state.live = false;
    }

    /// For the check that `at` makes of an index against a size. True if the path on which it fails is left out.
    pub(super) fn checks_an_index(&mut self, call: &'p Expr, name: &str, arguments: &[TermId]) -> bool {
        let is_check = name.strip_suffix(SUMMARISED).is_some_and(|it| it.ends_with("::at"))
            && call.ty == Type::Void
            && arguments.iter().all(|&it| self.trace[it].ty == Type::SIZE);
        let (true, &[index, size]) = (is_check, arguments) else { return false };
        let is_beyond = self.binary(BinaryOp::Ge, index, size, Type::Bool);
        let span = self.outermost_call().unwrap_or(call).span;
        if self.side_effects == SideEffects::Avoided {
            let within = self.fork(is_beyond, None);
            self.leave_out(span, true);
            self.state = within;
            return true;
        }
        let poly = self.atoms.truth(&self.trace[is_beyond].poly);
        if self.state.live && poly.as_constant() != Some(0) {
            let (mut guards, counters) = (Rc::clone(&self.state.guards), self.counters.clone());
            Rc::make_mut(&mut guards).push(Guard { term: is_beyond, poly, continues: None });
            self.trace.checks.push(Check { call, span, guards, counters, is_an_assertion: false });
        }
        false
    }
}
