//! Tries what the techniques offer, in the order that the learner asks for, and picks the best.

mod approximate;
mod cause;
mod company;
mod compose;
mod measure;
mod neighbours;
mod nest;
pub mod pipelines;
mod rounds;
mod sequential;
mod size;
mod turns;
mod widen;

pub use cause::why_nothing_was_found;

use super::bench::Bench;
use super::bench::accuracy::Accuracy;
use super::bench::profile::Profile;
use super::findings::Findings;
use super::pick::Found;
use super::techniques::Transformation;
use crate::patch::Change;
use crate::trial::Error;
use std::time::Instant;

/// Under `--max-error`, how much of the search is for exact changes.
const EXACT_SHARE: f64 = 0.3;

/// The exact changes, and with an `accuracy` the whole approximate patch. Only its last check may run
/// `overtime` seconds past the deadline.
pub fn search(
    bench: &mut Bench,
    findings: &mut Findings,
    profile: &Profile,
    mut offered: Vec<Transformation>,
    accuracy: Option<&mut Accuracy>,
    overtime: f64,
) -> Result<(Found, Option<Vec<Change>>), Error> {
    let start = Instant::now();
    match sequential::time_sequentially(bench, &mut offered) {
        Err(Error::OutOfTime) => {}
        other => other?,
    }
    let share = if accuracy.is_some() { 1.0 - EXACT_SHARE } else { 0.0 };
    let kept = bench.lab.seconds_left() * share + widen::reserved_seconds(bench, profile);
    let mut found = bench.keeping(kept, |bench| exact(bench, findings, profile, &offered))?;
    match sequential::discount_drift(bench, &mut findings.outcomes, &offered, &mut found) {
        Err(Error::OutOfTime | Error::Interrupted) => {}
        other => other?,
    }
    size::leave_out_the_bulky(bench, &mut findings.outcomes, &mut found);
    match company::take_in_spares(bench, &mut found) {
        Err(Error::OutOfTime | Error::Interrupted) => {}
        other => other?,
    }
    found.plain = found.greedy.iter().map(|pick| pick.plainer.as_deref().unwrap_or(pick).clone()).collect();
    if accuracy.is_none() && !bench.options.pragmas_only && !rounds::reaches_target(bench, &found.greedy) {
        widen::widen(bench, findings, profile, &mut found)?;
    }
    let approximate =
        |accuracy| approximate::approximate(bench, findings, profile, accuracy, &found.greedy, overtime);
    let approximate = match accuracy.map(approximate) {
        None | Some(Err(Error::Interrupted)) => None,
        Some(changes) => changes?,
    };
    findings.effort.search_seconds = start.elapsed().as_secs_f64();
    Ok((found, approximate))
}

fn exact(
    bench: &mut Bench,
    findings: &mut Findings,
    profile: &Profile,
    offered: &[Transformation],
) -> Result<Found, Error> {
    let mut found = rounds::search_in_rounds(bench, findings, offered)?;
    if findings.effort.converged && !rounds::reaches_target(bench, &found.greedy) {
        neighbours::join_neighbours(bench, findings, profile, offered, &mut found)?;
    }
    Ok(found)
}
