//! What the user asks of a tuning run.

use crate::codebase::LoopName;
use crate::learn::{Policy, Search};
use crate::trial::{Rules, Setup};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// For the first build and run, which the rest is then measured by.
const FIRST_LOOK: Duration = Duration::from_secs(30 * 60);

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
    pub(super) fn first_budget(&self) -> Duration {
        self.budget.unwrap_or(FIRST_LOOK)
    }
}

#[derive(Clone, Debug)]
pub struct ErrorBudget {
    /// A share, such as 0.05.
    pub most: f64,
    pub measure: Measure,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Measure {
    Mean,
    Max,
    /// A shell command with `{exact}` and `{approx}`.
    Command(String),
}
