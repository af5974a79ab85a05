//! Shares the threads among the stages.

/// A replica is a cap on concurrency, not a thread. A cap with room to spare lets a stage catch up.
const HEADROOM: f64 = 1.25;
/// A stage whose cost is a guess, and at least this share, may well be the heaviest.
const DOUBTFUL_SHARE: f64 = 0.1;

pub fn replicas(share: f64, is_guess: bool, threads: usize) -> usize {
    let least = if is_guess && share >= DOUBTFUL_SHARE { 2 } else { 1 };
    ((share * threads as f64 * HEADROOM).ceil() as usize).max(least).min(threads)
}

/// The slowest part, by its place among these costs and replicas, and the speedup that it allows.
pub fn bottleneck(parts: &[(f64, usize)], threads: usize) -> (usize, f64) {
    let total: f64 = parts.iter().map(|(cost, _)| cost).sum();
    let paces = parts.iter().map(|&(cost, replicas)| cost / replicas.max(1) as f64).enumerate();
    let (slowest, pace) = paces.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
    (slowest, if pace > 0.0 { (total / pace).min(threads as f64) } else { 1.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_follow_cost_and_a_serial_part_bounds_the_gain() {
        assert_eq!([0.01, 0.24, 0.75].map(|share| replicas(share, false, 8)), [1, 3, 8]);
        assert_eq!([0.2, 0.7].map(|share| replicas(share, false, 2)), [1, 2]);
        assert_eq!([1, 2].map(|threads| replicas(0.2, true, threads)), [1, 2]);
        assert_eq!(bottleneck(&[(5.0, 1), (70.0, 8), (25.0, 1)], 8), (2, 4.0));
    }
}
