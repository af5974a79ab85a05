//! A place in a source file, as reports and edits name it.

use crate::ir::{Program, Span};
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Absolute.
    pub file: PathBuf,
    pub bytes: Range<usize>,
    pub line: u32,
    pub column: u32,
}

pub fn locate(program: &Program, span: Span) -> Location {
    let (line, column) = program[span.file].line_and_column(span.start);
    Location { file: program[span.file].path.clone(), bytes: span.range(), line, column }
}
