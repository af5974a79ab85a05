//! What is looked up before a loop, for each iteration in turn. The loop runs in parallel only if all of it holds.

use super::expression::Expression;
use crate::ir::Quote;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inspection {
    pub sweep: Sweep,
    /// That no iteration takes a path which fails or prints, in the order of the body.
    pub untaken: Vec<Check>,
    pub separations: Vec<Separation>,
    /// It only shows that no `assert` fails, so a build with `NDEBUG` skips it.
    pub is_for_assertions: bool,
}

/// How the iterations are gone through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sweep {
    /// By the loop's own header.
    Header { init: Quote, test: Quote, step: Quote },
    /// By [`Expression::Counter`] 0, as long as this holds.
    Counted(Expression),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    Holds(Expression),
    /// For an inner loop, which has the next counter and runs while all the tests hold.
    Each {
        tests: Vec<Expression>,
        inside: Vec<Check>,
    },
}

/// That each iteration has its own part of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Separation {
    /// An iteration touches the object only if all of these hold.
    pub when: Vec<Expression>,
    /// What makes its part safe to compute. The inspection fails without.
    pub provided: Vec<Expression>,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// No two iterations may have the same number.
    Numbered(Expression),
    /// Each must start where the one before has ended, or later.
    Between { start: Expression, end: Expression },
}
