//! Variables.

use super::written::Quote;
use super::{Class, Expr, FuncId, Makeup, Span, Type, VarId};
use serde::{Deserialize, Serialize};

/// The name of the hidden copy that stands for the setting up of a constant static.
pub const FIRST_USE: &str = "first use";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    Parameter(FuncId),
    Local(FuncId),
    /// A static local, or a variable with internal linkage.
    Static,
    /// External linkage: one entry for all units.
    Global,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// A C++ reference and an array parameter are [`Type::Pointer`].
    pub ty: Type,
    /// The canonical type as Clang spells it, such as `unsigned long` or `std::complex<double>`.
    pub type_name: String,
    /// Of its type, or for a reference of what it refers to.
    pub class: Class,
    pub makeup: Makeup,
    pub storage: Storage,
    /// The declared name.
    pub span: Span,
    /// For a local, the bytes in which its name is in scope.
    pub scope: Option<Span>,
    /// Every use of a reference is lowered to `Deref(Load(Variable))`.
    pub reference: bool,
    /// A `T &&`.
    pub rvalue_reference: bool,
    pub constant: bool,
    pub restrict: bool,
    /// A `typedef` aligns its elements, or what it points at, less than their type is.
    pub packed: bool,
    /// Its elements, or what it points at, ask for more alignment than `malloc` gives.
    pub over_aligned: bool,
    /// Its declaration, and not its type, asks for an alignment.
    pub aligned: bool,
    /// `thread_local`, `__thread` or `omp threadprivate`.
    pub thread_local: bool,
    /// Made by the front end; the source cannot name it. `this` is not hidden.
    pub hidden: bool,
    /// The object of a structured binding, whose names are lowered to its parts.
    pub decomposed: bool,
    /// False for a global that no parsed unit defines, or only weakly.
    pub defined: bool,
    /// It may not exist, and then has a null address.
    pub weak: bool,
    /// A global of a library, which its clients may use too.
    pub exported: bool,
    /// Copying, constructing and destroying it runs no code: scalars, and arrays and structs of them.
    pub trivial: bool,
    /// `T copy = original;` compiles and copies its bytes, and destroying it runs no code.
    pub plain_copies: bool,
    /// It, or what it refers to, has a destructor of the user's and only implicit copies.
    pub breaks_when_copied: bool,
    pub holdings: Holdings,
    /// A static that is named where no text can be changed or no effect is seen: by a default argument,
    /// a default member initialiser, or a library's code.
    pub named_out_of_sight: bool,
    /// The element type, when it is an array (of any rank) of scalars.
    pub element: Option<Type>,
    /// For a variable-length array, the bytes of an element and the hidden variables that hold its lengths.
    pub variable_size: Option<(u64, Vec<VarId>)>,
    /// For static storage, the expressions that initialise it, in the form of [`StmtKind::Declare`].
    pub initializer: Vec<Expr>,
}

/// What decides whether a variable's value can be handed to another thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holdings {
    /// It may refer to memory that it does not own, as a pointer or a view does.
    pub borrows: bool,
    /// It, or all of what it refers to, can be copied.
    pub copies: bool,
    pub moves: bool,
    pub exact: Exactness,
}

/// Whether an object that is made from it in each of these ways is known to hold the same, with nothing else changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exactness {
    /// Destroying the copy counts too.
    pub copied: bool,
    pub moved: bool,
    pub assigned: bool,
}

impl Exactness {
    pub const FULL: Self = Self { copied: true, moved: true, assigned: true };

    pub fn and(self, other: Self) -> Self {
        Self {
            copied: self.copied && other.copied,
            moved: self.moved && other.moved,
            assigned: self.assigned && other.assigned,
        }
    }
}

impl Holdings {
    pub const PLAIN: Self = Self { borrows: false, copies: true, moves: true, exact: Exactness::FULL };
    pub const UNKNOWN: Self = Self { borrows: true, ..Self::PLAIN };
}

impl Variable {
    /// Clang spells a type without a name as `(unnamed struct at ...)`.
    pub fn has_a_named_type(&self) -> bool {
        !self.type_name.contains('(')
    }

    /// It holds the length of a variable-length array.
    pub fn is_extent(&self) -> bool {
        self.hidden && self.name.contains("extent")
    }

    /// For the declaration of a copy that can be assigned.
    pub fn quote_type(&self) -> Quote {
        Quote::name(self.type_name.trim_start_matches("const "))
    }

    pub fn owner(&self) -> Option<FuncId> {
        match self.storage {
            Storage::Parameter(function) | Storage::Local(function) => Some(function),
            Storage::Static | Storage::Global => None,
        }
    }
}
