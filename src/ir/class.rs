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
    /// Any other iterator of a standard container. It is held to be the address of its element.
    Cursor,
    Array,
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

/// What a declared type is made of. For a reference, all is said of what it refers to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Makeup {
    /// For a class of a system header, its name as in [`super::Callee::External`]: `std::unique_ptr`.
    pub library_class: Option<String>,
    /// The unqualified names of its class or enumeration, and then of those among its template arguments.
    /// Pointers and arrays are seen through.
    pub classes: Vec<String>,
    pub is_const: bool,
    pub is_array: bool,
    /// It is a lambda's class, or has one among its template arguments.
    pub has_closure: bool,
    /// `&` before its name calls a member.
    pub has_address_operator: bool,
}

impl Makeup {
    /// The name of a class of the standard library, without `std::`; else empty.
    pub fn standard_class(&self) -> &str {
        self.library_class.as_deref().and_then(|name| name.strip_prefix("std::")).unwrap_or_default()
    }
}
