//! Whether the source, the work and the sink of a loop may overlap. No annotation speaks for it, so nothing unseen is
//! trusted.

use super::{items, text};
use crate::analysis::stream::parts::Parts;
use crate::analysis::stream::reach::{Name, Part, Step, is_unseen, may_read_what_it_writes};
use crate::analysis::stream::throwing::{Throwing, is_on_a_stream};
use crate::analysis::stream::waits::Waits;
use crate::analysis::whole::{Threaded, WORKER_STACK_BYTES, Whole};
use crate::analysis::{surroundings, syntax};
use crate::facts::{Block, EffectKind, Stream};
use crate::ir::{Barrier, Failure, FuncId, Loop, Node, VarId};
use itertools::Itertools;

const CONVERSIONS: &str =
    "stoi stol stoll stoul stoull stof stod stold to_string setw setprecision setfill ws";
/// Their effect belongs to a thread, or reaches what another part may read.
const UNSUITED: &str = "system popen flockfile ftrylockfile alloca";

pub const NOT_PLAIN: &str = "its text cannot be cut into parts";

pub struct Judged {
    pub stream: Stream,
    /// The names of the item's variables in the work, and in the sink.
    pub inputs: [Vec<String>; 2],
}

/// The error says why not.
pub fn judge(parts: &Parts) -> Result<Judged, String> {
    let (region, reach, work) = (parts.outer, &parts.reach, parts.layout.segments[0].span);
    let (whole, program, looped) = (region.whole, region.program, region.source);
    let overlap = parts.overlap().map_err(|it| it.message)?;
    let sink = parts.layout.segments.get(1).map_or(&[][..], |it| it.stmts);
    check_order(parts)?;
    if let Some(state) = parts.state(Some(&overlap), 0) {
        return Err(format!("its work holds state: {}", state.reason.message));
    }

    // Whatever the source shows or ends comes after all that earlier items show, on any stream.
    let mut waits = Waits::new(program, parts.layout);
    let outputs = reach.in_loop().filter(|it| it.is_output && !it.part.is_stage()).map(|it| it.at);
    let stops = reach.steps.iter().filter(|it| whole.is_exit(it.expr) || whole.may_abort(it.expr));
    for place in overlap.waits.iter().map(|it| it.0).chain(outputs).chain(stops.map(|it| it.at)) {
        let why = "it prints before its work, or may end the program, and not just in a branch of its source";
        waits.settle(&[place], || parts.objection(why, &[])).map_err(|it| it.message)?;
    }
    let throwing = Throwing::new(whole, reach);
    let may_throw = |step: &Step| {
        step.part != Part::Stage(1)
            && (throwing.thrower(step).is_some() || whole.failure_of(step.expr) == Some(Failure::BadArgument))
    };
    let (copied, own): (Vec<_>, _) = items::own(parts, &overlap.carried)?.into_iter().unzip();
    let crowding = |copies: &[VarId]| {
        let bytes = copies.iter().filter_map(|&it| program[it].ty.size()).sum();
        surroundings::refusal(whole, region.function, Threaded::Loop(looped), bytes)
    };
    crowding(&copied).map_or(Ok(()), |it| Err(it.reason().message))?;
    let named = items::named_by_the_sink(parts, &copied);
    // One copy of each is made for the window, and one for the sink.
    let parked = items::parked(parts, &named, &copied)
        .filter(|_| crowding(&[&copied[..], &named, &named].concat()).is_none());
    let quoted = |part: &Option<_>| part.as_ref().map(|it| program.quote(it).ok_or(NOT_PLAIN)).transpose();
    let init =
        looped.init.as_ref().map(|it| program.quote_statement(it).filter(|_| looped.span.contains(it.span)));
    let stream = Stream {
        init: init.map(|it| it.ok_or(NOT_PLAIN)).transpose()?,
        condition: quoted(&looped.condition)?,
        step: quoted(&looped.step)?,
        body: looped.body.span.range(),
        work: work.range(),
        sink_may_skip: sink.iter().any(|it| syntax::jump_out_of(it).is_some()),
        own,
        parked,
        waits: waits.into_chosen().iter().map(|(branch, _)| branch.range()).collect(),
        returns: text::returns(region, looped, work)
            .ok_or("it is left after its work, by a `goto`, or by a `return` of more than a constant")?,
        may_throw: region.is_cpp() && reach.steps.iter().any(may_throw),
        flushes: reach.input_flushes,
        needs_main_stack: whole.stack_use(looped.repeated()).is_none_or(|it| it > WORKER_STACK_BYTES),
    };
    let worked_on = overlap.carried.iter().filter(|(_, it)| it.used_by[0]).map(|(id, _)| *id).collect_vec();
    let inputs = [worked_on, named].map(|all| all.iter().map(|&it| program[it].name.clone()).collect());
    Ok(Judged { stream, inputs })
}

/// Nothing could tell that the source and the work run ahead of the sink.
fn check_order(parts: &Parts) -> Result<(), String> {
    let (whole, reach) = (parts.outer.whole, &parts.reach);
    let stages = parts.layout.segments.iter().flat_map(|it| it.stmts);
    if let Some(step) = reach.steps.iter().find(|it| !is_understood(whole, it)) {
        let call = whole.program.excerpt(step.at).unwrap_or_else(|| "a call".into());
        return Err(format!("another thread may not be able to run `{call}`"));
    }
    let reasons = [
        (reach.is_tried || reach.has_terminate_handler, "a handler of exceptions may be around it"),
        (
            may_read_what_it_writes(whole, reach.in_loop()),
            "the file that it reads may be the one that it writes",
        ),
        (
            whole.check_in(stages.map(Node::Stmt)).is_some(),
            "later items may rely on a check in its work or after it",
        ),
        (parts.errno_read_outside().is_some(), "`errno` is read after it, and each thread has its own"),
        (
            minds_a_handler(whole, parts.outer.source),
            "an exception could not wait for the earlier items unnoticed",
        ),
    ];
    reasons.into_iter().find(|it| it.0).map_or(Ok(()), |it| Err(it.1.into()))
}

/// The patch catches an exception to wait for the earlier items. None gets there past `noexcept`, and one that does
/// runs destructors on its way.
fn minds_a_handler(whole: &Whole, looped: &Loop) -> bool {
    let mut callees = Vec::new();
    whole.each_expr_reached(looped.repeated(), &mut |it| {
        callees.extend(whole.calls.targets(it).unwrap_or_default())
    });
    let minds = |&id: &FuncId| {
        let function = &whole.program[id];
        function.noexcept && whole.check_in([Node::Stmt(&function.body)]).is_some()
            || function.name.contains('~') && !whole.effects(id).side_effects.is_empty()
    };
    whole.check_in(looped.repeated()).is_some() && callees.iter().unique().any(minds)
}

/// Any thread may take the step, as long as it keeps its order.
fn is_understood(whole: &Whole, step: &Step) -> bool {
    let name = Name::used_by(step.expr);
    !name.is_some_and(|it| it.is(UNSUITED))
        && !is_unseen(whole, step.expr)
        && whole.side_effect_of(step.expr).is_none_or(|effect| match effect.kind {
            EffectKind::Call(Block::Io | Block::HiddenState) | EffectKind::Barrier(Barrier::Exception) => {
                true
            }
            EffectKind::Call(Block::Exit) => whole.is_exit(step.expr),
            EffectKind::Call(Block::Unknown) => {
                name.is_some_and(|it| is_on_a_stream(it) || it.is(CONVERSIONS))
            }
            _ => false,
        })
}
