//! Integer expressions over a nest's indices and parameters.
//!
//! The analysis has a second such type, `Poly`, and neither can serve for the other. A `Poly` is over the atoms of
//! one symbolic run: loads, wrapped values and unknowns, which let it bound what any loop may touch, and which
//! mean nothing once that run is over. Reordering a nest needs exactly what each statement touches, over symbols
//! that `transform` can print and give to isl without knowing the analysis.

use itertools::Itertools;
use std::collections::BTreeMap;
use std::fmt;

/// Keeps every product and sum of a few coefficients far from overflow.
const LARGEST_COEFFICIENT: i64 = 1 << 30;
const HIGHEST_DEGREE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// The index of the loop at this depth around a statement.
    Index(usize),
    Parameter(usize),
}

/// A sum of products. What the analysis hands on is always affine: a product only arises in a flat
/// subscript such as `i * n + j`, which is split into rows and columns.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sum(BTreeMap<Vec<Symbol>, i64>);

impl Sum {
    pub fn constant(value: i64) -> Self {
        Self::of([(Vec::new(), value)])
    }

    pub fn symbol(symbol: Symbol) -> Self {
        Self::linear([(symbol, 1)], 0)
    }

    pub fn linear(terms: impl IntoIterator<Item = (Symbol, i64)>, constant: i64) -> Self {
        Self::of(
            terms.into_iter().map(|(symbol, factor)| (vec![symbol], factor)).chain([(Vec::new(), constant)]),
        )
    }

    fn of(terms: impl IntoIterator<Item = (Vec<Symbol>, i64)>) -> Self {
        let mut sum: BTreeMap<_, i64> = BTreeMap::new();
        for (product, factor) in terms {
            let total = sum.entry(product).or_default();
            *total = total.saturating_add(factor);
        }
        sum.retain(|_, factor| *factor != 0);
        Self(sum)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::of(self.0.clone().into_iter().chain(other.0.clone()))
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    pub fn scaled(&self, factor: i64) -> Self {
        self.times(&Self::constant(factor))
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::of(self.0.iter().cartesian_product(&other.0).map(|((left, a), (right, b))| {
            (left.iter().merge(right).copied().collect(), a.saturating_mul(*b))
        }))
    }

    /// False once arithmetic may have saturated.
    pub fn is_modest(&self) -> bool {
        let modest = -LARGEST_COEFFICIENT..=LARGEST_COEFFICIENT;
        self.0.iter().all(|(product, factor)| product.len() <= HIGHEST_DEGREE && modest.contains(factor))
    }

    pub fn is_affine(&self) -> bool {
        self.0.keys().all(|product| product.len() <= 1)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.offset())
    }

    /// The constant term.
    pub fn offset(&self) -> i64 {
        self.0.get([].as_slice()).copied().unwrap_or(0)
    }

    pub fn coefficient(&self, index: usize) -> i64 {
        self.0.get([Symbol::Index(index)].as_slice()).copied().unwrap_or(0)
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.0.keys().flatten().filter_map(|symbol| match symbol {
            Symbol::Index(index) => Some(*index),
            Symbol::Parameter(_) => None,
        })
    }

    /// The index that this runs along, forwards or backwards, if there is just one.
    pub fn sole_index(&self) -> Option<usize> {
        self.indices().exactly_one().ok().filter(|&index| self.coefficient(index).abs() == 1)
    }

    /// A parameter that is a factor of every product with an index: the length of a row.
    pub fn row_length(&self) -> Option<Symbol> {
        let products =
            self.0.keys().filter(|product| matches!(product[..], [Symbol::Index(_), _, ..])).collect_vec();
        let mut factors = products.first()?.iter().filter(|symbol| matches!(symbol, Symbol::Parameter(_)));
        factors.find(|factor| products.iter().all(|product| product.contains(factor))).copied()
    }

    /// A row and a column with `self = row * length + column`.
    pub fn split(&self, length: Symbol) -> (Self, Self) {
        let row = Self::of(self.0.iter().filter_map(|(product, &factor)| {
            let mut rest = product.clone();
            rest.remove(product.iter().position(|&symbol| symbol == length)?);
            Some((rest, factor))
        }));
        let column = self.minus(&row.times(&Self::symbol(length)));
        // `i * n + n - 1` is the end of row `i`, not a place before row `i + 1`.
        if !column.0.is_empty() && column.0.values().all(|&factor| factor < 0) {
            return (row.minus(&Self::constant(1)), column.plus(&Self::symbol(length)));
        }
        (row, column)
    }

    /// In isl's notation, with indices named by a letter and their depth.
    pub fn written(&self, letter: char) -> String {
        let name = |symbol: &Symbol| match symbol {
            Symbol::Index(depth) => format!("*{letter}{depth}"),
            Symbol::Parameter(number) => format!("*p{number}"),
        };
        let terms = self.0.iter().map(|(product, factor)| {
            let sign = if *factor < 0 { '-' } else { '+' };
            format!(" {sign} {}{}", factor.unsigned_abs(), product.iter().map(name).join(""))
        });
        format!("(0{})", terms.format(""))
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.written('i'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const N: Symbol = Symbol::Parameter(0);

    #[test]
    fn a_flat_subscript_splits_into_row_and_column() {
        let [i, j] = [0, 1].map(|depth| Sum::symbol(Symbol::Index(depth)));
        let row_start = i.times(&Sum::symbol(N));
        assert_eq!(row_start.plus(&j).row_length(), Some(N));
        assert_eq!(row_start.plus(&j).split(N), (i.clone(), j.clone()));
        let last = Sum::linear([(N, 1)], -1);
        assert_eq!(row_start.plus(&last).split(N), (i.clone(), last));
        assert_eq!(i.times(&j).row_length(), None);
    }
}
