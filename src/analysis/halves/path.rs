//! What is known on one path through a function: its variables' values, and linear facts about them.

use crate::analysis::symbolic::{AtomId, Poly};
use crate::analysis::whole::Root;
use crate::ir::{Type, VarId};
use crate::isl::{Context, Set};
use itertools::Itertools;
use std::cell;
use std::collections::BTreeMap;
use std::ops::Range;

/// For one function. Past it, nothing more is proven.
const MOST_QUESTIONS: u32 = 20_000;
const STEPS_FOR_A_QUESTION: u64 = 20_000;

/// An object that the function's summary names.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Base {
    pub root: Root,
    /// The elements of the container at the root's start are meant.
    pub in_storage: bool,
}

#[derive(Clone, PartialEq)]
pub enum Value {
    /// Linear in the prover's symbols.
    Number(Poly),
    /// So many bytes into an object.
    Address(Base, Poly),
    /// A pointer to the call's own memory, or one that was loaded. The summary has those under no base.
    Elsewhere,
    Unknown,
}

impl Value {
    pub fn number(&self) -> Option<&Poly> {
        match self {
            Self::Number(number) | Self::Address(_, number) => Some(number),
            Self::Elsewhere | Self::Unknown => None,
        }
    }

    pub fn with_number(&self, number: Poly) -> Self {
        match self {
            Self::Number(_) => Self::Number(number),
            Self::Address(base, _) => Self::Address(base.clone(), number),
            other => other.clone(),
        }
    }

    /// Their numbers can be compared.
    pub fn is_like(&self, other: &Self) -> bool {
        self.with_number(0.into()) == other.with_number(0.into())
    }
}

/// An integer in memory whose value is known.
#[derive(Clone, PartialEq)]
pub struct Cell {
    pub base: Base,
    pub bytes: Range<Poly>,
    pub ty: Type,
    pub value: Poly,
    /// What has been written in its object since. It counts only where it lies apart from all of that.
    pub later_stores: Vec<Range<Poly>>,
    /// A scan may rely on it to stop.
    pub is_a_sentinel: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Path {
    pub values: BTreeMap<VarId, Value>,
    /// None of them is negative.
    pub facts: Vec<Poly>,
    pub cells: Vec<Cell>,
    /// The calls of recursive functions that it has made, by their numbers.
    pub recurrences: Vec<usize>,
}

impl Path {
    /// The symbol as a value of this type. The limits of a signed one would only slow the solver.
    pub fn limited(&mut self, symbol: AtomId, ty: Type) -> Value {
        let (Some((least, most)), number) = (ty.limits(), Poly::from(symbol)) else { return Value::Unknown };
        if least == 0 {
            self.facts.extend([number.clone(), (-&number).plus(most)]);
        }
        Value::Number(number)
    }

    pub fn learn(&mut self, fact: Poly) {
        if !self.facts.iter().any(|known| fact.lead_over(known).is_some_and(|lead| lead >= 0)) {
            self.facts.retain(|known| known.lead_over(&fact).is_none());
            self.facts.push(fact);
        }
    }
}

pub struct Prover {
    context: Context,
    symbols: cell::Cell<u32>,
    questions: cell::Cell<u32>,
}

impl Prover {
    pub fn new() -> Option<Self> {
        Some(Self { context: Context::new().ok()?, symbols: 0.into(), questions: 0.into() })
    }

    pub fn is_spent(&self) -> bool {
        self.questions.get() >= MOST_QUESTIONS
    }

    pub fn symbol(&self) -> AtomId {
        AtomId(self.symbols.replace(self.symbols.get() + 1))
    }

    /// Any value of the type.
    pub fn any(&self, path: &mut Path, ty: Type) -> Value {
        path.limited(self.symbol(), ty)
    }

    /// Whether the facts show that the value is not negative.
    pub fn shows(&self, facts: &[Poly], value: &Poly) -> bool {
        if value.as_constant().is_some_and(|it| it >= 0)
            || facts.iter().any(|known| value.lead_over(known).is_some_and(|lead| lead >= 0))
        {
            return true;
        }
        // No fact bounds it from below.
        let is_free = |(factors, by): (&[AtomId], i128)| {
            !factors.is_empty()
                && !facts
                    .iter()
                    .flat_map(Poly::terms)
                    .any(|it| it.0[..] == *factors && (it.1 > 0) == (by > 0))
        };
        if self.is_spent() || value.as_constant().is_some() || value.terms().any(|(it, by)| is_free((it, by)))
        {
            return false;
        }
        self.questions.set(self.questions.get() + 1);
        let denial = (-value).plus(-1);
        let all = || facts.iter().chain([&denial]);
        let names = all().flat_map(Poly::atoms).unique().map(|it| format!("v{}", it.0)).join(", ");
        let formula = all().map(|it| format!("{} >= 0", sum(it))).join(" and ");
        self.context.allow(STEPS_FOR_A_QUESTION);
        Set::describes_nothing(&self.context, &format!("[] -> {{ [{names}] : {formula} }}")) == Ok(true)
    }

    /// The path with one more fact, unless that cannot hold there.
    pub fn assuming(&self, mut path: Path, fact: Poly) -> Option<Path> {
        (!self.shows(&path.facts, &(-&fact).plus(-1))).then_some(())?;
        path.learn(fact);
        Some(path)
    }
}

fn sum(value: &Poly) -> String {
    let terms = value.terms().filter_map(|(factors, by)| Some(format!(" + {by}*v{}", factors.first()?.0)));
    format!("{}{}", value.constant_term(), terms.format(""))
}
