//! Skips some iterations of a loop, under `--max-error`. Its decisions are the rate, rescaling and threads.

use super::Technique;
use super::features::{Standing, features};
use crate::codebase::related;
use crate::facts::{LoopFacts, Skippable};
use crate::learn::Subspace;
use crate::transform::perforate::{Approximation, Kind, Perforation};
use crate::transform::{self, Choice};
use crate::tune::bench::Bench;
use crate::tune::bench::cost::{Cost, CostedLoop};
use crate::tune::pick::Pick;
use itertools::Itertools;
use std::cmp::Reverse;

const PERCENTS: [f64; 11] = [25.0, 40.0, 50.0, 66.0, 75.0, 80.0, 87.5, 90.0, 95.0, 98.0, 99.0];
/// A loop with less of the time is not worth an error.
const LEAST_SHARE: f64 = 0.05;
/// Of skipping, over the patch so far.
const LIKELY_GAIN: f64 = 4.0;
const MOST_LOOPS: usize = 5;

pub struct Perforate<'a> {
    facts: &'a LoopFacts,
    cost: Cost,
    kind: Kind,
    threads: Vec<Option<Choice>>,
    rescalings: &'static [bool],
}

/// It becomes text only together with the changes in and around the loop.
#[derive(Clone)]
pub struct Perforated<'a> {
    pub facts: &'a LoopFacts,
    pub approximation: Approximation,
}

impl Perforated<'_> {
    /// Threads around the loop would all rescale the whole array.
    pub fn rescales_an_array(&self) -> bool {
        let mut sums = self.facts.skippable.iter().flatten().flat_map(|it| &it.sums);
        self.approximation.rescale && sums.any(|sum| sum.is_array)
    }
}

/// Each kind of skipping, for the hottest loops that are clear of those `taken` already.
pub fn offer<'a>(
    bench: &Bench,
    hot: &[CostedLoop<'a>],
    exact: &[Pick],
    taken: &[Perforated],
) -> Vec<Perforate<'a>> {
    let open = hot.iter().copied().filter(|(facts, cost)| {
        cost.share >= LEAST_SHARE * bench.baseline.measured_share
            && bench.may_change(facts.id)
            && !taken.iter().any(|it| related(it.facts, facts))
    });
    let open = open.filter_map(|(facts, cost)| Some((facts, cost, facts.skippable.as_ref()?.as_ref().ok()?)));
    let outermost_first = open.sorted_by(|a, b| b.1.share.total_cmp(&a.1.share)).take(MOST_LOOPS);
    let outermost_first = outermost_first.sorted_by_key(|(facts, ..)| Reverse(facts.encloses.len()));
    let technique = |((facts, cost, skippable), kind): ((&'a LoopFacts, Cost, &Skippable), Kind)| {
        let own = exact.iter().find(|pick| pick.change.at == facts.id);
        let choice = own.and_then(|pick| pick.choice.clone()).or_else(|| transform::suggested(facts));
        let choice = choice.filter(|_| Approximation::admits_threads(facts));
        let mut threads = [None].into_iter().chain(choice.map(Some)).collect_vec();
        if own.is_some() {
            threads.reverse();
        }
        Perforate {
            facts,
            cost,
            kind,
            threads,
            rescalings: if skippable.sums.is_empty() { &[false] } else { &[true, false] },
        }
    };
    outermost_first.cartesian_product(Kind::ALL).map(technique).collect()
}

impl Perforate<'_> {
    /// `so_far` is the speedup of the patch that it would add to.
    pub fn subspace_beyond(&self, so_far: f64, threads: usize) -> Subspace {
        let most_skipped = if self.kind == Kind::Small { 0.5 } else { 1.0 };
        let ceiling = threads as f64 / (1.0 / so_far - most_skipped * self.cost.share).max(1e-3);
        let standing = Standing { outermost: true, restructuring: None };
        self.subspace(
            features(self.facts, self.cost, standing, None),
            ceiling.min(LIKELY_GAIN * so_far),
            ceiling,
        )
    }
}

/// Skipping more than what was too much, or less than what was fine, teaches nothing.
pub fn is_settled(options: &[usize], tried: &[usize], was_fine: bool) -> bool {
    if was_fine { options[0] < tried[0] } else { options[0] >= tried[0] && options[1] == tried[1] }
}

impl<'a> Technique for Perforate<'a> {
    type Edit = Perforated<'a>;

    fn name(&self) -> &'static str {
        self.kind.name()
    }

    fn decisions(&self) -> Vec<Vec<String>> {
        let named = |on: bool, name: &str| format!("{}{name}", if on { "" } else { "no " });
        vec![
            PERCENTS.iter().map(|percent| format!("skip {percent}%")).collect(),
            self.rescalings.iter().map(|&on| named(on, "rescaling")).collect(),
            self.threads.iter().map(|choice| named(choice.is_some(), "threads")).collect(),
        ]
    }

    fn edit(&self, options: &[usize]) -> Option<Perforated<'a>> {
        let perforation = Perforation::of_share(self.kind, PERCENTS[options[0]])?;
        let (rescale, threads) = (self.rescalings[options[1]], self.threads[options[2]].clone());
        Some(Perforated { facts: self.facts, approximation: Approximation { perforation, rescale, threads } })
    }
}
