//! What ties a stage's items to each other.

use super::layout::Layout;
use super::passing::{segment_of, variable_of};
use super::{Carried, Passing};
use crate::analysis::dependence::Scope;
use crate::analysis::refusal::Refusal;
use crate::analysis::study::Study;
use crate::analysis::symbolic::{Access, AccessId, Event, Phase};
use crate::analysis::whole::{Obstacle, ObstacleKind, Whole};
use crate::ir::{Barrier, Node, Stmt, VarId};
use itertools::Itertools;

/// Whether the access is to the item's own copy, or comes before the first item.
pub fn is_carried(study: &Study, access: &Access, segment: usize, carried: &[(VarId, Carried)]) -> bool {
    let own = carried.iter().find(|(variable, _)| Some(*variable) == variable_of(study, access));
    access.phase == Phase::Init
        || own.is_some_and(|(_, it)| segment == 0 || it.passing != Passing::CopiedAfter(segment - 1))
}

/// The accesses to memory that items have in common, each with its segment.
fn shared(study: &Study, layout: &Layout, carried: &[(VarId, Carried)]) -> Vec<(AccessId, usize)> {
    let placed = study.shared_accesses().map(|id| (id, segment_of(layout, study.trace[id].span_in_loop())));
    let is_shared =
        |&(id, segment): &(AccessId, usize)| !is_carried(study, &study.trace[id], segment, carried);
    placed.filter(is_shared).collect()
}

/// An exception is no obstacle here: the pipeline hands it on.
pub fn obstacles(whole: &Whole, code: &Stmt) -> Vec<Obstacle> {
    let mut found = Vec::new();
    whole.each_expr_reached([Node::Stmt(code)], &mut |expr| found.extend(whole.own_obstacle(expr)));
    found.retain(|obstacle| obstacle.kind != ObstacleKind::Barrier(Barrier::Exception));
    found
}

/// Why the stage must take its items one at a time. A `serial` verdict is certain, an `unknown` one not.
pub fn of_stage(
    studies: &[Study],
    layout: &Layout,
    carried: &[(VarId, Carried)],
    stage: usize,
) -> Option<Refusal> {
    let (first, code) = (studies.first()?, layout.segments[stage].stmt);
    let mut found = obstacles(first.whole, code)
        .into_iter()
        .map(|it| Refusal::event(first.program, &Event::Obstacle(it, None)))
        .collect_vec();
    for study in studies {
        let unsupported = study.trace.events.iter().filter(|event| matches!(event, Event::Unsupported(..)));
        found.extend(unsupported.map(|event| Refusal::event(study.program, event)));
        let own = shared(study, layout, carried).into_iter().filter(|&(_, segment)| segment == stage + 1);
        let findings = study.dependences(&own.map(|(id, _)| id).collect_vec(), |_, _| Some(Scope::Across));
        found.extend(findings.conflicts.iter().map(|conflict| Refusal::conflict(study, conflict)));
        found
            .extend((!findings.conditions.is_empty()).then(|| Refusal::untestable(study.program, code.span)));
    }
    found.into_iter().rev().max_by_key(|refusal| refusal.verdict)
}
