//! Turns a function's tree into flat code.

mod calls;
mod expressions;

use super::bodies::{Bodies, Body};
use super::builder::{Builder, Cell, Condition};
use super::code::{Code, Op, Reg};
use crate::ir::{
    Barrier, BinaryOp, Expr, ExprKind, Loop, LoopKind, Node, Stmt, StmtKind, Stride, Type, VarId,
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
}
