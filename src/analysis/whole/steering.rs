//! The integers that steer a program: those that reach a subscript, a loop's test or `break`, a divisor,
//! or a size given to an array or to the library. A value that passes through a real on its way is not followed.

use super::usage::{indexed_array, named_variable};
use super::{Library, Targets, Whole};
use crate::ir::{BinaryOp, Callee, Expr, ExprKind, FuncId, Node, Stmt, StmtKind, Type, VarId};
use std::collections::HashSet;

#[derive(Default)]
pub struct Steering {
    variables: HashSet<VarId>,
    /// What pointers reach of them, and the other memory that holds such integers.
    memory: HashSet<Targets>,
    results: HashSet<FuncId>,
}

impl Steering {
    pub fn of(whole: &Whole) -> Self {
        let is_extent = |id: &VarId| whole.program[*id].is_extent();
        let mut steering =
            Self { variables: whole.program.variable_ids().filter(is_extent).collect(), ..Self::default() };
        loop {
            let known = steering.size();
            whole.program.each_expr(&mut |_, expr| steering.visit(whole, expr));
            for function in whole.program.function_ids() {
                Node::Stmt(&whole.program[function].body).each_stmt(&mut |stmt| match &stmt.kind {
                    StmtKind::Loop(looped) => {
                        looped.condition.iter().for_each(|test| steering.add(whole, test))
                    }
                    StmtKind::If(test, ..) if steering.is_steered_by(whole, stmt) => {
                        steering.add(whole, test)
                    }
                    StmtKind::Return(Some(value)) if steering.results.contains(&function) => {
                        steering.add(whole, value)
                    }
                    _ => {}
                });
            }
            if steering.size() == known {
                return steering;
            }
        }
    }

    pub fn holds(&self, whole: &Whole, variable: Option<VarId>, targets: &Targets) -> bool {
        let by_name = variable.is_some_and(|variable| self.variables.contains(&variable));
        let reachable = variable.is_none_or(|variable| whole.pointers.address_taken(variable));
        by_name
            || reachable && self.memory.iter().any(|known| whole.pointers.may_share_object(known, targets))
    }

    /// Whether the branch ends a loop, or counts a steering integer on.
    fn is_steered_by(&self, whole: &Whole, branch: &Stmt) -> bool {
        let mut found = false;
        Node::Stmt(branch).each_stmt(&mut |stmt| match &stmt.kind {
            StmtKind::Break => found = true,
            StmtKind::Expr(expr) => Node::Expr(expr).each_expr(&mut |it| {
                found |= matches!(&it.kind, ExprKind::Update { target, stride, .. }
                    if stride.is_some() || target.ty.is_integer() && self.holds(whole, named_variable(target), &targets_of(whole, target)))
            }),
            _ => {}
        });
        found
    }

    fn size(&self) -> usize {
        self.variables.len() + self.memory.len() + self.results.len()
    }

    fn visit(&mut self, whole: &Whole, expr: &Expr) {
        match &expr.kind {
            ExprKind::Offset { index: value, .. } | ExprKind::Update { value, stride: Some(_), .. } => {
                self.add(whole, value)
            }
            ExprKind::Assign { target, value } | ExprKind::Update { target, value, .. }
                if self.holds(whole, named_variable(target), &targets_of(whole, target)) =>
            {
                self.add(whole, value)
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) if expr.ty.is_integer() => {
                self.add(whole, by)
            }
            ExprKind::Call { callee: callee @ Callee::External { name, .. }, arguments } => {
                let library = whole.library_call(callee, arguments);
                let only_prints = ["printf", "printf_chk", "putchar", "putc", "operator<<"]
                    .iter()
                    .any(|it| name.ends_with(it));
                if library != Library::Pure && !only_prints {
                    arguments.iter().for_each(|argument| self.add(whole, argument));
                }
                if let Library::Memory(uses) = library {
                    let memory = |write: bool| {
                        let used = uses.arguments.iter().filter(move |it| it.write == write);
                        used.filter_map(|it| arguments.get(it.index))
                            .filter(|it| it.ty == Type::Pointer)
                            .map(|it| whole.pointers.of(it))
                    };
                    let steers = |to: Targets| {
                        let variables = whole.pointers.only_variables(&to).unwrap_or_default();
                        self.holds(whole, None, &to) || variables.iter().any(|it| self.variables.contains(it))
                    };
                    if memory(true).any(steers) {
                        self.memory.extend(memory(false));
                    }
                }
            }
            ExprKind::Call { arguments, .. } => {
                for &callee in whole.calls.targets(expr).unwrap_or_default() {
                    for (parameter, argument) in whole.program[callee].parameters.iter().zip(arguments) {
                        if self.variables.contains(parameter) {
                            self.add(whole, argument);
                        }
                    }
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, whole: &Whole, value: &Expr) {
        match &value.kind {
            _ if value.ty.is_floating() || value.ty == Type::Pointer => {}
            ExprKind::Load(place) | ExprKind::Update { target: place, .. } => {
                let variable = named_variable(place);
                self.variables.extend(variable);
                if variable.is_none_or(|variable| whole.pointers.address_taken(variable)) {
                    self.memory.insert(targets_of(whole, place));
                }
            }
            ExprKind::Call { .. } if whole.calls.targets(value).is_some() => {
                self.results.extend(whole.calls.targets(value).unwrap_or_default());
            }
            _ => Node::Expr(value).each_child(&mut |child| {
                if let Node::Expr(operand) = child {
                    self.add(whole, operand);
                }
            }),
        }
    }
}

pub(super) fn targets_of(whole: &Whole, place: &Expr) -> Targets {
    match (&place.kind, indexed_array(place)) {
        (ExprKind::Variable(variable), _) => whole.pointers.variable(*variable),
        (ExprKind::Field(outer, _), _) => targets_of(whole, outer),
        (_, Some(array)) => targets_of(whole, array),
        (ExprKind::Deref(pointer), _) => whole.pointers.of(pointer),
        _ => whole.pointers.anything(),
    }
}
