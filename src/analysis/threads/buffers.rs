//! Work space that a function allocates for one loop alone. Each thread can repeat the allocation.

use crate::analysis::dependence::Coverage;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{AccessId, AtomId, Phase};
use crate::analysis::syntax;
use crate::facts::Buffer;
use crate::ir::{Callee, Expr, ExprKind, Node, Quote, Span, Stmt, StmtKind, Storage, Type, UnaryOp, VarId};
use itertools::Itertools;

fn is_call_of(expr: &Expr, names: &[&str]) -> bool {
    matches!(&expr.kind, ExprKind::Call { callee: Callee::External { name, standard: Some(_), .. }, .. }
        if names.contains(&name.trim_start_matches("std::")))
}

impl<'p> LoopRegion<'p> {
    /// Each with the accesses that go to it.
    pub fn buffers(&self) -> Vec<(Buffer, Vec<AccessId>)> {
        let by_base = self.shared_accesses().into_group_map_by(|&id| self.trace[id].location.base);
        let written =
            by_base.into_iter().filter(|(_, accesses)| accesses.iter().any(|&id| self.trace[id].write));
        let buffer =
            |(base, accesses): (AtomId, Vec<AccessId>)| Some((self.buffer(base, &accesses)?, accesses));
        written.sorted().filter_map(buffer).collect()
    }

    fn buffer(&self, base: AtomId, accesses: &[AccessId]) -> Option<Buffer> {
        let pointer = self.trace.loaded_variable(base)?;
        let declared = &self.program[pointer];
        let is_plain = declared.storage == Storage::Local(self.function)
            && !declared.constant
            && !declared.makeup.is_const
            && !declared.restrict
            && !self.whole.pointers.address_taken(pointer);
        let allocation = self.allocation(Some(pointer).filter(|_| is_plain)?)?;
        let (writes, reads): (Vec<AccessId>, Vec<AccessId>) =
            accesses.iter().partition(|&&id| self.trace[id].write);
        let is_scratch = self.is_only_for_the_loop(pointer)
            && self.can_copy(pointer, false)
            && accesses.iter().all(|&id| self.trace[id].phase == Phase::Body)
            && self.stays_in_its_iteration(base, accesses[0])
            && self.carried(accesses).any(|tie| tie.conflict().is_some())
            && reads.iter().all(|&read| self.coverage(read, &writes) == Coverage::Covered);
        is_scratch.then(|| Buffer { name: declared.name.clone(), allocation })
    }

    /// The `malloc` or `calloc` that the pointer holds, if its text means the same at the loop.
    fn allocation(&self, pointer: VarId) -> Option<Quote> {
        let body = &self.program[self.function].body;
        let value = self.statements_before(body).into_iter().find_map(|stmt| {
            let assignment = match &stmt.kind {
                StmtKind::Declare(_, initializers) => initializers.iter().exactly_one().ok()?,
                StmtKind::Expr(assignment) => assignment,
                _ => return None,
            };
            let ExprKind::Assign { target, value } = &assignment.kind else { return None };
            (target.as_variable() == Some(pointer)).then_some(&**value)
        })?;
        let call = Some(value.without_casts()).filter(|it| is_call_of(it, &["malloc", "calloc"]))?;
        let quote = self.program.quote(value).filter(|_| syntax::labels_in(body).is_empty())?;
        let mut is_the_same = true;
        Node::Expr(call).each_expr(&mut |part| {
            is_the_same &= match part.kind {
                ExprKind::Variable(size) => self.is_unchanged_after(size, value.span),
                ExprKind::Int(_) | ExprKind::Load(_) | ExprKind::Cast(_) | ExprKind::Binary(..) => true,
                _ => std::ptr::eq(part, call),
            }
        });
        // A constant's name has left no trace in the tree.
        let between = Span { end: self.source.body.span.start, ..value.span };
        let mut later = self.program.variables.iter().filter(|it| between.contains(it.span) && !it.hidden);
        let is_hidden = later.any(|it| quote.mentions(&it.name))
            || self.program.has_directives(between)
            || self.program.mentions.has_untraced_declaration(between);
        (is_the_same && !is_hidden).then_some(quote)
    }

    /// Those that surely run before the loop, in the blocks around it.
    fn statements_before(&self, stmt: &'p Stmt) -> Vec<&'p Stmt> {
        let mut found = Vec::new();
        Node::Stmt(stmt).each_stmt(&mut |block| {
            if let StmtKind::Block(stmts) = &block.kind
                && block.span.contains(self.source.span)
                && !syntax::holds_case(block)
            {
                let earlier = stmts.iter().filter(|it| it.span.end <= self.source.span.start);
                found.extend(earlier.flat_map(|it| match &it.kind {
                    StmtKind::Block(declarations) if !self.program.has_braces(it) => &declarations[..],
                    _ => std::slice::from_ref(it),
                }));
            }
        });
        found
    }

    fn is_unchanged_after(&self, variable: VarId, place: Span) -> bool {
        let mut is_changed = false;
        Node::Stmt(&self.program[self.function].body).each_expr(&mut |expr| {
            is_changed |= syntax::target(expr).and_then(Expr::as_variable) == Some(variable)
                && expr.span.end > place.start
        });
        self.program[variable].owner() == Some(self.function)
            && self.is_nameable(variable)
            && !self.whole.pointers.address_taken(variable)
            && !is_changed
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
                    ExprKind::Call { arguments, .. } if is_call_of(expr, &["free"]) => {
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
        !keeps_it && !pointers.may_be_retained(memory) && !self.has_an_identity(base)
    }
}
