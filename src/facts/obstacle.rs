//! Every reason to refuse a loop, with its verdict, message and remedy.

use super::advice::Advice;
use super::effect::{Block, Catcher, EffectKind, Outlining, ThreadState};
use super::location::{Location, locate};
use super::reason::Reason;
use crate::ir::{Barrier, Program, Span, is_listed};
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

/// The kind of an object that iterations share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shared {
    Bits,
    Vector,
    /// Of random numbers.
    Generator,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Dependence(Hazard, Ends),
    SharedContainer(String, Shared),
    IndexChanged(String),
    /// Two calls use the same memory, surely or perhaps.
    CallsMeet(Ends, bool),
    /// No call of the function makes two further ones.
    Chain,
    /// By this keyword.
    EarlyExit(&'static str),
    /// With the name of what has it.
    Effect(EffectKind, String),

    /// The program declares this function itself, and no unit defines it.
    CallWithoutSource(String),
    /// It is not known which definition of this function is linked.
    CallOfRivals(String),
    MayAlias(Ends),
    UnknownSubscript(Ends),
    Undecided(Ends),
    SolverLimit,
    UnsettledSharing(String),
    /// Some iterations add to this variable, none sets it, and its value is used.
    Running(String),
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
    /// In place of the obstacle's own, where more is known of the case.
    pub advice: Option<Advice>,
    /// Which line the advice changes, and how it then reads.
    pub amended: Option<Box<str>>,
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, labels: Vec::new(), advice: None, amended: None }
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

    pub fn advising(self, advice: Advice) -> Self {
        Self { advice: Some(advice), ..self }
    }

    /// The advice is to put this word before a declared name.
    pub fn amending(self, program: &Program, name: Span, word: &str) -> Self {
        let at = locate(program, name);
        let file = at.file.file_name().unwrap_or_default().display();
        let amended = program
            .line_with_before(name, word)
            .map(|line| format!("{file}:{} reads `{line}`", at.line).into());
        Self { amended, ..self }
    }

    /// It only says that this call, whose effects are not known, may write what it is given.
    pub fn follows_from(&self, call: &Self) -> bool {
        use Obstacle::{
            CallOfRivals, CallWithoutSource, Effect, MayAlias, Undecided, UnknownSubscript, UnsettledSharing,
        };
        matches!(
            call.obstacle,
            CallWithoutSource(_) | CallOfRivals(_) | Effect(EffectKind::Call(Block::Unknown), _)
        ) && matches!(self.obstacle, MayAlias(_) | UnknownSubscript(_) | Undecided(_) | UnsettledSharing(_))
            && self.labels.first().zip(call.labels.first()).is_some_and(|(own, its)| own.0 == its.0)
    }

    pub fn reason(&self) -> Reason {
        let (code, message, advice) = self.obstacle.wording();
        let amended = self.amended.as_ref().map_or(String::new(), |it| format!(", so that {it}"));
        let help = self.advice.or(advice).map(|it| format!("{}{amended}", it.text()));
        Reason { code, message, labels: self.labels.clone(), help }
    }
}

/// The stable name of an obstacle's kind, its message and its remedy.
type Wording = (&'static str, String, Option<Advice>);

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
            | Self::SharedContainer(..)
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
            Self::SharedScratch { .. } | Self::Running(_) => true,
            _ => self.verdict() == Verdict::Serial,
        }
    }

    /// A directive can be written in spite of it, for a race check to judge.
    pub fn admits_a_guess(&self) -> bool {
        match self {
            Self::Effect(kind, _) => kind.is_unseen(),
            Self::MayAlias(_)
            | Self::CallWithoutSource(_)
            | Self::CallOfRivals(_)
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
                Some(Advice::ReadACopy),
            ),
            Self::Dependence(Hazard::Output, Ends { written, .. }) => {
                ("output-dependence", format!("several iterations write the same `{written}`"), None)
            }
            Self::SharedContainer(written, kind) => {
                let (what, advice) = match kind {
                    Shared::Bits => ("bytes that neighbouring elements share", Some(Advice::BytesForBits)),
                    Shared::Vector => ("the same vector in every iteration", Some(Advice::AssignByIndex)),
                    Shared::Generator => {
                        ("the same random generator in every iteration", Some(Advice::DrawFirst))
                    }
                    Shared::Other => ("the same object in every iteration", None),
                };
                ("shared-container", format!("the use of `{written}` changes {what}"), advice)
            }
            Self::CallOfRivals(name) => (
                "unknown-call",
                format!(
                    "the effects of `{name}` are not known, since it is built in several ways or the linker may replace it"
                ),
                None,
            ),
            Self::CallWithoutSource(name) => {
                ("unknown-call", format!("the effects of `{name}` are not known"), Some(Advice::AddSource))
            }
            Self::CallsMeet(Ends { written, touched }, true) if written == touched => {
                ("calls-meet", format!("several calls use `{written}`, and one of them writes it"), None)
            }
            Self::CallsMeet(Ends { written, touched }, true) => (
                "calls-meet",
                format!("`{touched}` and `{written}` use the same memory, and one of them writes it"),
                None,
            ),
            Self::CallsMeet(Ends { written, touched }, false) => {
                ("calls-meet", format!("`{written}` may write memory that `{touched}` uses"), None)
            }
            Self::Chain => {
                ("chain", "each call makes at most one further call, and waits for it".into(), None)
            }
            Self::IndexChanged(index) => {
                ("index-changed", format!("the body changes the index `{index}`"), None)
            }
            Self::EarlyExit(keyword) => (
                "early-exit",
                format!("`{keyword}` ends the loop early, so later iterations must not run"),
                Some(Advice::LeaveAfterwards),
            ),
            Self::Effect(kind, name) => of_effect(kind, name),
            Self::MayAlias(Ends { written, touched }) if written == touched => (
                "may-alias",
                format!("`{written}` may be the same memory in two iterations"),
                Some(Advice::Vouch),
            ),
            Self::MayAlias(Ends { written, touched }) => (
                "may-alias",
                format!("`{written}` may overlap `{touched}`, and no test before the loop can tell"),
                Some(Advice::Vouch),
            ),
            Self::UnknownSubscript(Ends { written, touched }) => (
                "unknown-subscript",
                match written == touched {
                    true => format!("which element of `{written}` is touched depends on data"),
                    false => format!("which element `{written}` and `{touched}` touch depends on data"),
                },
                Some(Advice::Vouch),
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
                Some(Advice::PassWorkSpace),
            ),
            Self::UnsettledSharing(read) | Self::SharedScratch { name: read, .. } => (
                "unsettled-sharing",
                format!("`{read}` may or may not be overwritten before it is read"),
                Some(Advice::DeclareInside),
            ),
            Self::Running(name) => (
                "flow-dependence",
                format!(
                    "`{name}` moves on from where earlier iterations left it, by steps that are not known"
                ),
                None,
            ),
            Self::ReliesOnACheck => (
                "relied-on-check",
                "a later iteration could crash on the data before an earlier one has failed this check of it"
                    .into(),
                Some(Advice::CheckBothSides),
            ),
            Self::NotCounted(why) => (
                "not-counted",
                format!("the iterations cannot be counted beforehand: {why}"),
                Some(Advice::CountWithAnInteger),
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
                Some(Advice::SumLocally),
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

const DRAWS: &str = "rand random drand48 lrand48 mrand48";
const CLOCKS: &str = "clock time gettimeofday clock_gettime timespec_get now omp_get_wtime";

fn of_effect(kind: &EffectKind, name: &str) -> Wording {
    match kind {
        EffectKind::Call(Block::Io) => (
            "io",
            format!("`{name}` does input or output, which must keep its order"),
            Some(Advice::PrintApart),
        ),
        EffectKind::Call(Block::HiddenState) => (
            "hidden-state",
            format!("`{name}` keeps state between calls"),
            [(DRAWS, Advice::DrawFirst), (CLOCKS, Advice::TimeOutside)]
                .into_iter()
                .find(|(names, _)| is_listed(names, name.rsplit("::").next().unwrap_or(name)))
                .map(|(_, advice)| advice),
        ),
        EffectKind::Call(Block::Exit) => {
            ("early-exit", format!("`{name}` leaves the loop, so later iterations must not run"), None)
        }
        EffectKind::Call(Block::Unknown) => {
            ("unknown-call", format!("the effects of `{name}` are not known"), None)
        }
        EffectKind::Throws(catcher) => {
            let who = match catcher {
                Catcher::Handler => "a handler of the program",
                Catcher::Library => "a handler in the standard library",
                Catcher::UnseenCaller => "a caller that was not parsed",
            };
            (
                "exception",
                format!("`{name}` may throw to {who}, and no exception can leave a parallel loop"),
                Some(Advice::Noexcept),
            )
        }
        EffectKind::ThreadLocal => ("thread-local", format!("each thread would see its own `{name}`"), None),
        EffectKind::Barrier(Barrier::Volatile) => {
            ("volatile", "volatile accesses must keep their order".into(), None)
        }
        EffectKind::Barrier(Barrier::Assembly) => {
            ("assembly", "inline assembly may have any effect".into(), None)
        }
        EffectKind::Barrier(Barrier::Exception) => {
            ("exception", "an exception may leave the loop".into(), Some(Advice::ThrowAfterwards))
        }
        EffectKind::Barrier(Barrier::Atomic) => {
            ("atomic", "the result may depend on the order of atomic operations".into(), None)
        }
        EffectKind::Barrier(Barrier::NotUnderstood(what)) => {
            ("not-understood", format!("the analysis does not model {what}"), None)
        }
    }
}

fn of_thread_state(state: ThreadState) -> Wording {
    let why = match state {
        ThreadState::Errno => "`errno` is read after it, and each thread has its own",
        ThreadState::FloatingPointFlags => {
            "the floating-point flags are read after it, and each thread has its own"
        }
        ThreadState::FloatingPointMode => {
            "the program sets a floating-point mode, which threads that already run would not follow"
        }
        ThreadState::Locale => {
            "the program sets a locale for one thread, which other threads would not follow"
        }
        ThreadState::CharacterTables => {
            "the program changes the locale, and threads that already run would keep their character classes"
        }
        ThreadState::Process => "the process must still have one thread when it makes this later call",
        ThreadState::SignalMask => "the signal mask changes after it, and its threads would keep the old one",
        ThreadState::SignalHandler => "a signal handler may `longjmp` out of it",
        ThreadState::HandlerMask => {
            "a signal handler holds other signals back while it works, and the loop's threads would take them"
        }
        ThreadState::AbortHandler => {
            "it may abort, and the handler of `SIGABRT` would then run while other iterations go on"
        }
        ThreadState::ProgramBreak => {
            "the program moves its break after it, and so may the OpenMP runtime as it allocates"
        }
        ThreadState::InsideHandler => "a signal handler may run it, and cannot start threads",
        ThreadState::PageFaults => {
            "a handler of page faults may run at any access, and threads would run it at once"
        }
        ThreadState::MainThreadExit => {
            "the main thread ends on its own, and idle workers would keep the process alive"
        }
        ThreadState::Cancellation => {
            "the program may cancel the thread that runs it, and its other threads would go on"
        }
        ThreadState::InheritedTeam => {
            "it may run in a child process, where threads that a library has started are gone"
        }
        ThreadState::Limits => "the program sets a limit on its own process, which more threads may exceed",
        ThreadState::Stack => {
            "the program chooses the size of a stack, and a thread of the loop may have too little"
        }
        ThreadState::LargeThreadLocals => {
            "large thread-local variables come off each worker's stack, which may leave too little"
        }
        ThreadState::FullStack => "its private copies may not fit a stack that already holds megabytes",
    };
    let advice = match state {
        ThreadState::Errno => Some(Advice::ResetErrno),
        ThreadState::FloatingPointFlags => Some(Advice::TestResults),
        _ => None,
    };
    ("thread-state", why.into(), advice)
}

fn of_outlining(fault: Outlining) -> Wording {
    let why = match fault {
        Outlining::OwnRuntime => {
            "the program defines a function of the OpenMP runtime, which a directive would call"
        }
        Outlining::TakenName => {
            "the program has its own use for a name of the C library, which a patch or the OpenMP runtime would call"
        }
        Outlining::Instrumented => {
            "the compiler adds calls to a hook of the program, which threads would run at once"
        }
        Outlining::LosesTarget => {
            "a parallel body does not keep a function's `target` attribute, so its products would round differently"
        }
        Outlining::LosesExemption => "a parallel body does not keep a function's exemption from a sanitizer",
        Outlining::BeforeTheRuntime => {
            "the loader may run it to resolve an `ifunc`, before the OpenMP runtime is ready"
        }
        Outlining::ExcessPrecision => {
            "this build keeps more bits of a real number in a register than in memory, so any edit may change a comparison"
        }
        Outlining::NeedsTarget => {
            "a parallel body does not keep a function's `target` attribute, which its vectors or intrinsics need"
        }
    };
    ("not-editable", why.into(), None)
}
