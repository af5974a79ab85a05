//! One verdict for each loop of the source, from those of every unit and instantiation that holds it.

use super::sites::{Site, Sites};
use super::threads::Judgement;
use super::threads::uninstrumented::Uninstrumented;
use super::whole::Whole;
use super::{copying, syntax};
use crate::facts::{
    Construct, Expression, Fold, HeaderForm, LoopFacts, LoopId, Plan, Provisos, Refusal, Sharing, Target,
    Verdict, locate,
};
use crate::ir::{
    BinaryOp, ExprKind, Language, Loop, LoopKind, Node, Program, Span, Stmt, StmtKind, Type, inactive,
};
use itertools::Itertools;
use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

type Copies<'a, 'p> = Vec<(&'a Site<'p>, Judgement)>;

pub fn merge<'p>(whole: &Whole<'p>, sites: &Sites<'p>, judgements: Vec<Judgement>) -> Vec<LoopFacts> {
    let program = whole.program;
    let order = |span: Span| (&program[span.file].path, span.start, std::cmp::Reverse(span.end));
    let mut by_place: BTreeMap<_, (Span, &str, Copies)> = BTreeMap::new();
    for (site, judgement) in sites.loops.iter().zip(judgements) {
        let span = site.source.span;
        by_place
            .entry(order(span))
            .or_insert((span, &program[site.function].name, Vec::new()))
            .2
            .push((site, judgement));
    }
    for (span, template) in program.units.iter().flat_map(|unit| &unit.uninstantiated_loops) {
        by_place.entry(order(*span)).or_insert((*span, template, Vec::new()));
    }
    let mut unread = HashMap::new();
    for function in program.units.iter().flat_map(|unit| &unit.unread_functions) {
        for &span in &function.loops {
            by_place.entry(order(span)).or_insert((span, &function.name, Vec::new()));
            unread.insert(span, &function.error);
        }
    }
    let places: Vec<(Span, &str, Copies)> =
        by_place.into_values().filter(|(span, ..)| !program[span.file].system).collect();
    let ids: HashMap<Span, LoopId> =
        places.iter().enumerate().map(|(at, (span, ..))| (*span, LoopId(at))).collect();
    let by_function = sites
        .loops
        .iter()
        .filter_map(|site| Some((site.function, *ids.get(&site.source.span)?)))
        .into_group_map();

    let uninstrumented = LazyCell::new(|| Uninstrumented::new(whole));
    let taken_names = whole.names_in_macros();
    let mut loops: Vec<LoopFacts> = Vec::new();
    for (span, function, copies) in &places {
        let mut facts = combine(program, LoopId(loops.len()), *span, function, copies);
        facts.taken_names = Arc::clone(taken_names);
        if let Some(error) = unread.get(span) {
            let why = format!("Clang, which the analysis reads with, rejects its function: {error}");
            facts.refusals = vec![Refusal::uneditable(why)];
            (facts.plan, facts.nest, facts.skippable) = (None, Err("it was not analysed"), None);
        }
        for (site, _) in copies {
            let (mut callees, mut inner) = (Vec::new(), Vec::new());
            site.source.repeated().for_each(|part| {
                part.walk(&mut |node| match node {
                    Node::Stmt(Stmt { kind: StmtKind::Loop(nested), .. })
                        if nested.kind != LoopKind::Implied =>
                    {
                        inner.extend(ids.get(&nested.span))
                    }
                    Node::Expr(call) if matches!(call.kind, ExprKind::Call { .. }) => {
                        callees.extend(whole.calls.targets(call).unwrap_or_default())
                    }
                    _ => {}
                });
            });
            let callees = whole.calls.reachable(callees);
            if facts.plan.is_some() && !facts.is_proven() && facts.uncheckable.is_none() {
                facts.uncheckable = uninstrumented.reached_by(site.source.repeated(), &callees);
            }
            let called = callees.iter().filter_map(|callee| by_function.get(callee)).flatten();
            facts
                .encloses
                .extend(inner.into_iter().chain(called.copied()).filter(|&id: &LoopId| id != facts.id));
            facts.parent =
                site.parent.and_then(|parent| ids.get(&parent).copied()).filter(|&parent| parent != facts.id);
            facts.marked |= site.pragmas.iter().any(|pragma| pragma.is_marker() && !pragma.vouches());
            facts.vouched |= site.pragmas.iter().any(|pragma| pragma.vouches());
            facts.wrappable &= site.source.verbatim
                && site.pragmas.iter().all(|pragma| pragma.is_marker())
                && site.constructs.is_empty()
                && !program[site.function].constexpr;
            if (facts.nest.is_ok() || matches!(facts.skippable, Some(Ok(_))))
                && let Some(why) = obstacle_to_editing(whole, sites, site, facts.nest.is_ok(), false)
            {
                facts.nest = facts.nest.and(Err(why));
                facts.skippable = facts.skippable.map(|skippable| skippable.and(Err(why)));
            }
            if let Some(why) = facts.plan.as_ref().and_then(|plan| {
                obstacle_to_editing(
                    whole,
                    sites,
                    site,
                    plan.has_a_fallback(),
                    !plan.dead_jumps.is_empty() || plan.exits.is_some(),
                )
            }) {
                facts.withhold(Refusal::uneditable(why).reason());
            }
        }
        facts.encloses = facts.encloses.into_iter().sorted().dedup().collect();
        loops.push(facts);
    }
    turn_beside_wavefronts(&mut loops, &places);
    // An inner loop comes after its parent, so its own depth is settled first.
    for (at, (_, _, copies)) in places.iter().enumerate().rev() {
        let inner = copies
            .first()
            .and_then(|(site, _)| sole_inner_loop(site.source))
            .and_then(|inner| ids.get(&inner.span));
        let deeper = inner.and_then(|inner| {
            loops[inner.0].plan.clone().filter(|_| loops[inner.0].verdict() == Verdict::Parallel)
        });
        if loops[at].is_proven()
            && let (Some(plan), Some(inner)) = (&mut loops[at].plan, deeper)
            && collapses(plan, &inner)
        {
            (plan.max_collapse, plan.simd) = (inner.max_collapse.saturating_add(1), false);
        }
    }
    loops
}

/// A falling loop would give each thread the rows that a wavefront in its function gives to another.
fn turn_beside_wavefronts(loops: &mut [LoopFacts], places: &[(Span, &str, Copies)]) {
    let function = |at: usize| (places[at].0.file, places[at].1);
    let is_swept = |it: &LoopFacts| it.plan.as_ref().is_some_and(|it| it.wavefront.is_some());
    let swept: HashSet<_> = loops.iter().positions(is_swept).map(function).collect();
    for (at, facts) in loops.iter_mut().enumerate().filter(|(at, _)| swept.contains(&function(*at))) {
        let upwards = places[at].2.iter().map(|(_, it)| &it.upwards).all_equal_value();
        if let (Some(plan), Ok(upwards)) = (facts.plan.as_mut().filter(|it| !it.simd), upwards) {
            plan.upwards = upwards.clone();
        }
    }
}

fn combine(program: &Program, id: LoopId, span: Span, function: &str, copies: &Copies) -> LoopFacts {
    let never_instantiated = || {
        Judgement::refused(Refusal::uneditable(
            "its template is never instantiated, so its types are not known",
        ))
    };
    let judgements = || copies.iter().map(|(_, judgement)| judgement);
    let mut worst = judgements()
        .min_by_key(|judgement| std::cmp::Reverse(judgement.verdict()))
        .cloned()
        .unwrap_or_else(never_instantiated);
    let plans: Option<Vec<&Plan>> = judgements().map(|judgement| judgement.plan.as_ref()).collect();
    let agreed = plans.as_ref().and_then(|plans| common_plan(plans));
    let has_unseen_copies =
        has_unseen_copies(program, span, &copies.iter().map(|(site, _)| *site).collect_vec());
    let same_nest = !has_unseen_copies && judgements().all(|judgement| judgement.nest == worst.nest);
    let nest = if same_nest { worst.nest.clone() } else { Err("its units or instantiations may differ") };
    let same_skipping = !has_unseen_copies && judgements().map(|judgement| &judgement.skippable).all_equal();
    let differing = Err("its units or instantiations may differ");
    let skippable = worst.skippable.take().map(|own| if same_skipping { own } else { differing });
    let is_swept = agreed.as_ref().is_some_and(|it| it.wavefront.is_some());
    let is_proven = worst.verdict() <= Verdict::Guarded || is_swept;
    let doubt = match (is_proven, &agreed) {
        (true, _)
            if copies.iter().any(|(site, _)| program.is_template_for_clients(&program[site.function])) =>
        {
            Some("it is in a library's header, and clients may instantiate its template with other types")
        }
        (true, _)
            if copies.first().is_some_and(|(site, _)| is_no_loop_elsewhere(program, site, copies.len())) =>
        {
            Some("another instantiation calls it with other iterators, or calls another function")
        }
        (true, None) => Some("its units or instantiations need different directives"),
        (true, _) if has_unseen_copies => Some("a file that did not parse may include it"),
        _ => None,
    };
    worst.plan = agreed.filter(|_| doubt.is_none());
    if let Some(why) = doubt.filter(|_| !is_swept) {
        worst.refusals = vec![Refusal::uneditable(why)];
    }
    worst.reductions.retain(|found| {
        judgements()
            .all(|judgement| judgement.reductions.iter().any(|other| other.variable == found.variable))
    });

    let mut notes = Vec::new();
    let units = copies.iter().map(|(site, _)| program[site.function].unit).unique().count();
    if copies.len() > 1 && copies.iter().all(|(site, _)| site.source.verbatim) {
        notes.push(format!(
            "the verdict covers {} copies or instantiations, in {units} of the database's units",
            copies.len()
        ));
    }
    if is_swept && doubt.is_none() {
        notes.push(
            "its dependences all lead onwards in both loops, so tiles of the nest can run as a wavefront"
                .to_owned(),
        );
    }
    if is_proven && judgements().any(|judgement| judgement.rests_on_whole_program) {
        notes.push("the proof uses what the whole program passes to this function; analyse again if you add a caller".to_owned());
    }
    if let Ok(Some(place)) = judgements().map(|judgement| &judgement.separable).all_equal_value() {
        notes.push(format!(
            "the statement at line {} has most of its work and no part in this: in a loop of its own, it could run in parallel",
            place.line
        ));
    }
    let tests = inactive::of_any_copy(copies.iter().filter_map(|(site, _)| site.conditions.as_ref().ok()));
    if !tests.is_empty() && worst.plan.is_some() {
        notes.push(format!(
            "an edit goes under `#if {}`, since the other branches are not proven",
            tests.join(" && ")
        ));
    }
    let awaits_streams = !copies.is_empty() && judgements().all(|it| it.awaits_streams);
    notes.extend(awaits_streams.then(|| {
        "with --random-streams, each iteration would draw other random numbers than now, and the loop could run in parallel".to_owned()
    }));
    let cpp = copies.iter().any(|(site, _)| program[program[site.function].unit].language == Language::Cpp);
    let has_a_value = copies.iter().any(|(site, _)| site.source.is_an_expression());
    let construct = if has_a_value { Construct::Algorithm } else { Construct::Loop };
    LoopFacts {
        refusals: worst.refusals,
        run_time_tests: worst.run_time_tests,
        notes,
        reductions: worst.reductions,
        suspects: worst.suspects,
        plan: worst.plan,
        wrappable: !copies.is_empty(),
        shape: worst.shape,
        nest,
        skippable,
        provisos: Provisos { of_any_edit: tests, of_rewrites: Vec::new() },
        awaits_streams,
        ..LoopFacts::new(id, construct, locate(program, span), function, cpp)
    }
}

fn is_no_loop_elsewhere(program: &Program, site: &Site, copies: usize) -> bool {
    let around = program[site.function].span;
    site.source.algorithm().is_some()
        && program.functions.iter().filter(|it| it.span == around).count() > copies
}

/// A file that did not parse may include the loop, or a library's clients may instantiate it.
pub fn has_unseen_copies(program: &Program, span: Span, copies: &[&Site]) -> bool {
    let in_header =
        !program.units.iter().any(|unit| unit.source.file_name() == program[span.file].path.file_name());
    in_header && !program.complete
        || copies.iter().map(|site| &program[site.function]).any(|it| program.is_template_for_clients(it))
}

/// Plans that differ only in their guards have one that tests them all, unless a test rests on a type.
fn common_plan(plans: &[&Plan]) -> Option<Plan> {
    let unguarded = |plan: &Plan| {
        let folds = plan.folds.iter().map(without_its_type).collect();
        Plan {
            guard: Vec::new(),
            is_right_on_one_thread: false,
            simd: false,
            reorders: false,
            work: None,
            folds,
            ..plan.clone()
        }
    };
    let shared = plans.iter().map(|plan| unguarded(plan)).all_equal_value().ok()?;
    let guard: Vec<Expression> = plans.iter().flat_map(|plan| plan.guard.clone()).unique().collect();
    let portable =
        plans.iter().all(|plan| plan.guard == guard) || !guard.iter().any(Expression::rests_on_a_type);
    portable.then(|| Plan {
        guard,
        folds: plans[0].folds.clone(),
        is_right_on_one_thread: plans.iter().all(|plan| plan.is_right_on_one_thread),
        simd: plans.iter().all(|plan| plan.simd),
        reorders: plans.iter().any(|plan| plan.reorders),
        work: plans.iter().map(|plan| plan.work.clone()).all_equal_value().ok().flatten(),
        ..shared
    })
}

/// The clause for a plain variable is the same for all the types that OpenMP combines by itself.
fn without_its_type(fold: &Fold) -> Fold {
    match fold {
        Fold::Scalar(target @ Target { stand_in: None, built_in: true, ty, .. }, operator)
            if ty.is_integer()
                || matches!(ty, Type::Float { bits: ..=64 }) && operator.extreme().is_none() =>
        {
            Fold::Scalar(Target { ty: Type::INT, ..target.clone() }, *operator)
        }
        other => other.clone(),
    }
}

pub fn obstacle_to_editing(
    whole: &Whole,
    sites: &Sites,
    site: &Site,
    guarded: bool,
    drops_jumps: bool,
) -> Option<&'static str> {
    let program = whole.program;
    let mut names_a_binding = false;
    site.source.repeated().for_each(|part| {
        part.each_expr(&mut |expr| {
            let declared = expr.as_variable().map(|variable| &program[variable]);
            names_a_binding |= declared
                .is_some_and(|declared| declared.decomposed && !site.source.span.contains(declared.span));
        });
    });
    let reasons = [
        (
            names_a_binding,
            "Clang cannot use an outer structured binding in an OpenMP loop; copy it to a variable",
        ),
        (!site.source.verbatim, "a macro writes it, so there is no line for a directive"),
        (!site.constructs.is_empty(), "it is already under an OpenMP directive"),
        (site.is_patched, "it has a parallel, restructured or perforated version already"),
        (
            sites.under_openmp.contains(&site.function),
            "existing OpenMP code calls its function, and regions are not nested",
        ),
        (site.pragmas.iter().any(|pragma| !pragma.is_marker()), "another pragma must stay next to it"),
        (site.follows_an_attribute, "an attribute must stay next to it"),
        (
            !drops_jumps && !syntax::exits(site.source).is_empty(),
            "OpenMP allows no jump out of a loop, even one that never runs",
        ),
        (program[site.function].constexpr, "a constexpr function may hold no OpenMP"),
        (
            !program.has_whole_conditionals(site.source.span),
            "a preprocessor conditional starts or ends inside it",
        ),
    ];
    reasons
        .into_iter()
        .find_map(|(applies, why)| applies.then_some(why))
        .or_else(|| guarded.then(|| copying::obstacle(whole, site.source))?)
        .or(site.conditions.clone().err())
}

/// The only statement of the body, if it is a loop whose bounds are the same each time and cannot fault.
fn sole_inner_loop(outer: &Loop) -> Option<&Loop> {
    let &[Stmt { kind: StmtKind::Loop(inner), .. }] = syntax::flattened(&outer.body).as_slice() else {
        return None;
    };
    let index = inner.step.as_ref().and_then(syntax::target)?.as_variable();
    let changed = [syntax::assigned_variables(outer), syntax::declared_variables(outer)].concat();
    let mut rectangular = [outer, inner].iter().all(|looped| looped.kind == LoopKind::For);
    for part in
        inner.init.iter().map(Node::Stmt).chain(inner.condition.iter().chain(&inner.step).map(Node::Expr))
    {
        part.each_expr(&mut |expr| {
            rectangular &= match expr.kind {
                ExprKind::Variable(variable) => Some(variable) == index || !changed.contains(&variable),
                ExprKind::Deref(_)
                | ExprKind::Call { .. }
                | ExprKind::Container(..)
                | ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => false,
                _ => true,
            };
        });
    }
    rectangular.then_some(inner)
}

/// Both loops are parallel, and the outer one's clauses do all that the inner one needs.
fn collapses(outer: &Plan, inner: &Plan) -> bool {
    let is_simple = |plan: &Plan| {
        let copies_in_only = plan
            .variables
            .iter()
            .all(|variable| matches!(variable.options[0], Sharing::Private | Sharing::Shared));
        plan.header.form == HeaderForm::Canonical
            && plan.entry.is_none()
            && !plan.is_intricate()
            && plan.linear.is_empty()
            && plan.winners.is_empty()
            && copies_in_only
    };
    let mut private = inner.variables.iter().filter(|variable| variable.options[0] == Sharing::Private);
    is_simple(outer)
        && is_simple(inner)
        && inner.guard.is_empty()
        && inner.folds.iter().all(|fold| outer.folds.contains(fold))
        && private.all(|variable| outer.variables.contains(variable))
}
