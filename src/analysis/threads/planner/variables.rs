//! Chooses how the iterations share each variable that they write.

use super::Planner;
use crate::analysis::dependence::{Clause, Coverage};
use crate::analysis::refusal;
use crate::analysis::symbolic::Access;
use crate::analysis::threads::sharing::{STACK_ALLOWANCE, Usage};
use crate::facts::*;
use crate::ir::{BinaryOp, Class, ExprKind, VarId};

impl Planner<'_, '_> {
    pub fn place_variable(&mut self, usage: &Usage, index: Option<VarId>) {
        let region = self.region;
        let name = region.program[usage.variable].name.clone();
        if usage.accesses.iter().any(|id| self.groups.contains_key(id)) {
            return;
        }
        let declared = &region.program[usage.variable];
        let is_large_static = declared.owner().is_none() && declared.ty.size() > Some(STACK_ALLOWANCE);
        let options = if Some(usage.variable) == index {
            // A list's cursor ends where the walk that gathers the nodes leaves it.
            let kept = usage.live && !matches!(self.plan.header.form, HeaderForm::List { .. });
            if kept
                && matches!(declared.class, Class::Iterator { .. })
                && !region.source.span.contains(declared.span)
            {
                self.refusals
                    .push(Refusal::uneditable("Clang loses the value that an iterator is left with"));
            }
            let in_header = self.plan.header.hoisted.is_none()
                && region.source.span.contains(region.program[usage.variable].span);
            Vec::from_iter((kept && !in_header).then_some(Sharing::Lastprivate))
        } else if !region.can_copy(usage.variable, self.plan.header.hoisted.is_some()) || is_large_static {
            let Some(private) = region.thread_private_scratch(usage) else { return };
            self.plan.thread_private.push(private);
            Vec::new()
        } else if let Some((sharing, needs)) = self.private_copy(usage) {
            if region.whole.most_bytes(usage.variable).is_none_or(|bytes| bytes > STACK_ALLOWANCE) {
                let size = Expression::name(&name).apply(Operation::SizeOf);
                self.limits.push(size.binary(BinaryOp::Le, Expression::Int(STACK_ALLOWANCE.into())));
            }
            self.accumulating.needs.extend(needs);
            if usage.is_emptied_first && region.starts_with_room(usage.variable) {
                self.plan.reserved.push(name.clone());
            }
            vec![sharing]
        } else if let Some(step) = region.linear_step(usage) {
            // Without an index only `linear` is left, which Clang gets wrong for most other steps.
            let is_small = matches!(step, Expression::Int(-0x8000..0x8000));
            let is_in_a_lambda = region.trace.captured.contains(&usage.variable);
            let is_tallied = self.plan.header.is_tallied();
            let is_numbered = is_tallied || self.plan.header.numbering.is_some();
            // Neither `linear` nor Clang's `lastprivate` takes an iterator.
            let needs_a_tally = matches!(declared.class, Class::Iterator { .. })
                && !is_tallied
                && (usage.live || !is_numbered);
            if is_in_a_lambda || needs_a_tally || !is_numbered && (self.has_index() || !is_small) {
                let why = format!(
                    "`{name}` moves on in each iteration, and the loop has no plain index to compute it from"
                );
                self.refusals.push(Refusal::uneditable(why));
            }
            let ty = region.program[usage.variable].ty;
            self.plan.linear.push(Running { name: name.clone(), step, ty, live: usage.live });
            self.needs_entry |= !is_tallied && (usage.live || !is_numbered);
            Vec::new()
        } else if let Some(latest) = self.accumulating.latest(usage) {
            self.plan.winners.push(latest);
            Vec::new()
        } else if let (Some((read, Coverage::Undecided)), true) =
            (usage.exposed, region.program[usage.variable].trivial && self.plan.wavefront.is_none())
        {
            let write = usage
                .accesses
                .iter()
                .map(|&id| &region.trace[id])
                .find(|access| access.write)
                .unwrap_or(&region.trace[read]);
            let read = &region.trace[read];
            let moves_on =
                |it: &Access| matches!(it.assignment.map(|it| &it.kind), Some(ExprKind::Update { .. }));
            let mut writes = usage.accesses.iter().map(|&id| &region.trace[id]).filter(|it| it.write);
            let obstacle = match region.program[usage.variable].ty.is_scalar() && writes.all(moves_on) {
                true => Obstacle::Running(name.clone()),
                false => Obstacle::UnsettledSharing(region.describe(read)),
            };
            self.refusals.push(refusal::showing(
                region,
                obstacle,
                &[(write, "written here"), (read, "read here")],
            ));
            if usage.live {
                vec![Sharing::FirstAndLastprivate, Sharing::Shared]
            } else {
                vec![Sharing::Firstprivate, Sharing::Private, Sharing::Shared]
            }
        } else {
            return;
        };
        self.needs_entry |=
            matches!(options.first(), Some(Sharing::Lastprivate | Sharing::FirstAndLastprivate));
        self.plan.variables.extend((!options.is_empty()).then_some(SharedVariable { name, options }));
        self.group(&usage.accesses);
    }

    /// With what the guard must then find.
    fn private_copy(&self, usage: &Usage) -> Option<(Sharing, Vec<Clause>)> {
        let region = self.region;
        region.privatization(usage).map(|it| (it, Vec::new())).or_else(|| {
            // A tile has only a part of the row that would fill it.
            let (filled, needs) = region.usage_if_filled(usage).filter(|_| self.plan.wavefront.is_none())?;
            Some((region.privatization(&filled)?, needs))
        })
    }

    fn has_index(&self) -> bool {
        self.accumulating.counting.entry.is_some()
    }

    /// A thread's own buffer or array has its clause already.
    pub(super) fn offer_copies_of_constants(&mut self) {
        let (region, plan) = (self.region, &mut self.plan);
        for name in region.copyable_constants().into_iter().map(|it| region.program[it].name.clone()) {
            let is_copied = plan.buffers.iter().any(|it| it.name == name)
                || plan.folds.iter().any(|it| matches!(it, Fold::Array(array) if array.name == name));
            let options = vec![Sharing::Shared, Sharing::Firstprivate];
            plan.variables.extend((!is_copied).then_some(SharedVariable { name, options }));
        }
    }
}
