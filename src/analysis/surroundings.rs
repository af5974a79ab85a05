//! What in the rest of the program stands against a parallel region, whatever its dependences.

use super::region::LoopRegion;
use crate::facts::{Obstacle, Refusal, ThreadState};

/// Stands for a private copy whose size is not known.
pub const UNKNOWN_COPY_BYTES: u64 = 256 << 10;
const MIRRORED: &str = "the program may map one memory at two addresses";

/// With these bytes of private copies on each stack.
pub fn refusal(region: &LoopRegion, copies: u64) -> Option<Refusal> {
    let (whole, function, looped) = (region.whole, region.function, region.source);
    let stack = || {
        let chosen = whole.doubtful_stack(function, looped, copies).map(|at| (ThreadState::Stack, at));
        let (state, at) = chosen.or_else(|| whole.crowded_stack(function, looped, copies))?;
        Some((Obstacle::ThreadState(state), at))
    };
    let mirror = || Some((Obstacle::Unsupported(MIRRORED), whole.mirrored_memory(looped)?));
    let outlining =
        whole.outlining_fault(function, looped).map(|(fault, at)| (Obstacle::Outlining(fault), at));
    outlining.or_else(stack).or_else(mirror).map(|(obstacle, span)| obstacle.at(region.program, span, "here"))
}
