//! Every reason to refuse a loop, with its verdict, message and remedy.

use super::effect::{Block, Catcher, EffectKind, Outlining, ThreadState};
use super::location::{Location, locate};
use super::reason::Reason;
use crate::ir::{Barrier, Program, Span};
use serde::Serialize;

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Parallel,
    Guarded,
    Unknown,
    Serial,
}

impl Verdict {
    pub fn of(refusals: &[Refusal], run_time_tests: &[Reason]) -> Self {
        let unrefused = if run_time_tests.is_empty() { Self::Parallel } else { Self::Guarded };
        refusals.iter().map(|refusal| refusal.obstacle.verdict()).max().unwrap_or(unrefused)
    }
}

/// The order of two accesses to one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hazard {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
}

/// The two ends of a dependence, as a message names them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ends {
    pub written: String,
    pub touched: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Dependence(Hazard, Ends),
    SharedContainer(String),
    IndexChanged(String),
    /// Two calls use the same memory, surely or perhaps.
    CallsMeet(Ends, bool),
    /// No call of the function makes two further ones.
    Chain,
    /// By this keyword.
    EarlyExit(&'static str),
    /// With the name of what has it.
    Effect(EffectKind, String),

    MayAlias(Ends),
    UnknownSubscript(Ends),
    Undecided(Ends),
    SolverLimit,
    UnsettledSharing(String),
    /// Iterations use the same memory, and no value is known to pass between them.
    SharedScratch {
        name: String,
        /// Each is known to write it before it reads it.
        is_filled: bool,
    },

    /// A later iteration may crash before an earlier one has failed an assertion or the like.
    ReliesOnACheck,
    NotCounted(&'static str),
    Entered,
    Unsupported(&'static str),
    HoldsOpenMp,
    ThreadState(ThreadState),
    Outlining(Outlining),
    ReductionNotRewritable {
        name: String,
        why: &'static str,
    },
    /// Under `--exact`.
    Reorders(String),
    Untestable,
    NotEditable(String),
}

/// An obstacle, with the places that show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub obstacle: Obstacle,
    pub labels: Vec<(Location, String)>,
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, labels: Vec::new() }
    }
}

impl Refusal {
    pub fn uneditable(why: impl Into<String>) -> Self {
        Obstacle::NotEditable(why.into()).into()
    }

    pub fn and_at(mut self, program: &Program, span: Span, label: impl Into<String>) -> Self {
        if !program[span.file].system {
            self.labels.push((locate(program, span), label.into()));
        }
        self
    }

    pub fn reason(&self) -> Reason {
        let (code, message, help) = self.obstacle.wording();
        Reason { code, message, labels: self.labels.clone(), help: help.map(str::to_owned) }
    }
}

/// The stable name of an obstacle's kind, its message and its remedy.
type Wording = (&'static str, String, Option<&'static str>);

impl Obstacle {
    pub fn at(self, program: &Program, span: Span, label: impl Into<String>) -> Refusal {
        Refusal::from(self).and_at(program, span, label)
    }

    /// `serial` only where the order of the iterations surely matters.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Effect(kind, _) if kind.is_ordered() || *kind == EffectKind::Call(Block::Exit) => {
                Verdict::Serial
            }
            Self::Dependence(..)
            | Self::SharedContainer(_)
            | Self::IndexChanged(_)
            | Self::EarlyExit(_)
            | Self::CallsMeet(_, true)
            | Self::Chain => Verdict::Serial,
            _ => Verdict::Unknown,
        }
    }

    /// It is no mere lack of a proof: threads would go wrong in a way that the analysis sees.
    pub fn is_evident(&self) -> bool {
        match self {
            Self::Effect(kind, _) => !kind.is_unseen(),
            Self::SharedScratch { .. } => true,
            _ => self.verdict() == Verdict::Serial,
        }
    }

    /// A directive can be written in spite of it, for a race check to judge.
    pub fn admits_a_guess(&self) -> bool {
        match self {
            Self::Effect(kind, _) => kind.is_unseen(),
            Self::MayAlias(_)
            | Self::CallsMeet(_, false)
            | Self::UnknownSubscript(_)
            | Self::Undecided(_)
            | Self::SolverLimit
            | Self::UnsettledSharing(_) => true,
            _ => false,
        }
    }

    fn wording(&self) -> Wording {
        match self {
            Self::Dependence(Hazard::Flow, Ends { touched, .. }) => {
                ("flow-dependence", format!("`{touched}` reads what an earlier iteration wrote"), None)
            }
            Self::Dependence(Hazard::Anti, Ends { touched, .. }) => (
                "anti-dependence",
                format!("`{touched}` is read before a later iteration overwrites it"),
                Some("write the results to a second array"),
            ),
            Self::Dependence(Hazard::Output, Ends { written, .. }) => {
                ("output-dependence", format!("several iterations write the same `{written}`"), None)
            }
            Self::SharedContainer(written) => (
                "shared-container",
                format!("every iteration changes the same object in `{written}`"),
                Some(
                    "size a container before the loop and assign by index; `vector<bool>` packs its elements, so use `vector<char>`",
                ),
            ),
            Self::CallsMeet(Ends { written, touched }, true) if written == touched => {
                ("calls-meet", format!("several calls use `{written}`, and one of them writes it"), None)
            }
            Self::CallsMeet(Ends { written, touched }, true) => (
                "calls-meet",
                format!("`{touched}` and `{written}` use the same memory, and one of them writes it"),
                None,
            ),
            Self::CallsMeet(Ends { written, touched }, false) => (
                "calls-meet",
                format!("`{written}` may write memory that `{touched}` uses"),
                Some("if the calls never meet, pass --speculate to have them race-checked"),
            ),
            Self::Chain => {
                ("chain", "each call makes at most one further call, and waits for it".into(), None)
            }
            Self::IndexChanged(index) => {
                ("index-changed", format!("the body changes the index `{index}`"), None)
            }
            Self::EarlyExit(keyword) => (
                "early-exit",
                format!("`{keyword}` ends the loop early, so later iterations must not run"),
                Some("if the remaining iterations are harmless, set a flag and test it after the loop"),
            ),
            Self::Effect(kind, name) => of_effect(kind, name),
            Self::MayAlias(Ends { written, touched }) if written == touched => (
                "may-alias",
                format!("`{written}` may be the same memory in two iterations"),
                Some("give each row or object an allocation of its own, or index one flat array"),
            ),
            Self::MayAlias(Ends { written, touched }) => (
                "may-alias",
                format!("`{written}` may overlap `{touched}`, and no test before the loop can tell"),
                Some("if they never overlap, declare the pointers `restrict`"),
            ),
            Self::UnknownSubscript(Ends { written, touched }) => (
                "unknown-subscript",
                format!("which element `{written}` and `{touched}` touch depends on data"),
                Some(
                    "if no two iterations meet, mark the loop with `#pragma neuromp` to have it race-checked",
                ),
            ),
            Self::Undecided(Ends { written, touched }) => {
                ("undecided", format!("`{written}` and `{touched}` could not be shown to stay apart"), None)
            }
            Self::SolverLimit => (
                "solver-limit",
                "its subscripts and bounds take more work than the solver is allowed for one loop".into(),
                None,
            ),
            Self::SharedScratch { name, is_filled: true } => (
                "shared-scratch",
                format!(
                    "each iteration writes `{name}` before it reads it, but all of them use the same memory"
                ),
                Some(
                    "give each iteration its own: declare it inside the loop, and pass it to the functions that use it",
                ),
            ),
            Self::UnsettledSharing(read) | Self::SharedScratch { name: read, .. } => (
                "unsettled-sharing",
                format!("`{read}` may or may not be overwritten before it is read"),
                Some("if it is scratch space, declare it inside the loop"),
            ),
            Self::ReliesOnACheck => (
                "relied-on-check",
                "a later iteration could crash on the data before an earlier one has failed this check of it"
                    .into(),
                Some("check the data before the loop; for an `assert`, analyse a build with `-DNDEBUG`"),
            ),
            Self::NotCounted(why) => (
                "not-counted",
                format!("the iterations cannot be counted beforehand: {why}"),
                Some("write it as `for (i = start; i < end; i += step)`"),
            ),
            Self::Entered => ("entered", "a `goto` jumps into the loop".into(), None),
            Self::Unsupported(what) => ("unsupported", (*what).into(), None),
            Self::HoldsOpenMp => {
                ("holds-openmp", "it already runs OpenMP code, and regions are not nested".into(), None)
            }
            Self::ThreadState(state) => of_thread_state(*state),
            Self::Outlining(fault) => of_outlining(*fault),
            Self::ReductionNotRewritable { name, why } => (
                "reduction-not-rewritable",
                format!("`{name}` is a reduction, but {why}"),
                Some("accumulate in a local variable of this function"),
            ),
            Self::Reorders(name) => {
                ("exact", format!("`--exact` forbids reordering the floating-point work on `{name}`"), None)
            }
            Self::Untestable => {
                ("untestable", "the test that it needs cannot be written before the loop".into(), None)
            }
            Self::NotEditable(why) => ("not-editable", why.clone(), None),
        }
    }
}

fn of_effect(kind: &EffectKind, name: &str) -> Wording {
    match kind {
        EffectKind::Call(Block::Io) => (
            "io",
            format!("`{name}` does input or output, which must keep its order"),
            Some("store the results in the loop, and read or print them in a loop of their own"),
        ),
        EffectKind::Call(Block::HiddenState) => (
            "hidden-state",
            format!("`{name}` keeps state between calls"),
            name.contains("rand").then_some("use a generator that is seeded from the loop's index"),
        ),
        EffectKind::Call(Block::Exit) => {
            ("early-exit", format!("`{name}` leaves the loop, so later iterations must not run"), None)
        }
        EffectKind::Call(Block::Unknown) => (
            "unknown-call",
            format!("the effects of `{name}` are not known"),
            Some(
                "add its source to the compilation database, or declare it with `--pure NAME` if it has no effects",
            ),
        ),
        EffectKind::Throws(catcher) => {
            let who = match catcher {
                Catcher::Handler => "a handler of the program",
                Catcher::Library => "a handler in the standard library",
                Catcher::UnseenCaller => "a caller that was not parsed",
            };
            (
                "exception",
                format!("`{name}` may throw to {who}, and no exception can leave a parallel loop"),
                Some("allocate before the loop, or declare its function `noexcept`"),
            )
        }
        EffectKind::ThreadLocal => ("thread-local", format!("each thread would see its own `{name}`"), None),
        EffectKind::Barrier(Barrier::Volatile) => {
            ("volatile", "volatile accesses must keep their order".into(), None)
        }
        EffectKind::Barrier(Barrier::Assembly) => {
            ("assembly", "inline assembly may have any effect".into(), None)
        }
        EffectKind::Barrier(Barrier::Exception) => (
            "exception",
            "an exception may leave the loop".into(),
            Some("check the input before the loop, and use `[]` in place of `at()`"),
        ),
        EffectKind::Barrier(Barrier::Atomic) => {
            ("atomic", "the result may depend on the order of atomic operations".into(), None)
        }
        EffectKind::Barrier(Barrier::NotUnderstood(what)) => {
            ("not-understood", format!("the analysis does not model {what}"), None)
        }
    }
}

fn of_thread_state(state: ThreadState) -> Wording {
    let (why, help) = match state {
        ThreadState::Errno => (
            "`errno` is read after it, and each thread has its own",
            "set `errno = 0` after the loop, or test the results instead",
        ),
        ThreadState::FloatingPointFlags => (
            "the floating-point flags are read after it, and each thread has its own",
            "test the results with `isfinite` instead",
        ),
        ThreadState::FloatingPointMode => (
            "the program sets a floating-point mode, which threads that already run would not follow",
            "set the mode once, at the start of `main`",
        ),
        ThreadState::Locale => (
            "the program sets a locale for one thread, which other threads would not follow",
            "use `setlocale`",
        ),
        ThreadState::CharacterTables => (
            "the program changes the locale, and threads that already run would keep their character classes",
            "set the locale once, at the start of `main`",
        ),
        ThreadState::Process => (
            "the process must still have one thread when it makes this later call",
            "start child processes before the loop first runs",
        ),
        ThreadState::SignalMask => (
            "the signal mask changes after it, and its threads would keep the old one",
            "set the mask once, before the loop first runs",
        ),
        ThreadState::SignalHandler => {
            ("a signal handler may `longjmp` out of it", "let the handler set a flag instead")
        }
        ThreadState::HandlerMask => (
            "a signal handler holds other signals back while it works, and the loop's threads would take them",
            "let the handler set a flag instead",
        ),
        ThreadState::AbortHandler => (
            "it may abort, and the handler of `SIGABRT` would then run while other iterations go on",
            "check the data before the loop",
        ),
        ThreadState::ProgramBreak => (
            "the program moves its break after it, and so may the OpenMP runtime as it allocates",
            "get the memory from `malloc` or `mmap`",
        ),
        ThreadState::InsideHandler => {
            ("a signal handler may run it, and cannot start threads", "let the handler set a flag instead")
        }
        ThreadState::PageFaults => (
            "a handler of page faults may run at any access, and threads would run it at once",
            "make the pages accessible before the loop, without a handler",
        ),
        ThreadState::MainThreadExit => (
            "the main thread ends on its own, and idle workers would keep the process alive",
            "join the other threads and return from `main`",
        ),
        ThreadState::Cancellation => (
            "the program may cancel the thread that runs it, and its other threads would go on",
            "let the thread test a flag instead",
        ),
        ThreadState::InheritedTeam => (
            "it may run in a child process, where threads that a library has started are gone",
            "let the child call `exec`, from a program of its own",
        ),
        ThreadState::Limits => (
            "the program sets a limit on its own process, which more threads may exceed",
            "set the limit from outside, with room for the threads",
        ),
        ThreadState::Stack => (
            "the program chooses the size of a stack, and a thread of the loop may have too little",
            "leave the stack's size to `ulimit -s`",
        ),
        ThreadState::LargeThreadLocals => (
            "large thread-local variables come off each worker's stack, which may leave too little",
            "keep large buffers on the heap",
        ),
        ThreadState::FullStack => (
            "its private copies may not fit a stack that already holds megabytes",
            "make the large local arrays `static`, or keep them on the heap",
        ),
    };
    ("thread-state", why.into(), Some(help))
}

fn of_outlining(fault: Outlining) -> Wording {
    let (why, help) = match fault {
        Outlining::OwnRuntime => (
            "the program defines a function of the OpenMP runtime, which a directive would call",
            "put the definition under `#ifndef _OPENMP`",
        ),
        Outlining::Instrumented => (
            "the compiler adds calls to a hook of the program, which threads would run at once",
            "analyse a build without instrumentation or wrappers",
        ),
        Outlining::LosesTarget => (
            "a parallel body does not keep a function's `target` attribute, so its products would round differently",
            "choose the instruction set with a flag, such as `-mfma`",
        ),
        Outlining::LosesExemption => (
            "a parallel body does not keep a function's exemption from a sanitizer",
            "move the loop's body into a function that has the attribute",
        ),
        Outlining::BeforeTheRuntime => (
            "the loader may run it to resolve an `ifunc`, before the OpenMP runtime is ready",
            "move the loop out of the resolver",
        ),
        Outlining::ExcessPrecision => (
            "this build keeps more bits of a real number in a register than in memory, so any edit may change a comparison",
            "build with `-mfpmath=sse`",
        ),
        Outlining::NeedsTarget => (
            "a parallel body does not keep a function's `target` attribute, which its vectors or intrinsics need",
            "choose the instruction set with a flag, such as `-mavx2`",
        ),
    };
    ("not-editable", why.into(), Some(help))
}
