//! What summaries are made from.

use super::code::Code;
use crate::ir::{Callee, Expr, FuncId, Stmt, Type, VarId};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Ids from here on belong to the library's code, and never reach the program.
pub const FIRST_LIBRARY_ID: u32 = 1 << 30;

/// The error names what is not understood.
pub type Outcome = Result<Rc<Code>, String>;

/// A library's function in the IR.
pub struct Body {
    pub parameters: Vec<(VarId, Type)>,
    /// The positions of the classes that are passed by value, and that no caller looks at again.
    pub copies: Vec<usize>,
    pub result: Type,
    pub is_constructor: bool,
    pub code: Stmt,
}

pub trait Bodies {
    fn summary(&mut self, function: FuncId) -> Outcome;
    /// What a call of one of the unit's symbols runs, unless the unit defines it.
    fn outside(&self, symbol: FuncId) -> Option<&Callee>;
    fn constants(&mut self) -> &mut Constants;
}

/// The literals and the addresses of functions that steps refer to.
#[derive(Default)]
pub struct Constants {
    pub values: Vec<Expr>,
    numbers: FxHashMap<Vec<u8>, usize>,
}

impl Constants {
    pub(super) fn number_of(&mut self, constant: &Expr) -> usize {
        let key = postcard::to_stdvec(&constant.kind).unwrap_or_default();
        *self.numbers.entry(key).or_insert_with(|| {
            self.values.push(constant.clone());
            self.values.len() - 1
        })
    }
}
