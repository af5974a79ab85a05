//! What may have run before some point of the program, across its functions.

use super::Threaded;
use super::Whole;
use super::flow::{Event, Flow, Step, Visit};
use super::mentions::{Mention, outside_name};
use crate::ir::{Expr, FuncId, Node, Span, StmtKind};
use petgraph::Direction;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::HashSet;

/// Each entry has the point that it may come before.
#[derive(Default)]
pub(super) struct Earlier {
    steps: FxHashMap<(FuncId, usize), Span>,
    /// Any part of these functions.
    functions: FxHashMap<FuncId, Span>,
    /// Code that is not seen leads to the point, at a time of its own.
    everything: Option<Span>,
    any: Option<Span>,
    /// What code that is not seen may call, where such code runs before a point.
    any_time: HashSet<FuncId>,
    /// Code that is not seen may have run.
    pub has_unknown_call: bool,
}

impl Earlier {
    /// Walks back from each point, but not past an event that `hides` what came before it.
    pub fn than(whole: &Whole, points: &[Mention], hides: &dyn Fn(&Expr) -> bool) -> Self {
        let mut earlier = Self {
            any: points.first().map(|point| point.expr.span),
            everything: points.iter().find(|point| point.step.is_none()).map(|point| point.expr.span),
            ..Self::default()
        };
        let mut pending: Vec<_> = points.iter().filter_map(|it| Some((it.step?, it.expr.span))).collect();
        let mut entered = FxHashSet::default();
        while let Some(((function, start), point)) = pending.pop() {
            if !earlier.walk_back(whole, function, start, point, hides) || !entered.insert(function) {
                continue;
            }
            if whole.entries.any_time.contains(&function) {
                earlier.everything.get_or_insert(point);
            }
            if whole.entries.at_start.contains(&function) {
                whole.entries.early_calls.iter().for_each(|call| earlier.note_call(whole, call, point));
            }
            for &caller in whole.calls.callers(function) {
                let calls = calls_of(whole, &whole.flows[caller.0 as usize], function);
                pending.extend(calls.map(|step| ((caller, step), point)));
            }
        }
        if earlier.has_unknown_call || !entered.is_empty() {
            earlier.any_time = whole.called_out_of_sight();
        }
        earlier
    }

    pub fn is_empty(&self) -> bool {
        self.any.is_none()
    }

    /// Whether threads may be older than a point: those of some loop, or of code that is not seen.
    pub fn may_start_threads(&self, whole: &Whole) -> bool {
        let mut found = self.everything.is_some() || self.has_unknown_call;
        for function in whole.program.function_ids() {
            Node::Stmt(&whole.program[function].body).each_stmt(&mut |stmt| {
                if let StmtKind::Loop(looped) = &stmt.kind {
                    found |= self.functions.contains_key(&function)
                        || self
                            .point_after_in_its_function(whole, function, Threaded::Loop(looped))
                            .is_some();
                }
            });
        }
        found
    }

    /// Whether the walk gets to the function's entry.
    fn walk_back(
        &mut self,
        whole: &Whole,
        function: FuncId,
        start: Step,
        point: Span,
        hides: &dyn Fn(&Expr) -> bool,
    ) -> bool {
        let flow = &whole.flows[function.0 as usize];
        let mut visit = |step: Step, event: Event| {
            if self.steps.insert((function, step.index()), point).is_some() {
                return Visit::Stop;
            }
            let (Event::Call(expr) | Event::Assign(expr)) = event else { return Visit::Continue };
            if let Event::Call(call) = event {
                self.note_call(whole, call, point);
            }
            if hides(expr) { Visit::Stop } else { Visit::Continue }
        };
        let may_come_back = flow.irregular
            && flow.steps().any(|(_, event)| {
                matches!(event, Event::Call(call) if outside_name(call).is_some_and(|it| it.ends_with("setjmp")))
            });
        let anywhere = flow.steps().map(|(step, _)| step).filter(|_| may_come_back);
        flow.search([start].into_iter().chain(anywhere), Direction::Incoming, &mut visit);
        self.steps.contains_key(&(function, flow.entry().index()))
    }

    fn note_call(&mut self, whole: &Whole, call: &Expr, point: Span) {
        self.has_unknown_call |= whole.call_is_opaque(call);
        let mut pending = whole.known_targets(call);
        while let Some(callee) = pending.pop() {
            if self.functions.insert(callee, point).is_none() {
                pending.extend(whole.calls.callees(callee));
            }
        }
    }

    /// A point that the loop may come before.
    pub fn point_after(&self, whole: &Whole, function: FuncId, code: Threaded) -> Option<Span> {
        self.point_after_in_its_function(whole, function, code)
            .or(self.point_after_a_call_of(function))
            .or(self.everything)
            .or(self.any.filter(|_| self.any_time.contains(&function)))
    }

    pub fn point_after_a_call_of(&self, function: FuncId) -> Option<Span> {
        self.functions.get(&function).copied()
    }

    pub fn point_after_in_its_function(
        &self,
        whole: &Whole,
        function: FuncId,
        code: Threaded,
    ) -> Option<Span> {
        let flow = &whole.flows[function.0 as usize];
        let point = |step: usize| self.steps.get(&(function, step)).copied();
        match code {
            Threaded::Loop(looped) => point(flow.loop_steps(looped)?.start),
            Threaded::Once(_) => flow.steps().find_map(|(step, event)| match event {
                Event::Call(call) if code.span().contains(call.span) => point(step.index()),
                _ => None,
            }),
        }
    }
}

fn calls_of<'a>(whole: &'a Whole, flow: &'a Flow, callee: FuncId) -> impl Iterator<Item = Step> + 'a {
    let may_call = move |call: &Expr| whole.calls.targets(call).is_none_or(|all| all.contains(&callee));
    flow.steps().filter_map(move |(step, event)| match event {
        Event::Call(call) if outside_name(call).is_none() && may_call(call) => Some(step),
        _ => None,
    })
}
