//! Which forms the hot loops get.

use super::form::{Form, Kind};
use super::profile::Cost;
use super::{Change, Fate, Rejection, Session, delivery};
use crate::facts::LoopFacts;
use crate::transform::Choice;
use itertools::Itertools;
use std::cmp::Reverse;
use std::time::Duration;

/// Starting and joining threads takes a microsecond or two, so shorter entries cannot gain.
const LEAST_GRAIN_SECONDS: f64 = 4e-6;
/// A shorter loop does not pay for filling the lanes and adding them up.
const LEAST_LANES_SECONDS: f64 = 2e-8;
/// A restructured nest is much to review, so it must hold this share of what is measured.
pub const LEAST_RESTRUCTURED_SHARE: f64 = 0.03;
/// Of the time left, the most that isl may spend on one way to restructure a nest.
const PATIENCE_SHARE: f64 = 0.12;
const MOST_PATIENCE_SECONDS: f64 = 10.0;

impl<'a> Session<'a> {
    /// The forms to search. Each hot loop that gets no directive to try gets its fate here.
    pub fn offer_forms(&mut self) -> Vec<Form<'a>> {
        let hot = self.hot().sorted_by_key(|(facts, _)| Reverse(facts.encloses.len())).collect_vec();
        for &(facts, cost) in &hot {
            self.fates.insert(facts.id, self.obstacle_to_threads(facts, cost).unwrap_or(Fate::NotTried));
        }
        let wanted =
            |(facts, _): &(&LoopFacts, Cost)| self.requested.is_empty() || self.requested.contains(&facts.id);
        let hot = hot.into_iter().filter(wanted).collect_vec();
        let vectorizable = |&(facts, cost): &(&'a LoopFacts, Cost)| {
            (facts.plan.as_ref()?.simd && cost.grain() >= LEAST_LANES_SECONDS).then_some(facts)
        };
        let lanes = hot.iter().filter_map(vectorizable).sorted_by_key(|it| it.id).collect_vec();
        let form =
            |kind, &(facts, cost): &(&'a LoopFacts, Cost)| Form::new(self.survey, kind, facts, cost, &lanes);
        let timeable = hot.iter().filter(|(_, cost)| cost.grain() >= LEAST_GRAIN_SECONDS);

        let threaded = hot.iter().filter(|(facts, _)| matches!(self.fates[&facts.id], Fate::NotTried));
        let mut forms = threaded.map(|it| form(Kind::Threads, it)).collect_vec();
        // A loop too short for a timer of its own is timed by the nearest around it.
        let timed_by = |inner: &&LoopFacts| {
            timeable.clone().rfind(|(facts, _)| facts.id == inner.id || facts.encloses.contains(&inner.id))
        };
        forms.extend(
            lanes.iter().filter_map(timed_by).unique_by(|it| it.0.id).map(|it| form(Kind::Lanes, it)),
        );
        let least_share = LEAST_RESTRUCTURED_SHARE * self.baseline.measured_share;
        for nest in timeable.filter(|(facts, cost)| facts.nest.is_ok() && cost.share >= least_share) {
            let covered = forms.iter().any(|it| it.restructures() && it.facts.encloses.contains(&nest.0.id));
            if !covered && !self.options.pragmas_only {
                let both = [Kind::Restructured, Kind::Wavefront].map(|kind| form(kind, nest));
                both.iter().for_each(|form| form.patience.set(self.patience()));
                let written = both.into_iter().filter_map(|form| Some((form.change(&[])?.edit, form)));
                forms.extend(written.unique_by(|(edit, _)| edit.clone()).map(|(_, form)| form));
            }
        }
        forms
    }

    pub fn patience(&self) -> Duration {
        Duration::from_secs_f64((self.lab.seconds_left() * PATIENCE_SHARE).min(MOST_PATIENCE_SECONDS))
    }

    fn obstacle_to_threads(&self, facts: &LoopFacts, cost: Cost) -> Option<Fate> {
        let requested = self.requested.contains(&facts.id);
        Some(if facts.plan.is_none() {
            Fate::Blocked
        } else if !requested && !self.requested.is_empty() {
            Fate::NotRequested
        } else if !requested && cost.grain() < LEAST_GRAIN_SECONDS {
            Fate::TooFine(cost.grain())
        } else if !facts.is_proven() && !requested && !self.options.speculate {
            if facts.uncheckable.is_some() { Fate::Blocked } else { Fate::Unproven }
        } else if let Some(why) = &facts.uncheckable {
            Fate::Rejected(Rejection::Unchecked(why.clone()))
        } else if let Some(clash) =
            delivery::clash(self.survey, &Change::parallel(self.survey, facts, &Choice::default(), &[]))
        {
            Fate::Rejected(Rejection::Build(clash.message))
        } else if !facts.is_proven() && !self.baseline.expected.is_checkable() {
            Fate::Rejected(Rejection::Unchecked("it is unproven, and the output would show no error".into()))
        } else {
            return None;
        })
    }
}
