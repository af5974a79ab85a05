//! The innermost loops around one statement: their order, vector lanes and unroll-and-jam.

use super::arrange::{Arranger, Group, runs_along};
use super::model::Direction;
use super::tree::{Plane, Role, Row, Tree};
use super::{Inner, locality};
use crate::isl::{GaveUp, Result};

/// A statement with more accesses than this has no registers to spare for copies of itself.
const MOST_JAMMED_ACCESSES: usize = 16;
const STEEPEST_DIAGONAL: i64 = 3;

impl<'a> Arranger<'_, 'a> {
    pub fn kernel(&self, group: &Group<'a>, statement: usize) -> Result<Tree> {
        let mut levels: Vec<(Plane, Group)> = Vec::new();
        let mut inside = group.clone();
        while let Some(innermost) = self.innermost(&inside, statement)? {
            if let Some(diagonals) = self.diagonals(&inside, statement)? {
                let outer = levels.iter().rev();
                return Ok(
                    outer.fold(diagonals, |tree, (plane, _)| tree.around(Row::points(plane), Role::Plain))
                );
            }
            let legal = self.legal_planes(&inside)?;
            let outer = legal.iter().find(|plane| runs_along(plane, statement) != Some(innermost));
            let plane = outer.or(legal.first()).ok_or(GaveUp)?.clone();
            let next = self.place(&inside, &plane)?;
            levels.push((plane, std::mem::replace(&mut inside, next)));
        }
        let roles = self.roles(&levels, statement)?.into_iter().chain(std::iter::repeat(Role::Plain));
        let loops = levels.iter().rev().zip(roles);
        Ok(loops.fold(Tree::Statement(statement), |tree, ((plane, _), role)| {
            tree.around(Row::points(plane), role)
        }))
    }

    /// From the innermost loop outwards.
    fn roles(&self, levels: &[(Plane, Group<'a>)], statement: usize) -> Result<Vec<Role>> {
        let Some(((inner, around_inner), outer)) = levels.split_last() else { return Ok(Vec::new()) };
        let direction =
            |group: &Group<'a>, plane: &Plane| self.model.direction(&group.open, &Row::points(plane));
        let lanes = direction(around_inner, inner)?;
        let mut roles = vec![if lanes == Direction::Level { Role::Simd } else { Role::Plain }];
        let text = self.statement(statement);
        for (at, &copies) in (0..outer.len()).rev().zip(&self.recipe.jam) {
            let (plane, group) = &outer[at];
            let indices = runs_along(plane, statement).zip(runs_along(inner, statement));
            // Copies share loads, or give the processor something to do while a chain waits.
            let pays = lanes == Direction::Forward
                || indices.is_some_and(|(own, inner)| locality::reuses(text, own, inner));
            let mut keeps_order = direction(group, inner)? == lanes;
            for (between, _) in &outer[at + 1..] {
                keeps_order &= direction(group, between)? != Direction::Backward;
            }
            if copies == 1 || !pays || !keeps_order || text.accesses.len() > MOST_JAMMED_ACCESSES {
                break;
            }
            roles.push(Role::Jam(copies));
        }
        Ok(roles)
    }

    /// Where each of the last two loops is a chain, the instances on one diagonal are independent.
    fn diagonals(&self, group: &Group<'a>, statement: usize) -> Result<Option<Tree>> {
        let [outer, inner] = self.free(group, statement)[..] else { return Ok(None) };
        let wanted = self.recipe.inner == Inner::Independent && !group.tiled.is_empty();
        if !wanted || !self.carries(group, statement, outer)? || !self.carries(group, statement, inner)? {
            return Ok(None);
        }
        let [outer, inner] = [outer, inner].map(|index| self.model.forwards(statement, index));
        for slope in 1..=STEEPEST_DIAGONAL {
            let diagonal = Row::points(&Self::plane_of(statement, outer.scaled(slope).plus(&inner)));
            if self.model.compared(&group.open, &diagonal, ">=")?.is_empty() {
                let along = Row::points(&Self::plane_of(statement, outer));
                return Ok(Some(
                    Tree::Statement(statement).around(along, Role::Plain).around(diagonal, Role::Plain),
                ));
            }
        }
        Ok(None)
    }
}
