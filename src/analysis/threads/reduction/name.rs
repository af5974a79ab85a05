//! What the loop's text calls an accumulator.

use super::candidates::Accumulator;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::Access;
use crate::ir::{Class, Expr, ExprKind};

/// The array in `a[i][j]` or `s->bins[k].count`.
pub fn array_of(place: &Expr) -> Option<&Expr> {
    let indexed = match &place.kind {
        ExprKind::Field(base, _) => return array_of(base),
        ExprKind::Deref(pointer) => match &pointer.without_casts().kind {
            ExprKind::Offset { pointer, .. } => pointer.without_casts(),
            _ => return None,
        },
        _ => return None,
    };
    let array = match &indexed.kind {
        ExprKind::Container(_, address) => match &address.kind {
            ExprKind::AddressOf(container) => container,
            // A reference to the container.
            ExprKind::Load(reference) => reference,
            _ => return None,
        },
        ExprKind::AddressOf(array) | ExprKind::Load(array) => array,
        _ => return None,
    };
    array_of(array).filter(|_| matches!(array.kind, ExprKind::Deref(_))).or(Some(array))
}

impl<'p> LoopRegion<'p> {
    /// A place's text, if it has one of its own.
    pub fn place_text(&self, place: &Expr) -> Option<String> {
        let variable =
            place.as_variable().map(|variable| &self.program[variable]).filter(|variable| !variable.hidden);
        variable
            .map(|variable| variable.name.clone())
            .or_else(|| self.program.excerpt(place.span).filter(|_| place.verbatim))
    }

    pub fn accumulator_name(&self, accumulator: &Accumulator) -> String {
        let model = &self.trace[accumulator.model];
        let accesses = accumulator.accesses.iter().map(|&id| &self.trace[id]);
        let mut written_here = accesses.filter(|access| {
            access.call.is_none() && access.expr.is_place() && access.location.ty == model.location.ty
        });
        let own_text = |access: &Access| {
            self.place_text(if accumulator.is_array { array_of(access.expr)? } else { access.expr })
        };
        written_here
            .find_map(own_text)
            .or_else(|| self.name_from_address(model, accumulator.is_array))
            .unwrap_or_else(|| self.describe(model))
    }

    /// For an accumulator that only a callee touches.
    fn name_from_address(&self, access: &Access, is_array: bool) -> Option<String> {
        let base = self.atoms.owner(access.location.base);
        let is_a_member = base != access.location.base
            && self
                .named_variable(access)
                .is_some_and(|it| !matches!(self.program[it].class, Class::Vector { .. }));
        if is_a_member && access.expr.verbatim {
            return None;
        }
        let members = self.trace[access.address]
            .pointer
            .as_ref()
            .and_then(|pointer| pointer.members.clone())
            .filter(|_| !is_array);
        if let Some(variable) = self.trace.variable(base) {
            return Some(format!("{}{}", self.program[variable].name, members.unwrap_or_default()));
        }
        let pointer = &self.program[self.trace.loaded_variable(base)?];
        let name = &pointer.name;
        Some(match members.as_deref().map(|members| members.trim_start_matches('.')) {
            None if is_array => name.clone(),
            None => return None,
            Some("") if pointer.reference => name.clone(),
            Some("") => format!("*{name}"),
            Some(members) if pointer.reference => format!("{name}.{members}"),
            Some(members) => format!("{name}->{members}"),
        })
    }
}
