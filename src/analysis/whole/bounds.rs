//! The bytes that a function keeps to in the objects that it touches, in terms of its parameters.

use super::Whole;
use super::effects::{Root, Touch};
use crate::ir::FuncId;
use std::ops::Range;

/// A sum of terms, each a coefficient times the integer parameters at some positions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound(pub Vec<(Vec<usize>, i128)>);

/// Counted from where an argument points, or from the start of a variable. Any of them may be empty.
#[derive(Clone, Debug)]
pub struct TouchedRanges {
    pub root: Root,
    /// They count from the first element of the container there.
    pub in_storage: bool,
    pub write: bool,
    pub ranges: Vec<Range<Bound>>,
}

impl Whole<'_> {
    /// `None` where the touch may be anywhere in its object.
    pub fn touched_ranges(&self, function: FuncId, touch: &Touch) -> Option<&[Range<Bound>]> {
        let mut known = self.touched_ranges[function.0 as usize].get()?.iter();
        known
            .find(|it| it.root == touch.root && it.write == touch.write && it.in_storage == touch.in_storage)
            .map(|it| it.ranges.as_slice())
    }

    /// Only the first call for a function counts.
    pub fn set_touched_ranges(&self, function: FuncId, ranges: Vec<TouchedRanges>) {
        self.touched_ranges[function.0 as usize].get_or_init(|| ranges);
    }
}
