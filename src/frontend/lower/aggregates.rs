//! The brace initialisers of C. libclang shows them as written: with designators, with braces left out, and
//! without conversions.

use super::build::{made, not_understood, unspecified, zero};
use super::types::object_type;
use super::{Lowering, classes};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{Expr, ExprKind};
use clang_sys::*;
use std::collections::VecDeque;

/// Which written value goes where.
#[derive(Default)]
struct Plan<'n, 'u> {
    written: Vec<(u64, Ty<'u>, &'n Node<'u>)>,
}

/// A member or an element.
struct Slot<'u> {
    offset: u64,
    ty: Ty<'u>,
    field: Option<Cursor<'u>>,
}

type Items<'n, 'u> = VecDeque<&'n Node<'u>>;

fn is_list(node: &Node<'_>) -> bool {
    node.kind == CXCursor_InitListExpr
}

fn is_designated(node: &Node<'_>) -> bool {
    node.kind == CXCursor_UnexposedExpr && node.ty().kind() == CXType_Void && node.children.len() > 1
}

fn is_aggregate(ty: Ty<'_>) -> bool {
    ty.is_array() || ty.is_record()
}

fn named_fields(ty: Ty<'_>) -> Vec<Cursor<'_>> {
    ty.fields().into_iter().filter(|field| !field.is_bit_field() || !field.name().is_empty()).collect()
}

fn slot<'u>(ty: Ty<'u>, fields: &[Cursor<'u>], index: u64) -> Option<Slot<'u>> {
    if let Some(element) = ty.element() {
        let offset = index.checked_mul(element.size()?)?;
        return ty.length().is_none_or(|length| index < length).then_some(Slot {
            offset,
            ty: element,
            field: None,
        });
    }
    let &field = fields.get(index as usize)?;
    Some(Slot { offset: field.field_offset_bits()? / 8, ty: field.ty(), field: Some(field) })
}

impl<'n, 'u> Plan<'n, 'u> {
    /// Takes the values of one aggregate from `items`. It gives `None` for what is not followed exactly:
    /// bit-fields, and designators of several steps or of a range.
    fn fill(&mut self, ty: Ty<'u>, base: u64, items: &mut Items<'n, 'u>, braced: bool) -> Option<()> {
        let fields = named_fields(ty);
        let (mut index, mut filled) = (0, Vec::new());
        while let Some(&item) = items.front() {
            if is_designated(item) {
                if !braced {
                    break;
                }
                let [designator, value] = item.children.as_slice() else { return None };
                index = designated_index(designator, &fields)?;
                *items.front_mut()? = value;
            } else if classes::is_union(ty) && !filled.is_empty() {
                break;
            }
            let Some(slot) = slot(ty, &fields, index) else { break };
            if slot.field.is_some_and(Cursor::is_bit_field) {
                return None;
            }
            self.place(slot.ty, base.checked_add(slot.offset)?, items)?;
            filled.push(index);
            index += 1;
        }
        Some(())
    }

    fn place(&mut self, ty: Ty<'u>, offset: u64, items: &mut Items<'n, 'u>) -> Option<()> {
        let item = *items.front()?;
        let whole = item.ty().is_like(ty) && !is_list(item)
            || ty.is_array()
                && !ty.element()?.is_array()
                && item.stripped().kind == CXCursor_StringLiteral
                && object_type(ty.element()?).is_integer();
        if !is_aggregate(ty) || whole {
            self.written.push((offset, ty, items.pop_front()?));
        } else if is_list(item) {
            items.pop_front();
            self.list(ty, offset, item)?;
        } else {
            // An empty aggregate would take no item, and so never end the loop around it.
            let count = items.len();
            self.fill(ty, offset, items, false).filter(|()| items.len() < count)?;
        }
        Some(())
    }

    fn list(&mut self, ty: Ty<'u>, offset: u64, list: &'n Node<'u>) -> Option<()> {
        let mut items: Items<'n, 'u> = list.operands().into();
        let copies = |only: &&Node<'u>| {
            !is_list(only) && only.ty().is_like(ty)
                || only.stripped().kind == CXCursor_StringLiteral
                    && ty.element().is_some_and(|e| object_type(e).is_integer())
        };
        if items.len() == 1 && items.iter().all(copies) {
            self.written.push((offset, ty, items.pop_front()?));
            return Some(());
        }
        self.fill(ty, offset, &mut items, true).filter(|()| items.is_empty())
    }

    fn overlaps(&self) -> bool {
        let mut parts: Vec<_> =
            self.written.iter().map(|(at, ty, _)| (*at, object_type(*ty).size().unwrap_or(0))).collect();
        parts.sort_unstable();
        parts.windows(2).any(|pair| pair[0].0 + pair[0].1 > pair[1].0)
    }
}

fn designated_index<'u>(designator: &Node<'u>, fields: &[Cursor<'u>]) -> Option<u64> {
    if designator.kind == CXCursor_MemberRef {
        let field = designator.cursor.referenced()?;
        return fields.iter().position(|&other| other == field).map(|index| index as u64);
    }
    super::expr::constant(designator)?.as_int()?.try_into().ok()
}

/// The written values of a list, at any depth.
fn leaves<'n, 'u>(node: &'n Node<'u>) -> Vec<&'n Node<'u>> {
    match node.children.last() {
        Some(value) if is_designated(node) => leaves(value),
        _ if is_list(node) => node.operands().into_iter().flat_map(leaves).collect(),
        _ => vec![node],
    }
}

impl<'u> Lowering<'u> {
    pub(super) fn braced_value(&mut self, ty: Ty<'u>, list: &Node<'u>) -> Expr {
        if self.cpp {
            return self.listed_value(ty, list);
        }
        let (lowered_type, span) = (object_type(ty), list.span);
        if lowered_type.is_scalar() {
            return match list.operands().as_slice() {
                [] => zero(lowered_type, span),
                [only] => self.value_as(only, ty),
                _ => self.unordered_value(ty, list),
            };
        }
        let mut plan = Plan::default();
        if !is_aggregate(ty) || plan.list(ty, 0, list).is_none() || plan.overlaps() {
            return self.unordered_value(ty, list);
        }
        let mut parts = Vec::new();
        for (offset, ty, source) in plan.written {
            parts.push((
                offset,
                if ty.is_array() { self.array_value(ty, source) } else { self.value_as(source, ty) },
            ));
        }
        made(ExprKind::Compound(parts), lowered_type, span)
    }

    /// Some value that is made of the list's values.
    fn unordered_value(&mut self, ty: Ty<'u>, list: &Node<'u>) -> Expr {
        unspecified(
            leaves(list).into_iter().map(|leaf| self.value(leaf)).collect(),
            object_type(ty),
            list.span,
        )
    }

    /// What initialises a whole array without braces: a string.
    pub(super) fn array_value(&mut self, ty: Ty<'u>, source: &Node<'u>) -> Expr {
        match source.stripped().kind {
            CXCursor_StringLiteral => unspecified(Vec::new(), object_type(ty), source.span),
            _ => not_understood("a copy of an array", self.mentioned(source), object_type(ty), source.span),
        }
    }
}
