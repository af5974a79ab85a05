//! A loop whose output, timers or checks all stand behind conditions that it does not change, such as `if (verbose)`.
//! It is judged again as if those failed, and a guard tests that they do.

use super::{Judgement, Roles, judge};
use crate::analysis::Options;
use crate::analysis::control::Control;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, Event, Inlining, Setup};
use crate::analysis::syntax;
use crate::facts::{Expression, Operation, Reason, Refusal, locate};
use crate::ir::{BinaryOp, Class, Expr, ExprKind, LogicalOp, Node, Span, Stmt, StmtKind, Type, UnaryOp};
use itertools::Itertools;

pub fn with_switches_off<'p>(
    region: &LoopRegion<'p>,
    control: &Result<Control<'p>, Refusal>,
    options: &Options,
) -> Option<Judgement> {
    let (cursor, switches) = (control.as_ref().ok()?.cursor(), switches(region)?);
    let setup = Setup { cursor, switches: &switches, ..Setup::plain(Inlining::Deep) };
    let quiet = region.again(setup);
    let mut judgement = judge(&quiet, control, &Roles::of(&quiet), options);
    let plan = judgement.plan.as_mut().filter(|_| judgement.refusals.is_empty())?;
    let counting = control.as_ref().ok()?.check(&quiet).ok()?;
    let mut tests = Vec::new();
    for evaluation in &quiet.trace.switched_off {
        let reads = &quiet.trace.accesses[evaluation.accesses.clone()];
        if reads.is_empty() || reads.iter().any(|it| it.write || it.assumed_stable.is_none()) {
            return None;
        }
        let is_a_variable = |it: &Access| {
            quiet.trace.variable(it.location.base).is_some_and(|it| quiet.whole.always_has_a_value(it))
                && it.location.offset.as_constant().is_some()
        };
        if !reads.iter().all(is_a_variable) {
            // A pointer may be followed only where the first iteration would follow it.
            reads.iter().all(|it| it.is_unconditional() && it.counters.len() == 1).then_some(())?;
            tests.push(counting.entry.clone().filter(|_| counting.header.hoisted.is_none())?);
        }
        tests.push(failure(region, evaluation.condition)?);
    }
    plan.guard = tests.into_iter().chain(std::mem::take(&mut plan.guard)).unique().collect();
    // A compiler allows less in vector lanes, even in a branch that is not taken.
    plan.simd = false;
    let labels =
        switches.iter().map(|it| (locate(region.program, it.span), "tested here".to_owned())).collect();
    let message = "a run-time test shows that the code with side effects is switched off".to_owned();
    judgement.run_time_tests.insert(0, Reason { code: "run-time-test", message, labels, help: None });
    Some(Judgement { nest: Err("it has side effects behind a switch"), ..judgement })
}

/// `None` unless the loop has side effects, and each stands behind one of these conditions.
fn switches<'p>(region: &LoopRegion<'p>) -> Option<Vec<&'p Expr>> {
    let place = |event: &Event| match event {
        Event::Effect(effect, call) => Some(call.unwrap_or(effect.span)),
        _ => None,
    };
    let effects: Vec<Span> = region.trace.events.iter().map(place).collect::<Option<_>>()?;
    if effects.is_empty() {
        return None;
    }
    let mut branches: Vec<(&Expr, &Stmt)> = Vec::new();
    Node::Stmt(&region.source.body).each_stmt(&mut |stmt| {
        if let StmtKind::If(condition, then, _) = &stmt.kind
            && effects.iter().any(|&it| then.span.contains(it))
        {
            let switch = conjuncts(condition).into_iter().find(|it| failure(region, it).is_some());
            branches.extend(switch.map(|it| (it, &**then)));
        }
    });
    let outermost =
        |effect: Span| branches.iter().find(|(_, then)| then.span.contains(effect)).map(|it| it.0);
    let found: Vec<&Expr> = effects.into_iter().map(outermost).collect::<Option<_>>()?;
    Some(found.into_iter().unique_by(|&it| std::ptr::from_ref(it)).collect())
}

fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::Logical(LogicalOp::And, left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}

/// That the condition fails, in words that mean the same before the loop. It only reads and compares whole numbers.
fn failure(region: &LoopRegion, condition: &Expr) -> Option<Expression> {
    let mut is_plain = true;
    Node::Expr(condition).each_expr(&mut |part| {
        is_plain &= !part.ty.is_floating()
            && match part.kind {
                ExprKind::Binary(op, ..) => op.is_comparison() || op == BinaryOp::BitAnd,
                ExprKind::Unary(op, _) => op == UnaryOp::Not,
                ExprKind::Variable(_) | ExprKind::Int(_) | ExprKind::Field(..) | ExprKind::Deref(_) => true,
                ExprKind::Load(_) | ExprKind::Cast(_) | ExprKind::Logical(..) => true,
                _ => false,
            };
    });
    // An enumeration may have a `!` or an `&&` of its own.
    let as_truth = |value: Expression, expr: &Expr| {
        let is_a_number = expr.loaded_variable().is_some_and(|it| region.program[it].class == Class::Number);
        let is_plain = !region.is_cpp() || is_a_number || !matches!(expr.as_written().ty, Type::Int { .. });
        if is_plain { value } else { value.cast(Type::Bool) }
    };
    let quoted = |expr: &Expr| region.quote_of_fixed_names(expr, &[]).map(|it| as_truth(it.into(), expr));
    // A macro may hide the text, as in `LOG(...)`.
    let by_name = || {
        let flag = condition.loaded_variable().filter(|&it| region.is_nameable(it))?;
        let is_fixed =
            !region.program[flag].reference && !syntax::assigned_variables(region.source).contains(&flag);
        let may_be_hidden = condition.verbatim || region.program.declares_untraced_names(region.source);
        (is_fixed && !may_be_hidden)
            .then(|| as_truth(Expression::name(&region.program[flag].name), condition))
    };
    match &condition.kind {
        _ if !is_plain => None,
        ExprKind::Unary(UnaryOp::Not, operand) => quoted(operand),
        _ => Some(quoted(condition).or_else(by_name)?.apply(Operation::Not)),
    }
}
