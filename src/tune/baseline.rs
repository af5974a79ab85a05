//! The original program: how long it takes, and what every candidate must print.

use super::{Error, Options, Rejection};
use crate::trial::{self, Conditions, Executable, Exit, Expected, Lab, Mode, Output, Recipe, Run, Watch};
use itertools::Itertools;
use std::time::{Duration, Instant};

/// Of the time left, the most that the original's second and third run may take. The second shows what
/// varies; the third only sharpens that.
const AFFORDABLE_SHARES: [f64; 2] = [0.2, 0.025];
/// A program that fails sooner than this did no work: it lacks an argument or a file.
const NO_WORK_SECONDS: f64 = 0.05;
/// A shell's statuses for a command that it cannot start.
const CANNOT_START: [Exit; 2] = [Exit::Code(126), Exit::Code(127)];
/// A slowed run is paused this often, long enough in all to move a time printed in whole seconds.
const PAUSES: u32 = 8;
const LEAST_PAUSE: Duration = Duration::from_millis(200);
const SHOWN_ERROR_LINES: usize = 5;
const BINDING: &str = "OMP_PROC_BIND";

pub struct Baseline {
    pub executable: Executable,
    /// Of the fastest run.
    pub seconds: f64,
    /// Of a run, the part that `--metric` covers; else 1.
    pub measured_share: f64,
    pub build_seconds: f64,
    pub exits: Vec<Exit>,
    pub expected: Expected,
    /// Unbound, two threads can share one core for seconds, which would hide a gain.
    pub binds_threads: bool,
    threads: usize,
    repeated: bool,
    slowed_once: bool,
}

impl Baseline {
    pub fn measure(lab: &mut Lab, options: &Options) -> Result<Self, Error> {
        let explained = |error| match error {
            trial::Error::Build(message) => Error::BaselineBuild(message),
            trial::Error::OutOfTime => Error::BaselineTooSlow(options.budget.into()),
            other => other.into(),
        };
        lab.journal.begin("baseline");
        let start = Instant::now();
        let executable =
            lab.build(&Recipe { edits: Vec::new(), mode: Mode::Original }).map_err(|error| match error {
                trial::Error::OutOfTime => Error::BuildTooSlow(options.budget.into()),
                other => explained(other),
            })?;
        let build_seconds = start.elapsed().as_secs_f64();
        let conditions = Conditions::on(options.threads);
        let first = lab.run(&executable, &conditions).map_err(explained)?;
        let failed = |exit: &Exit| match exit {
            Exit::Code(0) => false,
            Exit::Code(_) => first.seconds < NO_WORK_SECONDS || CANNOT_START.contains(exit),
            _ => true,
        };
        if let Some(exit) = first.exits.iter().find(|exit| failed(exit)) {
            return Err(crashed(*exit, &first));
        }
        if options.setup.metric.is_some() && first.metric.is_none() {
            return Err(Error::NoMetric);
        }
        let mut baseline = Self {
            executable,
            measured_share: (first.measure() / first.seconds).min(1.0),
            seconds: first.seconds,
            build_seconds,
            exits: first.exits,
            expected: Expected::new(first.output, options.rules.clone()),
            threads: options.threads,
            binds_threads: std::env::var_os(BINDING).is_none(),
            repeated: false,
            slowed_once: false,
        };
        for share in AFFORDABLE_SHARES {
            if baseline.seconds > lab.seconds_left() * share {
                break;
            }
            let again = lab.run(&baseline.executable, &conditions).map_err(explained)?;
            if let Some(exit) = again.unexpected_exit(&baseline.exits) {
                return Err(crashed(exit, &again));
            }
            baseline.seconds = baseline.seconds.min(again.seconds);
            baseline.expected.learn(&again.output);
            baseline.repeated = true;
        }
        Ok(baseline)
    }

    /// The profile's run stands in for a second run of the original that the budget did not allow.
    pub fn learn_from_profile(&mut self, run: &Run) {
        if !self.repeated && run.exits == self.exits {
            self.expected.learn(&run.output);
        }
    }

    pub fn speedup_of(&self, run: &Run) -> f64 {
        self.seconds * self.measured_share / run.measure()
    }

    /// Limits that only a broken candidate reaches.
    pub fn conditions(&self, threads: usize) -> Conditions {
        let binding = self.binds_threads.then(|| (BINDING.into(), "spread".into()));
        Conditions {
            environment: binding.into_iter().collect(),
            timeout: Duration::from_secs_f64(self.seconds * 10.0 + 2.0),
            most_output_bytes: self.expected.bytes() as u64 * 2 + (1 << 20),
            ..Conditions::on(threads)
        }
    }

    /// `None` when the run behaved as the original does.
    pub fn judge(&mut self, lab: &mut Lab, run: &Run) -> Result<Option<Rejection>, trial::Error> {
        let rejection = if let Some(exit) = run.unexpected_exit(&self.exits) {
            Some(Rejection::Exit(exit.to_string()))
        } else {
            if self.expected.check(&run.output).is_err() && !self.slowed_once {
                lab.journal
                    .note("the output differs; running the original slowly to see what depends on the clock");
                self.slowed_output(lab)?;
            }
            self.expected.check(&run.output).err().map(|difference| Rejection::Output(difference.to_string()))
        };
        lab.journal
            .note(&rejection.as_ref().map_or("the output matches".into(), |why| format!("rejected: {why}")));
        Ok(rejection)
    }

    /// A printed time may have been equal in every run so far, and would veto whatever is faster.
    /// Pausing the original moves such a field and no result, so what it moves is masked.
    pub fn slowed_output(&mut self, lab: &mut Lab) -> Result<Option<Output>, trial::Error> {
        let interval = Duration::from_secs_f64(self.seconds) / PAUSES;
        let pause = (interval / 2).max(LEAST_PAUSE);
        if (pause * PAUSES).as_secs_f64() + self.seconds > lab.seconds_left() {
            return Ok(None);
        }
        self.slowed_once = true;
        let watch = Watch::Pause { each: pause, times: 2 * PAUSES };
        let run =
            lab.run(&self.executable, &Conditions { interval, watch, ..Conditions::on(self.threads) })?;
        let output = (run.exits == self.exits).then_some(run.output);
        output.iter().for_each(|output| self.expected.learn(output));
        Ok(output)
    }

    pub fn notes(&self) -> Vec<String> {
        let exits = self.exits.iter().filter(|exit| **exit != Exit::Code(0));
        let exits = exits.map(|exit| format!("the original {exit}, and every candidate had to do the same"));
        let unchecked = (!self.expected.is_checkable()).then(|| {
            "the program prints and writes nothing that can be checked, so only proven loops were considered".into()
        });
        exits.chain(self.expected.describe_masks()).chain(unchecked).collect()
    }
}

fn crashed(exit: Exit, run: &Run) -> Error {
    let errors = run.output.iter().rfind(|(name, _)| name.starts_with(trial::STANDARD_ERROR));
    let lines = errors.into_iter().flat_map(|(_, bytes)| bytes.trim_ascii_end().split(|&byte| byte == b'\n'));
    let lines = lines.filter(|line| !line.is_empty()).tail(SHOWN_ERROR_LINES);
    Error::BaselineRun { exit, last_words: lines.map(|line| format!("\n  {}", trial::shown(line))).join("") }
}
