//! Some code, executed symbolically, with the tools that every question about it needs.

use super::dependence::Solver;
use super::symbolic::{
    self, Access, AccessId, Aliasing, AtomId, AtomKind, Atoms, Code, Inlining, LoopRun, Phase, Poly, Setup,
    Trace, is_repeatable,
};
use super::syntax;
use super::whole::Whole;
use crate::ir::{Expr, ExprKind, FuncId, Language, Loop, Node, Program, Quote, Stmt, StmtKind, Type, VarId};
use rustc_hash::FxHashSet;
use std::cell::{Cell, OnceCell};
use std::ops::Deref;
use std::rc::Rc;

pub struct Region<'p> {
    pub whole: &'p Whole<'p>,
    pub program: &'p Program,
    pub function: FuncId,
    pub code: Code<'p>,
    pub trace: Trace<'p>,
    pub atoms: Rc<Atoms>,
    pub run: LoopRun,
    /// Older atoms have one value in each iteration.
    pub first_inner_counter: AtomId,
    pub aliasing: Aliasing<'p>,
    pub solver: Solver,
    /// Some proof used a value that only holds if the whole program is known.
    pub used_closed_world: Cell<bool>,
    /// The objects whose contents decide a path or an address, once that has been asked.
    pub steering_bases: OnceCell<FxHashSet<AtomId>>,
}

/// A region that is a loop.
pub struct LoopRegion<'p> {
    region: Region<'p>,
    pub source: &'p Loop,
    is_stateless: bool,
    /// The variables whose address matters beyond their contents, once that has been asked.
    pub with_an_identity: OnceCell<FxHashSet<AtomId>>,
}

impl<'p> Deref for LoopRegion<'p> {
    type Target = Region<'p>;

    fn deref(&self) -> &Region<'p> {
        &self.region
    }
}

impl<'p> Region<'p> {
    pub fn of_block(whole: &'p Whole<'p>, function: FuncId, block: &'p Stmt, inlining: Inlining) -> Self {
        Self::new(whole, function, Code::Block(block), Setup::plain(inlining))
    }

    fn new(whole: &'p Whole<'p>, function: FuncId, code: Code<'p>, setup: Setup<'_, 'p>) -> Self {
        let trace = symbolic::execute(whole, function, code, setup);
        let atoms = Rc::clone(&trace.atoms);
        let inner_counters = trace.loops.iter().filter(|run| !run.outer.is_empty()).map(|run| run.counter);
        Self {
            whole,
            program: whole.program,
            function,
            code,
            run: trace.loops.last().expect("the region's own run ends last").clone(),
            first_inner_counter: inner_counters.min().unwrap_or(AtomId(u32::MAX)),
            trace,
            aliasing: Aliasing::new(whole, function, code, Rc::clone(&atoms)),
            atoms,
            solver: Solver::default(),
            used_closed_world: Cell::new(false),
            steering_bases: OnceCell::new(),
        }
    }

    pub fn is_cpp(&self) -> bool {
        self.program[self.program[self.function].unit].language == Language::Cpp
    }

    /// Whether overflow is defined in this integer type.
    pub fn wraps(&self, ty: Type) -> bool {
        let unit = &self.program[self.program[self.function].unit];
        unit.signed_wraps || !matches!(ty, Type::Int { bits: 32.., signed: true })
    }

    /// Whether it may differ between iterations.
    pub fn varies(&self, poly: &Poly) -> bool {
        self.atoms.varies(poly, self.run.counter)
    }

    /// Memory that belongs to one iteration.
    pub fn is_local(&self, access: &Access) -> bool {
        let declared_inside = |variable: &VarId| {
            self.program[*variable].owner() == Some(self.function)
                && self.code.has_in_its_body(self.program[*variable].span)
        };
        let only_own_variables = || {
            self.atoms.get(access.location.base).kind == AtomKind::Opaque
                && !self.whole.calls.is_recursive(self.function)
                && self
                    .whole
                    .pointers
                    .only_variables(&access.location.targets)
                    .is_some_and(|all| !all.is_empty() && all.iter().all(declared_inside))
        };
        self.atoms.is_local(access.location.base) || only_own_variables()
    }

    /// The accesses that iterations may have in common. The loop's init runs once, before them all, but
    /// every thread may repeat its reads.
    pub fn shared_accesses(&self) -> impl Iterator<Item = AccessId> + '_ {
        self.trace.access_ids().filter(|&id| {
            let access = &self.trace[id];
            !(self.is_local(access) || access.write && access.phase == Phase::Init)
        })
    }

    /// The variable that an access is to, or whose container storage it is to.
    pub fn variable_of(&self, access: &Access) -> Option<VarId> {
        self.trace.variable(self.atoms.owner(access.location.base))
    }

    /// The same, or else the pointer or reference that the access goes through.
    pub fn named_variable(&self, access: &Access) -> Option<VarId> {
        self.variable_of(access)
            .or_else(|| self.trace.loaded_variable(self.atoms.owner(access.location.base)))
    }

    pub fn base_of(&self, variable: VarId) -> AtomId {
        self.atoms.make(AtomKind::Object(variable), Type::Pointer)
    }

    pub fn is_nameable(&self, variable: VarId) -> bool {
        symbolic::is_nameable(self.whole, self.function, self.code.span(), variable)
    }

    /// What to call the memory of an access, in a message.
    pub fn describe(&self, access: &Access) -> String {
        let excerpt = || self.program.excerpt(access.expr.span);
        excerpt()
            .filter(|_| access.expr.is_place() && access.expr.verbatim)
            .or_else(|| self.named_variable(access).map(|variable| self.program[variable].name.clone()))
            .or_else(excerpt)
            .unwrap_or_else(|| "memory".to_owned())
    }
}

impl<'p> LoopRegion<'p> {
    pub fn new(whole: &'p Whole<'p>, function: FuncId, source: &'p Loop) -> Self {
        Self::executed(whole, function, source, Setup::plain(Inlining::Deep))
    }

    pub fn executed(whole: &'p Whole<'p>, function: FuncId, source: &'p Loop, setup: Setup<'_, 'p>) -> Self {
        let region = Region::new(whole, function, Code::Loop(source), setup);
        Self { region, source, is_stateless: setup.is_stateless, with_an_identity: OnceCell::new() }
    }

    /// The same loop, executed under further assumptions.
    pub fn again(&self, setup: Setup<'_, 'p>) -> Self {
        Self::executed(
            self.whole,
            self.function,
            self.source,
            Setup { is_stateless: self.is_stateless, ..setup },
        )
    }

    pub fn is_live_after(&self, variable: VarId) -> bool {
        self.whole.live_after(self.function, self.source, variable, false)
    }

    /// The expression's text, if the loop changes nothing that it reads on the way to its place, but the variables
    /// allowed.
    pub fn quote_outside(&self, expr: &Expr, allowed: &[VarId]) -> Option<Quote> {
        let is_on_the_way = |it: &&Access| {
            expr.span.contains(it.span_in_loop())
                && !std::ptr::eq(it.expr, expr)
                && self.atoms.variable(it.location.base).is_none_or(|it| !allowed.contains(&it))
        };
        let is_steady =
            !self.trace.accesses.iter().filter(is_on_the_way).any(|it| self.reads_what_changes(it));
        self.quote_of_fixed_names(expr, allowed).filter(|_| is_steady)
    }

    /// Of memory that is older than the iteration.
    pub fn reads_what_changes(&self, access: &Access) -> bool {
        let is_storage =
            matches!(self.atoms.kind_of(&self.trace[access.value].poly), Some(AtomKind::Container { .. }))
                && matches!(access.expr.kind, ExprKind::Container(..));
        !access.write
            && access.sure
            && access.phase != Phase::Init
            && access.assumed_stable.is_none()
            && !is_storage
            && !self.is_local(access)
    }

    /// The expression's text, if the loop assigns none of its variables by name but those allowed.
    pub fn quote_of_fixed_names(&self, expr: &Expr, allowed: &[VarId]) -> Option<Quote> {
        let header = self.source.init.iter().flat_map(syntax::flattened).filter_map(|stmt| match stmt.kind {
            StmtKind::Declare(variable, _) => Some(variable),
            _ => None,
        });
        let mut changed = [
            syntax::assigned_variables(self.source),
            syntax::declared_variables(self.source),
            header.collect(),
        ]
        .concat();
        changed.retain(|variable| !allowed.contains(variable));
        let unchanged = !changed.iter().any(|&variable| syntax::mentions(Node::Expr(expr), variable));
        self.program
            .quote(expr)
            .filter(|_| unchanged && is_repeatable(self.whole, expr))
            .filter(|_| !syntax::may_use_inner_name(self.program, self.source, expr))
    }
}
