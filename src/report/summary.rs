//! What a command that writes a patch prints. A tuning fits one screen: the result, the changes, and what stands in the way.

use super::diagnostic::{Style, reasons};
use super::{Report, advice, describe, heading, indent, pipeline, projection, text, tuning};
use crate::codebase::Codebase;
use crate::store::REPORT_HTML;
use crate::tune::{HotLoop, LoopOutcome, Tuning};
use itertools::Itertools;

const SCREEN_LINES: usize = 40;
const SCREEN_COLUMNS: usize = 120;
/// The most changes, obstacles and loops not taken. The first that fits the screen is used.
const ROWS: [[usize; 3]; 4] = [[5, 3, 3], [4, 3, 1], [3, 2, 1], [2, 1, 1]];
const MOST_MASKS: usize = 2;
const LONGEST_MASK: usize = 150;

pub fn summary(report: &Report, style: Style) -> String {
    let codebase = report.codebase;
    let next_step = report.patch.iter().map(|patch| text::next_step(report, patch));
    let others = text::warnings(codebase, style).chain(pipeline::tables(report, style));
    let Some(results) = report.tuning else {
        let changes = (report.changes().iter())
            .map(|it| format!("{}\n{}", heading(codebase, codebase.facts(it.at)), indent(&describe(it))));
        let lines = others.chain(changes).chain(withheld(codebase, style)).chain([text::tally(codebase)]);
        return lines.chain(next_step).join("\n") + "\n";
    };
    let result = [tuning::conclusion(codebase, results)].into_iter().chain(next_step).join("\n");
    let (sections, rest) =
        (sections(report, results), others.chain([remarks(report, results)]).collect_vec());
    let with_rows = |most: &[usize; 3]| {
        let shown = sections.iter().zip(most).filter_map(|((title, rows), &most)| section(title, rows, most));
        [result.clone()].into_iter().chain(shown).chain(rest.clone()).join("\n\n") + "\n"
    };
    ROWS.iter().map(with_rows).find_or_last(|it| height(it) <= SCREEN_LINES).unwrap_or_default()
}

fn height(text: &str) -> usize {
    text.lines().map(|line| line.chars().count().div_ceil(SCREEN_COLUMNS).max(1)).sum()
}

fn sections(report: &Report, results: &Tuning) -> [(&'static str, Vec<String>); 3] {
    let codebase = report.codebase;
    let by_share = || results.hot_loops.iter().sorted_by(|a, b| b.share.total_cmp(&a.share));
    let row = |hot: &HotLoop, what: &str| {
        format!(
            "{:3.0}%  {}: {}",
            100.0 * hot.share,
            heading(codebase, codebase.facts(hot.id)),
            what.replace('\n', "\n      ")
        )
    };
    let changed = by_share().filter(|hot| matches!(hot.outcome, LoopOutcome::Chosen(_)));
    let changed = changed.map(|hot| row(hot, &tuning::gain(report, hot))).collect();
    let blocked = advice::costliest(report);
    let is_left = |hot: &&HotLoop| {
        use LoopOutcome::{NoGain, NotRequested, NotTried, Outweighed, Rejected, TooBulky, TooFine};
        let holds_a_change = |id| report.change_at(id).is_some();
        matches!(
            hot.outcome,
            Rejected(_) | NoGain(_) | Outweighed(_) | TooBulky(_) | TooFine(_) | NotRequested | NotTried
        ) && !codebase.facts(hot.id).encloses.iter().copied().any(holds_a_change)
    };
    let left = by_share().filter(is_left).collect_vec();
    // The row of the loop around it has its share, and is where a gain would come from.
    let repeats_a_row = |hot: &HotLoop| {
        let mut rows = blocked.iter().map(|it| it.facts).chain(left.iter().map(|it| codebase.facts(it.id)));
        matches!(hot.outcome, LoopOutcome::TooFine(_)) && rows.any(|it| it.encloses.contains(&hot.id))
    };
    let left = (left.iter().filter(|hot| !repeats_a_row(hot)))
        .sorted_by_key(|hot| !matches!(hot.outcome, LoopOutcome::Rejected(_)))
        .map(|hot| row(hot, tuning::loop_outcome(report, hot).trim_start_matches("left: ")));
    [
        ("Changed, each with its share of the original's time and its own speedup", changed),
        ("In the way", blocked.iter().map(|it| text::obstacle(report, it)).collect()),
        ("Not taken", left.collect()),
    ]
}

fn section(title: &str, rows: &[String], most: usize) -> Option<String> {
    let more = rows.len().checked_sub(most).filter(|&it| it > 0).map(|it| format!("      and {it} more"));
    (!rows.is_empty()).then(|| format!("{title}:\n{}", rows.iter().take(most).chain(&more).join("\n")))
}

fn remarks(report: &Report, results: &Tuning) -> String {
    let page = report.patch.as_ref().map(|it| it.path.with_file_name(REPORT_HTML));
    let rest = page.map(|it| {
        format!("{} has the rest. `pragmatist explain CODE` explains a code in brackets.", it.display())
    });
    // A note's further lines quote the program, and were shown as a warning.
    let notes = results.notes.iter().filter_map(|it| it.lines().next()).map(str::to_owned);
    (results.approximated.iter().map(tuning::front))
        .chain(notes.chain(masks(&results.masks)).map(|note| format!("note: {note}")))
        .chain(projection::sentence(report, results))
        .chain([tuning::effort(results)])
        .chain(rest)
        .join("\n")
}

fn masks(all: &[String]) -> impl Iterator<Item = String> {
    let cut = |mask: &String| match mask.char_indices().nth(LONGEST_MASK) {
        Some((end, _)) => format!("{}...", &mask[..end]),
        None => mask.clone(),
    };
    let more = (all.len() > MOST_MASKS).then(|| "the report lists more output that may differ".to_owned());
    all.iter().take(MOST_MASKS).map(cut).chain(more)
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
