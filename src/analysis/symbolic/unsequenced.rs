//! Operands that a compiler may evaluate in any order, as GCC and Clang differ on a call's arguments.
//!
//! They are executed from left to right. Where one writes what another touches, the run is repeated without any
//! knowledge that rests on that order.

use super::atom::AtomKind;
use super::executor::Executor;
use super::memory::Place;
use super::poly::AtomId;
use super::trace::{Access, Site, TermId};
use super::written::Written;
use crate::ir::{Expr, VarId};
use itertools::Itertools;

impl<'p> Executor<'p, '_> {
    pub fn operands(&mut self, whole: &'p Expr, parts: impl IntoIterator<Item = &'p Expr>) -> Vec<TermId> {
        let (parts, mut values) = (parts.into_iter().collect_vec(), Vec::new());
        self.in_any_order(whole, parts.len(), &mut |this, at| values.push(this.value(parts[at])));
        values
    }

    pub fn both(&mut self, whole: &'p Expr, left: &'p Expr, right: &'p Expr) -> [TermId; 2] {
        let values = self.operands(whole, [left, right]);
        [values[0], values[1]]
    }

    pub fn value_and_place(
        &mut self,
        whole: &'p Expr,
        value: &'p Expr,
        target: &'p Expr,
    ) -> (TermId, Place<'p>) {
        let mut terms = Vec::new();
        self.in_any_order(whole, 2, &mut |this, at| {
            terms.push(if at == 0 { this.value(value) } else { this.address(target) })
        });
        (terms[0], self.place_of(target, terms[1]))
    }

    fn in_any_order(&mut self, whole: &'p Expr, count: usize, evaluate: &mut dyn FnMut(&mut Self, usize)) {
        let site: Site = (self.frame().path, std::ptr::from_ref(whole).addr());
        let contended = self.contended.get(&site).map_or(&[][..], Vec::as_slice);
        let written_before = (!contended.is_empty()).then(|| self.state.written.clone());
        let (calls, mut written, mut ends) =
            (self.calls, Written::default(), vec![self.trace.accesses.len()]);
        for at in 0..count {
            if let Some(before) = &written_before {
                self.forget(contended);
                written.add_all(&std::mem::replace(&mut self.state.written, before.clone()));
            }
            evaluate(self, at);
            ends.push(self.trace.accesses.len());
        }
        if written_before.is_some() {
            self.forget(contended);
            self.state.written.add_all(&written);
            for id in ends[0]..ends[count] {
                let variable = self.atoms.variable(self.trace.accesses[id].location.base);
                self.trace.accesses[id].may_come_late |= contended.contains(&variable);
            }
        }
        // Without a call, such a conflict is undefined behaviour.
        if self.calls > calls && count > 1 {
            let found = self.contention(&ends).into_iter().filter(|it| !contended.contains(it));
            self.new_contention.extend(found.map(|variable| (site, variable)));
        }
    }

    /// `ends` are the numbers of the accesses at which the operands begin and end.
    fn contention(&self, ends: &[usize]) -> Vec<Option<VarId>> {
        let operands = ends.windows(2).map(|it| &self.trace.accesses[it[0]..it[1]]);
        let distinct = |accesses: &'_ [Access<'p>]| {
            accesses.iter().map(|it| (it.write, it.location.clone())).unique().collect_vec()
        };
        let operands = operands.filter(|accesses| !accesses.is_empty()).collect_vec();
        if operands.len() < 2 {
            return Vec::new();
        }
        let operands = operands.into_iter().map(distinct).collect_vec();
        let mut found = Vec::new();
        for (at, own) in operands.iter().enumerate() {
            let others = || operands[..at].iter().chain(&operands[at + 1..]).flatten();
            for (_, written) in own.iter().filter(|(write, it)| *write && !self.has_ended(it.base)) {
                for (_, touched) in others().filter(|(_, touched)| self.may_change(written, touched)) {
                    found.extend([written, touched].map(|it| self.atoms.variable(it.base)));
                }
            }
        }
        found.into_iter().unique().collect()
    }

    /// It is a variable of a call that has returned.
    fn has_ended(&self, base: AtomId) -> bool {
        matches!(self.atoms.get(base).kind, AtomKind::Local(Some(variable))
            if !self.frames.iter().any(|frame| frame.variables.get(&variable) == Some(&base)))
    }

    fn forget(&mut self, contended: &[Option<VarId>]) {
        let atoms = &self.atoms;
        self.state.cells.retain(|cell| !contended.contains(&atoms.variable(cell.location.base)));
    }
}
