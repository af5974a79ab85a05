//! A call, taken apart.

use super::is_function;
use crate::frontend::clang::Cursor;
use crate::frontend::syntax::Node;
use clang_sys::*;

/// Of a known function.
pub struct Call<'n, 'u> {
    pub node: &'n Node<'u>,
    pub function: Cursor<'u>,
    pub object: Option<Object<'n, 'u>>,
    pub arguments: Vec<&'n Node<'u>>,
}

#[derive(Clone, Copy)]
pub enum Object<'n, 'u> {
    /// The first operand of an overloaded operator.
    Operand(&'n Node<'u>),
    /// The `object.method` before the parentheses.
    Access(&'n Node<'u>),
}

/// The arguments are the last operands; before them come the callee or a type's template arguments.
pub fn arguments_of<'n, 'u>(call: &'n Node<'u>) -> Vec<&'n Node<'u>> {
    let mut operands = call.operands();
    operands.split_off(operands.len().saturating_sub(call.cursor.arguments().len()))
}

/// The function that is called, if the call names it. For `f(x)(y)` libclang would answer with `f`.
pub fn named_function<'u>(call: &Node<'u>) -> Option<Cursor<'u>> {
    // libclang does not tell the constructor of a copy that may be elided.
    let elidable = || call.cursor.parts().pop().flatten().filter(|_| call.kind == CXCursor_CallExpr);
    let function = call.cursor.referenced().or_else(elidable).filter(|&function| is_function(function))?;
    let is_name = |callee: &&Node<'u>| {
        let callee = callee.stripped();
        matches!(callee.kind, CXCursor_DeclRefExpr | CXCursor_MemberRefExpr)
            && callee.cursor.referenced().is_some_and(is_function)
    };
    let constructs = function.kind() == CXCursor_Constructor;
    (constructs || call.operator_call || call.operands().first().is_some_and(is_name)).then_some(function)
}

impl<'n, 'u> Call<'n, 'u> {
    pub fn new(node: &'n Node<'u>, function: Cursor<'u>) -> Self {
        let mut arguments = arguments_of(node);
        let is_method = function.kind() != CXCursor_FunctionDecl;
        let object = if node.operator_call && is_method && !arguments.is_empty() {
            Some(Object::Operand(arguments.remove(0)))
        } else {
            let callee = node.operands().first().map(|callee| callee.stripped());
            callee.filter(|callee| callee.kind == CXCursor_MemberRefExpr).map(Object::Access)
        };
        Self { node, function, object, arguments }
    }

    /// The object as it is written, before any conversion to the base class that has the method.
    pub fn written_object(&self) -> Option<&'n Node<'u>> {
        let mut object = match self.object? {
            Object::Operand(operand) => operand,
            Object::Access(access) => access.last_operand()?,
        };
        while let Some(inner) = object.implicit_operand().filter(|inner| inner.ty().is_record()) {
            object = inner;
        }
        Some(object)
    }
}
