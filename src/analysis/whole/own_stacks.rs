//! Stacks whose size the program chooses: by a limit, for a thread, or for a fibre.

use super::Threaded;
use super::mentions::Mention;
use super::{WORKER_STACK_BYTES, Whole};
use crate::ir::{FuncId, Span};
use std::collections::HashSet;

const RLIMIT_STACK: i128 = 3;
/// What the OpenMP runtime needs below the loop's function, with room to spare.
const LEAST_BYTES: u64 = 64 << 10;
/// The frames above the loop are not counted, so it may take only one part in this many.
const SHARE: u64 = 16;
/// Under a limit that the program sets, a loop may take a share of this.
const UNDER_A_LIMIT: u64 = 256 << 10;
const FIBRE_LIBRARIES: &[&str] = &["boost::context::", "boost::coroutines", "boost::fibers::"];

pub(super) struct OwnStack {
    /// `None` for every function.
    functions: Option<HashSet<FuncId>>,
    /// Its least size; 0 where that is not known.
    bytes: u64,
    span: Span,
}

pub(super) fn find(whole: &Whole, mentions: &[Mention]) -> Vec<OwnStack> {
    let size = |it: &Mention| {
        let index = if it.is("pthread_attr_setstack") { 2 } else { 1 };
        it.range_of(whole, index).and_then(|(least, _)| least.try_into().ok()).unwrap_or(0u64)
    };
    let sizes = mentions.iter().filter(|it| it.is("pthread_attr_setstacksize pthread_attr_setstack"));
    let of_threads = sizes.map(size).min();
    let callbacks = || whole.entries.any_time.iter().copied();
    let describe = |it: &Mention| {
        let (functions, bytes) = match it.name {
            _ if it.may_limit(whole, RLIMIT_STACK) => (None, UNDER_A_LIMIT),
            "pthread_setattr_default_np" => (None, of_threads?),
            "pthread_create" if !it.passes_null(1) => (Some(run_from(whole, it, 2)), of_threads?),
            "makecontext" => (Some(run_from(whole, it, 1)), 0),
            "clone" => (Some(run_from(whole, it, 0)), 0),
            "sigaltstack" => {
                let takes_a_signal = |&id: &FuncId| {
                    whole.program[id]
                        .parameters
                        .first()
                        .is_some_and(|&first| whole.program[first].ty.is_integer())
                };
                (Some(whole.calls.reachable(callbacks().filter(takes_a_signal))), 0)
            }
            name if name.ends_with("::set_stack_size") => {
                (Some(whole.calls.reachable(callbacks())), size(it))
            }
            name if FIBRE_LIBRARIES.iter().any(|prefix| name.starts_with(prefix)) => {
                (Some(whole.calls.reachable(callbacks())), 0)
            }
            _ => return None,
        };
        Some(OwnStack { functions, bytes, span: it.expr.span })
    };
    mentions.iter().filter_map(describe).collect()
}

/// What may run once the function that this argument points at has started.
fn run_from(whole: &Whole, start: &Mention, index: usize) -> HashSet<FuncId> {
    let (mut roots, is_complete) =
        start.argument(index).map(|it| whole.pointers.functions(&whole.pointers.of(it))).unwrap_or_default();
    if !is_complete || roots.iter().any(|root| whole.summaries[root.0 as usize].opaque) {
        roots.extend(&whole.entries.any_time);
    }
    whole.calls.reachable(roots)
}

impl Whole<'_> {
    /// Where the program chooses a stack that the loop runs on, if it is not sure to fit there with these bytes
    /// of private copies, or on a worker's.
    pub fn doubtful_stack(&self, function: FuncId, code: Threaded, copies: u64) -> Option<Span> {
        let fits = |stack: &OwnStack| {
            let room = WORKER_STACK_BYTES.min(stack.bytes / SHARE);
            // A directive makes each frame of a recursion larger.
            stack.bytes >= LEAST_BYTES
                && !self.calls.is_recursive(function)
                && self.stack_use(code.parts()).is_some_and(|it| it.saturating_add(copies) <= room)
        };
        self.stacks_of(function).find(|stack| !fits(stack)).map(|stack| stack.span)
    }

    /// Of those that the program chooses for the function. A size that is not known counts as 0.
    pub fn smallest_stack(&self, function: FuncId) -> Option<(u64, Span)> {
        self.stacks_of(function).map(|stack| (stack.bytes, stack.span)).min()
    }

    fn stacks_of(&self, function: FuncId) -> impl Iterator<Item = &OwnStack> {
        self.own_stacks
            .iter()
            .filter(move |it| it.functions.as_ref().is_none_or(|all| all.contains(&function)))
    }
}
