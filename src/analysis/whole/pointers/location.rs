//! Abstract addresses. A location stands for the bytes `offset + k * period` of an object, for any
//! integer `k` (Wilson and Lam's location sets). It assumes nothing about types, so casts and unions
//! need no special care.

use crate::ir::Stride;
use num_integer::gcd;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub u32);

impl ObjectId {
    /// Stands for any object that has escaped, and for memory that the program did not make.
    pub const UNKNOWN: Self = Self(0);
    /// All the storage that library containers own.
    pub const CONTAINERS: Self = Self(1);
    /// String literals and other read-only data.
    pub const LITERALS: Self = Self(2);
    /// Stands for any object at all: the answer about a node that is not part of the program.
    pub const ANYTHING: Self = Self(3);
    /// Stands for any allocation that has escaped, but for the storage of containers.
    pub const OWNED: Self = Self(4);
    pub const RESERVED: u32 = 5;

    /// Its contents are not tracked: what is stored there escapes, and what is loaded is unknown.
    pub fn is_opaque(self) -> bool {
        self.0 < Self::RESERVED
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AbstractLocation {
    pub object: ObjectId,
    offset: u64,
    /// Zero for one exact offset.
    period: u64,
    /// It was made from a member that holds integers, and has moved only by whole ones.
    pub in_numbers: bool,
}

impl AbstractLocation {
    pub fn start(object: ObjectId) -> Self {
        Self { object, offset: 0, period: u64::from(object.is_opaque()), in_numbers: false }
    }

    pub fn anywhere(object: ObjectId) -> Self {
        Self { object, offset: 0, period: 1, in_numbers: false }
    }

    pub fn shifted(self, bytes: u64) -> Self {
        match self.offset.checked_add(bytes) {
            Some(offset) => Self { offset, in_numbers: false, ..self }.stepped(0),
            None => Self::anywhere(self.object),
        }
    }

    /// Moved by any multiple of `period` bytes.
    pub fn stepped(self, period: u64) -> Self {
        let (in_numbers, period) = (self.in_numbers && period > 1, gcd(self.period, period));
        Self { offset: self.offset.checked_rem(period).unwrap_or(self.offset), period, in_numbers, ..self }
    }

    /// The same bytes, however it was made.
    pub fn plain(self) -> Self {
        Self { in_numbers: false, ..self }
    }
}

/// A number of bytes that divides the stride.
pub fn period(stride: &Stride) -> u64 {
    match stride {
        Stride::Known { bytes, .. } => (*bytes).max(1),
        Stride::Unknown => 1,
    }
}

/// The bytes that one access covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub at: AbstractLocation,
    pub size: u64,
}

impl Cell {
    pub const POINTER: u64 = 8;

    pub fn whole(object: ObjectId) -> Self {
        Self { at: AbstractLocation::anywhere(object), size: 1 }
    }

    /// Whether two cells of one object may have a byte in common.
    pub fn overlaps(self, other: Cell) -> bool {
        let distance = i128::from(other.at.offset) - i128::from(self.at.offset);
        let (size, other_size) = (i128::from(self.size), i128::from(other.size));
        match i128::from(gcd(self.at.period, other.at.period)) {
            0 => -other_size < distance && distance < size,
            period => {
                let ahead = distance.rem_euclid(period);
                ahead < size || period - ahead < other_size
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn overlap_agrees_with_enumeration(cells in [(0..24u64, 0..13u64, 1..9u64), (0..24u64, 0..13u64, 1..9u64)]) {
            let [a, b] = cells.map(|(offset, period, size)| Cell {
                at: AbstractLocation::start(ObjectId(9)).shifted(offset).stepped(period),
                size,
            });
            let [bytes_a, bytes_b] = cells.map(|(offset, period, size)| {
                let starts = (-40..40).map(|k| offset as i64 + k * period as i64);
                starts.flat_map(|start| start..start + size as i64).collect::<std::collections::HashSet<_>>()
            });
            prop_assert_eq!(a.overlaps(b), !bytes_a.is_disjoint(&bytes_b));
        }
    }
}
