//! The range of addresses that an access covers over the whole loop, as values known before it.

use super::conditions::{Clause, Extent};
use super::expand::Expander;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AtomId, AtomKind, MemoryLocation, Monomial, Poly, UNBOUNDED};
use crate::ir::{Class, ContainerPart, Type, VarId};
use itertools::Itertools;

/// An atom with a range no wider than this is bounded by it.
const NARROW: i128 = 1 << 16;
const TAME: i128 = 1 << 32;

impl Region<'_> {
    /// `needs` receives what must hold for the answer to be right.
    pub(super) fn extent(
        &self,
        access: &Access,
        location: &MemoryLocation,
        needs: &mut Vec<Clause>,
    ) -> Option<Extent> {
        let base = Poly::from(location.base);
        let expander = Expander::new(self);
        let mut own_needs = Vec::new();
        let touched = self
            .byte_range(access, location, &mut own_needs)
            .filter(|(start, end)| expander.can_read(start) && expander.can_read(end));
        needs.extend(own_needs.into_iter().filter(|_| touched.is_some()));
        let (start, end) = touched.or_else(|| Some((0.into(), self.object_size(location)?)))?;
        let extent = Extent { base: location.base, start: &base + &start, end: &base + &end };
        (expander.can_read(&extent.start) && expander.can_read(&extent.end)).then_some(extent)
    }

    /// The products of values from before the loop that subscripts multiply a counter by.
    pub fn strides(&self) -> Vec<Monomial> {
        let rates = self
            .trace
            .accesses
            .iter()
            .flat_map(|it| it.counters.iter().map(|&own| it.location.offset.factor(own).0));
        let factors =
            rates.unique().flat_map(|it| it.terms().map(|(factors, _)| factors.clone()).collect_vec());
        factors.filter(|it| !it.is_empty()).unique().collect()
    }

    /// The offsets that the access stays between.
    pub fn byte_range(
        &self,
        access: &Access,
        location: &MemoryLocation,
        needs: &mut Vec<Clause>,
    ) -> Option<(Poly, Poly)> {
        let start = self.unwrapped(access, &location.offset, needs)?;
        let end = &start + &location.size;
        Some((self.extreme(access, &start, false, needs)?, self.extreme(access, &end, true, needs)?))
    }

    /// The same within one iteration, as addresses where each has a base of its own. `None` if that needs a test.
    pub fn range_in_an_iteration(&self, access: &Access) -> Option<(Poly, Poly)> {
        let mut needs = Vec::new();
        let mut bound = |value: &Poly, greatest| {
            let value = self.without_inner_wraps(access, value)?;
            self.extreme_from(self.first_inner_counter, access, &value, greatest, &mut needs)
        };
        let base = Some(Poly::from(access.location.base)).filter(|it| self.varies(it));
        let start = &(&base.unwrap_or_default() + &access.location.offset);
        bound(start, false).zip(bound(&(start + &access.location.size), true)).filter(|_| needs.is_empty())
    }

    /// Where those are proven not to happen.
    fn without_inner_wraps(&self, access: &Access, value: &Poly) -> Option<Poly> {
        value.map(&mut |id| match &self.atoms.get(id).kind {
            AtomKind::Wrap(inner) if self.atoms.varies(inner, self.first_inner_counter) => {
                self.stays_within(access, inner, self.atoms.get(id).interval).then(|| inner.clone())
            }
            _ => Some(id.into()),
        })
    }

    /// Whether the access cannot fault, whatever the data.
    pub fn is_in_bounds(&self, access: &Access) -> bool {
        let location = &access.location;
        let is_object =
            |it: VarId| self.program[it].reference || self.is_cpp() && self.program[it].name == "this";
        if location.offset.as_constant().is_some()
            && self.trace.loaded_variable(location.base).is_some_and(is_object)
        {
            return !access.write;
        }
        let size = match self.atoms.get(location.base).kind {
            AtomKind::Local(Some(variable)) => {
                self.program[variable].ty.size().map(|size| i128::from(size).into())
            }
            _ => self.object_size(location),
        };
        size.is_some_and(|size: Poly| {
            let room = &(&size - &location.offset) - &location.size;
            [&location.offset, &room]
                .into_iter()
                .all(|it| self.atoms.interval(it).0 >= 0 || self.stays_within(access, it, (0, UNBOUNDED)))
        })
    }

    /// The size of the whole variable, or of a container's scalar elements.
    pub fn object_size(&self, location: &MemoryLocation) -> Option<Poly> {
        let atom = self.atoms.get(location.base);
        match &atom.kind {
            AtomKind::Object(variable) => Some(i128::from(self.program[*variable].ty.size()?).into()),
            AtomKind::Container { base, offset, .. } => {
                let element = location
                    .size
                    .as_constant()
                    .filter(|&size| location.offset.variable_divisor() == size && location.ty.is_scalar())?;
                let length = self.atoms.make(
                    AtomKind::Container { part: ContainerPart::Size, base: *base, offset: offset.clone() },
                    Type::SIZE,
                );
                Some(Poly::term(vec![length], element)).filter(|_| self.holds_only(location))
            }
            _ => None,
        }
    }

    /// Whether the container's elements are of the accessed type, and not structs that hold it.
    fn holds_only(&self, location: &MemoryLocation) -> bool {
        let owner = self.atoms.owner(location.base);
        let variable = self.trace.variable(owner).or_else(|| self.trace.loaded_variable(owner));
        variable.is_some_and(|variable| {
            matches!(self.program[variable].class, Class::Vector { number, .. } if number == Some(location.ty))
        })
    }

    /// The offset in plain arithmetic. `needs` receives the tests that nothing wraps,
    /// where that cannot be proven.
    pub fn unwrapped(&self, access: &Access, offset: &Poly, needs: &mut Vec<Clause>) -> Option<Poly> {
        let mut offset = offset.clone();
        loop {
            let wrap =
                offset.atoms().map(|id| (id, self.atoms.get(id))).find_map(|(id, atom)| match &atom.kind {
                    AtomKind::Wrap(inner) if self.varies(inner) => Some((id, inner.clone(), atom.interval)),
                    _ => None,
                });
            let Some((id, inner, (least, most))) = wrap else {
                return Some(offset);
            };
            if !self.stays_within(access, &inner, (least, most)) {
                let low = self.extreme(access, &inner, false, needs)?.plus(-least);
                let high = (-&self.extreme(access, &inner, true, needs)?).plus(most.min(i64::MAX.into()));
                self.require(low, needs)?;
                self.require(high, needs)?;
            }
            offset = offset.map(&mut |atom| Some(if atom == id { inner.clone() } else { atom.into() }))?;
        }
    }

    /// Asks for `value >= 0`, unless that is known or cannot be tested.
    pub fn require(&self, value: Poly, needs: &mut Vec<Clause>) -> Option<()> {
        match self.atoms.interval(&value) {
            (0.., _) => {}
            (_, 0..) if Expander::new(self).can_read(&value) => {
                let divisor = value.variable_divisor().max(1);
                let reduced = value.without_constant().divided_exactly(divisor)?;
                needs.push(vec![reduced.plus(value.constant_term().div_euclid(divisor))])
            }
            _ => return None,
        }
        Some(())
    }

    /// A bound on a value over all iterations: each varying atom in turn, newest first, gives way to
    /// the end of its range that its coefficient's sign calls for.
    pub fn extreme(
        &self,
        access: &Access,
        value: &Poly,
        greatest: bool,
        needs: &mut Vec<Clause>,
    ) -> Option<Poly> {
        self.extreme_from(self.run.counter, access, value, greatest, needs)
    }

    /// Over the iterations of the loop with this counter, and of those after it.
    fn extreme_from(
        &self,
        counter: AtomId,
        access: &Access,
        value: &Poly,
        greatest: bool,
        needs: &mut Vec<Clause>,
    ) -> Option<Poly> {
        let mut value = value.clone();
        while let Some(newest) = value.atoms().filter(|&atom| self.atoms.varies(&atom.into(), counter)).max()
        {
            let (rate, rest) = value.factor(newest);
            let rises = match self.atoms.interval(&rate) {
                _ if rate.atoms().any(|atom| atom == newest) => return None,
                (0.., _) => true,
                (_, ..=0) => false,
                _ => self.require(rate.clone(), needs).map(|()| true)?,
            };
            let end = self.end_of_range(access, newest, rises == greatest, needs)?;
            value = Some(&rate.times(&end)? + &rest).filter(Poly::is_tame)?;
        }
        Some(value)
    }

    fn end_of_range(
        &self,
        access: &Access,
        id: AtomId,
        upper: bool,
        needs: &mut Vec<Clause>,
    ) -> Option<Poly> {
        let atom = self.atoms.get(id);
        match &atom.kind {
            AtomKind::Counter if !upper => Some(0.into()),
            AtomKind::Counter if access.guards.iter().any(|it| it.continues == Some(id)) => {
                let run = self.trace.run(id)?;
                self.loose_bound(run.last.clone()?, run.leaves_early, needs)
            }
            AtomKind::Counter => {
                let run = self.trace.run(id)?;
                self.loose_bound(run.greatest.clone()?, run.leaves_early, needs)
            }
            AtomKind::Floor(inner, by) => {
                Some(self.atoms.floor(&self.extreme(access, inner, upper, needs)?, *by))
            }
            AtomKind::Quotient(inner, by) => {
                Some(self.atoms.quotient(&self.extreme(access, inner, upper, needs)?, *by))
            }
            AtomKind::Select(condition, a, b) => {
                self.loose_bound(self.bound_of_choice(condition, a, b, upper)?, true, needs)
            }
            _ if atom.interval.1 - atom.interval.0 <= NARROW => {
                Some(if upper { atom.interval.1 } else { atom.interval.0 }.into())
            }
            AtomKind::Wrap(_) => self.unwrapped(access, &id.into(), needs),
            _ => None,
        }
    }

    /// A bound that is not reached may be a stand-in for no limit, such as `SIZE_MAX`, and overflow as a count of bytes.
    fn loose_bound(&self, bound: Poly, is_loose: bool, needs: &mut Vec<Clause>) -> Option<Poly> {
        let wide = bound.atoms().map(|id| (id, self.atoms.get(id))).filter(|(id, atom)| {
            let is_a_length = matches!(atom.kind, AtomKind::Container { .. });
            is_loose
                && atom.ty.is_integer()
                && !is_a_length
                && !self.varies(&(*id).into())
                && atom.interval.1 > TAME
        });
        for (id, atom) in wide {
            // In `long`, the greatest unsigned values are negative.
            let tests = [
                Poly::from(id).plus(if atom.interval.0 >= 0 { 0 } else { TAME }),
                (-&Poly::from(id)).plus(TAME),
            ];
            Expander::new(self).can_read(&id.into()).then_some(())?;
            needs.extend(tests.map(|it| vec![it]));
        }
        Some(bound).filter(|it| !is_loose || it.constant_term().abs() <= TAME)
    }

    /// A minimum is at most either operand, and a maximum at least either.
    fn bound_of_choice(&self, condition: &Poly, a: &Poly, b: &Poly, upper: bool) -> Option<Poly> {
        let AtomKind::AtLeastZero(slack) = self.atoms.kind_of(condition)? else { return None };
        let chosen_by = if upper { b - a } else { a - b };
        let is_extreme = matches!((&chosen_by - &slack).as_constant(), Some(0 | 1));
        [a, b].into_iter().min_by_key(|operand| self.atoms.born(operand)).filter(|_| is_extreme).cloned()
    }
}
