//! A loop's threshold, from its timer in the sequential program.

use crate::transform::Threshold;
use crate::trial::Slot;

/// An entry of this length pays for two threads. Each doubling of the threads adds as much.
const WORTH_THREADS_SECONDS: f64 = 1e-5;
/// What an entry costs whose `if` clause is false. With GCC that is a system call.
const FALSE_CLAUSE_SECONDS: f64 = 5e-7;
/// Of the run, the most that such entries may cost.
const BEARABLE_SHARE: f64 = 0.01;

/// It lies below the largest entry in any case, so that the search can judge that size by measurement.
pub fn measured(slot: &Slot, threads: usize, run_seconds: f64) -> Option<Threshold> {
    let (work, seconds) = slot.largest;
    let worth = WORTH_THREADS_SECONDS * (threads as f64).log2().max(1.0);
    let threshold = Threshold::at((work as f64 * (worth / seconds).min(0.5)) as u64)?;
    let below: u64 = slot.sizes.iter().take(threshold.least.ilog2() as usize + 1).sum();
    let keeps_the_original = below as f64 * FALSE_CLAUSE_SECONDS > BEARABLE_SHARE * run_seconds;
    Some(Threshold { keeps_the_original, ..threshold })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn threshold(largest: (u64, f64), tiny_entries: u64) -> Option<(u64, bool)> {
        let slot = Slot { largest, sizes: vec![0, 0, 0, tiny_entries], ..Slot::default() };
        measured(&slot, 2, 1.0).map(|it| (it.least, it.keeps_the_original))
    }

    #[test]
    fn it_follows_the_measured_cost_of_the_work() {
        assert_eq!(threshold((200_000, 3e-4), 0), Some((6000, false)));
        assert_eq!(threshold((200_000, 3e-2), 0), Some((60, false)));
        assert_eq!(threshold((16, 1.0), 0), None);
        assert_eq!(threshold((1000, 5e-6), 0), Some((500, false)));
    }

    #[test]
    fn many_tiny_entries_keep_the_original_loop() {
        assert_eq!(threshold((200_000, 3e-4), 1000), Some((6000, false)));
        assert_eq!(threshold((200_000, 3e-4), 1_000_000), Some((6000, true)));
    }
}
