//! What every phase measures with: the lab, the original to compare with, the trial log and the clock.

pub mod accuracy;
pub mod alternation;
mod baseline;
mod budget;
pub mod cost;
mod load;
pub mod profile;
mod promises;
mod races;
pub mod seeds;
pub mod threshold;
pub mod timers;
pub mod trial_log;

pub use baseline::{BINDING, Baseline};

use super::{Error, Options, Rejection};
use crate::codebase::Codebase;
use crate::facts::LoopId;
use crate::store::OutputFolder;
use crate::trial::{self, Conditions, Lab, Run, Setting, Target};
use budget::Estimate;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use promises::PromiseChecks;
use races::RaceChecks;
use std::io::{self, Write};
use std::time::{Duration, Instant};
use trial_log::{Gain, TrialLog};

/// Of the budget, what is kept for cleaning up and writing the reports.
const CLOSING_SHARE: f64 = 0.02;
/// After Ctrl-C, the best so far is confirmed if a build and this many runs fit in this time.
const HURRIED_RUNS: f64 = 5.0;
const HURRY: Duration = Duration::from_secs(10);

pub struct Bench<'a> {
    pub codebase: &'a Codebase,
    pub options: &'a Options,
    /// By `--loop` or `#pragma neuromp`.
    pub requested: Vec<LoopId>,
    pub lab: Lab<'a>,
    pub baseline: Baseline,
    pub log: TrialLog,
    races: RaceChecks,
    load: Vec<load::Reading>,
    pub promises: PromiseChecks,
    /// The work went on after a Ctrl-C.
    hurried: bool,
    progress: ProgressBar,
}

impl<'a> Bench<'a> {
    /// Builds and times the original, and settles the budget.
    pub fn start(
        codebase: &'a Codebase,
        target: Target<'a>,
        options: &'a Options,
        out: &'a OutputFolder,
    ) -> Result<Self, Error> {
        let requested = codebase.requested(&options.loops)?;
        let (progress, load) = (spinner(options.started), Vec::from_iter(load::Reading::now()));
        let end_of = |budget: Duration| options.started + budget.mul_f64(1.0 - CLOSING_SHARE);
        let end = end_of(options.first_budget());
        let mut lab = match Lab::new(&codebase.project, &codebase.sources, target, &options.setup, out, end) {
            Err(error @ trial::Error::OutOfTime) => {
                return Err(Error::from(error).unless_spent_before(Instant::now(), options));
            }
            other => other?,
        };
        let log = progress.suspend(|| TrialLog::open(out, codebase, options)).map_err(trial::Error::from)?;
        let mut baseline = Baseline::start(&mut lab, options)?;
        baseline.failure.iter().for_each(|failure| say(&progress, &format!("warning: {failure}")));
        let budget = options.budget.unwrap_or_else(|| {
            let estimate = Estimate::new(options.started.elapsed(), baseline.seconds, baseline.build_seconds);
            let [likely, most] = [estimate.likely, estimate.most].map(humantime::format_duration);
            say(&progress, &format!("The original takes {:.2} s, so tuning will take about {likely}, and at most {most}. --budget sets another limit.", baseline.seconds));
            lab.end_at(end_of(estimate.most));
            estimate.most
        });
        progress.set_prefix(format!(" of {}", humantime::format_duration(budget)));
        baseline.repeat(&mut lab, options)?;
        let (races, promises) = (RaceChecks::default(), PromiseChecks::default());
        Ok(Self {
            codebase,
            options,
            requested,
            lab,
            baseline,
            log,
            races,
            load,
            promises,
            hurried: false,
            progress,
        })
    }

    /// Ends a stretch over which the load of other work is judged.
    pub fn read_the_load(&mut self) {
        self.load.extend(load::Reading::now());
    }

    /// A launcher's runs are on other machines.
    pub fn note_on_the_load(&self) -> Option<String> {
        load::note(&self.load, self.options.threads).filter(|_| self.options.setup.launcher.is_empty())
    }

    pub fn is_frugal(&self) -> bool {
        budget::is_frugal(self.options, self.baseline.seconds)
    }

    /// What the original takes by the clock that judges the patch.
    pub fn measured_seconds(&self) -> f64 {
        self.baseline.seconds * self.baseline.measured_share
    }

    /// Where no loop is requested, all are.
    pub fn may_change(&self, id: LoopId) -> bool {
        self.requested.is_empty() || self.requested.contains(&id)
    }

    pub fn begin(&mut self, phase: &'static str) {
        self.progress.set_message(format!("{phase}, run {}", self.lab.runs() + 1));
        self.lab.journal.begin(phase);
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
        if let Some(known) = self.log.recall(&code) {
            return Ok(known);
        }
        let outcome = measure(self)?;
        self.log.keep(code, &outcome)?;
        Ok(outcome)
    }

    pub fn with_slots(&self, settings: Vec<Setting>) -> Conditions {
        Conditions { slots: Some(settings), ..self.baseline.bound_conditions(self.options.threads) }
    }

    /// `None` when the run behaved as the original does.
    pub fn judge(&mut self, run: &Run) -> Result<Option<Rejection>, trial::Error> {
        self.baseline.judge(&mut self.lab, run)
    }

    /// After a first Ctrl-C, allows a little more time if that is enough to confirm a patch.
    pub fn go_on_in_a_hurry(&mut self) -> bool {
        let needed = self.baseline.build_seconds + HURRIED_RUNS * self.baseline.seconds;
        let goes_on = needed < HURRY.as_secs_f64() && !self.hurried && trial::go_on_after_interrupt();
        if goes_on {
            self.hurried = true;
            say(&self.progress, "interrupted; confirming the best so far, unless you press Ctrl-C again");
            self.lab.end_within(HURRY);
        }
        goes_on
    }

    pub fn was_interrupted(&self) -> bool {
        self.hurried || trial::is_interrupted()
    }
}

fn spinner(started: Instant) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed}{prefix}: {msg}");
    let progress = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_elapsed(started.elapsed())
        .with_message("baseline")
        .with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(250));
    progress
}

fn say(progress: &ProgressBar, line: &str) {
    progress.suspend(|| writeln!(io::stderr(), "{line}").ok());
}
