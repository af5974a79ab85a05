//! Describes a loop nest, or several that follow each other, exactly enough for their iterations to be
//! reordered.
//!
//! Accepted: `for` loops with an integer index, a constant step and affine bounds; affine `if`s
//! around loops; and any other code without loops or jumps, as long as each write goes to a scalar
//! or to an array with affine subscripts, flat ones such as `i * n + j` included.
//!
//! Nothing here calls isl, so describing every nest of a project is cheap.

mod accesses;
mod lanes;
mod overlap;
mod places;
mod structure;
mod temporaries;
mod values;

use super::region::LoopRegion;
use crate::analysis::whole::Threaded;
use crate::facts::scop::{Scop, Unsuited};
use crate::ir::{Expr, Quote, Span, VarId};
use std::collections::{HashMap, HashSet};

type Result<T> = std::result::Result<T, Unsuited>;

/// isl's work grows quickly with each of these.
const MOST_STATEMENTS: usize = 24;
const MOST_LEVELS: usize = 6;
const MOST_PARAMETERS: usize = 16;

pub fn describe(region: &LoopRegion) -> Result<Scop> {
    if !structure::holds_loop(&region.source.body) {
        return Err("it has no inner loop");
    }
    describe_together(std::slice::from_ref(region))
}

/// The loops must follow each other in one block, with nothing between them.
pub fn describe_together(members: &[LoopRegion]) -> Result<Scop> {
    if members.iter().any(|it| it.whole.thread_state(it.function, Threaded::Loop(it.source)).is_some()) {
        return Err("the program depends on state that belongs to its one thread");
    }
    // A restructured nest may keep tiles and scratch space on the stack.
    if members.iter().any(|it| {
        super::surroundings::refusal(
            it.whole,
            it.function,
            Threaded::Loop(it.source),
            super::surroundings::UNKNOWN_COPY_BYTES,
        )
        .is_some()
    }) {
        return Err("the program's stacks, runtime or attributes allow no parallel region here");
    }
    if !members.iter().all(|it| it.fits_a_worker_stack(&[])) {
        return Err("it may need more stack than a worker thread has");
    }
    if members.iter().any(|it| !it.trace.captured.is_empty()) {
        return Err("a lambda in it names variables from outside");
    }
    let mut reader = Reader::new(members).ok_or("it has no loop")?;
    reader.nests()?;
    reader.privatize()?;
    reader.separate_arrays()?;
    reader.measure_rows()?;
    if reader.scop.parameters.len() > MOST_PARAMETERS {
        return Err("it depends on too many sizes");
    }
    Ok(reader.scop)
}

/// A region in the making.
struct Reader<'a, 'p> {
    members: &'a [LoopRegion<'p>],
    /// The member being read.
    region: &'a LoopRegion<'p>,
    scop: Scop,
    /// Variables that the nest declares or assigns.
    changing: HashSet<VarId>,
    /// The indices of all its loops.
    counters: HashSet<VarId>,
    /// The loops around the code being read, with their indices.
    open: Vec<(usize, VarId)>,
    /// What holds there.
    conditions: Vec<String>,
    /// The depth of the innermost `if` around it.
    branch_depth: Option<usize>,
    /// Local constants that stand for a subscript or an address.
    definitions: HashMap<VarId, &'p Expr>,
    /// Those of them that are declared between loops and in scope, with their declarations.
    bindings: Vec<(VarId, Quote)>,
    /// Other scalars declared between loops, with their depth and type.
    declared: HashMap<VarId, (usize, Quote)>,
    /// For each array of the region.
    roots: Vec<places::Root>,
    /// For each statement of the region.
    notes: Vec<accesses::Notes>,
    /// The array of each place that is described.
    described: HashMap<*const Expr, usize>,
    /// The parts of parameters. Nothing may write what they read, even if a statement describes that read.
    hoisted: HashSet<*const Expr>,
}

impl<'a, 'p> Reader<'a, 'p> {
    fn new(members: &'a [LoopRegion<'p>]) -> Option<Self> {
        Some(Self {
            members,
            region: members.first()?,
            scop: Scop::default(),
            changing: HashSet::new(),
            counters: HashSet::new(),
            open: Vec::new(),
            conditions: Vec::new(),
            branch_depth: None,
            definitions: HashMap::new(),
            bindings: Vec::new(),
            declared: HashMap::new(),
            roots: Vec::new(),
            notes: Vec::new(),
            described: HashMap::new(),
            hoisted: HashSet::new(),
        })
    }

    fn quote(&self, span: Span) -> Result<Quote> {
        self.region.program.quote_fragment(span).ok_or("its text is not UTF-8")
    }

    fn condition(&self) -> String {
        if self.conditions.is_empty() { "true".to_owned() } else { self.conditions.join(" and ") }
    }

    fn is_inside(&self, variable: VarId) -> bool {
        self.members.iter().any(|member| member.source.span.contains(self.region.program[variable].span))
    }

    /// Only the nest's own text can reach it, and its last value is not needed.
    fn is_replaceable(&self, variable: VarId) -> bool {
        !self.region.whole.pointers.address_taken(variable)
            && self.members.iter().all(|member| {
                !member.trace.bypassed.contains(&variable)
                    && (self.is_inside(variable) || member.is_nameable(variable))
                    && !member.is_live_after(variable)
            })
    }
}
