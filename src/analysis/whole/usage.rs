//! How each variable is named across the program: read, written, pointed at or captured.

use super::library::{PointerFlow, allocation};
use crate::ir::{Expr, ExprKind, FuncId, Node, Program, Type, VarId};
use std::ops::Index;

#[derive(Clone, Default)]
pub struct Uses<'p> {
    /// Each `Assign` or `Update` that names it or a part of it, its initialiser included.
    pub writes: Vec<&'p Expr>,
    /// The functions that name it, in order.
    pub functions: Vec<FuncId>,
    /// How often its address, or that of a part, is taken for more than indexing on the spot.
    pub addresses: u32,
    /// How many of those only receive the result of `posix_memalign`.
    pub allocation_addresses: u32,
    /// A local that is named outside its function: by a lambda, or by the initialiser of a static.
    pub captured: bool,
    /// Named by the initialiser of another variable with static storage.
    pub initializes_static: bool,
}

impl Uses<'_> {
    pub fn address_taken(&self) -> bool {
        self.addresses > 0 || self.captured
    }
}

pub struct Usage<'p>(Vec<Uses<'p>>);

impl<'p> Index<VarId> for Usage<'p> {
    type Output = Uses<'p>;

    fn index(&self, variable: VarId) -> &Uses<'p> {
        &self.0[variable.0 as usize]
    }
}

#[derive(Clone, Copy)]
enum Context {
    Function(FuncId),
    Initializer(VarId),
}

impl<'p> Usage<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut usage = Self(vec![Uses::default(); program.variables.len()]);
        for function in program.function_ids() {
            usage.visit(program, Context::Function(function), Node::Stmt(&program[function].body));
        }
        for variable in program.variable_ids() {
            for initializer in &program[variable].initializer {
                usage.visit(program, Context::Initializer(variable), Node::Expr(initializer));
            }
        }
        usage
    }

    fn of(&mut self, place: &Expr) -> Option<&mut Uses<'p>> {
        Some(&mut self.0[named_variable(place)?.0 as usize])
    }

    fn visit(&mut self, program: &Program, context: Context, node: Node<'p>) {
        if let Node::Expr(expr) = node {
            if let Some(array) = indexed_array(expr) {
                each_index(expr, &mut |index| self.visit(program, context, Node::Expr(index)));
                return self.visit(program, context, Node::Expr(array));
            }
            self.note(program, context, expr);
        }
        node.each_child(&mut |child| self.visit(program, context, child));
    }

    fn note(&mut self, program: &Program, context: Context, expr: &'p Expr) {
        match &expr.kind {
            &ExprKind::Variable(variable) => {
                let uses = &mut self.0[variable.0 as usize];
                let owner = program[variable].owner();
                match context {
                    Context::Function(function) => {
                        uses.captured |= owner.is_some_and(|owner| owner != function);
                        if uses.functions.last() != Some(&function) {
                            uses.functions.push(function);
                        }
                    }
                    Context::Initializer(initialized) => {
                        uses.captured |= owner.is_some();
                        uses.initializes_static |= initialized != variable;
                    }
                }
            }
            ExprKind::Assign { target, .. } | ExprKind::Update { target, .. } => {
                if let Some(uses) = self.of(target) {
                    uses.writes.push(expr);
                    let runs_code = named_variable(target).is_some_and(|variable| !program[variable].trivial);
                    uses.addresses += u32::from(runs_code && is_built_in_place(expr));
                }
            }
            ExprKind::AddressOf(place) => {
                if let Some(uses) = self.of(place) {
                    uses.addresses += 1;
                }
            }
            ExprKind::Call { arguments, .. } if allocation(expr) == Some(PointerFlow::StoresAllocation) => {
                if let Some(ExprKind::AddressOf(place)) =
                    arguments.first().map(|first| &first.without_casts().kind)
                    && let Some(uses) = self.of(place)
                {
                    uses.allocation_addresses += 1;
                }
            }
            _ => {}
        }
    }
}

/// Whether this stores the result of a call that holds pointers. In C++ the callee builds it at the
/// destination, and may keep that address.
pub fn is_built_in_place(assignment: &Expr) -> bool {
    fn is_result(value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Call { .. } => true,
            ExprKind::Cast(inner) | ExprKind::Sequence(_, inner) => is_result(inner),
            ExprKind::Conditional(_, then, otherwise) => is_result(then) || is_result(otherwise),
            ExprKind::Compound(parts) => {
                parts.iter().any(|(_, part)| holds_pointers(part) && is_result(part))
            }
            _ => false,
        }
    }
    fn holds_pointers(value: &Expr) -> bool {
        matches!(value.ty, Type::Aggregate { holds_pointers: true, .. })
    }
    matches!(&assignment.kind, ExprKind::Assign { value, .. } if holds_pointers(value) && is_result(value))
}

/// For the place `array[i]`, the place `array`.
pub fn indexed_array(place: &Expr) -> Option<&Expr> {
    let ExprKind::Deref(pointer) = &place.kind else { return None };
    let mut pointer = &**pointer;
    while let ExprKind::Offset { pointer: base, .. } = &pointer.kind {
        pointer = base;
    }
    match &pointer.kind {
        ExprKind::AddressOf(array) if matches!(array.ty, Type::Aggregate { .. }) => Some(array),
        _ => None,
    }
}

/// The subscripts between a place and its [`indexed_array`].
pub fn each_index<'p>(place: &'p Expr, visit: &mut impl FnMut(&'p Expr)) {
    let ExprKind::Deref(pointer) = &place.kind else { return };
    let mut pointer = &**pointer;
    while let ExprKind::Offset { pointer: base, index, .. } = &pointer.kind {
        visit(index);
        pointer = base;
    }
}

/// The variable that a place is, or is a field or element of.
pub fn named_variable(place: &Expr) -> Option<VarId> {
    match &place.kind {
        ExprKind::Variable(variable) => Some(*variable),
        ExprKind::Field(outer, _) => named_variable(outer),
        _ => named_variable(indexed_array(place)?),
    }
}

/// The variable and value of `variable = value`.
pub fn assignment(expr: &Expr) -> Option<(VarId, &Expr)> {
    let ExprKind::Assign { target, value } = &expr.kind else { return None };
    Some((target.as_variable()?, value))
}

/// The pointer that an expression yields, through casts between pointers and through sequences.
pub fn yielded(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Cast(inner) if inner.ty == Type::Pointer && expr.ty == Type::Pointer => yielded(inner),
        ExprKind::Sequence(_, inner) => yielded(inner),
        _ => expr,
    }
}
