//! Facts about the whole program: who calls whom, what pointers reach, what functions touch, and
//! what variables hold. Every answer errs towards "may"; nothing here knows about dependences.

mod calls;
mod distinct;
mod earlier;
mod effects;
mod entries;
mod errno;
mod exceptions;
mod flow;
mod fresh;
mod heap;
mod hooks;
mod library;
mod liveness;
mod mentions;
mod mirrors;
mod origin;
mod outlining;
mod own_stacks;
mod pointers;
mod ranges;
mod restrict;
mod signals;
mod stack;
mod steering;
#[cfg(test)]
mod tests;
mod thread_state;
mod usage;
mod values;
mod work;

pub use calls::CallGraph;
pub use effects::Root;
pub use library::{ArgumentUse, Extent, Library};
pub use pointers::{PointsTo, Targets};
pub use stack::WORKER_STACK_BYTES;
pub use steering::Steering;

use crate::ir::{FuncId, Program, Span, Storage, VarId, Variable};
use std::collections::HashSet;
use std::sync::OnceLock;

pub struct Whole<'p> {
    pub program: &'p Program,
    /// Every unit was parsed and there is exactly one `main`, so every call site is known.
    pub closed: bool,
    pub calls: CallGraph,
    pub pointers: PointsTo,
    outside: library::Outside,
    usage: usage::Usage<'p>,
    flows: Vec<flow::Flow<'p>>,
    fresh: fresh::Fresh,
    summaries: Vec<effects::Summary>,
    ranges: Vec<Option<ranges::Range>>,
    stack_needs: Vec<Option<u64>>,
    entries: entries::Entries<'p>,
    thread_uses: thread_state::Uses,
    own_stacks: Vec<own_stacks::OwnStack>,
    stack_loads: stack::Loads,
    /// Where the program may map one memory twice.
    mirror: Option<Span>,
    outlining: outlining::Faults,
    exceptions: OnceLock<exceptions::Exceptions>,
    memos: Vec<Memo>,
}

/// Answers about one variable that take a search, kept from the first time they are asked for.
#[derive(Default)]
struct Memo {
    fixed: OnceLock<bool>,
    written_before_read: OnceLock<bool>,
    carried_between_functions: OnceLock<bool>,
}

impl<'p> Whole<'p> {
    /// `pure` names outside functions that only read what their arguments point at.
    pub fn new(program: &'p Program, pure: &[String]) -> Self {
        let mains = program.functions.iter().filter(|function| calls::is_main(function)).count();
        let closed = program.complete && !program.partial && mains == 1;
        let outside = library::Outside::new(program, pure);
        let usage = usage::Usage::new(program);
        let flows: Vec<_> = program.functions.iter().map(flow::Flow::new).collect();
        let order = calls::callees_first(program);
        let fresh = fresh::Fresh::new(program, &usage, &flows, &order);
        let inputs = pointers::Inputs {
            program,
            closed,
            outside: &outside,
            usage: &usage,
            fresh: &fresh,
            order: &order,
        };
        let pointers = PointsTo::new(&inputs);
        let calls = CallGraph::new(program, closed, &pointers);
        let mut whole = Self {
            program,
            closed,
            calls,
            pointers,
            outside,
            usage,
            flows,
            fresh,
            summaries: Vec::new(),
            ranges: Vec::new(),
            stack_needs: Vec::new(),
            entries: entries::Entries::default(),
            thread_uses: thread_state::Uses::default(),
            own_stacks: Vec::new(),
            stack_loads: stack::Loads::default(),
            mirror: None,
            outlining: outlining::Faults::default(),
            exceptions: OnceLock::new(),
            memos: program.variables.iter().map(|_| Memo::default()).collect(),
        };
        whole.summarize();
        whole.ranges = ranges::compute(&whole);
        whole.stack_needs = stack::of_functions(&whole);
        whole.entries = entries::Entries::of(&whole);
        let mentions = mentions::all(&whole);
        whole.thread_uses = thread_state::Uses::of(&whole, &mentions);
        whole.own_stacks = own_stacks::find(&whole, &mentions);
        whole.stack_loads = stack::Loads::of(&whole);
        whole.mirror = mirrors::find(&whole, &mentions);
        whole.outlining = outlining::Faults::of(&whole);
        whole
    }

    /// The functions that may run at a time that no call shows, and all that they call.
    pub fn called_out_of_sight(&self) -> HashSet<FuncId> {
        self.calls.reachable(self.entries.any_time.iter().copied())
    }

    /// No code outside the IR can name the variable.
    fn sees_every_use(&self, variable: VarId) -> bool {
        is_in_sight(&self.program[variable], self.closed)
    }

    fn memo(&self, variable: VarId) -> &Memo {
        &self.memos[variable.0 as usize]
    }
}

fn is_in_sight(variable: &Variable, closed: bool) -> bool {
    !variable.named_out_of_sight
        && (variable.storage != Storage::Global || (closed && variable.defined && !variable.exported))
}

/// Identifies a node of the program, which is borrowed and so never moves, in a side table.
fn key<T>(node: &T) -> usize {
    std::ptr::from_ref(node).addr()
}
