//! The least work for which a loop starts threads.

use super::c::Printer;
use crate::facts::{Expression, LoopFacts, Work};
use crate::ir::BinaryOp;
use serde::{Deserialize, Serialize};

/// Work, in the cost model's units, that pays for waking the threads.
pub const WORTH_THREADS: u64 = 40_000;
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

    /// They must all hold, in this order.
    pub(super) fn tests(self, work: &Work) -> Vec<Expression> {
        let enough = product(work).binary(BinaryOp::Ge, Expression::Int(self.least.into()));
        work.condition.iter().cloned().chain([enough]).collect()
    }
}

/// In reals, where there are several factors and it might overflow.
fn product(work: &Work) -> Expression {
    match &work.factors[..] {
        [only] => only.clone(),
        all => all
            .iter()
            .fold(Expression::Real(1), |product, factor| product.binary(BinaryOp::Mul, factor.clone())),
    }
}

/// An expression for a timer, just before the loop.
pub fn work_of(facts: &LoopFacts) -> Option<String> {
    let work = facts.plan.as_ref()?.work.as_ref()?;
    let amount = match work.condition.clone() {
        Some(runs) => Expression::Select([runs, product(work), Expression::Int(0)].into()),
        None => product(work),
    };
    Some(Printer::new(facts.cpp).print(&amount))
}
