//! Places within records, at their true offsets.

use super::build::{bytes, made};
use super::{classes, names, types};
use crate::frontend::clang::{Cursor, Ty};
use crate::ir::{Class, Expr, ExprKind, Field, Type};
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
        owns_target: false,
    };
    made(ExprKind::Field(object.into(), field), ty, span)
}

/// What a field's name stands for: for a reference, the object that it refers to.
pub fn named_field(object: Expr, field: Cursor<'_>) -> Expr {
    let place = field_place(object, field);
    match field.ty() {
        reference if reference.is_reference() => {
            place.loaded().pointee(types::object_type(reference.without_reference()))
        }
        _ => place,
    }
}

/// A step into `record` that is not one of its visible fields.
pub fn step(object: Expr, name: &str, record: Ty<'_>, offset: u64, ty: Type) -> Expr {
    let field = Field {
        name: name.to_owned(),
        record: types::record_name(record),
        offset,
        bit_field_run: None,
        in_union: false,
        public: true,
        restrict: false,
        packed: false,
        class: Class::Other,
        is_long_long: false,
        owns_target: ty == Type::Pointer
            && names::library_name(record).is_some_and(|it| it == "std::unique_ptr"),
    };
    let span = object.span;
    made(ExprKind::Field(object.into(), field), ty, span)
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

/// A pointer to class `from`, converted to a pointer to its base or derived class `to`.
pub fn pointer_as_class(pointer: Expr, from: Ty<'_>, to: Ty<'_>) -> Expr {
    if is_same_address(from, to) { pointer } else { pointer.offset_by_unknown(bytes(1)) }
}

/// A place of class `from`, seen as its base or derived class `to`.
pub fn place_as_class(place: Expr, from: Ty<'_>, to: Ty<'_>) -> Expr {
    if from.is_like(to) {
        place
    } else if classes::starts_with(from, to) {
        step(place, "", from, 0, types::object_type(to))
    } else {
        pointer_as_class(place.address(), from, to).pointee(types::object_type(to))
    }
}

fn is_same_address(from: Ty<'_>, to: Ty<'_>) -> bool {
    !from.is_record()
        || !to.is_record()
        || classes::starts_with(from, to)
        || classes::starts_with(to, from)
        || !classes::has_bases(from) && !classes::has_bases(to)
}
