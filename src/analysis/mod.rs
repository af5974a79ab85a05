//! IR to facts: which loops are safe to run in parallel, how, and why not.

mod accumulate;
mod agreement;
mod approx;
mod audit;
mod cost;
mod dependence;
mod directive;
mod dormant;
mod facts;
mod form;
mod inactive;
mod judge;
mod listing;
mod merge;
mod neighbours;
pub mod nest;
mod plan;
mod reason;
mod reduction;
mod refusal;
mod sharing;
mod sites;
mod skipping;
pub mod stream;
mod study;
mod symbolic;
mod syntax;
#[cfg(test)]
pub mod tests;
mod text;
mod uninstrumented;
mod whole;

pub use agreement::OtherBuild;
pub use approx::{ApproxDirective, ApproxLoop};
pub use cost::{Cost, Weights};
pub use facts::*;
pub use form::Progression;
pub use plan::*;
pub use reason::Reason;
pub use sites::{APPROXIMATE_MARK, RESTRUCTURED_MARK};
pub use symbolic::gcd;
pub use text::{cast, operand, split_list, type_name, words};

use crate::ir::Program;
use form::Form;
use itertools::Itertools;
use judge::{Judgement, Roles};
use rayon::prelude::*;
use refusal::Refusal;
use sites::{Site, Sites};
use study::Study;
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
    let dormant = dormant::find(program, &sites, &judgements);
    let loops = merge::merge(&whole, &sites, judgements);
    Analysis {
        neighbours: if options.neighbours { neighbours::find(&whole, &sites, &loops) } else { Vec::new() },
        loops,
        warnings: warnings
            .unique_by(|warning| {
                (warning.location.file.clone(), warning.location.line, warning.reason.message.clone())
            })
            .collect(),
        approx_directives: approx::directives(&whole, &sites),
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
    let form = Form::of(whole, site.source);
    let Some(study) =
        Study::new(whole, site.function, site.source, form.as_ref().ok().and_then(Form::cursor))
    else {
        return (Judgement::refused(Refusal::uneditable("isl could not be started")), Vec::new());
    };
    let roles = Roles::of(&study);
    let skippable = steering.map(|steering| {
        let form = form.as_ref().map_err(|_| "its iterations cannot be counted beforehand")?;
        skipping::describe(&study, form, &roles, steering)
    });
    (
        Judgement {
            skippable,
            shape: cost::shape(&study, model),
            ..judge::judge(&study, &form, &roles, options)
        },
        audit::races(&study, site, sites, &roles),
    )
}
