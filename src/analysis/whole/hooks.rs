//! Which of the program's functions a library may run without the loop around it knowing: those that touch
//! only the objects which they are run on.

use super::Whole;
use super::calls::{each_call, manages_lifetime};
use super::library::Fault;
use crate::ir::{Expr, ExprKind, FuncId, Hook, Mark, Occasion, Ownership};
use rustc_hash::FxHashMap;

impl Whole<'_> {
    /// The faulty hooks, by key, as far as the present summaries show.
    pub(super) fn faulty_hooks(&self) -> FxHashMap<String, Fault> {
        let mut faults = FxHashMap::default();
        each_call(self.program, &mut |_, _, callee| {
            for Hook { key, .. } in callee.standard().into_iter().flat_map(|it| &it.hooks) {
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

    /// What a `std::shared_ptr` or a `std::function` will run is among the hooks of the call that makes it.
    pub(super) fn owners_have_faulty_hooks(&self) -> bool {
        let (program, mut found) = (self.program, false);
        each_call(program, &mut |_, _, callee| {
            let Some(standard) = callee.standard().filter(|it| it.releases == Some(Ownership::Shared)) else {
                return;
            };
            let is_unmodelled =
                standard.unmodelled.iter().any(|(occasion, _)| *occasion == Occasion::Copying);
            found |=
                is_unmodelled || standard.hooks.iter().any(|it| self.outside.faults.contains_key(&it.key));
        });
        found
            || !self.closed
            || [Mark::BorrowingPointer, Mark::UnseenTarget].iter().any(|&it| program.has_mark(it))
    }

    /// The program's functions that a library call may run.
    pub fn hooks_of(&self, call: &Expr) -> Vec<FuncId> {
        let ExprKind::Call { callee, .. } = &call.kind else { return Vec::new() };
        let hooks = callee.standard().into_iter().flat_map(|it| &it.hooks);
        hooks.filter_map(|hook| self.by_key.get(hook.key.as_str())).flatten().copied().collect()
    }

    /// The functions that a call may run, itself or from inside the library.
    pub(super) fn run_by(&self, call: &Expr) -> Vec<FuncId> {
        self.calls.targets(call).map_or_else(|| self.hooks_of(call), |targets| targets.to_vec())
    }

    /// The library's own use covers the objects that it passes by reference, and no pointer's target.
    fn is_contained(&self, id: FuncId) -> bool {
        let function = &self.program[id];
        self.touches_only_parameters(id, |index, write| {
            let Some(parameter) = function.parameters.get(index).map(|&it| &self.program[it]) else {
                return false;
            };
            match (parameter.name == "this", write) {
                // It is given what a smart pointer has let go of.
                _ if function.name == "std::default_delete::operator()" => true,
                (true, _) => !write || manages_lifetime(function),
                (false, false) => parameter.reference,
                (false, true) => manages_lifetime(function) && parameter.rvalue_reference,
            }
        })
    }
}
