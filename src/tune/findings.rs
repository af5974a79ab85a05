//! What the phases write down for the report. It outlasts a phase that runs out of time.

use super::pick::Pick;
use super::{Effort, LoopOutcome, Measured, Point, Trial};
use crate::codebase::Codebase;
use crate::facts::{LoopFacts, LoopId};
use crate::learn::Survey;
use std::collections::HashMap;

pub type Outcomes = HashMap<LoopId, LoopOutcome>;

#[derive(Default)]
pub struct Findings {
    /// Why each hot loop is left, unless the patch turns out to cover it.
    pub outcomes: Outcomes,
    pub notes: Vec<String>,
    pub effort: Effort,
    pub trials: Vec<Trial>,
    pub surveys: Vec<Vec<Survey>>,
    pub front: Vec<Point>,
    pub pipelines: Vec<Measured>,
}

impl Findings {
    /// What became of a hot loop, now that the patch holds these picks.
    pub fn outcome(&self, codebase: &Codebase, facts: &LoopFacts, picks: &[Pick]) -> LoopOutcome {
        let nearby = picks.iter().find(|pick| codebase.meet(&[facts.id], &pick.loops));
        let own = self.outcomes.get(&facts.id).cloned().unwrap_or(LoopOutcome::NotTried);
        match nearby {
            Some(pick) if pick.change.at == facts.id => LoopOutcome::Chosen(pick.speedup()),
            // A blocked loop around the chosen one is still worth explaining.
            Some(pick)
                if facts.encloses.contains(&pick.change.at)
                    && !matches!(own, LoopOutcome::NoGain(_) | LoopOutcome::NotTried) =>
            {
                own
            }
            Some(pick) => LoopOutcome::Displaced(pick.change.at),
            None => own,
        }
    }
}
