//! Works out how each proven reduction can be written for OpenMP.

mod arrays;
mod winners;

use super::reduction::{Accumulator, Kind, Proven};
use super::sharing::STACK_ALLOWANCE;
use crate::analysis::control::Counting;
use crate::analysis::dependence::{Clause, Evaluation, Expander};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomKind, Poly};
use crate::facts::*;
use crate::ir::{Class, ExprKind, Quote, TOTAL, Type, VarId};
use itertools::Itertools;

type Why = &'static str;

const IN_A_CALLEE: Why = "a function that the loop calls updates it where a private copy cannot reach";

const NAN_WINS: Why = "a NaN would win its comparison, and only the original order says what follows";
const MAY_FAULT: Why =
    "its value decides that some code is skipped, which threads would run and which may fault";

fn may_trap(region: &LoopRegion, ty: Type) -> bool {
    let Type::Int { bits, signed } = ty else { return false };
    region.program.units.iter().any(|unit| unit.unsigned_traps || unit.signed_traps && signed && bits >= 32)
}

/// A thread compares with a start of its own, and computes what the original skips. Either may raise an exception.
fn check_real_traps(region: &LoopRegion, proven: &Proven) -> Result<(), Why> {
    let may_trap =
        region.whole.used_thread_state().iter().any(|(state, _)| *state == ThreadState::FloatingPointMode);
    let only_combines = matches!(proven.kind, Kind::Flag(_) | Kind::Folded(Operator::Sum));
    if may_trap && !only_combines && region.trace.terms.iter().any(|term| term.ty.uses_reals()) {
        return Err(
            "threads would do floating-point work that the original does not, in a mode that may trap",
        );
    }
    Ok(())
}

/// What makes a fold give more than another rounding when it is done in parts.
fn check_order(region: &LoopRegion, proven: &Proven) -> Result<(), Why> {
    let ty = region.trace[proven.accumulator.model].location.ty;
    let is_half_finite = region.program[region.program[region.function].unit].is_half_finite;
    check_real_traps(region, proven)?;
    match proven.kind {
        _ if !proven.risks.is_empty() => Err(MAY_FAULT),
        Kind::Folded(Operator::Product) if ty.is_floating() => {
            Err("a part of the product may overflow or underflow where the whole does not")
        }
        Kind::Folded(Operator::Sum | Operator::Product) if may_trap(region, ty) => {
            Err("a part of it may overflow where the whole does not, and this build checks for overflow")
        }
        _ if proven.rounds && matches!(ty, Type::Int { bits: ..64, .. }) => {
            Err("a part of it may leave the range of its type on the way back from a real")
        }
        Kind::Folded(operator) if ty.is_floating() && operator.extreme().is_some() && is_half_finite => Err(
            "a thread's part would start from a NaN or an infinity, and this build rules out just one of them",
        ),
        _ if proven.hides_nan => Err(NAN_WINS),
        _ if proven.has_ties && proven.narrows => {
            Err("it rounds its candidates, so their order may decide the sign of a zero")
        }
        _ => Ok(()),
    }
}

pub struct Accumulating<'a, 'p> {
    pub region: &'a LoopRegion<'p>,
    pub counting: &'a Counting,
    /// Collects what must hold before a stand-in may be loaded and stored.
    pub expander: &'a Expander<'a, 'p>,
    /// Further conditions for the guard.
    pub needs: Vec<Clause>,
}

impl<'p> Accumulating<'_, 'p> {
    fn accesses<'b>(&'b self, accumulator: &'b Accumulator) -> impl Iterator<Item = &'b Access<'p>> + Clone {
        accumulator.accesses.iter().map(|&id| &self.region.trace[id])
    }

    fn can_copy(&self, variable: VarId) -> bool {
        let (region, declared) = (self.region, &self.region.program[variable]);
        let is_the_total = region.source.is_an_expression()
            && declared.hidden
            && declared.name == TOTAL
            && region.source.span.contains(declared.span);
        is_the_total && !region.trace.bypassed.contains(&variable)
            || region.can_copy(variable, self.counting.header.hoisted.is_some())
    }

    pub fn fold(&mut self, proven: &Proven) -> Result<Fold, Why> {
        let accumulator = &proven.accumulator;
        check_order(self.region, proven)?;
        match proven.kind {
            Kind::Flag(value) => Ok(Fold::Flag(self.untouched_target(accumulator)?, value)),
            Kind::Folded(operator) if accumulator.is_array => {
                self.array(accumulator, operator).map(Fold::Array)
            }
            Kind::Folded(operator) if operator.takes_nan() => {
                let writes = accumulator.accesses.iter().copied().filter(|&id| self.region.trace[id].write);
                Ok(Fold::Ordered(
                    self.target(accumulator)?,
                    operator,
                    self.assignments(&writes.collect_vec())?,
                ))
            }
            Kind::Folded(operator) if proven.has_ties => {
                Ok(Fold::Ordered(self.target(accumulator)?, operator, Vec::new()))
            }
            Kind::Folded(operator) => {
                let mut target = self.untouched_target(accumulator)?;
                let needs_its_value = operator.extreme().is_some()
                    || matches!(operator, Operator::All | Operator::Any)
                    || matches!(target.ty, Type::Complex { .. });
                if needs_its_value || self.is_surely_written(accumulator) {
                    target = self.target(accumulator)?;
                }
                if matches!(operator, Operator::All | Operator::Any) {
                    self.keep_truth_value(accumulator)?;
                }
                let is_enumeration = !target.built_in
                    && target.ty.is_integer()
                    && self.region.is_cpp()
                    && (target.stand_in.is_none()
                        || operator.extreme().is_none()
                            && self.accesses(accumulator).any(|access| {
                                matches!(&access.expr.kind, ExprKind::Field(_, it) if it.class == Class::Enumeration)
                            }));
                if is_enumeration || matches!(target.ty, Type::Pointer | Type::Int { bits: 65.., .. }) {
                    Err("OpenMP cannot combine its type")
                } else {
                    Ok(Fold::Scalar(target, operator))
                }
            }
            Kind::Winner { .. } => Err("it is stored with others"),
        }
    }

    /// Combining with `&&` turns 5 into 1, which a loop that skips its update would not.
    fn keep_truth_value(&mut self, accumulator: &Accumulator) -> Result<(), Why> {
        let (region, model) = (self.region, &self.region.trace[accumulator.model]);
        let always = self.accesses(accumulator).any(|access| {
            let stores_a_truth = access.write && region.atoms.is_truth(&region.trace[access.value].poly);
            stores_a_truth && access.counters.len() == 1 && access.is_unconditional()
        });
        if model.location.ty != Type::Bool && !always {
            let first = region.atoms.poly(
                AtomKind::Load { base: model.location.base, offset: model.location.offset.clone() },
                model.location.ty,
            );
            self.expander.can_read(&first).then_some(()).ok_or("it might not hold 0 or 1")?;
            self.needs.extend([vec![first.clone()], vec![&Poly::from(1) - &first]]);
        }
        Ok(())
    }

    fn is_surely_written(&self, accumulator: &Accumulator) -> bool {
        let variable = self.region.trace.variable(self.region.trace[accumulator.model].location.base);
        let is_certain =
            |access: &Access| access.write && access.counters.len() == 1 && access.is_unconditional();
        let is_fixed = self.region.trace[accumulator.model].location.offset.as_constant().is_some();
        variable.is_some() && is_fixed || self.accesses(accumulator).any(is_certain)
    }

    /// A target that is loaded before the loop.
    fn target(&self, accumulator: &Accumulator) -> Result<Target, Why> {
        let model = &self.region.trace[accumulator.model];
        let mut target = self.untouched_target(accumulator)?;
        if let Some(stand_in) = &mut target.stand_in {
            let unconditional = || self.accesses(accumulator).filter(|access| access.is_unconditional());
            let certain = unconditional().any(|access| access.counters.len() == 1);
            let evaluation = Evaluation {
                certain,
                only_under: unconditional().next().map(|access| access.guards.clone()),
                is_member: matches!(model.expr.kind, ExprKind::Field(..)),
            };
            self.expander
                .make_safe(model.location.base, &model.location.offset, &evaluation)
                .ok_or("it may not exist when no iteration updates it")?;
            stand_in.reach = if self.is_surely_written(accumulator) { Reach::Write } else { Reach::Read };
        }
        Ok(target)
    }

    /// A plain variable, or a place that a local can stand in for.
    fn untouched_target(&self, accumulator: &Accumulator) -> Result<Target, Why> {
        let (region, model) = (self.region, &self.region.trace[accumulator.model]);
        let ty = model.location.ty;
        if let Some(variable) = region
            .trace
            .variable(model.location.base)
            .filter(|&variable| region.program[variable].ty == ty && self.can_copy(variable))
        {
            return Ok(self.plain_target(variable));
        }
        if !self
            .accesses(accumulator)
            .all(|access| access.call.is_none() && access.expr.is_place() && access.location.ty == ty)
        {
            return Err(IN_A_CALLEE);
        }
        if !self
            .accesses(accumulator)
            .all(|access| access.expr.verbatim && region.source.body.span.contains(access.expr.span))
        {
            return Err("a macro or a library's code hides it");
        }
        // No clause can name what a lambda captures.
        let captured = model
            .expr
            .as_variable()
            .filter(|&it| region.program[it].owner().is_some_and(|it| it != region.function));
        let place = self
            .accesses(accumulator)
            .find_map(|access| self.region.quote_outside(access.expr, captured.as_slice()))
            .ok_or("it has no name outside the loop")?;
        let places = self
            .accesses(accumulator)
            .map(|access| access.expr.span)
            .sorted()
            .dedup()
            .map(|span| span.range());
        Ok(Target {
            place,
            ty,
            built_in: ty.is_floating() && !matches!(ty, Type::Complex { .. }),
            stand_in: Some(StandIn { places: places.collect(), reach: Reach::Nothing }),
        })
    }

    fn plain_target(&self, variable: VarId) -> Target {
        let declared = &self.region.program[variable];
        let built_in = declared.class == Class::Number;
        Target { place: Quote::name(&declared.name), ty: declared.ty, built_in, stand_in: None }
    }

    /// A struct variable that is nothing but accumulators, however the loop reaches them.
    pub fn record(&self, variable: VarId, members: &[&Proven]) -> Option<Fold> {
        let (region, declared) = (self.region, &self.region.program[variable]);
        let covered: Vec<AccessId> =
            members.iter().flat_map(|member| member.accumulator.accesses.clone()).collect();
        let mut all =
            region.shared_accesses().filter(|&id| region.variable_of(&region.trace[id]) == Some(variable));
        let member = |proven: &&Proven| {
            let Kind::Folded(operator) = proven.kind else { return None };
            let model = &region.trace[proven.accumulator.model];
            let path = region.trace[model.address]
                .pointer
                .as_ref()?
                .members
                .as_deref()
                .filter(|path| !path.is_empty())?;
            let simple = !proven.accumulator.is_array
                && !matches!(operator, Operator::All | Operator::Any)
                && !operator.takes_nan()
                && check_order(region, proven).is_ok();
            simple.then(|| (path.to_owned(), model.location.ty, operator))
        };
        let members: Vec<_> = members.iter().map(member).collect::<Option<_>>()?;
        // A whole struct that is stored must have nothing in it but the accumulators.
        let stored_whole =
            covered.iter().any(|&id| region.trace[id].write && !region.trace[id].location.ty.is_scalar());
        let filled = members.iter().map(|(_, ty, _)| ty.size()).sum::<Option<u64>>() == declared.ty.size();
        let plain = matches!(
            declared.ty,
            Type::Aggregate { size: Some(..=STACK_ALLOWANCE), holds_pointers: false, .. }
        );
        (plain
            && declared.plain_copies
            && self.can_copy(variable)
            && all.all(|id| covered.contains(&id))
            && (filled || !stored_whole))
            .then(|| Fold::Record {
                name: declared.name.clone(),
                trivial: declared.trivial && !region.is_cpp(),
                members,
            })
    }
}
