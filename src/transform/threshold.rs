//! The least work for which a loop starts threads.

use super::decision::WORTH_THREADS;
use crate::analysis::operand;
use crate::facts::{LoopFacts, Work};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// What the cost model takes for an inner loop's count that it does not know.
const ASSUMED_TRIPS: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Threshold {
    /// In the units of the plan's `work`.
    pub least: u64,
    /// Below it the original loop runs, since even a false `if` clause would cost too much.
    pub keeps_the_original: bool,
}

impl Threshold {
    /// Rounded down to one digit. `None` where any work that threads could share is enough.
    pub fn at(least: u64) -> Option<Self> {
        let unit = 10u64.pow(least.checked_ilog10()?);
        (least > 2).then_some(Self { least: least / unit * unit, keeps_the_original: false })
    }

    /// By the cost model, for a loop that was not measured.
    pub fn modelled(facts: &LoopFacts) -> Option<Self> {
        let (factors, shape) = (facts.plan.as_ref()?.work.as_ref()?.factors.len() as u32, facts.shape);
        let assumed = ASSUMED_TRIPS.pow(factors - u32::from(shape.trips.is_none()));
        Self::at(
            WORTH_THREADS * assumed / shape.iteration_cost.saturating_mul(shape.trips.unwrap_or(1)).max(1),
        )
    }

    pub(super) fn test(self, work: &Work) -> String {
        work.condition.iter().cloned().chain([format!("{} >= {}", product(work), self.least)]).join(" && ")
    }
}

fn product(work: &Work) -> String {
    match &work.factors[..] {
        [only] => only.clone(),
        all => format!("1.0 * {}", all.iter().map(|factor| as_operand(factor)).join(" * ")),
    }
}

fn as_operand(text: &str) -> String {
    let inside = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    if inside.is_some_and(|it| !it.contains(['(', ')'])) { text.to_owned() } else { operand(text) }
}

/// An expression for a timer, just before the loop.
pub fn work_of(facts: &LoopFacts) -> Option<String> {
    let work = facts.plan.as_ref()?.work.as_ref()?;
    Some(
        work.condition
            .as_ref()
            .map_or_else(|| product(work), |runs| format!("{runs} ? {} : 0", product(work))),
    )
}
