//! Questions about classes.

use super::members::{all_members, bases, members};
use super::names::library_name;
use super::{memo, types};
use crate::frontend::clang::{Cursor, Trait, Ty};
use clang_sys::*;

/// Library classes whose destructor only destroys their elements and frees their own storage.
const PLAIN_OWNERS: &[&str] = &[
    "std::allocator",
    "std::array",
    "std::basic_string",
    "std::default_delete",
    "std::deque",
    "std::forward_list",
    "std::list",
    "std::map",
    "std::multimap",
    "std::multiset",
    "std::optional",
    "std::pair",
    "std::priority_queue",
    "std::queue",
    "std::set",
    "std::stack",
    "std::tuple",
    "std::unique_ptr",
    "std::unordered_map",
    "std::unordered_multimap",
    "std::unordered_multiset",
    "std::unordered_set",
    "std::valarray",
    "std::vector",
    "std::vector<bool>",
];
/// How far the questions follow types within types; a recursive container would never end.
const DEPTH_LIMIT: u32 = 12;

pub fn has(ty: Ty<'_>, asked: Trait) -> bool {
    ty.declaration().is_some_and(|class| class.has(asked))
}

pub fn is_provided(member: Cursor<'_>) -> bool {
    !member.is_defaulted() && !member.is_deleted()
}

pub fn is_copier(member: Cursor<'_>) -> bool {
    member.is_copy_constructor()
        || member.is_move_constructor()
        || member.is_copy_assignment()
        || member.is_move_assignment()
}

pub fn is_constructor_template(member: Cursor<'_>) -> bool {
    member.kind() == CXCursor_FunctionTemplate && member.instantiated_kind() == CXCursor_Constructor
}

/// It may be a better match than the copy assignment.
pub fn is_assignment_template(member: Cursor<'_>) -> bool {
    member.kind() == CXCursor_FunctionTemplate && member.name() == "operator="
}

pub fn is_union(ty: Ty<'_>) -> bool {
    ty.declaration().is_some_and(|record| record.kind() == CXCursor_UnionDecl)
}

/// Whether a copy is a copy of the bytes.
pub fn copies_trivially(ty: Ty<'_>) -> bool {
    let ty = ty.innermost();
    if !ty.is_record() || ty.is_plain_old_data() || types::object_type(ty).is_scalar() {
        return true;
    }
    let is_plain = |field: &Cursor<'_>| !field.ty().is_reference() && copies_trivially(field.ty());
    has(ty, Trait::CopiesTrivially)
        || library_name(ty).is_some_and(|name| name == "std::pair") && ty.fields().iter().all(is_plain)
}

/// Whether the user has written a destructor for it or a part, and no way to copy or move that part.
pub fn breaks_when_copied(ty: Ty<'_>) -> bool {
    let ty = ty.without_reference().innermost();
    let has_own =
        |wanted: fn(Cursor<'_>) -> bool| members(ty).into_iter().any(|it| wanted(it) && is_provided(it));
    let mut parts = ty.fields().into_iter().map(Cursor::ty).filter(|it| !it.is_reference()).chain(bases(ty));
    ty.is_record()
        && library_name(ty).is_none()
        && !has_own(|it| it.is_copy_constructor() || it.is_move_constructor())
        && (has_own(|it| it.kind() == CXCursor_Destructor) || parts.any(breaks_when_copied))
}

/// Whether making, copying and destroying an object all run no code.
pub fn is_trivial(ty: Ty<'_>) -> bool {
    let ty = ty.innermost();
    !ty.is_record() || ty.is_plain_old_data() || types::object_type(ty).is_scalar()
}

pub fn is_plain_owner(ty: Ty<'_>) -> bool {
    library_name(ty).is_some_and(|name| {
        let custom_deleter = name == "std::unique_ptr"
            && ty.template_arguments().last().and_then(|&last| library_name(last)).as_deref()
                != Some("std::default_delete");
        PLAIN_OWNERS.contains(&name.as_str()) && !custom_deleter
    })
}

pub fn destructor(ty: Ty<'_>) -> Option<Cursor<'_>> {
    // C++20 lets a class have several, of which one is chosen.
    let all = all_members(ty).into_iter().filter(|member| member.kind() == CXCursor_Destructor);
    all.max_by_key(|it| it.has(Trait::HasBody))
}

/// Whether destroying an object may do more than free storage that only it owns.
pub fn destruction_matters(ty: Ty<'_>) -> bool {
    memo::remembered(&memo::DESTRUCTIONS, ty, || matters(ty, &mut Vec::new()))
}

fn matters<'u>(ty: Ty<'u>, open: &mut Vec<Ty<'u>>) -> bool {
    let ty = ty.innermost();
    if is_trivial(ty) || has(ty, Trait::DestroysTrivially) || open.iter().any(|outer| outer.is_like(ty)) {
        return false;
    }
    if open.len() as u32 > DEPTH_LIMIT {
        return true;
    }
    open.push(ty);
    let found = if is_plain_owner(ty) {
        let deletes = library_name(ty).is_some_and(|name| name == "std::unique_ptr");
        ty.template_arguments()
            .into_iter()
            .any(|part| deletes && has(part, Trait::Dynamic) || matters(part, open))
    } else {
        let fields = ty.fields().into_iter().filter(|_| !is_union(ty)).map(Cursor::ty);
        destructor(ty).is_some_and(is_provided) || fields.chain(bases(ty)).any(|part| matters(part, open))
    };
    open.pop();
    found
}
