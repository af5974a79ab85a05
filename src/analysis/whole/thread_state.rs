//! State that belongs to one thread or to a process of one thread, and the loops that it keeps from threads.

use super::earlier::{Earlier, outside_name};
use super::flow::{Event, Step};
use super::{Library, Whole};
use crate::facts::{Block, EffectKind, ThreadState};
use crate::ir::{Barrier, Callee, Expr, ExprKind, FuncId, Loop, Node, Span, StmtKind, Type};
use rustc_hash::FxHashSet;

const ERRNO: &str = "__errno_location";
const WORDS_ERRNO: &str = "perror err verr warn vwarn";
const SETS_MODE: &str =
    "fesetround fesetenv feupdateenv feholdexcept fesetmode feenableexcept fedisableexcept
    _mm_setcsr ia32_ldmxcsr aarch64_set_fpcr aarch64_set_fpcr64 set_flt_rounds";
const SETS_MODE_IN_ASSEMBLY: &str = "ldmxcsr fldcw fldenv fpcr fpscr _fpu_setcw";
const READS_FLAGS: &str =
    "fetestexcept fegetexceptflag fegetenv feholdexcept feupdateenv _mm_getcsr ia32_stmxcsr";
const NEEDS_ONE_THREAD: &str = "fork _Fork forkpty daemon unshare setns";
const MASKS_SIGNALS: &str = "sigprocmask pthread_sigmask sigblock sigsetmask sighold sigrelse sigsuspend";
const HANDLES_SIGNALS: &str = "signal sigaction sigset bsd_signal sysv_signal __sysv_signal";
const JUMPS: &str = "longjmp _longjmp siglongjmp __longjmp_chk";
/// They take real numbers, and have no errors.
const EXACT_MATH: &str =
    "fabs abs floor ceil trunc round rint nearbyint copysign fmin fmax min max clamp isnan isinf
    isfinite signbit";

/// Where the program uses each kind.
#[derive(Default)]
pub(super) struct Uses {
    before_errno_test: Earlier,
    before_errno_message: Earlier,
    resets_errno: bool,
    before_flags: Earlier,
    before_mode: Earlier,
    /// A change of mode that threads may be older than. Younger ones inherit it.
    mode_not_inherited: Option<Span>,
    before_fork: Earlier,
    before_mask: Earlier,
    locale: Option<Span>,
    jumping_handler: Option<Span>,
    first: Vec<(ThreadState, Span)>,
}

type Point = (FuncId, Step, Span);

fn listed(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|candidate| candidate == name)
}

/// The call that gives the address, if this place is `errno`.
fn errno_address(place: &Expr) -> Option<&Expr> {
    let ExprKind::Deref(address) = &place.kind else { return None };
    (outside_name(address) == Some(ERRNO)).then_some(address)
}

/// How the calls of the program are used.
#[derive(Default)]
struct CallUses {
    discarded: FxHashSet<usize>,
    errno_assigned: FxHashSet<usize>,
    errno_worded: FxHashSet<usize>,
    mode_in_assembly: Option<Span>,
}

impl CallUses {
    fn of(whole: &Whole) -> Self {
        let (mut uses, program) = (Self::default(), whole.program);
        let mut note = |node: Node| match node {
            Node::Stmt(stmt) => {
                if let StmtKind::Expr(expr) = &stmt.kind {
                    uses.discarded.insert(super::key(expr.without_casts()));
                }
            }
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Assign { target, .. } => {
                    uses.errno_assigned.extend(errno_address(target).map(super::key))
                }
                ExprKind::Call { arguments, .. } if outside_name(expr) == Some("strerror") => {
                    Node::Expr(expr).each_expr(&mut |part| {
                        uses.errno_worded
                            .extend(errno_address(part).filter(|_| arguments.len() == 1).map(super::key))
                    })
                }
                ExprKind::Barrier(Barrier::Assembly, _) => {
                    let text = program.text(expr.span).unwrap_or_default().to_lowercase();
                    if SETS_MODE_IN_ASSEMBLY.split_whitespace().any(|word| text.contains(word)) {
                        uses.mode_in_assembly = Some(expr.span);
                    }
                }
                _ => {}
            },
        };
        program.functions.iter().for_each(|function| Node::Stmt(&function.body).walk(&mut note));
        uses
    }
}

impl Uses {
    pub fn of(whole: &Whole) -> Self {
        let calls: Vec<(Point, &Expr, &str)> = (whole.program.function_ids().zip(&whole.flows))
            .flat_map(|(function, flow)| {
                flow.steps().filter_map(move |(step, event)| match event {
                    Event::Call(call) => Some(((function, step, call.span), call, outside_name(call)?)),
                    _ => None,
                })
            })
            .collect();
        let used = CallUses::of(whole);
        let points = |wanted: &dyn Fn(&Expr, &str) -> bool| -> Vec<Point> {
            calls.iter().filter(|(_, call, name)| wanted(call, name)).map(|(point, ..)| *point).collect()
        };
        let named = |names: &str| points(&|_, name| listed(names, name));
        let first = |points: &[Point]| points.first().map(|point| point.2);
        let before = |points: &[Point]| Earlier::than(whole, points, &|_| false);

        let is_worded = |call: &Expr| used.errno_worded.contains(&super::key(call));
        let tests = points(&|call, name| {
            name == ERRNO && !is_worded(call) && !used.errno_assigned.contains(&super::key(call))
        });
        let messages = points(&|call, name| listed(WORDS_ERRNO, name) || is_worded(call));
        // After a call whose result is looked at, `errno` tells of that call.
        let sets_errno = |expr: &Expr| match &expr.kind {
            ExprKind::Assign { target, .. } => errno_address(target).is_some(),
            _ => !used.discarded.contains(&super::key(expr)) && whole.may_fail(expr),
        };

        let modes = named(SETS_MODE);
        let before_mode = before(&modes);
        let has_openmp = || whole.program.function_ids().any(|it| whole.effects(it).opens_parallel_region);
        let in_initializer =
            whole.program.variables.iter().flat_map(|it| &it.initializer).find_map(|initializer| {
                let mut found = None;
                Node::Expr(initializer).each_expr(&mut |it| {
                    found = found.or(outside_name(it).filter(|name| listed(SETS_MODE, name)).map(|_| it.span))
                });
                found
            });
        let mode_not_inherited = first(&modes)
            .filter(|_| !whole.closed || before_mode.has_unknown_call || has_openmp())
            .or(used.mode_in_assembly)
            .or(in_initializer);

        let (flags, forks, masks) = (named(READS_FLAGS), named(NEEDS_ONE_THREAD), named(MASKS_SIGNALS));
        let locale = first(&named("uselocale"));
        let jumping_handler = first(&named(HANDLES_SIGNALS)).filter(|_| !named(JUMPS).is_empty());
        let kinds = [
            (ThreadState::FloatingPointFlags, first(&flags)),
            (ThreadState::FloatingPointMode, first(&modes).or(mode_not_inherited)),
            (ThreadState::Locale, locale),
            (ThreadState::Process, first(&forks)),
            (ThreadState::SignalMask, first(&masks)),
            (ThreadState::SignalHandler, jumping_handler),
        ];
        Self {
            before_errno_test: Earlier::than(whole, &tests, &sets_errno),
            before_errno_message: Earlier::than(whole, &messages, &sets_errno),
            resets_errno: !used.errno_assigned.is_empty(),
            before_flags: before(&flags),
            before_mode,
            mode_not_inherited,
            before_fork: before(&forks),
            before_mask: before(&masks),
            locale,
            jumping_handler,
            first: kinds.into_iter().filter_map(|(kind, span)| Some((kind, span?))).collect(),
        }
    }

    fn reads_errno(&self) -> bool {
        !(self.before_errno_test.is_empty() && self.before_errno_message.is_empty())
    }
}

/// What some code does that such state bears on.
#[derive(Default)]
struct Work {
    floating_point: bool,
    math_errors: bool,
    /// It calls the library for anything but mathematics.
    other_calls: bool,
    conversion_errors: bool,
}

impl Whole<'_> {
    /// What would go wrong if other threads ran the loop, and the code that it would go wrong for.
    pub fn thread_state(&self, function: FuncId, looped: &Loop) -> Option<(ThreadState, Span)> {
        use ThreadState::*;
        let uses = &self.thread_uses;
        if self.used_thread_state().is_empty() && !uses.reads_errno() {
            return None;
        }
        let work = self.work(looped);
        let after = |earlier: &Earlier, applies: bool| {
            earlier.point_after(self, function, looped).filter(|_| applies)
        };
        // The OpenMP runtime may change `errno` too.
        let errno = (uses.before_errno_test.point_after_in_its_function(self, function, looped))
            .or_else(|| after(&uses.before_errno_test, work.math_errors || work.conversion_errors))
            .or_else(|| {
                after(
                    &uses.before_errno_message,
                    work.conversion_errors || work.math_errors && uses.resets_errno,
                )
            });
        let mode = uses
            .mode_not_inherited
            .map_or_else(|| after(&uses.before_mode, true), |span| work.floating_point.then_some(span));
        let found = [
            (Errno, errno),
            (FloatingPointMode, mode),
            (FloatingPointFlags, after(&uses.before_flags, work.floating_point)),
            (Locale, uses.locale.filter(|_| work.other_calls)),
            (Process, after(&uses.before_fork, true)),
            (SignalMask, after(&uses.before_mask, true)),
            (SignalHandler, uses.jumping_handler),
        ];
        found.into_iter().find_map(|(state, span)| Some((state, span?)))
    }

    /// Each kind but `errno` that the program uses at all, with a place where it does.
    pub fn used_thread_state(&self) -> &[(ThreadState, Span)] {
        &self.thread_uses.first
    }

    fn work(&self, looped: &Loop) -> Work {
        let mut work = Work::default();
        self.each_expr_reached(looped.repeated(), &mut |expr| {
            work.floating_point |= expr.ty.is_floating();
            let (ExprKind::Call { callee, arguments }, Some(name)) = (&expr.kind, outside_name(expr)) else {
                return;
            };
            let library = self.library_call(callee, arguments);
            let is_math = arguments.iter().any(|it| it.ty.is_floating())
                && (library == Library::Pure || arguments.iter().all(|it| it.ty != Type::Pointer));
            let is_exact = [name, &name[..name.len() - usize::from(name.ends_with(['f', 'l']))]]
                .iter()
                .any(|stem| listed(EXACT_MATH, stem));
            work.floating_point |= library != Library::Pure && name.contains("::");
            work.math_errors |= is_math && !is_exact;
            work.other_calls |= !is_math;
            work.conversion_errors |= library == Library::Allocate
                || matches!(library, Library::Blocked(_))
                || ["strto", "ato", "sprintf", "snprintf", "strdup", "strndup", "realloc"]
                    .iter()
                    .any(|stem| name.starts_with(stem));
        });
        work
    }

    /// It asks the system for something, and tells in its result that it failed.
    fn may_fail(&self, call: &Expr) -> bool {
        let ExprKind::Call { callee, arguments } = &call.kind else { return false };
        let asks = |kind: &EffectKind| matches!(kind, EffectKind::Call(Block::Io | Block::Unknown));
        match self.calls.targets(call) {
            Some(targets) => {
                targets.iter().all(|&it| self.effects(it).obstacle.as_ref().is_some_and(|it| asks(&it.kind)))
            }
            None => matches!(
                self.library_call(callee, arguments),
                Library::Allocate | Library::Blocked(Block::Io | Block::Unknown)
            ),
        }
    }

    pub(super) fn call_is_opaque(&self, call: &Expr) -> bool {
        match (self.calls.targets(call), &call.kind) {
            (Some(targets), _) => targets.iter().any(|target| self.summaries[target.0 as usize].opaque),
            (None, ExprKind::Call { callee: Callee::External { system, .. }, .. }) if *system => {
                let name = outside_name(call).unwrap_or_default();
                let is_known = [SETS_MODE, READS_FLAGS].iter().any(|names| listed(names, name));
                !is_known
                    && self.side_effect_of(call).is_some_and(|it| it.kind == EffectKind::Call(Block::Unknown))
            }
            _ => true,
        }
    }
}
