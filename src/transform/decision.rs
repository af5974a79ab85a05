//! The legal choices for a loop, and the cost model's pick among them.

use super::{Choice, Schedule};
use crate::analysis::{Fold, LoopFacts, Plan, Sharing};
use std::fmt;

/// Work, in the cost model's units, that pays for waking the threads.
pub const WORTH_THREADS: u64 = 40_000;

pub struct Decision {
    pub name: String,
    /// At least two, the default first.
    pub options: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Schedule(Schedule),
    Collapse(u8),
    Simd(bool),
    Threshold(bool),
    Sharing(String, Sharing),
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Schedule(Schedule::Blocks) => write!(out, "schedule(static)"),
            Self::Schedule(Schedule::Static(chunk)) => write!(out, "schedule(static, {chunk})"),
            Self::Schedule(Schedule::Dynamic(chunk)) => write!(out, "schedule(dynamic, {chunk})"),
            Self::Schedule(Schedule::Guided) => write!(out, "schedule(guided)"),
            Self::Schedule(Schedule::Runtime) => write!(out, "schedule(runtime)"),
            Self::Collapse(depth) => write!(out, "collapse({})", depth.max(&1)),
            Self::Simd(on) => write!(out, "{}simd", if *on { "" } else { "no " }),
            Self::Threshold(on) => write!(out, "{}threshold", if *on { "" } else { "no " }),
            Self::Sharing(name, sharing) => write!(out, "{}({name})", format!("{sharing:?}").to_lowercase()),
        }
    }
}

impl Choice {
    pub fn with(mut self, setting: &Setting) -> Self {
        match setting {
            Setting::Schedule(schedule) => self.schedule = *schedule,
            Setting::Collapse(depth) => self.collapse = *depth,
            Setting::Simd(on) => self.simd = *on,
            Setting::Threshold(on) => self.threshold = *on,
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

/// The fewest iterations that are worth threads, where the count is only known at run time.
pub(super) fn threshold(facts: &LoopFacts, plan: &Plan) -> Option<(String, u64)> {
    let trips = plan.header.trips.clone().filter(|trips| trips.chars().any(char::is_lowercase))?;
    Some((trips, WORTH_THREADS / facts.shape.iteration_cost.max(1))).filter(|&(_, least)| least > 2)
}

pub fn decisions(facts: &LoopFacts) -> Vec<Decision> {
    let Some(plan) = &facts.plan else { return Vec::new() };
    let chunk = chunk(facts);
    let schedules = [
        Schedule::Blocks,
        Schedule::Dynamic(chunk),
        Schedule::Guided,
        Schedule::Static(chunk),
        Schedule::Dynamic(chunk * 8),
    ];
    let switch = |setting: fn(bool) -> Setting, legal: bool| {
        [false, true].into_iter().filter(|&on| legal || !on).map(setting).collect()
    };
    let arrays = plan.folds.iter().filter_map(|fold| match fold {
        Fold::Array(array) => Some((&array.name, &array.options)),
        _ => None,
    });
    let sharings = arrays
        .chain(plan.variables.iter().map(|variable| (&variable.name, &variable.options)))
        .map(|(name, options)| {
            (
                format!("sharing of {name}"),
                options.iter().map(|&sharing| Setting::Sharing(name.clone(), sharing)).collect(),
            )
        });
    let clauses: [(&str, Vec<Setting>); 4] = [
        ("schedule", schedules.map(Setting::Schedule).into()),
        ("collapse", std::iter::once(0).chain(2..=plan.max_collapse.min(3)).map(Setting::Collapse).collect()),
        ("simd", switch(Setting::Simd, plan.simd)),
        ("threshold", switch(Setting::Threshold, threshold(facts, plan).is_some())),
    ];
    let all = sharings.chain(clauses.map(|(name, options)| (name.to_owned(), options)));
    all.map(|(name, options)| Decision { name, options })
        .filter(|decision| decision.options.len() > 1)
        .collect()
}

/// What to write without measuring; `None` when the loop has too little work.
pub fn suggested(facts: &LoopFacts) -> Option<Choice> {
    let plan = facts.plan.as_ref().filter(|plan| plan.proven)?;
    let shape = facts.shape;
    let threshold = shape.trips.is_none() && threshold(facts, plan).is_some();
    let enough = shape.trips.map_or(threshold || shape.iteration_cost >= WORTH_THREADS / 8, |trips| {
        trips > 1 && trips.saturating_mul(shape.iteration_cost) >= WORTH_THREADS
    });
    let contended = shape.iteration_cost < 200
        && plan
            .folds
            .iter()
            .any(|fold| matches!(fold, Fold::Array(array) if array.options == [Sharing::Atomic]));
    let schedule = if shape.imbalanced { Schedule::Dynamic(chunk(facts)) } else { Schedule::Blocks };
    (enough && !contended).then(|| Choice { schedule, threshold, ..Choice::default() })
}
