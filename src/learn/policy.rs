//! What earlier programs taught: the values that a new nest's actions start from.
//!
//! The state is tile-coded. Each feature of a loop has a row of its own, and an action's value is the
//! mean over the loop's rows, so a loop never met before still draws on each trait that it shares. A row
//! counts for more the more its loops agreed.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const UNTRIED: Value = Value { share: 0.9, variance: 0.03, is_known: false };
/// Keeps its logarithm finite, whatever a file says.
const LEAST_SHARE: f64 = 0.05;
/// Keeps a well-trained policy able to follow a new machine.
const LEAST_LEARNING_RATE: f64 = 0.1;
/// What a row's loops are taken to differ by before it has seen two. One visit shows no variance, and
/// must not pass for agreement.
const PRIOR_VARIANCE: f64 = 0.04;
/// Measurements vary this much even on one loop.
const NOISE_VARIANCE: f64 = 0.005;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    states: BTreeMap<String, BTreeMap<String, Estimate>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Estimate {
    /// The best reward after the action, as a share of the best after any.
    value: f64,
    variance: f64,
    visits: u32,
}

/// What an action is expected to be worth in a new nest, as a share of the best.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub share: f64,
    pub variance: f64,
    /// Some earlier nest has tried it.
    pub is_known: bool,
}

/// What one action turned out to be worth in one nest.
#[derive(Clone, Debug)]
pub struct Lesson {
    pub(super) stage: &'static str,
    pub(super) features: Vec<String>,
    pub(super) action: String,
    pub(super) value: f64,
}

fn state(stage: &str, feature: &str) -> String {
    format!("{stage}, {feature}")
}

/// Keeps the file readable.
fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

impl Policy {
    pub const SCHEMA: u32 = 1;
    /// Made by `scripts/train_policy.py`.
    pub const SHIPPED: &[u8] = include_bytes!("policy.json");

    pub(super) fn value(&self, stage: &str, features: &[String], action: &str) -> Value {
        let known =
            features.iter().filter_map(|feature| self.states.get(&state(stage, feature))?.get(action));
        let (sum, weights, rows) = known.fold((0.0, 0.0, 0.0), |(sum, weights, rows), estimate| {
            let visits = f64::from(estimate.visits.max(1));
            let variance = estimate.variance.abs().min(1.0) + PRIOR_VARIANCE / visits;
            let weight = ((variance + NOISE_VARIANCE) * (1.0 + visits.recip())).recip();
            (sum + weight * estimate.value.clamp(LEAST_SHARE, 1.0), weights + weight, rows + 1.0)
        });
        if rows > 0.0 {
            Value { share: sum / weights, variance: rows / weights, is_known: true }
        } else {
            UNTRIED
        }
    }

    pub fn learn(&mut self, lessons: &[Lesson]) {
        for lesson in lessons {
            for feature in &lesson.features {
                let row = self.states.entry(state(lesson.stage, feature)).or_default();
                let Estimate { value, variance, visits } = row.entry(lesson.action.clone()).or_default();
                (*value, *variance) = (value.clamp(0.0, 1.0), variance.clamp(0.0, 1.0));
                *visits = visits.saturating_add(1);
                let rate = f64::from(*visits).recip().max(LEAST_LEARNING_RATE);
                let surprise = lesson.value - *value;
                *variance = rounded((1.0 - rate) * (*variance + rate * surprise * surprise));
                *value = rounded(*value + rate * surprise);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wild_values_in_a_file_stay_numbers() {
        let wild = r#"{"states": {"start, a": {"b": {"value": -1e308, "variance": -1e308, "visits": 9}}}}"#;
        let mut policy: Policy = serde_json::from_str(wild).unwrap();
        policy.learn(&[Lesson {
            stage: "start",
            features: vec!["a".into()],
            action: "b".into(),
            value: 1.0,
        }]);
        assert_eq!(serde_json::from_value::<Policy>(serde_json::to_value(&policy).unwrap()).unwrap(), policy);
    }

    #[test]
    fn one_loop_does_not_outweigh_many() {
        let lesson = |feature: &str, value| Lesson {
            stage: "start",
            features: vec![feature.into()],
            action: "threads".into(),
            value,
        };
        let mut policy = Policy::default();
        policy.learn(&[0.7, 1.0, 0.8, 1.0, 0.7, 1.0].map(|value| lesson("common", value)));
        policy.learn(&[lesson("rare", 0.1)]);
        assert!(policy.value("start", &["common".into(), "rare".into()], "threads").share > 0.6);
    }
}
