//! What a call to code outside the program does. The data is in `library_table`.

use super::Whole;
use super::library_table::{self, ARGUMENT_LIMIT};
use crate::ir::{Callee, Expr, ExprKind, Program, Stride, Type};
use rustc_hash::FxHashSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Library {
    /// The result depends only on the values of the arguments.
    Pure,
    Memory(MemoryUse),
    /// Returns a fresh object, and is thread-safe.
    Allocate,
    /// Ends the program abnormally.
    Aborts,
    Blocked(Block),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryUse {
    /// An argument may be listed twice, with two extents.
    pub arguments: Vec<ArgumentUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentUse {
    pub index: usize,
    pub read: bool,
    pub write: bool,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Exactly these bytes, surely accessed.
    Bytes(u64),
    /// Exactly as many bytes as this argument says.
    Argument(usize),
    /// Exactly as many bytes as lie between the first two arguments.
    Range,
    /// Anywhere in the object that the argument points into.
    Object,
    /// The library object at that address, and all the storage it owns.
    Container,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Block {
    Io,
    HiddenState,
    Exit,
    Unknown,
}

/// Where an outside function may put the pointers that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PointerFlow {
    /// Keeps none. A pointer result points into an argument's object.
    Borrows,
    /// Keeps none. A pointer result may also point at outside memory.
    Inspects,
    Allocates,
    Reallocates,
    /// `posix_memalign`.
    StoresAllocation,
    /// Copies what one argument points at to where another points.
    Copies {
        from: usize,
        to: usize,
    },
    Swaps,
    /// `strtol`: stores a pointer into its first argument's object through its second.
    StoresEnd,
    /// A method that may copy what its other arguments point at into container storage.
    Method {
        returns_this: bool,
    },
    Escapes,
}

/// The user code that a library template may run without the IR showing it, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hooks {
    None,
    /// Constructors, destructors and assignments of elements.
    Lifetime,
    /// Also comparisons, hashes and generators.
    Operators,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub library: Library,
    pub flow: PointerFlow,
    pub hooks: Hooks,
}

impl Entry {
    pub fn new(library: Library, flow: PointerFlow) -> Self {
        Self { library, flow, hooks: Hooks::None }
    }

    fn unknown() -> Self {
        Self::new(Library::Blocked(Block::Unknown), PointerFlow::Escapes)
    }
}

pub(super) struct Outside {
    pure: FxHashSet<String>,
    /// Entries that run these hooks or more are blocked, because one such hook has outside effects.
    pub distrusted: Option<Hooks>,
    /// The program defines `operator new`, which need not be thread-safe.
    own_heap: bool,
}

impl Outside {
    pub fn new(program: &Program, pure: &[String]) -> Self {
        let own_heap = program.functions.iter().any(|function| function.name.starts_with("operator new"));
        Self { pure: pure.iter().cloned().collect(), distrusted: None, own_heap }
    }

    fn entry(&self, callee: &Callee) -> Entry {
        let Callee::External { name, system, stateless, plain_elements, read_only } = callee else {
            return Entry::unknown();
        };
        if let Some(mut entry) = system.then(|| library_table::find(name, read_only)).flatten() {
            let runs_no_hook = *plain_elements && entry.hooks == Hooks::Lifetime;
            let may_allocate =
                name.starts_with("operator ") || matches!(entry.flow, PointerFlow::Method { .. });
            if !runs_no_hook && self.distrusted.is_some_and(|least| entry.hooks >= least)
                || self.own_heap && may_allocate
            {
                entry.library = Library::Blocked(Block::Unknown);
            }
            entry
        } else if *stateless && read_only.is_empty() {
            Entry::new(Library::Pure, PointerFlow::Inspects)
        } else if *stateless || self.pure.contains(name) {
            Entry::new(library_table::reads(0..ARGUMENT_LIMIT), PointerFlow::Inspects)
        } else {
            Entry::unknown()
        }
    }

    /// The entry for one call, which can tell apart overloads that the name cannot.
    pub fn call(&self, callee: &Callee, arguments: &[Expr]) -> Entry {
        let mut entry = self.entry(callee);
        let is_pointer = |argument: &Expr| argument.ty == Type::Pointer;
        // An iterator of a list, or any other class passed by value, leads to memory that no use names.
        let hides_pointers = arguments
            .iter()
            .any(|argument| matches!(argument.ty, Type::Aggregate { holds_pointers: true, .. }));
        let is_method = matches!(entry.flow, PointerFlow::Method { .. });
        // `string(other, position)` throws when the position is out of range.
        let takes_position = matches!(callee, Callee::External { name, .. } if name.starts_with("std::basic_string::"))
            && matches!(arguments, [_, text, position, ..] if is_pointer(text) && position.ty.is_integer());
        match &mut entry.library {
            Library::Memory(_) if takes_position => entry.library = Library::Blocked(Block::Unknown),
            Library::Allocate if arguments.iter().any(is_pointer) => return Entry::unknown(),
            Library::Pure | Library::Memory(_) if hides_pointers || arguments.len() > ARGUMENT_LIMIT => {
                entry.library = Library::Blocked(Block::Unknown);
                entry.flow = if is_method { entry.flow } else { PointerFlow::Escapes };
            }
            Library::Memory(memory) => {
                // The arguments of an algorithm share one element type.
                let all_plain =
                    !is_method && entry.hooks != Hooks::None && arguments.iter().any(points_at_plain);
                memory.arguments.retain(|used| {
                    arguments.get(used.index).is_some_and(|argument| {
                        let plain =
                            !(is_method && used.index == 0) && (all_plain || points_at_plain(argument));
                        is_pointer(argument) && !(plain && used.extent == Extent::Container)
                    })
                });
            }
            _ => {}
        }
        entry
    }
}

/// The pointee is visibly no container.
fn points_at_plain(pointer: &Expr) -> bool {
    const SMALLEST_CONTAINER: u64 = 8;
    match &pointer.kind {
        ExprKind::AddressOf(place) => place.ty.is_scalar(),
        ExprKind::Sequence(_, value) => points_at_plain(value),
        ExprKind::Offset { stride: Stride::Known { bytes, extents }, .. } => {
            *bytes <= SMALLEST_CONTAINER && extents.is_empty()
        }
        ExprKind::Literal => true,
        _ => false,
    }
}

impl Whole<'_> {
    /// What one call does. Every use names a pointer argument. Placement `new`, and a call that takes
    /// a class holding pointers by value, are blocked.
    pub fn library_call(&self, callee: &Callee, arguments: &[Expr]) -> Library {
        self.outside.call(callee, arguments).library
    }
}
