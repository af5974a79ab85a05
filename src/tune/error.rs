//! Why a tuning run cannot start or go on.

use super::options::Options;
use crate::codebase;
use crate::trial::{self, Exit};
use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(Debug, thiserror::Error)]
pub enum Error {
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
        "the original program does not build:\n{0}\nhelp: name its libraries with --link-flags, or its own build with \
         --build. If its build writes sources or headers, build it once first"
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
        "reading and building the program took {spent} of the budget of {budget}, which leaves too little for a run\nhelp: \
         raise --budget, or leave it out"
    )]
    BudgetSpent { spent: humantime::Duration, budget: humantime::Duration },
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
    Codebase(#[from] codebase::Error),
    #[error(transparent)]
    Trial(#[from] trial::Error),
}

impl Error {
    /// For a step that began at `start` and ran out of time. It is not to blame if the steps before it took most.
    pub(super) fn unless_spent_before(self, start: Instant, options: &Options) -> Self {
        let (spent, budget) = (start - options.started, options.first_budget());
        if spent <= budget / 2 {
            return self;
        }
        Self::BudgetSpent { spent: Duration::from_secs(spent.as_secs()).into(), budget: budget.into() }
    }
}
