//! What wider vectors and vector math may do for each loop.

mod hosts;
mod math;

use super::sites::{Site, Sites};
use super::whole::{Delicate, Whole};
use crate::facts::{LoopFacts, ThreadState, Vectors};
use crate::ir::{Callee, Expr, ExprKind};
use hosts::Hosts;
use itertools::Itertools;
use std::collections::HashMap;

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
    let place = |site: &&Site| (whole.program[site.source.span.file].path.clone(), site.source.span.range());
    let by_place: HashMap<_, _> = sites.loops.iter().into_group_map_by(place);
    for facts in loops.iter_mut().filter(|it| it.construct.is_a_loop()) {
        let has_lanes = facts.proven_plan().is_some_and(|plan| plan.simd);
        let of_site = |site: &&Site| Vectors {
            computes: computes(whole, site),
            host: hosts.of(site.function),
            roots: if roots_are_pure && facts.encloses.is_empty() {
                math::roots(whole, site.source)
            } else {
                Vec::new()
            },
            math: delicate.iter().filter(|_| has_lanes).flat_map(|it| math::calls(whole, it, site)).collect(),
        };
        let readings = by_place.get(&(facts.location.file.clone(), facts.location.bytes.clone()));
        let agreed = readings.into_iter().flatten().map(of_site).reduce(|mut all, other| {
            all.restrict(&other);
            all
        });
        facts.vectors = agreed.unwrap_or_default();
    }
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
