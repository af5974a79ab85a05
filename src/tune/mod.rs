//! The drivers: from a project to its analysis, and from there to a patch.

mod accuracy;
mod annotate;
mod approximate;
mod baseline;
mod budget;
mod cause;
mod change;
mod compose;
mod conditional;
mod confirm;
mod delivery;
mod features;
mod form;
mod incidental;
mod interval;
mod lowerable;
mod measure;
mod memory;
mod neighbours;
mod nest;
mod offer;
mod pipelines;
mod profile;
mod program;
mod receipt;
mod rehearsal;
mod results;
mod search;
mod session;
mod survey;
mod threshold;
mod vocabulary;

pub use accuracy::{ErrorBudget, Measure};
pub use annotate::annotate;
pub use baseline::BINDING;
pub use change::{Change, edits};
pub use interval::Interval;
pub use program::program;
pub use receipt::{Receipt, Stale};
pub use results::*;
pub use session::tune;
pub use survey::{Builds, LoopName, Survey};

use crate::learn::{Policy, Search};
use crate::trial::{self, Exit, Rules, Setup};
use baseline::Baseline;
use session::Session;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub struct Options {
    /// When the command began: the budget counts from then.
    pub started: Instant,
    /// `None` to take what the workload needs.
    pub budget: Option<Duration>,
    pub target_speedup: Option<f64>,
    pub seed: u64,
    pub threads: usize,
    /// How many trials may run at once, through the launcher.
    pub jobs: usize,
    pub main: Option<PathBuf>,
    pub loops: Vec<LoopName>,
    pub search: Search,
    pub policy: Policy,
    pub pragmas_only: bool,
    pub error_budget: Option<ErrorBudget>,
    pub speculate: bool,
    pub check_races: bool,
    pub setup: Setup,
    pub rules: Rules,
}

impl Options {
    /// It holds until the original has run once.
    fn first_budget(&self) -> Duration {
        self.budget.unwrap_or(budget::FIRST_LOOK)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start the analysis threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("--loop {0}: no loop starts on that line\nhelp: `pragmatist analyze` lists every loop")]
    NoSuchLoop(LoopName),
    #[error(
        "no file defines `main`, so there is nothing to run\nhelp: add a driver to the input and name it \
         with --main, or build one with --build; `pragmatist annotate` writes a patch without running"
    )]
    NoMain,
    #[error("there are several programs; choose one: {0}")]
    SeveralPrograms(String),
    #[error("--main {0}: that names no program, and no file of the input that defines `main`")]
    NotAMain(PathBuf),
    #[error(
        "the original program does not build:\n{0}\nhelp: if its build writes sources or headers, build it once first. Else name its libraries with --link-flags, or its \
         own build with --build"
    )]
    BaselineBuild(String),
    #[error(
        "the original program {exit}{last_words}\nhelp: --run 'CMD {{exe}} ARGS' gives it a workload, \
         which runs in the current folder"
    )]
    BaselineRun { exit: Exit, last_words: String },
    #[error(
        "the original program outlasts the budget of {0}\nhelp: raise --budget to some 30 runs, or give a \
         smaller workload with --run"
    )]
    BaselineTooSlow(humantime::Duration),
    #[error(
        "building the original outlasts the budget of {0}\nhelp: raise --budget to some four builds and 30 runs"
    )]
    BuildTooSlow(humantime::Duration),
    #[error(
        "the program does not build with timers around its loops:\n{0}\nhelp: `pragmatist annotate` needs none"
    )]
    Instrumentation(String),
    #[error(
        "--metric matches no time above zero in the program's output\nhelp: its first group, or else the \
         whole match, must be a number, as in 'elapsed: ([0-9.]+)'"
    )]
    NoMetric,
    #[error(
        "--max-error has nothing to judge by: {0}\nhelp: have the program print its results, leave out lines \
         with --ignore-output, or give an --error-command that prints the error"
    )]
    NothingToJudge(String),
    #[error(transparent)]
    Trial(#[from] trial::Error),
}
