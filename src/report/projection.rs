//! What the measured serial share allows on more cores, by Amdahl's law.

use super::Report;
use crate::tune::{LoopOutcome, Tuning};

pub const CORES: [usize; 2] = [8, 64];

/// In shares of the original's time.
pub struct Projection {
    /// What the patch leaves on one thread.
    pub serial_share: f64,
    /// The processor time of the rest.
    parallel_work: f64,
}

impl Projection {
    /// `None` unless every change is timed, and one starts threads.
    pub fn of(report: &Report, tuning: &Tuning) -> Option<Self> {
        let mut own = Self { serial_share: 1.0, parallel_work: 0.0 };
        for hot in &tuning.hot_loops {
            let LoopOutcome::Chosen(speedup) = hot.outcome else { continue };
            let left = hot.share / speedup?;
            if report.change_at(hot.id)?.starts_threads() {
                own.serial_share -= hot.share;
                own.parallel_work += left * tuning.threads as f64;
            } else {
                own.serial_share -= hot.share - left;
            }
        }
        (own.parallel_work > 0.0).then(|| Self { serial_share: own.serial_share.max(0.0), ..own })
    }

    pub fn bound(&self, cores: usize) -> f64 {
        1.0 / (self.serial_share + self.parallel_work / cores as f64)
    }
}

pub fn sentence(report: &Report, tuning: &Tuning) -> Option<String> {
    let projection = Projection::of(report, tuning).filter(|_| tuning.threads < CORES[1])?;
    let [few, many] = CORES.map(|it| format!("{:.1}x on {it}", projection.bound(it)));
    let share = 100.0 * projection.serial_share;
    Some(format!(
        "{share:.0}% of the original's time stays on one thread. As a projection, that allows at most {few} cores and {many}."
    ))
}
