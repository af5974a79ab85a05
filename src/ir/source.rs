//! Source files as bytes, and positions in them.

use super::FileId;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;

#[derive(Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// Absolute, with links resolved.
    #[serde(with = "super::raw_path")]
    pub path: PathBuf,
    /// Exactly what was parsed. Empty for a system header.
    pub bytes: Vec<u8>,
    pub system: bool,
    line_starts: Vec<u32>,
}

impl SourceFile {
    pub fn new(path: PathBuf, bytes: Vec<u8>, system: bool) -> Self {
        let breaks = bytes.iter().enumerate().filter(|&(_, &byte)| byte == b'\n');
        let line_starts = std::iter::once(0).chain(breaks.map(|(at, _)| at as u32 + 1)).collect();
        Self { path, bytes, system, line_starts }
    }

    /// The line and byte column of an offset, both from 1.
    pub fn line_and_column(&self, offset: u32) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        (line as u32, offset - self.line_starts[line - 1] + 1)
    }
}

/// A byte range. Code from a macro's body has the range of the macro's invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}
