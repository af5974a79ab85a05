//! The choices that make up a directive.

use super::Threshold;
use crate::facts::Schedules;
pub use crate::facts::Sharing;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub schedule: Schedule,
    /// Levels to collapse; 0 and 1 both mean none.
    pub collapse: u8,
    pub simd: bool,
    /// Vector lanes in place of threads.
    pub lanes_only: bool,
    /// Stay on one thread when the loop has little work.
    pub threshold: Option<Threshold>,
    /// For each variable with more than one legal sharing. One left out takes its first.
    pub sharing: BTreeMap<String, Sharing>,
    /// An inspection asks that a list of indices rises, which is cheaper to see than that it has no repeats.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rising_indices: bool,
    /// An ordered part is a loop of its own, even where the iterations could take turns.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub split: bool,
    /// A wavefront has more steps, of which fewer leave threads idle.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub narrow_strips: bool,
    /// In place of atomic updates, each thread adds to a copy that grows as it is needed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub growing_copies: bool,
    /// The iterations are tasks of a region that is open already.
    #[serde(skip)]
    pub in_tasks: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// One block of iterations for each thread.
    #[default]
    Blocks,
    Static(u32),
    Dynamic(u32),
    Guided,
    /// Read from `OMP_SCHEDULE`: for trials, never for a patch.
    Runtime,
}

impl Schedule {
    /// Itself if it is allowed, or else the nearest one that is.
    pub fn among(self, allowed: Schedules) -> Self {
        match (self, allowed) {
            (_, Schedules::Blocks) => Self::Blocks,
            (Self::Static(chunk), Schedules::NoRoundRobin | Schedules::BlocksOrDynamic) => {
                Self::Dynamic(chunk)
            }
            (Self::Guided, Schedules::BlocksOrDynamic) => Self::Dynamic(1),
            _ => self,
        }
    }
}
