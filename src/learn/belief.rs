//! What the candidates of one subspace are thought to be worth, those never run included.
//!
//! A candidate's log speedup is a weight for the subspace plus one for each of its actions, and a little of
//! its own. The weights start from the policy, and each measurement updates their joint normal distribution. So
//! a run teaches about every candidate that shares an action with it.

use super::policy::{Policy, Value};
use super::{START, Subspace};
use ndarray::{Array1, Array2, Axis};
use rand::Rng;
use std::f64::consts::TAU;

/// Of a log speedup: from one run to the next, and from the sum of a candidate's weights.
const NOISE: f64 = 0.15;
const OWN_SPREAD: f64 = 0.08;
/// A subspace's share of the best says less about its speedup than an action's share does about its effect.
const FORM_VARIANCE_FACTOR: f64 = 2.0;
const ACTION_VARIANCE_FACTOR: f64 = 0.7;
/// The policy's values are means over other loops: differences below this are left to the seed.
const DOUBT: f64 = 0.02;

#[derive(Clone)]
pub struct Belief {
    /// The subspace's weight is the first. These are the places of each decision's.
    decisions: Vec<std::ops::Range<usize>>,
    is_known: Vec<bool>,
    mean: Array1<f64>,
    covariance: Array2<f64>,
}

/// Of a log speedup.
#[derive(Clone, Copy)]
pub struct Forecast {
    pub mean: f64,
    pub deviation: f64,
}

impl Forecast {
    /// The mean of how far it passes the bar, where falling short counts as nothing.
    pub fn expected_gain(self, bar: f64) -> f64 {
        let z = (self.mean - bar) / self.deviation;
        let below = libm::erfc(-z / 2f64.sqrt()) / 2.0;
        self.deviation * (z * below + (-z * z / 2.0).exp() / TAU.sqrt())
    }
}

impl Belief {
    pub fn new(subspace: &Subspace, policy: &Policy, random: &mut impl Rng) -> Self {
        let Value { share, variance, is_known } = policy.value(START, &subspace.features, subspace.kind);
        let mut weights = vec![(
            (subspace.likely_best * share).min(subspace.ceiling).ln(),
            FORM_VARIANCE_FACTOR * variance / share.powi(2),
        )];
        let (mut decisions, mut is_known) = (Vec::new(), vec![is_known]);
        for actions in &subspace.decisions {
            let values: Vec<_> = actions
                .iter()
                .map(|action| policy.value(subspace.kind, &subspace.features, action))
                .collect();
            let top = values.iter().map(|value| value.share).fold(f64::MIN, f64::max);
            is_known.extend(values.iter().map(|value| value.is_known));
            decisions.push(weights.len()..weights.len() + values.len());
            weights.extend(values.iter().map(|value| {
                (
                    (value.share / top).ln() - random.random_range(0.0..DOUBT),
                    ACTION_VARIANCE_FACTOR * value.variance,
                )
            }));
        }
        let (mean, variances): (Vec<_>, Vec<_>) = weights.into_iter().unzip();
        Self {
            decisions,
            is_known,
            mean: mean.into(),
            covariance: Array2::from_diag(&Array1::from(variances)),
        }
    }

    /// The subspace's own weight.
    pub fn level(&self) -> f64 {
        self.mean[0]
    }

    /// For each decision, the first action that is about as good as any.
    pub fn favourite(&self) -> Vec<usize> {
        let first_best = |places: &std::ops::Range<usize>| {
            let best = places.clone().map(|at| self.mean[at]).fold(f64::MIN, f64::max);
            places.clone().position(|at| self.mean[at] >= best - DOUBT).unwrap_or(0)
        };
        self.decisions.iter().map(first_best).collect()
    }

    pub fn forecast(&self, options: &[usize]) -> Forecast {
        let taken = self.taken(options);
        let variance = taken.dot(&self.covariance.dot(&taken)) + OWN_SPREAD.powi(2);
        Forecast { mean: taken.dot(&self.mean), deviation: variance.sqrt() }
    }

    /// For a candidate that was run: between its forecast and what its runs showed.
    pub fn judged(&self, options: &[usize], measured: f64, runs: usize) -> f64 {
        let (own, mean) = (OWN_SPREAD.powi(2), self.forecast(options).mean);
        mean + (measured - mean) * own / (own + NOISE.powi(2) / runs.max(1) as f64)
    }

    /// A step of a Kalman filter, for a log speedup that is the middle of this many runs.
    pub fn update(&mut self, options: &[usize], measured: f64, runs: usize) {
        let Forecast { mean, deviation } = self.forecast(options);
        let variance = deviation.powi(2) + NOISE.powi(2) / runs.max(1) as f64;
        let pull = self.covariance.dot(&self.taken(options));
        self.mean.scaled_add((measured - mean) / variance, &pull);
        let column = pull.insert_axis(Axis(1));
        self.covariance.scaled_add(-variance.recip(), &column.dot(&column.t()));
    }

    pub fn knows_subspace(&self) -> bool {
        self.is_known[0]
    }

    /// Whether the policy has met this action.
    pub fn knows(&self, decision: usize, option: usize) -> bool {
        self.is_known[self.decisions[decision].start + option]
    }

    fn taken(&self, options: &[usize]) -> Array1<f64> {
        let mut taken = Array1::zeros(self.mean.len());
        taken[0] = 1.0;
        self.decisions.iter().zip(options).for_each(|(places, option)| taken[places.start + option] = 1.0);
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;

    #[test]
    fn a_run_teaches_about_the_candidates_that_share_an_action() {
        let pair = |name: &str| vec![format!("no {name}"), name.to_owned()];
        let decisions = vec![pair("a"), pair("b")];
        let subspace = Subspace { kind: "", features: vec![], decisions, likely_best: 2.0, ceiling: 9.0 };
        let mut belief =
            Belief::new(&subspace, &Policy::default(), &mut rand::rngs::StdRng::seed_from_u64(0));
        let before = belief.forecast(&[1, 1]);
        belief.update(&[0, 0], 0.0, 1);
        belief.update(&[1, 0], 0.6, 1);
        assert!(belief.forecast(&[1, 1]).mean > belief.forecast(&[0, 1]).mean + 0.2);
        assert!(belief.forecast(&[1, 1]).deviation < before.deviation);
    }

    #[test]
    fn the_expected_gain_is_that_of_a_normal_distribution() {
        let gain = |mean| Forecast { mean, deviation: 1.0 }.expected_gain(0.0);
        for (mean, expected) in [(0.0, 0.3989), (-1.0, 0.0833), (9.0, 9.0)] {
            assert!((gain(mean) - expected).abs() < 1e-4);
        }
    }
}
