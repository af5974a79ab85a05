//! Q-learning from replayed searches, which cost no runs.

use super::learner::{Learner, PRICE_OF_A_RUN, Search};
use super::moves::Move;
use super::policy::Policy;
use super::records::Survey;
use super::replay::Replay;
use super::shares::Shares;
use super::table::Table;
use itertools::Itertools;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

const TRAINING_EPISODES: usize = 30;
const DISCOUNT: f64 = 0.5;
const EXPLORATION: f64 = 0.25;

impl Policy {
    /// Adds what the nests of one more program have shown.
    pub fn learn(&mut self, surveys: &[Survey]) {
        let mut random = StdRng::seed_from_u64(0);
        surveys.iter().for_each(|survey| episode(survey, &self.states, &mut self.moves, &mut random));
        surveys.iter().for_each(|survey| self.states.learn(survey));
    }

    /// From the exhaustive surveys of several programs. Each is replayed with the shares of the others alone, since
    /// its own would start every search at the answer.
    pub fn trained(programs: &[Vec<Survey>]) -> Self {
        let shares_without = |left_out: usize| {
            let mut shares = Shares::default();
            let others = programs.iter().enumerate().filter(|(at, _)| *at != left_out);
            others.flat_map(|(_, surveys)| surveys).for_each(|survey| shares.learn(survey));
            shares
        };
        let strangers = (0..programs.len()).map(shares_without).collect_vec();
        let (mut moves, mut random) = (Table::default(), StdRng::seed_from_u64(0));
        for (surveys, shares) in
            programs.iter().zip(&strangers).cycle().take(TRAINING_EPISODES * programs.len())
        {
            surveys.iter().for_each(|survey| episode(survey, shares, &mut moves, &mut random));
        }
        Self { states: shares_without(programs.len()), moves }
    }
}

/// One search of the survey, from which the table learns. The survey tells what every move would have brought, so
/// each is updated, and not only the one that is taken.
fn episode(survey: &Survey, shares: &Shares, table: &mut Table, random: &mut impl Rng) {
    let mut learner =
        Learner::from_shares(survey.subspaces.clone(), survey.records.share, shares, Search::Q, 0);
    learner.records.rest = survey.records.rest;
    let mut state = Replay { survey, learner };
    loop {
        let (moves, merit) = (state.moves(), state.merit());
        let mut outcomes = Vec::new();
        for chosen in &moves {
            let mut next = state.clone();
            next.run(&chosen.candidate, random);
            // What could be run anyway is no credit to this move.
            let is_opened = |it: &Move| {
                it.candidate == chosen.candidate || moves.iter().all(|old| old.candidate != it.candidate)
            };
            let opened = next.moves().into_iter().filter(is_opened).filter_map(|it| table.value(&it.tiles));
            let target = next.merit() - merit + DISCOUNT * opened.fold(0.0, f64::max);
            outcomes.push((chosen.value(table), next));
            table.update(&chosen.tiles, target);
        }
        let Some(best) = outcomes.iter().position_max_by(|a, b| a.0.total_cmp(&b.0)) else { return };
        let explores = random.random_bool(EXPLORATION);
        if !explores && outcomes[best].0 < PRICE_OF_A_RUN / 10.0 {
            return;
        }
        state = outcomes.swap_remove(if explores { random.random_range(0..outcomes.len()) } else { best }).1;
    }
}
