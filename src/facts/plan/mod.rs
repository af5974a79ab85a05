//! What a loop needs in order to run in parallel, and the freedom that is left. Strings are names,
//! expressions mean the same just before the loop, and ranges are bytes of the loop's file.

mod folds;
mod header;
mod order;
mod sharing;

pub use folds::*;
pub use header::*;
pub use order::*;
pub use sharing::*;

use super::expression::Expression;
use super::inspection::Inspection;
use super::retouch::Retouch;
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The deepest legal `collapse`; 1 when there is none.
    pub max_collapse: u8,
    /// `simd` is legal, on the loop or on its deepest collapse.
    pub simd: bool,
    /// It changes the order of floating-point operations.
    pub reorders: bool,
    /// Conditions that must all hold, in this order; else the original loop runs.
    pub guard: Vec<Expression>,
    /// Where they do not, the parallel loop may run in its place, on one thread and with a static schedule.
    pub is_right_on_one_thread: bool,
    /// Further ones, under which no `assert` fails. A build with `NDEBUG` skips them.
    pub asserted: Vec<Expression>,
    /// It comes after the guard, and belongs to it.
    pub inspection: Option<Inspection>,
    /// Jumps out of the loop that the guard shows never to run. OpenMP allows none.
    pub dead_jumps: Vec<Range<usize>>,
    pub exits: Option<Exits>,
    /// That the loop runs at all, where its clauses would misbehave if it did not.
    pub entry: Option<Expression>,
    pub header: Header,
    pub variables: Vec<SharedVariable>,
    pub buffers: Vec<Buffer>,
    pub thread_private: Vec<ThreadPrivate>,
    pub copied_vectors: Vec<CopiedVector>,
    /// Private vectors that must have the room which the program's own has.
    pub reserved: Vec<String>,
    pub collections: Vec<Collection>,
    pub retouches: Vec<Retouch>,
    /// The index that seeds each iteration's own stream of random numbers. The numbers then change.
    pub streams: Option<String>,
    pub linear: Vec<Running>,
    pub folds: Vec<Fold>,
    pub winners: Vec<Winner>,
    /// Each thread takes one block of iterations, and their results are merged in the order of the blocks.
    pub in_order: bool,
    pub ordered: Option<OrderedPart>,
    /// The iterations depend on each other, and this keeps their order.
    pub wavefront: Option<Wavefront>,
    /// A rising header in place of its falling one, so that each thread has the rows that a wavefront gives it.
    pub upwards: Option<UnitHeader>,
    /// `None` where the input does not decide it, or it cannot be told before the loop.
    pub work: Option<Work>,
    /// The original may stand beside the parallel loop.
    pub can_be_copied: bool,
    /// Its stack use has no small bound, so workers need as much stack as the main thread has.
    pub needs_main_stack: bool,
}

impl Plan {
    /// The original stands beside the parallel loop, for when a test fails.
    pub fn has_a_fallback(&self) -> bool {
        !self.guard.is_empty() || !self.asserted.is_empty() || self.inspection.is_some()
    }

    /// What is left of it under `NDEBUG`.
    pub fn without_assertions(&self) -> Self {
        let inspection = self.inspection.clone().filter(|it| !it.is_for_assertions);
        Self { asserted: Vec::new(), inspection, ..self.clone() }
    }

    /// It needs more than reductions and clauses, in its body or around it.
    pub fn is_intricate(&self) -> bool {
        self.ordered.is_some()
            || self.wavefront.is_some()
            || self.upwards.is_some()
            || self.inspection.is_some()
            || !self.asserted.is_empty()
            || self.exits.is_some()
            || !self.dead_jumps.is_empty()
            || !self.buffers.is_empty()
            || !self.thread_private.is_empty()
            || !self.copied_vectors.is_empty()
            || !self.collections.is_empty()
            || !self.retouches.is_empty()
            || !self.reserved.is_empty()
    }

    /// It may read memory before or after a write of the same iteration, where the original does the opposite.
    pub fn moves_reads(&self) -> bool {
        !self.winners.is_empty()
            || self.exits.is_some()
            || self.ordered.as_ref().is_some_and(|it| it.early.is_some())
    }

    /// None of its clauses or copies changes the statements of the body.
    pub fn has_a_plain_body(&self) -> bool {
        let is_a_clause = |fold: &Fold| matches!(fold, Fold::Scalar(target, _) if target.stand_in.is_none());
        self.folds.iter().all(is_a_clause)
            && self.winners.is_empty()
            && self.linear.is_empty()
            && self.copied_vectors.is_empty()
            && self.buffers.iter().all(|it| it.member.is_none() && it.is_last.is_none())
    }

    /// Any thread may run any iterations in any order, with nothing but clauses.
    pub fn needs_only_clauses(&self) -> bool {
        self.has_a_plain_body()
            && !self.in_order
            && self.thread_private.is_empty()
            && self.reserved.is_empty()
            && !self.variables.iter().flat_map(|it| &it.options).any(|it| it.keeps_last())
    }

    /// `own` are the bytes of the loop.
    pub fn has_edits_in_callees(&self, own: &Range<usize>) -> bool {
        let is_elsewhere =
            |fold: &Fold| matches!(fold, Fold::Array(it) if !it.updates.iter().all(|at| own.contains(at)));
        !self.thread_private.is_empty() || !self.retouches.is_empty() || self.folds.iter().any(is_elsewhere)
    }

    pub fn schedules(&self) -> Schedules {
        if self.in_order || self.ordered.is_some() || self.wavefront.is_some() {
            Schedules::Blocks
        } else {
            self.header.schedules
        }
    }
}

/// How much an entry has to do, up to a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Work {
    /// That the loop runs at all, where a factor may only be read then.
    pub condition: Option<Expression>,
    /// Trip counts; never empty.
    pub factors: Vec<Expression>,
}
