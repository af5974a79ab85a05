//! New loops in place of an affine nest: tiled, interchanged and jammed, or skewed into a wavefront.
//! The nest's own proof carries them, so the verdict of its loop plays no part.

use super::{EditSize, Technique, Timed, Transformation, decision};
use crate::facts::scop::Scop;
use crate::facts::{Location, LoopId};
use crate::patch::Change;
use crate::transform::Sources;
use crate::transform::nest::{self, Benefits, Recipe, Restructured};
use crate::tune::bench::Bench;
use crate::tune::bench::cost::{Cost, CostedLoop};
use itertools::Itertools;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// A restructured nest is much to review, so it must hold this share of what is measured.
const LEAST_SHARE: f64 = 0.03;
/// Of the time left, the most that isl may spend on one way to restructure a nest.
const PATIENCE_SHARE: f64 = 0.12;
const MOST_PATIENCE_SECONDS: f64 = 10.0;

struct Restructure<'a> {
    rewriter: Rewriter<'a>,
    wavefront: bool,
}

/// For each outermost nest that can be written. `timeable` has the outermost first.
pub fn offer<'a>(bench: &Bench<'a>, timeable: &[CostedLoop<'a>]) -> Vec<Transformation<'a>> {
    let mut offered: Vec<Transformation> = Vec::new();
    for &(facts, cost) in timeable {
        let is_covered = offered.iter().any(|it| it.facts.encloses.contains(&facts.id));
        if let Ok(scop) = &facts.nest
            && is_worth_it(bench, cost)
            && !is_covered
            && !bench.options.pragmas_only
        {
            let both = [false, true].map(|wavefront| Restructure {
                rewriter: Rewriter::new(bench, facts.id, scop, &facts.location),
                wavefront,
            });
            let written = both.into_iter().filter_map(|it| Some((it.edit(&[])?.edit, it)));
            let distinct = written.unique_by(|(edit, _)| edit.clone());
            offered.extend(distinct.map(|(_, it)| Transformation::new((facts, cost), it)));
        }
    }
    offered
}

pub fn is_worth_it(bench: &Bench, cost: Cost) -> bool {
    cost.share >= LEAST_SHARE * bench.baseline.measured_share
}

impl Technique for Restructure<'_> {
    type Edit = Change;

    fn name(&self) -> &'static str {
        if self.wavefront { "wavefront" } else { "restructure" }
    }

    fn decisions(&self) -> Vec<Vec<String>> {
        nest::DECISIONS.map(decision).into()
    }

    fn edit(&self, options: &[usize]) -> Option<Change> {
        self.rewriter.change(self.recipe(options)?, "restructured")
    }
}

impl Timed for Restructure<'_> {
    fn size(&self) -> EditSize {
        if self.wavefront { EditSize::SkewedLoops } else { EditSize::NewLoops }
    }

    fn recipe(&self, options: &[usize]) -> Option<Recipe> {
        Some(Recipe::new(self.wavefront, options))
    }

    fn benefits(&self) -> Option<Benefits> {
        self.rewriter.benefits(self.recipe(&[])?)
    }
}

/// Writes the new loops of one region. isl takes a while for each recipe, so it is asked once.
pub struct Rewriter<'a> {
    at: LoopId,
    scop: &'a Scop,
    location: &'a Location,
    sources: &'a Sources,
    written: RefCell<HashMap<Recipe, Option<Restructured>>>,
    /// The time that isl may take for one. Failures use it up.
    patience: Cell<Duration>,
}

impl<'a> Rewriter<'a> {
    pub fn new(bench: &Bench<'a>, at: LoopId, scop: &'a Scop, location: &'a Location) -> Self {
        let seconds = (bench.lab.seconds_left() * PATIENCE_SHARE).min(MOST_PATIENCE_SECONDS);
        let (sources, patience) = (&bench.codebase.sources, Duration::from_secs_f64(seconds).into());
        Self { at, scop, location, sources, written: RefCell::default(), patience }
    }

    pub fn change(&self, recipe: Recipe, title: &str) -> Option<Change> {
        let Restructured { edit, summary, .. } = self.restructured(recipe)?;
        let directive = format!("{title}: {summary}");
        Some(Change { at: self.at, edit, elsewhere: Vec::new(), directive, proven: true, approximate: false })
    }

    pub fn benefits(&self, recipe: Recipe) -> Option<Benefits> {
        self.restructured(recipe).map(|new| new.benefits)
    }

    fn restructured(&self, recipe: Recipe) -> Option<Restructured> {
        self.written.borrow_mut().entry(recipe).or_insert_with_key(|recipe| self.write(recipe)).clone()
    }

    fn write(&self, recipe: &Recipe) -> Option<Restructured> {
        let (start, patience) = (Instant::now(), Some(self.patience.get()).filter(|it| !it.is_zero())?);
        let new = nest::restructure(self.scop, self.location, self.sources, recipe, patience);
        if new.is_none() {
            self.patience.set(patience.saturating_sub(start.elapsed()));
        }
        new
    }
}
