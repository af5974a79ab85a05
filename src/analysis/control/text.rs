//! The parts of a header as they are written.

use super::FROM_A_MACRO;
use crate::analysis::region::Region;
use crate::analysis::symbolic::Phase;
use crate::analysis::syntax;
use crate::analysis::text::operand;
use crate::ir::{BinaryOp, Expr, ExprKind, Node, Span, Stmt, StmtKind, VarId};

/// OpenMP takes only `i = start`, and may read the start from a thread's copies.
pub fn is_plain_start(region: &Region, index: &str, start: &Expr) -> bool {
    let before = region
        .source
        .init
        .as_ref()
        .and_then(|init| region.program.text(Span { end: start.span.start, ..init.span }));
    let assigned = before
        .and_then(|text| text.trim_end_matches(|c: char| c == '(' || c.is_whitespace()).strip_suffix('='));
    let mut written =
        region.trace.accesses.iter().filter(|access| access.write && access.phase != Phase::Init);
    assigned.is_some_and(|target| target.trim_end().ends_with(index) && !target.starts_with('('))
        && follows_parenthesis(region)
        && !written.any(|write| {
            region
                .trace
                .variable(write.location.base)
                .is_some_and(|it| syntax::mentions(Node::Expr(start), it))
        })
}

/// The init is not in parentheses of its own.
fn follows_parenthesis(region: &Region) -> bool {
    let init = region.source.init.as_ref();
    let before =
        init.and_then(|init| region.program.text(Span { end: init.span.start, ..region.source.span }));
    before.is_some_and(|text| text.matches('(').count() <= 1)
}

/// A name in lower case may be a macro too.
pub fn operand_of(expr: &Expr, text: &str) -> String {
    let named = matches!(
        expr.without_casts().kind,
        ExprKind::Load(_) | ExprKind::Container(..) | ExprKind::Call { .. }
    );
    if named || text.parse::<u64>().is_ok() { operand(text) } else { format!("({text})") }
}

/// The `c` of `i += c`, `i -= c`, `i++` or `i = i + c`.
pub fn step_amount(step: &Expr, index: VarId) -> Option<&Expr> {
    let amount = match &step.kind {
        ExprKind::Update { op: BinaryOp::Add | BinaryOp::Sub, value, .. } => value,
        ExprKind::Assign { value, .. } => match &value.kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, own, amount)
            | ExprKind::Offset { pointer: own, index: amount, .. }
                if syntax::is_value_of(own, index) =>
            {
                amount
            }
            ExprKind::Binary(BinaryOp::Add, amount, own) if syntax::is_value_of(own, index) => amount,
            _ => return None,
        },
        _ => return None,
    };
    amount.ty.is_integer().then_some(amount)
}

/// The `a` of an init that is just `i = a` or `T i = a`.
pub fn sole_start(init: &Stmt, index: VarId) -> Option<&Expr> {
    let assignment = match &syntax::flattened(init).as_slice() {
        [Stmt { kind: StmtKind::Expr(assignment), .. }] => assignment,
        [Stmt { kind: StmtKind::Declare(_, initializers), .. }] if initializers.len() == 1 => {
            &initializers[0]
        }
        _ => return None,
    };
    match &assignment.kind {
        ExprKind::Assign { target, value } if target.as_variable() == Some(index) => Some(value),
        _ => None,
    }
}

pub fn text(region: &Region, expr: &Expr) -> Option<String> {
    region
        .program
        .text(expr.span)
        .filter(|text| expr.verbatim && !text.contains('#') && !text.contains("//"))
        .map(str::to_owned)
}

pub fn unparenthesised(text: &str) -> String {
    let inner = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'))
        .filter(|inner| !inner.contains(['(', ')']));
    inner.unwrap_or(text).to_owned()
}

pub fn init_statement(region: &Region) -> Result<Option<String>, &'static str> {
    let written = |init: &Stmt| {
        Ok(format!(
            "{};",
            region.program.text(init.span).ok_or(FROM_A_MACRO)?.trim_end().trim_end_matches(';')
        ))
    };
    region.source.init.as_ref().map(written).transpose()
}

/// GCC takes neither parentheses around a test nor a cast of the index.
pub fn is_plain(region: &Region, condition: &Expr, index: &str) -> bool {
    let ExprKind::Binary(_, left, right) = &condition.without_casts().kind else { return false };
    let is_index = |side: &Expr| {
        region.program.text(side.span) == Some(index)
            && (side.span.start == condition.span.start || side.span.end == condition.span.end)
    };
    condition.verbatim && follows_semicolon(region, condition.span) && (is_index(left) || is_index(right))
}

pub fn follows_semicolon(region: &Region, span: Span) -> bool {
    let bytes = &region.program[span.file].bytes;
    let mut before = bytes.get(..span.start as usize).unwrap_or_default().trim_ascii_end();
    while let Some(continued) = before.strip_suffix(b"\\") {
        before = continued.trim_ascii_end();
    }
    before.ends_with(b";") && bytes.get(span.start as usize) != Some(&b'(')
}
