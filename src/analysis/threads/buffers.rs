//! Work space behind a pointer, which each thread can allocate for itself.

use crate::analysis::dependence::{Clause, Expander, Extent};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{AccessId, AtomId, Phase};
use crate::analysis::syntax;
use crate::facts::{Allocation, Buffer, Expression, ThreadPrivate};
use crate::ir::{Expr, ExprKind, Node, Storage, Type, UnaryOp, VarId};
use itertools::Itertools;

/// Of a thread's copy, where the loop may need far less than its subscripts allow.
const MOST_BYTES_ON_A_GUESS: i128 = 256 << 20;
const MOST_SIZES: usize = 3;

pub struct Scratch {
    pub buffer: Buffer,
    pub accesses: Vec<AccessId>,
    pub thread_private: Option<ThreadPrivate>,
    /// For the guard.
    pub needs: Vec<Clause>,
}

impl<'p> LoopRegion<'p> {
    pub fn buffers(&self, expander: &Expander) -> Vec<Scratch> {
        let by_base = self.shared_accesses().into_group_map_by(|&id| self.trace[id].location.base);
        let written =
            by_base.into_iter().filter(|(_, accesses)| accesses.iter().any(|&id| self.trace[id].write));
        written.sorted().filter_map(|(base, accesses)| self.buffer(base, accesses, expander)).collect()
    }

    fn buffer(&self, base: AtomId, accesses: Vec<AccessId>, expander: &Expander) -> Option<Scratch> {
        let pointer = self.trace.loaded_variable(base)?;
        let (declared, memory) = (&self.program[pointer], &self.trace[accesses[0]].location.targets);
        let (writes, reads): (Vec<AccessId>, Vec<AccessId>) =
            accesses.iter().partition(|&&id| self.trace[id].write);
        let is_plain = !declared.constant
            && !declared.reference
            && declared.name != "this"
            && !self.whole.pointers.address_taken(pointer)
            && !self.trace.copied_pointers.contains(&base)
            && !syntax::assigned_variables(self.source).contains(&pointer)
            && accesses
                .iter()
                .all(|&id| self.trace[id].phase == Phase::Body && !self.trace[id].location.deep);
        let is_scratch = is_plain
            && !reads.is_empty()
            && self.covers_all(&reads, &writes)
            && self.carried(&accesses).any(|tie| tie.conflict().is_some())
            && self.stays_in_its_iteration(base, accesses[0]);
        is_scratch.then_some(())?;
        let thread_private = match self.can_copy(pointer, false) {
            true => None,
            false => Some(self.thread_private(pointer).filter(|_| self.is_nameable(pointer))?),
        };
        let is_local = declared.storage == Storage::Local(self.function);
        let is_dead = is_local
            && self.is_only_for_the_loop(pointer)
            && !self.whole.pointers.may_be_retained(memory)
            && self.allocation(pointer).is_some()
            || self.leaves_nothing_in(memory);
        is_dead.then_some(())?;
        let mut needs = Vec::new();
        let allocation = match (self.allocation(pointer), self.constant_bytes(pointer)) {
            (Some(value), _) => Allocation::Written(self.program.quote(value)?),
            (_, Some(bytes)) => Allocation::Bytes(vec![Expression::Int(bytes)]),
            _ if declared.over_aligned || self.counts_on_alignment() => return None,
            _ => Allocation::Bytes(self.written_bytes(&writes, expander, &mut needs)?),
        };
        let buffer =
            Buffer { name: declared.name.clone(), allocation, is_thread_private: thread_private.is_some() };
        Some(Scratch { buffer, accesses, thread_private, needs })
    }

    fn counts_on_alignment(&self) -> bool {
        let mut found = false;
        self.whole.each_expr_reached(self.source.repeated(), &mut |it| {
            found |= self.whole.is_call_of(it, "assume_aligned")
                || it.as_variable().is_some_and(|it| self.program[it].over_aligned)
        });
        found
    }

    /// The ends of what the loop writes.
    fn written_bytes(
        &self,
        writes: &[AccessId],
        expander: &Expander,
        needs: &mut Vec<Clause>,
    ) -> Option<Vec<Expression>> {
        let mut hulls: Vec<Extent> = Vec::new();
        for write in writes.iter().map(|&id| &self.trace[id]) {
            let (start, end) = self.byte_range(write, &write.location, needs)?;
            needs.extend((self.atoms.interval(&start).0 < 0).then(|| vec![start]));
            let extent = Extent { base: write.location.base, start: 0.into(), end };
            if !hulls.iter_mut().any(|hull| hull.absorb(&extent)) {
                hulls.push(extent);
            }
        }
        let ends = hulls.iter().map(|hull| &hull.end);
        let rooms = ends.clone().map(|end| (-end).plus(MOST_BYTES_ON_A_GUESS));
        needs.extend(rooms.filter(|it| self.atoms.interval(it).0 < 0).map(|it| vec![it]));
        let is_testable = needs.iter().flatten().all(|it| Expander::new(self).can_read(it));
        let is_readable = ends.clone().all(|it| Expander::value_before(self, it).is_some());
        (is_testable && is_readable && hulls.len() <= MOST_SIZES)
            .then(|| ends.map(|it| expander.value(it)).collect())?
    }

    /// Elsewhere the pointer is set once, tested and freed, so nothing sees what the loop leaves behind it.
    fn is_only_for_the_loop(&self, pointer: VarId) -> bool {
        let (mut assignments, mut other_uses) = (0, 0);
        let count = |value: &Expr| i32::from(value.loaded_variable() == Some(pointer));
        Node::Stmt(&self.program[self.function].body).walk(&mut |node| match node {
            Node::Expr(expr) if syntax::target(expr).and_then(Expr::as_variable) == Some(pointer) => {
                assignments += 1
            }
            Node::Expr(expr) if !self.source.span.contains(expr.span) => {
                other_uses += match &expr.kind {
                    ExprKind::Variable(variable) => i32::from(*variable == pointer),
                    ExprKind::Call { arguments, .. } if self.whole.is_call_of(expr, "free") => {
                        -arguments.iter().map(count).sum::<i32>()
                    }
                    ExprKind::Unary(UnaryOp::Not, tested) => -count(tested),
                    ExprKind::Binary(op, a, b)
                        if op.is_comparison() && matches!(b.without_casts().kind, ExprKind::Int(0)) =>
                    {
                        -count(a)
                    }
                    _ => 0,
                }
            }
            _ => {}
        });
        (assignments, other_uses) == (1, 1)
    }

    /// No pointer into it is kept, or shows its address.
    fn stays_in_its_iteration(&self, base: AtomId, access: AccessId) -> bool {
        let (pointers, memory) = (&self.whole.pointers, &self.trace[access].location.targets);
        let mut stores = self.trace.accesses.iter().filter(|it| it.write && !self.is_local(it));
        let keeps_it = stores.any(|store| {
            let stored =
                self.trace[store.value].pointer.as_ref().filter(|_| store.location.ty == Type::Pointer);
            stored.is_some_and(|it| pointers.may_share_object(&it.targets, memory))
        });
        !keeps_it && !self.has_an_identity(base)
    }
}
