//! Work space behind a pointer, which each thread can allocate for itself.

use crate::analysis::dependence::{Clause, Expander, Extent};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, Aliasing, AtomId, AtomKind, MemoryLocation, Phase};
use crate::analysis::syntax;
use crate::analysis::whole::Targets;
use crate::facts::{Allocation, Buffer, Expression, ThreadPrivate, UnitHeader};
use crate::ir::{Class, Expr, ExprKind, Node, Quote, Storage, Type, UnaryOp, VarId};
use itertools::Itertools;
use std::ops::Range;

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

/// The pointer to a buffer.
enum Holder {
    Variable(VarId),
    /// With the places where the loop names it.
    Member(Quote, Vec<Range<usize>>),
}

impl<'p> LoopRegion<'p> {
    /// `header` is the loop's, if an iteration can tell from it that it is the last.
    pub fn buffers(&self, expander: &Expander, header: Option<&UnitHeader>) -> Vec<Scratch> {
        let by_base = self.shared_accesses().into_group_map_by(|&id| self.trace[id].location.base);
        let written =
            by_base.into_iter().filter(|(_, accesses)| accesses.iter().any(|&id| self.trace[id].write));
        written
            .sorted()
            .filter_map(|(base, accesses)| self.buffer(base, accesses, expander, header))
            .collect()
    }

    fn buffer(
        &self,
        base: AtomId,
        accesses: Vec<AccessId>,
        expander: &Expander,
        header: Option<&UnitHeader>,
    ) -> Option<Scratch> {
        let (writes, reads): (Vec<AccessId>, Vec<AccessId>) =
            accesses.iter().partition(|&&id| self.trace[id].write);
        let is_plain = !reads.is_empty()
            && !self.trace.copied_pointers.contains(&base)
            && accesses
                .iter()
                .all(|&id| self.trace[id].phase == Phase::Body && !self.trace[id].location.deep);
        let holder = is_plain.then(|| self.holder(base))??;
        let is_filled = self.covers_all(&reads, &writes);
        let is_last = header
            .filter(|_| writes.iter().all(|&id| self.is_rewritten_each_time(&self.trace[id])))
            .map(UnitHeader::is_last);
        let is_scratch = (is_filled || is_last.is_some())
            && self.carried(&accesses).any(|tie| tie.conflict().is_some())
            && self.stays_in_its_iteration(base, accesses[0]);
        is_scratch.then_some(())?;
        let mut needs = if is_filled { Vec::new() } else { self.conditions_of_filling(&reads, &writes)? };
        let (name, pointer, member) = match holder {
            Holder::Variable(pointer) => (self.program[pointer].name.clone(), Some(pointer), None),
            Holder::Member(place, places) => (place.to_string(), None, Some(places)),
        };
        let thread_private = match pointer.filter(|&it| !self.can_copy(it, false)) {
            Some(pointer) => Some(self.thread_private(pointer).filter(|_| self.is_nameable(pointer))?),
            None => None,
        };
        // Where a test fails, the original loop may read what an earlier entry has left.
        let memory = &self.trace[accesses[0]].location.targets;
        let is_last = if is_filled && self.is_left_unread(pointer, memory) { None } else { Some(is_last?) };
        let known =
            pointer.and_then(|pointer| match (self.allocation(pointer), self.constant_bytes(pointer)) {
                (Some(value), _) => self.program.quote(value).map(Allocation::Written),
                (_, bytes) => bytes.map(|it| Allocation::Bytes(vec![Expression::Int(it)])),
            });
        let allocation = match known {
            Some(known) => known,
            None if self.counts_on_alignment() => return None,
            None => Allocation::Bytes(self.written_bytes(&writes, expander, &mut needs)?),
        };
        if member.is_some() {
            expander.make_load_safe(base)?;
        }
        let buffer =
            Buffer { name, allocation, is_thread_private: thread_private.is_some(), member, is_last };
        Some(Scratch { buffer, accesses, thread_private, needs })
    }

    /// What the base was loaded from, if another pointer can take its place.
    fn holder(&self, base: AtomId) -> Option<Holder> {
        let Some(pointer) =
            self.trace.loaded_variable(base).filter(|&it| self.program[it].ty == Type::Pointer)
        else {
            return self.member_that_holds(base);
        };
        let declared = &self.program[pointer];
        let is_plain = !declared.constant
            && !declared.reference
            && declared.name != "this"
            && !self.whole.pointers.address_taken(pointer)
            && !syntax::assigned_variables(self.source).contains(&pointer);
        is_plain.then_some(Holder::Variable(pointer))
    }

    /// Each read of the member must stand in the loop's own text.
    fn member_that_holds(&self, base: AtomId) -> Option<Holder> {
        let AtomKind::Load { base: object, ref offset } = self.atoms.get(base).kind else { return None };
        let cell = MemoryLocation::new(
            object,
            offset.clone(),
            8.into(),
            Type::Pointer,
            self.whole.pointers.anything(),
        );
        let uses = self.trace.accesses.iter().filter(|it| {
            it.location.base == object
                && !Aliasing::never_overlap(&it.location, &cell, |it| self.varies(&it.into()))
        });
        let place = |read: &'_ Access<'p>| {
            let is_plain = !read.write
                && read.call.is_none()
                && read.expr.verbatim
                && self.trace[read.value].poly == base.into()
                && self.source.body.span.contains(read.expr.span)
                && matches!(&read.expr.kind, ExprKind::Field(_, it) if it.class == Class::Pointer && it.ownership.is_none());
            is_plain.then_some(read.expr)
        };
        let places: Vec<&Expr> =
            uses.map(place).collect::<Option<_>>().filter(|_| !self.varies(&base.into()))?;
        let name = places.iter().map(|it| self.name_outside(it)).all_equal_value().ok()??;
        // A lambda would have to capture the stand-in.
        let has_lambdas = self.program.functions.iter().any(|it| self.source.body.span.contains(it.span));
        (!has_lambdas)
            .then(|| Holder::Member(name, places.iter().map(|it| it.span.range()).unique().collect()))
    }

    fn is_left_unread(&self, pointer: Option<VarId>, memory: &Targets) -> bool {
        let is_the_loop_s_own = |pointer: VarId| {
            self.program[pointer].storage == Storage::Local(self.function)
                && self.is_only_for_the_loop(pointer)
                && !self.whole.pointers.may_be_retained(memory)
                && self.allocation(pointer).is_some()
        };
        pointer.is_some_and(is_the_loop_s_own) || self.leaves_nothing_in(memory)
    }

    fn counts_on_alignment(&self) -> bool {
        let mut found = self.whole.is_promised_alignment();
        self.whole.each_expr_reached(self.source.repeated(), &mut |it| {
            found |= it.as_variable().is_some_and(|it| self.program[it].over_aligned)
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
            let (start, end) = self.range_of_all_iterations(write, needs)?;
            needs.extend((self.atoms.interval(&start).0 < 0).then(|| vec![start]));
            let extent = Extent { base: write.location.base, start: 0.into(), end };
            if !hulls.iter_mut().any(|hull| hull.absorb(&extent)) {
                hulls.push(extent);
            }
        }
        let ends = hulls.iter().map(|hull| &hull.end);
        for end in ends.clone() {
            self.require((-end).plus(MOST_BYTES_ON_A_GUESS), needs)?;
        }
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
