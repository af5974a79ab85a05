//! The unpatched program, with probes around its loops.

use super::Bench;
use super::cost::CostedLoop;
use crate::facts::{LoopFacts, LoopId};
use crate::transform::timers::{self, Probe};
use crate::transform::work_of;
use crate::trial::{Error, Executable, Mode, Recipe, Setting, Slot};
use itertools::Itertools;
use std::collections::BTreeMap;

/// With OpenMP, since that may change which loops run and how fast.
pub fn instrument(
    bench: &mut Bench,
    loops: &[&LoopFacts],
    probe: impl Fn(&LoopFacts) -> Probe,
) -> Result<Executable, Error> {
    let probed = loops.iter().map(|facts| timers::Probed {
        place: &facts.location,
        construct: facts.construct,
        probe: probe(facts),
    });
    let edits = timers::around_loops(&probed.collect_vec());
    bench.lab.build(&Recipe { edits, mode: Mode::Instrumented { openmp: true } })
}

/// One run. Empty if the timers spoil it.
pub fn time_loops<'f>(
    bench: &mut Bench,
    loops: impl Iterator<Item = CostedLoop<'f>>,
) -> Result<BTreeMap<LoopId, Slot>, Error> {
    let (loops, costs): (Vec<_>, Vec<_>) =
        loops.unique_by(|(facts, _)| facts.id).sorted_by_key(|(facts, _)| facts.id).unzip();
    if loops.is_empty() {
        return Ok(BTreeMap::new());
    }
    bench.begin("timers");
    let executable = instrument(bench, &loops, |facts| Probe::Timer(work_of(facts)))?;
    let settings =
        costs.iter().map(|cost| Setting { schedule: None, block: cost.block(), pattern: u64::MAX });
    let run = bench.lab.run(&executable, &bench.with_slots(settings.collect()))?;
    if run.exits != bench.baseline.exits {
        return Ok(BTreeMap::new());
    }
    let fastest = &mut bench.baseline.seconds_with_openmp;
    *fastest = Some(fastest.map_or(run.seconds, |it| it.min(run.seconds)));
    let timed = loops.iter().zip(run.slots).filter(|(_, slot)| slot.entries > 0).map(|(facts, slot)| {
        bench.lab.journal.note(&format!("{}: {:.6} s", bench.codebase.place(&facts.location), slot.seconds));
        (facts.id, slot)
    });
    Ok(timed.collect())
}
