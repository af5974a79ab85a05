//! Turns the code of one copy of a function into constraints.

use super::instances::{Builder, Elision, Site, Value};
use super::location::{Cell, ObjectId, period};
use super::solver::{ObjectKind, Rule, SetId};
use crate::analysis::whole::calls::has_every_overrider;
use crate::analysis::whole::key;
use crate::analysis::whole::usage::{indexed_array, is_built_in_place};
use crate::ir::{Callee, Expr, ExprKind, Field, FuncId, Language, Node, StmtKind, Type};

/// A larger aggregate is copied as one cell, which mixes its fields.
const FIELDWISE_COPY_LIMIT: u64 = 512;

impl<'p> Builder<'_, 'p> {
    pub fn generate(&mut self) {
        let program = self.inputs.program;
        match self.instances[self.current].function {
            Some(function) => self.node(Node::Stmt(&program[function].body)),
            None => {
                let initializers = program.variables.iter().flat_map(|variable| &variable.initializer);
                initializers.for_each(|initializer| self.node(Node::Expr(initializer)));
            }
        }
    }

    fn node(&mut self, node: Node<'p>) {
        match node {
            Node::Expr(expr) => _ = self.value(expr),
            Node::Stmt(stmt) => match &stmt.kind {
                StmtKind::Return(Some(value)) => {
                    // A caller that lacks the prototype may take an integer for a pointer.
                    let returned = self.value(value).set.or(value.ty.is_integer().then_some(SetId::UNKNOWN));
                    if let Some(returned) = returned {
                        self.solver.flow(returned, self.instances[self.current].result);
                    }
                }
                _ => node.each_child(&mut |child| self.node(child)),
            },
        }
    }

    fn value(&mut self, expr: &'p Expr) -> Value {
        let set = self.evaluate(expr).filter(|_| matches!(expr.ty, Type::Pointer | Type::Aggregate { .. }));
        if expr.ty == Type::Pointer && !expr.is_place() {
            let recorded = set.unwrap_or_else(|| self.solver.set());
            self.nodes.push((key(expr), recorded));
        }
        Value { set, ty: expr.ty }
    }

    fn evaluate(&mut self, expr: &'p Expr) -> Option<SetId> {
        match &expr.kind {
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Field(..) => self.read(expr),
            ExprKind::Load(place) => self.read(place),
            ExprKind::AddressOf(place) if is_member_of_numbers(place, expr) => {
                let address = self.place(place)?;
                Some(self.derived(address, Rule::MarkNumbers))
            }
            ExprKind::AddressOf(place) => self.place(place),
            ExprKind::Int(0) | ExprKind::Float(_) => None,
            ExprKind::Int(_) => Some(SetId::UNKNOWN),
            ExprKind::Literal(_) => Some(self.address(ObjectId::LITERALS)),
            ExprKind::Function(Callee::Defined(function)) => Some(self.function_address(*function)),
            ExprKind::Function(callee) => {
                if let Callee::Virtual { overriders, .. } = callee {
                    for &overrider in overriders {
                        let address = self.function_address(overrider);
                        self.solver.flow(address, SetId::ESCAPE);
                    }
                }
                Some(SetId::UNKNOWN)
            }
            ExprKind::Offset { pointer, index, stride } => {
                self.value(index);
                let base = self.value(pointer).set?;
                Some(self.stepped(base, period(stride)))
            }
            ExprKind::Cast(operand) if matches!(operand.kind, ExprKind::Int(0)) => self.value(operand).set,
            ExprKind::Cast(operand) => {
                let value = self.value(operand);
                self.convert(value, expr.ty).set
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.value(condition);
                let arms = [self.value(then).set, self.value(otherwise).set];
                let [Some(_), Some(_)] = arms else { return arms[0].or(arms[1]) };
                let joined = self.solver.set();
                arms.into_iter().flatten().for_each(|arm| self.solver.flow(arm, joined));
                Some(joined)
            }
            ExprKind::Assign { target, value } => self.assign(expr, target, value),
            ExprKind::Update { target, value, stride, .. } => {
                self.value(value);
                let address = self.place(target)?;
                if target.ty != Type::Pointer {
                    self.load(address, target);
                    self.store_punned(address, target);
                    return None;
                }
                let old = self.load(address, target)?;
                let new = self.stepped(old, stride.as_ref().map_or(1, period));
                self.store(address, Value { set: Some(new), ty: Type::Pointer }, false);
                Some(new)
            }
            ExprKind::Compound(_) => {
                let temporary = self.solver.object(ObjectKind::Temporary);
                let address = self.address(temporary);
                self.initialize(address, expr);
                if expr.ty == Type::Pointer {
                    Some(self.loaded(address, Cell::POINTER))
                } else {
                    Some(address)
                }
            }
            ExprKind::Sequence(stmts, value) => {
                stmts.iter().for_each(|stmt| self.node(Node::Stmt(stmt)));
                self.value(value).set
            }
            ExprKind::Call { callee, arguments } => Some(self.call(expr, callee, arguments)),
            ExprKind::Container(_, container) => {
                self.value(container);
                Some(self.address(ObjectId::CONTAINERS))
            }
            ExprKind::Unspecified(operands) | ExprKind::Barrier(_, operands) => {
                for operand in operands {
                    let value = self.value(operand);
                    self.escape(value);
                }
                Some(SetId::UNKNOWN)
            }
            ExprKind::Distance { .. }
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Logical(..) => {
                Node::Expr(expr).each_child(&mut |child| match child {
                    Node::Expr(operand) if expr.ty == Type::Pointer => {
                        let value = self.value(operand);
                        self.escape(value);
                    }
                    _ => self.node(child),
                });
                Some(SetId::UNKNOWN)
            }
        }
    }

    /// The addresses of a place; `None` when it is reached through null.
    fn place(&mut self, place: &'p Expr) -> Option<SetId> {
        match &place.kind {
            ExprKind::Variable(variable) => {
                let object = self.variable_in(self.current, *variable);
                Some(self.address(object))
            }
            ExprKind::Deref(pointer) => self.value(pointer).set,
            ExprKind::Field(outer, field) => {
                let outer = self.place(outer)?;
                Some(self.shifted(outer, field.offset))
            }
            _ => {
                let value = self.value(place);
                if matches!(place.ty, Type::Aggregate { .. }) {
                    return value.set;
                }
                self.escape(value);
                Some(SetId::UNKNOWN)
            }
        }
    }

    fn read(&mut self, place: &'p Expr) -> Option<SetId> {
        match place.as_variable() {
            Some(variable) if place.ty == Type::Pointer => Some(self.held_by(variable)),
            Some(variable) if place.ty.is_scalar() && !self.inputs.usage[variable].address_taken() => None,
            _ => {
                let address = self.place(place)?;
                self.load(address, place)
            }
        }
    }

    fn load(&mut self, address: SetId, place: &Expr) -> Option<SetId> {
        match place.ty {
            Type::Pointer => {
                let loaded = self.loaded(address, Cell::POINTER);
                Some(if self.inputs.ownership.of(place).is_some() {
                    self.derived(loaded, Rule::Own)
                } else {
                    loaded
                })
            }
            Type::Aggregate { .. } => Some(address),
            _ => {
                if let Some((address, size)) = self.punned(address, place) {
                    self.solver.rule(address, Rule::Load { to: SetId::ESCAPE, size });
                }
                None
            }
        }
    }

    fn is_typed_strictly(&self) -> bool {
        let program = self.inputs.program;
        self.instances[self.current]
            .function
            .is_none_or(|function| program[program[function].unit].strict_aliasing)
    }

    /// Where a number's place may share its bytes with a pointer. A pointer to integers that was made from a member
    /// of integers stays in that member, as C requires; only one to characters may go on through the whole struct.
    fn punned(&mut self, address: SetId, place: &Expr) -> Option<(SetId, u64)> {
        let size = punned_size(place, self.is_typed_strictly())?;
        let is_confined = size > 1 && self.is_typed_strictly() && !is_in_a_union(place);
        Some((if is_confined { self.derived(address, Rule::SkipNumbers) } else { address }, size))
    }

    fn store_punned(&mut self, address: SetId, place: &Expr) {
        if let Some((address, size)) = self.punned(address, place) {
            self.solver.rule(address, Rule::Store { from: SetId::UNKNOWN, size, fresh: false });
        }
    }

    fn assign(&mut self, assign: &'p Expr, target: &'p Expr, source: &'p Expr) -> Option<SetId> {
        let Some(address) = self.place(target) else { return self.value(source).set };
        if matches!((&source.kind, source.ty), (ExprKind::Compound(_), Type::Aggregate { .. })) {
            self.initialize(address, source);
            return Some(address);
        }
        let value = self.value(source);
        if !matches!(source.without_casts().kind, ExprKind::Int(0)) {
            let value = self.convert(value, target.ty);
            self.store(address, value, self.inputs.fresh.stores(assign));
            self.store_punned(address, target);
        }
        let program = self.inputs.program;
        let in_c = |function: FuncId| program[program[function].unit].language == Language::C;
        if let (Type::Aggregate { holds_pointers: true, .. }, Some(from)) = (value.ty, value.set)
            && !self.instances[self.current].function.is_some_and(in_c)
        {
            self.elisions.push(Elision { from, to: address, is_result: is_built_in_place(assign) });
        }
        value.set
    }

    fn initialize(&mut self, address: SetId, source: &'p Expr) {
        match &source.kind {
            ExprKind::Compound(parts) => {
                for (offset, part) in parts {
                    if !matches!((&part.kind, part.ty), (ExprKind::Float(_) | ExprKind::Int(_), ty) if ty != Type::Pointer)
                    {
                        let address = self.shifted(address, *offset);
                        self.initialize(address, part);
                    }
                }
            }
            _ => {
                let value = self.value(source);
                self.store(address, value, self.inputs.fresh.is_fresh(source));
            }
        }
    }

    pub fn store(&mut self, address: SetId, value: Value, fresh: bool) {
        let Some(from) = value.set else { return };
        match value.ty {
            Type::Pointer => self.solver.rule(address, Rule::Store { from, size: Cell::POINTER, fresh }),
            Type::Aggregate { size: Some(size), holds_pointers: false, .. } => {
                self.copy_cell(from, address, size)
            }
            Type::Aggregate { size, .. } => self.copy(from, address, size),
            _ => {}
        }
    }

    pub fn copy(&mut self, from: SetId, to: SetId, size: Option<u64>) {
        match size {
            Some(size @ ..=FIELDWISE_COPY_LIMIT) => {
                for offset in (0..size).step_by(Cell::POINTER as usize) {
                    let (from, to) = (self.shifted(from, offset), self.shifted(to, offset));
                    self.copy_cell(from, to, Cell::POINTER.min(size - offset));
                }
            }
            Some(size) => self.copy_cell(from, to, size),
            None => {
                let (from, to) = (self.stepped(from, 1), self.stepped(to, 1));
                self.copy_cell(from, to, 1);
            }
        }
    }

    fn copy_cell(&mut self, from: SetId, to: SetId, size: u64) {
        let contents = self.loaded(from, size);
        self.solver.rule(to, Rule::Store { from: contents, size, fresh: false });
    }

    /// A pointer that becomes an integer escapes, and an integer that becomes a pointer is unknown.
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        let set = match (value.ty, ty) {
            (Type::Pointer, Type::Pointer) | (Type::Aggregate { .. }, Type::Aggregate { .. }) => value.set,
            (_, Type::Void | Type::Bool) => None,
            _ => {
                self.escape(value);
                matches!(ty, Type::Pointer | Type::Aggregate { .. }).then_some(SetId::UNKNOWN)
            }
        };
        Value { set, ty }
    }

    pub fn escape(&mut self, value: Value) {
        match (value.set, value.ty) {
            (Some(set), Type::Aggregate { size, .. }) => self.escape_contents(set, size),
            (Some(set), _) => self.solver.flow(set, SetId::ESCAPE),
            (None, _) => {}
        }
    }

    pub fn escape_contents(&mut self, address: SetId, size: Option<u64>) {
        let address = if size.is_some() { address } else { self.stepped(address, 1) };
        self.solver.rule(address, Rule::Load { to: SetId::ESCAPE, size: size.unwrap_or(1) });
    }

    fn derived(&mut self, from: SetId, rule: impl FnOnce(SetId) -> Rule) -> SetId {
        let to = self.solver.set();
        self.solver.rule(from, rule(to));
        to
    }

    fn shifted(&mut self, from: SetId, bytes: u64) -> SetId {
        if bytes == 0 { from } else { self.derived(from, |to| Rule::Shift { to, bytes }) }
    }

    pub fn stepped(&mut self, from: SetId, period: u64) -> SetId {
        self.derived(from, |to| Rule::Step { to, period })
    }

    fn loaded(&mut self, from: SetId, size: u64) -> SetId {
        self.derived(from, |to| Rule::Load { to, size })
    }

    fn call(&mut self, call: &'p Expr, callee: &'p Callee, arguments: &'p [Expr]) -> SetId {
        let values = arguments.iter().map(|argument| self.value(argument)).collect();
        let site = Site { arguments: values, result: self.solver.set() };
        match callee {
            Callee::Defined(function) => {
                let instance = self.called_instance(*function);
                self.bind(instance, &site);
            }
            Callee::Virtual { overriders, .. } => {
                for &overrider in overriders {
                    let instance = self.shared_instance(overrider);
                    self.bind(instance, &site);
                }
                if !has_every_overrider(self.inputs.closed, overriders) {
                    self.call_outside(&site);
                }
            }
            Callee::Pointer(pointer) => {
                if let Some(functions) = self.value(pointer).set {
                    self.sites.push(site.clone());
                    self.solver.rule(functions, Rule::Call(self.sites.len() - 1));
                }
            }
            Callee::External { .. } => {
                let flow = self.inputs.outside.call(callee, arguments).flow;
                self.call_library(flow, call.ty, arguments, &site);
                return site.result;
            }
        }
        if call.ty.is_integer() {
            self.solver.flow(site.result, SetId::ESCAPE);
        }
        site.result
    }
}

/// The size of a number's place, if it may share its bytes with a pointer: a member of a union, or an
/// integer that is no declared field, as in a hand-written `memcpy`. Unless types are kept `strictly`, any may.
fn punned_size(place: &Expr, strictly: bool) -> Option<u64> {
    if !place.ty.is_scalar() || place.ty == Type::Pointer {
        return None;
    }
    let is_a_member = members(place).next().is_some();
    place.ty.size().filter(|_| !strictly || is_in_a_union(place) || (place.ty.is_integer() && !is_a_member))
}

/// The members that lead to a place, innermost first.
fn members(place: &Expr) -> impl Iterator<Item = &Field> {
    let parts = std::iter::successors(Some(place), |part| match &part.kind {
        ExprKind::Field(outer, _) => Some(outer),
        _ => indexed_array(part),
    });
    parts.filter_map(|part| if let ExprKind::Field(_, field) = &part.kind { Some(field) } else { None })
}

fn is_in_a_union(place: &Expr) -> bool {
    members(place).any(|field| field.in_union)
}

/// `&s->count`, or the decay of `s->counts`, which unlike `&` has no text of its own.
fn is_member_of_numbers(place: &Expr, address: &Expr) -> bool {
    let is_array = matches!(place.ty, Type::Aggregate { holds_pointers: false, .. })
        && address.span == place.span
        && place.verbatim;
    matches!(place.kind, ExprKind::Field(..)) && (place.ty.is_integer() || is_array) && !is_in_a_union(place)
}
