//! Clang's types as the IR sees them, and the strides of pointers.

use super::build::bytes;
use super::{Lowering, members, memo, names};
use crate::frontend::clang::{Cursor, Ty};
use crate::ir::{Class, Stride, Type, is_listed};
use clang_sys::*;
use regex::Regex;
use std::sync::LazyLock;

/// The iterators of libstdc++'s containers that are not contiguous.
const CURSORS: &str = "_Rb_tree_iterator _Rb_tree_const_iterator _List_iterator _List_const_iterator
    _Fwd_list_iterator _Fwd_list_const_iterator _Deque_iterator __detail::_Node_iterator
    __detail::_Node_const_iterator __detail::_Node_iterator_base";

fn is_cursor(name: &str) -> bool {
    name.strip_prefix("std::").is_some_and(|name| is_listed(CURSORS, name))
}

/// The type of an object. `ty` is canonical.
pub fn object_type(ty: Ty<'_>) -> Type {
    if ty.is_record() { memo::remembered(&memo::OBJECT_TYPES, ty, || lowered(ty)) } else { lowered(ty) }
}

fn lowered(ty: Ty<'_>) -> Type {
    let bits = |ty: Ty<'_>| ty.size().and_then(|size| u8::try_from(size.checked_mul(8)?).ok());
    let complex = |part: Option<Ty<'_>>| match object_type(part?) {
        Type::Float { bits } => Some(Type::Complex { bits }),
        _ => None,
    };
    let scalar = match ty.kind() {
        CXType_Void => Some(Type::Void),
        CXType_Bool => Some(Type::Bool),
        CXType_Char_U..=CXType_UInt128 => bits(ty).map(|bits| Type::Int { bits, signed: false }),
        CXType_Char_S..=CXType_Int128 => bits(ty).map(|bits| Type::Int { bits, signed: true }),
        CXType_LongDouble if ty.size() == Some(16) => Some(Type::Float { bits: 80 }),
        CXType_Float | CXType_Double | CXType_LongDouble | CXType_Float128 | CXType_Half | CXType_Float16 => {
            bits(ty).map(|bits| Type::Float { bits })
        }
        CXType_Pointer | CXType_NullPtr | CXType_LValueReference | CXType_RValueReference => {
            Some(Type::Pointer)
        }
        CXType_Enum => ty.declaration().map(|enumeration| object_type(enumeration.enum_integer_type())),
        CXType_Atomic => ty.atomic_value().map(|value| object_type(value.canonical())),
        CXType_Complex => complex(ty.element()),
        CXType_Record => match names::library_name(ty).as_deref() {
            Some("std::complex") => complex(ty.template_arguments().first().copied()),
            Some("__gnu_cxx::__normal_iterator" | "std::__wrap_iter") => Some(Type::Pointer),
            name => name.is_some_and(is_cursor).then_some(Type::Pointer),
        },
        _ => None,
    };
    scalar.unwrap_or_else(|| Type::Aggregate {
        size: ty.size().filter(|_| !ends_open(ty)),
        holds_pointers: holds_pointers(ty),
        has_real_lanes: matches!(ty.kind(), CXType_Vector | CXType_ExtVector)
            && ty.element().is_none_or(|it| !object_type(it).is_integer()),
    })
}

/// An object of such a struct may be larger than its type.
fn ends_open(ty: Ty<'_>) -> bool {
    let last = ty.fields().pop().map(|field| field.ty().canonical());
    last.is_some_and(|it| it.kind() == CXType_IncompleteArray || ends_open(it))
}

pub fn class(ty: Ty<'_>) -> Class {
    let ty = ty.without_reference();
    match (ty.kind(), names::library_name(ty).as_deref()) {
        _ if ty.is_volatile() => Class::Other,
        (CXType_Char16 | CXType_Char32 | CXType_WChar | CXType_Int128 | CXType_UInt128, _) => Class::Other,
        (CXType_Bool..=CXType_LongDouble, _) => Class::Number,
        (CXType_Enum, _) => Class::Enumeration,
        (CXType_Pointer, _) => Class::Pointer,
        (CXType_ConstantArray, _) => Class::Array,
        (_, Some(name)) if is_cursor(name) => Class::Cursor,
        (_, Some("__gnu_cxx::__normal_iterator")) => Class::Iterator { has_base: true },
        (_, Some("std::__wrap_iter")) => Class::Iterator { has_base: false },
        (_, Some("std::vector" | "std::vector<bool>")) => {
            let arguments = ty.template_arguments();
            let allocator = arguments.get(1).and_then(|&it| names::library_name(it));
            Class::Vector {
                number: arguments
                    .first()
                    .filter(|&&it| class(it) == Class::Number)
                    .map(|&it| object_type(it)),
                own_allocator: allocator.as_deref() != Some("std::allocator"),
            }
        }
        _ => Class::Other,
    }
}

pub fn is_over_aligned(written: Ty<'_>) -> bool {
    const OF_MALLOC: u64 = 16;
    std::iter::successors(Some(written), |level| level.pointee()).any(|it| it.alignment() > Some(OF_MALLOC))
}

/// The canonical type has no trace of an alignment that a `typedef` lowers.
pub fn has_loose_elements(written: Ty<'_>) -> bool {
    let element = std::iter::successors(written.pointee(), |level| level.pointee()).last();
    let is_number = |it: &Ty<'_>| matches!(it.canonical().kind(), CXType_Bool..=CXType_LongDouble);
    element
        .filter(is_number)
        .is_some_and(|it| it.alignment().is_some_and(|own| Some(own) < it.canonical().alignment()))
}

/// The type of a value: arrays and functions decay.
pub fn value_type(ty: Ty<'_>) -> Type {
    if ty.is_array() || ty.is_function() { Type::Pointer } else { object_type(ty) }
}

pub fn result_type(function: Cursor<'_>) -> Type {
    function.ty().result().map_or(Type::Void, value_type)
}

fn holds_pointers(ty: Ty<'_>) -> bool {
    let ty = ty.innermost();
    match ty.kind() {
        CXType_Record => {
            // A library class may keep a pointer in raw storage.
            let is_raw = |part: Ty<'_>| {
                part.is_array() && part.size() >= Some(8) && part.innermost().size() == Some(1)
            };
            let may_hide = names::library_name(ty).is_some_and(|it| it.contains("::") && it != "std::array");
            let mut parts = ty.fields().into_iter().map(|field| field.ty()).chain(members::bases(ty));
            ty.size().is_none() || parts.any(|part| may_hide && is_raw(part) || is_or_holds_a_pointer(part))
        }
        CXType_Bool..=CXType_LongDouble | CXType_Float128 | CXType_Enum | CXType_Complex | CXType_Vector => {
            false
        }
        _ => true,
    }
}

fn is_or_holds_a_pointer(ty: Ty<'_>) -> bool {
    matches!(object_type(ty.innermost()), Type::Pointer | Type::Aggregate { holds_pointers: true, .. })
}

/// A record's name without its keyword and, for an unnamed one, without the folder of its file.
pub fn record_name(ty: Ty<'_>) -> String {
    static NOISE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^(?:struct|union) |( at )[^()]*/").ok());
    // A library's template arguments may take pages to spell.
    if let Some(name) = names::library_name(ty).filter(|it| it.contains("::")) {
        return name;
    }
    let spelling = ty.unqualified().spelling();
    NOISE.as_ref().map_or(spelling.clone(), |noise| noise.replace_all(&spelling, "$1").into_owned())
}

impl<'u> Lowering<'u> {
    /// The stride of a pointer, a decayed array or a contiguous iterator.
    pub(super) fn stride_of(&self, pointer: Ty<'u>) -> Stride {
        if class(pointer) == Class::Cursor {
            return Stride::Unknown;
        }
        let pointer = pointer.atomic_value().map_or(pointer, Ty::canonical);
        let pointer = pointer.template_arguments().first().copied().unwrap_or(pointer);
        pointer.pointee().map_or(Stride::Unknown, |element| self.size_as_stride(element))
    }

    pub(super) fn size_as_stride(&self, ty: Ty<'u>) -> Stride {
        if ty.kind() == CXType_Void || ty.is_function() {
            return bytes(1);
        }
        if ty.kind() != CXType_VariableArray {
            return ty.size().map_or(Stride::Unknown, bytes);
        }
        let extent = self.extents.iter().rfind(|(known, _)| known.is_like(ty));
        match (extent, ty.element().map(|element| self.size_as_stride(element))) {
            (Some(&(_, extent)), Some(Stride::Known { bytes, mut extents })) => {
                extents.insert(0, extent);
                Stride::Known { bytes, extents }
            }
            _ => Stride::Unknown,
        }
    }
}
