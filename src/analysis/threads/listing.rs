//! A loop's reductions and weaker suspects, named and scored for the report.

use super::reduction::{Failure, Kind, Scores};
use super::roles::Roles;
use crate::analysis::region::LoopRegion;
use crate::facts::{Operator, Reduction, ScoreTerm, Suspect};
use crate::ir::VarId;
use itertools::Itertools;

fn total(terms: &[ScoreTerm]) -> i32 {
    terms.iter().map(|term| term.points).sum()
}

pub fn list(region: &LoopRegion, roles: &Roles, index: Option<VarId>) -> (Vec<Reduction>, Vec<Suspect>) {
    let scores = Scores::of(region);
    let mut reductions = Vec::new();
    for proven in &roles.reductions.proven {
        for (position, accumulator) in proven.accumulators().enumerate() {
            let operator = match proven.kind {
                Kind::Folded(operator) => operator.symbol(),
                Kind::Flag(0) => "&&",
                Kind::Flag(_) => "||",
                Kind::Winner { operator, by_index: false, .. } if position == 0 => operator.symbol(),
                Kind::Winner { operator: Operator::Min(_), .. } => "argmin",
                Kind::Winner { .. } => "argmax",
            };
            let variable = region.accumulator_name(accumulator);
            let terms = scores.terms(&variable);
            let is_arithmetic = matches!(proven.kind, Kind::Folded(Operator::Sum | Operator::Product));
            let reorders = is_arithmetic && proven.rounds;
            reductions.push(Reduction { variable, operator, score: total(&terms), terms, reorders });
        }
    }
    let reductions: Vec<Reduction> = reductions
        .into_iter()
        .unique_by(|reduction| (reduction.variable.clone(), reduction.operator))
        .collect();

    let is_induction = |base| region.run.inductions.iter().any(|induction| induction.base == base);
    let carried = roles
        .reductions
        .failed
        .iter()
        .filter(|(accumulator, _)| !is_induction(region.trace[accumulator.model].location.base));
    let carried = carried.filter_map(|(accumulator, failure)| match failure {
        Failure::Scan => Some((region.accumulator_name(accumulator), "scan")),
        Failure::Recurrence => Some((region.accumulator_name(accumulator), "recurrence")),
        Failure::Other => None,
    });
    let likely = scores
        .0
        .iter()
        .filter(|(_, terms)| total(terms) >= Scores::THRESHOLD)
        .map(|(name, _)| (name.clone(), "suspect"));
    let is_new = |name: &String| {
        !reductions.iter().any(|proven| proven.variable == *name)
            && index.is_none_or(|index| region.program[index].name != *name)
    };
    let suspects =
        carried.chain(likely).filter(|(name, _)| is_new(name)).unique_by(|(name, _)| name.clone()).map(
            |(variable, kind)| {
                let terms = scores.terms(&variable);
                Suspect { variable, kind, score: total(&terms), terms }
            },
        );
    let suspects = suspects.sorted_by_key(|suspect| -suspect.score).collect();
    (reductions, suspects)
}
