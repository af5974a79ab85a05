//! Wider vectors, vector math and fused multiply-add, on top of what the search has picked. Their edits reach whole
//! functions and files, so the regions that share one are decided together.

use super::lanes;
use super::restructure::Rewriter;
use super::threads::LEAST_GRAIN_SECONDS;
use crate::codebase::{Codebase, related};
use crate::facts::{Host, LoopFacts};
use crate::patch::Change;
use crate::patch::widening::{self, Toolchain, VectorMath};
use crate::transform::nest::Recipe;
use crate::tune::bench::Bench;
use crate::tune::bench::cost::CostedLoop;
use crate::tune::bench::profile::Profile;
use crate::tune::pick::Pick;
use itertools::Itertools;
use std::cmp::Reverse;
use std::path::Path;

/// A function with several versions is not inlined. One whose loops are shorter than this gains more from that.
const LEAST_CALL_SECONDS: f64 = 5e-8;
/// Of what is measured, for a loop's function to get a second version.
const LEAST_SHARE: f64 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub lanes: Lanes,
    pub fused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    AsPicked,
    /// Every hot loop that can take `simd` gets it, with vector math, and products run in blocks.
    Innermost,
    /// The loops around sums and recurrences get it.
    Outer,
}

/// A pick, or a hot loop that the patch leaves as it is.
pub struct Region<'a> {
    pub pick: Pick,
    /// The innermost hot loops that run in it and compute.
    kernels: Vec<&'a LoopFacts>,
    lanes: Vec<&'a LoopFacts>,
    outer_lanes: Vec<&'a LoopFacts>,
    hosts: Vec<&'a Host>,
    /// Its loops restructured with blocks in registers, where they hold a product.
    in_blocks: Option<Pick>,
    /// It has lanes in a parallel region, which Clang builds for the plain target alone.
    is_left_narrow: bool,
}

pub struct Group<'a> {
    pub regions: Vec<Region<'a>>,
    math: VectorMath<'a>,
}

pub fn offer<'a>(bench: &Bench<'a>, profile: &Profile<'a>, picks: &[Pick]) -> Vec<Group<'a>> {
    let codebase = bench.codebase;
    let matters = |(_, cost): &CostedLoop| cost.share >= LEAST_SHARE * bench.baseline.measured_share;
    let hot = profile.hot.iter().copied().filter(matters).collect_vec();
    let mut taken = picks.to_vec();
    // The outermost loop that only computes, or else the innermost that can have a timer.
    for &(facts, cost) in hot.iter().sorted_by_key(|(facts, _)| Reverse(facts.encloses.len())) {
        let is_free =
            facts.construct.is_a_loop() && !taken.iter().any(|it| codebase.meet(&it.loops, &[facts.id]));
        let is_inside = |(inner, cost): &CostedLoop| {
            facts.encloses.contains(&inner.id) && cost.grain() >= LEAST_GRAIN_SECONDS
        };
        let is_nearest =
            cost.grain() >= LEAST_GRAIN_SECONDS && (facts.vectors.computes || !hot.iter().any(is_inside));
        if is_free
            && is_nearest
            && facts.wrappable
            && bench.may_change(facts.id)
            && codebase.project.may_edit(&facts.location.file)
        {
            let unchanged = |change| Pick {
                entries: cost.entries,
                sequential_seconds: cost.seconds,
                saved_seconds: Some(0.0),
                ..Pick::untimed(change)
            };
            taken.extend(Change::lanes(codebase, facts, &[], &Default::default()).map(unchanged));
        }
    }
    let mut groups: Vec<Vec<Region>> = Vec::new();
    for region in taken.into_iter().map(|pick| Region::new(bench, pick, &hot, profile)) {
        let near =
            groups.extract_if(.., |group| group.iter().any(|it| it.meets(&region))).flatten().collect_vec();
        groups.push(near.into_iter().chain([region]).collect());
    }
    let group = |regions: Vec<Region<'a>>| {
        let lanes = regions.iter().flat_map(|it| &it.lanes).copied().unique_by(|it| it.id).collect_vec();
        Group { math: VectorMath::of(codebase, &lanes), regions }
    };
    groups.into_iter().map(group).collect()
}

impl<'a> Region<'a> {
    fn new(bench: &Bench<'a>, pick: Pick, hot: &[CostedLoop<'a>], profile: &Profile<'a>) -> Self {
        let codebase = bench.codebase;
        let runs_in_it = |(facts, _): &CostedLoop| {
            pick.loops.iter().any(|&id| id == facts.id || codebase.facts(id).encloses.contains(&facts.id))
        };
        let inside = hot.iter().copied().filter(runs_in_it).collect_vec();
        let is_innermost = |facts: &LoopFacts| {
            !inside.iter().any(|(it, _)| it.id != facts.id && facts.encloses.contains(&it.id))
        };
        let kernels = inside
            .iter()
            .map(|(facts, _)| *facts)
            .filter(|it| it.vectors.computes && is_innermost(it))
            .collect_vec();
        // A kernel's own function, or else the nearest around it that it may be inlined into.
        let host = |kernel: &&'a LoopFacts| {
            let around = inside.iter().filter(|(it, cost)| {
                related(it, kernel) && (cost.grain() >= LEAST_CALL_SECONDS || pick.loops.contains(&it.id))
            });
            let (nearest, _) = around.min_by_key(|(it, _)| it.encloses.len())?;
            Some(*nearest)
        };
        let is_outlined = |it: &&LoopFacts| {
            pick.change.starts_threads()
                && it.function == codebase.facts(pick.change.at).function
                && Toolchain::of(codebase, &it.location.file).is_some_and(|it| it.is_clang && it.has_versions)
        };
        let (outlined, others): (Vec<&LoopFacts>, Vec<_>) =
            kernels.iter().filter_map(host).partition(is_outlined);
        let is_left_narrow = outlined.iter().any(|it| it.proven_plan().is_some_and(|it| it.simd));
        let hosts = others
            .into_iter()
            .filter_map(|it| it.vectors.host.as_ref())
            .unique_by(|it| (&it.file, it.start))
            .collect();
        // New loops have their own lanes, and tasks none.
        let takes_lanes = pick.recipe.is_none()
            && pick.change.proven
            && (pick.choice.is_some() || !pick.change.starts_threads());
        let all = profile.hot.iter().copied().filter(|it| takes_lanes && runs_in_it(it)).collect_vec();
        Self {
            lanes: lanes::vectorizable(&all),
            outer_lanes: all.iter().map(|(it, _)| *it).filter(|it| suits_outer_lanes(codebase, it)).collect(),
            in_blocks: in_blocks(bench, &pick),
            is_left_narrow,
            pick,
            kernels,
            hosts,
        }
    }

    fn meets(&self, other: &Self) -> bool {
        let files = |it: &Self| -> Vec<&'a Path> {
            it.lanes.iter().flat_map(|it| &it.vectors.math).map(|it| &*it.file).collect()
        };
        let loops = |it: &Self| it.lanes.iter().chain(&it.outer_lanes).map(|it| it.id).collect_vec();
        self.hosts.iter().any(|it| other.hosts.contains(it))
            || loops(self).iter().any(|it| loops(other).contains(it))
            || files(self).iter().any(|it| files(other).contains(it))
    }
}

/// GCC vectorizes across one inner loop of a fixed count. One with independent iterations has lanes of its own.
fn suits_outer_lanes(codebase: &Codebase, facts: &LoopFacts) -> bool {
    let is_a_chain = |inner: &LoopFacts| inner.shape.trips.is_some() && !inner.vectors.is_independent;
    facts.vectors.is_independent && matches!(facts.encloses[..], [inner] if is_a_chain(codebase.facts(inner)))
}

/// Blocks need the registers of AVX2, so the search itself would reject them.
fn in_blocks(bench: &Bench, pick: &Pick) -> Option<Pick> {
    let facts = bench.codebase.facts(pick.change.at);
    let joined = bench.codebase.analysis.neighbours.iter().find(|it| it.members == pick.loops);
    let (scop, location) = joined.map(|it| (&it.scop, &it.location)).or(facts
        .nest
        .as_ref()
        .ok()
        .map(|it| (it, &facts.location)))?;
    let recipe = pick.recipe.clone().unwrap_or_else(|| Recipe::new(false, &[])).in_blocks();
    let rewriter = Rewriter::new(bench, facts.id, scop, location);
    let is_deep = scop.statements.iter().any(|it| it.loops.len() >= 3);
    let title = if joined.is_some() { "restructured with the loops after it" } else { "restructured" };
    (is_deep && rewriter.benefits(recipe.clone())?.blocks).then_some(())?;
    let change = rewriter.change(recipe.clone(), title)?;
    Some(Pick {
        race_check_change: change.clone(),
        change,
        choice: None,
        recipe: Some(recipe),
        safer: None,
        ..pick.clone()
    })
}

impl Group<'_> {
    /// One of the region's picks in this form; with none, as it is.
    pub fn widened(&self, codebase: &Codebase, region: &Region, pick: &Pick, form: Option<Form>) -> Pick {
        let Some(form) = form else { return pick.clone() };
        let pick = region.in_blocks.as_ref().filter(|_| form.lanes == Lanes::Innermost).unwrap_or(pick);
        let (facts, choice) = (codebase.facts(pick.change.at), pick.choice.as_ref());
        let in_lanes = match form.lanes {
            _ if pick.recipe.is_some() => None,
            Lanes::Innermost if region.lanes.iter().any(|it| it.vectors.computes) => {
                self.math.change(codebase, facts, choice, &region.lanes)
            }
            Lanes::Outer if !region.outer_lanes.is_empty() => {
                widening::across_inner_loops(codebase, facts, choice, &region.outer_lanes)
            }
            _ => None,
        };
        let reorders = pick.reorders || in_lanes.is_some() || form.fused;
        let mut change = in_lanes.unwrap_or_else(|| pick.change.clone());
        let mut described = Vec::from_iter((!change.directive.is_empty()).then(|| change.directive.clone()));
        let roots = region.kernels.iter().flat_map(|it| widening::pure_roots(codebase, it)).collect_vec();
        described.extend((!roots.is_empty()).then(|| "square roots without errno".to_owned()));
        change.elsewhere.extend(roots);
        for host in &region.hosts {
            let edits = widening::second_version(codebase, host, form.fused);
            let fusing = if form.fused && host.may_fuse { " with fused multiply-add" } else { "" };
            described
                .extend((!edits.is_empty()).then(|| format!("an AVX2 version of {}{fusing}", host.name)));
            change.elsewhere.extend(edits);
        }
        let safer = pick.safer.as_ref().map(|it| self.widened(codebase, region, it, Some(form)).into());
        Pick { change: Change { directive: described.join("; "), ..change }, reorders, safer, ..pick.clone() }
    }

    /// What a flag of the compiler would do in place of this form, or beyond it.
    pub fn advice(&self, codebase: &Codebase, form: Option<Form>) -> Option<&'static str> {
        let has_versions =
            |it: &Region| it.hosts.iter().any(|it| !widening::second_version(codebase, it, false).is_empty());
        if self.regions.iter().any(|it| it.is_left_narrow) {
            Some(
                "Clang builds a parallel loop for the plain processor only; -march=x86-64-v3 may gain more, for a binary that needs AVX2",
            )
        } else {
            (form.is_some() && self.regions.iter().any(has_versions))
                .then_some("-march=x86-64-v3 would give the gain of the AVX2 versions without them, for a binary that needs AVX2")
        }
    }

    pub fn changes(&self, codebase: &Codebase, form: Option<Form>) -> Vec<Change> {
        self.regions.iter().map(|it| self.widened(codebase, it, &it.pick, form).change).collect()
    }
}
