//! A speedup and its interval from paired timings, by Hodges and Lehmann's estimate and Wilcoxon's
//! signed ranks. They assume no distribution, and a few disturbed runs move them little.

use itertools::Itertools;

/// The chance allowed on each side.
const TAIL: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
    /// At least 0.9 from five pairs on.
    pub confidence: f64,
    pub pairs: usize,
}

impl Interval {
    pub fn of(ratios: &[f64]) -> Option<Self> {
        let pairs = ratios.len();
        let means = (0..pairs).flat_map(|a| (a..pairs).map(move |b| (ratios[a] * ratios[b]).sqrt()));
        let means = means.sorted_by(f64::total_cmp).collect_vec();
        let last = means.len().checked_sub(1)?;
        let tails = rank_sum_tails(pairs);
        let dropped = tails.iter().rposition(|&tail| tail <= TAIL).unwrap_or(0);
        Some(Self {
            estimate: (means[last / 2] * means[last.div_ceil(2)]).sqrt(),
            low: means[dropped],
            high: means[last - dropped],
            confidence: 1.0 - 2.0 * tails[dropped],
            pairs,
        })
    }
}

/// For each sum, the chance that the ranks 1 to `pairs`, each taken on the toss of a coin, add up to no more.
fn rank_sum_tails(pairs: usize) -> Vec<f64> {
    let mut tails = vec![1.0; pairs * (pairs + 1) / 2 + 1];
    for rank in 1..=pairs {
        for sum in (0..tails.len()).rev() {
            tails[sum] = (tails[sum] + sum.checked_sub(rank).map_or(0.0, |rest| tails[rest])) / 2.0;
        }
    }
    tails
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_pairs_give_their_range() {
        let interval = Interval::of(&[4.0, 1.0, 2.0, 2.0, 2.0]).unwrap();
        assert_eq!(interval, Interval { estimate: 2.0, low: 1.0, high: 4.0, confidence: 0.9375, pairs: 5 });
        assert_eq!(Interval::of(&[]), None);
    }

    #[test]
    fn a_disturbed_run_hides_no_gain() {
        let interval = Interval::of(&[1.7, 1.6, 0.3, 1.8, 1.7, 1.75, 1.65, 1.7, 1.9, 1.5]).unwrap();
        assert!(interval.low > 1.0 && interval.estimate > 1.6, "{interval:?}");
    }

    #[test]
    fn noise_shows_no_gain() {
        let interval = Interval::of(&[1.1, 0.9, 1.2, 0.95, 1.05, 0.85, 1.0, 1.02]).unwrap();
        assert!(interval.low < 1.0 && interval.high > 1.0, "{interval:?}");
    }
}
