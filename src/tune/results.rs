//! What a tuning run found, as plain data.

use super::{ErrorBudget, Interval};
use crate::facts::LoopId;
use crate::learn::Survey;
use crate::patch::Change;
use serde::{Deserialize, Serialize};
use std::fmt;

pub struct Tuning {
    /// Empty unless the conclusion is a gain.
    pub changes: Vec<Change>,
    pub small: Option<SmallPatch>,
    pub conclusion: Conclusion,
    /// The speedup is by the program's own clock, while shares are of the whole run.
    pub has_a_metric: bool,
    pub threads: usize,
    pub baseline_seconds: f64,
    /// In order of position.
    pub hot_loops: Vec<HotLoop>,
    /// What the user should know about the measurements.
    pub notes: Vec<String>,
    /// Each way in which output was allowed to differ.
    pub masks: Vec<String>,
    pub effort: Effort,
    /// In the order measured.
    pub trials: Vec<Trial>,
    /// The nests of each round of the search.
    pub surveys: Vec<Vec<Survey>>,
    /// The search tried every candidate.
    pub is_exhaustive: bool,
    /// Present under `--max-error`.
    pub approximated: Option<Approximated>,
    pub pipelines: Vec<Measured>,
    /// The patch's speedup on each count of threads that was timed.
    pub scaling: Vec<(usize, f64)>,
    /// The speedup holds only with the threads bound to their cores.
    pub needs_binding: bool,
    /// The speed of the unpatched program with `-fopenmp`, where that was measured to be lower.
    pub openmp_alone: Option<f64>,
    /// Ctrl-C cut it short.
    pub interrupted: bool,
}

/// What can be applied in place of a much larger patch.
pub struct SmallPatch {
    pub changes: Vec<Change>,
    pub speedup: Interval,
}

/// A SPar region's times in the sequential program.
pub struct Measured {
    /// Its place among the analysis's.
    pub pipeline: usize,
    pub source_seconds: f64,
    pub stage_seconds: Vec<f64>,
    /// Empty if the region was not tuned.
    pub replicas: Vec<usize>,
}

pub struct Approximated {
    pub budget: ErrorBudget,
    /// The patch's; `None` when it is exact.
    pub error: Option<f64>,
    /// Every run of a perforated program whose error could be measured.
    pub front: Vec<Point>,
}

pub struct Point {
    /// The loop that was perforated last.
    pub at: LoopId,
    pub directive: String,
    /// Over the original, from one run.
    pub speedup: f64,
    pub error: f64,
}

impl Approximated {
    /// No other point is both faster and nearer.
    pub fn is_optimal(&self, point: &Point) -> bool {
        !self.front.iter().any(|other| other.speedup > point.speedup && other.error <= point.error)
    }
}

/// One measurement of one candidate.
pub struct Trial {
    pub at: LoopId,
    /// The outermost of the loops that it competes with.
    pub nest: LoopId,
    pub directive: String,
    /// Of that nest; `None` when it was rejected.
    pub speedup: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    pub candidates: usize,
    pub builds: usize,
    pub runs: usize,
    pub search_seconds: f64,
    pub total_seconds: f64,
    /// The search ended by itself, and not for lack of time.
    pub converged: bool,
}

#[derive(Clone, Debug)]
pub enum Conclusion {
    Faster(Interval),
    /// The loops' own timers show a clear gain, which the noise of the rest of the program hides.
    LoopsFaster {
        whole: Interval,
        loops: f64,
    },
    WithinNoise(Interval),
    NothingHelps(NoGain),
    TooShort,
    OutOfTime,
    /// The finished patch failed its checks.
    Rejected(Rejection),
    /// Nothing was found, and this is the hottest loop whose candidates failed their checks.
    CandidatesRejected(LoopId, Rejection),
    /// The program fails them as soon as it is built with `-fopenmp`.
    OpenMpRejected(Rejection),
    /// No patch could be shown to keep the results, whatever its loops.
    Unfounded(String),
}

/// Why nothing helps. A number is a share of the run.
#[derive(Clone, Copy, Debug)]
pub enum NoGain {
    NoLoop,
    Excluded(f64),
    Outside(f64),
    Unparsed,
    NotRequested,
    Unproven,
}

pub struct HotLoop {
    pub id: LoopId,
    /// Of the whole run, with the loops inside it.
    pub share: f64,
    /// How often it was begun.
    pub entries: u64,
    pub outcome: LoopOutcome,
}

/// What became of a hot loop.
#[derive(Clone, Debug)]
pub enum LoopOutcome {
    /// With the speedup of the loop alone, where it was timed.
    Chosen(Option<f64>),
    /// A loop around it or inside it was chosen.
    Displaced(LoopId),
    /// The analysis gives the reasons.
    Blocked,
    /// It could be tried with a race check.
    Unproven,
    NotRequested,
    /// With the mean seconds from entry to exit.
    TooFine(f64),
    NoGain(f64),
    /// It gains by its own timer, and the whole run is better without it.
    Outweighed(Option<f64>),
    /// It saves too little of the run for the lines that it would add.
    TooBulky(usize),
    Rejected(Rejection),
    NotTried,
}

/// Why a candidate does not count, however fast it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rejection {
    Build(String),
    Unwritable(String),
    Exit(String),
    Output(String),
    Race(String),
    /// Over the budget.
    Error(f64),
    Unchecked(String),
    /// What the user promised, and what was seen instead.
    Promise(String),
}

impl fmt::Display for Rejection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Build(message) => write!(out, "it does not build:\n{message}"),
            Self::Unwritable(why) => write!(out, "{why}"),
            Self::Exit(exit) => write!(out, "the program {exit}"),
            Self::Output(difference) => write!(
                out,
                "{difference}\nhelp: --ignore-output leaves out a line that may differ, such as a time, \
                 and --tolerance allows more rounding"
            ),
            Self::Error(error) => write!(out, "its error of {:.2}% is over the budget", error * 100.0),
            Self::Race(summary) => write!(out, "ThreadSanitizer found a {summary}"),
            Self::Promise(broken) => write!(out, "you promised that {broken}"),
            Self::Unchecked(why) => write!(out, "it cannot be checked: {why}"),
        }
    }
}
