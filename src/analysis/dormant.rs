//! What `-fopenmp` wakes in a program that was built without it, beside the patch.

use super::directive::Directive;
use super::sites::{Site, Sites};
use super::syntax;
use super::threads::Judgement;
use crate::facts::{Dormant, Fold, HeaderForm, Reason, Schedules, Sharing, Verdict, locate};
use crate::ir::{FileId, Line, Node, Outline, Program, Span, StmtKind, Unit, words};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// On the one thread that there is outside a parallel region, these do nothing.
const IDLE: [&str; 9] =
    ["atomic", "barrier", "critical", "flush", "masked", "master", "ordered", "taskwait", "approx"];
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
const ADVICE: &str = "if that code is meant to run, add -fopenmp to the project's own flags";

pub fn find(program: &Program, sites: &Sites, judgements: &[Judgement]) -> Vec<Dormant> {
    let branches = program.units.iter().filter_map(|unit| {
        let message = "-fopenmp would also turn on code under `_OPENMP`, which may change the results";
        let help = format!("`pragmatist tune` builds both and compares them; or, {ADVICE}");
        let reason = reason(program, message, branch(program, unit)?, help);
        Some(Dormant { unit: unit.source.clone(), shows_in_a_run: true, reason })
    });
    directives(program, sites, judgements).into_iter().chain(branches).collect()
}

fn reason(program: &Program, message: &str, span: Span, help: String) -> Reason {
    let labels = vec![(locate(program, span), "here".to_owned())];
    Reason { code: "dormant-openmp", message: message.to_owned(), labels, help: Some(help) }
}

fn directives(program: &Program, sites: &Sites, judgements: &[Judgement]) -> Vec<Dormant> {
    let mut settled = HashSet::new();
    for (site, judgement) in sites.loops.iter().zip(judgements) {
        let is_proven =
            |directive: &Directive| site.is_patched || keeps_the_results(program, directive, site, judgement);
        let own = site.pragmas.iter().filter_map(|pragma| Directive::parse(pragma)).filter(is_proven);
        let around =
            site.constructs.iter().filter(|_| site.is_patched).map(|(directive, _)| directive.clone());
        settled.extend(own.chain(around).map(|directive| (site.function, directive.pragma.span)));
    }
    let (mut found, mut by_macros) = (Vec::new(), HashMap::new());
    for id in program.function_ids() {
        let unit = program[id].unit;
        Node::Stmt(&program[id].body).each_stmt(&mut |stmt| {
            let StmtKind::Pragma(pragma, _) = &stmt.kind else { return };
            let wakes = Directive::parse(pragma).is_some_and(|directive| match directive.parts.first() {
                Some((word, _)) => !IDLE.contains(word) && !settled.contains(&(id, pragma.span)),
                None => *by_macros.entry(unit).or_insert_with(|| may_spell_openmp(program, &program[unit])),
            });
            found.extend(wakes.then(|| {
                let message =
                    "-fopenmp would also turn on a directive that is not proven to keep the results";
                let reason = reason(program, message, pragma.span, format!("remove it; or, {ADVICE}"));
                Dormant { unit: program[unit].source.clone(), shows_in_a_run: false, reason }
            }));
        });
    }
    found
}

/// Whether a pragma that a macro or an attribute makes may be one of OpenMP.
fn may_spell_openmp(program: &Program, unit: &Unit) -> bool {
    unit.reads.iter().any(|(file, _)| {
        let outline = Outline::of(&program[*file].bytes);
        let mut lines = outline.lines.iter().filter(|line| line.pragma().is_none() && !line.includes());
        lines.any(|line| words(&line.text).contains(&"omp"))
    })
}

/// The loop is proven, and the directive has the clauses that the proof needs and no others.
fn keeps_the_results(program: &Program, directive: &Directive, site: &Site, judgement: &Judgement) -> bool {
    let Some(plan) = judgement.plan.as_ref().filter(|_| judgement.verdict() == Verdict::Parallel) else {
        return false;
    };
    let is_understood = directive.parts.iter().all(|(word, _)| UNDERSTOOD.contains(word))
        && directive.argument("default").is_none_or(|kind| matches!(kind, "shared" | "none"))
        && (plan.simd || !directive.has("simd"))
        && plan.header.form == HeaderForm::Canonical
        && plan.header.hoisted.is_none()
        && plan.entry.is_none()
        && plan.guard.is_empty()
        && !plan.needs_main_stack
        && plan.schedules() != Schedules::Blocks
        && plan.linear.is_empty()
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
    let is_plain = |fold: &Fold| matches!(fold, Fold::Scalar(target, _) if target.stand_in.is_none());
    is_understood
        && has_its_copies
        && directive.listed(&copies).iter().all(is_planned)
        && plan.folds.iter().all(is_plain)
        && has_its_reductions(directive, judgement, plan.folds.len())
}

/// Sums, products and bitwise ones alone: OpenMP's `min` and `max` may pick another NaN or zero.
fn has_its_reductions(directive: &Directive, judgement: &Judgement, count: usize) -> bool {
    let clauses = directive.parts.iter().filter(|(word, _)| *word == "reduction");
    let lists = clauses.map(|(_, inside)| inside.split_once(':').unwrap_or(("", inside)));
    let written =
        lists.flat_map(|(operator, names)| names.split(',').map(move |name| (operator.trim(), name.trim())));
    let proven = judgement.reductions.iter().filter(|it| matches!(it.operator, "+" | "*" | "&" | "|" | "^"));
    let proven = proven.map(|it| (it.operator, it.variable.as_str())).sorted().collect_vec();
    proven.len() == count && written.sorted().eq(proven)
}

/// The first use of `_OPENMP` that does more than choose directives or include `omp.h`.
fn branch(program: &Program, unit: &Unit) -> Option<Span> {
    const NAME: &str = "_OPENMP";
    let is_idle = |line: &Line| match line.directive() {
        Some(("include", header)) => header.trim_matches(['<', '>', '"']) == "omp.h",
        Some((name, _)) => {
            name.starts_with("if") || name.starts_with("el") || matches!(name, "endif" | "pragma" | "error")
        }
        None => false,
    };
    let mentions = |file: &FileId| program[*file].bytes.windows(NAME.len()).any(|it| it == NAME.as_bytes());
    unit.reads.iter().filter(|(file, _)| mentions(file)).find_map(|(file, skipped)| {
        let outline = Outline::of(&program[*file].bytes);
        let tests = outline
            .choices()
            .filter(|it| outline.is_reached(it, skipped) && outline.tested(it).contains(&NAME));
        let busy = tests.map(|it| &outline.lines[it.lines()]).filter(|lines| !lines.iter().all(is_idle));
        let values = outline
            .lines
            .iter()
            .filter(|line| !is_idle(line) && !line.is_skipped(skipped) && words(&line.text).contains(&NAME));
        let line = busy.filter_map(<[Line]>::first).chain(values).next()?;
        Some(Span { file: *file, start: line.bytes.start as u32, end: line.bytes.end as u32 })
    })
}
