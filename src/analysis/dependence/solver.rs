//! isl, with a limit on the work that one loop may ask of it. Steps are counted, not timed, so a
//! verdict does not depend on the machine.

use crate::isl::{self, Context, GaveUp, Set};
use std::cell::Cell;

const STEPS_PER_QUESTION: u64 = 60_000;
/// Of the text of all questions; a long one is a hard one.
const BYTES_PER_LOOP: usize = 250_000;
/// What a question that isl gives up on counts as.
const GIVING_UP: usize = BYTES_PER_LOOP / 4;

pub struct Solver {
    context: Context,
    spent: Cell<usize>,
}

impl Solver {
    pub fn new() -> isl::Result<Self> {
        Ok(Self { context: Context::new()?, spent: Cell::new(0) })
    }

    /// Reads a set, and starts the allowance for the work on it.
    pub fn ask(&self, text: &str) -> isl::Result<Set<'_>> {
        let wasted = if self.context.check().is_err() { GIVING_UP } else { 0 };
        self.spent.set(self.spent.get().saturating_add(text.len() + wasted));
        if self.is_spent() {
            return Err(GaveUp);
        }
        self.context.allow(STEPS_PER_QUESTION);
        Set::parse(&self.context, text)
    }

    pub fn is_spent(&self) -> bool {
        self.spent.get() > BYTES_PER_LOOP
    }
}
