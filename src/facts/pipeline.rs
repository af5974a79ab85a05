//! A SPar region as a source and its stages.

use super::cost::Cost;
use super::location::Location;
use super::reason::Reason;
use super::replicas;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Pipeline {
    /// Of its attributes.
    pub location: Location,
    pub function: String,
    /// The outermost loop around its stages.
    pub feeder: Option<Location>,
    /// For each item, of the code outside the stages.
    pub source_cost: Cost,
    pub stages: Vec<Stage>,
    /// `None` when the stages cannot overlap; a warning says why.
    pub carried: Option<Vec<Carried>>,
    /// The branches of the source that first wait for the items in flight.
    pub waits: Vec<Range<usize>>,
    /// Reading the next item would flush this one's output, which the other end of a pipe may wait for.
    pub flushes: bool,
    /// Those of `__func__` and its like that the program's text has. A stage must not give its lambda's.
    pub function_names: Vec<&'static str>,
    /// The user's macros in its unit.
    pub macros: Vec<String>,
    /// The program's functions that its templates call with an object of the library, so that lookup by argument
    /// would find one of that name in `std` too.
    pub open_names: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// From its attributes to its end.
    pub location: Location,
    /// Of each `[[...]]` in it.
    pub attributes: Vec<Range<usize>>,
    pub cost: Cost,
    /// Why its items must, or may have to, go one at a time.
    pub state: Option<Reason>,
    /// The user's argument of `Replicate`, if that is followed; empty for `Replicate()`.
    pub requested: Option<String>,
    /// The count is ours to choose.
    pub is_free: bool,
    /// The user's literal, or else the model's choice.
    pub replicas: usize,
}

/// A variable that each item has its own of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Carried {
    pub name: String,
    pub passing: Passing,
    pub read_only: bool,
    /// For each stage.
    pub used_by: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Moved,
    Copied,
    Referred,
    /// What a constant reference refers to is copied.
    Viewed,
    /// A stage writes it before any reads it. The last item's value may have to be `kept`.
    Fresh {
        kept: bool,
    },
    /// This stage keeps the variable itself, and later ones see it as the item left that stage.
    CopiedAfter(usize),
}

impl Pipeline {
    /// The cost and replicas of the source, and then of each stage.
    pub fn parts(&self) -> Vec<(f64, usize)> {
        let stages = self.stages.iter().map(|stage| (stage.cost.units as f64, stage.replicas));
        std::iter::once((self.source_cost.units as f64, 1)).chain(stages).collect()
    }

    pub fn share(&self, cost: Cost) -> f64 {
        cost.units as f64 / self.parts().iter().map(|(cost, _)| cost).sum::<f64>().max(1.0)
    }

    /// SPar hands on the items of a replicated stage as they finish, unless it is given `-spar_ordered`.
    pub fn needs_order(&self) -> bool {
        let is_single =
            |stage: &&Stage| stage.replicas == 1 && stage.requested.as_ref().is_none_or(|it| it == "1");
        self.stages.iter().skip_while(is_single).skip(1).any(|stage| stage.state.is_some())
    }

    pub fn keep_sequential(&mut self) {
        self.carried = None;
        self.waits.clear();
        self.stages.iter_mut().for_each(|stage| (stage.is_free, stage.replicas) = (false, 1));
    }

    /// Shares the threads by these costs of the stages, which may be measured ones.
    pub fn allot(&mut self, costs: &[Cost], source: Cost, threads: usize) {
        let all = [&[source], costs].concat();
        for (stage, cost) in self.stages.iter_mut().zip(costs).filter(|_| self.carried.is_some()) {
            let modelled = || replicas::replicas(*cost, &all, threads);
            stage.replicas = match &stage.requested {
                Some(count) => count.parse().unwrap_or_else(|_| modelled()),
                None if stage.state.is_some() => 1,
                None => modelled(),
            };
        }
    }
}
