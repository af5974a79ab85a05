//! What every later step needs to know of a loop's variables.

use super::reduction::{self, Reductions};
use super::sharing::Usage;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, Phase};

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
