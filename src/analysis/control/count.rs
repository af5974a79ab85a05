//! Whether OpenMP counts an integer loop as C runs it.
//!
//! GCC converts the bound to the index's type, and computes `(bound - start + step - 1) / step` in that type,
//! for a signed one without asking first whether the loop runs at all.

use super::known::{Known, holds};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Interval, Poly};
use crate::facts::{Expression, Operation, Schedules};
use crate::ir::{BinaryOp, Type};

/// With steps up to this, a 64-bit index needs 2^51 iterations to cross its range, which no run lives to see.
const SMALL_STEP: i128 = 1 << 12;
const HUGE_STEP: i128 = 1 << 32;
/// Just below 2^63, and exact as a `double`.
const FAR: i128 = 9_000_000_000_000_000_000;
const WELL_SHORT_OF_FAR: i128 = 8_000_000_000_000_000_000;

pub struct Range {
    pub index: Type,
    /// The type that the test compares in.
    pub compared: Type,
    /// Stepping past the end of the index's type is defined.
    pub wraps: bool,
    /// The step is added in another type.
    pub is_converted: bool,
    pub op: BinaryOp,
    pub rises: bool,
    /// As in `index + lead < bound`.
    pub lead: i128,
    pub start: Poly,
    /// `None` where the trace does not tell.
    pub bound: Option<Poly>,
    /// Towards the bound.
    pub step: Poly,
}

/// What could not be ruled out.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Doubts {
    /// OpenMP might run a loop that C does not enter.
    pub may_be_entered: bool,
    pub wrong_way: bool,
    pub negative_start: bool,
    pub negative_end: bool,
    pub backward_step: bool,
    pub long_distance: bool,
    pub last_step_wraps: bool,
    /// libgomp multiplies the step by the chunk.
    pub huge_step: bool,
    pub schedules: Schedules,
}

/// The header's parts as operands that can be evaluated before the loop.
pub struct Operands {
    pub start: Expression,
    pub bound: Expression,
    pub amount: Expression,
    /// The index moves towards the bound by minus the amount.
    pub negated: bool,
}

impl Doubts {
    pub fn need_a_guard(self) -> bool {
        Self { may_be_entered: false, schedules: Schedules::Any, ..self } != Self::default()
    }
}

impl Range {
    /// With no more knowledge than it takes, so that the result rests on as little as it can.
    pub fn doubts(&self, region: &LoopRegion) -> Result<Doubts, &'static str> {
        let by_types = self.judge(region, &Known::nothing(region))?;
        if by_types == Doubts::default() {
            return Ok(by_types);
        }
        let by_tests = self.judge(region, &Known::at_the_loop(region, false))?;
        if by_tests == Doubts::default() || !region.whole.closed {
            return Ok(by_tests);
        }
        let by_callers = self.judge(region, &Known::at_the_loop(region, true))?;
        // A further schedule is not worth a proof that a new caller would undo.
        let by_callers = Doubts { schedules: by_tests.schedules, ..by_callers };
        region.used_closed_world.set(region.used_closed_world.get() || by_callers != by_tests);
        Ok(by_callers)
    }

    /// Mirrors a falling loop, so that every index rises.
    fn forward(&self, (low, high): Interval) -> Interval {
        if self.rises { (low, high) } else { (-high, -low) }
    }

    fn judge(&self, region: &LoopRegion, known: &Known) -> Result<Doubts, &'static str> {
        const NO_INTEGER: &str = "its bound is wider than 64 bits";
        let (limits, compared) = self.index.limits().zip(self.compared.limits()).ok_or(NO_INTEGER)?;
        let within = |poly: &Poly, (low, high): Interval| {
            let (least, most) = known.interval(poly);
            (least.max(low), most.min(high))
        };
        let (keeps_order, is_wide) = (holds(compared, limits), self.index.size() == Some(8));
        let written_start = within(&self.start, limits);
        let written_bound = self.bound.as_ref().map_or(compared, |bound| within(bound, compared));
        let past = i128::from(matches!(self.op, BinaryOp::Le | BinaryOp::Ge)) - self.lead;
        let [(first, last), start, bound] = [limits, written_start, written_bound].map(|it| self.forward(it));
        let (bound, step) = ((bound.0 + past, bound.1 + past), known.interval(&self.step));
        let mut distance = (bound.0 - start.1, bound.1 - start.0);
        if let Some(poly) = &self.bound {
            let (least, most) = self.forward(known.interval(&(poly - &self.start)));
            distance = (distance.0.max(least + past), distance.1.min(most + past));
        }
        let fixed_step = self.step.as_constant().filter(|&step| step > 0);
        let is_slow = is_wide && step.1 <= SMALL_STEP;
        let changes_sign = !keeps_order && written_start.0 < 0;

        // By a power of two, an index that wraps meets the same values again and never ends.
        let ends_in_range =
            !self.wraps || keeps_order && (is_slow || fixed_step.is_some_and(|step| step.count_ones() == 1));
        let last_step_wraps = !ends_in_range && bound.1 + step.1 - 1 > last;
        let least_start = if !keeps_order && self.rises { start.0.max(0) } else { start.0 };
        let mut longest = distance.1.min(last - least_start);
        if let Some(step) = fixed_step {
            let most_trips = most_trips(region).unwrap_or(i128::MAX / step);
            let aligned = if start.0 == start.1 { (last - start.0) / step * step } else { longest };
            longest = longest.min(aligned).min(most_trips * step);
        }
        if distance.0 + step.0 - 1 > limits.1 && !changes_sign {
            return Err("the distance from its start to its bound overflows the index's type");
        }
        if self.op != BinaryOp::Ne && (bound.1 <= first || bound.0 > last) {
            return Err("its test has the same outcome for every value of the index");
        }
        // Clang takes such a loop for empty.
        let is_a_natural_index = (0..=limits.1).contains(&written_bound.1);
        if self.op == BinaryOp::Ne && !self.rises && !keeps_order && !is_a_natural_index {
            return Err("its signed index may fall below zero to meet an unsigned bound");
        }
        if step.0 > HUGE_STEP {
            return Err("its step is too large for the OpenMP runtimes");
        }
        let schedules = match self.index {
            Type::Int { bits: 64, .. } => Schedules::Any,
            Type::Int { bits, signed } if bits < 32 || !signed && !self.rises => Schedules::Blocks,
            _ if longest < 1 << 30 => Schedules::Any,
            _ if longest < 1 << 31 => Schedules::NoRoundRobin,
            _ => Schedules::BlocksOrDynamic,
        };
        // Clang then takes a negative index for unsigned.
        let lowest = if self.rises { written_start.0 } else { written_bound.0 };
        let needs_equality = self.op == BinaryOp::Ne;
        let wrong_way =
            self.wraps && (needs_equality && distance.0 < 0 || self.lead > 0 && start.1 + self.lead > last);
        if wrong_way && needs_equality && distance.1 <= 0 {
            return Err("its index wraps around on its way to its bound");
        }
        let least_total = if fixed_step == Some(1) { limits.0 } else { -limits.1 };
        let underflows = limits.0 < 0 && !needs_equality && distance.0 + step.0 - 1 < least_total;
        let bound_changes = !needs_equality && bound.0 - past < first || !keeps_order && !self.rises;
        // GCC counts in `long` when the high end is a constant, and a huge low end is then negative.
        let (high_end, low_end) = if self.rises {
            (self.bound.as_ref(), written_start)
        } else {
            (Some(&self.start), written_bound)
        };
        let turns_negative =
            low_end.1 > i64::MAX.into() && high_end.is_some_and(|it| it.as_constant().is_some());
        Ok(Doubts {
            // OpenMP divides by the step even when the test fails at once.
            may_be_entered: underflows
                || bound_changes
                || turns_negative
                || changes_sign
                || step.0 <= 0
                || self.lead > 0,
            wrong_way,
            negative_start: changes_sign && (needs_equality || self.wraps || !self.rises),
            negative_end: self.is_converted && limits.0 < 0 && self.index.size() >= Some(4) && lowest < 0,
            backward_step: (self.wraps || !keeps_order) && step.0 <= 0,
            long_distance: longest + step.1 - 1 > limits.1
                && !is_slow
                && !(last_step_wraps && start.0 >= 0 && self.rises),
            last_step_wraps,
            huge_step: step.1 > HUGE_STEP,
            schedules,
        })
    }

    /// The tests that settle the doubts, for a loop that runs at least once.
    pub fn tests(&self, doubts: Doubts, operands: &Operands) -> Vec<Expression> {
        use BinaryOp::{Add, Ge, Gt, Le, Lt, Sub};
        use Expression::{Int, Real};
        let Operands { start, bound, amount, negated } = operands;
        let test = |left: &Expression, op, right| left.clone().binary(op, right);
        let real = |value: &Expression| value.clone().cast(Type::DOUBLE);
        let most = self.index.limits().map_or(FAR, |limits| limits.1.min(FAR));
        let number = |value: i128| if value > 1 << 53 { Real(WELL_SHORT_OF_FAR) } else { Int(value) };
        let and_a_step = |value: Expression| match self.step.as_constant() {
            Some(step) => value.binary(Le, number(most - step)),
            None => value.binary(if *negated { Sub } else { Add }, amount.clone()).binary(Le, number(most)),
        };
        let (near, far) = if self.rises { (start, bound) } else { (bound, start) };
        let distance = if *near == Int(0) { real(far) } else { real(far).binary(Sub, near.clone()) };
        let end = if self.rises { real(bound) } else { real(bound).apply(Operation::Negate) };
        let modest =
            if *negated { test(amount, Ge, Int(-HUGE_STEP)) } else { test(amount, Le, Int(HUGE_STEP)) };
        let tests = [
            (doubts.negative_start, test(start, Ge, Int(0))),
            (doubts.negative_end, test(near, Ge, Int(0))),
            (doubts.huge_step, modest),
            (doubts.wrong_way, test(near, Lt, far.clone())),
            (doubts.backward_step, test(amount, if *negated { Lt } else { Gt }, Int(0))),
            (doubts.long_distance, and_a_step(distance)),
            (doubts.last_step_wraps, and_a_step(end)),
        ];
        tests.into_iter().filter_map(|(needed, test)| needed.then_some(test)).collect()
    }
}

/// From an array of known size that every iteration steps through.
fn most_trips(region: &LoopRegion) -> Option<i128> {
    let sure =
        region.trace.accesses.iter().filter(|it| it.sure && it.counters.len() == 1 && it.is_unconditional());
    sure.filter_map(|access| {
        let size = region.program[region.trace.variable(access.location.base)?].ty.size()?;
        let (rate, rest) = access.location.offset.factor(region.run.counter);
        let rate = rate.as_constant().filter(|&rate| rate != 0 && !region.varies(&rest))?;
        Some(i128::from(size) / rate.abs() + 1)
    })
    .min()
}
