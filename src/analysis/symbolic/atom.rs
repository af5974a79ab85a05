//! Atoms: the values that a polynomial cannot look into. Equal atoms have one id, so two values are
//! the same when their polynomials are.

use super::guard::Guard;
use super::poly::{AtomId, Poly};
use crate::analysis::whole::Targets;
use crate::facts::Expression;
use crate::ir::{ContainerPart, Ownership, Type, VarId};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AtomKind {
    /// Counts a loop's iterations from zero.
    Counter,
    /// A value of which nothing is known; never equal to another.
    Opaque,
    /// The address of a variable that exists before the loop.
    Object(VarId),
    /// The address of a variable, or of a heap block, that one iteration makes for itself.
    Local(Option<VarId>),
    /// The address of the list node that an iteration visits.
    Node,
    /// The contents of memory that the loop does not change.
    Load {
        base: AtomId,
        offset: Poly,
    },
    Container {
        part: ContainerPart,
        base: AtomId,
        offset: Poly,
    },
    /// Some function of the operands alone.
    Apply(String, Vec<Poly>),
    /// Division by a positive constant, rounding down.
    Floor(Poly, i128),
    /// Division by a positive constant, rounding towards zero.
    Quotient(Poly, i128),
    /// What `Floor` leaves.
    Modulo(Poly, i128),
    /// What `Quotient` leaves.
    Remainder(Poly, i128),
    /// Two to this power, which lies between 0 and [`GREATEST_POWER`] wherever the atom is used.
    Power(Poly),
    /// The operand brought into the range of the atom's type.
    Wrap(Poly),
    /// The second operand if the first is not zero, else the third.
    Select(Poly, Poly, Poly),
    AtLeastZero(Poly),
    IsZero(Poly),
    /// Neither operand is zero.
    Both(Poly, Poly),
}

impl AtomKind {
    fn is_unique(&self) -> bool {
        matches!(self, Self::Counter | Self::Opaque | Self::Local(_) | Self::Node)
    }

    pub fn operands(&self) -> Vec<Poly> {
        use AtomKind::*;
        match self {
            Counter | Opaque | Object(_) | Local(_) | Node => Vec::new(),
            Load { base, offset } | Container { base, offset, .. } => vec![Poly::from(*base), offset.clone()],
            Apply(_, operands) => operands.clone(),
            Floor(a, _)
            | Quotient(a, _)
            | Modulo(a, _)
            | Remainder(a, _)
            | Power(a)
            | Wrap(a)
            | AtLeastZero(a)
            | IsZero(a) => {
                vec![a.clone()]
            }
            Both(a, b) => vec![a.clone(), b.clone()],
            Select(a, b, c) => vec![a.clone(), b.clone(), c.clone()],
        }
    }

    /// The same kind over other operands.
    fn with_operands(&self, operands: Vec<Poly>) -> Option<Self> {
        use AtomKind::*;
        let at = |index: usize| operands.get(index).cloned();
        Some(match self {
            Counter | Opaque | Object(_) | Local(_) | Node => return None,
            Load { .. } => Load { base: at(0)?.as_atom()?, offset: at(1)? },
            Container { part, .. } => Container { part: *part, base: at(0)?.as_atom()?, offset: at(1)? },
            Apply(name, _) => Apply(name.clone(), operands),
            Floor(_, by) => Floor(at(0)?, *by),
            Quotient(_, by) => Quotient(at(0)?, *by),
            Modulo(_, by) => Modulo(at(0)?, *by),
            Remainder(_, by) => Remainder(at(0)?, *by),
            Power(_) => Power(at(0)?),
            Wrap(_) => Wrap(at(0)?),
            AtLeastZero(_) => AtLeastZero(at(0)?),
            IsZero(_) => IsZero(at(0)?),
            Both(..) => Both(at(0)?, at(1)?),
            Select(..) => Select(at(0)?, at(1)?, at(2)?),
        })
    }
}

/// The least and greatest value.
pub type Interval = (i128, i128);

/// Stands for no bound, and survives a few additions.
pub const UNBOUNDED: i128 = 1 << 110;

/// The next would be the sign bit of an `int`.
pub const GREATEST_POWER: i128 = 30;

/// No loop runs this often.
const MOST_ITERATIONS: i128 = 1 << 62;

pub struct Atom {
    pub kind: AtomKind,
    pub ty: Type,
    pub interval: Interval,
    /// The newest unique atom that it depends on. It is the same in every iteration of a loop
    /// exactly when this is older than the loop's counter.
    pub born: Option<AtomId>,
    pub notes: RefCell<Notes>,
}

/// What is learnt about an atom as it is used.
#[derive(Clone, Default)]
pub struct Notes {
    /// What gives its value just before the loop, in the program's own words.
    pub written: Option<Expression>,
    /// The first iteration surely evaluates it.
    pub certain: bool,
    /// The tests of the loops around an evaluation that depends on nothing else.
    pub only_under: Option<Rc<Vec<Guard>>>,
    /// For a load, it is of a member.
    pub is_member: bool,
    /// It was loaded from a smart pointer.
    pub ownership: Option<Ownership>,
    /// For a load, the name of its [`Type`] is the one that the memory was declared with.
    pub has_plain_type: bool,
    /// For a load, where the loaded cell may be.
    pub home: Option<Targets>,
    /// Bounds that come from outside the loop, and whether they need the whole program.
    pub context: Option<(Interval, bool)>,
}

#[derive(Default)]
pub struct Atoms {
    table: RefCell<Vec<Rc<Atom>>>,
    known: RefCell<FxHashMap<(AtomKind, Type), AtomId>>,
}

impl Atoms {
    pub fn get(&self, id: AtomId) -> Rc<Atom> {
        Rc::clone(&self.table.borrow()[id.0 as usize])
    }

    pub fn make(&self, kind: AtomKind, ty: Type) -> AtomId {
        let key = (kind, ty);
        if let Some(&id) = self.known.borrow().get(&key) {
            return id;
        }
        let id = AtomId(self.table.borrow().len() as u32);
        let kind = key.0.clone();
        let born = if kind.is_unique() {
            Some(id)
        } else {
            self.known.borrow_mut().insert(key, id);
            kind.operands().iter().filter_map(|operand| self.born(operand)).max()
        };
        let interval = self.interval_of(&kind, ty);
        self.table.borrow_mut().push(Rc::new(Atom { kind, ty, interval, born, notes: RefCell::default() }));
        id
    }

    pub fn poly(&self, kind: AtomKind, ty: Type) -> Poly {
        self.make(kind, ty).into()
    }

    pub fn opaque(&self, ty: Type) -> Poly {
        self.poly(AtomKind::Opaque, ty)
    }

    pub fn born(&self, poly: &Poly) -> Option<AtomId> {
        let table = self.table.borrow();
        poly.atoms().filter_map(|atom| table[atom.0 as usize].born).max()
    }

    /// Whether it may differ between iterations of the loop with this counter.
    pub fn varies(&self, poly: &Poly, counter: AtomId) -> bool {
        self.born(poly) >= Some(counter)
    }

    /// The kind of a polynomial that is a lone atom.
    pub fn kind_of(&self, poly: &Poly) -> Option<AtomKind> {
        poly.as_atom().map(|atom| self.get(atom).kind.clone())
    }

    /// Every atom that the polynomial is built from, at any depth.
    pub fn closure(&self, poly: &Poly) -> Vec<AtomId> {
        let mut found = std::collections::BTreeSet::new();
        let mut pending: Vec<AtomId> = poly.atoms().collect();
        while let Some(atom) = pending.pop() {
            if found.insert(atom) {
                self.get(atom).kind.operands().iter().for_each(|operand| pending.extend(operand.atoms()));
            }
        }
        found.into_iter().collect()
    }

    /// Replaces atoms at any depth.
    pub fn substitute(&self, poly: &Poly, replacements: &HashMap<AtomId, Poly>) -> Option<Poly> {
        let mut done = replacements.clone();
        // Operands are older than the atoms made of them, so they are ready in time.
        for id in self.closure(poly) {
            if !done.contains_key(&id) {
                let atom = self.get(id);
                let before = atom.kind.operands();
                let after: Vec<Poly> = before
                    .iter()
                    .map(|operand| operand.map(&mut |a| done.get(&a).cloned()))
                    .collect::<Option<_>>()?;
                let new =
                    if after == before { id } else { self.make(atom.kind.with_operands(after)?, atom.ty) };
                done.insert(id, new.into());
            }
        }
        poly.map(&mut |atom| done.get(&atom).cloned())
    }

    pub fn interval(&self, poly: &Poly) -> Interval {
        self.interval_by(poly, &|atom| self.get(atom).interval)
    }

    pub fn interval_by(&self, poly: &Poly, of_atom: &dyn Fn(AtomId) -> Interval) -> Interval {
        let clamp = |value: i128| value.clamp(-UNBOUNDED, UNBOUNDED);
        let (mut low, mut high) = (0, 0);
        for (monomial, coefficient) in poly.terms() {
            let (least, most) = monomial.iter().fold((coefficient, coefficient), |(a, b), &atom| {
                let (c, d) = of_atom(atom);
                let corners = [(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| clamp(x.saturating_mul(y)));
                (
                    corners.into_iter().fold(UNBOUNDED, i128::min),
                    corners.into_iter().fold(-UNBOUNDED, i128::max),
                )
            });
            low = if low == -UNBOUNDED || least == -UNBOUNDED { -UNBOUNDED } else { clamp(low + least) };
            high = if high == UNBOUNDED || most == UNBOUNDED { UNBOUNDED } else { clamp(high + most) };
        }
        (low, high)
    }

    fn interval_of(&self, kind: &AtomKind, ty: Type) -> Interval {
        let divided = |poly: &Poly, divide: &dyn Fn(i128) -> i128| {
            let keep_unbounded = |end: i128| if end.abs() == UNBOUNDED { end } else { divide(end) };
            let (low, high) = self.interval(poly);
            (keep_unbounded(low), keep_unbounded(high))
        };
        match kind {
            AtomKind::Counter => (0, MOST_ITERATIONS),
            AtomKind::Container { part: ContainerPart::Size, .. } => (0, MOST_ITERATIONS),
            AtomKind::Floor(poly, by) => divided(poly, &|end| end.div_euclid(*by)),
            AtomKind::Quotient(poly, by) => divided(poly, &|end| end / by),
            AtomKind::Power(_) => (1, 1 << GREATEST_POWER),
            AtomKind::Modulo(_, by) => (0, by - 1),
            AtomKind::Remainder(_, by) => (1 - by, by - 1),
            AtomKind::Select(_, a, b) => {
                let (a, b) = (self.interval(a), self.interval(b));
                (a.0.min(b.0), a.1.max(b.1))
            }
            _ => ty.limits().unwrap_or((-UNBOUNDED, UNBOUNDED)),
        }
    }
}
