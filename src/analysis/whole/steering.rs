//! The integers that steer a program: those that reach a subscript, a loop's test, or a size given to
//! the library. A value that passes through a real on its way is not followed.

use super::calls::each_expr;
use super::usage::{indexed_array, named_variable};
use super::{Library, Targets, Whole};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Node, StmtKind, Type, VarId};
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
        let mut steering = Self::default();
        loop {
            let known = steering.size();
            each_expr(whole.program, &mut |_, expr| steering.visit(whole, expr));
            for function in whole.program.function_ids() {
                Node::Stmt(&whole.program[function].body).each_stmt(&mut |stmt| match &stmt.kind {
                    StmtKind::Loop(looped) => {
                        looped.condition.iter().for_each(|test| steering.add(whole, test))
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
            ExprKind::Call { callee: callee @ Callee::External { .. }, arguments } => {
                if matches!(whole.library_call(callee, arguments), Library::Allocate | Library::Memory(_)) {
                    arguments.iter().for_each(|argument| self.add(whole, argument));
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

fn targets_of(whole: &Whole, place: &Expr) -> Targets {
    match (&place.kind, indexed_array(place)) {
        (ExprKind::Variable(variable), _) => whole.pointers.variable(*variable),
        (ExprKind::Field(outer, _), _) => targets_of(whole, outer),
        (_, Some(array)) => targets_of(whole, array),
        (ExprKind::Deref(pointer), _) => whole.pointers.of(pointer),
        _ => whole.pointers.anything(),
    }
}
