//! The test under which reads see only what their own iteration wrote, where that does not hold for all sizes.

use super::conditions::{Clause, simplified};
use super::coverage::{Coverage, Question};
use super::encode::is_leaf;
use super::expand::Expander;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{AccessId, AtomId};
use itertools::Itertools;

/// More would be no guard to merge.
const MOST_CLAUSES: usize = 12;
/// A test must admit loops this long, or it only admits those that do nothing.
const LONG_LOOP: i128 = 8;

impl LoopRegion<'_> {
    pub fn conditions_of_filling(&self, reads: &[AccessId], writes: &[AccessId]) -> Option<Vec<Clause>> {
        let mut needs = Vec::new();
        for read in self.first_reads(reads) {
            if !self.trace[read].sure {
                return None;
            }
            if !self.covers_all(&[read], writes) && self.coverage(read, writes) != Coverage::Covered {
                needs.extend(
                    self.covering_values(read, writes).or_else(|| self.covering_stretch(read, writes))?,
                );
                needs = Some(simplified(needs)).filter(|it| it.len() <= MOST_CLAUSES)?;
            }
        }
        Some(needs)
    }

    fn covering_values(&self, read: AccessId, writes: &[AccessId]) -> Option<Vec<Clause>> {
        let uncovered = |it: &Question| format!("{} and not ({})", it.read, it.written.join(" or "));
        let known = Some(self.coverage_question(read, writes, true)).filter(|it| !it.written.is_empty())?;
        let (parameters, _) = self.parameters_of(&known);
        let set = |formula: &str| known.encoder.set(&parameters, &known.hidden, formula);
        let counters = known
            .encoder
            .unknowns
            .iter()
            .positions(|it| it.atom.is_some_and(|atom| self.trace[read].counters.contains(&atom)));
        let long = counters.fold(known.read.clone(), |formula, at| {
            let longer = format!("{formula} and v{at} >= {LONG_LOOP}");
            if self.solver.is_empty(set(&longer)) == Ok(false) { longer } else { formula }
        });
        if self.solver.implies(set(&long), set(&uncovered(&known))) != Ok(false) {
            return None;
        }
        let any = Some(self.coverage_question(read, writes, false)).filter(|it| !it.written.is_empty())?;
        let (parameters, values) = self.parameters_of(&any);
        let set = |formula: &str| any.encoder.set(&parameters, &any.hidden, formula);
        self.clauses_against(&self.solver.when(set(&uncovered(&any)), set(&any.read)).ok()??, &values)
    }

    /// The unknowns that a test before the loop can read, with their atoms.
    fn parameters_of(&self, question: &Question) -> (Vec<usize>, Vec<AtomId>) {
        let unknowns =
            question.encoder.unknowns.iter().enumerate().filter(|(at, _)| !question.hidden.contains(at));
        let atoms = unknowns.filter_map(|(at, unknown)| Some((at, unknown.atom?)));
        atoms
            .filter(|&(_, it)| is_leaf(&self.atoms.get(it).kind) && Expander::new(self).can_read(&it.into()))
            .unzip()
    }
}
