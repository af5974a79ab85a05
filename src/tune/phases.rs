//! One tuning run: baseline, profile, search, confirmation, all within the budget.

use super::bench::Bench;
use super::bench::accuracy::Accuracy;
use super::bench::cost::CostedLoop;
use super::bench::profile::{self, Profile};
use super::bench::seeds;
use super::confirm::{self, Check, Selection, confirm};
use super::findings::{Findings, Outcomes};
use super::pick::{self, Found, Pick};
use super::search::{self, pipelines};
use super::techniques::{self, Transformation, replicas};
use super::{Approximated, Conclusion, Effort, Error, HotLoop, LoopOutcome, Options, Tuning};
use crate::codebase::Codebase;
use crate::facts::{Dormant, Reason};
use crate::learn::Search;
use crate::patch::replicas::replicate;
use crate::store::{self, OutputFolder};
use crate::trial::{self, Target};
use itertools::Itertools;
use std::ops::ControlFlow::{self, Break, Continue};

/// A shorter run is mostly the start of a process.
const LEAST_RUN_SECONDS: f64 = 0.005;
/// Of the time left after the profile, the most that is kept back for confirmation.
const MOST_RESERVED_SHARE: f64 = 0.6;
/// Where this share of it is enough, more is kept back, to find the part of a failing patch that gains.
const AMPLE_SHARE: f64 = 0.35;
const AMPLE_CONFIRMATIONS: f64 = 3.0;
/// Of the run, for an option to be worth a note.
const NOTABLE_SHARE: f64 = 0.1;
const ROUNDS_OTHERWISE: &str = "the patch rounds real numbers in another order, which can change their last digits; --exact forbids that";

pub fn tune(
    codebase: &Codebase,
    target: Target,
    options: &Options,
    out: &OutputFolder,
) -> Result<Tuning, Error> {
    let mut findings = Findings::default();
    if options.setup.build.is_none() && target.units.iter().all(|unit| !unit.is_optimized()) {
        let note = "the compile lines do not optimize; tune the build that you ship, with -O2 or more";
        findings.notes.push(note.into());
    }
    let dormant = codebase.dormant(target.units.iter().copied()).collect_vec();
    let mut bench = Bench::start(codebase, target, options, out)?;
    let learn = |budget| Accuracy::learn(&mut bench.lab, &mut bench.baseline, options, budget);
    let (mut accuracy, spread_note) = options.error_budget.clone().map(learn).transpose()?.unzip();
    findings.notes.extend(spread_note.flatten());

    let (selection, hot) = match profile_or_conclude(&mut bench, &mut findings, &dormant) {
        Ok(Continue(profile)) => {
            (tune_loops(&mut bench, &mut findings, &profile, accuracy.as_mut()), profile.hot)
        }
        Ok(Break(selection)) => (Ok(selection), Vec::new()),
        Err(error) => (Err(error), Vec::new()),
    };
    let selection = match selection {
        Err(trial::Error::OutOfTime) => Selection::empty(Conclusion::OutOfTime),
        Err(trial::Error::Build(message)) => return Err(Error::Instrumentation(message)),
        other => other?,
    };
    bench.read_the_load();
    findings.notes.splice(..0, bench.note_on_the_load());
    let interrupted = bench.was_interrupted();
    close_trial_log(&mut bench, interrupted, &mut findings.notes)?;
    Ok(results(&bench, findings, &hot, selection, interrupted))
}

/// All that comes before the loops. It breaks if they cannot be tuned, or SPar regions are tuned instead.
fn profile_or_conclude<'a>(
    bench: &mut Bench<'a>,
    findings: &mut Findings,
    dormant: &[&Dormant],
) -> Result<ControlFlow<Selection, Profile<'a>>, trial::Error> {
    let (codebase, conclude) = (bench.codebase, |conclusion| Ok(Break(Selection::empty(conclusion))));
    if bench.baseline.seconds < LEAST_RUN_SECONDS && bench.options.setup.metric.is_none() {
        return conclude(Conclusion::TooShort);
    }
    findings.pipelines = pipelines::time_stages(bench)?;
    if pipelines::are_worth_tuning(&findings.pipelines, bench.baseline.seconds) {
        return tune_pipelines(bench, findings).map(Break);
    }
    let unseen = dormant.iter().find(|dormant| !dormant.shows_in_a_run).map(|it| it.reason.clone());
    if let Some(reason) = codebase.doubt().or(unseen) {
        return conclude(Conclusion::Unfounded(told(codebase, &reason)));
    }
    findings.notes.extend(dormant.iter().flat_map(|it| &it.reason.labels).next().map(|(place, _)| {
        let place = codebase.place(place);
        format!("-fopenmp also turns on your code under `_OPENMP` or a macro that comes with it, as at {place}; it is compared on this workload, not proven")
    }));
    let profile = match profile::profile(bench, &mut findings.notes)? {
        Ok(profile) => profile,
        Err(rejection) => return conclude(Conclusion::OpenMpRejected(rejection)),
    };
    for id in bench.requested.iter().filter(|id| !profile.costs.contains_key(id)) {
        let place = codebase.place(&codebase.facts(*id).location);
        findings.notes.push(format!("{place} was asked for, but was not seen to run on this workload"));
    }
    Ok(Continue(profile))
}

fn told(codebase: &Codebase, reason: &Reason) -> String {
    let place = reason.labels.first().map(|(place, _)| format!(", at {}", codebase.place(place)));
    let help = reason.help.as_ref().map(|help| format!("\nhelp: {help}"));
    format!("{}{}{}", reason.message, place.unwrap_or_default(), help.unwrap_or_default())
}

fn tune_pipelines(bench: &mut Bench, findings: &mut Findings) -> Result<Selection, trial::Error> {
    // The threads of oneTBB would inherit the one core that OpenMP binds the first thread to.
    bench.baseline.may_bind = false;
    let reserved = confirm::expected_seconds(bench).min(bench.lab.seconds_left() / 2.0);
    let regions = match bench.keeping(reserved, |bench| pipelines::search_replicas(bench, findings))? {
        Ok(regions) => regions,
        Err(rejection) => return Ok(Selection::empty(Conclusion::Rejected(rejection))),
    };
    let check = Check::Lowered(replicas::lowered(bench, &regions));
    let picks =
        regions.iter().filter_map(|region| replicate(bench.codebase, region)).map(Pick::untimed).collect();
    confirm(bench, &Found::only(picks), check, &mut findings.outcomes)
}

fn tune_loops<'a>(
    bench: &mut Bench<'a>,
    findings: &mut Findings,
    profile: &Profile<'a>,
    mut accuracy: Option<&mut Accuracy>,
) -> Result<Selection, trial::Error> {
    let mut offered = techniques::offer(bench, profile, &mut findings.outcomes);
    drop_false_promises(bench, &mut offered, &mut findings.outcomes)?;
    if bench.options.check_races || offered.iter().any(|it| !it.technique.is_proven()) {
        bench.set_up_race_checker()?;
    }
    let drawing =
        offered.iter().map(|it| it.facts).filter(|it| it.draws_anew()).unique_by(|it| it.id).collect_vec();
    findings.notes.extend(seeds::learn_spread(bench, &drawing)?);
    findings.notes.extend(what_streams_would_gain(bench, profile));
    let (once, left) = (confirm::expected_seconds(bench), bench.lab.seconds_left());
    let reserved =
        once.min(left * MOST_RESERVED_SHARE).max((AMPLE_CONFIRMATIONS * once).min(left * AMPLE_SHARE));
    let (found, approximate) = bench.keeping(reserved, |bench| {
        search::search(bench, findings, profile, offered, accuracy.as_deref_mut(), reserved / 2.0)
    })?;

    if let Some((changes, accuracy)) = approximate.zip(accuracy) {
        let whole = Found::only(changes.into_iter().map(Pick::untimed).collect());
        let selection = confirm(bench, &whole, Check::Approximate(accuracy), &mut findings.outcomes)?;
        let Conclusion::Rejected(why) = &selection.conclusion else { return Ok(selection) };
        findings.notes.push(format!("the approximate patch was rejected: {why}"));
    }
    if !found.greedy.is_empty() {
        confirm(bench, &found, Check::Exact, &mut findings.outcomes)
    } else if trial::is_interrupted() {
        Err(trial::Error::Interrupted)
    } else {
        Ok(Selection::empty(search::why_nothing_was_found(bench.codebase, profile, findings)))
    }
}

fn drop_false_promises(
    bench: &mut Bench,
    offered: &mut Vec<Transformation>,
    outcomes: &mut Outcomes,
) -> Result<(), trial::Error> {
    let codebase = bench.codebase;
    let loops = offered.iter().flat_map(|it| &it.loops).unique().map(|&id| codebase.facts(id)).collect_vec();
    let broken = bench.watch_pure_functions(&loops)?;
    for facts in loops {
        let own = codebase.analysis.promises.within(&facts.location);
        if let Some((_, rejection)) = broken.iter().find(|(promise, _)| own.contains(&promise)) {
            outcomes.insert(facts.id, LoopOutcome::Rejected(rejection.clone()));
            offered.retain(|it| !it.loops.contains(&facts.id));
        }
    }
    Ok(())
}

fn what_streams_would_gain(bench: &Bench, profile: &Profile) -> Option<String> {
    let waiting = profile.hot.iter().filter(|(facts, _)| facts.awaits_streams);
    let share =
        profile::share_of(bench.codebase, waiting.map(|(facts, cost)| (facts.id, cost.share)).collect());
    let threads = bench.options.threads;
    (share >= NOTABLE_SHARE).then(|| {
        let most = 1.0 / (1.0 - share + share / threads as f64);
        format!(
            "--random-streams would free loops with {:.0}% of the time, for up to {most:.1}x on {threads} threads; the random numbers would change",
            share * 100.0
        )
    })
}

fn close_trial_log(
    bench: &mut Bench,
    interrupted: bool,
    notes: &mut Vec<String>,
) -> Result<(), trial::Error> {
    if interrupted {
        notes.push("interrupted: this is the best so far, and the same command goes on from here".into());
    } else {
        bench.log.finish()?;
    }
    if bench.log.recalled > 0 {
        notes.push(format!(
            "resumed with {} of the measurements in {}",
            bench.log.recalled,
            store::TRIAL_LOG
        ));
    }
    Ok(())
}

fn results(
    bench: &Bench,
    findings: Findings,
    hot: &[CostedLoop],
    selection: Selection,
    interrupted: bool,
) -> Tuning {
    let Bench { codebase, options, lab, baseline, .. } = bench;
    let (picks, changes, conclusion) = match pick::finished(codebase, &selection.picks) {
        Ok(changes) => (selection.picks, changes, selection.conclusion),
        Err(rejection) => (Vec::new(), Vec::new(), Conclusion::Rejected(rejection)),
    };
    let hot_loop = |(facts, cost): &CostedLoop| HotLoop {
        id: facts.id,
        share: cost.share,
        entries: cost.entries,
        outcome: findings.outcome(codebase, facts, &picks),
    };
    let rounds = picks.iter().any(|it| it.reorders).then(|| ROUNDS_OTHERWISE.to_owned());
    let promised = bench.promises.notes(changes.iter().map(|it| (it.at, it.promises(codebase))));
    let total_seconds = options.started.elapsed().as_secs_f64();
    Tuning {
        changes: changes.into_iter().sorted_by_key(|change| change.at).collect(),
        small: selection.small.filter(|_| !picks.is_empty()),
        conclusion,
        has_a_metric: options.setup.metric.is_some(),
        threads: options.threads,
        baseline_seconds: baseline.seconds,
        hot_loops: hot.iter().map(hot_loop).collect(),
        notes: [baseline.notes(), findings.notes, promised, Vec::from_iter(rounds)].concat(),
        masks: baseline.expected.describe_masks(),
        effort: Effort { builds: lab.builds(), runs: lab.runs(), total_seconds, ..findings.effort },
        approximated: options.error_budget.clone().map(|budget| Approximated {
            budget,
            error: selection.error.filter(|_| !picks.is_empty()),
            front: findings.front,
        }),
        pipelines: findings.pipelines,
        scaling: selection.scaling,
        needs_binding: selection.needs_binding && !picks.is_empty(),
        openmp_alone: baseline.openmp_alone,
        interrupted,
        trials: findings.trials,
        surveys: findings.surveys,
        is_exhaustive: options.search == Search::Exhaustive,
    }
}
