//! Statements, and the expressions in them.

mod expr;

pub use expr::*;

use super::{Algorithm, Span, VarId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stmt {
    pub kind: StmtKind,
    /// Includes the closing `;` or `}`.
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StmtKind {
    /// Also the empty statement, and a declaration of several variables.
    Block(Vec<Stmt>),
    Expr(Expr),
    /// Begins the life of an automatic variable, then runs its initialisers: an `Assign` to it, or
    /// a constructor call on its address.
    Declare(VarId, Vec<Expr>),
    /// A destructor call that is due when the enclosing scope ends, listed where the object is made.
    /// In a `Sequence` it is a temporary's, due at some point before the statement's scope ends.
    Deferred(Expr),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    Loop(Box<Loop>),
    Switch(Expr, Box<Stmt>),
    /// A `case` label, or `default` with `None`; a range of values is inclusive. Like `Label`, it
    /// stands on its own in its block, before the statement that it labels.
    Case(Option<(i128, i128)>),
    Label(String),
    Goto(String),
    Break,
    Continue,
    Return(Option<Expr>),
    /// A pragma and the statement after it; a stand-alone one, such as `omp barrier`, has an empty
    /// block. Only `omp`, `neuromp`, SPar's attributes and pragmas that must touch their loop (`GCC ivdep`,
    /// `GCC unroll`, `clang loop`, `unroll`) are kept.
    Pragma(Pragma, Box<Stmt>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pragma {
    /// The words after `#pragma`, on one line, without comments: `omp parallel for private(i)`.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoopKind {
    For,
    While,
    Do,
    /// Lowered to a `for` over a hidden index, with the user's variable declared first in the body.
    /// `contiguous` is false for a list, map or other range whose iterators are no plain addresses.
    Range {
        contiguous: bool,
    },
    /// Lowered like a range-for. Its span is that of the statement, or of the call if that has a value.
    Algorithm(Algorithm),
    /// Stands for effects that may happen any number of times, as in a library's code. No text has it.
    Implied,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loop {
    pub kind: LoopKind,
    /// From the keyword to the closing `;` or `}`.
    pub span: Span,
    /// The keyword, parentheses and semicolons of the header are written in the file, and the span
    /// is exactly this statement. False for a loop that a macro makes.
    pub verbatim: bool,
    pub init: Option<Stmt>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    /// Its span is that of the body as written.
    pub body: Stmt,
}

impl Loop {
    pub fn algorithm(&self) -> Option<Algorithm> {
        if let LoopKind::Algorithm(algorithm) = self.kind { Some(algorithm) } else { None }
    }

    pub fn is_an_expression(&self) -> bool {
        self.algorithm().is_some_and(|it| it.initial.is_some())
    }
}
