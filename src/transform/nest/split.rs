//! Index-set splitting: a few instances often cause the dependences that hold all the others back.

use super::arrange::{Arranger, Group};
use super::tree::{Filter, Tree};
use crate::facts::affine::Sum;
use crate::isl::Result;
use itertools::Itertools;

impl<'a> Arranger<'_, 'a> {
    /// A statement that writes `a[i][j]` and reads `a[k][j]`, with `k` fixed, depends on itself only
    /// through the row `i = k`. Before, at and after that row, its iterations are independent.
    pub fn split_at_pivot(&self, group: &Group<'a>) -> Result<Option<Tree>> {
        let [statement] = group.statements[..] else { return Ok(None) };
        let (free, accesses) = (self.free(group, statement), &self.statement(statement).accesses);
        let Some(&outermost) = free.first().filter(|_| !group.open.is_empty() && group.tiled.is_empty())
        else {
            return Ok(None);
        };
        let pairs =
            accesses.iter().cartesian_product(accesses).filter(|(a, b)| a.write && a.array == b.array);
        let mut subscripts = pairs.flat_map(|(a, b)| a.subscripts.iter().zip(&b.subscripts));
        let is_fixed = |subscript: &Sum| subscript.indices().all(|index| !free.contains(&index));
        let pivot =
            subscripts.find(|(moving, fixed)| moving.sole_index() == Some(outermost) && is_fixed(fixed));
        let Some((moving, fixed)) = pivot else { return Ok(None) };
        let sign =
            moving.coefficient(outermost) * self.model.forwards(statement, outermost).coefficient(outermost);
        let distance = moving.minus(fixed).scaled(sign);
        let sides = ["<", "=", ">"].map(|side| Filter::from([(statement, format!("{distance} {side} 0"))]));
        let [before, at, after] = &sides;
        let crosses = |first, second| Ok(!self.model.between(&group.open, first, second)?.is_empty());
        if !crosses(before, at)? || !crosses(at, after)? {
            return Ok(None);
        }
        let mut cases = Vec::new();
        for filter in &sides {
            let side = Group { open: self.model.between(&group.open, filter, filter)?, ..group.clone() };
            let fixed = Self::plane_of(statement, self.model.forwards(statement, outermost));
            let side = if filter == at { self.place(&side, &fixed)? } else { side };
            cases.push((filter.clone(), self.arrange(&side)?));
        }
        Ok(Some(Tree::Cases(cases)))
    }
}
