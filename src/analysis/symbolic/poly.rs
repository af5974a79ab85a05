//! Polynomials with integer coefficients over atoms. [`crate::facts::affine`] says why nests have their own.

use num_integer::gcd;
use smallvec::{SmallVec, smallvec};
use std::ops::{Add, Neg, Sub};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AtomId(pub u32);

/// Sorted factors; empty for the constant term.
pub type Monomial = SmallVec<[AtomId; 4]>;

/// Sorted by monomial, so that the constant comes first. No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(Rc<[(Monomial, i128)]>);

/// Products stop far enough below `i128::MAX` that sums of them cannot overflow.
const LARGEST_PRODUCT: i128 = 1 << 100;

impl From<i128> for Poly {
    fn from(value: i128) -> Self {
        Self::term(Monomial::new(), value)
    }
}

impl From<AtomId> for Poly {
    fn from(atom: AtomId) -> Self {
        Self(Rc::new([(smallvec![atom], 1)]))
    }
}

/// The sum of the terms.
impl FromIterator<(Monomial, i128)> for Poly {
    fn from_iter<I: IntoIterator<Item = (Monomial, i128)>>(terms: I) -> Self {
        let mut terms: SmallVec<[_; 8]> = terms.into_iter().collect();
        terms.sort_unstable();
        terms.dedup_by(|(monomial, coefficient), (kept, sum)| {
            *sum += if monomial == kept { *coefficient } else { 0 };
            monomial == kept
        });
        terms.retain(|(_, coefficient)| *coefficient != 0);
        Self(terms.drain(..).collect())
    }
}

impl Poly {
    pub fn term(monomial: impl Into<Monomial>, coefficient: i128) -> Self {
        if coefficient == 0 { Self::default() } else { Self(Rc::new([(monomial.into(), coefficient)])) }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.0.iter().map(|(monomial, coefficient)| (monomial, *coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> + '_ {
        self.0.iter().flat_map(|(monomial, _)| monomial).copied()
    }

    fn split_constant(&self) -> (i128, &[(Monomial, i128)]) {
        match self.0.split_first() {
            Some(((monomial, constant), rest)) if monomial.is_empty() => (*constant, rest),
            _ => (0, &self.0),
        }
    }

    pub fn constant_term(&self) -> i128 {
        self.split_constant().0
    }

    pub fn without_constant(&self) -> Self {
        match self.split_constant() {
            (0, _) => self.clone(),
            (_, rest) => Self(rest.into()),
        }
    }

    pub fn as_constant(&self) -> Option<i128> {
        let (constant, rest) = self.split_constant();
        rest.is_empty().then_some(constant)
    }

    /// `self - other`, if that is a constant.
    pub fn lead_over(&self, other: &Self) -> Option<i128> {
        let ((own, own_rest), (its, its_rest)) = (self.split_constant(), other.split_constant());
        (own_rest == its_rest).then(|| own - its)
    }

    pub fn as_atom(&self) -> Option<AtomId> {
        match &*self.0 {
            [(monomial, 1)] if monomial.len() == 1 => Some(monomial[0]),
            _ => None,
        }
    }

    /// Small enough to be worth following exactly.
    pub fn is_tame(&self) -> bool {
        self.0.len() <= 24 && self.terms().all(|(monomial, c)| monomial.len() <= 5 && c.abs() <= 1 << 64)
    }

    pub fn plus(&self, constant: i128) -> Self {
        if constant == 0 {
            return self.clone();
        }
        self.0.iter().cloned().chain([(Monomial::new(), constant)]).collect()
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let pairs = self.terms().flat_map(|left| other.terms().map(move |right| (left, right)));
        pairs
            .map(|((left, a), (right, b))| {
                let mut monomial: Monomial = left.iter().chain(right).copied().collect();
                monomial.sort_unstable();
                Some((monomial, a.checked_mul(b).filter(|c| c.abs() < LARGEST_PRODUCT)?))
            })
            .collect()
    }

    pub fn divided_exactly(&self, divisor: i128) -> Option<Self> {
        let divisible = divisor != 0 && self.terms().all(|(_, c)| c % divisor == 0);
        divisible.then(|| self.with_coefficients(|c| c / divisor))
    }

    /// `change` must give no zero.
    fn with_coefficients(&self, change: impl Fn(i128) -> i128) -> Self {
        Self(self.terms().map(|(monomial, c)| (monomial.clone(), change(c))).collect())
    }

    /// The greatest common divisor of the coefficients, the constant's aside; 0 for a constant.
    pub fn variable_divisor(&self) -> i128 {
        self.split_constant().1.iter().fold(0, |divisor, (_, c)| gcd(divisor, *c))
    }

    /// `(q, r)` such that `self = atom * q + r`, with `r` free of the atom.
    pub fn factor(&self, atom: AtomId) -> (Self, Self) {
        let quotient = self.terms().filter_map(|(monomial, coefficient)| {
            let (at, mut others) = (monomial.iter().position(|&it| it == atom)?, monomial.clone());
            others.remove(at);
            Some((others, coefficient))
        });
        (
            quotient.collect(),
            self.0.iter().filter(|(monomial, _)| !monomial.contains(&atom)).cloned().collect(),
        )
    }

    /// Puts a polynomial in place of each atom.
    pub fn map(&self, replace: &mut impl FnMut(AtomId) -> Option<Poly>) -> Option<Self> {
        let mut terms = Vec::new();
        for (monomial, coefficient) in self.terms() {
            let start = Self::from(coefficient);
            let product = monomial.iter().try_fold(start, |product, &atom| product.times(&replace(atom)?))?;
            terms.extend_from_slice(&product.0);
        }
        Some(terms.into_iter().collect())
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        self.0.iter().chain(other.0.iter()).cloned().collect()
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self.with_coefficients(|coefficient| -coefficient)
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        let negated = other.terms().map(|(monomial, coefficient)| (monomial.clone(), -coefficient));
        self.0.iter().cloned().chain(negated).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn factoring_undoes_a_product() {
        let (n, i) = (AtomId(0), AtomId(1));
        let row = Poly::from(i).plus(1);
        let offset = Poly::from(n).times(&row).unwrap().plus(7);
        assert_eq!(offset.factor(n), (row, Poly::from(7)));
    }

    #[test]
    fn a_huge_product_is_refused() {
        let big = Poly::from(1 << 64);
        assert_eq!(big.times(&big), None);
    }
}
