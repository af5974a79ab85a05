//! The memory that a value was computed from.

use super::poly::AtomId;
use super::trace::{Access, TermId, TermKind, Trace};
use itertools::Itertools;
use rustc_hash::FxHashSet;

impl<'p> Trace<'p> {
    /// The reads whose values go into these, through what the iteration stores too. Their addresses do not count.
    pub fn sources(&self, values: impl IntoIterator<Item = TermId>) -> Vec<&Access<'p>> {
        let writes = self.accesses.iter().filter(|it| it.write);
        let mut stored = writes.map(|it| (it.location.base, it.value)).into_group_map::<AtomId, _>();
        let (mut pending, mut seen, mut found) = (Vec::from_iter(values), FxHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            if !seen.insert(term) {
                continue;
            }
            match self[term].kind {
                TermKind::Read { access, forwarded: None } => {
                    found.push(&self[access]);
                    pending.extend(stored.remove(&self[access].location.base).into_iter().flatten());
                }
                TermKind::Read { forwarded: Some(operand), .. }
                | TermKind::Part { whole: operand, .. }
                | TermKind::Unary(_, operand)
                | TermKind::Cast(operand) => pending.push(operand),
                TermKind::Carried { first, next, .. } => pending.extend(next.into_iter().chain([first])),
                TermKind::Binary(_, a, b) | TermKind::Logical(_, a, b) => pending.extend([a, b]),
                TermKind::Select(test, a, b) => pending.extend([test, a, b]),
                TermKind::Call(_, ref operands) | TermKind::Mix(ref operands) => pending.extend(operands),
            }
        }
        found
    }
}
