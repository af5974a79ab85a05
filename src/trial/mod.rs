//! Edits to measurements: isolation, builds, runs, comparison of output, and the race check.
//! Nothing here knows what an edit means. A `Lab` never builds during a run, and runs two at once only on request.

mod board;
mod build;
mod copy;
mod disturb;
mod flags;
mod input;
mod isolation;
mod job;
mod link;
mod output;
mod process;
mod race;
mod recipe;
mod run;
mod runner;
mod sanitize;
mod scoring;
mod scratch;
mod tools;

pub use board::{BLOCKS, Setting, Slot};
pub use disturb::Disturbance;
pub use input::Input;
pub use job::Watch;
pub use output::{
    Difference, Expected, Output, Reference, Rules, STANDARD_ERROR, STANDARD_OUTPUT, Spread, shown,
};
pub use process::{Exit, Stop, go_on_after_interrupt, is_interrupted};
pub use race::{Finding, RaceChecker};
pub use recipe::{Executable, Mode, Recipe};
pub use run::{Conditions, Run};
pub use runner::{RUNNER_ARGUMENT, cores_behind, serve_job};
pub use scoring::parse_share;

use crate::project::{Link, Project, Unit};
use crate::store::{self, OutputFolder};
use crate::transform::{Conflict, Sources, timers};
use isolation::Escape;
use itertools::Itertools;
use scratch::Scratch;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, io};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What the compiler said.
    #[error("{0}")]
    Build(String),
    #[error("the time ran out\nhelp: raise --budget")]
    OutOfTime,
    #[error("interrupted before any gain was confirmed; the same command goes on from the trials so far")]
    Interrupted,
    /// Whoever started the job widens the view and tries again.
    #[error("a job was stopped before it changed {}", .0.path.display())]
    Stopped(Escape),
    #[error("an overlay cannot take a change of {0}, so the program was stopped before it")]
    NeedsCopy(PathBuf),
    #[error(
        "a trial would change {0}, and was stopped before it did\nhelp: without overlays, which this machine or \
         folder does not allow, trials write only by relative paths; have the program use one"
    )]
    WouldChange(PathBuf),
    #[error(
        "cannot watch what a trial writes, so none is run: {0}\nhelp: that needs ptrace and seccomp; do not run \
         pragmatist under a debugger or `strace -f`. `pragmatist annotate` runs nothing"
    )]
    Unguarded(io::Error),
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
    pub input: Input,
}

/// The program to build.
pub struct Target<'a> {
    /// The one with `main` first and then the rest of its target; never empty.
    pub units: Vec<&'a Unit>,
    /// Those of its libraries and last its own; empty where they are not known.
    pub links: Vec<Link>,
}

impl Target<'_> {
    /// Where the user's own build leaves the program, or most likely does. The folder has its links resolved.
    fn home(&self) -> PathBuf {
        let guessed = || self.units[0].directory.join("a.out");
        let path = self.links.last().map_or_else(guessed, |link| link.output.clone());
        let resolved = path
            .ancestors()
            .skip(1)
            .find_map(|it| Some(it.canonicalize().ok()?.join(path.strip_prefix(it).ok()?)));
        resolved.unwrap_or(path)
    }
}

pub struct Lab<'a> {
    project: &'a Project,
    sources: &'a Sources,
    target: Target<'a>,
    setup: &'a Setup,
    scratch: Scratch,
    /// For runs beside the first.
    further_copies: Vec<Scratch>,
    cache: build::Cache,
    runs: usize,
    input: Input,
    started: SystemTime,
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
        target: Target<'a>,
        setup: &'a Setup,
        out: &'a OutputFolder,
        end: Instant,
    ) -> Result<Self, Error> {
        process::catch_interrupts().map_err(|error| Error::Io("catch interrupts".into(), error))?;
        process::may_go_on(end)?;
        // Other machines do not see this one's temporary folder, and a search path cannot hold a colon.
        let temporary =
            Some(env::temp_dir()).filter(|it| setup.launcher.is_empty() && env::join_paths([it]).is_ok());
        let scratch = Scratch::with_overlays(project, &temporary.map_or_else(|| out.scratch(), Ok)?)?;
        let mut lab = Self {
            project,
            sources,
            target,
            setup,
            scratch,
            further_copies: Vec::new(),
            cache: build::Cache::default(),
            runs: 0,
            input: setup.input.clone(),
            started: SystemTime::now(),
            journal: Journal { out, number: 0, title: "", text: String::new() },
            end,
            reserve: 0.0,
        };
        fs::create_dir(lab.support()).map_err(|error| Error::Io("make a scratch folder".into(), error))?;
        store::replace(&lab.support().join(timers::HEADER_NAME), timers::HEADER.as_bytes())?;
        if !lab.overlays_work()? {
            lab.change_to_a_copy()?;
        }
        Ok(lab)
    }

    /// Here, where the builds happen, and where the runs do.
    fn overlays_work(&mut self) -> Result<bool, Error> {
        let start = Instant::now();
        for launcher in [&[][..], &self.setup.launcher].into_iter().dedup() {
            let tried = runner::run_tools(Vec::new(), &self.scratch, launcher, Duration::ZERO);
            self.scratch.reset()?;
            match tried {
                Err(Error::Stopped(_)) => return Ok(false),
                other => other?,
            };
        }
        if !self.setup.launcher.is_empty() {
            self.end += start.elapsed();
        }
        Ok(true)
    }

    /// What was built so far must not be run again, since it holds other paths.
    pub fn change_to_a_copy(&mut self) -> Result<(), Error> {
        self.cache.forget();
        self.further_copies.clear();
        self.scratch.change_to_a_copy(self.project, self.sources)
    }

    /// Holds our own header, object and library.
    fn support(&self) -> PathBuf {
        self.scratch.beside("support")
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    pub fn seconds_left(&self) -> f64 {
        (self.end.saturating_duration_since(Instant::now()).as_secs_f64() - self.reserve).max(0.0)
    }

    pub fn end_at(&mut self, end: Instant) {
        self.end = end;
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
