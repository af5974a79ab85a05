//! What ties a stage's items to each other, or to another stage's.

use super::layout::Layout;
use super::passing::{segment_of, variable_of};
use super::{Carried, Passing};
use crate::analysis::dependence::{Doubt, Scope};
use crate::analysis::facts::Verdict;
use crate::analysis::refusal::Refusal;
use crate::analysis::study::Study;
use crate::analysis::symbolic::{AccessId, Event, Phase};
use crate::analysis::whole::{Block, Obstacle, ObstacleKind, Whole};
use crate::ir::{Barrier, Node, Stmt, VarId};
use itertools::Itertools;

/// The accesses to memory that items have in common, each with its segment.
fn shared(study: &Study, layout: &Layout, carried: &[(VarId, Carried)]) -> Vec<(AccessId, usize)> {
    let placed = study.shared_accesses().map(|id| (id, segment_of(layout, study.trace[id].span_in_loop())));
    let is_shared = |&(id, segment): &(AccessId, usize)| {
        let own =
            carried.iter().find(|(variable, _)| Some(*variable) == variable_of(study, &study.trace[id]));
        study.trace[id].phase != Phase::Init
            && own.is_none_or(|(_, it)| segment > 0 && it.passing == Passing::CopiedAfter(segment - 1))
    };
    placed.filter(is_shared).collect()
}

/// An exception is no obstacle here: the pipeline hands it on.
pub fn obstacles(whole: &Whole, code: &Stmt) -> Vec<Obstacle> {
    let mut found = Vec::new();
    whole.each_expr_reached([Node::Stmt(code)], &mut |expr| found.extend(whole.own_obstacle(expr)));
    found.retain(|obstacle| obstacle.kind != ObstacleKind::Barrier(Barrier::Exception));
    found
}

pub fn does_io(whole: &Whole, code: &Stmt) -> bool {
    obstacles(whole, code).iter().any(|obstacle| obstacle.kind == ObstacleKind::Call(Block::Io))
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

/// A certain dependence that overlapping the stages would reverse: from a later segment of one item to an
/// earlier segment of the next. Where memory only may be shared, the annotations are taken at their word.
pub fn between_stages(studies: &[Study], layout: &Layout, carried: &[(VarId, Carried)]) -> Option<Refusal> {
    studies.iter().find_map(|study| {
        let accesses = shared(study, layout, carried);
        let segment =
            |id: AccessId| accesses.iter().find(|(other, _)| *other == id).map(|&(_, segment)| segment);
        let across = |a, b| (segment(a) != segment(b)).then_some(Scope::Across);
        let pairs = (0..=layout.segments.len()).tuple_combinations();
        let conflicts = pairs.flat_map(|(a, b)| {
            let of_both = accesses.iter().filter(|(_, segment)| [a, b].contains(segment)).map(|&(id, _)| id);
            study.dependences(&of_both.collect_vec(), across).conflicts
        });
        let certain = conflicts.filter(|conflict| matches!(conflict.doubt, Doubt::Certain { .. }));
        certain
            .map(|conflict| Refusal::conflict(study, &conflict))
            .find(|refusal| refusal.verdict == Verdict::Serial)
    })
}
