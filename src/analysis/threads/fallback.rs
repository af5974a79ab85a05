//! Whether a loop whose guard fails may stay under its directive, on one thread. It then needs no second copy.
//!
//! One thread runs a static schedule in order, and neither compiler takes such iterations for independent. But the
//! count is still taken first, and the private copies are still made. So neither may rest on what the guard tests.

use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId, Phase, TermKind};
use crate::facts::{Fold, HeaderForm, Operator, Plan, Sharing};
use rustc_hash::FxHashSet;

impl LoopRegion<'_> {
    /// `pairs` are the bases of the accesses that the guard keeps apart, and `copied` the accesses to private copies.
    pub(super) fn is_right_on_one_thread(
        &self,
        plan: &Plan,
        pairs: &[[AtomId; 2]],
        copied: &[AccessId],
    ) -> bool {
        let (trace, tested) = (&self.trace, pairs.iter().flatten().copied().collect::<FxHashSet<_>>());
        // Two reads that are taken for one value may cancel, and leave no sign of what they decide.
        let may_cancel = |&[a, b]: &[AtomId; 2]| self.rereads(a, b) || self.rereads(b, a);
        let is_a_sum = |it: &Fold| matches!(it, Fold::Scalar(_, Operator::Sum));
        let has_only_clauses = plan.needs_only_clauses()
            && !plan.is_intricate()
            && plan.folds.iter().all(is_a_sum)
            && plan.variables.iter().all(|it| matches!(it.options[0], Sharing::Private | Sharing::Shared))
            && plan.header.form == HeaderForm::Canonical
            && plan.header.hoisted.is_none();
        let is_complete =
            trace.assumed.is_empty() && trace.switched_off.is_empty() && trace.untaken.is_empty();
        // A known value may have settled a branch, which the trace then lacks.
        let may_have_steered = |read: &Access| {
            matches!(trace[read.value].kind, TermKind::Read { forwarded: Some(known), .. }
                if !read.location.ty.is_floating() || trace[known].poly.as_constant().is_some())
        };
        let is_plain_data = |it: &Access| {
            it.phase == Phase::Body
                && (it.write || !may_have_steered(it))
                && trace.variable(it.location.base).is_none_or(|it| !self.program[it].ty.is_scalar())
                && !self.steering_bases().contains(&it.location.base)
        };
        let is_always_set = |base: AtomId| {
            let own = || copied.iter().map(|&id| &trace[id]).filter(|it| it.location.base == base);
            own().all(|it| it.write || it.defined) || own().all(Access::is_unconditional)
        };
        let is_a_fold = |base: AtomId| {
            let name = trace.variable(base).map(|it| &self.program[it].name);
            plan.variables.iter().all(|it| Some(&it.name) != name)
        };
        let bases: FxHashSet<AtomId> = copied.iter().map(|&id| trace[id].location.base).collect();
        has_only_clauses
            && is_complete
            && !pairs.iter().any(may_cancel)
            && trace.accesses.iter().filter(|it| tested.contains(&it.location.base)).all(is_plain_data)
            && bases.is_disjoint(&tested)
            && bases.into_iter().all(|it| is_a_fold(it) || is_always_set(it))
    }
}
