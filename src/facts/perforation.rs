//! Loops whose iterations may be skipped.

use super::location::Location;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skippable {
    pub progression: Progression,
    /// These can be scaled up by the share of iterations that ran.
    pub sums: Vec<Rescaled>,
    /// Places that a skipped iteration must take from its neighbour, as text over the index.
    pub filled: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rescaled {
    pub text: String,
    /// The name of its type, or of its elements' type.
    pub element: String,
    pub is_integer: bool,
    pub is_array: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progression {
    pub index: String,
    /// The init, if it declares the index.
    pub declaration: Option<String>,
    pub start: String,
    /// As in `index < bound`.
    pub comparison: &'static str,
    pub bound: String,
    /// What each iteration adds, with its sign, as a `long`.
    pub step: String,
    pub rises: bool,
    pub is_pointer: bool,
    pub body: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct ApproxDirective {
    pub location: Location,
    /// Each word after `omp`, with the text in its parentheses.
    pub parts: Vec<(String, String)>,
    pub target: Result<ApproxLoop, String>,
}

#[derive(Clone, Debug)]
pub struct ApproxLoop {
    pub bytes: Range<usize>,
    pub progression: Progression,
    /// The body of the innermost loop that `collapse` takes in; else the loop's own.
    pub innermost_body: Range<usize>,
}
