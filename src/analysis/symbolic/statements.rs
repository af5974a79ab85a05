//! Executes statements other than loops.

use super::executor::Executor;
use super::state::{Destination, State};
use super::trace::{Event, TermId};
use crate::analysis::syntax;
use crate::ir::{BinaryOp, Expr, ExprKind, LogicalOp, Node, Stmt, StmtKind, Type};
use std::rc::Rc;

/// Past this many arms, the tests that have failed count as one, since each access keeps a list of them.
const LONG_CHAIN: usize = 32;

impl<'p> Executor<'p, '_> {
    pub fn statement(&mut self, stmt: &'p Stmt) {
        match &stmt.kind {
            StmtKind::Block(stmts) => stmts.iter().for_each(|stmt| self.statement(stmt)),
            StmtKind::Label(name) => self.arrive(Destination::Label(name), 0),
            StmtKind::Case(_) => {
                self.trace
                    .events
                    .push(Event::Unsupported("a `case` label stands inside another statement", stmt.span));
            }
            _ if !self.state.live => {}
            StmtKind::Expr(expr) => {
                self.value(expr);
            }
            StmtKind::Declare(variable, initializers) => {
                self.declare(*variable);
                let values = self.values(initializers);
                // Strides and sizes use a length out of the trace's sight.
                if self.program[*variable].is_extent() {
                    values.into_iter().for_each(|length| self.sink(length));
                }
            }
            StmtKind::Deferred(call) => self.deferred(call),
            StmtKind::If(..) => self.branches(stmt),
            StmtKind::Loop(inner) => self.inner_loop(inner),
            StmtKind::Switch(selector, body) => self.switch(selector, body),
            StmtKind::Goto(label) => self.jump(Destination::Label(label), stmt.span),
            StmtKind::Break => self.jump(Destination::Break, stmt.span),
            StmtKind::Continue => self.jump(Destination::Continue, stmt.span),
            StmtKind::Return(value) => {
                self.state.result = value.as_ref().map(|value| self.value(value));
                if let Some(result) = self.state.result.filter(|_| !self.in_callee()) {
                    self.sink(result);
                }
                self.jump(Destination::Return, stmt.span);
            }
            StmtKind::Pragma(pragma, body) => {
                if pragma.is_openmp() && !self.in_callee() {
                    self.trace.events.push(Event::OpenMp(pragma.span));
                }
                self.statement(body);
            }
        }
    }

    /// An `if` with all its `else if`s.
    fn branches(&mut self, first: &'p Stmt) {
        let (entry, jumps) = (Rc::clone(&self.state.guards), self.jumps.len());
        let (mut next, mut ends, untaken) = (Some(first), Vec::new(), self.trace.untaken.len());
        let mut choice = first;
        while let Some(current @ Stmt { kind: StmtKind::If(condition, then, otherwise), .. }) = next {
            choice = current;
            let test = self.value(condition);
            let other_path = self.fork(test, None);
            self.branch(choice, then);
            ends.push(std::mem::replace(&mut self.state, other_path));
            if ends.len() > LONG_CHAIN {
                self.fold_guards(entry.len());
            }
            next = otherwise.as_deref();
        }
        next.into_iter().for_each(|last| self.branch(choice, last));
        let all_go_on = self.state.live && ends.iter().all(|end| end.live) && self.jumps.len() == jumps;
        let is_folded = ends.len() > LONG_CHAIN;
        for taken in ends.into_iter().rev() {
            let passed = std::mem::replace(&mut self.state, taken);
            self.join(passed);
        }
        if is_folded && all_go_on {
            self.state.guards = entry;
            self.note_survival(untaken);
        }
    }

    /// A destructor runs later, on values that are not known yet, so only its summary applies.
    fn deferred(&mut self, call: &'p Expr) {
        match (&call.kind, self.whole.calls.targets(call)) {
            (ExprKind::Call { arguments, .. }, Some(targets)) => {
                let arguments = self.values(arguments);
                self.summarised(call, targets, arguments)
            }
            _ => self.value(call),
        };
    }

    fn switch(&mut self, selector: &'p Expr, body: &'p Stmt) {
        let value = self.value(selector);
        let stmts = syntax::flattened(body);
        let mut unmatched = self.constant(1, Type::Bool);
        let mut matches = Vec::new();
        for stmt in &stmts {
            if let StmtKind::Case(Some(range)) = stmt.kind {
                let matched = self.within(value, range);
                let missed = self.negation(matched);
                unmatched = self.logical(LogicalOp::And, unmatched, missed, Type::Bool);
                matches.push(matched);
            }
        }
        let (entry, jumps) = (self.state.clone(), self.jumps.len());
        let (mut matches, mut default) = (matches.into_iter(), Some(unmatched));
        let (untaken, outer_branch) = (self.trace.untaken.len(), self.branch);
        self.state.live = false;
        for stmt in stmts {
            match stmt.kind {
                StmtKind::Case(Some(_)) => self.enter(&entry, matches.next()),
                StmtKind::Case(None) => self.enter(&entry, default.take()),
                _ => {
                    if !self.state.live && hides_case(stmt) {
                        self.trace.events.push(Event::Unsupported(
                            "a `case` label stands inside another statement",
                            stmt.span,
                        ));
                    }
                    self.branch = Some(stmt);
                    self.statement(stmt);
                }
            }
        }
        self.branch = outer_branch;
        self.enter(&entry, default);
        self.arrive(Destination::Break, jumps);
        if self.jumps.len() == jumps {
            self.state.guards = Rc::clone(&entry.guards);
            self.note_survival(untaken);
        }
    }

    /// Joins the path that comes straight from the head of a `switch`.
    fn enter(&mut self, entry: &State, condition: Option<TermId>) {
        let Some(condition) = condition else { return };
        let falling_through = std::mem::replace(&mut self.state, entry.clone());
        self.assume(condition, None);
        self.join(falling_through);
    }

    fn within(&mut self, value: TermId, (low, high): (i128, i128)) -> TermId {
        let ty = self.trace[value].ty;
        let [low, high] = [low, high].map(|end| self.constant(end.clamp(-(1 << 64), 1 << 64), ty));
        let (above, below) = (
            self.binary(BinaryOp::Ge, value, low, Type::Bool),
            self.binary(BinaryOp::Le, value, high, Type::Bool),
        );
        self.logical(LogicalOp::And, above, below, Type::Bool)
    }
}

fn hides_case(stmt: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(stmt).each_stmt(&mut |inner| found |= matches!(inner.kind, StmtKind::Case(_)));
    found
}
