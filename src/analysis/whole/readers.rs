//! Who may read some memory.

use super::usage::{indexed_array, named_variable};
use super::{Library, Targets, Whole, key};
use crate::facts::{Block, EffectKind};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Stmt, Type, VarId};
use rustc_hash::FxHashMap;
use std::sync::Mutex;

/// For a statement and some memory, whether it reads only what it has written there itself.
pub(super) type SelfSufficiency = Mutex<FxHashMap<(usize, Targets), bool>>;

impl<'p> Whole<'p> {
    /// Each expression that may read it; `None` if they cannot all be followed.
    pub fn readers(&self, memory: &Targets) -> Option<Vec<(FuncId, &'p Expr)>> {
        let pointers = &self.pointers;
        let is_named_elsewhere =
            pointers.only_variables(memory).is_some_and(|all| !all.iter().all(|&it| self.sees_every_use(it)));
        if is_named_elsewhere || pointers.may_share_object(memory, &pointers.unknown()) {
            return None;
        }
        let leads_there =
            |it: &Expr| it.ty == Type::Pointer && pointers.may_share_object(&pointers.of(it), memory);
        let (mut found, mut is_complete) = (Vec::new(), true);
        self.program.each_expr(&mut |function, expr| {
            let (reads, is_modelled) = match &expr.kind {
                ExprKind::Load(place) | ExprKind::Update { target: place, .. } => {
                    (pointers.may_share_object(&self.objects_of_place(place), memory), true)
                }
                ExprKind::Call { .. }
                    if self.is_call_of(expr, "free") || self.calls.targets(expr).is_some() =>
                {
                    return;
                }
                ExprKind::Call { callee, arguments } => {
                    let is_external = matches!(callee, Callee::External { .. });
                    let is_modelled =
                        is_external && !matches!(self.library_call(callee, arguments), Library::Blocked(_));
                    (arguments.iter().any(leads_there), is_modelled)
                }
                ExprKind::Barrier(_, operands) => (operands.iter().any(leads_there), false),
                _ => return,
            };
            is_complete &= !reads || is_modelled && function.is_some();
            found.extend(function.filter(|_| reads).map(|function| (function, expr)));
        });
        is_complete.then_some(found)
    }

    fn objects_of_place(&self, place: &Expr) -> Targets {
        match (&place.kind, named_variable(place), indexed_array(place)) {
            (_, Some(variable), _) => self.pointers.variable(variable),
            (_, _, Some(array)) => self.objects_of_place(array),
            (ExprKind::Field(outer, _), ..) => self.objects_of_place(outer),
            (ExprKind::Deref(pointer), ..) => self.pointers.of(pointer),
            _ => self.pointers.anything(),
        }
    }

    /// The answer is remembered.
    pub fn is_self_sufficient(&self, stmt: &Stmt, memory: &Targets, find: impl FnOnce() -> bool) -> bool {
        let question = (key(stmt), memory.widened());
        let known = self.self_sufficiency.lock().ok().and_then(|all| all.get(&question).copied());
        let answer = known.unwrap_or_else(find);
        self.self_sufficiency.lock().iter_mut().for_each(|all| _ = all.insert(question.clone(), answer));
        answer
    }

    pub fn may_run(&self, call: &Expr) -> Vec<FuncId> {
        [self.known_targets(call), self.hooks_of(call)].concat()
    }

    /// The functions that name the variable, unless other code may too.
    pub fn users(&self, variable: VarId) -> Option<&[FuncId]> {
        let uses = &self.usage[variable];
        (self.sees_every_use(variable) && !uses.initializes_static).then_some(&uses.functions)
    }

    /// The values that are assigned to the variable, if nothing else changes it.
    pub fn assigned_values(&self, variable: VarId) -> Option<Vec<&'p Expr>> {
        let value = |write: &&'p Expr| super::usage::assignment(write).map(|(_, value)| value);
        self.only_named_writes(variable).then(|| self.usage[variable].writes.iter().map(value).collect())?
    }

    /// Whether code that runs after a call of `exit` may show what this memory holds.
    pub fn may_be_seen_at_exit(&self, memory: &Targets) -> bool {
        let effects = |id: FuncId| &self.effects(id).side_effects;
        let is_unseen = |id: FuncId| effects(id).iter().any(|it| it.kind == EffectKind::Call(Block::Unknown));
        let runs_last = |id: FuncId| self.program[id].called_invisibly && !effects(id).is_empty();
        !self.has_plain_streams
            || self.has_exit_handlers
            || self.program.function_ids().any(runs_last)
            || self.pointers.may_share_object(memory, &self.pointers.unknown())
                && self.program.function_ids().any(is_unseen)
    }
}
