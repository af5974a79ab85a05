//! Stretches of bytes that a nest fills without a gap, such as all of a flat matrix. Their ends are products, which isl
//! cannot follow, so they are found by algebra.

use super::conditions::Clause;
use super::expand::Expander;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId, AtomKind, GREATEST_POWER, Guard, Poly};
use crate::ir::Type;
use itertools::Itertools;

/// What some writes fill in one iteration of the loops that are left.
#[derive(Clone)]
struct Stretch {
    counters: Vec<AtomId>,
    start: Poly,
    size: Poly,
    /// It is filled if none of these is negative.
    provided: Vec<Poly>,
}

impl<'p> LoopRegion<'p> {
    /// The test under which earlier writes fill a stretch that holds all that the read touches.
    pub(super) fn covering_stretch(&self, read: AccessId, writes: &[AccessId]) -> Option<Vec<Clause>> {
        let (reader, mut needs) = (&self.trace[read], Vec::new());
        let earlier = writes.iter().filter(|&&id| id < read).map(|&id| &self.trace[id]);
        let mut stretches =
            earlier.filter_map(|it| self.written_stretch(it, reader, &mut needs)).collect_vec();
        while self.grow(&mut stretches, reader) {}
        let mut whole = stretches.iter().filter(|it| reader.counters.starts_with(&it.counters));
        whole.find_map(|stretch| {
            let mut needs = needs.clone();
            let (start, end) = self.ends(reader, stretch.counters.len(), &mut needs)?;
            let margins = [&start - &stretch.start, &self.joined(&(&stretch.start + &stretch.size)) - &end];
            for value in stretch.provided.iter().chain(&margins) {
                let least = self.bound(reader, value, 0, false, &mut needs)?;
                self.ask_for(least, &mut needs)?;
            }
            Some(needs)
        })
    }

    /// The offsets that an access stays between. `needs` receives what must hold for that.
    pub fn range_of_all_iterations(&self, access: &Access, needs: &mut Vec<Clause>) -> Option<(Poly, Poly)> {
        let mut own = Vec::new();
        // An end that is only the limit of an `int` says nothing.
        let is_useful =
            |end: &Poly| Expander::new(self).can_read(end) && self.atoms.interval(end).0 < 1 << 31;
        match self.byte_range(access, &access.location, &mut own) {
            Some(range) if is_useful(&range.0) && is_useful(&range.1) => {
                needs.extend(own);
                Some(range)
            }
            _ => {
                let (start, end) = self.ends(access, 0, needs)?;
                self.require_powers(&(&start + &end), needs).map(|()| (start, end))
            }
        }
    }

    /// `None` unless only its own loops stand between the read's path and the write.
    fn written_stretch(&self, write: &Access, read: &Access, needs: &mut Vec<Clause>) -> Option<Stretch> {
        let shared = write.counters.iter().zip(&read.counters).take_while(|(a, b)| a == b).count();
        let own = &write.counters[shared..];
        let is_settled = |guard: &Guard| match guard.continues.filter(|it| own.contains(it)) {
            Some(_) => true,
            None => {
                let is_inside = own.first().is_some_and(|&it| self.atoms.varies(&guard.poly, it));
                self.is_implied(guard) || !is_inside && read.guards.contains(guard)
            }
        };
        let runs_through =
            |&it: &AtomId| self.trace.run(it).is_some_and(|it| !it.leaves_early && it.last.is_some());
        let is_sure = write.sure
            && !write.may_come_late
            && write.location.base == read.location.base
            && write.guards.iter().all(is_settled)
            && own.iter().all(runs_through);
        is_sure.then_some(())?;
        for last in own.iter().filter_map(|&it| self.trace.run(it)?.last.as_ref()) {
            self.with_powers(write, last, needs)?;
        }
        let start = self.with_powers(write, &self.unwrapped(write, &write.location.offset, needs)?, needs)?;
        let size = self.with_powers(write, &write.location.size, needs)?;
        Some(Stretch { counters: write.counters.clone(), start, provided: vec![size.clone()], size })
    }

    /// Joins two neighbours, or takes in a loop that steps by a stretch's size. False if neither can be done.
    fn grow(&self, stretches: &mut Vec<Stretch>, read: &Access) -> bool {
        let adjoin = |&(a, b): &(usize, usize)| {
            let (first, second) = (&stretches[a], &stretches[b]);
            a != b && first.counters == second.counters && &first.start + &first.size == second.start
        };
        if let Some((first, second)) = (0..stretches.len()).cartesian_product(0..stretches.len()).find(adjoin)
        {
            let Stretch { size, provided, .. } = stretches[second].clone();
            stretches[first].size = &stretches[first].size + &size;
            stretches[first].provided.extend(provided);
            stretches.remove(second);
            return true;
        }
        stretches.iter_mut().any(|stretch| {
            let mut own = stretch.counters.iter().rev().filter(|it| !read.counters.contains(it));
            own.find_map(|&counter| self.over_a_loop(stretch, counter))
                .map(|wider| *stretch = wider)
                .is_some()
        })
    }

    fn over_a_loop(&self, stretch: &Stretch, counter: AtomId) -> Option<Stretch> {
        let counters = stretch.counters.iter().copied().filter(|&it| it != counter).collect_vec();
        let last_of = |counter: AtomId| Some(self.powers_in(self.trace.run(counter)?.last.as_ref()?));
        let (last, (rate, rest)) = (last_of(counter)?, stretch.start.factor(counter));
        let inner_lasts: Vec<Poly> =
            counters.iter().filter(|&&it| it > counter).map(|&it| last_of(it)).collect::<Option<_>>()?;
        // All that an iteration makes anew, beside the counters that are left, counts as a change.
        let changes = |poly: &Poly| {
            let mut parts = self.atoms.closure(poly).into_iter();
            parts.any(|it| it >= counter && self.atoms.get(it).born == Some(it) && !counters.contains(&it))
        };
        if [&rest, &stretch.size, &last].into_iter().chain(&stretch.provided).chain(&inner_lasts).any(changes)
        {
            return None;
        }
        let start = match &rate {
            _ if last.as_constant() == Some(0) && !changes(&rate) => rest,
            rate if *rate == stretch.size => rest,
            rate if *rate == -&stretch.size => self.joined(&(&rest + &rate.times(&last)?)),
            _ => return None,
        };
        let size = self.joined(&stretch.size.times(&last.plus(1))?);
        Some(Stretch { counters, start, size, provided: [&stretch.provided[..], &[last]].concat() })
    }

    /// Of what the access touches in its loops from this depth inwards.
    fn ends(&self, access: &Access, depth: usize, needs: &mut Vec<Clause>) -> Option<(Poly, Poly)> {
        let start =
            self.with_powers(access, &self.unwrapped(access, &access.location.offset, needs)?, needs)?;
        let end = &start + &self.with_powers(access, &access.location.size, needs)?;
        self.bound(access, &start, depth, false, needs).zip(self.bound(access, &end, depth, true, needs))
    }

    fn bound(
        &self,
        access: &Access,
        value: &Poly,
        depth: usize,
        greatest: bool,
        needs: &mut Vec<Clause>,
    ) -> Option<Poly> {
        let mut value = value.clone();
        for &counter in access.counters.get(depth..)?.iter().rev() {
            let (rate, rest) = value.factor(counter);
            let rises = self.atoms.interval(&rate).1 > 0;
            if rises && self.atoms.interval(&rate).0 < 0 {
                self.ask_for(rate.clone(), needs)?;
            }
            value = match rises == greatest && rate != Poly::default() {
                true => {
                    let is_tested = access.guards.iter().any(|it| it.continues == Some(counter));
                    let last = self.trace.run(counter)?.last.as_ref().filter(|_| is_tested)?;
                    self.joined(&(&rest + &rate.times(&self.with_powers(access, last, needs)?)?))
                }
                false => rest,
            };
            // A power that is left with the counter in it is at least one.
            if self.atoms.varies(&value, counter) {
                self.require_powers(&value, needs)?;
                let terms = value.terms().map(|(factors, by)| Poly::term(factors.clone(), by));
                let moving =
                    terms.filter(|it| self.atoms.varies(it, counter)).fold(Poly::default(), |a, b| &a + &b);
                let (least, most) = self.atoms.interval(&moving);
                value = (&value - &moving)
                    .plus(Some(if greatest { most } else { least }).filter(|it| it.abs() < 1 << 31)?);
            }
        }
        Some(value).filter(Poly::is_tame)
    }

    fn ask_for(&self, value: Poly, needs: &mut Vec<Clause>) -> Option<()> {
        self.require_powers(&value, needs)?;
        self.require(value, needs)
    }

    /// A test may only compute a power that exists, whether or not the loop comes to it.
    fn require_powers(&self, value: &Poly, needs: &mut Vec<Clause>) -> Option<()> {
        for atom in self.atoms.closure(value).into_iter().filter(|&it| !self.varies(&it.into())) {
            if let AtomKind::Power(exponent) = &self.atoms.get(atom).kind {
                self.require(exponent.clone(), needs)?;
                self.require((-exponent).plus(GREATEST_POWER), needs)?;
            }
        }
        Some(())
    }

    /// The same value, with each `1 << e` as a power of two.
    fn with_powers(&self, access: &Access, value: &Poly, needs: &mut Vec<Clause>) -> Option<Poly> {
        for exponent in value.atoms().filter_map(|it| self.exponent_of(it)) {
            // A negative shift is undefined.
            let most = self.extreme(access, &exponent, true, needs)?;
            self.require((-&most).plus(GREATEST_POWER), needs)?;
        }
        Some(self.powers_in(value))
    }

    fn powers_in(&self, value: &Poly) -> Poly {
        let power = |it: AtomId| self.exponent_of(it).map(|by| self.power(by)).or(Some(it.into()));
        value.map(&mut { power }).map_or_else(|| value.clone(), |it| self.joined(&it))
    }

    fn exponent_of(&self, atom: AtomId) -> Option<Poly> {
        match &self.atoms.get(atom).kind {
            AtomKind::Apply(name, operands) if name == "<<" && operands[0] == 1.into() => {
                Some(operands[1].clone())
            }
            _ => None,
        }
    }

    fn power(&self, exponent: Poly) -> Poly {
        self.atoms.poly(AtomKind::Power(exponent), Type::INDEX)
    }

    /// With one power for each product of two whose exponents add up to the same in all iterations.
    fn joined(&self, value: &Poly) -> Poly {
        let exponent = |it: &AtomId| match &self.atoms.get(*it).kind {
            AtomKind::Power(exponent) => Some(exponent.clone()),
            _ => None,
        };
        value.terms().fold(Poly::default(), |sum, (factors, coefficient)| {
            let others = factors.iter().copied().filter(|it| exponent(it).is_none()).collect_vec();
            let both = factors.iter().filter_map(exponent).collect_tuple().map(|(a, b)| &a + &b);
            let joined = both
                .filter(|it| !self.varies(it))
                .and_then(|it| self.power(it).times(&Poly::term(others, coefficient)));
            &sum + &joined.unwrap_or_else(|| Poly::term(factors.clone(), coefficient))
        })
    }
}
