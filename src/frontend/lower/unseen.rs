//! Code that may run though the IR does not have it: a coroutine, and the members of a template that only the
//! end of a scope or a library calls. Its text tells what it may do to its thread, and whether it catches.

use super::build::{int, made, unspecified};
use super::{Lowering, classes, functions, handlers, is_function, members, names, standard};
use crate::frontend::clang::{Constant, Cursor};
use crate::frontend::syntax::{Node, waking};
use crate::ir::{Expr, ExprKind, Mark, Span, Type};
use clang_sys::*;
use itertools::Itertools;
use std::collections::HashSet;

const READS_ERRNO: [&str; 2] = ["__errno_location", "perror"];

/// A function that was not lowered.
pub struct Unlowered<'u> {
    pub tree: Node<'u>,
    /// All that its text names.
    pub names: HashSet<String>,
}

impl<'u> Lowering<'u> {
    pub(super) fn note_unseen_code(&mut self, all: Vec<Unlowered<'u>>) {
        let is_explicit =
            self.sources.user_files().any(|file| self.sources.text(file).instantiates_explicitly);
        let (mut pending, mut idle): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| is_explicit || self.runs_unseen(it.tree.cursor));
        while let Some(code) = pending.pop() {
            pending.extend(idle.extract_if(.., |it| code.names.contains(&it.tree.cursor.name())));
            self.mark_unseen(&code.tree);
            library_uses(&code.tree, &code.tree, &mut self.unit.unseen_uses);
        }
    }

    fn runs_unseen(&self, function: Cursor<'u>) -> bool {
        function.kind() == CXCursor_FriendDecl
            || classes::is_constructor_template(function)
            || functions::is_called_implicitly(function)
            || handlers::is_coroutine(function) && is_function(function)
            || self.unseen_overriders.contains(&function.name())
    }

    fn mark_unseen(&mut self, function: &Node<'u>) {
        let span = function.span;
        if !handlers::catching_ranges(function).is_empty() || may_override_the_library(function.cursor) {
            self.unit.marks.push((Mark::UnseenHandler, span));
        }
        let pragmas = self.sources.text(span.file).statement_pragmas(span);
        let directives = pragmas.iter().filter(|it| waking(&it.text).is_some());
        self.unit.marks.extend(directives.map(|it| (Mark::UnseenDirective, it.span)));
        function.walk(&mut |node| {
            if node.kind == CXCursor_AsmStmt {
                self.mark_assembly(node);
            }
        });
    }
}

/// By its name, since the base may depend on a template parameter.
fn may_override_the_library(method: Cursor<'_>) -> bool {
    let bases = method.parent().filter(|_| method.kind() == CXCursor_CXXMethod).map(members::base_specifiers);
    let bases = bases.into_iter().flatten().filter_map(|base| base.ty().declaration());
    bases
        .filter(|&base| standard::is_in_standard_header(base))
        .flat_map(members::written_members)
        .any(|it| it.name() == method.name() && handlers::is_called_in_a_try(it))
}

fn library_name(function: Cursor<'_>) -> Option<String> {
    let name = standard::is_system(function).then(|| names::qualified_name(function))?;
    Some(name.strip_prefix("__builtin_").unwrap_or(&name).to_owned())
}

/// The calls of the system's functions with their constant arguments, and the other places that name one.
fn library_uses<'u>(function: &Node<'u>, node: &Node<'u>, found: &mut Vec<Expr>) {
    let (span, mut rest) = (node.span, node.children.as_slice());
    let named = |node: &Node<'u>| {
        let used =
            node.cursor.referenced().filter(|&it| node.kind == CXCursor_DeclRefExpr && is_function(it));
        used.and_then(library_name)
    };
    if let (CXCursor_CallExpr, false, [first, arguments @ ..]) = (node.kind, node.operator_call, rest)
        && let Some(name) = named(first.stripped())
    {
        rest = arguments;
        if !READS_ERRNO.contains(&name.as_str()) || sees_older_errno(function, span) {
            let (callee, arguments) =
                (functions::unknown_callee(name), arguments.iter().map(argument).collect());
            found.push(made(ExprKind::Call { callee, arguments }, Type::Void, span));
        }
    }
    let overloads = node.cursor.overloads().into_iter().filter_map(library_name);
    for name in overloads.chain(named(node)).unique() {
        found.push(made(ExprKind::Function(functions::unknown_callee(name)), Type::Pointer, span));
    }
    rest.iter().for_each(|child| library_uses(function, child, found));
}

fn argument(node: &Node<'_>) -> Expr {
    match node.cursor.is_expression().then(|| node.cursor.evaluate()).flatten() {
        Some(Constant::Int(value)) => int(value, Type::INDEX, node.span),
        _ => unspecified(Vec::new(), Type::INDEX, node.span),
    }
}

/// The use assigns nothing, and follows no call to the C library whose result is used.
fn sees_older_errno(function: &Node<'_>, used: Span) -> bool {
    let asks_the_system = |node: &Node<'_>| {
        node.kind == CXCursor_CallExpr
            && node.span.end <= used.start
            && node.cursor.referenced().is_some_and(|it| functions::is_of_c(it) && standard::is_system(it))
    };
    let mut is_hidden = false;
    function.walk(&mut |node| {
        is_hidden |= node.kind != CXCursor_CompoundStmt && node.children.iter().any(asks_the_system)
            || node.kind == CXCursor_BinaryOperator
                && node.cursor.binary_operator() == CXBinaryOperator_Assign
                && node.children.first().is_some_and(|target| target.span == used);
    });
    !is_hidden
}
