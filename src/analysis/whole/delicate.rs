//! The real values whose last bits may decide something, so that no edit may round them in another way.

use super::mentions::{listed, outside_name};
use super::steering::targets_of;
use super::usage::named_variable;
use super::{Library, Targets, Whole, key};
use crate::ir::{Barrier, BinaryOp, Callee, Expr, ExprKind, FuncId, Node, Stmt, StmtKind, Type, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

const STEPS: &str =
    "floor ceil trunc round lround llround rint lrint llrint nearbyint fmod remainder remquo modf frexp
    ilogb logb nextafter signbit copysign";
/// Their first argument must not be negative.
const OF_MAGNITUDES: &str = "sqrt log log2 log10 pow";
const WITH_A_DOMAIN: &str = "asin acos acosh atanh log1p atan2";
const NEVER_NEGATIVE: &str = "fabs abs exp exp2 cosh sqrt hypot norm";
/// Variables that are followed to see that a value has no sign.
const DEEPEST_SIGN: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// A comparison, a divisor or a function's domain. These meet every rounded sum of any program sooner or later, so
    /// memory is followed only within a function.
    Nearby,
    /// A test for equality, or a step to a whole number.
    Anywhere,
}

pub struct Delicate<'w, 'p> {
    whole: &'w Whole<'p>,
    values: FxHashMap<usize, Need>,
    variables: FxHashMap<VarId, Need>,
    results: FxHashMap<FuncId, Need>,
    /// With the function whose stores count, or `None` for all.
    memory: FxHashSet<(Option<FuncId>, Targets)>,
    /// What each variable is given, or `None` for a change other than an assignment or a sum.
    given: FxHashMap<VarId, Vec<Option<&'p Expr>>>,
    has_grown: bool,
}

fn calls(call: &Expr, names: &str) -> bool {
    outside_name(call).is_some_and(|name| {
        listed(names, name) || name.strip_suffix(['f', 'l']).is_some_and(|stem| listed(names, stem))
    })
}

fn is_same_text(a: &Expr, b: &Expr, whole: &Whole) -> bool {
    let quote = |it| whole.program.quote(it);
    a.loaded_variable().is_some_and(|it| Some(it) == b.loaded_variable())
        || quote(a).is_some_and(|it| Some(it) == quote(b))
}

impl<'w, 'p> Delicate<'w, 'p> {
    pub fn of(whole: &'w Whole<'p>) -> Self {
        let mut given: FxHashMap<VarId, Vec<_>> = FxHashMap::default();
        whole.program.each_expr(&mut |_, expr| {
            let (target, value) = match &expr.kind {
                ExprKind::Assign { target, value }
                | ExprKind::Update { op: BinaryOp::Add, target, value, .. } => (target, Some(&**value)),
                ExprKind::Update { target, .. } => (target, None),
                _ => return,
            };
            target.as_variable().into_iter().for_each(|it| given.entry(it).or_default().push(value));
        });
        let (values, variables, results, memory) = Default::default();
        let mut found = Self { whole, values, variables, results, memory, given, has_grown: true };
        while std::mem::take(&mut found.has_grown) {
            for function in whole.program.function_ids() {
                Node::Stmt(&whole.program[function].body).walk(&mut |node| found.visit(function, node));
            }
        }
        found
    }

    pub fn holds(&self, value: &Expr) -> bool {
        self.values.contains_key(&key(value))
    }

    fn visit(&mut self, function: FuncId, node: Node) {
        match node {
            Node::Expr(expr) => {
                self.note_decision(function, expr);
                self.note_flow(function, expr)
            }
            Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), .. }) => self
                .results
                .get(&function)
                .copied()
                .into_iter()
                .for_each(|need| self.add(function, value, need)),
            Node::Stmt(Stmt { kind: StmtKind::If(test, ..), .. }) => {
                self.add_real(function, test, Need::Anywhere)
            }
            Node::Stmt(_) => {}
        }
    }

    fn note_decision(&mut self, function: FuncId, expr: &Expr) {
        match &expr.kind {
            // Only a NaN differs from itself.
            ExprKind::Binary(op, a, b)
                if op.is_comparison() && a.ty.uses_reals() && !is_same_text(a, b, self.whole) =>
            {
                let need =
                    if matches!(op, BinaryOp::Eq | BinaryOp::Ne) { Need::Anywhere } else { Need::Nearby };
                [a, b].into_iter().for_each(|it| self.add(function, it, need))
            }
            ExprKind::Binary(BinaryOp::Div, _, by)
            | ExprKind::Update { op: BinaryOp::Div, value: by, .. }
                if by.ty.uses_reals() =>
            {
                self.add_unless_a_magnitude(function, by)
            }
            ExprKind::Update { value, computed, .. } if computed.uses_reals() && expr.ty.is_integer() => {
                self.add(function, expr, Need::Anywhere);
                self.add(function, value, Need::Anywhere)
            }
            ExprKind::Cast(value) | ExprKind::Unary(_, value) if expr.ty.is_integer() => {
                self.add_real(function, value, Need::Anywhere)
            }
            ExprKind::Logical(_, a, b) => {
                [a, b].into_iter().for_each(|it| self.add_real(function, it, Need::Anywhere))
            }
            ExprKind::Barrier(Barrier::NotUnderstood(_) | Barrier::Assembly, _) => {
                self.add_operands(function, expr, Need::Anywhere)
            }
            ExprKind::Conditional(test, ..) => self.add_real(function, test, Need::Anywhere),
            ExprKind::Call { arguments, .. } if calls(expr, STEPS) => {
                arguments.iter().for_each(|it| self.add_real(function, it, Need::Anywhere))
            }
            ExprKind::Call { arguments, .. } if calls(expr, WITH_A_DOMAIN) => {
                arguments.iter().for_each(|it| self.add_real(function, it, Need::Nearby))
            }
            ExprKind::Call { arguments, .. } if calls(expr, OF_MAGNITUDES) && !is_a_whole_power(expr) => {
                arguments.iter().take(1).for_each(|it| self.add_unless_a_magnitude(function, it))
            }
            _ => {}
        }
    }

    fn note_flow(&mut self, function: FuncId, expr: &Expr) {
        let whole = self.whole;
        match &expr.kind {
            ExprKind::Assign { target, .. } | ExprKind::Update { target, .. }
                if may_hold_reals(target.ty) =>
            {
                let need = self.need_at(function, named_variable(target), &targets_of(whole, target));
                need.into_iter().for_each(|need| self.add(function, expr, need))
            }
            ExprKind::Call { callee, arguments } => match whole.calls.targets(expr) {
                Some(targets) => {
                    let parameters =
                        targets.iter().flat_map(|&it| whole.program[it].parameters.iter().zip(arguments));
                    for (&parameter, argument) in parameters.filter(|(_, it)| may_hold_reals(it.ty)) {
                        let need =
                            self.need_at(function, Some(parameter), &whole.pointers.variable(parameter));
                        need.into_iter().for_each(|need| self.add(function, argument, need));
                    }
                }
                None if matches!(whole.library_call(callee, arguments), Library::Memory(_)) => self
                    .note_copy(
                        function,
                        arguments,
                        matches!(callee, Callee::External { name, .. } if name.contains("::")),
                    ),
                None => {}
            },
            _ => {}
        }
    }

    /// The library may copy any argument, or what it leads to, to where another leads, or into a container.
    fn note_copy(&mut self, function: FuncId, arguments: &[Expr], is_of_cpp: bool) {
        let pointers = &self.whole.pointers;
        let reached = arguments.iter().filter(|it| it.ty == Type::Pointer).map(|it| pointers.of(it));
        let storage = is_of_cpp.then(|| pointers.container_storage());
        let reached: Vec<Targets> = reached.flat_map(|it| [pointers.owned(&it), it]).chain(storage).collect();
        if reached.iter().any(|it| self.need_at(function, None, it) == Some(Need::Anywhere)) {
            reached.into_iter().for_each(|it| self.has_grown |= self.memory.insert((None, it)));
            arguments.iter().for_each(|it| self.add(function, it, Need::Anywhere));
        }
    }

    fn need_at(&self, function: FuncId, variable: Option<VarId>, targets: &Targets) -> Option<Need> {
        let pointers = &self.whole.pointers;
        let named =
            variable.map_or_else(|| pointers.only_variables(targets).unwrap_or_default(), |it| vec![it]);
        let by_name = named.iter().filter_map(|it| self.variables.get(it).copied());
        let is_reachable = variable.is_none_or(|it| !self.whole.is_out_of_reach(it));
        let memory = self.memory.iter().filter(|(within, known)| {
            is_reachable
                && within.is_none_or(|it| it == function)
                && pointers.may_share_object(known, targets)
        });
        by_name.chain(memory.map(|(within, _)| within.map_or(Need::Anywhere, |_| Need::Nearby))).max()
    }

    fn add_real(&mut self, function: FuncId, value: &Expr, need: Need) {
        if value.ty.uses_reals() {
            self.add(function, value, need)
        }
    }

    fn add_unless_a_magnitude(&mut self, function: FuncId, value: &Expr) {
        if !self.is_never_negative(value, DEEPEST_SIGN) {
            self.add(function, value, Need::Nearby)
        }
    }

    fn add(&mut self, function: FuncId, value: &Expr, need: Need) {
        let is_real = may_hold_reals(value.ty)
            || matches!(value.kind, ExprKind::Update { computed, .. } if computed.uses_reals());
        if !is_real || self.values.get(&key(value)) >= Some(&need) {
            return;
        }
        self.values.insert(key(value), need);
        self.has_grown = true;
        match &value.kind {
            ExprKind::Load(place) => self.add_place(function, place, need),
            ExprKind::Assign { value, .. } => self.add(function, value, need),
            ExprKind::Update { target, value, .. } => {
                self.add_place(function, target, need);
                self.add(function, value, need)
            }
            ExprKind::Call { .. } if self.whole.calls.targets(value).is_some() => {
                for &callee in self.whole.calls.targets(value).unwrap_or_default() {
                    raise(self.results.entry(callee).or_insert(need), need);
                }
            }
            _ => self.add_operands(function, value, need),
        }
    }

    /// With what their pointers lead to.
    fn add_operands(&mut self, function: FuncId, expr: &Expr, need: Need) {
        let (pointers, within) = (&self.whole.pointers, (need == Need::Nearby).then_some(function));
        Node::Expr(expr).each_child(&mut |child| match child {
            Node::Expr(pointer) if pointer.ty == Type::Pointer => {
                let read = pointers.of(pointer);
                [pointers.owned(&read), read]
                    .into_iter()
                    .for_each(|it| self.has_grown |= self.memory.insert((within, it)))
            }
            Node::Expr(operand) => self.add(function, operand, need),
            Node::Stmt(_) => {}
        })
    }

    fn add_place(&mut self, function: FuncId, place: &Expr, need: Need) {
        let program = self.whole.program;
        let is_small = |it: &VarId| program[*it].ty.is_scalar() || program[*it].owner().is_some();
        match named_variable(place).filter(is_small) {
            Some(variable) => raise(self.variables.entry(variable).or_insert(need), need),
            None => {
                let within = (need == Need::Nearby).then_some(function);
                self.memory.insert((within, targets_of(self.whole, place)));
            }
        }
    }

    /// Other rounding then leaves it on the same side of zero.
    fn is_never_negative(&self, value: &Expr, depth: u32) -> bool {
        match &value.kind {
            ExprKind::Float(number) => *number >= 0.0,
            ExprKind::Int(number) => *number >= 0,
            ExprKind::Cast(inner) => self.is_never_negative(inner, depth),
            ExprKind::Binary(BinaryOp::Mul, a, b) if is_same_text(a, b, self.whole) => true,
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Mul | BinaryOp::Div, a, b) => {
                self.is_never_negative(a, depth) && self.is_never_negative(b, depth)
            }
            ExprKind::Call { .. } => calls(value, NEVER_NEGATIVE),
            ExprKind::Load(place) => place.as_variable().is_some_and(|variable| {
                let is_a_parameter = self.whole.program[variable]
                    .owner()
                    .is_none_or(|it| self.whole.program[it].parameters.contains(&variable));
                let is_fine =
                    |given: &Option<&Expr>| given.is_some_and(|it| self.is_never_negative(it, depth - 1));
                depth > 0
                    && !is_a_parameter
                    && self.whole.is_out_of_reach(variable)
                    && self.given.get(&variable).is_some_and(|all| all.iter().all(is_fine))
            }),
            _ => false,
        }
    }
}

fn raise(known: &mut Need, need: Need) {
    *known = need.max(*known);
}

fn may_hold_reals(ty: Type) -> bool {
    ty.is_floating() || matches!(ty, Type::Aggregate { .. })
}

fn is_a_whole_power(call: &Expr) -> bool {
    let ExprKind::Call { arguments, .. } = &call.kind else { return false };
    arguments.get(1).is_some_and(|it| match it.without_casts().kind {
        ExprKind::Float(power) => power >= 0.0 && power.fract() == 0.0,
        ExprKind::Int(power) => power >= 0,
        _ => false,
    })
}
