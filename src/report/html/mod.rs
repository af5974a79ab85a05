//! Results as one self-contained page, with no script. All of the user's text passes through `escape`, and
//! none of it goes into an attribute.

mod chart;
mod flame;
mod measurements;
mod source;

use super::{Report, Style, advice, heading, pipeline, text, verdict_name};
use crate::codebase::Codebase;
use crate::facts::LoopFacts;
use html_escape::encode_text as escape;
use itertools::Itertools;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>pragmatist report</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; --good: #1f8a4c; --doubt: #a86a00; --bad: #cc3f36; --mark: #3b74d1 }
body { max-width: 68rem; margin: 1.5rem auto 4rem; padding: 0 1rem }
h1 { font-size: 1rem; margin: 0; opacity: .7 }
h2 { font-size: 1.2rem; margin: 1.6rem 0 .5rem }
.figure { font-size: 2.6rem; font-weight: 700; margin: 0 }
.prose { white-space: pre-wrap; overflow-wrap: anywhere }
p.prose { margin: 0 0 .8rem }
pre { overflow-x: auto; margin: 0; padding: .4rem .75rem; background: #8881; font-size: .85rem; tab-size: 4 }
pre i { font-style: normal; opacity: .5; user-select: none }
table { border-collapse: collapse; width: 100%; display: block; overflow-x: auto }
th { text-align: left; font-weight: normal; opacity: .7 }
td, th { padding: .25rem 1rem .25rem 0; vertical-align: top; border-bottom: 1px solid #8883 }
td:first-child { white-space: nowrap }
meter { width: 9rem; vertical-align: middle }
a { color: var(--mark) }
summary { cursor: pointer; padding: .2rem 0 }
summary:target { background: #fc04 }
.loop { border-left: 3px solid #8886; padding-left: .6rem }
.parallel, .guarded, .added { color: var(--good) }
.unknown { color: var(--doubt) }
.serial, .removed { color: var(--bad) }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(19rem, 1fr)); gap: 0 2rem }
figure { margin: 0; max-width: 28rem }
figcaption { font-size: .85rem; opacity: .7 }
svg text { fill: currentColor; font-size: 12px }
.grid { stroke: #8883 }
.even { stroke: #888; stroke-dasharray: 4 }
polyline { fill: none; stroke: var(--mark); stroke-width: 2 }
.strong { fill: var(--mark) }
.weak { fill: #8889 }
ol li { margin-bottom: .8rem }
.flame, .flame div { display: flex; flex-wrap: wrap; align-content: flex-start; min-width: 0 }
.flame { margin-bottom: 1rem }
.flame a { flex: 0 0 100%; box-sizing: border-box; overflow: hidden; white-space: nowrap; text-overflow: ellipsis; text-indent: .3rem;
  font-size: .8rem; line-height: 1.7; color: inherit; text-decoration: none; box-shadow: inset 0 0 0 1px Canvas; background: #8884 }
.flame .changed, .key .changed { background: #1f8a4c77 }
.flame .blocked, .key .blocked { background: #cc3f3666 }
.flame .left, .key .left { background: #d9930066 }
.key span { padding: 0 .4rem; background: #8884 }
.beside { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: .5rem }
</style>
<h1>pragmatist report</h1>
"#;

pub fn html(report: &Report) -> String {
    let codebase = report.codebase;
    let mut page = HEAD.to_owned();
    page.extend(report.tuning.map(|tuning| measurements::headline(report, tuning)));
    let steps = std::iter::once(text::tally(codebase))
        .chain(report.patch.iter().map(|patch| text::next_step(report, patch)));
    page += &format!("<pre>{}</pre>\n", escape(&{ steps }.join("\n")));
    page += &next_steps(report);
    if let Some(tuning) = report.tuning {
        page.extend([
            flame::graphs(report, tuning),
            measurements::profile(report, tuning),
            measurements::charts(report, tuning),
        ]);
    }
    let failures = codebase.failures.iter().map(|it| {
        format!("{} was not analysed: {}", codebase.project.relative(&it.source).display(), it.message)
    });
    page +=
        &section("Warnings", &escape(&failures.chain(text::warnings(codebase, Style::default())).join("\n")));
    page += &section("Pipeline stages", &escape(&pipeline::tables(report, Style::default()).join("\n\n")));
    let diff = String::from_utf8_lossy(report.patch.as_ref().map_or(&[], |patch| patch.diff));
    page += &section("The patch", &diff.lines().map(diff_line).join("\n"));
    page + &source::files(report)
}

/// Empty with nothing to show.
fn section(title: &str, markup: &str) -> String {
    if markup.is_empty() { String::new() } else { format!("<h2>{title}</h2>\n<pre>{markup}</pre>\n") }
}

fn next_steps(report: &Report) -> String {
    let items = advice::costliest(report).into_iter().map(|blocked| {
        let (facts, share) = (
            blocked.facts,
            blocked.share.map(|it| format!(", {:.0}% of the time", 100.0 * it)).unwrap_or_default(),
        );
        let why = &facts.reasons().into_iter().next().map(|reason| reason.message).unwrap_or_default();
        let remedy = blocked.remedy(report).map(|it| format!("<br><b>To free it,</b> {}.", escape(&it)));
        let gain =
            blocked.gain(report).map(|it| format!("<br>Freed, it could bring the whole run to {it:.2}×."));
        format!(
            "<li>{} {}{share}<br>{}{}\n",
            link(report.codebase, facts),
            verdict(facts),
            escape(why),
            remedy.into_iter().chain(gain).join("")
        )
    });
    let body = match (items.collect::<String>(), report.tuning) {
        (none, _) if none.is_empty() => "<p>No costly loop is blocked.".to_owned(),
        (items, Some(_)) => format!("<ol>{items}</ol>"),
        (items, None) => {
            format!("<p>By the cost model; <code>pragmatist tune</code> would measure them.<ol>{items}</ol>")
        }
    };
    format!("<h2>What to change next</h2>\n{body}\n")
}

fn link(codebase: &Codebase, facts: &LoopFacts) -> String {
    format!("<a href=#loop{}>{}</a>", facts.id.0, escape(&heading(codebase, facts)))
}

fn verdict(facts: &LoopFacts) -> String {
    format!("<b class={0}>{0}</b>", verdict_name(facts.verdict()))
}

fn bar(share: f64) -> String {
    format!("<meter value={share:.3}></meter> {:.0}%", 100.0 * share)
}

fn diff_line(line: &str) -> String {
    match line.as_bytes() {
        [b'+', ..] => format!("<span class=added>{}</span>", escape(line)),
        [b'-', ..] => format!("<span class=removed>{}</span>", escape(line)),
        _ => escape(line).into_owned(),
    }
}
