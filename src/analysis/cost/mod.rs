//! The cost model of Vásquez and Griebler, carried on through calls, recursion, `while` and `switch`. A
//! node costs its weight, a block the sum, a loop its trips times its body, and a branch its dearest arm.

mod shape;
mod values;
mod weights;
mod work;

pub use shape::shape;
pub use weights::Weights;
pub use work::work;

use super::syntax;
use super::whole::{Library, Whole};
use crate::facts::{Block, Cost};
use crate::ir::{BinaryOp, Callee, Expr, ExprKind, FuncId, Loop, Node, Stmt, StmtKind, VarId};
use std::collections::HashMap;
use std::sync::Mutex;
use values::Known;

/// Arguments are followed through this many calls, which bounds how often one function is costed.
const DEEPEST_ARGUMENTS: u8 = 4;

pub struct Model<'p> {
    whole: &'p Whole<'p>,
    weights: Weights,
    declared: HashMap<VarId, &'p Expr>,
    functions: Mutex<HashMap<(FuncId, Known, u8), Cost>>,
}

/// Where a node is costed.
#[derive(Clone, Copy)]
struct Context<'a> {
    function: FuncId,
    known: &'a Known,
    depth: u8,
    /// Statements that are costed apart.
    without: &'a [&'a Stmt],
}

impl<'p> Model<'p> {
    pub fn new(whole: &'p Whole<'p>, weights: Weights) -> Self {
        Self { whole, weights, declared: values::declared_values(whole.program), functions: Mutex::default() }
    }

    pub fn iteration(&self, function: FuncId, looped: &'p Loop) -> Cost {
        self.within(function, &[looped], looped.repeated(), &[])
    }

    /// Of some code inside these loops, outermost first, leaving out some of its statements.
    pub fn within(
        &self,
        function: FuncId,
        loops: &[&'p Loop],
        code: impl Iterator<Item = Node<'p>>,
        without: &[&Stmt],
    ) -> Cost {
        let known = loops.iter().fold(Known::new(), |known, looped| self.trips(looped, &known).1);
        self.all(code, Context { function, known: &known, depth: 0, without })
    }

    fn all(&self, nodes: impl Iterator<Item = Node<'p>>, at: Context) -> Cost {
        nodes.fold(Cost::default(), |sum, node| sum.plus(self.node(node, at)))
    }

    fn node(&self, node: Node<'p>, at: Context) -> Cost {
        let choice = |test: &'p Expr, arms: &mut dyn Iterator<Item = Cost>| {
            self.node(Node::Expr(test), at)
                .plus(Cost::of(self.weights.branch))
                .plus(arms.fold(Cost::default(), Cost::or))
        };
        let mut sum = match node {
            Node::Stmt(stmt) if at.without.iter().any(|&other| std::ptr::eq(stmt, other)) => {
                return Cost::default();
            }
            Node::Stmt(Stmt { kind: StmtKind::If(test, then, otherwise), .. }) => {
                return choice(
                    test,
                    &mut otherwise.iter().chain([then]).map(|arm| self.node(Node::Stmt(arm), at)),
                );
            }
            Node::Expr(Expr { kind: ExprKind::Conditional(test, then, otherwise), .. }) => {
                return choice(
                    test,
                    &mut [then, otherwise].into_iter().map(|arm| self.node(Node::Expr(arm), at)),
                );
            }
            Node::Stmt(Stmt { kind: StmtKind::Switch(selector, body), .. }) => {
                // A case runs on to the next jump.
                let stmts = syntax::flattened(body);
                let arms = stmts.split_inclusive(|stmt| {
                    matches!(stmt.kind, StmtKind::Break | StmtKind::Return(_) | StmtKind::Continue)
                });
                return choice(
                    selector,
                    &mut arms.map(|arm| self.all(arm.iter().map(|&stmt| Node::Stmt(stmt)), at)),
                );
            }
            Node::Stmt(Stmt { kind: StmtKind::Loop(looped), .. }) => {
                let (trips, known) = self.trips(looped, at.known);
                let each = self.all(looped.repeated(), Context { known: &known, ..at });
                return self
                    .all(looped.init.iter().map(Node::Stmt), at)
                    .plus(each.times(trips, self.weights.trips));
            }
            Node::Stmt(_) => Cost::default(),
            Node::Expr(expr) => self.own(expr, at),
        };
        node.each_child(&mut |child| sum = sum.plus(self.node(child, at)));
        sum
    }

    /// Without its operands.
    fn own(&self, expr: &'p Expr, at: Context) -> Cost {
        let weights = &self.weights;
        let operation = |op| {
            if matches!(op, BinaryOp::Div | BinaryOp::Rem) { weights.divide } else { weights.arithmetic }
        };
        let access = |place: &Expr| if place.as_variable().is_some() { 0 } else { weights.memory };
        Cost::of(match &expr.kind {
            ExprKind::Binary(op, ..) => operation(*op),
            ExprKind::Unary(..) => weights.arithmetic,
            ExprKind::Logical(..) => weights.branch,
            ExprKind::Load(place) | ExprKind::Assign { target: place, .. } => access(place),
            ExprKind::Update { op, target, .. } => {
                operation(*op).saturating_add(access(target).saturating_mul(2))
            }
            ExprKind::Call { callee, arguments } => return self.call(expr, callee, arguments, at),
            _ => 0,
        })
    }

    fn call(&self, call: &'p Expr, callee: &Callee, arguments: &[Expr], at: Context) -> Cost {
        let weights = &self.weights;
        if let Some(targets) = self.whole.calls.targets(call) {
            let dearest = targets
                .iter()
                .map(|&target| self.function(target, arguments, at))
                .fold(Cost::default(), Cost::or);
            return dearest.plus(Cost::of(weights.call));
        }
        if let Some(summary) = callee.summary() {
            return Cost::of(summary.conduct.work);
        }
        Cost::of(match self.whole.library_call(callee, arguments) {
            Library::Pure => weights.math,
            Library::Memory(_) | Library::Blocked(Block::HiddenState) => weights.library,
            Library::Allocate => weights.allocate,
            Library::Blocked(Block::Io) => weights.io,
            Library::Aborts | Library::Blocked(Block::Exit) => 0,
            Library::Blocked(Block::Unknown) => return Cost::of(1).times(None, weights.unknown_call),
        })
    }

    fn function(&self, function: FuncId, arguments: &[Expr], at: Context) -> Cost {
        let (calls, callee) = (&self.whole.calls, &self.whole.program[function]);
        // A recursion is paid for where it is entered.
        if calls.is_recursive(function) && calls.reachable([function]).contains(&at.function) {
            return Cost::default();
        }
        let passed = callee.parameters.iter().zip(arguments).filter(|_| at.depth < DEEPEST_ARGUMENTS);
        let known: Known = passed
            .filter_map(|(&parameter, argument)| Some((parameter, self.value(argument, at.known)?)))
            .collect();
        let key = (function, known, (at.depth + 1).min(DEEPEST_ARGUMENTS));
        if let Some(cost) = self.functions.lock().ok().and_then(|functions| functions.get(&key).copied()) {
            return cost;
        }
        let cycle =
            if calls.is_recursive(function) { calls.reachable([function]) } else { Default::default() };
        let partners = cycle
            .into_iter()
            .filter(|&other| other != function && calls.reachable([other]).contains(&function));
        let body = |function: FuncId| {
            self.node(
                Node::Stmt(&self.whole.program[function].body),
                Context { function, known: &key.1, depth: key.2, without: &[] },
            )
        };
        let once = partners.map(body).fold(body(function), Cost::plus);
        let cost = once.times((!calls.is_recursive(function)).then_some(1), self.weights.recursion);
        if let Ok(mut functions) = self.functions.lock() {
            functions.insert(key, cost);
        }
        cost
    }
}
