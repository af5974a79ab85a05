//! Proves a tree against the dependences, knowing nothing of how it was built.

use super::model::{Direction, Model, Pairs};
use super::tree::{Filter, Loop, Role, Tree};
use crate::isl::{GaveUp, Result};
use itertools::Itertools;

/// Fails unless every instance runs once, and after all that it depends on, however threads and
/// vector lanes interleave.
pub fn verify(model: &Model, tree: &Tree) -> Result<()> {
    require(tree.statements().len() == model.scop.statements.len())?;
    check(model, tree, &model.dependences, &[])
}

fn require(holds: bool) -> Result<()> {
    if holds { Ok(()) } else { Err(GaveUp) }
}

/// `open` holds the dependences that the loops around the tree leave to it.
fn check<'a>(model: &Model<'a>, tree: &Tree, open: &Pairs<'a>, filters: &[&Filter]) -> Result<()> {
    match tree {
        Tree::Statement(_) => require(open.is_empty()),
        Tree::Sequence(parts) => {
            let members = parts.iter().map(Tree::statements).collect_vec();
            let position = |statement: &usize| members.iter().position(|part| part.contains(statement));
            require(members.iter().flatten().all_unique())?;
            require(open.0.iter().all(|(from, to, _)| position(from) <= position(to)))?;
            parts
                .iter()
                .zip(&members)
                .try_for_each(|(part, members)| check(model, part, &open.among(members), filters))
        }
        Tree::Cases(cases) => {
            tree.statements()
                .into_iter()
                .try_for_each(|statement| check_partition(model, cases, statement, filters))?;
            for ((earlier, _), (later, _)) in cases.iter().tuple_combinations() {
                require(model.between(open, later, earlier)?.is_empty())?;
            }
            cases.iter().try_for_each(|(filter, case)| {
                require(filter.keys().copied().eq(case.statements()))?;
                check(model, case, &model.between(open, filter, filter)?, &[filters, &[filter]].concat())
            })
        }
        Tree::Loop(looped) => {
            check_loop(model, looped, open)?;
            check(model, &looped.body, &model.within(open, &looped.row)?, filters)
        }
    }
}

fn check_partition(
    model: &Model,
    cases: &[(Filter, Tree)],
    statement: usize,
    outer: &[&Filter],
) -> Result<()> {
    let around =
        outer.iter().filter_map(|filter| filter.get(&statement)).map(|it| format!(" and ({it})")).join("");
    let never = |condition: String| {
        let domain = &model.scop.statements[statement].domain;
        let points =
            model.points(&format!("{} : {domain} and {condition}{around}", model.tuple(statement, 'i')))?;
        require(points.inhabited()?.and(&model.assumed)?.is_impossible()?)
    };
    let conditions = cases.iter().filter_map(|(filter, _)| filter.get(&statement)).collect_vec();
    conditions.iter().tuple_combinations().try_for_each(|(a, b)| never(format!("({a}) and ({b})")))?;
    never(conditions.iter().map(|condition| format!("(not ({condition}))")).join(" and "))
}

fn check_loop<'a>(model: &Model<'a>, looped: &Loop, open: &Pairs<'a>) -> Result<()> {
    let allowed = |looped: &Loop| {
        let direction = model.direction(open, &looped.row)?;
        let is_ordered = matches!(looped.role, Role::Plain | Role::Jam(_));
        require(direction == Direction::Level || is_ordered && direction == Direction::Forward)
    };
    match looped.role {
        // Jamming moves some of its iterations inside the loops within.
        Role::Jam(_) => looped.chain().ok_or(GaveUp)?.0.into_iter().try_for_each(allowed),
        // A panel and a block of copies also take the rows and the columns to be independent.
        Role::Blocks { .. } => {
            let [_, rows, _, columns] = looped.chain().ok_or(GaveUp)?.0[..] else { return Err(GaveUp) };
            [looped, rows, columns]
                .into_iter()
                .try_for_each(|it| require(model.direction(open, &it.row)? == Direction::Level))
        }
        _ => allowed(looped),
    }
}
