//! Finds every loop, with the pragmas around it.

use super::whole::Whole;
use crate::facts::{APPROXIMATE_MARK, GUARD_MARK, LoopFacts, LoopId, RESTRUCTURED_MARK};
use crate::ir::inactive::Readings;
use crate::ir::{
    Directive, Expr, ExprKind, FuncId, Loop, LoopKind, Node, Pragma, Program, Span, Stmt, StmtKind,
};
use std::collections::{HashMap, HashSet};

/// One loop in one function.
pub struct Site<'p> {
    pub function: FuncId,
    pub source: &'p Loop,
    pub parent: Option<Span>,
    /// The pragmas that stand directly above it.
    pub pragmas: Vec<&'p Pragma>,
    /// Every OpenMP construct that it is in, outermost first, with its statement.
    pub constructs: Vec<(Directive<'p>, Span)>,
    /// It is a part of what a patch has written, such as the original behind a guard.
    pub is_patched: bool,
    /// The tests for `#if` under which it reads as it does here.
    pub conditions: Result<Vec<String>, &'static str>,
    pub follows_an_attribute: bool,
}

pub struct Sites<'p> {
    pub loops: Vec<Site<'p>>,
    /// Every OpenMP construct of the program, with its statement.
    pub constructs: Vec<(Directive<'p>, Span)>,
    /// Functions that existing OpenMP constructs may call.
    pub under_openmp: HashSet<FuncId>,
}

struct Finder<'a, 'p> {
    whole: &'a Whole<'p>,
    function: FuncId,
    found: &'a mut Sites<'p>,
    readings: &'a mut Readings,
    open: Vec<(Directive<'p>, Span)>,
    /// The last statement met that a patch has written.
    patched: Option<Span>,
}

impl<'p> Sites<'p> {
    pub fn of(whole: &Whole<'p>) -> Self {
        let mut found = Self { loops: Vec::new(), constructs: Vec::new(), under_openmp: HashSet::new() };
        let mut readings = Readings::default();
        for function in whole.program.function_ids() {
            let body = Node::Stmt(&whole.program[function].body);
            Finder {
                whole,
                function,
                found: &mut found,
                readings: &mut readings,
                open: Vec::new(),
                patched: None,
            }
            .visit(body, None, &[]);
        }
        found.under_openmp = whole.calls.reachable(std::mem::take(&mut found.under_openmp));
        found
    }

    /// Each loop that has facts. Instantiations of one text share theirs.
    pub fn with_ids(&self, program: &Program, loops: &[LoopFacts]) -> Vec<(&Site<'p>, LoopId)> {
        let ids: HashMap<_, _> =
            loops.iter().map(|it| ((&it.location.file, it.location.bytes.clone()), it.id)).collect();
        let id_at = |span: Span| ids.get(&(&program[span.file].path, span.range())).copied();
        self.loops.iter().filter_map(|site| Some((site, id_at(site.source.span)?))).collect()
    }
}

impl<'p> Finder<'_, 'p> {
    fn is_patched(&self, span: Span) -> bool {
        self.patched.is_some_and(|patched| patched.contains(span))
    }

    fn visit(&mut self, node: Node<'p>, mut parent: Option<Span>, above: &[&'p Pragma]) {
        if let Node::Stmt(stmt) = node
            && !self.is_patched(stmt.span)
            && is_from_a_patch(self.whole.program, stmt)
        {
            self.patched = Some(stmt.span);
        }
        match node {
            Node::Stmt(stmt) => match &stmt.kind {
                StmtKind::Pragma(pragma, body) => {
                    let construct = Directive::parse(pragma).map(|directive| (directive, body.span));
                    let depth = self.open.len();
                    self.found.constructs.extend(construct.clone());
                    self.open.extend(construct);
                    self.visit(Node::Stmt(body), parent, &[above, &[pragma]].concat());
                    self.open.truncate(depth);
                    return;
                }
                StmtKind::Loop(source) if source.kind != LoopKind::Implied => {
                    let (function, pragmas, constructs) = (self.function, above.to_vec(), self.open.clone());
                    let is_patched = self.is_patched(source.span);
                    let program = self.whole.program;
                    let reading = self.readings.of(program, program[function].unit, source.span.file);
                    let (conditions, follows_an_attribute) =
                        (reading.conditions(source.span), reading.follows_an_attribute(source.span));
                    self.found.loops.push(Site {
                        function,
                        source,
                        parent,
                        pragmas,
                        constructs,
                        is_patched,
                        conditions,
                        follows_an_attribute,
                    });
                    parent = Some(source.span);
                }
                _ => {}
            },
            Node::Expr(expr) if !self.open.is_empty() => {
                let is_call = matches!(expr.kind, ExprKind::Call { .. });
                self.found
                    .under_openmp
                    .extend(is_call.then(|| self.whole.calls.targets(expr)).flatten().unwrap_or_default());
            }
            Node::Expr(_) => {}
        }
        node.each_child(&mut |child| self.visit(child, parent, &[]));
    }
}

/// A restructured or perforated loop, or a parallel one with a guard: in its `if` clause, or with the original as its `else`.
fn is_from_a_patch(program: &Program, stmt: &Stmt) -> bool {
    if let StmtKind::Pragma(pragma, _) = &stmt.kind {
        return program.follows_comment(pragma.span, GUARD_MARK);
    }
    if let StmtKind::If(_, new, Some(original)) = &stmt.kind {
        let mut has_openmp = false;
        let is_a_loop = match &original.kind {
            StmtKind::Return(Some(Expr { kind: ExprKind::Sequence(stmts, _), .. })) => {
                matches!(&stmts[..], [Stmt { kind: StmtKind::Loop(call), .. }] if call.is_an_expression())
            }
            other => matches!(other, StmtKind::Loop(_)),
        };
        if is_a_loop && program.has_braces(new) {
            Node::Stmt(new).each_stmt(&mut |inner| {
                has_openmp |= matches!(&inner.kind, StmtKind::Pragma(pragma, _) if pragma.is_openmp());
            });
        }
        return has_openmp;
    }
    [RESTRUCTURED_MARK, APPROXIMATE_MARK].iter().any(|mark| program.opens_with_comment(stmt, mark))
}
