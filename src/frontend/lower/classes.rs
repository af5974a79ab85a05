//! Questions about classes.

use super::members::{base_specifiers, bases, members, written_members};
use super::names::library_name;
use super::types;
use crate::frontend::clang::{Cursor, Ty};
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

/// Whether objects start with a pointer to a virtual table, if that is known.
pub fn is_dynamic(ty: Ty<'_>) -> Option<bool> {
    if members(ty).into_iter().any(|member| member.is_virtual() || member.is_virtual_base()) {
        return Some(true);
    }
    bases(ty)?.into_iter().try_fold(false, |found, base| Some(found || is_dynamic(base)?))
}

/// Whether `base` is known to start where `derived` does: a chain of first bases that share their
/// virtual table, or have none.
pub fn starts_with(derived: Ty<'_>, base: Ty<'_>) -> bool {
    if derived.is_like(base) {
        return true;
    }
    let first = derived.declaration().and_then(|class| base_specifiers(class).into_iter().next());
    first.is_some_and(|first| {
        !first.is_virtual_base()
            && bases(derived).is_some()
            && is_dynamic(derived).is_some_and(|dynamic| is_dynamic(first.ty()) == Some(dynamic))
            && starts_with(first.ty(), base)
    })
}

pub fn has_bases(ty: Ty<'_>) -> bool {
    bases(ty).is_none_or(|bases| !bases.is_empty())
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

pub fn is_conversion(member: Cursor<'_>) -> bool {
    member.kind() == CXCursor_ConversionFunction
        || member.kind() == CXCursor_FunctionTemplate
            && member.instantiated_kind() == CXCursor_ConversionFunction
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
    let memberwise = library_name(ty).is_some_and(|name| name == "std::pair");
    let fields = ty.fields();
    let special = |member: Cursor<'_>| {
        (is_copier(member) || member.kind() == CXCursor_Destructor) && is_provided(member)
    };
    if memberwise {
        return fields.iter().all(|field| !field.ty().is_reference() && copies_trivially(field.ty()));
    }
    !members(ty).into_iter().any(special)
        && is_dynamic(ty) == Some(false)
        && fields.into_iter().all(|field| copies_trivially(field.ty()))
        && bases(ty).is_some_and(|bases| bases.into_iter().all(copies_trivially))
}

/// Whether the user has written a destructor for it or a part, and no way to copy or move that part.
pub fn breaks_when_copied(ty: Ty<'_>) -> bool {
    let ty = ty.without_reference().innermost();
    let has_own =
        |wanted: fn(Cursor<'_>) -> bool| members(ty).into_iter().any(|it| wanted(it) && is_provided(it));
    let mut parts = ty
        .fields()
        .into_iter()
        .map(Cursor::ty)
        .filter(|it| !it.is_reference())
        .chain(bases(ty).unwrap_or_default());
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
    members(ty).into_iter().find(|member| member.kind() == CXCursor_Destructor)
}

/// Whether destroying an object may do more than free storage that only it owns.
pub fn destruction_matters(ty: Ty<'_>) -> bool {
    matters(ty, &mut Vec::new())
}

fn matters<'u>(ty: Ty<'u>, open: &mut Vec<Ty<'u>>) -> bool {
    let ty = ty.innermost();
    if is_trivial(ty) || open.iter().any(|outer| outer.is_like(ty)) {
        return false;
    }
    if open.len() as u32 > DEPTH_LIMIT {
        return true;
    }
    open.push(ty);
    let library = library_name(ty);
    let found = if is_plain_owner(ty) {
        let deletes = library.is_some_and(|name| name == "std::unique_ptr");
        let mut parts = ty.template_arguments().into_iter();
        parts.any(|part| deletes && is_dynamic(part) != Some(false) || matters(part, open))
    } else {
        // Iterators, comparators and the like often have bases that cannot be followed here.
        let unknown_base_matters = library.is_none_or(|name| {
            ["ptr", "variant", "future", "function", "stream"].iter().any(|owner| name.contains(owner))
        });
        destructor(ty).is_some_and(is_provided)
            || !is_union(ty) && ty.fields().into_iter().any(|field| matters(field.ty(), open))
            || bases(ty)
                .map_or(unknown_base_matters, |bases| bases.into_iter().any(|base| matters(base, open)))
    };
    open.pop();
    found
}

/// A field's default initialiser. Its other children are array lengths, a width or template arguments.
pub fn default_initializer(field: Cursor<'_>) -> Option<Cursor<'_>> {
    let expressions: Vec<_> = field.children().into_iter().filter(|child| child.is_expression()).collect();
    let &last = expressions.last()?;
    let fits = field.ty().is_reference() || last.ty().is_like(field.ty());
    (fits && (!field.is_bit_field() || expressions.len() > 1)).then_some(last)
}

/// Whether the field, or the one in the template that it comes from, has a default initialiser.
pub fn declares_initializer(field: Cursor<'_>) -> bool {
    let name = field.name();
    let in_template = |pattern: Cursor<'_>| {
        let after_name = |child: Cursor<'_>| {
            let offset =
                |location: crate::frontend::clang::SourceLocation<'_>| location.in_file().map(|(_, at)| at);
            child.is_expression() && offset(child.extent().0) > offset(pattern.location())
        };
        let lengths =
            std::iter::successors(Some(pattern.written_type()), |level| level.element()).count() - 1;
        let count = pattern.children().into_iter().filter(|&child| after_name(child)).count();
        pattern != field && pattern.name() == name && count > lengths + usize::from(pattern.is_bit_field())
    };
    default_initializer(field).is_some()
        || field
            .parent()
            .map(written_members)
            .unwrap_or_default()
            .into_iter()
            .any(|member| member.kind() == CXCursor_FieldDecl && in_template(member))
}
