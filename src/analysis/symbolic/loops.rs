//! Executes a loop as one iteration that stands for all of them.
//! The body is run again until the guesses of `changing` hold.

use super::atom::AtomKind;
use super::code::Code;
use super::executor::{Executor, FUEL};
use super::poly::{AtomId, Poly};
use super::state::{Destination, State};
use super::trace::*;
use crate::analysis::syntax;
use crate::ir::{BinaryOp, ExprKind, Loop, LoopKind, Span, Stmt, Type};
use std::rc::Rc;

impl<'p> Executor<'p, '_> {
    pub fn analysed(&mut self, code: Code<'p>) {
        match code {
            Code::Loop(target) => self.iterate(target),
            Code::Block(block) => self.run_once(block),
        }
        for jump in std::mem::take(&mut self.jumps) {
            self.trace.events.push(match jump.to {
                Destination::Label(label) if syntax::labels_in(code.body()).contains(&label) => {
                    Event::Unsupported("this `goto` jumps backwards or into a loop", jump.span)
                }
                Destination::Label(_) => Event::Leaves("goto", jump.span),
                Destination::Return => Event::Leaves("return", jump.span),
                Destination::Break => Event::Leaves("break", jump.span),
                Destination::Continue => Event::Leaves("continue", jump.span),
            });
        }
        if let Some(own) = self.whole.own_heap().malloc {
            let why = "the program replaces `malloc`, which the OpenMP runtime may call from any thread";
            self.trace.events.push(Event::Unsupported(why, own));
        }
        if self.spent > FUEL {
            self.trace.events.push(Event::Unsupported("it is too large to analyse", code.span()));
        }
    }

    fn run_once(&mut self, block: &'p Stmt) {
        self.assigned_variables(Code::Block(block));
        let counter = self.atoms.make(AtomKind::Counter, Type::INDEX);
        self.counters.push(counter);
        self.phase = Phase::Body;
        self.body(block);
        self.counters.pop();
        let last = Some(0.into());
        self.finish(LoopRun {
            counter,
            greatest: last.clone(),
            last,
            leaves_early: false,
            exits: Vec::new(),
            inductions: Vec::new(),
            outer: Vec::new(),
        });
    }

    fn finish(&mut self, run: LoopRun) {
        self.trace.positions.insert(run.counter, self.trace.loops.len());
        self.trace.loops.push(run);
    }

    /// Notes what each statement of the analysed body does.
    fn body(&mut self, body: &'p Stmt) {
        if self.counters.len() > 1 {
            return self.statement(body);
        }
        for stmt in syntax::flattened(body) {
            let (accesses, events) = (self.trace.accesses.len(), self.trace.events.len());
            self.statement(stmt);
            let (accesses, events) = (accesses..self.trace.accesses.len(), events..self.trace.events.len());
            self.trace.statements.push(Statement { stmt, accesses, events });
        }
    }

    pub fn inner_loop(&mut self, inner: &'p Loop) {
        if self.counters.is_empty() {
            self.event(Event::Unsupported("its initialisation runs a loop", inner.span));
        }
        self.iterate(inner);
        // Its variables have ended, and would slow all that follows.
        let (atoms, program) = (&self.atoms, self.program);
        self.state.cells.retain(|cell| match atoms.get(cell.location.base).kind {
            AtomKind::Local(Some(variable)) => {
                !(inner.verbatim && inner.span.contains(program[variable].span))
            }
            _ => true,
        });
    }

    fn iterate(&mut self, source: &'p Loop) {
        source.init.iter().for_each(|init| self.statement(init));
        let mut changing = self.assigned_variables(Code::Loop(source));
        let before = self.checkpoint();
        let outer_phase = self.phase;
        loop {
            let counter = self.atoms.make(AtomKind::Counter, Type::INDEX);
            let heads: Vec<TermId> =
                changing.iter().map(|changed| self.enter_head(changed, source, counter)).collect();
            let doubted: Vec<bool> = changing.iter().map(|it| self.needs_room(it, source)).collect();
            self.counters.push(counter);
            let (exit, last) = self.one_iteration(source, counter, before.jumps);
            let end = std::mem::replace(&mut self.state, exit);
            let settled = self.revise(&mut changing, &heads, &before.state, &end, counter)
                && self.ask_for_room(&mut changing, &doubted, counter);
            if settled || self.spent > FUEL {
                self.close_carried(&changing, &heads, &end);
                let exits = self.leave(&before.state, before.jumps);
                let leaves_early = !exits.is_empty();
                self.note_survival(before.untaken);
                self.counters.pop();
                self.phase = outer_phase;
                if let Some(last) = last.as_ref().filter(|_| !leaves_early) {
                    self.set_final_values(&changing, &heads, counter, last);
                }
                let (inductions, outer) = (self.inductions(&changing), self.counters.clone());
                let greatest = match source.kind {
                    LoopKind::Do => last.clone(),
                    _ => last.as_ref().map(|last| self.at_least_zero(&last.plus(1))),
                };
                self.finish(LoopRun { counter, last, greatest, leaves_early, exits, inductions, outer });
                return;
            }
            self.counters.pop();
            self.roll_back(&before);
        }
    }

    /// Leaves the state at the end of the iteration, and returns the state in which the loop's test
    /// fails, with the counter's last value.
    fn one_iteration(&mut self, source: &'p Loop, counter: AtomId, jumps: usize) -> (State, Option<Poly>) {
        let tests_first = source.kind != LoopKind::Do;
        let early = tests_first.then(|| self.test(source, counter));
        let (guards, untaken) = (Rc::clone(&self.state.guards), self.trace.untaken.len());
        self.enter_phase(Phase::Body);
        self.body(&source.body);
        self.arrive(Destination::Continue, jumps);
        if self.jumps.len() == jumps {
            self.state.guards = guards;
            self.note_survival(untaken);
        }
        self.enter_phase(Phase::Step);
        self.values(source.step.as_slice());
        early.unwrap_or_else(|| {
            let (exit, last) = self.test(source, counter);
            // A `do` loop runs once more than its test holds, and at least once.
            (exit, last.map(|last| self.at_least_zero(&last.plus(1))))
        })
    }

    pub(super) fn at_least_zero(&self, poly: &Poly) -> Poly {
        self.atoms.select(&self.atoms.at_least_zero(poly.clone()), poly, &0.into(), Type::INDEX)
    }

    fn enter_phase(&mut self, phase: Phase) {
        if self.counters.len() == 1 {
            self.phase = phase;
        }
    }

    fn test(&mut self, source: &'p Loop, counter: AtomId) -> (State, Option<Poly>) {
        self.enter_phase(Phase::Condition);
        let mut condition = match &source.condition {
            Some(condition) => self.value(condition),
            None => self.constant(1, Type::Bool),
        };
        self.sink(condition);
        self.trace.tests.insert(counter, condition);
        if let Some(ordered) = self.as_ordering(condition, source, counter) {
            condition = self.term(TermKind::Mix(vec![condition]), Type::Bool, ordered);
        }
        let last = self.last_iteration(&self.atoms.truth(&self.trace[condition].poly), counter);
        (self.fork(condition, Some(counter)), last)
    }

    /// A loop that only `a != b` can end must bring the two together.
    fn as_ordering(&self, condition: TermId, source: &Loop, counter: AtomId) -> Option<Poly> {
        let tested = &self.trace[self.trace.without_casts(condition)];
        let is_an_update = matches!(source.condition.as_ref()?.kind, ExprKind::Update { .. })
            || matches!(&source.condition.as_ref()?.kind, ExprKind::Cast(it) if matches!(it.kind, ExprKind::Update { .. }))
                && self.trace[condition].ty == Type::Bool;
        let gap = match tested.kind {
            TermKind::Binary(BinaryOp::Ne, left, right) => &self.trace[left].poly - &self.trace[right].poly,
            TermKind::Read { .. } if is_an_update && tested.ty.is_integer() => tested.poly.clone(),
            _ => return None,
        };
        let (rate, rest) = gap.factor(counter);
        let rate = rate.as_constant().filter(|&rate| rate != 0)?;
        (!self.atoms.varies(&rest, counter) && syntax::exits(source).is_empty())
            .then(|| self.atoms.compare(if rate > 0 { BinaryOp::Lt } else { BinaryOp::Gt }, &gap, &0.into()))
    }

    /// From a test `rest - rate * counter >= 0`.
    fn last_iteration(&self, condition: &Poly, counter: AtomId) -> Option<Poly> {
        if condition.as_constant() == Some(0) {
            return Some((-1).into());
        }
        let AtomKind::AtLeastZero(slack) = self.atoms.kind_of(condition)? else { return None };
        let (rate, rest) = slack.factor(counter);
        let rate = rate.as_constant().filter(|&rate| rate < 0 && !self.atoms.varies(&rest, counter))?;
        Some(self.atoms.floor(&rest, -rate))
    }

    /// Gathers the paths that end the loop; gives the conditions of those that end it from inside.
    fn leave(&mut self, before: &State, jumps: usize) -> Vec<Rc<Vec<Guard>>> {
        let early: Vec<(Destination, Span, Sink)> = (jumps..self.jumps.len())
            .map(|at| {
                let term = self.constant(0, Type::Void);
                let jump = &self.jumps[at];
                (jump.to, jump.span, Sink { term, guards: Rc::clone(&jump.state.guards) })
            })
            .collect();
        let exits = early.iter().map(|(.., sink)| Rc::clone(&sink.guards)).collect();
        for (to, span, sink) in early {
            self.trace.sinks.push(sink);
            if to == Destination::Break && self.counters.len() == 1 {
                self.trace.events.push(Event::Leaves("break", span));
            }
        }
        self.arrive(Destination::Break, jumps);
        self.state.guards = Rc::clone(&before.guards);
        if self.jumps.len() > jumps {
            let stayed = self.term(TermKind::Mix(Vec::new()), Type::Bool, self.atoms.opaque(Type::Bool));
            self.assume(stayed, None);
        }
        exits
    }
}
