//! The original program: how long it takes, and what every candidate must print.

mod incidental;

pub use incidental::{Cause, FAST_CLOCK};

use super::budget::is_frugal;
use crate::trial::{self, Conditions, Executable, Exit, Expected, Lab, Mode, Recipe, Run, Spread};
use crate::tune::{Error, Options, Rejection};
use incidental::CAUSES;
use itertools::Itertools;
use std::time::{Duration, Instant};

/// Of the time left, the most that the original's second and third run may take. The second shows what
/// varies; the third only sharpens that.
const AFFORDABLE_SHARES: [f64; 2] = [0.2, 0.025];
/// A program that fails sooner than this did no work: it lacks an argument or a file.
const NO_WORK_SECONDS: f64 = 0.05;
/// A shell's statuses for a command that it cannot start.
const CANNOT_START: [Exit; 2] = [Exit::Code(126), Exit::Code(127)];
const SHOWN_ERROR_LINES: usize = 5;
/// Unbound, two threads can share one core for seconds.
pub const BINDING: (&str, &str) = ("OMP_PROC_BIND", "spread");

pub struct Baseline {
    pub executable: Executable,
    /// Of the fastest run.
    pub seconds: f64,
    /// Of a run, the part that `--metric` covers; else 1.
    pub measured_share: f64,
    pub build_seconds: f64,
    pub exits: Vec<Exit>,
    pub expected: Expected,
    /// Where candidates draw other random numbers, how far their output may then stray.
    pub spread: Option<Spread>,
    /// The user has not said where threads run, and binding them does no harm.
    pub may_bind: bool,
    /// What the original said, if it did its work and then exited with an error.
    pub failure: Option<String>,
    /// The fastest run under timers, with `-fopenmp` and no patch.
    pub seconds_with_openmp: Option<f64>,
    /// The speed with `-fopenmp` and no patch, where that was measured to be lower.
    pub openmp_alone: Option<f64>,
    threads: usize,
    allows_rounding: bool,
    untried: Vec<Cause>,
}

fn explained(error: trial::Error, start: Instant, options: &Options) -> Error {
    match error {
        trial::Error::Build(message) => Error::BaselineBuild(message),
        trial::Error::OutOfTime => {
            Error::BaselineTooSlow(options.first_budget().into()).unless_spent_before(start, options)
        }
        other => other.into(),
    }
}

impl Baseline {
    /// Builds the original and runs it once.
    pub fn start(lab: &mut Lab, options: &Options) -> Result<Self, Error> {
        lab.journal.begin("baseline");
        match Self::build_and_run(lab, options) {
            Err(Error::Trial(trial::Error::NeedsCopy(path))) => {
                lab.journal.note(&format!(
                    "an overlay cannot take a change of {}; going on in a copy",
                    path.display()
                ));
                lab.change_to_a_copy()?;
                Self::build_and_run(lab, options)
            }
            other => other,
        }
    }

    fn build_and_run(lab: &mut Lab, options: &Options) -> Result<Self, Error> {
        let start = Instant::now();
        let executable =
            lab.build(&Recipe { edits: Vec::new(), mode: Mode::Original }).map_err(|error| match error {
                trial::Error::OutOfTime => {
                    Error::BuildTooSlow(options.first_budget().into()).unless_spent_before(start, options)
                }
                other => explained(other, start, options),
            })?;
        let build_seconds = start.elapsed().as_secs_f64();
        let start = Instant::now();
        let first = lab
            .run(&executable, &Conditions::on(options.threads))
            .map_err(|it| explained(it, start, options))?;
        let errors = first.exits.iter().copied().filter(|exit| *exit != Exit::Code(0)).collect_vec();
        let did_no_work = |exit: &&Exit| {
            !matches!(exit, Exit::Code(_)) || first.seconds < NO_WORK_SECONDS || CANNOT_START.contains(exit)
        };
        if let Some(&exit) = errors.iter().find(did_no_work) {
            return Err(Error::BaselineRun { exit, last_words: last_words(&first) });
        }
        if options.setup.metric.is_some() && first.metric.is_none() {
            return Err(Error::NoMetric);
        }
        Ok(Self {
            executable,
            measured_share: (first.measure() / first.seconds).min(1.0),
            seconds: first.seconds,
            build_seconds,
            failure: errors.first().map(|exit| {
                format!("the original {exit}, so it may not do the work that you mean; every candidate must do the same{}", last_words(&first))
            }),
            seconds_with_openmp: None,
            openmp_alone: None,
            spread: None,
            exits: first.exits,
            expected: Expected::new(first.output, options.rules.clone()),
            threads: options.threads,
            may_bind: std::env::var_os(BINDING.0).is_none(),
            allows_rounding: options.rules.tolerance.is_some(),
            untried: CAUSES.into(),
        })
    }

    /// Runs it again, as the budget allows.
    pub fn repeat(&mut self, lab: &mut Lab, options: &Options) -> Result<(), Error> {
        for (run, share) in AFFORDABLE_SHARES.into_iter().enumerate() {
            let is_steady = run > 0 && self.expected.describe_masks().is_empty();
            if self.seconds > lab.seconds_left() * share || is_steady && is_frugal(options, self.seconds) {
                break;
            }
            let start = Instant::now();
            let again = lab
                .run(&self.executable, &Conditions::on(self.threads))
                .map_err(|it| explained(it, start, options))?;
            if let Some(exit) = again.unexpected_exit(&self.exits) {
                return Err(Error::BaselineRun { exit, last_words: last_words(&again) });
            }
            self.seconds = self.seconds.min(again.seconds);
            self.expected.learn(&again.output);
        }
        Ok(())
    }

    pub fn speedup_of(&self, run: &Run) -> f64 {
        self.seconds * self.measured_share / run.measure()
    }

    /// The user's own environment, with limits that only a broken candidate reaches.
    pub fn conditions(&self, threads: usize) -> Conditions {
        Conditions {
            timeout: Duration::from_secs_f64(self.seconds * 10.0 + 2.0),
            most_output_bytes: self.expected.bytes() as u64 * 2 + (1 << 20),
            ..Conditions::on(threads)
        }
    }

    /// For a single run that must show what a candidate can do.
    pub fn bound_conditions(&self, threads: usize) -> Conditions {
        let binding = self.may_bind.then(|| (BINDING.0.into(), BINDING.1.into()));
        Conditions { environment: binding.into_iter().collect(), ..self.conditions(threads) }
    }

    /// For a run that is not timed. Threads that outnumber the cores would spin against each other.
    pub fn crowded_conditions(&self, threads: usize) -> Conditions {
        let environment = vec![("OMP_WAIT_POLICY".into(), "passive".into())];
        Conditions { environment, timeout: Duration::MAX, ..self.conditions(threads) }
    }

    /// `None` when the run behaved as the original does.
    pub fn judge(&mut self, lab: &mut Lab, run: &Run) -> Result<Option<Rejection>, trial::Error> {
        let rejection = match run.unexpected_exit(&self.exits) {
            Some(exit) => Some(Rejection::Exit(exit.to_string())),
            None => match &self.spread {
                Some(_) if self.expected.check(&run.output).is_ok() => None,
                Some(spread) => spread.check(&self.expected.without_incidentals(&run.output)).err(),
                None => self.unexplained(lab, &run.output)?,
            }
            .map(|difference| Rejection::Output(difference.to_string())),
        };
        lab.journal
            .note(&rejection.as_ref().map_or("the output matches".into(), |why| format!("rejected: {why}")));
        Ok(rejection)
    }

    pub fn notes(&self) -> Vec<String> {
        let unchecked = (!self.expected.is_checkable()).then(|| {
            "the program prints and writes nothing that can be checked, so only proven loops were considered".into()
        });
        self.failure.iter().cloned().chain(unchecked).collect()
    }
}

/// The end of its standard error, or else of its standard output.
fn last_words(run: &Run) -> String {
    let last = |stream| {
        run.output.iter().rfind(|(name, bytes)| name.starts_with(stream) && !bytes.trim_ascii().is_empty())
    };
    let said = last(trial::STANDARD_ERROR).or_else(|| last(trial::STANDARD_OUTPUT));
    let lines = said.into_iter().flat_map(|(_, bytes)| bytes.split(|&byte| byte == b'\n'));
    let lines = lines.filter(|line| !line.trim_ascii().is_empty()).tail(SHOWN_ERROR_LINES);
    lines.map(|line| format!("\n  {}", trial::shown(line))).join("")
}
