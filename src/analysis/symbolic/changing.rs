//! What a location that a loop changes holds at its head: `first + step * counter` if every iteration adds the same
//! step, else an unknown value. Each is a guess until an iteration has borne it out.

use super::atom::AtomKind;
use super::code::Code;
use super::executor::Executor;
use super::poly::{AtomId, Poly};
use super::state::{Cell, State, same_place};
use super::trace::*;
use crate::analysis::syntax;
use crate::ir::{BinaryOp, Expr, ExprKind, Loop, LoopKind, Stride, Type, VarId};
use std::rc::Rc;

/// A location that the loop changes.
pub(super) struct Changing {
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
    /// The scalar variables that the loop's text assigns, each given a cell. The step of a `for` is
    /// guessed from its text, which saves most loops a second run.
    pub(super) fn assigned_variables(&mut self, code: Code<'p>) -> Vec<Changing> {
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
    pub(super) fn enter_head(&mut self, changed: &Changing, source: &'p Loop, counter: AtomId) -> TermId {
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

    /// It was taken not to wrap, which a test before the analysed loop must show.
    pub(super) fn needs_room(&self, changed: &Changing, source: &Loop) -> bool {
        self.wrapping(changed, source) == Wrapping::NearTheEnd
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
    pub(super) fn ask_for_room(
        &mut self,
        changing: &mut [Changing],
        doubted: &[bool],
        counter: AtomId,
    ) -> bool {
        let mut is_testable = true;
        for (changed, _) in changing.iter_mut().zip(doubted).filter(|(_, doubted)| **doubted) {
            match self.room(changed, counter) {
                Some(room) => self.trace.assumed.extend(room),
                None => (changed.untestable, is_testable) = (true, false),
            }
        }
        is_testable
    }

    /// Corrects the guesses from what the iteration did; true if they all held.
    pub(super) fn revise(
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

    pub(super) fn close_carried(&mut self, changing: &[Changing], heads: &[TermId], end: &State) {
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

    /// Puts the count of iterations in place of the counter in what a counted loop leaves behind.
    pub(super) fn set_final_values(
        &mut self,
        changing: &[Changing],
        heads: &[TermId],
        counter: AtomId,
        last: &Poly,
    ) {
        let trips = [(counter, self.at_least_zero(&last.plus(1)))].into();
        for (changed, &head) in changing.iter().zip(heads).filter(|(changed, _)| changed.step.is_some()) {
            let untouched = self.state.cell(&changed.location).is_some_and(|cell| cell.value == head);
            if let Some(poly) = self.atoms.substitute(&self.trace[head].poly, &trips).filter(|_| untouched) {
                let value = self.push(Term { kind: TermKind::Cast(head), poly, ..self.trace[head].clone() });
                self.set_cell(&changed.location, value);
            }
        }
    }

    pub(super) fn inductions(&self, changing: &[Changing]) -> Vec<Induction> {
        let induction = |changed: &Changing| {
            let (base, first) = (changed.location.base, self.poly(changed.first));
            Some(Induction { base, first, step: changed.step.clone()? })
        };
        changing.iter().filter_map(induction).collect()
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
