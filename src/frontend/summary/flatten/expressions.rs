//! The places and values of a library's code, as flat operations.

use super::{Done, Flattener, constant_stride, described, first_value, holds_pointers};
use crate::frontend::summary::bodies::FIRST_LIBRARY_ID;
use crate::frontend::summary::code::{Op, Reg};
use crate::ir::{BinaryOp, Class, Expr, ExprKind, LogicalOp, Stmt, StmtKind, Stride, Type, UnaryOp};

impl Flattener<'_> {
    pub fn address(&mut self, place: &Expr) -> Done<Reg> {
        Ok(match &place.kind {
            &ExprKind::Variable(id) if id.0 < FIRST_LIBRARY_ID => self.out.pointer(Op::Global(id)),
            ExprKind::Variable(id) => match self.variables.get(id) {
                Some(&address) => address,
                None if place.ty.size().is_none() => return Err("an array of variable length".into()),
                None => {
                    let slot = self.slot(place.ty);
                    self.variables.insert(*id, slot);
                    slot
                }
            },
            ExprKind::Deref(pointer) => self.value(pointer)?,
            ExprKind::Field(outer, field) => {
                let outer = self.address(outer)?;
                let at = self.out.pointer(Op::Shift(outer, field.offset.try_into().unwrap_or(i64::MAX)));
                // A struct may end in a short array that stands for a longer one.
                match (
                    field.ownership,
                    place.ty.size().filter(|&size| field.class == Class::Array && size > 8),
                ) {
                    (Some(ownership), _) => self.out.pointer(Op::Owner(at, ownership)),
                    (_, Some(size)) => self.out.pointer(Op::Within(at, size)),
                    _ => at,
                }
            }
            _ => self.temporary(place)?,
        })
    }

    /// The address of a new object with this value.
    pub fn temporary(&mut self, value: &Expr) -> Done<Reg> {
        let slot = self.slot(value.ty);
        self.fill(slot, value).map(|()| slot)
    }

    pub fn discard(&mut self, expr: &Expr) -> Done<()> {
        match &expr.kind {
            _ if !matches!(expr.ty, Type::Aggregate { .. }) => self.value(expr).map(drop),
            ExprKind::Assign { target, value } => self.assign_class(target, value).map(drop),
            _ => self.temporary(expr).map(drop),
        }
    }

    fn assign_class(&mut self, target: &Expr, value: &Expr) -> Done<Reg> {
        let from = match &value.kind {
            ExprKind::Load(place) => self.address(place)?,
            _ => self.temporary(value)?,
        };
        let to = self.address(target)?;
        self.out.push(Op::Copy { to, from }, target.ty);
        Ok(to)
    }

    /// Builds a value at an address.
    pub fn fill(&mut self, to: Reg, value: &Expr) -> Done<()> {
        let from = match &value.kind {
            _ if value.ty.is_scalar() => {
                let scalar = self.value(value)?;
                self.out.push(Op::Store(to, scalar), value.ty);
                return Ok(());
            }
            ExprKind::Sequence(stmts, last) => return self.fill_after(to, stmts, last),
            ExprKind::Load(place) => self.address(place)?,
            ExprKind::Assign { target, value } => self.assign_class(target, value)?,
            ExprKind::Cast(inner) => return self.fill(to, inner),
            ExprKind::Call { .. } => return self.call(value, Some(to)).map(drop),
            ExprKind::Conditional(test, then, otherwise) => {
                let test = self.value(test)?;
                return self
                    .choose(test, |this, holds| this.fill(to, if holds { then } else { otherwise }))
                    .map(drop);
            }
            ExprKind::Compound(parts) => {
                self.out.push(Op::Clear(to), value.ty);
                return parts.iter().try_for_each(|(offset, part)| {
                    let at = self.out.pointer(Op::Shift(to, (*offset).try_into().unwrap_or(i64::MAX)));
                    self.fill(at, part)
                });
            }
            ExprKind::Update { target, value, .. } => {
                self.unspecified(std::slice::from_ref(value), target.ty)?;
                let address = self.address(target)?;
                [false, true].into_iter().for_each(|write| self.out.touch(address, target.ty, write));
                address
            }
            ExprKind::Unspecified(operands) => {
                let computed = self.unspecified(operands, value.ty)?;
                self.out.push(Op::Test(computed), Type::Void);
                self.out.touch(to, value.ty, true);
                return Ok(());
            }
            ExprKind::Barrier(barrier, _) => return Err(described(barrier)),
            _ if value.is_place() => self.address(value)?,
            _ => return Err("a value of this form".into()),
        };
        self.out.push(Op::Copy { to, from }, value.ty);
        Ok(())
    }

    /// An object that is made only to be moved is built where it goes, since it may point into itself.
    fn fill_after(&mut self, to: Reg, stmts: &[Stmt], last: &Expr) -> Done<()> {
        if let ([Stmt { kind: StmtKind::Declare(made, initializers), .. }], ExprKind::Load(place)) =
            (stmts, &last.kind)
            && place.as_variable() == Some(*made)
        {
            self.variables.insert(*made, to);
            return match first_value(*made, initializers) {
                Some(value) => self.fill(to, value),
                None => initializers.iter().try_for_each(|it| self.discard(it)),
            };
        }
        stmts.iter().try_for_each(|it| self.statement(it))?;
        self.fill(to, last)
    }

    /// Some number that is computed from the operands, on the way to a value of this type.
    pub fn unspecified(&mut self, operands: &[Expr], ty: Type) -> Done<Reg> {
        if holds_pointers(ty) && operands.iter().any(|it| holds_pointers(it.ty)) {
            return Err("a pointer that changes its form".into());
        }
        let mut numbers = Vec::new();
        for operand in operands {
            match &operand.kind {
                _ if operand.ty.is_scalar() => numbers.push(self.value(operand)?),
                ExprKind::Load(place) => {
                    let address = self.address(place)?;
                    self.out.touch(address, place.ty, false);
                }
                _ => self.discard(operand)?,
            }
        }
        numbers.retain(|&it| self.out.ty(it) != Type::Pointer);
        self.out.code.conduct.uses_reals |= ty.uses_reals();
        Ok(self.out.push(Op::Unknown(numbers), if ty.is_scalar() { ty } else { Type::INT }))
    }

    /// Of a scalar, or of nothing.
    pub fn value(&mut self, expr: &Expr) -> Done<Reg> {
        let ty = expr.ty;
        let op = match &expr.kind {
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Field(..) => return self.load(expr),
            ExprKind::Load(place) => return self.load(place),
            ExprKind::AddressOf(place) => return self.address(place),
            ExprKind::Int(value) if !ty.is_floating() => Op::Int(*value),
            ExprKind::Int(_) | ExprKind::Float(_) => Op::Unknown(Vec::new()),
            ExprKind::Literal(_) | ExprKind::Function(_) => {
                Op::Constant(self.bodies.constants().number_of(expr))
            }
            ExprKind::Offset { pointer, index, stride } => {
                let (pointer, index) = (self.value(pointer)?, self.value(index)?);
                self.indexed(pointer, index, stride)
            }
            ExprKind::Distance { left, right, .. } => {
                [left, right].into_iter().try_for_each(|it| self.discard(it))?;
                Op::Unknown(Vec::new())
            }
            ExprKind::Unary(op, operand) => Op::Unary(*op, self.value(operand)?),
            ExprKind::Binary(op, left, right) => Op::Binary(*op, self.value(left)?, self.value(right)?),
            ExprKind::Cast(operand) if !ty.is_scalar() || !operand.ty.is_scalar() => {
                return self.unspecified(std::slice::from_ref(operand), ty);
            }
            ExprKind::Cast(operand) => Op::Cast(self.value(operand)?),
            ExprKind::Logical(op, left, right) => {
                let (test, goes_on) = (self.value(left)?, *op == LogicalOp::And);
                return self.selected(test, ty, |this, holds| match holds == goes_on {
                    true => this.value(right),
                    false => Ok(this.out.int(holds.into(), ty)),
                });
            }
            ExprKind::Conditional(test, then, otherwise) => {
                let test = self.value(test)?;
                return self
                    .selected(test, ty, |this, holds| this.value(if holds { then } else { otherwise }));
            }
            ExprKind::Assign { target, value } => {
                let value = self.value(value)?;
                let value = self.out.push(Op::Cast(value), target.ty);
                return self.address(target).map(|address| self.store(target, address, value));
            }
            ExprKind::Update { .. } => return self.update(expr),
            ExprKind::Sequence(stmts, last) => {
                stmts.iter().try_for_each(|it| self.statement(it))?;
                return self.value(last);
            }
            ExprKind::Call { .. } => return self.call(expr, None),
            ExprKind::Container(part, address) => Op::Container(*part, self.value(address)?, false),
            ExprKind::Unspecified(operands) => return self.unspecified(operands, ty),
            ExprKind::Compound(_) => return Err("a value of this form".into()),
            ExprKind::Barrier(barrier, _) => return Err(described(barrier)),
        };
        if matches!(op, Op::Unary(..) | Op::Binary(..) | Op::Cast(_)) {
            self.count_arithmetic(ty);
        }
        Ok(self.out.push(op, ty))
    }

    pub fn count_arithmetic(&mut self, ty: Type) {
        let conduct = &mut self.out.code.conduct;
        conduct.uses_reals |= ty.uses_reals();
        conduct.work = conduct.work.saturating_add(self.trips);
    }

    fn selected(&mut self, test: Reg, ty: Type, arm: impl FnMut(&mut Self, bool) -> Done<Reg>) -> Done<Reg> {
        Ok(match self.choose(test, arm)? {
            [Some(then), Some(otherwise)] if ty.is_scalar() => {
                self.out.push(Op::Select(test, then, otherwise), ty)
            }
            [Some(only), None] | [None, Some(only)] => only,
            _ => self.out.unknown(Type::INT),
        })
    }

    fn indexed(&mut self, pointer: Reg, index: Reg, stride: &Stride) -> Op {
        match constant_stride(stride) {
            Some(stride) => Op::Index { pointer, index, stride },
            None => Op::Index { pointer, index: self.out.unknown(Type::INDEX), stride: 1 },
        }
    }

    fn load(&mut self, place: &Expr) -> Done<Reg> {
        if let Some(&value) = place
            .as_variable()
            .filter(|it| !self.in_memory.contains(it))
            .and_then(|it| self.variables.get(&it))
        {
            return Ok(value);
        }
        let address = self.address(place)?;
        Ok(self.load_at(place, address))
    }

    /// The memory of a place, if its type does not tell all that may share it.
    fn raw_memory(place: &Expr) -> Option<Type> {
        let ExprKind::Field(_, field) = &place.kind else { return None };
        let size = field
            .bit_field_run
            .or(place.ty.size().filter(|_| field.in_union && place.ty != Type::Pointer))?;
        Some(Type::Aggregate { size: Some(size), holds_pointers: false, has_real_lanes: false })
    }

    fn load_at(&mut self, place: &Expr, address: Reg) -> Reg {
        let Some(raw) = Self::raw_memory(place) else { return self.out.push(Op::Load(address), place.ty) };
        self.out.touch(address, raw, false);
        self.out.unknown(place.ty)
    }

    fn store(&mut self, place: &Expr, address: Reg, value: Reg) -> Reg {
        let Some(raw) = Self::raw_memory(place) else {
            self.out.push(Op::Store(address, value), place.ty);
            return value;
        };
        self.out.push(Op::Test(value), Type::Void);
        self.out.touch(address, raw, true);
        self.out.unknown(place.ty)
    }

    fn update(&mut self, expr: &Expr) -> Done<Reg> {
        let ExprKind::Update { op, target, value, computed, stride, postfix } = &expr.kind else {
            return self.value(expr);
        };
        let (operand, address) = (self.value(value)?, self.address(target)?);
        let old = self.load_at(target, address);
        self.count_arithmetic(*computed);
        let new = match stride {
            Some(stride) => {
                let mut index = self.out.push(Op::Cast(operand), Type::INDEX);
                if *op == BinaryOp::Sub {
                    index = self.out.push(Op::Unary(UnaryOp::Negate, index), Type::INDEX);
                }
                self.indexed(old, index, stride)
            }
            None => {
                let widened = self.out.push(Op::Cast(old), *computed);
                Op::Cast(self.out.push(Op::Binary(*op, widened, operand), *computed))
            }
        };
        let new = self.out.push(new, target.ty);
        let new = self.store(target, address, new);
        Ok(if *postfix { old } else { new })
    }
}
