//! What the tree of a generic lambda or a template tells, before any instantiation, of the variables and functions
//! that it uses.

use super::{Lowering, is_function, is_pattern, is_record, is_template, may_hold_state, mentions};
use crate::frontend::clang::Cursor;
use crate::frontend::syntax::Node;
use crate::ir::{GenericLambda, UnseenTemplate};
use clang_sys::*;
use itertools::Itertools;

/// The operators that change no operand. `>>` may fill its right one.
const COMPUTING: &str = "+ - * / % ^ | ~ ! < > <= >= == != <=> << && || []";

impl<'u> Lowering<'u> {
    pub(super) fn note_generic_lambda(&mut self, lambda: &Node<'u>) {
        let mut uses = Vec::new();
        for part in lambda.children.iter().filter(|part| !part.cursor.is_expression()) {
            // The tree leaves out what a capture such as `&r = n` binds.
            let made = part.cursor.referenced().filter(|_| part.kind == CXCursor_VariableRef);
            match made.filter(|&it| lambda.span.contains(self.sources.span(it))) {
                Some(capture) => find_uses(&self.sources.tree(capture), true, &mut uses),
                None => find_uses(part, true, &mut uses),
            }
        }
        // A change through a reference may be one of any variable.
        let changes_any = uses.iter().any(|&(used, changes)| {
            changes && used.ty().is_reference() && !lambda.span.contains(self.sources.span(used))
        });
        let known = |(used, changes): (Cursor<'u>, bool)| {
            let declared = self.variable_ids.get(&used.canonical())?;
            Some((*self.frame.captures.get(declared).unwrap_or(declared), changes || changes_any))
        };
        let variables = uses.into_iter().filter_map(known).unique().collect();
        let names = self.names_in(lambda);
        self.mentions.generic_lambdas.push(GenericLambda { span: lambda.span, variables, names });
    }

    pub(super) fn note_template(&mut self, tree: &Node<'u>) {
        let befriended =
            || tree.cursor.children().into_iter().rfind(|it| is_function(*it) || is_template(*it));
        let function = if tree.kind == CXCursor_FriendDecl { befriended() } else { Some(tree.cursor) };
        let Some(function) = function.filter(|_| self.cpp) else { return };
        let (mut uses, mut changes_operands) = (Vec::new(), false);
        find_uses(tree, true, &mut uses);
        tree.walk(&mut |node| changes_operands |= may_change_an_operand(node));
        let (own, shared): (Vec<_>, Vec<_>) = uses
            .into_iter()
            .filter(|&(used, _)| may_hold_state(used))
            .unique()
            .partition(|&(used, _)| is_pattern(used));
        let of_a_parameter = || {
            let first = function.children().into_iter().find(|it| it.kind() == CXCursor_ParmDecl)?;
            first.descendants().into_iter().flat_map(mentions::classes_named_by).next()
        };
        let owner = function.parent().filter(|&it| is_record(it) || is_template(it));
        let template = UnseenTemplate {
            name: mentions::plain_name(function),
            class: owner.map(mentions::plain_name).or_else(of_a_parameter),
            statics: shared
                .into_iter()
                .map(|(it, changes)| (self.variable(it), changes || it.ty().is_record()))
                .collect(),
            own_statics: own.into_iter().map(|(used, _)| used.name()).collect(),
            names: self.names_in(tree),
            changes_operands,
        };
        self.mentions.templates.push(template);
    }

    fn names_in(&self, lambda: &Node<'u>) -> Vec<String> {
        let mut names =
            lambda.cursor.descendants().into_iter().flat_map(mentions::classes_named_by).collect_vec();
        lambda.walk(&mut |node| match (node.kind, node.cursor.name()) {
            _ if node.cursor.referenced().is_some_and(is_data) => {}
            // A member of a class that is not known yet has no name in the tree.
            (CXCursor_MemberRefExpr | CXCursor_DeclRefExpr, name) if name.is_empty() => {
                names.extend(self.sources.text(node.span.file).names_in(node.span));
            }
            (CXCursor_MemberRefExpr | CXCursor_DeclRefExpr | CXCursor_OverloadedDeclRef, name) => {
                names.push(name)
            }
            _ => {}
        });
        names.into_iter().unique().collect()
    }
}

fn is_data(declaration: Cursor<'_>) -> bool {
    matches!(declaration.kind(), CXCursor_VarDecl | CXCursor_ParmDecl | CXCursor_FieldDecl)
}

/// The program's own functions do not count: they are looked at by themselves.
fn may_change_an_operand(node: &Node<'_>) -> bool {
    let is_on_a_local = || {
        let target = node.children.first().map(Node::stripped).filter(|it| it.kind == CXCursor_DeclRefExpr);
        target.and_then(|it| it.cursor.referenced()).is_some_and(|it| !it.ty().is_reference())
    };
    match node.kind {
        CXCursor_CXXDeleteExpr => true,
        CXCursor_CallExpr if node.operator_call => !operator_of(node)
            .is_some_and(|symbol| symbol != "<<" && COMPUTING.split(' ').contains(&&*symbol)),
        CXCursor_CallExpr => {
            node.cursor.referenced().is_none_or(|it| it.is_in_system_header() || !is_function(it))
        }
        _ => node.cursor.is_a_write() && !is_on_a_local(),
    }
}

/// Each use of a variable, with whether it may change it.
fn find_uses<'u>(node: &Node<'u>, may_change: bool, found: &mut Vec<(Cursor<'u>, bool)>) {
    let is_variable = |it: &Cursor<'u>| matches!(it.kind(), CXCursor_VarDecl | CXCursor_ParmDecl);
    if node.kind == CXCursor_DeclRefExpr {
        found.extend(node.cursor.referenced().filter(is_variable).map(|used| (used, may_change)));
    }
    for (at, child) in node.children.iter().enumerate() {
        let is_passed_on = matches!(node.kind, CXCursor_ParenExpr | CXCursor_ConditionalOperator);
        find_uses(child, if is_passed_on { may_change } else { !takes_only_the_value(node, at) }, found);
    }
}

/// For a scalar operand. Clang converts none while the types of the others are open.
fn takes_only_the_value(parent: &Node<'_>, at: usize) -> bool {
    match parent.kind {
        CXCursor_UnexposedExpr => parent.implicit_operand().is_some(),
        CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => match parent.cursor.binary_operator() {
            CXBinaryOperator_Shr => at == 0,
            CXBinaryOperator_Assign..=CXBinaryOperator_OrAssign => at == 1,
            operator => operator != CXBinaryOperator_Comma,
        },
        CXCursor_CallExpr if parent.operator_call => match operator_of(parent).as_deref() {
            Some(">>") => at == 0,
            Some("&") => parent.children.len() == 2,
            Some(symbol) if COMPUTING.split(' ').contains(&symbol) => true,
            Some(symbol) => symbol.ends_with('=') && at == 1,
            None => false,
        },
        CXCursor_VarDecl => !parent.ty().is_reference() && !parent.cursor.signature().contains("decltype"),
        CXCursor_ArraySubscriptExpr | CXCursor_MemberRefExpr | CXCursor_ReturnStmt => true,
        _ => false,
    }
}

fn operator_of(call: &Node<'_>) -> Option<String> {
    let function = *call.cursor.children().get(1)?;
    let mut names = std::iter::once(function).chain(function.descendants()).map(Cursor::name);
    names.find_map(|name| Some(name.strip_prefix("operator")?.to_owned()))
}
