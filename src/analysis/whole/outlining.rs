//! What in a program keeps a compiler from making a function of a loop's body for the OpenMP runtime.

use super::Threaded;
use super::Whole;
use super::work::Work;
use crate::facts::Outlining;
use crate::ir::{FuncId, Function, Mark, Replaced, Span};
use rustc_hash::FxHashMap;
use std::collections::HashSet;

#[derive(Default)]
pub(super) struct Faults {
    everywhere: Option<(Outlining, Span)>,
    /// What may be inlined into a function that chooses how products are fused, with that function.
    fusing: FxHashMap<FuncId, Span>,
    /// What the resolvers of `ifunc` may run.
    resolving: HashSet<FuncId>,
    has_excess_precision: bool,
}

impl Faults {
    pub fn of(whole: &Whole) -> Self {
        let program = whole.program;
        let is_instrumented = program.units.iter().any(|unit| unit.instrumented);
        let has_effects = |id| {
            !whole.effects(id).side_effects.is_empty() || whole.effects(id).touches.iter().any(|it| it.write)
        };
        let everywhere = program.function_ids().find_map(|id| match program[id].replaces? {
            Replaced::OpenMp => Some((Outlining::OwnRuntime, heading(&program[id]))),
            Replaced::Instrumentation if is_instrumented && has_effects(id) => {
                Some((Outlining::Instrumented, heading(&program[id])))
            }
            Replaced::BlockOperation if has_effects(id) => {
                Some((Outlining::Instrumented, heading(&program[id])))
            }
            _ => None,
        });
        let mut marks = program.units.iter().flat_map(|unit| &unit.marks);
        let taken = marks.find(|it| it.0 == Mark::TakenName).map(|it| (Outlining::TakenName, it.1));
        let mut fusing = FxHashMap::default();
        for id in program.function_ids().filter(|&id| program[id].chooses_fusing) {
            fusing.extend(whole.calls.reachable([id]).into_iter().map(|it| (it, heading(&program[id]))));
        }
        let resolves = |&id: &FuncId| {
            // C++ names the resolver by its mangled symbol.
            let own = program[id].name.rsplit("::").next().unwrap_or_default();
            let is_named =
                |symbol: &String| symbol == own || symbol.starts_with("_Z") && symbol.contains(own);
            program[program[id].unit].resolvers.iter().any(is_named)
        };
        Self {
            everywhere: everywhere.or(taken),
            fusing,
            resolving: whole.calls.reachable(program.function_ids().filter(resolves)),
            has_excess_precision: program.units.iter().any(|unit| unit.has_excess_precision),
        }
    }
}

fn heading(function: &Function) -> Span {
    Span { end: function.body.span.start.clamp(function.span.start, function.span.end), ..function.span }
}

impl Whole<'_> {
    pub fn is_promised_alignment(&self) -> bool {
        self.program.units.iter().any(|unit| unit.promises_alignment)
    }

    pub fn may_fuse_products(&self, code: Threaded) -> bool {
        self.program.units.iter().any(|unit| unit.fuses_products) && Work::of(self, code).products
    }

    pub fn outlining_fault(&self, function: FuncId, code: Threaded) -> Option<(Outlining, Span)> {
        let fusing = self.outlining.fusing.get(&function).filter(|_| Work::of(self, code).products);
        let (own, span) = (&self.program[function], code.span());
        let mut bound = own.needs_target.iter();
        let needs_target =
            bound.any(|it| span.file != own.span.file || it.start < span.end && span.start < it.end);
        let is_imprecise = self.outlining.has_excess_precision && Work::of(self, code).floating_point;
        (self.outlining.everywhere)
            .or(is_imprecise.then_some((Outlining::ExcessPrecision, span)))
            .or(fusing.map(|&span| (Outlining::LosesTarget, span)))
            .or(needs_target.then(|| (Outlining::NeedsTarget, heading(own))))
            .or(own.is_exempt_from_checks.then(|| (Outlining::LosesExemption, heading(own))))
            .or(self
                .outlining
                .resolving
                .contains(&function)
                .then(|| (Outlining::BeforeTheRuntime, heading(own))))
    }
}
