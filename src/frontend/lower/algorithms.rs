//! The standard algorithms that visit each element of a contiguous range once, as loops of the program. The body is the
//! library's own statement, so it has the conversions and the overload that the compiler chose.

use super::build::{self, binary, int, made, sequence, stmt};
use super::call_parts::{Call, named_function};
use super::{Lowering, classes, holdings, members, names, standard, types};
use crate::frontend::clang::{Cursor, Relation, Trait, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{
    Algorithm, AlgorithmName, Argument, BinaryOp, Class, Expr, ExprKind, Loop, LoopKind, Span, Stmt,
    StmtKind, TOTAL, Type,
};
use clang_sys::*;
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    First,
    Last,
    Second,
    Output,
    Initial,
    Operation,
}

fn roles(name: AlgorithmName, arguments: usize) -> Option<&'static [Role]> {
    use {AlgorithmName::*, Role::*};
    Some(match (name, arguments) {
        (ForEach | Generate, 3) => &[First, Last, Operation],
        (Transform, 4) => &[First, Last, Output, Operation],
        (Transform, 5) => &[First, Last, Second, Output, Operation],
        (Accumulate, 3) => &[First, Last, Initial],
        (Accumulate, 4) => &[First, Last, Initial, Operation],
        (InnerProduct, 4) => &[First, Last, Second, Initial],
        _ => return None,
    })
}

/// The one expression that the definition's one loop repeats.
fn repeated_expression(definition: Cursor<'_>) -> Option<Cursor<'_>> {
    let statements = definition.children().pop()?.children().into_iter();
    let body = statements.filter(|it| it.kind() == CXCursor_ForStmt).exactly_one().ok()?.children().pop()?;
    let only = if body.is_expression() { body } else { body.children().into_iter().exactly_one().ok()? };
    only.is_expression().then_some(only)
}

fn without_elided_copies<'n, 'u>(argument: &'n Node<'u>) -> &'n Node<'u> {
    let node = argument.stripped();
    let is_the_same = node.cursor.has(Trait::Elidable) || node.kind == CXCursor_CXXFunctionalCastExpr;
    node.last_operand()
        .filter(|it| is_the_same && it.ty().is_like(node.ty()))
        .map_or(node, without_elided_copies)
}

/// A patch keeps each argument in a variable, which would outlive a temporary that it points into.
fn has_a_temporary(node: &Node<'_>) -> bool {
    let is_one = |part: &Node<'_>| {
        part.cursor.is_expression()
            && part.ty().is_record()
            && !types::object_type(part.ty()).is_scalar()
            && !part.cursor.has(Trait::RefersToAnObject)
    };
    node.children.iter().filter(|it| !it.cursor.is_statement()).any(|it| is_one(it) || has_a_temporary(it))
}

fn fits(role: Role, ty: Ty<'_>) -> bool {
    match role {
        Role::Operation => ty.is_record() || ty.pointee().is_some_and(Ty::is_function),
        Role::Initial => {
            types::class(ty) == Class::Number || matches!(types::object_type(ty), Type::Complex { .. })
        }
        _ => matches!(types::class(ty), Class::Pointer | Class::Iterator { .. }),
    }
}

/// Within the lambda that a patch puts around a value, `__func__` is another, and a binding has to be captured.
fn minds_a_lambda(argument: &Node<'_>) -> bool {
    let is_a_binding = |it: &Cursor<'_>| {
        it.kind() == CXCursor_DeclRefExpr
            && it.referenced().is_some_and(|it| it.kind() == CXCursor_UnexposedDecl)
    };
    let parts = [vec![argument.cursor], argument.cursor.descendants()].concat();
    parts.iter().any(|it| is_a_binding(it) || it.kind() == CXCursor_StringLiteral)
}

/// Whether the statement that a patch writes calls the same functions as the library's own.
fn resolves_alike(name: AlgorithmName, parameters: &[(Role, Ty<'_>)], statement: Cursor<'_>) -> bool {
    let operation = parameters.iter().find(|(role, _)| *role == Role::Operation).map(|(_, ty)| *ty);
    let is_a_number = |ty: Ty<'_>| fits(Role::Initial, ty);
    match (name, operation) {
        // The user's scope may have more operators for any other type.
        (_, None) => parameters.iter().all(|&(_, ty)| {
            let pointer = if ty.is_record() { ty.template_arguments().first().copied() } else { Some(ty) };
            is_a_number(ty) || pointer.and_then(Ty::pointee).is_some_and(is_a_number)
        }),
        // It returns its operation, by a move.
        (AlgorithmName::ForEach, Some(ty)) => {
            let exact = holdings::of(ty).exact;
            exact.moved && exact.copied
        }
        // Since C++20 it passes its total as an rvalue.
        (AlgorithmName::Accumulate, Some(ty)) if names::library_name(ty).is_none() => {
            let called = statement.descendants().into_iter().filter_map(Cursor::referenced);
            let signatures =
                called.filter(|it| it.name() == "operator()").map(Cursor::ty).chain(ty.pointee());
            let overloads = members::all_members(ty).iter().filter(|it| it.name() == "operator()").count();
            (overloads == 1 || !ty.is_record())
                && signatures.flat_map(Ty::parameters).all(|it| it.kind() != CXType_RValueReference)
        }
        _ => true,
    }
}

impl<'u> Lowering<'u> {
    /// For an expression that is a statement of its own.
    pub(super) fn algorithm_statement(&mut self, node: &Node<'u>) -> Option<Stmt> {
        let text = self.frame.is_in_a_plain_statement.then(|| self.sources.text(node.span.file))?;
        let is_terminated = text.word_before(node.statement.end) == b";";
        let (looped, _) = self.algorithm(node.stripped(), is_terminated.then_some(node.statement)?, false)?;
        Some(looped)
    }

    pub(super) fn algorithm_value(&mut self, call: &Node<'u>) -> Option<Expr> {
        let (looped, total) = self.algorithm(call, call.span, true)?;
        Some(Expr { span: call.span, ..sequence(vec![looped], total?.loaded()) })
    }

    /// It gives `None` only before it has lowered any operand.
    fn algorithm(&mut self, node: &Node<'u>, span: Span, has_a_value: bool) -> Option<(Stmt, Option<Expr>)> {
        let is_free = self.frame.is_in_a_plain_statement && self.expansions == 0 && self.has_lambdas;
        let function =
            named_function(node).filter(|_| is_free && node.kind == CXCursor_CallExpr && node.verbatim)?;
        let name = AlgorithmName::ALL.into_iter().find(|it| it.text() == function.name())?;
        let (call, definition) = (Call::new(node, function), function.definition()?);
        let roles =
            roles(name, call.arguments.len()).filter(|it| it.contains(&Role::Initial) == has_a_value)?;
        let parts = roles.iter().copied().zip(definition.arguments()).zip(call.arguments).collect_vec();
        let is_plain = |&((role, parameter), argument): &((Role, Cursor<'u>), &Node<'u>)| {
            fits(role, parameter.ty())
                && argument.verbatim
                && !has_a_temporary(without_elided_copies(argument))
                && !(has_a_value && minds_a_lambda(argument))
        };
        let is_the_standard_one = standard::is_standard(function)
            && names::qualified_name(function) == format!("std::{}", name.text());
        if !is_the_standard_one || !self.has_deduced_types(node, name) || !parts.iter().all(is_plain) {
            return None;
        }
        let parameters = parts.iter().map(|((role, parameter), _)| (*role, parameter.ty())).collect_vec();
        let statement =
            repeated_expression(definition).filter(|&it| resolves_alike(name, &parameters, it))?;
        let argument = |wanted: Role| parts.iter().find(|((role, _), _)| *role == wanted).map(|(_, it)| *it);
        let text = |role: Role| argument(role).map(|it| -> Argument { [it.span.start, it.span.end] });
        let lambda =
            argument(Role::Operation).map(without_elided_copies).filter(|it| it.kind == CXCursor_LambdaExpr);
        let copies_nothing = |lambda: &&Node<'u>| {
            let captures = lambda.cursor.numbered(Relation::Captures).into_iter().tuples();
            let is_declared_there = |it: Cursor<'u>| {
                it.location().in_file().is_some_and(|(_, at)| lambda.span.range().contains(&(at as usize)))
            };
            captures.into_iter().all(|((variable, _), (_, copies), _)| {
                copies == 0 && !variable.is_some_and(is_declared_there)
            })
        };
        let made_each_time = lambda.filter(copies_nothing).filter(|_| !has_a_value);
        let is_named = argument(Role::Operation).is_some_and(|it| self.named_functor(it).is_some());
        let algorithm = Algorithm {
            name,
            first: text(Role::First)?,
            last: text(Role::Last)?,
            second: text(Role::Second),
            output: text(Role::Output),
            initial: text(Role::Initial),
            operation: text(Role::Operation),
            is_made_each_time: made_each_time.is_some() || is_named,
        };
        // The header and the body have no text, so each gets a place that holds nothing else.
        let head = Span { end: node.span.start + 1, ..node.span };
        let inside = made_each_time.map_or(Span { start: node.span.end - 1, ..node.span }, |it| it.span);
        let (declaration, index) = self.store_hidden("index", int(0, Type::INDEX, head));
        let (mut init, mut body, mut ends, mut total) = (vec![declaration], Vec::new(), Vec::new(), None);
        let mut places = Vec::new();
        for &((role, parameter), argument) in &parts {
            let place = match role {
                Role::Operation if algorithm.is_made_each_time => {
                    self.operation(parameter.ty(), argument, &mut body)
                }
                Role::Operation => self.operation(parameter.ty(), argument, &mut init),
                _ => {
                    let value = self.value(argument);
                    let (declaration, place) =
                        self.store_hidden(if role == Role::Initial { TOTAL } else { "start" }, value);
                    init.push(declaration);
                    place
                }
            };
            ends.extend(matches!(role, Role::First | Role::Last).then(|| place.clone().loaded()));
            let place = match role {
                Role::First | Role::Second | Role::Output => {
                    let element =
                        place.loaded().offset(index.clone().loaded(), self.stride_of(parameter.ty()));
                    let (declaration, place) =
                        self.store_hidden("element", super::expr::moved_to(element, inside));
                    body.push(declaration);
                    place
                }
                Role::Initial => {
                    self.described(place.as_variable()?).class = types::class(parameter.ty());
                    total.insert(place).clone()
                }
                Role::Last | Role::Operation => place,
            };
            places.push((parameter, super::expr::moved_to(place, inside)));
        }
        let outer = std::mem::replace(&mut self.frame.members, places.into_iter().collect());
        body.push(self.expand(statement, inside, |this, it| this.discarded(it))?.statement());
        self.frame.members = outer;
        let (right, left) =
            ends.into_iter().map(|it| Box::new(super::expr::moved_to(it, head))).collect_tuple()?;
        let stride = self.stride_of(definition.arguments().first()?.ty());
        let count = made(ExprKind::Distance { left, right, stride }, Type::INDEX, head);
        let looped = Loop {
            kind: LoopKind::Algorithm(algorithm),
            span,
            verbatim: true,
            init: Some(stmt(StmtKind::Block(init), node.span)),
            condition: Some(binary(BinaryOp::Lt, index.clone().loaded(), count, Type::Bool)),
            step: Some(build::increment(index)),
            body: stmt(StmtKind::Block(body), inside),
        };
        Some((stmt(StmtKind::Loop(looped.into()), span), total))
    }

    /// The call is written out in the file, and its name has no template arguments.
    fn has_deduced_types(&self, call: &Node<'u>, name: AlgorithmName) -> bool {
        let text = self.sources.text(call.span.file);
        let Some(callee) = call.children.first().map(|it| it.span) else { return false };
        text.word_before(callee.end) == name.text().as_bytes()
            && text.word_from(callee.end) == b"("
            && [call.span.start, callee.end - 1, call.span.end - 1]
                .into_iter()
                .all(|at| !text.is_in_invocation(at))
    }

    /// The algorithm's own copy of its function or function object.
    fn operation(&mut self, ty: Ty<'u>, argument: &Node<'u>, out: &mut Vec<Stmt>) -> Expr {
        if let Some(function) = self.named_functor(argument) {
            return function;
        }
        let span = argument.span;
        let (declaration, place) =
            self.new_hidden_object(ty, span, |this, at| this.initialize(at, ty, argument));
        out.push(declaration);
        if classes::destruction_matters(ty) {
            out.extend(
                self.destroy(place.clone(), ty).into_iter().map(|call| stmt(StmtKind::Deferred(call), span)),
            );
        }
        place
    }
}
