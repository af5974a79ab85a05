//! The program as owned, plain data. C and C++ are lowered to one small language in which every
//! load, store and call is explicit. Nothing here knows Clang.

mod expr;
#[cfg(test)]
mod print;
pub mod raw_path;
mod rewrite;
mod source;
mod stmt;
mod types;
mod walk;

pub use expr::*;
pub use rewrite::Rewriter;
pub use source::*;
pub use stmt::*;
pub use types::*;
pub use walk::Node;

use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::{Index, Range};
use std::path::PathBuf;

macro_rules! ids {
    ($($name:ident => $table:ident: $item:ty),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl Index<$name> for Program {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$table[id.0 as usize]
            }
        }
    )*};
}

ids!(
    FileId => files: SourceFile,
    UnitId => units: Unit,
    VarId => variables: Variable,
    FuncId => functions: Function
);

/// Every translation unit that parsed, with names resolved across them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub files: Vec<SourceFile>,
    pub units: Vec<Unit>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// No unit of the database failed to parse.
    pub complete: bool,
    /// Units that were not given may be linked with these, such as those in other languages.
    pub partial: bool,
}

impl Program {
    pub fn function_ids(&self) -> impl Iterator<Item = FuncId> + use<> {
        (0..self.functions.len() as u32).map(FuncId)
    }

    pub fn variable_ids(&self) -> impl Iterator<Item = VarId> + use<> {
        (0..self.variables.len() as u32).map(VarId)
    }

    /// The source text of a span, when it is valid UTF-8.
    pub fn text(&self, span: Span) -> Option<&str> {
        str::from_utf8(self[span.file].bytes.get(span.range())?).ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    C,
    Cpp,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Unit {
    #[serde(with = "raw_path")]
    pub source: PathBuf,
    pub language: Language,
    /// False under `-fno-strict-aliasing`.
    pub strict_aliasing: bool,
    /// True under `-fwrapv` or `-fno-strict-overflow`.
    pub signed_wraps: bool,
    /// Each file-scope variable that this unit can name unqualified from any scope, with the position of its first
    /// declaration among the unit's top-level declarations.
    pub visible_globals: HashMap<VarId, u32>,
    /// Likewise for each complete struct or class, keyed by [`Field::record`].
    pub visible_records: HashMap<String, u32>,
    /// It has a template's method, which only the library instantiates, that may have outside effects.
    pub has_unseen_hooks: bool,
    /// Loops in templates that the unit never instantiates, with the template's name.
    pub uninstantiated_loops: Vec<(Span, String)>,
    /// The flags that give its text a meaning, in one spelling and order.
    pub settings: Vec<String>,
    /// Each of the user's files that it reads, with the bytes that conditional directives leave out.
    pub reads: Vec<(FileId, Vec<Range<u32>>)>,
    /// The `path:line` of a test of the compiler, if the unit could only be read with Clang's answers.
    pub doubtful_condition: Option<String>,
}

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
    pub storage: Storage,
    /// The declared name.
    pub span: Span,
    /// For a local, the bytes in which its name is in scope.
    pub scope: Option<Span>,
    /// Every use of a reference is lowered to `Deref(Load(Variable))`.
    pub reference: bool,
    pub constant: bool,
    pub restrict: bool,
    /// `thread_local`, `__thread` or `omp threadprivate`.
    pub thread_local: bool,
    /// Made by the front end; the source cannot name it. `this` is not hidden.
    pub hidden: bool,
    /// The object of a structured binding, whose names are lowered to its parts.
    pub decomposed: bool,
    /// False for a global that no parsed unit defines.
    pub defined: bool,
    /// Copying, constructing and destroying it runs no code: scalars, and arrays and structs of them.
    pub trivial: bool,
    /// It can be copied, by copying its bytes, and destroying it runs no code.
    pub plain_copies: bool,
    /// It, or what it refers to, has a destructor of the user's and only implicit copies.
    pub breaks_when_copied: bool,
    /// A static that is named where no text can be changed or no effect is seen: by a default argument,
    /// a default member initialiser, or a template that only the library instantiates.
    pub named_out_of_sight: bool,
    /// The element type, when it is an array (of any rank) of scalars.
    pub element: Option<Type>,
    /// For static storage, the expressions that initialise it, in the form of [`StmtKind::Declare`].
    pub initializer: Vec<Expr>,
}

impl Variable {
    pub fn owner(&self) -> Option<FuncId> {
        match self.storage {
            Storage::Parameter(function) | Storage::Local(function) => Some(function),
            Storage::Static | Storage::Global => None,
        }
    }
}

/// One definition. A template has one per instantiation, and an inline function one per unit.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    /// As a person would write it: `f` or `Grid::step`.
    pub name: String,
    pub unit: UnitId,
    pub span: Span,
    /// Its position among the unit's top-level declarations.
    pub position: u32,
    /// A method's first parameter is `this`.
    pub parameters: Vec<VarId>,
    pub variadic: bool,
    pub body: Stmt,
    pub external_linkage: bool,
    /// Code that the IR does not show may call it: a virtual method, a destructor, a copy
    /// constructor, an operator or lambda handed to a library template, a `constructor` attribute.
    pub called_invisibly: bool,
    /// An instantiation of a template, or a part of one. If it is also `called_invisibly`, its text may
    /// have further instantiations that the IR does not show.
    pub instantiated: bool,
    /// For a method or a lambda inside one, its class, as in [`Field::record`].
    pub record: Option<String>,
    /// For a lambda, the function that it is written in. Its body names that function's variables:
    /// the original when captured by reference, else a hidden copy assigned where the lambda is made.
    pub enclosing: Option<FuncId>,
    /// Declared `constexpr`: its body may hold no OpenMP directive.
    pub constexpr: bool,
}
