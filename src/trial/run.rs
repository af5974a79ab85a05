//! Runs an executable on every workload, and gathers its time and all that it left behind.

use super::input::Input;
use super::job::{Job, Watch};
use super::output::{STANDARD_ERROR, STANDARD_OUTPUT, file_part, of_workload};
use super::process::{self, Exit, Line, Stop};
use super::scratch::Scratch;
use super::{Error, Executable, Lab, Output, Setting, Setup, Slot, runner};
use itertools::Itertools;
use regex::bytes::{Captures, NoExpand, Regex};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

const MOST_OUTPUT_BYTES: u64 = 1 << 30;
const STREAMS: [&str; 2] = [STANDARD_OUTPUT, STANDARD_ERROR];

pub struct Conditions {
    pub threads: usize,
    pub environment: Vec<(String, OsString)>,
    /// One for each timer or mark of an instrumented program.
    pub slots: Option<Vec<Setting>>,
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
    wants_input: bool,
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

    /// Runs them at once, each in a view of its own. Only a launcher can keep them from disturbing each other.
    pub fn run_together(&mut self, trials: &[(&Executable, &Conditions)]) -> Result<Vec<Run>, Error> {
        while 1 + self.further_copies.len() < trials.len() {
            self.further_copies.push(self.scratch.another()?);
        }
        process::may_go_on(self.deadline())?;
        let (setup, first_folder, start) = (self.setup, &self.scratch.beside(""), Instant::now());
        let (time_left, home, input) =
            (Duration::from_secs_f64(self.seconds_left()), &self.target.home(), &self.input);
        let copies = std::iter::once(&mut self.scratch).chain(&mut self.further_copies);
        let runs: Vec<_> = std::thread::scope(|scope| {
            let started = copies.zip(trials).map(|(scratch, &(executable, conditions))| {
                scope.spawn(move || {
                    Bench { scratch, setup, conditions, time_left, first_folder, home, input }.run(executable)
                })
            });
            let ended = started.collect_vec().into_iter().map(|thread| thread.join());
            ended.map(|run| run.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        if runs.iter().flatten().any(|run| run.wants_input) {
            self.input = Input::kept_in(&self.scratch.beside("input"), self.deadline())?;
            return self.run_together(trials);
        }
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

/// One run in one view of the project.
struct Bench<'a> {
    scratch: &'a mut Scratch,
    setup: &'a Setup,
    conditions: &'a Conditions,
    time_left: Duration,
    /// A program that prints its path must print the same in every copy.
    first_folder: &'a Path,
    /// Every program runs under this one name, since it may print it.
    home: &'a Path,
    input: &'a Input,
}

impl Bench<'_> {
    fn run(mut self, executable: &Executable) -> Result<Run, Error> {
        let (mut run, start) = (Run::default(), Instant::now());
        while run.exits.len() < self.setup.workloads.len().max(1) {
            let ran = self.run_workload(executable, &mut run);
            self.scratch.reset()?;
            match ran {
                Ok(Exit::Code(_)) if !run.wants_input => {}
                Ok(_) => break,
                Err(Error::Stopped(escape)) => {
                    run.log.push(format!("stopped before it changed {}", escape.path.display()));
                    self.scratch.adopt(escape)?;
                    if self.setup.launcher.is_empty() && start.elapsed() > self.time_left {
                        return Err(Error::OutOfTime);
                    }
                }
                Err(other) => return Err(other),
            }
        }
        Ok(run)
    }

    /// The job that goes on from where `run` is.
    fn job(&self, mut command: Command, run: &Run) -> Job {
        let (conditions, spent) = (self.conditions, Duration::from_secs_f64(run.seconds));
        let mut watch = conditions.watch.clone();
        if let Watch::Limits { seconds, .. } = &mut watch {
            seconds
                .iter_mut()
                .zip(&run.slots)
                .for_each(|(limit, slot)| *limit = limit.map(|it| it - slot.seconds));
        }
        command
            .current_dir(self.scratch.working_directory())
            .env("OMP_NUM_THREADS", conditions.threads.to_string());
        Job {
            line: Line::from(&command).with(&conditions.environment),
            input: self.input.clone(),
            streams: STREAMS.map(|name| self.scratch.beside(name).into()),
            slots: conditions.slots.clone(),
            watch,
            interval: conditions.interval,
            timeout: conditions.timeout.saturating_sub(spent),
            most_output_bytes: conditions.most_output_bytes,
        }
    }

    fn run_workload(&mut self, executable: &Executable, run: &mut Run) -> Result<Exit, Error> {
        let (workload, program) = (run.exits.len(), self.scratch.place_program(executable, self.home)?);
        let script = self.setup.workloads.get(workload).map(|script| self.scratch.script(script, &program));
        let job = self.job(script.as_deref().map_or_else(|| Command::new(&program), process::shell), run);
        let (line, time_left) =
            (job.line.to_string(), self.time_left.saturating_sub(Duration::from_secs_f64(run.seconds)));
        let outcome = runner::run_job(job, self.scratch, &self.setup.launcher, time_left)?;
        let files = self.scratch.written().into_iter().map(|(name, path)| (file_part(&name), path));
        let parts = STREAMS
            .map(|name| (name.to_owned(), self.scratch.beside(name)))
            .into_iter()
            .chain(files)
            .collect_vec();
        let bytes: u64 =
            parts.iter().map(|(_, path)| path.symlink_metadata().map_or(0, |file| file.len())).sum();
        let exit = match outcome.exit {
            _ if bytes > self.conditions.most_output_bytes => Exit::Stopped(Stop::Flood),
            // This is how a shell tells of a signal.
            Exit::Code(code @ 129..=159) if script.is_some() => Exit::Signal(code - 128),
            other => other,
        };
        run.log.push(format!(
            "$ OMP_NUM_THREADS={} {line}\n{exit} after {:.3?}",
            self.conditions.threads, outcome.elapsed
        ));
        if matches!(exit, Exit::Stopped(_)) {
            STREAMS.iter().for_each(|flood| drop(fs::remove_file(self.scratch.beside(flood))));
        } else {
            self.scratch.check_room()?;
            self.gather(workload, parts, run)?;
        }
        run.slots.resize(outcome.slots.len(), Slot::default());
        run.slots.iter_mut().zip(outcome.slots).for_each(|(sum, slot)| sum.add(slot));
        run.wants_input |= outcome.wants_input;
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
            let name = if several { of_workload(&name, workload + 1) } else { name };
            let mut bytes =
                contents(&path).map_err(|error| Error::Io("read the program's output".into(), error))?;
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

/// Of a link, its target. A file is read whatever mode the program gave it.
fn contents(path: &Path) -> io::Result<Vec<u8>> {
    if path.is_symlink() {
        return Ok(fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    fs::read(path)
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
