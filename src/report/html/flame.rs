//! Where the time goes, before and after: each loop as a bar under the loop that runs it.

use super::{Report, escape};
use crate::report::{advice, heading, projection};
use crate::tune::{HotLoop, LoopOutcome, Tuning};
use itertools::Itertools;

const KEY: &str = "<p class=key><span class=changed>changed</span> <span class=blocked>in the way</span> \
    <span class=left>not taken</span> <span>others</span>";

struct Bar<'a> {
    hot: &'a HotLoop,
    /// Where the patch replaces it.
    speedup: Option<f64>,
    inside: Vec<Bar<'a>>,
}

impl Bar<'_> {
    /// Of the original's time. `speedup` is that of a changed loop around it.
    fn share_after(&self, speedup: f64) -> f64 {
        let speedup = self.speedup(speedup);
        let saved_inside: f64 =
            self.inside.iter().map(|it| it.hot.share / speedup - it.share_after(speedup)).sum();
        (self.hot.share / speedup - saved_inside).max(0.0)
    }

    fn speedup(&self, around: f64) -> f64 {
        self.speedup.unwrap_or(around)
    }
}

/// A function's loops stand under the nearest caller that has time enough for them.
fn bars<'a>(report: &Report, tuning: &'a Tuning) -> Vec<Bar<'a>> {
    let facts = |hot: &HotLoop| report.codebase.facts(hot.id);
    let mut outermost: Vec<Bar> = Vec::new();
    for hot in tuning.hot_loops.iter().sorted_by_key(|it| facts(it).encloses.len()) {
        let is_inside =
            |it: &mut Bar| facts(hot).encloses.contains(&it.hot.id) && it.hot.share <= 1.05 * hot.share;
        let inside = outermost.extract_if(.., is_inside).collect();
        outermost.push(Bar {
            hot,
            speedup: projection::replaced_by(report, tuning, hot).and_then(|it| it.1),
            inside,
        });
    }
    outermost
}

/// `speedup` is `None` for the original.
fn row(
    report: &Report,
    bars: &[Bar],
    whole: f64,
    speedup: Option<f64>,
    blocked: &[advice::Blocked],
) -> String {
    let share = |bar: &Bar| speedup.map_or(bar.hot.share, |it| bar.share_after(it));
    let whole = whole.max(bars.iter().map(share).sum()).max(f64::MIN_POSITIVE);
    let drawn = bars.iter().sorted_by(|a, b| b.hot.share.total_cmp(&a.hot.share)).map(|bar| {
        let (id, own) = (bar.hot.id, share(bar));
        let class = match bar.hot.outcome {
            LoopOutcome::Chosen(_) => "changed",
            _ if bar.speedup.is_some() => "changed",
            _ if blocked.iter().any(|it| it.facts.id == id) => "blocked",
            LoopOutcome::Blocked | LoopOutcome::Unproven | LoopOutcome::Displaced(_) => "other",
            _ => "left",
        };
        format!(
            "<div style='width:{:.2}%'><a class={class} href=#loop{}>{:.0}% {}</a>{}</div>",
            (1e4 * own / whole).floor() / 100.0,
            id.0,
            100.0 * own,
            escape(&heading(report.codebase, report.codebase.facts(id))),
            row(report, &bar.inside, own, speedup.map(|it| bar.speedup(it)), blocked),
        )
    });
    drawn.collect()
}

pub fn graphs(report: &Report, tuning: &Tuning) -> String {
    let (bars, blocked) = (bars(report, tuning), advice::costliest(report));
    let graph = |title: &str, speedup| {
        format!("<p>{title}<div class=flame>{}</div>\n", row(report, &bars, 1.0, speedup, &blocked))
    };
    let after = (!report.changes().is_empty())
        .then(|| graph("With the patch, by the loops' own timers, on the same scale:", Some(1.0)));
    match bars.is_empty() {
        true => String::new(),
        false => format!(
            "<h2>Where the time goes</h2>{KEY}{}{}",
            graph("The original:", None),
            after.unwrap_or_default()
        ),
    }
}
