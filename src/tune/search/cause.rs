//! The true reason why a search found nothing.

use crate::codebase::Codebase;
use crate::tune::bench::profile::{Profile, share_of};
use crate::tune::findings::Findings;
use crate::tune::{Conclusion, LoopOutcome, NoGain};
use itertools::Itertools;

/// With this share of the run, a cause is worth naming in place of the loops' own verdicts.
const TELLING_SHARE: f64 = 0.3;
const MOSTLY: f64 = 0.5;

pub fn why_nothing_was_found(codebase: &Codebase, profile: &Profile, findings: &Findings) -> Conclusion {
    let hottest_first = profile.hot.iter().sorted_by(|a, b| b.1.share.total_cmp(&a.1.share));
    let outcomes = hottest_first
        .filter_map(|(facts, _)| Some((facts.id, findings.outcomes.get(&facts.id)?)))
        .collect_vec();
    let rejected = outcomes.iter().find_map(|(id, outcome)| match outcome {
        LoopOutcome::Rejected(why) => Some(Conclusion::CandidatesRejected(*id, why.clone())),
        _ => None,
    });
    let has = |wanted: fn(&LoopOutcome) -> bool| outcomes.iter().any(|(_, outcome)| wanted(outcome));
    let outside =
        1.0 - share_of(codebase, profile.costs.iter().map(|(id, cost)| (*id, cost.share)).collect());
    let cause = match rejected {
        Some(conclusion) => return conclusion,
        None if !findings.effort.converged => return Conclusion::OutOfTime,
        None if profile.excluded_share >= TELLING_SHARE => NoGain::Excluded(profile.excluded_share),
        None if !codebase.failures.is_empty() => NoGain::Unparsed,
        None if outside >= MOSTLY => NoGain::Outside(outside),
        None if has(|outcome| matches!(outcome, LoopOutcome::NotRequested)) => NoGain::NotRequested,
        None if has(|outcome| matches!(outcome, LoopOutcome::Unproven)) => NoGain::Unproven,
        None => NoGain::NoLoop,
    };
    Conclusion::NothingHelps(cause)
}
