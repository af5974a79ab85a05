//! A loop's size and habits, to rank it and to set thresholds.

use super::Model;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{AtomId, AtomKind, Guard, Poly};
use crate::facts::Shape;
use crate::ir::{Callee, ExprKind, Node};

/// Assumed for a count that is only known at run time.
const DEFAULT_TRIPS: i128 = 100;

/// A likely value, and whether it is more than a guess.
fn estimate(region: &LoopRegion, poly: &Poly) -> (i128, bool) {
    let mut known = true;
    let mut likely = |id: AtomId| {
        let atom = region.atoms.get(id);
        let context =
            atom.notes.borrow().context.map(|((_, high), _)| high).filter(|&high| high < i32::MAX.into());
        let (value, sure) = match &atom.kind {
            AtomKind::Counter => (trips(region, id).0 / 2, trips(region, id).1),
            AtomKind::Floor(inner, by) | AtomKind::Quotient(inner, by) => {
                let (value, sure) = estimate(region, inner);
                (value / by, sure)
            }
            AtomKind::Wrap(inner) => estimate(region, inner),
            _ => context.map_or((DEFAULT_TRIPS, false), |high| (high, true)),
        };
        known &= sure;
        Some(Poly::from(value))
    };
    let value = poly.map(&mut likely).and_then(|value| value.as_constant());
    value.map_or((DEFAULT_TRIPS, false), |value| (value.clamp(i64::MIN.into(), i64::MAX.into()), known))
}

fn trips(region: &LoopRegion, counter: AtomId) -> (i128, bool) {
    match region.trace.run(counter).and_then(|run| run.last.as_ref()).map(|last| estimate(region, last)) {
        Some((last, true)) => ((last + 1).max(0), true),
        Some((last, false)) => ((last + 1).max(DEFAULT_TRIPS), false),
        None => (DEFAULT_TRIPS, false),
    }
}

pub fn shape<'p>(region: &LoopRegion<'p>, model: &Model<'p>) -> Shape {
    let mut shape = Shape { depth: 1, ..Shape::default() };
    let count = |counter| u64::try_from(trips(region, counter).0).unwrap_or(u64::MAX);
    let cost = model.iteration(region.function, region.source);
    (shape.iteration_cost, shape.cost_is_guess) = (cost.units, cost.is_guess);
    for inner in region.trace.loops.iter().filter(|run| !run.outer.is_empty()) {
        shape.depth = shape.depth.max(u8::try_from(inner.outer.len() + 1).unwrap_or(u8::MAX));
        shape.imbalanced |= inner.leaves_early || inner.last.as_ref().is_none_or(|last| region.varies(last));
    }
    let is_chosen = |guard: &Guard| guard.continues.is_none() && region.varies(&guard.poly);
    shape.uniform = !shape.imbalanced
        && !region.trace.has_unfollowed_calls
        && !region.trace.accesses.iter().any(|it| it.guards.iter().any(is_chosen));
    Node::Stmt(&region.source.body).each_expr(&mut |expr| {
        shape.calls |= matches!(expr.kind, ExprKind::Call { callee: Callee::External { .. }, .. })
    });
    shape.trips = trips(region, region.run.counter).1.then(|| count(region.run.counter));
    shape.strided =
        region.trace.accesses.iter().filter(|access| access.counters.len() == usize::from(shape.depth)).any(
            |access| {
                let rate = access.counters.last().map(|&counter| access.location.offset.factor(counter).0);
                rate.is_some_and(|rate| {
                    rate.as_constant()
                        .is_none_or(|rate| rate.abs() > 2 * access.location.size.constant_term())
                })
            },
        );
    shape
}
