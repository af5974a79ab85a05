//! How much one entry of a loop has to do, as far as that depends on the input.

use crate::analysis::control::Counting;
use crate::analysis::dependence::Expander;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{AtomId, AtomKind, LoopRun, Poly};
use crate::facts::Work;
use itertools::Itertools;

/// A threshold is no proof, so it may leave out what would make it hard to read.
const LONGEST_FACTOR: usize = 32;
const MOST_INNER_FACTORS: usize = 2;

/// The loop's own trips, times those of the deepest loops inside it. `None` if all of them are fixed or unknown.
pub fn work(region: &LoopRegion, counting: &Counting) -> Option<Work> {
    let header = &counting.header;
    let condition = counting.entry.clone().filter(|_| header.hoisted.is_none() && !counting.tests_last);
    let followed = region.run.last.iter().flat_map(|last| read_through(region, last)).collect_vec();
    let written = |count: &Poly| {
        let (value, expander) = Expander::value_before(region, &count.plus(-count.constant_term()))?;
        // A pointer that the loop's own test follows is valid.
        let is_valid = |base: &AtomId| region.trace.variable(*base).is_some() || followed.contains(base);
        let needs_an_iteration = expander.needs_an_iteration.get();
        let is_safe = (!expander.has_preconditions() || read_through(region, count).iter().all(is_valid))
            && (condition.is_some() || !needs_an_iteration);
        (is_safe && value.width() <= LONGEST_FACTOR).then_some((value, needs_an_iteration))
    };
    let own = region.run.last.as_ref().filter(|last| !is_fixed(region, last));
    let own = own.and_then(|last| header.trips.clone().map(|value| (value, false)).or_else(|| written(last)));
    let inside = |run: &LoopRun| {
        let counters = run.outer.iter().skip(1).copied().chain([run.counter]);
        counters
            .filter_map(|counter| written(&longest_run(region, counter)?))
            .take(MOST_INNER_FACTORS)
            .collect_vec()
    };
    let inner = region.trace.loops.iter().filter(|run| !run.outer.is_empty()).map(inside);
    let factors = own.into_iter().chain(inner.rev().max_by_key(Vec::len).unwrap_or_default()).collect_vec();
    let condition = condition.filter(|_| factors.iter().any(|(_, needs_an_iteration)| *needs_an_iteration));
    (!factors.is_empty())
        .then(|| Work { condition, factors: factors.into_iter().map(|(value, _)| value).collect() })
}

fn read_through(region: &LoopRegion, count: &Poly) -> Vec<AtomId> {
    let base = |atom| match region.atoms.get(atom).kind {
        AtomKind::Load { base, .. } | AtomKind::Container { base, .. } => Some(base),
        _ => None,
    };
    region.atoms.closure(count).into_iter().filter_map(base).collect()
}

fn is_fixed(region: &LoopRegion, count: &Poly) -> bool {
    let (least, most) = region.atoms.interval(count);
    least == most
}

/// About the count of an inner loop, in the first or the last iteration of those around it.
fn longest_run(region: &LoopRegion, counter: AtomId) -> Option<Poly> {
    let run = region.trace.run(counter)?;
    let at_an_end = |is_last: bool| {
        run.outer.iter().rev().try_fold(run.last.clone()?, |count, &outer| {
            let end = if is_last { region.trace.run(outer).and_then(|it| it.last.clone()) } else { None };
            region.atoms.substitute(&count, &[(outer, end.unwrap_or_default())].into())
        })
    };
    let is_a_size = |count: &Poly| count.terms().any(|(monomial, factor)| !monomial.is_empty() && factor > 0);
    // A count that is read from memory in each iteration, as that of a sparse row, is no size of the input.
    let is_read_anew = region.atoms.closure(run.last.as_ref()?).into_iter().any(|atom| {
        matches!(region.atoms.get(atom).kind, AtomKind::Load { .. } | AtomKind::Container { .. })
            && region.varies(&atom.into())
    });
    [false, true]
        .into_iter()
        .filter_map(at_an_end)
        .find(|it| !is_read_anew && is_a_size(it) && !is_fixed(region, it))
}
