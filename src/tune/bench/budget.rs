//! How long a tuning may take where the user names no `--budget`.

use crate::tune::Options;
use std::time::Duration;

const LEAST: Duration = Duration::from_secs(60);
/// In runs and in builds of the original: what a tuning usually takes, and what it may.
const LIKELY: [f64; 2] = [35.0, 8.0];
const LIKELY_FOR_LONG_RUNS: [f64; 2] = [15.0, 8.0];
const MOST: [f64; 2] = [100.0, 30.0];

/// From here on, waiting for a run costs the user more than its noise does.
const LONG_RUN_SECONDS: f64 = 2.0;

/// Runs are long and the user has offered no time, so none is made that only sharpens a clear answer.
pub fn is_frugal(options: &Options, run_seconds: f64) -> bool {
    options.budget.is_none() && run_seconds >= LONG_RUN_SECONDS
}

/// Both count from the start of the command.
pub struct Estimate {
    pub likely: Duration,
    pub most: Duration,
}

impl Estimate {
    pub fn new(spent: Duration, run_seconds: f64, build_seconds: f64) -> Self {
        let whole = |[runs, builds]: [f64; 2]| {
            let seconds = spent.as_secs_f64() + runs * run_seconds + builds * build_seconds;
            let step = if seconds < 120.0 { 10.0 } else { 60.0 };
            Duration::from_secs_f64((seconds / step).ceil() * step)
        };
        let likely = if run_seconds < LONG_RUN_SECONDS { LIKELY } else { LIKELY_FOR_LONG_RUNS };
        Self { likely: whole(likely), most: whole(MOST).max(LEAST) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_grows_with_the_workload_and_the_build() {
        let most = |run, build| Estimate::new(Duration::ZERO, run, build).most.as_secs();
        assert_eq!([most(0.1, 0.1), most(3.0, 0.0), most(0.0, 20.0)], [60, 300, 600]);
    }
}
