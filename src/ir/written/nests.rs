//! The pieces of a nest that a restructured one copies. The tree has neither macros nor typedefs, and the
//! copy must keep both.

use super::Quote;
use crate::ir::{Expr, Program, Span, Stmt, StmtKind, Variable, is_identifier, words};
use itertools::Itertools;
use std::ops::Range;

/// How an integer that the front end has folded is written.
pub enum WrittenConstant {
    /// With literals alone.
    Number,
    /// As in `N - 1`.
    Offset {
        whole: Quote,
        name: Quote,
        offset: i32,
    },
    Other(Quote),
}

impl Program {
    pub fn written_constant(&self, constant: &Expr) -> Option<WrittenConstant> {
        let text = self.text(constant.span).filter(|_| constant.verbatim)?;
        if words(text).all(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
            return Some(WrittenConstant::Number);
        }
        let bare = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text);
        let parts = bare.find(['+', '-']).map(|at| (bare[..at].trim(), bare[at..].replace(' ', "").parse()));
        Some(match parts {
            Some((name, Ok(offset))) if is_identifier(name) => {
                WrittenConstant::Offset { whole: Quote::loose(bare), name: Quote::loose(name), offset }
            }
            _ => WrittenConstant::Other(Quote::loose(text)),
        })
    }

    /// No macro or named constant has a part in the step.
    pub fn steps_by_a_literal(&self, step: &Expr, index: &Variable) -> bool {
        let is_plain = |word: &str| word == index.name || word.parse::<u32>().is_ok();
        self.text(step.span).is_some_and(|text| words(text).all(is_plain))
    }

    /// A block that stands for a declaration of several names or none, or for a macro.
    pub fn is_unbraced_list(&self, stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::Block(_))
            && !matches!(self[stmt.span.file].bytes.get(stmt.span.start as usize), Some(b'{' | b';'))
    }

    /// The type before the only name of a declaration, without `const`, if it can declare others.
    pub fn quote_written_type(&self, declaration: &Stmt, variable: &Variable) -> Option<Quote> {
        let text = self.text(Span { end: variable.span.start, ..declaration.span })?;
        let is_plain =
            words(text).all(|word| !matches!(word, "auto" | "__auto_type" | "register" | "constexpr"));
        is_plain.then(|| Quote::loose(&text.split_whitespace().filter(|&word| word != "const").join(" ")))
    }

    /// The bytes of `name = value` in a declaration, if it is written so.
    pub fn initializer_as_assignment(&self, variable: &Variable, value: &Expr) -> Option<Span> {
        let between = self.text(Span { start: variable.span.end, end: value.span.start, ..variable.span })?;
        (value.verbatim && between.trim() == "=").then_some(Span { start: variable.span.start, ..value.span })
    }
}

impl Program {
    /// What stands before the last subscript of an element, with its bytes.
    pub fn subscripted(&self, element: &Expr) -> Option<(Range<usize>, Quote)> {
        let text = self
            .text(element.span)
            .filter(|it| element.verbatim && it.ends_with(']') && !it.contains(['\n', '"', '\'']))?;
        let mut depth = 0;
        let length = text.rfind(|it| {
            depth += i32::from(it == ']') - i32::from(it == '[');
            depth == 0
        })?;
        let start = element.span.start as usize;
        Some((start..start + length, Quote::name(&text[..length]))).filter(|_| length > 0)
    }
}
