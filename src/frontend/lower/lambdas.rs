//! Lambdas. A lambda's body names the enclosing function's variables, or hidden copies of them.

use super::build::{made, not_understood, sequence, stmt, unspecified};
use super::types::object_type;
use super::{Lowering, is_function, layout};
use crate::frontend::clang::{Cursor, Relation, Trait, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{Expr, ExprKind, FuncId, Span, Stmt, StmtKind, Type, VarId};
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

struct Capture<'u> {
    /// `None` for `this`.
    variable: Option<Cursor<'u>>,
    field: Cursor<'u>,
    is_a_copy: bool,
    value: Option<Cursor<'u>>,
}

fn captures(lambda: Cursor<'_>) -> Vec<Capture<'_>> {
    let triples = lambda.numbered(Relation::Captures).into_iter().tuples();
    let capture = |((variable, _), (field, copies), (value, _)): (_, (Option<_>, i64), _)| {
        Some(Capture { variable, field: field?, is_a_copy: copies != 0, value })
    };
    triples.filter_map(capture).collect()
}

fn closure_of(function: Cursor<'_>) -> Option<Cursor<'_>> {
    function
        .parent()
        .filter(|class| class.kind() == CXCursor_ClassDecl && class.name().starts_with("(lambda"))
}

fn call_operators(class: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    class.related(Relation::Members).into_iter().filter(|it| it.name() == "operator()")
}

/// Its call operator, or each instantiation of that.
fn bodies_of(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    let instances = call_operators(class).flat_map(|operator| match is_function(operator) {
        true => vec![operator],
        false => operator.related(Relation::Specializations),
    });
    instances.filter(|it| it.has(Trait::HasBody)).collect()
}

impl<'u> Lowering<'u> {
    pub(super) fn is_lambda(&self, function: Cursor<'u>) -> bool {
        closure_of(function).is_some()
    }

    pub(super) fn awaits_closure(&self, function: Cursor<'u>) -> bool {
        let is_own = !function.is_in_system_header() && function.kind() != CXCursor_Constructor;
        closure_of(function).is_some_and(|class| is_own && !self.closures.contains_key(&class))
    }

    /// If the function is a lambda, brings its captures into scope and gives the function around it.
    pub(super) fn enter_closure(
        &mut self,
        function: Cursor<'u>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) -> Option<FuncId> {
        let class = closure_of(function)?;
        let closure = self.closures.get(&class)?.clone();
        (self.frame.this, self.frame.captures) = (closure.this, closure.captures);
        if !closure.understood || function.name() != "operator()" {
            // Whoever gets the pointer may call the lambda with any arguments.
            let is_converted = function.kind() == CXCursor_ConversionFunction;
            let bodies = bodies_of(class).into_iter().filter(|_| is_converted);
            let handed_out =
                bodies.map(|it| made(ExprKind::Function(self.callee(it)), Type::Pointer, span)).collect();
            out.push(
                not_understood("this lambda's captures or conversion", handed_out, Type::Void, span)
                    .statement(),
            );
        }
        closure.enclosing
    }

    pub(super) fn lambda(&mut self, node: &Node<'u>) -> Expr {
        let Some(class) = node.ty().declaration() else { return self.unknown("a lambda", node) };
        if self.frame.is_of_a_library {
            return self.library_lambda(node, class);
        }
        self.skip_pragmas_in(node.span);
        let mut closure = Closure {
            enclosing: self.frame.function,
            this: self.frame.this.clone(),
            captures: self.frame.captures.clone(),
            understood: self.expansions == 0,
        };
        let mut stmts = Vec::new();
        for Capture { variable, is_a_copy, value, .. } in captures(node.cursor) {
            match (variable.filter(|it| it.kind() != CXCursor_UnexposedDecl), value) {
                (Some(made), _)
                    if made.parent().is_some_and(|it| it.parent() == Some(class))
                        || self.is_made_by(made, node) =>
                {
                    let declaration = self.sources.tree_at(made, node.span);
                    self.declare(&declaration, node.span, &mut stmts);
                    let id = self.variable(made);
                    (self.described(id).hidden, self.described(id).scope) = (true, None);
                }
                (Some(used), Some(value)) if is_a_copy => {
                    let copy = self.capture_by_value(used, value, node.span, &mut stmts);
                    closure.captures.insert(self.variable(used), copy);
                }
                _ => closure.understood &= !is_a_copy,
            }
        }
        self.closures.insert(class, closure);
        self.patterns.extend(call_operators(class).filter(|&it| !is_function(it)));
        bodies_of(class).into_iter().for_each(|it| _ = self.symbol(it));
        sequence(stmts, unspecified(Vec::new(), object_type(node.ty()), node.span))
    }

    /// A capture such as `x = 1` declares its variable.
    fn is_made_by(&mut self, variable: Cursor<'u>, lambda: &Node<'u>) -> bool {
        !self.variable_ids.contains_key(&variable.canonical())
            && lambda.span.contains(self.sources.span(variable))
    }

    fn capture_by_value(
        &mut self,
        variable: Cursor<'u>,
        value: Cursor<'u>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) -> VarId {
        let (ty, source) = (variable.ty().without_reference(), self.sources.tree_at(value, span));
        let ty = if source.ty().is_like(ty) || !ty.is_array() { ty } else { source.ty() };
        let (copy, place) = self.hidden(&variable.name(), object_type(ty), span);
        self.described(copy).type_name = ty.spelling();
        self.described(copy).makeup = super::holdings::makeup(ty);
        self.described(copy).class = super::types::class(ty);
        self.described(copy).trivial = super::classes::is_trivial(ty);
        out.push(stmt(StmtKind::Declare(copy, self.initialize(place.clone(), ty, &source)), span));
        out.extend(self.destroy(place, ty).into_iter().map(|call| stmt(StmtKind::Deferred(call), span)));
        copy
    }

    /// A library's closure is an object like any other.
    fn library_lambda(&mut self, node: &Node<'u>, class: Cursor<'u>) -> Expr {
        self.library.lambdas.insert(class, node.cursor);
        let (declaration, place) = self.new_hidden_object(node.ty(), node.span, |this, closure| {
            let fill = |Capture { field, value, .. }: Capture<'u>| match value.map(Node::bare) {
                Some(value) => {
                    this.initialize(layout::field_place(closure.clone(), field), field.ty(), &value)
                }
                None => vec![this.unknown("a capture", node)],
            };
            captures(node.cursor).into_iter().flat_map(fill).collect()
        });
        sequence(vec![declaration], place.loaded())
    }

    /// If the function is a library's lambda, lets the names of its captures stand for its fields. Gives a barrier if
    /// those are not known.
    pub(super) fn enter_library_closure(&mut self, function: Cursor<'u>) -> Option<Stmt> {
        let class = closure_of(function).filter(|_| function.name() == "operator()")?;
        let (this, ty) = self.frame.this.take()?;
        let Some(&lambda) = self.library.lambdas.get(&class) else {
            let unknown = not_understood("a lambda's captures", Vec::new(), Type::Void, this.span);
            return (!ty.fields().is_empty()).then(|| unknown.statement());
        };
        for Capture { variable, field, is_a_copy, .. } in captures(lambda) {
            let place = layout::field_place(this.clone().pointee(object_type(ty)), field);
            match variable {
                Some(variable) => {
                    _ = self.frame.members.insert(variable, layout::referred(place, field.ty()))
                }
                None if is_a_copy => self.frame.this = Some((place.address(), field.ty())),
                None => self.frame.this = field.ty().pointee().map(|class| (place.loaded(), class)),
            }
        }
        None
    }
}
