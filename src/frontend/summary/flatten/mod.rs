//! Turns a function's tree into flat code.

mod calls;

use super::bodies::{Bodies, Body, FIRST_LIBRARY_ID};
use super::builder::{Builder, Cell, Condition};
use super::code::{Code, Op, Reg};
use crate::ir::{
    Barrier, BinaryOp, Class, Expr, ExprKind, LogicalOp, Loop, LoopKind, Node, Stmt, StmtKind, Stride, Type,
    UnaryOp, VarId,
};
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_STEPS: usize = 30_000;
/// The iterations that a loop is guessed to have.
const TRIPS: u64 = 8;
const MOST_WORK: u64 = 1 << 24;

pub type Done<T> = Result<T, String>;

pub struct Flattener<'a> {
    pub bodies: &'a mut dyn Bodies,
    pub out: Builder,
    /// The value of each variable that is set only once, and the address of any other.
    variables: FxHashMap<VarId, Reg>,
    in_memory: FxHashSet<VarId>,
    result_address: Reg,
    results: Vec<Reg>,
    pub is_live: bool,
    has_returned: bool,
    /// The constant that the test of the present branch keeps some size below.
    pub size_limit: Option<u64>,
    pub frame_bytes: u64,
    pub trips: u64,
}

/// What a branch leaves, unless nothing comes out of it.
type End = Option<Vec<Cell>>;

pub fn flatten(bodies: &mut dyn Bodies, body: &Body) -> Done<Code> {
    let mut out = Builder::default();
    out.code.is_exact = true;
    let result_address = out.pointer(Op::Argument(body.parameters.len()));
    let mut this = Flattener {
        bodies,
        out,
        variables: FxHashMap::default(),
        in_memory: changing_variables(&body.code),
        result_address,
        results: Vec::new(),
        is_live: true,
        has_returned: false,
        size_limit: None,
        frame_bytes: 0,
        trips: 1,
    };
    for (index, &(parameter, ty)) in body.parameters.iter().enumerate() {
        let mut given = this.out.push(Op::Argument(index), if ty.is_scalar() { ty } else { Type::Pointer });
        if ty.is_scalar() && this.in_memory.contains(&parameter) {
            given = this.spilled(given, ty);
        }
        this.variables.insert(parameter, given);
    }
    this.statement(&body.code)?;
    this.out.condition = Condition::None;
    let either = |a: Reg, b: Reg| {
        let test = this.out.unknown(Type::Bool);
        this.out.push(Op::Select(test, a, b), body.result)
    };
    let result = this.results.iter().copied().reduce(either);
    let mut code = Code { result, never_returns: !this.is_live && !this.has_returned, ..this.out.code };
    code.conduct.stack = code.conduct.stack.saturating_add(this.frame_bytes);
    code.conduct.work = code.conduct.work.min(MOST_WORK);
    Ok(code)
}

/// The variables that do more than take their first value and give it.
fn changing_variables(code: &Stmt) -> FxHashSet<VarId> {
    let mut places = FxHashMap::<VarId, i32>::default();
    Node::Stmt(code).walk(&mut |node| {
        let (variable, count) = match node {
            Node::Stmt(Stmt { kind: StmtKind::Declare(variable, initializers), .. }) => {
                (Some(*variable), if first_value(*variable, initializers).is_some() { -1 } else { 1 })
            }
            Node::Expr(Expr { kind: ExprKind::Load(place), .. }) => (place.as_variable(), -1),
            Node::Expr(expr) => (expr.as_variable(), 1),
            Node::Stmt(_) => (None, 0),
        };
        variable.into_iter().for_each(|variable| *places.entry(variable).or_default() += count);
    });
    places.into_iter().filter(|&(_, count)| count > 0).map(|(variable, _)| variable).collect()
}

fn first_value(variable: VarId, initializers: &[Expr]) -> Option<&Expr> {
    match initializers {
        [Expr { kind: ExprKind::Assign { target, value }, .. }] if target.as_variable() == Some(variable) => {
            Some(value)
        }
        _ => None,
    }
}

fn described(barrier: &Barrier) -> String {
    match barrier {
        Barrier::Volatile => "a volatile access".into(),
        Barrier::Atomic => "an atomic operation".into(),
        Barrier::Assembly => "inline assembly".into(),
        Barrier::Exception => "an exception".into(),
        Barrier::NotUnderstood(what) => what.clone(),
    }
}

fn jumps(code: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(code).each_stmt(&mut |it| found |= matches!(it.kind, StmtKind::Break | StmtKind::Continue));
    found
}

pub fn holds_pointers(ty: Type) -> bool {
    matches!(ty, Type::Pointer | Type::Aggregate { holds_pointers: true, .. })
}

fn constant_stride(stride: &Stride) -> Option<u64> {
    match stride {
        Stride::Known { bytes, extents } if extents.is_empty() => Some(*bytes),
        _ => None,
    }
}

impl Flattener<'_> {
    pub fn slot(&mut self, ty: Type) -> Reg {
        self.frame_bytes = self.frame_bytes.saturating_add(ty.size().unwrap_or(0));
        self.out.pointer(Op::Slot(ty))
    }

    fn spilled(&mut self, value: Reg, ty: Type) -> Reg {
        let slot = self.slot(ty);
        self.out.push(Op::Store(slot, value), ty);
        slot
    }

    fn statement(&mut self, stmt: &Stmt) -> Done<()> {
        if self.out.code.steps.len() > MOST_STEPS {
            return Err("so much code".into());
        }
        match &stmt.kind {
            StmtKind::Label(_) | StmtKind::Goto(_) => return Err("a `goto`".into()),
            StmtKind::Case(_) => (self.out.cells, self.is_live) = (Vec::new(), true),
            StmtKind::Block(stmts) => stmts.iter().try_for_each(|it| self.statement(it))?,
            StmtKind::Pragma(_, body) => self.statement(body)?,
            _ if !self.is_live => {}
            StmtKind::Expr(expr) => self.discard(expr)?,
            StmtKind::Declare(variable, initializers) => self.declare(*variable, initializers)?,
            StmtKind::Deferred(call) => {
                let before = self.out.code.steps.len();
                self.repeated(1, |this| this.discard(call))?;
                // Only code that has no order can have it run later.
                self.out.code.is_exact &=
                    !self.out.code.steps[before..].iter().any(|it| it.op.is_an_effect());
            }
            StmtKind::If(test, then, otherwise) => {
                let test = self.value(test)?;
                self.choose(test, |this, holds| match holds {
                    true => this.statement(then),
                    false => otherwise.iter().try_for_each(|it| this.statement(it)),
                })?;
            }
            StmtKind::Loop(looped) => self.looped(looped)?,
            StmtKind::Switch(selector, body) => {
                self.tested(selector)?;
                self.repeated(1, |this| this.statement(body))?;
            }
            // What follows is done on this path too, which only adds to what may happen.
            StmtKind::Break | StmtKind::Continue => {}
            StmtKind::Return(value) => {
                match value {
                    Some(value) if value.ty.is_scalar() => {
                        let result = self.value(value)?;
                        self.results.extend(self.is_live.then_some(result));
                    }
                    Some(value) if value.ty != Type::Void => self.fill(self.result_address, value)?,
                    _ => value.iter().try_for_each(|it| self.discard(it))?,
                }
                (self.is_live, self.has_returned) = (false, true);
            }
        }
        Ok(())
    }

    fn declare(&mut self, variable: VarId, initializers: &[Expr]) -> Done<()> {
        self.variables.remove(&variable);
        match (first_value(variable, initializers), initializers) {
            (Some(value), [assignment]) if !assignment.ty.is_scalar() => {
                let slot = self.slot(assignment.ty);
                self.variables.insert(variable, slot);
                self.fill(slot, value)
            }
            (Some(value), _) if !self.in_memory.contains(&variable) => {
                let value = self.value(value)?;
                self.variables.insert(variable, value);
                Ok(())
            }
            _ => initializers.iter().try_for_each(|it| self.discard(it)),
        }
    }

    fn looped(&mut self, looped: &Loop) -> Done<()> {
        looped.init.iter().try_for_each(|it| self.statement(it))?;
        let never_repeats = matches!(looped.condition, Some(Expr { kind: ExprKind::Int(0), .. }));
        if looped.kind == LoopKind::Do && never_repeats && !jumps(&looped.body) {
            return self.statement(&looped.body);
        }
        self.repeated(TRIPS, |this| {
            looped.condition.iter().try_for_each(|it| this.tested(it))?;
            this.out.cells.clear();
            this.statement(&looped.body)?;
            (this.out.cells, this.is_live) = (Vec::new(), true);
            looped.step.iter().try_for_each(|it| this.discard(it))
        })
    }

    fn tested(&mut self, test: &Expr) -> Done<()> {
        let value = self.value(test)?;
        self.out.push(Op::Test(value), Type::Void);
        Ok(())
    }

    /// Code that runs any number of times.
    fn repeated(&mut self, trips: u64, body: impl FnOnce(&mut Self) -> Done<()>) -> Done<()> {
        let (first, cells) = (self.out.code.steps.len(), std::mem::take(&mut self.out.cells));
        let (outer, outer_trips) = (self.out.condition, self.trips);
        (self.out.condition, self.trips) = (Condition::Any, self.trips.saturating_mul(trips));
        body(self)?;
        let steps = &self.out.code.steps[first..];
        let changes = steps.iter().any(|it| it.op.written().is_some() || matches!(it.op, Op::Call { .. }));
        self.out.code.is_exact &= !changes;
        (self.out.cells, self.is_live) = (if changes { Vec::new() } else { cells }, true);
        self.trips = outer_trips;
        self.resume(outer);
        Ok(())
    }

    fn resume(&mut self, outer: Condition) {
        self.out.condition = if self.has_returned { Condition::Any } else { outer };
    }

    /// Runs the arms that the test may take, and gives what each yields if something comes out of it.
    fn choose<T>(
        &mut self,
        test: Reg,
        mut arm: impl FnMut(&mut Self, bool) -> Done<T>,
    ) -> Done<[Option<T>; 2]> {
        if let Some(value) = self.out.code.int(test) {
            return Ok([Some(arm(self, value != 0)?), None]);
        }
        self.out.push(Op::Test(test), Type::Void);
        let (outer, cells, limit) = (self.out.condition, self.out.cells.clone(), self.size_limit);
        let mut run = |this: &mut Self, holds: bool| -> Done<(End, Option<T>)> {
            let own = if holds && this.tests_a_pointer(test) { Condition::NotNull } else { Condition::Any };
            (this.out.condition, this.out.cells, this.is_live) = (outer.max(own), cells.clone(), true);
            this.size_limit = this.limit_in(test).filter(|_| holds).or(limit);
            let value = arm(this, holds)?;
            Ok(this.is_live.then(|| (std::mem::take(&mut this.out.cells), value)).unzip())
        };
        let ((first, then), (second, otherwise)) = (run(self, true)?, run(self, false)?);
        (self.is_live, self.size_limit) = (first.is_some() || second.is_some(), limit);
        self.out.cells = match (first, second) {
            (Some(first), Some(second)) => first.into_iter().filter(|it| second.contains(it)).collect(),
            (first, second) => first.or(second).unwrap_or_default(),
        };
        self.resume(outer);
        Ok([then, otherwise])
    }

    fn tests_a_pointer(&self, test: Reg) -> bool {
        match *self.out.code.op(test) {
            Op::Binary(BinaryOp::Ne, pointer, null) => {
                self.out.code.int(null) == Some(0) && self.out.ty(pointer) == Type::Pointer
            }
            Op::Cast(pointer) => self.out.ty(pointer) == Type::Pointer,
            _ => false,
        }
    }

    fn limit_in(&self, test: Reg) -> Option<u64> {
        let Op::Binary(BinaryOp::Le | BinaryOp::Lt, _, limit) = *self.out.code.op(test) else { return None };
        self.out.code.int(limit)?.try_into().ok()
    }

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
    fn fill(&mut self, to: Reg, value: &Expr) -> Done<()> {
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
