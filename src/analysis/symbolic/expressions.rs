//! Evaluates expressions.

use super::atom::AtomKind;
use super::executor::{Executor, FUEL};
use super::poly::Poly;
use super::trace::*;
use crate::facts::{EffectKind, SideEffect};
use crate::ir::{BinaryOp, Expr, ExprKind, LogicalOp, Stride, Type, UnaryOp};

/// The bytes of `a[i]`, where that is an array.
fn inner_row_size(decayed: &Expr) -> Option<u64> {
    let ExprKind::AddressOf(row) = &decayed.kind else { return None };
    let ExprKind::Deref(address) = &row.kind else { return None };
    // Unlike `&a[i]`, a decay has no text of its own.
    let is_decay = decayed.span == row.span && row.verbatim && !row.ty.is_scalar();
    row.ty.size().filter(|_| is_decay && matches!(address.kind, ExprKind::Offset { .. }))
}

impl<'p> Executor<'p, '_> {
    pub fn value(&mut self, expr: &'p Expr) -> TermId {
        self.spent += 1;
        self.spent_in_callees += u64::from(self.in_callee());
        if self.spent > FUEL {
            if self.trace.events.is_empty() {
                self.trace.events.push(Event::Unsupported("it is too large to analyse", expr.span));
            }
            return self.unknown(Vec::new(), expr);
        }
        let first_access = self.trace.accesses.len();
        let value = self.evaluate(expr);
        if self.switches.iter().any(|&it| std::ptr::eq(it, expr)) {
            let accesses = first_access..self.trace.accesses.len();
            self.trace.switched_off.push(SwitchedOff { condition: expr, accesses });
            return self.constant(0, expr.ty);
        }
        self.note_text(value, expr);
        value
    }

    pub fn values(&mut self, exprs: &'p [Expr]) -> Vec<TermId> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn evaluate(&mut self, expr: &'p Expr) -> TermId {
        let ty = expr.ty;
        match &expr.kind {
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Field(..) => self.load_place(expr),
            ExprKind::Load(place) => self.load_place(place),
            ExprKind::AddressOf(place) => self.address(place),
            ExprKind::Int(value) if value.unsigned_abs() <= 1 << 64 && !ty.is_floating() => {
                self.constant(*value, ty)
            }
            ExprKind::Int(value) => {
                self.term(TermKind::Mix(Vec::new()), ty, self.atoms.apply(value.to_string(), &[], ty))
            }
            ExprKind::Float(value) => {
                self.term(TermKind::Mix(Vec::new()), ty, self.atoms.apply(value.to_string(), &[], ty))
            }
            ExprKind::Literal(_) | ExprKind::Function(_) => {
                // Nothing may write it, so it can no more conflict than an iteration's own memory.
                let (atom, whole) = (self.atoms.make(AtomKind::Local(None), ty), self.whole);
                self.atomic(TermKind::Mix(Vec::new()), ty, atom, || whole.pointers.of(expr))
            }
            ExprKind::Offset { pointer, index, stride } => {
                let [start, index] = self.both(expr, pointer, index);
                let element = self.offset(BinaryOp::Add, start, index, stride);
                self.note_subscript(pointer, start, element, stride);
                element
            }
            ExprKind::Distance { left, right, stride } => {
                let [left, right] = self.both(expr, left, right);
                let bytes = &self.poly(left) - &self.poly(right);
                match self.stride(stride).as_constant() {
                    Some(size @ 1..) => {
                        self.term(TermKind::Mix(vec![left, right]), ty, self.atoms.quotient(&bytes, size))
                    }
                    _ => self.unknown(vec![left, right], expr),
                }
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.value(operand);
                if *op == UnaryOp::Negate && self.checks_arithmetic() && !self.wraps(ty) {
                    self.note_trap(vec![self.poly(operand)], expr);
                }
                self.unary(*op, operand, ty)
            }
            ExprKind::Binary(op, left, right) => {
                let [left, right] = self.both(expr, left, right);
                self.note_arithmetic(*op, [left, right], expr);
                self.binary(*op, left, right, ty)
            }
            ExprKind::Logical(op, left, right) => {
                let first = self.value(left);
                let goes_on = if *op == LogicalOp::And { first } else { self.negation(first) };
                let skipped = self.fork(goes_on, None);
                let second = self.value(right);
                self.join(skipped);
                self.logical(*op, first, second, ty)
            }
            ExprKind::Conditional(condition, then, otherwise) => self.conditional(condition, then, otherwise),
            ExprKind::Cast(operand) => {
                let operand = self.value(operand);
                self.convert(operand, ty, expr)
            }
            ExprKind::Assign { target, value } => {
                let (value, place) = self.value_and_place(expr, value, target);
                let value = if ty.is_scalar() { self.convert(value, target.ty, expr) } else { value };
                self.store(&place, value, Some(expr));
                if place.exact { value } else { self.unknown(vec![value], expr) }
            }
            ExprKind::Update { op, target, value, computed, stride, postfix } => {
                let (operand, place) = self.value_and_place(expr, value, target);
                let old = self.load(&place, target.ty);
                let new = match stride {
                    Some(stride) => self.offset(*op, old, operand, stride),
                    None => {
                        let shifts = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
                        let operand = if shifts { operand } else { self.convert(operand, *computed, expr) };
                        let widened = self.convert(old, *computed, expr);
                        self.note_arithmetic(*op, [widened, operand], expr);
                        let result = self.binary(*op, widened, operand, *computed);
                        self.convert(result, target.ty, expr)
                    }
                };
                self.store(&place, new, Some(expr));
                match (postfix, place.exact) {
                    (true, _) => old,
                    (false, true) => new,
                    (false, false) => self.unknown(vec![new], expr),
                }
            }
            ExprKind::Compound(parts) => {
                let values = self.operands(expr, parts.iter().map(|(_, part)| part));
                let piece = |(&(offset, ref part), value): (&(u64, Expr), TermId)| Piece {
                    offset,
                    size: part.ty.size().unwrap_or(0),
                    value,
                    skip: 0,
                };
                let mut pieces: Vec<Piece> = parts.iter().zip(values).map(piece).collect();
                if ty.is_scalar() {
                    return self.unknown(pieces.iter().map(|piece| piece.value).collect(), expr);
                }
                // A later initialiser overrides an earlier one.
                pieces.reverse();
                self.aggregate(Contents { pieces, source: None }, ty)
            }
            ExprKind::Sequence(stmts, value) => {
                stmts.iter().for_each(|stmt| self.statement(stmt));
                self.value(value)
            }
            ExprKind::Call { callee, arguments } => self.call(expr, callee, arguments),
            ExprKind::Container(part, address) => {
                let address = self.value(address);
                self.container(*part, address, expr)
            }
            ExprKind::Unspecified(operands) => {
                let operands = self.values(operands);
                self.unknown(operands, expr)
            }
            ExprKind::Barrier(barrier, operands) => {
                let operands = self.values(operands);
                self.obstacle(SideEffect::new(
                    EffectKind::Barrier(barrier.clone()),
                    expr.span,
                    String::new(),
                ));
                self.escape(&operands, expr)
            }
        }
    }

    fn note_arithmetic(&mut self, op: BinaryOp, operands: [TermId; 2], expr: &Expr) {
        let divisor = &self.trace[operands[1]];
        let may_trap = matches!(op, BinaryOp::Div | BinaryOp::Rem)
            && divisor.ty.is_integer()
            && matches!(self.atoms.interval(&divisor.poly), (..=0, -1..));
        let may_overflow = self.checks_arithmetic()
            && match op {
                BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => !self.wraps(divisor.ty),
                BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Div => true,
                _ => false,
            };
        if may_trap || may_overflow {
            let values = operands.map(|it| self.poly(it));
            self.note_trap(
                values.into_iter().chain([self.atoms.apply(op.symbol(), &[], Type::Void)]).collect(),
                expr,
            );
        }
    }

    pub fn note_trap(&mut self, operands: Vec<Poly>, expr: &Expr) {
        if self.state.live && !self.silent {
            let span = self.outermost_call().unwrap_or(expr).span;
            self.trace.traps.push(Trap { operands, guards: self.state.guards.clone(), span });
        }
    }

    fn load_place(&mut self, expr: &'p Expr) -> TermId {
        let place = self.place(expr);
        self.load(&place, expr.ty)
    }

    fn conditional(&mut self, condition: &'p Expr, then: &'p Expr, otherwise: &'p Expr) -> TermId {
        let test = self.value(condition);
        let other_path = self.fork(test, None);
        let first = self.value(then);
        let taken = std::mem::replace(&mut self.state, other_path);
        let second = self.value(otherwise);
        let value = match (taken.live, self.state.live) {
            (true, true) => self.select(test, first, second),
            (true, false) => first,
            (false, _) => second,
        };
        let passed = std::mem::replace(&mut self.state, taken);
        self.join(passed);
        value
    }

    fn stride(&mut self, stride: &Stride) -> Poly {
        let Stride::Known { bytes, extents } = stride else { return self.atoms.opaque(Type::INDEX) };
        let mut size = Some(Poly::from(i128::from(*bytes)));
        for &extent in extents {
            let (address, ty) = (self.address_of_variable(extent), self.program[extent].ty);
            let location = self.location_at(address, ty);
            // It is set once, where its array is declared.
            let length = match self.state.cell(&location) {
                Some(cell) => cell.value,
                None if self.atoms.is_local(location.base) => self.opaque_contents(&location, ty),
                None => self.initial(&location, ty),
            };
            size = size.and_then(|size| size.times(&self.atoms.congruent(&self.trace[length].poly, 64)));
        }
        size.unwrap_or_else(|| self.atoms.opaque(Type::INDEX))
    }

    /// Pointer arithmetic, which never wraps around the address space.
    fn offset(&mut self, op: BinaryOp, start: TermId, index: TermId, stride: &Stride) -> TermId {
        let elements = self.atoms.congruent(&self.trace[index].poly, 64);
        let bytes = self
            .stride(stride)
            .times(&elements)
            .map(|bytes| if op == BinaryOp::Sub { -&bytes } else { bytes });
        let pointer = self.pointer(start);
        if self.atoms.get(pointer.base).kind == AtomKind::Node && pointer.members.as_deref() == Some("") {
            let span = self.aliasing.code.span();
            self.event(Event::Unsupported("it reaches from a list's node to its neighbour in memory", span));
        }
        let moved = bytes.map(|bytes| &self.absolute(start, &pointer) + &bytes).filter(Poly::is_tame);
        let poly = moved.unwrap_or_else(|| &Poly::from(pointer.base) + &self.atoms.opaque(Type::INDEX));
        let pointer =
            Pointer { targets: self.whole.pointers.step(&pointer.targets, stride), members: None, ..pointer };
        self.push(Term {
            kind: TermKind::Mix(vec![start, index]),
            ty: Type::Pointer,
            poly,
            pointer: Some(pointer),
            contents: None,
        })
    }

    /// Notes the row that `element` is chosen in, if `array` is an inner dimension of a fixed length.
    fn note_subscript(&mut self, array: &Expr, start: TermId, element: TermId, stride: &Stride) {
        let (Some(row_size), Stride::Known { bytes, extents }) = (inner_row_size(array), stride) else {
            return;
        };
        let Some(pointer) = self.trace[start].pointer.as_ref().filter(|_| extents.is_empty()) else { return };
        let at = |address: TermId, size: u64| Bytes {
            offset: &self.trace[address].poly - &pointer.base.into(),
            size: i128::from(size).into(),
        };
        let subscript = Subscript {
            row: at(start, row_size),
            element: at(element, *bytes),
            outer: pointer.subscript.clone(),
        };
        if let Some(pointer) = &mut self.trace.terms[element.0].pointer {
            pointer.subscript = Some(subscript.into());
        }
    }

    pub fn checks_arithmetic(&self) -> bool {
        self.program[self.program[self.frame().function].unit].signed_traps
    }

    fn wraps(&self, ty: Type) -> bool {
        let unit = &self.program[self.program[self.frame().function].unit];
        unit.signed_wraps || !matches!(ty, Type::Int { bits: 32.., signed: true })
    }

    pub fn unary(&mut self, op: UnaryOp, operand: TermId, ty: Type) -> TermId {
        let value = self.poly(operand);
        let poly = match op {
            UnaryOp::Not => self.atoms.not(&value),
            UnaryOp::Negate if ty.is_integer() => {
                self.atoms.integer(BinaryOp::Sub, &0.into(), &value, ty, self.wraps(ty))
            }
            UnaryOp::Complement if ty.is_integer() => {
                self.atoms.integer(BinaryOp::Sub, &(-1).into(), &value, ty, self.wraps(ty))
            }
            _ => self.atoms.apply(format!("{op:?}"), &[&value], ty),
        };
        self.term(TermKind::Unary(op, operand), ty, poly)
    }

    pub fn binary(&mut self, op: BinaryOp, left: TermId, right: TermId, ty: Type) -> TermId {
        let (a, b) = (&self.trace[left], &self.trace[right]);
        let whole_numbers = [a.ty, b.ty].iter().all(|ty| ty.limits().is_some() || *ty == Type::Pointer);
        let poly = match (op.is_comparison(), whole_numbers) {
            (true, true) => self.atoms.compare(op, &a.poly, &b.poly),
            (true, false) => self.atoms.apply(op.symbol(), &[&a.poly, &b.poly], Type::Bool),
            (false, true) => self.atoms.integer(op, &a.poly, &b.poly, ty, self.wraps(ty)),
            (false, false) => self.atoms.apply(op.symbol(), &[&a.poly, &b.poly], ty),
        };
        self.term(TermKind::Binary(op, left, right), ty, poly)
    }

    pub fn convert(&mut self, operand: TermId, ty: Type, expr: &Expr) -> TermId {
        let Term { ty: from, poly: value, .. } = self.trace[operand].clone();
        if from.is_floating() && matches!(ty, Type::Int { .. }) && self.checks_arithmetic() {
            self.note_trap(vec![value.clone()], expr);
        }
        let poly = match (from.limits(), ty.limits()) {
            _ if from == ty => return operand,
            _ if ty == Type::Bool => self.atoms.truth(&value),
            _ if ty == Type::Pointer && value.as_constant() == Some(0) => value,
            _ if ty == Type::Pointer || !ty.is_scalar() => return self.unknown(vec![operand], expr),
            (Some(source), Some(target)) if target.0 <= source.0 && source.1 <= target.1 => value,
            (Some((least, most)), Some(target))
                if self.atoms.interval(&value).0.max(least) >= target.0 && most <= target.1 =>
            {
                value
            }
            (Some(_), Some(_)) => self.atoms.wrap(&value, ty),
            _ => self.atoms.apply("convert", &[&value], ty),
        };
        self.term(TermKind::Cast(operand), ty, poly)
    }
}
