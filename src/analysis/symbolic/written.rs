//! Sets of bytes, for what is written on every path.

use super::poly::AtomId;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

/// Bytes of variables. The ranges of one variable neither overlap nor touch.
#[derive(Clone, Default)]
pub struct Written(Rc<BTreeMap<(AtomId, i128), i128>>);

impl Written {
    /// The range that holds this byte, or ends just before it.
    fn reaching(&self, base: AtomId, byte: i128) -> Option<Range<i128>> {
        let (&(of, start), &end) = self.0.range(..=(base, byte)).next_back()?;
        (of == base && byte <= end).then_some(start..end)
    }

    pub fn covers(&self, base: AtomId, bytes: Range<i128>) -> bool {
        bytes.is_empty() || self.reaching(base, bytes.start).is_some_and(|range| bytes.end <= range.end)
    }

    pub fn add(&mut self, base: AtomId, mut bytes: Range<i128>) {
        if self.covers(base, bytes.clone()) {
            return;
        }
        while let Some(range) = self.reaching(base, bytes.end).or_else(|| self.last_within(base, &bytes)) {
            Rc::make_mut(&mut self.0).remove(&(base, range.start));
            bytes = bytes.start.min(range.start)..bytes.end.max(range.end);
        }
        Rc::make_mut(&mut self.0).insert((base, bytes.start), bytes.end);
    }

    /// The last range that starts before these bytes end, if it gets as far as their start.
    fn last_within(&self, base: AtomId, bytes: &Range<i128>) -> Option<Range<i128>> {
        let (&(of, start), &end) = self.0.range(..(base, bytes.end)).next_back()?;
        (of == base && bytes.start <= end).then_some(start..end)
    }

    pub fn add_all(&mut self, other: &Self) {
        other.0.iter().for_each(|(&(base, start), &end)| self.add(base, start..end));
    }

    pub fn in_common_with(&self, other: &Self) -> Self {
        if Rc::ptr_eq(&self.0, &other.0) {
            return self.clone();
        }
        let common = self.0.iter().flat_map(|(&(base, start), &end)| {
            let earlier = other.0.range((base, i128::MIN)..(base, end)).rev();
            let overlapping = earlier.take_while(move |(_, its_end)| start < **its_end);
            overlapping
                .map(move |(&(_, its_start), &its_end)| ((base, start.max(its_start)), end.min(its_end)))
        });
        Self(Rc::new(common.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::HashSet;

    proptest! {
        #[test]
        fn ranges_agree_with_their_bytes(sides in [0, 1].map(|_| prop::collection::vec((0..2u32, 0..24i128, 1..7i128), 0..8))) {
            let [(a, a_bytes), (b, b_bytes)] = sides.map(|ranges| {
                let (mut written, mut bytes) = (Written::default(), HashSet::new());
                for (base, start, size) in ranges {
                    written.add(AtomId(base), start..start + size);
                    bytes.extend((start..start + size).map(|byte| (base, byte)));
                }
                (written, bytes)
            });
            let mut either = a.clone();
            either.add_all(&b);
            for (written, bytes) in [(a.in_common_with(&b), &a_bytes & &b_bytes), (either, &a_bytes | &b_bytes)] {
                for (base, start, size) in itertools::iproduct!(0..2, 0..30, 1..9) {
                    let expected = (start..start + size).all(|byte| bytes.contains(&(base, byte)));
                    prop_assert_eq!(written.covers(AtomId(base), start..start + size), expected);
                }
            }
        }
    }
}
