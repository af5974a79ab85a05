//! Appends steps to flat code. It folds constants, and forwards stores to the loads that surely see them.

use super::code::{Code, Op, Reach, Reg, Step, Target};
use crate::ir::{BinaryOp, ContainerPart, Ownership, Type, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

/// Memory whose value is known.
#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    root: Reg,
    offset: i64,
    ty: Type,
    value: Reg,
}

/// Under what the present steps run, from least to most doubtful.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    #[default]
    None,
    /// Only that some pointer is not null.
    NotNull,
    Any,
}

#[derive(Default)]
pub struct Builder {
    pub code: Code,
    pub condition: Condition,
    pub cells: Vec<Cell>,
    /// The present steps have no order, so nothing is forwarded.
    pub is_scrambled: bool,
    /// The slots whose address is kept somewhere.
    leaked: FxHashSet<Reg>,
    shared: FxHashMap<(Op, Type), Reg>,
}

fn wrapped(value: i128, ty: Type) -> Option<i128> {
    let (least, greatest) = ty.limits()?;
    let within = value.checked_sub(least)?.rem_euclid(greatest - least + 1) + least;
    Some(if ty == Type::Bool { (value != 0).into() } else { within })
}

fn folded(op: BinaryOp, a: i128, b: i128) -> Option<i128> {
    use BinaryOp::*;
    let by = || u32::try_from(b).ok().filter(|&it| it < 64);
    Some(match op {
        Add => a.checked_add(b)?,
        Sub => a.checked_sub(b)?,
        Mul => a.checked_mul(b)?,
        Div => a.checked_div(b)?,
        Rem => a.checked_rem(b)?,
        Shl => a.checked_mul(1 << by()?)?,
        Shr => a >> by()?,
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        Lt => (a < b).into(),
        Le => (a <= b).into(),
        Gt => (a > b).into(),
        Ge => (a >= b).into(),
        Eq => (a == b).into(),
        Ne => (a != b).into(),
    })
}

fn bytes(ty: Type) -> Option<i64> {
    ty.size()?.try_into().ok()
}

impl Builder {
    fn append(&mut self, op: Op, ty: Type) -> Reg {
        let is_sure = match op {
            Op::Touch { reach: Reach::Freed, .. } => self.condition <= Condition::NotNull,
            _ => self.condition == Condition::None,
        };
        self.code.steps.push(Step { op, ty, is_sure });
        self.code.steps.len() - 1
    }

    /// A step that gives the same wherever it stands.
    fn pure(&mut self, op: Op, ty: Type) -> Reg {
        let key = (op, ty);
        if let Some(&known) = self.shared.get(&key) {
            return known;
        }
        let reg = self.append(key.0.clone(), ty);
        self.shared.insert(key, reg);
        reg
    }

    pub fn ty(&self, reg: Reg) -> Type {
        self.code.steps[reg].ty
    }

    pub fn int(&mut self, value: i128, ty: Type) -> Reg {
        self.pure(Op::Int(value), ty)
    }

    pub fn unknown(&mut self, ty: Type) -> Reg {
        self.append(Op::Unknown(Vec::new()), ty)
    }

    pub fn pointer(&mut self, op: Op) -> Reg {
        self.push(op, Type::Pointer)
    }

    pub fn touch(&mut self, address: Reg, ty: Type, write: bool) {
        self.push(Op::Touch { address, reach: ty.size().map_or(Reach::Object, Reach::Bytes), write }, ty);
    }

    /// Gives the step that has its value, which may be an older one.
    pub fn push(&mut self, op: Op, ty: Type) -> Reg {
        if let Some(simpler) = self.simplified(&op, ty) {
            return simpler;
        }
        match op {
            Op::Load(address) => return self.load(address, ty),
            Op::Store(address, value) => return self.store(address, value, ty),
            Op::Copy { to, from } => self.copy(to, from, ty),
            Op::Clear(address) => self.forget(address, bytes(ty)),
            Op::Touch { address, reach, write: true } => {
                self.forget(address, if let Reach::Bytes(size) = reach { size.try_into().ok() } else { None })
            }
            Op::Call { .. } => self.call(&op),
            Op::Test(value) => return self.test(value),
            Op::Select(..) | Op::Unknown(_) => op.operands().into_iter().for_each(|it| self.leak(it)),
            Op::Slot(_) | Op::Allocate(_) | Op::Touch { .. } | Op::Container(..) => {}
            Op::Cast(operand) => {
                self.leak(operand);
                return self.pure(op, ty);
            }
            // It may trap, so it must not move out of its branch.
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, a, b) if self.condition != Condition::None => {
                return self.append(Op::Unknown(vec![a, b]), ty);
            }
            _ => return self.pure(op, ty),
        }
        self.append(op, ty)
    }

    fn simplified(&mut self, op: &Op, ty: Type) -> Option<Reg> {
        let int = |reg: Reg| self.code.int(reg);
        let value = match *op {
            Op::Shift(pointer, 0) => return Some(pointer),
            Op::Shift(pointer, bytes) => {
                let Op::Shift(inner, first) = *self.code.op(pointer) else { return None };
                return Some(self.pointer(Op::Shift(inner, first.checked_add(bytes)?)));
            }
            Op::Index { pointer, index, stride } => {
                let bytes = wrapped(int(index)?.checked_mul(stride.into())?, Type::INDEX)?;
                return Some(self.pointer(Op::Shift(pointer, bytes.try_into().ok()?)));
            }
            Op::Select(test, then, otherwise) => {
                return int(test)
                    .map(|it| if it == 0 { otherwise } else { then })
                    .or((then == otherwise).then_some(then));
            }
            Op::Cast(operand) if self.ty(operand) == ty => return Some(operand),
            Op::Cast(operand) if ty == Type::Pointer => int(operand).filter(|&it| it == 0)?,
            Op::Cast(operand) if ty == Type::Bool && self.is_never_null(operand) => 1,
            Op::Cast(operand) => wrapped(int(operand)?, ty)?,
            Op::Unary(UnaryOp::Not, operand) => (int(operand)? == 0).into(),
            Op::Unary(UnaryOp::Negate, operand) => wrapped(int(operand)?.checked_neg()?, ty)?,
            Op::Binary(op, a, b) => match (op, int(a), int(b)) {
                (_, Some(a), Some(b)) => wrapped(folded(op, a, b)?, ty)?,
                (BinaryOp::Add | BinaryOp::Sub, _, Some(0)) | (BinaryOp::Mul, _, Some(1))
                    if self.ty(a) == ty =>
                {
                    return ty.is_integer().then_some(a);
                }
                (BinaryOp::Add, Some(0), _) if self.ty(b) == ty => return ty.is_integer().then_some(b),
                (BinaryOp::Mul, Some(0), _) | (BinaryOp::Mul, _, Some(0)) if ty.is_integer() => 0,
                _ => return None,
            },
            _ => return None,
        };
        Some(self.int(value, ty))
    }

    fn is_never_null(&self, pointer: Reg) -> bool {
        matches!(self.code.op(self.code.address(pointer).root), Op::Slot(_) | Op::Global(_))
    }

    fn leak(&mut self, value: Reg) {
        self.leaked.extend(self.code.slot(value));
    }

    fn may_share_object(&self, a: Reg, b: Reg) -> bool {
        let (a, b) = (self.code.origin(a), self.code.origin(b));
        match (self.code.op(a), self.code.op(b)) {
            _ if a == b => true,
            (
                Op::Slot(_),
                Op::Slot(_) | Op::Argument(_) | Op::Global(_) | Op::Allocate(_) | Op::Container(..),
            )
            | (Op::Argument(_) | Op::Global(_) | Op::Allocate(_) | Op::Container(..), Op::Slot(_)) => false,
            (Op::Slot(_), _) => self.leaked.contains(&a),
            (_, Op::Slot(_)) => self.leaked.contains(&b),
            _ => true,
        }
    }

    /// Drops the cells that a write of so many bytes may change.
    fn forget(&mut self, address: Reg, size: Option<i64>) {
        let (at, mut cells) = (self.code.address(address), std::mem::take(&mut self.cells));
        cells.retain(|cell| match size.zip(bytes(cell.ty)) {
            Some((size, own)) if cell.root == at.root && at.stride == 0 => {
                cell.offset >= at.offset.saturating_add(size) || cell.offset.saturating_add(own) <= at.offset
            }
            _ => !self.may_share_object(cell.root, address),
        });
        self.cells = cells;
    }

    fn remember(&mut self, address: Reg, ty: Type, value: Reg) {
        let at = self.code.address(address);
        if at.stride == 0 && !self.is_scrambled {
            self.cells.push(Cell { root: at.root, offset: at.offset, ty, value });
        }
    }

    fn load(&mut self, address: Reg, ty: Type) -> Reg {
        if ty == Type::Pointer {
            if let Op::Owner(container, Ownership::Storage) = *self.code.op(address) {
                return self.pointer(Op::Container(ContainerPart::Data, container, true));
            }
            // Among numbers, a pointer can only be the start of the block that an aligned one lies in.
            if matches!(self.code.op(self.code.origin(address)), Op::Container(_, _, true)) {
                return self.code.origin(address);
            }
        }
        let at = self.code.address(address);
        let is_it =
            |cell: &&Cell| (cell.root, cell.offset, cell.ty) == (at.root, at.offset, ty) && at.stride == 0;
        if let Some(cell) = self.cells.iter().find(is_it) {
            return cell.value;
        }
        let is_sure = self.condition == Condition::None;
        if !is_sure && ty != Type::Pointer && self.code.slot(address).is_none() {
            self.touch(address, ty, false);
            return self.unknown(ty);
        }
        let value = self.append(Op::Load(address), ty);
        if is_sure {
            self.remember(address, ty, value);
        }
        value
    }

    fn store(&mut self, address: Reg, value: Reg, ty: Type) -> Reg {
        if let Op::Owner(container, Ownership::Storage) = *self.code.op(address) {
            self.forget(container, bytes(ty));
            return self
                .append(Op::Touch { address: container, reach: Reach::Container, write: true }, Type::Void);
        }
        self.leak(value);
        self.forget(address, bytes(ty));
        self.remember(address, ty, value);
        self.append(Op::Store(address, value), ty)
    }

    fn copy(&mut self, to: Reg, from: Reg, ty: Type) {
        let (source, target, size) = (self.code.address(from), self.code.address(to), bytes(ty));
        let moved = |cell: &Cell| {
            let start =
                cell.offset.checked_sub(source.offset).filter(|&it| it >= 0 && cell.root == source.root)?;
            let offset = target.offset.checked_add(start)?;
            (start.checked_add(bytes(cell.ty)?)? <= size?).then_some(Cell {
                root: target.root,
                offset,
                ..*cell
            })
        };
        let copied: Vec<_> = self.cells.iter().filter_map(moved).collect();
        self.forget(to, size);
        self.cells.extend(copied.into_iter().filter(|_| source.stride == 0 && target.stride == 0));
    }

    fn call(&mut self, call: &Op) {
        call.operands().into_iter().for_each(|it| self.leak(it));
        let (code, leaked) = (&self.code, &self.leaked);
        self.cells.retain(|cell| code.slot(cell.root).is_some_and(|slot| !leaked.contains(&slot)));
    }

    /// Notes the numbers from outside that a value is computed from.
    fn test(&mut self, value: Reg) -> Reg {
        let key = (Op::Test(value), Type::Void);
        if self.ty(value) == Type::Pointer || self.shared.contains_key(&key) {
            return value;
        }
        self.shared.insert(key, value);
        match self.code.op(value) {
            Op::Argument(_) | Op::Load(_) | Op::Call { .. } | Op::Container(..) => {
                self.append(Op::Test(value), Type::Void);
            }
            computed => computed.operands().into_iter().for_each(|operand| _ = self.test(operand)),
        }
        value
    }

    /// Runs a callee's steps on these arguments, and gives its result.
    pub fn inline(&mut self, callee: &Code, arguments: &[Reg]) -> Result<Option<Reg>, String> {
        let (outer, mut regs) = (self.condition, Vec::<Reg>::with_capacity(callee.steps.len()));
        let acts = |step: &Step| step.op.written().is_some() || matches!(step.op, Op::Call { .. });
        let scrambles = !callee.is_exact && callee.steps.iter().any(acts);
        if scrambles {
            (self.cells, self.is_scrambled, self.code.is_exact) = (Vec::new(), true, false);
        }
        for step in &callee.steps {
            self.condition = if step.is_sure { outer } else { Condition::Any };
            let mut op = step.op.clone();
            op.each_operand(|operand| *operand = regs[*operand]);
            if let Op::Call { target, .. } = &mut op {
                *target = self.resolved(*target);
            }
            regs.push(match op {
                Op::Argument(index) => *arguments.get(index).ok_or("a call with too few arguments")?,
                _ => self.push(op, step.ty),
            });
        }
        (self.condition, self.is_scrambled) = (outer, false);
        Ok(callee.result.map(|result| regs[result]))
    }

    pub fn resolved(&self, target: Target) -> Target {
        match target {
            Target::Pointer(pointer) => match *self.code.op(pointer) {
                Op::Constant(function) => Target::Named(function),
                _ => target,
            },
            Target::Named(_) => target,
        }
    }
}
