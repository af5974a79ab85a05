//! What the types of a call to the standard library say about it, beyond the function's name.

use serde::{Deserialize, Serialize};

/// Ends the name of a standard algorithm whose iterators all run over one type of number, and whose other
/// arguments are numbers, passed by value.
pub const ON_NUMBERS: &str = "<numbers>";
/// Ends the name of `std::min`, `std::max` or `std::clamp` on scalars where the reference that it returns is
/// kept. It then takes addresses, and gives one of them.
pub const BY_REFERENCE: &str = "<reference>";

/// One function of the C or C++ library, with its template arguments.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standard {
    /// The code that it would run, if it did each of these things with its elements and arguments.
    pub hooks: Vec<(Occasion, Hook)>,
    /// For each argument that is passed by reference, its index and the size of what it refers to.
    pub references: Vec<(usize, u64)>,
    /// Its elements may own storage.
    pub holds_containers: bool,
    /// What it builds may point at an argument, not merely hold a copy.
    pub keeps_addresses: bool,
    /// It handles a tuple or a pair of references, whose assignment changes what they refer to.
    pub holds_references: bool,
    /// It handles a container of `std::pmr`.
    pub uses_a_resource: bool,
    /// For a function that copies bytes: the two sides are not known to have one type, so that pointers may
    /// turn into numbers and back.
    pub reinterprets: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Occasion {
    /// Copying, moving, assigning and destroying.
    Copying,
    /// Making an object from nothing.
    Defaulting,
    /// Making or assigning an object from values of other types.
    Converting,
    /// Comparing, hashing and calling.
    Comparing,
    Swapping,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Hook {
    /// The function with this [`super::Function::key`], which the program may or may not define.
    Function { key: String, name: String },
    /// Names what the library would use, for the diagnostic.
    Unmodelled(String),
}
