//! Results as one self-contained page. All text passes through `escape`.

use super::{Report, Style, text, verdict_name};
use html_escape::encode_text as escape;
use itertools::Itertools;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>pragmatist report</title>
<style>
:root { color-scheme: light dark; font-family: system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
pre { overflow-x: auto; padding: .75rem; background: #8881 }
summary { cursor: pointer }
.parallel, .guarded, .added { color: #2a8a43 }
.unknown { color: #b07400 }
.serial, .removed { color: #d0453b }
</style>
<h1>pragmatist report</h1>
"#;

pub fn html(report: &Report) -> String {
    let survey = report.survey;
    let mut page = format!("{HEAD}<pre>{}</pre>\n", escape(&text::summary(report, Style::default())));
    if let Some(patch) = report.patch.as_ref().filter(|patch| !patch.diff.is_empty()) {
        let diff = String::from_utf8_lossy(patch.diff);
        page += &format!("<h2>Patch</h2>\n<pre>{}</pre>\n", diff.lines().map(diff_line).join("\n"));
    }
    page += "<h2>Loops</h2>\n";
    for facts in &survey.analysis.loops {
        let details = text::details(survey, facts, Style::default()).join("\n");
        let verdict = verdict_name(facts.verdict);
        page += &format!(
            "<details><summary>{}: <b class={verdict}>{verdict}</b></summary><pre>{}</pre></details>\n",
            escape(&text::heading(survey, facts)),
            escape(if details.is_empty() { "Its iterations are independent." } else { &details }),
        );
    }
    page
}

fn diff_line(line: &str) -> String {
    match line.as_bytes() {
        [b'+', ..] => format!("<span class=added>{}</span>", escape(line)),
        [b'-', ..] => format!("<span class=removed>{}</span>", escape(line)),
        _ => escape(line).into_owned(),
    }
}
