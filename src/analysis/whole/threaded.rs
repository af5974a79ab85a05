//! The code that a directive would hand to other threads.

use crate::ir::{Loop, Node, Span};
use itertools::Either;

#[derive(Clone, Copy)]
pub enum Threaded<'p> {
    Loop(&'p Loop),
    /// A call or a statement.
    Once(Node<'p>),
}

impl<'p> Threaded<'p> {
    pub fn span(self) -> Span {
        match self {
            Self::Loop(looped) => looped.span,
            Self::Once(Node::Stmt(stmt)) => stmt.span,
            Self::Once(Node::Expr(expr)) => expr.span,
        }
    }

    pub fn parts(self) -> impl Iterator<Item = Node<'p>> {
        match self {
            Self::Loop(looped) => Either::Left(looped.repeated()),
            Self::Once(node) => Either::Right(std::iter::once(node)),
        }
    }
}
