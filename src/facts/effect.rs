//! What code may do beyond reading and writing the memory that the analysis sees.

use crate::ir::{Barrier, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SideEffect {
    pub kind: EffectKind,
    /// The innermost culprit.
    pub span: Span,
    pub name: String,
    /// It is a call of a function that the program declares itself, and does not define.
    pub lacks_source: Option<Signature>,
}

/// What a function without source could be promised to be, going by its types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// It gives a value for values. With the name in its declaration.
    Computes(Span),
    /// It gives a value, and its pointers are all to `const`.
    Reads,
    /// It has source, but the linker may choose other.
    OfRivals,
    Other,
}

impl SideEffect {
    pub fn new(kind: EffectKind, span: Span, name: String) -> Self {
        Self { kind, span, name, lacks_source: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EffectKind {
    Call(Block),
    Barrier(Barrier),
    ThreadLocal,
    /// A function of the library may throw. Whether that matters depends on the callers, so no summary has it.
    Throws(Catcher),
}

impl EffectKind {
    /// What it does is not known, and may well be harmless.
    pub fn is_unseen(&self) -> bool {
        matches!(
            self,
            Self::Call(Block::Unknown) | Self::Barrier(Barrier::Atomic | Barrier::NotUnderstood(_))
        )
    }

    /// Two iterations that have it surely depend on their order.
    pub fn is_ordered(&self) -> bool {
        matches!(self, Self::Call(Block::Io | Block::HiddenState) | Self::Barrier(Barrier::Volatile))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Block {
    Io,
    HiddenState,
    Exit,
    Unknown,
}

/// From least to most certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Catcher {
    /// Code that was not parsed. It is not held to catch the exhaustion of memory, which no program controls.
    UnseenCaller,
    /// The standard library, around a call of the program's code.
    Library,
    Handler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadState {
    Errno,
    FloatingPointFlags,
    FloatingPointMode,
    Locale,
    /// Each thread keeps the tables of `isalpha` and `toupper` that it started with.
    CharacterTables,
    /// A child of `fork` has none of its parent's other threads, and waits for them for ever.
    Process,
    SignalMask,
    /// A handler may jump out of the loop.
    SignalHandler,
    /// A handler holds other signals back while it runs.
    HandlerMask,
    /// The loop may abort, and a handler then runs.
    AbortHandler,
    /// The program moves its break itself, and so may the runtime's `malloc`.
    ProgramBreak,
    /// A handler may run the loop.
    InsideHandler,
    /// A handler mends page faults.
    PageFaults,
    /// The process ends with its last thread, and the runtime's do not end.
    MainThreadExit,
    /// The thread that runs the loop may be cancelled, and its team would not be.
    Cancellation,
    /// A library may have started the runtime's threads before a `fork`.
    InheritedTeam,
    /// On memory, threads, processor time, files or system calls.
    Limits,
    /// The program chooses the size of a stack.
    Stack,
    /// Thread-local variables are taken from each worker's stack.
    LargeThreadLocals,
    /// Private copies come on top of large frames.
    FullStack,
}

/// What goes wrong when a compiler makes a function of a loop's body, and calls the OpenMP runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlining {
    OwnRuntime,
    TakenName,
    Instrumented,
    LosesTarget,
    NeedsTarget,
    ExcessPrecision,
    LosesExemption,
    BeforeTheRuntime,
}
