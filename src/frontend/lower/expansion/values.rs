//! The expression for each step of a summary.

use super::Expansion;
use super::ranges::Length;
use crate::frontend::lower::build::{self, binary, bytes, int, made, unspecified};
use crate::frontend::lower::layout;
use crate::frontend::summary::{Op, Reg};
use crate::ir::{BinaryOp, Expr, ExprKind, Field, Type};
use num_integer::gcd;

/// The nodes of one expression. Past that, a number counts as unknown.
const MOST_NODES: usize = 400;
const ANY_OBJECT: Type = Type::Aggregate { size: None, holds_pointers: true, has_real_lanes: false };

/// A part of an object that no text can name.
pub fn member(object: Expr, record: &str, offset: u64, ty: Type) -> Expr {
    let field = Field::unnamed(record.to_owned(), offset);
    let span = object.span;
    made(ExprKind::Field(object.into(), field), ty, span)
}

pub fn shifted(pointer: Expr, by: i64) -> Expr {
    let span = pointer.span;
    match u64::try_from(by) {
        Ok(0) => pointer,
        Ok(offset) => member(pointer.pointee(ANY_OBJECT), "", offset, ANY_OBJECT).address(),
        Err(_) => pointer.offset(int(by.into(), Type::INDEX, span), bytes(1)),
    }
}

impl Expansion<'_, '_> {
    pub fn value(&mut self, reg: Reg) -> Expr {
        self.fuel = MOST_NODES;
        self.tree(reg, true)
    }

    /// Of a value that outlasts the call. An iterator may then be at the end of its range.
    pub fn result(&mut self, reg: Reg) -> Expr {
        self.fuel = MOST_NODES;
        self.tree(reg, false)
    }

    pub fn place(&mut self, address: Reg, ty: Type) -> Expr {
        self.fuel = MOST_NODES;
        self.place_within(address, ty, true)
    }

    fn place_within(&mut self, address: Reg, ty: Type, may_choose: bool) -> Expr {
        let pointer = self.tree(address, may_choose);
        match *self.code.op(address) {
            Op::Owner(_, ownership) => {
                layout::owning(member(pointer.pointee(ANY_OBJECT), "", 0, ty), Some(ownership))
            }
            _ => pointer.pointee(ty),
        }
    }

    fn range_of(&self, root: Reg) -> Option<usize> {
        let Op::Argument(index) = *self.code.op(root) else { return None };
        self.ranges.iter().position(|range| range.iterators.contains(&index))
    }

    /// The start and the bytes of the range that an address lies in.
    pub fn whole_range(&self, address: Reg) -> Option<(Expr, Expr)> {
        let (range, span) = (&self.ranges[self.range_of(self.code.address(address).root)?], self.span);
        let count = match range.length {
            Length::Argument(count) => self.arguments[count].clone().converted(Type::INDEX),
            Length::Between(first, last, size) => {
                let [right, left] = [first, last].map(|at| self.arguments[at].clone().into());
                made(ExprKind::Distance { left, right, stride: bytes(size) }, Type::INDEX, span)
            }
        };
        let length =
            binary(BinaryOp::Mul, count, int(range.element_bytes.into(), Type::INDEX, span), Type::INDEX);
        Some((self.arguments[range.iterators[0]].clone(), length))
    }

    /// `start + k * stride + offset`, for some `k` that keeps it within so many bytes from the start.
    fn chosen(&mut self, start: Expr, stride: u64, offset: i64, length: Expr) -> Expr {
        let (declaration, index) =
            self.lowering.store_hidden("choice", unspecified(Vec::new(), Type::INDEX, self.span));
        let number = |value: i128| int(value, Type::INDEX, self.span);
        let distance = binary(BinaryOp::Mul, index.clone().loaded(), number(stride.into()), Type::INDEX);
        let last = binary(BinaryOp::Add, distance, number(i128::from(stride) - 1), Type::INDEX);
        let tests = [(BinaryOp::Ge, index.clone().loaded(), number(0)), (BinaryOp::Lt, last, length)];
        let [low, high] = tests.map(|(op, a, b)| binary(op, a, b, Type::Bool).into());
        let test = made(ExprKind::Logical(crate::ir::LogicalOp::And, low, high), Type::Bool, self.span);
        self.choices.push((declaration, test));
        shifted(
            start.offset(index.loaded(), bytes(stride)),
            offset.rem_euclid(stride.try_into().unwrap_or(1)),
        )
    }

    fn in_range(&mut self, reg: Reg) -> Option<Expr> {
        let (at, (start, length)) = (self.code.address(reg), self.whole_range(reg)?);
        let stride = gcd(at.stride, self.ranges[self.range_of(at.root)?].element_bytes);
        Some(self.chosen(start, stride, at.offset, length))
    }

    fn tree(&mut self, reg: Reg, may_choose: bool) -> Expr {
        let (step, span) = (&self.code.steps[reg], self.span);
        if let Some(known) =
            self.bound.get(&reg).cloned().or_else(|| may_choose.then(|| self.in_range(reg))?)
        {
            return known;
        }
        let ty = step.ty;
        self.fuel = self.fuel.saturating_sub(1);
        let kind = match step.op {
            _ if self.fuel == 0 && ty != Type::Pointer => ExprKind::Unspecified(Vec::new()),
            Op::Argument(index) => {
                return self.arguments.get(index).cloned().unwrap_or(unspecified(Vec::new(), ty, span));
            }
            Op::Int(value) => ExprKind::Int(value),
            Op::Constant(number) => self.lowering.library.constants.values[number].kind.clone(),
            Op::Global(variable) => {
                self.lowering.described(variable).named_out_of_sight |=
                    !self.lowering.declared(variable).constant;
                return Expr { qualified: true, ..self.lowering.place_of(variable, span) }.address();
            }
            Op::Shift(pointer, by) => return shifted(self.tree(pointer, may_choose), by),
            Op::Index { pointer, index, stride } => {
                return self.tree(pointer, may_choose).offset(self.tree(index, may_choose), bytes(stride));
            }
            Op::Scatter(pointer, stride) => {
                let start = self.tree(pointer, may_choose);
                return match *self.code.op(pointer) {
                    Op::Within(_, size)
                        if may_choose && !self.code.is_exact && size.is_multiple_of(stride) =>
                    {
                        self.chosen(start, stride, 0, int(size.into(), Type::INDEX, span))
                    }
                    _ => start.offset_by_unknown(bytes(stride)),
                };
            }
            Op::Within(pointer, _) | Op::Owner(pointer, _) => return self.tree(pointer, may_choose),
            Op::Container(part, address, _) => {
                let address =
                    made(ExprKind::Cast(self.tree(address, may_choose).into()), Type::Pointer, span);
                ExprKind::Container(part, address.into())
            }
            Op::Unary(op, operand) => ExprKind::Unary(op, self.tree(operand, may_choose).into()),
            Op::Binary(op, a, b) => {
                ExprKind::Binary(op, self.tree(a, may_choose).into(), self.tree(b, may_choose).into())
            }
            Op::Cast(operand) => ExprKind::Cast(self.tree(operand, may_choose).into()),
            Op::Select(test, a, b) => {
                let [test, a, b] = [test, a, b].map(|it| self.tree(it, may_choose));
                return build::conditional(test, a, b, ty);
            }
            Op::Load(address) => return self.place_within(address, ty, may_choose).loaded(),
            _ => ExprKind::Unspecified(
                step.op.operands().into_iter().map(|it| self.tree(it, may_choose)).collect(),
            ),
        };
        made(kind, ty, span)
    }
}
