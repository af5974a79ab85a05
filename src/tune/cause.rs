//! The true reason why a search found nothing.

use super::{Conclusion, Fate, NoGain, Session};
use itertools::Itertools;

/// With this share of the run, a cause is worth naming in place of the loops' own verdicts.
const TELLING_SHARE: f64 = 0.3;
const MOSTLY: f64 = 0.5;

impl Session<'_> {
    pub fn why_nothing_was_found(&self) -> Conclusion {
        let hottest_first = self.hot().sorted_by(|a, b| b.1.share.total_cmp(&a.1.share));
        let fates =
            hottest_first.filter_map(|(facts, _)| Some((facts.id, self.fates.get(&facts.id)?))).collect_vec();
        let rejected = fates.iter().find_map(|(id, fate)| match fate {
            Fate::Rejected(why) => Some(Conclusion::CandidatesRejected(*id, why.clone())),
            _ => None,
        });
        let has = |wanted: fn(&Fate) -> bool| fates.iter().any(|(_, fate)| wanted(fate));
        let outside = 1.0 - self.share_of(self.profile.iter().map(|(id, cost)| (*id, cost.share)).collect());
        let cause = match rejected {
            Some(conclusion) => return conclusion,
            None if !self.effort.converged => return Conclusion::OutOfTime,
            None if self.excluded_share >= TELLING_SHARE => NoGain::Excluded(self.excluded_share),
            None if !self.survey.failures.is_empty() => NoGain::Unparsed,
            None if outside >= MOSTLY => NoGain::Outside(outside),
            None if has(|fate| matches!(fate, Fate::NotRequested)) => NoGain::NotRequested,
            None if has(|fate| matches!(fate, Fate::Unproven)) => NoGain::Unproven,
            None => NoGain::NoLoop,
        };
        Conclusion::NothingHelps(cause)
    }
}
