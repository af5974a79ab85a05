//! Where the original spends its time.

use super::form::Form;
use super::search::Found;
use super::{Rejection, Session, threshold};
use crate::facts::{LoopFacts, LoopId};
use crate::transform::timers::{self, Probe};
use crate::transform::work_of;
use crate::trial::{Conditions, Error, Executable, Mode, Recipe, Run, Setting, Slot, Watch};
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
    /// Of the entries that hold much of its time, where many tiny ones would hide them in the mean.
    pub long_grain: f64,
}

impl Cost {
    /// The seconds from entry to exit, which must pay for starting the threads.
    pub fn grain(self) -> f64 {
        (self.seconds / self.entries.max(1) as f64).max(self.long_grain)
    }
}

/// Each loop that ran.
pub type Profile = BTreeMap<LoopId, Cost>;

impl Session<'_> {
    /// Samples a flag that each loop raises. Unlike timers, flags leave small loops at their speed. It fails if
    /// `-fopenmp` alone breaks the program, as every candidate then would.
    pub fn profile(&mut self) -> Result<Result<Profile, Rejection>, Error> {
        self.begin("profile");
        let survey = self.survey;
        let tiny = |facts: &LoopFacts| {
            let work = facts.shape.trips.map(|trips| trips.saturating_mul(facts.shape.iteration_cost));
            facts.parent.is_some() && !facts.shape.cost_is_guess && work.is_some_and(|work| work < TINY_WORK)
        };
        let own = survey.own_loops().filter(|facts| !tiny(facts) || self.requested.contains(&facts.id));
        let is_excluded = |facts: &LoopFacts| survey.project.excludes(&facts.location.file);
        let excluded = survey.analysis.loops.iter().filter(|facts| {
            facts.parent.is_none() && is_excluded(facts) && survey.project.holds(&facts.location.file)
        });
        let mut loops = own.chain(excluded).filter(|facts| facts.wrappable).collect_vec();
        let executable = match self.instrument(&loops, |_| Probe::Mark) {
            Err(Error::Build(_)) => {
                if let Some(rejection) = self.fault_of_openmp_alone()? {
                    return Ok(Err(rejection));
                }
                // Some loops cannot stand in a block with a cleanup, as when a jump enters them.
                self.notes.push(
                    "some loop cannot be marked, so only those that could be changed were profiled".into(),
                );
                loops.retain(|facts| facts.plan.is_some() && !is_excluded(facts));
                self.instrument(&loops, |_| Probe::Mark)?
            }
            other => other?,
        };
        let interval =
            Duration::from_secs_f64((self.baseline.seconds / WANTED_SAMPLES).max(SHORTEST_INTERVAL));
        let (interval, slots) =
            (interval.min(Duration::from_millis(10)), vec![Setting::default(); loops.len()]);
        let run = self
            .lab
            .run(&executable, &Conditions { interval, watch: Watch::Sample, ..self.with_slots(slots) })?;
        if self.differs(&run)?.is_some()
            && let Some(rejection) = self.fault_of_openmp_alone()?
        {
            return Ok(Err(rejection));
        }
        let mut profile = Profile::new();
        let mut excluded = Vec::new();
        for (facts, slot) in loops.iter().zip(&run.slots).filter(|(_, slot)| slot.entries > 0) {
            let (share, entries) = (f64::from(slot.hits) / f64::from(run.samples.max(1)), slot.entries);
            self.lab.journal.note(&format!(
                "{}: {:.1}% in {entries} entries",
                survey.place(&facts.location),
                share * 100.0
            ));
            if is_excluded(facts) {
                excluded.push((facts.id, share));
            } else {
                // The marks slow the run down, and the entries with it.
                let long_grain = slot.grain * (self.baseline.seconds / run.seconds).min(1.0);
                profile.insert(
                    facts.id,
                    Cost { share, entries, seconds: share * self.baseline.seconds, long_grain },
                );
            }
        }
        self.excluded_share = self.share_of(excluded);
        Ok(Ok(profile))
    }

    /// The share of the run that these loops hold together.
    pub fn share_of(&self, loops: Vec<(LoopId, f64)>) -> f64 {
        let hottest_first = loops.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1));
        let mut counted: Vec<(LoopId, f64)> = Vec::new();
        for (id, share) in hottest_first.take_while(|(_, share)| *share > 0.0) {
            if !counted.iter().any(|(other, _)| self.meet(&[*other], &[id])) {
                counted.push((id, share));
            }
        }
        counted.iter().map(|(_, share)| share).sum::<f64>().min(1.0)
    }

    /// A program that is random by itself is judged by its error alone.
    fn differs(&mut self, run: &Run) -> Result<Option<Rejection>, Error> {
        if self.accuracy.is_some() && run.exits == self.baseline.exits {
            return Ok(None);
        }
        self.baseline.judge(&mut self.lab, run)
    }

    fn fault_of_openmp_alone(&mut self) -> Result<Option<Rejection>, Error> {
        let unpatched = match self.lab.build(&Recipe { edits: Vec::new(), mode: Mode::Patched }) {
            Err(Error::Build(message)) => return Ok(Some(Rejection::Build(message))),
            other => other?,
        };
        let run = self.lab.run(&unpatched, &self.baseline.conditions(self.options.threads))?;
        self.differs(&run)
    }

    /// Replaces the sampled times of the forms' loops by those of the timers that trials will use, and measures
    /// their thresholds.
    pub fn time_sequentially(&mut self, forms: &mut [Form]) -> Result<(), Error> {
        let one_trial = self.baseline.build_seconds + self.baseline.seconds;
        for run in 0..(self.lab.seconds_left() / one_trial / 5.0).min(2.0) as usize {
            let slots = self.run_timers(forms)?;
            for form in forms.iter_mut() {
                let Some(slot) =
                    slots.get(&form.facts.id).filter(|it| run == 0 || it.seconds < form.cost.seconds)
                else {
                    continue;
                };
                form.cost.seconds = slot.seconds;
                form.threshold = threshold::measured(slot, self.options.threads, self.baseline.seconds);
            }
        }
        Ok(())
    }

    /// A machine that was slow while the loops were first timed makes every candidate look good. So they are
    /// timed once more after the search, and a pick must gain against their fastest time.
    pub fn discount_drift(&mut self, forms: &[Form], found: &mut Found) -> Result<(), Error> {
        if found.greedy.iter().all(|pick| pick.saved_seconds.is_none()) || self.seconds_with_openmp.is_none()
        {
            return Ok(());
        }
        let slots = self.run_timers(forms)?;
        for picks in [&mut found.greedy, &mut found.fastest] {
            for pick in picks.iter_mut() {
                let now: Option<f64> = pick.loops.iter().map(|id| Some(slots.get(id)?.seconds)).sum();
                let inflation = now.map_or(0.0, |now| (pick.sequential_seconds - now).max(0.0));
                pick.sequential_seconds -= inflation;
                pick.saved_seconds = pick.saved_seconds.map(|saved| saved - inflation);
            }
            for lost in picks.extract_if(.., |pick| pick.saved_seconds.is_some_and(|it| it <= 0.0)) {
                self.fates.insert(lost.change.at, super::Fate::NoGain(lost.speedup().unwrap_or(1.0)));
            }
        }
        Ok(())
    }

    /// Empty if the timers spoil the run.
    fn run_timers(&mut self, forms: &[Form]) -> Result<BTreeMap<LoopId, Slot>, Error> {
        let loops = forms
            .iter()
            .map(|form| form.facts)
            .sorted_by_key(|it| it.id)
            .dedup_by(|a, b| a.id == b.id)
            .collect_vec();
        if loops.is_empty() {
            return Ok(BTreeMap::new());
        }
        self.begin("timers");
        let executable = self.instrument(&loops, |facts| Probe::Timer(work_of(facts)))?;
        let run = self.lab.run(&executable, &self.with_slots(vec![Setting::default(); loops.len()]))?;
        if run.exits != self.baseline.exits {
            return Ok(BTreeMap::new());
        }
        self.seconds_with_openmp =
            Some(self.seconds_with_openmp.map_or(run.seconds, |it| it.min(run.seconds)));
        let timed = loops.iter().zip(run.slots).filter(|(_, slot)| slot.entries > 0).map(|(facts, slot)| {
            self.lab.journal.note(&format!("{}: {:.6} s", self.survey.place(&facts.location), slot.seconds));
            (facts.id, slot)
        });
        Ok(timed.collect())
    }

    pub fn with_slots(&self, settings: Vec<Setting>) -> Conditions {
        Conditions { slots: Some(settings), ..self.baseline.bound_conditions(self.options.threads) }
    }

    /// With OpenMP, since that may change which loops run and how fast.
    fn instrument(
        &mut self,
        loops: &[&LoopFacts],
        probe: impl Fn(&LoopFacts) -> Probe,
    ) -> Result<Executable, Error> {
        let edits =
            timers::around_loops(&loops.iter().map(|facts| (&facts.location, probe(facts))).collect_vec());
        self.lab.build(&Recipe { edits, mode: Mode::Instrumented { openmp: true } })
    }
}
