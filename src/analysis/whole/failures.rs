//! The code that runs only once a test has found that some call failed.

use super::mentions::{ERRNO, outside_name};
use super::usage::named_variable;
use super::{Library, Whole};
use crate::analysis::syntax;
use crate::ir::{
    BinaryOp, Expr, ExprKind, FuncId, LogicalOp, Node, Span, Stmt, StmtKind, Type, UnaryOp, VarId,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// It looks only at the functions that it is asked about.
pub(super) struct Failures<'a, 'p> {
    whole: &'a Whole<'p>,
    branches: FxHashMap<FuncId, Branches>,
    /// Whether a function is called only from such code, as one named `die` may be.
    are_handlers: FxHashMap<FuncId, bool>,
}

#[derive(Default)]
struct Branches(Vec<Span>);

impl<'a, 'p> Failures<'a, 'p> {
    pub fn new(whole: &'a Whole<'p>) -> Self {
        Self { whole, branches: FxHashMap::default(), are_handlers: FxHashMap::default() }
    }

    pub fn cover(&mut self, function: FuncId, code: Span) -> bool {
        let whole = self.whole;
        let branches = self.branches.entry(function).or_insert_with(|| {
            let mut found = Branches::default();
            Node::Stmt(&whole.program[function].body).walk(&mut |node| found.note(whole, node));
            found
        });
        branches.0.iter().any(|branch| branch.contains(code)) || self.is_a_handler(function)
    }

    pub fn cover_reads_of(&mut self, variable: VarId) -> bool {
        let owner =
            self.whole.program[variable].owner().filter(|_| !self.whole.pointers.address_taken(variable));
        owner.is_some_and(|owner| self.cover_all(owner, |expr| expr.loaded_variable() == Some(variable)))
    }

    fn cover_all(&mut self, function: FuncId, is_meant: impl Fn(&Expr) -> bool) -> bool {
        let mut places = Vec::new();
        Node::Stmt(&self.whole.program[function].body)
            .each_expr(&mut |expr| places.extend(is_meant(expr).then_some(expr.span)));
        places.into_iter().all(|place| self.cover(function, place))
    }

    fn is_a_handler(&mut self, function: FuncId) -> bool {
        if let Some(&known) = self.are_handlers.get(&function) {
            return known;
        }
        self.are_handlers.insert(function, false);
        let (whole, callers) = (self.whole, self.whole.calls.callers(function));
        let found = !callers.is_empty()
            && callers
                .iter()
                .all(|&caller| self.cover_all(caller, |expr| whole.known_targets(expr).contains(&function)));
        self.are_handlers.insert(function, found);
        found
    }
}

impl Branches {
    fn note(&mut self, whole: &Whole, node: Node) {
        let mut branch = |test: &Expr, outcome: bool, is_first: bool, code: Span| {
            self.0.extend(shows_a_failure(whole, test, outcome, is_first).then_some(code));
        };
        match node {
            Node::Stmt(Stmt { kind: StmtKind::If(test, then, otherwise), .. }) => {
                branch(test, true, true, then.span);
                otherwise.iter().for_each(|it| branch(test, false, false, it.span));
            }
            Node::Stmt(Stmt { kind: StmtKind::Block(stmts), span }) => {
                for stmt in stmts {
                    if let StmtKind::If(test, then, None) = &stmt.kind
                        && leaves(then)
                    {
                        branch(test, false, false, Span { start: stmt.span.end, ..*span });
                    }
                }
            }
            Node::Stmt(Stmt { kind: StmtKind::Loop(looped), .. })
                if !looped.body.span.contains(looped.span) =>
            {
                let first = looped.condition.iter().filter(|test| test.span.end <= looped.body.span.start);
                first.for_each(|test| branch(test, true, false, looped.body.span));
            }
            Node::Expr(Expr { kind: ExprKind::Logical(op, test, right), .. }) => {
                branch(test, *op == LogicalOp::And, *op == LogicalOp::And, right.span)
            }
            Node::Expr(Expr { kind: ExprKind::Conditional(test, then, otherwise), .. }) => {
                branch(test, true, true, then.span);
                branch(test, false, false, otherwise.span);
            }
            _ => {}
        }
    }
}

fn leaves(branch: &Stmt) -> bool {
    let last = syntax::flattened(branch).into_iter().last().map(|it| &it.kind);
    matches!(last, Some(StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Goto(_)))
}

/// Whether the test has this outcome only after a failure. `if_unsure` answers for a result that may mean either.
fn shows_a_failure(whole: &Whole, test: &Expr, outcome: bool, if_unsure: bool) -> bool {
    match &test.without_casts().kind {
        ExprKind::Unary(UnaryOp::Not, inner) => shows_a_failure(whole, inner, !outcome, if_unsure),
        ExprKind::Logical(op, left, right) => {
            let mut sides =
                [left, right].into_iter().map(|side| shows_a_failure(whole, side, outcome, if_unsure));
            if (*op == LogicalOp::And) == outcome { sides.any(|it| it) } else { sides.all(|it| it) }
        }
        ExprKind::Binary(op, left, right) if op.is_comparison() => {
            let failing = match (constant(left), constant(right)) {
                (_, Some(value)) => failing_outcome(whole, left, *op, value),
                (Some(value), _) if matches!(op, BinaryOp::Eq | BinaryOp::Ne) => {
                    failing_outcome(whole, right, *op, value)
                }
                _ => None,
            };
            is_of_a_call(whole, test) && failing.map_or(if_unsure, |it| it == outcome)
        }
        _ => {
            let failing = failing_outcome(whole, test, BinaryOp::Ne, 0);
            is_of_a_call(whole, test) && failing.map_or(if_unsure, |it| it == outcome)
        }
    }
}

fn constant(expr: &Expr) -> Option<i128> {
    if let ExprKind::Int(value) = expr.without_casts().kind { Some(value) } else { None }
}

/// The outcome of `result op value` after a failure, by the customs of the C library.
fn failing_outcome(whole: &Whole, result: &Expr, op: BinaryOp, value: i128) -> Option<bool> {
    let result = result.without_casts();
    let is_a_status = || {
        let calls = calls_behind(whole, result);
        result.ty == Type::INT && calls.iter().all(|call| outside_name(call).is_some())
    };
    let failed = match value {
        0 if result.ty == Type::Pointer => 0,
        0 if matches!(op, BinaryOp::Eq | BinaryOp::Ne) && !is_a_status() => return None,
        -1 | 0 => -1,
        _ => return None,
    };
    match op {
        BinaryOp::Eq => Some(failed == value),
        BinaryOp::Ne => Some(failed != value),
        BinaryOp::Lt => Some(failed < value),
        BinaryOp::Le => Some(failed <= value),
        BinaryOp::Gt => Some(failed > value),
        BinaryOp::Ge => Some(failed >= value),
        _ => None,
    }
}

/// Those in it, and in the assignments to its variables.
fn calls_behind<'e>(whole: &Whole<'e>, test: &'e Expr) -> Vec<&'e Expr> {
    let (mut sources, mut calls) = (vec![test], Vec::new());
    Node::Expr(test).each_expr(&mut |part| {
        sources.extend(named_variable(part).into_iter().flat_map(|it| &whole.usage[it].writes));
    });
    for source in sources {
        Node::Expr(source).each_expr(&mut |part| {
            let is_call = matches!(part.kind, ExprKind::Call { .. }) && outside_name(part) != Some(ERRNO);
            calls.extend(is_call.then_some(part));
        });
    }
    calls
}

/// A pointer that is tested is mostly what an allocation or `fopen` gave, wherever that was.
fn is_of_a_call(whole: &Whole, test: &Expr) -> bool {
    let operands = match &test.without_casts().kind {
        ExprKind::Binary(_, left, right) => vec![&**left, right],
        _ => vec![test],
    };
    let mut of_a_real = false;
    Node::Expr(test).each_expr(&mut |part| of_a_real |= part.ty.is_floating());
    let is_pointer = operands.iter().map(|it| it.without_casts().ty).contains(&Type::Pointer);
    !of_a_real && (is_pointer || calls_behind(whole, test).into_iter().any(|call| may_fail(whole, call)))
}

/// A function that only computes leaves `errno` as it was, whatever it reports.
fn may_fail(whole: &Whole, call: &Expr) -> bool {
    let mut found = false;
    whole.each_expr_reached([Node::Expr(call)], &mut |expr| {
        if let ExprKind::Call { callee, arguments } = &expr.kind
            && whole.calls.targets(expr).is_none()
        {
            found |= whole.library_call(callee, arguments) != Library::Pure;
        }
    });
    found
}
