//! What every later step needs to know of a loop's variables.

use super::reduction::{self, Reductions};
use super::sharing::{STACK_ALLOWANCE, Usage};
use crate::analysis::region::LoopRegion;
use crate::analysis::surroundings::UNKNOWN_COPY_BYTES;
use crate::analysis::symbolic::{Access, Phase};
use crate::facts::{Plan, Sharing};
use std::collections::HashSet;

pub struct Roles {
    pub usages: Vec<Usage>,
    pub reductions: Reductions,
}

impl Roles {
    pub fn of(region: &LoopRegion) -> Self {
        let usages = region.usages();
        let temporaries: HashSet<_> =
            usages.iter().filter(|it| it.is_temporary()).map(|it| it.variable).collect();
        let is_temporary = |access: &Access| {
            region.is_local(access)
                || access.phase == Phase::Init
                || region.variable_of(access).is_some_and(|variable| temporaries.contains(&variable))
        };
        let reductions = reduction::find(region, &is_temporary);
        Self { usages, reductions }
    }
}

/// What the private copies of a plan take from a stack.
pub fn copied_bytes(region: &LoopRegion, roles: &Roles, plan: &Plan) -> u64 {
    let copied = plan.variables.iter().filter(|it| it.options.first() != Some(&Sharing::Shared));
    let copied: HashSet<&String> = copied.map(|it| &it.name).collect();
    let private =
        roles.usages.iter().map(|it| it.variable).filter(|&it| copied.contains(&region.program[it].name));
    let reduced = roles.reductions.proven.iter().map(|it| &region.trace[it.accumulator.model].location);
    let reduced = reduced.map(|at| match at.offset.as_constant() {
        Some(_) => at.ty.size(),
        None => region.whole.most_bytes(region.trace.variable(at.base)?),
    });
    // The guard admits no larger copy of an array whose length varies.
    let sizes = private.map(|it| Some(region.whole.most_bytes(it)?.min(STACK_ALLOWANCE))).chain(reduced);
    sizes.map(|bytes| bytes.unwrap_or(UNKNOWN_COPY_BYTES)).fold(0, u64::saturating_add)
}
