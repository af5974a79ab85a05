//! The race check, made once for each set of edits.

use super::Bench;
use crate::transform::Edit;
use crate::trial::{self, Finding, RaceChecker};
use crate::tune::Rejection;
use std::collections::HashMap;
use std::time::Duration;

#[derive(Default)]
pub struct RaceChecks {
    checker: Option<RaceChecker>,
    results: HashMap<(Vec<Edit>, Duration), Option<Rejection>>,
}

impl Bench<'_> {
    pub fn set_up_race_checker(&mut self) -> Result<(), trial::Error> {
        if self.races.checker.is_none() {
            self.begin("self-test");
            self.races.checker = Some(self.lab.race_checker()?);
        }
        Ok(())
    }

    /// `None` when ThreadSanitizer finds nothing under any schedule.
    pub fn check_races(&mut self, edits: Vec<Edit>) -> Result<Option<Rejection>, trial::Error> {
        self.check_races_for(edits, Duration::MAX)
    }

    /// The slow schedules run only this long.
    pub(super) fn check_races_for(
        &mut self,
        edits: Vec<Edit>,
        enough: Duration,
    ) -> Result<Option<Rejection>, trial::Error> {
        let key = (edits, enough);
        if let Some(known) = self.races.results.get(&key) {
            return Ok(known.clone());
        }
        self.begin("race-check");
        let finding = match &self.races.checker {
            Some(checker) => self.lab.check_races(checker, key.0.clone(), &self.baseline.exits, enough),
            None => Ok(Finding::Failed("the race checker was not set up".into())),
        };
        let rejection = match finding {
            Ok(Finding::Clean) => None,
            Ok(Finding::Race(summary)) => Some(Rejection::Race(summary)),
            Ok(Finding::Failed(why)) => Some(Rejection::Unchecked(why)),
            Err(trial::Error::OutOfTime) => Some(Rejection::Unchecked(
                "the race check outlasts the budget\nhelp: raise --budget, or give a smaller workload with --run".into(),
            )),
            Err(other) => return Err(other),
        };
        self.races.results.insert(key, rejection.clone());
        Ok(rejection)
    }
}
