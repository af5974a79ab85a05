//! Affine nests that follow each other, restructured as one so that the threads start once.

use super::restructure::{Rewriter, is_worth_it};
use super::{EditSize, Technique, Timed, Transformation, decision};
use crate::facts::{LoopId, Neighbours};
use crate::patch::Change;
use crate::transform::nest::{self, Benefits, Recipe};
use crate::tune::bench::Bench;
use crate::tune::bench::cost::Cost;
use crate::tune::pick::Pick;
use itertools::Itertools;

struct Join<'a> {
    rewriter: Rewriter<'a>,
    /// How the loops of each nest are arranged.
    inside: Recipe,
}

/// `picks` are the best changes of the nests on their own. No two of the offers share a loop.
pub fn offer<'a>(
    bench: &Bench<'a>,
    cost_of: impl Fn(&LoopId) -> Option<Cost>,
    picks: &[Pick],
) -> Vec<Transformation<'a>> {
    let mut offered: Vec<Transformation> = Vec::new();
    for all in &bench.codebase.analysis.neighbours {
        if !offered.iter().any(|other| bench.codebase.meet(&other.loops, &all.members))
            && let Some(costs) = all.members.iter().map(&cost_of).collect()
        {
            offered.extend(joined(bench, all, costs, picks));
        }
    }
    offered
}

/// Inside, the loops are arranged as was best for the longest of them that is restructured.
fn joined<'a>(
    bench: &Bench<'a>,
    all: &'a Neighbours,
    costs: Vec<Cost>,
    picks: &[Pick],
) -> Option<Transformation<'a>> {
    let codebase = bench.codebase;
    let near = picks.iter().filter(|pick| codebase.meet(&pick.loops, &all.members)).collect_vec();
    let is_around = |pick: &&Pick| {
        all.members.iter().any(|member| codebase.facts(pick.change.at).encloses.contains(member))
    };
    if costs.iter().filter(|&&cost| is_worth_it(bench, cost)).count() < 2
        || !all.members.iter().all(|&id| bench.may_change(id))
        || near.iter().any(is_around)
    {
        return None;
    }
    let longest_first = near.iter().sorted_by(|a, b| b.sequential_seconds.total_cmp(&a.sequential_seconds));
    let inside =
        { longest_first }.find_map(|pick| pick.recipe.clone()).unwrap_or_else(|| Recipe::new(false, &[]));
    let sum = |a: Cost, b: Cost| Cost { share: a.share + b.share, seconds: a.seconds + b.seconds, ..a };
    let (first, cost) = (codebase.facts(*all.members.first()?), costs.into_iter().reduce(sum)?);
    let join = Join { rewriter: Rewriter::new(bench, first.id, &all.scop, &all.location), inside };
    Some(Transformation { loops: all.members.clone(), ..Transformation::new((first, cost), join) })
}

impl Technique for Join<'_> {
    type Edit = Change;

    fn name(&self) -> &'static str {
        "join"
    }

    fn decisions(&self) -> Vec<Vec<String>> {
        vec![decision(nest::JOININGS)]
    }

    fn edit(&self, options: &[usize]) -> Option<Change> {
        self.rewriter.change(self.recipe(options)?, "restructured with the loops after it")
    }
}

impl Timed for Join<'_> {
    fn size(&self) -> EditSize {
        EditSize::SeveralNests
    }

    fn recipe(&self, options: &[usize]) -> Option<Recipe> {
        Some(self.inside.clone().joined(options.first().copied().unwrap_or(0)))
    }

    fn benefits(&self) -> Option<Benefits> {
        self.rewriter.benefits(self.recipe(&[])?)
    }
}
