//! What in the rest of the program stands against a parallel region, whatever its dependences.

use super::whole::{Threaded, Whole};
use crate::facts::{Obstacle, Refusal, ThreadState};
use crate::ir::FuncId;

/// Stands for a private copy whose size is not known.
pub const UNKNOWN_COPY_BYTES: u64 = 256 << 10;
const MIRRORED: &str = "the program may map one memory at two addresses";

/// With these bytes of private copies on each stack.
pub fn refusal(whole: &Whole, function: FuncId, code: Threaded, copies: u64) -> Option<Refusal> {
    let stack = || {
        let chosen = whole.doubtful_stack(function, code, copies).map(|at| (ThreadState::Stack, at));
        let (state, at) = chosen.or_else(|| whole.crowded_stack(function, code, copies))?;
        Some((Obstacle::ThreadState(state), at))
    };
    let mirror = || Some((Obstacle::Unsupported(MIRRORED), whole.mirrored_memory(code)?));
    let outlining = whole.outlining_fault(function, code).map(|(fault, at)| (Obstacle::Outlining(fault), at));
    outlining.or_else(stack).or_else(mirror).map(|(obstacle, span)| obstacle.at(whole.program, span, "here"))
}

pub fn thread_state(whole: &Whole, function: FuncId, code: Threaded) -> Option<Refusal> {
    let (state, span) = whole.thread_state(function, code)?;
    Some(Obstacle::ThreadState(state).at(whole.program, span, "here"))
}
