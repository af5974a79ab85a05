//! A loop that is left on one thread, among loops that have many, must fetch its data from their cores and hand it
//! back. So threads that gain nothing by the loop's own timer may still gain for the whole run.

use super::size;
use crate::trial::Error;
use crate::tune::bench::{Bench, alternation};
use crate::tune::pick::{Found, Pick};
use itertools::Itertools;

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
    let pays = |spare: &&Pick| {
        let effect = effects.get(&spare.change.at);
        effect.is_some_and(|it| it.low > 1.0 && it.estimate > 1.0 + size::least_share(bench, spare))
    };
    let paying = doubted.into_iter().filter(pays).cloned().collect_vec();
    found.greedy.extend_from_slice(&paying);
    found.fastest.extend(paying);
    Ok(())
}
