//! A loop that is refused only for a small part of its body, which prints, collects or adds up. The iterations can run
//! that part in their order, and all else in parallel.

use super::{Arrangement, Judgement, Roles, judge, judge_with};
use crate::analysis::Options;
use crate::analysis::control::Control;
use crate::analysis::cost::Model;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, Event, Inlining, Phase, Setup, SideEffects, is_repeatable};
use crate::analysis::{refusal, syntax};
use crate::facts::{Block, EarlyCall, EffectKind, Obstacle, OrderedPart, Plan, Refusal, Schedules};
use crate::ir::{Expr, ExprKind, Language, Node, Program, Span, Stmt, StmtKind, Type};
use itertools::Itertools;

/// Handing the turn from one thread to the next costs about this much.
const LEAST_UNITS: u64 = 400;
/// A lighter iteration costs little more than handing its results from one loop to another.
const LEAST_SPLIT_UNITS: u64 = 24;
/// The ordered part may take one part in this many of an iteration.
const SHARE: u64 = 3;

pub fn with_an_ordered_part<'p>(
    region: &LoopRegion<'p>,
    control: &Result<Control<'p>, Refusal>,
    plain: &Judgement,
    model: &Model<'p>,
    options: &Options,
) -> Option<Judgement> {
    let counted = control.as_ref().ok().filter(|_| region.source.algorithm().is_none())?;
    let around = |region: &LoopRegion<'p>, refusals: &[Refusal]| {
        let part = light_part(region, counted, refusals, model)?;
        let arrangement = Arrangement { ordered: Some(&part), ..Arrangement::default() };
        let mut judgement = judge_with(region, control, &Roles::of(region), options, arrangement);
        let plan =
            judgement.plan.as_mut().filter(|it| judgement.refusals.is_empty() && can_take_turns(it))?;
        if part.split.as_ref().is_some_and(|it| !super::split::suits(plan, it)) {
            plan.ordered.as_mut()?.split.take().filter(|it| !it.is_needed)?;
        }
        Some(Judgement { nest: plain.nest.clone(), ..judgement })
    };
    if region.trace.events.is_empty() {
        return around(region, &plain.refusals);
    }
    // A second execution is dear, so the side effects alone must leave a chance.
    let effects = region.trace.events.iter().map(|it| refusal::of_event(region.program, it)).collect_vec();
    let has = |block| {
        region
            .trace
            .events
            .iter()
            .any(|it| matches!(it, Event::Effect(effect, _) if effect.kind == EffectKind::Call(block)))
    };
    light_part(region, counted, &effects, model).filter(|_| has(Block::Io) || has(Block::HiddenState))?;
    // An iteration that fails out of turn would cut off what earlier ones have yet to print.
    if has(Block::Io) && region.whole.may_end_the_program(region.source) {
        return None;
    }
    let setup = Setup {
        cursor: counted.cursor(),
        side_effects: SideEffects::Modelled,
        ..Setup::plain(Inlining::Deep)
    };
    let printing = region.again(setup);
    printing.trace.events.iter().all(|it| matches!(it, Event::Output(_))).then_some(())?;
    around(&printing, &judge(&printing, control, &Roles::of(&printing), options).refusals)
}

/// Its other edits leave the body as it is, and it can hand out one iteration at a time.
fn can_take_turns(plan: &Plan) -> bool {
    // Behind a head, the last iteration that OpenMP hands out need not get the last index.
    let has_a_head = plan.ordered.as_ref().is_some_and(|it| it.head.is_some());
    plan.has_a_plain_body()
        && !(has_a_head && plan.variables.iter().flat_map(|it| &it.options).any(|it| it.keeps_last()))
        && plan.header.absorbed.is_none()
        && plan.header.schedules != Schedules::Blocks
        && !plan.in_order
}

fn is_about_order(refusal: &Refusal) -> bool {
    matches!(
        refusal.obstacle,
        Obstacle::Effect(EffectKind::Call(Block::Io | Block::HiddenState | Block::Unknown), _)
            | Obstacle::Dependence(..)
            | Obstacle::CallWithoutSource(_)
            | Obstacle::CallOfRivals(_)
            | Obstacle::SharedContainer(..)
            | Obstacle::UnknownSubscript(_)
            | Obstacle::Undecided(_)
            | Obstacle::Reorders(_)
            | Obstacle::ReductionNotRewritable { .. }
    )
}

/// The statements that hold all that is refused, if they have little of the work.
fn light_part<'p>(
    region: &LoopRegion<'p>,
    control: &Control<'p>,
    refusals: &[Refusal],
    model: &Model<'p>,
) -> Option<OrderedPart> {
    let (program, body) = (region.program, &region.source.body);
    if refusals.is_empty() || !refusals.iter().all(is_about_order) {
        return None;
    }
    let all =
        Some(model.iteration(region.function, region.source).units).filter(|&it| it >= LEAST_SPLIT_UNITS)?;
    let labels = refusals.iter().flat_map(|it| &it.labels).map(|(at, _)| at);
    let inside = labels
        .filter(|at| at.file == program[body.span.file].path && body.span.range().contains(&at.bytes.start));
    let (start, end) = inside.flat_map(|at| [at.bytes.start, at.bytes.end]).minmax().into_option()?;
    let place = with_all_uses(region, control, Span { start: start as u32, end: end as u32, ..body.span });
    if all < LEAST_UNITS {
        let part = light_tail(region, region.rest_of_body(place)?, all, model)?;
        return Some(OrderedPart { split: Some(region.split(control, &part, true)?), ..part });
    }
    let tail = light_tail(region, place, all, model);
    tail.map(|part| OrderedPart { split: region.split(control, &part, false), ..part }).or_else(|| {
        let (stmts, part) = region.head(&control.check(region).ok()?, control.index, place.end)?;
        let own = model.within(region.function, &[region.source], stmts.iter().map(Node::Stmt), &[]).units;
        (own.saturating_mul(SHARE) <= all).then_some(part)
    })
}

/// A refusal shows two ends of a dependence. The part needs every use of the variables that it carries.
fn with_all_uses(region: &LoopRegion, control: &Control, place: Span) -> Span {
    let by_variable =
        region.trace.accesses.iter().filter(|it| it.phase == Phase::Body && !region.is_local(it));
    let by_variable =
        by_variable.filter_map(|it| Some((region.trace.variable(it.location.base)?, it))).into_group_map();
    let carried = by_variable.into_iter().filter(|(variable, accesses)| {
        let has = |is_it: &dyn Fn(&Access) -> bool| {
            accesses.iter().any(|it| place.contains(it.span_in_loop()) && is_it(it))
        };
        *variable != control.index
            && region.program[*variable].ty.is_scalar()
            && has(&|it| it.write)
            && has(&|it| !it.write && !it.defined)
    });
    let uses = carried
        .flat_map(|(_, accesses)| accesses)
        .map(Access::span_in_loop)
        .filter(|&it| region.source.body.span.contains(it));
    uses.fold(place, |all, it| Span { start: all.start.min(it.start), end: all.end.max(it.end), ..all })
}

/// A part around the place that the iterations wait for, and after which little follows.
fn light_tail<'p>(region: &LoopRegion<'p>, place: Span, all: u64, model: &Model<'p>) -> Option<OrderedPart> {
    let (program, body) = (region.program, &region.source.body);
    let (statements, in_block) = statements_around(program, body, place)?;
    let span = Span { end: statements.last()?.span.end, ..statements.first()?.span };
    let can_be_a_block = |it: &Stmt| syntax::jump_out_of(it).is_none() && syntax::labels_in(it).is_empty();
    if !statements.iter().all(can_be_a_block)
        || !program.is_terminated(statements.last()?)
        || program.has_directives(span)
    {
        return None;
    }
    let units = |code: &mut dyn Iterator<Item = Node<'p>>| {
        model.within(region.function, &[region.source], code, &[]).units
    };
    // GCC's runtime hands the turn on only when the iteration ends.
    let own = units(&mut statements.iter().chain(statements_after(body, span)).map(Node::Stmt));
    let is_light = |units: u64| units.saturating_mul(SHARE) <= all;
    let early = match statements {
        _ if is_light(own) => None,
        [Stmt { kind: StmtKind::Expr(whole), .. }] => {
            let frees_enough =
                |&call: &&'p Expr| is_light(own.saturating_sub(units(&mut [Node::Expr(call)].into_iter())));
            let call = sure_calls(whole)
                .into_iter()
                .filter(|it| can_come_first(region, whole, it))
                .find(frees_enough)?;
            Some(EarlyCall {
                bytes: call.span.range(),
                ty: call.ty,
                is_bound: is_kept_in_a_temporary(program, whole, call),
            })
        }
        _ => return None,
    };
    let needs_braces = statements.len() > 1 || statements.iter().any(|it| declares(program, it));
    Some(OrderedPart { bytes: span.range(), needs_braces, in_block, early, head: None, split: None })
}

pub(super) fn declares(program: &Program, stmt: &Stmt) -> bool {
    match stmt.kind {
        StmtKind::Declare(..) | StmtKind::Deferred(_) => true,
        StmtKind::Block(_) => !program.has_braces(stmt),
        // A compound literal of C lives to the end of its block.
        StmtKind::Expr(_) => {
            let mut found = false;
            Node::Stmt(stmt).each_stmt(&mut |inner| {
                let StmtKind::Declare(made, _) = inner.kind else { return };
                found |= program[made]
                    .owner()
                    .is_some_and(|it| program[program[it].unit].language != Language::Cpp);
            });
            found
        }
        _ => false,
    }
}

/// The fewest statements of one block that hold the place, in no inner loop; and whether braces are around them.
fn statements_around<'p>(program: &Program, stmt: &'p Stmt, place: Span) -> Option<(&'p [Stmt], bool)> {
    let itself = (std::slice::from_ref(stmt), false);
    match &stmt.kind {
        StmtKind::Block(stmts) => {
            let overlaps = |it: &Stmt, span: Span| it.span.start < span.end && span.start < it.span.end;
            let (first, mut last) =
                stmts.iter().positions(|it| overlaps(it, place)).minmax().into_option()?;
            // The body of a range-for is a block with no text of its own.
            if first == last && stmts[first].span == stmt.span {
                return statements_around(program, &stmts[first], place);
            }
            if stmts[first..=last].iter().any(|it| declares(program, it)) {
                last = stmts.len() - 1;
            }
            let (run, span) = (&stmts[first..=last], Span { end: stmts[last].span.end, ..stmts[first].span });
            let opening = Span { end: stmt.span.start + 1, ..stmt.span };
            let before = stmts[..first].last().map(|it| it.span).filter(|&it| stmt.span.contains(it));
            let stands_apart = program.has_braces(stmt)
                && program.are_adjacent(before.unwrap_or(opening), span)
                && stmt.span.contains(span)
                && !stmts[last + 1..].iter().any(|it| overlaps(it, span));
            let inner = || statements_around(program, run.iter().exactly_one().ok()?, place);
            stands_apart.then(|| inner().filter(|(it, _)| !std::ptr::eq(*it, run)).unwrap_or((run, true)))
        }
        StmtKind::If(_, then, otherwise) => {
            let branch = otherwise.iter().chain([then]).find(|it| it.span.contains(place));
            let branch =
                branch.filter(|it| program.can_be_braced(stmt, it) && !program.has_directives(stmt.span));
            Some(branch.and_then(|it| statements_around(program, it, place)).unwrap_or(itself))
        }
        StmtKind::Pragma(..) => None,
        _ => Some(itself),
    }
}

fn statements_after(stmt: &Stmt, place: Span) -> Vec<&Stmt> {
    match &stmt.kind {
        _ if stmt.span.start >= place.end => vec![stmt],
        StmtKind::Block(stmts) => stmts.iter().flat_map(|it| statements_after(it, place)).collect(),
        StmtKind::If(_, then, otherwise) => {
            let taken = otherwise.iter().chain([then]).filter(|it| it.span.contains(place));
            taken.flat_map(|it| statements_after(it, place)).collect()
        }
        _ => Vec::new(),
    }
}

/// Those that every evaluation of the expression makes, the outer ones first.
fn sure_calls(whole: &Expr) -> Vec<&Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![Node::Expr(whole)]);
    while let Some(node) = pending.pop() {
        match node {
            Node::Expr(Expr { kind: ExprKind::Conditional(..) | ExprKind::Logical(..), .. }) => continue,
            Node::Expr(call @ Expr { kind: ExprKind::Call { .. }, .. }) => found.push(call),
            Node::Expr(_) | Node::Stmt(Stmt { kind: StmtKind::Declare(..) | StmtKind::Expr(_), .. }) => {}
            Node::Stmt(_) => continue,
        }
        node.each_child(&mut |child| pending.push(child));
    }
    found
}

/// A reference binds to the call's value, or a library's code takes it.
fn is_kept_in_a_temporary(program: &Program, whole: &Expr, call: &Expr) -> bool {
    let mut found = false;
    Node::Expr(whole).each_expr(&mut |part| {
        found |= matches!(&part.kind, ExprKind::Assign { target, value }
            if std::ptr::eq(value.without_casts(), call) && target.as_variable().is_some_and(|it| program[it].hidden))
    });
    found
}

/// The call only computes a number, and nothing that the statement does before it can change that.
fn can_come_first(region: &LoopRegion, whole: &Expr, call: &Expr) -> bool {
    let mut is_undisturbed = true;
    Node::Expr(whole).each_expr(&mut |part| {
        is_undisturbed &= match &part.kind {
            _ if syntax::holds(Node::Expr(part), call) => true,
            ExprKind::Call { .. } if region.whole.printed_memory(part).is_some() => true,
            ExprKind::Call { .. }
            | ExprKind::Assign { .. }
            | ExprKind::Update { .. }
            | ExprKind::Barrier(..) => is_repeatable(region.whole, part),
            _ => true,
        }
    });
    // A macro's own variable would not be there yet.
    Node::Expr(whole).each_stmt(&mut |stmt| {
        is_undisturbed &=
            !matches!(stmt.kind, StmtKind::Declare(variable, _) if !region.program[variable].hidden)
    });
    // C++ chooses overloads by more of an integer's type than is known here.
    let has_a_name =
        matches!(call.ty, Type::Float { bits: 32 | 64 }) || call.ty == Type::INT && !region.is_cpp();
    has_a_name && call.verbatim && is_undisturbed && is_repeatable(region.whole, call)
}
