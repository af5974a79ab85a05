//! Pointers that an item would take along, into objects that the source destroys or fills again.

use super::Carried;
use super::passing::{Passes, segment_of, variable_at, variable_of};
use crate::analysis::symbolic::{Access, AtomKind};
use crate::analysis::syntax;
use crate::ir::{Node, Stmt, StmtKind, Type, VarId};
use itertools::Itertools;

impl Passes<'_, '_> {
    /// A pointer, as the loop writes it, and the variable that it would outlive.
    pub fn dangling(&self, carried: &[(VarId, Carried)]) -> Option<(String, VarId)> {
        let study = self.outer;
        let travels = |id: VarId| carried.iter().any(|(other, _)| *other == id);
        let of_the_source = syntax::declared_variables(study.source).into_iter();
        let of_the_source = of_the_source.filter(|&id| segment_of(self.layout, study.program[id].span) == 0);
        let fleeting = of_the_source.chain(carried.iter().map(|(id, _)| *id)).unique().collect_vec();
        let stored = |write: &Access| {
            let target = variable_at(study, study.trace[write.value].pointer.as_ref()?.base)?;
            let is_fleeting = travels(target) || study.source.span.contains(study.program[target].span);
            (write.write && variable_of(study, write).is_some_and(travels) && is_fleeting).then_some(target)
        };
        let found = |access| {
            Some((study.describe(access), stored(access).or_else(|| self.reached(access, &fleeting))?))
        };
        study.trace.accesses.iter().find_map(found).or_else(|| {
            let (borrower, owner) = self.borrowers(&fleeting).into_iter().find(|&(it, _)| travels(it))?;
            Some((study.program[borrower].name.clone(), owner))
        })
    }

    /// The one of these variables that a stage may reach without naming it.
    fn reached(&self, access: &Access, fleeting: &[VarId]) -> Option<VarId> {
        let (study, pointers) = (self.outer, &self.outer.whole.pointers);
        let stage = &self.layout.segments[segment_of(self.layout, access.span_in_loop()).checked_sub(1)?];
        let may_be = |id: VarId| match variable_of(study, access) {
            Some(variable) => variable == id,
            None => pointers.share_known_object(&access.location.targets, &pointers.variable(id)),
        };
        fleeting.iter().copied().find(|&id| !syntax::mentions(Node::Stmt(stage.stmt), id) && may_be(id))
    }

    /// Pointers and views, each with an owner of memory that it may have been taken from. Points-to sets
    /// do not follow library classes, so this goes by the statements that name both.
    fn borrowers(&self, fleeting: &[VarId]) -> Vec<(VarId, VarId)> {
        let study = self.outer;
        let mut statements: Vec<&Stmt> = Vec::new();
        Node::Stmt(&study.source.body).each_stmt(&mut |stmt| {
            statements.extend(matches!(stmt.kind, StmtKind::Expr(_) | StmtKind::Declare(..)).then_some(stmt))
        });
        let owns = |id: &&VarId| !study.program[**id].plain_copies && !study.program[**id].reference;
        let owners = fleeting.iter().filter(owns).map(|&id| (id, id)).collect_vec();
        let mut found = Vec::new();
        for write in study.trace.accesses.iter().filter(|it| it.write) {
            let Some(id) = variable_of(study, write) else { continue };
            let declared = &study.program[id];
            let is_view = declared.ty == Type::Pointer
                || declared.plain_copies
                    && matches!(declared.ty, Type::Aggregate { holds_pointers: true, .. });
            let origin = study.trace[write.value].pointer.as_ref().map(|it| it.base);
            let is_known = origin.is_some_and(|base| {
                study.atoms.get(base).kind == AtomKind::Local(None) || !study.varies(&base.into())
            });
            let around = statements.iter().filter(|stmt| stmt.span.contains(write.span_in_loop()));
            let is_named = |(lender, _): &&(VarId, VarId)| {
                *lender != id && around.clone().any(|stmt| syntax::mentions(Node::Stmt(stmt), *lender))
            };
            let is_number = write.location.ty.is_scalar() && write.location.ty != Type::Pointer;
            let lender =
                owners.iter().chain(&found).find(is_named).filter(|_| is_view && !is_known && !is_number);
            found.extend(lender.map(|&(_, owner)| (id, owner)));
        }
        found
    }
}
