//! Places within records, at their true offsets.

use super::build::{bytes, int, made};
use super::{classes, members, types};
use crate::frontend::clang::{Cursor, Ty};
use crate::ir::{Expr, ExprKind, Field, Ownership, Type};
use clang_sys::*;

/// The storage of a field of `object`, which is a place of the field's own record.
pub fn field_place(object: Expr, field: Cursor<'_>) -> Expr {
    let (ty, span) = (types::object_type(field.ty()), object.span);
    let record = field.parent().map(Cursor::ty);
    let position = if field.is_bit_field() {
        record.and_then(|record| bit_field_run(record, field)).map(|(start, length)| (start, Some(length)))
    } else {
        field.field_offset_bits().map(|bits| (bits / 8, None))
    };
    let (Some(record), Some((offset, bit_field_run))) = (record, position) else {
        return object.address().offset_by_unknown(bytes(1)).pointee(ty);
    };
    let field = Field {
        name: if is_anonymous_member(field) { String::new() } else { field.name() },
        record: types::record_name(record),
        offset,
        bit_field_run,
        in_union: classes::is_union(record),
        public: field.is_public(),
        restrict: field.ty().is_restrict(),
        packed: field.ty().alignment().is_some_and(|own| record.alignment() < Some(own) || offset % own != 0)
            || types::has_loose_elements(field.written_type()),
        class: types::class(field.ty()),
        is_long_long: matches!(field.ty().kind(), CXType_LongLong | CXType_ULongLong),
        ownership: None,
    };
    made(ExprKind::Field(object.into(), field), ty, span)
}

/// What the name of a field or variable of this type stands for: for a reference, the object that it refers to.
pub fn referred(place: Expr, ty: Ty<'_>) -> Expr {
    if ty.is_reference() { place.loaded().pointee(types::object_type(ty.without_reference())) } else { place }
}

/// A step into `record` that is not one of its visible fields.
pub fn step(object: Expr, name: &str, record: Ty<'_>, offset: u64, ty: Type) -> Expr {
    let field =
        Field { name: name.to_owned(), public: true, ..Field::unnamed(types::record_name(record), offset) };
    let span = object.span;
    made(ExprKind::Field(object.into(), field), ty, span)
}

/// The same field, as a pointer that owns its target.
pub fn owning(mut place: Expr, ownership: Option<Ownership>) -> Expr {
    if let ExprKind::Field(_, field) = &mut place.kind {
        field.ownership = ownership;
    }
    place
}

/// The first byte and the length of the adjacent bit-fields that `field` is among.
fn bit_field_run(record: Ty<'_>, field: Cursor<'_>) -> Option<(u64, u64)> {
    let fields = record.fields();
    let mut runs = fields.split(|member| member.bit_width().is_none_or(|width| width == 0));
    let run = runs.find(|run| run.contains(&field))?;
    let start = run.first()?.field_offset_bits()? / 8;
    let end =
        run.iter().filter_map(|member| Some(member.field_offset_bits()? + member.bit_width()?)).max()?;
    Some((start, end.div_ceil(8) - start))
}

pub fn is_anonymous_member(field: Cursor<'_>) -> bool {
    field.ty().declaration().is_some_and(Cursor::is_anonymous_record)
}

/// The anonymous members that lead from `record` to `field`, which libclang skips, and then the field.
pub fn path_to<'u>(record: Ty<'u>, field: Cursor<'u>) -> Option<Vec<Cursor<'u>>> {
    if field.parent()?.ty().is_like(record) {
        return Some(vec![field]);
    }
    record
        .fields()
        .into_iter()
        .filter(|&member| is_anonymous_member(member))
        .find_map(|member| Some(std::iter::once(member).chain(path_to(member.ty(), field)?).collect()))
}

/// A pointer to class `from`, converted to a pointer to its base or derived class `to`. It may be null, which
/// stays null, so a distance that is not zero counts as unknown.
pub fn pointer_as_class<'u>(pointer: Expr, from: Ty<'u>, to: Ty<'u>) -> Expr {
    let offsets = [members::base_offsets(from, to), members::base_offsets(to, from)].concat();
    if offsets.iter().all(|&it| it == Some(0)) { pointer } else { pointer.offset_by_unknown(bytes(1)) }
}

/// A place of class `from`, seen as its base or derived class `to`.
pub fn place_as_class<'u>(place: Expr, from: Ty<'u>, to: Ty<'u>) -> Expr {
    if from.is_like(to) {
        return place;
    }
    if let Some(offset) = members::base_offset(from, to) {
        return step(place, "", from, offset, types::object_type(to));
    }
    let span = place.span;
    let address = match members::base_offset(to, from) {
        Some(offset @ 1..) => place.address().offset(int(-i128::from(offset), Type::INDEX, span), bytes(1)),
        _ => pointer_as_class(place.address(), from, to),
    };
    address.pointee(types::object_type(to))
}
