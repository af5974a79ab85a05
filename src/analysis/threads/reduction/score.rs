//! The score of Rezende, Santos and Cavalheiro: how much a written location looks like an
//! accumulator. It ranks and explains; it never licenses a rewrite.

use super::name::array_of;
use crate::analysis::region::LoopRegion;
use crate::analysis::syntax;
use crate::facts::ScoreTerm;
use crate::ir::{Expr, ExprKind, Node, Type, VarId};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

const START: ScoreTerm = ScoreTerm { points: 5, why: "it is written in the loop" };
const READS_ITSELF: ScoreTerm = ScoreTerm { points: 3, why: "its assignments read it" };
const DECLARED_JUST_BEFORE: ScoreTerm = ScoreTerm { points: 2, why: "it is declared just before the loop" };
const TELLING_NAME: ScoreTerm = ScoreTerm { points: 5, why: "its name contains acc, total or sum" };
const DEAD: ScoreTerm = ScoreTerm { points: -10, why: "its value is not used after the loop" };
const WALKS_A_LIST: ScoreTerm = ScoreTerm { points: -10, why: "it is a pointer that only moves on" };
const MOVES: ScoreTerm = ScoreTerm { points: -10, why: "it is another location in each iteration" };

/// Lines between a declaration and the loop that still count as just before.
const NEAR: u32 = 3;

/// The terms for each location that a loop's text writes, by name.
pub struct Scores(pub Vec<(String, Vec<ScoreTerm>)>);

impl Scores {
    /// A location is reported from this score up.
    pub const THRESHOLD: i32 = 7;

    pub fn of(region: &LoopRegion) -> Self {
        let mut assignments = Vec::new();
        Node::Stmt(&region.source.body)
            .each_expr(&mut |expr| assignments.extend(syntax::target(expr).map(|place| (expr, place))));
        let named = assignments
            .into_iter()
            .filter_map(|(assignment, place)| Some((region.place_text(place)?, (assignment, place))));
        let groups = named.into_group_map().into_iter().sorted_by_key(|(_, group)| group[0].1.span);
        let declared: HashSet<VarId> = syntax::declared_variables(region.source).into_iter().collect();
        let changed = syntax::assigned_variables(region.source).into_iter().chain(declared.clone()).collect();
        let mut references = HashMap::new();
        for part in region.source.repeated() {
            part.each_expr(&mut |expr| {
                if let Some(text) = expr.is_place().then(|| region.place_text(expr)).flatten() {
                    *references.entry(text).or_default() += 1;
                }
            });
        }
        let uses = Uses { references, declared, changed };
        Self(
            groups
                .map(|(text, group)| scored(region, &text, &group, &uses))
                .unique_by(|(name, _)| name.clone())
                .collect(),
        )
    }

    /// A location that only a callee writes has just the starting term.
    pub fn terms(&self, name: &str) -> Vec<ScoreTerm> {
        self.0
            .iter()
            .find(|(scored, _)| scored == name)
            .map_or_else(|| vec![START], |(_, terms)| terms.clone())
    }
}

/// What the loop's text does with its places and variables.
struct Uses {
    references: HashMap<String, i32>,
    declared: HashSet<VarId>,
    changed: HashSet<VarId>,
}

fn scored(
    region: &LoopRegion,
    text: &str,
    assignments: &[(&Expr, &Expr)],
    uses: &Uses,
) -> (String, Vec<ScoreTerm>) {
    let references = |node: Node| {
        let mut count = 0;
        node.each_expr(&mut |expr| {
            count += i32::from(expr.is_place() && region.place_text(expr).as_deref() == Some(text))
        });
        count
    };
    let place = assignments[0].1;
    let own: i32 = assignments.iter().map(|(assignment, _)| references(Node::Expr(assignment))).sum();
    let others = uses.references.get(text).copied().unwrap_or(own) - own;
    let reads_itself = |(assignment, _): &(&Expr, &Expr)| {
        matches!(assignment.kind, ExprKind::Update { .. }) || references(Node::Expr(assignment)) > 1
    };
    let mut moves = false;
    Node::Expr(place)
        .each_expr(&mut |it| moves |= it.as_variable().is_some_and(|it| uses.changed.contains(&it)));
    moves &= place.as_variable().is_none();
    let array = array_of(place).filter(|_| moves);
    let name = array.and_then(|array| region.place_text(array)).unwrap_or_else(|| text.to_owned());
    let variable = root_variable(place);
    let line = |span: crate::ir::Span| region.program[span.file].line_and_column(span.start).0;
    let is_near = |variable: VarId| {
        let declared = region.program[variable].span;
        declared.file == region.source.span.file
            && (line(declared)..=line(declared) + NEAR).contains(&line(region.source.span))
    };
    let is_dead = |variable: VarId| uses.declared.contains(&variable) || !region.is_live_after(variable);
    let lowercase = name.to_lowercase();
    let terms = [
        (true, START),
        (assignments.iter().any(reads_itself), READS_ITSELF),
        (others > 0, ScoreTerm { points: -others, why: "it has other references in the loop, a point each" }),
        (variable.is_some_and(is_near), DECLARED_JUST_BEFORE),
        (["acc", "total", "sum"].iter().any(|word| lowercase.contains(word)), TELLING_NAME),
        (variable.is_some_and(is_dead), DEAD),
        (place.ty == Type::Pointer, WALKS_A_LIST),
        (moves && !is_indirect(place), MOVES),
    ];
    (name, terms.into_iter().filter_map(|(applies, term)| applies.then_some(term)).collect())
}

fn root_variable(place: &Expr) -> Option<VarId> {
    match &place.kind {
        ExprKind::Field(base, _) => root_variable(base),
        _ => place.as_variable(),
    }
}

/// A subscript read from memory, as in a histogram, may come back to an element.
fn is_indirect(place: &Expr) -> bool {
    let ExprKind::Deref(pointer) = &place.kind else { return false };
    let ExprKind::Offset { index, .. } = &pointer.kind else { return false };
    let mut found = false;
    Node::Expr(index).each_expr(&mut |expr| found |= matches!(expr.kind, ExprKind::Deref(_)));
    found
}
