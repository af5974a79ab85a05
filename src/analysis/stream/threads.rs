//! State that belongs to a thread. The threads of the stages start with that of the source, and hand back
//! their floating-point flags, so only a change inside the loop matters, and `errno`.

use super::locks;
use super::parts::Parts;
use super::reach::{Name, Step};
use crate::analysis::syntax;
use crate::analysis::whole::Threaded;
use crate::facts::{Obstacle, Reason, ThreadState};
use crate::ir::{Barrier, Expr, ExprKind, Function, Mark, Node, Span, StmtKind};
use itertools::Itertools;

/// What oneTBB may need of the source's stack, with room to spare.
const RUNTIME_STACK_BYTES: u64 = 256 << 10;
/// They come off the stack of a stage, which has 1 MiB more than the source.
const MOST_THREAD_LOCAL_BYTES: u64 = 512 << 10;
/// No part may call these, since the others would not see the change, or would see it at the wrong item.
const SETTINGS: [(&str, &str); 4] = [
    (
        "the floating-point environment",
        "fesetround fesetenv feupdateenv feholdexcept feclearexcept fetestexcept fegetexceptflag fesetexceptflag
        fegetenv feenableexcept fedisableexcept _mm_setcsr _mm_getcsr ia32_ldmxcsr ia32_stmxcsr",
    ),
    ("the locale", "uselocale setlocale locale::global"),
    ("the handling of signals", "sigprocmask pthread_sigmask sigblock sigsetmask sighold sigrelse sigsuspend sigaltstack signal sigaction"),
    ("the process, of which a child has one thread", "fork vfork daemon"),
];
/// In a stage, these would give another thread's answer.
const OWN_TO_A_THREAD: &str =
    "pthread_self gettid this_thread::get_id pthread_getspecific pthread_setspecific tss_get
    tss_set omp_get_thread_num current_exception uncaught_exceptions uncaught_exception __h_errno_location";
/// They put `errno` into words, or print those.
const REPORTERS: &str =
    "__errno_location strerror perror warn err operator<< basic_ostream::operator<< fprintf printf";

fn name(expr: &Expr) -> Option<Name<'_>> {
    if let ExprKind::Call { callee, .. } = &expr.kind { Some(Name::of(callee)) } else { None }
}

fn is_call_of(expr: &Expr, names: &str) -> bool {
    name(expr).is_some_and(|it| it.is(names))
}

/// Where one function assigns `errno`, reads it, and calls the library.
#[derive(Default)]
struct ErrnoUses {
    resets: Vec<Span>,
    /// Each with whether it only says why a call has failed: it is a message, or stands in a branch.
    reads: Vec<(Span, bool)>,
    calls: Vec<Span>,
}

impl ErrnoUses {
    fn of(function: &Function) -> Self {
        let (mut uses, mut reports) = (Self::default(), Vec::new());
        Node::Stmt(&function.body).walk(&mut |node| match node {
            Node::Stmt(stmt) => {
                if let StmtKind::If(_, then, otherwise) = &stmt.kind {
                    reports.extend(otherwise.iter().chain([then]).map(|branch| branch.span));
                }
            }
            Node::Expr(expr) => match (&expr.kind, syntax::target(expr).map(|it| &it.kind)) {
                (ExprKind::Assign { .. }, Some(ExprKind::Deref(at)))
                    if is_call_of(at, "__errno_location") =>
                {
                    uses.resets.push(at.span)
                }
                (ExprKind::Logical(_, _, second), _) => reports.push(second.span),
                _ if is_call_of(expr, "perror warn err") => uses.reads.push((expr.span, true)),
                _ if is_call_of(expr, "strerror") => reports.push(expr.span),
                _ if is_call_of(expr, "__errno_location") && !uses.resets.contains(&expr.span) => {
                    uses.reads.push((expr.span, reports.iter().any(|it| it.contains(expr.span))))
                }
                _ => uses.calls.extend(name(expr).filter(|it| !it.is(REPORTERS)).map(|_| expr.span)),
            },
        });
        uses
    }
}

impl Parts<'_, '_> {
    pub fn check_threads(&self) -> Result<(), Reason> {
        let bound = self.reach.steps.iter().find_map(|step| Some((self.binds(step)?, step.at)));
        let errno = || {
            let message = "`errno` is read where another part may have set it, and each thread has its own";
            Some((message.to_owned(), self.borrowed_errno()?))
        };
        let process =
            self.outer.whole.obstacle_to_threads(self.outer.function).or_else(|| self.lacks_stack());
        let process = process.map(|(state, at)| {
            (Obstacle::ThreadState(state).at(self.outer.program, at, "here").reason().message, at)
        });
        let lock = || {
            let message =
                "a stage takes a lock that the region's own thread may hold, and would wait for ever";
            Some((message.to_owned(), locks::taken_again(self.outer, self.layout, &self.reach.steps)?))
        };
        let renamed = || {
            let message = "the program asks for the names of its callers, and a stage would have another";
            Some((message.to_owned(), self.outer.program.query_of_a_caller_s_name()?))
        };
        bound
            .or(process)
            .or_else(renamed)
            .or_else(lock)
            .or_else(errno)
            .map_or(Ok(()), |(message, at)| Err(self.objection(message, &[(at, "here")])))
    }

    fn lacks_stack(&self) -> Option<(ThreadState, Span)> {
        let whole = self.outer.whole;
        let small =
            whole.smallest_stack(self.outer.function).filter(|&(bytes, _)| bytes < RUNTIME_STACK_BYTES);
        let crowded = whole.thread_locals().filter(|&(bytes, _)| bytes > MOST_THREAD_LOCAL_BYTES);
        small
            .map(|(_, at)| (ThreadState::Stack, at))
            .or(crowded.map(|(_, at)| (ThreadState::LargeThreadLocals, at)))
    }

    /// Why the step must run on the source's thread, with no item in flight.
    fn binds(&self, step: &Step) -> Option<String> {
        let (in_a_stage, program) = (step.part.is_stage(), self.outer.program);
        if let Some(id) = step.expr.as_variable().filter(|_| in_a_stage) {
            return Some(format!("a stage uses `{}`, of which each thread has its own", program[id].name));
        }
        let uses_the_environment = |&(mark, at): &(Mark, Span)| {
            matches!(mark, Mark::AssemblySetsMode | Mark::AssemblyReadsFlags) && at == step.expr.span
        };
        if matches!(&step.expr.kind, ExprKind::Barrier(Barrier::Assembly, _))
            && program.units.iter().flat_map(|unit| &unit.marks).any(uses_the_environment)
        {
            return Some("inline assembly in its loop uses the floating-point environment".to_owned());
        }
        let name = Name::used_by(step.expr)?;
        let called = name.whole;
        match SETTINGS.iter().find(|(_, names)| name.is(names)) {
            Some((what, _)) => Some(format!("`{called}` in its loop depends on or changes {what}")),
            None if in_a_stage && name.is(OWN_TO_A_THREAD) => {
                Some(format!("a stage calls `{called}`, which answers for its own thread"))
            }
            None if name.is("alloca") && step.at == step.expr.span && in_a_stage => {
                Some("the memory of `alloca` would end with its stage".to_owned())
            }
            None => None,
        }
    }

    /// A read of `errno` that may be meant to see what another thread's code has left.
    fn borrowed_errno(&self) -> Option<Span> {
        let (program, steps) = (self.outer.program, &self.reach.steps);
        let uses = program.functions.iter().map(ErrnoUses::of).collect_vec();
        let is_reset = |step: &Step| uses.iter().any(|it| it.resets.contains(&step.expr.span));
        let sets = |step: &Step| name(step.expr).is_some_and(|it| !it.is(REPORTERS));
        let is_borrowed = |read: &&Step| {
            let found = uses.iter().flat_map(|it| &it.reads).find(|(at, _)| *at == read.expr.span);
            let mut earlier = steps.iter().filter(|it| it.part == read.part && it.at.start <= read.at.start);
            found.is_some_and(|&(_, is_report)| !earlier.any(|it| is_reset(it) || is_report && sets(it)))
        };
        let inside = steps.iter().find(is_borrowed).map(|read| read.at);
        inside.or_else(|| self.errno_read_afterwards(uses.get(self.outer.function.0 as usize)?))
    }

    /// `own` is of the region's function. Even a checked call of the source leaves there what a stage has set.
    fn errno_read_afterwards(&self, own: &ErrnoUses) -> Option<Span> {
        let end = self.outer.source.span.end;
        self.reach.steps.iter().find(|it| it.part.is_stage() && name(it.expr).is_some())?;
        let follows = |&&(read, is_report): &&(Span, bool)| {
            let between = |it: &Span| end <= it.start && it.start < read.start;
            end <= read.start
                && !own.resets.iter().any(between)
                && !(is_report && own.calls.iter().any(between))
        };
        own.reads.iter().find(follows).map(|&(read, _)| read).or_else(|| self.errno_read_outside())
    }

    /// By code outside the loop, of what any part may have set.
    pub fn errno_read_outside(&self) -> Option<Span> {
        let region = self.outer;
        let (state, at) = region.whole.thread_state(region.function, Threaded::Loop(region.source))?;
        (state == ThreadState::Errno && !self.reach.steps.iter().any(|step| step.expr.span == at))
            .then_some(at)
    }
}
