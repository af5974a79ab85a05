//! What earlier programs taught: where a search starts, and what each further run is worth.

use super::shares::Shares;
use super::table::Table;
use serde::{Deserialize, Serialize};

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
}
