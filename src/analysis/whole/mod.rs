//! Facts about the whole program: who calls whom, what pointers reach, what functions touch, and
//! what variables hold. Every answer errs towards "may"; nothing here knows about dependences.

mod bounds;
mod calls;
mod delicate;
mod distinct;
mod earlier;
mod effects;
mod entries;
mod errno;
mod exceptions;
mod failures;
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
mod output;
mod own_stacks;
mod owners;
mod pointers;
mod ranges;
mod readers;
mod restrict;
mod scopes;
mod signals;
mod sourceless;
mod stack;
mod steering;
#[cfg(test)]
mod tests;
mod thread_state;
mod threaded;
mod usage;
mod values;
mod work;

pub use bounds::{Bound, TouchedRanges};
pub use calls::CallGraph;
pub use delicate::Delicate;
pub use effects::{Effects, Root, Touch};
pub use library::Library;
pub use pointers::{PointsTo, Targets};
pub use stack::WORKER_STACK_BYTES;
pub use steering::Steering;
pub use threaded::Threaded;

use crate::ir::{FuncId, Program, Storage, VarId, Variable};
use itertools::Itertools;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

pub struct Whole<'p> {
    pub program: &'p Program,
    /// Every unit was parsed, there is exactly one `main` and nothing is loaded by name, so every call site is known.
    pub closed: bool,
    pub calls: CallGraph,
    pub pointers: PointsTo,
    pub owners: owners::Owners,
    outside: library::Outside,
    by_key: HashMap<&'p str, Vec<FuncId>>,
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
    mirror: Option<mirrors::Mirror>,
    outlining: outlining::Faults,
    /// No stream leads to the program's own memory or code.
    has_plain_streams: bool,
    has_exit_handlers: bool,
    self_sufficiency: readers::SelfSufficiency,
    exceptions: OnceLock<exceptions::Exceptions>,
    touched_ranges: Vec<OnceLock<Vec<TouchedRanges>>>,
    returned: Vec<OnceLock<origin::Origins>>,
    scopes: Vec<OnceLock<scopes::Scopes>>,
    /// With all that each function calls.
    works: OnceLock<Vec<work::Work>>,
    /// The functions that may run code which is built without strict aliasing.
    loosely_typed: HashSet<FuncId>,
    distinct: distinct::Answers,
    memos: Vec<Memo>,
    uses_of_restrict: restrict::Uses,
    names_in_macros: OnceLock<Arc<BTreeSet<String>>>,
}

/// Answers about one variable that take a search, kept from the first time they are asked for.
#[derive(Default)]
struct Memo {
    fixed: OnceLock<bool>,
    written_before_read: OnceLock<bool>,
    carried_between_functions: OnceLock<bool>,
    derived: OnceLock<restrict::Derived>,
}

impl<'p> Whole<'p> {
    /// `pure` names outside functions that only read what their arguments point at.
    pub fn new(program: &'p Program, pure: &[String]) -> Self {
        let mains = program.functions.iter().filter(|function| calls::is_main(function)).count();
        let closed = program.complete && !program.partial && mains == 1 && !calls::loads_symbols(program);
        let outside = library::Outside::new(program, pure);
        let usage = usage::Usage::new(program);
        let flows: Vec<_> = program.functions.iter().map(flow::Flow::new).collect();
        let order = calls::callees_first(program);
        let fresh = fresh::Fresh::new(program, &usage, &flows, &order);
        let owners = owners::Owners::new(program, closed);
        let inputs = pointers::Inputs {
            program,
            closed,
            outside: &outside,
            usage: &usage,
            fresh: &fresh,
            order: &order,
            ownership: owners,
        };
        let pointers = PointsTo::new(&inputs);
        let calls = CallGraph::new(program, closed, &pointers);
        let is_loose = |id: &FuncId| !program[program[*id].unit].strict_aliasing;
        let loosely_typed = calls.reaching(program.function_ids().filter(is_loose));
        let mut whole = Self {
            program,
            closed,
            calls,
            pointers,
            owners,
            outside,
            by_key: program.function_ids().into_group_map_by(|&id| program[id].key.as_str()),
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
            has_plain_streams: false,
            has_exit_handlers: false,
            self_sufficiency: Default::default(),
            exceptions: OnceLock::new(),
            touched_ranges: program.functions.iter().map(|_| OnceLock::new()).collect(),
            returned: program.functions.iter().map(|_| OnceLock::new()).collect(),
            scopes: program.functions.iter().map(|_| OnceLock::new()).collect(),
            works: OnceLock::new(),
            loosely_typed,
            distinct: distinct::Answers::default(),
            names_in_macros: OnceLock::new(),
            uses_of_restrict: restrict::Uses::default(),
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
        whole.has_plain_streams = output::has_plain_streams(&whole, &mentions);
        whole.has_exit_handlers =
            mentions.iter().any(|it| it.is("atexit on_exit at_quick_exit __cxa_atexit"));
        whole.outlining = outlining::Faults::of(&whole);
        whole
    }

    /// The functions that may run at a time that no call shows, and all that they call.
    pub fn called_out_of_sight(&self) -> HashSet<FuncId> {
        self.calls.reachable(self.entries.any_time.iter().copied())
    }

    pub fn manages_lifetime(&self, function: FuncId) -> bool {
        calls::manages_lifetime(&self.program[function])
    }

    /// The program chooses the size of some stack.
    pub fn has_own_stacks(&self) -> bool {
        !self.own_stacks.is_empty()
    }

    pub fn scopes(&self, function: FuncId) -> &scopes::Scopes {
        self.scopes[function.0 as usize].get_or_init(|| scopes::Scopes::of(self.program, function))
    }

    /// The function and all that it calls access objects by their own types.
    pub fn is_typed_strictly(&self, function: FuncId) -> bool {
        !self.loosely_typed.contains(&function)
    }

    pub fn names_in_macros(&self) -> &Arc<BTreeSet<String>> {
        self.names_in_macros.get_or_init(|| self.program.names_in_macros().into())
    }

    /// A variable of a function that no pointer leads to.
    pub fn is_out_of_reach(&self, variable: VarId) -> bool {
        self.program[variable].owner().is_some() && !self.pointers.address_taken(variable)
    }

    /// Each use of the variable is in the IR, and names it.
    pub fn has_only_named_uses(&self, variable: VarId) -> bool {
        self.sees_every_use(variable)
            && self.usage[variable].addresses == 0
            && !self.program[variable].thread_local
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
