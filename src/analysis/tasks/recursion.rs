//! Whether the calls that a function makes of itself can be tasks.

use super::copies::{self, FoundBoard};
use super::siblings::{Finder, Row, check_in};
use super::trees::Tree;
use crate::analysis::control::Control;
use crate::analysis::dependence::{Conditions, Expander};
use crate::analysis::merge::obstacle_to_editing;
use crate::analysis::region::{LoopRegion, Region};
use crate::analysis::sites::{Site, Sites};
use crate::analysis::symbolic::{Access, Event, Inlining, Setup};
use crate::analysis::threads::judge_as_tasks;
use crate::analysis::whole::{Threaded, Whole};
use crate::analysis::{Options, halves, refusal, surroundings, syntax};
use crate::facts::*;
use crate::ir::{Expr, ExprKind, FuncId, Function, Language, Node, Span, StmtKind, Type, VarId, short_name};
use itertools::Itertools;

pub const DECLARED_DEFAULT: &str =
    "a call takes a default argument from an earlier declaration, which a copy would not have; write it out";

/// What is known of a recursive function, whoever calls it.
#[derive(Default)]
pub struct Judged {
    /// With refusals, it is a guess.
    pub plan: Option<Recursion>,
    pub refusals: Vec<Refusal>,
    /// The positions of each board and its depth among the parameters.
    pub boards: Vec<[usize; 2]>,
}

impl From<Refusal> for Judged {
    fn from(refusal: Refusal) -> Self {
        Self { refusals: vec![refusal], ..Self::default() }
    }
}

/// A row or a loop in which tasks could start.
#[derive(Default)]
struct Fork {
    siblings: Option<Siblings>,
    looped: Option<TaskLoop>,
    board: Option<[usize; 2]>,
    guard: Vec<Expression>,
    refusals: Vec<Refusal>,
}

pub fn judge<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>, function: FuncId, options: &Options) -> Judged {
    let (program, own) = (whole.program, &whole.program[function]);
    let calls = syntax::calls_of(Node::Stmt(&own.body), function);
    let has_calls = |it: &&Site| !syntax::calls_of(Node::Stmt(&it.source.body), function).is_empty();
    let loops = sites
        .loops
        .iter()
        .filter(|it| it.function == function && it.parent.is_none())
        .filter(has_calls)
        .collect_vec();
    let mut reaching = 0;
    Node::Stmt(&own.body).each_expr(&mut |it| {
        reaching += usize::from(whole.calls.targets(it).is_some_and(|all| all.contains(&function)))
    });
    let mut others = whole.calls.callees(function).iter().filter(|&&it| it != function);
    if others.any(|&it| whole.calls.is_recursive(it) && whole.calls.reachable([it]).contains(&function))
        || calls.is_empty()
        || calls.len() < reaching
    {
        return Refusal::from(Obstacle::Unsupported("it calls itself through another function or a pointer"))
            .into();
    }
    if calls.len() == 1 && loops.is_empty() {
        return Obstacle::Chain.at(program, calls[0].0.span, "this call").into();
    }
    let effects = whole.effects(function).side_effects.iter().filter(|it| !it.kind.is_unseen());
    let effects =
        effects.map(|it| refusal::of_event(program, &Event::Effect(it.clone(), None))).collect_vec();
    if !effects.is_empty() {
        return Judged { refusals: effects, ..Judged::default() };
    }
    let body = Region::of_block(whole, function, &own.body, Inlining::Deep);
    let (counted, counters): (Vec<VarId>, Vec<Counter>) =
        copies::counters(whole, function).into_iter().unzip();
    let mut judged = loops.iter().map(|it| fork_in_loop(&body, sites, it, &counted, options)).collect_vec();
    let rows = Finder { whole, function, is_wanted: &|_, callee| callee == function }.rows();
    let is_apart = |row: &&Row| !judged.iter().flatten().any(|it| it.holds(row) && it.refusals.is_empty());
    let (rows, tree) = (rows.iter().filter(is_apart).collect_vec(), Tree::of(whole, function));
    judged.extend(rows.iter().flat_map(|it| forks_in_row(&body, it, &counted, tree.as_ref())));
    if !judged.iter().flatten().any(|it| it.refusals.is_empty()) {
        judged.extend(forks_by_induction(&body, &rows).into_iter().map(Ok));
    }
    let (forks, mut refusals) = best(judged);
    if forks.is_empty() && refusals.is_empty() {
        refusals.push(Refusal::uneditable(
            "it has no loop of calls, and no two in a row that could be moved apart",
        ));
    }
    let events = body.trace.events.iter().filter(|it| !matches!(it, Event::Leaves(..)));
    refusals.extend(events.map(|it| refusal::of_event(program, it)));
    refusals.extend(check_in(whole, [Node::Stmt(&own.body)]));
    let code = Threaded::Once(Node::Stmt(&own.body));
    refusals.extend(surroundings::refusal(whole, function, code, 0));
    let plan = written(whole, function, &forks, counters);
    let plan = plan.map_err(|why| refusals.push(Refusal::uneditable(why).and_at(program, own.span, ""))).ok();
    // What even a race check cannot overcome is told first.
    refusals.sort_by_key(|it| it.obstacle.admits_a_guess());
    let boards = forks.iter().filter_map(|it| it.board).collect();
    Judged { plan: plan.filter(|_| refusals.iter().all(|it| it.obstacle.admits_a_guess())), refusals, boards }
}

impl Fork {
    fn holds(&self, row: &Row) -> bool {
        self.looped.as_ref().is_some_and(|it| it.location.bytes.contains(&(row.span().start as usize)))
    }
}

/// The proven forks, or else the first that a race check could judge, or else why there is none.
fn best(judged: Vec<Result<Fork, Vec<Refusal>>>) -> (Vec<Fork>, Vec<Refusal>) {
    let (forks, refused): (Vec<Fork>, Vec<Vec<Refusal>>) = judged.into_iter().partition_result();
    let (proven, mut guesses): (Vec<_>, Vec<_>) = forks.into_iter().partition(|it| it.refusals.is_empty());
    guesses.truncate(1);
    match guesses.first().map(|it| it.refusals.clone()) {
        _ if !proven.is_empty() => (proven, Vec::new()),
        Some(doubts) => (guesses, doubts),
        None => (Vec::new(), refused.concat()),
    }
}

fn forks_in_row<'p>(
    body: &Region<'p>,
    row: &Row<'p>,
    counted: &[VarId],
    tree: Option<&Tree>,
) -> Vec<Result<Fork, Vec<Refusal>>> {
    let fork = |part: &Row<'p>| {
        let is_counted = |it: &Access| body.variable_of(it).is_some_and(|it| counted.contains(&it));
        let has_subtrees = tree.is_some_and(|it| it.separates(part));
        let is_in_a_subtree =
            |it: &Access| has_subtrees && part.calls().any(|call| std::ptr::eq(call.expr, it.expr));
        let (mut refusals, conditions) = part.judge(body, |it| is_counted(it) || is_in_a_subtree(it));
        let guard = test_at_entry(body, conditions);
        refusals.extend(guard.is_none().then(|| {
            let [written, touched] = [0, 1].map(|at| {
                part.calls()
                    .nth(at)
                    .and_then(|it| body.program.excerpt(it.expr.span))
                    .unwrap_or("a call".into())
            });
            Obstacle::CallsMeet(Ends { written, touched }, false).at(body.program, part.span(), "these calls")
        }));
        Fork {
            siblings: Some(part.written(body.whole)),
            guard: guard.unwrap_or_default(),
            refusals,
            ..Fork::default()
        }
    };
    let those = |admits: fn(&Obstacle) -> bool| {
        let found =
            row.parts(|it| Some(fork(it)).filter(|it| it.refusals.iter().all(|it| admits(&it.obstacle))));
        Some(found.into_iter().map(|(_, fork)| Ok(fork)).collect_vec()).filter(|it| !it.is_empty())
    };
    those(|_| false)
        .or_else(|| those(Obstacle::admits_a_guess))
        .unwrap_or_else(|| vec![Err(fork(row).refusals)])
}

/// A second try, for rows whose calls may meet by their summaries.
fn forks_by_induction<'p>(body: &Region<'p>, rows: &[&Row<'p>]) -> Vec<Fork> {
    let whole = body.whole;
    let is_plain = |part: &Row<'p>| part.only_calls(whole) && part.judge(body, |_| true).0.is_empty();
    let parts = |holds: &dyn Fn(&[Span]) -> bool| {
        let is_proven = |part: &Row<'p>| {
            (is_plain(part) && holds(&part.calls().map(|it| it.expr.span).collect_vec())).then_some(())
        };
        rows.iter().flat_map(|row| row.parts(is_proven)).map(|(part, ())| part).collect_vec()
    };
    let apart = (halves::may_have_halves(whole, body.function) && !parts(&|_| true).is_empty()).then(|| {
        halves::calls_apart(whole, body.function, |apart| !parts(&|it| apart.holds_for(it)).is_empty())
    });
    let Some(apart) = apart.flatten() else { return Vec::new() };
    let fork = |part: Row| Fork {
        siblings: Some(part.written(whole)),
        guard: apart.guard.clone(),
        ..Fork::default()
    };
    parts(&|it| apart.holds_for(it)).into_iter().map(fork).collect()
}

/// `None` unless the start of a call can tell, whichever path it then takes.
fn test_at_entry(body: &Region, mut conditions: Conditions) -> Option<Vec<Expression>> {
    conditions.require(body.trace.assumed.iter().map(|room| vec![room.clone()]).collect());
    let expander = Expander::new(body);
    expander.conjunction(&conditions.into_clauses(&[])?).filter(|_| !expander.needs_an_iteration.get())
}

fn fork_in_loop<'p>(
    body: &Region<'p>,
    sites: &Sites<'p>,
    site: &Site<'p>,
    counted: &[VarId],
    options: &Options,
) -> Result<Fork, Vec<Refusal>> {
    let (whole, program, looped) = (body.whole, body.program, site.source);
    let is_regular =
        body.trace.assumed.is_empty() && syntax::labels_in(&program[body.function].body).is_empty();
    let results = if is_regular { copies::results(body, looped) } else { Vec::new() };
    let board = is_regular.then(|| copies::board(body, looped)).flatten();
    let copied = [counted, &results, board.as_ref().map(|it| it.variable).as_slice()].concat();
    let control = Control::of(whole, looped);
    let cursor = control.as_ref().ok().and_then(Control::cursor);
    let region =
        LoopRegion::executed(whole, body.function, looped, Setup { cursor, ..Setup::plain(Inlining::Deep) });
    let judgement = judge_as_tasks(&region, &control, options, &copied);
    let Some(mut plan) = judgement.plan else { return Err(judgement.refusals) };
    let uneditable = |why: &str| vec![Refusal::uneditable(why).and_at(program, looped.span, "this loop")];
    if let Some(why) = obstacle_to_editing(whole, sites, site, plan.has_a_fallback(), false) {
        return Err(uneditable(why));
    }
    if !fits_a_taskloop(&plan) || looped.algorithm().is_some() {
        return Err([
            uneditable("its loop of calls needs more than the clauses of a `taskloop`"),
            judgement.refusals,
        ]
        .concat());
    }
    let private =
        |&it: &VarId| SharedVariable { name: program[it].name.clone(), options: vec![Sharing::Private] };
    plan.variables.extend(results.iter().map(private));
    plan.needs_main_stack = false;
    let (guard, parameters, board) = match board {
        Some(FoundBoard { guard, parameters, board, .. }) => (guard, Some(parameters), Some(board)),
        None => (Vec::new(), None, None),
    };
    let looped = Some(TaskLoop { location: locate(program, looped.span), plan, board });
    Ok(Fork { siblings: None, looped, board: parameters, guard, refusals: judgement.refusals })
}

fn fits_a_taskloop(plan: &Plan) -> bool {
    let is_a_clause = |fold: &Fold| {
        let Fold::Scalar(target, operator) = fold else { return false };
        let is_a_sum = operator.extreme().is_none()
            && matches!(target.ty, Type::Int { .. } | Type::Float { bits: ..=64 });
        is_a_sum || target.built_in && target.ty.is_integer()
    };
    !plan.is_intricate()
        && !plan.in_order
        && !plan.header.is_tallied()
        && plan.linear.is_empty()
        && plan.winners.is_empty()
        && plan.folds.iter().all(is_a_clause)
        && !plan.variables.iter().any(|it| it.options[0].keeps_last())
}

/// The error says why the function cannot be copied.
fn written(
    whole: &Whole,
    function: FuncId,
    forks: &[Fork],
    counters: Vec<Counter>,
) -> Result<Recursion, &'static str> {
    let (program, own) = (whole.program, &whole.program[function]);
    obstacle_to_copying(whole, own).map_or(Ok(()), Err)?;
    let heading =
        program.heading_of(own).ok_or("its heading has more than a result type, a name and parameters")?;
    let calls = syntax::calls_of(Node::Stmt(&own.body), function);
    let namings = calls.iter().map(|(call, _)| program.naming_in_call(call, own)).collect::<Option<Vec<_>>>();
    if calls.iter().any(|(call, _)| program.takes_a_declared_default(call, own)) {
        return Err(DECLARED_DEFAULT);
    }
    let result = calls.first().map_or(Type::Void, |(call, _)| call.ty);
    let mut has_a_plain_result =
        !matches!(result, Type::Aggregate { .. }) || program[own.unit].language != Language::Cpp;
    Node::Stmt(&own.body).each_stmt(&mut |stmt| {
        if let StmtKind::Declare(variable, initializers) = &stmt.kind {
            let takes_a_result = |it: &Expr| matches!(&it.kind, ExprKind::Assign { value, .. } if calls.iter().any(|(call, _)| std::ptr::eq(*call, &**value)));
            has_a_plain_result |= program[*variable].trivial && initializers.iter().any(takes_a_result);
        }
    });
    has_a_plain_result.then_some(()).ok_or("its result is an object that may not be assignable")?;
    let is_alone = program.functions.iter().filter(|it| it.name == own.name).count() == 1;
    if own.instantiated && !(is_alone && (heading.template.is_some() || own.record.is_some())) {
        return Err("it is a template with overloads, or with parameters that a copy could not repeat");
    }
    let in_class = |span| match program.heading_in_class(own) {
        Some(heading) => Ok((locate(program, span), heading.naming)),
        None => Err("its declaration in its class cannot be copied"),
    };
    let parameters = own.parameters.iter().map(|&it| program[it].name.clone());
    Ok(Recursion {
        name: short_name(own).to_owned(),
        definition: locate(program, own.span),
        heading,
        body: own.body.span.start as usize + 1,
        parameters: parameters.filter(|it| it != "this").collect(),
        has_a_result: result != Type::Void,
        is_a_method: own.record.is_some(),
        in_class: own.in_class.map(in_class).transpose()?,
        is_declared_elsewhere: false,
        calls: namings
            .ok_or("a macro writes one of its calls, or one gives template arguments")?
            .into_iter()
            .sorted_by_key(|it| it.list)
            .dedup()
            .collect(),
        guard: forks.iter().flat_map(|it| it.guard.clone()).unique().collect(),
        siblings: forks.iter().filter_map(|it| it.siblings.clone()).collect(),
        loops: forks.iter().filter_map(|it| it.looped.clone()).collect(),
        counters,
    })
}

fn obstacle_to_copying(whole: &Whole, own: &Function) -> Option<&'static str> {
    let program = whole.program;
    let can_be_passed_on = |&it: &VarId| {
        let parameter = &program[it];
        !parameter.name.is_empty()
            && !parameter.rvalue_reference
            && (parameter.trivial || parameter.reference)
    };
    let mut has_a_static = false;
    Node::Stmt(&own.body).each_expr(&mut |expr| {
        has_a_static |= expr
            .as_variable()
            .is_some_and(|it| program[it].owner().is_none() && own.span.contains(program[it].span))
    });
    let before = Span { start: 0, ..own.span };
    let mut has_a_text = false;
    Node::Stmt(&own.body).each_expr(&mut |it| has_a_text |= matches!(it.kind, ExprKind::Literal(_)));
    let shows_its_name =
        |name: &&str| has_a_text && program.may_name(own, own.span, name, whole.names_in_macros());
    let reasons = [
        (
            program.written_function_names().iter().any(shows_its_name),
            "it may use its own name, which a copy would not have",
        ),
        (own.enclosing.is_some(), "it is a lambda, which cannot be copied under another name"),
        (own.called_invisibly || own.variadic || own.constexpr, "it is virtual, variadic or constexpr"),
        (
            program.functions.iter().filter(|it| it.span == own.span).count() > 1 || !program.complete,
            "several units may define it, or it is a template with several instantiations",
        ),
        (program[own.span.file].system, "it is in a system header"),
        (
            !own.parameters.iter().all(can_be_passed_on),
            "a parameter has no name, or is an object that passing on would copy",
        ),
        (has_a_static, "a copy of it would make two of its static variable"),
        (
            !program.reads_the_same_again(own) || !program.has_whole_conditionals(before),
            "the preprocessor has a part in its definition",
        ),
    ];
    reasons.into_iter().find_map(|(applies, why)| applies.then_some(why))
}
