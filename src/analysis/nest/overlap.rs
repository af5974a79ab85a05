//! Checks the description against the symbolic execution of the nest, which sees inside calls and
//! knows what pointers may reach: a write may meet only accesses that are described with its array.

use super::places::Origin;
use super::{Reader, Result};
use crate::analysis::symbolic::{Access, Aliasing, Meeting};
use itertools::Itertools;

/// The pairs of accesses grow with the square of this.
const MOST_ACCESSES: usize = 400;

impl Reader<'_, '_> {
    pub(super) fn separate_arrays(&mut self) -> Result<()> {
        let study = self.study;
        if !study.trace.events.is_empty() {
            return Err("it does something that must keep its order");
        }
        let is_index = |access: &Access| {
            study.trace.variable(access.location.base).is_some_and(|it| self.counters.contains(&it))
        };
        let shared =
            study.trace.accesses.iter().filter(|access| !is_index(access) && !study.is_local(access));
        let accesses = shared
            .map(|access| (self.described.get(&std::ptr::from_ref(access.expr)).copied(), access))
            .unique_by(|(array, access)| (*array, access.write, &access.location))
            .collect_vec();
        if accesses.len() > MOST_ACCESSES {
            return Err("it has too many accesses");
        }
        let unseen = |array: usize| !accesses.iter().any(|&(described, _)| described == Some(array));
        if self
            .roots
            .iter()
            .enumerate()
            .any(|(array, root)| matches!(root.origin, Origin::Address(_)) && unseen(array))
        {
            return Err("some of its code never runs");
        }
        for &(written, write) in accesses.iter().filter(|(_, access)| access.write) {
            let written = written.ok_or("it writes in a call, or through a subscript that is not affine")?;
            for &(other, access) in &accesses {
                for meeting in study.aliasing.meetings(&write.location, &access.location) {
                    self.allow(written, other, &meeting)?;
                }
            }
        }
        Ok(())
    }

    fn allow(&mut self, written: usize, other: Option<usize>, meeting: &Meeting) -> Result<()> {
        match (meeting, other) {
            (Meeting::Never, _) => Ok(()),
            (Meeting::When(_), Some(other)) if other == written => Ok(()),
            (Meeting::When(pairs), _)
                if pairs.iter().any(|(a, b)| Aliasing::never_overlap(a, b, |_| true)) =>
            {
                Ok(())
            }
            (_, Some(other)) if other == written => Err("the rows of an array may overlap"),
            (_, Some(other)) if self.has_range(written) && self.has_range(other) => {
                self.region.overlaps.insert((written.min(other), written.max(other)));
                Ok(())
            }
            _ => Err("it may write to memory that it also reaches in a way that is not affine"),
        }
    }

    /// Its addresses can be computed before the nest, given that every statement runs.
    fn has_range(&self, array: usize) -> bool {
        self.roots[array].is_contiguous()
            && self.region.arrays[array].text.is_some()
            && self.region.accesses(array).any(|(_, access)| access.certain)
    }
}
