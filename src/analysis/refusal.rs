//! Every reason to refuse a loop, with its verdict, message and remedy.

use super::dependence::{Conflict, Doubt};
use super::facts::{Location, Verdict};
use super::reason::Reason;
use super::study::Study;
use super::symbolic::{Access, Event};
use super::whole::{Block, Catcher, Obstacle, ObstacleKind, ThreadState};
use crate::ir::{Barrier, Program, Span};

#[derive(Clone, Debug)]
pub struct Refusal {
    pub verdict: Verdict,
    pub reason: Reason,
    /// No directive can be written for the loop, even as a guess.
    pub rules_out_a_guess: bool,
}

pub fn locate(program: &Program, span: Span) -> Location {
    let (line, column) = program[span.file].line_and_column(span.start);
    Location { file: program[span.file].path.clone(), bytes: span.range(), line, column }
}

impl Refusal {
    fn new(verdict: Verdict, code: &'static str, message: impl Into<String>) -> Self {
        let reason = Reason { code, message: message.into(), labels: Vec::new(), help: None };
        Self { verdict, reason, rules_out_a_guess: verdict == Verdict::Serial }
    }

    /// The loop may be safe, but there is no way to write its directive.
    fn inexpressible(code: &'static str, message: impl Into<String>) -> Self {
        Self { rules_out_a_guess: true, ..Self::new(Verdict::Unknown, code, message) }
    }

    fn at(mut self, program: &Program, span: Span, label: impl Into<String>) -> Self {
        if !program[span.file].system {
            self.reason.labels.push((locate(program, span), label.into()));
        }
        self
    }

    fn help(mut self, help: impl Into<String>) -> Self {
        self.reason.help = Some(help.into());
        self
    }

    /// Shows an access, and the call in the loop that reaches it.
    fn showing(self, study: &Study, access: &Access, label: &str) -> Self {
        let shown = self.at(study.program, access.expr.span, label);
        match access.call {
            Some(call) if !shown.reason.labels.iter().any(|(at, _)| at.bytes == call.span.range()) => {
                shown.at(study.program, call.span, "reached through this call")
            }
            _ => shown,
        }
    }

    pub fn not_counted(program: &Program, why: &str, span: Span) -> Self {
        Self::inexpressible("not-counted", format!("the iterations cannot be counted beforehand: {why}"))
            .at(program, span, "here")
            .help("write it as `for (i = start; i < end; i += step)`")
    }

    pub fn index_changed(study: &Study, access: &Access) -> Self {
        Self::new(
            Verdict::Serial,
            "index-changed",
            format!("the body changes the index `{}`", study.describe(access)),
        )
        .showing(study, access, "changed here")
    }

    pub fn entered(program: &Program, span: Span) -> Self {
        Self::inexpressible("entered", "a `goto` jumps into the loop").at(program, span, "from here")
    }

    pub fn event(program: &Program, event: &Event) -> Self {
        match event {
            Event::Leaves(keyword, span) => Self::new(
                Verdict::Serial,
                "early-exit",
                format!("`{keyword}` ends the loop early, so later iterations must not run"),
            )
            .at(program, *span, "leaves here")
            .help("if the remaining iterations are harmless, set a flag and test it after the loop"),
            Event::Unsupported(what, span) => {
                Self::inexpressible("unsupported", *what).at(program, *span, "here")
            }
            Event::OpenMp(span) => {
                Self::inexpressible("holds-openmp", "it already runs OpenMP code, and regions are not nested")
                    .at(program, *span, "here")
            }
            Event::Obstacle(obstacle, call) => {
                let refusal = Self::obstacle(obstacle).at(program, obstacle.span, "here");
                call.iter()
                    .fold(refusal, |refusal, &call| refusal.at(program, call, "reached through this call"))
            }
        }
    }

    fn obstacle(Obstacle { kind, name, .. }: &Obstacle) -> Self {
        let serial = |code, message: String| Self::new(Verdict::Serial, code, message);
        match kind {
            ObstacleKind::Call(Block::Io) => serial("io", format!("`{name}` does input or output, which must keep its order"))
                .help("store the results in the loop, and read or print them in a loop of their own"),
            ObstacleKind::Call(Block::HiddenState) => serial("hidden-state", format!("`{name}` keeps state between calls"))
                .help("for random numbers, use a generator seeded from the loop's index"),
            ObstacleKind::Call(Block::Exit) => serial("early-exit", format!("`{name}` leaves the loop, so later iterations must not run")),
            ObstacleKind::Call(Block::Unknown) if name.starts_with("va_") => {
                Self::new(Verdict::Unknown, "unknown-call", format!("it calls a variadic function, and `{name}` is not modelled"))
                    .help("if that function reports errors, check the input before the loop")
            }
            ObstacleKind::Call(Block::Unknown) => Self::new(Verdict::Unknown, "unknown-call", format!("the effects of `{name}` are not known"))
                .help("add its source to the compilation database, or declare it with `--pure NAME` if it has no effects"),
            ObstacleKind::Throws(catcher) => {
                let who = if *catcher == Catcher::Handler { "a handler of the program" } else { "a caller that was not parsed" };
                serial("exception", format!("`{name}` may throw to {who}, and no exception can leave a parallel loop"))
                    .help("allocate before the loop, or declare its function `noexcept`")
            }
            ObstacleKind::ThreadLocal => serial("thread-local", format!("each thread would see its own `{name}`")),
            ObstacleKind::Barrier(Barrier::Volatile) => serial("volatile", "volatile accesses must keep their order".into()),
            ObstacleKind::Barrier(Barrier::Assembly) => serial("assembly", "inline assembly may have any effect".into()),
            ObstacleKind::Barrier(Barrier::Exception) => serial("exception", "an exception may leave the loop".into())
                .help("check the input before the loop, and use `[]` in place of `at()`"),
            ObstacleKind::Barrier(Barrier::Atomic) => Self::new(Verdict::Unknown, "atomic", "the result may depend on the order of atomic operations"),
            ObstacleKind::Barrier(Barrier::NotUnderstood(what)) => Self::new(Verdict::Unknown, "not-understood", format!("the analysis does not model {what}")),
        }
    }

    pub fn conflict(study: &Study, conflict: &Conflict) -> Self {
        let (write, other) = (&study.trace[conflict.write], &study.trace[conflict.other]);
        let (written, touched) = (study.describe(write), study.describe(other));
        let verb = if other.write { "written" } else { "read" };
        let unknown = |code, message: String| Self::new(Verdict::Unknown, code, message);
        let refusal = match conflict.doubt {
            Doubt::Certain { .. } if write.location.deep => {
                Self::new(Verdict::Serial, "shared-container", format!("every iteration changes the same object in `{written}`"))
                    .help("size a container before the loop and assign by index; `vector<bool>` packs its elements, so use `vector<char>`")
            }
            Doubt::Certain { write_first } => {
                let (code, message) = match (other.write, write_first) {
                    (true, _) => ("output-dependence", format!("several iterations write the same `{written}`")),
                    (false, true) => ("flow-dependence", format!("`{touched}` reads what an earlier iteration wrote")),
                    (false, false) => ("anti-dependence", format!("`{touched}` is read before a later iteration overwrites it")),
                };
                let refusal = Self::new(Verdict::Serial, code, message);
                if code == "anti-dependence" { refusal.help("write the results to a second array") } else { refusal }
            }
            Doubt::Aliasing if written == touched => unknown("may-alias", format!("`{written}` may be the same memory in two iterations"))
                .help("give each row or object an allocation of its own, or index one flat array"),
            Doubt::Aliasing => unknown("may-alias", format!("`{written}` may overlap `{touched}`, and no test before the loop can tell"))
                .help("if they never overlap, declare the pointers `restrict`"),
            Doubt::Subscript => unknown("unknown-subscript", format!("which element `{written}` and `{touched}` touch depends on data"))
                .help("if no two iterations meet, mark the loop with `#pragma neuromp` to have it race-checked"),
            Doubt::Undecided if study.solver.is_spent() => unknown("solver-limit", "its subscripts and bounds take more work than the solver is allowed for one loop".into()),
            Doubt::Undecided => unknown("undecided", format!("`{written}` and `{touched}` could not be shown to stay apart")),
        };
        let shown = refusal.showing(study, write, "written here");
        if conflict.write == conflict.other {
            shown
        } else {
            shown.showing(study, other, &format!("{verb} here"))
        }
    }

    pub fn unsettled(study: &Study, write: &Access, read: &Access) -> Self {
        Self::new(
            Verdict::Unknown,
            "unsettled-sharing",
            format!("`{}` may or may not be overwritten before it is read", study.describe(read)),
        )
        .showing(study, write, "written here")
        .showing(study, read, "read here")
        .help("if it is scratch space, declare it inside the loop")
    }

    pub fn unwritable_reduction(study: &Study, name: &str, why: &str, access: &Access) -> Self {
        Self::inexpressible("reduction-not-rewritable", format!("`{name}` is a reduction, but {why}"))
            .showing(study, access, "updated here")
            .help("accumulate in a local variable of this function")
    }

    pub fn reorders(study: &Study, name: &str, access: &Access) -> Self {
        Self::inexpressible(
            "exact",
            format!("`--exact` forbids reordering the floating-point work on `{name}`"),
        )
        .showing(study, access, "updated here")
    }

    pub fn thread_state(program: &Program, state: ThreadState, span: Span) -> Self {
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
        };
        Self::inexpressible("thread-state", why).at(program, span, "here").help(help)
    }

    pub fn untestable(program: &Program, span: Span) -> Self {
        Self::inexpressible("untestable", "the test that it needs cannot be written before the loop").at(
            program,
            span,
            "this loop",
        )
    }

    pub fn uneditable(why: &str) -> Self {
        Self::inexpressible("not-editable", why)
    }
}
