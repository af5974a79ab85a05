//! SPar regions, as a table.

use super::{Report, Style, counted, diagnostic, indent};
use crate::codebase::Codebase;
use crate::facts::{Cost, Pipeline, bottleneck};
use crate::tune::Measured;
use annotate_snippets::Level;
use itertools::Itertools;

const ORDER: &str =
    "SPar's own compiler needs -spar_ordered here, since a stage with state follows a replicated one";

/// How to build a patch that sets replicas. Tuning may have replicated any stage that is free.
pub fn builders(codebase: &Codebase) -> String {
    let needs_order = |pipeline: &Pipeline| {
        let mut replicated = pipeline.clone();
        replicated.stages.iter_mut().filter(|stage| stage.is_free).for_each(|stage| stage.replicas = 2);
        replicated.needs_order()
    };
    let option = if codebase.analysis.pipelines.iter().any(needs_order) { " and -spar_ordered" } else { "" };
    format!("with SPar{option}, or with `pragmatist lower` and -ltbb")
}

pub fn with_measurements<'a>(
    report: &Report<'a>,
) -> impl Iterator<Item = (&'a Pipeline, Option<&'a Measured>)> {
    let all = report.tuning.map_or(&[][..], |tuning| &tuning.pipelines);
    report
        .codebase
        .analysis
        .pipelines
        .iter()
        .enumerate()
        .map(|(at, it)| (it, all.iter().find(|measured| measured.pipeline == at)))
}

/// The slowest part, of which the source is 0, and the speedup that it allows.
pub fn prediction(codebase: &Codebase, pipeline: &Pipeline) -> (usize, f64) {
    bottleneck(&pipeline.parts(), if pipeline.carried.is_some() { codebase.analysis.threads } else { 1 })
}

pub fn tables(report: &Report, style: Style) -> Vec<String> {
    let codebase = report.codebase;
    let table = |(pipeline, measured): (&Pipeline, Option<&Measured>)| {
        let (slowest, speedup) = prediction(codebase, pipeline);
        let total = measured.map(|it| it.source_seconds + it.stage_seconds.iter().sum::<f64>());
        let row = |part: usize, name: String, cost: Cost, replicas: usize| {
            let seconds = measured
                .map(|it| part.checked_sub(1).map_or(it.source_seconds, |stage| it.stage_seconds[stage]));
            let share = seconds
                .zip(total)
                .map(|(seconds, total)| format!("measured {:.1}%", 100.0 * seconds / total));
            let tuned = measured
                .and_then(|it| it.replicas.get(part.checked_sub(1)?))
                .map(|count| format!("tuned to {count}"));
            let marks =
                [cost.is_guess.then_some("rests on a default"), (part == slowest).then_some("bottleneck")];
            let remarks = share
                .into_iter()
                .chain(tuned)
                .chain(marks.into_iter().flatten().map(str::to_owned))
                .join(", ");
            format!(
                "  {name:<12}{:>12}{:>7.1}%{replicas:>10}  {remarks}",
                cost.units,
                100.0 * pipeline.share(cost)
            )
            .trim_end()
            .to_owned()
        };
        let (place, threads) =
            (codebase.place(&pipeline.location), counted(codebase.analysis.threads, "thread"));
        let mut lines = vec![
            format!("{place} in {}: pipeline, predicted {speedup:.2}x on {threads}", pipeline.function),
            format!("  {:<12}{:>12}{:>8}{:>10}", "", "cost", "share", "replicas"),
            row(0, "source".into(), pipeline.source_cost, 1),
        ];
        let stages = pipeline.stages.iter();
        lines.extend(
            stages
                .clone()
                .zip(1..)
                .map(|(it, part)| row(part, format!("line {}", it.location.line), it.cost, it.replicas)),
        );
        lines.extend(pipeline.needs_order().then(|| format!("  {ORDER}")));
        let states = stages.filter_map(|stage| {
            Some(diagnostic::render(codebase, Level::Note, &stage.location, stage.state.as_ref()?, style))
        });
        lines.into_iter().chain(states.map(|note| indent(&note))).join("\n")
    };
    with_measurements(report).map(table).collect()
}
