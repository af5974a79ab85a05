//! Small changes that a loop needs in the code that it reaches, in any file. Each is right for all other callers too.

use crate::ir::Type;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retouch {
    /// Absolute.
    pub file: PathBuf,
    pub bytes: Range<usize>,
    pub kind: RetouchKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetouchKind {
    /// A call that draws a number of this type, which then comes from the iteration's own stream.
    Draw(Type),
    /// The name in a call of `lgamma` for this type.
    LogGamma(Type),
    /// A branch that exits for lack of memory, which only one thread may enter.
    Exhaustion,
}
