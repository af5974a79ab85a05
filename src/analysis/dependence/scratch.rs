//! Tells a value that passes between iterations from memory that they merely take turns to use.

use super::coverage::Coverage;
use super::family::grouped;
use super::overlap::Doubt;
use super::scope::Scope;
use super::search::Conflict;
use crate::analysis::region::Region;
use crate::analysis::symbolic::AccessId;
use itertools::Itertools;

/// The first reads of an object are the likeliest to see an older value.
const MOST_READS: usize = 6;

impl Region<'_> {
    /// A certain conflict stays so only if some read of its object sees what its own iteration has not written,
    /// or if no iteration reads back what it writes there.
    pub fn by_value(&self, conflict: Conflict, accesses: &[AccessId]) -> Conflict {
        if !conflict.is_certain()
            || [conflict.write, conflict.other].iter().any(|&id| self.trace[id].location.deep)
        {
            return conflict;
        }
        let bases = [conflict.write, conflict.other].map(|id| self.trace[id].location.base);
        let is_alike = |id: &AccessId| {
            let (location, written) = (&self.trace[*id].location, &self.trace[conflict.write].location);
            bases.contains(&location.base)
                || self.have_one_root(*id, conflict.write)
                    && location.targets.widened() == written.targets.widened()
        };
        let (writes, reads): (Vec<_>, Vec<_>) =
            accesses.iter().copied().filter(is_alike).partition(|&id| self.trace[id].write);
        if self.trace[conflict.other].write {
            let is_scalar = self.trace.variable(bases[0]).is_some_and(|it| self.program[it].ty.is_scalar());
            let reads_back = |&read: &AccessId| is_scalar || self.may_feed(conflict.write, read);
            let doubt = Doubt::Scratch { is_filled: false };
            return if reads.iter().any(reads_back) { Conflict { doubt, ..conflict } } else { conflict };
        }
        if let Some(real) = self.exposure(conflict, &writes) {
            return real;
        }
        // Of reads that differ by a constant, the outermost are the likeliest to get past what was written.
        let unwritten = reads.into_iter().filter(|&id| !self.trace[id].defined);
        let place = |id: &AccessId| &self.trace[*id].location;
        let families = grouped(unwritten, |id| (place(id).base, place(id).offset.without_constant()));
        let ends = families.into_iter().flat_map(|family| {
            let ends = family.into_iter().minmax_by_key(|id| place(id).offset.constant_term()).into_option();
            ends.into_iter().flat_map(<[_; 2]>::from)
        });
        let with_its_write = |read: AccessId| {
            let pair = [&writes[..], &[read]].concat();
            let ties = self.ties(&pair, |id| id == read, |_, is_read| is_read.then_some(Scope::Across));
            ties.filter_map(|tie| tie.conflict()).find(Conflict::is_certain)
        };
        let others =
            ends.dedup().filter(|&id| id != conflict.other).take(MOST_READS).filter_map(with_its_write);
        let scratch = || {
            let is_filled = self.coverage(conflict.other, &writes) == Coverage::Covered;
            Conflict { doubt: Doubt::Scratch { is_filled }, ..conflict }
        };
        others.filter_map(|found| self.exposure(found, &writes)).next().unwrap_or_else(scratch)
    }

    /// The conflict, if its read meets the write in bytes that the read's own iteration has not written before.
    fn exposure(&self, conflict: Conflict, writes: &[AccessId]) -> Option<Conflict> {
        let Conflict { write, other: read, doubt: Doubt::Certain { write_first, distance } } = conflict
        else {
            return None;
        };
        let base = self.trace[read].location.base;
        let scope = if write_first { Scope::WriteFirst } else { Scope::WriteLast };
        let rival = (self.trace[write].location.base == base).then_some((write, scope));
        match self.coverage_against(read, writes, rival) {
            Coverage::Exposed => {
                let mut through_other_pointers =
                    writes.iter().filter(|&&id| self.trace[id].location.base != base);
                (!through_other_pointers.any(|&id| self.may_feed(id, read))).then_some(conflict)
            }
            // It sees no earlier iteration's value, but may still see one that a later iteration overwrites.
            Coverage::Covered if write_first && distance.is_none() && !self.trace[read].defined => {
                let doubt =
                    self.independence(&self.trace[write], &self.trace[read], Scope::WriteLast).err()?;
                self.exposure(Conflict { doubt, ..conflict }, writes)
            }
            _ => None,
        }
    }

    /// Whether the read may see what the write stored earlier in the same iteration.
    fn may_feed(&self, write: AccessId, read: AccessId) -> bool {
        write < read && !self.stay_apart(&self.trace[write], &self.trace[read], Scope::Within)
    }
}
