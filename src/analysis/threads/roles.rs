//! What every later step needs to know of a loop's variables.

use super::reduction::{self, Reductions};
use super::sharing::{STACK_ALLOWANCE, Usage};
use crate::analysis::region::Region;
use crate::analysis::surroundings::UNKNOWN_COPY_BYTES;
use crate::analysis::symbolic::{Access, Phase};
use crate::facts::{Plan, Sharing};

pub struct Roles {
    pub usages: Vec<Usage>,
    pub reductions: Reductions,
}

impl Roles {
    pub fn of(region: &Region) -> Self {
        let usages = region.usages();
        let is_temporary = |access: &Access| {
            let variable = region.variable_of(access);
            region.is_local(access)
                || access.phase == Phase::Init
                || usages.iter().any(|usage| Some(usage.variable) == variable && usage.is_temporary())
        };
        let reductions = reduction::find(region, &is_temporary);
        Self { usages, reductions }
    }
}

/// What the private copies of a plan take from a stack.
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
    // The guard admits no larger copy of an array whose length varies.
    let sizes = private.map(|it| Some(region.whole.most_bytes(it)?.min(STACK_ALLOWANCE))).chain(reduced);
    sizes.map(|bytes| bytes.unwrap_or(UNKNOWN_COPY_BYTES)).fold(0, u64::saturating_add)
}
