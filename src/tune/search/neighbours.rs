//! The search's last round: loops that follow each other are tried as one, against their own picks.

use super::nest::Nest;
use super::rounds::explore_in_time;
use crate::facts::LoopId;
use crate::trial::Error;
use crate::tune::bench::Bench;
use crate::tune::bench::profile::Profile;
use crate::tune::findings::Findings;
use crate::tune::pick::{self, Found, Pick};
use crate::tune::techniques::{Transformation, join};
use itertools::Itertools;

pub fn join_neighbours(
    bench: &mut Bench,
    findings: &mut Findings,
    profile: &Profile,
    searched: &[Transformation],
    found: &mut Found,
) -> Result<(), Error> {
    let cost_of = |id: &LoopId| {
        let timed = searched.iter().find(|it| it.facts.id == *id).map(|it| it.cost);
        timed.or(profile.costs.get(id).copied())
    };
    let joins = join::offer(bench, cost_of, &found.greedy);
    let mut nests = joins.iter().map(|it| Nest::new(it.facts.id, vec![it], bench)).collect_vec();
    explore_in_time(bench, findings, &mut nests, &[])?;
    for (greedy, fastest) in nests.iter().filter_map(Nest::picks) {
        let is_replaced = |pick: &Pick| bench.codebase.meet(&pick.loops, &greedy.loops);
        if pick::beats(&[&greedy], &found.greedy.iter().filter(|it| is_replaced(it)).collect_vec()) {
            for (picks, new) in [(&mut found.greedy, &greedy), (&mut found.fastest, &fastest)] {
                picks.retain(|pick| !is_replaced(pick));
                picks.push(new.clone());
            }
        }
    }
    Ok(())
}
