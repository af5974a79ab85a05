//! Finds every loop, with the pragmas around it.

use super::directive::Directive;
use super::whole::Whole;
use crate::ir::{ExprKind, FuncId, Loop, Node, Pragma, Span, StmtKind};
use std::collections::HashSet;

/// One loop in one function.
pub struct Site<'p> {
    pub function: FuncId,
    pub source: &'p Loop,
    pub parent: Option<Span>,
    /// The pragmas that stand directly above it.
    pub pragmas: Vec<&'p Pragma>,
    /// Every OpenMP construct that it is in, outermost first, with its statement.
    pub constructs: Vec<(Directive<'p>, Span)>,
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
    open: Vec<(Directive<'p>, Span)>,
}

impl<'p> Sites<'p> {
    pub fn of(whole: &Whole<'p>) -> Self {
        let mut found = Self { loops: Vec::new(), constructs: Vec::new(), under_openmp: HashSet::new() };
        for function in whole.program.function_ids() {
            let body = Node::Stmt(&whole.program[function].body);
            Finder { whole, function, found: &mut found, open: Vec::new() }.visit(body, None, &[]);
        }
        found.under_openmp = whole.calls.reachable(std::mem::take(&mut found.under_openmp));
        found
    }
}

impl<'p> Finder<'_, 'p> {
    fn visit(&mut self, node: Node<'p>, mut parent: Option<Span>, above: &[&'p Pragma]) {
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
                StmtKind::Loop(source) => {
                    let (function, pragmas, constructs) = (self.function, above.to_vec(), self.open.clone());
                    self.found.loops.push(Site { function, source, parent, pragmas, constructs });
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
