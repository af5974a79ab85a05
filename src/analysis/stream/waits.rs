//! Where the source can wait for the items in flight. What it does only now and then, such as reporting a
//! bad record or writing a footer, then need not keep the whole region sequential.

use super::layout::{Layout, is_try};
use crate::facts::Reason;
use crate::ir::{Node, Program, Span, Stmt, StmtKind};

pub struct Waits {
    /// The source's branches that hold no stage, outer ones first.
    branches: Vec<Span>,
    chosen: Vec<(Span, Reason)>,
}

impl Waits {
    pub fn new(program: &Program, layout: &Layout) -> Self {
        let mut branches = Vec::new();
        layout.loops.first().into_iter().for_each(|it| collect(program, layout, &it.body, &mut branches));
        Self { branches, chosen: Vec::new() }
    }

    /// No item is in flight while the code at this place runs.
    pub fn covers(&self, place: Span) -> bool {
        self.chosen.iter().any(|(branch, _)| branch.contains(place))
    }

    /// Waits before one of these places, or else fails with the reason.
    pub fn settle(&mut self, places: &[Span], why: impl FnOnce() -> Reason) -> Result<(), Reason> {
        if places.iter().any(|&place| self.covers(place)) {
            return Ok(());
        }
        match self.branches.iter().rfind(|branch| places.iter().any(|&place| branch.contains(place))) {
            Some(&branch) => {
                self.chosen.retain(|&(inner, _)| !branch.contains(inner));
                self.chosen.push((branch, why()));
                Ok(())
            }
            None => Err(why()),
        }
    }

    pub fn into_chosen(self) -> Vec<(Span, Reason)> {
        self.chosen
    }
}

fn collect(program: &Program, layout: &Layout, stmt: &Stmt, branches: &mut Vec<Span>) {
    // The source's own handler must not take what a stage threw.
    if is_try(stmt) || layout.segments.iter().any(|stage| stage.has(stmt)) {
        return;
    }
    if let StmtKind::If(_, then, otherwise) = &stmt.kind {
        let holds_no_stage = |branch: &&Stmt| layout.segments.iter().all(|it| !branch.span.contains(it.span));
        let both = std::iter::once(&**then).chain(otherwise.as_deref()).filter(holds_no_stage);
        branches
            .extend(both.filter(|branch| can_be_wrapped(program, stmt, branch)).map(|branch| branch.span));
    }
    Node::Stmt(stmt).each_child(&mut |child| {
        if let Node::Stmt(child) = child {
            collect(program, layout, child, branches);
        }
    });
}

/// No macro writes its beginning, and no jump leads past that.
fn can_be_wrapped(program: &Program, choice: &Stmt, branch: &Stmt) -> bool {
    let mut is_entered = false;
    Node::Stmt(branch)
        .each_stmt(&mut |it| is_entered |= matches!(it.kind, StmtKind::Label(_) | StmtKind::Case(_)));
    program.can_be_braced(choice, branch) && !is_entered
}
