//! Whether iterations may run that the original never comes to.

use crate::analysis::dependence::{Clause, Expander};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, Phase};
use crate::facts::{Exits, Expression, Operation, ThreadState};
use crate::ir::{BinaryOp, ExprKind, Span, Type, VarId};

/// What the guard must test for no later iteration to fault.
#[derive(Default)]
pub struct Harmless {
    pub needs: Vec<Clause>,
    pub tests: Vec<Expression>,
}

impl LoopRegion<'_> {
    /// A loop that is left early may have a bound that its index could never reach.
    fn reaches_its_bound(&self, exits: &Exits, index: VarId, harmless: &mut Harmless) -> Option<()> {
        let (ty, header) = (self.program[index].ty, &exits.header);
        let ExprKind::Binary(_, left, right) = &self.source.condition.as_ref()?.without_casts().kind else {
            return None;
        };
        let (least, most) = ty.limits()?;
        let has_room = [left, right]
            .iter()
            .any(|it| matches!(it.kind, ExprKind::Int(bound) if least < bound && bound < most));
        if left.ty == ty && (has_room || matches!(header.test, BinaryOp::Lt | BinaryOp::Gt)) {
            return Some(());
        }
        let first = &self.run.inductions.iter().find(|it| it.base == self.base_of(index))?.first;
        let count = self.run.last.as_ref().filter(|_| header.rises)?.plus(1);
        let room = (-&(first + &count)).plus(most.min(1 << 62));
        let open = [first.clone(), count, room].into_iter().filter(|it| self.atoms.interval(it).0 < 0);
        harmless.needs.extend(open.map(|it| vec![it]));
        Some(())
    }

    /// That any iteration ends without a fault, whatever the data, and that nothing shows what it wrote.
    pub(super) fn harmless_after(&self, exits: &Exits, index: VarId) -> Option<Harmless> {
        let whole = self.whole;
        let is_put_off = |span: Span| exits.hold(span.start);
        let ends =
            self.trace.loops.iter().all(|run| {
                run.outer.is_empty() || run.last.as_ref().is_some_and(|last| !self.is_by_data(last))
            });
        let may_trap =
            whole.used_thread_state().iter().any(|(state, _)| *state == ThreadState::FloatingPointMode);
        let mut calls_the_library = false;
        whole
            .each_expr_reached(self.source.repeated(), &mut |it| calls_the_library |= whole.may_allocate(it));
        let is_tame = ends
            && !may_trap
            && !calls_the_library
            && !self.trace.has_summaries
            && self.trace.traps.iter().all(|it| is_put_off(it.span))
            && whole.stack_use(self.source.repeated()).is_some()
            && !whole.may_end_the_program(self.source);
        is_tame.then_some(())?;
        let mut harmless = Harmless::default();
        self.reaches_its_bound(exits, index, &mut harmless)?;
        for access in
            self.trace.accesses.iter().filter(|it| it.phase != Phase::Init && !is_put_off(it.span_in_loop()))
        {
            let is_out_of_reach = self
                .variable_of(access)
                .is_some_and(|it| self.program[it].owner().is_some() && !whole.pointers.address_taken(it));
            if access.write
                && !self.is_local(access)
                && !is_out_of_reach
                && whole.may_be_seen_at_exit(&access.location.targets)
            {
                return None;
            }
            if !self.is_in_bounds(access) {
                self.test_bounds(access, &mut harmless)?;
            }
        }
        Some(harmless)
    }

    fn test_bounds(&self, access: &Access, harmless: &mut Harmless) -> Option<()> {
        let (location, needs) = (&access.location, &mut harmless.needs);
        let (start, end) = self.byte_range(access, location, needs).filter(|_| access.sure)?;
        needs.extend((self.atoms.interval(&start).0 < 0).then(|| vec![start]));
        if let Some(size) = self.object_size(location) {
            needs.push(vec![&size - &end]);
            return Some(());
        }
        let pointer = self.trace.loaded_variable(location.base).filter(|&it| self.is_nameable(it))?;
        let is_allocated =
            Expression::name(&self.program[pointer].name).apply(Operation::Not).apply(Operation::Not);
        let fits = Expander::plain_value(self, &end)?
            .cast(Type::SIZE)
            .binary(BinaryOp::Le, self.allocated_bytes(pointer)?);
        harmless.tests.extend([is_allocated, fits]);
        Some(())
    }
}
