//! The legal choices for a loop, and the cost model's pick among them.

use super::threshold::WORTH_THREADS;
use super::{Choice, Schedule, Threshold, growing};
use crate::facts::{Fold, LoopFacts, Part, Sharing};

/// At least two options, the default first, each with a name that is the same for every loop.
pub type Decision = Vec<(String, Setting)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Schedule(Schedule),
    Collapse(u8),
    Simd(bool),
    RisingIndices(bool),
    Split(bool),
    NarrowStrips(bool),
    GrowingCopies(bool),
    Sharing(String, Sharing),
}

impl Choice {
    pub fn with(mut self, setting: &Setting) -> Self {
        match setting {
            Setting::Schedule(schedule) => self.schedule = *schedule,
            Setting::Collapse(depth) => self.collapse = *depth,
            Setting::Simd(on) => self.simd = *on,
            Setting::RisingIndices(on) => self.rising_indices = *on,
            Setting::Split(on) => self.split = *on,
            Setting::NarrowStrips(on) => self.narrow_strips = *on,
            Setting::GrowingCopies(on) => self.growing_copies = *on,
            Setting::Sharing(name, sharing) => drop(self.sharing.insert(name.clone(), *sharing)),
        }
        self
    }

    /// The chosen sharing if it is one of the legal ones, else the first of those.
    pub fn sharing_among(&self, name: &str, legal: &[Sharing]) -> Sharing {
        self.sharing
            .get(name)
            .filter(|chosen| legal.contains(chosen))
            .or(legal.first())
            .copied()
            .unwrap_or(Sharing::Shared)
    }
}

/// Iterations to hand out at once, so that taking them costs little beside running them.
fn chunk(facts: &LoopFacts) -> u32 {
    const WORK_PER_CHUNK: u64 = 8_000;
    const LEAST_CHUNKS: u64 = 64;
    let wanted = WORK_PER_CHUNK / facts.shape.iteration_cost.max(1);
    let most = facts.shape.trips.map_or(1024, |trips| trips / LEAST_CHUNKS);
    1 << wanted.min(most).max(1).ilog2()
}

pub fn decisions(facts: &LoopFacts) -> Vec<Decision> {
    let Some(plan) = &facts.plan else { return Vec::new() };
    let chunk = chunk(facts);
    let schedules = [
        ("blocks", Schedule::Blocks),
        ("dynamic", Schedule::Dynamic(chunk)),
        ("guided", Schedule::Guided),
        ("round robin", Schedule::Static(chunk)),
        ("coarse dynamic", Schedule::Dynamic(chunk * 8)),
    ];
    let switch = |name: &str, setting: fn(bool) -> Setting, legal: bool| -> Decision {
        let both = [(format!("no {name}"), setting(false)), (name.to_owned(), setting(true))];
        both.into_iter().filter(|_| legal).collect()
    };
    let arrays = plan.folds.iter().filter_map(|fold| match fold {
        Fold::Array(array) => Some((&array.name, &array.options)),
        _ => None,
    });
    let sharing = |(name, options): (&String, &Vec<Sharing>)| -> Decision {
        let option = |&it: &Sharing| (format!("{it:?}").to_lowercase(), Setting::Sharing(name.clone(), it));
        options.iter().map(option).collect()
    };
    let mut separations = plan.inspection.iter().flat_map(|it| &it.separations);
    let depths = 1..=plan.max_collapse.min(3);
    let clauses = [
        schedules
            .into_iter()
            .filter(|(_, schedule)| schedule.among(plan.schedules()) == *schedule)
            .map(|(name, schedule)| (format!("schedule {name}"), Setting::Schedule(schedule)))
            .collect(),
        depths.map(|depth| (format!("collapse {depth}"), Setting::Collapse(depth))).collect(),
        switch("simd", Setting::Simd, plan.simd),
        switch("split", Setting::Split, plan.ordered.iter().flat_map(|it| &it.split).any(|it| !it.is_needed)),
        switch("narrow strips", Setting::NarrowStrips, plan.wavefront.is_some()),
        switch("growing copies", Setting::GrowingCopies, growing::arrays(plan).next().is_some()),
        switch(
            "rising indices",
            Setting::RisingIndices,
            separations.any(|it| matches!(it.part, Part::Numbered(_))),
        ),
    ];
    let variables = plan.variables.iter().map(|variable| sharing((&variable.name, &variable.options)));
    arrays.map(sharing).chain(clauses).chain(variables).filter(|options| options.len() > 1).collect()
}

/// What to write without measuring; `None` when the loop has too little work.
pub fn suggested(facts: &LoopFacts) -> Option<Choice> {
    let plan = facts.proven_plan()?;
    let shape = facts.shape;
    let threshold = Threshold::modelled(facts);
    let enough =
        shape.trips.map_or(threshold.is_some() || shape.iteration_cost >= WORTH_THREADS / 8, |trips| {
            trips > 1 && trips.saturating_mul(shape.iteration_cost) >= WORTH_THREADS
        });
    let contended = shape.iteration_cost < 200
        && plan
            .folds
            .iter()
            .any(|fold| matches!(fold, Fold::Array(array) if array.options == [Sharing::Atomic]));
    let schedule = if shape.imbalanced {
        Schedule::Dynamic(chunk(facts)).among(plan.schedules())
    } else {
        Schedule::Blocks
    };
    (enough && !contended).then(|| Choice { schedule, threshold, ..Choice::default() })
}
