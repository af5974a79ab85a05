//! What a loop's threads are worth to the whole run.
//!
//! A loop's own timer misses what its threads cost the code around it, which must fetch their results from other
//! cores. Whole runs see that, but the machine's speed drifts between them by more than one loop is worth. So within
//! one run, blocks of a loop's entries have threads or none by turns, and all time between them counts.

use super::Confirmation;
use crate::facts::LoopId;
use crate::patch::{Change, edits};
use crate::transform::timers;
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

impl Confirmation<'_, '_> {
    /// Empty unless some pick starts threads often, and the budget has room.
    pub(super) fn alternate(&mut self, picks: &[Pick]) -> Result<Effects, Error> {
        let is_in_doubt = |pick: &&Pick| {
            pick.change.starts_threads()
                && pick.entries >= LEAST_ENTRIES
                && pick.grain() < LONGEST_GRAIN_SECONDS
                && pick.sequential_seconds < MOST_SHARE * self.bench.baseline.seconds
        };
        let (doubted, others): (Vec<_>, Vec<_>) = picks.iter().partition(is_in_doubt);
        if doubted.is_empty() || picks.len() == 1 || !self.has_time_for(1.5) {
            return Ok(Effects::new());
        }
        self.bench.begin("alternate");
        let timed = doubted.iter().enumerate().map(|(slot, pick)| Change {
            edit: timers::around_edit(
                slot,
                pick.change.edit.clone(),
                self.bench.codebase.facts(pick.change.at).construct,
            ),
            ..pick.change.clone()
        });
        let edits = edits(timed.collect_vec().iter().chain(others.iter().map(|pick| &pick.change)));
        let executable =
            match self.bench.lab.build(&Recipe { edits, mode: Mode::Instrumented { openmp: true } }) {
                Err(Error::Build(_)) => return Ok(Effects::new()),
                other => other?,
            };
        let setting = |(slot, pick): (usize, &&Pick)| Setting {
            schedule: None,
            block: (pick.entries / BLOCKS as u64).max(1),
            pattern: pattern(slot),
        };
        let run = self
            .bench
            .lab
            .run(&executable, &self.bench.with_slots(doubted.iter().enumerate().map(setting).collect()))?;
        let mut effects = Effects::new();
        for (slot, (pick, timer)) in doubted.iter().zip(&run.slots).enumerate() {
            let Some(effect) = effect(pattern(slot), &timer.block_seconds) else { continue };
            let (place, Interval { estimate, low, high, .. }) =
                (self.bench.codebase.place(&self.bench.codebase.facts(pick.change.at).location), effect);
            self.bench
                .lab
                .journal
                .note(&format!("{place}: {estimate:.3}x for the whole run, {low:.3} to {high:.3}"));
            effects.insert(pick.change.at, effect);
        }
        Ok(effects)
    }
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
