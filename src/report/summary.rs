//! What a command that writes a patch prints. A tuning fits one screen: the result, the changes, and what stands in the way.

use super::diagnostic::{Style, reasons};
use super::{Report, advice, counted, describe, heading, indent, pipeline, projection, text, tuning};
use crate::codebase::Codebase;
use crate::store::REPORT_HTML;
use crate::tune::{HotLoop, LoopOutcome, Tuning};
use itertools::Itertools;

const MOST_CHANGES: usize = 5;
const MOST_OBSTACLES: usize = 3;
const MOST_LEFT: usize = 3;

pub fn summary(report: &Report, style: Style) -> String {
    let codebase = report.codebase;
    let next_step = report.patch.iter().map(|patch| text::next_step(report, patch));
    let others = text::warnings(codebase, style).chain(pipeline::tables(report, style));
    let lines = match report.tuning {
        Some(results) => {
            let result = [tuning::conclusion(codebase, results)].into_iter().chain(next_step).join("\n");
            let parts = [result].into_iter().chain(loops(report, results)).chain(others);
            return parts.chain([remarks(report, results)]).join("\n\n") + "\n";
        }
        None => {
            let changes = (report.changes().iter())
                .map(|it| format!("{}\n{}", heading(codebase, codebase.facts(it.at)), indent(&describe(it))));
            others
                .chain(changes)
                .chain(withheld(codebase, style))
                .chain([text::tally(codebase)])
                .chain(next_step)
        }
    };
    { lines }.join("\n") + "\n"
}

fn loops(report: &Report, results: &Tuning) -> Vec<String> {
    let by_share = || results.hot_loops.iter().sorted_by(|a, b| b.share.total_cmp(&a.share));
    let row = |hot: &HotLoop, what: String| {
        format!(
            "{:3.0}%  {}: {what}",
            100.0 * hot.share,
            heading(report.codebase, report.codebase.facts(hot.id))
        )
    };
    let changed = by_share().filter(|hot| matches!(hot.outcome, LoopOutcome::Chosen(_)));
    let changed = changed.map(|hot| row(hot, tuning::gain(report, hot))).collect();
    let is_left = |hot: &&HotLoop| {
        use LoopOutcome::{NoGain, NotRequested, NotTried, Outweighed, Rejected, TooBulky, TooFine};
        let holds_a_change = |id| report.change_at(id).is_some();
        matches!(
            hot.outcome,
            Rejected(_) | NoGain(_) | Outweighed(_) | TooBulky(_) | TooFine(_) | NotRequested | NotTried
        ) && !report.codebase.facts(hot.id).encloses.iter().copied().any(holds_a_change)
    };
    let left =
        by_share().filter(is_left).sorted_by_key(|hot| !matches!(hot.outcome, LoopOutcome::Rejected(_)));
    let left = left
        .map(|hot| row(hot, tuning::loop_outcome(report, hot).trim_start_matches("left: ").to_owned()))
        .collect();
    let blocked = advice::costliest(report).iter().map(|it| text::obstacle(report, it)).collect();
    let parts = [
        ("Changed, with each one's share of the original's time", changed, MOST_CHANGES),
        ("In the way", blocked, MOST_OBSTACLES),
        ("Safe, but not taken", left, MOST_LEFT),
    ];
    parts.into_iter().filter_map(|(title, rows, most)| section(title, rows, most)).collect()
}

fn section(title: &str, mut rows: Vec<String>, most: usize) -> Option<String> {
    let more = rows.len().saturating_sub(most);
    rows.truncate(most);
    rows.extend((more > 0).then(|| format!("      and {more} more")));
    (!rows.is_empty()).then(|| format!("{title}:\n{}", rows.join("\n")))
}

fn remarks(report: &Report, results: &Tuning) -> String {
    let page = report.patch.as_ref().map(|it| it.path.with_file_name(REPORT_HTML));
    let rest = page.map(|it| {
        let loops = counted(results.hot_loops.len(), "hot loop");
        format!(
            "{} has the rest on {loops}. `pragmatist explain CODE` has an example for a reason.",
            it.display()
        )
    });
    (results.approximated.iter().map(tuning::front))
        .chain(results.notes.iter().map(|note| format!("note: {note}")))
        .chain(projection::sentence(report, results))
        .chain([tuning::effort(results)])
        .chain(rest)
        .join("\n")
}

/// Each reason once, under the loops that it holds back.
fn withheld(codebase: &Codebase, style: Style) -> Vec<String> {
    let loops = codebase.withheld.iter().sorted().map(|&id| codebase.facts(id)).collect_vec();
    let alike = loops.chunk_by(|first, second| first.reasons().first() == second.reasons().first());
    let told = alike.map(|loops| {
        let headings = loops.iter().map(|facts| format!("{}: left as it is", heading(codebase, facts)));
        headings.chain(reasons(codebase, loops[0], style).take(1).map(|why| indent(&why))).join("\n")
    });
    told.collect()
}
