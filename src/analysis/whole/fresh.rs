//! Which assignments store a fresh allocation. Each allocation is counted as fresh by at most one
//! assignment that keeps it; every further copy is an ordinary store.

use super::flow::{Event, Flow, Step, Visit};
use super::key;
use super::library::{PointerFlow, allocation};
use super::usage::{Usage, assignment, yielded};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Program, Storage, Type, VarId};
use petgraph::Direction;
use rustc_hash::FxHashSet;

pub struct Fresh {
    /// Functions that return only null or an allocation of their own.
    functions: FxHashSet<FuncId>,
    /// `Assign` nodes that hand on an allocation held by a local.
    handovers: FxHashSet<usize>,
}

impl Fresh {
    pub fn new(program: &Program, usage: &Usage, flows: &[Flow], callees_first: &[FuncId]) -> Self {
        let mut fresh = Self { functions: FxHashSet::default(), handovers: FxHashSet::default() };
        for &function in callees_first {
            let flow = &flows[function.0 as usize];
            let (mut returns, mut all_fresh) = (false, true);
            for (step, event) in flow.steps() {
                let Some(value) = kept_value(event) else { continue };
                let handed_over = local_source(value).is_some_and(|local| {
                    let uses = &usage[local];
                    program[local].storage == Storage::Local(function)
                        && !uses.captured
                        && uses.addresses == uses.allocation_addresses
                        && (uses.addresses > 0 || uses.writes.iter().any(|write| fresh.stores(write)))
                        && fresh.holds_unclaimed(flow, step, local)
                });
                match event {
                    Event::Assign(assign) if handed_over => _ = fresh.handovers.insert(key(assign)),
                    Event::Return(_) => {
                        returns = true;
                        all_fresh &= value.ty == Type::Pointer && (handed_over || fresh.is_fresh(value));
                    }
                    _ => {}
                }
            }
            if returns && all_fresh {
                fresh.functions.insert(function);
            }
        }
        fresh
    }

    /// The value is null, or an allocation that evaluating it makes.
    pub fn is_fresh(&self, value: &Expr) -> bool {
        let value = yielded(value);
        match &value.kind {
            ExprKind::Int(0) => true,
            ExprKind::Cast(inner) => matches!(inner.kind, ExprKind::Int(0)),
            ExprKind::Conditional(_, then, otherwise) => self.is_fresh(then) && self.is_fresh(otherwise),
            ExprKind::Call { callee: Callee::Defined(function), .. } => self.functions.contains(function),
            _ => matches!(allocation(value), Some(PointerFlow::Allocates | PointerFlow::Reallocates)),
        }
    }

    /// The `Assign` stores null, or an allocation that no other fresh store keeps.
    pub fn stores(&self, assign: &Expr) -> bool {
        matches!(&assign.kind, ExprKind::Assign { value, .. } if self.is_fresh(value))
            || self.handovers.contains(&key(assign))
    }

    /// On every path to the step, the local got a fresh value that nothing has kept since.
    fn holds_unclaimed(&self, flow: &Flow, at: Step, local: VarId) -> bool {
        let spoiled =
            |step: Step, event: Event| match event {
                _ if step == flow.entry() || kept_value(event).and_then(local_source) == Some(local) => {
                    Visit::Found
                }
                Event::Declare(variable) if variable == local && !flow.jumps_back => Visit::Stop,
                Event::Assign(assign)
                    if assignment(assign).is_some_and(|(variable, _)| variable == local) =>
                {
                    if self.stores(assign) { Visit::Stop } else { Visit::Found }
                }
                _ => Visit::Continue,
            };
        !flow.irregular && !flow.search([at], Direction::Incoming, spoiled)
    }
}

fn kept_value(event: Event<'_>) -> Option<&Expr> {
    match event {
        Event::Assign(Expr { kind: ExprKind::Assign { value, .. }, .. }) => Some(value),
        Event::Return(value) => Some(value),
        _ => None,
    }
}

fn local_source(value: &Expr) -> Option<VarId> {
    match &yielded(value).kind {
        ExprKind::Load(place) if place.ty == Type::Pointer => place.as_variable(),
        _ => None,
    }
}
