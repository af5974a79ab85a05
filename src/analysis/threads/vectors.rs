//! Vectors and strings that serve a loop as work space.

use crate::analysis::dependence::Scope;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId, AtomKind, Phase, Pointer};
use crate::analysis::syntax;
use crate::facts::CopiedVector;
use crate::ir::{Callee, Class, ContainerPart, Expr, ExprKind, Node, Storage, Type, VarId};
use itertools::Itertools;

pub(super) fn calls_method(expr: &Expr, method: &str) -> bool {
    matches!(&expr.kind, ExprKind::Call { callee: Callee::External { name, system: true, .. }, .. }
        if name.strip_suffix(method).is_some_and(|class| class.ends_with("::")))
}

impl LoopRegion<'_> {
    /// A scratch vector or string that each iteration starts by clearing or replacing, so that only its capacity lasts.
    pub(super) fn is_emptied_first(&self, variable: VarId, accesses: &[AccessId]) -> bool {
        let Some(first) = accesses.first().map(|&id| &self.trace[id]) else { return false };
        let is_replaced = ["vector::assign", "basic_string::assign", "basic_string::operator="]
            .iter()
            .any(|it| calls_method(first.expr, it))
            && matches!(&first.expr.kind, ExprKind::Call { arguments, .. }
                if !arguments.iter().skip(1).any(|it| syntax::mentions(Node::Expr(it), variable)))
            && first.call.is_none();
        (calls_method(first.expr, "clear") || is_replaced)
            && first.location.base == self.base_of(variable)
            && first.is_unconditional()
            && !first.may_come_late
            && first.counters.len() == 1
            && first.phase == Phase::Body
            && self.is_scratch_vector(variable)
            && !self.may_see_its_capacity(first.location.base)
            && !self.may_count_on_its_capacity(variable, accesses)
    }

    /// It asks, or tests whether there is any storage.
    fn may_see_its_capacity(&self, vector: AtomId) -> bool {
        let mut asks = false;
        self.whole.each_expr_reached(self.source.repeated(), &mut |it| asks |= calls_method(it, "capacity"));
        let tests_storage = |atom: AtomId| {
            matches!(&self.atoms.get(atom).kind, AtomKind::IsZero(tested)
                if tested.atoms().any(|it| it != vector && self.atoms.owner(it) == vector))
        };
        asks || self
            .trace
            .terms
            .iter()
            .any(|term| self.atoms.closure(&term.poly).into_iter().any(tests_storage))
    }

    /// It holds a pointer to an element while the vector may grow.
    fn may_count_on_its_capacity(&self, vector: VarId, accesses: &[AccessId]) -> bool {
        let (base, pointers) = (self.base_of(vector), &self.whole.pointers);
        let is_to_an_element = |it: &Pointer| match self.atoms.get(it.base).kind {
            AtomKind::Opaque => pointers.may_share_object(&it.targets, &pointers.container_storage()),
            _ => it.base != base && self.atoms.owner(it.base) == base,
        };
        let holds_an_element = |store: &Access| {
            let value = &self.trace[store.value];
            let may_have_one = matches!(value.ty, Type::Aggregate { holds_pointers: true, .. });
            store.write
                && (value.pointer.as_ref().is_some_and(is_to_an_element) || may_have_one)
                && !store.location.deep
        };
        let stores = self.trace.access_ids().filter(|&id| holds_an_element(&self.trace[id])).collect_vec();
        let elements = accesses.iter().map(|&id| &self.trace[id]).filter(|it| it.location.base != base);
        let mut changes = accesses.iter().filter(|&&id| self.trace[id].write && self.trace[id].location.deep);
        changes.any(|&id| {
            let change = &self.trace[id];
            let is_during = |code: &Expr| {
                [change.expr.span, change.span_in_loop()].iter().any(|&it| code.span.contains(it))
            };
            let outlasts_it = |&store: &AccessId| {
                let held = &self.trace[store];
                // The arguments of a call are stored only when all have been evaluated.
                store < id
                    || held.counters.get(1).is_some_and(|inner| change.counters.contains(inner))
                    || !held.expr.is_place() && is_during(held.expr)
            };
            let holds_one_unseen = || {
                elements.clone().any(|it| it.expr.is_place() && is_during(it.assignment.unwrap_or(it.expr)))
                    || self.is_in_a_walk(change, base)
                    || self.may_reach_the_elements(change.expr, vector)
            };
            // Each thread's vector gets the room that is reserved before the loop.
            stores.iter().any(outlasts_it) || holds_one_unseen() && !self.starts_with_room(vector)
        })
    }

    /// In a range-for over the vector. The tree has an index in place of its iterators, and a hidden pointer to its range.
    fn is_in_a_walk(&self, change: &Access, vector: AtomId) -> bool {
        let is_the_range = |it: &&Access| {
            self.atoms.variable(it.location.base).is_some_and(|it| self.program[it].hidden)
                && self.trace[it.value].pointer.as_ref().is_some_and(|it| it.base == vector)
        };
        let (stores, reads): (Vec<_>, Vec<_>) =
            self.trace.accesses.iter().filter(is_the_range).partition(|it| it.write);
        stores.iter().cartesian_product(reads).any(|(store, read)| {
            read.location.base == store.location.base
                && read.counters.get(store.counters.len()).is_some_and(|it| change.counters.contains(it))
        })
    }

    /// Through a callee that was not followed.
    fn may_reach_the_elements(&self, call: &Expr, vector: VarId) -> bool {
        let (pointers, mut found) = (&self.whole.pointers, false);
        let is_the_vector =
            |it: &Expr| pointers.may_share_object(&pointers.of(it), &pointers.variable(vector));
        if self.whole.calls.targets(call).is_some() {
            self.whole.each_expr_reached([Node::Expr(call)], &mut |it| {
                found |= match &it.kind {
                    ExprKind::Container(ContainerPart::Data, vector) => is_the_vector(vector),
                    ExprKind::Call { callee: Callee::External { .. }, arguments } => {
                        it.ty == Type::Pointer && arguments.first().is_some_and(is_the_vector)
                    }
                    _ => false,
                }
            });
        }
        found
    }

    /// Before the loop it is given room, which may keep its elements in place while it grows.
    pub(super) fn starts_with_room(&self, vector: VarId) -> bool {
        let mut found = false;
        Node::Stmt(&self.program[self.function].body).each_expr(&mut |expr| {
            let ExprKind::Call { arguments, .. } = &expr.kind else { return };
            found |= !self.source.span.contains(expr.span)
                && matches!(arguments.as_slice(), [this, _, ..] if syntax::mentions(Node::Expr(this), vector));
        });
        found
    }

    /// One that the function makes, may reserve room in, and uses only in this loop, so that no pointer leads to its
    /// storage.
    pub(super) fn is_scratch_vector(&self, variable: VarId) -> bool {
        let (declared, mut elsewhere, mut is_new) = (&self.program[variable], 0, false);
        let is_plain = match declared.class {
            Class::Vector { number, .. } => {
                number.is_some() || declared.holdings.exact.copied && !declared.holdings.borrows
            }
            _ => declared.makeup.standard_class() == "basic_string" && declared.holdings.exact.copied,
        };
        if !is_plain || declared.reference || declared.storage != Storage::Local(self.function) {
            return false;
        }
        Node::Stmt(&self.program[self.function].body).each_expr(&mut |expr| {
            if self.source.span.contains(expr.span) {
                return;
            }
            elsewhere += i32::from(expr.as_variable() == Some(variable));
            if let ExprKind::Call { callee: Callee::External { read_only, .. }, arguments } = &expr.kind
                && let [this, rest @ ..] = arguments.as_slice()
                && matches!(&this.kind, ExprKind::AddressOf(it) if it.as_variable() == Some(variable))
            {
                let keeps_nothing =
                    |(it, at): (&Expr, u32)| it.ty != Type::Pointer || read_only.contains(&at);
                match calls_method(expr, "reserve") {
                    true => elsewhere -= 1,
                    false => is_new = rest.iter().zip(1..).all(keeps_nothing),
                }
            }
        });
        let in_a_lambda =
            self.program.functions.iter().any(|function| function.enclosing == Some(self.function));
        elsewhere <= 1 && is_new && !in_a_lambda
    }

    /// Vectors of numbers that each iteration fills in the same way, with the accesses to their elements.
    pub(super) fn copied_vectors(&self) -> Vec<(CopiedVector, Vec<AccessId>)> {
        let mut named = Vec::new();
        Node::Stmt(&self.source.body)
            .each_expr(&mut |place| named.extend(self.storage_of(place).map(|it| (it, place))));
        let by_storage = named.into_iter().into_group_map().into_iter().sorted_by_key(|it| it.0);
        by_storage.filter_map(|(storage, places)| self.copied_vector(storage, &places)).collect()
    }

    /// For a vector of numbers that is a variable, a reference, or a member of either.
    fn storage_of(&self, place: &Expr) -> Option<AtomId> {
        let is_a_vector = |class: Class| matches!(class, Class::Vector { number: Some(number), own_allocator: false } if number != Type::Bool);
        let variable = |object: &Expr| match &object.kind {
            ExprKind::Deref(pointer) => {
                pointer.loaded_variable().filter(|_| matches!(pointer.kind, ExprKind::Load(_)))
            }
            _ => object.as_variable().filter(|&it| !self.program[it].reference),
        };
        let (object, offset) = match &place.kind {
            ExprKind::Field(object, field) if is_a_vector(field.class) => (&**object, field.offset),
            _ if is_a_vector(self.program[variable(place)?].class) => (place, 0),
            _ => return None,
        };
        let address = self.base_of(variable(object)?);
        let base = match object.as_variable() {
            Some(_) => address,
            None => self.atoms.make(AtomKind::Load { base: address, offset: 0.into() }, Type::Pointer),
        };
        Some(self.atoms.make(
            AtomKind::Container { part: ContainerPart::Data, base, offset: i128::from(offset).into() },
            Type::Pointer,
        ))
    }

    fn copied_vector(&self, storage: AtomId, places: &[&Expr]) -> Option<(CopiedVector, Vec<AccessId>)> {
        let accesses =
            self.shared_accesses().filter(|&id| self.trace[id].location.base == storage).collect_vec();
        let (writes, reads): (Vec<AccessId>, Vec<AccessId>) =
            accesses.iter().partition(|&&id| self.trace[id].write);
        let (owner, first) = (self.atoms.owner(storage), *places.first()?);
        let is_scratch = !writes.is_empty()
            && !reads.is_empty()
            && accesses
                .iter()
                .all(|&id| self.trace[id].phase == Phase::Body && !self.trace[id].location.deep)
            && writes.iter().all(|&id| self.is_rewritten_each_time(&self.trace[id]))
            && writes.iter().any(|&id| self.trace[id].is_unconditional())
            && self.covers_all(&reads, &writes)
            && self.carried(&accesses).any(|tie| tie.conflict().is_some())
            && !self.trace.copied_pointers.contains(&owner)
            && !self.has_an_identity(owner)
            && !self.whole.own_heap().serves_cpp();
        is_scratch.then_some(())?;
        let is_another_name = |it: &Expr| match (&it.kind, &first.kind) {
            (ExprKind::Field(_, a), ExprKind::Field(_, b)) => a.record == b.record && a.offset == b.offset,
            (_, ExprKind::Deref(reference)) => {
                it.as_variable().is_some() && it.as_variable() == reference.loaded_variable()
            }
            _ => it.as_variable().is_some() && it.as_variable() == first.as_variable(),
        };
        let mut is_named_otherwise = false;
        self.whole.each_expr_reached(self.source.repeated(), &mut |it| {
            is_named_otherwise |= is_another_name(it)
                && !places.iter().any(|place| place.span.contains(it.span))
                || calls_method(it, "capacity");
        });
        let vector = places.iter().map(|it| self.name_outside(it)).all_equal_value().ok()??;
        let is_steady = !self
            .trace
            .accesses
            .iter()
            .any(|it| it.write && it.location.deep && self.atoms.owner(it.location.base) == owner);
        let is_there = self.trace.variable(owner).is_some()
            || self
                .trace
                .loaded_variable(owner)
                .is_some_and(|it| self.program[it].reference || self.program[it].name == "this");
        let places = places.iter().map(|it| it.span.range()).unique().collect();
        // All of it is stored back, which would undo any other write.
        let mut anywhere = self.trace[writes[0]].clone();
        (anywhere.location.offset, anywhere.guards) = (self.atoms.opaque(Type::INDEX), Default::default());
        let mut others = self
            .shared_accesses()
            .map(|id| &self.trace[id])
            .filter(|it| it.write && it.location.base != storage);
        let is_alone = others.all(|it| self.stay_apart(it, &anywhere, Scope::Any));
        (is_steady && is_there && is_alone && !is_named_otherwise)
            .then_some((CopiedVector { vector, places }, accesses))
    }
}
