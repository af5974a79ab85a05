//! The `try` blocks that may catch what the standard library throws.

use super::{names, standard};
use crate::frontend::clang::Cursor;
use crate::frontend::syntax::Node;
use clang_sys::*;
use std::ops::Range;

/// The library throws only its own classes.
fn catches_from_library(handler: &Node<'_>) -> bool {
    let caught = handler.children.iter().find(|child| child.kind == CXCursor_VarDecl);
    caught.is_none_or(|it| {
        let ty = it.ty().without_reference();
        ty.kind() == CXType_Unexposed || names::library_name(ty).is_some_and(|it| it.starts_with("std::"))
    })
}

/// libclang gives a coroutine's body no kind of its own.
pub fn is_coroutine(function: Cursor<'_>) -> bool {
    function.children().last().is_some_and(|body| body.kind() == CXCursor_UnexposedStmt)
}

/// A stream catches what its buffer or a facet throws, and any other class of the library might do so too.
pub fn is_called_in_a_try(method: Cursor<'_>) -> bool {
    method.kind() == CXCursor_CXXMethod
        && method.is_virtual()
        && !method.is_noexcept()
        && standard::is_in_standard_header(method)
}

/// As bytes of the function's file. A `try` around the whole body also covers member initialisers, and a
/// coroutine has one that is not written.
pub fn catching_ranges(function: &Node<'_>) -> Vec<Range<u32>> {
    let is_body =
        |block: Cursor<'_>| function.children.iter().any(|child| child.cursor.extent() == block.extent());
    let mut found = Vec::from_iter(is_coroutine(function.cursor).then_some(0..u32::MAX));
    function.walk(&mut |node| {
        if let (CXCursor_CXXTryStmt, [block, handlers @ ..]) = (node.kind, node.children.as_slice())
            && handlers.iter().any(catches_from_library)
        {
            let whole = is_body(node.cursor) || block.span.file != function.span.file;
            found.push(if whole { 0..u32::MAX } else { block.statement.start..block.statement.end });
        }
    });
    found
}
