//! What each action was worth in earlier nests, which says where a new nest's search starts.
//!
//! Each feature of a loop has a row of its own, and an action's value is the mean over the loop's rows. A row
//! counts for more the more its loops agreed.

use super::records::{HOPELESS, Survey};
use super::space::Subspace;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The state before a subspace is picked.
const START: &str = "start";
const UNTRIED: f64 = 0.9;
/// The values are means over other loops, so a smaller edit is preferred within this much.
const DOUBT: f64 = 0.005;
/// Keeps ratios finite, whatever a file says.
const LEAST_SHARE: f64 = 0.05;
/// Keeps a well-trained policy able to follow a new machine.
const LEAST_LEARNING_RATE: f64 = 0.1;
/// What a row's loops are taken to differ by before it has seen two. One visit shows no variance, and
/// must not pass for agreement.
const PRIOR_VARIANCE: f64 = 0.04;
/// Measurements vary this much even on one loop.
const NOISE_VARIANCE: f64 = 0.005;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shares(BTreeMap<String, BTreeMap<String, Estimate>>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Estimate {
    /// The best reward after the action, as a share of the best after any.
    value: f64,
    variance: f64,
    visits: u32,
}

/// What a subspace is expected to be worth before any run.
#[derive(Clone)]
pub struct Prior {
    pub speedup: f64,
    /// Some earlier nest has tried its kind.
    pub is_known: bool,
    /// For each action of each decision, its share of the best, if an earlier nest has tried it.
    shares: Vec<Vec<Option<f64>>>,
}

impl Prior {
    pub fn knows(&self, decision: usize, option: usize) -> bool {
        self.shares[decision][option].is_some()
    }

    /// Of the decision's best action.
    pub fn share(&self, decision: usize, option: usize) -> f64 {
        let shares = self.shares[decision].iter().map(|it| it.unwrap_or(UNTRIED));
        self.shares[decision][option].unwrap_or(UNTRIED) / shares.fold(LEAST_SHARE, f64::max)
    }

    /// For each decision, the first action that is about as good as any.
    pub fn favourite(&self) -> Vec<usize> {
        let first_best = |(decision, actions): (usize, &Vec<_>)| {
            (0..actions.len()).find(|&option| self.share(decision, option) >= 1.0 - DOUBT).unwrap_or(0)
        };
        self.shares.iter().enumerate().map(first_best).collect()
    }
}

fn state(stage: &str, feature: &str) -> String {
    format!("{stage}, {feature}")
}

/// Keeps the file readable.
fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

impl Shares {
    pub fn prior(&self, subspace: &Subspace) -> Prior {
        let Subspace { kind, features, decisions, likely_best, ceiling } = subspace;
        let own = self.value(START, features, kind);
        let of_decision =
            |actions: &Vec<String>| actions.iter().map(|it| self.value(kind, features, it)).collect();
        Prior {
            speedup: ceiling.min(likely_best * own.unwrap_or(UNTRIED)),
            is_known: own.is_some(),
            shares: decisions.iter().map(of_decision).collect(),
        }
    }

    fn value(&self, stage: &str, features: &[String], action: &str) -> Option<f64> {
        let known = features.iter().filter_map(|feature| self.0.get(&state(stage, feature))?.get(action));
        let (sum, weights) = known.fold((0.0, 0.0), |(sum, weights), estimate| {
            let visits = f64::from(estimate.visits.max(1));
            let variance = estimate.variance.abs().min(1.0) + PRIOR_VARIANCE / visits;
            let weight = ((variance + NOISE_VARIANCE) * (1.0 + visits.recip())).recip();
            (sum + weight * estimate.value.clamp(LEAST_SHARE, 1.0), weights + weight)
        });
        (weights > 0.0).then(|| sum / weights)
    }

    /// Takes in what each action that had a rival was worth.
    pub fn learn(&mut self, Survey { subspaces, records }: &Survey) {
        for (index, Subspace { kind, features, decisions, .. }) in subspaces.iter().enumerate() {
            let Some(own) = records.most(|it| it.subspace == index) else { continue };
            self.update(START, features, kind, own / records.lead());
            for (at, actions) in decisions.iter().enumerate().filter(|_| own >= HOPELESS) {
                let best = |option| records.most(|it| it.subspace == index && it.options[at] == option);
                let tried =
                    actions.iter().enumerate().filter_map(|(at, it)| Some((it, best(at)?))).collect_vec();
                for (action, speedup) in tried.iter().filter(|_| tried.len() > 1) {
                    self.update(kind, features, action, speedup / own);
                }
            }
        }
    }

    fn update(&mut self, stage: &str, features: &[String], action: &str, share: f64) {
        for feature in features {
            let row = self.0.entry(state(stage, feature)).or_default();
            let Estimate { value, variance, visits } = row.entry(action.to_owned()).or_default();
            (*value, *variance) = (value.clamp(0.0, 1.0), variance.clamp(0.0, 1.0));
            *visits = visits.saturating_add(1);
            let rate = f64::from(*visits).recip().max(LEAST_LEARNING_RATE);
            let surprise = share - *value;
            *variance = rounded((1.0 - rate) * (*variance + rate * surprise * surprise));
            *value = rounded(*value + rate * surprise);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wild_values_in_a_file_stay_numbers() {
        let wild = r#"{"start, a": {"b": {"value": -1e308, "variance": -1e308, "visits": 9}}}"#;
        let mut shares: Shares = serde_json::from_str(wild).unwrap();
        shares.update(START, &["a".into()], "b", 1.0);
        assert_eq!(serde_json::from_value::<Shares>(serde_json::to_value(&shares).unwrap()).unwrap(), shares);
    }

    #[test]
    fn one_loop_does_not_outweigh_many() {
        let mut shares = Shares::default();
        for share in [0.7, 1.0, 0.8, 1.0, 0.7, 1.0] {
            shares.update(START, &["common".into()], "threads", share);
        }
        shares.update(START, &["rare".into()], "threads", 0.1);
        assert!(shares.value(START, &["common".into(), "rare".into()], "threads") > Some(0.6));
    }
}
