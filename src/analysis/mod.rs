//! IR to facts: which loops are safe to run in parallel, how, and why not.

mod agreement;
mod clauses;
mod control;
mod copying;
mod cost;
mod dependence;
mod dormant;
mod idle;
mod merge;
mod neighbours;
mod nest;
mod perforate;
mod refusal;
mod region;
mod sites;
mod stream;
mod surroundings;
mod symbolic;
mod syntax;
#[cfg(test)]
pub mod tests;
mod threads;
mod whole;

pub use agreement::OtherBuild;
pub use cost::Weights;

use crate::facts::{Analysis, Refusal, Warning};
use crate::ir::Program;
use control::Control;
use itertools::Itertools;
use rayon::prelude::*;
use region::Region;
use sites::{Site, Sites};
use threads::{Judgement, Roles, audit};
use whole::{Steering, Whole};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Floating-point work must keep its order.
    pub exact: bool,
    /// Outside functions that the user declares free of effects.
    pub pure: Vec<String>,
    /// Also work out which loops may have iterations skipped.
    pub approximate: bool,
    /// Also work out which loops may be restructured together.
    pub neighbours: bool,
    pub weights: Weights,
    /// The cores that pipelines are planned for; 0 counts as 1.
    pub threads: usize,
}

pub fn analyze(program: &Program, options: &Options) -> Analysis {
    let whole = Whole::new(program, &options.pure);
    let sites = Sites::of(&whole);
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
    let warnings =
        races.into_iter().flatten().chain(audit::pinned_threads(program, &sites)).chain(about_spar);
    let mains =
        program.functions.iter().filter(|function| function.name == "main" && function.external_linkage);
    let mains = mains.map(|main| &program[main.unit]);
    let unread_mains =
        program.units.iter().filter(|unit| unit.unread_functions.iter().any(|it| it.name == "main"));
    let dormant = dormant::find(&whole, &sites, &judgements);
    let loops = merge::merge(&whole, &sites, judgements);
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
    let Some(region) =
        Region::new(whole, site.function, site.source, control.as_ref().ok().and_then(Control::cursor))
    else {
        return (Judgement::refused(Refusal::uneditable("isl could not be started")), Vec::new());
    };
    let roles = Roles::of(&region);
    let skippable = steering.map(|steering| {
        let control = control.as_ref().map_err(|_| "its iterations cannot be counted beforehand")?;
        perforate::describe(&region, control, &roles, steering)
    });
    (
        Judgement {
            skippable,
            shape: cost::shape(&region, model),
            ..threads::judge(&region, &control, &roles, options)
        },
        audit::races(&region, site, sites, &roles),
    )
}
