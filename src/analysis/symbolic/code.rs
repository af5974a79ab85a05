//! The code that is executed.

use crate::ir::{Loop, Node, Span, Stmt};
use itertools::Either;

#[derive(Clone, Copy)]
pub enum Code<'p> {
    Loop(&'p Loop),
    /// A block that runs once, such as a function's body. It counts as a loop of one iteration.
    Block(&'p Stmt),
}

impl<'p> Code<'p> {
    pub fn as_loop(self) -> Option<&'p Loop> {
        match self {
            Self::Loop(looped) => Some(looped),
            Self::Block(_) => None,
        }
    }

    pub fn span(self) -> Span {
        match self {
            Self::Loop(looped) => looped.span,
            Self::Block(block) => block.span,
        }
    }

    pub fn body(self) -> &'p Stmt {
        match self {
            Self::Loop(looped) => &looped.body,
            Self::Block(block) => block,
        }
    }

    /// The parts that run in every iteration.
    pub fn repeated(self) -> impl Iterator<Item = Node<'p>> {
        match self {
            Self::Loop(looped) => Either::Left(looped.repeated()),
            Self::Block(block) => Either::Right(std::iter::once(Node::Stmt(block))),
        }
    }

    /// Whether this place is surely in a loop's body. All that a macro writes has one place.
    pub fn has_in_its_body(self, span: Span) -> bool {
        self.as_loop().is_some_and(|looped| looped.verbatim && looped.body.span.contains(span))
    }
}
