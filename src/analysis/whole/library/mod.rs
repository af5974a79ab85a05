//! What a call to code outside the program does. The data is in `table`.

mod table;

use super::Whole;
use super::heap::OwnHeap;
use crate::facts::{Block, EffectKind};
use crate::ir::{
    ArgumentUse, Barrier, Callee, Expr, ExprKind, Extent, Failure, Nesting, ON_NUMBERS, Occasion, Program,
    SUMMARISED, Standard, Stride, Summary, Type,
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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryUse {
    /// An argument may be listed twice, with two extents.
    pub arguments: Vec<ArgumentUse>,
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
    ByExhaustion,
    /// When memory runs out, or when an argument of type `size_t` is too great.
    ByLength,
    /// It checks a position or a key, or hands its arguments on to a constructor, which may take one for a length.
    ByAnyArgument,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub library: Library,
    pub flow: PointerFlow,
    /// What it does with its elements and arguments, and so what must be modelled.
    pub occasions: &'static [Occasion],
    /// It may call `operator new` or `operator delete`.
    pub uses_heap: bool,
    pub throws: Throws,
    /// For a known function that is blocked, what the analysis does not model.
    pub unmodelled: Option<String>,
    /// Only the user's word says what it does.
    pub is_promised: bool,
}

impl Entry {
    pub fn new(library: Library, flow: PointerFlow) -> Self {
        Self {
            library,
            flow,
            occasions: &[],
            uses_heap: false,
            throws: Throws::Never,
            unmodelled: None,
            is_promised: false,
        }
    }

    /// One that gets its memory from `operator new`.
    pub fn allocating(self) -> Self {
        Self { uses_heap: true, throws: Throws::ByLength, ..self }
    }

    fn summarised(Summary { uses, conduct }: &Summary) -> Self {
        let throws = match conduct.throws {
            None => Throws::Never,
            Some(Failure::Exhaustion) => Throws::ByExhaustion,
            Some(Failure::BadArgument) => Throws::ByAnyArgument,
        };
        let entry = Self::new(Library::Memory(MemoryUse { arguments: uses.clone() }), PointerFlow::Borrows);
        Self { occasions: &[Occasion::Copying], uses_heap: conduct.uses_heap, throws, ..entry }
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
    /// Copying or destroying what a `std::function` or a `std::shared_ptr` holds may have effects.
    pub hides_effects: bool,
    pub own_heap: OwnHeap,
    /// Memory of the program's may be a part of the environment.
    lends_to_the_environment: bool,
}

impl Outside {
    pub fn new(program: &Program, pure: &[String]) -> Self {
        let mut lends_to_the_environment =
            program.variables.iter().any(|it| it.name.trim_start_matches('_') == "environ");
        program.each_expr(&mut |_, expr| {
            lends_to_the_environment |=
                matches!(&expr.kind, ExprKind::Call { callee: Callee::External { name, .. }, .. } if name == "putenv");
        });
        Self {
            lends_to_the_environment,
            pure: pure.iter().cloned().collect(),
            faults: FxHashMap::default(),
            hides_effects: false,
            own_heap: OwnHeap::of(program),
        }
    }

    fn entry(&self, callee: &Callee) -> Entry {
        let Callee::External { name, system, stateless, standard, read_only, unmodelled, .. } = callee else {
            return Entry::unknown();
        };
        let standard = standard.as_deref().filter(|_| *system);
        let known = |it: &Standard| match &it.summary {
            Some(summary) => Some(Entry::summarised(summary)),
            None => table::find(name, read_only, it.returns_this).filter(|_| unmodelled.is_none()),
        };
        if self.lends_to_the_environment && *system && name.ends_with("getenv") {
            Entry::new(Library::Blocked(Block::HiddenState), PointerFlow::Inspects)
        } else if let Some((standard, entry)) = standard.and_then(|it| Some((it, known(it)?))) {
            self.instantiated(entry, name, standard)
        } else if *system && (name.starts_with("omp_") || table::RESOLVER_STATE.contains(&name.as_str())) {
            Entry::new(Library::Blocked(Block::HiddenState), PointerFlow::Inspects)
        } else if *stateless && read_only.is_empty() {
            Entry { is_promised: !system, ..Entry::new(Library::Pure, PointerFlow::Inspects) }
        } else if *stateless || self.pure.contains(name) {
            let is_promised = !(*stateless && *system);
            Entry { is_promised, ..Entry::new(table::reads(0..ARGUMENT_LIMIT), PointerFlow::Inspects) }
        } else {
            Entry {
                unmodelled: unmodelled.as_ref().map(|what| format!("{what} inside `{name}`")),
                ..Entry::unknown()
            }
        }
    }

    /// The table's entry, for the types that the function is given.
    fn instantiated(&self, mut entry: Entry, name: &str, standard: &Standard) -> Entry {
        let (occasions, runs_code) = (entry.occasions, !standard.hooks.is_empty());
        let unmodelled =
            standard.unmodelled.iter().find(|(it, _)| occasions.contains(it)).map(|(_, what)| what.clone());
        let is_a_summary = standard.summary.is_some();
        if (runs_code || unmodelled.is_some()) && !is_a_summary
            || standard.keeps_addresses && occasions.contains(&Occasion::Converting)
        {
            entry.lose_arguments();
        }
        if standard.reinterprets {
            entry.flow = match entry.flow {
                PointerFlow::Borrows if name.starts_with("std::copy") => {
                    PointerFlow::Reinterprets { from: 0, to: 2 }
                }
                PointerFlow::Copies { from, to } => PointerFlow::Reinterprets { from, to },
                other => other,
            };
        }
        if (runs_code || standard.nesting > Nesting::Nothing) && name.contains("::emplace") {
            entry.throws = Throws::ByAnyArgument;
        }
        let hook = || standard.hooks.iter().find_map(|it| Some(self.faults.get(&it.key)?.describe(&it.name)));
        let copies_a_target =
            standard.copies_functions && entry.throws != Throws::Never && self.hides_effects;
        let fault = hook()
            .or(unmodelled)
            .or_else(|| copies_a_target.then(|| "a copy of what a `std::function` holds".into()));
        let name = name.trim_end_matches(ON_NUMBERS).trim_end_matches(SUMMARISED);
        if entry.uses_heap && self.own_heap.serves_cpp() {
            entry.block(format!("the program's own heap, which `{name}` uses"));
        } else if let Some(fault) = fault {
            entry.block(format!("{fault} inside `{name}`"));
        }
        entry
    }

    /// The entry for one call, which can tell apart overloads that the name cannot.
    pub fn call(&self, callee: &Callee, arguments: &[Expr]) -> Entry {
        let mut entry = self.entry(callee);
        if callee.summary().is_some() {
            return entry;
        }
        let is_pointer = |argument: &Expr| argument.ty == Type::Pointer;
        // An iterator of a list, or any other class passed by value, leads to memory that no use names.
        let hides_pointers = arguments
            .iter()
            .any(|argument| matches!(argument.ty, Type::Aggregate { holds_pointers: true, .. }));
        let is_method = matches!(entry.flow, PointerFlow::Method { .. });
        // `string(other, position)` throws when the position is out of range.
        let takes_position = matches!(callee, Callee::External { name, .. } if name.starts_with("std::basic_string::"))
            && matches!(arguments, [_, text, position, ..] if is_pointer(text) && position.ty.is_integer());
        if takes_position && entry.uses_heap {
            entry.throws = Throws::ByAnyArgument;
        }
        match &mut entry.library {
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
                let all_plain = !is_method && standard.is_some_and(|it| it.nesting == Nesting::Nothing);
                memory.arguments.retain_mut(|used| {
                    let Some(argument) = arguments.get(used.index).filter(|it| is_pointer(it)) else {
                        return false;
                    };
                    let mut references = standard.into_iter().flat_map(|it| &it.references);
                    let size = references.find(|(index, _)| *index == used.index).map(|&(_, size)| size);
                    // The program's own code might take the object for a part of a larger one.
                    let keeps_to_it =
                        is_method && !used.write && standard.is_some_and(|it| it.hooks.is_empty());
                    let scanned = standard
                        .into_iter()
                        .flat_map(|it| &it.scanned)
                        .find(|(index, _)| *index == used.index);
                    if let Some(&(_, bytes)) = scanned {
                        used.extent = Extent::Bytes(bytes);
                    }
                    match (&mut used.extent, size) {
                        (Extent::Containers(bytes), _) => {
                            *bytes = size;
                            return !all_plain && !points_at_plain(argument);
                        }
                        (Extent::Object, Some(size)) if keeps_to_it => used.extent = Extent::Bytes(size),
                        _ => {}
                    }
                    true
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

    /// The destructors that a `std::shared_ptr` or a `std::function` hides may touch more than their objects.
    pub fn owners_hide_effects(&self) -> bool {
        self.outside.hides_effects
    }

    /// What one call does. Every use names a pointer argument. Placement `new`, and a call that takes
    /// a class holding pointers by value, are blocked.
    pub fn library_call(&self, callee: &Callee, arguments: &[Expr]) -> Library {
        self.outside.call(callee, arguments).library
    }

    pub fn is_promised_pure(&self, callee: &Callee) -> bool {
        self.outside.entry(callee).is_promised
    }
}
