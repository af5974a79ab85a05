//! Edits to measurements: a scratch copy, builds, runs, comparison of output, and the race check.
//! Nothing here knows what an edit means. One `Lab` does one thing at a time, so no two timings overlap.

mod board;
mod build;
mod compare;
mod deviation;
mod fields;
mod flags;
mod process;
mod race;
mod run;
mod sanitize;
mod scoring;
mod scratch;

pub use board::{Board, Slot};
pub use build::{Executable, Mode, Recipe};
pub use compare::{Expected, Output, Rules, shown};
pub use deviation::Reference;
pub use process::{Exit, Group, Stop, quoted};
pub use race::{Finding, RaceChecker};
pub use run::{Conditions, Run, STANDARD_ERROR};
pub use scoring::parse_share;

use crate::project::{Project, Unit};
use crate::store::{self, OutputFolder};
use crate::transform::{Conflict, Schedule, Sources, timers};
use scratch::Scratch;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What the compiler said.
    #[error("{0}")]
    Build(String),
    #[error("the time ran out\nhelp: raise --budget")]
    OutOfTime,
    #[error("interrupted")]
    Interrupted,
    #[error("copying {0} outlasts the budget\nhelp: name a smaller folder with --root, or raise --budget")]
    TooLarge(PathBuf),
    #[error(
        "the race checker does not work: {0}\nhelp: it needs Clang with its OpenMP and sanitizer \
         libraries (clang-19, libomp-19-dev, libclang-rt-19-dev)"
    )]
    NoChecker(String),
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
}

pub struct Lab<'a> {
    project: &'a Project,
    sources: &'a Sources,
    /// Those that make up the program; never empty.
    units: Vec<&'a Unit>,
    setup: &'a Setup,
    scratch: Scratch,
    cache: build::Cache,
    runs: usize,
    pub journal: Journal<'a>,
    /// Whatever is running then is killed, and gives [`Error::OutOfTime`].
    pub deadline: Instant,
}

impl<'a> Lab<'a> {
    pub fn new(
        project: &'a Project,
        sources: &'a Sources,
        units: Vec<&'a Unit>,
        setup: &'a Setup,
        out: &'a OutputFolder,
        deadline: Instant,
    ) -> Result<Self, Error> {
        process::catch_interrupts().map_err(|error| Error::Io("catch interrupts".into(), error))?;
        process::may_go_on(deadline)?;
        let scratch = Scratch::copy(project, deadline)?;
        store::replace(&scratch.beside("timers.h"), timers::HEADER.as_bytes())?;
        let journal = Journal { out, number: 0, title: "", text: String::new() };
        Ok(Self {
            project,
            sources,
            units,
            setup,
            scratch,
            cache: build::Cache::default(),
            runs: 0,
            journal,
            deadline,
        })
    }

    /// A cleared board, which takes the place of any earlier one.
    pub fn board(&self, schedules: &[Option<Schedule>]) -> Result<Board, Error> {
        Board::create(self.scratch.beside("board"), schedules)
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    pub fn seconds_left(&self) -> f64 {
        self.deadline.saturating_duration_since(Instant::now()).as_secs_f64()
    }

    /// The copy of the folder that pragmatist was started in, or else of the root.
    fn working_directory(&self) -> PathBuf {
        let current = self.scratch.counterpart(&self.project.current);
        if current.starts_with(&self.scratch.root) { current } else { self.scratch.root.clone() }
    }

    fn script(&self, template: &str, executable: &Path) -> String {
        self.scratch.redirect(template).replace("{exe}", &quoted(&executable.to_string_lossy()))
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
