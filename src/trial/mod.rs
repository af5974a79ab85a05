//! Edits to measurements: a scratch copy, builds, runs, comparison of output, and the race check.
//! Nothing here knows what an edit means. A `Lab` never builds during a run, and runs two at once only on request.

mod board;
mod build;
mod compare;
mod deviation;
mod fields;
mod flags;
mod job;
mod link;
mod process;
mod race;
mod run;
mod sanitize;
mod scoring;
mod scratch;

pub use board::Slot;
pub use build::{Executable, Mode, Recipe};
pub use compare::{Expected, Output, Rules, shown};
pub use deviation::Reference;
pub use job::{RUNNER_ARGUMENT, Watch, cores_behind, serve_job};
pub use process::{Exit, Stop, go_on_after_interrupt, is_interrupted};
pub use race::{Finding, RaceChecker};
pub use run::{Conditions, Run, STANDARD_ERROR};
pub use scoring::parse_share;

use crate::project::{Project, Unit};
use crate::store::{self, OutputFolder};
use crate::transform::{Conflict, Sources, timers};
use scratch::Scratch;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What the compiler said.
    #[error("{0}")]
    Build(String),
    #[error("the time ran out\nhelp: raise --budget")]
    OutOfTime,
    #[error("interrupted before any gain was confirmed; the same command goes on from the trials so far")]
    Interrupted,
    #[error("copying {0} outlasts the budget\nhelp: name a smaller folder with --root, or raise --budget")]
    TooLarge(PathBuf),
    #[error(
        "the race checker does not work: {0}\nhelp: it needs Clang with its OpenMP and sanitizer \
         libraries (clang-19, libomp-19-dev, libclang-rt-19-dev)"
    )]
    NoChecker(String),
    #[error("{0}")]
    Runner(String),
    #[error(
        "the disk that holds {0} is full\nhelp: free some space; TMPDIR chooses where trials run, or --out under --launcher"
    )]
    DiskFull(PathBuf),
    #[error("cannot {0}: {1}")]
    Io(String, io::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Conflict(#[from] Conflict),
}

/// How to build and run the program.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// Shell commands with `{exe}`. With none, the program runs without arguments.
    pub workloads: Vec<String>,
    pub link_flags: Vec<String>,
    /// A shell command with `{flags}` and `{exe}`, in place of the compile lines.
    pub build: Option<String>,
    /// Finds the program's own timings in what it prints and writes.
    pub metric: Option<regex::bytes::Regex>,
    /// The command that each run goes through, such as `srun`; empty to run here.
    pub launcher: Vec<String>,
}

pub struct Lab<'a> {
    project: &'a Project,
    sources: &'a Sources,
    /// Those that make up the program, the one with `main` first and then the rest of its target; never empty.
    units: Vec<&'a Unit>,
    setup: &'a Setup,
    scratch: Scratch,
    /// For runs beside the first.
    further_copies: Vec<Scratch>,
    cache: build::Cache,
    runs: usize,
    pub journal: Journal<'a>,
    /// Of the budget. Waiting for a launcher moves it.
    end: Instant,
    /// The seconds before the end that are kept for later phases; below zero, the overtime allowed.
    pub reserve: f64,
}

impl<'a> Lab<'a> {
    pub fn new(
        project: &'a Project,
        sources: &'a Sources,
        units: Vec<&'a Unit>,
        setup: &'a Setup,
        out: &'a OutputFolder,
        end: Instant,
    ) -> Result<Self, Error> {
        process::catch_interrupts().map_err(|error| Error::Io("catch interrupts".into(), error))?;
        process::may_go_on(end)?;
        // Other machines do not see this one's temporary folder.
        let parent = if setup.launcher.is_empty() { std::env::temp_dir() } else { out.scratch()? };
        let scratch = Scratch::copy(project, &parent, setup.build.is_some(), end)?;
        store::replace(&scratch.beside("timers.h"), timers::HEADER.as_bytes())?;
        let journal = Journal { out, number: 0, title: "", text: String::new() };
        let (further_copies, cache) = Default::default();
        Ok(Self {
            project,
            sources,
            units,
            setup,
            scratch,
            further_copies,
            cache,
            runs: 0,
            journal,
            end,
            reserve: 0.0,
        })
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    pub fn seconds_left(&self) -> f64 {
        (self.end.saturating_duration_since(Instant::now()).as_secs_f64() - self.reserve).max(0.0)
    }

    pub fn end_within(&mut self, time: Duration) {
        self.end = self.end.min(Instant::now() + time);
    }

    /// Whatever is running then is killed, and gives [`Error::OutOfTime`].
    fn deadline(&self) -> Instant {
        Instant::now() + Duration::from_secs_f64(self.seconds_left())
    }
}

/// One log for each trial, in the output folder.
pub struct Journal<'a> {
    out: &'a OutputFolder,
    number: usize,
    title: &'static str,
    text: String,
}

impl Journal<'_> {
    pub fn begin(&mut self, title: &'static str) {
        self.flush();
        self.number += 1;
        self.title = title;
    }

    pub fn note(&mut self, text: &str) {
        self.text += text.trim_end();
        self.text.push('\n');
    }

    fn flush(&mut self) {
        // Losing a log is no reason to lose a result; a full disk shows when the patch is written.
        if !self.text.is_empty() {
            self.out.write_log(self.number, self.title, std::mem::take(&mut self.text).as_bytes()).ok();
        }
    }
}

impl Drop for Journal<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}
