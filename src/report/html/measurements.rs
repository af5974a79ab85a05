//! The parts of the page that only a tuning has.

use super::chart::{Chart, Dot};
use super::{Report, bar, escape, link, verdict};
use crate::report::projection;
use crate::report::tuning::{accuracy, conclusion, effort, loop_outcome};
use crate::tune::{Conclusion, LoopOutcome, Tuning};
use itertools::Itertools;

const MOST_HOT_LOOPS: usize = 25;

pub fn headline(report: &Report, tuning: &Tuning) -> String {
    let figure = match &tuning.conclusion {
        Conclusion::Faster(whole) => format!("{:.2}× faster", whole.estimate),
        Conclusion::LoopsFaster { loops, .. } => format!("Loops {loops:.2}× faster"),
        _ => "No gain".to_owned(),
    };
    let notes = tuning.notes.iter().chain(&tuning.masks).map(|note| format!("<li>{}", escape(note))).join("");
    let sentences = [conclusion(report.codebase, tuning)]
        .into_iter()
        .chain(tuning.approximated.iter().map(accuracy))
        .chain(projection::sentence(report, tuning))
        .chain([effort(tuning)]);
    format!("<p class=figure>{figure}<p class=prose>{}<ul>{notes}</ul>\n", escape(&{ sentences }.join("\n")))
}

pub fn profile(report: &Report, tuning: &Tuning) -> String {
    let shown = tuning.hot_loops.iter().filter(|hot| !matches!(hot.outcome, LoopOutcome::Displaced(_)));
    let rows = shown.sorted_by(|a, b| b.share.total_cmp(&a.share)).take(MOST_HOT_LOOPS).map(|hot| {
        let facts = report.codebase.facts(hot.id);
        let (link, outcome) = (link(report.codebase, facts), loop_outcome(report, hot));
        format!(
            "<tr><td>{}<td>{link}<td>{}<td class=prose>{}\n",
            bar(hot.share),
            verdict(facts),
            escape(&outcome)
        )
    });
    let rows: String = rows.collect();
    if rows.is_empty() {
        return rows;
    }
    format!(
        "<table><tr><th>of the original, inner loops included<th>loop<th>verdict<th>outcome\n{rows}</table>\n"
    )
}

pub fn charts(report: &Report, tuning: &Tuning) -> String {
    format!(
        "<div class=charts>{}</div>\n",
        [progress(report, tuning), scaling(tuning), front(tuning)].map(|it| it.draw()).concat()
    )
}

fn progress(report: &Report, tuning: &Tuning) -> Chart<'static> {
    let hottest =
        tuning.hot_loops.iter().filter(|hot| tuning.trials.iter().any(|trial| trial.nest == hot.id));
    let nest = hottest.max_by(|a, b| a.share.total_cmp(&b.share)).map(|hot| hot.id);
    let (mut dots, mut line, mut best) = (Vec::new(), Vec::new(), 0f64);
    for (number, trial) in
        (1..).map(f64::from).zip(tuning.trials.iter().filter(|it| nest.is_none_or(|nest| it.nest == nest)))
    {
        let (speedup, place) =
            (trial.speedup.unwrap_or(0.0), report.codebase.place(&report.codebase.facts(trial.at).location));
        dots.push(Dot {
            at: (number, speedup),
            stands_out: speedup > best,
            label: format!("{place} {}", trial.directive),
        });
        line.extend((!line.is_empty()).then_some((number, best)));
        best = best.max(speedup);
        line.push((number, best));
    }
    let caption = "Each trial of the costliest nest, and the best so far. A rejected one is at zero.";
    Chart { title: "The search", caption, across: "trial", counts: true, dots, line }
}

fn scaling(tuning: &Tuning) -> Chart<'static> {
    let line = tuning.scaling.iter().map(|&(threads, speedup)| (threads as f64, speedup)).collect_vec();
    let dots = line.iter().map(|&at| Dot { at, stands_out: true, label: format!("on {}", at.0) }).collect();
    let caption =
        "The patch over the original. The last point is the confirmed one; the others are single runs.";
    Chart { title: "Speed against threads", caption, across: "threads", counts: true, dots, line }
}

fn front(tuning: &Tuning) -> Chart<'static> {
    let dots = tuning.approximated.iter().flat_map(|all| {
        all.front.iter().map(|it| Dot {
            at: (100.0 * it.error, it.speedup),
            stands_out: all.is_optimal(it),
            label: it.directive.clone(),
        })
    });
    let dots = dots.collect_vec();
    let line = dots
        .iter()
        .filter(|dot| dot.stands_out)
        .map(|dot| dot.at)
        .sorted_by(|a, b| a.0.total_cmp(&b.0))
        .collect();
    let caption = "Each perforated run. No run is both faster and nearer than those on the line.";
    Chart { title: "Speed against error", caption, across: "error, %", counts: false, dots, line }
}
