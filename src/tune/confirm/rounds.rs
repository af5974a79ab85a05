//! The original and one or two patches, run by turns.

use super::verdict::{CLEAR_GAIN, LEAST_GAIN, LEAST_PAIRS, is_clearly_faster};
use super::{Checked, Confirmation, Failure};
use crate::trial::{Conditions, Error, Executable};
use crate::tune::Interval;
use crate::tune::bench::{Baseline, Bench};
use crate::tune::pick::Pick;

const MOST_PAIRS: usize = 15;
/// A second patch gets this many rounds to beat the first.
pub const RIVAL_ROUNDS: usize = 3;

#[derive(Clone)]
pub struct Contender {
    pub picks: Vec<Pick>,
    pub executable: Executable,
    /// It runs with its threads bound, which the user must then ask for too.
    pub is_bound: bool,
    /// The original's time over its own, in each round.
    pub ratios: Vec<f64>,
}

impl Contender {
    pub fn interval(&self) -> Option<Interval> {
        Interval::of(&self.ratios)
    }

    pub fn conditions(&self, baseline: &Baseline, threads: usize) -> Conditions {
        if self.is_bound { baseline.bound_conditions(threads) } else { baseline.conditions(threads) }
    }
}

impl Confirmation<'_, '_> {
    /// Until the result is clear. Of two contenders the first stays, unless the second is clearly faster.
    pub(super) fn time_rounds(&mut self, mut contenders: Vec<Contender>) -> Checked<Contender> {
        self.bench.begin("confirm");
        for round in 1..=MOST_PAIRS {
            if round > 1 && self.bench.lab.seconds_left() < 1.5 * self.bench.baseline.seconds {
                break;
            }
            match self.time_round(&mut contenders, round) {
                Ok(Ok(())) => {}
                Ok(Err(failure)) => return Ok(Err(failure)),
                Err(Error::OutOfTime) => break,
                Err(Error::Interrupted) if round > 1 => break,
                Err(other) => return Err(other),
            }
            if let ([first, second], RIVAL_ROUNDS) = (&contenders[..], round) {
                let own_rounds = &first.ratios[first.ratios.len() - RIVAL_ROUNDS..];
                contenders.remove(usize::from(!is_clearly_faster(&second.ratios, own_rounds)));
            }
            let is_clear = |it: Interval| {
                it.pairs >= LEAST_PAIRS && (it.low > LEAST_GAIN || it.estimate < 1.0 / LEAST_GAIN)
            };
            let is_plain = |it: Interval| self.bench.is_frugal() && it.pairs >= 2 && it.low >= CLEAR_GAIN;
            let is_over = |it: Interval| is_clear(it) || is_plain(it) || it.pairs >= MOST_PAIRS;
            if contenders.len() == 1 && contenders[0].interval().is_some_and(is_over) {
                break;
            }
        }
        Ok(Ok(contenders.swap_remove(0)))
    }

    /// The original runs first and last by turns, so that a drift of the machine favours neither side.
    pub(super) fn time_round(&mut self, contenders: &mut [Contender], round: usize) -> Checked<()> {
        let threads = self.bench.options.threads;
        let time_original = |Bench { lab, baseline, .. }: &mut Bench| {
            lab.run(&baseline.executable, &baseline.conditions(threads)).map(|run| run.measure())
        };
        let first = if round % 2 == 1 { Some(time_original(self.bench)?) } else { None };
        let mut seconds = Vec::new();
        for contender in contenders.iter() {
            let run = self
                .bench
                .lab
                .run(&contender.executable, &contender.conditions(&self.bench.baseline, threads))?;
            if let Some(rejection) = self.judge(&run)? {
                return Ok(Err(Failure { rejection, threads: Some(threads) }));
            }
            seconds.push(run.measure());
        }
        let original = first.map_or_else(|| time_original(self.bench), Ok)?;
        contenders
            .iter_mut()
            .zip(seconds)
            .for_each(|(contender, seconds)| contender.ratios.push(original / seconds));
        Ok(Ok(()))
    }
}
