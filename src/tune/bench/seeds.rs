//! What a patch with random streams is held to: the original, with other seeds for the loops that draw.

use super::Bench;
use super::timers::instrument;
use crate::facts::LoopFacts;
use crate::transform::timers::{Probe, SEED_VARIABLE};
use crate::trial::{Error, Spread};

const OTHER_SEEDS: usize = 5;

/// Gives a note for the user, unless no loop is given.
pub fn learn_spread(bench: &mut Bench, drawing: &[&LoopFacts]) -> Result<Option<String>, Error> {
    if drawing.is_empty() {
        return Ok(None);
    }
    bench.begin("seeds");
    let executable = instrument(bench, drawing, |_| Probe::Reseed)?;
    let mut samples = Vec::new();
    for seed in 0..=OTHER_SEEDS {
        let mut conditions = bench.with_slots(Vec::new());
        conditions.environment.push((SEED_VARIABLE.into(), seed.to_string().into()));
        samples.push(bench.lab.run(&executable, &conditions)?.output);
    }
    // Whatever has made them differ, the fields that vary by themselves are known after this.
    bench.baseline.unexplained(&mut bench.lab, &samples[0])?;
    let samples = samples.iter().map(|it| bench.baseline.expected.without_incidentals(it)).collect();
    bench.baseline.spread = Some(Spread::new(bench.options.rules.clone(), samples));
    Ok(Some(format!(
        "random streams change the numbers, so output was compared with the original's spread over {} seeds",
        OTHER_SEEDS + 1
    )))
}
