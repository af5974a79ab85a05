//! Pointers and views that an item would take along, into objects that the source destroys or moves.

use super::naming::segment_of;
use super::parts::{Luggage, Parts, passing};
use super::reach::{Name, Object, Part, Step, Use, bound};
use crate::analysis::syntax;
use crate::facts::{Passing, Reason};
use crate::ir::{ExprKind, Node, VarId, is_listed};
use itertools::Itertools;

const WEAK_POINTERS: &str = "weak_ptr __weak_ptr";
const SHARED_POINTERS: &str = "shared_ptr __shared_ptr";

impl Parts<'_, '_> {
    pub fn check_lifetimes(&self, carried: &Luggage) -> Result<(), Reason> {
        let program = self.outer.program;
        if let Some(step) = self.reach.steps.iter().find(|step| self.counts_owners(step)) {
            let message = "its loop asks whether an object has owners, and items in flight change the answer";
            return Err(self.objection(message, &[(step.at, "here")]));
        }
        if let Some(used) = self.reach.in_loop().find(|used| self.dangles(used, carried)) {
            let message = format!(
                "a stage reaches {} through a pointer, view or closure, and it does not stay where it is",
                self.describe(used)
            );
            let reason = self.objection(message, &[(used.at, "used here")]);
            let help = "give the item a copy of its own, or take the pointer or view inside the stage";
            return Err(Reason { help: Some(help.to_owned()), ..reason });
        }
        let is_copy = |id| passing(carried, id).is_some_and(|it| it != Passing::Referred);
        let is_the_original =
            |it: &&Use| it.place.object.variable().is_some_and(is_copy) && self.dangles(it, carried);
        if let Some(used) = self.reach.compared.iter().find(is_the_original) {
            let message = format!(
                "a stage compares the address of {}, of which the item has a copy",
                self.describe(used)
            );
            return Err(self.objection(message, &[(used.at, "here")]));
        }
        let has_a_resource = |id| self.reach.resources.iter().any(|it| self.reach.leads_to(id, it.object));
        if let Some((_, it)) =
            carried.iter().find(|&&(id, _)| is_copy(id) && !program[id].plain_copies && has_a_resource(id))
        {
            let message = format!(
                "`{}` cannot travel with an item, since another thread would use its memory resource",
                it.name
            );
            return Err(self.objection(message, &[]));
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
                used.place.born != used.part && !self.travels_with_its_owner(object, carried)
            }
            _ => false,
        }
    }

    fn counts_owners(&self, step: &Step) -> bool {
        let ExprKind::Call { callee, arguments } = &step.expr.kind else { return false };
        let name = Name::of(callee);
        let may_lock = name.is_constructor()
            && self.reach.has_weak_pointers
            && arguments.get(1).and_then(bound).is_some();
        name.is_of(WEAK_POINTERS) && is_listed("lock expired use_count", name.last)
            || name.is_of(SHARED_POINTERS) && (may_lock || is_listed("use_count unique", name.last))
    }

    /// What may borrow is taken for the owner only if nothing that stays behind could be that.
    fn travels_with_its_owner(&self, object: Object, carried: &Luggage) -> bool {
        let (program, region) = (self.outer.program, self.outer);
        let holders = self.reach.references().filter_map(|(holder, _)| holder.variable()).unique();
        let holders = holders.filter(|&id| self.reach.leads_to(id, object)).collect_vec();
        let may_own = |id: VarId| !program[id].plain_copies;
        let owns = |id: VarId| may_own(id) && !program[id].holdings.borrows;
        let stays_behind = |&id: &VarId| {
            let declared = &program[id];
            passing(carried, id).is_none()
                && declared.owner().is_none_or(|owner| owner == region.function)
                && segment_of(self.layout, declared.span) == 0
                && !declared.hidden
                && (may_own(id) && !declared.reference || !region.source.span.contains(declared.span))
        };
        let is_captured_owner = |&id: &VarId| {
            is_listed("shared_ptr unique_ptr", program[id].makeup.standard_class())
                && self.is_in_a_closure(id)
        };
        let has_no_rival = !holders.iter().any(stays_behind) || holders.iter().any(is_captured_owner);
        holders.iter().any(|&id| passing(carried, id).is_some() && (owns(id) || may_own(id) && has_no_rival))
    }

    /// The variable is a copy that a lambda has captured, and so travels inside it.
    fn is_in_a_closure(&self, id: VarId) -> bool {
        let (program, declared) = (self.outer.program, &self.outer.program[id]);
        let mut lambdas = program.functions.iter().filter(|it| it.enclosing.is_some());
        declared.hidden && lambdas.any(|lambda| syntax::mentions(Node::Stmt(&lambda.body), id))
    }
}
