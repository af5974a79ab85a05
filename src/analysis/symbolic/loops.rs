//! Executes a loop as one iteration that stands for all of them.
//!
//! At the head, a location that the loop changes holds `first + step * counter` if every iteration
//! adds the same step, else an unknown value. The body is run again until those guesses hold.

use super::atom::AtomKind;
use super::code::Code;
use super::executor::{Executor, FUEL};
use super::poly::{AtomId, Poly};
use super::state::{Cell, Destination, State, same_place};
use super::trace::*;
use crate::analysis::syntax;
use crate::ir::{BinaryOp, Expr, ExprKind, Loop, LoopKind, Span, Stmt, Stride, Type, VarId};
use std::rc::Rc;

/// A location that the loop changes.
struct Changing {
    location: MemoryLocation,
    first: TermId,
    step: Option<Poly>,
    /// It has been seen not to grow evenly.
    irregular: bool,
    /// It grows in a wider or an unsigned type, and is then converted back.
    converted: bool,
    /// No test before the analysed loop can show that it does not wrap.
    untestable: bool,
    /// For a pointer that does not grow evenly, whether it stays in its object, once an iteration has shown that.
    keeps_its_base: Option<bool>,
}

impl Changing {
    fn new(location: MemoryLocation, first: TermId, step: Option<Poly>) -> Self {
        Self {
            location,
            first,
            step,
            irregular: false,
            converted: false,
            untestable: false,
            keeps_its_base: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wrapping {
    Never,
    /// Only if its bound is within a step of the end of its type.
    NearTheEnd,
    May,
}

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
            let doubted: Vec<bool> =
                changing.iter().map(|it| self.wrapping(it, source) == Wrapping::NearTheEnd).collect();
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
                let inductions = changing.iter().filter_map(|changed| {
                    Some(Induction {
                        base: changed.location.base,
                        first: self.poly(changed.first),
                        step: changed.step.clone()?,
                    })
                });
                let (inductions, outer) = (inductions.collect(), self.counters.clone());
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

    /// The scalar variables that the loop's text assigns, each given a cell. The step of a `for` is
    /// guessed from its text, which saves most loops a second run.
    fn assigned_variables(&mut self, code: Code<'p>) -> Vec<Changing> {
        let mut found = Vec::new();
        for variable in syntax::assigned_in(code.repeated()) {
            let ty = self.program[variable].ty;
            if !ty.is_scalar() {
                continue;
            }
            let address = self.address_of_variable(variable);
            let location = self.location_at(address, ty);
            let first = match self.state.cell(&location) {
                Some(cell) => cell.value,
                None if !self.counters.is_empty() => continue,
                None if self.is_kept_by_init(&location) => self.initial(&location, ty),
                None => self.opaque_contents(&location, ty),
            };
            if self.state.cell(&location).is_none() {
                self.state.cells.push(Rc::new(Cell { location: location.clone(), value: first, skip: 0 }));
            }
            let step = code.as_loop().and_then(|source| written_step(source, variable));
            found.push(Changing::new(location, first, step));
        }
        found
    }

    /// Gives a changing location its value at the head of the iteration.
    fn enter_head(&mut self, changed: &Changing, source: &'p Loop, counter: AtomId) -> TermId {
        let first = self.trace[changed.first].clone();
        let kind = TermKind::Carried { counter, first: changed.first, next: None };
        let variable = self.variable_of(changed);
        let grown = changed.step.as_ref().and_then(|step| Some(&first.poly + &step.times(&counter.into())?));
        let whole = self.whole;
        let anywhere = || whole.pointers.load(&changed.location.targets);
        let head = match grown {
            Some(poly) if first.ty == Type::Pointer => {
                let pointer =
                    first.pointer.map(|pointer| Pointer { targets: anywhere(), members: None, ..pointer });
                self.push(Term { kind, poly, pointer, ..first })
            }
            Some(poly) if self.wrapping(changed, source) != Wrapping::May => self.term(kind, first.ty, poly),
            Some(poly) => self.term(kind, first.ty, self.atoms.wrap(&poly, first.ty)),
            None if changed.keeps_its_base == Some(true) => {
                let poly = &first.poly + &self.atoms.opaque(Type::INDEX);
                let pointer = first.pointer.map(|pointer| Pointer {
                    targets: anywhere(),
                    members: None,
                    subscript: None,
                    ..pointer
                });
                self.push(Term { kind, poly, pointer, ..first })
            }
            None => {
                let walks = self.counters.is_empty() && variable.is_some() && variable == self.cursor;
                let atom = self.atoms.make(if walks { AtomKind::Node } else { AtomKind::Opaque }, first.ty);
                self.atomic(kind, first.ty, atom, anywhere)
            }
        };
        self.set_cell(&changed.location, head);
        head
    }

    fn set_cell(&mut self, location: &MemoryLocation, value: TermId) {
        self.state.cells.retain(|cell| !same_place(&cell.location, location));
        if self.trace[value].ty.is_scalar() {
            self.state.cells.push(Rc::new(Cell { location: location.clone(), value, skip: 0 }));
        }
    }

    /// Signed overflow is undefined. Any other index that moves towards the bound which ends the loop mostly wraps
    /// only if the loop never ends. For the analysed loop's own index, its header is tested instead.
    fn wrapping(&self, changed: &Changing, source: &Loop) -> Wrapping {
        let Type::Int { bits: bits @ 32.., signed } = self.trace[changed.first].ty else {
            return Wrapping::May;
        };
        if signed
            && !changed.converted
            && !self.program[self.program[self.frame().function].unit].signed_wraps
        {
            return Wrapping::Never;
        }
        let test = (self.variable_of(changed).zip(source.condition.as_ref()))
            .and_then(|(variable, condition)| syntax::test_of(condition, variable));
        let step = changed.step.as_ref().map(|step| self.atoms.interval(step));
        let never_if = |holds: bool| if holds { Wrapping::Never } else { Wrapping::May };
        match (test.map(|(op, _)| op), step) {
            (Some(BinaryOp::Lt), Some((1, 1))) | (Some(BinaryOp::Gt), Some((-1, -1))) => {
                never_if(source.kind != LoopKind::Do)
            }
            (None, Some((-1, -1))) if !signed => {
                never_if(self.variable_of(changed).is_some_and(|it| counts_down(source, it)))
            }
            _ if !syntax::exits(source).is_empty() => Wrapping::May,
            (Some(BinaryOp::Lt | BinaryOp::Le), Some((least @ 0.., most))) => {
                let repeats_itself = least == most && most.count_ones() == 1;
                let takes_for_ever = bits == 64 && most < 1 << 32;
                match self.counters.is_empty() || repeats_itself || takes_for_ever {
                    false if !changed.untestable => Wrapping::NearTheEnd,
                    never => never_if(never),
                }
            }
            (Some(BinaryOp::Ge), Some((-1, -1))) => Wrapping::Never,
            _ => Wrapping::May,
        }
    }

    fn variable_of(&self, changed: &Changing) -> Option<VarId> {
        self.atoms.variable(changed.location.base)
    }

    /// Values, known before the analysed loop, that are not negative if an inner index has room for its last step.
    fn room(&self, changed: &Changing, counter: AtomId) -> Option<Vec<Poly>> {
        let TermKind::Binary(_, left, right) =
            self.trace[self.trace.without_casts(*self.trace.tests.get(&counter)?)].kind
        else {
            return None;
        };
        let bound = [left, right]
            .map(|side| self.poly(side))
            .into_iter()
            .find(|it| !self.atoms.varies(it, counter))?;
        let (step, most) = (changed.step.clone()?, changed.location.ty.limits()?.1);
        // A guard computes in `long`, where a huge value is negative.
        let mut room =
            if most > 1 << 32 { vec![bound, step] } else { vec![&(&Poly::from(most) - &bound) - &step] };
        room.retain(|it| !matches!(self.atoms.interval(it), (0.., ..=0x7fff_ffff_ffff_ffff)));
        (most != i64::MAX.into() && room.iter().all(|it| self.atoms.born(it).is_none())).then_some(room)
    }

    /// Asks for a test of each index that was taken not to wrap; false if that must be taken back for one.
    fn ask_for_room(&mut self, changing: &mut [Changing], doubted: &[bool], counter: AtomId) -> bool {
        let mut is_testable = true;
        for (changed, _) in changing.iter_mut().zip(doubted).filter(|(_, doubted)| **doubted) {
            match self.room(changed, counter) {
                Some(room) => self.trace.assumed.extend(room),
                None => (changed.untestable, is_testable) = (true, false),
            }
        }
        is_testable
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

    fn at_least_zero(&self, poly: &Poly) -> Poly {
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

    /// Corrects the guesses from what the iteration did; true if they all held.
    fn revise(
        &self,
        changing: &mut Vec<Changing>,
        heads: &[TermId],
        before: &State,
        end: &State,
        counter: AtomId,
    ) -> bool {
        if !end.live {
            return true;
        }
        let mut settled = true;
        for (changed, &head) in changing.iter_mut().zip(heads) {
            let step = end.cell(&changed.location).and_then(|cell| self.growth(head, cell.value, counter));
            let is_exact = |cell: &Rc<Cell>| Some(&self.poly(cell.value) - &self.poly(head)) == step;
            if step.is_some() && !changed.converted && !end.cell(&changed.location).is_some_and(is_exact) {
                changed.converted = true;
                settled &= !matches!(changed.location.ty, Type::Int { bits: 32.., signed: true });
            }
            if changed.step.is_some() && step != changed.step {
                (changed.step, changed.irregular, settled) = (None, true, false);
            } else if changed.step.is_none() && !changed.irregular && step.is_some() {
                (changed.step, settled) = (step, false);
            } else if changed.step.is_none()
                && changed.keeps_its_base != Some(false)
                && self.counters.len() > 1
            {
                let base = |term: TermId| self.trace[term].pointer.as_ref().map(|it| it.base);
                let stays = base(changed.first).is_some()
                    && end.cell(&changed.location).is_some_and(|cell| base(cell.value) == base(head));
                settled &= changed.keeps_its_base.unwrap_or(false) == stays;
                changed.keeps_its_base = Some(stays);
            }
        }
        for cell in &before.cells {
            let kept = end
                .cell(&cell.location)
                .is_some_and(|after| (after.value, after.skip) == (cell.value, cell.skip));
            if !kept && !changing.iter().any(|changed| same_place(&changed.location, &cell.location)) {
                changing.push(Changing::new(cell.location.clone(), cell.value, None));
                settled = false;
            }
        }
        settled
    }

    /// What one iteration adds, if every iteration adds the same.
    fn growth(&self, head: TermId, end: TermId, counter: AtomId) -> Option<Poly> {
        let (head, end) = (&self.trace[head], &self.trace[end]);
        let difference = &end.poly - &head.poly;
        let step = match head.ty {
            _ if head.ty != end.ty => return None,
            Type::Int { bits: bits @ ..=64, .. } => self.atoms.congruent(&difference, bits),
            Type::Pointer if head.pointer.as_ref()?.base == end.pointer.as_ref()?.base => difference,
            _ => return None,
        };
        (!self.atoms.varies(&step, counter)).then_some(step)
    }

    fn close_carried(&mut self, changing: &[Changing], heads: &[TermId], end: &State) {
        for (changed, &head) in changing.iter().zip(heads) {
            let value = end.cell(&changed.location).map(|cell| cell.value);
            if self.atoms.kind_of(&self.trace[head].poly) == Some(AtomKind::Node) {
                self.trace.next_node = value.map(|value| self.poly(value));
            }
            if let TermKind::Carried { next, .. } = &mut self.trace.terms[head.0].kind {
                *next = value;
            }
        }
        if self.counters.len() == 1 && end.live {
            self.trace.always_written = end.written.clone();
        }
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

    /// Puts the count of iterations in place of the counter in what a counted loop leaves behind.
    fn set_final_values(&mut self, changing: &[Changing], heads: &[TermId], counter: AtomId, last: &Poly) {
        let trips = [(counter, self.at_least_zero(&last.plus(1)))].into();
        for (changed, &head) in changing.iter().zip(heads).filter(|(changed, _)| changed.step.is_some()) {
            let untouched = self.state.cell(&changed.location).is_some_and(|cell| cell.value == head);
            if let Some(poly) = self.atoms.substitute(&self.trace[head].poly, &trips).filter(|_| untouched) {
                let value = self.push(Term { kind: TermKind::Cast(head), poly, ..self.trace[head].clone() });
                self.set_cell(&changed.location, value);
            }
        }
    }
}

/// Its test is `v--` or `v-- > 0`, which ends the loop before an unsigned `v` can wrap.
fn counts_down(source: &Loop, variable: VarId) -> bool {
    let is_the_step = |expr: &Expr| {
        matches!(&expr.kind, ExprKind::Update { op: BinaryOp::Sub, target, value, postfix: true, .. }
            if target.as_variable() == Some(variable) && matches!(value.without_casts().kind, ExprKind::Int(1)))
    };
    let test = source.condition.as_ref().map(|it| match &it.kind {
        ExprKind::Cast(number) if it.ty == Type::Bool => number,
        _ => it,
    });
    source.kind != LoopKind::Do
        && test.is_some_and(|test| match &test.kind {
            ExprKind::Binary(BinaryOp::Gt, left, _) => is_the_step(left),
            ExprKind::Binary(BinaryOp::Ne, left, right) => {
                is_the_step(left) && matches!(right.kind, ExprKind::Int(0))
            }
            _ => is_the_step(test),
        })
}

/// The constant that a `for` header adds to this variable, in bytes for a pointer.
fn written_step(source: &Loop, variable: VarId) -> Option<Poly> {
    let ExprKind::Update { op, target, value, stride, .. } = &source.step.as_ref()?.kind else { return None };
    let ExprKind::Int(amount) = value.without_casts().kind else { return None };
    let scale = match stride {
        None if target.ty.is_integer() => 1,
        Some(Stride::Known { bytes, extents }) if extents.is_empty() => i128::from(*bytes),
        _ => return None,
    };
    let sign = match op {
        BinaryOp::Add => 1,
        BinaryOp::Sub => -1,
        _ => return None,
    };
    Poly::from(amount).times(&(sign * scale).into()).filter(|_| target.as_variable() == Some(variable))
}
