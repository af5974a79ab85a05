//! Where the proofs rely on the user's word: on `restrict`, and on functions that are said to be pure.

use super::symbolic::is_repeatable;
use super::whole::Whole;
use crate::facts::{Promise, Promises, locate};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Node, Type};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Once every prover has run.
pub fn gather(whole: &Whole) -> Promises {
    let (program, mut found) = (whole.program, Promises::default());
    let mut callers: BTreeMap<Promise, Vec<FuncId>> = BTreeMap::new();
    each_call(whole, &mut |function, call| {
        let ExprKind::Call { callee: callee @ Callee::External { name, .. }, arguments } = &call.kind else {
            return;
        };
        if !whole.is_promised_pure(callee) {
            return;
        }
        let (place, promise) = (locate(program, call.span), Promise::Pure(name.clone()));
        if call.verbatim && call.ty != Type::Void && arguments.iter().all(|it| is_repeatable(whole, it)) {
            found.calls.push((place.clone(), promise.clone()));
        }
        callers.entry(promise.clone()).or_default().push(function);
        found.uses.push((place, promise));
    });
    let reaching = callers.into_iter().map(|(it, callers)| (it, whole.calls.reaching(callers))).collect_vec();
    each_call(whole, &mut |_, call| {
        let targets = whole.calls.targets(call).unwrap_or_default();
        let reached = reaching.iter().filter(|(_, callers)| targets.iter().any(|it| callers.contains(it)));
        found.uses.extend(reached.map(|(promise, _)| (locate(program, call.span), promise.clone())));
    });
    let apart = whole.uses_of_restrict().into_iter();
    found
        .uses
        .extend(apart.map(|(code, it)| (locate(program, code), Promise::Apart(program[it].name.clone()))));
    // Each unit and instantiation has its own copy of a call.
    found.calls = found.calls.into_iter().unique_by(|(at, _)| (at.file.clone(), at.bytes.clone())).collect();
    found
}

fn each_call<'p>(whole: &Whole<'p>, visit: &mut impl FnMut(FuncId, &'p Expr)) {
    for function in whole.program.function_ids() {
        Node::Stmt(&whole.program[function].body).each_expr(&mut |expr| {
            if matches!(expr.kind, ExprKind::Call { .. }) {
                visit(function, expr);
            }
        });
    }
}
