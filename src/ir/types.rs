//! As much of a type as the analysis needs. Layout lives on the expressions that use it.

use super::VarId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Void,
    Bool,
    /// Characters and enumerations too.
    Int {
        bits: u8,
        signed: bool,
    },
    /// A `long double` of 16 bytes has 80 bits, as on x87, so that it counts as narrower than `__float128`.
    Float {
        bits: u8,
    },
    /// `_Complex` and `std::complex`; `bits` is the size of one part.
    Complex {
        bits: u8,
    },
    /// Also a reference, and an iterator of a contiguous standard container.
    Pointer,
    /// A struct, union, class, array or anything else. A variable-length array has no size, and nor has a
    /// struct that ends in a flexible array.
    Aggregate {
        size: Option<u64>,
        holds_pointers: bool,
        /// It is a SIMD vector of real numbers.
        has_real_lanes: bool,
    },
}

impl Type {
    pub const INT: Type = Type::Int { bits: 32, signed: true };
    pub const DOUBLE: Type = Type::Float { bits: 64 };
    pub const INDEX: Type = Type::Int { bits: 64, signed: true };
    pub const SIZE: Type = Type::Int { bits: 64, signed: false };

    pub fn size(self) -> Option<u64> {
        match self {
            Type::Void => None,
            Type::Bool => Some(1),
            Type::Float { bits: 80 } => Some(16),
            Type::Int { bits, .. } | Type::Float { bits } => Some(u64::from(bits) / 8),
            Type::Complex { bits } => Some(2 * Type::Float { bits }.size()?),
            Type::Pointer => Some(8),
            Type::Aggregate { size, .. } => size,
        }
    }

    /// Those that hold its value.
    pub fn bits(self) -> Option<u64> {
        match self {
            Type::Float { bits } => Some(bits.into()),
            Type::Complex { bits } => Some(2 * u64::from(bits)),
            _ => self.size()?.checked_mul(8),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::Bool | Type::Int { .. })
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Type::Float { .. } | Type::Complex { .. })
    }

    /// Arithmetic on it follows the floating-point mode, and raises the flags.
    pub fn uses_reals(self) -> bool {
        self.is_floating() || matches!(self, Type::Aggregate { has_real_lanes: true, .. })
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Type::Void | Type::Aggregate { .. })
    }

    /// An atomic operation on it needs no further library.
    pub fn fits_an_atomic(self) -> bool {
        matches!(
            self,
            Type::Bool | Type::Pointer | Type::Int { bits: ..=64, .. } | Type::Float { bits: ..=64 }
        )
    }

    /// Whether it has every value of another integer type.
    pub fn holds(self, other: Type) -> bool {
        self.limits().zip(other.limits()).is_some_and(|(own, its)| own.0 <= its.0 && its.1 <= own.1)
    }

    /// The type in which C compares two integers.
    pub fn common(self, other: Type) -> Type {
        let promoted = |ty: Type| if Self::INT.holds(ty) { Self::INT } else { ty };
        let rank = |ty: &Type| (ty.size(), matches!(ty, Type::Int { signed: false, .. }));
        std::cmp::max_by_key(promoted(self), promoted(other), rank)
    }

    /// A name for a scalar type that needs no header.
    pub fn name(self) -> Option<&'static str> {
        let by_sign = |signed, with, without| Some(if signed { with } else { without });
        match self {
            Type::Int { bits: 8, signed } => by_sign(signed, "signed char", "unsigned char"),
            Type::Int { bits: 16, signed } => by_sign(signed, "short", "unsigned short"),
            Type::Int { bits: 32, signed } => by_sign(signed, "int", "unsigned int"),
            Type::Int { bits: 64, signed } => by_sign(signed, "long", "unsigned long"),
            Type::Float { bits: 32 } => Some("float"),
            Type::Float { bits: 64 } => Some("double"),
            Type::Pointer => Some("void *"),
            _ => None,
        }
    }

    /// The least and greatest value of an integer type of up to 64 bits.
    pub fn limits(self) -> Option<(i128, i128)> {
        match self {
            Type::Bool => Some((0, 1)),
            Type::Int { bits: bits @ 1..=64, signed: true } => {
                Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1))
            }
            Type::Int { bits: bits @ 1..=64, signed: false } => Some((0, (1 << bits) - 1)),
            _ => None,
        }
    }
}

/// The size of what a pointer steps over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stride {
    /// `bytes` times each of `extents`: hidden variables that hold the lengths of a variable-length
    /// array, declared just before it, or at the top of the body for a parameter.
    Known {
        bytes: u64,
        extents: Vec<VarId>,
    },
    Unknown,
}
