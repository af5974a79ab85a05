//! The program's signal handlers, and the uses of them that count on a process of one thread.

use super::mentions::Mention;
use super::{Whole, key};
use crate::ir::{Callee, ExprKind, FuncId, Node, Span, StmtKind, Type};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::collections::HashSet;

const INSTALLS: &str = "signal sigaction sigset bsd_signal sysv_signal __sysv_signal";
const JUMPS: &str = "longjmp _longjmp siglongjmp __longjmp_chk";
const FILLS_MASK: &str = "sigfillset sigaddset";
const PROTECTS: &str = "mprotect pkey_mprotect";
const PROVIDES_PAGES: &str = "mmap mmap64 mremap ftruncate ftruncate64 fallocate posix_fallocate";
/// Any thread may take a signal that these send.
const SENDS: &str = "kill killpg sigqueue";
const SIGABRT: i128 = 6;
/// `SIGBUS` and `SIGSEGV`.
const PAGE_FAULTS: [i128; 2] = [7, 11];

/// Each place is where a handler is installed.
#[derive(Default)]
pub(super) struct Signals {
    first: Option<Span>,
    /// The handlers, and all that they call.
    handling: HashSet<FuncId>,
    pub jumps: Option<Span>,
    /// A handler holds other signals back while it works. Another thread would take them at once.
    pub defers: Option<Span>,
    pub of_abort: Option<Span>,
    /// A handler may mend a page fault and go on, so that any access may run it.
    pub mends_faults: Option<Span>,
}

impl Signals {
    pub fn of(whole: &Whole, mentions: &[Mention]) -> Self {
        let installs = mentions.iter().filter(|it| it.is(INSTALLS)).collect_vec();
        let Some(first) = installs.first().map(|it| it.expr.span) else { return Self::default() };
        let uses = |names: &str| mentions.iter().any(|it| it.is(names));
        let handlers = handlers(whole, &installs);
        let works = handlers.iter().any(|&it| does_work(whole, it));
        let handling = whole.calls.reachable(handlers);
        let handler_uses = |names: &str| {
            let is_in_a_handler =
                |it: &Mention| it.step.is_some_and(|(function, _)| handling.contains(&function));
            mentions.iter().any(|it| it.is(names) && is_in_a_handler(it))
        };
        let mends = uses(PROTECTS) || handler_uses(PROVIDES_PAGES);
        let of_faults =
            installs.iter().find(|it| PAGE_FAULTS.iter().any(|&fault| it.may_pass(whole, 0, fault)));
        let masked = installs.iter().find(|it| it.is("sigaction"));
        Self {
            first: Some(first),
            jumps: uses(JUMPS).then_some(first),
            defers: (masked.filter(|_| works && uses(FILLS_MASK)).map(|it| it.expr.span))
                .or(handler_uses(SENDS).then_some(first)),
            of_abort: installs.iter().find(|it| it.may_pass(whole, 0, SIGABRT)).map(|it| it.expr.span),
            mends_faults: of_faults.filter(|_| mends).map(|it| it.expr.span),
            handling,
        }
    }

    pub fn running(&self, function: FuncId) -> Option<Span> {
        self.first.filter(|_| self.handling.contains(&function))
    }
}

/// The functions that take a signal's number, and whose address may reach outside code.
fn handlers(whole: &Whole, installs: &[&Mention]) -> Vec<FuncId> {
    let program = whole.program;
    let only_named: FxHashSet<_> =
        whole.flows.iter().flat_map(|flow| &flow.named_in_barriers).map(|&(_, it)| key(it)).collect();
    let installers: FxHashSet<_> = installs.iter().filter_map(|it| Some(it.step?.0)).collect();
    let mut addressed = FxHashSet::default();
    // A lambda that is written in one of these becomes a pointer.
    let mut conversions = installs.iter().map(|it| it.expr.span).collect_vec();
    program.each_expr(&mut |function, expr| match expr.kind {
        ExprKind::Function(Callee::Defined(id)) if !only_named.contains(&key(expr)) => {
            _ = addressed.insert(id)
        }
        ExprKind::Assign { .. } if expr.ty == Type::Pointer => {
            conversions.extend(function.filter(|it| installers.contains(it)).map(|_| expr.span))
        }
        _ => {}
    });
    let is_handler = |&id: &FuncId| {
        let function = &program[id];
        let is_converted =
            function.enclosing.is_some() && conversions.iter().any(|it| it.contains(function.span));
        let number = function.parameters.get(usize::from(is_converted));
        (addressed.contains(&id) || is_converted) && number.is_some_and(|&it| program[it].ty == Type::INT)
    };
    whole.entries.any_time.iter().copied().filter(is_handler).collect()
}

/// It does more than set flags.
fn does_work(whole: &Whole, handler: FuncId) -> bool {
    let mut found = false;
    Node::Stmt(&whole.program[handler].body).walk(&mut |node| {
        found |= match node {
            Node::Stmt(stmt) => matches!(stmt.kind, StmtKind::Loop(_)),
            Node::Expr(expr) => matches!(expr.kind, ExprKind::Call { .. }),
        }
    });
    found
}
