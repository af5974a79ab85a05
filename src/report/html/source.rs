//! The user's loops, each under its verdict and reasons.

use super::{Report, escape, verdict};
use crate::facts::LoopFacts;
use crate::report::{Style, counted, describe, text};
use itertools::Itertools;
use std::collections::BTreeMap;

const LINES_AROUND: usize = 3;
/// A longer line is data, and is cut.
const LONGEST_LINE: usize = 400;
/// With more loops than this, only files with a hot or changed loop start open.
const FEW_LOOPS: usize = 40;

pub fn files(report: &Report) -> String {
    let loops = report.codebase.listed().collect_vec();
    let matters = |facts: &&LoopFacts| {
        report.change_at(facts.id).is_some()
            || report.tuning.is_some_and(|it| it.hot_loops.iter().any(|hot| hot.id == facts.id))
    };
    let files = loops
        .chunk_by(|a, b| a.location.file == b.location.file)
        .sorted_by_key(|own| !own.iter().any(matters));
    let files = files.map(|own| {
        let open = if loops.len() <= FEW_LOOPS || own.iter().any(matters) { " open" } else { "" };
        let name = report.codebase.project.relative(&own[0].location.file).to_string_lossy();
        format!(
            "<details{open}><summary><b>{}</b>, {}</summary>\n{}</details>\n",
            escape(&name),
            counted(own.len(), "loop"),
            listing(report, own)
        )
    });
    format!("<h2>Source</h2>\n{}", files.format(""))
}

/// The lines of these loops of one file, and a few around them.
fn listing(report: &Report, loops: &[&LoopFacts]) -> String {
    let source = report.codebase.sources.bytes(&loops[0].location.file);
    let lines = source.split(|&byte| byte == b'\n').collect_vec();
    let mut shown: BTreeMap<usize, String> = BTreeMap::new();
    for facts in loops {
        let first = facts.location.line as usize;
        let length = source
            .get(facts.location.bytes.clone())
            .unwrap_or_default()
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count();
        for number in
            first.saturating_sub(LINES_AROUND).max(1)..=lines.len().min(first + length + LINES_AROUND)
        {
            shown.entry(number).or_default();
        }
        *shown.entry(first).or_default() += &judgement(report, facts);
    }
    let mut page = String::from("<pre>");
    let mut previous = None;
    for (number, judgements) in shown {
        page +=
            if previous.replace(number).is_some_and(|it| it + 1 < number) { "<i>     ⋮</i>\n" } else { "" };
        if !judgements.is_empty() {
            page += &format!("</pre>{judgements}<pre>");
        }
        let line = lines.get(number.saturating_sub(1)).map_or(&[][..], |line| line.trim_ascii_end());
        page += &format!(
            "<i>{number:6}</i>  {}\n",
            escape(&String::from_utf8_lossy(&line[..line.len().min(LONGEST_LINE)]))
        );
    }
    page + "</pre>"
}

fn judgement(report: &Report, facts: &LoopFacts) -> String {
    let change = report.change_at(facts.id).map(describe);
    let gist = change.or(facts.reasons().first().map(|reason| reason.message.clone())).unwrap_or_default();
    let mut details = text::details(report.codebase, facts, Style::default());
    if !facts.is_proven() {
        let nest = facts.nest.as_ref().err().filter(|_| facts.shape.depth > 1);
        details.extend(nest.map(|why| format!("note: its nest cannot be restructured: {why}")));
    }
    details.extend(
        facts
            .skippable
            .iter()
            .filter_map(|it| it.as_ref().err())
            .map(|why| format!("note: it cannot be perforated: {why}")),
    );
    let details = details.join("\n");
    let details = if details.is_empty() { "Its iterations are independent." } else { &details };
    let is_hot = report.tuning.is_some_and(|it| it.hot_loops.iter().any(|hot| hot.id == facts.id));
    let patched = report
        .change_at(facts.id)
        .map(|it| format!("<pre class=added>{}</pre>", escape(&String::from_utf8_lossy(&it.edit.text))));
    format!(
        "<details class=loop{}><summary id=loop{}>{} {}</summary><div class=beside><pre>{}</pre>{}</div></details>",
        if is_hot { " open" } else { "" },
        facts.id.0,
        verdict(facts),
        escape(&gist),
        escape(details),
        patched.unwrap_or_default()
    )
}
