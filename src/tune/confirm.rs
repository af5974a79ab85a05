//! The finished patch, built as the user will build it, checked, and timed against the original.

use super::interval::Interval;
use super::nest::Pick;
use super::search::Found;
use super::{Conclusion, Rejection, Session, edits};
use crate::learn::SMALLER_EDIT_MARGIN;
use crate::trial::{self, Conditions, Error, Executable, Mode, Recipe};
use itertools::Itertools;

/// With fewer pairs than this there is no 90% interval, and a gain must be large to count.
const LEAST_PAIRS: usize = 5;
const LEAST_GAIN_IN_FEW_PAIRS: f64 = 1.1;
/// With this much in all, a narrow win in one of few pairs is taken for noise.
const CLEAR_GAIN: f64 = 1.3;
const MOST_PAIRS: usize = 15;
/// A second patch gets this many rounds to beat the first.
const RIVAL_ROUNDS: usize = 3;
const LEAST_GAIN: f64 = 1.02;
/// Timers alone carry a patch only if its loops gain this much, and that saves this share of the run.
const CLEAR_LOOP_GAIN: f64 = 1.3;
const LEAST_SAVED_SHARE: f64 = 0.03;
/// They share the iterations out in other ways than the planned count. Two are used, or one in a hurry.
const OTHER_THREAD_COUNTS: [usize; 3] = [3, 7, 2];

/// The runs that a confirmation is expected to need, in units of the original's time.
pub const EXPECTED_RUNS: f64 = 2.0 + 1.8 * LEAST_PAIRS as f64;

struct Contender {
    picks: Vec<Pick>,
    executable: Executable,
    /// The original's time over its own, in each round.
    ratios: Vec<f64>,
}

impl Contender {
    fn interval(&self) -> Option<Interval> {
        Interval::of(&self.ratios)
    }
}

impl Session<'_> {
    /// The picks are empty unless the conclusion is a gain.
    pub fn confirm(&mut self, found: &Found) -> Result<(Vec<Pick>, Conclusion), Error> {
        let mut contenders = match self.admit_greedy(&found.greedy)? {
            Ok(contender) => vec![contender],
            Err(rejection) => return Ok((Vec::new(), Conclusion::Rejected(rejection))),
        };
        if self.lab.seconds_left() > 2.0 * self.confirmation_seconds() {
            self.admit_rival(&mut contenders, found)?;
        }
        self.begin("confirm");
        for round in 1..=MOST_PAIRS {
            if round > 1 && self.lab.seconds_left() < 1.5 * self.baseline.seconds {
                break;
            }
            match self.time_round(&mut contenders, round) {
                Ok(None) => {}
                Ok(Some(rejection)) => return Ok((Vec::new(), Conclusion::Rejected(rejection))),
                Err(Error::OutOfTime) => break,
                Err(Error::Interrupted) if round > 1 => break,
                Err(other) => return Err(other),
            }
            if round == RIVAL_ROUNDS {
                keep_the_better(&mut contenders);
            }
            let clear = |it: Interval| it.pairs >= LEAST_PAIRS && (it.low > LEAST_GAIN || it.high < 1.0);
            if contenders[0].interval().is_some_and(clear) {
                break;
            }
        }
        let winner = contenders.swap_remove(0);
        // The timers cannot tell which loops the program's own clock covers.
        let timed = if self.options.setup.metric.is_some() { &[] } else { &winner.picks[..] };
        let conclusion = conclude(winner.interval().ok_or(Error::OutOfTime)?, timed, self.baseline.seconds);
        if matches!(conclusion, Conclusion::WithinNoise(_)) {
            return if trial::is_interrupted() {
                Err(Error::Interrupted)
            } else {
                Ok((Vec::new(), conclusion))
            };
        }
        match self.time_fewer_threads(&winner) {
            Ok(None) | Err(Error::OutOfTime | Error::Interrupted) => {}
            Ok(Some(rejection)) => return Ok((Vec::new(), Conclusion::Rejected(rejection))),
            Err(other) => return Err(other),
        }
        self.scaling.extend(winner.interval().map(|whole| (self.options.threads, whole.estimate)));
        Ok((winner.picks, conclusion))
    }

    /// One run on 1, 2, 4 and so on, for the report. A lowered pipeline has its threads written in.
    fn time_fewer_threads(&mut self, winner: &Contender) -> Result<Option<Rejection>, Error> {
        let planned = if self.lowered.is_some() { 0 } else { self.options.threads };
        self.begin("scaling");
        for threads in std::iter::successors(Some(1), |it| Some(2 * it)).take_while(|&it| it < planned) {
            if self.lab.seconds_left() < 2.0 * self.baseline.seconds {
                break;
            }
            let run = self.lab.run(&winner.executable, &self.baseline.conditions(threads))?;
            if let Some(rejection) = self.judge(&run)? {
                self.scaling.clear();
                return Ok(Some(rejection));
            }
            self.scaling.push((threads, self.baseline.speedup_of(&run)));
        }
        Ok(None)
    }

    /// The safer or smaller of the two patches goes first.
    fn admit_rival(&mut self, contenders: &mut Vec<Contender>, found: &Found) -> Result<(), Error> {
        let changes = |picks: &[Pick]| picks.iter().map(|pick| pick.change.clone()).collect_vec();
        let admitted = &contenders[0].picks;
        if admitted.iter().any(|pick| pick.in_blocks.is_some()) {
            let safer = admitted.iter().map(|pick| pick.in_blocks.as_deref().unwrap_or(pick).clone());
            contenders.splice(..0, self.admit(&safer.collect_vec())?.ok());
        } else if changes(&found.fastest) != changes(&found.greedy) {
            contenders.extend(self.admit(&found.fastest)?.ok());
        }
        Ok(())
    }

    /// Rounding that only shows on other thread counts costs the loops that reorder, not the patch.
    fn admit_greedy(&mut self, picks: &[Pick]) -> Result<Result<Contender, Rejection>, Error> {
        let (reordering, in_order): (Vec<_>, Vec<_>) = picks.iter().cloned().partition(|pick| pick.reorders);
        match self.admit(picks)? {
            Err(rejection @ Rejection::Output(_)) if !reordering.is_empty() && !in_order.is_empty() => {
                let fate = |pick: &Pick| (pick.change.at, super::Fate::Rejected(rejection.clone()));
                self.fates.extend(reordering.iter().map(fate));
                self.admit(&in_order)
            }
            other => Ok(other),
        }
    }

    fn admit(&mut self, picks: &[Pick]) -> Result<Result<Contender, Rejection>, Error> {
        self.begin("check");
        let patch = edits(picks.iter().map(|pick| &pick.change));
        let (patch, mode) =
            self.lowered.clone().map_or((patch, Mode::Patched), |lowered| (lowered, Mode::Lowered));
        let executable = match self.lab.build(&Recipe { edits: patch, mode }) {
            Err(Error::Build(message)) => return Ok(Err(Rejection::Build(message))),
            other => other?,
        };
        let planned = self.options.threads;
        let checks = if self.lab.seconds_left() < self.baseline.seconds * EXPECTED_RUNS { 1 } else { 2 };
        for threads in OTHER_THREAD_COUNTS.into_iter().filter(|&threads| threads != planned).take(checks) {
            // Threads that outnumber the cores would spin against each other.
            let environment = vec![("OMP_WAIT_POLICY".into(), "passive".into())];
            let timeout = std::time::Duration::MAX;
            let run = self.lab.run(
                &executable,
                &Conditions { environment, timeout, ..self.baseline.conditions(threads) },
            )?;
            if let Some(rejection) = self.judge(&run)? {
                return Ok(Err(rejection));
            }
        }
        if self.options.check_races
            && let Some(rejection) =
                self.check_races(edits(picks.iter().map(|pick| &pick.race_check_change)))?
        {
            return Ok(Err(rejection));
        }
        Ok(Ok(Contender { picks: picks.to_vec(), executable, ratios: Vec::new() }))
    }

    /// The original runs first and last by turns, so that a drift of the machine favours neither side.
    fn time_round(&mut self, contenders: &mut [Contender], round: usize) -> Result<Option<Rejection>, Error> {
        let conditions = self.baseline.conditions(self.options.threads);
        let time_original = |session: &mut Self| {
            session.lab.run(&session.baseline.executable, &conditions).map(|run| run.measure())
        };
        let first = if round % 2 == 1 { Some(time_original(self)?) } else { None };
        let mut seconds = Vec::new();
        for contender in contenders.iter() {
            let run = self.lab.run(&contender.executable, &conditions)?;
            if let Some(rejection) = self.judge(&run)? {
                return Ok(Some(rejection));
            }
            seconds.push(run.measure());
        }
        let original = first.map_or_else(|| time_original(self), Ok)?;
        contenders
            .iter_mut()
            .zip(seconds)
            .for_each(|(contender, seconds)| contender.ratios.push(original / seconds));
        Ok(None)
    }
}

fn keep_the_better(contenders: &mut Vec<Contender>) {
    if let [first, second] = &contenders[..] {
        contenders.remove(usize::from(!is_clearly_faster(&second.ratios, &first.ratios)));
    }
}

/// In every round, and by more than the margin in all.
fn is_clearly_faster(speedups: &[f64], than: &[f64]) -> bool {
    let leads = speedups.iter().zip(than).map(|(own, other)| own / other).collect_vec();
    leads.iter().all(|&lead| lead > 1.0)
        && Interval::of(&leads).is_some_and(|lead| lead.estimate > 1.0 + SMALLER_EDIT_MARGIN)
}

fn conclude(whole: Interval, picks: &[Pick], baseline_seconds: f64) -> Conclusion {
    let is_thin = whole.pairs < LEAST_PAIRS && whole.estimate < CLEAR_GAIN;
    let least = if is_thin { LEAST_GAIN_IN_FEW_PAIRS } else { 1.0 };
    if whole.low > least && whole.estimate > LEAST_GAIN {
        return Conclusion::Faster(whole);
    }
    let sequential: f64 = picks.iter().map(|pick| pick.sequential_seconds).sum();
    let saved: f64 = picks.iter().filter_map(|pick| pick.saved_seconds).sum();
    judge_by_timers(whole, sequential, saved, baseline_seconds)
}

/// Whole runs overrule the timers when they show that the promised saving is not there.
fn judge_by_timers(whole: Interval, sequential: f64, saved: f64, baseline_seconds: f64) -> Conclusion {
    let (loops, share) = (sequential / (sequential - saved), saved / baseline_seconds);
    let plausible = if whole.pairs < LEAST_PAIRS {
        whole.high * LEAST_GAIN_IN_FEW_PAIRS >= 1.0 + share / 2.0
    } else {
        whole.estimate >= 1.0 && whole.high >= 1.0 + share / 2.0
    };
    if loops >= CLEAR_LOOP_GAIN && share >= LEAST_SAVED_SHARE && plausible {
        Conclusion::LoopsFaster { whole, loops }
    } else {
        Conclusion::WithinNoise(whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(ratios: &[f64], sequential: f64, saved: f64) -> bool {
        matches!(
            judge_by_timers(Interval::of(ratios).unwrap(), sequential, saved, 1.0),
            Conclusion::LoopsFaster { .. }
        )
    }

    #[test]
    fn a_second_patch_must_lead_in_every_round_and_by_the_margin() {
        let first = [1.8, 1.2, 1.8];
        assert!(is_clearly_faster(&[2.0, 1.3, 2.1], &first));
        assert!(!is_clearly_faster(&[2.6, 1.1, 2.6], &first));
        assert!(!is_clearly_faster(&[1.85, 1.22, 1.85], &first));
    }

    #[test]
    fn few_pairs_carry_a_patch_that_wins_each_and_much_in_all() {
        let is_faster = |ratios: &[f64]| {
            matches!(conclude(Interval::of(ratios).unwrap(), &[], 1.0), Conclusion::Faster(_))
        };
        assert!(is_faster(&[1.05, 1.7, 1.8, 2.0]));
        assert!(is_faster(&[1.15, 1.2]));
        assert!(!is_faster(&[0.95, 1.7, 1.8, 2.0]));
        assert!(!is_faster(&[1.05, 1.2, 1.3]));
    }

    #[test]
    fn a_clear_gain_in_a_kernel_survives_the_noise_around_it() {
        assert!(kept(&[1.2, 0.9, 1.1, 1.3, 0.95], 0.2, 0.09));
        assert!(kept(&[0.98], 0.2, 0.09));
    }

    #[test]
    fn timers_carry_no_small_gain_and_no_slowdown() {
        assert!(!kept(&[1.2, 0.9, 1.1, 1.3, 0.95], 0.9, 0.09));
        assert!(!kept(&[1.2, 0.9, 1.1, 1.3, 0.95], 0.02, 0.01));
        assert!(!kept(&[1.1, 0.9, 0.8, 0.9, 0.95], 0.2, 0.09));
        assert!(!kept(&[0.85], 0.2, 0.09));
        assert!(!kept(&[1.01, 0.99, 1.0, 1.02, 1.0], 0.8, 0.4));
    }
}
