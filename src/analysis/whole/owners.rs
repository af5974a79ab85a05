//! Which smart pointers are known to point at an allocation of their own.

use crate::ir::{Expr, ExprKind, Mark, Ownership, Program};

#[derive(Clone, Copy)]
pub struct Owners {
    /// A `std::shared_ptr` can also be given a deleter that does nothing, or a part of another object.
    shared_ones_own: bool,
}

impl Owners {
    pub fn new(program: &Program, closed: bool) -> Self {
        Self { shared_ones_own: closed && !program.has_mark(Mark::BorrowingPointer) }
    }

    /// For the place of such a pointer.
    pub fn of(self, place: &Expr) -> Option<Ownership> {
        let ExprKind::Field(_, field) = &place.kind else { return None };
        field
            .ownership
            .filter(|&it| it == Ownership::Unique || it == Ownership::Shared && self.shared_ones_own)
    }
}
