//! Allocation functions that the program replaces. The libraries call them out of sight, and they need not
//! be thread-safe.

use crate::ir::{Function, Program, Span};

#[derive(Clone, Copy, Default)]
pub struct OwnHeap {
    /// `malloc` or one of its family, which `operator new` and the OpenMP runtime call too.
    pub malloc: Option<Span>,
    /// The global `operator new` or `operator delete`.
    pub new: Option<Span>,
}

impl OwnHeap {
    pub(super) fn of(program: &Program) -> Self {
        let find = |replaces: &dyn Fn(&Function) -> bool| {
            program.functions.iter().find(|it| it.external_linkage && replaces(it)).map(|it| it.span)
        };
        let replaces_malloc = |function: &Function| {
            let first = function.parameters.first().map(|&it| &program[it]);
            first.is_some_and(|first| match function.name.trim_start_matches("__wrap_") {
                "malloc" | "calloc" | "aligned_alloc" | "memalign" | "valloc" => first.ty.is_integer(),
                "free" | "realloc" | "posix_memalign" => first.type_name.starts_with("void *"),
                _ => false,
            })
        };
        let replaces_new = |function: &Function| {
            ["operator new", "operator delete"].iter().any(|it| function.name.starts_with(it))
        };
        Self { malloc: find(&replaces_malloc), new: find(&replaces_new) }
    }

    pub fn serves_cpp(self) -> bool {
        self.malloc.or(self.new).is_some()
    }
}
