//! What declarations are called in the IR.

use super::{is_record, memo, scopes};
use crate::frontend::clang::{Cursor, Ty};
use clang_sys::*;
use itertools::Itertools;

pub fn is_transparent_namespace(scope: Cursor<'_>) -> bool {
    scope.kind() == CXCursor_Namespace
        && (scope.is_inline_namespace() || scope.name().is_empty() || scope.name().starts_with('('))
}

/// With namespaces and classes, but no template arguments or inline namespaces.
pub fn qualified_name(declaration: Cursor<'_>) -> String {
    let is_named = |scope: &Cursor<'_>| {
        !matches!(scope.kind(), CXCursor_TranslationUnit | CXCursor_LinkageSpec)
            && !is_transparent_namespace(*scope)
    };
    let name = |scope: Cursor<'_>| {
        let name = scope.name();
        let of_bool =
            || scope.ty().template_arguments().first().is_some_and(|first| first.kind() == CXType_Bool);
        match name.split_once('<') {
            _ if name == "vector" && is_record(scope) && of_bool() => "vector<bool>".to_owned(),
            // Only libstdc++'s old strings lie directly in `std`. Their first write moves the characters.
            _ if name == "basic_string" && scope.parent().is_some_and(|it| it.name() == "std") => {
                "copy_on_write_string".to_owned()
            }
            _ if name.starts_with("(lambda") => "lambda".to_owned(),
            Some((plain, _)) if !name.starts_with("operator") => plain.to_owned(),
            _ => name,
        }
    };
    scopes(declaration).filter(is_named).map(name).collect_vec().into_iter().rev().join("::")
}

pub fn display_name(function: Cursor<'_>) -> String {
    qualified_name(function).replace("lambda::operator()", "lambda")
}

pub fn has_this(function: Cursor<'_>) -> bool {
    function.kind() != CXCursor_FunctionDecl && !function.is_static_method()
}

/// The qualified name, without template arguments, of a class from a system header.
pub fn library_name(ty: Ty<'_>) -> Option<String> {
    let find = || ty.declaration().filter(|class| class.is_in_system_header()).map(qualified_name);
    ty.is_record().then(|| memo::remembered(&memo::LIBRARY_NAMES, ty, find))?
}
