//! The time that a loop takes in the original.

use crate::facts::LoopFacts;
use crate::trial::BLOCKS;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// Of the whole run, with the loops inside it.
    pub share: f64,
    pub entries: u64,
    pub seconds: f64,
    /// Of the entries that hold much of its time, where many tiny ones would hide them in the mean.
    pub long_grain: f64,
}

impl Cost {
    /// The entries in each of the blocks that a timer tells apart.
    pub fn block(self) -> u64 {
        self.entries.div_ceil(BLOCKS as u64)
    }

    /// The seconds from entry to exit, which must pay for starting the threads.
    pub fn grain(self) -> f64 {
        (self.seconds / self.entries.max(1) as f64).max(self.long_grain)
    }
}

pub type CostedLoop<'a> = (&'a LoopFacts, Cost);
