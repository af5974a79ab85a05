//! Expressions. A *place* names memory and reads nothing; every other kind is a value.
//!
//! `a[i]` is `Deref(Offset { a, i })`, `p->f` is `Field(Deref(p))`, an array decays by `AddressOf`,
//! and a reference is bound by `AddressOf`. Every implicit conversion is a `Cast`.

use super::Stmt;
use crate::ir::{Class, FuncId, Span, Standard, Stride, Summary, Type, VarId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
    /// The span's text is exactly this expression: it may be copied, in parentheses, or replaced.
    /// True for a macro's argument and a macro's whole expansion; false for a part of a macro's
    /// body and for what the front end made up. `Load` and an implicit `Cast` share their operand's.
    pub verbatim: bool,
    /// A `Variable` that is named with a scope or through an object. A copy that takes the variable's
    /// name does not take this use.
    pub qualified: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ExprKind {
    /// A place.
    Variable(VarId),
    /// A place: what a pointer value points at.
    Deref(Box<Expr>),
    /// A place inside another place.
    Field(Box<Expr>, Field),

    /// Any integer constant expression without effects; with a pointer type, null.
    Int(i128),
    Float(f64),
    /// The address of a string literal or other read-only data. A string has its value, in quotes.
    Literal(Option<String>),
    /// The address of a function: one of the program's, or an outside one.
    Function(Callee),
    Load(Box<Expr>),
    AddressOf(Box<Expr>),
    /// `pointer + index`, with `index` of any integer type. `p - k` has a negated 64-bit index.
    Offset {
        pointer: Box<Expr>,
        index: Box<Expr>,
        stride: Stride,
    },
    /// `left - right` for pointers, in elements.
    Distance {
        left: Box<Expr>,
        right: Box<Expr>,
        stride: Stride,
    },
    Unary(UnaryOp, Box<Expr>),
    /// Arithmetic in the expression's type, or a comparison in the operands' type.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `&&` or `||`, which may skip the right operand.
    Logical(LogicalOp, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Cast(Box<Expr>),
    /// Stores a value, which may be a whole aggregate, and yields it.
    Assign {
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// `target op= value`, `++` and `--`, evaluating `target` once. The arithmetic is done in
    /// `computed` and converted back. A pointer target has a `stride`, and `op` is `Add` or `Sub`.
    Update {
        op: BinaryOp,
        target: Box<Expr>,
        value: Box<Expr>,
        computed: Type,
        stride: Option<Stride>,
        postfix: bool,
    },
    /// A brace initialiser: values at byte offsets, and zero elsewhere.
    Compound(Vec<(u64, Expr)>),
    /// Runs the statements, then yields the value: a comma, a statement expression, or a temporary
    /// (a hidden local's `Declare`, then its address or value). A temporary outlives the sequence.
    Sequence(Vec<Stmt>, Box<Expr>),
    /// A method's first argument is the object's address; a reference argument is an address; a call
    /// that returns a reference has pointer type and stands under a `Deref`.
    Call {
        callee: Callee,
        arguments: Vec<Expr>,
    },
    /// Asks the container at this address. Distinct containers own distinct storage. Under a `Cast`, the address is
    /// that of one which has no `data()` or `size()` for a patch to call.
    Container(ContainerPart, Box<Expr>),
    /// Some value that the analysis cannot see, computed from the operands with no other effect.
    Unspecified(Vec<Expr>),
    /// Something that must keep its order, or that the front end does not understand. It may read and
    /// write everything. Places among the operands appear under `AddressOf`.
    Barrier(Barrier, Vec<Expr>),
}

/// The `record` of the function's address in a pointer to a method, and what is not understood where one is made
/// that needs more than that address.
pub const METHOD_POINTER: &str = "a pointer to a virtual or converted method";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Empty for a base class, or a step that the source cannot name.
    pub name: String,
    /// The declaring type's name, the same in every unit.
    pub record: String,
    /// Bytes from the start of the enclosing place. For a bit-field, the start of its run.
    pub offset: u64,
    /// For a bit-field, the bytes of the run of adjacent bit-fields: all one memory location.
    pub bit_field_run: Option<u64>,
    pub in_union: bool,
    pub public: bool,
    pub restrict: bool,
    /// Its record is aligned less than its type is.
    pub packed: bool,
    pub class: Class,
    /// It has the bits of a `long`, and may not be read as one.
    pub is_long_long: bool,
    pub ownership: Option<Ownership>,
}

/// How a pointer in a library's object owns what it points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Ownership {
    /// As in a `std::shared_ptr`.
    Shared,
    /// As in a `std::unique_ptr`.
    Unique,
    /// As a container owns its storage, here of numbers. Only the library's own code has such a field.
    Storage,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Callee {
    Defined(FuncId),
    /// No single definition was parsed. The name is qualified and has no template arguments, inline
    /// namespace or `__builtin_` prefix: `sqrt`, `std::sqrt`, `std::vector::push_back`,
    /// `std::map::operator[]`, `std::vector<bool>::operator[]`, `operator new`. `std::min`, `std::max`
    /// and `std::clamp` on scalars take and give values, unless the name ends in [`crate::ir::BY_REFERENCE`].
    External {
        name: String,
        /// Declared in a system header or built in, so that no unit is expected to define it.
        system: bool,
        /// Declared with `__attribute__((const))`.
        stateless: bool,
        /// Declared `noexcept`, or a C function of the system.
        never_throws: bool,
        /// Declared by the C or C++ library, so that with `system` the name means the standard function.
        standard: Option<Box<Standard>>,
        /// The indices of arguments passed as a pointer or reference to const, a const `this` too.
        read_only: Vec<u32>,
        /// For a library's function that has a body, what is not understood in it.
        unmodelled: Option<String>,
        absence: Absence,
    },
    /// A call through a function pointer.
    Pointer(Box<Expr>),
    /// A virtual call, with every overrider that was parsed.
    Virtual {
        name: String,
        overriders: Vec<FuncId>,
    },
}

/// Why a call leads to no single definition.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Absence {
    /// The program declares it under this name, and no unit defines it.
    Declared(Span),
    /// The linker chooses among several, or may replace the one that there is.
    Rivals,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ContainerPart {
    Data,
    Size,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Barrier {
    Volatile,
    Atomic,
    Assembly,
    /// `throw`, `try`, or a call such as `at()` that throws by design.
    Exception,
    /// Names the construct, for the diagnostic.
    NotUnderstood(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LogicalOp {
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
}

impl Field {
    /// A step that no text can name.
    pub fn unnamed(record: String, offset: u64) -> Self {
        Self {
            name: String::new(),
            record,
            offset,
            bit_field_run: None,
            in_union: false,
            public: false,
            restrict: false,
            packed: false,
            class: Class::Other,
            is_long_long: false,
            ownership: None,
        }
    }
}

impl Callee {
    /// A function of which nothing is known.
    pub fn unknown(name: String) -> Self {
        Self::External {
            name,
            system: false,
            stateless: false,
            never_throws: false,
            standard: None,
            read_only: Vec::new(),
            unmodelled: None,
            absence: Absence::Other,
        }
    }

    pub fn standard(&self) -> Option<&Standard> {
        if let Self::External { standard, .. } = self { standard.as_deref() } else { None }
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.standard()?.summary.as_ref()
    }
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Eq | Self::Ne)
    }

    /// The comparison that holds with the operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            other => other,
        }
    }

    /// The comparison that holds exactly when this one fails, NaN aside.
    pub fn negated(self) -> Self {
        match self {
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            other => other,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
            Self::Eq => "==",
            Self::Ne => "!=",
        }
    }
}

impl Expr {
    pub fn is_place(&self) -> bool {
        matches!(self.kind, ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Field(..))
    }

    pub fn without_casts(&self) -> &Expr {
        match &self.kind {
            ExprKind::Cast(operand) => operand.without_casts(),
            _ => self,
        }
    }

    /// Without the conversions that its text does not show.
    pub fn as_written(&self) -> &Expr {
        match &self.kind {
            ExprKind::Cast(operand) if operand.span == self.span => operand.as_written(),
            _ => self,
        }
    }

    /// The variable that this place is.
    pub fn as_variable(&self) -> Option<VarId> {
        match self.kind {
            ExprKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// The variable whose value this is, casts aside.
    pub fn loaded_variable(&self) -> Option<VarId> {
        match &self.without_casts().kind {
            ExprKind::Load(place) => place.as_variable(),
            _ => None,
        }
    }
}
