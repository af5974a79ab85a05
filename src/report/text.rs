//! Results for a terminal.

use super::{Patch, Report, counted, describe, diagnostic, pipeline, tuning, verdict_name};
use crate::facts::{LoopFacts, Reason, ScoreTerm, Verdict};
use crate::project::OpenMpSwitch;
use crate::tune::{BINDING, Survey};
use annotate_snippets::Level;
use itertools::Itertools;

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub color: bool,
    /// Show the terms of each score.
    pub explain: bool,
}

/// Every loop's verdict and reasons, then the warnings and a tally.
pub fn analysis(survey: &Survey, style: Style) -> String {
    let loops = survey.listed_loops().map(|facts| {
        let heading = format!("{}: {}", heading(survey, facts), verdict_name(facts.verdict()));
        [heading].into_iter().chain(details(survey, facts, style).iter().map(|text| indent(text))).join("\n")
    });
    let pipelines = pipeline::tables(&Report { survey, patch: None, tuning: None }, style);
    loops.chain(pipelines).chain(warnings(survey, style)).chain([tally(survey)]).join("\n") + "\n"
}

/// What the patch holds, and what to do with it.
pub fn summary(report: &Report, style: Style) -> String {
    let survey = report.survey;
    let mut lines = warnings(survey, style).chain(pipeline::tables(report, style)).collect_vec();
    if let Some(tuning) = report.tuning {
        lines.extend(tuning::lines(report, tuning, style));
    } else {
        lines.extend(report.changes().iter().map(|change| {
            format!("{}\n{}", heading(survey, survey.facts(change.at)), indent(&describe(change)))
        }));
        lines.extend(withheld(survey, style));
        lines.push(tally(survey));
    }
    lines.extend(report.patch.iter().map(|patch| next_step(report, patch)));
    lines.join("\n") + "\n"
}

/// Each reason once, under the loops that it holds back.
fn withheld(survey: &Survey, style: Style) -> Vec<String> {
    let loops = survey.withheld.iter().sorted().map(|&id| survey.facts(id)).collect_vec();
    let alike = loops.chunk_by(|first, second| first.reasons().first() == second.reasons().first());
    let told = alike.map(|loops| {
        let headings = loops.iter().map(|facts| format!("{}: left as it is", heading(survey, facts)));
        headings.chain(reasons(survey, loops[0], style).take(1).map(|why| indent(&why))).join("\n")
    });
    told.collect()
}

/// A reason that points at its own place.
pub fn complaint(survey: &Survey, reason: &Reason, is_error: bool) -> String {
    let level = if is_error { Level::Error } else { Level::Warning };
    let subject = reason.labels.first().map(|(place, _)| place);
    subject.map_or_else(
        || reason.message.clone(),
        |at| diagnostic::render(survey, level, at, reason, Style::default()),
    )
}

pub(super) fn heading(survey: &Survey, facts: &LoopFacts) -> String {
    format!("{} in {}", survey.place(&facts.location), facts.function)
}

pub(super) fn details(survey: &Survey, facts: &LoopFacts, style: Style) -> Vec<String> {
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
    reductions.chain(suspects).chain(notes).chain(reasons(survey, facts, style)).collect()
}

pub(super) fn reasons(survey: &Survey, facts: &LoopFacts, style: Style) -> impl Iterator<Item = String> {
    facts
        .reasons()
        .into_iter()
        .map(move |why| diagnostic::render(survey, Level::Note, &facts.location, &why, style))
}

pub(super) fn warnings(survey: &Survey, style: Style) -> impl Iterator<Item = String> {
    survey.analysis.warnings.iter().map(move |warning| {
        let text = diagnostic::render(survey, Level::Warning, &warning.location, &warning.reason, style);
        let fix =
            warning.fix.iter().map(|fix| format!("\n  fix at {}: {fix}", survey.place(&warning.location)));
        format!("{text}{}", fix.format(""))
    })
}

pub(super) fn tally(survey: &Survey) -> String {
    let loops = survey.listed_loops().collect_vec();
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
    let survey = report.survey;
    let (path, loops) = (patch.path.display(), counted(patch.changes.len(), "loop"));
    if patch.changes.is_empty() {
        return format!("{path} is empty.");
    }
    let build = match patch.changes.iter().map(|change| change.is_pipeline(survey)).all_equal_value() {
        Ok(false) => "compile and link with -fopenmp".to_owned(),
        Ok(true) => format!("build {}", super::pipeline::builders(survey)),
        Err(_) => format!("build with -fopenmp, and {}", super::pipeline::builders(survey)),
    };
    let quoted = |path: &std::path::Path| {
        let text = path.to_string_lossy();
        shlex::try_quote(&text).unwrap_or_default().into_owned()
    };
    let project = &survey.project;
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
    lines.extend(
        patch.build_patch().map(|file| format!("This turns OpenMP on in your build:\n{}", apply(&file))),
    );
    if let Some(OpenMpSwitch::Lines(own)) = patch.openmp {
        lines.push(format!(
            "Add -fopenmp here, and wherever else your build compiles or links:\n{}",
            indent(&own.join("\n"))
        ));
    }
    if report.tuning.is_some_and(|it| it.needs_binding) {
        lines.push(format!(
            "The speedup needs the threads bound to their cores, so run it after:\n  export {}={}",
            BINDING.0, BINDING.1
        ));
    }
    lines.join("\n")
}

pub(super) fn indent(text: &str) -> String {
    text.lines().map(|line| format!("  {line}")).join("\n")
}
