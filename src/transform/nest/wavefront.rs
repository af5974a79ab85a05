//! Tiles a group that no loop of the user's lets threads share. isl's scheduler finds planes that no
//! dependence crosses backwards; tiles on one anti-diagonal of the first two are then independent.

use super::arrange::{Arranger, Group, runs_along};
use super::model::Direction;
use super::tree::{Plane, Role, Row, Tree};
use crate::facts::affine::{Sum, Symbol};
use crate::isl::{self, GaveUp, Hyperplane, Result};
use itertools::Itertools;

fn plane(hyperplanes: Vec<Hyperplane>) -> Option<Plane> {
    let number = |name: &str| name.get(1..)?.parse::<usize>().ok();
    let place = |found: Hyperplane| {
        let indices =
            found.indices.iter().enumerate().map(|(depth, &factor)| Some((Symbol::Index(depth), factor)));
        let parameters =
            found.parameters.iter().map(|(name, factor)| Some((Symbol::Parameter(number(name)?), *factor)));
        let terms: Vec<_> = indices.chain(parameters).collect::<Option<_>>()?;
        Some((number(&found.statement)?, Sum::linear(terms, found.constant)))
    };
    hyperplanes.into_iter().map(place).collect()
}

impl<'a> Arranger<'_, 'a> {
    pub fn wavefront(&self, group: &Group<'a>) -> Result<Option<Tree>> {
        let lead = self.lead(group);
        if !self.recipe.wavefront
            || !group.placed.is_empty()
            || !group.tiled.is_empty()
            || self.model.depth(lead) < 2
        {
            return Ok(None);
        }
        let mut band = self.band(group)?;
        if band.len() < 2 {
            return Ok(None);
        }
        let innermost = self.innermost(group, lead)?;
        let moves_innermost = |plane: &&Plane| {
            innermost.zip(plane.get(&lead)).is_some_and(|(index, place)| place.coefficient(index) != 0)
        };
        let long = band.iter().rfind(moves_innermost).cloned();
        band.sort_by_cached_key(|plane| (self.cuts_a_temporary(group, plane), Some(plane) == long.as_ref()));
        let size = |(at, plane): (usize, &Plane)| match Some(plane) == long.as_ref() {
            true if at < 2 => self.recipe.long_tile() / 2,
            true => self.recipe.long_tile(),
            false => self.recipe.tile,
        };
        let tiles = band.iter().cloned().zip(band.iter().enumerate().map(size)).collect_vec();
        let mut loops = tiles.iter().map(|tile| (Row(vec![tile.clone()]), Role::Plain)).collect_vec();
        let mut open = group.open.clone();
        for (row, _) in &loops {
            open = self.model.within(&open, row)?;
        }
        if self.recipe.threads {
            loops[0].0 = Row(tiles[..2].to_vec());
            loops[1].1 = Role::Threads { dynamic: true };
        }
        let inside = Group { open, tiled: band.clone(), band, shared: true, ..group.clone() };
        let tile = self.arrange(&inside)?;
        Ok(Some(loops.into_iter().rfold(tile, |tree, (row, role)| tree.around(row, role))))
    }

    fn band(&self, group: &Group<'a>) -> Result<Vec<Plane>> {
        let (instances, dependences) = self.model.nearest_dependences(&group.statements)?;
        let mut band = Vec::new();
        for found in isl::outermost_band(&instances, &dependences)? {
            let plane = plane(found).ok_or(GaveUp)?;
            if self.model.direction(&group.open, &Row::points(&plane))? != Direction::Backward {
                band.push(plane);
            }
        }
        Ok(band)
    }

    /// A copy of some temporary would have to outlive a tile along this plane.
    fn cuts_a_temporary(&self, group: &Group<'a>, plane: &Plane) -> bool {
        let scop = self.model.scop;
        scop.temporaries.iter().any(|temporary| {
            let users = scop.accesses(temporary.array).filter(|(at, _)| group.statements.contains(at));
            !users.map(|(at, _)| runs_along(plane, at)).all_equal()
        })
    }
}
