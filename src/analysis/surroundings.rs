//! What in the rest of the program stands against a parallel region, whatever its dependences.

use super::region::Region;
use super::threads::Roles;
use crate::facts::{Obstacle, Plan, Refusal, Sharing, ThreadState};

/// Stands for a private copy whose size is not known.
pub const UNKNOWN_COPY_BYTES: u64 = 256 << 10;

/// With these bytes of private copies on each stack.
pub fn refusal(region: &Region, copies: u64) -> Option<Refusal> {
    let (whole, function, looped) = (region.whole, region.function, region.source);
    let stack =
        || Some((Obstacle::ThreadState(ThreadState::Stack), whole.doubtful_stack(function, looped, copies)?));
    let outlining =
        whole.outlining_fault(function, looped).map(|(fault, at)| (Obstacle::Outlining(fault), at));
    outlining.or_else(stack).map(|(obstacle, span)| obstacle.at(region.program, span, "here"))
}

pub fn copied_bytes(region: &Region, roles: &Roles, plan: &Plan) -> u64 {
    let is_copied = |name: &str| {
        plan.variables.iter().any(|it| it.name == name && it.options.first() != Some(&Sharing::Shared))
    };
    let private = roles.usages.iter().map(|it| it.variable).filter(|&it| is_copied(&region.program[it].name));
    let reduced = roles.reductions.proven.iter().map(|it| &region.trace[it.accumulator.model].location);
    let reduced = reduced.map(|at| match at.offset.as_constant() {
        Some(_) => at.ty.size(),
        None => region.whole.most_bytes(region.trace.variable(at.base)?),
    });
    let sizes = private.map(|it| region.whole.most_bytes(it)).chain(reduced);
    sizes.map(|bytes| bytes.unwrap_or(UNKNOWN_COPY_BYTES)).fold(0, u64::saturating_add)
}
