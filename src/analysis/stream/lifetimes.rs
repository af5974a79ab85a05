//! Pointers and views that an item would take along, into objects that the source destroys or moves.

use super::parts::{Luggage, Parts, passing};
use super::passing::segment_of;
use super::reach::{Object, Part, Use};
use crate::analysis::syntax;
use crate::facts::{Passing, Reason};
use crate::ir::{Node, VarId};

impl Parts<'_, '_> {
    pub fn check_lifetimes(&self, carried: &Luggage) -> Result<(), Reason> {
        let program = self.outer.program;
        if let Some(used) = self.reach.in_loop().find(|used| self.dangles(used, carried)) {
            let message = format!(
                "a stage reaches {} through a pointer, view or closure, and it does not stay where it is",
                self.describe(used)
            );
            let reason = self.objection(message, &[(used.at, "used here")]);
            let help = "give the item a copy of its own, or take the pointer or view inside the stage";
            return Err(Reason { help: Some(help.to_owned()), ..reason });
        }
        // A destructor that travels would run on another thread, and once more for what is left behind.
        let releases = |used: &&Use| used.write && used.place.is_shared() && !used.is_presumed;
        let mut destroyed =
            self.reach.in_loop().filter(releases).filter_map(|it| Some((it, self.destroyed_by(it)?)));
        if let Some((used, id)) = destroyed.find(|&(_, id)| passing(carried, id).is_some()) {
            let message = format!(
                "`{}` cannot travel with an item, since its destructor changes {}",
                program[id].name,
                self.describe(used)
            );
            return Err(self.objection(message, &[(used.expr.span, "here")]));
        }
        let outlives = |holder: Object| {
            holder.variable().is_some_and(|id| {
                let is_older = program[id].owner().is_none_or(|owner| owner == self.outer.function);
                is_older
                    && !self.outer.source.span.contains(program[id].span)
                    && passing(carried, id).is_none()
            })
        };
        let kept = self.reach.references().filter(|(holder, held)| held.is_named && outlives(*holder));
        let is_copy = |id| passing(carried, id).is_some_and(|it| !matches!(it, Passing::CopiedAfter(_)));
        let pairs = kept.filter_map(|(holder, held)| holder.variable().zip(held.object.variable()));
        match pairs.filter(|&(_, held)| is_copy(held)).min() {
            Some((holder, held)) => {
                let [holder, held] = [holder, held].map(|id| &program[id].name);
                Err(self.objection(format!("`{holder}` would point into one item's copy of `{held}`"), &[]))
            }
            None => Ok(()),
        }
    }

    fn dangles(&self, used: &Use, carried: &Luggage) -> bool {
        let (Part::Stage(stage), program) = (used.part, self.outer.program) else { return false };
        match used.place.object {
            Object::Variable(id, _) if !used.place.is_named => {
                let declared = &program[id];
                let is_the_source_s = declared.owner() == Some(self.outer.function)
                    && self.outer.source.span.contains(declared.span)
                    && segment_of(self.layout, declared.span) == 0;
                let moves = passing(carried, id).is_some_and(|it| it != Passing::CopiedAfter(stage));
                moves || is_the_source_s && !self.is_in_a_closure(id)
            }
            object if self.reach.is_managed(object) && used.place.born.segment().is_some() => {
                let owns =
                    |&(id, _): &(VarId, _)| !program[id].plain_copies && self.reach.leads_to(id, object);
                used.place.born != used.part && !carried.iter().any(owns)
            }
            _ => false,
        }
    }

    /// The variable is a copy that a lambda has captured, and so travels inside it.
    fn is_in_a_closure(&self, id: VarId) -> bool {
        let (program, declared) = (self.outer.program, &self.outer.program[id]);
        let mut lambdas = program.functions.iter().filter(|it| it.enclosing.is_some());
        declared.hidden && lambdas.any(|lambda| syntax::mentions(Node::Stmt(&lambda.body), id))
    }
}
