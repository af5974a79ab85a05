//! Likely values of integers and lengths of containers, and from them trip counts. None of it is proof.

use super::Model;
use crate::analysis::control::{Control, Motion, sole_start, step_amount};
use crate::analysis::syntax;
use crate::ir::{
    BinaryOp, Callee, ContainerPart, Expr, ExprKind, Loop, LoopKind, Node, Program, StmtKind, UnaryOp, VarId,
};
use std::collections::{BTreeMap, HashMap};

/// How many nodes the evaluation of one value may visit.
const FUEL: u32 = 150;

/// What is known of variables here: an integer's value, or the length of a container.
pub type Known = BTreeMap<VarId, i128>;

/// The value that each variable is declared with; for a vector, the length that it is made with.
pub fn declared_values(program: &Program) -> HashMap<VarId, &Expr> {
    fn value(initializers: &[Expr]) -> Option<&Expr> {
        match &initializers.first()?.kind {
            ExprKind::Assign { value, .. } => Some(value),
            ExprKind::Call { callee: Callee::External { name, .. }, arguments }
                if name.starts_with("std::") =>
            {
                arguments.get(1)
            }
            _ => None,
        }
    }
    let statics = program.variable_ids().filter_map(|id| Some((id, value(&program[id].initializer)?)));
    let mut found: HashMap<_, _> = statics.collect();
    for function in &program.functions {
        Node::Stmt(&function.body).each_stmt(&mut |stmt| {
            if let StmtKind::Declare(variable, initializers) = &stmt.kind {
                found.extend(value(initializers).map(|value| (*variable, value)));
            }
        });
    }
    found
}

impl<'p> Model<'p> {
    /// For the address of a container, its length.
    pub(super) fn value(&self, expr: &Expr, known: &Known) -> Option<i128> {
        self.evaluate(expr, known, &mut { FUEL })
    }

    fn evaluate(&self, expr: &Expr, known: &Known, fuel: &mut u32) -> Option<i128> {
        *fuel = fuel.checked_sub(1)?;
        match &expr.kind {
            ExprKind::Int(value) if expr.ty.is_integer() => Some(*value),
            ExprKind::Variable(id) => known.get(id).copied().or_else(|| {
                let bounded =
                    self.whole.range(*id).map(|(_, most)| most).filter(|&most| most < i32::MAX.into());
                let settled = !self.whole.program[*id].ty.is_integer() || self.whole.is_fixed(*id);
                let declared = self.declared.get(id).filter(|_| settled);
                declared.and_then(|value| self.evaluate(value, known, fuel)).or(bounded)
            }),
            ExprKind::Load(inner) | ExprKind::AddressOf(inner)
                if !matches!(inner.kind, ExprKind::Deref(_)) || !inner.ty.is_scalar() =>
            {
                self.evaluate(inner, known, fuel)
            }
            ExprKind::Deref(inner)
            | ExprKind::Cast(inner)
            | ExprKind::Sequence(_, inner)
            | ExprKind::Container(ContainerPart::Size, inner) => self.evaluate(inner, known, fuel),
            ExprKind::Unary(UnaryOp::Negate, inner) => self.evaluate(inner, known, fuel)?.checked_neg(),
            ExprKind::Binary(op, left, right) if expr.ty.is_integer() => {
                let (left, right) = (self.evaluate(left, known, fuel)?, self.evaluate(right, known, fuel)?);
                match op {
                    BinaryOp::Add => left.checked_add(right),
                    BinaryOp::Sub => left.checked_sub(right),
                    BinaryOp::Mul => left.checked_mul(right),
                    BinaryOp::Div => left.checked_div(right),
                    BinaryOp::Shl => left.checked_mul(2i128.checked_pow(right.try_into().ok()?)?),
                    BinaryOp::Shr => left.checked_shr(right.try_into().ok()?),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// How often the loop runs, and what is known inside it: its index is taken to be halfway.
    pub(super) fn trips(&self, looped: &'p Loop, known: &Known) -> (Option<u64>, Known) {
        let mut inside = known.clone();
        let mut count = || {
            if looped
                .condition
                .as_ref()
                .is_some_and(|test| matches!(test.without_casts().kind, ExprKind::Int(0)))
            {
                return Some(i128::from(looped.kind == LoopKind::Do));
            }
            let control = Control::of(self.whole, looped).ok()?;
            let (op, bound) = match control.motion {
                Motion::Counted { op, bound, .. } => (op, bound),
                _ => syntax::test_of(looped.condition.as_ref()?, control.index)?,
            };
            let start = looped.init.as_ref().and_then(|init| sole_start(init, control.index));
            let start = self.value(start.or(self.declared.get(&control.index).copied())?, known)?;
            let (bound, stride) =
                (self.value(bound, known)?, self.value(step_amount(control.step, control.index)?, known)?);
            let distance = match op {
                BinaryOp::Lt | BinaryOp::Le => bound.checked_sub(start)?,
                BinaryOp::Gt | BinaryOp::Ge => start.checked_sub(bound)?,
                _ => bound.checked_sub(start)?.checked_abs()?,
            };
            inside.insert(control.index, start / 2 + bound / 2);
            let last = distance.checked_sub(i128::from(!matches!(op, BinaryOp::Le | BinaryOp::Ge)))?;
            last.checked_div_euclid(stride.checked_abs()?)?.checked_add(1)
        };
        (count().map(|trips| trips.clamp(0, u64::MAX.into()) as u64), inside)
    }
}
