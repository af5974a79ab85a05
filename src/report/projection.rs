//! What the measured serial share allows on more cores, by Amdahl's law.

use super::Report;
use crate::codebase::related;
use crate::facts::{Construct, LoopId};
use crate::tune::{HotLoop, LoopOutcome, Tuning};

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
            let Some((at, speedup)) = replaced_by(report, tuning, hot) else { continue };
            let left = hot.share / speedup?;
            // A few calls in a row have no use for more cores.
            if report.change_at(at)?.starts_threads()
                && report.codebase.facts(at).construct != Construct::Calls
            {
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

/// The change that takes this loop's place, with its speedup. It may be that of a loop before it.
pub fn replaced_by(report: &Report, tuning: &Tuning, hot: &HotLoop) -> Option<(LoopId, Option<f64>)> {
    let at = match hot.outcome {
        LoopOutcome::Displaced(by) => {
            let [own, first] = [hot.id, by].map(|it| report.codebase.facts(it));
            (!related(own, first) && own.function == first.function && own.parent == first.parent)
                .then_some(by)?
        }
        _ => hot.id,
    };
    match tuning.hot_loops.iter().find(|it| it.id == at)?.outcome {
        LoopOutcome::Chosen(speedup) => Some((at, speedup)),
        _ => None,
    }
}

pub fn sentence(report: &Report, tuning: &Tuning) -> Option<String> {
    let projection =
        Projection::of(report, tuning).filter(|_| tuning.threads < CORES[1] && !tuning.has_a_metric)?;
    let [few, many] = CORES.map(|it| format!("{:.1}x on {it}", projection.bound(it)));
    let share = match 100.0 * projection.serial_share {
        ..1.0 => "Under 1".to_owned(),
        share => format!("{share:.0}"),
    };
    Some(format!(
        "{share}% of the original's time stays on one thread. As a projection, expect at most {few} cores and {many}."
    ))
}
