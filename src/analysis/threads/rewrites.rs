//! Says what a plan changes in a loop that would not be safe under a directive alone.

use crate::analysis::region::LoopRegion;
use crate::facts::{Collection, Plan, Reason, RetouchKind, locate};
use crate::ir::Span;
use itertools::Itertools;
use std::ops::Range;

pub fn reasons(region: &LoopRegion, plan: &Plan) -> Vec<Reason> {
    let reason = |message: String, places: Vec<&Range<usize>>| {
        let place =
            |it: &Range<usize>| Span { start: it.start as u32, end: it.end as u32, ..region.source.span };
        let labels =
            places.into_iter().map(|it| (locate(region.program, place(it)), "here".to_owned())).collect();
        Reason { code: "rewrite", message, labels, help: None }
    };
    let ordered = plan.ordered.iter().map(|part| {
        reason(
            "the iterations run one part in their order, and all else in parallel".into(),
            vec![&part.bytes],
        )
    });
    let exits = plan.exits.iter().map(|exits| {
        let message = "the first iteration that ends the loop does so after the threads have finished";
        reason(message.into(), exits.branches.iter().map(|it| &it.bytes).collect())
    });
    let lists = plan.collections.iter().map(|collection| {
        let (Collection::Vector { vector: list, .. } | Collection::Array { array: list, .. }) = collection;
        reason(
            format!("each thread fills a list of its own, and those are appended to `{list}` in order"),
            Vec::new(),
        )
    });
    let scratch = (plan.buffers.iter().map(|it| it.name.clone()))
        .chain(plan.thread_private.iter().map(|it| it.name.clone()))
        .chain(plan.copied_vectors.iter().map(|it| it.vector.to_string()));
    let scratch = scratch
        .unique()
        .map(|name| reason(format!("each thread gets its own `{name}` to work in"), Vec::new()));
    let exhaustion = plan.retouches.iter().any(|it| it.kind == RetouchKind::Exhaustion);
    let exhaustion =
        exhaustion.then(|| reason("only one thread reports a lack of memory, and exits".into(), Vec::new()));
    ordered.chain(exits).chain(lists).chain(scratch).chain(exhaustion).collect()
}

pub fn of_replaced_calls(plan: &Plan) -> impl Iterator<Item = Reason> {
    let messages = plan.retouches.iter().filter_map(|it| match it.kind {
        RetouchKind::Draw(_) => {
            Some("each iteration draws from a stream of its own, so the random numbers change")
        }
        RetouchKind::LogGamma(_) => Some("`lgamma_r` takes the place of `lgamma`, whose sign nothing reads"),
        RetouchKind::Exhaustion => None,
    });
    messages.unique().map(|it| Reason { code: "rewrite", message: it.into(), labels: Vec::new(), help: None })
}
