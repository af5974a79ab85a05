//! A region in isl's terms: its statements' instances, and the pairs of them that touch one cell.

use super::tree::{Filter, Row};
use crate::facts::affine::{Sum, Symbol};
use crate::facts::scop::{Access, Scop};
use crate::isl::{Condition, Context, GaveUp, Points, Relation, Result};
use itertools::Itertools;

pub struct Model<'a> {
    pub scop: &'a Scop,
    pub context: &'a Context,
    /// No parameter is negative, and every statement runs. The guard sees to both.
    pub assumed: Condition<'a>,
    /// For each statement.
    pub instances: Vec<Points<'a>>,
    /// Every pair that touches one cell, not both reading, in the order that the original runs them.
    pub dependences: Pairs<'a>,
}

/// Pairs of instances, kept apart by their statements.
#[derive(Clone, Default)]
pub struct Pairs<'a>(pub Vec<(usize, usize, Relation<'a>)>);

/// How pairs lie along a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Both ends of each are in one iteration.
    Level,
    Forward,
    /// Some pair would be reversed.
    Backward,
}

pub fn indices(depth: usize, letter: char) -> String {
    (0..depth).map(|index| format!("{letter}{index}")).join(", ")
}

impl<'a> Model<'a> {
    pub fn new(context: &'a Context, scop: &'a Scop) -> Result<Self> {
        let assumed = Condition::parse(context, "{ : }")?;
        let mut model = Self { scop, context, assumed, instances: Vec::new(), dependences: Pairs::default() };
        model.assumed = model.each_parameter(">= 0")?;
        let all = 0..scop.statements.len();
        let domain =
            |at: usize| model.points(&format!("{} : {}", model.tuple(at, 'i'), scop.statements[at].domain));
        let domains: Vec<Points> = all.clone().map(domain).try_collect()?;
        for domain in &domains {
            model.assumed = model.assumed.and(&domain.inhabited()?)?.coalesced()?;
        }
        if model.assumed.is_impossible()? {
            return Err(GaveUp);
        }
        model.instances = domains.iter().map(|domain| domain.when(&model.assumed)).try_collect()?;
        let touched = |writes| all.clone().map(|at| model.touched(at, writes)).collect::<Result<Vec<_>>>();
        let (any, written) = (touched(false)?, touched(true)?);
        let times: Vec<Relation> = all.clone().map(|at| model.original_time(at)).try_collect()?;
        for (from, to) in all.clone().cartesian_product(all) {
            let conflicts = written[from]
                .then(&any[to].reversed()?)?
                .union(&any[from].then(&written[to].reversed()?)?)?;
            let ordered = conflicts.coalesced()?.intersect(&times[from].before(&times[to])?)?;
            if !ordered.is_empty()? {
                model.dependences.0.push((from, to, ordered.coalesced()?));
            }
        }
        Ok(model)
    }

    pub fn depth(&self, statement: usize) -> usize {
        self.scop.statements[statement].loops.len()
    }

    pub fn tuple(&self, statement: usize, letter: char) -> String {
        format!("S{statement}[{}]", indices(self.depth(statement), letter))
    }

    /// Puts the parameters and braces around the inside of a set or relation.
    pub fn enclosed(&self, inside: &str) -> String {
        format!("[{}] -> {{ {inside} }}", indices(self.scop.parameters.len(), 'p'))
    }

    pub fn points(&self, inside: &str) -> Result<Points<'a>> {
        Points::parse(self.context, &self.enclosed(inside))
    }

    pub fn relation(&self, inside: &str) -> Result<Relation<'a>> {
        Relation::parse(self.context, &self.enclosed(inside))
    }

    pub fn each_parameter(&self, comparison: &str) -> Result<Condition<'a>> {
        let tests = (0..self.scop.parameters.len()).map(|at| format!(" and p{at} {comparison}")).join("");
        Condition::parse(self.context, &self.enclosed(&format!(": true{tests}")))
    }

    /// The index at this depth, in the direction that its loop runs.
    pub fn forwards(&self, statement: usize, depth: usize) -> Sum {
        let descending = self.scop.loops[self.scop.statements[statement].loops[depth]].descending;
        Sum::linear([(Symbol::Index(depth), if descending { -1 } else { 1 })], 0)
    }

    /// From instances to the cells that the access may touch.
    pub fn cells(&self, statement: usize, access: &Access) -> Result<Relation<'a>> {
        let (tuple, subscripts) = (self.tuple(statement, 'i'), access.subscripts.iter().join(", "));
        let cells =
            self.relation(&format!("{tuple} -> A{}[{subscripts}] : {}", access.array, access.condition))?;
        cells.from(&self.instances[statement])
    }

    fn touched(&self, statement: usize, only_writes: bool) -> Result<Relation<'a>> {
        let accesses = self.scop.statements[statement].accesses.iter();
        let relevant =
            accesses.filter(|access| access.write || !only_writes && self.scop.is_written(access.array));
        let mut distinct = relevant.unique_by(|access| (access.array, &access.subscripts, &access.condition));
        distinct.try_fold(self.relation("")?, |all, access| all.union(&self.cells(statement, access)?))
    }

    /// Each loop stands in the text where its first statement does.
    fn original_time(&self, statement: usize) -> Result<Relation<'a>> {
        let statements = &self.scop.statements;
        let deepest = statements.iter().map(|it| it.loops.len()).max().unwrap_or(0);
        let level = |depth: usize| match statements[statement].loops.get(depth) {
            Some(looped) => {
                let first = statements.iter().position(|it| it.loops.contains(looped)).unwrap_or(statement);
                format!("{first}, {}", self.forwards(statement, depth))
            }
            None => format!("{statement}, 0"),
        };
        self.relation(&format!("{} -> [{}]", self.tuple(statement, 'i'), (0..=deepest).map(level).join(", ")))
    }

    /// The instances of these statements, and for the scheduler just the dependences that imply the rest.
    pub fn nearest_dependences(&self, statements: &[usize]) -> Result<(Points<'a>, Relation<'a>)> {
        let gather = |part: &dyn Fn(usize) -> Result<Relation<'a>>| {
            statements.iter().try_fold(self.relation("")?, |all, &at| all.union(&part(at)?))
        };
        let (any, written) = (gather(&|at| self.touched(at, false))?, gather(&|at| self.touched(at, true))?);
        let order = gather(&|at| self.original_time(at))?;
        let width = 2 * (self.scop.statements.iter().map(|it| it.loops.len()).max().unwrap_or(0) + 1);
        let negated = (0..width).map(|at| format!("-t{at}")).join(", ");
        let backwards = order.then(&self.relation(&format!("[{}] -> [{negated}]", indices(width, 't')))?)?;
        let from_last_write = any.last_sources(&written, &order)?;
        let to_next_write = any.last_sources(&written, &backwards)?.reversed()?;
        let instances =
            statements.iter().try_fold(self.points("")?, |all, &at| all.union(&self.instances[at]))?;
        Ok((instances, from_last_write.union(&to_next_write)?.coalesced()?))
    }

    /// Every pair of instances of these statements.
    pub fn all_pairs(&self, statements: &[usize]) -> Result<Pairs<'a>> {
        let pair = |(&from, &to): (&usize, &usize)| {
            let all = self.relation(&format!("{} -> {}", self.tuple(from, 'i'), self.tuple(to, 'j')))?;
            Ok((from, to, all.from(&self.instances[from])?.to(&self.instances[to])?))
        };
        statements.iter().cartesian_product(statements).map(pair).try_collect().map(Pairs)
    }

    /// Every pair of instances of one statement.
    pub fn own_pairs(&self) -> Result<Pairs<'a>> {
        let each = (0..self.instances.len()).map(|statement| Ok(self.all_pairs(&[statement])?.0));
        each.flatten_ok().try_collect().map(Pairs)
    }

    /// The pairs whose first end compares so with their second along the row.
    pub fn compared(&self, pairs: &Pairs<'a>, row: &Row, comparison: &str) -> Result<Pairs<'a>> {
        pairs.refined(|from, to, relation| {
            let (first, second) = (row.written(from, 'i'), row.written(to, 'j'));
            let wanted = format!(
                "{} -> {} : {first} {comparison} {second}",
                self.tuple(from, 'i'),
                self.tuple(to, 'j')
            );
            relation.intersect(&self.relation(&wanted)?)
        })
    }

    /// The pairs that lie within one iteration of the row.
    pub fn within(&self, pairs: &Pairs<'a>, row: &Row) -> Result<Pairs<'a>> {
        self.compared(pairs, row, "=")
    }

    pub fn direction(&self, pairs: &Pairs<'a>, row: &Row) -> Result<Direction> {
        Ok(if !self.compared(pairs, row, ">")?.is_empty() {
            Direction::Backward
        } else if self.compared(pairs, row, "<")?.is_empty() {
            Direction::Level
        } else {
            Direction::Forward
        })
    }

    /// The pairs that lead from one filter's instances to another's.
    pub fn between(&self, pairs: &Pairs<'a>, first: &Filter, second: &Filter) -> Result<Pairs<'a>> {
        let passing = |filter: &Filter, at: usize| {
            self.points(&format!(
                "{} : {}",
                self.tuple(at, 'i'),
                filter.get(&at).map_or("false", String::as_str)
            ))
        };
        pairs.refined(|from, to, relation| relation.from(&passing(first, from)?)?.to(&passing(second, to)?))
    }
}

impl<'a> Pairs<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn among(&self, statements: &[usize]) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(from, to, _)| statements.contains(from) && statements.contains(to))
                .cloned()
                .collect(),
        )
    }

    pub fn refined(
        &self,
        refine: impl Fn(usize, usize, &Relation<'a>) -> Result<Relation<'a>>,
    ) -> Result<Self> {
        let mut kept = Vec::new();
        for (from, to, relation) in &self.0 {
            let relation = refine(*from, *to, relation)?;
            if !relation.is_empty()? {
                kept.push((*from, *to, relation));
            }
        }
        Ok(Self(kept))
    }
}
