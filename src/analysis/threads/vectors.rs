//! Vectors that serve a loop as work space.

use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId, AtomKind, Phase};
use crate::ir::{Callee, Class, Expr, ExprKind, Node, Storage, Type, VarId};

pub(super) fn calls_method(expr: &Expr, method: &str) -> bool {
    matches!(&expr.kind, ExprKind::Call { callee: Callee::External { name, system: true, .. }, .. }
        if name.strip_suffix(method).is_some_and(|class| class.ends_with("::")))
}

impl LoopRegion<'_> {
    /// A scratch vector that each iteration starts by clearing, so that only its capacity lasts.
    pub(super) fn is_emptied_first(&self, variable: VarId, accesses: &[AccessId]) -> bool {
        let Some(first) = accesses.first().map(|&id| &self.trace[id]) else { return false };
        calls_method(first.expr, "clear")
            && first.location.base == self.base_of(variable)
            && first.is_unconditional()
            && !first.may_come_late
            && first.counters.len() == 1
            && first.phase == Phase::Body
            && self.is_scratch_vector(variable, true)
            && !self.may_see_its_capacity(first.location.base)
            && !self.may_count_on_its_capacity(first.location.base, accesses)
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
    fn may_count_on_its_capacity(&self, vector: AtomId, accesses: &[AccessId]) -> bool {
        let holds_an_element = |store: &Access| {
            let value = &self.trace[store.value];
            let is_one = value
                .pointer
                .as_ref()
                .is_some_and(|it| it.base != vector && self.atoms.owner(it.base) == vector);
            let may_have_one = matches!(value.ty, Type::Aggregate { holds_pointers: true, .. });
            store.write && (is_one || may_have_one) && !store.location.deep
        };
        let changes = accesses.iter().filter(|&&id| self.trace[id].write && self.trace[id].location.deep);
        let mut stores = self.trace.access_ids().filter(|&id| holds_an_element(&self.trace[id]));
        stores.any(|store| {
            let held = &self.trace[store];
            changes.clone().any(|&id| {
                let change = &self.trace[id];
                // The arguments of a call are stored only when all have been evaluated.
                store < id
                    || held.counters.get(1).is_some_and(|inner| change.counters.contains(inner))
                    || !held.expr.is_place() && held.expr.span.contains(change.span_in_loop())
            })
        })
    }

    /// A vector that the function makes from nothing and only uses in this loop, so that no pointer leads to its
    /// storage.
    pub(super) fn is_scratch_vector(&self, variable: VarId, starts_empty: bool) -> bool {
        let (declared, mut elsewhere, mut is_new) = (&self.program[variable], 0, false);
        let of_numbers = matches!(declared.class, Class::Vector { number: Some(_), .. });
        if !of_numbers || declared.reference || declared.storage != Storage::Local(self.function) {
            return false;
        }
        Node::Stmt(&self.program[self.function].body).each_expr(&mut |expr| {
            elsewhere +=
                usize::from(expr.as_variable() == Some(variable) && !self.source.span.contains(expr.span));
            if let ExprKind::Call { callee: Callee::External { read_only, .. }, arguments } = &expr.kind
                && let [this, rest @ ..] = arguments.as_slice()
                && matches!(&this.kind, ExprKind::AddressOf(it) if it.as_variable() == Some(variable))
                && !self.source.span.contains(expr.span)
            {
                let keeps_nothing =
                    |(it, at): (&Expr, u32)| it.ty != Type::Pointer || read_only.contains(&at);
                is_new = rest.iter().zip(1..).all(keeps_nothing) && (rest.is_empty() || !starts_empty);
            }
        });
        let in_a_lambda =
            self.program.functions.iter().any(|function| function.enclosing == Some(self.function));
        elsewhere <= 1 && is_new && !in_a_lambda
    }
}
