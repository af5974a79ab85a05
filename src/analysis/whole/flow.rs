//! A function's control flow as a graph of small events, for the questions that depend on order.

use super::key;
use super::usage::{each_index, indexed_array};
use crate::ir::{
    Barrier, Callee, Expr, ExprKind, Function, Loop, LoopKind, Node, Pragma, Stmt, StmtKind, VarId,
};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{VisitMap, Visitable};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};

pub type Step = NodeIndex;
pub type Steps = <DiGraph<(), ()> as Visitable>::Map;

#[derive(Clone, Copy)]
pub enum Event<'p> {
    Nothing,
    Declare(VarId),
    /// Reads the variable or a part of it, or takes its address.
    Read(VarId),
    /// An `Assign`, after its operands.
    Assign(&'p Expr),
    /// A `Call`, after its operands.
    Call(&'p Expr),
    Return(&'p Expr),
    Pragma(&'p Pragma),
}

pub struct Flow<'p> {
    graph: DiGraph<Event<'p>, ()>,
    /// The steps of each loop after its initialisation. The first is its only regular entry.
    loops: FxHashMap<usize, Range<usize>>,
    declarations: FxHashMap<VarId, Step>,
    assignments: FxHashMap<usize, Step>,
    reads: FxHashMap<VarId, Vec<Step>>,
    pragmas: Vec<Step>,
    live: Mutex<FxHashMap<VarId, Arc<Steps>>>,
    /// The assignments that are part of a declaration.
    initializers: FxHashSet<Step>,
    /// Variables named by destructor calls, which run at times that the graph does not show.
    pub deferred: FxHashSet<VarId>,
    /// Control may take paths that the graph lacks: exceptions, `setjmp`, code not understood.
    pub irregular: bool,
    pub has_goto: bool,
    pub jumps_back: bool,
    /// The steps after which the function may return.
    pub ends: Vec<Step>,
    /// Each outside function that a barrier names, and so may call at that step.
    pub named_in_barriers: Vec<(Step, &'p Expr)>,
}

/// What a search does at a step.
pub enum Visit {
    Found,
    Stop,
    Continue,
}

impl<'p> Flow<'p> {
    pub fn new(function: &'p Function) -> Self {
        let mut graph = DiGraph::new();
        let entry = graph.add_node(Event::Nothing);
        let flow = Flow {
            graph,
            loops: FxHashMap::default(),
            declarations: FxHashMap::default(),
            assignments: FxHashMap::default(),
            reads: FxHashMap::default(),
            pragmas: Vec::new(),
            live: Mutex::default(),
            initializers: FxHashSet::default(),
            deferred: FxHashSet::default(),
            irregular: false,
            has_goto: false,
            jumps_back: false,
            ends: Vec::new(),
            named_in_barriers: Vec::new(),
        };
        let mut builder = Builder { flow, open: vec![entry], jumps: Jumps::default() };
        builder.stmt(&function.body);
        builder.finish()
    }

    pub fn entry(&self) -> Step {
        Step::new(0)
    }

    pub fn steps(&self) -> impl Iterator<Item = (Step, Event<'p>)> {
        self.graph.node_indices().map(|step| (step, self.graph[step]))
    }

    pub fn event(&self, step: Step) -> Event<'p> {
        self.graph[step]
    }

    pub fn after(&self, step: Step) -> impl Iterator<Item = Step> {
        self.graph.neighbors(step)
    }

    pub fn loop_steps(&self, at: &Loop) -> Option<Range<usize>> {
        self.loops.get(&key(at)).cloned()
    }

    /// The steps from which a read of the variable, or any pragma, is reached without passing one that `ends` it.
    pub fn before_reads(&self, variable: VarId, ends: impl Fn(Event) -> bool) -> Arc<Steps> {
        let find = || {
            let mut found = self.graph.visit_map();
            let reads = self.reads.get(&variable).into_iter().flatten().chain(&self.pragmas);
            self.search_from(reads.copied(), Direction::Incoming, |step, event| {
                if ends(event) {
                    return Visit::Stop;
                }
                found.visit(step);
                Visit::Continue
            });
            Arc::new(found)
        };
        self.live
            .lock()
            .map_or_else(|_| find(), |mut known| Arc::clone(known.entry(variable).or_insert_with(find)))
    }

    pub fn declaration(&self, variable: VarId) -> Option<Step> {
        self.declarations.get(&variable).copied()
    }

    pub fn assignment(&self, assign: &Expr) -> Option<Step> {
        self.assignments.get(&key(assign)).copied()
    }

    pub fn is_initializer(&self, step: Step) -> bool {
        self.initializers.contains(&step)
    }

    /// Whether some path from a neighbour of a start reaches `Found` without passing `Stop`.
    pub fn search(
        &self,
        starts: impl IntoIterator<Item = Step>,
        direction: Direction,
        visit: impl FnMut(Step, Event<'p>) -> Visit,
    ) -> bool {
        let firsts = starts.into_iter().flat_map(|start| self.graph.neighbors_directed(start, direction));
        self.search_from(firsts, direction, visit)
    }

    /// Like [`Flow::search`], but visits the starts themselves.
    pub fn search_from(
        &self,
        starts: impl IntoIterator<Item = Step>,
        direction: Direction,
        mut visit: impl FnMut(Step, Event<'p>) -> Visit,
    ) -> bool {
        let mut seen = self.graph.visit_map();
        let mut pending: Vec<_> = starts.into_iter().collect();
        while let Some(step) = pending.pop() {
            if seen.visit(step) {
                match visit(step, self.graph[step]) {
                    Visit::Found => return true,
                    Visit::Stop => {}
                    Visit::Continue => pending.extend(self.graph.neighbors_directed(step, direction)),
                }
            }
        }
        false
    }
}

#[derive(Default)]
struct Jumps<'p> {
    breaks: Vec<Step>,
    continues: Vec<Step>,
    /// The innermost switch, and whether it has a `default`.
    switch: Option<(Step, bool)>,
    labels: Vec<(&'p str, Step)>,
    gotos: Vec<(&'p str, Step)>,
}

struct Builder<'p> {
    flow: Flow<'p>,
    /// The steps that the next one follows.
    open: Vec<Step>,
    jumps: Jumps<'p>,
}

impl<'p> Builder<'p> {
    fn finish(mut self) -> Flow<'p> {
        self.flow.ends.append(&mut self.open);
        let mut labels = FxHashMap::default();
        for &(name, step) in &self.jumps.labels {
            // GNU local labels may share a name.
            self.flow.irregular |= labels.insert(name, step).is_some();
        }
        for (name, from) in self.jumps.gotos {
            self.flow.has_goto = true;
            match labels.get(name) {
                Some(&label) => {
                    self.flow.jumps_back |= label < from;
                    self.flow.graph.add_edge(from, label, ());
                }
                None => self.flow.irregular = true,
            }
        }
        self.flow
    }

    fn push(&mut self, event: Event<'p>) -> Step {
        let step = self.flow.graph.add_node(event);
        self.link(step);
        self.open.push(step);
        step
    }

    fn link(&mut self, to: Step) {
        for from in self.open.drain(..) {
            self.flow.graph.add_edge(from, to, ());
        }
    }

    fn branch(&mut self, first: Node<'p>, second: Option<Node<'p>>) {
        let fork = self.push(Event::Nothing);
        self.node(first);
        let ends = std::mem::replace(&mut self.open, vec![fork]);
        second.into_iter().for_each(|second| self.node(second));
        self.open.extend(ends);
    }

    fn node(&mut self, node: Node<'p>) {
        match node {
            Node::Stmt(stmt) => self.stmt(stmt),
            Node::Expr(expr) => self.expr(expr),
        }
    }

    fn stmt(&mut self, stmt: &'p Stmt) {
        match &stmt.kind {
            StmtKind::Block(stmts) => stmts.iter().for_each(|stmt| self.stmt(stmt)),
            StmtKind::Expr(expr) => self.expr(expr),
            StmtKind::Declare(variable, initializers) => {
                let step = self.push(Event::Declare(*variable));
                self.flow.declarations.insert(*variable, step);
                for initializer in initializers {
                    self.expr(initializer);
                    self.flow.initializers.extend(self.flow.assignment(initializer));
                }
            }
            StmtKind::Deferred(call) => {
                Node::Expr(call).each_expr(&mut |expr| self.flow.deferred.extend(expr.as_variable()));
                self.branch(Node::Expr(call), None);
            }
            StmtKind::If(condition, then, otherwise) => {
                self.expr(condition);
                self.branch(Node::Stmt(then), otherwise.as_deref().map(Node::Stmt));
            }
            StmtKind::Loop(looped) => self.looped(looped),
            StmtKind::Switch(selector, body) => self.switch(selector, body),
            StmtKind::Case(values) => {
                if let Some((switch, has_default)) = &mut self.jumps.switch {
                    *has_default |= values.is_none();
                    self.open.push(*switch);
                }
                self.push(Event::Nothing);
            }
            StmtKind::Label(name) => {
                let step = self.push(Event::Nothing);
                self.jumps.labels.push((name, step));
            }
            StmtKind::Goto(name) => {
                let step = self.push(Event::Nothing);
                self.jumps.gotos.push((name, step));
                self.open.clear();
            }
            StmtKind::Break => self.jumps.breaks.append(&mut self.open),
            StmtKind::Continue => self.jumps.continues.append(&mut self.open),
            StmtKind::Return(value) => {
                if let Some(value) = value {
                    self.expr(value);
                    self.push(Event::Return(value));
                }
                self.flow.ends.append(&mut self.open);
            }
            StmtKind::Pragma(pragma, body) => {
                let step = self.push(Event::Pragma(pragma));
                self.flow.pragmas.push(step);
                self.stmt(body);
            }
        }
    }

    fn switch(&mut self, selector: &'p Expr, body: &'p Stmt) {
        self.expr(selector);
        let switch = self.push(Event::Nothing);
        self.open.clear();
        let outer = self.jumps.switch.replace((switch, false));
        let outer_breaks = std::mem::take(&mut self.jumps.breaks);
        self.stmt(body);
        self.open.extend(std::mem::replace(&mut self.jumps.breaks, outer_breaks));
        if let Some((_, false)) = std::mem::replace(&mut self.jumps.switch, outer) {
            self.open.push(switch);
        }
    }

    fn looped(&mut self, looped: &'p Loop) {
        looped.init.iter().for_each(|init| self.stmt(init));
        let entry = self.push(Event::Nothing);
        let head = self.push(Event::Nothing);
        let outer_breaks = std::mem::take(&mut self.jumps.breaks);
        let outer_continues = std::mem::take(&mut self.jumps.continues);
        if looped.kind != LoopKind::Do {
            self.test(looped.condition.as_ref());
        }
        self.stmt(&looped.body);
        self.open.extend(std::mem::replace(&mut self.jumps.continues, outer_continues));
        looped.step.iter().for_each(|step| self.expr(step));
        if looped.kind == LoopKind::Do {
            self.test(looped.condition.as_ref());
        }
        self.link(head);
        self.flow.loops.insert(key(looped), entry.index()..self.flow.graph.node_count());
        self.open = std::mem::replace(&mut self.jumps.breaks, outer_breaks);
    }

    fn test(&mut self, condition: Option<&'p Expr>) {
        let Some(condition) = condition else { return };
        self.expr(condition);
        let fork = self.push(Event::Nothing);
        match condition.kind {
            ExprKind::Int(0) => self.jumps.breaks.append(&mut self.open),
            ExprKind::Int(_) => {}
            _ => self.jumps.breaks.push(fork),
        }
    }

    fn expr(&mut self, expr: &'p Expr) {
        match &expr.kind {
            ExprKind::Variable(variable) => {
                let step = self.push(Event::Read(*variable));
                self.flow.reads.entry(*variable).or_default().push(step);
            }
            ExprKind::Assign { target, value } => {
                self.target(target);
                self.expr(value);
                let step = self.push(Event::Assign(expr));
                self.flow.assignments.insert(key(expr), step);
            }
            ExprKind::Logical(_, left, right) => {
                self.expr(left);
                self.branch(Node::Expr(right), None);
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.expr(condition);
                self.branch(Node::Expr(then), Some(Node::Expr(otherwise)));
            }
            ExprKind::Call { callee, .. } => {
                self.flow.irregular |= matches!(callee, Callee::External { name, .. } if returns_twice(name));
                Node::Expr(expr).each_child(&mut |child| self.node(child));
                self.push(Event::Call(expr));
            }
            ExprKind::Barrier(barrier, operands) => {
                self.flow.irregular |= !matches!(barrier, Barrier::Volatile | Barrier::Atomic);
                for named in operands.iter().filter(|it| matches!(it.kind, ExprKind::Function(_))) {
                    let step = self.push(Event::Nothing);
                    self.flow.named_in_barriers.push((step, named));
                }
                operands.iter().for_each(|operand| self.branch(Node::Expr(operand), None));
            }
            ExprKind::Unspecified(operands) => {
                operands.iter().for_each(|operand| self.branch(Node::Expr(operand), None));
            }
            _ => Node::Expr(expr).each_child(&mut |child| self.node(child)),
        }
    }

    /// Evaluates a place that is only written, which does not read the variable that it names.
    fn target(&mut self, place: &'p Expr) {
        match (&place.kind, indexed_array(place)) {
            (ExprKind::Variable(_), _) => {}
            (ExprKind::Field(outer, _), _) => self.target(outer),
            (_, Some(array)) => {
                each_index(place, &mut |index| self.expr(index));
                self.target(array);
            }
            _ => self.expr(place),
        }
    }
}

fn returns_twice(name: &str) -> bool {
    name.ends_with("setjmp") || matches!(name, "getcontext" | "swapcontext" | "vfork")
}
