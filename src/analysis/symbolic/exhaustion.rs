//! Branches that report a failed allocation and exit. When memory runs out is no property of the program, so any one
//! thread may do that.

use super::atom::AtomKind;
use super::executor::Executor;
use super::poly::{AtomId, Poly};
use super::trace::TermKind;
use crate::ir::{Stmt, Type};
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
        let sizes = tested.iter().flat_map(|it| &self.allocations[it]).map(|&it| self.poly(it));
        let (varying, steady): (Vec<_>, Vec<_>) = sizes
            .filter(|it| self.atoms.interval(it).1 > MOST_BYTES)
            .partition(|it| self.atoms.born(it).is_some());
        self.trace.assumed.extend(steady.into_iter().flat_map(|it| [(-&it).plus(MOST_BYTES), it]));
        self.trace.exhaustions.push(branch.span);
        // The other branch is then sure.
        let opposite = self.state.guards.last().and_then(|it| self.atoms.not(&it.poly).as_atom());
        self.trace.survivals.extend(opposite);
        // An inspection cannot ask whether an allocation fails, only whether it is that large.
        let entered = self.state.clone();
        for size in varying {
            self.state = entered.clone();
            Rc::make_mut(&mut self.state.guards).pop();
            let is_huge = self.atoms.at_least_zero(size.plus(-MOST_BYTES));
            let is_huge = self.term(TermKind::Mix(Vec::new()), Type::Bool, is_huge);
            self.assume(is_huge, None);
            self.leave_out(branch.span, true);
        }
        self.state = entered;
        self.state.live = false;
        true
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
