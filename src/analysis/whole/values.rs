//! Variables that keep one value.

use super::Whole;
use super::flow::{Event, Flow, Step, Visit};
use super::usage::assignment;
use crate::ir::{Expr, ExprKind, Span, Storage, Stride, Type, VarId};
use petgraph::Direction;

impl<'p> Whole<'p> {
    /// The variable never changes in its lifetime after its one initialisation.
    pub fn is_fixed(&self, id: VarId) -> bool {
        *self.memo(id).fixed.get_or_init(|| {
            let (variable, uses) = (&self.program[id], &self.usage[id]);
            self.only_named_writes(id)
                && match variable.storage {
                    Storage::Parameter(_) => uses.writes.is_empty(),
                    Storage::Static | Storage::Global => {
                        self.is_only_initialized(id) && !variable.thread_local
                    }
                    // The copy that a lambda captures stands for a member of every closure made there.
                    Storage::Local(_) => {
                        !(uses.captured && variable.hidden) && self.is_written_once_per_life(id)
                    }
                }
        })
    }

    /// The value of an integer or pointer local, when evaluating it at any use gives the same value.
    pub fn definition(&self, id: VarId) -> Option<&'p Expr> {
        let variable = &self.program[id];
        let is_candidate = matches!(variable.storage, Storage::Local(_))
            && (variable.ty.is_integer() || variable.ty == Type::Pointer)
            && !self.usage[id].address_taken();
        let value = self.only_value(id)?;
        (is_candidate && self.is_stable(value) && self.is_written_before_read(id)).then_some(value)
    }

    /// It may be read wherever it can be named.
    pub fn always_has_a_value(&self, id: VarId) -> bool {
        let Storage::Local(function) = self.program[id].storage else { return !self.program[id].weak };
        let flow = &self.flows[function.0 as usize];
        let mut assignments = self.usage[id].writes.iter().filter_map(|it| flow.assignment(it));
        // Compilers warn of an unset value only where they see every write.
        self.usage[id].address_taken()
            || assignments.any(|it| flow.is_initializer(it))
            || self.is_written_before_read(id)
    }

    /// False only if no assignment by name stands in these bytes.
    pub fn may_assign_within(&self, id: VarId, code: Span) -> bool {
        let overlaps = |at: Span| at.file != code.file || at.start <= code.end && code.start <= at.end;
        self.usage[id].writes.iter().any(|write| overlaps(write.span))
    }

    /// Nothing changes the variable but the assignments that name it.
    pub(super) fn only_named_writes(&self, id: VarId) -> bool {
        let variable = &self.program[id];
        // A const class object may have mutable members, and its constructor writes it.
        let immutable = variable.constant && (variable.ty.is_scalar() || variable.element.is_some());
        immutable || (self.usage[id].addresses == 0 && self.sees_every_use(id))
    }

    /// No assignment names the static but its initialiser.
    pub(super) fn is_only_initialized(&self, id: VarId) -> bool {
        let initializer = &self.program[id].initializer;
        self.usage[id].writes.iter().all(|&write| initializer.iter().any(|part| std::ptr::eq(part, write)))
    }

    /// The value of the one assignment that names the variable.
    pub(super) fn only_value(&self, id: VarId) -> Option<&'p Expr> {
        let &[write] = self.usage[id].writes.as_slice() else { return None };
        assignment(write).map(|(_, value)| value)
    }

    /// The flow of a local's function, and the steps that declare it and write it.
    fn only_write(&self, id: VarId) -> Option<(&Flow<'p>, Step, Step)> {
        self.only_value(id)?;
        let flow = &self.flows[self.program[id].owner()?.0 as usize];
        Some((flow, flow.declaration(id)?, flow.assignment(self.usage[id].writes.first()?)?))
    }

    fn is_written_before_read(&self, id: VarId) -> bool {
        *self.memo(id).written_before_read.get_or_init(|| {
            let Some((flow, declaration, write)) = self.only_write(id) else { return false };
            let starts = [declaration].into_iter().chain(flow.has_goto.then(|| flow.entry()));
            let read_first = flow.search(starts, Direction::Outgoing, |step, event| match event {
                _ if step == write => Visit::Stop,
                Event::Read(read) if read == id => Visit::Found,
                _ => Visit::Continue,
            });
            // Hidden paths, and a lambda's reads, cannot come between a declaration and its initialiser.
            let fully_seen = !flow.irregular && !self.usage[id].captured;
            !read_first && (fully_seen || flow.is_initializer(write))
        })
    }

    fn is_written_once_per_life(&self, id: VarId) -> bool {
        let Some((flow, declaration, write)) = self.only_write(id) else { return false };
        let repeats = || {
            flow.search([write], Direction::Incoming, |step, _| match step {
                _ if step == write => Visit::Found,
                // A jump back over a declaration does not end the variable's life in C.
                _ if step == declaration && !flow.jumps_back => Visit::Stop,
                _ => Visit::Continue,
            })
        };
        self.is_written_before_read(id) && !repeats()
    }

    /// The value, or the address of the place, has no effects and depends only on fixed variables.
    fn is_stable(&self, expr: &Expr) -> bool {
        let fixed_stride = |stride: &Stride| match stride {
            Stride::Known { extents, .. } => extents.iter().all(|&extent| self.is_fixed(extent)),
            Stride::Unknown => false,
        };
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Literal(_) | ExprKind::Function(_) => true,
            &ExprKind::Variable(variable) => !self.program[variable].thread_local,
            ExprKind::Load(place) => place.as_variable().is_some_and(|variable| self.is_fixed(variable)),
            ExprKind::AddressOf(inner)
            | ExprKind::Deref(inner)
            | ExprKind::Field(inner, _)
            | ExprKind::Unary(_, inner)
            | ExprKind::Cast(inner) => self.is_stable(inner),
            ExprKind::Offset { pointer: left, index: right, stride }
            | ExprKind::Distance { left, right, stride } => {
                fixed_stride(stride) && self.is_stable(left) && self.is_stable(right)
            }
            ExprKind::Binary(_, left, right) | ExprKind::Logical(_, left, right) => {
                self.is_stable(left) && self.is_stable(right)
            }
            ExprKind::Conditional(a, b, c) => [a, b, c].into_iter().all(|part| self.is_stable(part)),
            _ => false,
        }
    }
}
