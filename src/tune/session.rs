//! One tuning run: baseline, profile, search, confirmation, all within the budget.

use super::accuracy::Accuracy;
use super::baseline::Baseline;
use super::budget::Estimate;
use super::form::Form;
use super::memory::{Gain, Memory};
use super::nest::Pick;
use super::profile::{Cost, Profile};
use super::rehearsal::Build;
use super::search::Found;
use super::{
    Approximated, Change, Conclusion, Effort, Error, Fate, HotLoop, Measured, Options, Point, Rejection,
    Survey, Trial, Tuning, confirm, delivery,
};
use crate::facts::{Dormant, LoopFacts, LoopId, Reason};
use crate::learn::Lesson;
use crate::store::{self, OutputFolder};
use crate::transform::Edit;
use crate::trial::{self, Finding, Lab, RaceChecker, Run, Target};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use std::collections::HashMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

/// Loops below this share of the run are neither tuned nor reported.
const HOT_SHARE: f64 = 0.01;
/// A shorter run is mostly the start of a process.
const LEAST_RUN_SECONDS: f64 = 0.005;
/// The race check's runs, in units of the original's time.
const RACE_CHECK_RUNS: f64 = 30.0;
/// Of the time left after the profile, the most that is kept back for confirmation.
const MOST_RESERVED_SHARE: f64 = 0.6;
/// Where this share of it is enough, more is kept back, to find the part of a failing patch that gains.
const AMPLE_SHARE: f64 = 0.35;
const AMPLE_CONFIRMATIONS: f64 = 3.0;
/// Under `--max-error`, how much of the search is for exact changes.
const EXACT_SHARE: f64 = 0.3;
/// Of the budget, what is kept for cleaning up and writing the reports.
const CLOSING_SHARE: f64 = 0.02;
/// After Ctrl-C, the best so far is confirmed if a build and this many runs fit in this time.
const HURRIED_RUNS: f64 = 5.0;
const HURRY: Duration = Duration::from_secs(10);

pub struct Session<'a> {
    pub survey: &'a Survey,
    pub options: &'a Options,
    pub requested: Vec<LoopId>,
    pub lab: Lab<'a>,
    pub baseline: Baseline,
    pub fates: HashMap<LoopId, Fate>,
    pub notes: Vec<String>,
    pub effort: Effort,
    pub trials: Vec<Trial>,
    /// Present under `--max-error`.
    pub accuracy: Option<Accuracy>,
    pub front: Vec<Point>,
    pub measured: Vec<Measured>,
    /// What confirmation builds in place of the patch, when that only annotates SPar regions.
    pub lowered: Option<Vec<Edit>>,
    /// The largest of the confirmation's runs, while an approximate patch is being confirmed.
    pub confirmed_error: Option<f64>,
    pub lessons: Vec<Lesson>,
    pub memory: Memory,
    pub scaling: Vec<(usize, f64)>,
    pub needs_binding: bool,
    /// Of the unpatched program with `-fopenmp`: its fastest run under timers, and its speed where that is lower.
    pub seconds_with_openmp: Option<f64>,
    pub openmp_alone: Option<f64>,
    /// Of the run, in loops under `--exclude`.
    pub excluded_share: f64,
    interrupted: bool,
    pub profile: Profile,
    checker: Option<RaceChecker>,
    race_findings: HashMap<Vec<Edit>, Option<Rejection>>,
    progress: ProgressBar,
}

pub fn tune(survey: &Survey, target: Target, options: &Options, out: &OutputFolder) -> Result<Tuning, Error> {
    let requested = survey.requested(&options.loops)?;
    let style = ProgressStyle::with_template("{spinner} {elapsed}{prefix}: {msg}");
    let progress = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_elapsed(options.started.elapsed())
        .with_message("baseline")
        .with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(250));
    let unoptimized = options.setup.build.is_none() && target.units.iter().all(|unit| !unit.is_optimized());
    let notes = unoptimized
        .then(|| "the compile lines do not optimize; tune the build that you ship, with -O2 or more".into());
    let end_of = |budget: Duration| options.started + budget.mul_f64(1.0 - CLOSING_SHARE);
    let dormant = survey.dormant(target.units.iter().copied()).collect_vec();
    let mut lab = Lab::new(
        &survey.project,
        &survey.sources,
        target,
        &options.setup,
        out,
        end_of(options.first_budget()),
    )?;
    let memory = progress.suspend(|| Memory::open(out, survey, options)).map_err(trial::Error::from)?;
    let mut baseline = Baseline::start(&mut lab, options)?;
    let say = |line: String| drop(progress.suspend(|| writeln!(io::stderr(), "{line}")));
    baseline.failure.iter().for_each(|failure| say(format!("warning: {failure}")));
    let budget = options.budget.unwrap_or_else(|| {
        let estimate = Estimate::new(options.started.elapsed(), baseline.seconds, baseline.build_seconds);
        let [likely, most] = [estimate.likely, estimate.most].map(humantime::format_duration);
        say(format!("The original takes {:.2} s, so tuning will take about {likely}, and at most {most}. --budget sets another limit.", baseline.seconds));
        lab.end_at(end_of(estimate.most));
        estimate.most
    });
    progress.set_prefix(format!(" of {}", humantime::format_duration(budget)));
    baseline.repeat(&mut lab, options)?;
    let learned =
        options.error_budget.clone().map(|budget| Accuracy::learn(&mut lab, &mut baseline, options, budget));
    let (accuracy, spread_note) = learned.transpose()?.unzip();
    let mut session = Session {
        survey,
        options,
        requested,
        lab,
        baseline,
        fates: HashMap::new(),
        notes: notes.into_iter().chain(spread_note.flatten()).collect(),
        accuracy,
        front: Vec::new(),
        measured: Vec::new(),
        lowered: None,
        confirmed_error: None,
        effort: Effort::default(),
        trials: Vec::new(),
        lessons: Vec::new(),
        memory,
        scaling: Vec::new(),
        needs_binding: false,
        seconds_with_openmp: None,
        openmp_alone: None,
        excluded_share: 0.0,
        interrupted: false,
        profile: Profile::new(),
        checker: None,
        race_findings: HashMap::new(),
        progress,
    };
    let (picks, conclusion) = match session.run_phases(&dormant) {
        Err(trial::Error::OutOfTime) => (Vec::new(), Conclusion::OutOfTime),
        Err(trial::Error::Build(message)) => return Err(Error::Instrumentation(message)),
        other => other?,
    };
    session.interrupted |= trial::is_interrupted();
    if session.interrupted {
        session
            .notes
            .push("interrupted: this is the best so far, and the same command goes on from here".into());
    } else {
        session.memory.finish().map_err(trial::Error::from)?;
    }
    if session.memory.recalled > 0 {
        session.notes.push(format!(
            "resumed with {} of the measurements in {}",
            session.memory.recalled,
            store::TRIAL_LOG
        ));
    }
    Ok(match session.finished(&picks) {
        Ok(changes) => session.finish(&picks, changes, conclusion),
        Err(rejection) => session.finish(&[], Vec::new(), Conclusion::Rejected(rejection)),
    })
}

impl<'a> Session<'a> {
    fn run_phases(&mut self, dormant: &[&Dormant]) -> Result<(Vec<Pick>, Conclusion), trial::Error> {
        if self.baseline.seconds < LEAST_RUN_SECONDS && self.options.setup.metric.is_none() {
            return Ok((Vec::new(), Conclusion::TooShort));
        }
        if let Some(tuned) = self.tune_pipelines()? {
            return Ok(tuned);
        }
        if let Some(reason) = self.survey.doubt() {
            return Ok((Vec::new(), Conclusion::Unfounded(self.told(&reason))));
        }
        if let Some(directive) = dormant.iter().find(|dormant| !dormant.shows_in_a_run) {
            return Ok((Vec::new(), Conclusion::Unfounded(self.told(&directive.reason))));
        }
        self.notes.extend(dormant.iter().flat_map(|it| &it.reason.labels).next().map(|(place, _)| {
            let place = self.survey.place(place);
            format!("-fopenmp also turns on your code under `_OPENMP`, as at {place}; it is compared on this workload, not proven")
        }));
        self.profile = match self.profile()? {
            Ok(profile) => profile,
            Err(rejection) => return Ok((Vec::new(), Conclusion::OpenMpRejected(rejection))),
        };
        for id in self.requested.iter().filter(|id| !self.profile.contains_key(id)) {
            let place = self.survey.place(&self.survey.facts(*id).location);
            self.notes.push(format!("{place} was asked for, but was not seen to run on this workload"));
        }
        let mut forms = self.offer_forms();
        if self.options.check_races || forms.iter().any(|form| !form.is_proven()) {
            self.begin("self-test");
            self.checker = Some(self.lab.race_checker()?);
        }

        let start = Instant::now();
        let (once, left) = (self.confirmation_seconds(), self.lab.seconds_left());
        let reserved =
            once.min(left * MOST_RESERVED_SHARE).max((AMPLE_CONFIRMATIONS * once).min(left * AMPLE_SHARE));
        let (found, approximate) =
            self.keeping(reserved, |session| session.search_all(&mut forms, reserved / 2.0))?;
        self.effort.search_seconds = start.elapsed().as_secs_f64();

        if let Some(changes) = approximate {
            let picks = changes.into_iter().map(Pick::untimed).collect_vec();
            self.confirmed_error = Some(0.0);
            match self.confirm_even_in_a_hurry(&Found { greedy: picks.clone(), fastest: picks })? {
                (_, Conclusion::Rejected(why)) => {
                    self.notes.push(format!("the approximate patch was rejected: {why}"))
                }
                confirmed => return Ok(confirmed),
            }
            self.confirmed_error = None;
        }
        if found.greedy.is_empty() {
            if trial::is_interrupted() {
                return Err(trial::Error::Interrupted);
            }
            return Ok((Vec::new(), self.why_nothing_was_found()));
        }
        self.confirm_even_in_a_hurry(&found)
    }

    fn told(&self, reason: &Reason) -> String {
        let place = reason.labels.first().map(|(place, _)| format!(", at {}", self.survey.place(place)));
        let help = reason.help.as_ref().map(|help| format!("\nhelp: {help}"));
        format!("{}{}{}", reason.message, place.unwrap_or_default(), help.unwrap_or_default())
    }

    /// The picks as the patch holds them. Each trial builds with OpenMP, and none without.
    pub fn finished(&self, picks: &[Pick]) -> Result<Vec<Change>, Rejection> {
        let changes = picks.iter().map(|pick| pick.change.clone()).collect_vec();
        delivery::finished(self.survey, &changes, &[Build::WithoutOpenMp])
            .map_err(|faults| Rejection::Build(faults.iter().map(|(_, reason)| &reason.message).join("\n")))
    }

    /// The exact changes, and under `--max-error` the whole approximate patch.
    fn search_all(
        &mut self,
        forms: &mut [Form],
        overtime: f64,
    ) -> Result<(Found, Option<Vec<Change>>), trial::Error> {
        match self.time_sequentially(forms) {
            Err(trial::Error::OutOfTime) => {}
            other => other?,
        }
        let share = if self.accuracy.is_some() { 1.0 - EXACT_SHARE } else { 0.0 };
        let mut found = self.keeping(self.lab.seconds_left() * share, |session| session.search(forms))?;
        match self.discount_drift(forms, &mut found) {
            Err(trial::Error::OutOfTime | trial::Error::Interrupted) => {}
            other => other?,
        }
        let approximate = match self.accuracy.is_some().then(|| self.approximate(&found.greedy, overtime)) {
            None | Some(Err(trial::Error::Interrupted)) => None,
            Some(changes) => changes?,
        };
        Ok((found, approximate))
    }

    /// Does work that must leave this many seconds for later; below zero, it may take that much more.
    pub fn keeping<T>(&mut self, seconds: f64, work: impl FnOnce(&mut Self) -> T) -> T {
        self.lab.reserve += seconds;
        let result = work(self);
        self.lab.reserve -= seconds;
        result
    }

    /// The trial log's answer for this code, or else a new measurement, which is logged.
    pub fn remembering(
        &mut self,
        code: String,
        measure: impl FnOnce(&mut Self) -> Result<Result<Gain, Rejection>, trial::Error>,
    ) -> Result<Result<Gain, Rejection>, trial::Error> {
        if let Some(known) = self.memory.recall(&code) {
            return Ok(known);
        }
        let outcome = measure(self)?;
        self.memory.keep(code, &outcome)?;
        Ok(outcome)
    }

    pub fn confirm_even_in_a_hurry(
        &mut self,
        found: &Found,
    ) -> Result<(Vec<Pick>, Conclusion), trial::Error> {
        let is_quick =
            self.baseline.build_seconds + HURRIED_RUNS * self.baseline.seconds < HURRY.as_secs_f64();
        match self.confirm(found) {
            Err(trial::Error::Interrupted)
                if is_quick && !self.interrupted && trial::go_on_after_interrupt() =>
            {
                self.interrupted = true;
                let message = "interrupted; confirming the best so far, unless you press Ctrl-C again";
                self.progress.suspend(|| writeln!(io::stderr(), "{message}").ok());
                self.lab.end_within(HURRY);
                self.confirm(found)
            }
            other => other,
        }
    }

    pub fn begin(&mut self, phase: &'static str) {
        self.progress.set_message(format!("{phase}, run {}", self.lab.runs() + 1));
        self.lab.journal.begin(phase);
    }

    /// `None` when the run is as the original's, or for an approximate patch near enough.
    pub fn judge(&mut self, run: &Run) -> Result<Option<Rejection>, trial::Error> {
        let Some((accuracy, worst)) = self.accuracy.as_mut().zip(self.confirmed_error.as_mut()) else {
            return self.baseline.judge(&mut self.lab, run);
        };
        let error = accuracy.error(&mut self.lab, &self.baseline, run)?;
        *worst = worst.max(error.as_ref().copied().unwrap_or_default());
        Ok(error
            .map_or_else(Some, |error| (!self.is_within_budget(error)).then_some(Rejection::Error(error))))
    }

    pub fn confirmation_seconds(&self) -> f64 {
        let (builds, runs) = if self.options.check_races { (3.0, RACE_CHECK_RUNS) } else { (1.5, 0.0) };
        self.baseline.build_seconds * builds + self.baseline.seconds * (confirm::EXPECTED_RUNS + runs)
    }

    /// `None` when ThreadSanitizer finds nothing under any schedule.
    pub fn check_races(&mut self, edits: Vec<Edit>) -> Result<Option<Rejection>, trial::Error> {
        if let Some(known) = self.race_findings.get(&edits) {
            return Ok(known.clone());
        }
        self.begin("race-check");
        let finding = match &self.checker {
            Some(checker) => self.lab.check_races(checker, edits.clone(), &self.baseline.exits),
            None => Ok(Finding::Failed("the race checker was not set up".into())),
        };
        let rejection = match finding {
            Ok(Finding::Clean) => None,
            Ok(Finding::Race(summary)) => Some(Rejection::Race(summary)),
            Ok(Finding::Failed(why)) => Some(Rejection::Unchecked(why)),
            Err(trial::Error::OutOfTime) => Some(Rejection::Unchecked(
                "the race check outlasts the budget\nhelp: raise --budget, or give a smaller workload with --run".into(),
            )),
            Err(other) => return Err(other),
        };
        self.race_findings.insert(edits, rejection.clone());
        Ok(rejection)
    }

    pub fn hot(&self) -> impl Iterator<Item = (&'a LoopFacts, Cost)> {
        let least = HOT_SHARE * self.baseline.measured_share;
        let hot =
            self.profile.iter().filter(move |(id, cost)| cost.share >= least || self.requested.contains(id));
        hot.map(|(&id, &cost)| (self.survey.facts(id), cost))
    }

    fn finish(self, picks: &[Pick], changes: Vec<Change>, conclusion: Conclusion) -> Tuning {
        let hot_loop = |(facts, cost): (&LoopFacts, Cost)| {
            let nearby = picks.iter().find(|pick| self.meet(&[facts.id], &pick.loops));
            let own = self.fates.get(&facts.id).cloned().unwrap_or(Fate::NotTried);
            let fate = match nearby {
                Some(pick) if pick.change.at == facts.id => Fate::Chosen(pick.speedup()),
                // A blocked loop around the chosen one is still worth explaining.
                Some(pick)
                    if facts.encloses.contains(&pick.change.at)
                        && !matches!(own, Fate::NoGain(_) | Fate::NotTried) =>
                {
                    own
                }
                Some(pick) => Fate::Displaced(pick.change.at),
                None => own,
            };
            HotLoop { id: facts.id, share: cost.share, fate }
        };
        let (builds, runs) = (self.lab.builds(), self.lab.runs());
        Tuning {
            changes: changes.into_iter().sorted_by_key(|change| change.at).collect(),
            conclusion,
            threads: self.options.threads,
            baseline_seconds: self.baseline.seconds,
            hot_loops: self.hot().map(hot_loop).collect(),
            notes: [self.baseline.notes(), self.notes.clone()].concat(),
            effort: Effort {
                builds,
                runs,
                total_seconds: self.options.started.elapsed().as_secs_f64(),
                ..self.effort
            },
            approximated: self.accuracy.map(|accuracy| Approximated {
                budget: accuracy.budget,
                error: self.confirmed_error.filter(|_| !picks.is_empty()),
                front: self.front,
            }),
            pipelines: self.measured,
            scaling: self.scaling,
            needs_binding: self.needs_binding && !picks.is_empty(),
            openmp_alone: self.openmp_alone,
            interrupted: self.interrupted,
            trials: self.trials,
            lessons: self.lessons,
        }
    }
}
