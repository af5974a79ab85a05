//! What holds at the head of a loop. Relations among its variables are guessed, and those that an iteration breaks are
//! dropped until none is: the Houdini method of Flanagan and Leino.

use super::path::{Path, Value};
use super::walk::{Walk, Ways};
use crate::analysis::symbolic::{AtomId, Poly};
use crate::analysis::syntax;
use crate::ir::{Loop, LoopKind, VarId};
use itertools::Itertools;

/// The guesses grow with the cube of this.
const MOST_MOVING: usize = 6;

/// A variable that the loop changes.
struct Moving {
    variable: VarId,
    start: Value,
    /// Its number at the head of the loop.
    symbol: AtomId,
}

impl<'p> Walk<'_, 'p> {
    /// From after the loop's init.
    pub fn repeat(&mut self, entry: Path, looped: &'p Loop) -> Option<Ways> {
        let (assigned, declared) = (syntax::assigned_variables(looped), syntax::declared_variables(looped));
        let moving = assigned.iter().filter_map(|&variable| {
            let start = entry.values.get(&variable).filter(|it| **it != Value::Unknown)?.clone();
            Some(Moving { variable, start, symbol: self.prover.symbol() })
        });
        let mut moving = moving.take(MOST_MOVING).collect_vec();
        let mut guesses = guesses(&entry, looped, &assigned, &moving);
        guesses.retain(|it| self.holds(&entry, &moving, it));
        let (uses, recurrences) = (self.uses.len(), self.recurrences.len());
        loop {
            let mut head = entry.clone();
            head.values.retain(|it, _| !assigned.contains(it) && !declared.contains(it));
            head.values.extend(moving.iter().map(|it| (it.variable, it.start.with_number(it.symbol.into()))));
            guesses.iter().for_each(|it| head.learn(it.clone()));
            let (ways, again) = self.iterate(head, looped)?;
            let before = moving.len() + guesses.len();
            let keeps_its_kind = |it: &Moving| {
                again
                    .iter()
                    .all(|path| path.values.get(&it.variable).is_some_and(|now| now.is_like(&it.start)))
            };
            for lost in moving.extract_if(.., |it| !keeps_its_kind(it)) {
                guesses.retain(|it| !it.atoms().contains(&lost.symbol));
            }
            guesses.retain(|it| again.iter().all(|path| self.holds(path, &moving, it)));
            if moving.len() + guesses.len() == before {
                return Some(ways);
            }
            self.uses.truncate(uses);
            self.recurrences.truncate(recurrences);
        }
    }

    /// Gives the ways out of the loop, and the paths back to its head.
    fn iterate(&mut self, head: Path, looped: &'p Loop) -> Option<(Ways, Vec<Path>)> {
        let test = |walk: &mut Self, paths: Vec<Path>, is_due: bool| match &looped.condition {
            Some(condition) if is_due => walk.branches(paths, condition),
            _ => Some([paths, Vec::new()]),
        };
        let [inside, early] = test(self, vec![head.clone()], looped.kind != LoopKind::Do)?;
        let Ways { on, breaks, continues, returns } = self.statement(inside, &looped.body)?;
        let stepped = self.effects([on, continues].concat(), &looped.step)?;
        let [again, late] = test(self, stepped, looped.kind == LoopKind::Do)?;
        let at_any_time = Vec::from_iter((looped.kind == LoopKind::Implied).then_some(head));
        Some((Ways { on: [early, breaks, late, at_any_time].concat(), returns, ..Ways::default() }, again))
    }

    /// With the values that the variables have on the path.
    fn holds(&self, path: &Path, moving: &[Moving], guess: &Poly) -> bool {
        let now = guess.map(&mut |symbol| match moving.iter().find(|it| it.symbol == symbol) {
            Some(it) => path.values.get(&it.variable)?.number().cloned(),
            None => Some(symbol.into()),
        });
        now.is_some_and(|it| self.prover.shows(&path.facts, &it))
    }
}

/// Values that may never be negative.
fn guesses(entry: &Path, looped: &Loop, assigned: &[VarId], moving: &[Moving]) -> Vec<Poly> {
    let is_steady =
        |it: &VarId| !assigned.contains(it) && looped.repeated().any(|part| syntax::mentions(part, *it));
    let steady = entry.values.iter().filter(|(it, _)| is_steady(it)).map(|(_, value)| value.clone());
    let heads = moving.iter().map(|it| it.start.with_number(it.symbol.into())).collect_vec();
    let others = steady.chain(heads.iter().cloned()).chain([Value::Number(0.into())]).collect_vec();
    let mut found = Vec::new();
    for (own, head) in moving.iter().zip(&heads) {
        let bounds = others.iter().chain([&own.start]).filter(|it| it.is_like(head) && *it != head);
        let leads = bounds.filter_map(|bound| Some(head.number()? - bound.number()?));
        found.extend(leads.flat_map(|it| [-&it, it]).flat_map(|it| [-1, 0, 1].map(|slack| it.plus(slack))));
    }
    // As in a merge, one index may move as far as one or two others.
    let moved =
        moving.iter().filter_map(|it| Some(&Poly::from(it.symbol) - it.start.number()?)).collect_vec();
    let pairs = moved.iter().tuple_combinations().flat_map(|(a, b)| [a - b, a + b]);
    let triples = moved.iter().tuple_combinations().flat_map(|(a, b, c)| {
        [(a, b, c), (b, a, c), (c, a, b)].map(|(all, one, other)| all - &(one + other))
    });
    found.into_iter().chain(pairs.chain(triples).flat_map(|it| [-&it, it])).unique().collect()
}
