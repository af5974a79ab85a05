//! Intervals for integer variables that are assigned once, and for statics that are only ever assigned.

use super::Whole;
use crate::ir::{BinaryOp, Callee, Expr, ExprKind, FuncId, Storage, Type, UnaryOp, VarId};
use rustc_hash::FxHashSet;

/// How many variables deep an evaluation follows definitions before it gives up.
const DEPTH_LIMIT: u32 = 48;

#[derive(Clone, Copy)]
pub struct Range {
    low: i128,
    high: i128,
    needs_closed_world: bool,
    /// It follows from a static that the program sets as it runs.
    is_a_setting: bool,
}

impl Range {
    fn new((low, high): (i128, i128)) -> Self {
        Self { low, high, needs_closed_world: false, is_a_setting: false }
    }

    fn join(self, other: Self) -> Self {
        let needs_closed_world = self.needs_closed_world || other.needs_closed_world;
        let is_a_setting = self.is_a_setting || other.is_a_setting;
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            needs_closed_world,
            is_a_setting,
        }
    }

    /// After conversion to an integer type, which may wrap.
    fn converted(range: Option<Self>, ty: Type) -> Option<Self> {
        let (low, high) = ty.limits()?;
        range.filter(|range| low <= range.low && range.high <= high).or(Some(Self::new((low, high))))
    }
}

impl Whole<'_> {
    /// An interval, narrower than its type, that holds every value of a variable that is assigned once.
    pub fn range(&self, variable: VarId) -> Option<(i128, i128)> {
        self.range_with_settings(variable)
            .filter(|_| self.ranges[variable.0 as usize].is_some_and(|it| !it.is_a_setting))
    }

    /// Users change such settings, so no test of a dependence is left out for their values.
    pub fn range_with_settings(&self, variable: VarId) -> Option<(i128, i128)> {
        self.ranges[variable.0 as usize].map(|range| (range.low, range.high))
    }

    /// The range rests on knowing the whole program.
    pub fn range_needs_closed_world(&self, variable: VarId) -> bool {
        self.ranges[variable.0 as usize].is_some_and(|range| range.needs_closed_world)
    }
}

pub fn compute(whole: &Whole) -> Vec<Option<Range>> {
    let program = whole.program;
    let mut sites = vec![Vec::new(); program.functions.len()];
    let mut pointed_at = FxHashSet::default();
    program.each_expr(&mut |_, expr| match &expr.kind {
        ExprKind::Function(Callee::Defined(function)) => _ = pointed_at.insert(*function),
        ExprKind::Call { callee, arguments } => {
            let targets = match callee {
                Callee::Defined(function) => vec![*function],
                Callee::Virtual { overriders, .. } => overriders.clone(),
                Callee::Pointer(pointer) => whole.pointers.functions(&whole.pointers.of(pointer)).0,
                Callee::External { .. } => Vec::new(),
            };
            targets.iter().for_each(|target| sites[target.0 as usize].push(arguments.as_slice()));
        }
        _ => {}
    });
    let count = program.variables.len();
    let mut evaluator = Evaluator {
        whole,
        sites: &sites,
        pointed_at,
        ranges: vec![None; count],
        started: vec![false; count],
        depth: 0,
    };
    // Callers first, so that long chains of calls stay within the depth limit.
    for &function in whole.calls.components.iter().rev().flatten() {
        program[function].parameters.iter().for_each(|&parameter| _ = evaluator.variable(parameter));
    }
    program.variable_ids().for_each(|variable| _ = evaluator.variable(variable));
    evaluator.ranges
}

struct Evaluator<'a, 'p> {
    whole: &'a Whole<'p>,
    /// The arguments of every call to each function.
    sites: &'a [Vec<&'p [Expr]>],
    pointed_at: FxHashSet<FuncId>,
    ranges: Vec<Option<Range>>,
    /// A variable that is met again while it is evaluated has no range there.
    started: Vec<bool>,
    depth: u32,
}

impl Evaluator<'_, '_> {
    fn variable(&mut self, id: VarId) -> Option<Range> {
        let index = id.0 as usize;
        let ty = self.whole.program[id].ty;
        let limits = ty.limits()?;
        if self.depth < DEPTH_LIMIT && !std::mem::replace(&mut self.started[index], true) {
            self.depth += 1;
            let range = Range::converted(self.assigned(id), ty);
            self.ranges[index] = range.filter(|range| (range.low, range.high) != limits);
            self.depth -= 1;
        }
        self.ranges[index]
    }

    fn assigned(&mut self, id: VarId) -> Option<Range> {
        let whole = self.whole;
        let variable = &whole.program[id];
        if !whole.only_named_writes(id) {
            return None;
        }
        match variable.storage {
            Storage::Local(_) => self.expr(whole.only_value(id)?),
            Storage::Parameter(function) if whole.usage[id].writes.is_empty() => self.passed(function, id),
            Storage::Static | Storage::Global if variable.defined && whole.is_only_initialized(id) => {
                let zero = Range::new((0, 0));
                let mut range = match whole.only_value(id) {
                    Some(value) if matches!(value.kind, ExprKind::Int(_)) => self.expr(value)?,
                    // It is zero until its initialiser runs.
                    Some(value) => self.expr(value)?.join(zero),
                    None if variable.initializer.is_empty() => zero,
                    None => return None,
                };
                range.needs_closed_world |= variable.storage == Storage::Global && !variable.constant;
                Some(range)
            }
            Storage::Static | Storage::Global if variable.defined => {
                let needs_closed_world = variable.storage == Storage::Global;
                let zero = Range { needs_closed_world, is_a_setting: true, ..Range::new((0, 0)) };
                whole.usage[id].writes.iter().try_fold(zero, |all, write| match &write.kind {
                    ExprKind::Assign { target, value } if target.as_variable() == Some(id) => {
                        Some(all.join(self.expr(value)?))
                    }
                    _ => None,
                })
            }
            _ => None,
        }
    }

    fn passed(&mut self, id: FuncId, parameter: VarId) -> Option<Range> {
        let function = &self.whole.program[id];
        if self.whole.pointers.has_unknown_callers(id) {
            return None;
        }
        let position = function.parameters.iter().position(|&candidate| candidate == parameter)?;
        let mut joined: Option<Range> = None;
        for arguments in &self.sites[id.0 as usize] {
            let argument = arguments.get(position)?;
            // A recursive call that passes the parameter on adds no value.
            if !matches!(&argument.kind, ExprKind::Load(place) if place.as_variable() == Some(parameter)) {
                let range = self.expr(argument)?;
                joined = Some(joined.map_or(range, |joined| joined.join(range)));
            }
        }
        let mut range = joined?;
        range.needs_closed_world |=
            function.external_linkage || (self.whole.closed && self.pointed_at.contains(&id));
        Some(range)
    }

    /// `None` only for a value that is no integer of up to 64 bits.
    fn expr(&mut self, expr: &Expr) -> Option<Range> {
        expr.ty.limits()?;
        Range::converted(self.exact(expr), expr.ty)
    }

    fn exact(&mut self, expr: &Expr) -> Option<Range> {
        match &expr.kind {
            &ExprKind::Int(value) => Some(Range::new((value, value))),
            ExprKind::Load(place) => self.variable(place.as_variable()?),
            ExprKind::Cast(inner) | ExprKind::Sequence(_, inner) => self.expr(inner),
            ExprKind::Conditional(_, then, otherwise) => Some(self.expr(then)?.join(self.expr(otherwise)?)),
            ExprKind::Unary(UnaryOp::Negate, inner) => {
                self.expr(inner).map(|range| Range { low: -range.high, high: -range.low, ..range })
            }
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Logical(..) => Some(Range::new((0, 1))),
            ExprKind::Binary(op, ..) if op.is_comparison() => Some(Range::new((0, 1))),
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                let (low, high) = arithmetic(*op, left, right)?;
                Some(Range { low, high, ..left.join(right) })
            }
            _ => None,
        }
    }
}

fn arithmetic(op: BinaryOp, left: Range, right: Range) -> Option<(i128, i128)> {
    // Each of these operations is monotone in either operand, so its extremes are at the corners.
    let corners = |apply: fn(i128, i128) -> Option<i128>| {
        let [a, b] = [left.low, left.high].map(|x| Some([apply(x, right.low)?, apply(x, right.high)?]));
        let values = [a?, b?].concat();
        Some((*values.iter().min()?, *values.iter().max()?))
    };
    let shifts = left.low >= 0 && right.low >= 0 && right.high < 32;
    match op {
        BinaryOp::Add => corners(i128::checked_add),
        BinaryOp::Sub => corners(i128::checked_sub),
        BinaryOp::Mul => corners(i128::checked_mul),
        BinaryOp::Div if right.low > 0 => corners(i128::checked_div),
        BinaryOp::Shl if shifts => corners(|value, by| Some(value << by)),
        BinaryOp::Shr if shifts => corners(|value, by| Some(value >> by)),
        BinaryOp::Rem if right.low > 0 => {
            Some((left.low.clamp(1 - right.high, 0), left.high.clamp(0, right.high - 1)))
        }
        BinaryOp::BitAnd if right.low >= 0 => Some((0, right.high)),
        _ => None,
    }
}
