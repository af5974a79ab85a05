//! The parts of a loop that keep their order: wavefronts, ordered statements and exits.

use super::header::UnitHeader;
use crate::ir::{Quote, Type};
use std::ops::Range;

/// The loop and the one that its body ends with, cut into tiles. Each tile runs after those above it and to its left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wavefront {
    pub rows: UnitHeader,
    pub columns: UnitHeader,
    /// Statements before the inner loop that only a row's first tile runs. Each tile repeats the others.
    pub row_starts: Vec<Range<usize>>,
}

/// Statements of the body that the iterations run in their order. It leaves no choice of a schedule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrderedPart {
    pub bytes: Range<usize>,
    pub needs_braces: bool,
    /// It stands between braces.
    pub in_block: bool,
    pub early: Option<EarlyCall>,
    pub head: Option<Head>,
    pub split: Option<Split>,
}

/// For an ordered part that ends the body. It can be a loop of its own, which follows the rest block by block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    pub header: UnitHeader,
    /// The numbers that the part needs from the rest.
    pub handed_on: Vec<HandedOn>,
    /// Of a block, so that those fit on the stack.
    pub iterations: u64,
    /// The iterations are too light to take turns instead.
    pub is_needed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HandedOn {
    pub name: String,
    pub ty: Quote,
    /// Where the body declares it, whether it is `const`.
    pub declared_const: Option<bool>,
    /// An array of them would run a constructor that the original does not.
    pub has_a_constructor: bool,
}

/// For an ordered part that the body starts with. A thread takes the next index and runs the part under one lock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub header: UnitHeader,
    /// The statements of the part that declare variables, which the rest of the body needs too.
    pub declarations: Vec<(Range<usize>, Vec<Declared>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    pub ty: Quote,
    pub is_array: bool,
    pub value: Option<Range<usize>>,
}

/// A call in an ordered part whose value is computed before the iteration's turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EarlyCall {
    pub bytes: Range<usize>,
    pub ty: Type,
    /// A reference binds to the value, so a variable in its place might choose another overload.
    pub is_bound: bool,
}

impl OrderedPart {
    pub fn holds(&self, code: &Range<usize>) -> bool {
        let is_within = |outer: &Range<usize>| outer.start <= code.start && code.end <= outer.end;
        is_within(&self.bytes) && !self.early.as_ref().is_some_and(|call| is_within(&call.bytes))
    }
}

/// Branches that end the loop. An iteration that comes to one leaves a note, and the first is run after the loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exits {
    pub header: UnitHeader,
    /// The loop runs in growing blocks, so that it stops soon after a note.
    pub in_blocks: bool,
    pub branches: Vec<Exit>,
    /// The index, and the other variables of an iteration that the branches read.
    pub inputs: Vec<ExitInput>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    pub bytes: Range<usize>,
    /// Its statements, without braces and without a last `break`.
    pub statements: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExitInput {
    pub name: String,
    pub ty: Quote,
    /// It has no name outside the loop.
    pub is_inner: bool,
    /// The positions of the branches that need it.
    pub branches: Vec<usize>,
}

impl Exits {
    pub fn hold(&self, byte: u32) -> bool {
        self.branches.iter().any(|it| it.bytes.contains(&(byte as usize)))
    }
}
