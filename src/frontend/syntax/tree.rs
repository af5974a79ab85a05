//! Clang's tree for one declaration, with each node's span and whether that text is exactly the node.
//!
//! Each edge of a span is judged by itself. An edge on a token of the file is exact. An edge on a macro
//! invocation is exact when the rest of the expansion cannot belong to another node: the token beside
//! it is the parent's own punctuation, or the parent ends there too and its edge is exact.

use super::{NOWHERE, Sources, Text};
use crate::frontend::clang::{Cursor, Trait, Ty};
use crate::ir::Span;
use clang_sys::*;

/// Deeper trees are cut off, which bounds the recursion of every later phase.
const DEPTH_LIMIT: u32 = 600 * LEVEL;
/// What a level of nesting adds to the depth. A further label or `else if` adds 1: it is no nesting to its
/// reader, but the tree has it as a child of the one before.
const LEVEL: u32 = 16;

pub struct Node<'u> {
    pub cursor: Cursor<'u>,
    pub kind: CXCursorKind,
    /// Without a closing `;`. A variable's starts at its name.
    pub span: Span,
    /// The span that it has as a statement: whole macro invocations, and the closing `;`.
    pub statement: Span,
    /// The span's text is exactly this node.
    pub verbatim: bool,
    /// A call written as an operator. Its children are the operands alone.
    pub operator_call: bool,
    /// It has no place of its own in the source, like a default argument.
    pub placeless: bool,
    pub children: Vec<Node<'u>>,
}

#[derive(Clone, Copy)]
struct Edges {
    left: bool,
    right: bool,
}

impl<'u> Sources<'u> {
    pub fn tree(&mut self, cursor: Cursor<'u>) -> Node<'u> {
        let mut root = self.node(cursor, NOWHERE, 0);
        let edges = written_edges(self.text(root.span.file), root.span);
        self.judge(&mut root, edges);
        root
    }

    /// The tree of code that runs at `span` but is written elsewhere, or nowhere.
    pub fn tree_at(&mut self, cursor: Cursor<'u>, span: Span) -> Node<'u> {
        let mut root = self.node(cursor, span, 0);
        root.relocate(span);
        root
    }

    fn node(&mut self, cursor: Cursor<'u>, parent: Span, depth: u32) -> Node<'u> {
        let mut kind = cursor.kind();
        let mut children = if self.cpp { children_in_cpp(cursor) } else { cursor.children() };
        // An attribute or a loop hint wraps its statement.
        if let (CXCursor_UnexposedStmt, &[inner]) = (kind, children.as_slice()) {
            return self.node(inner, parent, depth);
        }
        let (start, end) = cursor.extent();
        let own = self.span_between(if kind == CXCursor_VarDecl { cursor.location() } else { start }, end);
        let own = own.filter(|_| kind != CXCursor_UnexposedExpr || !cursor.has(Trait::Borrowed));
        let span = own.unwrap_or(parent);
        let mut operator_call = kind == CXCursor_CallExpr && remove_operator_name(cursor, &mut children);
        if depth >= DEPTH_LIMIT && !children.is_empty() {
            // A barrier can stand for an expression, but not for the jumps and labels of a statement.
            if !cursor.is_expression() || cursor.descendants().into_iter().any(Cursor::is_statement) {
                self.too_deep.get_or_insert(span);
            }
            (kind, operator_call) = (Node::TOO_DEEP, false);
            children.clear();
        }
        children.retain(|child| is_wanted(*child));
        let link = next_in_chain(kind, &children);
        let deeper = |at| depth + if Some(at) == link { 1 } else { LEVEL };
        let children =
            children.into_iter().enumerate().map(|(at, it)| self.node(it, span, deeper(at))).collect();
        let placeless = own.is_none();
        let mut node =
            Node { cursor, kind, span, statement: span, verbatim: false, operator_call, placeless, children };
        node.statement = statement_span(self.text(span.file), &node);
        node
    }

    fn judge(&self, node: &mut Node<'u>, edges: Edges) {
        let text = self.text(node.span.file);
        // Clang's rewriting of `a != b` into `!(a == b)` gives a node that does not cover its child.
        let spills = node.children.iter().any(|child| child.is_code() && !node.span.contains(child.span));
        let rewritten = spills && node.kind == CXCursor_UnaryOperator;
        let made_up = node.placeless
            || node.span.start == node.span.end
            || node.kind == CXCursor_CXXThisExpr && text.word_from(node.span.start) != b"this";
        let whole = !node.cursor.is_expression() || !spills && !text.has_directive(node.span);
        node.verbatim = edges.left && edges.right && whole && !made_up;
        let all_edges = edges_of_children(text, node, edges);
        for (child, edges) in node.children.iter_mut().zip(all_edges) {
            self.judge(child, edges);
            child.verbatim &= !rewritten;
        }
        node.verbatim &= !text.is_quoted(node.span);
        if let (CXCursor_CXXForRangeStmt, Some(variable)) = (node.kind, node.children.first_mut()) {
            let span = variable.span;
            variable.children.iter_mut().for_each(|part| part.relocate(span));
        }
    }
}

/// For a list, the values as the compiler sees them: converted, and one for each member.
fn children_in_cpp(cursor: Cursor<'_>) -> Vec<Cursor<'_>> {
    match cursor.kind() {
        CXCursor_InitListExpr | CXCursor_CXXParenListInitExpr => {
            cursor.parts().into_iter().skip(2).flatten().collect()
        }
        _ => cursor.children(),
    }
}

/// The position of the child that continues a run of labels or of `else if`s.
fn next_in_chain(parent: CXCursorKind, children: &[Cursor<'_>]) -> Option<usize> {
    let continues = match parent {
        CXCursor_CaseStmt | CXCursor_DefaultStmt | CXCursor_LabelStmt => true,
        CXCursor_IfStmt => children.len() > 2 && children.last()?.kind() == CXCursor_IfStmt,
        _ => false,
    };
    children.len().checked_sub(1).filter(|_| continues)
}

fn is_wanted(cursor: Cursor<'_>) -> bool {
    !matches!(cursor.kind(), CXCursor_NamespaceRef | CXCursor_TemplateRef)
}

/// libclang lists the function of an overloaded operator after its first operand.
fn remove_operator_name<'u>(call: Cursor<'u>, children: &mut Vec<Cursor<'u>>) -> bool {
    let arguments = call.arguments();
    let is_operator = children.len() == arguments.len() + 1
        && children
            .first()
            .zip(arguments.first())
            .is_some_and(|(child, first)| child.is_same_expression(*first));
    if is_operator {
        children.remove(1);
    }
    is_operator
}

fn statement_span(text: &Text<'_>, node: &Node<'_>) -> Span {
    let mut span = text.lifted(node.span, None);
    if node.takes_semicolon()
        && let Some(next) = text.token_from(span.end).filter(|next| text.word(next) == b";")
    {
        span.end = next.end;
    }
    span
}

fn written_edges(text: &Text<'_>, span: Span) -> Edges {
    Edges { left: text.invocation_at(span.start).is_none(), right: !text.invocation_ends_at(span.end) }
}

fn edges_of_children(text: &Text<'_>, parent: &Node<'_>, outer: Edges) -> Vec<Edges> {
    let context = text.context(parent.span);
    let is_here = |child: &Node<'_>| child.is_code() && child.span.file == parent.span.file;
    let spans: Vec<_> =
        parent.children.iter().map(|c| is_here(c).then(|| text.lifted(c.span, context))).collect();
    let mut later_starts = vec![u32::MAX; spans.len() + 1];
    for (index, span) in spans.iter().enumerate().rev() {
        later_starts[index] = later_starts[index + 1].min(span.map_or(u32::MAX, |span| span.start));
    }
    let mut earlier_end = 0;
    let judge = |(index, child): (usize, &Node<'_>)| {
        let room = (earlier_end, later_starts[index + 1]);
        earlier_end = earlier_end.max(spans[index].map_or(0, |span| span.end));
        if spans[index].is_none() {
            return Edges { left: false, right: false };
        }
        let written = written_edges(text, child.span);
        let own_context = text.context(child.span);
        if own_context.is_some() && (own_context != context || !parent.verbatim) {
            let exact = written.left && written.right && is_one_use_of_argument(text, child);
            return Edges { left: exact, right: exact };
        }
        let trusted = own_context == context;
        Edges {
            left: written.left || trusted && is_left_exact(text, parent, outer, child, room.0),
            right: written.right || trusted && is_right_exact(text, parent, outer, child, room.1),
        }
    };
    parent.children.iter().enumerate().map(judge).collect()
}

fn is_left_exact(
    text: &Text<'_>,
    parent: &Node<'_>,
    outer: Edges,
    child: &Node<'_>,
    earlier_end: u32,
) -> bool {
    if child.span.start <= parent.span.start {
        return outer.left && child.cursor.extent().0 == parent.cursor.extent().0;
    }
    if parent.kind == CXCursor_CompoundStmt {
        return earlier_end <= child.span.start;
    }
    text.token_before(child.span.start)
        .is_some_and(|token| earlier_end <= token.start && !text.invocation_ends_at(token.end))
}

fn is_right_exact(
    text: &Text<'_>,
    parent: &Node<'_>,
    outer: Edges,
    child: &Node<'_>,
    later_start: u32,
) -> bool {
    let Some(next) = text.token_from(child.span.end) else { return false };
    if later_start < child.span.end {
        return false;
    }
    let punctuated = next.end <= later_start && text.invocation_at(next.start).is_none();
    let semicolon = text.word(&next) == b";";
    if child.span.end >= parent.span.end {
        // An expression that ends a statement: the macro might hold the `;` as well.
        let closed = semicolon || !child.cursor.is_expression() || !parent.cursor.is_statement();
        return outer.right && closed && parent.ends_with(child);
    }
    match parent.kind {
        CXCursor_CompoundStmt if child.cursor.is_expression() => punctuated && semicolon,
        CXCursor_CompoundStmt => punctuated || !semicolon || !child.takes_semicolon(),
        _ => punctuated,
    }
}

/// Whether a node within a macro's argument comes from one use of it, unlike the product in `x * x`.
fn is_one_use_of_argument(text: &Text<'_>, node: &Node<'_>) -> bool {
    if text.invocation_at(node.span.start).is_some_and(|whole| whole.end == node.span.end) {
        return true;
    }
    let context = text.context(node.span);
    let mut earlier_end = node.span.start;
    node.children.iter().filter(|child| child.is_code()).all(|child| {
        let span = text.lifted(child.span, context);
        let in_order = node.span.contains(span) && earlier_end <= span.start;
        earlier_end = span.end;
        in_order && (span != child.span || is_one_use_of_argument(text, child))
    })
}

impl<'u> Node<'u> {
    /// The kind of a node whose children were left out because of their depth.
    pub const TOO_DEEP: CXCursorKind = CXCursor_NotImplemented;

    /// The tree of a library's code, whose text is never read.
    pub fn bare(cursor: Cursor<'u>) -> Self {
        let (kind, mut children) = (cursor.kind(), children_in_cpp(cursor));
        if let (CXCursor_UnexposedStmt, &[inner]) = (kind, children.as_slice()) {
            return Self::bare(inner);
        }
        let operator_call = kind == CXCursor_CallExpr && remove_operator_name(cursor, &mut children);
        // The template arguments of a name are large, and never run.
        children.retain(|&child| kind != CXCursor_DeclRefExpr && is_wanted(child));
        let placeless = kind == CXCursor_UnexposedExpr && cursor.has(Trait::Borrowed);
        let (span, children) = (NOWHERE, children.into_iter().map(Self::bare).collect());
        Self { cursor, kind, span, statement: span, verbatim: false, operator_call, placeless, children }
    }

    pub fn ty(&self) -> Ty<'u> {
        self.cursor.ty()
    }

    /// The children that are expressions.
    pub fn operands(&self) -> Vec<&Node<'u>> {
        self.children.iter().filter(|child| child.cursor.is_expression()).collect()
    }

    pub fn last_operand(&self) -> Option<&Node<'u>> {
        self.children.iter().rfind(|child| child.cursor.is_expression())
    }

    /// The operand of an implicit conversion, or of a node that only marks a temporary or a full
    /// expression. libclang gives these, and some very different things, no kind of their own.
    pub fn implicit_operand(&self) -> Option<&Node<'u>> {
        let (CXCursor_UnexposedExpr, [operand]) = (self.kind, self.children.as_slice()) else { return None };
        let only_wraps = || {
            self.cursor.has(Trait::Implicit)
                || self.cursor.extent() == operand.cursor.extent() && !self.cursor.has(Trait::CopiesAnArray)
        };
        (operand.cursor.is_expression() && only_wraps()).then_some(operand)
    }

    /// Whether it stands for what is not written: a default argument, or the zeroes of `T()`.
    pub fn is_absent(&self) -> bool {
        self.kind == CXCursor_UnexposedExpr && self.placeless && self.children.is_empty()
    }

    /// The node under any parentheses and implicit conversions.
    pub fn stripped(&self) -> &Node<'u> {
        let parenthesized = self.children.first().filter(|_| self.kind == CXCursor_ParenExpr);
        parenthesized.or_else(|| self.implicit_operand()).map_or(self, Node::stripped)
    }

    pub fn walk<'n>(&'n self, visit: &mut impl FnMut(&'n Node<'u>)) {
        visit(self);
        self.children.iter().for_each(|child| child.walk(visit));
    }

    fn is_code(&self) -> bool {
        !self.placeless
            && (self.cursor.is_expression() || self.cursor.is_statement() || self.kind == CXCursor_VarDecl)
    }

    /// Whether, as a statement, it is followed by a `;` that libclang leaves out of its extent.
    fn takes_semicolon(&self) -> bool {
        match self.kind {
            CXCursor_CompoundStmt | CXCursor_NullStmt | CXCursor_DeclStmt | CXCursor_CXXTryStmt => false,
            _ if self.ends_with_statement() => self.children.last().is_some_and(Node::takes_semicolon),
            _ => self.cursor.is_statement() || self.cursor.is_expression(),
        }
    }

    fn ends_with_statement(&self) -> bool {
        matches!(
            self.kind,
            CXCursor_IfStmt
                | CXCursor_ForStmt
                | CXCursor_CXXForRangeStmt
                | CXCursor_WhileStmt
                | CXCursor_SwitchStmt
                | CXCursor_LabelStmt
                | CXCursor_CaseStmt
                | CXCursor_DefaultStmt
        )
    }

    /// Whether its last token is that of `child`, given that their spans end together.
    fn ends_with(&self, child: &Node<'u>) -> bool {
        match self.kind {
            CXCursor_BinaryOperator
            | CXCursor_CompoundAssignOperator
            | CXCursor_ConditionalOperator
            | CXCursor_CStyleCastExpr
            | CXCursor_ReturnStmt
            | CXCursor_VarDecl => true,
            CXCursor_UnaryOperator => self.cursor.extent().0 != child.cursor.extent().0,
            CXCursor_UnexposedExpr => self.implicit_operand().is_some(),
            CXCursor_CallExpr => {
                self.operator_call && {
                    let name = self.cursor.name();
                    !name.ends_with([')', ']']) && !name.ends_with("++") && !name.ends_with("--")
                }
            }
            _ => self.ends_with_statement(),
        }
    }

    pub fn relocate(&mut self, span: Span) {
        (self.span, self.statement, self.verbatim) = (span, span, false);
        self.children.iter_mut().for_each(|child| child.relocate(span));
    }
}
