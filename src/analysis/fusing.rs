//! A compiler that may fuse a product with a sum does so only where it sees both. An edit that stores the product in
//! between changes the rounding, which `--exact` forbids.

use super::sites::Sites;
use super::whole::{Threaded, Whole};
use crate::facts::{LoopFacts, Plan, Refusal};

pub const FUSES: &str =
    "under --exact, the edit would change which products the compiler fuses; -ffp-contract=off stops that";

pub fn withhold(whole: &Whole, sites: &Sites, loops: &mut [LoopFacts]) {
    for (site, id) in sites.with_ids(whole.program, loops) {
        if !whole.may_fuse_products(Threaded::Loop(site.source)) {
            continue;
        }
        let facts = &mut loops[id.0];
        // Even a loop that is no nest could be joined with its neighbour.
        facts.nest = Err(FUSES);
        let stores = |plan: &Plan| plan.ordered.is_some() || plan.exits.is_some();
        if facts.tasks.is_some() || facts.plan.as_ref().is_some_and(stores) {
            facts.withhold(Refusal::uneditable(FUSES).reason());
        }
    }
}
