//! Builds a tree from the outside in. At each level the statements are distributed by their cycles
//! of dependences (Allen and Kennedy), and each group gets the first of these that is legal and
//! useful: a loop for the threads, a wavefront of tiles, a tile loop, or one of the user's own loops.
//!
//! The user's outermost remaining loop is always legal, so a tree can always be finished.

use super::model::{Direction, Model, Pairs};
use super::tree::{Plane, Role, Row, Tree};
use super::{Inner, Recipe, locality};
use crate::facts::affine::Sum;
use crate::facts::scop::{Statement, Temporary};
use crate::isl::{GaveUp, Result};
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;
use std::cmp::Reverse;

pub struct Arranger<'m, 'a> {
    pub model: &'m Model<'a>,
    pub recipe: &'m Recipe,
}

/// Statements that are arranged together, and what the loops around them have settled.
#[derive(Clone, Default)]
pub struct Group<'a> {
    pub statements: Vec<usize>,
    /// The dependences within one iteration of those loops.
    pub open: Pairs<'a>,
    pub placed: Vec<Plane>,
    pub tiled: Vec<Plane>,
    /// The planes of a wavefront around it.
    pub band: Vec<Plane>,
    /// A loop around it has the threads, or was meant to.
    pub shared: bool,
}

impl<'a> Group<'a> {
    pub fn only(&self, statements: Vec<usize>) -> Self {
        Self { open: self.open.among(&statements), statements, ..self.clone() }
    }

    pub fn has(&self, planes: &[Plane], plane: &Plane) -> bool {
        planes.iter().any(|known| self.statements.iter().all(|at| known.get(at) == plane.get(at)))
    }
}

pub fn runs_along(plane: &Plane, statement: usize) -> Option<usize> {
    plane.get(&statement)?.sole_index()
}

impl<'a> Arranger<'_, 'a> {
    pub fn nest(&self) -> Result<Tree> {
        let statements = (0..self.model.scop.statements.len()).collect();
        self.arrange(&Group { statements, open: self.model.dependences.clone(), ..Group::default() })
    }

    pub fn arrange(&self, group: &Group<'a>) -> Result<Tree> {
        let mut parts: Vec<Group> = Vec::new();
        for cycle in self.cycles(group) {
            // Neighbours that threads can share stay together: one start, and one pass over the data.
            let joined = parts
                .last()
                .map(|last| group.only(last.statements.iter().chain(&cycle).copied().sorted().collect()));
            match joined {
                Some(joined) if self.keeps_threads(&joined, &group.only(cycle.clone()), parts.last())? => {
                    parts.pop();
                    parts.push(joined);
                }
                _ => parts.push(group.only(cycle)),
            }
        }
        let trees: Vec<Tree> = parts.iter().map(|part| self.outermost_loop(part)).try_collect()?;
        Ok(trees.into_iter().exactly_one().unwrap_or_else(|trees| Tree::Sequence(trees.collect())))
    }

    fn keeps_threads(&self, joined: &Group<'a>, next: &Group<'a>, last: Option<&Group<'a>>) -> Result<bool> {
        let Some(plane) = self.plane_for_threads(joined)? else { return Ok(false) };
        for part in last.into_iter().chain([next]) {
            if self.plane_for_threads(part)?.is_some_and(|own| !part.has(&[own], &plane)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The strongly connected components, each after those that it depends on, else in source order.
    fn cycles(&self, group: &Group<'a>) -> Vec<Vec<usize>> {
        let mut graph: DiGraphMap<usize, ()> = group.open.0.iter().map(|&(from, to, _)| (from, to)).collect();
        group.statements.iter().for_each(|&statement| _ = graph.add_node(statement));
        for temporary in &self.model.scop.temporaries {
            graph.extend(self.inseparable(group, temporary).into_iter().circular_tuple_windows::<(_, _)>());
        }
        let cycles = petgraph::algo::tarjan_scc(&graph).into_iter();
        let mut waiting = cycles.map(|cycle| cycle.into_iter().sorted().collect_vec()).sorted().collect_vec();
        let leads_to = |a: &[usize], b: &[usize]| {
            a != b && a.iter().cartesian_product(b).any(|(&a, &b)| graph.contains_edge(a, b))
        };
        std::iter::from_fn(|| {
            let ready =
                waiting.iter().position(|cycle| !waiting.iter().any(|other| leads_to(other, cycle)))?;
            Some(waiting.remove(ready))
        })
        .collect()
    }

    /// A temporary's users stay together until a tile's worth of its copies are alive at most.
    fn inseparable(&self, group: &Group<'a>, temporary: &Temporary) -> Vec<usize> {
        let users = self
            .model
            .scop
            .accesses(temporary.array)
            .filter(|(at, _)| group.statements.contains(at))
            .collect_vec();
        let bounded = |index: usize| {
            let mut planes = group.placed.iter().chain(&group.tiled);
            planes.any(|plane| users.iter().all(|&(at, _)| runs_along(plane, at) == Some(index)))
        };
        let depth = users.first().map_or(0, |(_, access)| access.subscripts.len());
        if (0..depth).all(bounded) { Vec::new() } else { users.iter().map(|&(at, _)| at).dedup().collect() }
    }

    fn outermost_loop(&self, group: &Group<'a>) -> Result<Tree> {
        if let Some(plane) = self.plane_for_threads(group)? {
            return self.threads(group, &plane);
        }
        if let Some(tree) = self.blocks(group)? {
            return Ok(tree);
        }
        if let Some(tree) = self.wavefront(group)? {
            return Ok(tree);
        }
        if let Some(tree) = self.split_at_pivot(group)? {
            return Ok(tree);
        }
        let legal = self.legal_planes(group)?;
        let lead = self.lead(group);
        let innermost = self.innermost(group, lead)?;
        let is_innermost = |plane: &Plane| runs_along(plane, lead) == innermost;
        let untiled = legal.iter().find(|plane| !group.has(&group.tiled, plane));
        let in_band = legal.len() > 1 || !group.tiled.is_empty();
        if let Some(plane) = untiled.filter(|_| in_band && self.gains_from_tiles(group, lead, innermost)) {
            let size = if is_innermost(plane) { self.recipe.long_tile() } else { self.recipe.tile };
            return self.tile(group, plane, size, Role::Plain);
        }
        if let [statement] = group.statements[..]
            && (self.free(group, statement).len() <= 2
                || group.shared
                || !self.recipe.threads
                || legal.len() > 1)
        {
            return self.kernel(group, statement);
        }
        let plane = legal.iter().find(|plane| !is_innermost(plane)).or(legal.first()).ok_or(GaveUp)?;
        Ok(self.arrange(&self.place(group, plane)?)?.around(Row::points(plane), Role::Plain))
    }

    pub fn plane_for_threads(&self, group: &Group<'a>) -> Result<Option<Plane>> {
        // One loop of a nest seldom has the work to pay for starting them.
        let has_work = self.free(group, self.lead(group)).len() > 1 || self.model.scop.is_flat();
        if self.recipe.threads && !group.shared && has_work {
            for plane in self.planes(group, self.recipe.fused) {
                if self.model.direction(&group.open, &Row::points(&plane))? == Direction::Level {
                    return Ok(Some(plane));
                }
            }
        }
        Ok(None)
    }

    fn threads(&self, group: &Group<'a>, plane: &Plane) -> Result<Tree> {
        let group = Group { shared: true, ..group.clone() };
        let lead = self.lead(&group);
        let (innermost, own) = (self.innermost(&group, lead)?, runs_along(plane, lead));
        let dynamic = Role::Threads { dynamic: true };
        if self.model.scop.is_flat() {
            return self.tile(&group, plane, 2 * self.recipe.long_tile(), Role::Threads { dynamic: false });
        }
        if own == innermost {
            return self.tile(&group, plane, self.recipe.long_tile() / 2, dynamic);
        }
        let statement = self.statement(lead);
        let (reused, chained) = match own.zip(innermost) {
            Some((own, inner)) => {
                (locality::reuses(statement, own, inner), self.carries(&group, lead, inner)?)
            }
            None => (false, false),
        };
        if reused || chained || self.gains_from_tiles(&group, lead, innermost) {
            return self.tile(&group, plane, self.recipe.tile, dynamic);
        }
        // Equal blocks keep each thread on the same rows from one sweep to the next.
        Ok(self
            .arrange(&self.place(&group, plane)?)?
            .around(Row::points(plane), Role::Threads { dynamic: false }))
    }

    fn gains_from_tiles(&self, group: &Group<'a>, lead: usize, innermost: Option<usize>) -> bool {
        let (statement, free) = (self.statement(lead), self.free(group, lead));
        let reused = || {
            free.iter()
                .tuple_combinations()
                .any(|(&a, &b)| locality::reuses(statement, a, b) || locality::reuses(statement, b, a))
        };
        let strided = innermost.is_some_and(|inner| locality::is_strided(statement, inner));
        group.band.is_empty() && free.len() > 1 && (strided || free.len() > 2 && reused())
    }

    fn tile(&self, group: &Group<'a>, plane: &Plane, size: i64, role: Role) -> Result<Tree> {
        let row = Row::tiles(plane, size);
        let mut inside = Group { open: self.model.within(&group.open, &row)?, ..group.clone() };
        inside.tiled.push(plane.clone());
        Ok(self.arrange(&inside)?.around(row, role))
    }

    pub fn place(&self, group: &Group<'a>, plane: &Plane) -> Result<Group<'a>> {
        let mut inside =
            Group { open: self.model.within(&group.open, &Row::points(plane))?, ..group.clone() };
        inside.placed.push(plane.clone());
        Ok(inside)
    }

    /// The user's remaining loops around the whole group, then the planes of a wavefront that are
    /// much like one. With `fused`, different loops at one depth count as one.
    fn planes(&self, group: &Group<'a>, fused: bool) -> Vec<Plane> {
        let lead = self.lead(group);
        let own = |depth: usize| {
            group.statements.iter().map(|&at| (at, self.model.forwards(at, depth))).collect::<Plane>()
        };
        let free = self.free(group, lead);
        if group.statements.len() == 1 {
            return free.into_iter().map(own).collect();
        }
        let is_common = |&depth: &usize| {
            let mut loops = group.statements.iter().map(|&at| self.statement(at).loops.get(depth));
            if fused { loops.all(|it| it.is_some()) } else { loops.all_equal() }
        };
        let borrowed = group
            .band
            .iter()
            .filter(|plane| runs_along(plane, lead).is_some_and(|index| free.contains(&index)));
        let all = (0..self.model.depth(lead)).filter(is_common).map(own).chain(borrowed.cloned());
        all.filter(|plane| !group.has(&group.placed, plane)).collect()
    }

    pub fn legal_planes(&self, group: &Group<'a>) -> Result<Vec<Plane>> {
        let mut legal = Vec::new();
        for plane in self.planes(group, false) {
            if self.model.compared(&group.open, &Row::points(&plane), ">")?.is_empty() {
                legal.push(plane);
            }
        }
        Ok(legal)
    }

    pub fn statement(&self, statement: usize) -> &'a Statement {
        &self.model.scop.statements[statement]
    }

    /// The statement that takes the most time, whose needs decide.
    pub fn lead(&self, group: &Group<'a>) -> usize {
        let weight = |&at: &usize| (self.model.depth(at), self.statement(at).accesses.len(), Reverse(at));
        group.statements.iter().copied().max_by_key(weight).unwrap_or(0)
    }

    /// The statement's indices that no loop around the group has fixed.
    pub fn free(&self, group: &Group<'a>, statement: usize) -> Vec<usize> {
        let is_placed =
            |index: usize| group.placed.iter().any(|plane| runs_along(plane, statement) == Some(index));
        (0..self.model.depth(statement)).filter(|&index| !is_placed(index)).collect()
    }

    /// The free index that should vary fastest.
    pub fn innermost(&self, group: &Group<'a>, statement: usize) -> Result<Option<usize>> {
        let chain_cost = match self.recipe.inner {
            Inner::Contiguous => 2,
            Inner::Independent => 100,
        };
        let is_temporary = |array| self.model.scop.temporaries.iter().any(|it| it.array == array);
        let mut costs = Vec::new();
        for index in self.free(group, statement) {
            let traffic = locality::cost(self.statement(statement), index, is_temporary);
            costs.push((
                traffic + chain_cost * u32::from(self.carries(group, statement, index)?),
                Reverse(index),
            ));
        }
        Ok(costs.into_iter().min().map(|(_, Reverse(index))| index))
    }

    /// Whether an instance waits for another that differs in this index alone.
    pub fn carries(&self, group: &Group<'a>, statement: usize, index: usize) -> Result<bool> {
        let mut others = (0..self.model.depth(statement)).filter(|&other| other != index);
        let row = |other| Row::points(&Plane::from([(statement, self.model.forwards(statement, other))]));
        let own = others
            .try_fold(group.open.among(&[statement]), |open, other| self.model.within(&open, &row(other)))?;
        Ok(!own.is_empty())
    }

    pub fn plane_of(statement: usize, place: Sum) -> Plane {
        Plane::from([(statement, place)])
    }
}
