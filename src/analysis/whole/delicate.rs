//! The real values whose last bits may decide something, so that no edit may round them in another way.

use super::mentions::outside_name;
use super::steering::targets_of;
use super::usage::named_variable;
use super::{Library, Targets, Whole, key};
use crate::facts::Block;
use crate::ir::{
    Barrier, BinaryOp, Callee, Expr, ExprKind, FuncId, Node, Stmt, StmtKind, Type, VarId, is_listed,
};
use rustc_hash::FxHashMap;

/// They have steps, or a domain with two edges.
const DECIDING: &str =
    "floor ceil trunc round lround llround rint lrint llrint nearbyint fmod remainder remquo modf frexp
    ilogb logb nextafter signbit copysign asin acos acosh atanh log1p atan2";
/// Their first argument must not be negative.
const OF_MAGNITUDES: &str = "sqrt log log2 log10 pow";
const NEVER_NEGATIVE: &str = "fabs abs exp exp2 cosh sqrt hypot norm";
/// The library's functions and methods that move numbers, and look at none.
const MOVING: &str = "memcpy memmove memset realloc free copy copy_n fill fill_n swap move vector ~vector push_back emplace_back
    pop_back assign resize reserve clear size empty operator= operator[] at";
/// Variables that are followed to see that a value has no sign.
const DEEPEST_SIGN: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// Of a divisor, or under a root. Other rounding keeps it, until terms cancel.
    Sign,
    Bits,
}

pub struct Delicate<'w, 'p> {
    whole: &'w Whole<'p>,
    values: FxHashMap<usize, Need>,
    /// Those that no pointer leads to.
    variables: FxHashMap<VarId, Need>,
    results: FxHashMap<FuncId, Need>,
    memory: FxHashMap<Targets, Need>,
    /// What each variable is given, or `None` for a change other than an assignment or a sum.
    given: FxHashMap<VarId, Vec<Option<&'p Expr>>>,
    has_grown: bool,
}

fn calls(call: &Expr, names: &str) -> bool {
    outside_name(call).is_some_and(|name| {
        is_listed(names, name) || name.strip_suffix(['f', 'l']).is_some_and(|stem| is_listed(names, stem))
    })
}

fn works_on_text(call: &Expr) -> bool {
    let ExprKind::Call { callee, .. } = &call.kind else { return false };
    let name = outside_name(call).filter(|_| callee.standard().is_some()).unwrap_or_default();
    name.starts_with("basic_string::")
        || name.starts_with("basic_string_view::")
        || !name.contains("::") && (name.starts_with("str") || name.starts_with("sto"))
}

fn is_same_text(a: &Expr, b: &Expr, whole: &Whole) -> bool {
    let quote = |it| whole.program.quote(it);
    let mut has_effects = false;
    Node::Expr(a).each_expr(&mut |it| {
        has_effects |=
            matches!(it.kind, ExprKind::Call { .. } | ExprKind::Update { .. } | ExprKind::Assign { .. })
    });
    a.loaded_variable().is_some_and(|it| Some(it) == b.loaded_variable())
        || !has_effects && quote(a).is_some_and(|it| Some(it) == quote(b))
}

/// Whether it has grown.
fn raise<K: std::hash::Hash + Eq>(needs: &mut FxHashMap<K, Need>, key: K, need: Need) -> bool {
    needs.get(&key) < Some(&need) && needs.insert(key, need) != Some(need)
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
        whole.program.each_expr(&mut |_, expr| found.note_decision(expr));
        while std::mem::take(&mut found.has_grown) {
            for function in whole.program.function_ids() {
                Node::Stmt(&whole.program[function].body).walk(&mut |node| found.visit(function, node));
            }
        }
        found
    }

    pub fn holds(&self, value: &Expr) -> bool {
        self.values.get(&key(value)) == Some(&Need::Bits)
    }

    fn visit(&mut self, function: FuncId, node: Node) {
        match node {
            Node::Expr(expr) => self.note_flow(expr),
            Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), .. }) => {
                self.results.get(&function).copied().into_iter().for_each(|need| self.add(value, need))
            }
            Node::Stmt(Stmt { kind: StmtKind::If(test, ..), .. }) => self.add_real(test),
            Node::Stmt(Stmt { kind: StmtKind::Loop(looped), .. }) => {
                looped.condition.iter().for_each(|it| self.add_real(it))
            }
            Node::Stmt(_) => {}
        }
    }

    fn note_decision(&mut self, expr: &Expr) {
        match &expr.kind {
            // Only a NaN differs from itself.
            ExprKind::Binary(op, a, b)
                if op.is_comparison() && a.ty.uses_reals() && !is_same_text(a, b, self.whole) =>
            {
                [a, b].into_iter().for_each(|it| self.add_real(it))
            }
            ExprKind::Update { computed, .. } if computed.uses_reals() && expr.ty.is_integer() => {
                self.add(expr, Need::Bits)
            }
            ExprKind::Binary(BinaryOp::Div, _, by)
            | ExprKind::Update { op: BinaryOp::Div, value: by, .. } => self.add(by, Need::Sign),
            ExprKind::Cast(value) | ExprKind::Unary(_, value) if expr.ty.is_integer() => self.add_real(value),
            ExprKind::Logical(_, a, b) => [a, b].into_iter().for_each(|it| self.add_real(it)),
            ExprKind::Conditional(test, ..) => self.add_real(test),
            ExprKind::Field(_, field) if field.in_union && !expr.ty.uses_reals() => {
                self.add_place(expr, Need::Bits)
            }
            ExprKind::Barrier(Barrier::NotUnderstood(_) | Barrier::Assembly, _) => {
                self.add_operands(expr, Need::Bits)
            }
            ExprKind::Call { arguments, .. } if calls(expr, DECIDING) => {
                arguments.iter().for_each(|it| self.add_real(it))
            }
            ExprKind::Call { arguments, .. } if calls(expr, OF_MAGNITUDES) && !is_a_whole_power(expr) => {
                arguments.iter().take(1).for_each(|it| self.add(it, Need::Sign))
            }
            ExprKind::Call { arguments, .. } if expr.ty.is_integer() && self.classifies(expr) => {
                arguments.iter().for_each(|it| self.add_real(it))
            }
            ExprKind::Call { .. } if self.may_look_at_numbers(expr) => self.add_operands(expr, Need::Bits),
            _ => {}
        }
    }

    /// As `isgreater` and `fpclassify` do. Other rounding makes no number a NaN, and none but the greatest infinite.
    fn classifies(&self, call: &Expr) -> bool {
        let ExprKind::Call { callee: callee @ Callee::External { .. }, arguments } = &call.kind else {
            return false;
        };
        let name = outside_name(call).unwrap_or_default();
        self.whole.library_call(callee, arguments) == Library::Pure
            && !["isnan", "isinf", "finite"].iter().any(|it| name.contains(it))
    }

    /// As `memcmp`, `std::sort` and a `std::set` do.
    fn may_look_at_numbers(&self, call: &Expr) -> bool {
        let ExprKind::Call { callee, arguments } = &call.kind else { return false };
        let name = outside_name(call).unwrap_or_default();
        let is_of_a_sequence = !name.contains("::") || name.starts_with("vector::");
        let stem = name.split('<').next().and_then(|it| it.rsplit("::").next()).unwrap_or_default();
        let only_moves = is_of_a_sequence
            && is_listed(MOVING, stem)
            && callee.standard().is_none_or(|it| !it.reinterprets);
        self.whole.calls.targets(call).is_none()
            && !only_moves
            && !matches!(
                self.whole.library_call(callee, arguments),
                Library::Pure | Library::Allocate | Library::Aborts | Library::Blocked(Block::Io)
            )
    }

    fn note_flow(&mut self, expr: &Expr) {
        let whole = self.whole;
        match &expr.kind {
            ExprKind::Assign { target, .. } | ExprKind::Update { target, .. }
                if may_hold_reals(target.ty) =>
            {
                let need = self.need_at(named_variable(target), &targets_of(whole, target));
                need.into_iter().for_each(|need| self.add(expr, need))
            }
            ExprKind::Call { callee, arguments } => {
                for &target in whole.calls.targets(expr).unwrap_or_default() {
                    let parameters = &whole.program[target].parameters;
                    // What `va_arg` hands out is not followed.
                    arguments.iter().skip(parameters.len()).for_each(|it| self.add(it, Need::Bits));
                    for (&parameter, argument) in parameters.iter().zip(arguments) {
                        let need = may_hold_reals(argument.ty)
                            .then(|| self.need_at(Some(parameter), &whole.pointers.variable(parameter)));
                        need.flatten().into_iter().for_each(|need| self.add(argument, need));
                    }
                }
                // The library may copy any argument, or what it leads to, to where another leads.
                if matches!(callee, Callee::External { .. })
                    && matches!(whole.library_call(callee, arguments), Library::Memory(_) | Library::Allocate)
                {
                    let need = self.reached_by(expr).iter().filter_map(|it| self.need_at(None, it)).max();
                    need.into_iter().for_each(|need| self.add_operands(expr, need))
                }
            }
            _ => {}
        }
    }

    /// Through its pointers. All containers have one storage, but no string holds numbers.
    fn reached_by(&self, expr: &Expr) -> Vec<Targets> {
        let (pointers, mut reached) = (&self.whole.pointers, Vec::new());
        let name = outside_name(expr).unwrap_or_default();
        if works_on_text(expr) {
            return reached;
        }
        Node::Expr(expr).each_child(&mut |child| match child {
            Node::Expr(pointer) if pointer.ty == Type::Pointer => {
                let own = pointers.of(pointer);
                reached.extend([pointers.owned(&own), own])
            }
            _ => {}
        });
        let has_containers = name.contains("::") || name.starts_with("operator");
        reached.into_iter().chain(has_containers.then(|| pointers.container_storage())).collect()
    }

    fn need_at(&self, variable: Option<VarId>, targets: &Targets) -> Option<Need> {
        if let Some(variable) = variable.filter(|&it| self.whole.is_out_of_reach(it)) {
            return self.variables.get(&variable).copied();
        }
        let shared =
            self.memory.iter().filter(|(known, _)| self.whole.pointers.may_share_object(known, targets));
        shared.map(|(_, &need)| need).max()
    }

    fn add_real(&mut self, value: &Expr) {
        if value.ty.uses_reals() {
            self.add(value, Need::Bits)
        }
    }

    fn add(&mut self, value: &Expr, need: Need) {
        let is_real = may_hold_reals(value.ty)
            || matches!(value.kind, ExprKind::Update { computed, .. } if computed.uses_reals());
        if !is_real || need == Need::Sign && self.is_never_negative(value, DEEPEST_SIGN) {
            return;
        }
        let is_a_sum = matches!(
            value.kind,
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..)
                | ExprKind::Update { op: BinaryOp::Add | BinaryOp::Sub, .. }
        );
        let need = if is_a_sum { Need::Bits } else { need };
        if !raise(&mut self.values, key(value), need) {
            return;
        }
        self.has_grown = true;
        match &value.kind {
            ExprKind::Load(place) => self.add_place(place, need),
            ExprKind::Assign { value, .. } => self.add(value, need),
            ExprKind::Update { target, value, .. } => {
                self.add_place(target, need);
                self.add(value, need)
            }
            ExprKind::Call { .. } => match self.whole.calls.targets(value) {
                Some(callees) => callees.iter().for_each(|&it| _ = raise(&mut self.results, it, need)),
                // The sign of a sine turns on the bits of its argument.
                None => self.add_operands(value, Need::Bits),
            },
            _ => self.add_operands(value, need),
        }
    }

    /// With what their pointers lead to.
    fn add_operands(&mut self, expr: &Expr, need: Need) {
        self.reached_by(expr).into_iter().for_each(|it| self.has_grown |= raise(&mut self.memory, it, need));
        Node::Expr(expr).each_child(&mut |child| {
            if let Node::Expr(operand) = child {
                self.add(operand, need)
            }
        })
    }

    fn add_place(&mut self, place: &Expr, need: Need) {
        self.has_grown |= match named_variable(place).filter(|&it| self.whole.is_out_of_reach(it)) {
            Some(variable) => raise(&mut self.variables, variable, need),
            None => raise(&mut self.memory, targets_of(self.whole, place), need),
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
                let owner = self.whole.program[variable].owner().map(|it| &self.whole.program[it]);
                let is_fine =
                    |given: &Option<&Expr>| given.is_some_and(|it| self.is_never_negative(it, depth - 1));
                depth > 0
                    && owner.is_some_and(|it| !it.parameters.contains(&variable))
                    && self.whole.is_out_of_reach(variable)
                    && self.given.get(&variable).is_some_and(|all| all.iter().all(is_fine))
            }),
            _ => false,
        }
    }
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
