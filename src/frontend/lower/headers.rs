//! The parts in the parentheses of `for`, `while`, `if` and `switch`.

use crate::frontend::syntax::Node;
use clang_sys::*;

/// The words of `keyword ( a ; b ; c )`, split at the header's own semicolons.
pub fn header_parts<'w>(words: &'w [&'w [u8]]) -> Vec<&'w [&'w [u8]]> {
    let open = words.iter().position(|&word| word == b"(").map_or(0, |open| open + 1);
    let inside = words.get(open..words.len().saturating_sub(1)).unwrap_or_default();
    let mut depth = 0;
    let is_separator = |word: &&[u8]| {
        match *word {
            b"(" | b"{" | b"[" => depth += 1,
            b")" | b"}" | b"]" => depth -= 1,
            _ => {}
        }
        depth == 0 && *word == b";"
    };
    inside.split(is_separator).collect()
}

/// libclang lists a condition's variable first, even before an init-statement.
pub fn split_condition_variable<'n, 'u>(children: &'n [Node<'u>]) -> (Option<&'n Node<'u>>, &'n [Node<'u>]) {
    match children {
        [first, rest @ ..] if first.kind == CXCursor_VarDecl => (Some(first), rest),
        _ => (None, children),
    }
}
