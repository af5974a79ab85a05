//! Loops whose iterations may be skipped.

use super::expression::Expression;
use super::location::Location;
use crate::ir::{BinaryOp, Quote, Type};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skippable {
    pub progression: Progression,
    /// These can be scaled up by the share of iterations that ran.
    pub sums: Vec<Rescaled>,
    /// Places that a skipped iteration must take from its neighbour, as text over the index.
    pub filled: Vec<Quote>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rescaled {
    pub place: Quote,
    /// Its type, or that of its elements.
    pub element: Type,
    pub is_array: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progression {
    pub index: String,
    /// The init, if it declares the index.
    pub declaration: Option<Quote>,
    pub start: Quote,
    /// As in `index < bound`.
    pub comparison: BinaryOp,
    pub bound: Quote,
    /// What each iteration adds, with its sign, as a `long`.
    pub step: Expression,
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
