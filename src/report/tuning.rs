//! The results of tuning, in words.

use super::{Report, counted, describe};
use crate::codebase::Codebase;
use crate::transform::perforate::EXACT_MACRO;
use crate::tune::{
    Approximated, Conclusion, HotLoop, Interval, LoopOutcome, Measure, NoGain, Rejection, Tuning,
};
use itertools::Itertools;

pub fn effort(tuning: &Tuning) -> String {
    let effort = tuning.effort;
    format!(
        "Tried {} in {} and {}, in {:.0} s{}. The original takes {}.",
        counted(effort.candidates, "candidate"),
        counted(effort.builds, "build"),
        counted(effort.runs, "run"),
        effort.total_seconds,
        if effort.converged || effort.search_seconds == 0.0 {
            ""
        } else {
            "; a larger --budget would try more"
        },
        duration(tuning.baseline_seconds),
    )
}

pub fn measure_name(measure: &Measure) -> &'static str {
    match measure {
        Measure::Mean => "mean",
        Measure::Max => "max",
        Measure::Command(_) => "command",
    }
}

pub fn front(approximated: &Approximated) -> String {
    let optimal = approximated.front.iter().filter(|point| approximated.is_optimal(point));
    let rows = optimal
        .sorted_by(|a, b| a.speedup.total_cmp(&b.speedup))
        .map(|point| format!("  {:7.2}x {:8.2}%  {}\n", point.speedup, point.error * 100.0, point.directive));
    let table = Some(rows.collect::<String>()).filter(|rows| !rows.is_empty());
    let table =
        table.map(|rows| format!("Speed against error, from single runs:\n{rows}")).unwrap_or_default();
    format!("{table}{}", accuracy(approximated))
}

pub fn accuracy(approximated: &Approximated) -> String {
    let (allowed, measure) = (approximated.budget.most * 100.0, measure_name(&approximated.budget.measure));
    match approximated.error {
        Some(error) => format!(
            "The patch is approximate. Its error on these workloads is {:.2}% ({measure}), of {allowed:.2}% allowed; \
             other inputs may differ.\nBuild with -D{EXACT_MACRO} for the exact loops.",
            error * 100.0
        ),
        None => format!("No perforation both helps and keeps within {allowed:.2}% ({measure})."),
    }
}

/// Of a chosen loop, in a few words.
pub fn gain(report: &Report, hot: &HotLoop) -> String {
    let change = report.change_at(hot.id);
    let speedup = if let LoopOutcome::Chosen(Some(speedup)) = hot.outcome { Some(speedup) } else { None };
    let rewrite = change.and_then(|it| it.directive.split(';').next()).filter(|it| !it.starts_with('#'));
    let facts = report.codebase.facts(hot.id);
    let has = |clause| rewrite.is_none() && change.is_some_and(|it| it.directive.contains(clause));
    let remarks = [
        (rewrite.is_some(), rewrite.unwrap_or_default()),
        (
            has("schedule(dynamic") || has("schedule(guided"),
            "with iterations handed out as threads become free",
        ),
        (has("schedule(static,"), "with iterations dealt to the threads in turn"),
        (has(" simd"), "with vector instructions (simd) here or in inner loops"),
        (change.is_some_and(|it| !it.starts_threads()), "without threads"),
        (change.is_some_and(|it| !it.proven), "tested on this workload, not proven"),
        (rewrite.is_none() && change.is_some_and(|it| it.approximate), "approximate"),
        (facts.draws_anew(), "with other random numbers, so the numbers change"),
    ];
    let speed = speedup.map_or("not timed alone".to_owned(), |it| format!("{it:.2}x"));
    let own = [&*speed].into_iter().chain(remarks.into_iter().filter(|it| it.0).map(|it| it.1)).join(", ");
    let shortcut = facts.shortcut.iter().map(|advice| format!("For a much shorter patch, {advice}."));
    [own].into_iter().chain(shortcut).join("\n")
}

/// A wrong result may come from a false promise.
fn doubted_promises(report: &Report, hot: &HotLoop, rejection: &Rejection) -> String {
    let codebase = report.codebase;
    let promises = codebase.analysis.promises.within(&codebase.facts(hot.id).location);
    match rejection {
        Rejection::Output(_) | Rejection::Exit(_) if !promises.is_empty() => {
            format!("\nhelp: its proof relies on your word that {}", promises.iter().join(", and that "))
        }
        _ => String::new(),
    }
}

pub fn loop_outcome(report: &Report, hot: &HotLoop) -> String {
    let (codebase, noun) = (report.codebase, report.codebase.facts(hot.id).construct.noun());
    match &hot.outcome {
        LoopOutcome::Chosen(speedup) => {
            let speedup = speedup.map(|speedup| format!("\n{speedup:.2}x for this {noun}"));
            report.change_at(hot.id).map(describe).into_iter().chain(speedup).join("")
        }
        LoopOutcome::Displaced(by) => {
            format!("left, since the change at {} covers it", codebase.place(&codebase.facts(*by).location))
        }
        LoopOutcome::Blocked => match codebase.facts(hot.id).reasons().first() {
            Some(reason) => format!("left: {}", reason.message),
            None => "left: no directive can be written for it".into(),
        },
        LoopOutcome::Unproven => {
            "left: not proven; --speculate or --loop would try it under a race check".into()
        }
        LoopOutcome::NotRequested => "left: --loop or `#pragma neuromp` names other loops".into(),
        LoopOutcome::TooFine(seconds) => {
            format!("left: it lasts {} each time, too little to pay for threads", duration(*seconds))
        }
        LoopOutcome::NoGain(speedup) => {
            format!("left: at best {speedup:.2}x for this {noun}, and no confirmed gain")
        }
        LoopOutcome::TooBulky(lines) => {
            format!("left: it saves too little of the run to be worth {lines} more lines")
        }
        LoopOutcome::Outweighed(speedup) => {
            let own = speedup
                .filter(|&it| it > 1.0)
                .map_or(String::new(), |speedup| format!("{speedup:.2}x for this {noun}, but "));
            format!("left: {own}whole runs are better without it")
        }
        LoopOutcome::Rejected(rejection) => {
            format!("rejected: {rejection}{}", doubted_promises(report, hot, rejection))
        }
        LoopOutcome::NotTried => "left: the search ended before its turn".into(),
    }
}

pub fn conclusion(codebase: &Codebase, tuning: &Tuning) -> String {
    let openmp = tuning.openmp_alone.map(|speed| {
        format!("With -fopenmp alone, the unpatched program runs at {speed:.2}x; look at its code under `_OPENMP`.")
    });
    [outcome(codebase, tuning)].into_iter().chain(openmp).join(" ")
}

fn why_no_gain(cause: NoGain, threads: &str) -> String {
    match cause {
        NoGain::NoLoop => format!("no loop is both safe and faster on {threads}"),
        NoGain::Excluded(share) => {
            format!("{:.0}% of the time is in code that --exclude leaves out", share * 100.0)
        }
        NoGain::Outside(share) => format!(
            "{:.0}% of the time is outside the loops that can be changed: in libraries, files outside the root, input and output, or loops that are parallel already",
            share * 100.0
        ),
        NoGain::Unparsed => "some files were not analysed, and the others have no loop that helps".into(),
        NoGain::NotRequested => "none of the loops that --loop or `#pragma neuromp` names helps".into(),
        NoGain::Unproven => {
            "no loop is both proven safe and faster; --speculate would try the others under a race check"
                .into()
        }
    }
}

fn outcome(codebase: &Codebase, tuning: &Tuning) -> String {
    let threads = counted(tuning.threads, "thread");
    match &tuning.conclusion {
        Conclusion::Faster(whole) => format!("Speedup on {threads}: {}.", speedup(whole)),
        Conclusion::LoopsFaster { whole, loops } => format!(
            "Speedup on {threads}: {loops:.2}x for the changed loops, by their own timers. The rest of the \
             program is noisy: whole runs gave {}.",
            speedup(whole)
        ),
        Conclusion::WithinNoise(whole) if whole.high < 1.0 => {
            format!("No gain on {threads}: the best patch made whole runs slower, at {}.", speedup(whole))
        }
        Conclusion::WithinNoise(whole) => {
            format!("No gain beyond the noise on {threads}: the best patch gave {}.", speedup(whole))
        }
        Conclusion::NothingHelps(cause) => format!("No gain: {}.", why_no_gain(*cause, &threads)),
        Conclusion::TooShort => {
            "No gain: the run is too short to measure. Give it more work with --run.".into()
        }
        Conclusion::OutOfTime => "No gain was confirmed in time. Raise --budget to some 30 runs, or give a \
                                  smaller workload with --run."
            .into(),
        Conclusion::Rejected(rejection) => format!("The finished patch was rejected: {rejection}"),
        Conclusion::CandidatesRejected(at, rejection) => {
            format!(
                "No patch: the change at {} was rejected: {rejection}",
                codebase.place(&codebase.facts(*at).location)
            )
        }
        Conclusion::Unfounded(why) => format!("No patch: {why}"),
        Conclusion::OpenMpRejected(rejection) => {
            format!(
                "No patch: with -fopenmp, even the unpatched program is rejected, so look at its code under `_OPENMP`: {rejection}"
            )
        }
    }
}

fn speedup(interval: &Interval) -> String {
    let Interval { estimate, low, high, confidence, pairs } = *interval;
    if pairs == 1 {
        return format!("{estimate:.2}x (from one pair of runs)");
    }
    format!(
        "{estimate:.2}x ({:.0}% interval {low:.2} to {high:.2}, {pairs} pairs of runs)",
        confidence * 100.0
    )
}

fn duration(seconds: f64) -> String {
    format!("{:.1?}", std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default())
}
