//! The count of replicas for each free stage of the SPar regions. Trials run the regions lowered.

use super::Technique;
use crate::codebase::Codebase;
use crate::facts::{Pipeline, Stage};
use crate::transform::{Edit, Lowering, stream};
use crate::tune::bench::Bench;
use itertools::Itertools;
use std::ffi::OsString;

pub struct Replicas {
    regions: Vec<Pipeline>,
    stages: Vec<FreeStage>,
}

struct FreeStage {
    region: usize,
    number: usize,
    /// The options, that of the measured times first.
    counts: Vec<usize>,
}

/// `regions` have their replicas by measured times, and `modelled` are the same by the cost model's.
/// `None` when there is nothing to choose.
pub fn offer(regions: &[Pipeline], modelled: &[&Pipeline], threads: usize) -> Option<Replicas> {
    let free = regions.iter().enumerate().flat_map(|(region, it)| {
        it.stages.iter().positions(|stage| stage.is_free).map(move |number| (region, number))
    });
    let stages = free.map(|(region, number)| {
        let [measured, modelled] = [&regions[region], modelled[region]].map(|it| it.stages[number].replicas);
        let counts = [measured, modelled, 1, measured / 2, (2 * measured).min(threads), threads];
        FreeStage { region, number, counts: counts.into_iter().filter(|&count| count > 0).unique().collect() }
    });
    let stages = stages.collect_vec();
    stages.iter().any(|stage| stage.counts.len() != 1).then(|| Replicas { regions: regions.to_vec(), stages })
}

impl Technique for Replicas {
    /// The regions with their counts set.
    type Edit = Vec<Pipeline>;

    fn name(&self) -> &'static str {
        "pipeline"
    }

    fn decisions(&self) -> Vec<Vec<String>> {
        let names =
            |stage: &FreeStage| stage.counts.iter().map(|count| format!("replicas {count}")).collect();
        self.stages.iter().map(names).collect()
    }

    fn edit(&self, options: &[usize]) -> Option<Vec<Pipeline>> {
        let mut regions = self.regions.clone();
        for (stage, &option) in self.stages.iter().zip(options) {
            regions[stage.region].stages[stage.number].replicas = stage.counts[option];
        }
        Some(regions)
    }
}

impl Replicas {
    /// The counts that are ours to choose come from the environment, so one build serves all trials.
    pub fn lowered_for_trials(&self, bench: &Bench) -> Vec<Edit> {
        let count = |region, number, stage: &Stage| match stage.is_free {
            true => stream::count_from(&variable(region, number), stage.replicas),
            false => stream::replicas(stage),
        };
        lower(bench, &self.regions, count)
    }

    pub fn environment(&self, options: &[usize]) -> Vec<(String, OsString)> {
        let setting = |(stage, &option): (&FreeStage, &usize)| {
            (variable(stage.region, stage.number), stage.counts[option].to_string().into())
        };
        self.stages.iter().zip(options).map(setting).collect()
    }
}

fn variable(region: usize, stage: usize) -> String {
    format!("PRAGMATIST_REPLICAS_{region}_{stage}")
}

/// With their counts written in.
pub fn lowered(bench: &Bench, regions: &[Pipeline]) -> Vec<Edit> {
    lower(bench, regions, |_, _, stage| stream::replicas(stage))
}

fn lower(bench: &Bench, regions: &[Pipeline], count: impl Fn(usize, usize, &Stage) -> String) -> Vec<Edit> {
    let Codebase { project, sources, .. } = bench.codebase;
    let counted = regions.iter().enumerate().map(|(at, region)| {
        let counts = region.stages.iter().enumerate().map(|(number, stage)| count(at, number, stage));
        (region, counts.collect_vec())
    });
    let files = counted.chunk_by(|(region, _)| &region.location.file);
    let lowered = files.into_iter().flat_map(|(file, regions)| {
        let (name, source) = (project.relative(file).to_string_lossy(), sources.bytes(file));
        Lowering { file, name: &name, source, threads: Some(bench.options.threads) }
            .regions(&bench.codebase.analysis, &regions.collect_vec())
    });
    lowered.collect()
}
