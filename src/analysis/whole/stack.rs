//! How much stack some code needs, with everything that it calls.

use super::Whole;
use crate::ir::{FuncId, Node, StmtKind, Type, VarId};

/// What a worker surely has to spare: libgomp gives it 2 MiB under `ulimit -s unlimited`.
pub const WORKER_STACK_BYTES: u64 = 1 << 20;
/// Saved registers and spills.
const CALL_BYTES: u64 = 256;

/// For each function; `None` where no bound is known.
pub(super) fn of_functions(whole: &Whole) -> Vec<Option<u64>> {
    let mut needs = vec![None; whole.program.functions.len()];
    for &function in whole.calls.components.iter().flatten() {
        if !whole.calls.is_recursive(function) {
            let defined = &whole.program[function];
            let parameters = defined.parameters.iter().filter_map(|&it| whole.program[it].ty.size());
            let own = parameters.fold(CALL_BYTES, u64::saturating_add);
            needs[function.0 as usize] =
                whole.stack_with([Node::Stmt(&defined.body)], &needs).map(|body| body.saturating_add(own));
        }
    }
    needs
}

impl Whole<'_> {
    /// `None` under recursion, or with an array whose length has no known bound.
    pub fn stack_use<'a>(&self, code: impl IntoIterator<Item = Node<'a>>) -> Option<u64> {
        self.stack_with(code, &self.stack_needs)
    }

    fn stack_with<'a>(&self, code: impl IntoIterator<Item = Node<'a>>, needs: &[Option<u64>]) -> Option<u64> {
        let (mut own, mut callees) = (Some(0u64), Vec::<FuncId>::new());
        for part in code {
            part.walk(&mut |node| match node {
                Node::Stmt(stmt) => {
                    if let StmtKind::Declare(variable, _) = stmt.kind {
                        own =
                            own.zip(self.most_bytes(variable)).map(|(sum, bytes)| sum.saturating_add(bytes));
                    }
                }
                Node::Expr(expr) => callees.extend(self.calls.targets(expr).unwrap_or_default()),
            });
        }
        let deepest = callees.iter().try_fold(0, |most: u64, it| Some(most.max(needs[it.0 as usize]?)))?;
        Some(own?.saturating_add(deepest))
    }

    pub fn most_bytes(&self, variable: VarId) -> Option<u64> {
        let declared = &self.program[variable];
        let Some((bytes, extents)) = &declared.variable_size else {
            return declared.ty.size().or((declared.ty == Type::Void).then_some(0));
        };
        extents
            .iter()
            .try_fold(*bytes, |size, &extent| size.checked_mul(self.range(extent)?.1.try_into().ok()?))
    }
}
