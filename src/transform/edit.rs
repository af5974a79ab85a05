//! Byte-range edits of a source file.

use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Absolute.
    pub file: PathBuf,
    /// Empty for an insertion.
    pub bytes: Range<usize>,
    pub text: Vec<u8>,
}
