//! Runs an executable on every workload, and gathers its time and all that it left behind.

use super::job::{Job, Watch};
use super::process::{self, Exit, Stop};
use super::scratch::Scratch;
use super::{Error, Executable, Lab, Output, Setup, Slot};
use crate::transform::Schedule;
use itertools::Itertools;
use regex::bytes::{Captures, NoExpand, Regex};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MOST_OUTPUT_BYTES: u64 = 1 << 30;
pub const STANDARD_ERROR: &str = "standard error";
const STANDARD_OUTPUT: &str = "standard output";
const STREAMS: [&str; 2] = [STANDARD_OUTPUT, STANDARD_ERROR];
const THE_FILE: &str = "the file ";
const OF_WORKLOAD: &str = " of workload ";

/// From the name of a part of a run's output: a relative path for it, and its workload.
pub(super) fn workload_of(name: &str) -> (&str, usize) {
    let split = name.rsplit_once(OF_WORKLOAD).and_then(|(name, number)| Some((name, number.parse().ok()?)));
    match split.unwrap_or((name, 1)) {
        (STANDARD_OUTPUT, workload) => ("stdout", workload),
        (STANDARD_ERROR, workload) => ("stderr", workload),
        (name, workload) => (name.strip_prefix(THE_FILE).unwrap_or(name), workload),
    }
}

pub struct Conditions {
    pub threads: usize,
    pub environment: Vec<(String, OsString)>,
    /// For each timer or mark of an instrumented program, the schedule that it sets.
    pub slots: Option<Vec<Option<Schedule>>>,
    pub watch: Watch,
    /// Between two looks at the run.
    pub interval: Duration,
    /// For all workloads together.
    pub timeout: Duration,
    pub most_output_bytes: u64,
}

impl Conditions {
    pub fn on(threads: usize) -> Self {
        Self {
            threads,
            environment: Vec::new(),
            slots: None,
            watch: Watch::Nothing,
            interval: process::RELAXED,
            timeout: Duration::MAX,
            most_output_bytes: MOST_OUTPUT_BYTES,
        }
    }
}

#[derive(Default)]
pub struct Run {
    pub seconds: f64,
    /// The sum of the times that `--metric` found.
    pub metric: Option<f64>,
    /// One for each workload, up to the first that was killed.
    pub exits: Vec<Exit>,
    pub output: Output,
    /// Over all workloads.
    pub slots: Vec<Slot>,
    pub samples: u32,
    log: Vec<String>,
}

impl Run {
    /// What the user wants to shorten.
    pub fn measure(&self) -> f64 {
        self.metric.unwrap_or(self.seconds)
    }

    pub fn unexpected_exit(&self, expected: &[Exit]) -> Option<Exit> {
        self.exits.iter().zip(expected).find(|(exit, expected)| exit != expected).map(|(exit, _)| *exit)
    }
}

impl Lab<'_> {
    pub fn run(&mut self, executable: &Executable, conditions: &Conditions) -> Result<Run, Error> {
        Ok(self.run_together(&[(executable, conditions)])?.pop().unwrap_or_default())
    }

    /// Runs them at once, each in a copy of its own. Only a launcher can keep them from disturbing each other.
    pub fn run_together(&mut self, trials: &[(&Executable, &Conditions)]) -> Result<Vec<Run>, Error> {
        while 1 + self.further_copies.len() < trials.len() {
            self.further_copies.push(self.scratch.another(self.deadline())?);
        }
        process::may_go_on(self.deadline())?;
        let (setup, first_folder, start) = (self.setup, &self.scratch.beside(""), Instant::now());
        let time_left = Duration::from_secs_f64(self.seconds_left());
        let copies = std::iter::once(&mut self.scratch).chain(&mut self.further_copies);
        let runs: Vec<_> = std::thread::scope(|scope| {
            let started = copies.zip(trials).map(|(scratch, &(executable, conditions))| {
                scope.spawn(move || {
                    Bench { scratch, setup, conditions, time_left, first_folder }.run(executable)
                })
            });
            let ended = started.collect_vec().into_iter().map(|thread| thread.join());
            ended.map(|run| run.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        self.runs += runs.len();
        if !setup.launcher.is_empty() {
            let ran = runs
                .iter()
                .map(|run| run.as_ref().map_or(time_left, |run| Duration::from_secs_f64(run.seconds)));
            self.end += start.elapsed().saturating_sub(ran.max().unwrap_or_default());
        }
        runs.iter().flatten().flat_map(|run| &run.log).for_each(|line| self.journal.note(line));
        runs.into_iter().collect()
    }
}

/// One run in one copy of the project.
struct Bench<'a> {
    scratch: &'a mut Scratch,
    setup: &'a Setup,
    conditions: &'a Conditions,
    time_left: Duration,
    /// A program that prints its path must print the same in every copy.
    first_folder: &'a Path,
}

impl Bench<'_> {
    fn run(self, executable: &Executable) -> Result<Run, Error> {
        // Every program runs under one name, since it may print that name.
        let program = self.scratch.beside("program");
        fs::remove_file(&program).ok();
        fs::hard_link(&executable.0, &program)
            .map_err(|error| Error::Io("name the program".into(), error))?;
        let mut run = Run::default();
        for workload in 0..self.setup.workloads.len().max(1) {
            let ran = self.run_workload(workload, &program, &mut run);
            self.scratch.reset()?;
            if !matches!(ran?, Exit::Code(_)) {
                break;
            }
        }
        Ok(run)
    }

    /// The job that goes on from where `run` is.
    fn job(&self, words: Vec<OsString>, run: &Run) -> Job {
        let (conditions, spent) = (self.conditions, Duration::from_secs_f64(run.seconds));
        let mut watch = conditions.watch.clone();
        if let Watch::Limits { seconds, .. } = &mut watch {
            seconds
                .iter_mut()
                .zip(&run.slots)
                .for_each(|(limit, slot)| *limit = limit.map(|it| it - slot.seconds));
        }
        let threads = ("OMP_NUM_THREADS".to_owned(), conditions.threads.to_string().into());
        Job {
            words,
            directory: self.scratch.working_directory().into(),
            environment: std::iter::once(threads).chain(conditions.environment.clone()).collect(),
            streams: STREAMS.map(|name| self.scratch.beside(name).into()),
            slots: conditions.slots.clone(),
            watch,
            interval: conditions.interval,
            timeout: conditions.timeout.saturating_sub(spent),
            time_left: self.time_left.saturating_sub(spent),
            most_output_bytes: conditions.most_output_bytes,
        }
    }

    fn run_workload(&self, workload: usize, program: &Path, run: &mut Run) -> Result<Exit, Error> {
        let script = self.setup.workloads.get(workload).map(|script| self.scratch.script(script, program));
        let words = script
            .as_ref()
            .map_or_else(|| vec![program.into()], |it| vec!["sh".into(), "-c".into(), it.into()]);
        let job = self.job(words, run);
        let outcome = job.submit(&self.setup.launcher, &self.scratch.beside("job"))?;
        let files = self.scratch.written().into_iter();
        let files = files.map(|path| (format!("{THE_FILE}{}", path.display()), self.scratch.root.join(path)));
        let parts = STREAMS
            .map(|name| (name.to_owned(), self.scratch.beside(name)))
            .into_iter()
            .chain(files)
            .collect_vec();
        let bytes: u64 = parts.iter().map(|(_, path)| fs::metadata(path).map_or(0, |file| file.len())).sum();
        let exit = match outcome.exit {
            _ if bytes > self.conditions.most_output_bytes => Exit::Stopped(Stop::Flood),
            // This is how a shell tells of a signal.
            Exit::Code(code @ 129..=159) if script.is_some() => Exit::Signal(code - 128),
            other => other,
        };
        let line = job.words.iter().map(|word| process::quoted(&word.to_string_lossy())).join(" ");
        run.log.push(format!(
            "$ OMP_NUM_THREADS={} {line}\n{exit} after {:.3?}",
            self.conditions.threads, outcome.elapsed
        ));
        if matches!(exit, Exit::Stopped(_)) {
            job.streams.iter().for_each(|flood| drop(fs::remove_file(flood)));
        } else {
            self.scratch.check_room()?;
            self.gather(workload, parts, run)?;
        }
        run.slots.resize(outcome.slots.len(), Slot::default());
        for (sum, slot) in run.slots.iter_mut().zip(outcome.slots) {
            *sum = Slot {
                entries: sum.entries + slot.entries,
                hits: sum.hits + slot.hits,
                seconds: sum.seconds + slot.seconds,
            };
        }
        run.samples += outcome.samples;
        run.seconds += outcome.elapsed.as_secs_f64();
        run.exits.push(exit);
        Ok(exit)
    }

    fn gather(&self, workload: usize, parts: Vec<(String, PathBuf)>, run: &mut Run) -> Result<(), Error> {
        let spelled = |folder: &Path| folder.components().as_path().to_string_lossy().into_owned();
        let (own, first) = (spelled(&self.scratch.beside("")), spelled(self.first_folder));
        let own = Regex::new(&regex::escape(&own)).ok().filter(|_| own != first);
        for (name, path) in parts {
            let several = self.setup.workloads.len() > 1;
            let name = if several { format!("{name}{OF_WORKLOAD}{}", workload + 1) } else { name };
            let mut bytes =
                fs::read(path).map_err(|error| Error::Io("read the program's output".into(), error))?;
            if let Some(own) = &own {
                bytes = own.replace_all(&bytes, NoExpand(first.as_bytes())).into_owned();
            }
            if let Some(pattern) = &self.setup.metric {
                bytes = take_times(pattern, &bytes, &mut run.metric);
            }
            run.output.insert(name, bytes);
        }
        Ok(())
    }
}

/// Adds up the times, and gives the output without them: they are no result to compare.
fn take_times(pattern: &Regex, output: &[u8], total: &mut Option<f64>) -> Vec<u8> {
    let without_time = |found: &Captures| {
        let Some((whole, time)) = found.get(0).zip(found.get(1).or(found.get(0))) else { return Vec::new() };
        let Ok(value) = String::from_utf8_lossy(time.as_bytes()).trim().parse::<f64>() else {
            return whole.as_bytes().to_vec();
        };
        if value > 0.0 && value.is_finite() {
            *total.get_or_insert(0.0) += value;
        }
        [&output[whole.start()..time.start()], b"*", &output[time.end()..whole.end()]].concat()
    };
    pattern.replace_all(output, without_time).into_owned()
}
