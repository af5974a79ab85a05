//! Runs an executable on every workload, and gathers its time and all that it left behind.

use super::process::{self, Exit, Group, Stop};
use super::{Board, Error, Executable, Lab, Output};
use regex::bytes::{Captures, Regex};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

const MOST_OUTPUT_BYTES: u64 = 1 << 30;
pub const STANDARD_ERROR: &str = "standard error";
const STANDARD_OUTPUT: &str = "standard output";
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

pub struct Conditions<'a> {
    pub threads: usize,
    pub environment: Vec<(String, OsString)>,
    pub board: Option<&'a Board>,
    /// For all workloads together.
    pub timeout: Duration,
    pub most_output_bytes: u64,
    /// Between calls of the watcher.
    pub interval: Duration,
}

impl Conditions<'_> {
    pub fn on(threads: usize) -> Self {
        Self {
            threads,
            environment: Vec::new(),
            board: None,
            timeout: Duration::MAX,
            most_output_bytes: MOST_OUTPUT_BYTES,
            interval: process::RELAXED,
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
    pub fn run(
        &mut self,
        executable: &Executable,
        conditions: &Conditions,
        mut watch: impl FnMut(&Group) -> Option<Stop>,
    ) -> Result<Run, Error> {
        // Every program runs under one name, since it may print that name.
        let program = self.scratch.beside("program");
        fs::remove_file(&program).ok();
        fs::hard_link(&executable.0, &program)
            .map_err(|error| Error::Io("name the program".into(), error))?;
        let (mut run, start) = (Run::default(), Instant::now());
        let mut watch =
            |group: &Group| watch(group).or((start.elapsed() > conditions.timeout).then_some(Stop::Timeout));
        self.runs += 1;
        for workload in 0..self.setup.workloads.len().max(1) {
            let ran = self.run_workload(workload, &program, conditions, &mut watch, &mut run);
            self.scratch.reset()?;
            if !matches!(ran?, Exit::Code(_)) {
                break;
            }
        }
        Ok(run)
    }

    fn run_workload(
        &mut self,
        workload: usize,
        program: &Path,
        conditions: &Conditions,
        watch: &mut impl FnMut(&Group) -> Option<Stop>,
        run: &mut Run,
    ) -> Result<Exit, Error> {
        let failed = |error| Error::Io("keep the program's output".into(), error);
        let script = self.setup.workloads.get(workload).map(|script| self.script(script, program));
        let mut command = script.as_deref().map_or_else(|| Command::new(program), process::shell);
        let streams =
            [STANDARD_OUTPUT, STANDARD_ERROR].map(|name| (name.to_owned(), self.scratch.beside(name)));
        command
            .current_dir(self.working_directory())
            .env("OMP_NUM_THREADS", conditions.threads.to_string())
            .envs(conditions.environment.iter().cloned())
            .envs(conditions.board.map(|board| ("PRAGMATIST_BOARD", &board.path)))
            .stdout(create_anew(&streams[0].1).map_err(failed)?)
            .stderr(create_anew(&streams[1].1).map_err(failed)?);
        let size = |(_, path): &(String, PathBuf)| fs::metadata(path).map_or(0, |file| file.len());
        let flooded = || streams.iter().map(size).sum::<u64>() > conditions.most_output_bytes;
        let watch = |group: &Group| watch(group).or_else(|| flooded().then_some(Stop::Flood));
        let (exit, elapsed) = match process::run(&mut command, self.deadline, conditions.interval, watch)? {
            // This is how a shell tells of a signal.
            (Exit::Code(code @ 129..=159), elapsed) if script.is_some() => {
                (Exit::Signal(code - 128), elapsed)
            }
            other => other,
        };
        let line = process::spelled(&command);
        self.journal
            .note(&format!("$ OMP_NUM_THREADS={} {line}\n{exit} after {elapsed:.3?}", conditions.threads));
        if !matches!(exit, Exit::Stopped(_)) {
            let files = self.scratch.written().into_iter();
            let files =
                files.map(|path| (format!("{THE_FILE}{}", path.display()), self.scratch.root.join(path)));
            for (name, path) in streams.iter().cloned().chain(files) {
                let several = self.setup.workloads.len() > 1;
                let name = if several { format!("{name}{OF_WORKLOAD}{}", workload + 1) } else { name };
                let mut bytes = fs::read(path).map_err(failed)?;
                if let Some(pattern) = &self.setup.metric {
                    bytes = take_times(pattern, &bytes, &mut run.metric);
                }
                run.output.insert(name, bytes);
            }
        }
        run.seconds += elapsed.as_secs_f64();
        run.exits.push(exit);
        Ok(exit)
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

/// Truncating instead would make some file systems flush the new data during the timing.
fn create_anew(path: &Path) -> std::io::Result<File> {
    fs::remove_file(path).ok();
    File::create(path)
}
