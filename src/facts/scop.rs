//! An affine loop nest, or static control part, as plain data. Conditions are in isl's notation, over
//! indices `i0, i1, ..` by depth and parameters `p0, p1, ..`.

use super::affine::Sum;
use crate::ir::{Quote, Type};
use std::collections::BTreeSet;
use std::ops::Range;

/// Why a nest cannot be restructured: the end of a sentence about it.
pub type Unsuited = &'static str;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scop {
    pub parameters: Vec<Parameter>,
    pub loops: Vec<Counter>,
    pub arrays: Vec<Array>,
    /// In source order.
    pub statements: Vec<Statement>,
    pub temporaries: Vec<Temporary>,
    /// Conditions under which the description is wrong, as when an unsigned bound wraps around.
    pub hazards: Vec<Hazard>,
    pub assumptions: BTreeSet<Assumption>,
    /// Pairs of arrays that it takes to lie apart, without proof.
    pub overlaps: BTreeSet<(usize, usize)>,
    /// Every variable that the nest uses, through macros too.
    pub names: BTreeSet<String>,
}

/// A value that the nest does not change, and that can be read before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    Value(Quote),
    Negation(Quote),
    /// The length of what this many subscripts give of an array.
    RowLength {
        array: Quote,
        depth: usize,
    },
}

/// The description takes `whole` to be `name + offset`. A macro that lacks its parentheses could make them differ.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumption {
    pub whole: Quote,
    pub name: Quote,
    pub offset: i32,
}

/// A loop's index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    pub name: String,
    pub ty: Type,
    pub quoted_type: Quote,
    pub descending: bool,
}

/// A scalar is an array with no subscripts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// `None` where a macro hides it.
    pub name: Option<Quote>,
    /// For each subscript after the first, the parameter that it must stay below. `None` where each
    /// row is an allocation of its own, or nothing rests on it.
    pub extents: Vec<Option<usize>>,
    /// The parameters that, with the size of `name[0]`, multiply the first subscript.
    pub row_factors: Vec<usize>,
}

/// Any piece of code without a loop in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub code: Quote,
    /// The code is the `name = value` of a declaration, with no semicolon.
    pub is_initializer: bool,
    /// Where it only adds, subtracts, multiplies and divides numbers of one real type, their size. It then means the
    /// same for vectors of them.
    pub lane_bytes: Option<u64>,
    /// Declarations of constants that the code needs.
    pub bindings: Vec<Quote>,
    /// The depths of indices that it uses through a macro.
    pub hidden_indices: Vec<usize>,
    /// The loops around it, outermost first.
    pub loops: Vec<usize>,
    pub domain: String,
    pub accesses: Vec<Access>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub array: usize,
    pub subscripts: Vec<Sum>,
    pub read: bool,
    pub write: bool,
    /// It happens at most when this holds.
    pub condition: String,
    /// It happens whenever the statement runs.
    pub certain: bool,
    /// For a number that a variable could stand in for, if it names nothing that the statement declares.
    pub spelling: Option<Spelling>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelling {
    /// In the statement's code.
    pub bytes: Range<usize>,
    /// Each index in those bytes, with its depth.
    pub indices: Vec<(Range<usize>, usize)>,
}

/// A scalar that each iteration of some loop writes before reading it, and nothing reads later.
/// Its accesses are subscripted by the indices down to that loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Temporary {
    pub array: usize,
    pub name: String,
    /// `None` for a variable that is declared before the nest.
    pub quoted_type: Option<Quote>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    /// How many indices the condition may name.
    pub depth: usize,
    pub condition: String,
}

impl Scop {
    /// It has several outermost loops.
    pub fn is_sequence(&self) -> bool {
        self.statements.windows(2).any(|pair| pair[0].loops.first() != pair[1].loops.first())
    }

    /// No loop of it is inside another.
    pub fn is_flat(&self) -> bool {
        self.statements.iter().all(|statement| statement.loops.len() == 1)
    }

    pub fn is_written(&self, array: usize) -> bool {
        self.accesses(array).any(|(_, access)| access.write)
    }

    /// Each with the number of its statement.
    pub fn accesses(&self, array: usize) -> impl Iterator<Item = (usize, &Access)> {
        let all = self.statements.iter().enumerate();
        all.flat_map(|(at, statement)| statement.accesses.iter().map(move |access| (at, access)))
            .filter(move |(_, access)| access.array == array)
    }
}
