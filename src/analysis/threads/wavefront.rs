//! A nest of two loops in which a cell needs only cells above it or to its left, as in a Gauss-Seidel sweep or a table
//! of dynamic programming. Its tiles can run along anti-diagonals, after Lamport's hyperplane method.

use super::Roles;
use crate::analysis::control::{Control, Counting, sole_start};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId, AtomKind, LoopRun, Phase, Statement};
use crate::analysis::syntax;
use crate::facts::{Expression, Plan, UnitHeader, Wavefront};
use crate::ir::{BinaryOp, Expr, ExprKind, Loop, LoopKind, Node, Stmt, StmtKind, Type, VarId};

/// The outer loop goes through the rows, and the inner one through the columns.
pub struct Grid<'p> {
    pub wavefront: Wavefront,
    /// The inner loop's counter.
    pub columns: AtomId,
    /// What must hold for the inner loop's count to be right.
    pub tests: Vec<Expression>,
    inner: &'p Loop,
}

impl Grid<'_> {
    /// Each tile of a row repeats it, so nothing that the nest writes may reach it.
    pub fn repeats(&self, access: &Access) -> bool {
        let place = access.span_in_loop();
        !self.inner.body.span.contains(place)
            && !self.wavefront.row_starts.iter().any(|it| it.contains(&(place.start as usize)))
    }
}

/// The loop that the body ends with.
pub fn last_loop(outer: &Loop) -> Option<&Loop> {
    match &syntax::flattened(&outer.body).pop()?.kind {
        StmtKind::Loop(inner) if inner.kind == LoopKind::For && inner.verbatim => Some(inner),
        _ => None,
    }
}

impl<'p> LoopRegion<'p> {
    /// If the nest can be cut into tiles, provided that its dependences allow it.
    pub(super) fn grid(
        &self,
        (control, roles): (&Control<'p>, &Roles),
        inner: &LoopRegion<'p>,
        (inner_control, inner_roles): (&Control<'p>, &Roles),
    ) -> Option<Grid<'p>> {
        let (counting, inner_counting) = (control.check(self).ok()?, inner_control.check(inner).ok()?);
        let (cells, before) = self.trace.statements.split_last()?;
        let in_cells = &self.trace.accesses[cells.accesses.clone()];
        let columns = *in_cells.iter().rev().find_map(|it| it.counters.get(1))?;
        let is_rectangular =
            self.has_fixed_bounds(inner.source, inner_control.index, self.trace.run(columns)?);
        let mut written = in_cells.iter().filter(|it| it.write);
        let keeps_nothing =
            written.all(|it| self.stays_in_its_cell(it, inner, inner_control.index, roles, inner_roles));
        (is_rectangular && keeps_nothing && self.source.kind == LoopKind::For).then_some(())?;
        // The inner loop's bounds are read before the nest, and so before any check of them.
        self.whole.check_in(before.iter().map(|it| Node::Stmt(it.stmt))).is_none().then_some(())?;
        let mut row_starts = Vec::new();
        for statement in before.iter().filter(|it| !self.can_repeat(it, roles)) {
            self.can_start_a_row(statement, roles).then(|| row_starts.push(statement.stmt.span.range()))?;
        }
        let wavefront = Wavefront {
            rows: self.side(&counting, control.index)?,
            columns: inner.side(&inner_counting, inner_control.index)?,
            row_starts,
        };
        let entry = counting.entry.filter(|_| !inner_counting.tests.is_empty());
        let tests = entry.into_iter().chain(inner_counting.tests).collect();
        Some(Grid { wavefront, columns, tests, inner: inner.source })
    }

    /// The header that goes through a falling loop's indices from the least, if that is as safe to count.
    pub(super) fn upwards(&self, counting: &Counting, index: VarId, plan: &Plan) -> Option<UnitHeader> {
        let (header, ty) = (self.side(counting, index)?, self.program[index].ty);
        let start = sole_start(self.source.init.as_ref()?, index)?;
        let ExprKind::Binary(_, left, right) = &self.source.condition.as_ref()?.without_casts().kind else {
            return None;
        };
        let first = &self.run.inductions.iter().find(|it| it.base == self.base_of(index))?.first;
        let is_never_empty = !counting.tests.is_empty() || counting.header.not_empty.is_some();
        let can_turn = header.test == BinaryOp::Ge
            && !header.rises
            && !self.wraps(ty)
            && [start.without_casts(), left.without_casts(), right.without_casts()]
                .iter()
                .all(|it| it.ty == ty)
            && self.atoms.interval(first).1 < ty.limits()?.1
            && (is_never_empty || header.bound == Expression::Int(0))
            && self.quote_outside(start, &[]).is_some()
            && self.trace.checks.is_empty()
            && plan.needs_only_clauses()
            && !plan.is_intricate();
        let UnitHeader { start, bound, .. } = header.clone();
        can_turn.then_some(UnitHeader {
            start: bound,
            bound: start,
            test: BinaryOp::Le,
            rises: true,
            ..header
        })
    }

    fn side(&self, counting: &Counting, index: VarId) -> Option<UnitHeader> {
        let is_wide = matches!(self.program[index].ty, Type::Int { bits: 32..=64, .. });
        self.unit_header(counting, index).filter(|_| is_wide && counting.header.hoisted.is_none())
    }

    /// They are the same in each row, and mean the same before the outer loop.
    fn has_fixed_bounds(&self, inner: &Loop, index: VarId, run: &LoopRun) -> bool {
        let mut parts: Vec<&Expr> = inner.condition.iter().collect();
        parts.extend(inner.init.as_ref().and_then(|it| sole_start(it, index)));
        let is_steady = |it: &Access| {
            let is_the_index = self.atoms.variable(it.location.base) == Some(index);
            is_the_index
                || !it.write && it.assumed_stable.is_some()
                || !self.varies(&self.trace[it.value].poly)
        };
        let is_in_the_header = |it: &&Access| {
            inner.span.contains(it.span_in_loop()) && !inner.body.span.contains(it.span_in_loop())
        };
        !run.leaves_early
            && run.last.as_ref().is_some_and(|it| !self.varies(it))
            && parts.len() == 2
            && parts.iter().all(|it| self.quote_outside(it, &[index]).is_some())
            && self.trace.accesses.iter().filter(is_in_the_header).all(is_steady)
    }

    /// The variable, if each row or thread has its own.
    fn own_variable(&self, access: &Access, roles: &Roles) -> Option<VarId> {
        let variable = self.atoms.variable(self.atoms.owner(access.location.base))?;
        let is_private = || roles.usages.iter().any(|it| it.variable == variable && it.exposed.is_none());
        (self.is_local(access) || is_private()).then_some(variable)
    }

    /// What a cell writes to a variable of its row's or thread's own, no later cell reads.
    fn stays_in_its_cell(
        &self,
        write: &Access,
        inner: &LoopRegion<'p>,
        index: VarId,
        roles: &Roles,
        inner_roles: &Roles,
    ) -> bool {
        let Some(variable) = self.own_variable(write, roles).filter(|&it| it != index) else {
            return !self.is_local(write) || self.atoms.get(write.location.base).kind != AtomKind::Opaque;
        };
        let declared = &self.program[variable];
        let is_of_the_cell = self.is_local(write)
            && (declared.owner() != Some(self.function) || inner.source.body.span.contains(declared.span));
        // No guard of the inner loop is written, so a tie that only a test would rule out counts too.
        let has_no_ties = || {
            let own =
                inner.shared_accesses().filter(|&id| inner.variable_of(&inner.trace[id]) == Some(variable));
            inner.carried(&Vec::from_iter(own)).next().is_none()
        };
        let usage = inner_roles.usages.iter().find(|it| it.variable == variable);
        is_of_the_cell || usage.map_or_else(has_no_ties, |it| it.exposed.is_none())
    }

    fn writes_of(&self, statement: &Statement) -> impl Iterator<Item = &Access<'p>> {
        statement
            .accesses
            .clone()
            .map(|at| &self.trace[AccessId(at)])
            .filter(|it| it.write && it.phase == Phase::Body)
    }

    /// It only sets variables of the row's own, to values that lead to none of those.
    fn can_repeat(&self, statement: &Statement, roles: &Roles) -> bool {
        let is_plain =
            |variable: VarId| self.program[variable].ty.is_scalar() || self.program[variable].trivial;
        let leads_nowhere = |write: &Access| {
            let value = &self.trace[write.value];
            let is_own = |base: AtomId| {
                let variable = self.trace.variable(self.atoms.owner(base));
                self.atoms.is_local(base)
                    || self.atoms.get(base).kind == AtomKind::Opaque
                    || roles.usages.iter().any(|it| Some(it.variable) == variable && it.exposed.is_none())
            };
            !matches!(value.ty, Type::Void | Type::Aggregate { holds_pointers: true, .. })
                && value.pointer.as_ref().is_none_or(|it| !is_own(it.base))
        };
        let is_simple = match statement.stmt.kind {
            StmtKind::Declare(variable, _) => is_plain(variable),
            _ => matches!(statement.stmt.kind, StmtKind::Expr(_)),
        };
        let mut accumulated =
            roles.reductions.proven.iter().flat_map(|it| it.accumulators()).flat_map(|it| &it.accesses);
        is_simple
            && !accumulated.any(|it| statement.accesses.contains(&it.0))
            && syntax::jump_out_of(statement.stmt).is_none()
            && self
                .writes_of(statement)
                .all(|it| self.own_variable(it, roles).is_some_and(is_plain) && leads_nowhere(it))
    }

    /// It sets no variable that a later tile would miss, and an `if` can stand before it.
    fn can_start_a_row(&self, statement: &Statement, roles: &Roles) -> bool {
        let Stmt { kind: StmtKind::Expr(expr), .. } = statement.stmt else { return false };
        let is_of_the_row = |it: VarId| self.program[it].owner().is_none_or(|it| it == self.function);
        expr.verbatim
            && self.program.is_terminated(statement.stmt)
            && syntax::jump_out_of(statement.stmt).is_none()
            && self.writes_of(statement).all(|it| match self.own_variable(it, roles) {
                Some(variable) => !is_of_the_row(variable) || expr.span.contains(self.program[variable].span),
                None => !self.is_local(it),
            })
    }
}
