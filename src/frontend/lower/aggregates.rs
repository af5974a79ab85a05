//! Brace initialisers. libclang shows them as written: with designators, with braces left out, and
//! without conversions or the members that get default values.

use super::build::{made, not_understood, sequence, unspecified};
use super::objects::zero;
use super::types::object_type;
use super::{Lowering, classes, members, names};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{Expr, ExprKind, Span, Type};
use clang_sys::*;
use std::collections::VecDeque;

/// Which written value goes where.
#[derive(Default)]
struct Plan<'n, 'u> {
    written: Vec<(u64, Ty<'u>, &'n Node<'u>)>,
    /// Omitted fields with a default initialiser.
    defaulted: Vec<(u64, Cursor<'u>)>,
}

/// A member or an element.
struct Slot<'u> {
    offset: u64,
    ty: Ty<'u>,
    field: Option<Cursor<'u>>,
}

type Items<'n, 'u> = VecDeque<&'n Node<'u>>;

fn is_list(node: &Node<'_>) -> bool {
    matches!(node.kind, CXCursor_InitListExpr | CXCursor_CXXParenListInitExpr)
}

fn is_designated(node: &Node<'_>) -> bool {
    node.kind == CXCursor_UnexposedExpr && node.ty().kind() == CXType_Void && node.children.len() > 1
}

/// Whether braces initialise its parts, and call no constructor.
fn is_aggregate(ty: Ty<'_>) -> bool {
    let constructs =
        |member: &Cursor<'_>| member.kind() == CXCursor_Constructor && classes::is_provided(*member);
    let plain = match names::library_name(ty) {
        Some(name) => name == "std::array" || ty.is_plain_old_data(),
        None => !members::members(ty)
            .iter()
            .any(|member| constructs(member) || member.kind() == CXCursor_FunctionTemplate),
    };
    ty.is_array() || ty.is_record() && plain && !object_type(ty).is_scalar()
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

/// Whether an omitted object of this type is only zeroed, or is an empty library container.
fn needs_no_code(ty: Ty<'_>) -> bool {
    let ty = ty.innermost();
    classes::is_trivial(ty)
        || classes::is_plain_owner(ty) && ty.template_arguments().into_iter().take(1).all(needs_no_code)
}

impl<'n, 'u> Plan<'n, 'u> {
    /// Takes the values of one aggregate from `items`. It gives `None` for what is not followed exactly:
    /// bit-fields, bases, and designators of several steps or of a range.
    fn fill(&mut self, ty: Ty<'u>, base: u64, items: &mut Items<'n, 'u>, braced: bool) -> Option<()> {
        if classes::has_bases(ty) {
            return None;
        }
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
        if let Some(element) = ty.element() {
            return (ty.length() == Some(filled.len() as u64) || needs_no_code(element)).then_some(());
        }
        let omitted = (0..fields.len() as u64).filter(|index| !filled.contains(index));
        for index in omitted.filter(|_| !classes::is_union(ty) || filled.is_empty()) {
            let Slot { offset, ty, field } = slot(ty, &fields, index)?;
            match field.filter(|&field| classes::declares_initializer(field)) {
                Some(field) if !field.is_bit_field() => self.defaulted.push((base + offset, field)),
                None if needs_no_code(ty) => {}
                _ => return None,
            }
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

/// Whether it is a class with a conversion function, whose call would not show in a list.
fn converts_itself(ty: Ty<'_>) -> bool {
    !object_type(ty).is_scalar()
        && (members::members(ty).into_iter().any(classes::is_conversion)
            || members::bases(ty).is_none_or(|bases| bases.into_iter().any(converts_itself)))
}

fn holds_references(ty: Ty<'_>) -> bool {
    ty.innermost().fields().into_iter().any(|field| field.ty().is_reference() || holds_references(field.ty()))
}

impl<'u> Lowering<'u> {
    pub(super) fn braced_value(&mut self, ty: Ty<'u>, list: &Node<'u>) -> Expr {
        let (lowered_type, span) = (object_type(ty), list.span);
        if lowered_type.is_scalar() {
            return match list.operands().as_slice() {
                [] => zero(lowered_type, span),
                [only] if !converts_itself(only.ty()) => self.value_as(only, ty),
                _ => self.unordered_value(ty, list),
            };
        }
        let mut plan = Plan::default();
        if !is_aggregate(ty) || plan.list(ty, 0, list).is_none() || plan.overlaps() {
            return self.unordered_value(ty, list);
        }
        let mut parts = Vec::new();
        for (offset, ty, source) in plan.written {
            parts.push((offset, self.member_value(ty, source)));
        }
        for (offset, field) in plan.defaulted {
            parts.push((offset, self.defaulted_value(field, span)));
        }
        made(ExprKind::Compound(parts), lowered_type, span)
    }

    /// Some value that is made of the list's values.
    fn unordered_value(&mut self, ty: Ty<'u>, list: &Node<'u>) -> Expr {
        let simple = |leaf: &&Node<'u>| {
            !is_list(leaf) && (!self.cpp || classes::is_trivial(leaf.ty()) && !converts_itself(leaf.ty()))
        };
        let leaves = leaves(list);
        if classes::is_trivial(ty) && !holds_references(ty) && leaves.iter().all(simple) {
            return unspecified(
                leaves.into_iter().map(|leaf| self.value(leaf)).collect(),
                object_type(ty),
                list.span,
            );
        }
        let what = format!("this initialiser of `{}`", ty.unqualified().spelling());
        not_understood(&what, self.mentioned(list), object_type(ty), list.span)
    }

    fn member_value(&mut self, ty: Ty<'u>, source: &Node<'u>) -> Expr {
        let (from, span) = (source.ty(), source.span);
        let converts_class =
            (from.is_record() || ty.without_reference().is_record()) && !from.is_like(ty.without_reference());
        match names::library_name(ty) {
            _ if !self.cpp && !ty.is_array() => self.value_as(source, ty),
            _ if ty.is_array() => self.array_value(ty, source),
            _ if ty.is_reference() && !converts_class => self.address(source),
            _ if object_type(ty).is_scalar() && (!converts_class || !from.is_record()) => {
                self.value_as(source, ty)
            }
            // Clang's tree has no node for the constructor that converts or copies a listed value.
            Some(_) if is_list(source) || converts_class => {
                let (declaration, place) = self.new_hidden_object(ty, span, |this, place| {
                    let values: Vec<_> =
                        leaves(source).into_iter().map(|leaf| this.copied_argument(leaf)).collect();
                    // Which constructor takes them is not known, so none may pass for a length.
                    let arguments = vec![
                        place.address(),
                        unspecified(
                            values,
                            Type::Aggregate { size: None, holds_pointers: true, has_real_lanes: false },
                            span,
                        ),
                    ];
                    vec![this.library_special(ty, "", arguments, &[], span)]
                });
                sequence(vec![declaration], place.loaded())
            }
            _ if is_list(source) || converts_class => {
                let what = format!("a conversion to `{}` in braces", ty.unqualified().spelling());
                not_understood(&what, self.mentioned(source), object_type(ty), span)
            }
            _ if classes::copies_trivially(ty) => self.value(source),
            _ => self.copied_member(ty, source),
        }
    }

    /// What initialises a whole array without braces: a string.
    pub(super) fn array_value(&mut self, ty: Ty<'u>, source: &Node<'u>) -> Expr {
        match source.stripped().kind {
            CXCursor_StringLiteral => unspecified(Vec::new(), object_type(ty), source.span),
            _ => not_understood("a copy of an array", self.mentioned(source), object_type(ty), source.span),
        }
    }

    fn copied_argument(&mut self, leaf: &Node<'u>) -> Expr {
        if object_type(leaf.ty()).is_scalar() { self.value(leaf) } else { self.address(leaf) }
    }

    /// A class object that is copied or moved into a member.
    fn copied_member(&mut self, ty: Ty<'u>, source: &Node<'u>) -> Expr {
        let moves = !matches!(source.stripped().kind, CXCursor_DeclRefExpr | CXCursor_MemberRefExpr)
            && !source.stripped().operator_call;
        let address = self.address(source);
        let (pointer_declaration, pointer) = self.store_hidden("source", address);
        let (declaration, place) = self.new_hidden_object(ty, source.span, |this, place| {
            let source = pointer.loaded().pointee(place.ty);
            this.copy(place, source, ty, moves)
        });
        sequence(vec![pointer_declaration, declaration], place.loaded())
    }

    /// A default initialiser that uses other members is not understood here, where there is no `this`.
    fn defaulted_value(&mut self, field: Cursor<'u>, span: Span) -> Expr {
        let outer = self.frame.this.take();
        let value = classes::default_initializer(field).and_then(|written| {
            self.expand(written, span, |this, source| this.object_value(field.ty(), source))
        });
        self.frame.this = outer;
        value.unwrap_or_else(|| {
            not_understood("a default member initialiser", Vec::new(), object_type(field.ty()), span)
        })
    }
}
