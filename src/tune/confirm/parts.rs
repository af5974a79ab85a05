//! The part of a patch that passes, or that gains, when the whole does not.

use super::rounds::Contender;
use super::verdict::{LEAST_GAIN, LEAST_SAVED_SHARE, falls_short, saved_seconds};
use super::{Check, Checked, Confirmation, Failure};
use crate::trial::Error;
use crate::tune::Conclusion;
use crate::tune::bench::alternation::Effects;
use crate::tune::pick::Pick;
use itertools::Itertools;

/// Entries this long dwarf what starting threads and moving data cost.
const COARSE_GRAIN_SECONDS: f64 = 1e-3;
const MOST_PARTS: usize = 4;

impl Confirmation<'_, '_> {
    /// An approximate patch and a pipeline were judged as a whole.
    fn is_divisible(&self, picks: &[Pick]) -> bool {
        picks.len() > 1 && matches!(self.check, Check::Exact)
    }

    /// The picks that pass the check which they failed together. Empty if the failure cannot be pinned on any.
    pub(super) fn sound_part(&mut self, picks: &[Pick], failure: &Failure) -> Result<Vec<Pick>, Error> {
        let (mut sound, mut open) =
            (Vec::new(), if self.is_divisible(picks) { halves(picks) } else { Vec::new() });
        while let Some(group) = open.pop() {
            let tried = [&sound[..], &group].concat();
            match self.admit(&tried, failure.threads) {
                Ok(Ok(_)) => sound = tried,
                Ok(Err(_)) if group.len() > 1 => open.extend(halves(&group)),
                Ok(Err(_)) => {}
                Err(Error::OutOfTime) => return Ok(Vec::new()),
                Err(other) => return Err(other),
            }
        }
        Ok(if sound.len() < picks.len() { sound } else { Vec::new() })
    }

    fn gains(&self, contender: &Contender) -> bool {
        self.conclusion_of(contender).is_ok_and(|it| !matches!(it, Conclusion::WithinNoise(_)))
    }

    fn promised_share(&self, picks: &[Pick]) -> f64 {
        let lost_anyway = self.bench.baseline.openmp_alone.map_or(0.0, |speed| 1.0 / speed - 1.0);
        saved_seconds(picks) / self.bench.baseline.seconds - lost_anyway
    }

    fn disappoints(&self, contender: &Contender) -> bool {
        let promised = self.promised_share(self.timed(&contender.picks));
        contender.interval().is_some_and(|whole| !self.gains(contender) || falls_short(whole, promised))
    }

    /// Where whole runs gain far less than the timers promised, tries each known cause in turn.
    pub(super) fn recover_the_promise(&mut self, best: &mut Contender, effects: &Effects) -> Checked<()> {
        match self.try_causes(best, effects) {
            Err(Error::OutOfTime | Error::Interrupted) => Ok(Ok(())),
            other => other,
        }
    }

    fn try_causes(&mut self, best: &mut Contender, effects: &Effects) -> Checked<()> {
        let is_due = |this: &Self, best: &Contender| this.disappoints(best) && this.has_time_for(0.8);
        if is_due(self, best) && self.openmp_seems_slower() {
            self.time_openmp_alone()?;
        }
        let may_gain =
            self.promised_share(&best.picks) > LEAST_SAVED_SHARE || saved_seconds(&best.picks) == 0.0;
        if is_due(self, best)
            && may_gain
            && self.bench.baseline.may_bind
            && best.picks.iter().any(|pick| pick.change.starts_threads())
        {
            let bound = Contender { is_bound: true, ratios: Vec::new(), ..best.clone() };
            match self.time_rounds(vec![best.clone(), bound])? {
                Ok(winner) => *best = winner,
                Err(failure) => return Ok(Err(failure)),
            }
        }
        for part in self.parts(&best.picks, effects) {
            if !is_due(self, best) {
                break;
            }
            let Ok(part) = self.admit(&part, Some(self.other_thread_counts()[0]))? else { continue };
            let part = Contender { is_bound: best.is_bound, ..part };
            let incumbent = self.gains(best).then(|| best.clone());
            match self.time_rounds(incumbent.into_iter().chain([part]).collect())? {
                Ok(winner) if self.gains(&winner) => *best = winner,
                Ok(_) => {}
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(()))
    }

    /// The likeliest first.
    fn parts(&self, picks: &[Pick], effects: &Effects) -> Vec<Vec<Pick>> {
        let saving = |pick: &Pick| pick.saved_seconds.unwrap_or_default();
        let ranked = picks.iter().cloned().sorted_by(|a, b| saving(b).total_cmp(&saving(a))).collect_vec();
        let those =
            |keep: &dyn Fn(&Pick) -> bool| ranked.iter().filter(|pick| keep(pick)).cloned().collect_vec();
        let (larger, smaller) = ranked.split_at(ranked.len() / 2);
        let parts = [
            those(&|pick| effects.get(&pick.change.at).is_none_or(|it| it.estimate * LEAST_GAIN > 1.0)),
            those(&|pick| !pick.change.starts_threads() || pick.grain() >= COARSE_GRAIN_SECONDS),
            larger.to_vec(),
            ranked.iter().skip(1).cloned().collect(),
            ranked.iter().take(1).cloned().collect(),
            smaller.to_vec(),
        ];
        let is_worth_it = |part: &Vec<Pick>| {
            self.is_divisible(picks)
                && part.len() < picks.len()
                && self.promised_share(part) >= LEAST_SAVED_SHARE
        };
        let distinct = parts
            .into_iter()
            .filter(is_worth_it)
            .unique_by(|part| part.iter().map(|it| it.change.at).collect_vec());
        distinct.take(MOST_PARTS).collect()
    }

    /// Code under `#ifdef _OPENMP` may cost more than the patch gains, and no loop's timer sees that.
    fn openmp_seems_slower(&self) -> bool {
        self.bench
            .baseline
            .seconds_with_openmp
            .is_some_and(|it| it > self.bench.baseline.seconds * (1.0 + 2.0 * LEAST_SAVED_SHARE))
    }

    fn time_openmp_alone(&mut self) -> Result<(), Error> {
        let Ok(unpatched) = self.admit(&[], Some(self.bench.options.threads))? else { return Ok(()) };
        let whole = self.time_rounds(vec![unpatched])?.ok().and_then(|timed| timed.interval());
        self.bench.baseline.openmp_alone =
            whole.filter(|it| it.high < 1.0 && it.estimate * LEAST_GAIN < 1.0).map(|it| it.estimate);
        Ok(())
    }
}

/// The last is tried first. Loops that reorder sums are the likeliest to fail, so they are set apart.
fn halves(picks: &[Pick]) -> Vec<Vec<Pick>> {
    let (reordering, in_order): (Vec<_>, Vec<_>) = picks.iter().cloned().partition(|pick| pick.reorders);
    if !reordering.is_empty() && !in_order.is_empty() {
        return vec![reordering, in_order];
    }
    picks.chunks(picks.len().div_ceil(2)).rev().map(<[Pick]>::to_vec).collect()
}
