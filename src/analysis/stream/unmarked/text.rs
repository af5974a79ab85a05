//! Whether the text of a loop can be cut into parts that take turns.

use crate::analysis::region::LoopRegion;
use crate::analysis::sites::Site;
use crate::analysis::stream::layout::Segment;
use crate::analysis::syntax;
use crate::analysis::whole::Whole;
use crate::ir::{ExprKind, Loop, LoopKind, Node, Program, Span, Stmt, StmtKind, VarId, is_listed};
use itertools::Itertools;
use std::ops::Range;

/// Their destructors only free memory.
const PLAIN_CLASSES: &str =
    "basic_string vector array pair tuple basic_istringstream basic_ostringstream basic_stringstream";

/// Without the destructors that are due at the end of their block.
pub fn written(stmts: &[Stmt]) -> impl DoubleEndedIterator<Item = &Stmt> + Clone {
    stmts.iter().filter(|it| !matches!(it.kind, StmtKind::Deferred(_)))
}

/// `None` unless a line can follow the last of them.
pub fn segment<'p>(program: &Program, stmts: &'p [Stmt]) -> Option<Segment<'p>> {
    let last = written(stmts).next_back()?;
    let span = Span { end: last.span.end, ..written(stmts).next()?.span };
    program.is_terminated(last).then_some(Segment { stmts, span, marks: Vec::new() })
}

/// Its header can be taken apart, and lines can go between its statements.
pub fn is_plain(whole: &Whole, site: &Site, stmts: &[Stmt]) -> bool {
    let (program, looped) = (whole.program, site.source);
    let mut is_plain = matches!(looped.kind, LoopKind::For | LoopKind::While)
        && program.has_braces(&looped.body)
        && program.is_terminated(&looped.body)
        && !program.has_directives(looped.span)
        && !program[site.function].instantiated
        && syntax::labels(looped).is_empty()
        && !syntax::holds_case(&looped.body)
        && written(stmts).tuple_windows().all(|(a, b)| a.span.end <= b.span.start);
    looped.repeated().for_each(|part| {
        part.walk(&mut |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Pragma(..), .. }) => is_plain = false,
            Node::Stmt(Stmt { kind: StmtKind::Declare(variable, _), .. }) => {
                is_plain &= looped.body.span.contains(program[*variable].span) || program[*variable].hidden
            }
            Node::Expr(call) => {
                let mut callees = whole.calls.targets(call).unwrap_or_default().iter();
                is_plain &= !callees.any(|&it| whole.effects(it).opens_parallel_region);
            }
            Node::Stmt(_) => {}
        })
    });
    is_plain
}

/// A variable of the body whose destructor may do more than free memory, and so must run in its turn.
pub fn noisy_variable(program: &Program, stmts: &[Stmt]) -> Option<VarId> {
    let has_a_destructor =
        |class: &String| program.functions.iter().any(|it| it.name.ends_with(&format!("~{class}")));
    let ends_quietly = |variable: VarId| {
        let (declared, makeup) = (&program[variable], &program[variable].makeup);
        let holds_plain_things = makeup.classes.iter().all(|it| {
            !has_a_destructor(it) && !it.contains("stream") && !it.contains("_ptr") && !it.contains("lock")
                || is_listed(PLAIN_CLASSES, it)
        });
        declared.trivial && !declared.reference
            || holds_plain_things && (is_listed(PLAIN_CLASSES, makeup.standard_class()) || declared.reference)
    };
    let mut declarations = stmts.iter().filter(|it| !program.has_braces(it)).flat_map(syntax::flattened);
    declarations.find_map(|it| match it.kind {
        StmtKind::Declare(variable, _) if !ends_quietly(variable) => Some(variable),
        _ => None,
    })
}

/// `None` unless only the source leaves the loop, by `break` or by a `return` that can be made afterwards.
pub fn returns(region: &LoopRegion, looped: &Loop, work: Span) -> Option<Vec<Range<usize>>> {
    let (exits, mut found) = (syntax::exits(looped), Vec::new());
    Node::Stmt(&looped.body).each_stmt(&mut |stmt| {
        let is_plain = region.program.is_plain_jump(stmt.span) && stmt.span.end <= work.start;
        match &stmt.kind {
            _ if !exits.contains(&stmt.span) => {}
            StmtKind::Break => found.push(is_plain.then_some(None)),
            StmtKind::Return(value) => {
                let is_constant = value.as_ref().is_none_or(|it| {
                    matches!(it.without_casts().kind, ExprKind::Int(_))
                        && !syntax::may_use_inner_name(region.program, looped, it)
                });
                found.push((is_plain && is_constant).then(|| Some(stmt.span.range())))
            }
            StmtKind::Goto(_) => found.push(None),
            _ => {}
        }
    });
    Some(found.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}
