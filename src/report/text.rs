//! Results for a terminal.

use super::diagnostic::{self, Style, reasons};
use super::{Patch, Report, advice, counted, heading, indent, pipeline, verdict_name};
use crate::codebase::Codebase;
use crate::facts::{LoopFacts, Reason, ScoreTerm, Verdict};
use crate::patch::added_lines;
use crate::project::OpenMpSwitch;
use crate::store::SMALL_PATCH;
use crate::transform::repaired;
use crate::tune::BINDING;
use annotate_snippets::Level;
use itertools::Itertools;
use std::cmp::Reverse;

/// With more loops than this, an overview stands for them.
const FEW_LOOPS: usize = 100;
const MOST_CODES: usize = 6;
const MOST_PLACES: usize = 2;
const MOST_FURTHER_REASONS: usize = 2;

/// Every loop's verdict and reasons, then the warnings and a tally.
pub fn analysis(codebase: &Codebase, style: Style) -> String {
    let report = Report { codebase, patch: None, tuning: None };
    let is_long = !style.lists_all && codebase.listed().count() > FEW_LOOPS;
    let loops = codebase.listed().filter(|_| !is_long).map(|facts| {
        let heading = format!("{}: {}", heading(codebase, facts), verdict_name(facts.verdict()));
        [heading]
            .into_iter()
            .chain(details(codebase, facts, style).iter().map(|text| indent(text)))
            .join("\n")
    });
    let (pipelines, overview) = (pipeline::tables(&report, style), is_long.then(|| overview(&report)));
    loops
        .chain(pipelines)
        .chain(warnings(codebase, style))
        .chain(overview.into_iter().flatten())
        .chain([tally(codebase)])
        .join("\n")
        + "\n"
}

/// The commonest reasons, and the costliest refused loops.
fn overview(report: &Report) -> Vec<String> {
    let refused = report.codebase.listed().filter(|it| !it.is_proven() && !it.has_proven_tasks());
    let counts = refused.filter_map(|it| Some(it.reasons().first()?.code)).counts();
    let commonest =
        counts.into_iter().sorted_by_key(|&(code, count)| (Reverse(count), code)).take(MOST_CODES);
    let codes = commonest.map(|(code, count)| format!("{count:6}  {code}")).join("\n");
    let blocked = advice::costliest(report).iter().map(|it| obstacle(report, it)).join("\n");
    let parts =
        [("The commonest reasons", codes), ("The costliest refused loops, by the cost model", blocked)];
    let parts =
        parts.into_iter().filter(|it| !it.1.is_empty()).map(|(title, rows)| format!("{title}:\n{rows}\n"));
    parts.chain(["--all lists every loop, and `pragmatist explain CODE` explains a reason.".into()]).collect()
}

pub(super) fn obstacle(report: &Report, blocked: &advice::Blocked) -> String {
    let (codebase, facts) = (report.codebase, blocked.facts);
    let share = blocked.share.map_or("    ".to_owned(), |it| format!("{:3.0}%", 100.0 * it));
    let reasons = facts.reasons();
    let cause = reasons.first().map(|it| with_its_places(codebase, it));
    // One that the same advice removes is no news.
    let others =
        reasons.iter().unique_by(|it| (it.code, &it.help)).skip(1).take(MOST_FURTHER_REASONS).map(|it| {
            // No advice frees it while the first reason stands.
            let help = it.help.as_ref().filter(|_| reasons[0].help.is_some()).map(|help| format!(": {help}"));
            format!("Also, {}{}.", with_its_places(codebase, it), help.unwrap_or_default())
        });
    let remedy = blocked.remedy(report).map(|it| format!("To free it, {it}.")).into_iter().chain(others);
    let gain = blocked.gain(report).map(|it| format!("Freed, it could bring the whole run to {it:.2}x."));
    let lines = cause.into_iter().chain(remedy).chain(gain).map(|it| format!("\n      {it}")).join("");
    format!("{share}  {}{lines}", heading(codebase, facts))
}

fn with_its_places(codebase: &Codebase, reason: &Reason) -> String {
    let alike = reason.labels.iter().take_while(|it| it.1 == reason.labels[0].1);
    let places = alike.map(|(at, _)| codebase.place(at)).unique().take(MOST_PLACES).join(" and ");
    format!("{}{}{places} [{}]", reason.message, if places.is_empty() { "" } else { ", at " }, reason.code)
}

/// A reason that points at its own place.
pub fn complaint(codebase: &Codebase, reason: &Reason, is_error: bool) -> String {
    let level = if is_error { Level::Error } else { Level::Warning };
    let subject = reason.labels.first().map(|(place, _)| place);
    subject.map_or_else(
        || reason.message.clone(),
        |at| diagnostic::render(codebase, level, at, reason, Style::default()),
    )
}

pub(super) fn details(codebase: &Codebase, facts: &LoopFacts, style: Style) -> Vec<String> {
    let score = |total: i32, terms: &[ScoreTerm]| {
        let terms = terms.iter().map(|term| format!("\n  {:+3} {}", term.points, term.why));
        if style.explain { format!(", score {total}{}", terms.format("")) } else { String::new() }
    };
    let reductions = facts.reductions.iter().map(|found| {
        let order = if found.reorders { ", reorders floating-point work" } else { "" };
        let score = score(found.score, &found.terms);
        format!("reduction: {} ({}){order}{score}", found.variable, found.operator)
    });
    let suspects = facts.suspects.iter().filter(|_| style.explain);
    let suspects = suspects.map(|it| format!("{}: {}{}", it.kind, it.variable, score(it.score, &it.terms)));
    let notes = facts.notes.iter().map(|note| format!("note: {note}"));
    reductions.chain(suspects).chain(notes).chain(reasons(codebase, facts, style)).collect()
}

pub(super) fn warnings(codebase: &Codebase, style: Style) -> impl Iterator<Item = String> {
    codebase.analysis.warnings.iter().map(move |warning| {
        let text = diagnostic::render(codebase, Level::Warning, &warning.location, &warning.reason, style);
        let fix = warning
            .fix
            .iter()
            .map(repaired)
            .map(|fix| format!("\n  fix at {}: {fix}", codebase.place(&warning.location)));
        format!("{text}{}", fix.format(""))
    })
}

pub(super) fn tally(codebase: &Codebase) -> String {
    let loops = codebase.listed().filter(|it| it.construct.is_a_loop()).collect_vec();
    let counts = [Verdict::Parallel, Verdict::Guarded, Verdict::Unknown, Verdict::Serial].map(|verdict| {
        format!(
            "{} {}",
            loops.iter().filter(|facts| facts.verdict() == verdict).count(),
            verdict_name(verdict)
        )
    });
    format!("{}: {}", counted(loops.len(), "loop"), counts.join(", "))
}

pub(super) fn next_step(report: &Report, patch: &Patch) -> String {
    let codebase = report.codebase;
    let are_loops = patch.changes.iter().all(|it| codebase.facts(it.at).construct.is_a_loop());
    let (path, loops) =
        (patch.path.display(), counted(patch.changes.len(), if are_loops { "loop" } else { "place" }));
    if patch.changes.is_empty() {
        return format!("{path} is empty.");
    }
    let build = match patch.changes.iter().map(|change| change.is_pipeline(codebase)).all_equal_value() {
        Ok(false) => "compile and link with -fopenmp".to_owned(),
        Ok(true) => format!("build {}", super::pipeline::builders(codebase)),
        Err(_) => format!("build with -fopenmp, and {}", super::pipeline::builders(codebase)),
    };
    let quoted = |path: &std::path::Path| {
        let text = path.to_string_lossy();
        shlex::try_quote(&text).unwrap_or_default().into_owned()
    };
    let project = &codebase.project;
    let folder = if project.root == project.current {
        String::new()
    } else {
        format!(" -d {}", quoted(&project.root))
    };
    let apply = |file: &std::path::Path| format!("  patch -p1{folder} < {}", quoted(file));
    let mut lines = match patch.applied {
        true => vec![format!("Changed {loops} in the sources, as {path} shows.\nNow {build}.")],
        false => vec![format!("{path} changes {loops}. Apply it, then {build}:"), apply(patch.path)],
    };
    if let Some(small) = report.tuning.and_then(|it| it.small.as_ref()) {
        let [few, many] = [&small.changes, patch.changes].map(|it| added_lines(codebase, it));
        lines.push(format!(
            "For {:.2}x with {} in place of {many}, apply only this one:\n{}",
            small.speedup.estimate,
            counted(few, "added line"),
            apply(&patch.path.with_file_name(SMALL_PATCH))
        ));
    }
    lines.extend(
        patch.build_patch().map(|file| format!("This turns OpenMP on in your build:\n{}", apply(&file))),
    );
    match patch.openmp {
        Some(OpenMpSwitch::Lines(own)) => lines.push(format!(
            "Add -fopenmp to each line of your build that compiles or links, such as:\n{}",
            indent(&own.join("\n"))
        )),
        Some(OpenMpSwitch::Command(command)) => lines.push(format!("This builds it:\n  {command}")),
        _ => {}
    }
    if report.tuning.is_some_and(|it| it.needs_binding) {
        lines.push(format!(
            "The speedup needs the threads bound to their cores, so run it after:\n  export {}={}",
            BINDING.0, BINDING.1
        ));
    }
    lines.join("\n")
}
