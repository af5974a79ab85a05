//! What a loop's threads are worth to the whole run.
//!
//! A loop's own timer misses what its threads cost the code around it, which must fetch their results from other
//! cores. Whole runs see that, but the machine's speed drifts between them by more than one loop is worth. So within
//! one run, blocks of a loop's entries have threads or none by turns, and all time between them counts.

use super::Bench;
use crate::facts::LoopId;
use crate::patch::edits;
use crate::trial::{BLOCKS, Error, Mode, Recipe, Setting};
use crate::tune::Interval;
use crate::tune::pick::Pick;
use itertools::Itertools;
use std::collections::HashMap;

const LEAST_ENTRIES: u64 = 24;
/// Beside a longer entry, moving the contents of a cache costs little.
const LONGEST_GRAIN_SECONDS: f64 = 5e-3;
/// A loop that holds more of the run leaves too little around it to matter.
const MOST_SHARE: f64 = 0.7;

/// The speedup of the whole run that each loop's threads bring.
pub type Effects = HashMap<LoopId, Interval>;

/// One block of each pair has threads. The orders are Walsh functions, so that no loop is credited with
/// another's effect.
fn pattern(slot: usize) -> u64 {
    let function = slot % (BLOCKS / 2 - 1) + 1;
    (0..BLOCKS / 2).map(|pair| 1 << (2 * pair + (pair & function).count_ones() as usize % 2)).sum()
}

fn effect(pattern: u64, block_seconds: &[f64]) -> Option<Interval> {
    let ratio = |(pair, (&first, &second)): (usize, (&f64, &f64))| {
        if pattern >> (2 * pair) & 1 == 1 { second / first } else { first / second }
    };
    Interval::of(
        &block_seconds.iter().tuples().enumerate().map(ratio).filter(|it| it.is_normal()).collect_vec(),
    )
}

/// It starts threads often, for a short time each, and leaves much of the run to other code.
pub fn suits(bench: &Bench, pick: &Pick) -> bool {
    pick.change.starts_threads()
        && pick.entries >= LEAST_ENTRIES
        && pick.grain() < LONGEST_GRAIN_SECONDS
        && pick.sequential_seconds < MOST_SHARE * bench.baseline.seconds
}

/// One run, in which the `others` always have their threads. Empty if it fails.
pub fn alternate(bench: &mut Bench, doubted: &[&Pick], others: &[&Pick]) -> Result<Effects, Error> {
    bench.begin("alternate");
    let codebase = bench.codebase;
    let timed = doubted.iter().enumerate().map(|(slot, pick)| pick.change.timed(codebase, slot));
    let edits = edits(timed.collect_vec().iter().chain(others.iter().map(|pick| &pick.change)));
    let executable = match bench.lab.build(&Recipe { edits, mode: Mode::Instrumented { openmp: true } }) {
        Err(Error::Build(_) | Error::Conflict(_)) => return Ok(Effects::new()),
        other => other?,
    };
    let setting = |(slot, pick): (usize, &&Pick)| Setting {
        schedule: None,
        block: (pick.entries / BLOCKS as u64).max(1),
        pattern: pattern(slot),
    };
    let settings = doubted.iter().enumerate().map(setting).collect();
    let run = bench.lab.run(&executable, &bench.with_slots(settings))?;
    let mut effects = Effects::new();
    for (slot, (pick, timer)) in doubted.iter().zip(&run.slots).enumerate() {
        let Some(effect) = effect(pattern(slot), &timer.block_seconds) else { continue };
        let place = codebase.place(&codebase.facts(pick.change.at).location);
        let Interval { estimate, low, high, .. } = effect;
        bench.lab.journal.note(&format!("{place}: {estimate:.3}x for the whole run, {low:.3} to {high:.3}"));
        effects.insert(pick.change.at, effect);
    }
    Ok(effects)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_harmful_loop_shows_beside_a_helpful_one_while_the_machine_drifts() {
        let factor = |slot: usize, block: usize, with_threads: f64| {
            if pattern(slot) >> block & 1 == 1 { with_threads } else { 1.0 }
        };
        let seconds = (0..BLOCKS)
            .map(|it| (1.0 + it as f64 / 100.0) * factor(0, it, 0.9) * factor(1, it, 1.08))
            .collect_vec();
        let [helpful, harmful] = [0, 1].map(|slot| effect(pattern(slot), &seconds).unwrap());
        assert!(helpful.low > 1.0 && harmful.high < 1.0, "{helpful:?} {harmful:?}");
    }
}
