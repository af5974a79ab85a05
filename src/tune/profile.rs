//! Where the original spends its time.

use super::Session;
use super::form::Form;
use crate::analysis::{LoopFacts, LoopId};
use crate::transform::Schedule;
use crate::transform::timers::{self, Probe};
use crate::trial::{Conditions, Error, Executable, Mode, Recipe, Watch};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::time::Duration;

const WANTED_SAMPLES: f64 = 1000.0;
const SHORTEST_INTERVAL: f64 = 1e-4;
/// An inner loop with less work than this is not marked: the compiler would unroll it away.
const TINY_WORK: u64 = 400;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// Of the whole run, with the loops inside it.
    pub share: f64,
    pub entries: u64,
    pub seconds: f64,
}

impl Cost {
    /// The mean seconds from entry to exit, which must pay for starting the threads.
    pub fn grain(self) -> f64 {
        self.seconds / self.entries.max(1) as f64
    }
}

/// Each loop that ran.
pub type Profile = BTreeMap<LoopId, Cost>;

impl Session<'_> {
    /// Samples a flag that each loop raises. Unlike timers, flags leave small loops at their speed.
    pub fn profile(&mut self) -> Result<Profile, Error> {
        self.begin("profile");
        let survey = self.survey;
        let tiny = |facts: &LoopFacts| {
            let work = facts.shape.trips.map(|trips| trips.saturating_mul(facts.shape.iteration_cost));
            facts.parent.is_some() && !facts.shape.cost_is_guess && work.is_some_and(|work| work < TINY_WORK)
        };
        let wanted =
            |facts: &&LoopFacts| facts.wrappable && (!tiny(facts) || self.requested.contains(&facts.id));
        let mut loops = survey.own_loops().filter(wanted).collect_vec();
        let executable = match self.instrument(Probe::Mark, &loops) {
            // Some loops cannot stand in a block with a cleanup, as when a jump enters them.
            Err(Error::Build(_)) => {
                self.notes.push(
                    "some loop cannot be marked, so only those that could be changed were profiled".into(),
                );
                loops.retain(|facts| facts.plan.is_some());
                self.instrument(Probe::Mark, &loops)?
            }
            other => other?,
        };
        let interval =
            Duration::from_secs_f64((self.baseline.seconds / WANTED_SAMPLES).max(SHORTEST_INTERVAL));
        let interval = interval.min(Duration::from_millis(10));
        let conditions =
            Conditions { interval, watch: Watch::Sample, ..self.with_slots(vec![None; loops.len()]) };
        let run = self.lab.run(&executable, &conditions)?;
        self.baseline.learn_from_profile(&run);
        let costs = run.slots.iter().map(|slot| {
            let share = f64::from(slot.hits) / f64::from(run.samples.max(1));
            Cost { share, entries: slot.entries, seconds: share * self.baseline.seconds }
        });
        let profile: Profile =
            loops.iter().map(|facts| facts.id).zip(costs).filter(|(_, cost)| cost.entries > 0).collect();
        for (id, cost) in &profile {
            let place = survey.place(&survey.facts(*id).location);
            self.lab.journal.note(&format!(
                "{place}: {:.1}% in {} entries",
                cost.share * 100.0,
                cost.entries
            ));
        }
        Ok(profile)
    }

    /// Replaces the sampled times of the forms' loops by those of the timers that trials will use.
    pub fn time_sequentially(&mut self, forms: &mut [Form]) -> Result<(), Error> {
        let loops = forms.iter().map(|form| form.facts.id).sorted().dedup().collect_vec();
        let one_trial = self.baseline.build_seconds + self.baseline.seconds;
        let runs = (self.lab.seconds_left() / one_trial / 5.0).min(2.0) as usize;
        if runs == 0 || loops.is_empty() {
            return Ok(());
        }
        self.begin("timers");
        let survey = self.survey;
        let executable =
            self.instrument(Probe::Timer, &loops.iter().map(|&id| survey.facts(id)).collect_vec())?;
        for run in 0..runs {
            let slots = self.lab.run(&executable, &self.with_slots(vec![None; loops.len()]))?.slots;
            for (id, slot) in loops.iter().zip(slots).filter(|(_, slot)| slot.entries > 0) {
                self.lab.journal.note(&format!(
                    "{}: {:.6} s",
                    survey.place(&survey.facts(*id).location),
                    slot.seconds
                ));
                for Form { cost, .. } in forms.iter_mut().filter(|form| form.facts.id == *id) {
                    cost.seconds = if run == 0 { slot.seconds } else { cost.seconds.min(slot.seconds) };
                }
            }
        }
        Ok(())
    }

    pub fn with_slots(&self, schedules: Vec<Option<Schedule>>) -> Conditions {
        Conditions { slots: Some(schedules), ..self.baseline.conditions(self.options.threads) }
    }

    fn instrument(&mut self, probe: Probe, loops: &[&LoopFacts]) -> Result<Executable, Error> {
        let edits = timers::around_loops(probe, &loops.iter().map(|facts| &facts.location).collect_vec());
        self.lab.build(&Recipe { edits, mode: Mode::Instrumented { openmp: false } })
    }
}
