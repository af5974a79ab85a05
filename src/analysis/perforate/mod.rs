//! Whether some of a loop's iterations may be skipped at no cost but accuracy.

mod directives;

pub use directives::directives;

use super::control::Control;
use super::region::LoopRegion;
use super::symbolic::{Access, AccessId, Event, Phase};
use super::syntax;
use super::threads::Roles;
use super::threads::reduction::{Kind, Proven};
use super::whole::{Library, Steering};
use crate::facts::{Block, EffectKind, Operator, Rescaled, Skippable};
use crate::ir::{Callee, ExprKind, Node, Quote, StmtKind, Storage, Type, VarId};
use itertools::Itertools;

type Why = &'static str;

/// Fewer draws only give other random numbers.
const GENERATORS: [&str; 8] =
    ["rand", "random", "drand48", "erand48", "lrand48", "nrand48", "mrand48", "jrand48"];
const RELEASES: [&str; 6] = ["free", "realloc", "strdup", "strndup", "posix_memalign", "operator delete"];
/// A rescaled array is copied to the stack first.
const LARGEST_RESCALED_BYTES: u64 = 64 << 10;

pub fn describe(
    region: &LoopRegion,
    control: &Control,
    roles: &Roles,
    steering: &Steering,
) -> Result<Skippable, Why> {
    control.check(region).map_err(|_| "its iterations cannot be counted beforehand")?;
    let progression = control.progression(region)?;
    if region.trace.events.iter().any(|event| !matches!(event, Event::Effect(..))) {
        return Err("it holds a jump, OpenMP, or code that is not understood");
    }
    check_calls(region)?;
    let is_temporary = |write: &Access| {
        let variable = region.variable_of(write);
        variable == Some(control.index)
            || roles.usages.iter().any(|it| Some(it.variable) == variable && it.is_temporary())
    };
    let mut filled = Vec::new();
    for id in region.shared_accesses() {
        let write = &region.trace[id];
        if !write.write || write.phase == Phase::Init || is_temporary(write) {
            continue;
        }
        check_type(region, write, steering)?;
        if !leaves_a_value(region, id) {
            filled.push(
                neighbour_text(region, write, control.index)
                    .ok_or("skipping could leave memory uninitialised")?,
            );
        }
    }
    let sums = roles.reductions.proven.iter().filter_map(|proven| sum(region, proven)).collect();
    Ok(Skippable { progression, sums, filled: filled.into_iter().unique().collect() })
}

fn check_calls(region: &LoopRegion) -> Result<(), Why> {
    let (whole, mut verdict) = (region.whole, Ok(()));
    whole.each_expr_reached(region.source.repeated(), &mut |expr| {
        match whole.side_effect_of(expr) {
            Some(it) if GENERATORS.contains(&it.name.trim_start_matches("std::")) => {}
            Some(it) if it.kind == EffectKind::Call(Block::Io) => verdict = Err("it does input or output"),
            Some(_) => {
                verdict = verdict.and(Err("it has an effect that must not be skipped, or is not known"))
            }
            None => {}
        }
        if let ExprKind::Call { callee: callee @ Callee::External { name, .. }, arguments } = &expr.kind
            && (whole.library_call(callee, arguments) == Library::Allocate
                || RELEASES.iter().any(|release| name.trim_start_matches("std::").starts_with(release)))
        {
            verdict = verdict.and(Err("it allocates or releases memory"));
        }
    });
    verdict
}

fn check_type(region: &LoopRegion, write: &Access, steering: &Steering) -> Result<(), Why> {
    let location = &write.location;
    match location.ty {
        _ if location.deep => Err("it changes a container"),
        Type::Float { .. } | Type::Complex { .. } => Ok(()),
        Type::Pointer | Type::Void | Type::Aggregate { holds_pointers: true, .. } => {
            Err("it may change a pointer")
        }
        _ if steering.holds(region.whole, region.trace.variable(location.base), &location.targets) => {
            Err("it changes an integer that is used as an index, a bound or a size")
        }
        _ => Ok(()),
    }
}

/// What the write touches holds a value even if this iteration is skipped: the original reads it first,
/// every iteration writes it, or it is the same initialised variable each time.
fn leaves_a_value(region: &LoopRegion, id: AccessId) -> bool {
    let (write, earlier) = (&region.trace[id], &region.trace.accesses[..id.0]);
    let mut before = earlier.iter().filter(|it| it.location == write.location).peekable();
    let is_unread = before.peek().is_none_or(|first| first.write);
    let goes_with_it = |read: &Access| read.guards.iter().all(|guard| write.guards.contains(guard));
    let is_read_first = before.take_while(|it| !it.write).any(goes_with_it);
    let stays = |variable: VarId| {
        let offset = region.atoms.closure(&write.location.offset);
        region.program[variable].ty.is_scalar() || write.sure && !offset.contains(&region.run.counter)
    };
    is_read_first
        || is_unread && !region.varies(&write.location.base.into()) && region.is_rewritten_each_time(write)
        || region
            .trace
            .variable(write.location.base)
            .is_some_and(|it| stays(it) && is_initialised(region, it))
}

fn is_initialised(region: &LoopRegion, variable: VarId) -> bool {
    let Storage::Local(function) = region.program[variable].storage else { return true };
    let mut found = false;
    Node::Stmt(&region.program[function].body).each_stmt(&mut |stmt| {
        found |= matches!(&stmt.kind, StmtKind::Declare(declared, values) if *declared == variable && !values.is_empty());
    });
    found
}

/// The place's text, if every iteration writes it and only the index decides where it is.
fn neighbour_text(region: &LoopRegion, write: &Access, index: VarId) -> Option<Quote> {
    let is_plain = write.call.is_none() && write.assignment.is_some() && write.location.ty.is_scalar();
    let always =
        write.counters.len() == 1 && write.is_unconditional() && !syntax::has_continue(region.source);
    region.quote_outside(write.expr, &[index]).filter(|_| is_plain && always)
}

fn sum(region: &LoopRegion, proven: &Proven) -> Option<Rescaled> {
    let (Kind::Folded(Operator::Sum), model) = (&proven.kind, &region.trace[proven.accumulator.model]) else {
        return None;
    };
    let (ty, variable) = (model.location.ty, region.trace.variable(model.location.base));
    let named = variable.filter(|&it| region.is_nameable(it)).map(|it| &region.program[it]);
    ty.name().filter(|_| ty != Type::Pointer)?;
    let place = match named {
        Some(array) if proven.accumulator.is_array => {
            let fits = array.element == Some(ty) && array.ty.size()? <= LARGEST_RESCALED_BYTES;
            fits.then(|| Quote::name(&array.name))?
        }
        Some(scalar) if scalar.ty == ty => Quote::name(&scalar.name),
        _ if proven.accumulator.is_array => return None,
        _ => {
            let accesses = proven.accumulator.accesses.iter().map(|&id| &region.trace[id]);
            let exists = |it: &&Access| {
                named.is_some() && it.location.offset.as_constant().is_some()
                    || it.counters.len() == 1 && it.is_unconditional()
            };
            let mut written_here =
                accesses.filter(exists).filter(|it| it.call.is_none() && it.location.ty == ty);
            written_here.find_map(|access| region.quote_outside(access.expr, &[]))?
        }
    };
    Some(Rescaled { place, element: ty, is_array: proven.accumulator.is_array })
}
