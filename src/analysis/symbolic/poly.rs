//! Polynomials with integer coefficients over atoms. [`crate::facts::affine`] says why nests have their own.

use num_integer::gcd;
use std::collections::BTreeMap;
use std::ops::{Add, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AtomId(pub u32);

/// Sorted factors; empty for the constant term.
pub type Monomial = Vec<AtomId>;

/// No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(BTreeMap<Monomial, i128>);

/// Products stop far enough below `i128::MAX` that sums of them cannot overflow.
const LARGEST_PRODUCT: i128 = 1 << 100;

impl From<i128> for Poly {
    fn from(value: i128) -> Self {
        Self::term(Vec::new(), value)
    }
}

impl From<AtomId> for Poly {
    fn from(atom: AtomId) -> Self {
        Self::term(vec![atom], 1)
    }
}

impl Poly {
    pub fn term(monomial: Monomial, coefficient: i128) -> Self {
        let mut poly = Self::default();
        poly.accumulate(monomial, coefficient);
        poly
    }

    fn accumulate(&mut self, monomial: Monomial, coefficient: i128) {
        let sum = self.0.remove(&monomial).unwrap_or(0) + coefficient;
        if sum != 0 {
            self.0.insert(monomial, sum);
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.0.iter().map(|(monomial, &coefficient)| (monomial, coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> + '_ {
        self.0.keys().flatten().copied()
    }

    pub fn constant_term(&self) -> i128 {
        self.0.get([].as_slice()).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.0.keys().all(Vec::is_empty).then(|| self.constant_term())
    }

    pub fn as_atom(&self) -> Option<AtomId> {
        match self.0.first_key_value() {
            Some((monomial, 1)) if self.0.len() == 1 && monomial.len() == 1 => Some(monomial[0]),
            _ => None,
        }
    }

    /// Small enough to be worth following exactly.
    pub fn is_tame(&self) -> bool {
        self.0.len() <= 24 && self.terms().all(|(monomial, c)| monomial.len() <= 5 && c.abs() <= 1 << 64)
    }

    pub fn plus(&self, constant: i128) -> Self {
        self + &Self::from(constant)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for (left, a) in self.terms() {
            for (right, b) in other.terms() {
                let mut monomial = [left.as_slice(), right].concat();
                monomial.sort();
                product.accumulate(monomial, a.checked_mul(b).filter(|c| c.abs() < LARGEST_PRODUCT)?);
            }
        }
        Some(product)
    }

    pub fn divided_exactly(&self, divisor: i128) -> Option<Self> {
        let divisible = divisor != 0 && self.0.values().all(|c| c % divisor == 0);
        divisible.then(|| Self(self.terms().map(|(monomial, c)| (monomial.clone(), c / divisor)).collect()))
    }

    /// The greatest common divisor of the coefficients, the constant's aside; 0 for a constant.
    pub fn variable_divisor(&self) -> i128 {
        self.terms().filter(|(monomial, _)| !monomial.is_empty()).fold(0, |divisor, (_, c)| gcd(divisor, c))
    }

    /// `(q, r)` such that `self = atom * q + r`, with `r` free of the atom.
    pub fn factor(&self, atom: AtomId) -> (Self, Self) {
        let (mut quotient, mut rest) = (Self::default(), Self::default());
        for (monomial, coefficient) in self.terms() {
            let mut monomial = monomial.clone();
            match monomial.iter().position(|&factor| factor == atom) {
                Some(at) => {
                    monomial.remove(at);
                    quotient.accumulate(monomial, coefficient);
                }
                None => rest.accumulate(monomial, coefficient),
            }
        }
        (quotient, rest)
    }

    /// Puts a polynomial in place of each atom.
    pub fn map(&self, replace: &mut impl FnMut(AtomId) -> Option<Poly>) -> Option<Self> {
        self.terms().try_fold(Self::default(), |sum, (monomial, coefficient)| {
            let start = Self::from(coefficient);
            let product = monomial.iter().try_fold(start, |product, &atom| product.times(&replace(atom)?))?;
            Some(&sum + &product)
        })
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        let mut sum = self.clone();
        other.terms().for_each(|(monomial, coefficient)| sum.accumulate(monomial.clone(), coefficient));
        sum
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        Poly(self.terms().map(|(monomial, coefficient)| (monomial.clone(), -coefficient)).collect())
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        self + &-other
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
