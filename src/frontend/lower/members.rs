//! The members and bases of a class. libclang shows the fields of an implicit instantiation but none of its other
//! members, so those are read from its template.

use super::{is_function, is_pattern, is_template};
use crate::frontend::clang::{Cursor, Ty};
use clang_sys::*;

pub fn written_members(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    let own = class.definition().unwrap_or(class).children();
    let declares = |member: &Cursor<'_>| {
        is_function(*member)
            || matches!(
                member.kind(),
                CXCursor_FieldDecl | CXCursor_CXXBaseSpecifier | CXCursor_FunctionTemplate
            )
    };
    match class.template().filter(|&template| template != class && !own.iter().any(declares)) {
        // An explicit specialisation with nothing in it is taken for its template, which is the safe side.
        Some(template) if !is_template(class) || class.definition().is_none() => written_members(template),
        _ => own,
    }
}

pub fn members(ty: Ty<'_>) -> Vec<Cursor<'_>> {
    ty.declaration().filter(|_| ty.is_record()).map(written_members).unwrap_or_default()
}

pub fn base_specifiers(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    written_members(class).into_iter().filter(|member| member.kind() == CXCursor_CXXBaseSpecifier).collect()
}

/// The direct bases, or `None` if one depends on a template parameter.
pub fn bases(ty: Ty<'_>) -> Option<Vec<Ty<'_>>> {
    let specifiers = ty.declaration().map(base_specifiers).unwrap_or_default();
    let concrete =
        |base: &Ty<'_>| base.is_record() && base.declaration().is_some_and(|class| !is_pattern(class));
    specifiers.into_iter().map(|specifier| Some(specifier.ty()).filter(concrete)).collect()
}
