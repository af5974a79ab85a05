//! The call graph.

use super::{PointsTo, key};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Function, Program};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use std::collections::HashSet;

pub struct CallGraph {
    /// Calls through pointers that reach only the program's functions.
    indirect: FxHashMap<usize, Vec<FuncId>>,
    closed: bool,
    callees: Vec<Vec<FuncId>>,
    callers: Vec<Vec<FuncId>>,
    recursive: Vec<bool>,
    /// Groups of mutually recursive functions, callees first.
    pub components: Vec<Vec<FuncId>>,
}

impl CallGraph {
    pub(super) fn new(program: &Program, closed: bool, pointers: &PointsTo) -> Self {
        let mut indirect = FxHashMap::default();
        let mut callees = vec![Vec::new(); program.functions.len()];
        each_call(program, &mut |caller, call, callee| {
            let known = match callee {
                Callee::Defined(function) => vec![*function],
                Callee::Virtual { overriders, .. } => overriders.clone(),
                Callee::External { .. } => return,
                Callee::Pointer(pointer) => {
                    let (functions, complete) = pointers.functions(&pointers.of(pointer));
                    if complete {
                        indirect.insert(key(call), functions.clone());
                    }
                    functions
                }
            };
            if let Some(caller) = caller {
                callees[caller.0 as usize].extend(known);
            }
        });

        let mut callers = vec![Vec::new(); callees.len()];
        for (caller, called) in program.function_ids().zip(&mut callees) {
            called.sort_unstable();
            called.dedup();
            called.iter().for_each(|callee| callers[callee.0 as usize].push(caller));
        }
        let components = components(&callees);
        let mut recursive = vec![false; callees.len()];
        for component in &components {
            for function in component {
                let index = function.0 as usize;
                recursive[index] = component.len() > 1 || callees[index].contains(function);
            }
        }
        Self { indirect, closed, callees, callers, recursive, components }
    }

    /// The functions that a `Call` may run, or `None` if it may run anything else.
    pub fn targets<'a>(&'a self, call: &'a Expr) -> Option<&'a [FuncId]> {
        let ExprKind::Call { callee, .. } = &call.kind else { return None };
        match callee {
            Callee::Defined(function) => Some(std::slice::from_ref(function)),
            Callee::Pointer(_) => self.indirect.get(&key(call)).map(Vec::as_slice),
            Callee::Virtual { overriders, .. } => {
                has_every_overrider(self.closed, overriders).then_some(overriders)
            }
            Callee::External { .. } => None,
        }
    }

    pub fn is_recursive(&self, function: FuncId) -> bool {
        self.recursive[function.0 as usize]
    }

    /// Includes the known targets of calls that may also reach outside code.
    pub fn callees(&self, function: FuncId) -> &[FuncId] {
        &self.callees[function.0 as usize]
    }

    pub fn callers(&self, function: FuncId) -> &[FuncId] {
        &self.callers[function.0 as usize]
    }

    /// The roots and everything that they call.
    pub fn reachable(&self, roots: impl IntoIterator<Item = FuncId>) -> HashSet<FuncId> {
        closure(&self.callees, roots)
    }

    /// The leaves and everything that calls them.
    pub fn reaching(&self, leaves: impl IntoIterator<Item = FuncId>) -> HashSet<FuncId> {
        closure(&self.callers, leaves)
    }
}

fn closure(next: &[Vec<FuncId>], starts: impl IntoIterator<Item = FuncId>) -> HashSet<FuncId> {
    let mut reached = HashSet::new();
    let mut pending: Vec<_> = starts.into_iter().collect();
    while let Some(function) = pending.pop() {
        if reached.insert(function) {
            pending.extend(&next[function.0 as usize]);
        }
    }
    reached
}

pub(super) fn has_every_overrider(closed: bool, overriders: &[FuncId]) -> bool {
    closed && !overriders.is_empty()
}

pub(super) fn is_main(function: &Function) -> bool {
    function.name == "main" && function.external_linkage && function.record.is_none()
}

/// The last part of a qualified name, without template arguments.
pub(super) fn simple_name(name: &str) -> &str {
    if let Some(at) = name.find("operator") {
        return &name[at..];
    }
    let last = name.rsplit("::").next().unwrap_or(name);
    last.split('<').next().unwrap_or(last)
}

pub(super) fn is_constructor(function: &Function) -> bool {
    let name = simple_name(&function.name);
    let mut parts = function.name.split("::").map(simple_name);
    function.record.is_some() && parts.by_ref().any(|part| part == name) && parts.any(|part| part == name)
}

/// A constructor, destructor or assignment operator.
pub(super) fn manages_lifetime(function: &Function) -> bool {
    is_constructor(function) || function.name.contains('~') || function.name.ends_with("operator=")
}

pub(super) fn each_call<'p>(
    program: &'p Program,
    visit: &mut impl FnMut(Option<FuncId>, &'p Expr, &'p Callee),
) {
    program.each_expr(&mut |function, expr| {
        if let ExprKind::Call { callee, .. } = &expr.kind {
            visit(function, expr, callee);
        }
    });
}

/// Every function, after those that it calls directly, recursion aside.
pub(super) fn callees_first(program: &Program) -> Vec<FuncId> {
    let mut callees = vec![Vec::new(); program.functions.len()];
    each_call(program, &mut |caller, _, callee| {
        if let (Some(caller), Callee::Defined(callee)) = (caller, callee) {
            callees[caller.0 as usize].push(*callee);
        }
    });
    components(&callees).concat()
}

fn components(callees: &[Vec<FuncId>]) -> Vec<Vec<FuncId>> {
    let mut graph = DiGraph::<FuncId, ()>::new();
    for function in 0..callees.len() {
        graph.add_node(FuncId(function as u32));
    }
    for (caller, called) in callees.iter().enumerate() {
        for callee in called {
            graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee.0 as usize), ());
        }
    }
    // Kosaraju's, because petgraph's Tarjan recurses as deep as the call chains are long.
    let components = petgraph::algo::kosaraju_scc(&graph);
    components.into_iter().map(|nodes| nodes.into_iter().map(|node| graph[node]).collect()).collect()
}

/// Such a program may find its own functions and variables by name, or load code that does.
pub(super) fn loads_symbols(program: &Program) -> bool {
    let mut found = false;
    program.each_expr(&mut |_, expr| {
        if let ExprKind::Call { callee, .. } | ExprKind::Function(callee) = &expr.kind {
            found |= matches!(callee, Callee::External { name, .. }
                if ["dlopen", "dlmopen", "dlsym", "dlvsym"].contains(&name.as_str()));
        }
    });
    found
}
