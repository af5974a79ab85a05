//! The reads of `errno` that may see what a loop has left there.

use super::Threaded;
use super::calls::is_constructor;
use super::earlier::Earlier;
use super::failures::Failures;
use super::flow::{Event, Visit};
use super::mentions::{ERRNO, Mention, outside_name};
use super::work::Work;
use super::{Library, Whole, key};
use crate::analysis::syntax;
use crate::facts::{Block, EffectKind};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Node, Span, Stmt, StmtKind, VarId};
use itertools::Itertools;
use petgraph::Direction;
use rustc_hash::{FxHashMap, FxHashSet};

const WORDS_ERRNO: &str = "perror err verr warn vwarn";
/// They tell that some earlier call on a stream has failed.
const STREAM_STATUS: &str =
    "ferror ferror_unlocked feof feof_unlocked basic_ios::fail basic_ios::bad basic_ios::good
    basic_ios::eof basic_ios::rdstate basic_ios::operator!";
const EDOM: i128 = 33;
const ERANGE: i128 = 34;
/// No error, `ENOMEM`, `EINVAL`, `EOVERFLOW`, `EILSEQ`, and those two.
const LEFT_BY_LOOPS: [i128; 7] = [0, 12, 22, 75, 84, EDOM, ERANGE];

#[derive(Default)]
pub(super) struct Reads {
    before_test: Earlier,
    /// Tests that are not about the last call, so that only an assignment hides what came before.
    before_survey: Earlier,
    before_message: Earlier,
    /// Likewise for messages.
    before_report: Earlier,
    /// Messages that no test for a failure leads to, and that no other call comes before.
    before_bare_report: Earlier,
    /// Reads in a function that asks a stream whether it has failed, which may have happened long before.
    before_stream_report: Earlier,
    is_reset: bool,
    /// Its address is kept, so that any load may read it.
    kept: Option<Span>,
}

/// The call that gives the address, if this place is `errno`.
fn errno_address(place: &Expr) -> Option<&Expr> {
    let ExprKind::Deref(address) = &place.kind else { return None };
    (outside_name(address) == Some(ERRNO)).then_some(address)
}

fn errno_read(value: &Expr) -> Option<&Expr> {
    let ExprKind::Load(place) = &value.without_casts().kind else { return None };
    errno_address(place)
}

/// Where the address of `errno` goes anywhere but to an access, or to a reference that ends with its call.
fn kept_address(whole: &Whole) -> Option<Span> {
    let (mut addresses, mut spent) = (Vec::new(), FxHashSet::default());
    whole.program.each_expr(&mut |_, expr| match &expr.kind {
        ExprKind::Load(place)
        | ExprKind::Assign { target: place, .. }
        | ExprKind::Update { target: place, .. } => {
            if let ExprKind::Deref(pointer) = &place.kind {
                spent.extend(sources(pointer));
            }
        }
        ExprKind::Call { .. } if outside_name(expr) == Some(ERRNO) => addresses.push(expr),
        ExprKind::Call { callee, arguments } => {
            let borrowed =
                arguments.iter().enumerate().filter(|&(index, _)| only_borrows(whole, callee, index));
            spent.extend(borrowed.flat_map(|(_, argument)| sources(argument)));
        }
        _ => {}
    });
    addresses.into_iter().find(|&it| !spent.contains(&key(it))).map(|it| it.span)
}

/// The keys of the calls for `errno` that a pointer may be the result of.
fn sources(pointer: &Expr) -> Vec<usize> {
    match &pointer.kind {
        ExprKind::AddressOf(place) => match &place.kind {
            ExprKind::Deref(inner) => sources(inner),
            _ => Vec::new(),
        },
        ExprKind::Sequence(_, value) => sources(value),
        ExprKind::Conditional(_, then, otherwise) => [sources(then), sources(otherwise)].concat(),
        _ => Vec::from_iter((outside_name(pointer) == Some(ERRNO)).then(|| key(pointer))),
    }
}

fn only_borrows(whole: &Whole, callee: &Callee, index: usize) -> bool {
    match callee {
        &Callee::Defined(id) => {
            let function = &whole.program[id];
            let parameter = function.parameters.get(index).map(|&it| &whole.program[it]);
            parameter.is_some_and(|it| it.reference && (it.makeup.is_const || !is_constructor(function)))
        }
        Callee::External { standard: Some(standard), .. } => !standard.keeps_addresses,
        Callee::External { system, .. } => *system,
        Callee::Pointer(_) | Callee::Virtual { .. } => false,
    }
}

fn is_assignment(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Assign { target, .. } if errno_address(target).is_some())
}

/// How the calls of the program are used, by their keys.
#[derive(Default)]
struct CallUses {
    discarded: FxHashSet<usize>,
    assigned: FxHashSet<usize>,
    worded: FxHashSet<usize>,
    /// Compared with an error of arithmetic.
    compared: FxHashSet<usize>,
    /// Compared with a code that no loop leaves.
    compared_otherwise: FxHashSet<usize>,
    /// The variables that keep what was read.
    saved: FxHashMap<usize, VarId>,
    /// Code that runs only after a test of a real number.
    after_arithmetic: Vec<Span>,
}

impl CallUses {
    fn of(whole: &Whole) -> Self {
        let mut uses = Self::default();
        for function in &whole.program.functions {
            Node::Stmt(&function.body).walk(&mut |node| uses.note(node));
        }
        uses
    }

    fn note_arithmetic(&mut self, test: &Expr, branches: &[Span]) {
        let mut of_a_real = false;
        Node::Expr(test).each_expr(&mut |part| of_a_real |= part.ty.is_floating());
        self.after_arithmetic.extend(branches.iter().filter(|_| of_a_real));
    }

    fn note(&mut self, node: Node) {
        let expr = match node {
            Node::Expr(expr) => expr,
            Node::Stmt(stmt) => {
                return match &stmt.kind {
                    StmtKind::Expr(expr) => _ = self.discarded.insert(key(expr.without_casts())),
                    StmtKind::If(test, then, otherwise) => {
                        let branches = otherwise.iter().chain([then]).map(|it| it.span).collect_vec();
                        self.note_arithmetic(test, &branches)
                    }
                    StmtKind::Switch(selector, body) => {
                        let is_arithmetic =
                            |it: &&Stmt| matches!(it.kind, StmtKind::Case(Some((EDOM | ERANGE, _))));
                        let has_case = syntax::flattened(body).iter().any(is_arithmetic);
                        self.compared.extend(errno_read(selector).filter(|_| has_case).map(key))
                    }
                    _ => {}
                };
            }
        };
        match &expr.kind {
            ExprKind::Assign { target, value } => {
                self.assigned.extend(errno_address(target).map(key));
                self.saved.extend(errno_read(value).map(key).zip(target.as_variable()));
            }
            ExprKind::Call { .. } if outside_name(expr) == Some("strerror") => {
                node.each_expr(&mut |part| self.worded.extend(errno_address(part).map(key)))
            }
            ExprKind::Binary(_, left, right) => {
                for (read, code) in [(left, right), (right, left)] {
                    let is_arithmetic = matches!(code.kind, ExprKind::Int(EDOM | ERANGE));
                    self.compared.extend(errno_read(read).filter(|_| is_arithmetic).map(key));
                    let is_other = matches!(code.kind, ExprKind::Int(code) if !LEFT_BY_LOOPS.contains(&code));
                    self.compared_otherwise.extend(errno_read(read).filter(|_| is_other).map(key));
                }
            }
            ExprKind::Logical(_, test, right) => self.note_arithmetic(test, &[right.span]),
            ExprKind::Conditional(test, then, otherwise) => {
                self.note_arithmetic(test, &[then.span, otherwise.span])
            }
            _ => {}
        }
    }
}

impl Reads {
    pub fn of(whole: &Whole, mentions: &[Mention]) -> Self {
        if !mentions.iter().any(|it| it.name == ERRNO || it.is(WORDS_ERRNO)) {
            return Self::default();
        }
        let used = CallUses::of(whole);
        let is_reset = !used.assigned.is_empty();
        let reads = mentions.iter().filter(|it| it.name == ERRNO || it.is(WORDS_ERRNO));
        let (messages, tests): (Vec<Mention>, Vec<Mention>) =
            reads.filter(|it| !used.assigned.contains(&key(it.expr))).partition(|it| {
                let is_worded = it.name != ERRNO || used.worded.contains(&key(it.expr));
                is_worded && !used.after_arithmetic.iter().any(|branch| branch.contains(it.expr.span))
            });
        // A call that succeeds leaves `errno` as it was.
        let mut failures = Failures::new(whole);
        let mut tells_of_a_failure = |read: &Mention| {
            read.step.is_some_and(|(function, _)| failures.cover(function, read.expr.span))
                || used.saved.get(&key(read.expr)).is_some_and(|&copy| failures.cover_reads_of(copy))
        };
        let is_survey = |test: &&Mention| {
            used.compared.contains(&key(test.expr))
                || !tells_of_a_failure(test)
                    && (is_reset || !used.compared_otherwise.contains(&key(test.expr)))
        };
        let surveys = tests.iter().filter(is_survey).copied().collect_vec();
        let reports = messages.iter().filter(|it| !tells_of_a_failure(it)).copied().collect_vec();

        let function_of = |it: &Mention| it.step.map(|(function, _)| function);
        let is_a_status = |it: &&Mention| it.is(STREAM_STATUS) || it.name == "basic_ios::operator bool";
        let asking: FxHashSet<_> = mentions.iter().filter(is_a_status).filter_map(function_of).collect();
        let asking = whole.calls.reachable(asking);
        let follows_a_status = |it: &&Mention| function_of(it).is_some_and(|it| asking.contains(&it));
        let stream_reports = messages.iter().chain(&tests).filter(follows_a_status).copied().collect_vec();

        let mut failing = FxHashSet::default();
        for &function in whole.calls.components.iter().flatten() {
            if always_passes(whole, function, |it| sets_errno(whole, &used, &failing, it)) {
                failing.insert(function);
            }
        }
        let hides = |expr: &Expr| sets_errno(whole, &used, &failing, expr);
        Self {
            before_test: Earlier::than(whole, &tests, &hides),
            before_survey: Earlier::than(whole, &surveys, &is_assignment),
            before_message: Earlier::than(whole, &messages, &hides),
            before_report: Earlier::than(whole, if is_reset { &messages } else { &reports }, &is_assignment),
            before_bare_report: Earlier::than(whole, &reports, &hides),
            before_stream_report: Earlier::than(whole, &stream_reports, &is_assignment),
            is_reset,
            kept: kept_address(whole),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.before_test.is_empty() && self.before_message.is_empty() && self.before_stream_report.is_empty()
    }

    pub fn after(&self, whole: &Whole, function: FuncId, code: Threaded, work: &Work) -> Option<Span> {
        let after =
            |earlier: &Earlier, applies: bool| earlier.point_after(whole, function, code).filter(|_| applies);
        let may_fail = work.math_errors || work.conversion_errors;
        // The OpenMP runtime may change `errno` too.
        let in_a_caller = || {
            self.before_survey.point_after_a_call_of(function)?;
            self.before_test.point_after_a_call_of(function)
        };
        (self.before_test.point_after_in_its_function(whole, function, code))
            .or(self.kept)
            .or_else(in_a_caller)
            .or_else(|| after(&self.before_test, may_fail))
            .or_else(|| after(&self.before_survey, may_fail))
            .or_else(|| after(&self.before_report, work.parses))
            .or_else(|| after(&self.before_stream_report, work.uses_streams))
            .or_else(|| after(&self.before_bare_report, work.math_errors))
            .or_else(|| {
                after(&self.before_message, work.conversion_errors || work.math_errors && self.is_reset)
            })
    }
}

/// After a call that may fail and whose result is looked at, `errno` tells of that call. `failing` has the
/// functions that make such a call on every path.
fn sets_errno(whole: &Whole, used: &CallUses, failing: &FxHashSet<FuncId>, expr: &Expr) -> bool {
    let ExprKind::Call { callee, arguments } = &expr.kind else { return is_assignment(expr) };
    let asks_the_system = |function: FuncId| {
        let mut effects = whole.effects(function).side_effects.iter();
        effects.any(|it| matches!(it.kind, EffectKind::Call(Block::Io | Block::Unknown)))
    };
    !used.discarded.contains(&key(expr))
        && match whole.calls.targets(expr) {
            Some(targets) => targets.iter().all(|&it| failing.contains(&it) && asks_the_system(it)),
            None => matches!(
                whole.library_call(callee, arguments),
                Library::Allocate | Library::Blocked(Block::Io | Block::Unknown)
            ),
        }
}

/// Whether no path leads from the function's entry to its end without such an event.
fn always_passes(whole: &Whole, function: FuncId, is_wanted: impl Fn(&Expr) -> bool) -> bool {
    let flow = &whole.flows[function.0 as usize];
    !flow.search_from(flow.ends.iter().copied(), Direction::Incoming, |step, event| match event {
        Event::Call(expr) | Event::Assign(expr) if is_wanted(expr) => Visit::Stop,
        _ if step == flow.entry() => Visit::Found,
        _ => Visit::Continue,
    })
}
