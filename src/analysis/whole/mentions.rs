//! Every place where the program uses an outside function: by a call, or by its address.

use super::flow::{Event, Step};
use super::{Whole, key};
use crate::ir::{Callee, Expr, ExprKind, FuncId, is_listed};
use rustc_hash::FxHashSet;

/// The function that gives the address of `errno`.
pub(super) const ERRNO: &str = "__errno_location";

#[derive(Clone, Copy)]
pub(super) struct Mention<'p> {
    pub name: &'p str,
    pub expr: &'p Expr,
    /// `None` where the time of the call is not known: for an address, or in the initialiser of a static.
    pub step: Option<(FuncId, Step)>,
}

impl<'p> Mention<'p> {
    pub fn is(&self, names: &str) -> bool {
        is_listed(names, self.name)
    }

    pub fn argument(&self, index: usize) -> Option<&'p Expr> {
        let ExprKind::Call { arguments, .. } = &self.expr.kind else { return None };
        arguments.get(index)
    }

    /// The least and greatest value of an integer argument.
    pub fn range_of(&self, whole: &Whole, index: usize) -> Option<(i128, i128)> {
        let argument = self.argument(index)?.without_casts();
        match argument.kind {
            ExprKind::Int(value) => Some((value, value)),
            _ => whole.range(argument.loaded_variable()?),
        }
    }

    pub fn may_pass(&self, whole: &Whole, index: usize, value: i128) -> bool {
        self.range_of(whole, index).is_none_or(|(low, high)| (low..=high).contains(&value))
    }

    pub fn passes_null(&self, index: usize) -> bool {
        self.argument(index).is_some_and(|it| matches!(it.without_casts().kind, ExprKind::Int(0)))
    }

    /// Whether it may set this resource limit.
    pub fn may_limit(&self, whole: &Whole, resource: i128) -> bool {
        self.is("setrlimit setrlimit64") && self.may_pass(whole, 0, resource)
            || self.is("prlimit prlimit64") && self.may_pass(whole, 1, resource) && !self.passes_null(2)
    }
}

fn name_of(callee: &Callee) -> Option<&str> {
    let Callee::External { name, .. } = callee else { return None };
    Some(name.trim_start_matches("std::"))
}

/// The name of the outside function that this calls.
pub(super) fn outside_name(call: &Expr) -> Option<&str> {
    let ExprKind::Call { callee, .. } = &call.kind else { return None };
    name_of(callee)
}

fn mention(expr: &Expr, step: Option<(FuncId, Step)>) -> Option<Mention<'_>> {
    let (ExprKind::Call { callee, .. } | ExprKind::Function(callee)) = &expr.kind else { return None };
    Some(Mention { name: name_of(callee)?, expr, step })
}

pub(super) fn all<'p>(whole: &Whole<'p>) -> Vec<Mention<'p>> {
    let (mut found, mut in_barriers) = (Vec::new(), FxHashSet::default());
    for (function, flow) in whole.program.function_ids().zip(&whole.flows) {
        let calls = flow.steps().filter_map(|(step, event)| match event {
            Event::Call(call) => mention(call, Some((function, step))),
            _ => None,
        });
        let calls: Vec<_> = calls.collect();
        // A `try` names the functions that its body is seen to call.
        let is_unseen = |named: &Mention| {
            !calls.iter().any(|call| call.name == named.name && named.expr.span.contains(call.expr.span))
        };
        let named =
            flow.named_in_barriers.iter().filter_map(|&(step, it)| mention(it, Some((function, step))));
        found.extend(named.filter(is_unseen));
        found.extend(calls);
        in_barriers.extend(flow.named_in_barriers.iter().map(|&(_, it)| key(it)));
    }
    whole.program.each_expr(&mut |function, expr| {
        let is_address = matches!(expr.kind, ExprKind::Function(_)) && !in_barriers.contains(&key(expr));
        found.extend(mention(expr, None).filter(|_| is_address || function.is_none()));
    });
    found
}
