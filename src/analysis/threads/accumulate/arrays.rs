//! Arrays of accumulators: private copies, or atomic updates.

use super::{Accumulating, NAN_WINS, Why};
use crate::analysis::dependence::Expander;
use crate::analysis::symbolic::{Access, AtomKind, Guard, Poly};
use crate::analysis::threads::reduction::{Accumulator, array_of};
use crate::analysis::threads::sharing::STACK_ALLOWANCE;
use crate::facts::*;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Node, Program, StmtKind, Type, is_identifier};
use itertools::Itertools;
use std::ops::Range;

/// Of a thread's copy, where its length may be far more than the array's.
const MOST_BYTES_ON_A_GUESS: i128 = 8 << 20;

fn is_packed(program: &Program, place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Variable(variable) => program[*variable].packed,
        ExprKind::Field(outer, field) => field.packed || is_packed(program, outer),
        ExprKind::Deref(inner)
        | ExprKind::AddressOf(inner)
        | ExprKind::Load(inner)
        | ExprKind::Offset { pointer: inner, .. } => is_packed(program, inner),
        _ => false,
    }
}

fn is_element_of_container(place: &Expr) -> bool {
    let ExprKind::Deref(address) = &place.kind else { return false };
    matches!(&address.kind, ExprKind::Offset { pointer, .. } if matches!(pointer.without_casts().kind, ExprKind::Container(..)))
}

impl Accumulating<'_, '_> {
    pub(super) fn array(&mut self, accumulator: &Accumulator, operator: Operator) -> Result<ArrayFold, Why> {
        let (region, model) = (self.region, &self.region.trace[accumulator.model]);
        let element = model.location.ty;
        if matches!(operator, Operator::All | Operator::Any)
            || element.name().is_none()
            || element == Type::Pointer
        {
            return Err("its elements cannot be combined");
        }
        if operator.takes_nan() {
            return Err(NAN_WINS);
        }
        let owner = region.atoms.owner(model.location.base);
        let mut on_owner = region.shared_accesses().filter(|&id| {
            region.atoms.owner(region.trace[id].location.base) == owner
                && region.trace[id].location.ty != Type::Pointer
        });
        let alone = on_owner.all(|id| accumulator.accesses.contains(&id))
            && self.accesses(accumulator).all(|access| access.location.base == model.location.base);
        let (mut options, mut length, mut holder) = (Vec::new(), None, Holder::Array);
        let variable = region
            .trace
            .variable(model.location.base)
            .filter(|&variable| region.program[variable].element == Some(element) && self.can_copy(variable));
        let name = variable
            .map_or_else(|| region.accumulator_name(accumulator), |it| region.program[it].name.clone());
        let places = self.places_of_name(accumulator, &name).filter(|_| alone);
        let renamable = places.is_some();
        if let Some(declared) = variable.map(|variable| &region.program[variable]).filter(|_| alone) {
            // Clang miscompiles array reductions of static arrays, and starts a maximum from -DBL_MAX.
            let is_float_extreme =
                element.is_floating() && matches!(operator, Operator::Min(_) | Operator::Max(_));
            if declared.owner().is_some()
                && declared.ty.size().is_some_and(|size| size <= STACK_ALLOWANCE)
                && !is_float_extreme
                && element.size() <= Some(8)
            {
                options.push(Sharing::Reduction);
            }
            let bytes = Expression::name(&name).apply(Operation::SizeOf);
            length = (renamable && declared.ty.size().is_some())
                .then(|| bytes.binary(BinaryOp::Div, Expression::SizeOfType(element)));
        } else if renamable
            && let AtomKind::Container { base, .. } = region.atoms.get(model.location.base).kind
        {
            let own_sizes_only = region
                .shared_accesses()
                .all(|id| !region.trace[id].location.deep || region.trace[id].location.base != owner);
            holder = Holder::Container;
            let container = base == owner
                && own_sizes_only
                && self.accesses(accumulator).all(|access| {
                    is_element_of_container(access.expr)
                        && access.location.offset.variable_divisor() == access.location.size.constant_term()
                });
            length = container.then(|| Expression::name(&name).apply(Operation::Length));
        } else if renamable
            && region
                .trace
                .loaded_variable(model.location.base)
                .is_some_and(|pointer| region.program[pointer].name == name)
        {
            (holder, length) = (Holder::Pointer, self.reach(accumulator, element));
        }
        // `malloc` would not align a copy as the type promises.
        let length =
            length.filter(|_| region.named_variable(model).is_none_or(|it| !region.program[it].over_aligned));
        let length = length.filter(|_| !region.whole.is_promised_alignment());
        options.extend(length.is_some().then_some(Sharing::HeapCopies));
        let updates = self.atomic_updates(accumulator).filter(|_| element.size() <= Some(8));
        // An atomic update that may not be aligned needs a further library.
        let updates = updates
            .filter(|_| !self.accesses(accumulator).any(|access| is_packed(region.program, access.expr)));
        options.extend(updates.is_some().then_some(Sharing::Atomic));
        if options.is_empty() {
            return Err("neither private copies nor atomic updates can be written for it");
        }
        let may_grow = alone && operator == Operator::Sum && options == [Sharing::Atomic];
        let elements = may_grow.then(|| self.elements_for_a_growing_copy(accumulator)).flatten();
        Ok(ArrayFold {
            name,
            element,
            operator,
            options,
            length,
            holder,
            places: places.unwrap_or_default(),
            updates: updates.unwrap_or_default(),
            elements: elements.unwrap_or_default(),
        })
    }

    /// The copy is added to the array after the loop, so the array must be older than the iteration.
    fn elements_for_a_growing_copy(&self, accumulator: &Accumulator) -> Option<Vec<Range<usize>>> {
        let (region, model) = (self.region, &self.region.trace[accumulator.model].location);
        let element = |access: &Access| {
            let is_bit_field =
                matches!(&access.expr.kind, ExprKind::Field(_, it) if it.bit_field_run.is_some());
            (access.call.is_none() && access.expr.verbatim && !is_bit_field).then_some(access.expr.span)
        };
        let spans = self.accesses(accumulator).map(element).collect::<Option<Vec<_>>>()?;
        let is_plain = matches!(model.ty, Type::Float { bits: 32 | 64 } | Type::Int { bits: 32, .. });
        (is_plain && !region.varies(&model.base.into()) && region.source.algorithm().is_none())
            .then(|| spans.iter().map(|it| it.range()).unique().collect())
    }

    /// Where the accesses name the array, if a thread's copy can take its place in each.
    fn places_of_name(&self, accumulator: &Accumulator, name: &str) -> Option<Vec<Range<usize>>> {
        let region = self.region;
        let place = |access: &Access| {
            let array = array_of(access.expr).filter(|_| access.call.is_none() && is_identifier(name))?;
            let is_older = match array.as_variable() {
                Some(variable) => !region.source.span.contains(region.program[variable].span),
                None => region.quote_outside(array, &[]).is_some(),
            };
            let is_written = array.verbatim
                && region.source.body.span.contains(array.span)
                && region.program.is_written_as(array.span, name);
            (is_older && is_written).then(|| array.span.range())
        };
        Some(
            self.accesses(accumulator).map(place).collect::<Option<Vec<_>>>()?.into_iter().unique().collect(),
        )
    }

    /// How many elements after a pointer the updates can reach.
    fn reach(&mut self, accumulator: &Accumulator, element: Type) -> Option<Expression> {
        let mut needs = Vec::new();
        let ranges = self
            .accesses(accumulator)
            .map(|access| self.region.byte_range(access, &access.location, &mut needs));
        let (start, end) = ranges.collect::<Option<Vec<_>>>()?.into_iter().all_equal_value().ok()?;
        let plain = needs.is_empty() && self.region.atoms.interval(&start).0 >= 0;
        let length = Expander::plain_value(self.region, &end.divided_exactly(element.size()?.into())?)
            .filter(|_| plain)?;
        // Each thread fills all of its copy.
        let room = (-&end).plus(MOST_BYTES_ON_A_GUESS);
        match self.region.atoms.interval(&room) {
            _ if self.accesses(accumulator).all(|access| self.reaches_its_end(access, &end)) => {}
            (0.., _) => {}
            (_, 0..) => self.needs.push(vec![room]),
            _ => return None,
        }
        Some(length)
    }

    /// If the access happens at all, the array is that long.
    fn reaches_its_end(&self, access: &Access, end: &Poly) -> bool {
        let region = self.region;
        let bounds = [region.atoms.closure(end), region.atoms.closure(&access.location.offset)];
        let is_apart = |guard: &Guard| {
            let mut tested =
                region.atoms.closure(&guard.poly).into_iter().filter(|&it| it != region.run.counter);
            guard.continues.is_some() || !tested.any(|it| bounds.iter().any(|bound| bound.contains(&it)))
        };
        access.location.offset.atoms().all(|it| !region.varies(&it.into()) || access.counters.contains(&it))
            && access.counters.iter().all(|&it| region.trace.run(it).is_some_and(|run| !run.leaves_early))
            && access.guards.iter().all(is_apart)
    }

    /// Where each statement starts, if every access is in one of the form `a[k] += x;`.
    fn atomic_updates(&self, accumulator: &Accumulator) -> Option<Vec<usize>> {
        let region = self.region;
        let mut statements: Vec<&Expr> = Vec::new();
        // An atomic update is right for a helper's other callers too.
        let is_a_helper = |it: &&Function| {
            it.span.file == region.source.span.file
                && it.unit == region.program[region.function].unit
                && !(it.instantiated || it.constexpr || it.enclosing.is_some())
                && self
                    .accesses(accumulator)
                    .any(|access| access.call.is_some() && it.span.contains(access.expr.span))
        };
        let helpers = region.program.functions.iter().filter(is_a_helper).map(|it| &it.body);
        for body in helpers.chain([&region.source.body]) {
            Node::Stmt(body).each_stmt(&mut |stmt| match &stmt.kind {
                StmtKind::Expr(expr) if region.program.is_bare_statement(stmt, expr) => statements.push(expr),
                _ => {}
            });
        }
        // Clang takes no atomic update inside another, and a copy that grows would move under the outer one.
        let holds_another =
            |outer: &Expr| statements.iter().any(|it| it.span != outer.span && outer.span.contains(it.span));
        let statement = |access: &Access| {
            let updates = |expr: &&&Expr| matches!(&expr.kind, ExprKind::Update { target, .. } if std::ptr::eq(&**target, access.expr));
            statements
                .iter()
                .find(updates)
                .filter(|it| !holds_another(it))
                .map(|expr| expr.span.start as usize)
        };
        Some(
            self.accesses(accumulator)
                .map(statement)
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .unique()
                .collect(),
        )
    }
}
