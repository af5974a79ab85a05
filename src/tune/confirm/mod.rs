//! The finished patch, built and run as the user will, checked, and timed against the original.

mod alternation;
mod parts;
mod rounds;
mod verdict;

use super::nest::Pick;
use super::search::Found;
use super::{Conclusion, Fate, Rejection, Session, edits};
use crate::trial::{Error, Mode, Recipe};
use itertools::Itertools;
use rounds::Contender;
use verdict::LEAST_PAIRS;

/// They share the iterations out in other ways than the planned count. Two are used, or one in a hurry.
const OTHER_THREAD_COUNTS: [usize; 3] = [3, 7, 2];

/// The runs that a confirmation is expected to need, in units of the original's time.
pub const EXPECTED_RUNS: f64 = 2.0 + 1.8 * LEAST_PAIRS as f64;

/// A patch failed a check.
pub struct Failure {
    rejection: Rejection,
    /// Of the run that showed it.
    threads: Option<usize>,
}

type Checked<T> = Result<Result<T, Failure>, Error>;

impl Session<'_> {
    /// The picks are empty unless the conclusion is a gain. A failure costs only the picks that cause it.
    pub fn confirm(&mut self, found: &Found) -> Result<(Vec<Pick>, Conclusion), Error> {
        let failure = match self.confirm_together(found)? {
            Ok(confirmed) => return Ok(confirmed),
            Err(failure) => failure,
        };
        self.scaling.clear();
        let sound = self.sound_part(&found.greedy, &failure)?;
        for pick in found.greedy.iter().filter(|pick| !sound.iter().any(|it| it.change == pick.change)) {
            self.fates.insert(pick.change.at, Fate::Rejected(failure.rejection.clone()));
        }
        if sound.is_empty() {
            return Ok((sound, Conclusion::Rejected(failure.rejection)));
        }
        self.confirm(&Found { greedy: sound.clone(), fastest: sound })
    }

    fn confirm_together(&mut self, found: &Found) -> Checked<(Vec<Pick>, Conclusion)> {
        let mut contenders = match self.admit(&found.greedy, None)? {
            Ok(contender) => vec![contender],
            Err(failure) => return Ok(Err(failure)),
        };
        let effects = self.alternate(&found.greedy)?;
        if self.has_time_for(2.0) {
            self.admit_rival(&mut contenders, found, &effects)?;
        }
        let mut winner = match self.time_rounds(contenders)? {
            Ok(winner) => winner,
            Err(failure) => return Ok(Err(failure)),
        };
        if let Err(failure) = self.recover_the_promise(&mut winner, &effects)? {
            return Ok(Err(failure));
        }
        let conclusion = self.conclusion_of(&winner)?;
        if matches!(conclusion, Conclusion::WithinNoise(_)) {
            let interrupted = crate::trial::is_interrupted();
            return if interrupted { Err(Error::Interrupted) } else { Ok(Ok((Vec::new(), conclusion))) };
        }
        match self.time_fewer_threads(&winner) {
            Ok(Ok(())) | Err(Error::OutOfTime | Error::Interrupted) => {}
            Ok(Err(failure)) => return Ok(Err(failure)),
            Err(other) => return Err(other),
        }
        for pick in
            found.greedy.iter().filter(|it| !winner.picks.iter().any(|kept| kept.change.at == it.change.at))
        {
            self.fates.insert(pick.change.at, Fate::Outweighed(pick.speedup()));
        }
        self.scaling.extend(winner.interval().map(|whole| (self.options.threads, whole.estimate)));
        self.needs_binding = winner.is_bound;
        Ok(Ok((winner.picks, conclusion)))
    }

    fn has_time_for(&self, confirmations: f64) -> bool {
        self.lab.seconds_left() > confirmations * self.confirmation_seconds()
    }

    /// The timers cannot tell which loops the program's own clock covers.
    fn timed<'p>(&self, picks: &'p [Pick]) -> &'p [Pick] {
        if self.options.setup.metric.is_some() { &[] } else { picks }
    }

    fn conclusion_of(&self, contender: &Contender) -> Result<Conclusion, Error> {
        let whole = contender.interval().ok_or(Error::OutOfTime)?;
        Ok(verdict::conclude(whole, self.timed(&contender.picks), self.baseline.seconds))
    }

    /// One run on 1, 2, 4 and so on, for the report. A lowered pipeline has its threads written in.
    fn time_fewer_threads(&mut self, winner: &Contender) -> Checked<()> {
        let planned = if self.lowered.is_some() { 0 } else { self.options.threads };
        self.begin("scaling");
        for threads in std::iter::successors(Some(1), |it| Some(2 * it)).take_while(|&it| it < planned) {
            if self.lab.seconds_left() < 2.0 * self.baseline.seconds {
                break;
            }
            let run = self.lab.run(&winner.executable, &winner.conditions(&self.baseline, threads))?;
            if let Some(rejection) = self.judge(&run)? {
                return Ok(Err(Failure { rejection, threads: Some(threads) }));
            }
            self.scaling.push((threads, self.baseline.speedup_of(&run)));
        }
        Ok(Ok(()))
    }

    /// The safer or smaller of the two patches goes first.
    fn admit_rival(
        &mut self,
        contenders: &mut Vec<Contender>,
        found: &Found,
        effects: &alternation::Effects,
    ) -> Result<(), Error> {
        let changes = |picks: &[Pick]| picks.iter().map(|pick| pick.change.clone()).collect_vec();
        let harmless =
            found.greedy.iter().filter(|pick| effects.get(&pick.change.at).is_none_or(|it| it.high >= 1.0));
        let safer = harmless.map(|pick| pick.safer.as_deref().unwrap_or(pick).clone()).collect_vec();
        if !safer.is_empty() && changes(&safer) != changes(&found.greedy) {
            contenders.splice(..0, self.admit(&safer, None)?.ok());
        } else if changes(&found.fastest) != changes(&found.greedy) {
            contenders.extend(self.admit(&found.fastest, None)?.ok());
        }
        Ok(())
    }

    /// Builds the patch and checks its output: on `threads`, or else on other counts than the planned one.
    fn admit(&mut self, picks: &[Pick], threads: Option<usize>) -> Checked<Contender> {
        self.begin("check");
        let patch = match self.finished(picks) {
            Ok(changes) => edits(&changes),
            Err(rejection) => return Ok(Err(Failure { rejection, threads: None })),
        };
        let (patch, mode) =
            self.lowered.clone().map_or((patch, Mode::Patched), |lowered| (lowered, Mode::Lowered));
        let executable = match self.lab.build(&Recipe { edits: patch, mode }) {
            Err(Error::Build(message)) => {
                return Ok(Err(Failure { rejection: Rejection::Build(message), threads: None }));
            }
            other => other?,
        };
        let checks = if self.lab.seconds_left() < self.baseline.seconds * EXPECTED_RUNS { 1 } else { 2 };
        let others =
            OTHER_THREAD_COUNTS.into_iter().filter(|&threads| threads != self.options.threads).take(checks);
        for threads in threads.map_or_else(|| others.collect(), |given| vec![given]) {
            let run = self.lab.run(&executable, &self.baseline.crowded_conditions(threads))?;
            if let Some(rejection) = self.judge(&run)? {
                return Ok(Err(Failure { rejection, threads: Some(threads) }));
            }
        }
        if self.options.check_races
            && let Some(rejection) =
                self.check_races(edits(picks.iter().map(|pick| &pick.race_check_change)))?
        {
            return Ok(Err(Failure { rejection, threads: None }));
        }
        Ok(Ok(Contender { picks: picks.to_vec(), executable, is_bound: false, ratios: Vec::new() }))
    }
}
