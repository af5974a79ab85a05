//! A header that OpenMP cannot count, such as `while (n--)` or `i * i < n`. If the body does not steer it, it can be run
//! once by itself, which gives the count whatever its types.

use super::Counting;
use super::parts::init_statement;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AtomKind, Induction, Phase, is_repeatable};
use crate::analysis::syntax;
use crate::facts::{Header, HeaderForm};
use crate::ir::{BinaryOp, Expr, ExprKind, LoopKind, Node, VarId};
use itertools::Itertools;

impl LoopRegion<'_> {
    /// With the variables that the header needs to be computed from the number of an iteration.
    pub fn tally(&self) -> Option<(Counting, Vec<VarId>)> {
        let (source, program) = (self.source, self.program);
        let test =
            source.condition.as_ref().filter(|_| matches!(source.kind, LoopKind::For | LoopKind::While))?;
        // A check in the body may be all that ends it.
        (!self.whole.may_end_the_program(source)).then_some(())?;
        let stepped = |access: &Access| {
            let induction = self.run.inductions.iter().find(|it| it.base == access.location.base)?;
            let variable = self.trace.variable(induction.base).filter(|&it| program[it].ty.is_scalar())?;
            (access.call.is_none() && self.is_traced_exactly(variable, induction, test)).then_some(variable)
        };
        // Whatever moves the elements of a container conflicts with this read of it.
        let is_steady = |read: &Access| {
            read.assumed_stable.is_some()
                || matches!(
                    self.atoms.kind_of(&self.trace[read.value].poly),
                    Some(AtomKind::Container { .. })
                )
        };
        let in_header =
            |it: &&Access| matches!(it.phase, Phase::Condition | Phase::Step) && !self.is_local(it);
        let changing = self.trace.accesses.iter().filter(in_header).filter(|it| it.write || !is_steady(it));
        let variables = changing.map(stepped).collect::<Option<Vec<_>>>()?.into_iter().unique().collect_vec();
        let effect = match is_repeatable(self.whole, test) {
            true => None,
            false => Some(self.effect_of(test)?),
        };
        let steps = source.step.iter().flat_map(syntax::comma_parts);
        let only_steps = { steps }.all(|step| match &step.kind {
            ExprKind::Update { value, .. } | ExprKind::Assign { value, .. } => {
                is_repeatable(self.whole, value)
            }
            _ => false,
        });
        let is_tested = variables.iter().any(|&it| syntax::mentions(Node::Expr(test), it));
        let effect = match effect {
            Some((variable, update)) => Some((program[variable].name.clone(), program.quote(update)?)),
            None => None,
        };
        let header = Header {
            form: HeaderForm::Tallied { test: program.quote(test)?, effect },
            hoisted: init_statement(self).ok()?,
            body: source.body.span.range(),
            in_block: self.whole.scopes(self.function).stands_in_a_block(source),
            ..Header::default()
        };
        (only_steps && is_tested && !program[program[self.function].unit].unsigned_traps)
            .then(|| (Counting { header, ..Counting::default() }, variables))
    }

    /// The update in a test such as `i-- > 0`, if nothing else changes its variable.
    fn effect_of<'a>(&self, test: &'a Expr) -> Option<(VarId, &'a Expr)> {
        let (update, other) = match &test.without_casts().kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() => (left.without_casts(), Some(right)),
            _ => (test.without_casts(), None),
        };
        let ExprKind::Update { target, value, .. } = &update.kind else { return None };
        let variable = target.as_variable()?;
        let mut writes =
            self.trace.accesses.iter().filter(|it| {
                it.write && it.phase != Phase::Init && it.location.base == self.base_of(variable)
            });
        let is_plain =
            |part: &Expr| is_repeatable(self.whole, part) && !syntax::mentions(Node::Expr(part), variable);
        (writes.all(|it| it.phase == Phase::Condition)
            && is_plain(value)
            && other.is_none_or(|it| is_plain(it)))
        .then_some((variable, update))
    }

    /// The trace takes an index that is compared with a bound not to wrap, and leaves it to a counted header to test that.
    fn is_traced_exactly(&self, variable: VarId, induction: &Induction, test: &Expr) -> bool {
        let ty = self.program[variable].ty;
        let mut updates = self
            .trace
            .accesses
            .iter()
            .filter(|it| it.write && it.phase != Phase::Init && it.location.base == induction.base);
        let cannot_wrap = !self.wraps(ty)
            && updates.all(|it| matches!(it.assignment.map(|it| &it.kind), Some(ExprKind::Update { computed, .. }) if *computed == ty));
        match (syntax::test_of(test, variable), induction.step.as_constant()) {
            (None | Some((BinaryOp::Ne, _)), _)
            | (Some((BinaryOp::Lt, _)), Some(1))
            | (Some((BinaryOp::Gt, _)), Some(-1)) => true,
            _ => cannot_wrap || !ty.is_integer(),
        }
    }
}
