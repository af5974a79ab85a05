//! The variables of an item: those that it copies from the source, and those that it leaves for its sink.

use super::text;
use crate::analysis::stream::naming::captures_in;
use crate::analysis::stream::parts::Parts;
use crate::analysis::stream::reach::{Object, Place};
use crate::analysis::syntax;
use crate::facts::{Carried, ItemVariable, ParkedVariable, Passing};
use crate::ir::{Callee, Expr, ExprKind, Node, Replaced, Type, VarId};
use itertools::Itertools;

/// An item's copy of a variable lies on its thread's stack.
const MOST_COPIED_BYTES: u64 = 64 << 10;

/// The older variables that each item needs its own of. The error names one that it cannot have.
pub fn own(parts: &Parts, carried: &[(VarId, Carried)]) -> Result<Vec<(VarId, ItemVariable)>, String> {
    let (program, body, mut found) = (parts.outer.program, parts.outer.source.body.span, Vec::new());
    for (variable, Carried { name, passing, used_by, .. }) in carried {
        let (declared, refusal) = (&program[*variable], || format!("each item would need its own `{name}`"));
        let is_copied = match passing {
            _ if body.contains(declared.span) && declared.owner().is_none() => return Err(refusal()),
            Passing::Viewed => return Err(refusal()),
            _ if body.contains(declared.span) => continue,
            Passing::Fresh { .. } | Passing::CopiedAfter(_) if !used_by[0] => continue,
            Passing::Fresh { kept: false } => false,
            Passing::Copied => true,
            _ => return Err(refusal()),
        };
        let (is_array, fits) =
            (declared.makeup.is_array, declared.ty.size().is_some_and(|it| it <= MOST_COPIED_BYTES));
        (fits
            && !declared.reference
            && !declared.makeup.has_address_operator
            && (declared.trivial || !is_array))
            .then_some(())
            .ok_or_else(refusal)?;
        found.push((*variable, ItemVariable { name: name.clone(), is_copied, is_array }));
    }
    Ok(found)
}

/// The item's variables that its sink names.
pub fn named_by_the_sink(parts: &Parts, own: &[VarId]) -> Vec<VarId> {
    let (program, body, mut named) = (parts.outer.program, parts.outer.source.body.span, Vec::new());
    let Some(sink) = parts.layout.segments.get(1) else { return named };
    text::written(sink.stmts)
        .for_each(|it| Node::Stmt(it).each_expr(&mut |it| named.extend(it.as_variable())));
    named.extend(captures_in(parts.outer, sink.span).filter_map(Expr::as_variable));
    let is_the_item_s = |&id: &VarId| {
        let declared = &program[id];
        own.contains(&id)
            || declared.owner().is_some()
                && body.contains(declared.span)
                && !sink.span.contains(declared.span)
    };
    named.into_iter().unique().filter(is_the_item_s).collect()
}

/// `None` unless the sink can run on copies of these variables, after the item's thread has gone on to another.
pub fn parked(parts: &Parts, named: &[VarId], own: &[VarId]) -> Option<Vec<ParkedVariable>> {
    let (program, reach, looped) = (parts.outer.program, &parts.reach, parts.outer.source.span);
    let ends_with_the_body = |held: &Place| match held.object {
        Object::Variable(id, _) => {
            own.contains(&id) || program[id].owner().is_some() && looped.contains(program[id].span)
        }
        object => reach.is_managed(object) && held.born.runs_for_each_item(),
    };
    let gone =
        reach.references().map(|(_, held)| held).filter(ends_with_the_body).map(|it| it.object).unique();
    let dangles = gone.cartesian_product(named).any(|(object, &holder)| reach.leads_to(holder, object));
    let has_its_own_heap =
        program.functions.iter().any(|it| matches!(it.replaces, Some(Replaced::Malloc | Replaced::New)));
    (!named.is_empty() && !has_its_own_heap && !dangles).then_some(())?;
    let parked = |&id: &VarId| {
        let (declared, makeup) = (&program[id], &program[id].makeup);
        let name = declared.name.clone();
        let copy =
            Carried { name, passing: Passing::Copied, read_only: makeup.is_const, used_by: Vec::new() };
        parts.check_copies(id, &copy).ok()?;
        let is_special = declared.hidden || declared.decomposed || declared.reference || makeup.has_closure;
        let is_plain = !is_special
            && !declared.over_aligned
            && declared.ty.size()? <= MOST_COPIED_BYTES
            && (!makeup.is_array || declared.trivial && !makeup.is_const)
            && (declared.trivial || !may_grow_in_the_sink(parts, id));
        is_plain.then_some(ParkedVariable { name: copy.name, is_array: makeup.is_array })
    };
    named.iter().map(parked).collect()
}

/// A copy of a container has no room reserved, on which the sink may count while it holds an element.
fn may_grow_in_the_sink(parts: &Parts, variable: VarId) -> bool {
    let (program, mut may_grow) = (parts.outer.program, false);
    let only_reads = |callee: &Callee, at: usize| match callee {
        Callee::External { read_only, name, .. } => {
            let prints = name.ends_with("printf") || name.contains("operator<<");
            read_only.contains(&(at as u32)) || prints && callee.standard().is_some()
        }
        &Callee::Defined(id) => program[id]
            .parameters
            .get(at)
            .is_some_and(|&it| program[it].reference && program[it].makeup.is_const),
        Callee::Pointer(_) | Callee::Virtual { .. } => false,
    };
    for stmt in parts.layout.segments.iter().skip(1).flat_map(|sink| text::written(sink.stmts)) {
        Node::Stmt(stmt).each_expr(&mut |expr| {
            let ExprKind::Call { callee, arguments } = &expr.kind else { return };
            // In a chain of `<<`, the first argument is the stream that the call before gave.
            let is_lent = |it: &Expr| {
                it.ty == Type::Pointer
                    && !matches!(it.kind, ExprKind::Call { .. })
                    && syntax::mentions(Node::Expr(it), variable)
            };
            may_grow |= arguments.iter().enumerate().any(|(at, it)| is_lent(it) && !only_reads(callee, at));
        });
    }
    may_grow
}
