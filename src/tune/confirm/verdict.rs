//! What paired timings say of a patch.

use crate::learn::SMALLER_EDIT_MARGIN;
use crate::tune::pick::Pick;
use crate::tune::{Conclusion, Interval};
use itertools::Itertools;

/// With fewer pairs than this there is no 90% interval, and a gain must be large to count.
pub const LEAST_PAIRS: usize = 5;
pub const LEAST_GAIN: f64 = 1.02;
const LEAST_GAIN_IN_FEW_PAIRS: f64 = 1.1;
/// With this much in all, a narrow win in one of few pairs is taken for noise.
pub const CLEAR_GAIN: f64 = 1.3;
/// Timers alone carry a patch only if its loops gain this much, and that saves this share of the run.
const CLEAR_LOOP_GAIN: f64 = 1.3;
pub const LEAST_SAVED_SHARE: f64 = 0.03;
/// A patch that saves less than this share of what its timers promise loses the rest somewhere.
const KEPT_PROMISE: f64 = 0.65;

pub fn saved_seconds(picks: &[Pick]) -> f64 {
    picks.iter().filter_map(|pick| pick.saved_seconds).sum()
}

/// `promised` is a share of the run.
pub fn falls_short(whole: Interval, promised: f64) -> bool {
    1.0 - 1.0 / whole.estimate < KEPT_PROMISE * promised - LEAST_SAVED_SHARE
}

/// In every round, and by more than the margin in all.
pub fn is_clearly_faster(speedups: &[f64], than: &[f64]) -> bool {
    let leads = speedups.iter().zip(than).map(|(own, other)| own / other).collect_vec();
    leads.iter().all(|&lead| lead > 1.0)
        && Interval::of(&leads).is_some_and(|lead| lead.estimate > 1.0 + SMALLER_EDIT_MARGIN)
}

pub fn conclude(whole: Interval, picks: &[Pick], baseline_seconds: f64) -> Conclusion {
    let is_thin = whole.pairs < LEAST_PAIRS && whole.estimate < CLEAR_GAIN;
    let least = if is_thin { LEAST_GAIN_IN_FEW_PAIRS } else { 1.0 };
    if whole.low > least && whole.estimate > LEAST_GAIN {
        return Conclusion::Faster(whole);
    }
    let sequential: f64 = picks.iter().map(|pick| pick.sequential_seconds).sum();
    judge_by_timers(whole, sequential, saved_seconds(picks), baseline_seconds)
}

/// Whole runs overrule the timers when they show that the promised saving is not there.
fn judge_by_timers(whole: Interval, sequential: f64, saved: f64, baseline_seconds: f64) -> Conclusion {
    let (loops, share) = (sequential / (sequential - saved), saved / baseline_seconds);
    let plausible = if whole.pairs < LEAST_PAIRS {
        whole.high * LEAST_GAIN_IN_FEW_PAIRS >= 1.0 + share / 2.0
    } else {
        whole.estimate >= 1.0 && whole.high >= 1.0 + share / 2.0
    };
    if loops >= CLEAR_LOOP_GAIN && share >= LEAST_SAVED_SHARE && plausible {
        Conclusion::LoopsFaster { whole, loops }
    } else {
        Conclusion::WithinNoise(whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(ratios: &[f64], sequential: f64, saved: f64) -> bool {
        matches!(
            judge_by_timers(Interval::of(ratios).unwrap(), sequential, saved, 1.0),
            Conclusion::LoopsFaster { .. }
        )
    }

    #[test]
    fn a_second_patch_must_lead_in_every_round_and_by_the_margin() {
        let first = [1.8, 1.2, 1.8];
        assert!(is_clearly_faster(&[2.0, 1.3, 2.1], &first));
        assert!(!is_clearly_faster(&[2.6, 1.1, 2.6], &first));
        assert!(!is_clearly_faster(&[1.85, 1.22, 1.85], &first));
    }

    #[test]
    fn few_pairs_carry_a_patch_that_wins_each_and_much_in_all() {
        let is_faster = |ratios: &[f64]| {
            matches!(conclude(Interval::of(ratios).unwrap(), &[], 1.0), Conclusion::Faster(_))
        };
        assert!(is_faster(&[1.05, 1.7, 1.8, 2.0]));
        assert!(is_faster(&[1.15, 1.2]));
        assert!(!is_faster(&[0.95, 1.7, 1.8, 2.0]));
        assert!(!is_faster(&[1.05, 1.2, 1.3]));
    }

    #[test]
    fn a_clear_gain_in_a_kernel_survives_the_noise_around_it() {
        assert!(kept(&[1.2, 0.9, 1.1, 1.3, 0.95], 0.2, 0.09));
        assert!(kept(&[0.98], 0.2, 0.09));
    }

    #[test]
    fn timers_carry_no_small_gain_and_no_slowdown() {
        assert!(!kept(&[1.2, 0.9, 1.1, 1.3, 0.95], 0.9, 0.09));
        assert!(!kept(&[1.2, 0.9, 1.1, 1.3, 0.95], 0.02, 0.01));
        assert!(!kept(&[1.1, 0.9, 0.8, 0.9, 0.95], 0.2, 0.09));
        assert!(!kept(&[0.85], 0.2, 0.09));
        assert!(!kept(&[1.01, 0.99, 1.0, 1.02, 1.0], 0.8, 0.4));
    }
}
