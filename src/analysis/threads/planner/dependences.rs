//! Tests the accesses that no copy has taken, and turns what ties them into refusals and conditions.

use super::{ENOUGH_CONFLICTS, Planner};
use crate::analysis::dependence::{Conditions, Conflict, Scope, Tie};
use crate::analysis::refusal;
use crate::analysis::symbolic::{AccessId, AtomId, Phase};
use crate::analysis::threads::wavefront::Grid;
use crate::facts::*;
use itertools::Itertools;

/// Where an access goes in the parallel loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    Shared,
    /// To a private copy, named by the first access to it.
    Copy(AccessId),
    /// To this object, from the ordered part.
    InTurn(AtomId),
    /// To the iteration's own part of the object with this base.
    OwnPart(AtomId),
    /// To shared memory, from each tile of a row.
    Repeated,
    /// To shared memory, from the first tile of a row. In one hull with a cell's accesses, those would lose their column.
    RowStart,
}

impl Planner<'_, '_> {
    pub fn test_dependences(&mut self, takes_turns: impl Fn(&AccessId) -> bool, grid: Option<&Grid>) {
        let region = self.region;
        let runs_before =
            |id: &AccessId| region.trace[*id].phase == Phase::Init && self.plan.header.hoisted.is_some();
        let accesses: Vec<AccessId> = region.shared_accesses().filter(|id| !runs_before(id)).collect();
        // Between two objects in an ordered part, the trace still rests on that they are apart.
        let class = |id: AccessId| match self.groups.get(&id) {
            Some(&leader) => Destination::Copy(leader),
            None if takes_turns(&id) => {
                Destination::InTurn(region.atoms.owner(region.trace[id].location.base))
            }
            None if self.separated.contains(&region.trace[id].location.base) => {
                Destination::OwnPart(region.trace[id].location.base)
            }
            None if grid.is_some_and(|it| it.repeats(&region.trace[id])) => Destination::Repeated,
            None if grid.is_some_and(|it| !region.trace[id].counters.contains(&it.columns)) => {
                Destination::RowStart
            }
            None => Destination::Shared,
        };
        let scope = |first: Destination, second: Destination| match (first, second) {
            (Destination::Repeated, _) | (_, Destination::Repeated) => Some(Scope::Any),
            _ if first == second && !matches!(first, Destination::Shared | Destination::RowStart) => None,
            (Destination::Copy(_), _) | (_, Destination::Copy(_)) => Some(Scope::Any),
            _ => Some(grid.map_or(Scope::Across, |it| Scope::Leftwards(it.columns))),
        };
        let (mut conflicts, mut guarded, mut conditions) = (Vec::new(), Vec::new(), Conditions::default());
        for tie in region.ties(&accesses, class, scope) {
            match tie {
                Tie::Conflict(conflict) => {
                    conflicts.push(conflict);
                    // Between unrelated objects nothing is certain, so further ones could not change the verdict.
                    if conflicts.len() >= ENOUGH_CONFLICTS
                        && !region.have_one_root(conflict.write, conflict.other)
                    {
                        break;
                    }
                }
                Tie::Guarded(write, other, needs) => {
                    guarded.push((write, other));
                    conditions.extend(needs);
                }
            }
        }
        // Without a counted header, the variable that drives the loop is no news. Nor is it that a call with a side
        // effect may write all that it is given.
        let counted =
            !self.refusals.iter().any(|refusal| matches!(refusal.obstacle, Obstacle::NotCounted(_)));
        let is_refused = self.refusals.iter().any(|refusal| refusal.obstacle.is_evident());
        let is_telling = |it: &Conflict| {
            let is_vague = [it.write, it.other].iter().any(|&id| region.trace[id].is_only_possible());
            let steps =
                || region.run.inductions.iter().any(|own| own.base == region.trace[it.write].location.base);
            if counted { it.is_certain() || !(is_refused && is_vague) } else { it.is_certain() && !steps() }
        };
        let mut shown = 0;
        for conflict in
            conflicts.into_iter().filter(is_telling).sorted_by_key(|it| (!it.is_certain(), it.write))
        {
            let conflict = region.by_value(conflict, &accesses);
            self.refusals.push(refusal::of_conflict(region, &conflict));
            shown += usize::from(conflict.is_certain());
            if shown == ENOUGH_CONFLICTS {
                break;
            }
        }
        for &(write, other) in guarded.iter().sorted().take(ENOUGH_CONFLICTS) {
            let [write, other] = [write, other].map(|id| &region.trace[id]);
            let (written, touched) = (region.describe(write), region.describe(other));
            let message = if written == touched {
                format!("a run-time test shows that iterations write different `{written}`")
            } else {
                format!("a run-time test keeps `{written}` apart from `{touched}`")
            };
            let labels =
                [(write, "written here"), (other, if other.write { "written here" } else { "read here" })];
            let labels = labels
                .map(|(access, label)| (locate(region.program, access.span_in_loop()), label.to_owned()))
                .into_iter()
                .dedup()
                .collect();
            self.tests.push(Reason { code: "run-time-test", message, labels, help: None });
        }
        let tested =
            guarded.iter().map(|&(write, other)| [write, other].map(|id| region.trace[id].location.base));
        let counting = self.accumulating.counting;
        self.plan.is_right_on_one_thread = self.limits.is_empty()
            && self.bounds.is_empty()
            && self.accumulating.needs.is_empty()
            && !(self.needs_entry || counting.tests_last)
            && region.is_right_on_one_thread(
                &self.plan,
                &tested.unique().collect_vec(),
                &self.groups.keys().copied().collect_vec(),
            );
        if self.write_guard(conditions).is_none() && counted && !is_refused {
            self.refusals.push(Obstacle::Untestable.at(region.program, region.source.span, "this loop"));
        }
        self.offer_copies_of_constants();
    }
}
