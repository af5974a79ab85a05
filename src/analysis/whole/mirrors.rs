//! Memory that is mapped at two addresses, so that different addresses prove nothing.

use super::Threaded;
use super::Whole;
use super::calls::is_main;
use super::mentions::Mention;
use crate::ir::{Expr, ExprKind, FuncId, Node, Span, StmtKind, Type};
use itertools::Itertools;

const PROT_WRITE: i128 = 0x2;
const MAP_SHARED: i128 = 0x1;
const MAP_FIXED: i128 = 0x10 | 0x10_0000;
const MAP_ANONYMOUS: i128 = 0x20;

#[derive(Clone, Copy)]
pub(super) struct Mirror {
    call: Span,
    /// The program chooses the address, so that one pointer may reach both copies.
    is_placed: bool,
}

pub(super) fn find(whole: &Whole, mentions: &[Mention]) -> Option<Mirror> {
    let placed = placed(whole, mentions).map(|call| Mirror { call, is_placed: true });
    placed.or_else(|| repeated(whole, mentions).map(|call| Mirror { call, is_placed: false }))
}

fn constant(whole: &Whole, call: &Mention, index: usize) -> Option<i128> {
    call.range_of(whole, index).filter(|(least, most)| least == most).map(|(value, _)| value)
}

/// A call that puts shared pages at an address of the program's choice.
fn placed(whole: &Whole, mentions: &[Mention]) -> Option<Span> {
    let may_mirror = |it: &&Mention| {
        let chooses = |index| it.step.is_some() && it.argument(index).is_some() && !it.passes_null(index);
        match it.name {
            "mmap" | "mmap64" => match constant(whole, it, 3) {
                Some(flags) => {
                    flags & MAP_SHARED != 0 && flags & MAP_FIXED != 0 && flags & MAP_ANONYMOUS == 0
                }
                None => chooses(0),
            },
            "shmat" => chooses(1),
            "mremap" => it.passes_null(1),
            name => name == "remap_file_pages",
        }
    };
    mentions.iter().find(may_mirror).map(|it| it.expr.span)
}

/// A call that maps a file for writing, where that file may be mapped once more. Even a private mapping shows
/// what is written to the file.
fn repeated(whole: &Whole, mentions: &[Mention]) -> Option<Span> {
    let maps_a_file = |it: &&Mention| {
        it.is("shmat")
            || it.is("mmap mmap64") && constant(whole, it, 3).is_none_or(|flags| flags & MAP_ANONYMOUS == 0)
    };
    let mappings = mentions.iter().filter(maps_a_file).collect_vec();
    let may_have = |it: &Mention, index, bit| constant(whole, it, index).is_none_or(|bits| bits & bit != 0);
    let writer = mappings
        .iter()
        .find(|it| it.is("shmat") || may_have(it, 2, PROT_WRITE) && may_have(it, 3, MAP_SHARED))?;
    let is_alone = mappings.len() == 1
        && writer.step.is_some_and(|(function, _)| runs_once(whole, function, writer.expr));
    (!is_alone).then_some(writer.expr.span)
}

fn runs_once(whole: &Whole, function: FuncId, call: &Expr) -> bool {
    let (program, mut is_in_a_loop, mut calls) = (whole.program, false, Vec::new());
    Node::Stmt(&program[function].body).each_stmt(&mut |stmt| {
        is_in_a_loop |= matches!(stmt.kind, StmtKind::Loop(_)) && stmt.span.contains(call.span)
            || matches!(stmt.kind, StmtKind::Label(_)) && stmt.span.start < call.span.start;
    });
    for &caller in whole.calls.callers(function) {
        Node::Stmt(&program[caller].body).each_expr(&mut |expr| {
            calls.extend(whole.known_targets(expr).contains(&function).then_some((caller, expr)));
        });
    }
    !is_in_a_loop
        && !whole.calls.is_recursive(function)
        && match calls[..] {
            [] => is_main(&program[function]),
            [(caller, call)] => {
                !whole.pointers.has_unknown_callers(function) && runs_once(whole, caller, call)
            }
            _ => false,
        }
}

impl Whole<'_> {
    /// Such a call, if the loop may use both copies. It can only through memory that outside code knows.
    pub fn mirrored_memory(&self, code: Threaded) -> Option<Span> {
        let (mirror, outside) = (self.mirror?, self.pointers.unknown());
        let (mut uses_any, mut sources) = (false, Vec::new());
        self.each_expr_reached(code.parts(), &mut |expr| {
            if expr.ty == Type::Pointer
                && !expr.is_place()
                && self.pointers.may_share_object(&self.pointers.of(expr), &outside)
            {
                uses_any = true;
                sources.extend(matches!(expr.kind, ExprKind::Load(_)).then(|| expr.loaded_variable()));
            }
        });
        // A pointer that is not a variable's may be another in each iteration.
        let uses_several = !sources.iter().all_equal() || sources.contains(&None);
        (uses_several || uses_any && mirror.is_placed).then_some(mirror.call)
    }
}
