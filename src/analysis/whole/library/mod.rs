//! What a call to code outside the program does. The data is in `table`.

mod table;

use super::Whole;
use super::heap::OwnHeap;
use crate::facts::{Block, EffectKind};
use crate::ir::{
    Barrier, Callee, Expr, ExprKind, Hook, ON_NUMBERS, Occasion, Program, Standard, Stride, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};
use table::ARGUMENT_LIMIT;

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
    /// The storage of every container within this many bytes, or else anywhere in the object pointed into.
    Containers(Option<u64>),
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
    /// Like `Copies`, where numbers and pointers may turn into each other.
    Reinterprets {
        from: usize,
        to: usize,
    },
    /// `fwrite`: the bytes at an argument leave the program, and may come back.
    Sends {
        buffer: usize,
    },
    /// `fread`: the bytes at an argument may become any pointer that has left.
    Receives {
        buffer: usize,
    },
    Swaps,
    /// `strtol`: stores a pointer into its first argument's object through its second.
    StoresEnd,
    /// A method that may copy what its other arguments point at into container storage.
    Method {
        returns_this: bool,
        /// It may also keep their addresses, or run code that does.
        keeps_addresses: bool,
    },
    Escapes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Throws {
    Never,
    /// When memory runs out, or when an argument of type `size_t` is too great.
    ByLength,
    /// It hands its arguments on to a constructor, which may take one for a length.
    ByAnyArgument,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub library: Library,
    pub flow: PointerFlow,
    /// What it does with its elements and arguments, and so which hooks it runs.
    pub occasions: &'static [Occasion],
    /// It may call `operator new` or `operator delete`.
    pub uses_heap: bool,
    pub throws: Throws,
    /// For a known function that is blocked, what the analysis does not model.
    pub unmodelled: Option<String>,
}

impl Entry {
    pub fn new(library: Library, flow: PointerFlow) -> Self {
        Self { library, flow, occasions: &[], uses_heap: false, throws: Throws::Never, unmodelled: None }
    }

    /// One that gets its memory from `operator new`.
    pub fn allocating(self) -> Self {
        Self { uses_heap: true, throws: Throws::ByLength, ..self }
    }

    fn unknown() -> Self {
        Self::new(Library::Blocked(Block::Unknown), PointerFlow::Escapes)
    }

    pub fn obstacle(self) -> Option<EffectKind> {
        let Library::Blocked(block) = self.library else { return None };
        Some(
            self.unmodelled
                .map_or(EffectKind::Call(block), |it| EffectKind::Barrier(Barrier::NotUnderstood(it))),
        )
    }

    fn block(&mut self, unmodelled: String) {
        if !matches!(self.library, Library::Blocked(_)) {
            (self.library, self.unmodelled) = (Library::Blocked(Block::Unknown), Some(unmodelled));
        }
    }

    fn lose_arguments(&mut self) {
        match &mut self.flow {
            PointerFlow::Method { keeps_addresses, .. } => *keeps_addresses = true,
            flow => *flow = PointerFlow::Escapes,
        }
    }
}

/// Why a hook may not be run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Undefined,
    Effects,
}

impl Fault {
    pub fn describe(self, hook: &str) -> String {
        match self {
            Fault::Undefined => format!("the call of `{hook}`, whose code was not parsed,"),
            Fault::Effects => format!("the effects of `{hook}`"),
        }
    }
}

pub(super) struct Outside {
    pure: FxHashSet<String>,
    /// By the hook's key. A call that may run one of these is blocked.
    pub faults: FxHashMap<String, Fault>,
    pub own_heap: OwnHeap,
}

impl Outside {
    pub fn new(program: &Program, pure: &[String]) -> Self {
        Self {
            pure: pure.iter().cloned().collect(),
            faults: FxHashMap::default(),
            own_heap: OwnHeap::of(program),
        }
    }

    fn entry(&self, callee: &Callee) -> Entry {
        let Callee::External { name, system, stateless, standard, read_only, .. } = callee else {
            return Entry::unknown();
        };
        let standard = standard.as_deref().filter(|_| *system);
        if let Some((standard, entry)) = standard.and_then(|it| Some((it, table::find(name, read_only)?))) {
            self.instantiated(entry, name, standard)
        } else if *system && name.starts_with("omp_") {
            Entry::new(Library::Blocked(Block::HiddenState), PointerFlow::Inspects)
        } else if *stateless && read_only.is_empty() {
            Entry::new(Library::Pure, PointerFlow::Inspects)
        } else if *stateless || self.pure.contains(name) {
            Entry::new(table::reads(0..ARGUMENT_LIMIT), PointerFlow::Inspects)
        } else {
            Entry::unknown()
        }
    }

    /// The table's entry, for the types that the function is given.
    fn instantiated(&self, mut entry: Entry, name: &str, standard: &Standard) -> Entry {
        let occasions = entry.occasions;
        let hooks = || standard.hooks.iter().filter(|(it, _)| occasions.contains(it)).map(|(_, hook)| hook);
        let runs_code = hooks().next().is_some();
        if runs_code || standard.keeps_addresses && occasions.contains(&Occasion::Converting) {
            entry.lose_arguments();
        }
        if standard.reinterprets {
            entry.flow = match entry.flow {
                PointerFlow::Borrows if name.starts_with("std::copy") => {
                    PointerFlow::Reinterprets { from: 0, to: 2 }
                }
                PointerFlow::Copies { from, to } if !name.starts_with("std::fill") => {
                    PointerFlow::Reinterprets { from, to }
                }
                other => other,
            };
        }
        let builds_owners = runs_code || standard.holds_containers;
        if builds_owners && name.contains("::emplace") {
            entry.throws = Throws::ByAnyArgument;
        } else if builds_owners && occasions.contains(&Occasion::Copying) && entry.throws == Throws::Never {
            // Assigning an element may allocate. Dropping one, or moving a container, does not.
            if runs_code || matches!(entry.flow, PointerFlow::Copies { .. }) {
                entry = entry.allocating();
            }
        }
        let fault = hooks().find_map(|hook| match hook {
            Hook::Function { key, name } => Some(self.faults.get(key)?.describe(name)),
            Hook::Unmodelled(what) => Some(what.clone()),
        });
        if let Some(fault) = fault {
            entry.block(format!("{fault} inside `{name}`"));
        } else if entry.uses_heap && self.own_heap.serves_cpp() {
            entry
                .block(format!("the program's own heap, which `{}` uses", name.trim_end_matches(ON_NUMBERS)));
        }
        entry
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
                entry.lose_arguments();
            }
            Library::Memory(memory) => {
                let standard = match callee {
                    Callee::External { system: true, standard, .. } => standard.as_deref(),
                    _ => None,
                };
                let all_plain = !is_method && standard.is_some_and(|it| !it.holds_containers);
                memory.arguments.retain_mut(|used| {
                    let Some(argument) = arguments.get(used.index).filter(|it| is_pointer(it)) else {
                        return false;
                    };
                    let Extent::Containers(bytes) = &mut used.extent else { return true };
                    let mut references = standard.into_iter().flat_map(|it| &it.references);
                    *bytes = references.find(|(index, _)| *index == used.index).map(|&(_, size)| size);
                    !all_plain && !points_at_plain(argument)
                });
            }
            _ => {}
        }
        entry
    }
}

/// How a call to the standard library hands out memory.
pub(super) fn allocation(call: &Expr) -> Option<PointerFlow> {
    let ExprKind::Call { callee: Callee::External { name, system: true, standard: Some(_), .. }, arguments } =
        &call.kind
    else {
        return None;
    };
    let placement =
        name.starts_with("operator") && arguments.iter().any(|argument| argument.ty == Type::Pointer);
    table::allocation(name).filter(|_| !placement)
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
        ExprKind::Literal(_) => true,
        _ => false,
    }
}

impl Whole<'_> {
    pub fn own_heap(&self) -> OwnHeap {
        self.outside.own_heap
    }

    /// What one call does. Every use names a pointer argument. Placement `new`, and a call that takes
    /// a class holding pointers by value, are blocked.
    pub fn library_call(&self, callee: &Callee, arguments: &[Expr]) -> Library {
        self.outside.call(callee, arguments).library
    }
}
