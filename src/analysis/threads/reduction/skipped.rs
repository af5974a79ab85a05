//! What a thread would evaluate that the original skips, since it sees only its own part of the accumulator.

use super::flow::Flows;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, Guard, Poly};
use crate::ir::Span;
use std::collections::HashSet;

/// The code under a test of the accumulator that may fault. `own` are the accesses to what is accumulated.
pub fn risks(region: &LoopRegion, flows: &Flows, own: &HashSet<AccessId>) -> Vec<Span> {
    let trace = &region.trace;
    let conditions = |guards: &[Guard]| -> Vec<(&Poly, bool)> {
        let parts = guards.iter().flat_map(|guard| flows.conjuncts(guard.term, true));
        parts.map(|(term, holds)| (&trace[term].poly, holds)).collect()
    };
    // The original does the same in this iteration, whatever the accumulator holds.
    let is_implied = |other: &[Guard], guards: &[Guard]| {
        let known = conditions(guards);
        flows.are_clean(other) && conditions(other).iter().all(|it| known.contains(it))
    };
    let is_harmless = |access: &Access| {
        let is_same = |other: &Access| {
            let (a, b) = (&access.location, &other.location);
            other.sure
                && (&a.base, &a.offset, &a.size) == (&b.base, &b.offset, &b.size)
                && (other.write || !access.write)
        };
        access.sure
            && (trace
                .accesses
                .iter()
                .any(|other| is_same(other) && is_implied(&other.guards, &access.guards))
                || region.is_in_bounds(access))
    };
    let accesses = trace.access_ids().filter(|id| !own.contains(id)).map(|id| &trace[id]);
    let accesses =
        accesses.filter(|it| !flows.are_clean(&it.guards) && !is_harmless(it)).map(Access::span_in_loop);
    let traps = trace.traps.iter().filter(|trap| !flows.are_clean(&trap.guards)).filter(|trap| {
        let mut same = trace.traps.iter().filter(|other| other.operands == trap.operands);
        !same.any(|other| is_implied(&other.guards, &trap.guards))
    });
    // A loop may not end, and a callee that is not followed may do any of this.
    let rest = trace.sinks.iter().filter(|sink| !flows.are_clean(&sink.guards)).map(|_| region.source.span);
    accesses.chain(traps.map(|trap| trap.span)).chain(rest).collect()
}
