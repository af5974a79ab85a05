//! Branches that report a failed allocation and exit. When memory runs out is no property of the program, so any one
//! thread may do that.

use super::atom::AtomKind;
use super::executor::Executor;
use super::poly::{AtomId, Poly};
use super::trace::TermKind;
use crate::ir::{Stmt, Type};
use itertools::Itertools;
use std::rc::Rc;

/// A larger request may be a fault of the input, and fail in a certain iteration.
const MOST_BYTES: i128 = 1 << 32;

impl<'p> Executor<'p, '_> {
    /// `branch` is the one of this `if` that the state has just entered.
    pub(super) fn leaves_out_exhaustion(&mut self, choice: &Stmt, branch: &'p Stmt) -> bool {
        let mut tested = Vec::new();
        let needs_a_failure = self.state.live
            && self.state.guards.last().and_then(|it| self.given_memory(&it.poly, &mut tested))
                == Some(false);
        if !needs_a_failure
            || !self.program.can_be_braced(choice, branch)
            || !self.whole.only_reports_and_exits(branch)
        {
            return false;
        }
        let Some(sizes) = tested.iter().map(|it| self.request(*it)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let (varying, steady): (Vec<_>, Vec<_>) = (sizes.into_iter())
            .filter(|(size, most)| self.atoms.interval(size).1 > *most)
            .partition(|(size, _)| self.atoms.born(size).is_some());
        self.trace.assumed.extend(steady.into_iter().flat_map(|(size, most)| [(-&size).plus(most), size]));
        self.trace.exhaustions.push(branch.span);
        // The other branch is then sure.
        let opposite = self.state.guards.last().and_then(|it| self.atoms.not(&it.poly).as_atom());
        self.trace.survivals.extend(opposite);
        // An inspection cannot ask whether an allocation fails, only whether it is that large.
        let entered = self.state.clone();
        for (size, most) in varying {
            self.state = entered.clone();
            Rc::make_mut(&mut self.state.guards).pop();
            let is_huge = self.atoms.at_least_zero(size.plus(-most));
            let is_huge = self.term(TermKind::Mix(Vec::new()), Type::Bool, is_huge);
            self.assume(is_huge, None);
            self.leave_out(branch.span, true);
        }
        self.state = entered;
        self.state.live = false;
        true
    }

    /// A factor of the allocation's size, and the most that it may be. `None` if no limit on one factor will do.
    fn request(&self, allocation: AtomId) -> Option<(Poly, i128)> {
        let factors = self.allocations[&allocation].iter().map(|&it| self.poly(it));
        let mut factors = factors.sorted_by_key(|it| it.as_constant().is_some());
        let size = factors.next()?;
        let most = factors.try_fold(MOST_BYTES, |most, it| most.checked_div(it.as_constant()?))?;
        (self.atoms.interval(&size).0 <= most).then_some((size, most))
    }

    /// The truth of a condition if every allocation succeeds. `tested` receives those that it asks about.
    fn given_memory(&self, condition: &Poly, tested: &mut Vec<AtomId>) -> Option<bool> {
        let atom = condition.as_atom()?;
        match &self.atoms.get(atom).kind {
            _ if self.allocations.contains_key(&atom) => {
                tested.push(atom);
                Some(true)
            }
            AtomKind::IsZero(inner) => self.given_memory(inner, tested).map(|it| !it),
            AtomKind::Both(a, b) => match [a, b].map(|it| self.given_memory(it, tested)) {
                [Some(false), _] | [_, Some(false)] => Some(false),
                [a, b] => a.and(b),
            },
            _ => None,
        }
    }
}
