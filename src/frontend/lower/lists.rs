//! The brace initialisers of C++. Clang has matched each value with its member, and converted it.

use super::build::{self, int, made, not_understood, repeated, sequence, unspecified, zero};
use super::types::object_type;
use super::{Lowering, members, names};
use crate::frontend::clang::{Cursor, Relation, Trait, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{Expr, ExprKind, Type};
use clang_sys::*;

/// A container only reads what such an argument points at.
pub fn is_a_view(ty: Ty<'_>) -> bool {
    names::library_name(ty)
        .is_some_and(|name| name == "std::initializer_list" || name == "std::reverse_iterator")
        && super::signature::pointer_offsets(ty) == [0]
}

/// The offset and the type of each base, member or element. A bit-field has no offset.
fn slots<'u>(ty: Ty<'u>, chosen: Option<Cursor<'u>>, count: usize) -> Vec<(Option<u64>, Ty<'u>)> {
    if let Some(element) = ty.element() {
        return (0..count as u64).map(|index| (element.size().map(|size| index * size), element)).collect();
    }
    let fields = ty.fields().into_iter().filter(|it| !it.is_bit_field() || !it.name().is_empty());
    let placed = |field: Cursor<'u>| {
        (field.field_offset_bits().filter(|_| !field.is_bit_field()).map(|it| it / 8), field.ty())
    };
    let bases = members::placed_bases(ty).into_iter().map(|(base, offset)| (offset, base));
    bases.chain(fields.filter(|&it| chosen.is_none_or(|chosen| chosen == it)).map(placed)).collect()
}

/// Whether a default member initialiser that the list uses has a `this`.
pub fn names_its_object(list: &Node<'_>) -> bool {
    let has_this = |it: &Cursor<'_>| match it.kind() {
        CXCursor_MemberRefExpr => !it.children().iter().any(|it| it.is_expression()),
        kind => matches!(kind, CXCursor_CXXThisExpr | CXCursor_LambdaExpr),
    };
    let defaults = |value: &Node<'_>| {
        let written =
            value.cursor.has(Trait::Borrowed).then(|| value.cursor.parts()).into_iter().flatten().flatten();
        written.flat_map(|it| [vec![it], it.descendants()].concat()).any(|it| has_this(&it))
    };
    list.ty().is_record() && list.operands().into_iter().any(defaults)
}

impl<'u> Lowering<'u> {
    /// For a list that [`names_its_object`].
    pub(super) fn initialize_in_order(&mut self, place: Expr, ty: Ty<'u>, list: &Node<'u>) -> Vec<Expr> {
        let (fields, values) = (ty.fields(), list.operands());
        if fields.len() != values.len() || !members::bases(ty).is_empty() || super::classes::is_union(ty) {
            let operands = values.into_iter().flat_map(|it| self.mentioned(it)).chain([place.address()]);
            return vec![not_understood("this initialiser", operands.collect(), Type::Void, list.span)];
        }
        let mut effects = Vec::new();
        for (field, value) in fields.into_iter().zip(values) {
            let outer = self.frame.this.clone();
            if value.cursor.has(Trait::Borrowed) {
                self.frame.this = Some((place.clone().unwritten().address(), ty));
            }
            let part = self.field_of(place.clone().unwritten(), field);
            effects.extend(self.initialize(part, field.ty(), value));
            self.frame.this = outer;
        }
        effects
    }

    pub(super) fn listed_value(&mut self, ty: Ty<'u>, list: &Node<'u>) -> Expr {
        if names_its_object(list) {
            return self.object_value(ty, list);
        }
        let (lowered, span, values) = (object_type(ty), list.span, list.operands());
        let [(chosen, _), (filler, is_transparent), ..] = list.cursor.numbered(Relation::Parts)[..] else {
            return self.unknown("this initialiser", list);
        };
        match values[..] {
            [] if lowered.is_scalar() => return zero(lowered, span),
            [only] if lowered.is_scalar() => return self.value_as(only, ty),
            [only] if is_transparent != 0 => return self.object_value(ty, only),
            _ => {}
        }
        let (mut parts, mut unplaced) = (Vec::new(), Vec::new());
        for ((offset, ty), source) in slots(ty, chosen, values.len()).into_iter().zip(&values) {
            if !source.is_absent() || !source.cursor.has(Trait::Zeroes) {
                let value = self.object_value(ty, source);
                match offset.filter(|_| !lowered.is_scalar()) {
                    _ if super::classes::has(ty, Trait::Empty) => unplaced.push((false, value)),
                    Some(offset) => parts.push((offset, value)),
                    None => unplaced.push((true, value)),
                }
            }
        }
        if let Some((filler, element)) = filler
            .filter(|it| it.kind() != CXCursor_UnexposedExpr || !it.has(Trait::Zeroes))
            .zip(ty.element())
        {
            let value = self.expand(filler, span, |this, node| this.object_value(element, node));
            unplaced.push((
                true,
                value.unwrap_or_else(|| not_understood("this initialiser", Vec::new(), lowered, span)),
            ));
        }
        let is_exact = unplaced.iter().all(|(has_bits, _)| !has_bits);
        let (declarations, others): (Vec<_>, Vec<_>) =
            unplaced.into_iter().map(|(_, it)| self.store_hidden("part", it)).unzip();
        let each = sequence(declarations, build::nothing(span));
        let effects = if others.is_empty() {
            Vec::new()
        } else if filler.is_some() {
            repeated(vec![each], span)
        } else {
            vec![each]
        };
        let value = match is_exact {
            true => made(ExprKind::Compound(parts), lowered, span),
            false => unspecified(
                parts.into_iter().map(|(_, it)| it).chain(others.into_iter().map(Expr::loaded)).collect(),
                lowered,
                span,
            ),
        };
        sequence(effects.into_iter().map(Expr::statement).collect(), value)
    }

    /// The `std::initializer_list` of an array: its address and its length.
    pub(super) fn list_of(&mut self, array: &Node<'u>, ty: Ty<'u>) -> Expr {
        let length = int(array.ty().length().unwrap_or(0).into(), Type::SIZE, array.span);
        made(ExprKind::Compound(vec![(0, self.address(array)), (8, length)]), object_type(ty), array.span)
    }

    /// The pointer in an argument that [`is_a_view`].
    pub(super) fn viewed_memory(&mut self, argument: &Node<'u>, ty: Ty<'u>) -> Expr {
        let mut wrappers = std::iter::successors(Some(argument), |it| it.implicit_operand());
        match wrappers.find(|it| it.cursor.has(Trait::MakesAList)).and_then(Node::last_operand) {
            Some(array) => self.address(array),
            None => super::layout::step(self.place(argument), "", ty, 0, Type::Pointer).loaded(),
        }
    }
}
