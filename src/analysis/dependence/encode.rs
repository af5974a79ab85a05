//! Writes polynomials and conditions in isl's notation.
//!
//! A question involves two *sides*, such as two iterations. Atoms older than a given counter are
//! the same on both; every other atom has a copy on each.

use crate::analysis::symbolic::{AtomId, AtomKind, Atoms, Guard, Poly, UNBOUNDED};
use itertools::Itertools;
use num_integer::gcd;
use std::collections::{BTreeSet, HashMap};

/// Each case split can double isl's work.
const MOST_CASE_SPLITS: usize = 8;
/// Larger bounds of a type matter only where something wraps.
const SMALL_BOUND: i128 = 1 << 16;

pub type Side = usize;

#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// Use the ranges that variables are known to have from outside the loop.
    pub context: bool,
    /// Keep only points that are surely real, so that a point found is a witness.
    pub witness: bool,
}

pub struct Unknown {
    /// `None` for one made up here.
    pub atom: Option<AtomId>,
    pub side: Option<Side>,
}

pub struct Encoder<'a> {
    atoms: &'a Atoms,
    shared_before: AtomId,
    mode: Mode,
    /// Polynomials in here are over indices into this.
    pub unknowns: Vec<Unknown>,
    imported: HashMap<(AtomId, Option<Side>), Poly>,
    products: HashMap<(AtomId, Poly), Poly>,
    facts: Vec<String>,
    case_splits: Vec<String>,
    wide_bounds: Vec<String>,
    wraps: bool,
    /// A product was bounded, not stated exactly.
    pub relaxed: bool,
    /// A fact was left out, so a point of the set may be no real one.
    pub incomplete: bool,
    pub used_context: bool,
    pub used_closed_world: bool,
}

/// The atoms of a polynomial that isl cannot look into.
pub fn leaves(atoms: &Atoms, poly: &Poly) -> BTreeSet<AtomId> {
    let (mut found, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending: Vec<AtomId> = poly.atoms().collect();
    while let Some(id) = pending.pop() {
        let atom = atoms.get(id);
        if is_leaf(&atom.kind) {
            found.insert(id);
        } else if seen.insert(id) {
            atom.kind.operands().iter().for_each(|operand| pending.extend(operand.atoms()));
        }
    }
    found
}

pub fn is_leaf(kind: &AtomKind) -> bool {
    use AtomKind::*;
    matches!(
        kind,
        Counter
            | Opaque
            | Object(_)
            | Local(_)
            | Node
            | Load { .. }
            | Container { .. }
            | Apply(..)
            | Power(_)
    )
}

/// The guards' conjuncts that bear on these polynomials, directly or through each other.
pub fn relevant(atoms: &Atoms, guards: &[Guard], about: &[&Poly]) -> Vec<Poly> {
    let mut pending: Vec<Poly> = guards.iter().map(|guard| guard.poly.clone()).collect();
    let mut conjuncts = Vec::new();
    while let Some(condition) = pending.pop() {
        match atoms.kind_of(&condition) {
            Some(AtomKind::Both(a, b)) => pending.extend([a, b]),
            _ => match for_both_choices(atoms, &condition) {
                Some(both) => pending.extend(both),
                None => conjuncts.push((leaves(atoms, &condition), condition)),
            },
        }
    }
    let mut involved: BTreeSet<AtomId> = about.iter().flat_map(|poly| leaves(atoms, poly)).collect();
    let mut found = Vec::new();
    while let Some(at) = conjuncts.iter().rposition(|(of, _)| !of.is_disjoint(&involved)) {
        let (of, condition) = conjuncts.remove(at);
        involved.extend(of);
        found.push(condition);
    }
    found
}

/// `i <= min(a, b)` is `i <= a` and `i <= b`, which needs no case split; so is `i >= max(a, b)`.
fn for_both_choices(atoms: &Atoms, condition: &Poly) -> Option<[Poly; 2]> {
    let AtomKind::AtLeastZero(slack) = atoms.kind_of(condition)? else { return None };
    slack.atoms().find_map(|atom| {
        let AtomKind::Select(test, then, otherwise) = &atoms.get(atom).kind else { return None };
        let AtomKind::AtLeastZero(test) = atoms.kind_of(test)? else { return None };
        let (rate, rest) = slack.factor(atom);
        let [then, otherwise] = [then, otherwise].map(|choice| Some(&rest + &rate.times(choice)?));
        let (then, otherwise) = then.zip(otherwise)?;
        let lead = (&otherwise - &then).divided_exactly(rate.as_constant()?.abs())?;
        let takes_the_less = matches!((&lead - &test).as_constant()?, 0 | 1);
        takes_the_less.then(|| [then, otherwise].map(|slack| atoms.at_least_zero(slack)))
    })
}

impl<'a> Encoder<'a> {
    pub fn new(atoms: &'a Atoms, shared_before: AtomId, mode: Mode) -> Self {
        Self {
            atoms,
            shared_before,
            mode,
            unknowns: Vec::new(),
            imported: HashMap::new(),
            products: HashMap::new(),
            facts: Vec::new(),
            case_splits: Vec::new(),
            wide_bounds: Vec::new(),
            wraps: false,
            relaxed: false,
            incomplete: false,
            used_context: false,
            used_closed_world: false,
        }
    }

    pub fn fresh(&mut self, atom: Option<AtomId>, side: Option<Side>) -> Poly {
        self.unknowns.push(Unknown { atom, side });
        AtomId(self.unknowns.len() as u32 - 1).into()
    }

    /// The polynomial as one side sees it.
    pub fn import(&mut self, poly: &Poly, side: Side) -> Poly {
        poly.map(&mut |atom| Some(self.import_atom(atom, side))).unwrap_or_else(|| {
            (self.relaxed, self.incomplete) = (true, true);
            self.fresh(None, Some(side))
        })
    }

    fn import_atom(&mut self, id: AtomId, side: Side) -> Poly {
        let atom = self.atoms.get(id);
        let own_side = (atom.born >= Some(self.shared_before)).then_some(side);
        if let Some(known) = self.imported.get(&(id, own_side)) {
            return known.clone();
        }
        let unknown = self.fresh(Some(id), own_side);
        self.imported.insert((id, own_side), unknown.clone());
        let name = self.linear(&unknown);
        for (bound, relation) in [(atom.interval.0, ">="), (atom.interval.1, "<=")] {
            let list = if bound.abs() <= SMALL_BOUND { &mut self.facts } else { &mut self.wide_bounds };
            list.extend((bound.abs() < UNBOUNDED).then(|| format!("{name} {relation} {bound}")));
        }
        if let Some(((low, high), closed)) = atom.notes.borrow().context.filter(|_| self.mode.context) {
            self.facts.push(format!("{low} <= {name} <= {high}"));
            self.used_context = true;
            self.used_closed_world |= closed;
        }
        self.define(id, &name, side, own_side);
        unknown
    }

    fn define(&mut self, id: AtomId, name: &str, side: Side, own_side: Option<Side>) {
        let atom = self.atoms.get(id);
        let multiple = |encoder: &mut Self, of: i128| {
            let factor = encoder.fresh(None, own_side);
            format!("{of}*{}", encoder.linear(&factor))
        };
        let towards_zero = |value: &str, rest: &str, by: i128| {
            format!("(({value} >= 0 and 0 <= {rest} < {by}) or ({value} < 0 and -{by} < {rest} <= 0))")
        };
        match &atom.kind {
            AtomKind::Floor(poly, by) => {
                let value = self.value(poly, side);
                self.facts.push(format!("0 <= {value} - {by}*{name} < {by}"));
            }
            AtomKind::Modulo(poly, by) => {
                let (value, whole) = (self.value(poly, side), multiple(self, *by));
                self.facts.push(format!("{name} = {value} - {whole} and {name} < {by}"));
            }
            AtomKind::Wrap(poly) => {
                let (value, turns) =
                    (self.value(poly, side), multiple(self, atom.interval.1 - atom.interval.0 + 1));
                self.facts.push(format!("{name} = {value} - {turns}"));
                self.wraps = true;
            }
            kind if is_leaf(kind) => {}
            _ if self.case_splits.len() >= MOST_CASE_SPLITS => (self.relaxed, self.incomplete) = (true, true),
            AtomKind::Quotient(poly, by) => {
                let value = self.value(poly, side);
                self.case_splits.push(towards_zero(&value, &format!("{value} - {by}*{name}"), *by));
            }
            AtomKind::Remainder(poly, by) => {
                let (value, whole) = (self.value(poly, side), multiple(self, *by));
                self.facts.push(format!("{name} = {value} - {whole}"));
                self.case_splits.push(towards_zero(&value, name, *by));
            }
            AtomKind::Select(condition, then, otherwise) => {
                self.define_by_cases(name, condition, [then, otherwise], side)
            }
            _ => self.define_by_cases(name, &id.into(), [&1.into(), &0.into()], side),
        }
    }

    fn define_by_cases(&mut self, name: &str, condition: &Poly, values: [&Poly; 2], side: Side) {
        let at = self.case_splits.len();
        self.case_splits.push(String::new());
        let [then, otherwise] = values.map(|value| self.value(value, side));
        let [holds, fails] = [true, false].map(|truth| self.condition(condition, truth, side));
        self.case_splits[at] =
            format!("(({holds} and {name} = {then}) or ({fails} and {name} = {otherwise}))");
    }

    pub fn value(&mut self, poly: &Poly, side: Side) -> String {
        let imported = self.import(poly, side);
        self.linear(&imported)
    }

    /// That the polynomial is not zero, or with `truth` false that it is.
    pub fn condition(&mut self, poly: &Poly, truth: bool, side: Side) -> String {
        match self.atoms.kind_of(poly) {
            Some(AtomKind::AtLeastZero(inner)) => {
                format!("{} {} 0", self.value(&inner, side), if truth { ">=" } else { "<" })
            }
            Some(AtomKind::IsZero(inner)) => self.condition(&inner, !truth, side),
            Some(AtomKind::Both(a, b)) => {
                let [a, b] = [a, b].map(|part| self.condition(&part, truth, side));
                format!("({a} {} {b})", if truth { "and" } else { "or" })
            }
            _ if truth => format!("({0} > 0 or {0} < 0)", self.value(poly, side)),
            _ => format!("{} = 0", self.value(poly, side)),
        }
    }

    /// Adds conditions as facts. Leaving one out only makes the set larger.
    pub fn assume(&mut self, conditions: &[Poly], side: Side) {
        for condition in conditions {
            let simple = matches!(self.atoms.kind_of(condition), Some(AtomKind::AtLeastZero(_)));
            if simple
                || (self.case_splits.len() < MOST_CASE_SPLITS && self.atoms.closure(condition).len() < 40)
            {
                let text = self.condition(condition, true, side);
                if simple { self.facts.push(text) } else { self.case_splits.push(text) }
            } else {
                self.incomplete = true;
            }
        }
    }

    /// An imported polynomial as an affine expression, with an unknown for each product.
    pub fn linear(&mut self, poly: &Poly) -> String {
        let affine = self.without_products(poly);
        let terms = affine.terms().map(|(monomial, coefficient)| match (monomial.first(), coefficient) {
            (Some(unknown), 1) => format!("v{}", unknown.0),
            (Some(unknown), _) => format!("{coefficient}*v{}", unknown.0),
            (None, _) => coefficient.to_string(),
        });
        Some(terms.collect::<Vec<_>>().join(" + "))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| "0".to_owned())
    }

    /// Horner's rule on the commonest factor, so that `(i*m + j)*n + k` is taken apart as written.
    fn without_products(&mut self, poly: &Poly) -> Poly {
        let factors = poly
            .terms()
            .filter(|(monomial, _)| monomial.len() > 1)
            .flat_map(|(monomial, _)| monomial.iter().copied().dedup());
        let rank = |&(unknown, count): &(AtomId, usize)| {
            (self.unknowns[unknown.0 as usize].side.is_none(), count, unknown)
        };
        let Some((factor, _)) = factors.counts().into_iter().max_by_key(rank) else { return poly.clone() };
        let (quotient, rest) = poly.factor(factor);
        let quotient = self.without_products(&quotient);
        let content = gcd(quotient.variable_divisor(), quotient.constant_term());
        let product = quotient
            .divided_exactly(content)
            .and_then(|primitive| self.product(factor, primitive).times(&content.into()));
        let product = product.unwrap_or_else(|| self.fresh(None, Some(0)));
        &product + &self.without_products(&rest)
    }

    /// `p = n·q`, bounded by `|p| >= |n| + |q| - 1` with the right sign.
    fn product(&mut self, factor: AtomId, other: Poly) -> Poly {
        if let Some(known) = self.products.get(&(factor, other.clone())) {
            return known.clone();
        }
        let shared =
            other.atoms().chain([factor]).all(|unknown| self.unknowns[unknown.0 as usize].side.is_none());
        let product = self.fresh(None, (!shared).then_some(0));
        let [p, n, q] = [&product, &factor.into(), &other].map(|poly| format!("({})", self.linear(poly)));
        self.relaxed = true;
        self.case_splits.push(if self.mode.witness && !shared {
            format!("(({q} = 0 and {p} = 0) or ({q} = 1 and {p} = {n}) or ({q} = -1 and {p} + {n} = 0))")
        } else {
            format!(
                "(({q} = 0 and {p} = 0) or ({n} = 0 and {p} = 0) \
                 or ({q} > 0 and {n} > 0 and {p} >= {n} + {q} - 1) or ({q} > 0 and {n} < 0 and {p} <= {n} - {q} + 1) \
                 or ({q} < 0 and {n} > 0 and {p} <= {q} - {n} + 1) or ({q} < 0 and {n} < 0 and {p} + {n} + {q} + 1 >= 0))"
            )
        });
        self.products.insert((factor, other), product.clone());
        product
    }

    /// Makes sure that the unknowns from this one on are not used again.
    pub fn forget_from(&mut self, first: usize) {
        let is_older = |unknown: &Poly| unknown.atoms().all(|unknown| (unknown.0 as usize) < first);
        self.imported.retain(|_, unknown| is_older(unknown));
        self.products.retain(|_, unknown| is_older(unknown));
    }

    pub fn keep_wide_bounds(&mut self) {
        self.wraps = true;
    }

    /// Everything stated so far, which the encoder then forgets.
    pub fn take_facts(&mut self) -> String {
        let wide = std::mem::take(&mut self.wide_bounds).into_iter().filter(|_| self.wraps);
        let all = ["0 = 0".to_owned()]
            .into_iter()
            .chain(self.facts.drain(..))
            .chain(wide)
            .chain(self.case_splits.drain(..));
        all.collect::<Vec<_>>().join(" and ")
    }

    /// The points that satisfy a formula, over every unknown but `hidden`.
    pub fn set(&self, parameters: &[usize], hidden: &[usize], formula: &str) -> String {
        let points = (0..self.unknowns.len()).filter(|at| !parameters.contains(at) && !hidden.contains(at));
        format!("[{}] -> {{ [{}] : {formula} }}", names(parameters.iter().copied()), names(points))
    }
}

pub fn names(unknowns: impl Iterator<Item = usize>) -> String {
    unknowns.map(|at| format!("v{at}")).join(", ")
}
