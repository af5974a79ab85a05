//! A patch that is not merged gains nothing, so each line that a pick adds must save some of the run.

use crate::patch::{Change, added_lines};
use crate::tune::LoopOutcome;
use crate::tune::bench::Bench;
use crate::tune::findings::Outcomes;
use crate::tune::pick::{Found, Pick};

/// Of the patched run, what a pick must save for each line, and what is enough for any.
const SHARE_FOR_A_LINE: f64 = 0.0005;
const AMPLE_SHARE: f64 = 0.03;

pub fn least_share(bench: &Bench, change: &Change) -> f64 {
    (added_lines(bench.codebase, [change]) as f64 * SHARE_FOR_A_LINE).min(AMPLE_SHARE)
}

pub fn leave_out_the_bulky(bench: &Bench, outcomes: &mut Outcomes, found: &mut Found) {
    let saved: f64 = found.greedy.iter().filter_map(|it| it.saved_seconds).sum();
    let patched_seconds = bench.measured_seconds() - saved;
    let is_bulky = |pick: &mut Pick| {
        !bench.requested.contains(&pick.change.at)
            && pick.saved_seconds.is_some_and(|it| it < least_share(bench, &pick.change) * patched_seconds)
    };
    for pick in found.greedy.extract_if(.., is_bulky) {
        found.fastest.retain(|it| it.change.at != pick.change.at);
        outcomes.insert(pick.change.at, LoopOutcome::TooBulky(added_lines(bench.codebase, [&pick.change])));
        found.spare.push(pick);
    }
}
