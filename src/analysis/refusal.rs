//! Turns what a region's analysis found into refusals that point at the source.

use super::dependence::{Conflict, Doubt};
use super::region::Region;
use super::symbolic::{Access, Event};
use crate::facts::{Block, EffectKind, Ends, Hazard, Obstacle, Refusal};
use crate::ir::{Class, Program, Type, VarId};

pub fn of_event(program: &Program, event: &Event) -> Refusal {
    match event {
        Event::Leaves(keyword, span) => Obstacle::EarlyExit(keyword).at(program, *span, "leaves here"),
        Event::Unsupported(what, span) => Obstacle::Unsupported(what).at(program, *span, "here"),
        Event::Output(span) => {
            Obstacle::Effect(EffectKind::Call(Block::Io), "output".into()).at(program, *span, "here")
        }
        Event::Exit(span) => {
            Obstacle::Effect(EffectKind::Call(Block::Exit), "exit".into()).at(program, *span, "here")
        }
        Event::OpenMp(span) => Obstacle::HoldsOpenMp.at(program, *span, "here"),
        Event::Effect(effect, call) => {
            let own =
                Obstacle::Effect(effect.kind.clone(), effect.name.clone()).at(program, effect.span, "here");
            call.iter().fold(own, |refusal, &call| refusal.and_at(program, call, "reached through this call"))
        }
    }
}

/// Neighbours in a `std::vector<bool>` share a word.
fn packs_bits(region: &Region, access: &Access) -> bool {
    let is_packed =
        |it: VarId| matches!(region.program[it].class, Class::Vector { number: Some(Type::Bool), .. });
    region.named_variable(access).is_some_and(is_packed)
}

pub fn of_conflict(region: &Region, conflict: &Conflict) -> Refusal {
    let (write, other) = (&region.trace[conflict.write], &region.trace[conflict.other]);
    let ends = Ends { written: region.describe(write), touched: region.describe(other) };
    let obstacle = match conflict.doubt {
        Doubt::Subscript | Doubt::Undecided if packs_bits(region, write) => {
            Obstacle::SharedContainer(ends.written)
        }
        Doubt::Certain { .. } if write.location.deep => Obstacle::SharedContainer(ends.written),
        Doubt::Certain { .. } if other.write => Obstacle::Dependence(Hazard::Output, ends),
        Doubt::Certain { write_first: true, .. } => Obstacle::Dependence(Hazard::Flow, ends),
        Doubt::Certain { write_first: false, .. } => Obstacle::Dependence(Hazard::Anti, ends),
        Doubt::Aliasing => Obstacle::MayAlias(ends),
        Doubt::Subscript => Obstacle::UnknownSubscript(ends),
        Doubt::Scratch { is_filled } => Obstacle::SharedScratch { name: ends.touched, is_filled },
        Doubt::OverLimit => Obstacle::SolverLimit,
        Doubt::Undecided => Obstacle::Undecided(ends),
    };
    let written_here = match conflict.doubt {
        Doubt::Certain { write_first, distance: Some(distance @ 2..) } => {
            format!("written here, {distance} iterations {}", if write_first { "earlier" } else { "later" })
        }
        _ => "written here".to_owned(),
    };
    let shown = [(write, &*written_here), (other, if other.write { "written here" } else { "read here" })];
    showing(region, obstacle, &shown[..if conflict.write == conflict.other { 1 } else { 2 }])
}

/// Labels each access, and the call in the region that reaches it.
pub fn showing(region: &Region, obstacle: Obstacle, accesses: &[(&Access, &str)]) -> Refusal {
    accesses.iter().fold(obstacle.into(), |refusal: Refusal, &(access, label)| {
        let shown = refusal.and_at(region.program, access.expr.span, label);
        match access.call {
            Some(call) if !shown.labels.iter().any(|(at, _)| at.bytes == call.span.range()) => {
                shown.and_at(region.program, call.span, "reached through this call")
            }
            _ => shown,
        }
    })
}
