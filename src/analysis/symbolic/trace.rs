//! What one symbolic iteration did.

use super::atom::{AtomKind, Atoms};
pub use super::guard::{Guard, TermId};
use super::poly::{AtomId, Poly};
use super::written::Written;
use crate::analysis::whole::Targets;
use crate::facts::SideEffect;
use crate::ir::{BinaryOp, ContainerPart, Expr, LogicalOp, Nesting, Span, Stmt, Type, UnaryOp, VarId};
use std::collections::{HashMap, HashSet};
use std::ops::{Index, Range};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccessId(pub usize);

/// A value: `poly` says what it equals, and `kind` how it was computed.
#[derive(Clone)]
pub struct Term {
    pub kind: TermKind,
    pub ty: Type,
    pub poly: Poly,
    pub pointer: Option<Pointer>,
    pub contents: Option<Rc<Contents>>,
}

#[derive(Clone)]
pub enum TermKind {
    /// `forwarded` is the value that this iteration is known to have left there.
    Read {
        access: AccessId,
        forwarded: Option<TermId>,
    },
    /// A scalar taken out of an aggregate.
    Part {
        whole: TermId,
        offset: u64,
    },
    /// What a location holds at the head of a loop: `first`, or the `next` of the iteration before.
    Carried {
        counter: AtomId,
        first: TermId,
        next: Option<TermId>,
    },
    Unary(UnaryOp, TermId),
    Binary(BinaryOp, TermId, TermId),
    Logical(LogicalOp, TermId, TermId),
    Cast(TermId),
    Select(TermId, TermId, TermId),
    /// A pure library function.
    Call(String, Vec<TermId>),
    /// Anything else, computed from these.
    Mix(Vec<TermId>),
}

/// The part of a pointer's value beside its polynomial, which is `base` plus an offset.
#[derive(Clone)]
pub struct Pointer {
    pub base: AtomId,
    pub targets: Targets,
    /// The public members that lead here from the base, such as `.pos.x`, when nothing else does.
    pub members: Option<Rc<str>>,
    /// The last subscript of an inner dimension on the way here.
    pub subscript: Option<Rc<Subscript>>,
}

/// An element that was chosen in a row of an array. C lets nothing use the element unless it lies in the row.
pub struct Subscript {
    pub row: Bytes,
    pub element: Bytes,
    pub outer: Option<Rc<Subscript>>,
}

/// Some bytes, by their offset from a base.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bytes {
    pub offset: Poly,
    pub size: Poly,
}

/// What is known of an aggregate's value.
pub struct Contents {
    pub pieces: Vec<Piece>,
    /// Unchanging memory that the other bytes were copied from.
    pub source: Option<MemoryLocation>,
}

/// `size` bytes of `value`, from its byte `skip`, that lie at `offset`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Piece {
    pub offset: u64,
    pub size: u64,
    pub value: TermId,
    pub skip: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemoryLocation {
    pub base: AtomId,
    /// In bytes.
    pub offset: Poly,
    pub size: Poly,
    /// As accessed; `Void` when any type may be.
    pub ty: Type,
    pub targets: Targets,
    /// It is a library container, and the storage that it owns is meant too.
    pub deep: bool,
    /// For a deep one, what lies in that storage.
    pub nesting: Nesting,
    /// A write to it may end the life of what its smart pointers own.
    pub releases: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Init,
    Condition,
    Body,
    Step,
}

/// Identifies a read across runs: the chain of calls that leads to it, and its expression.
pub type Site = (u64, usize);

#[derive(Clone)]
pub struct Access<'p> {
    pub write: bool,
    pub location: MemoryLocation,
    pub address: TermId,
    /// What is stored, or the term of what is read.
    pub value: TermId,
    /// Exactly these bytes are touched whenever the guards hold.
    pub sure: bool,
    /// A read of bytes that this iteration has written on every path.
    pub defined: bool,
    /// A write that the language lets happen after accesses that follow it here.
    pub may_come_late: bool,
    /// A read whose value was taken to be the same throughout the loop.
    pub assumed_stable: Option<Site>,
    pub guards: Rc<Vec<Guard>>,
    /// The counters of the loops around it, the analysed loop's first.
    pub counters: Vec<AtomId>,
    pub phase: Phase,
    /// The place as written, or the call that stands for it.
    pub expr: &'p Expr,
    /// The assignment, for a write that is one.
    pub assignment: Option<&'p Expr>,
    /// The call in the analysed loop through which it is reached.
    pub call: Option<&'p Expr>,
}

/// A location whose value grows by the same amount in every iteration.
#[derive(Clone)]
pub struct Induction {
    pub base: AtomId,
    pub first: Poly,
    pub step: Poly,
}

#[derive(Clone)]
pub struct LoopRun {
    pub counter: AtomId,
    /// The counter's last value if nothing leaves early; negative when the loop does not run.
    pub last: Option<Poly>,
    /// Its greatest value where the test has not been passed: in the test itself, and after the loop.
    pub greatest: Option<Poly>,
    pub leaves_early: bool,
    /// The conditions on the way to each jump that ends it.
    pub exits: Vec<Rc<Vec<Guard>>>,
    pub inductions: Vec<Induction>,
    /// The counters of the loops around it.
    pub outer: Vec<AtomId>,
}

/// Something that keeps the analysed loop from being a set of independent iterations.
#[derive(Clone)]
pub enum Event {
    /// With the call in the loop that leads to it.
    Effect(SideEffect, Option<Span>),
    /// A call that only prints or draws a random number, where the setup models those. The place is in the loop's own
    /// text.
    Output(Span),
    /// The same for a call of `exit`.
    Exit(Span),
    /// `break`, `return` or `goto`.
    Leaves(&'static str, Span),
    Unsupported(&'static str, Span),
    OpenMp(Span),
}

/// A use of a value that no access shows.
#[derive(Clone)]
pub struct Sink {
    pub term: TermId,
    pub guards: Rc<Vec<Guard>>,
}

/// What may fault with no access: a division, overflow under `-ftrapv`, or a function such as `div` or `toupper`.
pub struct Trap {
    pub operands: Vec<Poly>,
    pub guards: Rc<Vec<Guard>>,
    /// Where the analysed loop's own text shows it.
    pub span: Span,
}

/// One of the statements that the analysed body consists of, with what it did.
pub struct Statement<'p> {
    pub stmt: &'p Stmt,
    pub accesses: Range<usize>,
    pub events: Range<usize>,
}

/// One evaluation of a condition that was taken to fail.
pub struct SwitchedOff<'p> {
    pub condition: &'p Expr,
    /// What it read.
    pub accesses: Range<usize>,
}

/// A path that was taken never to run, since it has a side effect or leaves the loop.
#[derive(Clone)]
pub struct Untaken<'p> {
    pub guards: Rc<Vec<Guard>>,
    pub counters: Vec<AtomId>,
    pub span: Span,
    /// The innermost branch of an `if` or a `switch` that it is in.
    pub branch: Option<&'p Stmt>,
    /// It throws, exits or jumps out at once.
    pub ends: bool,
    pub is_an_assertion: bool,
    /// The bytes of variables that the iteration has written by then.
    pub written: Written,
}

/// A path on which an `assert`, an `abort` or an `at` ends the program.
pub struct Check<'p> {
    pub call: &'p Expr,
    /// Where the analysed loop's own text shows it.
    pub span: Span,
    pub guards: Rc<Vec<Guard>>,
    pub counters: Vec<AtomId>,
    pub is_an_assertion: bool,
}

#[derive(Default)]
pub struct Trace<'p> {
    pub atoms: Rc<Atoms>,
    pub terms: Vec<Term>,
    pub accesses: Vec<Access<'p>>,
    pub statements: Vec<Statement<'p>>,
    /// Inner loops first; the analysed loop is last.
    pub loops: Vec<LoopRun>,
    /// The position of each among those, by its counter.
    pub positions: HashMap<AtomId, usize>,
    pub events: Vec<Event>,
    pub sinks: Vec<Sink>,
    pub traps: Vec<Trap>,
    pub checks: Vec<Check<'p>>,
    /// Each loop's test, by its counter.
    pub tests: HashMap<AtomId, TermId>,
    pub switched_off: Vec<SwitchedOff<'p>>,
    pub untaken: Vec<Untaken<'p>>,
    /// Branches that were left out since they only run, and exit, when memory is exhausted.
    pub exhaustions: Vec<Span>,
    /// Conditions that hold unless one of those paths was taken.
    pub survivals: HashSet<AtomId>,
    /// A function of the program was not followed through its body to its result.
    pub has_unfollowed_calls: bool,
    /// The trace is true if none of these is negative.
    pub assumed: Vec<Poly>,
    /// Variables that some access would reach past a private copy: by name in a callee, by a qualified
    /// name, or through a pointer that is older than the loop.
    pub bypassed: HashSet<VarId>,
    /// The bases of pointers that were computed before the loop.
    pub copied_pointers: HashSet<AtomId>,
    /// Variables that a lambda in the body names. It would capture a thread's copy, but no edit reaches its text.
    pub captured: HashSet<VarId>,
    /// The bytes of variables that every iteration writes.
    pub always_written: Written,
    /// The list cursor's value in the next iteration, for a loop that walks a list.
    pub next_node: Option<Poly>,
}

impl<'p> Trace<'p> {
    pub fn access_ids(&self) -> impl Iterator<Item = AccessId> + use<> {
        (0..self.accesses.len()).map(AccessId)
    }

    pub fn term_ids(&self) -> impl Iterator<Item = TermId> + use<> {
        (0..self.terms.len()).map(TermId)
    }

    pub fn run(&self, counter: AtomId) -> Option<&LoopRun> {
        self.loops.get(*self.positions.get(&counter)?).filter(|run| run.counter == counter)
    }

    /// The variable, older than the loop, whose address this is.
    pub fn variable(&self, base: AtomId) -> Option<VarId> {
        match self.atoms.get(base).kind {
            AtomKind::Object(variable) => Some(variable),
            _ => None,
        }
    }

    /// The variable whose value this atom is.
    pub fn loaded_variable(&self, atom: AtomId) -> Option<VarId> {
        match &self.atoms.get(atom).kind {
            AtomKind::Load { base, offset } if offset.as_constant() == Some(0) => self.variable(*base),
            _ => None,
        }
    }

    pub fn without_casts(&self, term: TermId) -> TermId {
        match self[term].kind {
            TermKind::Cast(operand) => self.without_casts(operand),
            _ => term,
        }
    }
}

impl Atoms {
    /// The address that a base belongs to: its own, or its container's if it is a container's storage.
    pub fn owner(&self, base: AtomId) -> AtomId {
        match self.get(base).kind {
            AtomKind::Container { part: ContainerPart::Data, base, .. } => self.owner(base),
            _ => base,
        }
    }

    /// The variable whose address this is, be it older than the loop or not.
    pub fn variable(&self, base: AtomId) -> Option<VarId> {
        match self.get(base).kind {
            AtomKind::Object(variable) | AtomKind::Local(Some(variable)) => Some(variable),
            _ => None,
        }
    }

    /// Memory that one iteration makes for itself.
    pub fn is_local(&self, base: AtomId) -> bool {
        matches!(self.get(self.owner(base)).kind, AtomKind::Local(_))
    }
}

impl Index<TermId> for Trace<'_> {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.0]
    }
}

impl<'p> Index<AccessId> for Trace<'p> {
    type Output = Access<'p>;

    fn index(&self, id: AccessId) -> &Access<'p> {
        &self.accesses[id.0]
    }
}

impl MemoryLocation {
    pub fn new(base: AtomId, offset: Poly, size: Poly, ty: Type, targets: Targets) -> Self {
        Self { base, offset, size, ty, targets, deep: false, nesting: Nesting::Anything, releases: false }
    }

    pub fn bytes(&self) -> Bytes {
        Bytes { offset: self.offset.clone(), size: self.size.clone() }
    }
}

impl Access<'_> {
    /// It stands for what a call may touch, and so proves no dependence. A container counts as one whole.
    pub fn is_only_possible(&self) -> bool {
        !self.sure && !self.location.deep && !self.expr.is_place()
    }

    /// Where the analysed loop's own text shows it.
    pub fn span_in_loop(&self) -> Span {
        self.call.unwrap_or(self.expr).span
    }

    /// Nothing but loops' own tests decides whether it happens.
    pub fn is_unconditional(&self) -> bool {
        self.guards.iter().all(|guard| guard.continues.is_some())
    }
}
