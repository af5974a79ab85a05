//! The search's last round: loops that follow each other are tried as one, against their own picks.

use super::Session;
use super::form::{Form, Kind};
use super::nest::{Nest, Pick};
use super::offer::LEAST_RESTRUCTURED_SHARE;
use super::profile::Cost;
use super::search::Found;
use super::survey::related;
use crate::facts::{LoopId, Neighbours};
use crate::transform::nest::Recipe;
use crate::trial::Error;
use itertools::Itertools;

impl<'a> Session<'a> {
    pub fn join_neighbours(&mut self, searched: &[Form], found: &mut Found) -> Result<(), Error> {
        let mut forms: Vec<Form> = Vec::new();
        for all in &self.survey.analysis.neighbours {
            let clashes =
                |form: &Form| form.joins.iter().any(|(other, _)| self.meet(&other.members, &all.members));
            if !forms.iter().any(clashes) {
                forms.extend(self.joined(all, searched, &found.greedy));
            }
        }
        let mut nests =
            forms.iter().map(|form| Nest::new(form.facts.id, vec![form], self.options)).collect_vec();
        self.explore_in_time(&mut nests, &[])?;
        for (greedy, fastest) in nests.iter().filter_map(Nest::picks) {
            let is_replaced = |pick: &Pick| self.meet(&pick.loops, &greedy.loops);
            if greedy.beats(&found.greedy.iter().filter(|it| is_replaced(it)).collect_vec()) {
                for (picks, new) in [(&mut found.greedy, &greedy), (&mut found.fastest, &fastest)] {
                    picks.retain(|pick| !is_replaced(pick));
                    picks.push(new.clone());
                }
            }
        }
        Ok(())
    }

    /// Whether some loop of one list can run inside one of the other.
    pub fn meet(&self, some: &[LoopId], others: &[LoopId]) -> bool {
        some.iter()
            .cartesian_product(others)
            .any(|(&a, &b)| related(self.survey.facts(a), self.survey.facts(b)))
    }

    /// Inside, the loops are arranged as was best for the longest of them that is restructured.
    fn joined(&self, all: &'a Neighbours, searched: &[Form], picks: &[Pick]) -> Option<Form<'a>> {
        let cost_of = |id: &LoopId| {
            let timed = searched.iter().find(|form| form.facts.id == *id).map(|form| form.cost);
            timed.or(self.profile.get(id).copied())
        };
        let costs: Vec<Cost> = all.members.iter().map(cost_of).collect::<Option<_>>()?;
        let least_share = LEAST_RESTRUCTURED_SHARE * self.baseline.measured_share;
        let is_wanted = |id: &LoopId| self.requested.is_empty() || self.requested.contains(id);
        let near = picks.iter().filter(|pick| self.meet(&pick.loops, &all.members)).collect_vec();
        let is_around = |pick: &&Pick| {
            all.members.iter().any(|member| self.survey.facts(pick.change.at).encloses.contains(member))
        };
        if costs.iter().filter(|cost| cost.share >= least_share).count() < 2
            || !all.members.iter().all(is_wanted)
            || near.iter().any(is_around)
        {
            return None;
        }
        let longest_first =
            near.iter().sorted_by(|a, b| b.sequential_seconds.total_cmp(&a.sequential_seconds));
        let inside =
            { longest_first }.find_map(|pick| pick.recipe.clone()).unwrap_or_else(|| Recipe::new(false, &[]));
        let sum = |a: Cost, b: Cost| Cost { share: a.share + b.share, seconds: a.seconds + b.seconds, ..a };
        let first = self.survey.facts(*all.members.first()?);
        let mut form = Form::new(self.survey, Kind::Joined, first, costs.into_iter().reduce(sum)?, &[]);
        form.joins = Some((all, inside));
        form.patience.set(self.patience());
        Some(form)
    }
}
