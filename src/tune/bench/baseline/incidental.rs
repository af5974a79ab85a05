//! Finds out whether a difference in the output is no result, by moving its possible causes in the unpatched
//! program. Each cause costs a run or two, so it is tried once, and only when a difference is left to explain.

use super::Baseline;
use crate::trial::{
    Conditions, Difference, Disturbance, Error, Executable, Lab, Mode, Output, Recipe, Run, Watch,
};
use std::time::Duration;

const DAY: u64 = 24 * 3600;
/// A run that another clock cuts this short has met a time limit of its own, and its results have moved too.
const LEAST_SHARE_OF_THE_WORK: f64 = 0.6;
/// A slowed run is paused this often, long enough in all to move a time printed in whole seconds.
const PAUSES: u32 = 8;
const LEAST_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Clock(Disturbance),
    Rounding,
    Threads,
    /// The clock of the unpatched build with OpenMP, which may have timers of its own.
    OpenMpTimers,
    /// For a clock that is not read through the shared C library.
    Pauses,
}

/// The shifts differ in every field of a date, from the year to the second.
const fn clock(days: u64, seconds: u64, rate: u32, step_milliseconds: u64) -> Disturbance {
    let earlier = Duration::from_secs(days * DAY + seconds);
    Disturbance::Clock { earlier, rate, step: Duration::from_millis(step_milliseconds) }
}

/// Moves times in seconds by much, and those in whole seconds too.
const FAST: Disturbance = clock(870, 25_949, 97, 1370);
pub const FAST_CLOCK: Cause = Cause::Clock(FAST);

/// The gentlest first, since each may mask more than the difference at hand needs.
pub const CAUSES: [Cause; 8] = [
    Cause::Clock(clock(444, 47_843, 3, 17)),
    Cause::Rounding,
    Cause::Threads,
    FAST_CLOCK,
    Cause::OpenMpTimers,
    // Moves minutes, hours and days.
    Cause::Clock(clock(1313, 70_001, 13, 90_061_000)),
    // A clock that stands still makes rates infinite, as a much faster program may.
    Cause::Clock(clock(2000, 9_013, 0, 0)),
    Cause::Pauses,
];

/// `None` if the unpatched program does not build so.
fn with_openmp(lab: &mut Lab) -> Result<Option<Executable>, Error> {
    match lab.build(&Recipe { edits: Vec::new(), mode: Mode::Patched }) {
        Err(Error::Build(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl Baseline {
    /// The first difference that is left once every cause is tried that the budget has room for.
    pub fn unexplained(&mut self, lab: &mut Lab, output: &Output) -> Result<Option<Difference>, Error> {
        while let Err(difference) = self.expected.check(output) {
            let applies = |cause: &&Cause| {
                **cause != Cause::Rounding || difference.may_be_rounding && self.allows_rounding
            };
            let Some(&cause) = self.untried.iter().find(applies) else { return Ok(Some(difference)) };
            lab.journal.note(&format!("{difference}; looking for that in the unpatched program"));
            self.try_cause(lab, cause)?;
        }
        Ok(None)
    }

    /// For a clock, gives what the original then printed.
    pub fn try_cause(&mut self, lab: &mut Lab, cause: Cause) -> Result<Option<Output>, Error> {
        let output = match cause {
            Cause::Clock(disturbance) => self.disturbed_output(lab, disturbance)?,
            Cause::Pauses => self.paused_output(lab)?,
            Cause::Threads => self.learn_banners(lab).map(|()| None)?,
            Cause::OpenMpTimers => self.learn_timers(lab).map(|()| None)?,
            Cause::Rounding => {
                for direction in [Disturbance::RoundingUp, Disturbance::RoundingDown] {
                    self.disturbed_output(lab, direction)?
                        .iter()
                        .for_each(|it| self.expected.learn_rounding(it));
                }
                None
            }
        };
        self.untried.retain(|other| *other != cause);
        output.iter().for_each(|output| self.expected.learn_clock(output));
        Ok(output)
    }

    fn disturbed_output(&self, lab: &mut Lab, disturbance: Disturbance) -> Result<Option<Output>, Error> {
        let Some(environment) = lab.disturbed(disturbance)? else { return Ok(None) };
        let timeout = Duration::from_secs_f64(self.seconds * 3.0 + 1.0);
        let run =
            lab.run(&self.executable, &Conditions { environment, timeout, ..self.conditions(self.threads) })?;
        Ok(self.did_its_work(&run).then_some(run.output))
    }

    fn paused_output(&self, lab: &mut Lab) -> Result<Option<Output>, Error> {
        let interval = Duration::from_secs_f64(self.seconds) / PAUSES;
        let pause = (interval / 2).max(LEAST_PAUSE);
        if (pause * PAUSES).as_secs_f64() + self.seconds > lab.seconds_left() {
            return Ok(None);
        }
        let watch = Watch::Pause { each: pause, times: 2 * PAUSES };
        let run =
            lab.run(&self.executable, &Conditions { interval, watch, ..Conditions::on(self.threads) })?;
        Ok((run.exits == self.exits).then_some(run.output))
    }

    /// On one thread, so that no race of the program's own can pass for a time.
    fn learn_timers(&mut self, lab: &mut Lab) -> Result<(), Error> {
        let (Some(executable), Some(environment)) = (with_openmp(lab)?, lab.disturbed(FAST)?) else {
            return Ok(());
        };
        let plain = lab.run(&executable, &self.conditions(1))?;
        if plain.exits == self.exits && self.expected.check(&plain.output).is_err() {
            let run = lab.run(&executable, &Conditions { environment, ..self.conditions(1) })?;
            if self.did_its_work(&run) {
                self.expected.learn_timers([&plain.output, &run.output]);
            }
        }
        Ok(())
    }

    fn did_its_work(&self, run: &Run) -> bool {
        run.exits == self.exits && run.seconds >= LEAST_SHARE_OF_THE_WORK * self.seconds
    }

    fn learn_banners(&mut self, lab: &mut Lab) -> Result<(), Error> {
        let Some(executable) = with_openmp(lab)? else { return Ok(()) };
        for threads in [self.threads + 1, self.threads + 2] {
            let run = lab.run(&executable, &self.crowded_conditions(threads))?;
            if run.exits != self.exits || self.expected.check(&run.output).is_ok() {
                break;
            }
            self.expected.learn_banners(&run.output, threads);
        }
        Ok(())
    }
}
