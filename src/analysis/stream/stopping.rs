//! A stream that ends early, by `exit` or an exception. Earlier parts have by then gone on to later items,
//! so nothing that they did for those may show.

use super::parts::{Luggage, Parts, passing};
use super::reach::{Name, Object, Part, Step, Use};
use super::throwing::{Thrower, Throwing};
use super::waits::Waits;
use crate::facts::{Passing, Reason};
use crate::ir::{ExprKind, Node};
use itertools::Itertools;

/// They destroy the objects of their thread, which lets the pipeline finish the earlier items.
const EXITS: &str = "exit err errx verr verrx";
const SUDDEN_ENDS: &str =
    "_exit _Exit quick_exit longjmp _longjmp siglongjmp __longjmp_chk pthread_exit thrd_exit
    raise kill execl execlp execle execv execvp execve";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stop {
    Exit,
    Sudden,
    Throw(Thrower),
}

impl<'p> Parts<'_, 'p> {
    /// Gives the stages that must keep their items in order.
    pub fn check_stops(&self, carried: &Luggage, waits: &mut Waits) -> Result<Vec<(usize, Reason)>, Reason> {
        let throwing = Throwing::new(self.outer.whole, &self.reach);
        let stops =
            self.reach.steps.iter().filter_map(|step| Some((step, stop(step, &throwing)?))).collect_vec();
        let a_stage_stops = stops.iter().any(|(step, _)| step.part.is_stage());
        for &(step, stop) in &stops {
            let message = match stop {
                Stop::Sudden => "would drop the items in flight",
                Stop::Exit if a_stage_stops && !step.part.is_stage() => {
                    "may come before a stage ends an earlier item"
                }
                _ => continue,
            };
            waits.settle(&[step.at], || {
                self.objection(format!("{} {message}", name(step)), &[(step.at, "here")])
            })?;
        }
        let mut ordered = Vec::new();
        for &(step, stop) in stops.iter().unique_by(|(step, stop)| (step.part, *stop)) {
            let Part::Stage(stage) = step.part else { continue };
            let has_handlers = stop == Stop::Exit && self.has_exit_handlers();
            let shows = |used: &&Use| {
                used.is_output || used.write && self.is_seen_after(stop, has_handlers, used, carried)
            };
            for used in self.reach.in_loop().filter(shows) {
                let why = || {
                    let ends = if stop == Stop::Exit { "end the program" } else { "throw" };
                    let message =
                        format!("a stage may {ends} once later items have changed {}", self.describe(used));
                    self.objection(message, &[(step.at, "ends here"), (used.at, "changed here")])
                };
                let is_handed_back = used.place.object.variable().and_then(|id| passing(carried, id));
                match used.part {
                    // The item that throws never hands its copy back.
                    Part::Stage(at)
                        if at == stage && matches!(is_handed_back, Some(Passing::Fresh { .. })) =>
                    {
                        return Err(why());
                    }
                    // Such a stage has one replica, unless the user answers for it.
                    Part::Stage(at)
                        if at == stage && stop == Stop::Throw(Thrower::Unseen) && !throwing.has_handlers => {}
                    Part::Stage(at) if at >= stage => ordered.push((at, why())),
                    _ => waits.settle(&[used.at], why)?,
                }
            }
        }
        Ok(ordered)
    }

    /// Code of the program may run after `exit`.
    fn has_exit_handlers(&self) -> bool {
        let program = self.outer.program;
        let mut statics = program.variables.iter().filter(|it| it.owner().is_none() && it.defined);
        let destroyed = program
            .functions
            .iter()
            .filter_map(|it| it.name.rsplit_once('~'))
            .map(|(_, class)| class)
            .collect_vec();
        let mut registers = false;
        for function in &program.functions {
            Node::Stmt(&function.body).each_expr(&mut |expr| {
                registers |= matches!(&expr.kind, ExprKind::Call { callee, .. } if Name::of(callee).is("atexit on_exit"));
            });
        }
        registers
            || statics.any(|it| it.makeup.classes.iter().any(|class| destroyed.contains(&class.as_str())))
    }

    fn is_seen_after(&self, stop: Stop, has_handlers: bool, write: &Use, carried: &Luggage) -> bool {
        let (program, place) = (self.outer.program, write.place);
        let variable = place.object.variable();
        let is_scratch = variable.is_some_and(|id| {
            self.outer.source.span.contains(program[id].span) && program[id].owner().is_some()
                || passing(carried, id) == Some(Passing::Fresh { kept: false })
        });
        if !place.is_shared() || is_scratch {
            return false;
        }
        if stop == Stop::Exit {
            let is_data = !matches!(place.object, Object::Library(_) | Object::Handle(..));
            return has_handlers && is_data && variable.is_none_or(|id| program[id].owner().is_none());
        }
        let is_unwound = place.born == Part::Skipped && variable.is_some();
        let is_public = matches!(place.object, Object::Given(_))
            || self.reach.has_terminate_handler && variable.is_none_or(|id| program[id].owner().is_none())
            || !self.outer.whole.closed && variable.is_some_and(|id| program[id].owner().is_none());
        let is_read =
            |used: &Use| used.part == Part::Outside && used.place.overlaps(&place) && !self.is_setup(used);
        is_public || self.reach.is_retried && !is_unwound || self.reach.uses.iter().any(is_read)
    }

    /// It gives the object a first value, or stands before the region in its function.
    fn is_setup(&self, used: &Use) -> bool {
        let (function, looped) = (self.outer.program[self.outer.function].span, self.outer.source.span);
        let constructs = matches!(&used.expr.kind, ExprKind::Call { callee, .. } if used.write && Name::of(callee).is_constructor());
        let is_due_later = self.reach.unwindings.contains(&used.at);
        constructs
            || used.write && used.expr.is_place()
            || function.contains(used.at) && used.at.end <= looped.start && !is_due_later
    }
}

fn stop(step: &Step, throwing: &Throwing) -> Option<Stop> {
    match Name::used_by(step.expr) {
        Some(name) if name.is(EXITS) => Some(Stop::Exit),
        Some(name) if name.is(SUDDEN_ENDS) => Some(Stop::Sudden),
        _ => throwing.caught_outside(step).map(Stop::Throw),
    }
}

fn name(step: &Step) -> String {
    format!("`{}`", Name::used_by(step.expr).map_or("throw", |name| name.whole))
}
