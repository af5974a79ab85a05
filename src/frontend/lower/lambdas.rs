//! Lambdas. A lambda's body names the enclosing function's variables, or hidden copies of them.

use super::build::{not_understood, sequence, stmt, unspecified};
use super::types::object_type;
use super::{Lowering, is_function};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{Expr, FuncId, Span, Stmt, StmtKind, Type, VarId};
use clang_sys::*;
use itertools::Itertools;
use std::collections::HashMap;

/// What a lambda's body needs to know about the place where it is made.
#[derive(Clone)]
pub struct Closure<'u> {
    enclosing: Option<FuncId>,
    this: Option<(Expr, Ty<'u>)>,
    captures: HashMap<VarId, VarId>,
    /// False if it is not known how each variable is captured.
    understood: bool,
}

/// The words of a lambda's introducer, without the brackets.
struct Introducer<'u>(Vec<&'u [u8]>);

impl Introducer<'_> {
    fn copies(&self, name: &str) -> Option<bool> {
        let mut captures = self.0.split(|&word| word == b",");
        let listed = captures.clone().find_map(|capture| match capture {
            [b"&", only] | [b"&", only, b"..."] if *only == name.as_bytes() => Some(false),
            [only] | [only, b"..."] if *only == name.as_bytes() => Some(true),
            _ => None,
        });
        listed.or(match captures.next() {
            Some([b"="]) => Some(true),
            Some([b"&"]) => Some(false),
            _ => None,
        })
    }

    fn copies_this(&self) -> bool {
        self.0.windows(2).any(|pair| matches!(pair, [b"*", b"this"]))
    }
}

fn closure_of(function: Cursor<'_>) -> Option<Cursor<'_>> {
    function
        .parent()
        .filter(|class| class.kind() == CXCursor_ClassDecl && class.name().starts_with("(lambda"))
}

impl<'u> Lowering<'u> {
    pub(super) fn is_lambda(&self, function: Cursor<'u>) -> bool {
        closure_of(function).is_some()
    }

    pub(super) fn awaits_closure(&self, function: Cursor<'u>) -> bool {
        closure_of(function).is_some_and(|class| !self.closures.contains_key(&class))
    }

    /// If the function is a lambda, brings its captures into scope and gives the function around it.
    pub(super) fn enter_closure(
        &mut self,
        function: Cursor<'u>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) -> Option<FuncId> {
        let closure = self.closures.get(&closure_of(function)?)?.clone();
        (self.frame.this, self.frame.captures) = (closure.this, closure.captures);
        if !closure.understood || function.name() != "operator()" {
            out.push(
                not_understood("this lambda's captures or conversion", Vec::new(), Type::Void, span)
                    .statement(),
            );
        }
        closure.enclosing
    }

    pub(super) fn lambda(&mut self, node: &Node<'u>) -> Expr {
        let Some(class) = node.ty().declaration() else { return self.unknown("a lambda", node) };
        self.skip_pragmas_in(node.span);
        let words = self.sources.leading_words(node.cursor, "[").unwrap_or_default();
        let introducer = Introducer(words.get(1..words.len().saturating_sub(1)).unwrap_or_default().to_vec());
        let mut closure = Closure {
            enclosing: self.frame.function,
            this: self.frame.this.clone(),
            captures: self.frame.captures.clone(),
            understood: !introducer.copies_this() && self.expansions == 0,
        };
        let mut stmts = Vec::new();
        for used in self.outer_variables(node) {
            match introducer.copies(&used.name()) {
                _ if used.kind() == CXCursor_UnexposedDecl => {
                    closure.understood &= introducer.copies(&used.name()) == Some(false)
                }
                Some(true) => {
                    let copy = self.capture_by_value(used, node.span, &mut stmts);
                    closure.captures.insert(self.variable(used), copy);
                }
                Some(false) => {}
                // A constant may be used without being captured.
                None => closure.understood &= used.ty().is_const(),
            }
        }
        let mut initialized = Vec::new();
        let listed = node.children.iter().filter(|child| child.kind == CXCursor_VariableRef);
        for variable in listed.filter_map(|child| child.cursor.referenced()) {
            if !self.variable_ids.contains_key(&variable.canonical())
                && node.span.contains(self.sources.span(variable))
            {
                let declaration = self.sources.tree_at(variable, node.span);
                self.declare(&declaration, node.span, &mut stmts);
                let id = self.variable(variable);
                self.described(id).hidden = true;
                self.described(id).scope = None;
                initialized.push(self.named_variable(variable, node.span).address());
            }
        }
        self.closures.insert(class, closure);

        let operator = class.children().into_iter().find(|member| member.name() == "operator()");
        let operands = match operator.filter(|&operator| is_function(operator)) {
            Some(operator) => {
                self.symbol(operator);
                Vec::new()
            }
            // A library may instantiate a generic lambda out of sight, so all that it names escapes.
            None => {
                self.patterns.extend(operator);
                let operands = [self.mentioned(node), initialized].concat();
                self.note_generic_lambda(node);
                operands
            }
        };
        sequence(stmts, unspecified(operands, object_type(node.ty()), node.span))
    }

    /// The automatic variables from outside the lambda that it names.
    fn outer_variables(&mut self, lambda: &Node<'u>) -> Vec<Cursor<'u>> {
        let is_use = |part: &Cursor<'u>| matches!(part.kind(), CXCursor_DeclRefExpr | CXCursor_VariableRef);
        let body = lambda.children.iter().filter(|child| !child.cursor.is_expression());
        let parts = body.flat_map(|part| std::iter::once(part.cursor).chain(part.cursor.descendants()));
        let is_outer = |used: &Cursor<'u>| {
            let known = self.variable_ids.contains_key(&used.canonical()) || self.bindings.contains_key(used);
            known && !used.has_static_storage()
        };
        parts.filter(is_use).filter_map(Cursor::referenced).filter(is_outer).unique().collect()
    }

    fn capture_by_value(&mut self, variable: Cursor<'u>, span: Span, out: &mut Vec<Stmt>) -> VarId {
        let source = self.named_variable(variable, span);
        let ty = variable.ty().without_reference();
        let (copy, place) = self.hidden(&variable.name(), source.ty, span);
        self.described(copy).type_name = ty.spelling();
        self.described(copy).makeup = super::holdings::makeup(ty);
        self.described(copy).class = super::types::class(ty);
        let (initializers, due) = match source.ty.is_scalar() {
            true => (vec![super::build::assign(place, source.loaded())], Vec::new()),
            false => (self.copy(place.clone(), source, ty, false), self.destroy(place, ty)),
        };
        self.described(copy).trivial = super::classes::is_trivial(ty);
        out.push(stmt(StmtKind::Declare(copy, initializers), span));
        out.extend(due.into_iter().map(|call| stmt(StmtKind::Deferred(call), span)));
        copy
    }
}
