//! The constraints for a call to code outside the program.

use super::instances::{Builder, Site, Value};
use super::location::{Cell, ObjectId};
use super::solver::{ObjectKind, Rule, SetId};
use crate::analysis::whole::library::PointerFlow;
use crate::analysis::whole::usage::yielded;
use crate::ir::{Callee, Expr, ExprKind, Type};

impl Builder<'_, '_> {
    pub fn call_library(&mut self, flow: PointerFlow, ty: Type, arguments: &[Expr], site: &Site) {
        let pointer = |index: usize| site.arguments.get(index).filter(|value| value.ty == Type::Pointer)?.set;
        let takes_function = arguments.iter().any(|argument| {
            matches!(yielded(argument).kind, ExprKind::Function(Callee::Defined(_) | Callee::Virtual { .. }))
        });
        let returns_class = matches!(ty, Type::Aggregate { holds_pointers: true, .. });
        let is_method = matches!(flow, PointerFlow::Method { .. });
        if takes_function {
            self.call_outside(site);
        } else if returns_class && !is_method {
            self.solver.flow(SetId::UNKNOWN, site.result);
            (0..arguments.len()).filter_map(pointer).for_each(|address| self.escape_contents(address, None));
        }
        match flow {
            PointerFlow::Escapes => return self.call_outside(site),
            PointerFlow::Method { returns_this, keeps_addresses } => {
                return self.call_method(returns_this, keeps_addresses, ty, arguments, site);
            }
            PointerFlow::Borrows => {}
            PointerFlow::Inspects if ty == Type::Pointer => {
                for address in (0..arguments.len()).filter_map(pointer) {
                    self.escape_contents(address, None);
                }
                self.solver.flow(SetId::UNKNOWN, site.result);
            }
            PointerFlow::Inspects => {}
            PointerFlow::Allocates | PointerFlow::Reallocates | PointerFlow::StoresAllocation => {
                let object = self.solver.object(ObjectKind::Heap);
                let from = self.address(object);
                self.solver.flow(from, site.result);
                match (flow, pointer(0)) {
                    // Letting the result also be the old block carries its contents over.
                    (PointerFlow::Reallocates, Some(old)) => self.solver.flow(old, site.result),
                    (PointerFlow::StoresAllocation, Some(slot)) => {
                        self.solver.rule(slot, Rule::Store { from, size: Cell::POINTER, fresh: true });
                    }
                    _ => {}
                }
                return;
            }
            PointerFlow::Copies { from, to } => {
                let bytes = match arguments.get(2).map(|size| &size.kind) {
                    Some(&ExprKind::Int(bytes)) => u64::try_from(bytes).ok(),
                    _ => None,
                };
                if let (Some(from), Some(to)) = (pointer(from), pointer(to)) {
                    self.copy(from, to, bytes);
                }
            }
            PointerFlow::Reinterprets { from, to } => {
                let extent = |index: usize| extent(arguments.get(index)?, arguments.get(2..)?);
                pointer(from).into_iter().for_each(|it| self.escape_contents(it, extent(from)));
                pointer(to).into_iter().for_each(|it| self.receive(it, extent(to)));
            }
            PointerFlow::Sends { buffer } | PointerFlow::Receives { buffer } => {
                let bytes =
                    arguments.get(buffer).zip(arguments.get(1..)).and_then(|(it, rest)| extent(it, rest));
                match (flow, pointer(buffer)) {
                    (PointerFlow::Sends { .. }, Some(from)) => self.escape_contents(from, bytes),
                    (_, Some(to)) => self.receive(to, bytes),
                    (_, None) => {}
                }
            }
            PointerFlow::StoresEnd => {
                if let (Some(text), Some(slot)) = (pointer(0), pointer(1)) {
                    let end = Value { set: Some(self.stepped(text, 1)), ty: Type::Pointer };
                    self.store(slot, end, false);
                }
            }
        }
        if ty == Type::Pointer {
            for address in (0..arguments.len()).filter_map(pointer) {
                self.solver.rule(address, Rule::Step { to: site.result, period: 1 });
            }
        }
    }

    /// Stores bytes that may spell any pointer which has escaped.
    fn receive(&mut self, address: SetId, size: Option<u64>) {
        let address = if size.is_some() { address } else { self.stepped(address, 1) };
        self.solver
            .rule(address, Rule::Store { from: SetId::UNKNOWN, size: size.unwrap_or(1), fresh: false });
    }

    fn call_method(
        &mut self,
        returns_this: bool,
        keeps_addresses: bool,
        ty: Type,
        arguments: &[Expr],
        site: &Site,
    ) {
        for (argument, &value) in arguments.iter().zip(&site.arguments).skip(1) {
            match value.set {
                Some(address) if value.ty == Type::Pointer && !keeps_addresses => {
                    self.escape_contents(address, pointee_size(argument).filter(|_| arguments.len() == 2));
                }
                _ => self.escape(value),
            }
        }
        let result = match site.arguments.first().and_then(|this| this.set) {
            Some(this) if returns_this => this,
            _ if ty == Type::Pointer => self.address(ObjectId::CONTAINERS),
            _ => SetId::UNKNOWN,
        };
        self.solver.flow(result, site.result);
    }
}

/// How many bytes a transfer covers: the product of the `size_t`s among `lengths` where that is constant, or
/// else the array that it is given.
fn extent(buffer: &Expr, lengths: &[Expr]) -> Option<u64> {
    let constant = |length: &Expr| match length.kind {
        ExprKind::Int(value) => u64::try_from(value).ok(),
        _ => None,
    };
    let factors = lengths.iter().filter(|it| it.ty == Type::SIZE).map(constant);
    factors.reduce(|bytes, factor| bytes?.checked_mul(factor?)).flatten().or_else(|| match &buffer.kind {
        ExprKind::AddressOf(place) if matches!(place.ty, Type::Aggregate { holds_pointers: false, .. }) => {
            place.ty.size()
        }
        _ => None,
    })
}

fn pointee_size(pointer: &Expr) -> Option<u64> {
    match &pointer.kind {
        ExprKind::AddressOf(place) => place.ty.size(),
        ExprKind::Sequence(_, value) => pointee_size(value),
        _ => None,
    }
}
