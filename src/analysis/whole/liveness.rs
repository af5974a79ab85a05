//! Whether the value that a loop leaves in a variable may be read later.

use super::Whole;
use super::flow::{Event, Flow, Step, Visit};
use super::usage::assignment;
use crate::ir::{FuncId, Loop, Node, VarId};
use petgraph::Direction;

impl Whole<'_> {
    /// Running the same loop's body and step again counts as no write, and as a read only if the loop `inherits` the
    /// variable's value.
    pub fn live_after(&self, function: FuncId, at: &Loop, id: VarId, inherits: bool) -> bool {
        let (variable, uses) = (&self.program[id], &self.usage[id]);
        let flow = &self.flows[function.0 as usize];
        let Some(steps) = flow.loop_steps(at) else { return true };
        let inside = |step: Step| steps.contains(&step.index());
        if flow.declaration(id).is_some_and(inside) {
            return false;
        }
        let read_unseen = match variable.owner() {
            Some(owner) => owner != function || uses.captured || self.pointers.is_retained(id),
            None => self.is_carried_between_functions(id),
        };
        if read_unseen || !variable.trivial || flow.deferred.contains(&id) {
            return true;
        }

        let mut tested = inherits;
        if let Some(condition) = &at.condition {
            Node::Expr(condition).each_expr(&mut |expr| tested |= expr.as_variable() == Some(id));
        }
        if flow.irregular {
            let is_read = |(step, event)| !inside(step) && matches!(self.visit(id, event), Visit::Found);
            let is_reset = |init| {
                let mut reset = false;
                Node::Stmt(init)
                    .each_expr(&mut |expr| reset |= assignment(expr).is_some_and(|(set, _)| set == id));
                reset
            };
            return flow.steps().any(is_read) || (tested && !at.init.as_ref().is_some_and(is_reset));
        }
        let exits =
            steps.clone().map(Step::new).flat_map(|step| flow.after(step)).filter(|&step| !inside(step));
        // One search for all loops, in which reads by this one count too, settles most variables.
        let may_be_live = flow.before_reads(id, |event| matches!(self.visit(id, event), Visit::Stop));
        let exits = exits.filter(|step| may_be_live.contains(step.index()));
        flow.search_from(exits, Direction::Outgoing, |step, event| match step.index() == steps.start {
            true if tested => Visit::Found,
            true => Visit::Stop,
            false => self.visit(id, event),
        })
    }

    /// What an event means to a search for a read of the variable's current value.
    fn visit(&self, id: VarId, event: Event) -> Visit {
        match event {
            Event::Read(read) if read == id => Visit::Found,
            Event::Pragma(pragma) if pragma.mentions(&self.program[id].name) => Visit::Found,
            Event::Declare(declared) if declared == id => Visit::Stop,
            Event::Assign(assign) if assignment(assign).is_some_and(|(written, _)| written == id) => {
                Visit::Stop
            }
            _ => Visit::Continue,
        }
    }

    /// Some function may read a value of the static that it did not write itself.
    fn is_carried_between_functions(&self, id: VarId) -> bool {
        *self.memo(id).carried_between_functions.get_or_init(|| {
            let uses = &self.usage[id];
            let inherits =
                |function: &FuncId| self.reads_inherited_value(&self.flows[function.0 as usize], id);
            !self.sees_every_use(id)
                || uses.addresses > 0
                || uses.initializes_static
                || uses.functions.iter().any(inherits)
        })
    }

    fn reads_inherited_value(&self, flow: &Flow, id: VarId) -> bool {
        if flow.irregular || !flow.deferred.is_empty() {
            return flow.steps().any(|(_, event)| matches!(self.visit(id, event), Visit::Found));
        }
        let writing_calls = flow.steps().filter_map(|(step, event)| {
            matches!(event, Event::Call(call) if self.call_may_write(call, id)).then_some(step)
        });
        flow.search(writing_calls.chain([flow.entry()]), Direction::Outgoing, |_, event| {
            self.visit(id, event)
        })
    }
}
