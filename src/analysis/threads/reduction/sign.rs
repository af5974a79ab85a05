//! Whether a real value may be the negative zero, which ties with the positive one and yet is another value.

use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{AtomKind, TermId, TermKind};
use crate::ir::{BinaryOp, Type};
use std::collections::HashSet;

const NEVER_NEGATIVE: [&str; 7] = ["fabs", "abs", "cabs", "norm", "hypot", "exp", "cosh"];

pub fn may_be_negative_zero(region: &LoopRegion, value: TermId) -> bool {
    let from_integer = region.trace[region.trace.without_casts(value)].ty.is_integer();
    !from_integer && !has_no_sign(region, value, &mut HashSet::new())
}

/// It is a NaN, or has its sign bit clear. A value that a loop carries has none if it starts so and gains none.
fn has_no_sign(region: &LoopRegion, id: TermId, seen: &mut HashSet<TermId>) -> bool {
    let term = &region.trace[id];
    if term.ty.is_integer() {
        return region.atoms.interval(&term.poly).0 >= 0;
    }
    if !matches!(term.ty, Type::Float { .. }) {
        return false;
    }
    if !seen.insert(id) {
        return true;
    }
    let mut all = |parts: &[TermId]| parts.iter().all(|&part| has_no_sign(region, part, seen));
    match &term.kind {
        &TermKind::Binary(BinaryOp::Mul, a, b) if region.trace[a].poly == region.trace[b].poly => true,
        &TermKind::Binary(BinaryOp::Add | BinaryOp::Mul | BinaryOp::Div, a, b)
        | &TermKind::Select(_, a, b)
        | &TermKind::Carried { first: a, next: Some(b), .. } => all(&[a, b]),
        &TermKind::Cast(inner) | &TermKind::Read { forwarded: Some(inner), .. } => all(&[inner]),
        TermKind::Call(name, arguments) => {
            let name = name.trim_start_matches("std::");
            let is = |stem: &&str| matches!(name.strip_prefix(*stem), Some("" | "f" | "l"));
            NEVER_NEGATIVE.iter().any(is) || ["sqrt", "fmax", "fmin"].iter().any(is) && all(arguments)
        }
        // A real constant is an atom named by its value.
        _ => matches!(region.atoms.kind_of(&term.poly), Some(AtomKind::Apply(name, operands))
            if operands.is_empty() && name.parse::<f64>().is_ok_and(f64::is_sign_positive)),
    }
}
