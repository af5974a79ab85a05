//! What ties one part of a region to another, so that they cannot overlap. The source is one part, and
//! each stage another.

use super::Carried;
use super::layout::Layout;
use super::passing::{segment_of, variable_of};
use super::state::is_carried;
use crate::analysis::dependence::{Conflict, Doubt, Scope};
use crate::analysis::refusal::Refusal;
use crate::analysis::study::Study;
use crate::analysis::symbolic::{Access, AccessId, AtomId, AtomKind};
use crate::analysis::whole::{Block, Library, Obstacle, ObstacleKind};
use crate::ir::{Callee, Expr, ExprKind, Field, Node, Type, VarId};
use itertools::Itertools;

/// Streams that lock themselves: these calls and objects may interleave, but do not race.
const PRINTERS: &str =
    "printf fprintf dprintf vprintf vfprintf puts fputs putc fputc putchar fwrite fflush perror
    __printf_chk __fprintf_chk";
const STANDARD_STREAMS: &str = "cout cerr clog";
/// Each of these groups has state that no argument shows, and that decides its results.
const HIDDEN_STATES: [&str; 6] = [
    "rand srand random srandom",
    "drand48 lrand48 mrand48 srand48",
    "strtok",
    "localtime gmtime ctime asctime",
    "scanf getchar gets stdin cin",
    "read lseek",
];

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().contains(&name.trim_start_matches("std::"))
}

/// Each effect of the loop that is no access, with its part and its expression.
fn effects<'p>(study: &Study<'p>, layout: &Layout<'p>) -> Vec<(usize, Obstacle, &'p Expr)> {
    let mut found = Vec::new();
    for part in study.source.repeated() {
        part.each_expr(&mut |written| {
            if matches!(written.kind, ExprKind::Call { .. } | ExprKind::Variable(_)) {
                let segment = segment_of(layout, written.span);
                study.whole.each_expr_reached([Node::Expr(written)], &mut |expr| {
                    found.extend(study.whole.own_obstacle(expr).map(|it| (segment, it, expr)))
                });
            }
        });
    }
    found
}

/// Why the effects of the loop must stay on one thread, in their order.
pub fn by_effects<'p>(study: &Study<'p>, layout: &Layout<'p>) -> Option<String> {
    let effects = effects(study, layout);
    let binds = |(segment, Obstacle { kind, name, .. }, expr): &(usize, Obstacle, &Expr)| match kind {
        ObstacleKind::ThreadLocal if *segment > 0 => {
            Some(format!("a stage uses `{name}`, of which each thread has its own"))
        }
        ObstacleKind::Call(Block::Exit) if !is_failure(expr) => {
            Some(format!("`{name}` would drop the items in flight"))
        }
        _ => None,
    };
    let calls = effects.iter().filter(|(_, it, _)| matches!(it.kind, ObstacleKind::Call(_)));
    let mut names = calls.clone().map(|(segment, it, _)| (*segment, it.name.as_str())).collect_vec();
    for (segment, _, call) in calls {
        Node::Expr(call).each_expr(&mut |part| {
            let stream = part.as_variable().map(|it| &study.program[it]).filter(|it| !it.defined);
            names.extend(stream.map(|it| (*segment, it.name.as_str())));
        });
    }
    let is_shared = |group: &str| {
        let users = names.iter().filter(|(_, name)| is_listed(group, name));
        let (_, (_, name)) = users.unique_by(|(segment, _)| segment).next_tuple()?;
        Some(format!("`{name}` has a state that several of its parts use"))
    };
    effects.iter().find_map(binds).or_else(|| HIDDEN_STATES.into_iter().find_map(is_shared))
}

fn is_failure(exit: &Expr) -> bool {
    let ExprKind::Call { arguments, .. } = &exit.kind else { return false };
    matches!(&arguments[..], [status] if matches!(status.without_casts().kind, ExprKind::Int(code) if code != 0))
}

pub fn several_parts_print<'p>(study: &Study<'p>, layout: &Layout<'p>) -> bool {
    let prints = |it: &Obstacle| is_listed(PRINTERS, &it.name) || it.name.ends_with("operator<<");
    !effects(study, layout)
        .into_iter()
        .filter(|(_, it, _)| prints(it))
        .map(|(segment, ..)| segment)
        .all_equal()
}

/// A dependence that overlapping the parts would reverse. Two unrelated pointers are taken to lie apart,
/// as the annotations claim.
pub fn by_memory(study: &Study, layout: &Layout, carried: &[(VarId, Carried)]) -> Option<Refusal> {
    let placed = study.trace.access_ids().map(|id| (id, segment_of(layout, study.trace[id].span_in_loop())));
    let accesses = placed
        .filter(|&(id, segment)| !is_carried(study, &study.trace[id], segment, carried))
        .unique_by(|&(id, segment)| {
            let it = &study.trace[id];
            (segment, layout.is_late(it), writes(study, it), &it.location, &it.counters, &it.guards)
        })
        .collect_vec();
    let written = accesses.iter().filter(|&&(id, _)| writes(study, &study.trace[id]));
    let mut pairs = written.cartesian_product(&accesses).filter(|((_, a), (_, b))| a != b);
    let conflict = pairs.find_map(|(&(write, _), &(other, _))| conflict(study, layout, write, other))?;
    let (mut refusal, write) = (Refusal::conflict(study, &conflict), &study.trace[conflict.write]);
    if conflict.doubt != Doubt::Aliasing && !matches!(conflict.doubt, Doubt::Certain { .. }) {
        refusal.reason.message = format!("one may change what another uses, at `{}`", study.describe(write));
    }
    Some(refusal)
}

fn conflict(study: &Study, layout: &Layout, write: AccessId, other: AccessId) -> Option<Conflict> {
    let (a, b) = (&study.trace[write], &study.trace[other]);
    // The source goes on without waiting for the item that it has just sent.
    let is_late = layout.is_late(a) || layout.is_late(b);
    if !is_late && (study.is_local(a) || study.is_local(b)) || are_other_parts(study, a, b) {
        return None;
    }
    let doubt = study.independence(a, b, if is_late { Scope::Any } else { Scope::Across }).err()?;
    let moves = |access: &Access| study.varies(&access.location.base.into());
    // The source may write through pointers that take turns, as with two buffers.
    let rotates = segment_of(layout, a.span_in_loop()) == 0
        && study.atoms.get(a.location.base).kind == AtomKind::Opaque;
    let leads_into_it = moves(b)
        && (!moves(a) || rotates)
        && study.whole.pointers.share_known_object(&a.location.targets, &b.location.targets);
    let is_one_object = doubt != Doubt::Aliasing
        || a.location.base == b.location.base && (is_late || !moves(a))
        || leads_into_it;
    is_one_object.then_some(Conflict { write, other, doubt })
}

/// A call that is not seen into counts as using all of an object that it gets a pointer into. Here it is
/// taken to keep to the member that it is given, or to the item's own element.
fn are_other_parts(study: &Study, a: &Access, b: &Access) -> bool {
    if !is_opaque(study, a) && !is_opaque(study, b) || a.location.base != b.location.base {
        return false;
    }
    let (first, second) = (&study.trace[a.address].poly, &study.trace[b.address].poly);
    let is_inner =
        |&atom: &AtomId| atom != study.run.counter && study.atoms.get(atom).kind == AtomKind::Counter;
    let is_own_element = first.factor(study.run.counter).0.as_constant() != Some(0)
        && (second - first).terms().all(|(monomial, _)| monomial.iter().any(is_inner));
    let (some, others) = (members(a.expr), members(b.expr));
    let differ = |(a, b): (&&Field, &&Field)| a.record == b.record && a.offset != b.offset;
    is_own_element
        || !some.is_empty() && !others.is_empty() && some.iter().cartesian_product(&others).all(differ)
}

/// The outermost members that an expression names; none if it is a call that gets a pointer as it is.
fn members(expr: &Expr) -> Vec<&Field> {
    let mut found = Vec::new();
    Node::Expr(expr).each_expr(&mut |part| match &part.kind {
        ExprKind::Field(whole, field) if !matches!(whole.kind, ExprKind::Field(..)) => found.push(field),
        _ => {}
    });
    let is_pointer = |it: &Expr| it.ty == Type::Pointer && it.loaded_variable().is_some();
    if matches!(&expr.kind, ExprKind::Call { arguments, .. } if arguments.iter().any(is_pointer)) {
        Vec::new()
    } else {
        found
    }
}

fn is_opaque(study: &Study, access: &Access) -> bool {
    matches!(&access.expr.kind, ExprKind::Call { callee: callee @ Callee::External { .. }, arguments }
        if matches!(study.whole.library_call(callee, arguments), Library::Blocked(_)))
}

/// The trace has such a call write through every pointer that it gets. Its declaration says more.
fn writes(study: &Study, access: &Access) -> bool {
    let ExprKind::Call { callee: Callee::External { name, read_only, .. }, arguments } = &access.expr.kind
    else {
        return access.write;
    };
    let is_standard =
        variable_of(study, access).is_some_and(|it| is_listed(STANDARD_STREAMS, &study.program[it].name));
    let outputs = match name.as_str() {
        _ if !is_opaque(study, access) => return access.write,
        _ if is_standard || is_listed(PRINTERS, name) => 0,
        _ if name.ends_with("operator<<") || name.ends_with("printf") => 1,
        _ => arguments.len(),
    };
    let pointers = &study.whole.pointers;
    let mut writable = (0..)
        .zip(arguments)
        .take(outputs)
        .filter(|(at, it)| it.ty == Type::Pointer && !read_only.contains(at));
    access.write
        && writable.any(|(_, it)| pointers.may_share_object(&pointers.of(it), &access.location.targets))
}
