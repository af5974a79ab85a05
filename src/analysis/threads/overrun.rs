//! Whether iterations may run that the original never comes to. For those, nothing follows from the program's being
//! free of undefined behaviour.

use crate::analysis::dependence::{Clause, Expander};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AtomId, AtomKind, LoopRun, Phase, Poly, TermKind};
use crate::facts::{Exits, Expression, Operation, ThreadState};
use crate::ir::{BinaryOp, Callee, ExprKind, Node, Type, VarId};
use itertools::Itertools;

/// A guard that computes with wider numbers first tests that they are no greater, so that it cannot overflow.
const GREATEST_OPERAND: i128 = 1 << 32;
const LONGEST_CONTAINER: i128 = 1 << 48;
/// Their order is the count of a loop.
const RUN_AS_LONG_AS_THEY_ARE_TOLD: &str = "jn jnf jnl yn ynf ynl";

/// What the guard must test for no later iteration to fault.
#[derive(Default)]
pub struct Harmless {
    pub needs: Vec<Clause>,
    pub tests: Vec<Expression>,
}

struct Overrun<'a, 'p> {
    region: &'a LoopRegion<'p>,
    exits: &'a Exits,
    harmless: Harmless,
}

impl LoopRegion<'_> {
    /// That any iteration ends without a fault, whatever the data, and that nothing shows what it wrote.
    pub(super) fn harmless_after(&self, exits: &Exits, index: VarId) -> Option<Harmless> {
        let mut overrun = Overrun { region: self, exits, harmless: Harmless::default() };
        overrun.only_computes().then_some(())?;
        overrun.reaches_its_bound(index)?;
        overrun.counts_without_overflow()?;
        self.trace.loops.iter().filter(|run| !run.outer.is_empty()).try_for_each(|run| overrun.ends(run))?;
        for access in self
            .trace
            .accesses
            .iter()
            .filter(|it| it.phase != Phase::Init && !exits.hold(it.span_in_loop().start))
        {
            (!access.write || !overrun.may_be_seen(access)).then_some(())?;
            overrun.stays_in_bounds(access)?;
        }
        Some(overrun.harmless)
    }
}

impl Overrun<'_, '_> {
    fn only_computes(&self) -> bool {
        let (region, whole) = (self.region, self.region.whole);
        let mut has_doubtful_calls = false;
        whole.each_expr_reached(region.source.repeated(), &mut |it| {
            has_doubtful_calls |= whole.may_allocate(it)
                || whole.is_call_of(it, RUN_AS_LONG_AS_THEY_ARE_TOLD)
                || matches!(
                    it.kind,
                    ExprKind::Call { callee: Callee::Pointer(_) | Callee::Virtual { .. }, .. }
                )
        });
        !has_doubtful_calls
            && !region.trace.has_unfollowed_calls
            && region.trace.traps.iter().all(|it| self.exits.hold(it.span.start))
            && whole.used_thread_state().iter().all(|(state, _)| *state != ThreadState::FloatingPointMode)
            && whole.stack_use(region.source.repeated()).is_some()
            && !whole.may_end_the_program(region.source)
    }

    fn may_be_seen(&self, write: &Access) -> bool {
        let region = self.region;
        !region.is_local(write)
            && !region.variable_of(write).is_some_and(|it| region.whole.is_out_of_reach(it))
            && region.whole.may_be_seen_at_exit(&write.location.targets)
    }

    /// Asks for the tests that let a guard compute this value.
    fn tame(&mut self, value: &Poly) -> Option<()> {
        let atoms = &self.region.atoms;
        let is_wide = |id: &AtomId| {
            let atom = atoms.get(*id);
            matches!(atom.kind, AtomKind::Load { .. })
                && atom.ty.is_integer()
                && atom.interval.1 > GREATEST_OPERAND
        };
        let bounds = |id: AtomId| match atoms.get(id).kind {
            _ if is_wide(&id) => (0, GREATEST_OPERAND),
            AtomKind::Container { .. } => (0, LONGEST_CONTAINER),
            _ => atoms.get(id).interval,
        };
        let (least, most) = atoms.interval_by(value, &bounds);
        for wide in value.atoms().filter(is_wide).map(Poly::from) {
            self.harmless.needs.extend([vec![(-&wide).plus(GREATEST_OPERAND)], vec![wide]]);
        }
        (least.abs().max(most.abs()) < 1 << 62).then_some(())
    }

    fn require(&mut self, not_negative: Poly) -> Option<()> {
        match self.region.atoms.interval(&not_negative) {
            (0.., _) => {}
            (_, ..0) => return None,
            _ => {
                self.tame(&not_negative)?;
                self.harmless.needs.push(vec![not_negative]);
            }
        }
        Some(())
    }

    /// That a value stays between these over all iterations, as it would be at this access.
    fn require_range(&mut self, at: &Access, value: &Poly, least: &Poly, most: &Poly) -> Option<()> {
        let [low, high] = self.range(at, value)?;
        self.require(&low - least)?;
        self.require(most - &high)
    }

    /// By the bounds of the loops alone, since the tests on the way may rest on what overflows.
    fn range(&mut self, at: &Access, value: &Poly) -> Option<[Poly; 2]> {
        let (region, mut needs) = (self.region, Vec::new());
        let is_exact = |id: AtomId| match &region.atoms.get(id).kind {
            _ if !region.varies(&id.into()) => true,
            // The byte of a truth value that was never set may hold anything.
            AtomKind::Counter | AtomKind::Load { .. } | AtomKind::Opaque => {
                region.atoms.get(id).ty != Type::Bool
            }
            AtomKind::Modulo(operand, _) => {
                let (least, most) = region.atoms.interval(operand);
                operand.as_atom().is_some() || i128::from(i32::MIN) <= least && most <= i32::MAX.into()
            }
            _ => false,
        };
        value.atoms().all(is_exact).then_some(())?;
        let [low, high] = [false, true].map(|greatest| region.extreme(at, value, greatest, &mut needs));
        needs.into_iter().try_for_each(|clause| self.require(clause.into_iter().exactly_one().ok()?))?;
        Some([low?, high?])
    }

    /// A loop that is left early may have a bound that its index could never reach.
    fn reaches_its_bound(&mut self, index: VarId) -> Option<()> {
        let (region, header) = (self.region, &self.exits.header);
        let ExprKind::Binary(_, left, right) = &region.source.condition.as_ref()?.without_casts().kind else {
            return None;
        };
        let (least, most) = region.program[index].ty.limits()?;
        let has_room = [left, right]
            .iter()
            .any(|it| matches!(it.kind, ExprKind::Int(bound) if least < bound && bound < most));
        if left.ty == region.program[index].ty
            && (has_room || matches!(header.test, BinaryOp::Lt | BinaryOp::Gt))
        {
            return Some(());
        }
        let first = &region.run.inductions.iter().find(|it| it.base == region.base_of(index))?.first;
        let count = region.run.last.as_ref().filter(|_| header.rises)?.plus(1);
        let room = (-&(first + &count)).plus(most.min(LONGEST_CONTAINER));
        [first.clone(), count, room].into_iter().try_for_each(|it| self.require(it))
    }

    /// A compiler may end the loop, or never, where it sees a multiple of the index overflow.
    fn counts_without_overflow(&mut self) -> Option<()> {
        let (region, counter) = (self.region, self.region.run.counter);
        let is_a_multiple = |poly: &Poly| {
            let is_by_counters =
                poly.atoms().all(|it| !region.varies(&it.into()) || region.trace.run(it).is_some());
            is_by_counters && !matches!(poly.factor(counter).0.as_constant(), Some(-1..=1))
        };
        for term in region
            .trace
            .terms
            .iter()
            .filter(|it| matches!(it.kind, TermKind::Binary(..)) && !region.wraps(it.ty))
        {
            if is_a_multiple(&term.poly) {
                let is_inside = |it: &&Access| {
                    let mut counters = term.poly.atoms().filter(|&it| region.varies(&it.into()));
                    counters.all(|counter| it.guards.iter().any(|guard| guard.continues == Some(counter)))
                };
                let (at, (least, most)) = (region.trace.accesses.iter().find(is_inside)?, term.ty.limits()?);
                self.require_range(at, &term.poly, &least.max(-1 << 61).into(), &most.min(1 << 61).into())?;
            }
        }
        Some(())
    }

    /// A count below zero may mean that the test is never met.
    fn ends(&mut self, run: &LoopRun) -> Option<()> {
        let (region, last) = (self.region, run.last.as_ref()?);
        let at = region.trace.accesses.iter().find(|it| it.counters.last() == Some(&run.counter))?;
        (!region.is_by_data(last)).then_some(())?;
        self.require_range(at, last, &(-1).into(), &i128::from(i32::MAX - 1).into())
    }

    /// The analysis and the compilers both take a subscript to stay in an array that is a part of a larger object.
    fn stays_in_its_rows(&mut self, access: &Access) -> Option<()> {
        let innermost = self.region.trace[access.address].pointer.as_ref()?.subscript.as_deref();
        let rows = std::iter::successors(innermost, |it| it.outer.as_deref()).collect_vec();
        let (mut in_rows, mut in_members) = (0, false);
        Node::Expr(access.expr).each_expr(&mut |part| {
            if let ExprKind::Offset { pointer, index, .. } = &part.kind
                && let ExprKind::AddressOf(array) = &pointer.kind
                && !matches!(index.kind, ExprKind::Int(_))
            {
                in_rows += usize::from(matches!(array.kind, ExprKind::Deref(_)));
                in_members |= matches!(array.kind, ExprKind::Field(..));
            }
        });
        (!in_members && in_rows <= rows.len()).then_some(())?;
        rows.into_iter().try_for_each(|it| {
            self.require_range(
                access,
                &(&it.element.offset - &it.row.offset),
                &0.into(),
                &(&it.row.size - &it.element.size),
            )
        })
    }

    fn stays_in_bounds(&mut self, access: &Access) -> Option<()> {
        let (region, location) = (self.region, &access.location);
        let variable = region.variable_of(access).map(|it| &region.program[it]);
        if variable.is_some_and(|it| it.weak || it.constant && access.write) {
            return None;
        }
        if location.offset.as_constant().is_some() && region.is_in_bounds(access) {
            return Some(());
        }
        self.stays_in_its_rows(access)?;
        let [start, last] = self.range(access, &location.offset).filter(|_| access.sure)?;
        let end = &last + &location.size;
        self.require(start)?;
        let local = region.atoms.variable(location.base).and_then(|it| region.program[it].ty.size());
        if let Some(size) = region.object_size(location).or(local.map(|it| i128::from(it).into())) {
            return self.require(&size - &end);
        }
        let pointer = region.trace.loaded_variable(location.base).filter(|&it| region.is_nameable(it))?;
        let shows_it_alive = |it: &Access| {
            it.location.base == location.base && it.counters.len() == 1 && it.is_unconditional()
        };
        (region.trace.accesses.iter().any(shows_it_alive)
            || !region.may_be_freed_before(pointer, &location.targets))
        .then_some(())?;
        let is_allocated =
            Expression::name(&region.program[pointer].name).apply(Operation::Not).apply(Operation::Not);
        let fits = Expander::plain_value(region, &end)?
            .cast(Type::SIZE)
            .binary(BinaryOp::Le, region.allocated_bytes(pointer)?);
        self.harmless.tests.extend([is_allocated, fits]);
        self.tame(&end)
    }
}
