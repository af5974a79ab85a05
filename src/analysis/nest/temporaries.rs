//! Gives each iteration its own copy of a scalar that carries nothing from one to the next.

use super::places::{Origin, Root};
use super::{Reader, Result};
use crate::facts::affine::{Sum, Symbol};
use crate::facts::scop::Temporary;
use crate::ir::{Type, VarId};
use itertools::Itertools;

/// Statements that share a copy, and how many loops are around its life.
type Life = (Vec<usize>, usize);

impl Reader<'_, '_> {
    pub(super) fn privatize(&mut self) -> Result<()> {
        for array in 0..self.roots.len() {
            let Origin::Scalar(id) = self.roots[array].origin else { continue };
            let variable = &self.region.program[id];
            let users = self.scop.accesses(array).map(|(statement, _)| statement).dedup().collect_vec();
            let is_number = matches!(variable.ty, Type::Bool | Type::Int { .. } | Type::Float { .. });
            let shortest =
                if is_number && self.is_replaceable(id) { self.lives(id, &users, 0) } else { None };
            let (lives, quoted_type) = match self.declared.get(&id) {
                Some((depth, ty)) => (shortest.or(Some(vec![(users, *depth)])), Some(ty.clone())),
                None if self.is_inside(id) => {
                    return Err("it declares something other than a scalar between loops");
                }
                None => (shortest, None),
            };
            for (statements, depth) in lives.unwrap_or_default() {
                let copy = self.array(Root { origin: Origin::Temporary, levels: Vec::new() }, None);
                let (name, quoted_type) = (variable.name.clone(), quoted_type.clone());
                self.scop.temporaries.push(Temporary { array: copy, name, quoted_type });
                for statement in statements {
                    let accesses = self.scop.statements[statement].accesses.iter_mut();
                    for access in accesses.filter(|access| access.array == array) {
                        access.array = copy;
                        access.subscripts =
                            (0..depth).map(|index| Sum::symbol(Symbol::Index(index))).collect();
                    }
                }
            }
        }
        Ok(())
    }

    /// The shortest lives that cover these users, which share `depth` loops.
    fn lives(&self, variable: VarId, users: &[usize], depth: usize) -> Option<Vec<Life>> {
        let next_loop = |user: usize| self.scop.statements[user].loops.get(depth);
        let overwrites =
            |user: usize| next_loop(user).is_none() && self.notes[user].overwritten.contains(&variable);
        let parts = users.chunk_by(|&a, &b| next_loop(a).is_some() && next_loop(a) == next_loop(b));
        let shorter = parts.map(|part| match *part {
            [user] if next_loop(user).is_none() => overwrites(user).then(|| vec![(vec![user], depth)]),
            _ => self.lives(variable, part, depth + 1),
        });
        shorter.collect::<Option<Vec<_>>>().map(|lives| lives.concat()).or_else(|| {
            let &first = users.first()?;
            (overwrites(first) && self.notes[first].branch_depth < Some(depth))
                .then(|| vec![(users.to_vec(), depth)])
        })
    }
}
