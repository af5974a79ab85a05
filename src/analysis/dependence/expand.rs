//! Turns values that are known before the loop into expressions, which compute in `long`.

use super::conditions::Clause;
use crate::analysis::region::{LoopRegion, Region};
use crate::analysis::symbolic::{Access, AtomId, AtomKind, Guard, Notes, Phase, Poly};
use crate::facts::{Expression, Operation};
use crate::ir::{Accessor, BinaryOp, Class, ContainerPart, ExprKind, Type, VarId};
use itertools::Itertools;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A value that is used twice is written twice, so an expression can double at each step of a computation.
const LONGEST_VALUE: usize = 1500;

const DEEPEST_PRECONDITION: u8 = 3;

/// How the loop itself loads a value.
pub struct Evaluation {
    /// The first iteration surely does.
    pub certain: bool,
    /// The tests of the loops around a load that depends on nothing else.
    pub only_under: Option<Rc<Vec<Guard>>>,
    pub is_member: bool,
}

/// An index that moves by one, and that the inspection has too.
#[derive(Clone)]
pub struct Index {
    pub variable: VarId,
    pub first: Poly,
    pub rises: bool,
}

/// Where an inspection computes a value.
#[derive(Clone, Copy)]
pub struct Iteration<'a, 'p> {
    pub region: &'a LoopRegion<'p>,
    pub index: Option<&'a Index>,
    /// Those of the loops that the inspection is in.
    pub counters: &'a [AtomId],
    /// The conditions that hold there.
    pub path: &'a [Guard],
}

pub struct Expander<'a, 'p> {
    pub(super) region: &'a Region<'p>,
    /// For values that an inspection computes in each iteration.
    pub(super) iteration: Option<Iteration<'a, 'p>>,
    /// What must hold for its loads to be safe, in an order that is safe.
    preconditions: RefCell<Vec<Expression>>,
    /// How many of those are being written, each for a load in the one before.
    depth: Cell<u8>,
    /// The expression is safe to evaluate only if the loop runs at least once.
    pub needs_an_iteration: Cell<bool>,
}

/// The terms that are added and those that are subtracted, without the constant.
fn by_sign(poly: &Poly) -> (Poly, Poly) {
    let side = |sign: i128| {
        let kept = poly.terms().filter(|&(monomial, by)| !monomial.is_empty() && by.signum() == sign);
        kept.map(|(monomial, by)| (monomial.clone(), by.abs())).collect()
    };
    (side(1), side(-1))
}

impl<'a, 'p> Expander<'a, 'p> {
    pub fn new(region: &'a Region<'p>) -> Self {
        Self {
            region,
            iteration: None,
            preconditions: RefCell::default(),
            depth: Cell::new(0),
            needs_an_iteration: Cell::new(false),
        }
    }

    pub fn can_read(&self, poly: &Poly) -> bool {
        self.value(poly).is_some()
    }

    /// An expression that is safe to evaluate wherever the loop stands, and means the same after its init.
    pub fn plain_value(region: &Region, poly: &Poly) -> Option<Expression> {
        let (value, expander) = Expander::value_before(region, poly)?;
        (!expander.has_preconditions() && !expander.needs_an_iteration.get()).then_some(value)
    }

    /// An expression that means the same after the loop's init, with an expander that knows when it is safe.
    pub fn value_before(region: &'a Region<'p>, poly: &Poly) -> Option<(Expression, Self)> {
        let mut set_by_init = region.trace.accesses.iter().filter(|it| it.write && it.phase == Phase::Init);
        let atoms = region.atoms.closure(poly);
        if set_by_init.any(|write| atoms.contains(&write.location.base)) {
            return None;
        }
        let expander = Expander::new(region);
        Some((expander.value(poly)?, expander))
    }

    pub fn has_preconditions(&self) -> bool {
        !self.preconditions.borrow().is_empty()
    }

    /// Conditions that must all hold, in an order that is safe.
    pub fn conjunction(&self, clauses: &[Clause]) -> Option<Vec<Expression>> {
        let clause = |clause: &Clause| {
            let tests: Vec<_> = clause.iter().map(|value| self.not_negative(value)).collect::<Option<_>>()?;
            Some(tests.into_iter().exactly_one().unwrap_or_else(|all| Expression::Any(all.collect())))
        };
        let tests: Vec<Expression> = clauses.iter().map(clause).collect::<Option<_>>()?;
        Some(self.preconditions.take().into_iter().chain(tests).unique().collect())
    }

    fn not_negative(&self, value: &Poly) -> Option<Expression> {
        if let Some(AtomKind::IsZero(difference)) = self.region.atoms.kind_of(&value.plus(1)) {
            let (more, less) = by_sign(&difference);
            let less = less.plus(-difference.constant_term());
            return Some(self.value(&more)?.binary(BinaryOp::Eq, self.value(&less)?));
        }
        // The constant goes where it reads as an offset of the other side.
        let constant = value.constant_term();
        let (more, less) = by_sign(value);
        if more == Poly::default() {
            return Some(self.value(&less)?.binary(BinaryOp::Le, self.value(&constant.into())?));
        }
        Some(self.value(&more)?.binary(BinaryOp::Ge, self.value(&less.plus(-constant))?))
    }

    /// A comparison of the program's own. Its operands need not be sizes, as with `SIZE_MAX` for no limit.
    fn comparison(&self, slack: &Poly) -> Option<Expression> {
        let ((more, less), constant) = (by_sign(slack), slack.constant_term());
        let (op, more, less) = match constant {
            -1 => (BinaryOp::Gt, more, less),
            ..0 => (BinaryOp::Ge, more, less.plus(-constant)),
            _ => (BinaryOp::Ge, more.plus(constant), less),
        };
        // Terms have changed sides, and data may be anything.
        let is_wide = |id: AtomId| {
            let atom = self.region.atoms.get(id);
            atom.ty.size() >= Some(8) && !matches!(atom.kind, AtomKind::Counter | AtomKind::Container { .. })
        };
        let fits = |side: &Poly| {
            let (least, most) = self.region.atoms.interval(side);
            !side.atoms().any(is_wide) || least >= i64::MIN.into() && most <= i64::MAX.into()
        };
        Some(match self.may_pass_long(slack) {
            false if self.iteration.is_some() && !(fits(&more) && fits(&less)) => return None,
            true => self.unsigned(&more)?.binary(op, self.unsigned(&less)?),
            false => self.value(&more)?.binary(op, self.value(&less)?),
        })
    }

    /// It has an unsigned operand that `long` cannot hold.
    fn may_pass_long(&self, poly: &Poly) -> bool {
        poly.atoms()
            .map(|it| self.region.atoms.get(it))
            .any(|it| it.ty.is_integer() && it.interval.1 > i64::MAX.into())
    }

    /// `None` unless an `unsigned long` surely holds it.
    fn unsigned(&self, poly: &Poly) -> Option<Expression> {
        let (least, most) = self.region.atoms.interval(poly);
        (least >= 0 && most <= u64::MAX.into()).then_some(())?;
        match poly.as_atom().filter(|&it| self.region.atoms.get(it).ty == Type::SIZE) {
            Some(atom) => self.atom(atom),
            None => Some(self.value(poly)?.cast(Type::SIZE)),
        }
    }

    pub fn value(&self, poly: &Poly) -> Option<Expression> {
        let poly = &self.by_index(poly)?;
        let is_address = |monomial: &[AtomId]| {
            monomial.iter().any(|&atom| self.region.atoms.get(atom).ty == Type::Pointer)
        };
        let ordered = poly.terms().sorted_by_key(|(monomial, coefficient)| {
            (monomial.is_empty(), *coefficient < 0, !is_address(monomial))
        });
        let mut sum: Option<Expression> = None;
        for (monomial, coefficient) in ordered {
            let size = i64::try_from(coefficient.abs()).ok()?;
            let scale = if sum.is_none() && coefficient < 0 { -size } else { size };
            let mut factors = match (size, monomial.len()) {
                (_, 0) => vec![Expression::Int(scale.into())],
                (1, _) => Vec::new(),
                _ => vec![Expression::Long(scale)],
            };
            for &atom in monomial {
                let factor = self.factor(atom, !factors.is_empty() || poly.as_atom().is_some())?;
                let takes_the_sign = factors.is_empty() && scale < 0;
                factors.push(if takes_the_sign { factor.apply(Operation::Negate) } else { factor });
            }
            let term = factors.into_iter().reduce(|product, factor| product.binary(BinaryOp::Mul, factor))?;
            let op = if coefficient < 0 { BinaryOp::Sub } else { BinaryOp::Add };
            sum = sum.into_iter().chain([term]).reduce(|sum, term| sum.binary(op, term));
        }
        Some(sum.unwrap_or(Expression::Int(0))).filter(|sum| sum.width() <= LONGEST_VALUE)
    }

    /// `widened` says that the arithmetic around it is in `long` already.
    fn factor(&self, id: AtomId, widened: bool) -> Option<Expression> {
        let (ty, value) = (self.type_of(id), self.atom(id)?);
        let in_long = ty == Type::INDEX || (widened && matches!(ty, Type::Int { bits: ..=32, signed: true }));
        Some(if in_long { value } else { value.cast(Type::INDEX) })
    }

    pub(super) fn atom(&self, id: AtomId) -> Option<Expression> {
        let (region, atom) = (self.region, self.region.atoms.get(id));
        if let Some(value) = self.in_an_iteration(id) {
            return Some(value);
        }
        let is_steady = atom.born.is_none() && (atom.ty.is_integer() || atom.ty == Type::Pointer);
        if !is_steady && self.iteration.is_none() {
            return None;
        }
        let Notes { written, certain, only_under, is_member, has_plain_type, .. } =
            atom.notes.borrow().clone();
        let is_member = is_member || matches!(atom.kind, AtomKind::Container { .. });
        let evaluation = Evaluation { certain, only_under, is_member };
        let long = |poly: &Poly| Some(self.value(poly)?.cast(Type::INDEX));
        let divided = |op, inner: &Poly, by: i128| {
            Some(self.value(inner)?.binary(op, Expression::Long(by.try_into().ok()?)))
        };
        match &atom.kind {
            AtomKind::Object(variable) => {
                let declared = &region.program[*variable];
                (region.is_nameable(*variable)
                    && !declared.reference
                    && declared.name != "this"
                    && !declared.makeup.has_address_operator)
                    .then(|| Expression::name(&declared.name).apply(Operation::AddressOf))
            }
            AtomKind::Load { base, offset } => {
                self.make_safe(*base, offset, &evaluation)?;
                written.or_else(|| {
                    // A `long long` may not be read as a `long`, nor an enumeration of C++ as a number.
                    let is_in_doubt =
                        matches!(atom.ty, Type::Int { bits, .. } if bits == 64 || region.is_cpp());
                    atom.ty.name().filter(|_| has_plain_type || !is_in_doubt)?;
                    let address = self.value(&(&Poly::from(*base) + offset))?;
                    Some(address.apply(Operation::Load(atom.ty)))
                })
            }
            AtomKind::Container { part, base, offset } => {
                let mut init = region.trace.accesses.iter().take_while(|it| it.phase == Phase::Init);
                // A guard comes before the init, which may move the elements.
                if init.any(|it| it.write && !it.location.ty.is_scalar()) {
                    return None;
                }
                self.make_safe(*base, offset, &evaluation)?;
                written.or_else(|| {
                    let variable = region.trace.variable(*base).or_else(|| {
                        region.trace.loaded_variable(*base).filter(|&v| region.program[v].reference)
                    })?;
                    let declared = &region.program[variable];
                    let is_vector =
                        matches!(declared.class, Class::Vector { .. }) && offset.as_constant() == Some(0);
                    let method = if *part == ContainerPart::Data {
                        Operation::Call(Accessor::Data)
                    } else {
                        Operation::Length
                    };
                    (is_vector && region.is_nameable(variable))
                        .then(|| Expression::name(&declared.name).apply(method))
                })
            }
            AtomKind::Apply(..) => {
                self.needs_an_iteration.set(true);
                written.filter(|_| certain)
            }
            AtomKind::Quotient(inner, by) => divided(BinaryOp::Div, inner, *by),
            AtomKind::Remainder(inner, by) => divided(BinaryOp::Rem, inner, *by),
            AtomKind::Floor(inner, by) if self.may_pass_long(inner) && inner.as_atom().is_some() => {
                let by = Expression::Long((*by).try_into().ok()?);
                Some(self.unsigned(inner)?.binary(BinaryOp::Div, by).cast(Type::INDEX))
            }
            AtomKind::Floor(inner, by) if region.atoms.interval(inner).0 >= 0 => {
                divided(BinaryOp::Div, inner, *by)
            }
            AtomKind::Floor(inner, by) if by.count_ones() == 1 => {
                Some(long(inner)?.binary(BinaryOp::Shr, Expression::Int(by.ilog2().into())))
            }
            AtomKind::Floor(inner, by) => {
                let rounds_up = divided(BinaryOp::Rem, inner, *by)?.binary(BinaryOp::Lt, Expression::Int(0));
                Some(divided(BinaryOp::Div, inner, *by)?.binary(BinaryOp::Sub, rounds_up))
            }
            AtomKind::Power(exponent) => {
                Some(Expression::Long(1).binary(BinaryOp::Shl, self.value(exponent)?))
            }
            AtomKind::Wrap(inner) => Some(atom.ty.name().and(self.value(inner))?.cast(atom.ty)),
            AtomKind::AtLeastZero(inner) => self.comparison(inner),
            AtomKind::Select(condition, a, b) => {
                Some(Expression::Select([self.condition(condition)?, long(a)?, long(b)?].into()))
            }
            _ => None,
        }
    }

    /// Arranges that a load is only made where the loop would make it, or where it cannot fault.
    pub fn make_safe(&self, base: AtomId, offset: &Poly, evaluation: &Evaluation) -> Option<()> {
        let region = self.region;
        // An inspection follows the iteration's own path to each load.
        if self.iteration.is_some() {
            return Some(());
        }
        let fixed = offset.as_constant().is_some();
        let always_valid = |variable: VarId| {
            region.program[variable].reference || region.program[variable].name == "this" && region.is_cpp()
        };
        if fixed
            && (region.trace.variable(base).is_some_and(|it| !region.program[it].weak)
                || region.trace.loaded_variable(base).is_some_and(always_valid))
        {
            return Some(());
        }
        self.needs_an_iteration.set(true);
        let shows_the_struct = |it: &Access| {
            let is_certain = it.counters.len() <= 1 && it.is_unconditional() && it.phase != Phase::Step;
            it.location.base == base
                && is_certain
                && it.location.offset.as_constant().is_some()
                && matches!(it.expr.kind, ExprKind::Field(..))
        };
        if evaluation.certain {
            return Some(());
        }
        let inner_tests = evaluation.only_under.as_ref().filter(|_| fixed)?;
        if evaluation.is_member && region.trace.accesses.iter().any(shows_the_struct) {
            return Some(());
        }
        // A pointer that is not null may still be unset, freed, or just past the end of an array.
        self.require_first_runs(inner_tests)
    }

    /// The same for the load that gives this atom.
    pub fn make_load_safe(&self, load: AtomId) -> Option<()> {
        let atom = self.region.atoms.get(load);
        let AtomKind::Load { base, offset } = &atom.kind else { return None };
        let Notes { certain, only_under, is_member, .. } = atom.notes.borrow().clone();
        if matches!(self.region.atoms.get(*base).kind, AtomKind::Load { .. }) {
            self.make_load_safe(*base)?;
        }
        self.make_safe(*base, offset, &Evaluation { certain, only_under, is_member })
    }

    /// That the inner loops run in the first iteration.
    fn require_first_runs(&self, guards: &[Guard]) -> Option<()> {
        let atoms = &self.region.atoms;
        let firsts = guards.iter().filter_map(|it| Some((it.continues?, Poly::default()))).collect();
        let mut slacks = Vec::new();
        for guard in guards.iter().filter(|it| it.continues != Some(self.region.run.counter)) {
            let AtomKind::AtLeastZero(slack) = atoms.kind_of(&guard.poly)? else { return None };
            slacks.push(atoms.substitute(&slack, &firsts).filter(|it| atoms.interval(it).1 >= 0)?);
        }
        let depth = Some(self.depth.get()).filter(|&depth| depth < DEEPEST_PRECONDITION)?;
        self.depth.set(depth + 1);
        let open = slacks.iter().filter(|it| atoms.interval(it).0 < 0);
        // A test may load what only the test before it makes safe.
        let done =
            open.map(|it| self.not_negative(it).map(|test| self.preconditions.borrow_mut().push(test)));
        let done: Option<()> = done.collect();
        self.depth.set(depth);
        done
    }
}
