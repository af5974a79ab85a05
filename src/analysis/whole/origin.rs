//! Where a function's pointers come from, in terms that mean something at its call sites.

use super::Whole;
use super::library::PointerFlow;
use super::usage::assignment;
use crate::ir::{Callee, Expr, ExprKind, FuncId, Node, StmtKind, Type, VarId};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// A variable with more origins than this is described by its points-to set alone.
const ORIGIN_LIMIT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    Parameter(usize),
    /// Storage owned by a container in the object that a parameter points into.
    ParameterStorage(usize),
    /// A variable that is not the function's own.
    Variable(VarId),
    VariableStorage(VarId),
    /// Storage owned by a container at what the node with this key points at.
    Storage(usize),
    /// Known only by its points-to set.
    Other,
}

/// Empty for null, and for memory that the call itself makes: its locals and its allocations.
pub type Origins = BTreeSet<Origin>;

impl Origin {
    /// The origin of the storage that a container here owns. `node` is the key of its address.
    pub fn storage(self, node: usize) -> Self {
        match self {
            Self::Parameter(index) | Self::ParameterStorage(index) => Self::ParameterStorage(index),
            Self::Variable(variable) | Self::VariableStorage(variable) => Self::VariableStorage(variable),
            Self::Storage(outer) => Self::Storage(outer),
            Self::Other => Self::Storage(node),
        }
    }
}

impl Whole<'_> {
    /// Where the pointer or the reference that a function returns comes from.
    fn returned_by(&self, function: FuncId) -> &Origins {
        self.returned[function.0 as usize].get_or_init(|| {
            if self.calls.is_recursive(function) {
                return [Origin::Other].into();
            }
            let (tracer, mut origins) = (Tracer::new(self, function), Origins::new());
            Node::Stmt(&self.program[function].body).each_stmt(&mut |stmt| {
                if let StmtKind::Return(Some(value)) = &stmt.kind {
                    origins.extend(tracer.pointer(value));
                }
            });
            origins
        })
    }
}

pub struct Tracer<'a, 'p> {
    whole: &'a Whole<'p>,
    function: FuncId,
    /// The pointer variables that only this function's own assignments change.
    variables: FxHashMap<VarId, Origins>,
}

impl<'a, 'p> Tracer<'a, 'p> {
    pub fn new(whole: &'a Whole<'p>, function: FuncId) -> Self {
        let mut tracer = Self { whole, function, variables: FxHashMap::default() };
        for (index, &parameter) in whole.program[function].parameters.iter().enumerate() {
            if tracer.is_traced(parameter) {
                tracer.variables.insert(parameter, [Origin::Parameter(index)].into());
            }
        }
        let mut assignments = Vec::new();
        Node::Stmt(&whole.program[function].body).each_expr(&mut |expr| {
            assignments.extend(assignment(expr).filter(|&(variable, _)| tracer.is_traced(variable)));
        });
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(variable, value) in &assignments {
                let added = tracer.pointer(value);
                let origins = tracer.variables.entry(variable).or_default();
                for origin in added {
                    changed |=
                        origins.insert(if origins.len() < ORIGIN_LIMIT { origin } else { Origin::Other });
                }
            }
        }
        tracer
    }

    fn is_traced(&self, id: VarId) -> bool {
        let variable = &self.whole.program[id];
        variable.ty == Type::Pointer
            && variable.owner() == Some(self.function)
            && !self.whole.usage[id].address_taken()
    }

    pub fn place(&self, place: &Expr) -> Origins {
        match &place.kind {
            &ExprKind::Variable(variable) if self.whole.program[variable].owner() != Some(self.function) => {
                [Origin::Variable(variable)].into()
            }
            ExprKind::Variable(_) => Origins::new(),
            ExprKind::Field(outer, _) => self.place(outer),
            ExprKind::Deref(pointer) => self.pointer(pointer),
            _ => [Origin::Other].into(),
        }
    }

    pub fn pointer(&self, pointer: &Expr) -> Origins {
        let storage = |container| {
            self.pointer(container).into_iter().map(|it| it.storage(super::key(container))).collect()
        };
        match &pointer.kind {
            ExprKind::Int(0) => Origins::new(),
            _ if pointer.ty != Type::Pointer => [Origin::Other].into(),
            // Nothing may write a literal, so reading one conflicts with nothing.
            ExprKind::Literal(_) => Origins::new(),
            ExprKind::AddressOf(place) => self.place(place),
            ExprKind::Load(place) | ExprKind::Update { target: place, .. } => match place.as_variable() {
                Some(variable) if self.is_traced(variable) => {
                    self.variables.get(&variable).cloned().unwrap_or_default()
                }
                _ => [Origin::Other].into(),
            },
            ExprKind::Offset { pointer: inner, .. }
            | ExprKind::Cast(inner)
            | ExprKind::Sequence(_, inner)
            | ExprKind::Assign { value: inner, .. } => self.pointer(inner),
            ExprKind::Conditional(_, then, otherwise) => &self.pointer(then) | &self.pointer(otherwise),
            ExprKind::Container(_, container) => storage(container),
            ExprKind::Call { .. } if self.whole.fresh.is_fresh(pointer) => Origins::new(),
            ExprKind::Call { callee: Callee::Defined(callee), arguments } => {
                let seen_here = |origin: &Origin| match *origin {
                    Origin::Parameter(index) if index < arguments.len() => self.pointer(&arguments[index]),
                    Origin::ParameterStorage(index) if index < arguments.len() => storage(&arguments[index]),
                    Origin::Variable(id) | Origin::VariableStorage(id)
                        if self.whole.program[id].owner().is_none() =>
                    {
                        [*origin].into()
                    }
                    _ => [Origin::Other].into(),
                };
                self.whole.returned_by(*callee).iter().flat_map(seen_here).collect()
            }
            ExprKind::Call { callee: callee @ Callee::External { .. }, arguments } => {
                match (self.whole.outside.call(callee, arguments).flow, arguments.first()) {
                    (PointerFlow::Method { returns_this: true, .. }, Some(this)) => self.pointer(this),
                    (PointerFlow::Method { .. }, Some(this)) => storage(this),
                    _ => [Origin::Other].into(),
                }
            }
            _ => [Origin::Other].into(),
        }
    }
}
