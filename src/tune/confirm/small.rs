//! A small patch beside a large one, for a maintainer who would give up some speed for a short review.

use super::rounds::{Contender, RIVAL_ROUNDS};
use super::{Checked, Confirmation};
use crate::learn::SMALLER_EDIT_MARGIN;
use crate::patch::added_lines;
use crate::trial::Error;
use crate::tune::pick::{self, Pick};
use crate::tune::{Conclusion, Interval, SmallPatch};
use itertools::Itertools;

/// A patch of fewer lines needs no smaller one.
const LARGE_LINES: usize = 24;
const SHRINKAGE: usize = 3;
/// Of the run, what the small patch must save.
const LEAST_SAVED_SHARE: f64 = 0.1;

impl Confirmation<'_, '_> {
    /// A small patch that is about as fast takes the winner's place. One that fails a check, or finds no time, is dropped.
    pub(super) fn offer_a_small_patch(
        &mut self,
        winner: &mut Contender,
        plain: &[Pick],
    ) -> Result<Option<SmallPatch>, Error> {
        let picks = self.most_for_few_lines(&winner.picks, plain);
        let saved = super::verdict::saved_seconds(&picks) / self.bench.measured_seconds();
        if saved < LEAST_SAVED_SHARE || !self.has_time_for(1.0) {
            return Ok(None);
        }
        let (small, large) = match self.time_beside(winner, &picks) {
            Ok(Ok(timed)) => timed,
            Ok(Err(_)) | Err(Error::OutOfTime | Error::Interrupted) => return Ok(None),
            Err(other) => return Err(other),
        };
        let Conclusion::Faster(speedup) = self.conclusion_of(&small)? else { return Ok(None) };
        if large.is_some_and(|it| it.estimate < speedup.estimate * (1.0 + SMALLER_EDIT_MARGIN)) {
            *winner = small;
            return Ok(None);
        }
        Ok(pick::finished(self.bench.codebase, &picks).ok().map(|changes| SmallPatch { changes, speedup }))
    }

    fn most_for_few_lines(&self, large: &[Pick], plain: &[Pick]) -> Vec<Pick> {
        let codebase = self.bench.codebase;
        let all = added_lines(codebase, large.iter().map(|it| &it.change));
        let mut room = if all >= LARGE_LINES { all / SHRINKAGE } else { return Vec::new() };
        let size = |pick: &Pick| added_lines(codebase, [&pick.change]).max(1);
        let worth = |pick: &Pick| pick.saved_seconds.unwrap_or_default() / size(pick) as f64;
        let kept = plain.iter().filter(|it| large.iter().any(|own| codebase.meet(&own.loops, &it.loops)));
        let fits = |pick: &&Pick| room.checked_sub(size(pick)).map(|left| room = left).is_some();
        kept.sorted_by(|a, b| worth(b).total_cmp(&worth(a))).filter(fits).cloned().collect()
    }

    /// The small patch, and the large one's speedup in the same rounds. Long runs get one round, of the small one alone.
    fn time_beside(&mut self, winner: &Contender, picks: &[Pick]) -> Checked<(Contender, Option<Interval>)> {
        let mut contenders = match self.admit(picks, None)? {
            Ok(small) => vec![Contender { is_bound: winner.is_bound, ..small }],
            Err(failure) => return Ok(Err(failure)),
        };
        let is_frugal = self.bench.is_frugal();
        contenders.extend((!is_frugal).then(|| Contender { ratios: Vec::new(), ..winner.clone() }));
        self.bench.begin("confirm");
        for round in 1..=if is_frugal { 1 } else { RIVAL_ROUNDS } {
            if let Err(failure) = self.time_round(&mut contenders, round)? {
                return Ok(Err(failure));
            }
        }
        let large = contenders.get(1).and_then(Contender::interval);
        Ok(Ok((contenders.swap_remove(0), large)))
    }
}
