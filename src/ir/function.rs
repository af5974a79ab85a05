//! Functions.

use super::{FuncId, Span, Stmt, UnitId, VarId};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One definition. A template has one per instantiation, and an inline function one per unit.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    /// As a person would write it: `f` or `Grid::step`.
    pub name: String,
    /// Tells it from its overloads, and is the same in every unit.
    pub key: String,
    pub unit: UnitId,
    pub span: Span,
    /// For a method that is defined outside its class, its declaration inside.
    pub in_class: Option<Span>,
    /// Its position among the unit's top-level declarations.
    pub position: u32,
    /// A method's first parameter is `this`.
    pub parameters: Vec<VarId>,
    pub variadic: bool,
    pub body: Stmt,
    pub external_linkage: bool,
    /// Code that the IR does not show may call it: a virtual method, a destructor, what a
    /// container runs, a function with the `constructor` attribute.
    pub called_invisibly: bool,
    /// An instantiation of a template, or a part of one.
    pub instantiated: bool,
    /// For a method or a lambda inside one, its class, as in [`Field::record`].
    pub record: Option<String>,
    /// For a lambda, the function that it is written in. Its body names that function's variables:
    /// the original when captured by reference, else a hidden copy assigned where the lambda is made.
    pub enclosing: Option<FuncId>,
    /// A lambda that may change what it has copied. Copies of its closure then differ, under one name.
    pub changes_its_copies: bool,
    /// Declared `constexpr`, or a lambda that a constant expression may run: it may hold no OpenMP directive.
    pub constexpr: bool,
    /// An exception that would leave it ends the program.
    pub noexcept: bool,
    /// The bytes of its file in which a handler of its own may catch an exception of the standard library.
    pub catches: Vec<Range<u32>>,
    /// It overrides a method that the standard library calls in a `try`, such as one of a stream buffer.
    pub caught_by_library: bool,
    pub replaces: Option<Replaced>,
    /// An attribute of its own decides whether a product and a sum are rounded once or twice.
    pub chooses_fusing: bool,
    /// An attribute of its own turns a sanitizer off.
    pub is_exempt_from_checks: bool,
    /// The bytes of its file that need its `target` attribute: for a vector's registers, or for an intrinsic.
    pub needs_target: Vec<Range<u32>>,
}

impl Function {
    /// One with internal linkage, and nothing special about it.
    pub fn new(name: String, key: String, span: Span, parameters: Vec<VarId>, body: Stmt) -> Self {
        Self {
            name,
            key,
            unit: UnitId(0),
            span,
            in_class: None,
            position: 0,
            parameters,
            variadic: false,
            body,
            external_linkage: false,
            called_invisibly: false,
            instantiated: false,
            record: None,
            enclosing: None,
            changes_its_copies: false,
            constexpr: false,
            noexcept: false,
            catches: Vec::new(),
            caught_by_library: false,
            replaces: None,
            chooses_fusing: false,
            is_exempt_from_checks: false,
            needs_target: Vec::new(),
        }
    }
}

/// A function that the compiler or a runtime calls by name, and that the program defines itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Replaced {
    /// `malloc` or one of its family.
    Malloc,
    /// The global `operator new` or `operator delete`.
    New,
    OpenMp,
    /// A wrapper of `memcpy` or its like, which the compiler may make of any copy or loop.
    BlockOperation,
    /// What an instrumented unit calls, such as `__cyg_profile_func_enter`.
    Instrumentation,
}
