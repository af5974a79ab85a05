//! Whether a read only ever sees what its own iteration wrote: for every point of the read there
//! must be an earlier write, surely made, of the same byte.

use super::encode::{Encoder, Mode, is_leaf, leaves, names, relevant};
use super::family::grouped;
use super::footprint::widened;
use super::scope::Scope;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AccessId, Aliasing, AtomId, AtomKind, Bytes, Guard, Poly, TermKind};
use crate::ir::{Expr, ExprKind, Storage, Type};
use itertools::Itertools;
use std::collections::HashMap;
use std::hash::Hash;

const MOST_WRITES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    Covered,
    /// It may see an earlier iteration's value.
    Exposed,
    /// Some write could not be described exactly.
    Undecided,
}

/// A write, tried for the iterations of its loops from `depth` inwards.
struct Attempt<'a, 'p> {
    write: &'a Access<'p>,
    depth: usize,
    /// The loop at `depth` is the read's too, so only its earlier iterations count.
    earlier: bool,
    conditions: Vec<Poly>,
}

/// Formulas over one encoder's unknowns.
pub(super) struct Question<'a> {
    pub encoder: Encoder<'a>,
    /// The unknowns that are bound within `written`.
    pub hidden: Vec<usize>,
    /// The read touches a byte.
    pub read: String,
    /// For each write that could be described, that it has touched that byte before.
    pub written: Vec<String>,
}

impl PartialEq for Attempt<'_, '_> {
    fn eq(&self, other: &Self) -> bool {
        (self.depth, self.earlier) == (other.depth, other.earlier)
            && (&self.write.location, &self.write.counters) == (&other.write.location, &other.write.counters)
            && self.conditions == other.conditions
    }
}

impl<'p> Region<'p> {
    pub fn coverage(&self, read: AccessId, writes: &[AccessId]) -> Coverage {
        self.coverage_against(read, writes, None)
    }

    /// With a `rival`, only of the bytes that it writes in an iteration of that scope.
    pub fn coverage_against(
        &self,
        read: AccessId,
        writes: &[AccessId],
        rival: Option<(AccessId, Scope)>,
    ) -> Coverage {
        let writes = writes.iter().map(|&id| (id, &self.trace[id])).collect_vec();
        self.coverage_among((read, &self.trace[read]), &writes, rival)
    }

    /// Whether each of these reads is covered, which neighbours are asked together.
    pub fn covers_all(&self, reads: &[AccessId], writes: &[AccessId]) -> bool {
        grouped(self.first_reads(reads), |&id| self.path_of(id)).into_iter().all(|neighbours| {
            let first = neighbours[0];
            let mut hull = self.trace[first].clone();
            let bytes =
                neighbours.iter().map(|&id| self.trace[id].location.bytes()).reduce(|a, b| widened(&a, &b));
            bytes
                .into_iter()
                .for_each(|it| (hull.location.offset, hull.location.size) = (it.offset, it.size));
            hull.defined = false;
            let runs = self.dense_runs(writes.iter().copied().filter(|&id| id < first));
            let runs = runs.iter().map(|(id, run)| (*id, run)).collect_vec();
            self.coverage_among((first, &hull), &runs, None) == Coverage::Covered
                || neighbours.iter().all(|&read| self.coverage(read, writes) == Coverage::Covered)
        })
    }

    /// Those that might find something which the iteration has not seen.
    pub(super) fn first_reads(&self, reads: &[AccessId]) -> impl Iterator<Item = AccessId> {
        // What a read finds in a cell, its iteration has stored or read before.
        let is_new = |id: &AccessId| {
            let is_known =
                matches!(self.trace[self.trace[*id].value].kind, TermKind::Read { forwarded: Some(_), .. });
            !is_known
                || self
                    .trace
                    .variable(self.trace[*id].location.base)
                    .is_some_and(|it| self.program[it].ty.is_scalar())
        };
        reads.iter().copied().filter(is_new).unique_by(|&id| (self.path_of(id), &self.trace[id].location))
    }

    /// The same for accesses that happen together, and whose bytes differ by constants.
    fn path_of(&self, id: AccessId) -> impl Eq + Hash {
        let Access { location, guards, counters, sure, may_come_late, .. } = &self.trace[id];
        let bytes = (location.base, location.offset.without_constant(), location.size.without_constant());
        (bytes, guards.iter().map(|it| &it.poly).collect_vec(), counters, (*sure, *may_come_late))
    }

    /// Writes that happen together and leave no gap, as one each. It has the place of the last.
    fn dense_runs(&self, writes: impl Iterator<Item = AccessId>) -> Vec<(AccessId, Access<'p>)> {
        let mut runs: Vec<(AccessId, Access)> = Vec::new();
        for mut neighbours in grouped(writes, |&id| self.path_of(id)) {
            neighbours.sort_by_key(|&id| self.trace[id].location.offset.constant_term());
            let first = runs.len();
            for id in neighbours {
                let write = &self.trace[id];
                let adjoins = |(_, run): &&mut (AccessId, Access)| {
                    let end = run
                        .location
                        .size
                        .as_constant()
                        .map(|size| run.location.offset.constant_term() + size);
                    end >= Some(write.location.offset.constant_term())
                };
                match runs[first..].last_mut().filter(adjoins) {
                    Some((last, run)) => {
                        let Bytes { offset, size } = widened(&run.location.bytes(), &write.location.bytes());
                        (*last, run.location.offset, run.location.size) = (id.max(*last), offset, size);
                    }
                    None => runs.push((id, write.clone())),
                }
            }
        }
        runs
    }

    fn coverage_among(
        &self,
        (read, reader): (AccessId, &Access<'p>),
        writes: &[(AccessId, &Access<'p>)],
        rival: Option<(AccessId, Scope)>,
    ) -> Coverage {
        if reader.defined {
            return Coverage::Covered;
        }
        let (attempts, mut undecided) = self.attempts((read, reader), writes);
        if !attempts.is_empty() {
            for context in [false, true] {
                match self.covers(reader, &attempts, context, rival) {
                    Coverage::Covered => return Coverage::Covered,
                    found => undecided |= found == Coverage::Undecided,
                }
            }
        }
        let mut feeding = writes.iter().copied().filter(|(_, write)| self.may_overlap(write, reader));
        let stays_apart = |(_, write): (AccessId, &Access<'p>)| self.stay_apart(write, reader, Scope::Within);
        if undecided && !(reader.sure && feeding.all(stays_apart)) {
            Coverage::Undecided
        } else {
            Coverage::Exposed
        }
    }

    fn may_overlap(&self, write: &Access, read: &Access) -> bool {
        let (written, seen) = (&write.location, &read.location);
        written.base == seen.base && !Aliasing::never_overlap(written, seen, |it| self.varies(&it.into()))
    }

    /// The writes that may cover the read, and whether some could not be described.
    fn attempts<'a>(
        &self,
        (read, reader): (AccessId, &Access<'p>),
        writes: &[(AccessId, &'a Access<'p>)],
    ) -> (Vec<Attempt<'a, 'p>>, bool) {
        let (mut attempts, mut undecided) = (Vec::new(), !reader.sure);
        for &(id, write) in writes.iter().filter(|(_, write)| self.may_overlap(write, reader)) {
            let common = write.counters.iter().zip(&reader.counters).take_while(|(a, b)| a == b).count();
            let same_iteration = (id < read && common > 0)
                .then(|| self.attempt(write, reader, common, false).filter(|_| !write.may_come_late));
            let earlier_iteration = (common > 1).then(|| self.attempt(write, reader, common - 1, true));
            undecided |= matches!(same_iteration, Some(None));
            for attempt in [same_iteration, earlier_iteration].into_iter().flatten().flatten() {
                if !attempts.contains(&attempt) {
                    attempts.push(attempt);
                }
            }
            if attempts.len() > MOST_WRITES {
                undecided = true;
                break;
            }
        }
        (attempts, undecided)
    }

    /// `None` unless the write surely happens wherever its conditions say.
    fn attempt<'a>(
        &self,
        write: &'a Access<'p>,
        read: &Access,
        depth: usize,
        earlier: bool,
    ) -> Option<Attempt<'a, 'p>> {
        let own = &write.counters[depth..];
        let counted = |&counter: &AtomId| {
            self.trace.run(counter).is_some_and(|run| !run.leaves_early && run.last.is_some())
        };
        let inside = |poly: &Poly| own.first().is_some_and(|&first| self.atoms.varies(poly, first));
        let is_shared = |guard: &Guard| !inside(&guard.poly) && read.guards.contains(guard);
        let mut conditions: Vec<Poly> =
            write.guards.iter().filter(|guard| !is_shared(guard)).map(|guard| guard.poly.clone()).collect();
        for &counter in own {
            conditions
                .push(self.atoms.at_least_zero(self.trace.run(counter)?.last.as_ref()? - &counter.into()));
        }
        let described = conditions.iter().chain([&write.location.offset, &write.location.size]).all(|poly| {
            leaves(&self.atoms, poly).into_iter().all(|leaf| own.contains(&leaf) || !inside(&leaf.into()))
        });
        (write.sure && own.iter().all(counted) && described).then_some(Attempt {
            write,
            depth,
            earlier,
            conditions,
        })
    }

    fn covers(
        &self,
        read: &Access,
        attempts: &[Attempt],
        context: bool,
        rival: Option<(AccessId, Scope)>,
    ) -> Coverage {
        let Question { encoder, hidden, read, written } = self.question_of(read, attempts, context, rival);
        let set = |formula: &str| encoder.set(&[], &hidden, formula);
        match (!written.is_empty()).then(|| self.solver.is_subset(set(&read), set(&written.join(" or ")))) {
            Some(Ok(true)) => {
                self.used_closed_world.set(self.used_closed_world.get() || encoder.used_closed_world);
                Coverage::Covered
            }
            Some(Ok(false)) if written.len() == attempts.len() => Coverage::Exposed,
            _ => Coverage::Undecided,
        }
    }

    fn question_of(
        &self,
        read: &Access,
        attempts: &[Attempt],
        context: bool,
        rival: Option<(AccessId, Scope)>,
    ) -> Question<'_> {
        // The read and the writes are on one side: each write's own counters are renamed instead.
        let first_unshared = rival.map_or(AtomId(u32::MAX), |_| self.run.counter);
        let mut encoder = Encoder::new(&self.atoms, first_unshared, Mode { context, witness: false });
        let byte = encoder.fresh(None, None);
        let touches = |encoder: &mut Encoder, offset: &Poly, size: &Poly, side| {
            let within = &byte - &encoder.import(offset, side);
            format!("0 <= {} < {}", encoder.linear(&within), encoder.value(size, side))
        };
        let conditions = attempts.iter().flat_map(|attempt| &attempt.conditions);
        let about: Vec<&Poly> =
            [&read.location.offset, &read.location.size].into_iter().chain(conditions).collect();
        encoder.assume(&relevant(&self.atoms, &read.guards, &about), 0);
        let reads = touches(&mut encoder, &read.location.offset, &read.location.size, 0);
        let (mut facts, mut hidden, mut written) = (vec![reads], Vec::new(), Vec::new());
        if self.starts_an_object(read.location.base) {
            facts.push(format!("{} >= 0", encoder.linear(&byte)));
        }
        if let Some((rival, scope)) = rival {
            let (Access { location, guards, .. }, counter) = (&self.trace[rival], self.run.counter.into());
            encoder.assume(&relevant(&self.atoms, &read.guards, &[&counter]), 0);
            let about = [&about[2..], &[&location.offset, &location.size, &counter]].concat();
            encoder.assume(&relevant(&self.atoms, guards, &about), 1);
            facts.push(touches(&mut encoder, &location.offset, &location.size, 1));
            facts.push(scope.formula(&[1, 0].map(|side| encoder.value(&counter, side)), None));
        }
        for attempt in attempts {
            let Some((polys, first_own)) = self.renamed(attempt) else { continue };
            // What the write shares with the read is a fact, not something to choose.
            for atom in polys
                .iter()
                .flat_map(|poly| self.atoms.closure(poly))
                .filter(|&atom| !self.atoms.varies(&atom.into(), first_own))
            {
                if self.atoms.get(atom).ty != Type::Bool || is_leaf(&self.atoms.get(atom).kind) {
                    encoder.import(&atom.into(), 0);
                }
            }
            facts.push(encoder.take_facts());
            let (start, was_relaxed) = (encoder.unknowns.len(), std::mem::take(&mut encoder.relaxed));
            let mut parts = vec![touches(&mut encoder, &polys[0], &polys[1], 0)];
            parts.extend(polys[2..].iter().map(|condition| encoder.condition(condition, true, 0)));
            parts.push(encoder.take_facts());
            let own = start..encoder.unknowns.len();
            if !std::mem::replace(&mut encoder.relaxed, was_relaxed) {
                let formula = parts.join(" and ");
                written.push(if own.is_empty() {
                    format!("({formula})")
                } else {
                    format!("(exists ({} : {formula}))", names(own.clone()))
                });
            }
            encoder.forget_from(start);
            hidden.extend(own);
        }
        Question { encoder, hidden, read: facts.join(" and "), written }
    }

    /// The question whether these writes cover the read, for any values.
    pub(super) fn coverage_question(
        &self,
        read: AccessId,
        writes: &[AccessId],
        context: bool,
    ) -> Question<'_> {
        let runs = self.dense_runs(writes.iter().copied().filter(|&id| id < read));
        let (runs, reader) = (runs.iter().map(|(id, run)| (*id, run)).collect_vec(), &self.trace[read]);
        self.question_of(reader, &self.attempts((read, reader), &runs).0, context, None)
    }

    /// Nothing may be read before this address.
    fn starts_an_object(&self, base: AtomId) -> bool {
        let is_a_start = |value: &Expr| {
            matches!(value.without_casts().kind, ExprKind::Int(0))
                || self.whole.is_call_of(value.without_casts(), "malloc calloc")
        };
        let pointer = self
            .trace
            .loaded_variable(base)
            .filter(|&it| !matches!(self.program[it].storage, Storage::Parameter(_)));
        let values = pointer.and_then(|it| self.whole.assigned_values(it));
        self.atoms.variable(base).is_some()
            || values.is_some_and(|all| !all.is_empty() && all.into_iter().all(is_a_start))
    }

    /// The write's offset, size and conditions over new counters, and an atom older than only those.
    fn renamed(&self, attempt: &Attempt) -> Option<(Vec<Poly>, AtomId)> {
        let marker = self.atoms.make(AtomKind::Counter, Type::INDEX);
        let own = &attempt.write.counters[attempt.depth..];
        let copies: HashMap<AtomId, Poly> =
            own.iter().map(|&counter| (counter, self.atoms.poly(AtomKind::Counter, Type::INDEX))).collect();
        let location = &attempt.write.location;
        let originals = [&location.offset, &location.size].into_iter().chain(&attempt.conditions);
        let mut polys: Vec<Poly> =
            originals.map(|poly| self.atoms.substitute(poly, &copies)).collect::<Option<_>>()?;
        if attempt.earlier {
            let shared = *own.first()?;
            polys.push(self.atoms.at_least_zero((&Poly::from(shared) - &copies[&shared]).plus(-1)));
        }
        Some((polys, marker))
    }
}
