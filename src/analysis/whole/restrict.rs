//! Which pointers may be based on a `restrict` pointer, and so may alias it after all.

use super::Whole;
use crate::ir::{Expr, ExprKind, FuncId, Node, Span, Type, VarId};
use rustc_hash::FxHashSet;
use std::sync::{Mutex, PoisonError};

/// Each piece of code in which only `restrict` has kept a pointer apart from another, with that pointer.
pub(super) type Uses = Mutex<FxHashSet<(Span, VarId)>>;

impl Whole<'_> {
    pub fn note_a_use_of_restrict(&self, code: Span, pointer: VarId) {
        self.uses_of_restrict.lock().unwrap_or_else(PoisonError::into_inner).insert((code, pointer));
    }

    pub fn uses_of_restrict(&self) -> FxHashSet<(Span, VarId)> {
        self.uses_of_restrict.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether `pointer`'s value may be based on `restricted`, anywhere in the function.
    pub fn may_derive_from(&self, function: FuncId, pointer: VarId, restricted: VarId) -> bool {
        // Callers may have derived anything from a pointer that is not this call's own.
        if self.program[restricted].owner() != Some(function) {
            return true;
        }
        let derived = self.memo(restricted).derived.get_or_init(|| {
            let leaked = self.usage[restricted].address_taken();
            let mut derived = Derived { function, variables: FxHashSet::from_iter([restricted]), leaked };
            loop {
                let before = (derived.variables.len(), derived.leaked);
                Node::Stmt(&self.program[function].body).each_expr(&mut |expr| derived.spread(self, expr));
                if before == (derived.variables.len(), derived.leaked) {
                    return derived;
                }
            }
        });
        derived.holds(self, pointer)
    }
}

/// What may be based on one pointer.
pub(super) struct Derived {
    function: FuncId,
    /// Integers too, since a pointer may pass through one.
    variables: FxHashSet<VarId>,
    /// A derived value has been stored in memory or passed to a call.
    leaked: bool,
}

impl Derived {
    fn is_register(&self, whole: &Whole, id: VarId) -> bool {
        let variable = &whole.program[id];
        variable.ty.is_scalar() && variable.owner() == Some(self.function) && !whole.usage[id].address_taken()
    }

    fn holds(&self, whole: &Whole, variable: VarId) -> bool {
        self.variables.contains(&variable) || (self.leaked && !self.is_register(whole, variable))
    }

    fn spread(&mut self, whole: &Whole, expr: &Expr) {
        match &expr.kind {
            ExprKind::Assign { target, value } | ExprKind::Update { target, value, .. } => {
                let only_steps = matches!(expr.kind, ExprKind::Update { .. }) && target.ty == Type::Pointer;
                if !only_steps && self.is_derived(whole, value) {
                    match target.as_variable().filter(|&variable| self.is_register(whole, variable)) {
                        Some(variable) => _ = self.variables.insert(variable),
                        None => self.leaked = true,
                    }
                }
            }
            ExprKind::Call { arguments: operands, .. } | ExprKind::Barrier(_, operands) => {
                self.leaked |= operands.iter().any(|operand| self.is_derived(whole, operand));
            }
            _ => {}
        }
    }

    /// For a place, whether its address is derived.
    fn is_derived(&self, whole: &Whole, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Variable(_) | ExprKind::Distance { .. } | ExprKind::Logical(..) => false,
            ExprKind::Binary(op, ..) if op.is_comparison() => false,
            ExprKind::Load(place) => {
                place.as_variable().map_or(self.leaked, |variable| self.holds(whole, variable))
            }
            ExprKind::Update { target, value, .. } => {
                target.as_variable().map_or(self.leaked, |variable| self.holds(whole, variable))
                    || self.is_derived(whole, value)
            }
            ExprKind::Call { .. } => self.leaked && !whole.fresh.is_fresh(expr),
            ExprKind::Barrier(..) | ExprKind::Container(..) => self.leaked,
            ExprKind::Offset { pointer: inner, .. }
            | ExprKind::Assign { value: inner, .. }
            | ExprKind::Sequence(_, inner) => self.is_derived(whole, inner),
            _ => {
                let mut derived = false;
                Node::Expr(expr).each_child(&mut |child| {
                    derived |= matches!(child, Node::Expr(child) if self.is_derived(whole, child));
                });
                derived
            }
        }
    }
}
