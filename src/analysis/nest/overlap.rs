//! Checks the description against the symbolic execution of the nest, which sees inside calls and
//! knows what pointers may reach: a write may meet only accesses that are described with its array.

use super::places::Origin;
use super::{Reader, Result};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, Aliasing, AtomKind, Meeting};
use itertools::Itertools;

/// The pairs of accesses grow with the square of this.
const MOST_ACCESSES: usize = 400;

/// With its array, if it is described.
type Seen<'a, 'p> = (Option<usize>, &'a Access<'p>);

impl<'a, 'p> Reader<'a, 'p> {
    pub(super) fn separate_arrays(&mut self) -> Result<()> {
        let mut seen = Vec::new();
        for (number, member) in self.members.iter().enumerate() {
            seen.extend(self.shared_accesses(member)?.into_iter().map(|it| (number, it)));
        }
        if seen.len() > MOST_ACCESSES {
            return Err("it has too many accesses");
        }
        let unseen = |array: usize| !seen.iter().any(|&(_, (described, _))| described == Some(array));
        if self
            .roots
            .iter()
            .enumerate()
            .any(|(array, root)| matches!(root.origin, Origin::Address(_)) && unseen(array))
        {
            return Err("some of its code never runs");
        }
        for &(writer, (written, write)) in seen.iter().filter(|(_, (_, access))| access.write) {
            let written = written.ok_or("it writes in a call, or through a subscript that is not affine")?;
            for &(member, (other, access)) in &seen {
                if member != writer {
                    self.allow_across(written, write, (other, access))?;
                    continue;
                }
                for meeting in self.members[member].aliasing.meetings(&write.location, &access.location) {
                    self.allow(written, other, &meeting)?;
                }
            }
        }
        Ok(())
    }

    fn shared_accesses(&self, region: &'a LoopRegion<'p>) -> Result<Vec<Seen<'a, 'p>>> {
        if !region.trace.events.is_empty() {
            return Err("it does something that must keep its order");
        }
        if self.keeps_new_memory(region) {
            return Err("memory that it allocates outlives one statement");
        }
        let is_index = |access: &Access| {
            region.trace.variable(access.location.base).is_some_and(|it| self.counters.contains(&it))
        };
        let shared =
            region.trace.accesses.iter().filter(|access| !is_index(access) && !region.is_local(access));
        let readings = |access: &'a Access<'p>| {
            let place = std::ptr::from_ref(access.expr);
            let as_parameter = self.hoisted.contains(&place).then_some((None, access));
            [(self.described.get(&place).copied(), access)].into_iter().chain(as_parameter)
        };
        Ok(shared
            .flat_map(readings)
            .unique_by(|(array, access)| (*array, access.write, &access.location))
            .collect())
    }

    /// Memory that an iteration makes for itself is not described, so its uses must stay together.
    fn keeps_new_memory(&self, region: &LoopRegion) -> bool {
        let owner = |access: &Access| region.atoms.owner(access.location.base);
        let statement =
            |access: &Access| self.notes.iter().position(|it| it.span.contains(access.span_in_loop()));
        let is_new = |access: &&Access| region.atoms.get(owner(access)).kind == AtomKind::Local(None);
        let uses = region.trace.accesses.iter().filter(is_new).into_group_map_by(|access| owner(access));
        uses.into_iter().any(|(memory, uses)| {
            let is_in_its_iteration = |access: &&Access| {
                let depth =
                    statement(access).and_then(|at| self.scop.statements[at].loops.len().checked_sub(1));
                let innermost = depth.and_then(|depth| access.counters.get(depth));
                innermost.is_some_and(|&counter| region.atoms.varies(&memory.into(), counter))
            };
            !uses.iter().map(|access| statement(access)).all_equal() || !uses.iter().all(is_in_its_iteration)
        })
    }

    /// Two loops were executed apart, so only what pointers may ever reach tells their accesses apart.
    fn allow_across(&mut self, written: usize, write: &Access, (other, access): Seen) -> Result<()> {
        let (a, b, root) = (&write.location, &access.location, &self.roots[written]);
        let apart =
            !a.deep && !b.deep && !self.region.whole.pointers.may_share_object(&a.targets, &b.targets);
        if apart || other == Some(written) && (root.levels.is_empty() || root.is_contiguous()) {
            return Ok(());
        }
        self.test_at_run_time(written, other)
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
            _ => self.test_at_run_time(written, other),
        }
    }

    fn test_at_run_time(&mut self, written: usize, other: Option<usize>) -> Result<()> {
        match other {
            Some(other) if other == written => Err("the rows of an array may overlap"),
            Some(other) if self.has_range(written) && self.has_range(other) => {
                self.scop.overlaps.insert((written.min(other), written.max(other)));
                Ok(())
            }
            _ => Err("it may write to memory that it also reaches in a way that is not affine"),
        }
    }

    /// Its addresses can be computed before the nest, given that every statement runs.
    fn has_range(&self, array: usize) -> bool {
        self.roots[array].is_contiguous()
            && self.scop.arrays[array].name.is_some()
            && self.scop.accesses(array).any(|(_, access)| access.certain)
    }
}
