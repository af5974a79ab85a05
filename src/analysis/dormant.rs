//! What `-fopenmp` wakes in a program that was built without it, beside the patch.

use super::idle::Idleness;
use super::sites::{Site, Sites};
use super::threads::Judgement;
use super::whole::Whole;
use super::{clauses, syntax};
use crate::facts::{Dormant, Fold, HeaderForm, Reason, Schedules, Sharing, Verdict, locate};
use crate::ir::{Directive, Mark, Node, Program, Span, StmtKind, Unit};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// The words of a directive that are checked against a proof, or that change no result.
const UNDERSTOOD: [&str; 13] = [
    "if",
    "parallel",
    "for",
    "simd",
    "private",
    "firstprivate",
    "lastprivate",
    "reduction",
    "shared",
    "default",
    "schedule",
    "num_threads",
    "proc_bind",
];
pub const ADVICE: &str = "if that code is meant to run, add -fopenmp to the project's own flags";

pub fn find(whole: &Whole, sites: &Sites, judgements: &[Judgement], exact: bool) -> Vec<Dormant> {
    let program = whole.program;
    let rounding_is_free = !exact && whole.used_thread_state().is_empty();
    let marked = program.units.iter().flat_map(|unit| {
        unit.marks.iter().filter_map(move |&(mark, span)| match mark {
            Mark::EigenDirective if rounding_is_free => None,
            Mark::DeclarativeDirective
            | Mark::VendorDirective
            | Mark::EigenDirective
            | Mark::UnseenDirective => Some(of_directive(program, unit, span)),
            Mark::VendorBranch => Some(of_branch(program, unit, span, &unit.openmp_macros.join("` or `"))),
            Mark::WeakRuntimeName => {
                Some(of_code(program, unit, span, "a test of a weak name of its runtime"))
            }
            Mark::AssemblySetsMode
            | Mark::AssemblyReadsFlags
            | Mark::BorrowingPointer
            | Mark::UnseenTarget
            | Mark::VendorCall
            | Mark::TakenName
            | Mark::UninstantiatedApprox => None,
        })
    });
    let branches = program.units.iter().filter_map(|unit| {
        let mut names = unit.openmp_macros.iter();
        names.find_map(|name| Some(of_branch(program, unit, program.busy_branch(unit, name)?, name)))
    });
    directives(whole, sites, judgements).into_iter().chain(marked).chain(branches).collect()
}

fn of_directive(program: &Program, unit: &Unit, span: Span) -> Dormant {
    let message = "-fopenmp would also turn on a directive that is not proven to keep the results";
    let reason = reason(program, message, span, format!("remove it; or, {ADVICE}"));
    Dormant { unit: unit.source.clone(), shows_in_a_run: false, reason }
}

fn of_branch(program: &Program, unit: &Unit, span: Span, name: &str) -> Dormant {
    of_code(program, unit, span, &format!("`{name}`"))
}

fn of_code(program: &Program, unit: &Unit, span: Span, test: &str) -> Dormant {
    let message = &format!("-fopenmp would also turn on code under {test}, which may change the results");
    let help = format!("`pragmatist tune` builds both and compares them; or, {ADVICE}");
    Dormant { unit: unit.source.clone(), shows_in_a_run: true, reason: reason(program, message, span, help) }
}

fn reason(program: &Program, message: &str, span: Span, help: String) -> Reason {
    let file = &program[span.file];
    let (message, labels) = match file.system {
        true => (format!("in {}, {message}", file.path.display()), Vec::new()),
        false => (message.to_owned(), vec![(locate(program, span), "here".to_owned())]),
    };
    Reason { code: "dormant-openmp", message, labels, help: Some(help) }
}

fn directives(whole: &Whole, sites: &Sites, judgements: &[Judgement]) -> Vec<Dormant> {
    let (program, idleness) = (whole.program, Idleness::new(whole));
    let mut settled = HashSet::new();
    for (site, judgement) in sites.loops.iter().zip(judgements) {
        let is_proven = |directive: &Directive| {
            site.is_patched
                || only_starts_a_team(directive, site)
                || keeps_the_results(program, directive, site, judgement)
        };
        let own = site.pragmas.iter().filter_map(|pragma| Directive::parse(pragma)).filter(is_proven);
        let around =
            site.constructs.iter().filter(|_| site.is_patched).map(|(directive, _)| directive.clone());
        settled.extend(own.chain(around).map(|directive| (site.function, directive.pragma.span)));
    }
    let (mut found, mut by_macros) = (Vec::new(), HashMap::new());
    for id in program.function_ids() {
        let unit = program[id].unit;
        Node::Stmt(&program[id].body).each_stmt(&mut |stmt| {
            let StmtKind::Pragma(pragma, body) = &stmt.kind else { return };
            let wakes = Directive::parse(pragma).is_some_and(|directive| match directive.parts.first() {
                Some(_) => !settled.contains(&(id, pragma.span)) && !idleness.holds(id, &directive, body),
                None => *by_macros.entry(unit).or_insert_with(|| program.may_spell_openmp(&program[unit])),
            });
            found.extend(wakes.then(|| of_directive(program, &program[unit], pragma.span)));
        });
    }
    found
}

/// A bare `parallel` directly above the `for` that shares the loop out, and that is judged by itself.
fn only_starts_a_team(directive: &Directive, site: &Site) -> bool {
    let [first, second] = site.pragmas[..] else { return false };
    let shares = Directive::parse(second).is_some_and(|it| matches!(it.parts.first(), Some(("for", _))));
    shares && first.span == directive.pragma.span && matches!(directive.parts[..], [("parallel", _)])
}

/// The loop is proven, and the directive has the clauses that the proof needs and no others.
fn keeps_the_results(program: &Program, directive: &Directive, site: &Site, judgement: &Judgement) -> bool {
    let Some(plan) = judgement.plan.as_ref().filter(|_| judgement.verdict() == Verdict::Parallel) else {
        return false;
    };
    let is_understood = directive.parts.iter().all(|(word, _)| UNDERSTOOD.contains(word))
        && (directive.has("for") || directive.has("simd") && !directive.has("parallel"))
        && clauses::are_harmless(program, site, directive, plan.schedules())
        && (plan.simd || !directive.has("simd"))
        && plan.header.form == HeaderForm::Canonical
        && plan.header.hoisted.is_none()
        && plan.header.not_empty.is_none()
        && plan.entry.is_none()
        && plan.guard.is_empty()
        && !plan.needs_main_stack
        && plan.schedules() != Schedules::Blocks
        && plan.linear.is_empty()
        && !plan.is_intricate()
        && plan.winners.is_empty();
    let index = site.source.step.as_ref().and_then(syntax::target).and_then(|it| it.as_variable());
    let index = index.map(|index| program[index].name.as_str());
    let copies = ["private", "firstprivate", "lastprivate"];
    let has = |clause, name: &str| directive.listed(&[clause]).contains(&name);
    let has_its_copies = plan.variables.iter().all(|variable| match variable.options.first() {
        Some(Sharing::Shared) => !has("private", &variable.name) && !has("lastprivate", &variable.name),
        Some(Sharing::Private) => copies.iter().any(|clause| has(clause, &variable.name)),
        Some(Sharing::Lastprivate) => has("lastprivate", &variable.name),
        _ => false,
    });
    let is_planned = |name: &&str| Some(*name) == index || plan.variables.iter().any(|it| it.name == *name);
    let is_plain = |fold: &Fold| matches!(fold, Fold::Scalar(target, _) if target.stand_in.is_none() && target.ty.fits_an_atomic());
    is_understood
        && has_its_copies
        && directive.listed(&copies).iter().all(is_planned)
        && plan.folds.iter().all(is_plain)
        && has_its_reductions(directive, judgement, plan.folds.len())
}

/// Sums, products and bitwise ones alone: OpenMP's `min` and `max` may pick another NaN or zero.
fn has_its_reductions(directive: &Directive, judgement: &Judgement, count: usize) -> bool {
    let proven = judgement.reductions.iter().filter(|it| matches!(it.operator, "+" | "*" | "&" | "|" | "^"));
    let proven = proven.map(|it| (it.operator, it.variable.as_str())).sorted().collect_vec();
    proven.len() == count && directive.reductions().sorted().eq(proven)
}
