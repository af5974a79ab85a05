//! What the tests on the way to a loop tell about the variables in its header.

use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{AtomId, AtomKind, Interval, Poly};
use crate::analysis::syntax;
use crate::analysis::whole::Library;
use crate::facts::Block;
use crate::ir::{
    BinaryOp, Expr, ExprKind, LogicalOp, Loop, LoopKind, Node, Span, Stmt, StmtKind, Type, UnaryOp, VarId,
};
use std::collections::HashMap;
use std::slice::from_ref;

/// Of the tests in one block that leave it before the loop, the last so many count.
const MOST_CHECKS: usize = 32;

pub struct Known<'a, 'p> {
    region: &'a LoopRegion<'p>,
    variables: HashMap<VarId, Interval>,
    /// Ranges may come from what the whole program passes.
    closed_world: bool,
}

fn meet(a: Interval, b: Interval) -> Interval {
    (a.0.max(b.0), a.1.min(b.1))
}

pub fn holds(outer: Interval, inner: Interval) -> bool {
    outer.0 <= inner.0 && inner.1 <= outer.1
}

impl<'a, 'p> Known<'a, 'p> {
    /// From the types alone.
    pub fn nothing(region: &'a LoopRegion<'p>) -> Self {
        Self { region, variables: HashMap::new(), closed_world: false }
    }

    pub fn at_the_loop(region: &'a LoopRegion<'p>, closed_world: bool) -> Self {
        let (mut known, body) =
            (Self { closed_world, ..Self::nothing(region) }, &region.program[region.function].body);
        if !region.whole.scopes(region.function).has_labels {
            known.descend(body);
        }
        known
    }

    pub fn interval(&self, poly: &Poly) -> Interval {
        self.region.atoms.interval_by(poly, &|atom| self.atom(atom))
    }

    fn atom(&self, id: AtomId) -> Interval {
        let atom = self.region.atoms.get(id);
        match (&atom.kind, self.region.trace.loaded_variable(id)) {
            (_, Some(variable)) if self.region.program[variable].ty == atom.ty => {
                self.variable(variable).unwrap_or(atom.interval)
            }
            (AtomKind::Wrap(inner), _) => {
                Some(self.interval(inner)).filter(|&it| holds(atom.interval, it)).unwrap_or(atom.interval)
            }
            (AtomKind::Quotient(inner, by) | AtomKind::Floor(inner, by), _) => {
                let (low, high) = self.interval(inner);
                meet(atom.interval, (low.div_euclid(*by), (high / by).max(high.div_euclid(*by))))
            }
            _ => atom.interval,
        }
    }

    fn variable(&self, variable: VarId) -> Option<Interval> {
        let whole = self.region.whole;
        let assigned = whole
            .range_with_settings(variable)
            .filter(|_| self.closed_world || !whole.range_needs_closed_world(variable));
        let limits = whole.program[variable].ty.limits()?;
        Some(assigned.iter().chain(self.variables.get(&variable)).copied().fold(limits, meet))
    }

    fn expr(&self, expr: &Expr) -> Option<Interval> {
        let limits = expr.ty.limits()?;
        let exact = || match &expr.kind {
            &ExprKind::Int(value) => Some((value, value)),
            ExprKind::Load(place) => self.variable(place.as_variable()?),
            ExprKind::Cast(inner) => self.expr(inner),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) => {
                let (a, b) = self.expr(left).zip(self.expr(right))?;
                let sum = if *op == BinaryOp::Add { (a.0 + b.0, a.1 + b.1) } else { (a.0 - b.1, a.1 - b.0) };
                Some(if self.region.wraps(expr.ty) { sum } else { meet(sum, limits) })
            }
            _ => None,
        };
        Some(exact().filter(|&it| holds(limits, it)).unwrap_or(limits))
    }

    fn descend(&mut self, stmt: &Stmt) {
        let target = self.region.source;
        let leads_on = |inner: &Stmt| inner.span.contains(target.span);
        match &stmt.kind {
            StmtKind::Block(stmts) => {
                let Some(at) = stmts.iter().position(leads_on) else { return };
                let last_case = self.has_cases().then(|| stmts[..=at].iter().rposition(syntax::holds_case));
                let first = last_case.flatten().map_or(0, |case| case + 1).min(at);
                let checks = (first..at).rev().filter_map(|position| match &stmts[position].kind {
                    StmtKind::If(test, then, None) if self.leaves(then) => Some((position, test)),
                    _ => None,
                });
                for (position, test) in checks.take(MOST_CHECKS).collect::<Vec<_>>().into_iter().rev() {
                    self.learn(test, false, &stmts[position + 1..=at]);
                }
                self.descend(&stmts[at]);
            }
            StmtKind::If(test, then, otherwise) => {
                let branches = [(Some(then), true), (otherwise.as_ref(), false)];
                if let Some((Some(branch), holds)) =
                    branches.into_iter().find(|it| it.0.is_some_and(|it| leads_on(it)))
                {
                    self.learn(test, holds, from_ref(branch));
                    self.descend(branch);
                }
            }
            StmtKind::Loop(around) if !std::ptr::eq(&**around, target) && leads_on(&around.body) => {
                self.learn_start(around);
                if let Some(test) = around.condition.as_ref().filter(|_| around.kind != LoopKind::Do) {
                    self.learn(test, true, from_ref(&around.body));
                }
                self.descend(&around.body);
            }
            StmtKind::Switch(_, body) | StmtKind::Pragma(_, body) if leads_on(body) => self.descend(body),
            _ => {}
        }
    }

    fn has_cases(&self) -> bool {
        self.region.whole.scopes(self.region.function).has_cases
    }

    fn leaves(&self, stmt: &Stmt) -> bool {
        syntax::flattened(stmt).last().is_some_and(|last| match &last.kind {
            StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue => true,
            StmtKind::Expr(call @ Expr { kind: ExprKind::Call { callee, arguments }, .. }) => {
                let returns_twice =
                    self.region.whole.side_effect_of(call).is_some_and(|it| it.name.contains("setjmp"));
                matches!(
                    self.region.whole.library_call(callee, arguments),
                    Library::Aborts | Library::Blocked(Block::Exit)
                ) && !returns_twice
            }
            _ => false,
        })
    }

    /// A signed index that only its step changes never passes its start.
    fn learn_start(&mut self, around: &Loop) {
        let Some(ExprKind::Update { op, target, value, computed, .. }) =
            around.step.as_ref().map(|it| &it.kind)
        else {
            return;
        };
        let Some((index, limits)) = target.as_variable().zip(target.ty.limits()) else { return };
        let start = around.init.as_ref().and_then(|init| super::sole_start(init, index));
        let (Some(start), Some((0.., _))) = (start.and_then(|it| self.expr(it)), self.expr(value)) else {
            return;
        };
        let set_by_test = around.condition.iter().any(|test| syntax::assigns(Node::Expr(test), index));
        if *computed == target.ty && !self.region.wraps(target.ty) && !set_by_test {
            match op {
                BinaryOp::Add => self.note(index, (start.0, limits.1), from_ref(&around.body)),
                BinaryOp::Sub => self.note(index, (limits.0, start.1), from_ref(&around.body)),
                _ => {}
            }
        }
    }

    /// `between` is the code between the test and the loop, the loop included.
    fn learn(&mut self, test: &Expr, holds_there: bool, between: &[Stmt]) {
        let mut has_effects = false;
        Node::Expr(test).each_expr(&mut |part| has_effects |= syntax::target(part).is_some());
        match &test.kind {
            _ if has_effects => {}
            ExprKind::Cast(inner) if test.ty == Type::Bool => self.learn(inner, holds_there, between),
            ExprKind::Unary(UnaryOp::Not, inner) => self.learn(inner, !holds_there, between),
            ExprKind::Logical(op, a, b) if (*op == LogicalOp::And) == holds_there => {
                [a, b].into_iter().for_each(|part| self.learn(part, holds_there, between))
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                let op = if holds_there { *op } else { op.negated() };
                self.compare(left, op, right, between);
                self.compare(right, op.mirrored(), left, between);
            }
            _ => {}
        }
    }

    fn compare(&mut self, side: &Expr, op: BinaryOp, other: &Expr, between: &[Stmt]) -> Option<()> {
        let (value, offset) = match &side.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), value, offset)
                if !self.region.wraps(side.ty) =>
            {
                let ExprKind::Int(offset) = offset.kind else { return None };
                (&**value, if *op == BinaryOp::Add { offset } else { -offset })
            }
            _ => (side, 0),
        };
        let variable = value.loaded_variable().filter(|&it| syntax::is_value_of(value, it))?;
        let (limits, (low, high)) = (self.region.program[variable].ty.limits()?, self.expr(other)?);
        let interval = match op {
            BinaryOp::Lt => (limits.0, high - 1 - offset),
            BinaryOp::Le => (limits.0, high - offset),
            BinaryOp::Gt => (low + 1 - offset, limits.1),
            BinaryOp::Ge => (low - offset, limits.1),
            _ => return None,
        };
        let keeps_its_value = std::iter::successors(Some(value), |it| match &it.kind {
            ExprKind::Cast(inner) => Some(inner),
            _ => None,
        })
        .all(|it| it.ty.limits().is_some_and(|wider| holds(wider, limits)));
        keeps_its_value.then(|| self.note(variable, interval, between))
    }

    fn note(&mut self, variable: VarId, interval: Interval, between: &[Stmt]) {
        let region = self.region;
        let is_own = region.program[variable].owner() == Some(region.function)
            && !region.whole.pointers.address_taken(variable);
        let is_assigned = || {
            let hull = between.first().zip(between.last()).filter(|(a, b)| a.span.file == b.span.file);
            hull.is_none_or(|(a, b)| {
                region.whole.may_assign_within(variable, Span { end: b.span.end, ..a.span })
            }) && between.iter().any(|it| syntax::assigns(Node::Stmt(it), variable))
        };
        if is_own && !is_assigned() && !(self.has_cases() && between.iter().any(syntax::holds_case)) {
            self.variables.entry(variable).and_modify(|it| *it = meet(*it, interval)).or_insert(interval);
        }
    }
}
