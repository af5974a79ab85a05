//! Where the copies of each temporary are declared in the new order.

use super::model::{Direction, Model, Pairs};
use super::tree::{Plane, Row, Tree};
use crate::facts::scop::Temporary;
use crate::isl::{GaveUp, Result};
use itertools::Itertools;

/// They live on the stack of a thread, which may be small.
const MOST_COPIES: i64 = 16_384;

pub struct Storage<'t> {
    pub temporary: &'t Temporary,
    /// It is declared just around this part of the tree.
    pub scope: &'t Tree,
    pub users: Vec<usize>,
    /// A dimension for each index along which several copies are alive: the index, and the loop over
    /// the tiles that bound it.
    pub dimensions: Vec<(usize, &'t Row)>,
}

/// Fails if more than a tile's worth of copies would be alive at once.
pub fn place<'t>(model: &Model<'t>, tree: &'t Tree, temporary: &'t Temporary) -> Result<Storage<'t>> {
    let accesses = model.scop.accesses(temporary.array).dedup_by(|a, b| a.0 == b.0).collect_vec();
    let users = accesses.iter().map(|&(statement, _)| statement).collect_vec();
    let depth = accesses.first().map_or(0, |(_, access)| access.subscripts.len());
    let index =
        |depth| Row::points(&users.iter().map(|&at| (at, model.forwards(at, depth))).collect::<Plane>());
    let all = model.all_pairs(&users)?;
    let same_copy = (0..depth).try_fold(all.clone(), |pairs, depth| model.within(&pairs, &index(depth)))?;
    let (scope, around) = narrowest_scope(model, tree, &users, &same_copy)?;
    let together = around.iter().try_fold(all, |pairs, row| model.within(&pairs, row))?;

    let (mut dimensions, mut copies) = (Vec::new(), 1i64);
    for depth in 0..depth {
        if model.direction(&together, &index(depth))? != Direction::Level {
            let size = |row: &Row| {
                let mut sizes = users
                    .iter()
                    .map(|&at| row.single(at).filter(|(place, _)| place.sole_index() == Some(depth)));
                sizes.all_equal_value().ok().flatten().map(|(_, size)| size)
            };
            let (row, size) = around.iter().find_map(|&row| Some((row, size(row)?))).ok_or(GaveUp)?;
            copies = copies.saturating_mul(size);
            dimensions.push((depth, row));
        }
    }
    // The longest tiles are those of the innermost loop.
    dimensions.sort_by_key(|(_, row)| row.0.first().map(|&(_, size)| size));
    if copies > MOST_COPIES { Err(GaveUp) } else { Ok(Storage { temporary, scope, users, dimensions }) }
}

/// The smallest subtree of which one run holds the whole life of a copy, with the loops around it.
fn narrowest_scope<'t>(
    model: &Model<'t>,
    mut tree: &'t Tree,
    users: &[usize],
    same_copy: &Pairs<'t>,
) -> Result<(&'t Tree, Vec<&'t Row>)> {
    let mut around = Vec::new();
    loop {
        let holds_all = |part: &&Tree| users.iter().all(|user| part.statements().contains(user));
        let inner = match tree {
            Tree::Loop(looped) if model.direction(same_copy, &looped.row)? == Direction::Level => {
                around.push(&looped.row);
                Some(&looped.body)
            }
            Tree::Sequence(parts) => parts.iter().find(holds_all),
            _ => None,
        };
        match inner {
            Some(inner) => tree = inner,
            None => return Ok((tree, around)),
        }
    }
}
