//! A loop that has no SPar attributes, and works as a stream all the same. Ranges are bytes of its file.

use crate::ir::Quote;
use std::ops::Range;

/// Starts the note on a loop that reads its items, and is none.
pub const NO_STREAM: &str = "it cannot run as a stream: ";

pub fn why_no_stream(notes: &[String]) -> Option<&String> {
    notes.iter().find(|it| it.starts_with(NO_STREAM))
}

/// A thread carries one item through the whole body. Only its work runs beside that of other items; the source before it
/// and the sink after it are taken in turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    pub init: Option<Quote>,
    pub condition: Option<Quote>,
    pub step: Option<Quote>,
    pub body: Range<usize>,
    pub work: Range<usize>,
    /// The sink has a `continue`.
    pub sink_may_skip: bool,
    /// Older variables that each item has its own of.
    pub own: Vec<ItemVariable>,
    /// What the sink needs of an item, where another thread may run it later on a copy of that.
    pub parked: Option<Vec<ParkedVariable>>,
    /// Branches of the source that first wait for the items in flight.
    pub waits: Vec<Range<usize>>,
    /// In the source, each with a constant or no value.
    pub returns: Vec<Range<usize>>,
    /// An exception must wait for the earlier items before it ends the program.
    pub may_throw: bool,
    /// The source reads `cin`, which first flushes `cout`.
    pub flushes: bool,
    pub needs_main_stack: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemVariable {
    pub name: String,
    /// It starts with what the source has left there.
    pub is_copied: bool,
    pub is_array: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParkedVariable {
    pub name: String,
    pub is_array: bool,
}
