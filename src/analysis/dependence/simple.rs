//! The tests that need no solver, after Goff, Kennedy and Tseng.

use super::scope::Scope;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{AtomId, Bytes, UNBOUNDED, fail_gcd_test};
use num_integer::{div_ceil, div_floor};
use std::ops::RangeInclusive;

impl Region<'_> {
    /// The atoms from this one on may have other values at the two ends of a dependence.
    pub(super) fn first_unshared(&self, scope: Scope) -> AtomId {
        match scope {
            Scope::Within => self.first_inner_counter,
            Scope::Once(first) => first,
            _ => self.run.counter,
        }
    }

    /// How many iterations after the write the other access may meet it, if it must at every level.
    pub(super) fn distances(&self, levels: &[(Bytes, Bytes)], scope: Scope) -> RangeInclusive<i128> {
        let differs = |atom| self.atoms.get(atom).born >= Some(self.first_unshared(scope));
        let (mut least, mut most) = (-UNBOUNDED, UNBOUNDED);
        for (a, b) in levels {
            if fail_gcd_test((&a.offset, &a.size), (&b.offset, &b.size), differs) {
                return RangeInclusive::new(1, 0);
            }
            if let Some(distances) = self.strong_siv(a, b) {
                (least, most) = (least.max(*distances.start()), most.min(*distances.end()));
            }
        }
        least..=most
    }

    /// At `c·t + k` and `c·u + k + gap`, they overlap where `-size_b < c·(u - t) + gap < size_a`.
    fn strong_siv(&self, a: &Bytes, b: &Bytes) -> Option<RangeInclusive<i128>> {
        let gap = b.offset.lead_over(&a.offset)?;
        let (rate, rest) = a.offset.factor(self.run.counter);
        let rate = rate.as_constant().filter(|&rate| rate != 0 && !self.varies(&rest))?;
        let (low, high) = (1 - b.size.as_constant()? - gap, a.size.as_constant()? - 1 - gap);
        let (low, high) = if rate > 0 { (low, high) } else { (high, low) };
        Some(div_ceil(low, rate)..=div_floor(high, rate))
    }
}
