//! Which of the program's functions a library may run without the loop around it knowing: those that touch
//! only the objects which they are run on.

use super::Whole;
use super::calls::{each_call, manages_lifetime};
use super::library::Fault;
use crate::ir::{Callee, Expr, ExprKind, FuncId, Hook, Occasion};
use rustc_hash::FxHashMap;

impl Whole<'_> {
    /// The faulty hooks, by key, as far as the present summaries show.
    pub(super) fn faulty_hooks(&self) -> FxHashMap<String, Fault> {
        let mut faults = FxHashMap::default();
        each_call(self.program, &mut |_, _, callee| {
            let Callee::External { standard: Some(standard), .. } = callee else { return };
            for (_, hook) in &standard.hooks {
                let Hook::Function { key, .. } = hook else { continue };
                let fault = match self.by_key.get(key.as_str()) {
                    None => Fault::Undefined,
                    Some(found) if found.iter().all(|&id| self.is_contained(id)) => continue,
                    Some(_) => Fault::Effects,
                };
                faults.insert(key.clone(), fault);
            }
        });
        faults
    }

    /// The program's functions that a library call may run on these occasions.
    pub(super) fn hooks_of(&self, call: &Expr, arises: impl Fn(&Occasion) -> bool) -> Vec<FuncId> {
        let ExprKind::Call { callee: Callee::External { standard: Some(standard), .. }, .. } = &call.kind
        else {
            return Vec::new();
        };
        let found = standard.hooks.iter().filter_map(|(occasion, hook)| match hook {
            Hook::Function { key, .. } if arises(occasion) => self.by_key.get(key.as_str()),
            _ => None,
        });
        found.flatten().copied().collect()
    }

    /// The functions that a call may run, itself or from inside the library.
    pub(super) fn run_by(&self, call: &Expr) -> Vec<FuncId> {
        let ExprKind::Call { callee, arguments } = &call.kind else { return Vec::new() };
        let arises = |occasion: &Occasion| self.outside.call(callee, arguments).occasions.contains(occasion);
        self.calls.targets(call).map_or_else(|| self.hooks_of(call, arises), |targets| targets.to_vec())
    }

    /// The library's own use covers the objects that it passes by reference, and no pointer's target.
    fn is_contained(&self, id: FuncId) -> bool {
        let function = &self.program[id];
        self.touches_only_parameters(id, |index, write| {
            let Some(parameter) = function.parameters.get(index).map(|&it| &self.program[it]) else {
                return false;
            };
            match (parameter.name == "this", write) {
                (true, _) => !write || manages_lifetime(function),
                (false, false) => parameter.reference,
                (false, true) => manages_lifetime(function) && parameter.rvalue_reference,
            }
        })
    }
}
