//! Tests on the workload what the proofs take on the user's word. Only a promise that is seen to be false costs a change.

use super::Bench;
use crate::facts::{LoopFacts, LoopId, Promise};
use crate::patch::{Change, edits};
use crate::transform::timers::{self, Probe, Probed};
use crate::trial::{Conditions, Error, Mode, Recipe, Setting};
use crate::tune::Rejection;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// What one check may take, in builds and runs of the original, and at least in seconds.
const MOST_BUILDS: f64 = 3.0;
const MOST_RUNS: f64 = 12.0;
const AMPLE_SECONDS: f64 = 20.0;
const SET_UP_FIRST: &str = "\nhelp: if only its first call sets something up, call it once before the loop";
/// Pointers that overlap mostly do so from the start, so a slow schedule gets the original's time, or this.
const LEAST_CYCLE_SECONDS: f64 = 2.0;
const OUT_OF_TIME: &str = "there was no time to finish the check of static variables";
const RACES_OUT_OF_TIME: &str =
    "the race check ran out of time before it found anything, and --check-races would let it finish";

#[derive(Default)]
pub struct PromiseChecks {
    /// Each pure function that was watched, or else why not.
    functions: BTreeMap<Promise, Result<(), &'static str>>,
    /// The same for the race check of each loop that relies on `restrict`.
    loops: BTreeMap<LoopId, Result<(), &'static str>>,
}

impl PromiseChecks {
    /// What became of the promises that these changes rely on.
    pub fn notes<'c>(&self, changes: impl Iterator<Item = (LoopId, Vec<&'c Promise>)>) -> Vec<String> {
        let outcomes = changes.flat_map(|(at, promises)| {
            promises.into_iter().map(move |promise| match promise {
                Promise::Pure(_) => (promise, self.functions.get(promise)),
                Promise::Apart(_) => (promise, self.loops.get(&at)),
            })
        });
        let told = outcomes.map(|(promise, outcome)| match (outcome, promise) {
            (Some(Ok(())), Promise::Pure(_)) => {
                ("no call changed a static variable on this workload", promise)
            }
            (Some(Ok(())), Promise::Apart(_)) => ("this workload showed no race", promise),
            (Some(Err(why)), _) => (*why, promise),
            (None, _) => ("only the output was compared", promise),
        });
        let alike = told.sorted().dedup().chunk_by(|it| it.0);
        let notes = alike.into_iter().map(|(outcome, all)| {
            format!(
                "the patch relies on your word that {}; {outcome}",
                all.map(|it| it.1).join(", and that ")
            )
        });
        notes.collect()
    }
}

impl Bench<'_> {
    /// Runs the original once, and gives each pure function that changes static memory inside these loops.
    /// ThreadSanitizer would see nothing in code that it did not compile.
    pub fn watch_pure_functions(&mut self, loops: &[&LoopFacts]) -> Result<Vec<(Promise, Rejection)>, Error> {
        let (codebase, promises) = (self.codebase, &self.codebase.analysis.promises);
        let is_pure = |it: &&Promise| matches!(it, Promise::Pure(_));
        let of_loop =
            |facts: &LoopFacts| promises.within(&facts.location).into_iter().filter(is_pure).collect_vec();
        let loops = loops.iter().filter(|it| it.wrappable && !of_loop(it).is_empty()).collect_vec();
        let wanted: BTreeSet<_> = loops.iter().flat_map(|it| of_loop(it)).collect();
        let calls = promises
            .calls
            .iter()
            .filter(|(at, it)| wanted.contains(it) && codebase.project.may_edit(&at.file));
        let calls = calls.collect_vec();
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        self.begin("promises");
        let marks = loops.iter().map(|it| Probed {
            place: &it.location,
            construct: it.construct,
            probe: Probe::Mark,
        });
        let edits = timers::watching(&marks.collect_vec(), &calls.iter().map(|it| &it.0).collect_vec());
        let conditions = Conditions {
            slots: Some(vec![Setting::default(); loops.len() + 2 * calls.len()]),
            // The loader would otherwise write a library's table of functions during a first call.
            environment: vec![("LD_BIND_NOW".into(), "1".into())],
            ..Conditions::on(1)
        };
        let run = self.briefly(0.0, |bench| {
            let executable = bench.lab.build(&Recipe { edits, mode: Mode::Instrumented { openmp: true } })?;
            bench.lab.run(&executable, &conditions)
        });
        let slots = match run {
            Ok(run) if run.exits == self.baseline.exits => Ok(run.slots),
            Ok(_) | Err(Error::Build(_)) => {
                Err("the calls could not be watched, so only the output was compared")
            }
            Err(Error::OutOfTime) => Err(OUT_OF_TIME),
            Err(other) => return Err(other),
        };
        let mut broken = Vec::new();
        for (at, (place, promise)) in calls.into_iter().enumerate() {
            let count = |offset: usize| {
                slots.as_ref().map(|it| it.get(loops.len() + 2 * at + offset).map_or(0, |it| it.entries))
            };
            match count(0).and_then(|calls| Ok((calls, count(1)?))) {
                Err(why) => _ = self.promises.functions.insert(promise.clone(), Err(why)),
                Ok((0, _)) => {}
                Ok((_, 0)) => _ = self.promises.functions.insert(promise.clone(), Ok(())),
                Ok((calls, changes)) => {
                    let help = if changes == 1 && calls > 1 { SET_UP_FIRST } else { "" };
                    let seen =
                        format!("its call at {} changed a static variable{help}", codebase.place(place));
                    broken.push((promise.clone(), Rejection::Promise(format!("{promise}, but {seen}"))));
                }
            }
        }
        Ok(broken)
    }

    /// The race check, once for each loop that relies on `restrict`. It leaves `reserved` seconds for later.
    pub fn check_restrict(&mut self, changes: &[&Change], reserved: f64) -> Result<Option<Rejection>, Error> {
        let codebase = self.codebase;
        let of_change =
            |it: &Change| it.promises(codebase).into_iter().filter(|it| matches!(it, Promise::Apart(_)));
        let is_due = |it: &&Change| {
            it.starts_threads() && !self.promises.loops.contains_key(&it.at) && of_change(it).next().is_some()
        };
        let due = changes.iter().copied().filter(is_due).collect_vec();
        if due.is_empty() {
            return Ok(None);
        }
        let enough = match self.options.check_races {
            true => Duration::MAX,
            false => Duration::from_secs_f64(self.baseline.seconds.max(LEAST_CYCLE_SECONDS)),
        };
        let found = self.briefly(reserved, |bench| {
            bench.set_up_race_checker()?;
            Ok((bench.check_races_for(edits(due.iter().copied()), enough)?, bench.lab.seconds_left() > 0.0))
        });
        let outcome = match found {
            Ok((Some(race @ Rejection::Race(_)), _)) => {
                let promises = due.iter().flat_map(|it| of_change(it)).unique().join(", and that ");
                return Ok(Some(Rejection::Promise(format!("{promises}, but {race}"))));
            }
            Ok((None, _)) => Ok(()),
            Ok((_, false)) | Err(Error::OutOfTime) => Err(RACES_OUT_OF_TIME),
            Ok(_) | Err(Error::NoChecker(_)) => {
                Err("the race check could not be run, so only the output was compared")
            }
            Err(other) => return Err(other),
        };
        self.promises.loops.extend(due.iter().map(|it| (it.at, outcome)));
        Ok(None)
    }

    fn briefly<T>(&mut self, reserved: f64, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.options.check_races {
            return work(self);
        }
        let most = MOST_BUILDS * self.baseline.build_seconds + MOST_RUNS * self.baseline.seconds;
        self.keeping((self.lab.seconds_left() - most.max(AMPLE_SECONDS)).max(reserved), work)
    }
}
