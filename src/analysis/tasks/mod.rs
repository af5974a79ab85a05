//! Parallelism among calls: the outermost call of each recursion, and heavy calls in a row.

mod copies;
mod found;
mod outermost;
mod recursion;
mod rows;
mod siblings;
mod trees;

use super::fusing::FUSES;
use super::sites::{Site, Sites};
use super::threads::uninstrumented::Uninstrumented;
use super::whole::{Threaded, Whole};
use super::{Options, cost};
use crate::facts::{LoopFacts, LoopId, Refusal, locate};
use crate::ir::{FuncId, Language, Node, Span};
use itertools::Itertools;
use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::Arc;

const RESTS_ON_CALLERS: &str =
    "the proof uses what the whole program passes; analyse again if you add a caller";

/// Adds their facts to those of the loops.
pub fn add<'p>(
    whole: &'p Whole<'p>,
    sites: &Sites<'p>,
    model: &cost::Model<'p>,
    options: &Options,
    loops: &mut Vec<LoopFacts>,
) {
    let program = whole.program;
    let found =
        outermost::calls(whole, sites, options).into_iter().chain(rows::of_heavy_calls(whole, sites, model));
    let found =
        found.sorted_by_key(|it| (&program[it.span.file].path, it.span.start, it.span.end)).collect_vec();
    if found.is_empty() {
        return;
    }
    let place = |(site, id): (&Site, LoopId)| {
        Place::new(whole, id, site.function, site.source.span, site.source.repeated())
    };
    let mut places = sites.with_ids(program, loops).into_iter().map(place).collect_vec();
    let (first, uninstrumented) = (places.len(), LazyCell::new(|| Uninstrumented::new(whole)));
    for it in found {
        let (id, function) = (LoopId(loops.len()), &program[it.function]);
        let cpp = program[function.unit].language == Language::Cpp;
        let place = Place::new(whole, id, it.function, it.span, it.code.iter().copied());
        let is_a_guess = it.tasks.is_some() && !it.refusals.is_empty();
        let fuses = |&code: &Node| whole.may_fuse_products(Threaded::Once(code));
        let is_inexact = options.exact && it.tasks.is_some() && it.code.iter().any(fuses);
        let reached = || whole.calls.reachable(place.callees.iter().copied());
        loops.push(LoopFacts {
            uncheckable: is_a_guess
                .then(|| uninstrumented.reached_by(it.code.iter().copied(), &reached()))
                .flatten(),
            notes: Vec::from_iter(
                (it.refusals.is_empty() && whole.closed).then(|| RESTS_ON_CALLERS.to_owned()),
            ),
            refusals: it.refusals,
            run_time_tests: vec![it.rewrite],
            tasks: it.tasks,
            wrappable: it.wrappable,
            taken_names: Arc::clone(whole.names_in_macros()),
            ..LoopFacts::new(id, it.construct, locate(program, it.span), &function.name, cpp)
        });
        if is_inexact {
            loops[id.0].withhold(Refusal::uneditable(FUSES).reason());
        }
        places.push(place);
    }
    relate(whole, &places, first, loops);
}

struct Place {
    id: LoopId,
    function: FuncId,
    span: Span,
    callees: Vec<FuncId>,
}

impl Place {
    fn new<'p>(
        whole: &Whole,
        id: LoopId,
        function: FuncId,
        span: Span,
        code: impl Iterator<Item = Node<'p>>,
    ) -> Self {
        let mut callees = Vec::new();
        code.for_each(|part| {
            part.each_expr(&mut |it| callees.extend(whole.calls.targets(it).unwrap_or_default()))
        });
        Self { id, function, span, callees }
    }
}

/// Notes what runs inside the calls, which are the places from `first` on, and what they run inside.
fn relate(whole: &Whole, places: &[Place], first: usize, loops: &mut [LoopFacts]) {
    for call in &places[first..] {
        let below: HashSet<FuncId> = whole.calls.reachable(call.callees.iter().copied());
        let above = whole.calls.reaching([call.function]);
        for other in places.iter().filter(|it| it.id != call.id) {
            if below.contains(&other.function) || call.span.contains(other.span) {
                loops[call.id.0].encloses.push(other.id);
            }
            if other.span.contains(call.span) || other.callees.iter().any(|it| above.contains(it)) {
                loops[other.id.0].encloses.push(call.id);
            }
        }
    }
    for facts in loops {
        facts.encloses.sort_unstable();
        facts.encloses.dedup();
    }
}
