//! IR to facts: which loops are safe to run in parallel, how, and why not.

mod agreement;
mod clauses;
mod control;
mod copying;
mod cost;
mod dependence;
mod dormant;
mod fusing;
mod halves;
mod identity;
mod idle;
mod merge;
mod neighbours;
mod nest;
mod perforate;
mod promises;
mod refusal;
mod region;
mod rivals;
mod sites;
mod stream;
mod summaries;
mod surroundings;
mod symbolic;
mod syntax;
mod tasks;
#[cfg(test)]
pub mod tests;
mod threads;
mod vectors;
mod whole;

pub use agreement::OtherBuild;
pub use cost::Weights;

use crate::facts::{Analysis, LoopFacts, Tasks, Warning};
use crate::ir::{Loop, Program};
use control::Control;
use itertools::Itertools;
use rayon::prelude::*;
use region::LoopRegion;
use sites::{Site, Sites};
use symbolic::{Inlining, Setup};
use threads::{Judgement, Retries, Roles, audit};
use whole::{Steering, Whole};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Floating-point work must keep its order.
    pub exact: bool,
    /// Iterations may draw from random streams of their own.
    pub random_streams: bool,
    /// Outside functions that the user declares free of effects.
    pub pure: Vec<String>,
    /// Also work out which loops may have iterations skipped.
    pub approximate: bool,
    /// Also work out which loops may be restructured together.
    pub neighbours: bool,
    /// Also work out what wider vectors and vector math may do.
    pub vectors: bool,
    /// Look for no streams without attributes, which can cost more than all the rest.
    pub skips_streams: bool,
    pub weights: Weights,
    /// The cores that pipelines are planned for; 0 counts as 1.
    pub threads: usize,
}

impl Options {
    /// Another build need only confirm what was found in the project's `own`.
    pub fn after(&self, own: Option<&Analysis>) -> Self {
        let is_a_stream = |it: &LoopFacts| matches!(it.tasks, Some(Tasks::Stream(_)));
        Self { skips_streams: own.is_some_and(|it| !it.loops.iter().any(is_a_stream)), ..self.clone() }
    }
}

pub fn analyze(program: &Program, options: &Options) -> Analysis {
    let whole = Whole::new(program, &options.pure);
    let sites = Sites::of(&whole);
    halves::narrow(&whole);
    summaries::narrow(&whole, &sites);
    let steering = options.approximate.then(|| Steering::of(&whole));
    let (model, threads) = (cost::Model::new(&whole, options.weights.clone()), options.threads.max(1));
    let (pipelines, about_spar) = stream::pipelines(&whole, &model, threads);
    let (judgements, races): (Vec<Judgement>, Vec<Vec<Warning>>) = sites
        .loops
        .par_iter()
        // One loop may take a thousand times as long as the next.
        .with_max_len(1)
        .map(|site| examine(&whole, &sites, site, steering.as_ref(), &model, options))
        .unzip();
    let races = races.into_iter().flatten().chain(threads::sections::races(&whole, &sites));
    let warnings = races.chain(audit::pinned_threads(program, &sites)).chain(about_spar);
    let mains =
        program.functions.iter().filter(|function| function.name == "main" && function.external_linkage);
    let mains = mains.map(|main| &program[main.unit]);
    let unread_mains =
        program.units.iter().filter(|unit| unit.unread_functions.iter().any(|it| it.name == "main"));
    let dormant = dormant::find(&whole, &sites, &judgements, options.exact);
    let mut loops = merge::merge(&whole, &sites, judgements);
    if !options.skips_streams {
        stream::unmarked_streams(&whole, &sites, &model, &mut loops);
    }
    if options.exact {
        fusing::withhold(&whole, &sites, &mut loops);
    }
    tasks::add(&whole, &sites, &model, options, &mut loops);
    rivals::withhold(&whole, &sites, !pipelines.is_empty(), &mut loops);
    if options.vectors || !pipelines.is_empty() {
        vectors::add(&whole, &sites, options.exact, &mut loops);
    }
    Analysis {
        neighbours: if options.neighbours { neighbours::find(&whole, &sites, &loops) } else { Vec::new() },
        loops,
        warnings: warnings
            .unique_by(|warning| {
                (warning.location.file.clone(), warning.location.line, warning.reason.message.clone())
            })
            .collect(),
        approx_directives: perforate::directives(&whole, &sites),
        pipelines,
        threads,
        mains: mains.chain(unread_mains).map(|unit| unit.source.clone()).collect(),
        dormant,
        promises: promises::gather(&whole),
    }
}

fn examine<'p>(
    whole: &'p Whole<'p>,
    sites: &Sites<'p>,
    site: &Site<'p>,
    steering: Option<&Steering>,
    model: &cost::Model<'p>,
    options: &Options,
) -> (Judgement, Vec<Warning>) {
    let control = Control::of(whole, site.source);
    let cursor = control.as_ref().ok().and_then(Control::cursor);
    let inlining = if is_beyond_proof(whole, site.source) { Inlining::Shallow } else { Inlining::Deep };
    let region =
        LoopRegion::executed(whole, site.function, site.source, Setup { cursor, ..Setup::plain(inlining) });
    let roles = Roles::of(&region);
    let skippable = steering.map(|steering| {
        let control = control.as_ref().map_err(|_| "its iterations cannot be counted beforehand")?;
        site.source.algorithm().map_or(Ok(()), |_| Err("it is a call of a standard algorithm"))?;
        perforate::describe(&region, control, &roles, steering)
    });
    let judgement = threads::judge(&region, &control, &roles, options);
    let retries = Retries { region: &region, control: &control, roles: &roles, model, options };
    let judgement = retries.best(judgement);
    let races = audit::races(&region, site, sites, &roles);
    let separable =
        control.ok().and_then(|_| threads::separable(&region, &roles, &judgement.refusals, model));
    (Judgement { skippable, separable, shape: cost::shape(&region, model), ..judgement }, races)
}

/// It leaves early or has a side effect, whatever its callees turn out to touch.
fn is_beyond_proof(whole: &Whole, looped: &Loop) -> bool {
    let mut has_effects = false;
    for part in looped.repeated() {
        part.each_expr(&mut |expr| {
            let mut callees = whole.calls.targets(expr).unwrap_or_default().iter();
            has_effects |=
                callees.any(|&it| whole.effects(it).side_effects.iter().any(|it| it.kind.is_ordered()));
        });
    }
    has_effects || !syntax::exits(looped).is_empty()
}
