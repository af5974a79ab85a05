//! The dependence graph of a region. Its nodes are the statements of the body, and an edge says that one of them
//! must run before another.

use super::conditions::Conditions;
use super::scope::Scope;
use super::search::{Conflict, Tie};
use crate::analysis::region::Region;
use crate::analysis::symbolic::{AccessId, Event};
use crate::analysis::syntax;
use crate::ir::{Node, StmtKind};
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;

/// What an access counts for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Shared,
    /// Each iteration has a copy, so it only ties statements of one iteration.
    Private,
}

#[derive(Clone, Copy)]
pub enum Cause {
    Memory(Conflict),
    /// Both have an effect that must keep its order, such as output or a random draw.
    Order,
    /// One of them jumps, or does what the trace does not show.
    Barrier,
}

/// Between two of the trace's statements, by position.
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// It leads to a later iteration.
    pub is_carried: bool,
    pub cause: Cause,
}

pub struct Graph {
    statements: usize,
    pub edges: Vec<Edge>,
    /// Where these fail, there may be more edges.
    pub conditions: Conditions,
}

/// Statements that depend on each other in a circle, or one that is in no circle.
pub struct Component {
    pub statements: Vec<usize>,
    /// Its iterations must keep their order.
    pub is_ordered: bool,
}

/// How a statement is bound beyond the memory that it touches, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Free,
    Ordered,
    Barrier,
}

impl Graph {
    /// Its size, and the work to find it, may grow with the square of the statements.
    pub fn of(region: &Region, role: impl Fn(AccessId) -> Role) -> Self {
        let statements = &region.trace.statements;
        let mut graph =
            Self { statements: statements.len(), edges: Vec::new(), conditions: Conditions::default() };
        let bindings = (0..statements.len()).map(|at| binding(region, at)).collect_vec();
        let repeats = region.code.as_loop().is_some();
        for (from, to) in (0..statements.len()).cartesian_product(0..statements.len()) {
            let cause = match (bindings[from].min(bindings[to]), bindings[from].max(bindings[to])) {
                (_, Binding::Barrier) => Some(Cause::Barrier),
                (Binding::Ordered, _) => Some(Cause::Order),
                _ => None,
            };
            let within = (from < to).then_some(false);
            for is_carried in within.into_iter().chain(repeats.then_some(true)) {
                graph.edges.extend(cause.map(|cause| Edge { from, to, is_carried, cause }));
                graph.add_memory(region, &role, [from, to], is_carried);
            }
        }
        graph
    }

    fn add_memory(
        &mut self,
        region: &Region,
        role: &impl Fn(AccessId) -> Role,
        ends: [usize; 2],
        is_carried: bool,
    ) {
        let [from, to] = ends;
        let [earlier, later] = ends.map(|at| region.trace.statements[at].accesses.clone());
        let all = earlier.clone().chain(later.filter(|_| from != to)).map(AccessId);
        let accesses = all.filter(|&id| !is_carried || role(id) == Role::Shared).collect_vec();
        let scope = |write_is_earlier: bool, other_is_earlier: bool| match (is_carried, write_is_earlier) {
            _ if from == to => Some(Scope::Across),
            _ if write_is_earlier == other_is_earlier => None,
            (false, _) => Some(Scope::Within),
            (true, true) => Some(Scope::WriteFirst),
            (true, false) => Some(Scope::WriteLast),
        };
        for tie in region.ties(&accesses, |id| earlier.contains(&id.0), scope) {
            match tie {
                Tie::Conflict(it) => self.edges.push(Edge { from, to, is_carried, cause: Cause::Memory(it) }),
                Tie::Guarded(.., conditions) => self.conditions.extend(conditions),
            }
        }
    }

    /// In an order in which each could run for all iterations before the next starts.
    pub fn components(&self) -> Vec<Component> {
        let mut graph = DiGraphMap::<usize, ()>::new();
        (0..self.statements).for_each(|at| _ = graph.add_node(at));
        graph.extend(self.edges.iter().map(|edge| (edge.from, edge.to)));
        let component = |mut statements: Vec<usize>| {
            statements.sort_unstable();
            let is_inside = |edge: &&Edge| statements.contains(&edge.from) && statements.contains(&edge.to);
            Component {
                is_ordered: self.edges.iter().filter(is_inside).any(|edge| edge.is_carried),
                statements,
            }
        };
        petgraph::algo::kosaraju_scc(&graph).into_iter().rev().map(component).collect()
    }
}

fn binding(region: &Region, at: usize) -> Binding {
    let statement = &region.trace.statements[at];
    let of_event = |event: &Event| match event {
        Event::Effect(effect, _) if effect.kind.is_ordered() => Binding::Ordered,
        _ => Binding::Barrier,
    };
    let mut hides_something = syntax::jump_out_of(statement.stmt).is_some();
    Node::Stmt(statement.stmt).walk(&mut |node| {
        hides_something |= match node {
            Node::Stmt(stmt) => matches!(stmt.kind, StmtKind::Label(_) | StmtKind::Deferred(_)),
            Node::Expr(expr) => {
                let mut callees = region.whole.calls.targets(expr).unwrap_or_default().iter();
                callees.any(|&callee| region.whole.effects(callee).lends_memory)
            }
        }
    });
    let of_events = region.trace.events[statement.events.clone()].iter().map(of_event).max();
    if hides_something { Binding::Barrier } else { of_events.unwrap_or(Binding::Free) }
}
