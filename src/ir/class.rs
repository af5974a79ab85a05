//! What kind of thing a declared type is, beyond the bits that [`Type`] gives.

use super::Type;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// `bool`, or a standard integer or real type: one that needs no header, and that OpenMP can combine.
    Number,
    Enumeration,
    Pointer,
    /// That of a contiguous container of the standard library.
    Iterator {
        /// Its `base()` gives the address.
        has_base: bool,
    },
    /// `std::vector`.
    Vector {
        /// The type of its elements, if they are of the class [`Class::Number`].
        number: Option<Type>,
        /// Its allocator is not `std::allocator`.
        own_allocator: bool,
    },
    #[default]
    Other,
}
