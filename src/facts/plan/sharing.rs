//! What each thread has for itself.

use crate::facts::expression::Expression;
use crate::ir::Quote;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Static work space that callees name, so that only a directive at its declaration can give each thread its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadPrivate {
    pub name: String,
    /// From its name to the end of the line on which its declaration ends.
    pub declaration: Range<usize>,
}

/// Work space that no clause can name. A local stands in for it, and it gets what the last iteration leaves there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CopiedVector {
    pub vector: Quote,
    pub places: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sharing {
    Shared,
    Private,
    Firstprivate,
    Lastprivate,
    /// Both `firstprivate` and `lastprivate`.
    FirstAndLastprivate,
    /// A `reduction` clause, with copies on the threads' stacks.
    Reduction,
    /// A reduction with copies on the heap.
    HeapCopies,
    Atomic,
}

impl Sharing {
    pub fn keeps_last(self) -> bool {
        matches!(self, Self::Lastprivate | Self::FirstAndLastprivate)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedVariable {
    pub name: String,
    /// The default first.
    pub options: Vec<Sharing>,
}

/// A pointer to work space, which each thread allocates for itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub name: String,
    pub allocation: Allocation,
    /// It is among the plan's `thread_private` variables.
    pub is_thread_private: bool,
    /// Where the loop names it, if it is a member. A local then stands in for it.
    pub member: Option<Vec<Range<usize>>>,
    /// A test for the last iteration, which works in the program's own memory where later code may read that.
    pub is_last: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allocation {
    /// What the function assigns to the pointer.
    Written(Quote),
    /// The greatest of these is enough.
    Bytes(Vec<Expression>),
}
