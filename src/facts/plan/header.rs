//! How a loop's header is written under a directive.

use crate::facts::expression::Expression;
use crate::ir::{Algorithm, BinaryOp, Quote, Type};
use std::ops::Range;

/// A plain `for` header that moves an integer by one, in the parts from which another can be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitHeader {
    pub bytes: Range<usize>,
    pub index: String,
    pub index_type: Quote,
    pub declares_index: bool,
    pub start: Expression,
    pub test: BinaryOp,
    pub bound: Expression,
    pub rises: bool,
}

impl UnitHeader {
    /// In the body, whether this iteration is the last.
    pub fn is_last(&self) -> Expression {
        let to_the_bound = match self.test {
            BinaryOp::Lt => 1,
            BinaryOp::Gt => -1,
            _ => 0,
        };
        Expression::name(&self.index).plus(to_the_bound).binary(BinaryOp::Eq, self.bound.clone())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub form: HeaderForm,
    /// An init that must run before the loop, as a statement; `entry` is tested after it.
    pub hoisted: Option<Quote>,
    /// What is left of the loop when it runs no iteration.
    pub idle: Option<Quote>,
    /// The body as written.
    pub body: Range<usize>,
    /// The body's last statement, when the new header does its work.
    pub absorbed: Option<Range<usize>>,
    /// About how often it runs.
    pub trips: Option<Expression>,
    /// That it runs at all, where GCC's count could otherwise overflow or be cut short.
    pub not_empty: Option<Expression>,
    pub numbering: Option<Numbering>,
    pub schedules: Schedules,
    /// It stands between braces, so that no `else` can belong to an `if` around it.
    pub in_block: bool,
}

impl Header {
    pub fn is_tallied(&self) -> bool {
        matches!(self.form, HeaderForm::Tallied { .. })
    }
}

/// The schedules that both compilers get right for a header. Each allows less than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Schedules {
    #[default]
    Any,
    /// GCC's next chunk may lie past the end of the index's type.
    NoRoundRobin,
    /// Clang's `guided` runs nothing from 2^31 iterations on.
    BlocksOrDynamic,
    /// GCC loses the sign of the step for a falling `unsigned`, and a chunk may not fit a narrow index.
    Blocks,
}

/// How the number of an iteration follows from the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbering {
    pub index: String,
    /// `None` where the index starts from its value.
    pub start: Option<Expression>,
    /// Towards the bound; `None` for one.
    pub step: Option<Expression>,
    pub rises: bool,
    /// A difference of two indices may overflow their type, but not `long`.
    pub is_narrow: bool,
}

/// A variable that grows by the same amount in every iteration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Running {
    pub name: String,
    /// In elements, for a pointer.
    pub step: Expression,
    pub ty: Type,
    pub live: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum HeaderForm {
    /// OpenMP takes it as it is.
    #[default]
    Canonical,
    /// To be written as `for (init; test; step)`. With no `init` the index starts from its value.
    Counted { index: String, init: Option<Quote>, test: Expression, step: Quote, other_steps: Vec<Quote> },
    /// To be walked once to gather the nodes.
    List { cursor: String, test: Quote, step: Quote },
    /// To be run once without its body, which counts its iterations. All that it steps is among the `linear` variables.
    Tallied {
        test: Quote,
        /// The variable that the test itself steps, and how.
        effect: Option<(String, Quote)>,
    },
    /// To be spelled out as a loop over an index.
    Algorithm(Algorithm),
}
