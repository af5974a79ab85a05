//! What a recursive function needs of its arguments, and the bytes that it then keeps to. Both are guessed, and those
//! guesses stay that hold by induction over its calls.

use super::path::{Base, Path, Prover, Value};
use super::values::stride_of;
use super::walk::{Recurrence, Terms, Use, Walk};
use crate::analysis::symbolic::{AtomId, Poly};
use crate::analysis::whole::{Root, Whole};
use crate::ir::{Expr, ExprKind, FuncId, Node, Type};
use itertools::Itertools;
use std::ops::Range;

/// The bounds that may still hold for the reads, or for the writes, of one object.
pub struct Claim {
    pub base: Base,
    pub write: bool,
    pub starts: Vec<Poly>,
    pub ends: Vec<Poly>,
}

pub enum Parameter {
    Number(AtomId),
    /// It points so many elements past an earlier parameter, as the end of a range does.
    End {
        count: AtomId,
        start: usize,
        stride: i128,
    },
    Other,
}

/// In the symbols of the parameters.
pub struct Contract {
    pub parameters: Vec<Parameter>,
    /// None of them is negative.
    pub needs: Vec<Poly>,
    pub claims: Vec<Claim>,
}

/// What the outermost call of a function is known to pass.
#[derive(Clone, Copy)]
pub enum Given<'a, 'p> {
    Anything,
    /// Ends that do not lie before their starts. A test must make sure of that.
    OrderedEnds,
    As(&'a [&'a Recurrence<'p>]),
}

pub struct Induction<'a, 'p> {
    pub whole: &'p Whole<'p>,
    pub prover: &'a Prover,
    pub terms: &'a Terms,
}

impl<'a, 'p> Induction<'a, 'p> {
    /// With the calls that the function makes.
    pub fn contract(&self, function: FuncId, given: Given) -> Option<(Contract, Vec<Recurrence<'p>>)> {
        let (prover, parameters) = (self.prover, self.parameters(function));
        let mut contract = Contract { needs: needs(&parameters, given), parameters, claims: Vec::new() };
        if let Given::As(calls) = given {
            contract.keep_needs_met_by(prover, calls);
        }
        if !contract.needs.is_empty() {
            let skimmed = self.walk(function, &contract, true)?.recurrences;
            let own = skimmed.iter().filter(|it| it.callee == function).collect_vec();
            while contract.keep_needs_met_by(prover, &own) {}
        }
        let mut walk = self.walk(function, &contract, false)?;
        let by_callee = walk.recurrences.iter().into_group_map_by(|it| it.callee);
        for (&helper, calls) in by_callee.iter().filter(|it| *it.0 != function).sorted_by_key(|it| it.0) {
            let found = self.of_helper(helper, calls);
            for (call, claim) in calls.iter().cartesian_product(&found.claims) {
                walk.uses.extend(found.use_by(prover, call, claim)?);
            }
        }
        let own = by_callee.get(&function).map_or(&[][..], Vec::as_slice);
        (!contract.keep_needs_met_by(prover, own)).then_some(())?;
        let (starts, ends) = bounds(&contract.parameters, &walk.strides);
        contract.claims = self.claims(function, &contract.parameters, &starts, &ends);
        let size = |claims: &[Claim]| claims.iter().map(|it| it.starts.len() + it.ends.len()).sum::<usize>();
        walk.uses.iter().for_each(|it| keep_those_around(prover, &mut contract.claims, it));
        loop {
            let (before, mut inherited) = (size(&contract.claims), Vec::new());
            for (call, claim) in own.iter().cartesian_product(&contract.claims) {
                inherited.extend(contract.use_by(prover, call, claim)?);
            }
            inherited.iter().for_each(|it| keep_those_around(prover, &mut contract.claims, it));
            if size(&contract.claims) == before {
                return Some((contract, walk.recurrences));
            }
        }
    }

    /// At worst, it may touch any part of its objects.
    fn of_helper(&self, helper: FuncId, calls: &[&Recurrence]) -> Contract {
        let is_alone = self.whole.calls.components.iter().any(|it| it[..] == [helper]);
        let found =
            (self.terms.follows_recursions && is_alone).then(|| self.contract(helper, Given::As(calls)));
        found.flatten().map(|(it, _)| it).unwrap_or_else(|| Contract {
            parameters: Vec::new(),
            needs: Vec::new(),
            claims: self.claims(helper, &[], &[], &[]),
        })
    }

    /// C lets two pointers be subtracted or ordered only within one array.
    fn parameters(&self, function: FuncId) -> Vec<Parameter> {
        let (program, mut related) = (self.whole.program, Vec::new());
        let (declared, body) = (&program[function].parameters, Node::Stmt(&program[function].body));
        let position = |it: &Expr| match &it.kind {
            ExprKind::Load(place) if it.ty == Type::Pointer => {
                declared.iter().position(|&it| place.as_variable() == Some(it) && !program[it].reference)
            }
            _ => None,
        };
        body.each_expr(&mut |expr| match &expr.kind {
            ExprKind::Distance { left, right, .. } => related.extend(position(left).zip(position(right))),
            ExprKind::Binary(op, left, right) if op.is_comparison() && op.mirrored() != *op => {
                related.extend(position(left).zip(position(right)))
            }
            _ => {}
        });
        let mut found = Vec::new();
        for (at, &parameter) in declared.iter().enumerate() {
            let is_its_start = |&it: &usize| {
                matches!(found[it], Parameter::Other)
                    && (related.contains(&(at, it)) || related.contains(&(it, at)))
            };
            let start = (0..at).find(is_its_start).filter(|_| self.terms.follows_recursions);
            let stride = start.and_then(|it| stride_of(body, parameter).or(stride_of(body, declared[it])));
            found.push(match start.zip(stride) {
                Some((start, stride)) => Parameter::End { count: self.prover.symbol(), start, stride },
                None if program[parameter].ty.limits().is_some() => Parameter::Number(self.prover.symbol()),
                None => Parameter::Other,
            });
        }
        found
    }

    fn walk(&self, function: FuncId, contract: &Contract, skims: bool) -> Option<Walk<'a, 'p>> {
        let Self { whole, prover, terms } = *self;
        let (program, facts) = (whole.program, [&terms.facts[..], &contract.needs].concat());
        let mut entry = Path { facts: if skims { terms.facts.clone() } else { facts }, ..Path::default() };
        let address =
            |at, bytes| Value::Address(Base { root: Root::Parameter(at), in_storage: false }, bytes);
        for (at, (&variable, parameter)) in
            program[function].parameters.iter().zip(&contract.parameters).enumerate()
        {
            let value = match *parameter {
                Parameter::Number(symbol) => entry.limited(symbol, program[variable].ty),
                Parameter::End { count, start, stride } => address(start, Poly::term(&[count][..], stride)),
                Parameter::Other if program[variable].ty == Type::Pointer => address(at, 0.into()),
                Parameter::Other => Value::Unknown,
            };
            entry.values.insert(variable, value);
        }
        let (calls, (uses, recurrences, strides)) = (vec![function], Default::default());
        let mut walk = Walk { whole, prover, terms, skims, calls, uses, recurrences, strides, steps: 0 };
        walk.statement(vec![entry], &program[function].body)?;
        Some(walk)
    }

    fn claims(
        &self,
        function: FuncId,
        parameters: &[Parameter],
        starts: &[Poly],
        ends: &[Poly],
    ) -> Vec<Claim> {
        let root = |root: &Root| match root {
            &Root::Parameter(at) => match parameters.get(at) {
                Some(&Parameter::End { start, .. }) => Root::Parameter(start),
                _ => Root::Parameter(at),
            },
            _ => root.clone(),
        };
        let touches =
            self.whole.effects(function).touches.iter().filter(|it| !matches!(it.root, Root::Reached(_)));
        let touched = touches.map(|it| (Base { root: root(&it.root), in_storage: it.in_storage }, it.write));
        touched
            .unique()
            .map(|(base, write)| Claim { base, write, starts: starts.into(), ends: ends.into() })
            .collect()
    }
}

impl Parameter {
    pub fn symbol(&self) -> Option<AtomId> {
        match *self {
            Self::Number(symbol) | Self::End { count: symbol, .. } => Some(symbol),
            Self::Other => None,
        }
    }
}

impl Contract {
    pub fn position(&self, symbol: AtomId) -> Option<usize> {
        self.parameters.iter().position(|it| it.symbol() == Some(symbol))
    }

    /// What the call gives the symbol of this parameter.
    fn argument(&self, call: &Recurrence, at: usize) -> Option<Poly> {
        let own = call.arguments.get(at)?;
        let Parameter::End { start, stride, .. } = self.parameters[at] else { return own.number().cloned() };
        let start = call.arguments.get(start).filter(|it| it.is_like(own))?;
        (own.number()? - start.number()?).divided_exactly(stride)
    }

    fn passed(&self, call: &Recurrence, value: &Poly) -> Option<Poly> {
        value.map(&mut |it| self.argument(call, self.position(it)?))
    }

    /// Whether any was dropped. Those that are left hold on entry, and so at each call.
    fn keep_needs_met_by(&mut self, prover: &Prover, calls: &[&Recurrence]) -> bool {
        let is_met = |need: &&Poly| {
            calls.iter().all(|call| {
                let facts = [&call.facts[..], &self.needs].concat();
                self.passed(call, need).is_some_and(|it| prover.shows(&facts, &it))
            })
        };
        let met = self.needs.iter().filter(is_met).cloned().collect_vec();
        std::mem::replace(&mut self.needs, met).len() > self.needs.len()
    }

    /// Any one byte that the call may touch, if the claim holds for it. `None` if its object is not known.
    pub fn use_by(&self, prover: &Prover, call: &Recurrence, claim: &Claim) -> Option<Option<Use>> {
        let is_a_range = |(at, it): (usize, &Parameter)| match *it {
            Parameter::End { start, .. }
                if call.arguments.get(at) != Some(&Value::Elsewhere)
                    || call.arguments.get(start) != Some(&Value::Elsewhere) =>
            {
                self.argument(call, at).is_some()
            }
            _ => true,
        };
        self.parameters.iter().enumerate().all(is_a_range).then_some(())?;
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
        let passed = |bound: &Poly| self.passed(call, bound);
        let starts = claim.starts.iter().filter_map(passed).map(|start| &byte - &start);
        let ends = claim.ends.iter().filter_map(passed).map(|end| (&end - &byte).plus(-1));
        let facts = call.facts.iter().cloned().chain(starts).chain(ends).collect();
        let bytes = origin.map(|origin| &origin + &byte).map(|at| at.clone()..at.plus(1));
        Some(Some(Use { base, write: claim.write, facts, bytes }))
    }
}

fn needs(parameters: &[Parameter], given: Given) -> Vec<Poly> {
    let numbers = parameters.iter().filter_map(Parameter::symbol).map(Poly::from);
    match given {
        Given::Anything => Vec::new(),
        Given::OrderedEnds => {
            let own = |(earlier, it): (&Parameter, &Parameter)| match (earlier, it) {
                (&Parameter::Number(start), &Parameter::Number(end)) => {
                    Some(&Poly::from(end) - &start.into())
                }
                _ => it.symbol().map(Poly::from),
            };
            parameters.iter().tuple_windows().filter_map(own).collect()
        }
        Given::As(_) => {
            let pairs = numbers.clone().tuple_combinations().flat_map(|(a, b)| [&a + &b, &b - &a]);
            numbers.chain(pairs).flat_map(|it| [-1, 0, 1].map(|slack| it.plus(slack))).collect()
        }
    }
}

/// Starts and ends, each list with the likely tighter first.
fn bounds(parameters: &[Parameter], strides: &[i128]) -> (Vec<Poly>, Vec<Poly>) {
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    let has_ends = parameters.iter().any(|it| matches!(it, Parameter::End { .. }));
    for &stride in strides.iter().unique().take(3) {
        let bytes = parameters
            .iter()
            .filter_map(Parameter::symbol)
            .map(|it| Poly::term(&[it][..], stride))
            .collect_vec();
        starts.extend(bytes.iter().flat_map(|it| [it.plus(stride), it.clone()]));
        ends.extend(bytes.iter().flat_map(|it| [it.clone(), it.plus(stride)]));
        let sums = bytes.iter().tuple_combinations().map(|(a, b)| a + b);
        // Two ranges that include their ends may be merged into a third.
        ends.extend(sums.clone().chain(sums.filter(|_| has_ends).map(|it| it.plus(2 * stride))));
    }
    starts.push(0.into());
    (starts, ends)
}

fn keep_those_around(prover: &Prover, claims: &mut [Claim], used: &Use) {
    for claim in claims.iter_mut().filter(|it| it.base == used.base && it.write == used.write) {
        let shows = |margin: &dyn Fn(&Range<Poly>) -> Poly| {
            used.bytes.as_ref().is_some_and(|bytes| {
                let is_not_empty = (&bytes.end - &bytes.start).plus(-1);
                prover.shows(&[&used.facts[..], &[is_not_empty]].concat(), &margin(bytes))
            })
        };
        claim.starts.retain(|start| shows(&|bytes| &bytes.start - start));
        claim.ends.retain(|end| shows(&|bytes| end - &bytes.end));
    }
}
