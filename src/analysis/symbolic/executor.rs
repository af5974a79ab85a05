//! The executor's state, and the driver that repeats it until its assumptions hold.

use super::alias::Aliasing;
use super::atom::{AtomKind, Atoms};
use super::code::Code;
use super::poly::{AtomId, Poly};
use super::stability;
use super::state::{Choice, Jump, State};
use super::trace::*;
use crate::analysis::whole::{Effects, Targets, Whole};
use crate::facts::{Block, EffectKind, SideEffect};
use crate::ir::{Expr, FuncId, Program, Stmt, Type, VarId};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Expressions that one run may evaluate.
pub const FUEL: u64 = 150_000;

/// Runs with refined assumptions, after which nothing is assumed.
const ATTEMPTS: usize = 5;

/// How far calls are followed into their bodies. Past that, a callee's summary stands for it.
#[derive(Clone, Copy)]
pub enum Inlining {
    Deep,
    /// Only into small helpers without loops.
    Shallow,
}

impl Inlining {
    /// `spent` is the work on callees so far.
    pub fn allows(self, callee: &Effects, spent: u64) -> bool {
        match self {
            Self::Deep => spent.saturating_add(callee.size) <= 20_000,
            Self::Shallow => spent.saturating_add(callee.size) <= 2_000 && !callee.has_loops,
        }
    }
}

/// What becomes of a side effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SideEffects {
    /// It is an event, and may touch all that it is given.
    Opaque,
    /// A call that only prints, draws a random number or exits reads its arguments, and changes no memory.
    Modelled,
    /// The path that leads to it is taken never to run.
    Avoided,
}

/// How some code is to be executed.
#[derive(Clone, Copy)]
pub struct Setup<'a, 'p> {
    /// The variable that walks a list, if the analysed loop has that form.
    pub cursor: Option<VarId>,
    pub inlining: Inlining,
    /// Conditions that are taken to fail.
    pub switches: &'a [&'p Expr],
    pub side_effects: SideEffects,
    /// Branches that are run after the loop, if at all.
    pub put_off: &'a [&'p Stmt],
    /// Calls that abort, and whose paths are taken never to run.
    pub inspected_checks: &'a [&'p Expr],
    /// Each call with hidden state will be replaced by one without.
    pub is_stateless: bool,
}

impl Setup<'_, '_> {
    pub fn plain(inlining: Inlining) -> Self {
        Self {
            cursor: None,
            inlining,
            switches: &[],
            side_effects: SideEffects::Opaque,
            put_off: &[],
            inspected_checks: &[],
            is_stateless: false,
        }
    }
}

pub struct Frame<'p> {
    pub function: FuncId,
    pub variables: HashMap<VarId, AtomId>,
    /// Identifies the chain of calls that leads here.
    pub path: u64,
    pub call: Option<&'p Expr>,
}

pub struct Executor<'p, 'a> {
    pub whole: &'p Whole<'p>,
    pub program: &'p Program,
    pub aliasing: Aliasing<'p>,
    pub atoms: Rc<Atoms>,
    pub trace: Trace<'p>,
    pub state: State,
    /// The analysed loop's function first.
    pub frames: Vec<Frame<'p>>,
    pub counters: Vec<AtomId>,
    /// Paths that have jumped and not yet arrived.
    pub jumps: Vec<Jump<'p>>,
    pub phase: Phase,
    /// The variable that walks a list, if the analysed loop has that form.
    pub cursor: Option<VarId>,
    /// Reads known to be reached by a write; `None` for all of them.
    pub unstable: Option<&'a HashSet<Site>>,
    /// The address of the closure that each lambda was called on, in each run of the loop.
    pub closures: HashMap<(FuncId, Option<AtomId>), Poly>,
    /// The variables that each expression's operands contend for; `None` stands for all other memory.
    pub contended: &'a HashMap<Site, Vec<Option<VarId>>>,
    /// What this run adds to those.
    pub new_contention: Vec<(Site, Option<VarId>)>,
    /// The pointers that are known to be one of two.
    pub choices: HashMap<AtomId, Choice>,
    pub inlining: Inlining,
    pub switches: &'a [&'p Expr],
    pub side_effects: SideEffects,
    pub put_off: &'a [&'p Stmt],
    pub inspected_checks: &'a [&'p Expr],
    pub is_stateless: bool,
    /// The arguments of each allocation, by the address that it gives.
    pub allocations: HashMap<AtomId, Vec<TermId>>,
    /// The innermost branch that is being executed.
    pub branch: Option<&'p Stmt>,
    pub calls: u64,
    pub spent: u64,
    pub spent_in_callees: u64,
    /// Evaluating a variable's definition, which the loop itself does not do.
    pub silent: bool,
}

/// Enough to undo a trial execution.
pub struct Checkpoint {
    terms: usize,
    statements: usize,
    accesses: usize,
    loops: usize,
    events: usize,
    sinks: usize,
    traps: usize,
    checks: usize,
    assumed: usize,
    switched_off: usize,
    pub untaken: usize,
    pub jumps: usize,
    pub state: State,
}

pub fn execute<'p>(
    whole: &'p Whole<'p>,
    function: FuncId,
    code: Code<'p>,
    Setup { cursor, inlining, switches, side_effects, put_off, inspected_checks, is_stateless }: Setup<
        '_,
        'p,
    >,
) -> Trace<'p> {
    let (mut unstable, mut contended) = (HashSet::new(), HashMap::new());
    let run = |unstable: Option<&HashSet<Site>>, contended: &HashMap<Site, Vec<Option<VarId>>>| {
        let atoms = Rc::new(Atoms::default());
        let mut executor = Executor {
            whole,
            program: whole.program,
            aliasing: Aliasing::new(whole, function, code, Rc::clone(&atoms)),
            trace: Trace { atoms: Rc::clone(&atoms), ..Trace::default() },
            atoms,
            state: State::default(),
            frames: vec![Frame { function, variables: HashMap::new(), path: 0, call: None }],
            counters: Vec::new(),
            jumps: Vec::new(),
            phase: Phase::Init,
            cursor,
            unstable,
            closures: HashMap::new(),
            contended,
            new_contention: Vec::new(),
            choices: HashMap::new(),
            inlining,
            switches,
            side_effects,
            put_off,
            inspected_checks,
            is_stateless,
            allocations: HashMap::new(),
            branch: None,
            calls: 0,
            spent: 0,
            spent_in_callees: 0,
            silent: false,
        };
        executor.analysed(code);
        let refuted = stability::refuted(&executor.trace, &executor.aliasing);
        (executor.trace, refuted, executor.new_contention)
    };
    for _ in 0..ATTEMPTS {
        let (trace, refuted, contention) = run(Some(&unstable), &contended);
        if refuted.is_empty() && contention.is_empty() {
            return trace;
        }
        unstable.extend(refuted);
        contention.into_iter().for_each(|(site, variable)| contended.entry(site).or_default().push(variable));
    }
    let (mut trace, _, contention) = run(None, &contended);
    if !contention.is_empty() {
        trace.events.push(Event::Unsupported(
            "it may depend on the order in which operands are evaluated",
            code.span(),
        ));
    }
    trace
}

impl<'p> Executor<'p, '_> {
    pub fn frame(&self) -> &Frame<'p> {
        &self.frames[self.frames.len() - 1]
    }

    pub fn in_callee(&self) -> bool {
        self.frames.len() > 1
    }

    /// The call in the analysed loop that is being followed.
    pub fn outermost_call(&self) -> Option<&'p Expr> {
        self.frames.get(1).and_then(|frame| frame.call)
    }

    pub fn term(&mut self, kind: TermKind, ty: Type, poly: Poly) -> TermId {
        self.push(Term { kind, ty, poly, pointer: None, contents: None })
    }

    pub fn push(&mut self, term: Term) -> TermId {
        self.trace.terms.push(term);
        TermId(self.trace.terms.len() - 1)
    }

    pub fn constant(&mut self, value: i128, ty: Type) -> TermId {
        self.term(TermKind::Mix(Vec::new()), ty, value.into())
    }

    /// A value that is one atom; `targets` is asked only for a pointer.
    pub fn atomic(
        &mut self,
        kind: TermKind,
        ty: Type,
        atom: AtomId,
        targets: impl FnOnce() -> Targets,
    ) -> TermId {
        let pointer = (ty == Type::Pointer).then(|| Pointer {
            base: atom,
            targets: targets(),
            members: Some("".into()),
            subscript: None,
        });
        self.push(Term { kind, ty, poly: atom.into(), pointer, contents: None })
    }

    /// Some value of an expression's type, computed from these operands.
    pub fn unknown(&mut self, operands: Vec<TermId>, expr: &Expr) -> TermId {
        let (atom, whole) = (self.atoms.make(AtomKind::Opaque, expr.ty), self.whole);
        self.atomic(TermKind::Mix(operands), expr.ty, atom, || whole.pointers.of(expr))
    }

    /// The same value, arrived at in another way.
    pub fn renamed(&mut self, value: TermId, kind: TermKind) -> TermId {
        self.push(Term { kind, ..self.trace[value].clone() })
    }

    pub fn poly(&self, term: TermId) -> Poly {
        self.trace[term].poly.clone()
    }

    pub fn sink(&mut self, term: TermId) {
        if self.state.live {
            self.trace.sinks.push(Sink { term, guards: Rc::clone(&self.state.guards) });
        }
    }

    pub fn is_replaced(&self, effect: &SideEffect) -> bool {
        self.is_stateless && effect.kind == EffectKind::Call(Block::HiddenState)
    }

    pub fn event(&mut self, event: Event) {
        let is_replaced = matches!(&event, Event::Effect(effect, _) if self.is_replaced(effect));
        if self.state.live && !is_replaced && !self.avoids(&event) {
            self.trace.events.push(event);
            let happened = self.constant(0, Type::Void);
            self.sink(happened);
        }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let trace = &self.trace;
        Checkpoint {
            terms: trace.terms.len(),
            statements: trace.statements.len(),
            accesses: trace.accesses.len(),
            loops: trace.loops.len(),
            events: trace.events.len(),
            sinks: trace.sinks.len(),
            traps: trace.traps.len(),
            checks: trace.checks.len(),
            assumed: trace.assumed.len(),
            switched_off: trace.switched_off.len(),
            untaken: trace.untaken.len(),
            jumps: self.jumps.len(),
            state: self.state.clone(),
        }
    }

    /// Terms made since stay behind, but nothing refers to them.
    pub fn roll_back(&mut self, to: &Checkpoint) {
        for term in &mut self.trace.terms[to.terms..] {
            if matches!(term.kind, TermKind::Read { access, .. } if access.0 >= to.accesses) {
                term.kind = TermKind::Mix(Vec::new());
            }
        }
        self.trace.accesses.truncate(to.accesses);
        self.trace.statements.truncate(to.statements);
        self.trace.loops.truncate(to.loops);
        self.trace.events.truncate(to.events);
        self.trace.sinks.truncate(to.sinks);
        self.trace.traps.truncate(to.traps);
        self.trace.checks.truncate(to.checks);
        self.trace.assumed.truncate(to.assumed);
        self.trace.switched_off.truncate(to.switched_off);
        self.trace.untaken.truncate(to.untaken);
        self.jumps.truncate(to.jumps);
        self.state = to.state.clone();
    }
}
