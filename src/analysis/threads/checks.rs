//! An `assert`, an `abort` or an `at` ends the program. Threads may by then have begun later iterations, which the
//! original never comes to. Those must not crash on what the check would have caught.

use crate::analysis::control::Counting;
use crate::analysis::dependence::{Clause, Expander};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AtomId, AtomKind, Check, Guard, Poly, UNBOUNDED};
use crate::facts::Expression;
use crate::ir::Type;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::rc::Rc;

#[derive(Clone, PartialEq, Eq)]
pub enum Reliance {
    /// No iteration fails the check if these tests hold before the loop.
    Tested(Vec<Expression>),
    /// What it looks at decides nothing by which another iteration may fault.
    None,
    /// Only an inspection can show that no iteration fails it.
    Possible,
}

/// The values of one type in one object.
type Data = (AtomId, Type);

impl<'p> LoopRegion<'p> {
    pub(super) fn reliances(&self, counting: &Counting) -> Vec<(&Check<'p>, Reliance)> {
        let hazards = LazyCell::new(|| self.data_that_may_fault());
        let is_a_hazard = |(base, ty): Data| {
            hazards.iter().any(|&it| it.0 == base && (it.1 == ty || [it.1, ty].contains(&Type::Void)))
        };
        let reliance = |check: &Check| {
            let Some((failure, path)) = check.guards.split_last().filter(|(it, _)| it.continues.is_none())
            else {
                return Reliance::None;
            };
            let is_always_made = path.iter().all(|it| it.continues.is_some() || self.passes_a_check(it));
            if !self.is_by_data(&failure.poly) {
                return match self.tests_that_it_passes(check, is_always_made, counting) {
                    Some(tests) if tests.is_empty() => Reliance::Tested(tests),
                    // Each iteration fails it, if one does.
                    _ if is_always_made && !self.varies(&failure.poly) => Reliance::None,
                    Some(tests) => Reliance::Tested(tests),
                    None if self.is_a_choice(&failure.poly) => Reliance::None,
                    None => Reliance::Possible,
                };
            }
            let checked = self.trace.sources([failure.term]);
            match self.data_among(checked.clone()).any(is_a_hazard)
                || self.steers_unchecked(failure, &checked)
            {
                true => Reliance::Possible,
                false => Reliance::None,
            }
        };
        self.trace.checks.iter().filter(|it| !it.counters.is_empty()).map(|it| (it, reliance(it))).collect()
    }

    fn passes_a_check(&self, guard: &Guard) -> bool {
        let failure = self.atoms.not(&guard.poly);
        self.is_implied(guard)
            || self.trace.checks.iter().filter_map(|it| it.guards.last()).any(|it| it.poly == failure)
    }

    /// It looks at a value that branches have worked out, which says nothing of how far the counters may go.
    fn is_a_choice(&self, condition: &Poly) -> bool {
        let is_chosen =
            |&it: &AtomId| matches!(self.atoms.get(it).kind, AtomKind::Select(..)) && self.varies(&it.into());
        self.atoms.closure(condition).iter().any(is_chosen)
    }

    fn conjuncts(&self, condition: &Poly) -> Vec<Poly> {
        match self.atoms.kind_of(condition) {
            Some(AtomKind::Both(a, b)) => [self.conjuncts(&a), self.conjuncts(&b)].concat(),
            _ => vec![condition.clone()],
        }
    }

    /// For a check of the counters alone. One that a branch may skip gets no test, which valid runs could fail.
    fn tests_that_it_passes(
        &self,
        check: &Check,
        is_always_made: bool,
        counting: &Counting,
    ) -> Option<Vec<Expression>> {
        let (failure, path) = check.guards.split_last()?;
        let (guards, counters) = (Rc::new(path.to_vec()), check.counters.clone());
        let place = Access { guards, counters, ..self.trace.accesses.first()?.clone() };
        let mut needs: Vec<Clause> = Vec::new();
        for condition in self.conjuncts(&self.atoms.not(&failure.poly)) {
            let room = match self.atoms.kind_of(&condition) {
                Some(AtomKind::AtLeastZero(room)) => room,
                _ => condition.plus(-1),
            };
            if !self.stays_within(&place, &room, (0, UNBOUNDED)) {
                let room = self.unwrapped(&place, &room, &mut needs).filter(|_| is_always_made)?;
                let least = self.extreme(&place, &room, false, &mut needs)?;
                self.require(least, &mut needs)?;
            }
        }
        let expander = Expander::new(self);
        let tests = expander.conjunction(&needs)?;
        if tests.is_empty() || !expander.needs_an_iteration.get() {
            return Some(tests);
        }
        let entry = counting.entry.clone().filter(|_| counting.header.hoisted.is_none())?;
        Some([entry].into_iter().chain(tests).collect())
    }

    /// What differs from one iteration to the next.
    fn data_among<'a>(&'a self, reads: Vec<&'a Access>) -> impl Iterator<Item = Data> {
        let locations = reads.into_iter().filter(|it| !self.is_local(it)).map(|it| &it.location);
        let differs = |address: &Poly| {
            self.is_by_data(address) || self.atoms.closure(address).contains(&self.run.counter)
        };
        locations.filter(move |it| differs(&(&it.offset + &it.base.into()))).map(|it| (it.base, it.ty))
    }

    /// A branch on such data leads to an access that may fault, and the iteration has not checked those very values by then.
    fn steers_unchecked(&self, failure: &Guard, checked: &[&Access]) -> bool {
        let (trace, passed) = (&self.trace, self.atoms.not(&failure.poly));
        let data: FxHashSet<Data> = self.data_among(checked.to_vec()).collect();
        let is_always_made = |access: &Access| {
            trace.accesses.iter().any(|it| it.location == access.location && it.is_unconditional())
        };
        let is_steered = |access: &Access| {
            let branches =
                access.guards.iter().filter(|it| it.continues.is_none() && !self.passes_a_check(it));
            let mut reads = trace.sources(branches.map(|it| it.term));
            if access.guards.iter().any(|it| it.poly == passed) {
                reads.retain(|read| checked.iter().all(|it| it.location != read.location));
            }
            self.data_among(reads).any(|it| data.contains(&it))
        };
        let mut accesses = trace.accesses.iter().filter(|it| !it.is_unconditional() && !self.is_local(it));
        !data.is_empty() && accesses.any(|it| is_steered(it) && !is_always_made(it) && !self.is_in_bounds(it))
    }

    /// It goes into an address, a length, the count of a loop, a divisor, or a call that was not followed.
    fn data_that_may_fault(&self) -> FxHashSet<Data> {
        let trace = &self.trace;
        let may_stray = |it: &&Access| {
            self.is_by_data(&(&it.location.offset + &it.location.base.into())) && !self.is_fenced(it)
        };
        let addresses = trace.accesses.iter().filter(may_stray).map(|it| it.address);
        let counts = (trace.loops.iter())
            .filter(|run| !run.outer.is_empty() && run.last.as_ref().is_some_and(|it| self.is_by_data(it)))
            .filter_map(|run| trace.tests.get(&run.counter).copied());
        let lengths = trace.accesses.iter().map(|it| &it.location.size).filter(|it| self.is_by_data(it));
        let lengths = lengths.flat_map(|it| self.atoms.closure(it)).map(Poly::from).collect_vec();
        let operands: FxHashSet<&Poly> =
            trace.traps.iter().flat_map(|it| &it.operands).chain(&lengths).collect();
        let divisors = (trace.accesses.iter().map(|it| it.value))
            .chain(trace.term_ids().filter(|&it| trace[it].ty.is_integer()))
            .filter(|&it| operands.contains(&trace[it].poly));
        let arguments = trace.sinks.iter().map(|it| it.term).filter(|_| trace.has_unfollowed_calls);
        self.data_among(trace.sources(addresses.chain(counts).chain(divisors).chain(arguments))).collect()
    }

    /// The iteration itself has held the data in its subscript between two bounds.
    fn is_fenced(&self, access: &Access) -> bool {
        let conditions = access.guards.iter().flat_map(|it| self.conjuncts(&it.poly));
        let rooms = conditions.filter_map(|it| match self.atoms.kind_of(&it)? {
            AtomKind::AtLeastZero(room) => Some(room),
            _ => None,
        });
        let rooms = rooms.collect_vec();
        let has_both_bounds = |data: AtomId| {
            let is_bounded =
                |sign: i128| rooms.iter().any(|it| it.factor(data).0.as_constant() == Some(sign));
            is_bounded(-1) && (is_bounded(1) || self.atoms.get(data).interval.0 >= 0)
        };
        let is_held = |atom: AtomId| match &self.atoms.get(atom).kind {
            _ if !self.is_by_data(&atom.into()) || has_both_bounds(atom) => true,
            AtomKind::Wrap(inner) => inner.as_atom().is_some_and(has_both_bounds),
            _ => false,
        };
        let is_by_at =
            self.trace.checks.iter().any(|it| !it.is_an_assertion && it.call.span == access.expr.span);
        is_by_at
            || !self.is_by_data(&access.location.base.into())
                && (access.location.offset.atoms().all(is_held) || self.is_in_bounds(access))
    }
}
