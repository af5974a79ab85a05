//! Lists that iterations append to, and do not look at.

use super::vectors::calls_method;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId};
use crate::analysis::syntax;
use crate::facts::{Append, Collection};
use crate::ir::{BinaryOp, Class, Expr, ExprKind, Nesting, Node, Quote, Span, Stmt, StmtKind, VarId};
use itertools::Itertools;

use super::reduction::array_of;

/// A collection, with the groups of accesses that go to a thread's own objects.
pub type Collected = (Collection, Vec<Vec<AccessId>>);

/// `array[count++] = value`, or the same with a second statement for the step.
struct Store<'p> {
    statements: Span,
    target: &'p Expr,
    value: &'p Expr,
    count: VarId,
    step: &'p Expr,
}

impl<'p> LoopRegion<'p> {
    pub(super) fn collections(&self) -> Vec<Collected> {
        let (mut pushes, mut stores) = (Vec::new(), Vec::new());
        Node::Stmt(&self.source.body).each_stmt(&mut |stmt| match &stmt.kind {
            StmtKind::Expr(expr) => {
                pushes.extend(self.pushed_vector(expr));
                stores.extend(self.store(stmt, None));
            }
            StmtKind::Block(stmts) => stores.extend(
                stmts.iter().tuple_windows().filter_map(|(first, next)| self.store(first, Some(next))),
            ),
            _ => {}
        });
        let vectors = pushes
            .into_iter()
            .into_group_map_by(|(quote, ..)| quote.clone())
            .into_iter()
            .sorted_by_key(|it| it.0.clone());
        let arrays = stores.into_iter().into_group_map_by(|it| it.count).into_iter().sorted_by_key(|it| it.0);
        let vectors = vectors.filter_map(|(vector, pushes)| self.vector(vector, &pushes));
        vectors.chain(arrays.filter_map(|(count, stores)| self.array(count, &stores))).collect()
    }

    /// The vector's text, its place, and the call.
    fn pushed_vector(&self, expr: &'p Expr) -> Option<(Quote, &'p Expr, &'p Expr)> {
        // The reference that `emplace_back` gives is not used.
        let call = match &expr.kind {
            ExprKind::Deref(call) | ExprKind::AddressOf(call) => return self.pushed_vector(call),
            _ => expr,
        };
        let ExprKind::Call { callee, arguments } = &call.kind else { return None };
        let appends = calls_method(call, "vector::push_back") || calls_method(call, "vector::emplace_back");
        let ExprKind::AddressOf(vector) = &arguments.first().filter(|_| appends)?.kind else { return None };
        let variable = vector.as_variable().or_else(|| match &vector.kind {
            ExprKind::Deref(reference) => {
                reference.loaded_variable().filter(|&it| self.program[it].reference)
            }
            _ => None,
        });
        let is_plain = match (&vector.kind, variable.map(|it| &self.program[it])) {
            (_, Some(declared)) => {
                matches!(declared.class, Class::Vector { own_allocator: false, .. })
                    && declared.holdings.copies
                    && declared.holdings.exact.copied
            }
            (ExprKind::Field(_, field), _) => {
                matches!(field.class, Class::Vector { own_allocator: false, number: Some(_) })
            }
            _ => false,
        };
        let runs_no_code = callee.standard()?.hooks.is_empty() && !self.whole.own_heap().serves_cpp();
        let is_named_there =
            self.source.body.span.contains(vector.span) && self.program.is_called_on(vector.span);
        (is_plain && runs_no_code && is_named_there).then_some((self.name_outside(vector)?, vector, call))
    }

    /// The text of a place that may be named before and after the loop, whatever the iterations do.
    pub(super) fn name_outside(&self, place: &Expr) -> Option<Quote> {
        let mut is_there = true;
        Node::Expr(place).each_expr(&mut |part| {
            is_there &= match &part.kind {
                ExprKind::Variable(id) => {
                    !self.program[*id].weak && self.program[*id].owner().is_none_or(|it| it == self.function)
                }
                ExprKind::Field(..) | ExprKind::Deref(_) | ExprKind::Load(_) => true,
                _ => false,
            }
        });
        self.quote_outside(place, &[]).filter(|_| is_there)
    }

    fn vector(&self, vector: Quote, pushes: &[(Quote, &'p Expr, &'p Expr)]) -> Option<Collected> {
        let own = |call: &'p Expr| {
            self.shared_accesses().filter(move |&id| std::ptr::eq(self.trace[id].expr, call))
        };
        let place =
            |call: &'p Expr| own(call).map(|id| &self.trace[id]).find(|it| it.write).map(|it| &it.location);
        let location = pushes.iter().map(|&(.., call)| place(call)).all_equal_value().ok()??;
        let all = pushes.iter().flat_map(|&(.., call)| own(call));
        let accesses = all.filter(|&id| {
            self.trace[id].location.base == location.base && self.trace[id].location.offset == location.offset
        });
        let places = pushes.iter().map(|(_, place, _)| place.span.range()).unique().collect_vec();
        let is_steady = !self.varies(&location.base.into()) && !self.varies(&location.offset);
        // The joining copies the elements, which would leave behind what they own.
        (is_steady && location.nesting == Nesting::Nothing && places.len() == pushes.len())
            .then(|| (Collection::Vector { vector, places }, vec![accesses.collect()]))
    }

    fn store(&self, first: &'p Stmt, next: Option<&'p Stmt>) -> Option<Store<'p>> {
        let expression = |stmt: &'p Stmt| match &stmt.kind {
            StmtKind::Expr(expr)
                if expr.verbatim
                    && expr.span.start == stmt.span.start
                    && self.program.is_terminated(stmt) =>
            {
                Some(expr)
            }
            _ => None,
        };
        let ExprKind::Assign { target, value } = &expression(first)?.kind else { return None };
        let ExprKind::Deref(address) = &target.kind else { return None };
        let ExprKind::Offset { index, .. } = &address.kind else { return None };
        let step = match next {
            Some(next) => expression(next).filter(|_| self.program.are_adjacent(first.span, next.span))?,
            None => index.without_casts(),
        };
        let ExprKind::Update { op: BinaryOp::Add, target: stepped, value: by, stride: None, postfix, .. } =
            &step.kind
        else {
            return None;
        };
        let count = stepped.as_variable().filter(|_| matches!(by.without_casts().kind, ExprKind::Int(1)))?;
        let is_the_subscript = if next.is_some() { index.loaded_variable() == Some(count) } else { *postfix };
        // A cast in the subscript would be lost.
        let is_plain = index.as_written().ty == self.program[count].ty
            && value.verbatim
            && index.without_casts().span == index.span;
        let statements = Span { end: next.unwrap_or(first).span.end, ..first.span };
        (is_the_subscript && is_plain && !self.program.has_directives(statements)).then_some(Store {
            statements,
            target,
            value,
            count,
            step,
        })
    }

    fn array(&self, count: VarId, stores: &[Store<'p>]) -> Option<Collected> {
        let named = |store: &Store<'p>| {
            let array = array_of(store.target)?;
            let ExprKind::Deref(address) = &store.target.kind else { return None };
            let ExprKind::Offset { pointer, .. } = &address.kind else { return None };
            let mut subscripts = 0;
            Node::Expr(pointer)
                .each_expr(&mut |it| subscripts += usize::from(matches!(it.kind, ExprKind::Offset { .. })));
            self.name_outside(array).filter(|it| subscripts == 0 && it.binds_tightly)
        };
        let array = stores.iter().map(named).all_equal_value().ok()??;
        let by = |is_it: &dyn Fn(&Store, &Expr) -> bool| {
            let own = self.shared_accesses().filter(|&id| self.trace[id].call.is_none());
            own.filter(|&id| stores.iter().any(|it| is_it(it, self.trace[id].expr))).collect_vec()
        };
        let elements = by(&|store, place| std::ptr::eq(store.target, place));
        let counts = by(&|store, place| {
            place.as_variable() == Some(count)
                && [store.target, store.step].iter().any(|it| it.span.contains(place.span))
        });
        let first = &self.trace[*elements.first()?];
        let is_by_name = |store: &Store| array_of(store.target).is_some_and(|it| it.as_variable().is_some());
        let is_the_pointer = |read: &Access| {
            stores.iter().any(|it| array_of(it.target).is_some_and(|it| std::ptr::eq(it, read.expr)))
        };
        let is_plain = self.program[count].class == Class::Number
            && self.is_nameable(count)
            && self.program[count].owner().is_none_or(|it| it == self.function)
            && !self.varies(&first.location.base.into())
            && (first.location.ty.is_scalar() || !self.is_cpp() && stores.iter().all(is_by_name))
            && !self.trace.accesses.iter().any(|it| is_the_pointer(it) && self.reads_what_changes(it))
            && self.named_variable(first).is_some_and(|it| !self.program[it].over_aligned)
            && !stores.iter().any(|it| syntax::mentions(Node::Expr(it.value), count));
        let appends = stores
            .iter()
            .map(|it| Append { statements: it.statements.range(), value: it.value.span.range() });
        let count = Quote::name(&self.program[count].name);
        is_plain
            .then(|| (Collection::Array { array, count, appends: appends.collect() }, vec![elements, counts]))
    }
}
