//! The calls of the math library that need not stand in the way of vectors.

use crate::analysis::sites::Site;
use crate::analysis::whole::{Delicate, Whole};
use crate::facts::{MathCall, MathFunction};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Loop, Node, Type};
use itertools::Itertools;

const ROOTS: &str = "sqrt sqrtf";
/// The functions of libmvec, by the version of glibc 2 that added them.
const VECTORIZED: [(u32, &str); 2] = [
    (22, "cos exp log pow sin"),
    (
        35,
        "acos acosh asin asinh atan atan2 atanh cbrt cosh erf erfc exp10 exp2 expm1 hypot log10 log1p log2 sinh tan tanh",
    ),
];

/// No code reads the `errno` that a square root leaves. Only the test that sets it keeps one out of a vector.
pub fn roots_are_pure(whole: &Whole) -> bool {
    let mut are_pure = true;
    whole.program.each_expr(&mut |function, expr| {
        are_pure &=
            !whole.is_call_of(expr, ROOTS) || function.is_none_or(|it| !whole.has_its_errno_read(it, expr));
    });
    are_pure
}

pub fn roots(whole: &Whole, looped: &Loop) -> Vec<Type> {
    let mut types = Vec::new();
    whole.each_expr_reached(looped.repeated(), &mut |expr| {
        types.extend((whole.is_call_of(expr, ROOTS) && fits_a_lane(expr.ty)).then_some(expr.ty))
    });
    types.into_iter().unique().collect()
}

/// Empty if one of them must stay, since that keeps the whole loop from vectors.
pub fn calls(whole: &Whole, delicate: &Delicate, site: &Site) -> Vec<MathCall> {
    let mut callees = Vec::new();
    for part in site.source.repeated() {
        part.each_expr(&mut |expr| callees.extend(whole.calls.targets(expr).unwrap_or_default()));
    }
    let bodies = whole
        .calls
        .reachable(callees)
        .into_iter()
        .sorted()
        .map(|it| (it, Node::Stmt(&whole.program[it].body)));
    let mut found = Vec::new();
    for (function, code) in site.source.repeated().map(|it| (site.function, it)).chain(bodies) {
        code.each_expr(&mut |call| {
            found.extend(vectorized(whole, call).map(|it| replaced(whole, delicate, function, call, it)))
        });
    }
    let found = found.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
    // A macro may use its argument twice.
    found.into_iter().unique_by(|it| (it.file.clone(), it.name.start)).collect()
}

fn fits_a_lane(ty: Type) -> bool {
    matches!(ty, Type::Float { bits: 32 | 64 })
}

/// `None` also for a call that the compiler computes, or makes a product of.
fn vectorized(whole: &Whole, call: &Expr) -> Option<MathFunction> {
    let ExprKind::Call { callee: Callee::External { name, .. }, arguments } = &call.kind else { return None };
    let name = name.trim_start_matches("std::");
    let mut known = VECTORIZED.iter().flat_map(|&(since, stems)| stems.split(' ').map(move |it| (since, it)));
    let (since, stem) = known.find(|(_, stem)| matches!(name.strip_prefix(stem), Some("" | "f")))?;
    let is_square = stem == "pow" && arguments.get(1).and_then(constant) == Some(2.0);
    let is_folded = is_square || arguments.iter().all(|it| constant(it).is_some());
    (whole.is_call_of(call, name) && fits_a_lane(call.ty) && !is_folded).then_some(MathFunction {
        stem,
        ty: call.ty,
        arguments: arguments.len(),
        is_overloaded: name == stem && call.ty != Type::DOUBLE,
        since,
    })
}

fn constant(value: &Expr) -> Option<f64> {
    match value.without_casts().kind {
        ExprKind::Float(number) => Some(number),
        ExprKind::Int(number) => Some(number as f64),
        _ => None,
    }
}

fn replaced(
    whole: &Whole,
    delicate: &Delicate,
    within: FuncId,
    call: &Expr,
    function: MathFunction,
) -> Option<MathCall> {
    let (program, ExprKind::Call { arguments, .. }) = (whole.program, &call.kind) else { return None };
    let is_whole =
        |it: &Expr| it.without_casts().ty.is_integer() || constant(it).is_some_and(|it| it.fract() == 0.0);
    // Programs count on `pow(10, k)` and `log2(n)` being exact where they can be.
    let may_be_exact = arguments.iter().all(is_whole) && !matches!(function.stem, "sin" | "cos" | "exp");
    // Another instantiation may call another overload.
    let is_free = !program[within].instantiated
        && !program[within].constexpr
        && !program[call.span.file].system
        && !program.is_in_a_macro_call(&program[within], call.span)
        && arguments.iter().all(|it| it.ty.is_integer() || fits_a_lane(it.ty))
        && !may_be_exact
        && !delicate.holds(call)
        && !whole.has_its_errno_read(within, call);
    let name = program.name_in_call(call).filter(|_| is_free)?;
    Some(MathCall { file: program[name.file].path.clone(), name: name.range(), function })
}
