//! What the threads' results are merged into: reductions, winners and lists.

use super::sharing::Sharing;
use crate::facts::expression::Expression;
use crate::facts::operator::Operator;
use crate::ir::{Quote, Type};
use std::ops::Range;

/// A list that iterations append to. Each thread fills one of its own, and those are joined in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Collection {
    /// With the places where the calls of `push_back` name it.
    Vector { vector: Quote, places: Vec<Range<usize>> },
    /// It is filled by `array[count++] = value`, in one statement or two.
    Array { array: Quote, count: Quote, appends: Vec<Append> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Append {
    pub statements: Range<usize>,
    pub value: Range<usize>,
}

/// A scalar that a clause must name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub place: Quote,
    pub ty: Type,
    /// Its type is a built-in one, not an enumeration or a class.
    pub built_in: bool,
    /// If it is no plain variable, a local must stand in for it.
    pub stand_in: Option<StandIn>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StandIn {
    /// Where the loop names the target.
    pub places: Vec<Range<usize>>,
    pub reach: Reach,
}

/// What may be done to a target in memory without knowing what the iterations did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It need not exist unless an iteration updates it.
    Nothing,
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fold {
    Scalar(Target, Operator),
    /// A real minimum or maximum that depends on the order, with the assignments that may take a NaN.
    Ordered(Target, Operator, Vec<Range<usize>>),
    /// Some iterations store this constant.
    Flag(Target, i128),
    Array(ArrayFold),
    /// A struct variable whose members, such as `.x`, are accumulators.
    Record {
        name: String,
        trivial: bool,
        members: Vec<(String, Type, Operator)>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayFold {
    pub name: String,
    pub element: Type,
    pub operator: Operator,
    /// The default first.
    pub options: Vec<Sharing>,
    /// Enough elements for a private copy.
    pub length: Option<Expression>,
    pub holder: Holder,
    /// Where the updates name it.
    pub places: Vec<Range<usize>>,
    /// Where each update's statement starts, in the loop or in a function of its file.
    pub updates: Vec<usize>,
    /// The element in each update, where a copy that grows can stand in for an array of unknown length. Else empty.
    pub elements: Vec<Range<usize>>,
}

/// What the name of an array of accumulators stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Array,
    Pointer,
    /// A thread copies it as a whole.
    Container,
}

/// Values stored together by the iteration that wins: the best by a key, or else the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Winner {
    pub stored: Vec<Target>,
    pub contest: Option<WinnerKey>,
    /// The assignments that mark a win.
    pub updates: Vec<Range<usize>>,
    pub order: Order,
    pub postponed: Vec<Postponed>,
}

/// An integer index, which tells the later of two iterations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    pub index: String,
    /// A type of 64 bits that holds its values.
    pub held_in: Type,
    pub rises: bool,
}

/// An assignment beside a win that might fault for a thread's own winners, and so runs once, for the last winner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Postponed {
    pub place: Range<usize>,
    /// The variables that it reads and the loop changes, with their types.
    pub inputs: Vec<(String, Quote)>,
    /// Its text, each piece with the input that follows it.
    pub pieces: Vec<(Quote, Option<usize>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WinnerKey {
    /// How the key is looked up from the stored indices; `None` when it is the first stored value.
    pub lookup: Option<Quote>,
    pub ty: Type,
    pub greatest: bool,
    /// The first of equal keys wins; else the last.
    pub first_wins: bool,
}
