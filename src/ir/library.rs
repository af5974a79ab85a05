//! What the types of a call to the standard library say about it, beyond the function's name.

use super::{Ownership, Type};
use serde::{Deserialize, Serialize};

/// Ends the name of a standard algorithm whose iterators all run over one type of number, and whose other
/// arguments are numbers, passed by value.
pub const ON_NUMBERS: &str = "<numbers>";
/// Ends the name of `std::min`, `std::max` or `std::clamp` on scalars where the reference that it returns is
/// kept. It then takes addresses, and gives one of them.
pub const BY_REFERENCE: &str = "<reference>";

/// Ends the name of a call that stands for what the code of that function does.
pub const SUMMARISED: &str = "<summary>";
/// The method whose overriders are the objects that a `std::function` may hold.
pub const CALL_OF_A_FUNCTION: &str = "std::function::operator()";

/// One function of the C or C++ library, with its template arguments.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standard {
    /// The code outside the standard library that it may run.
    pub hooks: Vec<Hook>,
    /// What it would use that is not modelled, if it did each of these things with its elements and arguments.
    pub unmodelled: Vec<(Occasion, String)>,
    /// For each argument that is passed by reference, its index and the size of what it refers to.
    pub references: Vec<(usize, u64)>,
    /// The same for each pointer through which it stores one number that it has read from text.
    pub scanned: Vec<(usize, u64)>,
    /// What its elements may own.
    pub nesting: Nesting,
    /// The same for the containers among its arguments.
    pub nesting_of_arguments: Nesting,
    /// It handles smart pointers or `std::function`s, so a change may end the life of what they own.
    /// It is `Shared` unless the types tell which destructors that runs.
    pub releases: Option<Ownership>,
    /// It handles `std::function`s, whose copies run the constructors of what they hold.
    pub copies_functions: bool,
    /// What it builds may point at an argument, not merely hold a copy.
    pub keeps_addresses: bool,
    /// It handles a tuple or a pair of references, whose assignment changes what they refer to.
    pub holds_references: bool,
    /// It handles a container of `std::pmr`.
    pub uses_a_resource: bool,
    /// For a function that copies bytes: the two sides are not known to have one type, so that pointers may
    /// turn into numbers and back.
    pub reinterprets: bool,
    /// It returns a reference to its own object.
    pub returns_this: bool,
    /// The offsets of the pointers in the class that it returns. They lead into its object's storage.
    pub result_pointers: Vec<u64>,
    /// With this, the call does what is said here and nothing else, whatever its name.
    pub summary: Option<Summary>,
}

/// What the elements of a container may own in turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Nesting {
    #[default]
    Nothing,
    Text,
    Anything,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub uses: Vec<ArgumentUse>,
    pub conduct: Conduct,
}

/// What a library's code may do beside using memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conduct {
    pub aborts: bool,
    pub throws: Option<Failure>,
    pub uses_heap: bool,
    pub uses_reals: bool,
    /// The bytes of its deepest chain of frames.
    pub stack: u64,
    /// A guess at its operations.
    pub work: u64,
}

/// Why the standard library throws, from the hardest to provoke to the easiest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Failure {
    Exhaustion,
    BadArgument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentUse {
    pub index: usize,
    pub read: bool,
    pub write: bool,
    pub extent: Extent,
    /// As accessed; `Void` for any.
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Extent {
    /// Exactly these bytes, surely accessed unless a summary says it.
    Bytes(u64),
    /// Exactly as many bytes as this argument says.
    Argument(usize),
    /// Exactly as many bytes as lie between the first two arguments.
    Range,
    /// Anywhere in the object that the argument points into.
    Object,
    /// The library object at that address, and all the storage it owns.
    Container,
    /// The storage of every container within this many bytes, or else anywhere in the object pointed into.
    Containers(Option<u64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Occasion {
    /// Copying, moving, assigning and destroying.
    Copying,
    /// Making or assigning an object from values of other types.
    Converting,
    /// Comparing, hashing and calling.
    Comparing,
}

/// The function with this [`super::Function::key`], which the program may or may not define.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hook {
    pub key: String,
    pub name: String,
}

impl Conduct {
    /// Adds what a callee does.
    pub fn include(&mut self, callee: Conduct) {
        self.aborts |= callee.aborts;
        self.throws = self.throws.max(callee.throws);
        self.uses_heap |= callee.uses_heap;
        self.uses_reals |= callee.uses_reals;
        self.stack = self.stack.max(callee.stack);
    }
}

/// A method that gives a private member of a library's class. A [`super::Field`] with its name and `()` stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accessor {
    Rows,
    Columns,
    Data,
    InnerStride,
    OuterStride,
}

impl Accessor {
    pub const ALL: [Self; 5] = [Self::Rows, Self::Columns, Self::Data, Self::InnerStride, Self::OuterStride];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::Columns => "cols",
            Self::Data => "data",
            Self::InnerStride => "innerStride",
            Self::OuterStride => "outerStride",
        }
    }

    pub fn of_field(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| name.strip_suffix("()") == Some(it.name()))
    }
}

/// The name of a hidden variable that holds the arguments of one call side by side, and of its record.
pub const ARGUMENTS: &str = "arguments";
