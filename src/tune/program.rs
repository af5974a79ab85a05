//! Which units of a database make up the program to tune.

use super::survey::is_named;
use super::{Error, Options, Survey};
use crate::project::Unit;
use itertools::Itertools;
use std::path::PathBuf;

/// The unit with `main`, the rest of its target, and all that belongs to no other program.
pub fn program<'a>(survey: &'a Survey, options: &Options) -> Result<Vec<&'a Unit>, Error> {
    let mains = survey.analysis.mains.iter().map(|main| main.canonicalize().unwrap_or_else(|_| main.clone()));
    let mains = mains.unique().collect_vec();
    let is_meant = |main: &&PathBuf| match &options.main {
        Some(name) => is_named(main, name),
        None => !survey.project.excludes(main),
    };
    let named = mains.iter().filter(is_meant).collect_vec();
    let listed = || named.iter().map(|main| survey.project.relative(main).display()).join(", ");
    let main = match (&named[..], &options.main) {
        ([main], _) => Some(*main),
        (_, None) if options.setup.build.is_some() => None,
        // It may be in a file that Clang cannot parse and the user's compiler can.
        ([], None) if !survey.failures.is_empty() => None,
        ([], None) => return Err(Error::NoMain),
        ([], Some(name)) => return Err(Error::NotAMain(name.clone())),
        _ => return Err(Error::SeveralMains(listed())),
    };
    let units = survey.project.units.iter().filter(|unit| unit.makes_an_object);
    let Some(first) = units.clone().find(|unit| Some(&unit.source) == main) else {
        return Ok(units.clone().unique_by(|unit| &unit.source).collect());
    };
    let is_own = |unit: &Unit| first.target.is_some() && unit.target == first.target;
    let programs = units
        .clone()
        .filter(|unit| mains.contains(&unit.source))
        .filter_map(|unit| unit.target.as_ref())
        .collect_vec();
    let belongs = |unit: &&Unit| {
        !mains.contains(&unit.source)
            && (is_own(unit) || unit.target.as_ref().is_none_or(|it| !programs.contains(&it)))
    };
    let others = units.clone().filter(belongs).sorted_by_key(|unit| !is_own(unit));
    Ok(std::iter::once(first).chain(others).unique_by(|unit| &unit.source).collect())
}
