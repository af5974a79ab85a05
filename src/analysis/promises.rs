//! Where the proofs rely on the user's word: on `restrict`, and on functions that are said to be pure.

use super::symbolic::is_repeatable;
use super::whole::Whole;
use crate::facts::{Promise, Promises, locate};
use crate::ir::{Callee, ExprKind, FuncId, Node, Type};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Once every prover has run.
pub fn gather(whole: &Whole) -> Promises {
    let (program, mut found) = (whole.program, Promises::default());
    let mut callers: BTreeMap<Promise, Vec<FuncId>> = BTreeMap::new();
    program.each_expr(&mut |function, call| {
        let ExprKind::Call { callee: callee @ Callee::External { name, .. }, arguments } = &call.kind else {
            return;
        };
        let Some(function) = function.filter(|_| whole.is_promised_pure(callee)) else { return };
        let (place, promise) = (locate(program, call.span), Promise::Pure(name.clone()));
        if call.verbatim && call.ty != Type::Void && arguments.iter().all(|it| is_repeatable(whole, it)) {
            found.calls.push((place.clone(), promise.clone()));
        }
        callers.entry(promise.clone()).or_default().push(function);
        found.uses.push((place, promise));
    });
    for (promise, callers) in callers {
        let reaching = whole.calls.reaching(callers);
        for &function in &reaching {
            Node::Stmt(&program[function].body).each_expr(&mut |call| {
                if whole.calls.targets(call).unwrap_or_default().iter().any(|it| reaching.contains(it)) {
                    found.uses.push((locate(program, call.span), promise.clone()));
                }
            });
        }
    }
    let apart = whole.uses_of_restrict().into_iter();
    found
        .uses
        .extend(apart.map(|(code, it)| (locate(program, code), Promise::Apart(program[it].name.clone()))));
    // Each unit and instantiation has its own copy of a call.
    found.calls = found.calls.into_iter().unique_by(|(at, _)| (at.file.clone(), at.bytes.clone())).collect();
    found
}
