//! The sequential times that candidates are measured against.

use crate::trial::Error;
use crate::tune::LoopOutcome;
use crate::tune::bench::timers::time_loops;
use crate::tune::bench::{Bench, threshold};
use crate::tune::findings::Outcomes;
use crate::tune::pick::{Found, Pick};
use crate::tune::techniques::Transformation;

/// No drift of the machine makes a loop seem this much faster.
const BEYOND_DRIFT: f64 = 1.3;

/// Replaces the sampled times of the loops by those of the timers that trials will use, and measures their
/// thresholds.
pub fn time_sequentially(bench: &mut Bench, transformations: &mut [Transformation]) -> Result<(), Error> {
    let one_trial = bench.baseline.build_seconds + bench.baseline.seconds;
    let most = if bench.is_frugal() { 1.0 } else { 2.0 };
    for run in 0..(bench.lab.seconds_left() / one_trial / 5.0).min(most) as usize {
        let slots = time_loops(bench, transformations.iter().map(|it| (it.facts, it.cost)))?;
        for transformation in transformations.iter_mut() {
            let Some(slot) = slots
                .get(&transformation.facts.id)
                .filter(|it| run == 0 || it.seconds < transformation.cost.seconds)
            else {
                continue;
            };
            transformation.blocks.clone_from(&slot.seconds_by_block);
            transformation.cost.seconds = slot.seconds;
            transformation.technique.set_threshold(threshold::measured(
                slot,
                bench.options.threads,
                bench.baseline.seconds,
            ));
        }
    }
    Ok(())
}

/// A machine that was slow while the loops were first timed makes every candidate look good. So they are
/// timed once more after the search, and a pick must gain against their fastest time.
pub fn discount_drift(
    bench: &mut Bench,
    outcomes: &mut Outcomes,
    transformations: &[Transformation],
    found: &mut Found,
) -> Result<(), Error> {
    let is_clear = |pick: &Pick| pick.speedup().is_none_or(|it| bench.is_frugal() && it > BEYOND_DRIFT);
    if found.greedy.iter().all(is_clear) || bench.baseline.seconds_with_openmp.is_none() {
        return Ok(());
    }
    let slots = time_loops(bench, transformations.iter().map(|it| (it.facts, it.cost)))?;
    for picks in [&mut found.greedy, &mut found.fastest] {
        for pick in picks.iter_mut() {
            let now: Option<f64> = pick.loops.iter().map(|id| Some(slots.get(id)?.seconds)).sum();
            let inflation = now.map_or(0.0, |now| (pick.sequential_seconds - now).max(0.0));
            pick.sequential_seconds -= inflation;
            pick.saved_seconds = pick.saved_seconds.map(|saved| saved - inflation);
        }
        for lost in picks.extract_if(.., |pick| pick.saved_seconds.is_some_and(|it| it <= 0.0)) {
            outcomes.insert(lost.change.at, LoopOutcome::NoGain(lost.speedup().unwrap_or(1.0)));
            found.spare.push(lost);
        }
    }
    Ok(())
}
