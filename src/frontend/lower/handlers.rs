//! The `try` blocks that may catch what the standard library throws.

use super::names;
use crate::frontend::clang::Cursor;
use crate::frontend::syntax::Node;
use clang_sys::*;
use std::ops::Range;

/// The library throws only its own classes.
fn catches_from_library(handler: &Node<'_>) -> bool {
    let caught = handler.children.iter().find(|child| child.kind == CXCursor_VarDecl);
    caught.is_none_or(|it| {
        names::library_name(it.ty().without_reference()).is_some_and(|it| it.starts_with("std::"))
    })
}

/// As bytes of the function's file. A `try` around the whole body also covers member initialisers.
pub fn catching_ranges(function: &Node<'_>) -> Vec<Range<u32>> {
    let is_body =
        |block: Cursor<'_>| function.children.iter().any(|child| child.cursor.extent() == block.extent());
    let mut found = Vec::new();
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
