//! The change that writes a SPar region's counts as `Replicate`.

use super::Change;
use crate::codebase::Codebase;
use crate::facts::{LoopId, Pipeline};
use crate::transform::stream;
use itertools::Itertools;

pub fn feeder(codebase: &Codebase, pipeline: &Pipeline) -> Option<LoopId> {
    codebase.own_loops().find(|facts| Some(&facts.location) == pipeline.feeder.as_ref()).map(|facts| facts.id)
}

/// The loops of regions that can be lowered, each with its place among the pipelines.
pub fn feeders(codebase: &Codebase) -> Vec<(usize, LoopId)> {
    let lowerable =
        codebase.analysis.pipelines.iter().enumerate().filter(|(_, pipeline)| pipeline.carried.is_some());
    lowerable.filter_map(|(at, pipeline)| Some((at, feeder(codebase, pipeline)?))).collect()
}

/// `None` when no stage needs a count.
pub fn replicate(codebase: &Codebase, pipeline: &Pipeline) -> Option<Change> {
    let mut edits = stream::replicate(pipeline, codebase.sources.bytes(&pipeline.location.file)).into_iter();
    let (edit, at) = edits.next().zip(feeder(codebase, pipeline))?;
    Some(Change {
        at,
        edit,
        elsewhere: edits.collect(),
        directive: describe(pipeline),
        proven: true,
        approximate: false,
    })
}

pub fn describe(pipeline: &Pipeline) -> String {
    format!("replicas {}", pipeline.stages.iter().map(|stage| stage.replicas).join(", "))
}
