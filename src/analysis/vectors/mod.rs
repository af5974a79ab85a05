//! What wider vectors and vector math may do for each loop.

mod hosts;
mod invariants;
mod math;

use super::sites::{Site, Sites};
use super::syntax;
use super::whole::{Delicate, Whole};
use crate::facts::{HeaderForm, LoopFacts, Plan, ThreadState, Vectors};
use crate::ir::{Callee, Expr, ExprKind, LoopKind, VarId};
use hosts::Hosts;
use itertools::Itertools;

pub fn add(whole: &Whole, sites: &Sites, exact: bool, loops: &mut [LoopFacts]) {
    let minds_the_unit = |(state, _): &(ThreadState, _)| {
        matches!(state, ThreadState::FloatingPointFlags | ThreadState::FloatingPointMode)
    };
    if whole.used_thread_state().iter().any(minds_the_unit) {
        return;
    }
    // Code out of sight may do anything with a value.
    let delicate = (!exact && whole.closed).then(|| Delicate::of(whole));
    let (mut hosts, roots_are_pure) = (Hosts::new(whole, delicate.as_ref()), math::roots_are_pure(whole));
    let by_id =
        sites.with_ids(whole.program, loops).into_iter().map(|(site, id)| (id, site)).into_group_map();
    for facts in loops.iter_mut().filter(|it| it.construct.is_a_loop()) {
        let has_lanes = facts.proven_plan().is_some_and(|plan| plan.simd);
        let has_copies = has_lanes
            && facts.plan.as_ref().is_some_and(|it| !it.folds.is_empty() || !it.variables.is_empty());
        let of_site = |site: &&Site| Vectors {
            computes: computes(whole, site),
            host: hosts.of(site.function),
            invariants: has_copies.then(|| invariants::of(whole, site)).flatten(),
            is_independent: is_independent(whole, site, facts),
            roots: if roots_are_pure && facts.encloses.is_empty() {
                math::roots(whole, site.source)
            } else {
                Vec::new()
            },
            math: delicate.iter().filter(|_| has_lanes).flat_map(|it| math::calls(whole, it, site)).collect(),
        };
        let readings = by_id.get(&facts.id);
        let agreed = readings.into_iter().flatten().map(of_site).reduce(|mut all, other| {
            all.restrict(&other);
            all
        });
        facts.vectors = agreed.unwrap_or_default();
    }
}

/// An array or a struct of one iteration would be one in memory for all.
fn is_independent(whole: &Whole, site: &Site, facts: &LoopFacts) -> bool {
    let is_bare = |plan: &Plan| {
        let header = plan.header.clone();
        let bare = Plan {
            max_collapse: plan.max_collapse,
            simd: plan.simd,
            work: plan.work.clone(),
            can_be_copied: plan.can_be_copied,
            is_right_on_one_thread: plan.is_right_on_one_thread,
            header,
            ..Plan::default()
        };
        *plan == bare && plan.header.form == HeaderForm::Canonical && plan.header.hoisted.is_none()
    };
    let looped = site.source;
    let mut is_plain = facts.wrappable
        && looped.kind == LoopKind::For
        && facts.proven_plan().is_some_and(is_bare)
        && syntax::labels(looped).is_empty();
    if is_plain {
        whole.each_expr_reached(looped.repeated(), &mut |expr| {
            let is_own = |it: &VarId| {
                whole.program[*it].owner().is_some_and(|owner| {
                    owner != site.function || looped.span.contains(whole.program[*it].span)
                })
            };
            is_plain &= expr
                .as_variable()
                .filter(is_own)
                .is_none_or(|it| whole.program[it].ty.is_scalar() && whole.is_out_of_reach(it))
                && !whole.may_allocate(expr)
        });
    }
    is_plain && computes(whole, site)
}

fn computes(whole: &Whole, site: &Site) -> bool {
    let (mut has_numbers, mut has_more) = (false, false);
    let mut note = |expr: &Expr| {
        let callees = whole.calls.targets(expr).unwrap_or_default();
        has_numbers |=
            expr.ty.uses_reals() || matches!(expr.kind, ExprKind::Offset { .. }) || !callees.is_empty();
        has_more |= whole.side_effect_of(expr).is_some()
            || callees.iter().any(|&it| !whole.effects(it).side_effects.is_empty());
    };
    site.source.repeated().for_each(|part| part.each_expr(&mut note));
    if has_numbers && !has_more {
        // The time may lie in code that no edit reaches.
        whole.each_expr_reached(site.source.repeated(), &mut |expr| {
            has_more |=
                matches!(expr.kind, ExprKind::Call { callee: Callee::External { system: false, .. }, .. })
        });
    }
    has_numbers && !has_more
}
