//! A loop that is left on one thread, among loops that have many, must fetch its data from their cores and hand it
//! back. So threads that gain nothing by the loop's own timer may still gain for the whole run.

use super::size;
use crate::trial::Error;
use crate::tune::Interval;
use crate::tune::bench::{Bench, alternation};
use crate::tune::pick::{Found, Pick};
use itertools::Itertools;

/// A few lines that do no harm here are taken, since they gain wherever the cores share no cache.
const SMALL_PRICE: f64 = 0.005;
const TIE: f64 = 0.9;
/// So are a few lines that likely gain this much for the whole run, though one run cannot prove it.
const LIKELY_GAIN: f64 = 1.02;

/// Adds those spare picks to the patch that speed the whole run up in the company of the others.
pub fn take_in_spares(bench: &mut Bench, found: &mut Found) -> Result<(), Error> {
    let longest_first =
        found.spare.iter().sorted_by(|a, b| b.sequential_seconds.total_cmp(&a.sequential_seconds));
    let mut doubted: Vec<&Pick> = Vec::new();
    for spare in longest_first.filter(|it| alternation::suits(bench, it)) {
        let mut taken = found.greedy.iter().chain(&found.fastest).chain(doubted.iter().copied());
        if !taken.any(|it| bench.codebase.meet(&it.loops, &spare.loops)) {
            doubted.push(spare);
        }
    }
    if doubted.is_empty() || !found.greedy.iter().any(|it| alternation::suits(bench, it)) {
        return Ok(());
    }
    let effects = alternation::alternate(bench, &doubted, &found.greedy.iter().collect_vec())?;
    let is_worth_it = |spare: &&Pick| {
        let effect = effects.get(&spare.change.at);
        effect.is_some_and(|&it| {
            pays(it, spare.speedup().unwrap_or(0.0), size::least_share(bench, &spare.change))
        })
    };
    let paying = doubted.into_iter().filter(is_worth_it).cloned().collect_vec();
    found.greedy.extend_from_slice(&paying);
    found.fastest.extend(paying);
    Ok(())
}

/// `price` is the share of the run that its lines must save.
fn pays(whole: Interval, own_speedup: f64, price: f64) -> bool {
    let is_promising = own_speedup >= TIE && whole.high > 1.0 || whole.estimate > LIKELY_GAIN;
    price <= SMALL_PRICE && is_promising || whole.low > 1.0 && whole.estimate > 1.0 + price
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_edit_must_do_no_harm_and_another_must_show_its_gain() {
        let [harmful, unclear, helpful] =
            [[0.9, 0.95], [0.97, 1.05], [1.04, 1.1]].map(|ratios| Interval::of(&ratios).unwrap());
        assert!(pays(unclear, 0.95, 0.001) && !pays(harmful, 0.95, 0.001));
        assert!(!pays(unclear, 0.7, 0.001) && pays(helpful, 0.7, 0.001));
        assert!(!pays(unclear, 1.5, 0.03) && pays(helpful, 1.5, 0.03));
        let likely = Interval::of(&[0.98, 1.1]).unwrap();
        assert!(pays(likely, 0.7, 0.001) && !pays(likely, 0.7, 0.01));
    }
}
