//! What ties a stage's items to each other.

use super::elements::is_carried;
use super::naming::segment_of;
use super::parts::{Luggage, Overlap, Parts, without_help};
use super::reach::{Name, Object, Part, Step, Use, is_unseen};
use crate::analysis::dependence::Tie;
use crate::analysis::refusal;
use crate::analysis::symbolic::Event;
use crate::facts::{EffectKind, Obstacle, Passing, Reason, Refusal};
use crate::ir::{Barrier, ExprKind};
use itertools::Itertools;

/// Why a stage must take its items one at a time.
pub struct State {
    /// Otherwise the doubt lies in code that cannot be seen, which leaves room for the user's word.
    pub is_certain: bool,
    pub reason: Reason,
}

impl Parts<'_, '_> {
    pub fn state(&self, overlap: Option<&Overlap>, stage: usize) -> Option<State> {
        let carried = overlap.map_or(&[][..], |it| &it.carried);
        let certain = |reason| State { is_certain: true, reason };
        let ordered = overlap.and_then(|it| it.ordered.iter().find(|(at, _)| *at == stage));
        let copied = carried.iter().find(|(_, it)| it.passing == Passing::CopiedAfter(stage));
        let copies = copied.map(|(_, it)| {
            self.objection(format!("later stages get `{}` as each item leaves it", it.name), &[])
        });
        let ordered = ordered.map(|(_, why)| why.clone()).or(copies);
        match self
            .doubts(carried, stage)
            .into_iter()
            .rev()
            .max_by_key(|refusal| refusal.obstacle.is_evident())
        {
            Some(found) if found.obstacle.is_evident() => Some(certain(without_help(&found))),
            _ if ordered.is_some() => ordered.map(certain),
            Some(doubt) => Some(
                self.visible_state(carried, stage)
                    .map_or(State { is_certain: false, reason: without_help(&doubt) }, certain),
            ),
            None => None,
        }
    }

    fn doubts(&self, carried: &Luggage, stage: usize) -> Vec<Refusal> {
        let (whole, program) = (self.outer.whole, self.outer.program);
        let steps = self.reach.steps.iter().filter(|step| step.part == Part::Stage(stage));
        // An exception is no obstacle here: the pipeline hands it on.
        let mut found = steps
            .filter(|step| !self.is_on_own_text(step, carried))
            .filter_map(|step| whole.side_effect_of(step.expr))
            .filter(|obstacle| obstacle.kind != EffectKind::Barrier(Barrier::Exception))
            .map(|obstacle| refusal::of_event(program, &Event::Effect(obstacle, None)))
            .collect_vec();
        for region in self.regions {
            let unsupported =
                region.trace.events.iter().filter(|event| matches!(event, Event::Unsupported(..)));
            found.extend(unsupported.map(|event| refusal::of_event(program, event)));
            let own = region.shared_accesses().filter(|&id| {
                let access = &region.trace[id];
                segment_of(self.layout, access.span_in_loop()) == stage + 1
                    && !is_carried(region, access, stage + 1, carried)
            });
            let (own, code) = (own.collect_vec(), self.layout.segments[stage].span);
            let ties = region.carried(&own).sorted_by_key(|tie| tie.conflict().is_none());
            found.extend(ties.map(|tie| match tie {
                Tie::Conflict(conflict) => refusal::of_conflict(region, &conflict),
                Tie::Guarded(..) => Obstacle::Untestable.at(program, code, "this loop"),
            }));
        }
        found
    }

    /// It reads or writes a string, or a stream on a string, that is the item's own.
    fn is_on_own_text(&self, step: &Step, carried: &Luggage) -> bool {
        let ExprKind::Call { callee, .. } = &step.expr.kind else { return false };
        let name = Name::of(callee);
        let uses = self.reach.in_loop().filter(|it| std::ptr::eq(it.expr, step.expr) && it.part == step.part);
        let is_own =
            |it: &Use| !it.place.is_descriptor() && (!it.place.is_shared() || self.is_private(it, carried));
        let mut changed = uses
            .filter(|it| it.write || it.place.is_descriptor() || matches!(it.place.object, Object::File(_)))
            .peekable();
        (name.is_of_a_stream() || name.is("operator<< operator>> sscanf"))
            && changed.peek().is_some()
            && changed.all(is_own)
    }

    /// Something that the program's own code or the standard library changes, and that two items may share.
    fn visible_state(&self, carried: &Luggage, stage: usize) -> Option<Reason> {
        let own = Some(stage + 1);
        let untraced = self.untraced_collisions(carried, |a, b| a == own && b == own);
        if let Some((write, other)) = untraced.into_iter().find(|(write, _)| !write.is_presumed) {
            return Some(self.collision("two items may use", write, other));
        }
        self.regions.iter().find_map(|region| {
            let touches =
                self.touches(region, carried).into_iter().filter(|it| it.segment == stage + 1).collect_vec();
            let seen =
                touches.iter().filter(|it| it.access.write && !is_unseen(region.whole, it.access.expr));
            seen.cartesian_product(&touches).find_map(|(write, other)| self.conflict(region, write, other))
        })
    }
}
