//! The names by which a program meets units that are no part of it.

use super::{Callee, ExprKind, Function, Node, Program, Storage};
use itertools::Itertools;
use std::collections::HashSet;

impl Program {
    /// A library's clients can call it: by its symbol, or from a copy of their own if it is in a header.
    pub fn is_open_to_clients(&self, function: &Function) -> bool {
        self[function.unit].library && (function.external_linkage || self.is_in_a_header(function))
    }

    /// A library's clients can instantiate it with types of their own.
    pub fn is_template_for_clients(&self, function: &Function) -> bool {
        self[function.unit].library && function.instantiated && self.is_in_a_header(function)
    }

    fn is_in_a_header(&self, function: &Function) -> bool {
        self[function.span.file].path.extension() != self[function.unit].source.extension()
    }

    /// The functions and globals that another unit could use, and whose every use a proof may take to be known.
    pub fn closed_names(&self) -> Vec<String> {
        let functions = self.functions.iter().filter(|it| it.external_linkage && !self[it.unit].library);
        let (mains, others): (Vec<_>, Vec<_>) =
            functions.map(|it| &it.name).partition(|name| *name == "main");
        if !self.complete || self.partial || mains.len() != 1 {
            return Vec::new();
        }
        let globals =
            self.variables.iter().filter(|it| it.storage == Storage::Global && it.defined && !it.exported);
        let globals = globals.filter(|it| !self[it.span.file].system).map(|it| &it.name);
        others.into_iter().chain(globals).sorted().dedup().cloned().collect()
    }

    pub fn has_virtual_calls(&self) -> bool {
        let mut found = false;
        self.each_expr(&mut |_, expr| {
            found |= matches!(expr.kind, ExprKind::Call { callee: Callee::Virtual { .. }, .. })
        });
        found
    }

    /// The user's functions and globals that it uses, and that none of its units defines.
    pub fn outside_names(&self) -> HashSet<String> {
        let mut found = HashSet::new();
        let bodies = self.functions.iter().map(|function| Node::Stmt(&function.body));
        let initializers = self.variables.iter().flat_map(|variable| &variable.initializer).map(Node::Expr);
        for node in bodies.chain(initializers) {
            node.each_expr(&mut |expr| match &expr.kind {
                ExprKind::Call { callee: Callee::External { name, system: false, .. }, .. }
                | ExprKind::Function(Callee::External { name, system: false, .. }) => {
                    _ = found.insert(name.clone())
                }
                ExprKind::Variable(id) if !self[*id].defined && !self[self[*id].span.file].system => {
                    found.insert(self[*id].name.clone());
                }
                _ => {}
            });
        }
        found
    }
}
