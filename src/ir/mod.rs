//! The program as owned, plain data. C and C++ are lowered to one small language in which every
//! load, store and call is explicit. Nothing here knows Clang.

mod algorithm;
mod class;
mod directive;
mod function;
pub mod inactive;
mod library;
mod linkage;
mod mentions;
mod openmp;
mod outline;
#[cfg(test)]
mod print;
pub mod raw_path;
mod rewrite;
mod source;
pub mod spar;
mod tree;
mod types;
mod unit;
mod variable;
mod walk;
mod words;
mod written;

pub use algorithm::{Algorithm, AlgorithmName, Argument, TOTAL};
pub use class::{Class, Makeup};
pub use directive::{Directive, PlainTest, Schedule, ScheduleKind};
pub use function::{Function, Replaced};
pub use library::*;
pub use mentions::Mentions;
pub use outline::{Conditional, Line, Outline, tells_the_compiler};
pub use rewrite::Rewriter;
pub use source::*;
pub use tree::*;
pub use types::*;
pub use unit::*;
pub use variable::*;
pub use walk::Node;
pub use words::{is_identifier, is_listed, split_list, words};
pub use written::{Heading, Naming, Quote, WrittenConstant, short_name};

use serde::{Deserialize, Serialize};
use std::ops::Index;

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
    pub mentions: Mentions,
    /// No unit of the database failed to parse.
    pub complete: bool,
    /// Units that were not given may be linked with these, such as those in other languages.
    pub partial: bool,
    /// The symbols of the functions that it uses and that neither a unit nor the platform's headers supply.
    pub undefined: Vec<String>,
}

impl Program {
    pub fn function_ids(&self) -> impl Iterator<Item = FuncId> + use<> {
        (0..self.functions.len() as u32).map(FuncId)
    }

    pub fn variable_ids(&self) -> impl Iterator<Item = VarId> + use<> {
        (0..self.variables.len() as u32).map(VarId)
    }

    /// Each with its function, or with none in the initialiser of a static.
    pub fn each_expr<'p>(&'p self, visit: &mut impl FnMut(Option<FuncId>, &'p Expr)) {
        for function in self.function_ids() {
            Node::Stmt(&self[function].body).each_expr(&mut |expr| visit(Some(function), expr));
        }
        for initializer in self.variables.iter().flat_map(|variable| &variable.initializer) {
            Node::Expr(initializer).each_expr(&mut |expr| visit(None, expr));
        }
    }

    pub fn has_mark(&self, wanted: Mark) -> bool {
        self.units.iter().flat_map(|unit| &unit.marks).any(|(mark, _)| *mark == wanted)
    }

    /// The source text of a span, when it is valid UTF-8.
    pub fn text(&self, span: Span) -> Option<&str> {
        str::from_utf8(self[span.file].bytes.get(span.range())?).ok()
    }
}
