//! Expressions for the values of one iteration, which an inspection computes without running it.

use super::expand::{Expander, Index, Iteration};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{AtomId, AtomKind, Guard, Poly, TermKind};
use crate::facts::{Expression, Operation};
use crate::ir::{BinaryOp, Class, ContainerPart, Expr, Node, Span, Type, VarId};
use itertools::Itertools;

const COMPARISONS: [BinaryOp; 6] =
    [BinaryOp::Lt, BinaryOp::Le, BinaryOp::Gt, BinaryOp::Ge, BinaryOp::Eq, BinaryOp::Ne];

impl<'a, 'p> Iteration<'a, 'p> {
    pub fn expander(self) -> Expander<'a, 'p> {
        let mut expander = Expander::new(self.region);
        expander.iteration = Some(self);
        expander
    }

    /// The loop's own words for a load, where they read nothing that the loop changes but whole numbers.
    fn quote(self, load: AtomId) -> Option<Expression> {
        let region = self.region;
        let mut loads = region.trace.accesses.iter().filter(|it| {
            let is_fresh = matches!(region.trace[it.value].kind, TermKind::Read { forwarded: None, .. });
            let is_on_the_path =
                || it.guards.iter().all(|it| self.path.contains(it) || region.is_implied(it));
            !it.write
                && is_fresh
                && it.call.is_none()
                && region.trace[it.value].poly.as_atom() == Some(load)
                && is_on_the_path()
        });
        loads.find_map(|read| self.spliced(read.expr).filter(|_| read.expr.is_place()))
    }

    /// With the values of the iteration's variables in place of their names.
    fn spliced(self, place: &Expr) -> Option<Expression> {
        let (region, program) = (self.region, self.region.program);
        let (mut kept, mut replaced) = (Vec::from_iter(self.index.map(|it| it.variable)), Vec::new());
        for access in region.trace.accesses.iter().filter(|it| place.span.contains(it.span_in_loop())) {
            let variable = region.atoms.variable(access.location.base);
            let is_made_there = |it: VarId| {
                program[it].hidden && place.span.contains(program[it].span)
                    || program[it].owner().is_some_and(|owner| owner != region.function)
            };
            let is_storage = matches!(
                region.atoms.kind_of(&region.trace[access.value].poly),
                Some(AtomKind::Container { .. })
            );
            match variable {
                Some(variable) if region.is_local(access) && is_made_there(variable) => {}
                _ if access.write => return None,
                _ if access.assumed_stable.is_some() || is_storage => {}
                Some(variable) if self.index.is_some_and(|it| it.variable == variable) => {}
                Some(variable) if program[variable].class == Class::Number && access.call.is_none() => {
                    let (declared, name) = (&program[variable], access.expr.span);
                    // `long` may be another type than the variable's, and choose another overload.
                    let has_a_name = declared.ty == Type::INT || !region.is_cpp() && declared.ty.is_integer();
                    (has_a_name && access.expr.verbatim && program.is_written_as(name, &declared.name))
                        .then_some(())?;
                    let value = self.expander().value(&region.trace[access.value].poly)?;
                    replaced.push((name, declared.ty.name().map(|_| value)?.cast(declared.ty)));
                    kept.push(variable);
                }
                _ => return None,
            }
        }
        let whole = region.quote_of_fixed_names(place, &kept)?;
        if replaced.is_empty() {
            return Some(whole.into());
        }
        let (mut pieces, mut done) = (Vec::new(), place.span.start);
        for (name, value) in replaced.into_iter().sorted_by_key(|(name, _)| name.start) {
            // A macro may name its argument twice.
            (done <= name.start).then_some(())?;
            pieces
                .push((program.quote_fragment(Span { start: done, end: name.start, ..name })?, Some(value)));
            done = name.end;
        }
        pieces.push((program.quote_fragment(Span { start: done, ..place.span })?, None));
        let mut is_fully_replaced = true;
        Node::Expr(place).each_expr(&mut |it| {
            let is_inner =
                it.as_variable().is_some_and(|id| kept[usize::from(self.index.is_some())..].contains(&id));
            is_fully_replaced &= !is_inner || it.verbatim
        });
        let names = kept[usize::from(self.index.is_some())..].iter().map(|&it| &program[it].name);
        let is_left = |name: &String| pieces.iter().any(|(text, _)| text.mentions(name));
        (is_fully_replaced && !names.into_iter().any(is_left) && !program.has_directives(place.span))
            .then_some(Expression::Spliced(pieces))
    }
}

impl LoopRegion<'_> {
    /// It only says that a path which an inspection rules out was not taken.
    pub fn is_implied(&self, guard: &Guard) -> bool {
        guard.poly.as_atom().is_some_and(|it| self.trace.survivals.contains(&it))
    }
}

impl Expander<'_, '_> {
    /// With the loop's counter standing for its index, if the inspection has that.
    pub(super) fn by_index(&self, poly: &Poly) -> Option<Poly> {
        let Some(Index { first, rises, .. }) = self.iteration.and_then(|it| it.index) else {
            return Some(poly.clone());
        };
        let counter = self.region.run.counter;
        let count = if *rises { &Poly::from(counter) - first } else { first - &counter.into() };
        poly.map(&mut |atom| Some(if atom == counter { count.clone() } else { atom.into() }))
    }

    pub(super) fn type_of(&self, id: AtomId) -> Type {
        let index = self.iteration.and_then(|it| it.index).filter(|_| id == self.region.run.counter);
        index.map_or_else(|| self.region.atoms.get(id).ty, |it| self.region.program[it.variable].ty)
    }

    /// That a value is not zero.
    pub fn condition(&self, poly: &Poly) -> Option<Expression> {
        match poly.as_atom().filter(|&it| self.region.atoms.get(it).ty == Type::Bool) {
            Some(atom) if self.iteration.is_some() => self.atom(atom),
            _ => self.value(poly),
        }
    }

    /// `None` where the general rules apply.
    pub(super) fn in_an_iteration(&self, id: AtomId) -> Option<Expression> {
        let (iteration, region, atom) = (self.iteration?, self.region, self.region.atoms.get(id));
        match &atom.kind {
            _ if region.trace.survivals.contains(&id) => Some(Expression::Int(1)),
            AtomKind::Counter => match (iteration.counters.iter().position(|&it| it == id)?, iteration.index)
            {
                (0, Some(index)) => Some(Expression::name(&region.program[index.variable].name)),
                (depth, _) => Some(Expression::Counter(depth)),
            },
            AtomKind::Load { .. } if atom.notes.borrow().written.is_some() => None,
            // In C++ the words may stand for an iterator or a reference.
            AtomKind::Load { .. } if atom.ty == Type::Pointer => {
                iteration.quote(id).filter(|_| !region.is_cpp())
            }
            AtomKind::Load { base, offset } => {
                let variable = region.trace.variable(*base).filter(|&it| region.program[it].ty == atom.ty);
                let by_name = variable.filter(|&it| region.is_nameable(it));
                let value = by_name.map(|it| Expression::name(&region.program[it].name));
                let value =
                    value.or_else(|| iteration.quote(id)).or_else(|| self.element(*base, offset, atom.ty))?;
                // An enumeration may have operators of its own.
                Some(if atom.ty == Type::Bool && region.is_cpp() { value.cast(Type::Bool) } else { value })
            }
            AtomKind::IsZero(value) => match region.atoms.is_truth(value) && value.as_atom().is_some() {
                true => Some(self.condition(value)?.negated()),
                false => Some(self.widened(value)?.binary(BinaryOp::Eq, Expression::Int(0))),
            },
            AtomKind::Wrap(inner) if atom.ty.name().is_some() => Some(self.modular(inner)?.cast(atom.ty)),
            AtomKind::Modulo(inner, by) if by.count_ones() == 1 || region.atoms.interval(inner).0 >= 0 => {
                let by = Expression::Long((*by).try_into().ok()?).cast(Type::SIZE);
                Some(self.modular(inner)?.binary(BinaryOp::Rem, by).cast(Type::INDEX))
            }
            AtomKind::Both(a, b) => Some(Expression::All(vec![self.truth(a)?, self.truth(b)?])),
            AtomKind::Apply(name, operands) => self.applied(name, operands, atom.ty),
            _ => None,
        }
    }

    /// In `unsigned long`, where a value that wraps cannot overflow.
    fn modular(&self, poly: &Poly) -> Option<Expression> {
        let mut sum: Option<Expression> = None;
        for (monomial, coefficient) in self.by_index(poly)?.terms() {
            let scale = Expression::Long(coefficient.abs().try_into().ok()?);
            let scale = (coefficient.abs() != 1 || monomial.is_empty()).then_some(Some(scale));
            let factors = scale
                .into_iter()
                .chain(monomial.iter().map(|&it| self.atom(it)))
                .collect::<Option<Vec<_>>>()?;
            let term = factors
                .into_iter()
                .map(|it| it.cast(Type::SIZE))
                .reduce(|a, b| a.binary(BinaryOp::Mul, b))?;
            sum = Some(match (sum, coefficient < 0) {
                (None, false) => term,
                (sum, false) => sum?.binary(BinaryOp::Add, term),
                (sum, true) => sum.unwrap_or(Expression::Int(0)).binary(BinaryOp::Sub, term),
            });
        }
        sum
    }

    fn widened(&self, poly: &Poly) -> Option<Expression> {
        let is_number = poly.atoms().all(|it| {
            self.region.atoms.get(it).ty.size() <= Some(8) && !self.region.atoms.get(it).ty.is_floating()
        });
        if is_number { self.value(poly) } else { self.real(poly) }
    }

    /// The same as a truth value, for any type.
    pub fn truth(&self, poly: &Poly) -> Option<Expression> {
        self.condition(&self.region.atoms.truth(poly))
    }

    fn element(&self, base: AtomId, offset: &Poly, ty: Type) -> Option<Expression> {
        let region = self.region;
        let AtomKind::Container { part: ContainerPart::Data, base, offset: ref within } =
            region.atoms.get(base).kind
        else {
            return None;
        };
        let reference = || region.trace.loaded_variable(base).filter(|&it| region.program[it].reference);
        let vector = region.trace.variable(base).or_else(reference).filter(|&it| region.is_nameable(it))?;
        let holds_it =
            matches!(region.program[vector].class, Class::Vector { number, .. } if number == Some(ty));
        let at = match self.value(&offset.divided_exactly(ty.size()?.into())?)? {
            Expression::Unary(Operation::Cast(Type::INDEX), narrower) => narrower.cast(Type::SIZE),
            at => at.cast(Type::SIZE),
        };
        (holds_it && within.as_constant() == Some(0))
            .then(|| Expression::Element([Expression::name(&region.program[vector].name), at].into()))
    }

    /// Only what no compiler may round in two ways.
    fn applied(&self, name: &str, operands: &[Poly], ty: Type) -> Option<Expression> {
        let comparison = COMPARISONS.into_iter().find(|op| op.symbol() == name);
        match (name, operands) {
            (_, [a, b]) if ty == Type::Bool => Some(self.real(a)?.binary(comparison?, self.real(b)?)),
            ("/" | "%", [a, b]) if matches!(ty, Type::Int { bits: ..=64, signed: true }) => {
                let op = if name == "/" { BinaryOp::Div } else { BinaryOp::Rem };
                Some(self.value(a)?.cast(Type::INDEX).binary(op, self.value(b)?.cast(Type::INDEX)))
            }
            ("/" | "%", [a, b]) if ty == Type::SIZE || matches!(ty, Type::Int { bits: 32, .. }) => {
                let op = if name == "/" { BinaryOp::Div } else { BinaryOp::Rem };
                Some(self.value(a)?.cast(ty).binary(op, self.value(b)?.cast(ty)))
            }
            ("convert", [value]) if ty.is_integer() && ty != Type::Bool => {
                Some(ty.name().and(self.real(value))?.cast(ty))
            }
            ("&", [a, b]) if matches!(ty, Type::Int { bits: ..=64, .. }) => {
                let bits = self
                    .value(a)?
                    .cast(Type::INDEX)
                    .binary(BinaryOp::BitAnd, self.value(b)?.cast(Type::INDEX));
                Some(ty.name().map(|_| bits)?.cast(ty))
            }
            _ => None,
        }
    }

    /// A `float` or a `double` that is loaded or constant.
    fn real(&self, poly: &Poly) -> Option<Expression> {
        let id = poly.as_atom()?;
        let atom = self.region.atoms.get(id);
        matches!(atom.ty, Type::Float { bits: 32 | 64 }).then_some(())?;
        let AtomKind::Apply(name, operands) = &atom.kind else { return self.atom(id) };
        match (name.as_str(), operands.as_slice()) {
            (_, []) => {
                let value = name.parse::<f64>().ok().filter(|it| it.is_finite())?;
                let constant = Expression::Double(value.to_bits());
                Some(if atom.ty == Type::DOUBLE { constant } else { constant.cast(atom.ty) })
            }
            ("Negate", [value]) => Some(self.real(value)?.apply(Operation::Negate)),
            ("convert", [value]) => match value.as_constant() {
                Some(small @ -0xff_ffff..=0xff_ffff) => Some(Expression::Int(small)),
                Some(_) => None,
                None => Some(self.real(value).filter(|_| atom.ty == Type::DOUBLE)?.cast(atom.ty)),
            },
            _ => None,
        }
    }
}
