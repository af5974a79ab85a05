//! Calls that can run at once: the branches of a recursion, and heavy calls in a row. Ranges are bytes of the file
//! that they stand in.

use super::expression::Expression;
use super::location::Location;
use super::plan::Plan;
use super::streamed::Stream;
use crate::ir::{Heading, Naming, Quote};
use std::ops::Range;

/// What a place in the program is, and so how a probe or an edit stands around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Loop,
    /// The call of an algorithm that has a value, so that an edit of it is an expression too.
    Algorithm,
    /// The outermost call of a recursive function.
    Recursion,
    /// Statements with heavy calls. Their declarations stay in scope.
    Calls,
}

impl Construct {
    pub fn is_a_loop(self) -> bool {
        matches!(self, Self::Loop | Self::Algorithm)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Loop | Self::Algorithm => "loop",
            Self::Recursion => "recursion",
            Self::Calls => "row of calls",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tasks {
    Recursion { function: Box<Recursion>, name: Range<usize>, declaration: Option<usize> },
    Sections { siblings: Siblings, needs_main_stack: bool },
    Stream(Stream),
}

impl Tasks {
    pub fn recursion(&self) -> Option<&Recursion> {
        match self {
            Self::Recursion { function, .. } => Some(function),
            Self::Sections { .. } | Self::Stream(_) => None,
        }
    }
}

/// A function that calls itself. A copy of it makes tasks for the first levels, and leaves the rest to the original.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recursion {
    pub name: String,
    pub definition: Location,
    pub heading: Heading,
    /// Just after the brace that opens its body.
    pub body: usize,
    pub parameters: Vec<String>,
    pub has_a_result: bool,
    pub is_a_method: bool,
    /// For a method that is defined outside its class, its declaration inside.
    pub in_class: Option<(Location, Naming)>,
    /// Some call comes before its definition, or from another file.
    pub is_declared_elsewhere: bool,
    /// Each of its own calls that can be renamed.
    pub calls: Vec<Naming>,
    /// What must hold at the start of a call for it to make tasks.
    pub guard: Vec<Expression>,
    pub siblings: Vec<Siblings>,
    pub loops: Vec<TaskLoop>,
    pub counters: Vec<Counter>,
}

/// Statements in a row, whose calls can run at once and before the rest of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Siblings {
    pub bytes: Range<usize>,
    /// It is the one statement of a branch.
    pub needs_braces: bool,
    pub branches: Vec<Branch>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub callee: String,
    pub call: Range<usize>,
    /// The statement, where it is nothing but the call and at most its condition or the variable that takes the result.
    pub whole: Option<Range<usize>>,
    pub is_used: bool,
    /// The name of the result's type, where that is sure.
    pub result: Option<Quote>,
    /// A test, and the answer under which the call is made.
    pub condition: Option<(Range<usize>, bool)>,
}

/// A loop of recursive calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskLoop {
    pub location: Location,
    pub plan: Plan,
    pub board: Option<Board>,
}

/// An array in which each level of a search writes one more element. Each branch gets a copy of those so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Board {
    pub name: String,
    pub depth: String,
    pub length: Expression,
}

/// A static integer that the function only adds to. Each thread counts for itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    pub name: String,
    pub uses: Vec<Range<usize>>,
}
