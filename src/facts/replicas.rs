//! Shares the threads among the stages.

use super::cost::Cost;

/// A replica is a cap on concurrency, not a thread: one too many costs nothing, and one too few makes a
/// bottleneck. So a stage gets enough for this many times its cost, which is how far the model may be off.
const MARGIN: f64 = 4.0;
const MARGIN_OF_A_GUESS: f64 = 1000.0;

/// `all` is the cost of every part of the region, this one included.
pub fn replicas(cost: Cost, all: &[Cost], threads: usize) -> usize {
    let total: f64 = all.iter().map(|part| part.units as f64).sum();
    let own = cost.units as f64;
    let feared = own * if cost.is_guess { MARGIN_OF_A_GUESS } else { MARGIN };
    let wanted = (threads as f64 * feared / (total - own + feared).max(1.0)).ceil() as usize;
    match all.iter().any(|part| part.units > cost.units) {
        // The dearest part needs at least one of the threads.
        true if threads > 2 => wanted.clamp(1, threads - 1),
        true => wanted.clamp(1, threads),
        false => threads,
    }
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
        let known = |units| Cost { units, is_guess: false };
        let share = |all: [Cost; 3], threads| all.map(|cost| replicas(cost, &all, threads));
        assert_eq!(share([1, 24, 75].map(known), 8), [1, 5, 8]);
        assert_eq!(share([1, 24, 75].map(known), 2), [1, 2, 2]);
        assert_eq!(share([1, 24, 75].map(known), 1), [1, 1, 1]);
        assert_eq!(share([Cost { units: 1, is_guess: true }, known(24), known(75)], 8), [7, 5, 8]);
        assert_eq!(bottleneck(&[(5.0, 1), (70.0, 8), (25.0, 1)], 8), (2, 4.0));
    }
}
