//! The reference that `std::min`, `std::max` or `std::clamp` returns: one of the addresses that it was given.

use super::executor::Executor;
use super::memory::Place;
use super::state::Choice;
use super::trace::TermId;
use crate::ir::{BinaryOp, Expr, ExprKind, Type};

fn pointee_type(address: &Expr) -> Option<Type> {
    match &address.kind {
        ExprKind::AddressOf(place) => Some(place.ty),
        ExprKind::Sequence(_, last) => pointee_type(last),
        _ => None,
    }
}

impl<'p> Executor<'p, '_> {
    /// `None` before the first iteration, whose reads may come long after.
    pub fn extreme(&mut self, call: &'p Expr, name: &str, addresses: &[TermId]) -> Option<TermId> {
        let ExprKind::Call { arguments, .. } = &call.kind else { return None };
        let ty = pointee_type(arguments.first()?).filter(|_| !self.counters.is_empty())?;
        let mut choose = |[lesser, greater]: [TermId; 2], then, otherwise| {
            let [left, right] = [lesser, greater].map(|it| self.load(&self.place_at(it, ty, call), ty));
            let condition = self.binary(BinaryOp::Lt, left, right, Type::Bool);
            let pointer = self.unknown(vec![condition, then, otherwise], call);
            let choice = Choice { condition, then, otherwise, ty };
            self.choices.insert(self.pointer(pointer).base, choice);
            pointer
        };
        match (name, addresses) {
            ("std::min", &[a, b]) => Some(choose([b, a], b, a)),
            ("std::max", &[a, b]) => Some(choose([a, b], b, a)),
            ("std::clamp", &[value, low, high]) => {
                let capped = choose([high, value], high, value);
                Some(choose([value, low], low, capped))
            }
            _ => None,
        }
    }

    /// The value behind such a pointer. Both candidates count as read.
    pub fn load_choice(&mut self, place: &Place<'p>, ty: Type) -> Option<TermId> {
        let choice = *self.choices.get(&place.location.base)?;
        if choice.ty != ty || place.location.offset.as_constant() != Some(0) {
            return None;
        }
        let [then, otherwise] =
            [choice.then, choice.otherwise].map(|it| self.load(&self.place_at(it, ty, place.expr), ty));
        Some(self.select(choice.condition, then, otherwise))
    }
}
