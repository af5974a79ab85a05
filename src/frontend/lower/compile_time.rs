//! Which functions the compiler may have to run. A directive would stop it.
//!
//! Nearly every lambda is `constexpr` without saying so. Only one that says so, or that a constant
//! expression reaches, depends on it.

use super::{Lowering, classes, is_function, is_pattern};
use crate::frontend::clang::{Cursor, File, Ty};
use clang_sys::*;
use std::collections::HashSet;

/// Where a lambda is written, which is the same in every instantiation of the code around it.
type Place<'u> = (File<'u>, u32);

fn lambda_place(closure: Ty<'_>) -> Option<Place<'_>> {
    let class =
        closure.declaration().filter(|class| closure.is_record() && class.name().starts_with("(lambda"))?;
    class.location().in_file()
}

fn place_of_operator(function: Cursor<'_>) -> Option<Place<'_>> {
    lambda_place(function.parent()?.ty())
}

fn says_constexpr(declaration: Cursor<'_>) -> bool {
    let signature = declaration.signature();
    signature.split([' ', '(']).any(|word| matches!(word, "constexpr" | "consteval" | "constinit"))
}

/// Whether the value of a variable's initialiser may be needed, or given, before the program runs.
fn is_initialized_early<'u>(variable: Cursor<'u>, initializer: Cursor<'u>) -> bool {
    let ty = variable.ty();
    // Making a closure does not run it.
    let is_lambda = lambda_place(ty).is_some()
        && std::iter::successors(Some(initializer), |outer| {
            outer.children().pop().filter(|_| outer.kind() == CXCursor_UnexposedExpr)
        })
        .any(|inner| inner.kind() == CXCursor_LambdaExpr);
    // Another unit's initialiser may read it, and would no longer find it filled.
    let is_global = !variable.parent().is_some_and(is_function) && classes::copies_trivially(ty);
    let is_integer_constant =
        || ty.is_const() && super::types::object_type(ty).is_integer() && variable.evaluate().is_some();
    !is_lambda && (is_global || says_constexpr(variable) || is_integer_constant())
}

/// Whether an expression, the child at `index`, stands where the language may ask for a constant. Where it may
/// as well be an ordinary operand, it must also be one that Clang can evaluate.
fn may_need_constant<'u>(parent: Cursor<'u>, children: &[Cursor<'u>], index: usize) -> bool {
    let (is_last, evaluates) = (index + 1 == children.len(), || children[index].evaluate().is_some());
    match parent.kind() {
        CXCursor_DeclRefExpr => true,
        CXCursor_IfStmt => !children[..index].iter().any(|it| it.is_expression()) && evaluates(),
        CXCursor_CaseStmt
        | CXCursor_CStyleCastExpr
        | CXCursor_CXXStaticCastExpr..=CXCursor_CXXFunctionalCastExpr => !is_last,
        CXCursor_UnaryExpr | CXCursor_CXXNewExpr | CXCursor_MemberRefExpr | CXCursor_Constructor => {
            evaluates()
        }
        CXCursor_CallExpr => index + parent.arguments().len() < children.len() && evaluates(),
        _ => !parent.is_expression() && !parent.is_statement(),
    }
}

/// Whether all that a declaration holds counts as a constant expression. A template's instantiation need not be one.
fn is_constant_throughout(code: Cursor<'_>) -> bool {
    let is_plain_function = || {
        is_function(code)
            && !is_pattern(code)
            && code.template().is_none()
            && place_of_operator(code).is_none()
    };
    code.kind() == CXCursor_StaticAssert || is_plain_function() && says_constexpr(code)
}

/// The code elsewhere that the compiler runs for this expression.
fn run_for(expr: Cursor<'_>, early: bool) -> Option<Cursor<'_>> {
    let used =
        expr.referenced().filter(|_| matches!(expr.kind(), CXCursor_CallExpr | CXCursor_DeclRefExpr))?;
    match used.kind() {
        // libclang shows what initialises a variable template only through a use.
        CXCursor_UnexposedDecl if used.has_static_storage() => used.initializer(),
        _ if !early => None,
        // A constant pointer or object may lead to a lambda.
        CXCursor_VarDecl => used.initializer(),
        _ => used.definition().filter(|&it| is_function(it) && says_constexpr(it)),
    }
}

/// The lambdas that constant expressions in this code name or run.
fn lambdas_run_early<'u>(roots: impl Iterator<Item = Cursor<'u>>) -> HashSet<Place<'u>> {
    let (mut found, mut entered) = (HashSet::new(), HashSet::new());
    let (mut variables, mut attributes) = (Vec::new(), String::new());
    let mut pending: Vec<_> = roots.map(|root| (root, false)).collect();
    while let Some((code, early)) = pending.pop() {
        if code.is_expression() {
            found.extend(lambda_place(code.ty()).filter(|_| early));
            pending.extend(run_for(code, early).filter(|&it| entered.insert(it)).map(|it| (it, true)));
        } else if code.kind() == CXCursor_VarDecl {
            variables.extend(lambda_place(code.ty()).map(|place| (code.name(), place)));
        }
        let early = early || is_constant_throughout(code);
        let (children, initializer) = (code.children(), code.initializer());
        if children.iter().any(|it| it.kind() == CXCursor_AlignedAttr) {
            attributes += &code.signature();
        }
        for (index, &child) in children.iter().enumerate() {
            let needs_constant = || match initializer {
                Some(written) if written.is_same_expression(child) => is_initialized_early(code, child),
                _ => may_need_constant(code, &children, index),
            };
            pending.push((child, early || child.is_expression() && needs_constant()));
        }
    }
    // The operand of `alignas` shows only in the printed declaration.
    let called = variables.into_iter().filter(|(name, _)| attributes.contains(&format!("{name}(")));
    found.extend(called.map(|(_, place)| place));
    found
}

impl<'u> Lowering<'u> {
    /// A lambda's signature, as Clang prints it, has the word even where the source does not.
    pub(super) fn is_declared_constexpr(&mut self, definition: Cursor<'u>) -> bool {
        if !self.is_lambda(definition) {
            return says_constexpr(definition);
        }
        let Some(body) = definition.children().into_iter().rfind(|child| child.is_statement()) else {
            return false;
        };
        let (start, body) = (self.sources.span(definition).start, self.sources.span(body));
        let text = self.sources.text(body.file);
        let before_body =
            std::iter::successors(text.token_before(body.start), |it| text.token_before(it.start));
        // A macro there may hide the word.
        before_body.take_while(|token| token.start >= start).any(|token| {
            let follows_parameters = matches!(text.word_before(token.start), b")" | b"]" | b"mutable");
            matches!(text.word(&token), b"constexpr" | b"consteval")
                || follows_parameters && text.invocation_at(token.start).is_some()
        })
    }

    pub(super) fn mark_lambdas_run_early(&mut self, top_level: &[Cursor<'u>]) {
        let lambdas: Vec<_> = self
            .symbol_ids
            .iter()
            .filter_map(|(&function, &id)| Some((place_of_operator(function)?, id)))
            .collect();
        if lambdas.is_empty() {
            return;
        }
        let instances = self.symbol_ids.keys().filter(|it| is_function(**it) && it.template().is_some());
        let roots = top_level.iter().copied().chain(instances.filter_map(|it| it.definition()));
        let early = lambdas_run_early(roots.filter(|root| !root.is_in_system_header()));
        for (_, id) in lambdas.into_iter().filter(|(place, _)| early.contains(place)) {
            self.symbols[id.0 as usize].definition.iter_mut().for_each(|lambda| lambda.constexpr = true);
        }
    }
}
