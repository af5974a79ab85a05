//! What earlier programs taught: where a search starts, and what each further run is worth.

use super::replay::episode;
use super::shares::Shares;
use super::space::Survey;
use super::table::Table;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde::{Deserialize, Serialize};

const TRAINING_EPISODES: usize = 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub(super) states: Shares,
    #[serde(default = "shipped_moves")]
    pub(super) moves: Table,
}

/// For a file without a table of its own.
fn shipped_moves() -> Table {
    #[derive(Deserialize)]
    struct Moves {
        moves: Table,
    }
    serde_json::from_slice::<Moves>(Policy::SHIPPED).expect("the built-in policy has a table").moves
}

impl Policy {
    pub const SCHEMA: u32 = 1;
    /// Made by `scripts/replay.rs`.
    pub const SHIPPED: &[u8] = include_bytes!("policy.json");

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
