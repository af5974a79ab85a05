//! State that belongs to one thread or to a process of one thread, and the loops that it keeps from threads.

use super::Threaded;
use super::earlier::Earlier;
use super::mentions::{Mention, outside_name};
use super::signals::Signals;
use super::work::Work;
use super::{Whole, errno};
use crate::facts::{Block, EffectKind, ThreadState};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Mark, Node, Span, is_listed};
use itertools::Itertools;
use nix::libc;
use std::cell::OnceCell;
use std::collections::HashSet;

const SETS_MODE: &str =
    "fesetround fesetenv feupdateenv feholdexcept fesetmode feenableexcept fedisableexcept
    _mm_setcsr ia32_ldmxcsr aarch64_set_fpcr aarch64_set_fpcr64 set_flt_rounds";
const READS_FLAGS: &str =
    "fetestexcept fegetexceptflag fegetenv feholdexcept feupdateenv _mm_getcsr ia32_stmxcsr";
const NEEDS_ONE_THREAD: &str = "fork _Fork forkpty clone daemon unshare setns";
/// The numbers of `fork`, `clone` and `clone3`, on x86-64 and on AArch64.
const FORKING_CALLS: [i128; 4] = [56, 57, 220, 435];
const MASKS_SIGNALS: &str =
    "sigprocmask pthread_sigmask sigblock sigsetmask sighold sigrelse sigsuspend sigset";
const ENDS_THREAD: &str = "pthread_exit thrd_exit";
/// `RLIMIT_STACK`, which is judged apart, and `CORE`, `RSS`, `NOFILE`, `MEMLOCK`, `LOCKS`, `MSGQUEUE`, `NICE` and `RTPRIO`.
const HARMLESS_LIMITS: [i128; 9] = [3, 4, 5, 7, 8, 10, 12, 13, 14];
const MOST_LIMITS: i128 = 64;
/// `LC_CTYPE` and `LC_ALL`.
const CHARACTER_CATEGORIES: [i128; 2] = [0, 6];
const PR_SET_SECCOMP: i128 = 22;

/// Where the program uses each kind.
#[derive(Default)]
pub(super) struct Uses {
    errno: errno::Reads,
    before_flags: Earlier,
    flags_in_assembly: Option<Span>,
    before_mode: Earlier,
    /// A change of mode that threads may be older than. Younger ones inherit it.
    mode_not_inherited: Option<Span>,
    before_fork: Earlier,
    before_mask: Earlier,
    before_break: Earlier,
    signals: Signals,
    /// What may run on a thread that is cancelled.
    cancellable: HashSet<FuncId>,
    first: Vec<(ThreadState, Span)>,
}

impl Uses {
    pub fn of(whole: &Whole, mentions: &[Mention]) -> Self {
        let named = |names: &str| mentions.iter().filter(|it| it.is(names)).copied().collect_vec();
        let first = |points: &[Mention]| points.first().map(|point| point.expr.span);
        let before = |points: &[Mention]| Earlier::than(whole, points, &|_| false);
        let marked = |wanted: Mark| {
            let mut marks = whole.program.units.iter().flat_map(|unit| &unit.marks);
            marks.find(|(mark, _)| *mark == wanted).map(|&(_, span)| span)
        };

        let modes = named(SETS_MODE);
        let before_mode = before(&modes);
        let has_openmp = || whole.program.function_ids().any(|it| whole.effects(it).opens_parallel_region);
        // The initialisers of a library run before `main`, and may use OpenMP.
        let has_libraries = OnceCell::new();
        let has_libraries = || {
            *has_libraries.get_or_init(|| {
                marked(Mark::VendorCall).is_some() || !whole.program.outside_names().is_empty()
            })
        };
        let mode_not_inherited = first(&modes)
            .filter(|_| !whole.closed || before_mode.has_unknown_call || has_openmp() || has_libraries())
            .or(marked(Mark::AssemblySetsMode))
            .or(modes.iter().find(|it| it.step.is_none()).map(|it| it.expr.span));

        let named_or_numbered = |names: &str, calls: &[i128]| {
            let is_raw =
                |it: &Mention| it.is("syscall") && calls.iter().any(|&call| it.may_pass(whole, 0, call));
            mentions.iter().filter(|it| it.is(names) || is_raw(it)).copied().collect_vec()
        };
        let forks = named_or_numbered(NEEDS_ONE_THREAD, &FORKING_CALLS);
        let masks = named_or_numbered(MASKS_SIGNALS, &[libc::SYS_rt_sigprocmask.into()]);
        let exits = named_or_numbered(ENDS_THREAD, &[libc::SYS_exit.into()]);
        let (flags, breaks) = (named(READS_FLAGS), named_or_numbered("brk sbrk", &[libc::SYS_brk.into()]));
        let flags_in_assembly = marked(Mark::AssemblyReadsFlags);
        let locales = mentions.iter().filter(|it| changes_characters(whole, it)).copied().collect_vec();
        let characters_not_inherited = first(&locales).filter(|_| {
            !whole.closed || has_openmp() || has_libraries() || before(&locales).may_start_threads(whole)
        });
        let (signals, cancels) = (Signals::of(whole, mentions), named("pthread_cancel"));
        let cancellable = match (cancels.is_empty(), named("pthread_self").is_empty()) {
            (true, _) => HashSet::new(),
            (false, true) => whole.called_out_of_sight(),
            (false, false) => whole.program.function_ids().collect(),
        };
        let kinds = [
            (ThreadState::FloatingPointFlags, first(&flags).or(flags_in_assembly)),
            (ThreadState::FloatingPointMode, first(&modes).or(mode_not_inherited)),
            (ThreadState::Locale, first(&named("uselocale"))),
            (ThreadState::CharacterTables, characters_not_inherited),
            (ThreadState::Process, first(&forks)),
            (
                ThreadState::InheritedTeam,
                first(&named("fork _Fork forkpty daemon")).filter(|_| has_libraries()),
            ),
            (ThreadState::Cancellation, first(&cancels)),
            (ThreadState::SignalMask, first(&masks)),
            (ThreadState::SignalHandler, signals.jumps),
            (ThreadState::HandlerMask, signals.defers),
            (ThreadState::PageFaults, signals.mends_faults),
            (ThreadState::MainThreadExit, exit_of_main_thread(whole, &exits)),
            (ThreadState::AbortHandler, signals.of_abort),
            (ThreadState::ProgramBreak, first(&breaks)),
            (
                ThreadState::Limits,
                mentions.iter().find(|it| limits_threads(whole, it)).map(|it| it.expr.span),
            ),
        ];
        Self {
            errno: errno::Reads::of(whole, mentions),
            before_flags: before(&flags),
            flags_in_assembly,
            before_mode,
            mode_not_inherited,
            before_fork: before(&forks),
            before_mask: before(&masks),
            before_break: before(&breaks),
            signals,
            cancellable,
            first: kinds.into_iter().filter_map(|(kind, span)| Some((kind, span?))).collect(),
        }
    }
}

fn exit_of_main_thread(whole: &Whole, exits: &[Mention]) -> Option<Span> {
    exits.first()?;
    let on_main_thread = whole.calls.reachable(whole.entries.at_start.iter().copied());
    let found =
        exits.iter().find(|it| it.step.is_none_or(|(function, _)| on_main_thread.contains(&function)));
    found.map(|it| it.expr.span)
}

fn changes_characters(whole: &Whole, mention: &Mention) -> bool {
    mention.is("locale::global")
        || mention.is("setlocale")
            && !mention.passes_null(1)
            && CHARACTER_CATEGORIES.iter().any(|&category| mention.may_pass(whole, 0, category))
}

fn limits_threads(whole: &Whole, mention: &Mention) -> bool {
    let mut harmful = (0..MOST_LIMITS).filter(|resource| !HARMLESS_LIMITS.contains(resource));
    mention.name.contains("rlimit") && harmful.any(|resource| mention.may_limit(whole, resource))
        || mention.is("seccomp_load ulimit")
        || mention.is("prctl") && mention.may_pass(whole, 0, PR_SET_SECCOMP)
}

impl Whole<'_> {
    /// What would go wrong if other threads ran the loop, and the code that it would go wrong for.
    pub fn thread_state(&self, function: FuncId, code: Threaded) -> Option<(ThreadState, Span)> {
        use ThreadState::*;
        let uses = &self.thread_uses;
        let callers_set_the_mode =
            !self.closed && self.program[self.program[function].unit].follows_rounding_mode;
        let against_any = self.obstacle_to_threads(function);
        if uses.first.is_empty() && uses.errno.is_empty() && !callers_set_the_mode && against_any.is_none() {
            return None;
        }
        let work = Work::of(self, code);
        let after = |earlier: &Earlier| earlier.point_after(self, function, code);
        let anywhere = |kind| uses.first.iter().find(|(used, _)| *used == kind).map(|&(_, span)| span);
        let mode = uses
            .mode_not_inherited
            .or(callers_set_the_mode.then_some(code.span()))
            .map_or_else(|| after(&uses.before_mode), |span| work.floating_point.then_some(span));
        let flags = after(&uses.before_flags).or(uses.flags_in_assembly);
        let found = [
            (Errno, uses.errno.after(self, function, code, &work)),
            (FloatingPointMode, mode),
            (FloatingPointFlags, flags.filter(|_| work.floating_point)),
            (Locale, anywhere(Locale).filter(|_| work.other_calls)),
            (CharacterTables, anywhere(CharacterTables).filter(|_| work.characters)),
            (Process, after(&uses.before_fork)),
            (SignalMask, after(&uses.before_mask)),
            (ProgramBreak, after(&uses.before_break)),
            (AbortHandler, anywhere(AbortHandler).filter(|_| work.aborts)),
            (MainThreadExit, anywhere(MainThreadExit)),
            (InheritedTeam, anywhere(InheritedTeam)),
        ];
        found.into_iter().find_map(|(state, span)| Some((state, span?))).or(against_any)
    }

    /// Whether some code may read the `errno` that this call leaves.
    pub fn has_its_errno_read(&self, function: FuncId, call: &Expr) -> bool {
        let (reads, code) = (&self.thread_uses.errno, Threaded::Once(Node::Expr(call)));
        !self.closed
            || !reads.is_empty() && reads.after(self, function, code, &Work::of(self, code)).is_some()
    }

    /// What stands against any further thread in this function, even one that ends with its work.
    pub fn obstacle_to_threads(&self, function: FuncId) -> Option<(ThreadState, Span)> {
        use ThreadState::*;
        let uses = &self.thread_uses;
        let applies = |&(state, _): &(ThreadState, Span)| match state {
            SignalHandler | PageFaults | HandlerMask | Limits => true,
            Cancellation => uses.cancellable.contains(&function),
            _ => false,
        };
        uses.first
            .iter()
            .copied()
            .find(applies)
            .or(uses.signals.running(function).map(|at| (InsideHandler, at)))
    }

    /// Each kind but `errno` and the stack that the program uses at all, with a place where it does.
    pub fn used_thread_state(&self) -> &[(ThreadState, Span)] {
        &self.thread_uses.first
    }

    pub(super) fn call_is_opaque(&self, call: &Expr) -> bool {
        match (self.calls.targets(call), &call.kind) {
            (Some(targets), _) => targets.iter().any(|target| self.summaries[target.0 as usize].opaque),
            (None, ExprKind::Call { callee: Callee::External { system, .. }, .. }) if *system => {
                let name = outside_name(call).unwrap_or_default();
                let is_known = [SETS_MODE, READS_FLAGS].iter().any(|names| is_listed(names, name));
                !is_known
                    && self.side_effect_of(call).is_some_and(|it| it.kind == EffectKind::Call(Block::Unknown))
            }
            _ => true,
        }
    }
}
