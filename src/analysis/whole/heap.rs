//! Allocation functions that the program replaces. The libraries call them out of sight, and they need not
//! be thread-safe.

use crate::ir::{Program, Replaced, Span};

#[derive(Clone, Copy, Default)]
pub struct OwnHeap {
    /// `malloc` or one of its family, which `operator new` and the OpenMP runtime call too.
    pub malloc: Option<Span>,
    /// The global `operator new` or `operator delete`.
    pub new: Option<Span>,
}

impl OwnHeap {
    pub(super) fn of(program: &Program) -> Self {
        let find = |kind| program.functions.iter().find(|it| it.replaces == Some(kind)).map(|it| it.span);
        Self { malloc: find(Replaced::Malloc), new: find(Replaced::New) }
    }

    pub fn serves_cpp(self) -> bool {
        self.malloc.or(self.new).is_some()
    }
}
