//! Finds a region's stages, and the loops that feed them.

use crate::analysis::symbolic::{Access, Phase};
use crate::analysis::syntax;
use crate::ir::spar::{Attributes, Role};
use crate::ir::{Barrier, ExprKind, Loop, Node, Pragma, Span, Stmt, StmtKind};

/// A place and what is wrong there.
pub type Misuse = (Span, String);

pub struct Annotated<'p> {
    pub pragma: &'p Pragma,
    pub attributes: Attributes,
    /// With its attributes.
    pub stmt: &'p Stmt,
}

/// What runs as one stage: a `Stage` statement, an `if` that holds some and follows another stage, or statements in a row
/// that have no attribute.
pub struct Segment<'p> {
    pub stmts: &'p [Stmt],
    pub span: Span,
    pub marks: Vec<Annotated<'p>>,
}

impl Segment<'_> {
    pub fn has(&self, stmt: &Stmt) -> bool {
        self.stmts.iter().any(|it| std::ptr::eq(it, stmt))
    }
}

pub struct Layout<'p> {
    /// Around the stages, outermost first.
    pub loops: Vec<&'p Loop>,
    pub segments: Vec<Segment<'p>>,
    /// A `try` stands between the loops and the stages.
    pub catches: bool,
}

impl Layout<'_> {
    /// Whether the access comes after its item's stages, though it belongs to the source.
    pub fn is_late(&self, access: &Access) -> bool {
        let end = self.segments.last().map_or(0, |last| last.span.end);
        access.phase == Phase::Step || access.span_in_loop().start >= end
    }
}

/// The outermost annotated statements at or below a node.
pub fn annotated<'p>(node: Node<'p>) -> Vec<Result<Annotated<'p>, Misuse>> {
    if let Node::Stmt(stmt @ Stmt { kind: StmtKind::Pragma(pragma, _), .. }) = node
        && let Some(attributes) = pragma.spar_attributes()
    {
        let attributes = attributes.map_err(|why| (pragma.span, why));
        return vec![attributes.map(|attributes| Annotated { pragma, attributes, stmt })];
    }
    let mut found = Vec::new();
    node.each_child(&mut |child| found.extend(annotated(child)));
    found
}

impl<'p> Annotated<'p> {
    pub fn body(&self) -> &'p Stmt {
        if let StmtKind::Pragma(_, body) = &self.stmt.kind { body } else { self.stmt }
    }

    pub fn misuse(&self, why: &str) -> Misuse {
        (self.pragma.span, why.to_owned())
    }
}

fn stages<'p>(stmt: &'p Stmt) -> Result<Vec<Annotated<'p>>, Misuse> {
    let checked =
        |stage: Annotated<'p>| match (stage.attributes.role, annotated(Node::Stmt(stage.body())).pop()) {
            (Role::ToStream, _) => Err(stage.misuse("a `ToStream` region cannot stand inside another")),
            (_, Some(inner)) => Err(inner?.misuse("a stage cannot hold another stage or region")),
            _ if stage.body().span.start <= stage.pragma.span.start => {
                Err(stage.misuse("`Stage` belongs on a statement, not on a declaration"))
            }
            _ => Ok(stage),
        };
    annotated(Node::Stmt(stmt)).into_iter().map(|stage| checked(stage?)).collect()
}

pub fn is_try(stmt: &Stmt) -> bool {
    let StmtKind::Block(parts) = &stmt.kind else { return false };
    let is_marker = |first: &Stmt| matches!(&first.kind, StmtKind::Expr(it) if it.span == stmt.span && matches!(it.kind, ExprKind::Barrier(Barrier::Exception, _)));
    parts.first().is_some_and(is_marker)
}

pub fn of<'p>(region: &Annotated<'p>) -> Result<Layout<'p>, Misuse> {
    if region.attributes.role == Role::Stage {
        return Err(region.misuse("this `Stage` is in no `ToStream` region of its function"));
    }
    if !matches!(region.body().kind, StmtKind::Loop(_) | StmtKind::Block(_)) {
        return Err(region.misuse("`ToStream` belongs on a loop or a block"));
    }
    let all = stages(region.body())?;
    let (first, last) =
        all.first().zip(all.last()).ok_or_else(|| region.misuse("this region has no `Stage`"))?;
    let extent = Span { end: last.stmt.span.end, ..first.stmt.span };
    let (mut loops, mut around, mut block) = (Vec::new(), region.body(), None);
    let mut catches = false;
    loop {
        catches |= !loops.is_empty() && is_try(around);
        let mut inner = None;
        Node::Stmt(around).each_child(&mut |child| match child {
            Node::Stmt(child) if child.span.contains(extent) => inner = Some(child),
            _ => {}
        });
        let Some(inner) = inner.filter(|_| !std::ptr::eq(around, first.stmt)) else { break };
        loops.extend(if let StmtKind::Loop(looped) = &around.kind { Some(&**looped) } else { None });
        block = Some(around);
        around = inner;
    }
    let siblings = match (&around.kind, block.map(|block| &block.kind)) {
        (StmtKind::Block(siblings), _) | (StmtKind::Pragma(..), Some(StmtKind::Block(siblings))) => {
            &siblings[..]
        }
        _ => std::slice::from_ref(around),
    };
    let is_empty =
        |stmt: &&Stmt| syntax::flattened(stmt).is_empty() || matches!(stmt.kind, StmtKind::Deferred(_));
    let from_first = siblings.iter().filter(|stmt| stmt.span.end > extent.start && !is_empty(stmt));
    let mut segments = Vec::new();
    for stmt in from_first {
        let marks = stages(stmt)?;
        match syntax::jump_out_of(stmt) {
            _ if marks.is_empty() && stmt.span.start < extent.end => {
                return Err((
                    stmt.span,
                    "code between stages belongs in one of them, or before the first".into(),
                ));
            }
            _ if marks.is_empty() => {}
            Some(jump) => {
                return Err((jump, "a jump cannot leave a stage; decide before the first one".into()));
            }
            None => segments.push(Segment { stmts: std::slice::from_ref(stmt), span: stmt.span, marks }),
        }
    }
    Ok(Layout { loops, segments, catches })
}
