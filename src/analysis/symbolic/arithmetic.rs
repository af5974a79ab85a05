//! C's integer arithmetic and logic on polynomials. A truth value is a polynomial that is 0 or 1.

use super::atom::{AtomKind, Atoms};
use super::poly::Poly;
use crate::ir::{BinaryOp, Type};

impl Atoms {
    pub fn apply(&self, name: impl Into<String>, operands: &[&Poly], ty: Type) -> Poly {
        self.poly(AtomKind::Apply(name.into(), operands.iter().map(|&operand| operand.clone()).collect()), ty)
    }

    /// The value of an integer type that is congruent to `poly`.
    pub fn wrap(&self, poly: &Poly, ty: Type) -> Poly {
        let (Some((least, most)), Type::Int { bits, .. }) = (ty.limits(), ty) else {
            return self.apply("convert", &[poly], ty);
        };
        let fits = |poly: &Poly| {
            let (low, high) = self.interval(poly);
            least <= low && high <= most
        };
        if fits(poly) {
            return poly.clone();
        }
        let congruent = self.congruent(poly, bits);
        match congruent.as_constant() {
            Some(value) => Poly::from((value - least).rem_euclid(most - least + 1) + least),
            None if fits(&congruent) => congruent,
            None => self.poly(AtomKind::Wrap(congruent), ty),
        }
    }

    /// The simplest polynomial equal to this one modulo `2^bits`.
    pub fn congruent(&self, poly: &Poly, bits: u8) -> Poly {
        let unwrapped = poly.map(&mut |id| {
            let atom = self.get(id);
            Some(match (&atom.kind, atom.ty) {
                (AtomKind::Wrap(inner), Type::Int { bits: width, .. }) if width >= bits => inner.clone(),
                _ => id.into(),
            })
        });
        let unwrapped = unwrapped.filter(Poly::is_tame).unwrap_or_else(|| poly.clone());
        let half = 1i128 << (bits.min(64) - 1);
        unwrapped.terms().fold(Poly::default(), |sum, (monomial, coefficient)| {
            &sum + &Poly::term(monomial.clone(), (coefficient + half).rem_euclid(2 * half) - half)
        })
    }

    /// `left op right` in an integer type. `wraps` is false where overflow is undefined.
    pub fn integer(&self, op: BinaryOp, left: &Poly, right: &Poly, ty: Type, wraps: bool) -> Poly {
        let by = right.as_constant();
        let power = by.filter(|shift| (0..63).contains(shift)).map(|shift| 1i128 << shift);
        let mask = |value: &Poly, mask: Option<i128>| {
            let modulus = mask.filter(|&mask| mask >= 0 && (mask + 1).count_ones() == 1)? + 1;
            Some(self.modulo(value, modulus))
        };
        let overflowing = |poly: Option<Poly>, wraps: bool| {
            poly.filter(Poly::is_tame).map(|poly| if wraps { self.wrap(&poly, ty) } else { poly })
        };
        let exact = match op {
            _ if ty.limits().is_none() => None,
            BinaryOp::Add => overflowing(Some(left + right), wraps),
            BinaryOp::Sub => overflowing(Some(left - right), wraps),
            BinaryOp::Mul => overflowing(left.times(right), wraps),
            // GCC defines a signed shift into the sign bit.
            BinaryOp::Shl => overflowing(power.and_then(|power| left.times(&power.into())), true),
            BinaryOp::Shr => power.map(|power| self.floor(left, power)),
            BinaryOp::Div => by.filter(|&by| by > 0).map(|by| self.quotient(left, by)),
            BinaryOp::Rem => by.filter(|&by| by > 0).map(|by| self.remainder(left, by)),
            BinaryOp::BitAnd => mask(left, by).or_else(|| mask(right, left.as_constant())),
            _ => None,
        };
        exact.unwrap_or_else(|| self.apply(op.symbol(), &[left, right], ty))
    }

    pub fn floor(&self, poly: &Poly, by: i128) -> Poly {
        let constant = poly.constant_term();
        match poly.plus(-constant).divided_exactly(by) {
            Some(whole) => whole.plus(constant.div_euclid(by)),
            None => self.poly(AtomKind::Floor(poly.clone(), by), Type::INDEX),
        }
    }

    fn modulo(&self, poly: &Poly, by: i128) -> Poly {
        match poly.as_constant() {
            Some(value) => value.rem_euclid(by).into(),
            None => self.poly(AtomKind::Modulo(poly.clone(), by), Type::INDEX),
        }
    }

    pub fn quotient(&self, poly: &Poly, by: i128) -> Poly {
        match poly.as_constant() {
            Some(value) => (value / by).into(),
            None if self.interval(poly).0 >= 0 => self.floor(poly, by),
            None => poly
                .divided_exactly(by)
                .unwrap_or_else(|| self.poly(AtomKind::Quotient(poly.clone(), by), Type::INDEX)),
        }
    }

    fn remainder(&self, poly: &Poly, by: i128) -> Poly {
        match poly.as_constant() {
            Some(value) => (value % by).into(),
            None if self.interval(poly).0 >= 0 => self.modulo(poly, by),
            None => self.poly(AtomKind::Remainder(poly.clone(), by), Type::INDEX),
        }
    }

    pub fn at_least_zero(&self, poly: Poly) -> Poly {
        match self.interval(&poly) {
            (0.., _) => 1.into(),
            (_, ..0) => 0.into(),
            _ => self.poly(AtomKind::AtLeastZero(poly), Type::Bool),
        }
    }

    pub fn compare(&self, op: BinaryOp, left: &Poly, right: &Poly) -> Poly {
        match op {
            BinaryOp::Ge => self.at_least_zero(left - right),
            BinaryOp::Gt => self.at_least_zero((left - right).plus(-1)),
            BinaryOp::Le | BinaryOp::Lt => self.compare(op.mirrored(), right, left),
            BinaryOp::Eq => self.not(&(left - right)),
            _ => self.truth(&(left - right)),
        }
    }

    /// `!poly`.
    pub fn not(&self, poly: &Poly) -> Poly {
        match (poly.as_constant(), self.kind_of(poly)) {
            (Some(value), _) => i128::from(value == 0).into(),
            (_, Some(AtomKind::AtLeastZero(inner))) => self.at_least_zero((-&inner).plus(-1)),
            (_, Some(AtomKind::IsZero(inner))) if self.is_truth(&inner) => inner,
            _ => self.poly(AtomKind::IsZero(poly.clone()), Type::Bool),
        }
    }

    /// `!!poly`.
    pub fn truth(&self, poly: &Poly) -> Poly {
        if self.is_truth(poly) { poly.clone() } else { self.not(&self.not(poly)) }
    }

    pub fn is_truth(&self, poly: &Poly) -> bool {
        matches!(self.interval(poly), (0.., ..=1))
    }

    pub fn both(&self, left: &Poly, right: &Poly) -> Poly {
        match (left.as_constant(), right.as_constant()) {
            (Some(0), _) | (_, Some(0)) => 0.into(),
            (Some(_), _) => self.truth(right),
            (_, Some(_)) => self.truth(left),
            _ => self.poly(AtomKind::Both(left.clone(), right.clone()), Type::Bool),
        }
    }

    pub fn either(&self, left: &Poly, right: &Poly) -> Poly {
        self.not(&self.both(&self.not(left), &self.not(right)))
    }

    pub fn select(&self, condition: &Poly, then: &Poly, otherwise: &Poly, ty: Type) -> Poly {
        match condition.as_constant() {
            Some(0) => otherwise.clone(),
            Some(_) => then.clone(),
            None if then == otherwise => then.clone(),
            None if ty.is_integer() => {
                self.poly(AtomKind::Select(condition.clone(), then.clone(), otherwise.clone()), ty)
            }
            None => self.apply("select", &[condition, then, otherwise], ty),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BYTE: Type = Type::Int { bits: 8, signed: false };

    #[test]
    fn constants_wrap() {
        let atoms = Atoms::default();
        assert_eq!(atoms.wrap(&(-1).into(), BYTE), 255.into());
        assert_eq!(atoms.wrap(&200.into(), Type::Int { bits: 8, signed: true }), (-56).into());
    }

    #[test]
    fn a_wrap_that_is_undone_disappears() {
        let atoms = Atoms::default();
        let byte = atoms.opaque(BYTE);
        let less = atoms.integer(BinaryOp::Sub, &byte, &1.into(), BYTE, true);
        assert_ne!(less, byte.plus(-1));
        assert_eq!(atoms.integer(BinaryOp::Add, &less, &1.into(), BYTE, true), byte);
    }
}
