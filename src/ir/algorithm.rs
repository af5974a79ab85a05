//! A call of a standard algorithm that is lowered to the loop which it runs.

use serde::{Deserialize, Serialize};

/// The start and the end of an argument's text.
pub type Argument = [u32; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AlgorithmName {
    ForEach,
    Transform,
    Generate,
    Accumulate,
    InnerProduct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Algorithm {
    pub name: AlgorithmName,
    pub first: Argument,
    pub last: Argument,
    /// The start of a second range that it reads.
    pub second: Option<Argument>,
    pub output: Option<Argument>,
    /// With this the loop is an expression, whose value is that of its [`TOTAL`].
    pub initial: Option<Argument>,
    pub operation: Option<Argument>,
    /// Each iteration can make its own operation: a function's name, which a compiler then inlines, or a lambda that
    /// copies nothing, which then sees a thread's private variables.
    pub is_made_each_time: bool,
}

/// The name of the hidden variable that an algorithm accumulates in.
pub const TOTAL: &str = "total";

impl AlgorithmName {
    pub const ALL: [Self; 5] =
        [Self::ForEach, Self::Transform, Self::Generate, Self::Accumulate, Self::InnerProduct];

    pub fn text(self) -> &'static str {
        match self {
            Self::ForEach => "for_each",
            Self::Transform => "transform",
            Self::Generate => "generate",
            Self::Accumulate => "accumulate",
            Self::InnerProduct => "inner_product",
        }
    }
}
