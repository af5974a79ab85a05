//! Calls that only print or draw a random number. Any thread may make them, as long as they keep their order.

use super::Threaded;
use super::library::{MemoryUse, Throws};
use super::mentions::{Mention, outside_name};
use super::work::{Work, aborts};
use super::{Library, Whole};
use crate::analysis::syntax;
use crate::facts::{Block, EffectKind, SideEffect};
use crate::ir::{
    ArgumentUse, Barrier, Callee, Expr, ExprKind, Extent, Failure, Loop, Node, SUMMARISED, Span, Stmt,
    StmtKind, Type, Variable, is_listed,
};

/// With the place of the stream among the arguments.
const PRINTERS: [(&str, Option<usize>); 4] = [
    ("printf puts putchar __printf_chk setprecision setw setfill", None),
    (
        "fprintf fflush __fprintf_chk endl flush operator<< __ostream_insert basic_ostream::operator<<
        basic_ostream::put basic_ostream::write basic_ostream::flush",
        Some(0),
    ),
    ("fputs fputc putc", Some(1)),
    ("fwrite", Some(3)),
];
/// After one of these, printing may change the program's memory, run its code, throw, or need one thread.
const TIES_A_STREAM: &str = "fmemopen open_memstream open_wmemstream fopencookie flockfile ftrylockfile mmap mmap64
    register_printf_function register_printf_specifier rdbuf pubsetbuf imbue global exceptions register_callback";
const DRAWS: &str = "rand random drand48 lrand48 mrand48";
/// They put the state of `rand` and `random` into the program's memory.
const LENDS_A_STATE: &str = "initstate setstate seed48";
const PARSERS_THAT_THROW: &str = "stoi stol stoll stoul stoull stof stod stold";
const EXITS: &str = "exit _exit _Exit quick_exit";
const LENDS_A_BUFFER: &str = "setbuf setbuffer setvbuf";

pub(super) fn has_plain_streams(whole: &Whole, mentions: &[Mention]) -> bool {
    let ties = |it: &Mention| {
        is_listed(TIES_A_STREAM, it.name.rsplit("::").next().unwrap_or_default())
            || it.is(LENDS_A_STATE)
            || it.is(LENDS_A_BUFFER) && !it.passes_null(1)
    };
    whole.closed
        && !mentions.iter().any(ties)
        && !whole.program.functions.iter().any(|it| it.caught_by_library)
}

impl Whole<'_> {
    /// No stream or generator of the library leads to the program's own memory or code.
    pub fn has_plain_streams(&self) -> bool {
        self.has_plain_streams
    }

    /// By an `assert`, or by a check of the library such as that of an index or a length.
    pub fn may_end_the_program(&self, looped: &Loop) -> bool {
        let mut checks = false;
        self.each_expr_reached(looped.repeated(), &mut |expr| {
            checks |= self.failure_of(expr) == Some(Failure::BadArgument)
        });
        checks || Work::of(self, Threaded::Loop(looped)).aborts
    }

    /// It is `abort` or its like, or a function of a library that may call that.
    pub fn may_abort(&self, call: &Expr) -> bool {
        matches!(&call.kind, ExprKind::Call { callee: callee @ Callee::External { .. }, arguments }
            if aborts(&self.library_call(callee, arguments), callee))
    }

    /// An `assert`, an `abort`, or a check of the library such as that of `at` or `stoi`, that the code reaches.
    pub fn check_in<'a>(&'a self, code: impl IntoIterator<Item = Node<'a>>) -> Option<Span> {
        let mut found = None;
        self.each_expr_reached(code, &mut |expr| {
            let is_a_check = match &expr.kind {
                ExprKind::Call { callee: callee @ Callee::External { name, .. }, arguments } => {
                    let entry = self.outside.call(callee, arguments);
                    let name = name.trim_end_matches(SUMMARISED);
                    name.ends_with("::at")
                        || name.ends_with("::substr")
                        || is_listed(PARSERS_THAT_THROW, name.trim_start_matches("std::"))
                        || entry.throws == Throws::ByAnyArgument
                        || entry.library == Library::Aborts
                }
                kind => matches!(kind, ExprKind::Barrier(Barrier::Exception, _)),
            };
            found = found.or(is_a_check.then_some(expr.span));
        });
        found
    }

    /// It is the C library's function of one of these names.
    pub fn is_call_of(&self, call: &Expr, names: &str) -> bool {
        matches!(
            &call.kind,
            ExprKind::Call { callee: Callee::External { system: true, standard: Some(_), .. }, .. }
        ) && outside_name(call).is_some_and(|name| is_listed(names, name))
    }

    pub fn may_allocate(&self, call: &Expr) -> bool {
        matches!(&call.kind, ExprKind::Call { callee: callee @ Callee::External { .. }, arguments }
            if self.library_call(callee, arguments) == Library::Allocate
                || self.outside.call(callee, arguments).uses_heap && self.printed_memory(call).is_none())
    }

    /// Unlike a `longjmp`, which has the same kind.
    pub fn exits(effect: &SideEffect) -> bool {
        effect.kind == EffectKind::Call(Block::Exit)
            && is_listed(EXITS, effect.name.trim_start_matches("std::"))
    }

    pub fn is_exit(&self, call: &Expr) -> bool {
        self.is_call_of(call, EXITS)
    }

    /// It changes no memory, and nothing runs after its `exit` that other threads could notice.
    pub fn only_reports_and_exits(&self, branch: &Stmt) -> bool {
        let program = self.program;
        let mut only_reports = syntax::jump_out_of(branch).is_none() && syntax::labels_in(branch).is_empty();
        self.each_expr_reached([Node::Stmt(branch)], &mut |it| {
            only_reports &= match &it.kind {
                ExprKind::Call { callee: Callee::Defined(_), .. } => true,
                ExprKind::Call { .. } => {
                    self.is_exit(it)
                        || self.is_call_of(it, "perror strerror abort __errno_location")
                        || self.printed_memory(it).is_some()
                }
                ExprKind::Assign { target, .. } => target.as_variable().is_some_and(|it| program[it].hidden),
                ExprKind::Update { .. } | ExprKind::Barrier(..) => false,
                _ => true,
            }
        });
        let is_destroyed = |it: &Variable| {
            it.owner().is_none() && !it.trivial && !it.plain_copies && !program[it.span.file].system
        };
        only_reports
            && self.ends_with_exit(branch, 0)
            && !self.may_be_seen_at_exit(&self.pointers.anything())
            && !program.variables.iter().any(is_destroyed)
    }

    fn ends_with_exit(&self, code: &Stmt, depth: usize) -> bool {
        const DEEPEST_HELPER: usize = 4;
        let Some(Stmt { kind: StmtKind::Expr(last), .. }) = syntax::flattened(code).pop() else {
            return false;
        };
        match self.calls.targets(last) {
            Some(&[helper]) => {
                let body = &self.program[helper].body;
                depth < DEEPEST_HELPER
                    && syntax::jump_out_of(body).is_none()
                    && self.ends_with_exit(body, depth + 1)
            }
            _ => self.is_exit(last) || self.is_call_of(last, "abort"),
        }
    }

    /// What the call reads, if it does nothing but print that or draw a random number.
    pub fn ordered_memory(&self, call: &Expr) -> Option<Library> {
        let draws = self.has_plain_streams && self.is_call_of(call, DRAWS);
        draws.then(|| Library::Memory(MemoryUse::default())).or_else(|| self.printed_memory(call))
    }

    /// What the call reads, if it does nothing but print that.
    pub fn printed_memory(&self, call: &Expr) -> Option<Library> {
        let ExprKind::Call {
            callee: Callee::External { system: true, standard: Some(standard), .. },
            arguments,
        } = &call.kind
        else {
            return None;
        };
        let name = outside_name(call).filter(|_| self.has_plain_streams && standard.hooks.is_empty())?;
        let &(_, stream) = PRINTERS.iter().find(|(names, _)| is_listed(names, name))?;
        // A shift of a `valarray` has the same name.
        if name == "operator<<" && call.ty != Type::Pointer {
            return None;
        }
        let mut uses = Vec::new();
        for (index, argument) in arguments.iter().enumerate().filter(|&(index, _)| Some(index) != stream) {
            let read = |extent| ArgumentUse { index, read: true, write: false, extent, ty: Type::Void };
            match (argument.ty, &argument.without_casts().kind) {
                (_, ExprKind::Literal(_) | ExprKind::Function(Callee::External { system: true, .. })) => {}
                (Type::Aggregate { holds_pointers: true, .. }, _) => return None,
                // It may be a manipulator of the program's own.
                (Type::Pointer, _) if name == "basic_ostream::operator<<" => return None,
                (Type::Pointer, _) if name == "operator<<" => {
                    uses.extend([Extent::Object, Extent::Containers(None)].map(read))
                }
                (Type::Pointer, _) => uses.push(read(Extent::Object)),
                _ => {}
            }
        }
        Some(Library::Memory(MemoryUse { arguments: uses }))
    }
}
