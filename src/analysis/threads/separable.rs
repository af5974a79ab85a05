//! Finds the statement that holds most of a refused loop's work, and has no part in the refusal.

use super::roles::Roles;
use crate::analysis::cost::Model;
use crate::analysis::dependence::{Graph, Role};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::AccessId;
use crate::facts::{Location, Obstacle, Refusal, locate};
use crate::ir::Node;
use std::collections::HashSet;

/// The graph grows with the square of this.
const MOST_STATEMENTS: usize = 32;
/// Less would not pay for keeping what the statement hands on.
const LEAST_UNITS: u64 = 100;

/// In a loop of its own, it could run in parallel.
pub fn separable<'p>(
    region: &LoopRegion<'p>,
    roles: &Roles,
    refusals: &[Refusal],
    model: &Model<'p>,
) -> Option<Location> {
    let is_about_order = |refusal: &Refusal| match &refusal.obstacle {
        Obstacle::Effect(kind, _) => kind.is_ordered(),
        other => matches!(other, Obstacle::Dependence(..) | Obstacle::SharedContainer(..)),
    };
    let statements = &region.trace.statements;
    if refusals.is_empty()
        || !refusals.iter().all(is_about_order)
        || !(2..=MOST_STATEMENTS).contains(&statements.len())
    {
        return None;
    }
    let units = |at: usize| {
        model
            .within(region.function, &[region.source], [Node::Stmt(statements[at].stmt)].into_iter(), &[])
            .units
    };
    let all = model.iteration(region.function, region.source).units;
    let heaviest = (0..statements.len()).find(|&at| units(at) > (all / 2).max(LEAST_UNITS))?;
    let place = locate(region.program, statements[heaviest].stmt.span);
    let mut labels = refusals.iter().flat_map(|it| &it.labels);
    if labels.any(|(at, _)| at.file == place.file && place.bytes.contains(&at.bytes.start)) {
        return None;
    }
    let copied = roles.usages.iter().filter(|it| it.exposed.is_none()).flat_map(|it| &it.accesses);
    let copied: HashSet<&AccessId> = copied.collect();
    let is_private = |id| copied.contains(&id) || region.is_local(&region.trace[id]);
    let graph = Graph::of(region, |id| if is_private(id) { Role::Private } else { Role::Shared });
    graph.components().iter().any(|it| it.statements.contains(&heaviest) && !it.is_ordered).then_some(place)
}
