//! The part of an array that a recursive function keeps to, such as the `n` elements that a merge sort is given. Bounds
//! in its parameters are guessed, and those stay that hold by induction over its calls.

mod invariants;
mod path;
mod values;
mod walk;

use super::symbolic::{AtomId, Poly};
use super::syntax;
use super::whole::{Bound, Root, TouchedRanges, Whole};
use crate::ir::{FuncId, Node, Type};
use itertools::Itertools;
use path::{Base, Path, Prover, Value};
use rayon::prelude::*;
use walk::{Recurrence, Use, Walk};

/// The bounds that may still hold for the reads, or for the writes, of one object. They are in the symbols of the
/// parameters, which are numbered as those are.
struct Claim {
    base: Base,
    write: bool,
    starts: Vec<Poly>,
    ends: Vec<Poly>,
}

pub fn narrow<'p>(whole: &'p Whole<'p>) {
    let wanted = whole.program.function_ids().filter(|&it| may_have_halves(whole, it)).collect_vec();
    let found: Vec<_> = wanted.into_par_iter().filter_map(|it| Some((it, ranges_of(whole, it)?))).collect();
    found.into_iter().for_each(|(function, ranges)| whole.set_touched_ranges(function, ranges));
}

fn may_have_halves(whole: &Whole, function: FuncId) -> bool {
    let (program, effects) = (whole.program, whole.effects(function));
    whole.calls.is_recursive(function)
        && program[function].enclosing.is_none()
        && syntax::calls_of(Node::Stmt(&program[function].body), function).len() >= 2
        && effects.side_effects.is_empty()
        && effects.touches.iter().any(|it| it.write && !matches!(it.root, Root::Reached(_)))
        && whole.calls.reachable([function]).iter().all(|&it| !program[program[it].unit].signed_wraps)
}

fn ranges_of<'p>(whole: &'p Whole<'p>, function: FuncId) -> Option<Vec<TouchedRanges>> {
    let (program, prover, mut entry) = (whole.program, Prover::new()?, Path::default());
    let (parameters, mut numbers) = (&program[function].parameters, Vec::new());
    for (at, &parameter) in parameters.iter().enumerate() {
        let value = match program[parameter].ty {
            ty if ty.limits().is_some() => prover.any(&mut entry, ty),
            ty => {
                prover.symbol();
                let base = Base { root: Root::Parameter(at), in_storage: false };
                if ty == Type::Pointer { Value::Address(base, 0.into()) } else { Value::Unknown }
            }
        };
        numbers.extend(matches!(value, Value::Number(_)).then_some(AtomId(at as u32)));
        entry.values.insert(parameter, value);
    }
    let (uses, recurrences, strides) = Default::default();
    let mut walk =
        Walk { whole, prover: &prover, calls: vec![function], uses, recurrences, strides, steps: 0 };
    walk.statement(vec![entry], &program[function].body)?;

    let touches = whole.effects(function).touches.iter().filter(|it| !matches!(it.root, Root::Reached(_)));
    let touched = touches.map(|it| (Base { root: it.root.clone(), in_storage: it.in_storage }, it.write));
    let (starts, ends) = guesses(&numbers, &walk.strides);
    let claim = |(base, write)| Claim { base, write, starts: starts.clone(), ends: ends.clone() };
    let mut claims = touched.unique().map(claim).collect_vec();
    let size = |claims: &[Claim]| claims.iter().map(|it| it.starts.len() + it.ends.len()).sum::<usize>();
    walk.uses.iter().for_each(|it| keep_those_around(&prover, &mut claims, it));
    loop {
        let (before, mut inherited) = (size(&claims), Vec::new());
        for (call, claim) in walk.recurrences.iter().cartesian_product(&claims) {
            inherited.extend(use_by(&prover, call, claim)?);
        }
        inherited.iter().for_each(|it| keep_those_around(&prover, &mut claims, it));
        if size(&claims) == before {
            return Some(claims.into_iter().filter_map(tightest).collect());
        }
    }
}

/// Starts and ends, each list with the likely tighter first.
fn guesses(numbers: &[AtomId], strides: &[i128]) -> (Vec<Poly>, Vec<Poly>) {
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    for &stride in strides.iter().unique().take(3) {
        let bytes = numbers.iter().map(|&it| Poly::term(&[it][..], stride)).collect_vec();
        starts.extend(bytes.iter().flat_map(|it| [it.plus(stride), it.clone()]));
        ends.extend(bytes.iter().flat_map(|it| [it.clone(), it.plus(stride)]));
        ends.extend(bytes.iter().tuple_combinations().map(|(a, b)| a + b));
    }
    starts.push(0.into());
    (starts, ends)
}

fn keep_those_around(prover: &Prover, claims: &mut [Claim], used: &Use) {
    for claim in claims.iter_mut().filter(|it| it.base == used.base && it.write == used.write) {
        let shows = |margin: &dyn Fn(&std::ops::Range<Poly>) -> Poly| {
            used.bytes.as_ref().is_some_and(|bytes| {
                let is_not_empty = (&bytes.end - &bytes.start).plus(-1);
                prover.shows(&[&used.facts[..], &[is_not_empty]].concat(), &margin(bytes))
            })
        };
        claim.starts.retain(|start| shows(&|bytes| &bytes.start - start));
        claim.ends.retain(|end| shows(&|bytes| end - &bytes.end));
    }
}

/// Any one byte that the call may touch, if the claim holds for it. `None` if its object is not known.
fn use_by(prover: &Prover, call: &Recurrence, claim: &Claim) -> Option<Option<Use>> {
    let (base, origin) = match &claim.base.root {
        Root::Parameter(at) => match call.arguments.get(*at)? {
            Value::Address(given, origin) if claim.base.in_storage => {
                let is_the_first = !given.in_storage && origin.as_constant() == Some(0);
                (Base { in_storage: true, ..given.clone() }, is_the_first.then(Poly::default))
            }
            Value::Address(given, origin) => (given.clone(), Some(origin.clone())),
            Value::Elsewhere => return Some(None),
            Value::Number(_) | Value::Unknown => return None,
        },
        _ => (claim.base.clone(), Some(Poly::default())),
    };
    let byte = Poly::from(prover.symbol());
    let passed = |bound: &Poly| bound.map(&mut |it| call.arguments.get(it.0 as usize)?.number().cloned());
    let starts = claim.starts.iter().filter_map(passed).map(|start| &byte - &start);
    let ends = claim.ends.iter().filter_map(passed).map(|end| (&end - &byte).plus(-1));
    let facts = call.facts.iter().cloned().chain(starts).chain(ends).collect();
    let bytes = origin.map(|origin| &origin + &byte).map(|at| at.clone()..at.plus(1));
    Some(Some(Use { base, write: claim.write, facts, bytes }))
}

fn tightest(Claim { base, write, starts, ends }: Claim) -> Option<TouchedRanges> {
    let bound = |value: &Poly| {
        Bound(
            value
                .terms()
                .map(|(factors, by)| (factors.iter().map(|it| it.0 as usize).collect(), by))
                .collect(),
        )
    };
    let ranges = Vec::from([bound(starts.first()?)..bound(ends.first()?)]);
    Some(TouchedRanges { root: base.root, in_storage: base.in_storage, write, ranges })
}
