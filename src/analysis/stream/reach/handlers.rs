//! What the handlers of a `try` are sure to take.

use crate::ir::{Program, Stmt, StmtKind};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Caught {
    Nothing,
    /// Each `std::exception`, and so all that the standard library makes.
    Standard,
    Everything,
}

impl Caught {
    pub fn by(program: &Program, handlers: &[Stmt]) -> Self {
        handlers.iter().map(|handler| Self::by_one(program, handler)).max().unwrap_or(Self::Nothing)
    }

    fn by_one(program: &Program, handler: &Stmt) -> Self {
        match handler_parts(handler).first().map(|first| &first.kind) {
            Some(&StmtKind::Declare(id, _)) if program[id].makeup.standard_class() == "exception" => {
                Self::Standard
            }
            Some(StmtKind::Block(_)) => Self::Everything,
            _ => Self::Nothing,
        }
    }
}

/// Its variable, unless it takes `...`, and its block. The marker before them names all that its `try` does.
pub fn handler_parts(handler: &Stmt) -> &[Stmt] {
    if let StmtKind::If(_, branch, _) = &handler.kind
        && let StmtKind::Block(parts) = &branch.kind
    {
        return parts.get(1..).unwrap_or_default();
    }
    std::slice::from_ref(handler)
}
