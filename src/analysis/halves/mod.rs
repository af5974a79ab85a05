//! The part of an array that a recursive function keeps to, such as the `n` elements that a merge sort is given.

mod apart;
mod cells;
mod contract;
mod invariants;
mod path;
mod values;
mod walk;

pub use apart::calls_apart;

use super::symbolic::Poly;
use super::syntax;
use super::whole::{Bound, Root, TouchedRanges, Whole};
use crate::ir::{FuncId, Node};
use contract::{Claim, Contract, Given, Induction};
use itertools::Itertools;
use path::Prover;
use rayon::prelude::*;
use walk::Terms;

/// Adds the ranges that hold whatever is passed to the summaries.
pub fn narrow<'p>(whole: &'p Whole<'p>) {
    let wanted = whole.program.function_ids().filter(|&it| may_have_halves(whole, it)).collect_vec();
    let found: Vec<_> = wanted.into_par_iter().filter_map(|it| Some((it, ranges_of(whole, it)?))).collect();
    found.into_iter().for_each(|(function, ranges)| whole.set_touched_ranges(function, ranges));
}

pub fn may_have_halves(whole: &Whole, function: FuncId) -> bool {
    let (program, effects) = (whole.program, whole.effects(function));
    whole.calls.is_recursive(function)
        && program[function].enclosing.is_none()
        && syntax::calls_of(Node::Stmt(&program[function].body), function).len() >= 2
        && effects.side_effects.is_empty()
        && effects.touches.iter().any(|it| it.write && !matches!(it.root, Root::Reached(_)))
        && whole.calls.reachable([function]).iter().all(|&it| !program[program[it].unit].signed_wraps)
}

fn ranges_of<'p>(whole: &'p Whole<'p>, function: FuncId) -> Option<Vec<TouchedRanges>> {
    let induction = Induction { whole, prover: &Prover::new()?, terms: &Terms::default() };
    let (contract, _) = induction.contract(function, Given::Anything)?;
    Some(contract.claims.iter().filter_map(|it| tightest(&contract, it)).collect())
}

fn tightest(contract: &Contract, Claim { base, write, starts, ends }: &Claim) -> Option<TouchedRanges> {
    let bound = |value: &Poly| {
        let terms = value.terms().map(|(factors, by)| {
            Some((factors.iter().map(|&it| contract.position(it)).collect::<Option<_>>()?, by))
        });
        terms.collect::<Option<_>>().map(Bound)
    };
    let ranges = Vec::from([bound(starts.first()?)?..bound(ends.first()?)?]);
    Some(TouchedRanges { root: base.root.clone(), in_storage: base.in_storage, write: *write, ranges })
}
