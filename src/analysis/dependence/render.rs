//! Writes values known before the loop as C, computing in `long`.

use super::Clause;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{AtomId, AtomKind, Notes, Phase, Poly};
use crate::analysis::text::{cast, type_name};
use crate::ir::{ContainerPart, Type, VarId};
use itertools::Itertools;
use std::cell::{Cell, RefCell};

/// A value that is used twice is written twice, so text can double at each step of a computation.
const LONGEST_VALUE: usize = 1500;

pub struct Renderer<'a, 'p> {
    region: &'a Region<'p>,
    /// Pointers to test before the text is evaluated.
    null_checks: RefCell<Vec<String>>,
    /// The text is safe to evaluate only if the loop runs at least once.
    pub needs_an_iteration: Cell<bool>,
}

impl<'a, 'p> Renderer<'a, 'p> {
    pub fn new(region: &'a Region<'p>) -> Self {
        Self { region, null_checks: RefCell::default(), needs_an_iteration: Cell::new(false) }
    }

    pub fn can_read(&self, poly: &Poly) -> bool {
        self.value(poly).is_some()
    }

    /// Text that is safe to evaluate wherever the loop stands, and means the same after its init.
    pub fn plain_value(region: &Region, poly: &Poly) -> Option<String> {
        let (text, renderer) = Renderer::value_before(region, poly)?;
        (!renderer.tests_pointers() && !renderer.needs_an_iteration.get()).then_some(text)
    }

    /// Text that means the same after the loop's init, with a renderer that knows when it is safe.
    pub fn value_before(region: &'a Region<'p>, poly: &Poly) -> Option<(String, Self)> {
        let mut set_by_init = region.trace.accesses.iter().filter(|it| it.write && it.phase == Phase::Init);
        let atoms = region.atoms.closure(poly);
        if set_by_init.any(|write| atoms.contains(&write.location.base)) {
            return None;
        }
        let renderer = Renderer::new(region);
        Some((renderer.value(poly)?, renderer))
    }

    pub fn tests_pointers(&self) -> bool {
        !self.null_checks.borrow().is_empty()
    }

    /// Conditions that must all hold, in an order that is safe.
    pub fn conjunction(&self, clauses: &[Clause]) -> Option<Vec<String>> {
        let clause = |clause: &Clause| {
            let tests: Vec<String> =
                clause.iter().map(|value| self.not_negative(value)).collect::<Option<_>>()?;
            Some(tests.join(" || "))
        };
        let tests: Vec<String> = clauses.iter().map(clause).collect::<Option<_>>()?;
        Some(self.null_checks.take().into_iter().chain(tests).unique().collect())
    }

    pub fn not_negative(&self, value: &Poly) -> Option<String> {
        // The constant goes where it reads as an offset of the other side.
        let constant = value.constant_term();
        let sum = |keep: &dyn Fn(i128) -> bool| {
            let kept =
                value.terms().filter(|&(monomial, coefficient)| !monomial.is_empty() && keep(coefficient));
            kept.fold(Poly::default(), |sum, (monomial, coefficient)| {
                &sum + &Poly::term(monomial.clone(), coefficient.abs())
            })
        };
        let (more, less) = (sum(&|coefficient| coefficient > 0), sum(&|coefficient| coefficient < 0));
        if more == Poly::default() {
            return Some(format!("{} <= {}", self.value(&less)?, self.value(&constant.into())?));
        }
        Some(format!("{} >= {}", self.value(&more)?, self.value(&less.plus(-constant))?))
    }

    pub fn value(&self, poly: &Poly) -> Option<String> {
        let is_address = |monomial: &[AtomId]| {
            monomial.iter().any(|&atom| self.region.atoms.get(atom).ty == Type::Pointer)
        };
        let ordered = poly.terms().sorted_by_key(|(monomial, coefficient)| {
            (monomial.is_empty(), *coefficient < 0, !is_address(monomial))
        });
        let mut text = String::new();
        for (monomial, coefficient) in ordered {
            let size = i64::try_from(coefficient.abs()).ok()?;
            let mut factors = match (size, monomial.len()) {
                (_, 0) => vec![size.to_string()],
                (1, _) => Vec::new(),
                _ => vec![format!("{size}L")],
            };
            for &atom in monomial {
                let widened = !factors.is_empty() || poly.as_atom().is_some();
                factors.push(self.factor(atom, widened)?);
            }
            text += match (text.is_empty(), coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &factors.join(" * ");
        }
        Some(if text.is_empty() { "0".to_owned() } else { text }).filter(|text| text.len() <= LONGEST_VALUE)
    }

    /// `widened` says that the arithmetic around it is in `long` already.
    fn factor(&self, id: AtomId, widened: bool) -> Option<String> {
        let atom = self.region.atoms.get(id);
        let text = self.atom(id)?;
        let in_long =
            atom.ty == Type::INDEX || (widened && matches!(atom.ty, Type::Int { bits: ..=32, signed: true }));
        Some(if in_long { text } else { self.long(&text) })
    }

    fn long(&self, operand: &str) -> String {
        cast("long", operand, self.region.is_cpp())
    }

    fn atom(&self, id: AtomId) -> Option<String> {
        let (region, atom) = (self.region, self.region.atoms.get(id));
        if atom.born.is_some() || !(atom.ty.is_integer() || atom.ty == Type::Pointer) {
            return None;
        }
        let Notes { text, certain, unconditional, .. } = atom.notes.borrow().clone();
        let grouped = |poly: &Poly| Some(format!("({})", self.value(poly)?));
        match &atom.kind {
            AtomKind::Object(variable) => {
                let declared = &region.program[*variable];
                (region.is_nameable(*variable) && !declared.reference && declared.name != "this")
                    .then(|| format!("&{}", declared.name))
            }
            AtomKind::Load { base, offset } => {
                self.make_safe(*base, offset, certain, unconditional)?;
                text.or_else(|| {
                    let (ty, address) = (type_name(atom.ty)?, self.value(&(&Poly::from(*base) + offset))?);
                    Some(match region.is_cpp() {
                        true => format!("*reinterpret_cast<{ty} const *>({address})"),
                        false => format!("*({ty} const *)({address})"),
                    })
                })
            }
            AtomKind::Container { part, base, offset } => {
                self.make_safe(*base, offset, certain, unconditional)?;
                text.or_else(|| {
                    let variable = region.trace.variable(*base).or_else(|| {
                        region.trace.loaded_variable(*base).filter(|&v| region.program[v].reference)
                    })?;
                    let declared = &region.program[variable];
                    let is_vector =
                        declared.type_name.trim_start_matches("const ").starts_with("std::vector<")
                            && offset.as_constant() == Some(0);
                    let method = if *part == ContainerPart::Data { "data" } else { "size" };
                    (is_vector && region.is_nameable(variable))
                        .then(|| format!("{}.{method}()", declared.name))
                })
            }
            AtomKind::Apply(..) => {
                self.needs_an_iteration.set(true);
                text.filter(|_| certain)
            }
            AtomKind::Quotient(inner, by) => Some(format!("(({}) / {by}L)", self.value(inner)?)),
            AtomKind::Remainder(inner, by) => Some(format!("(({}) % {by}L)", self.value(inner)?)),
            AtomKind::Floor(inner, by) if region.atoms.interval(inner).0 >= 0 => {
                Some(format!("(({}) / {by}L)", self.value(inner)?))
            }
            AtomKind::Floor(inner, by) if by.count_ones() == 1 => {
                Some(format!("({} >> {})", self.long(&grouped(inner)?), by.ilog2()))
            }
            AtomKind::Floor(inner, by) => {
                Some(format!("(({0}) / {by}L - (({0}) % {by}L < 0))", self.value(inner)?))
            }
            AtomKind::Wrap(inner) => Some(cast(&type_name(atom.ty)?, &grouped(inner)?, region.is_cpp())),
            AtomKind::AtLeastZero(inner) => Some(format!("({})", self.not_negative(inner)?)),
            AtomKind::Select(condition, a, b) => Some(format!(
                "({} ? {} : {})",
                self.value(condition)?,
                self.long(&grouped(a)?),
                self.long(&grouped(b)?)
            )),
            _ => None,
        }
    }

    /// Arranges that a load is only made where the loop would make it, or where it cannot fault.
    pub fn make_safe(&self, base: AtomId, offset: &Poly, certain: bool, unconditional: bool) -> Option<()> {
        let region = self.region;
        let fixed = offset.as_constant().is_some();
        let always_valid = |variable: VarId| {
            region.program[variable].reference || region.program[variable].name == "this" && region.is_cpp()
        };
        if fixed
            && (region.trace.variable(base).is_some()
                || region.trace.loaded_variable(base).is_some_and(always_valid))
        {
            return Some(());
        }
        self.needs_an_iteration.set(true);
        if !certain {
            let pointer = self.atom(base).filter(|_| fixed && unconditional)?;
            self.null_checks.borrow_mut().push(pointer);
        }
        Some(())
    }
}
