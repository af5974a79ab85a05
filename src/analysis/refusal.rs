//! Turns what a region's analysis found into refusals that point at the source.

use super::dependence::{Conflict, Doubt};
use super::region::Region;
use super::symbolic::{Access, Event};
use crate::facts::{Advice, Block, EffectKind, Ends, Hazard, Obstacle, Refusal, Shared, Signature};
use crate::ir::{Class, Program, Type, Variable};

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
            let own = match (&effect.kind, effect.lacks_source) {
                (EffectKind::Call(Block::Unknown), Some(signature)) => {
                    without_source(program, &effect.name, signature)
                }
                (kind @ EffectKind::Call(Block::Io), _) if call.is_some() => {
                    Refusal::from(Obstacle::Effect(kind.clone(), effect.name.clone()))
                        .advising(Advice::PrintOutside)
                }
                (kind, _) => Obstacle::Effect(kind.clone(), effect.name.clone()).into(),
            };
            let own = own.and_at(program, effect.span, "here");
            call.iter().fold(own, |refusal, &call| refusal.and_at(program, call, "reached through this call"))
        }
    }
}

/// `const` on a function that reads through a pointer would mislead the compiler too.
fn without_source(program: &Program, name: &str, signature: Signature) -> Refusal {
    let advising = |advice| Refusal::from(Obstacle::CallWithoutSource(name.to_owned())).advising(advice);
    match signature {
        Signature::Computes(declared) => {
            advising(Advice::DeclareConst).amending(program, declared, "__attribute__((const))")
        }
        Signature::Reads => advising(Advice::PassPure),
        Signature::OfRivals => Obstacle::CallOfRivals(name.to_owned()).into(),
        Signature::Other => advising(Advice::AddSource),
    }
}

fn kind_of(region: &Region, access: &Access) -> Shared {
    let Some(variable) = region.named_variable(access).map(|it| &region.program[it]) else {
        return Shared::Other;
    };
    match variable.class {
        // Its neighbours share a word.
        Class::Vector { number: Some(Type::Bool), .. } => Shared::Bits,
        Class::Vector { .. } => Shared::Vector,
        _ if !variable.makeup.is_array
            && variable.ty != Type::Pointer
            && variable.makeup.standard_class().ends_with("_engine") =>
        {
            Shared::Generator
        }
        _ => Shared::Other,
    }
}

pub fn of_conflict(region: &Region, conflict: &Conflict) -> Refusal {
    let (write, other) = (&region.trace[conflict.write], &region.trace[conflict.other]);
    let ends = Ends { written: region.describe(write), touched: region.describe(other) };
    let kind = kind_of(region, write);
    let may_overlap = matches!(conflict.doubt, Doubt::Aliasing) && ends.written != ends.touched;
    let can_take_it = |it: &Variable| may_overlap && !it.restrict && region.program.follows_a_star(it.span);
    let restrictable = region.aliasing.restrictable(&write.location, &other.location, can_take_it);
    let obstacle = match conflict.doubt {
        Doubt::Subscript | Doubt::Undecided if matches!(kind, Shared::Bits | Shared::Generator) => {
            Obstacle::SharedContainer(ends.written, kind)
        }
        Doubt::Certain { .. } if write.location.deep || kind == Shared::Generator => {
            Obstacle::SharedContainer(ends.written, kind)
        }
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
    let refusal = showing(region, obstacle, &shown[..if conflict.write == conflict.other { 1 } else { 2 }]);
    restrictable.into_iter().fold(refusal, |it, pointer| {
        it.advising(Advice::Restrict).amending(region.program, region.program[pointer].span, "__restrict")
    })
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
