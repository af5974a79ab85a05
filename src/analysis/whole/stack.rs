//! How much stack some code needs, with everything that it calls.

use super::Threaded;
use super::Whole;
use crate::facts::ThreadState;
use crate::ir::{FuncId, Node, Span, StmtKind, Type, VarId};

/// What a worker surely has to spare: libgomp gives it 2 MiB under `ulimit -s unlimited`.
pub const WORKER_STACK_BYTES: u64 = 1 << 20;
/// Saved registers and spills.
const CALL_BYTES: u64 = 256;
/// What a loop and the thread-local variables may take of those 2 MiB together.
const WITH_THREAD_LOCALS: u64 = 7 << 18;
/// So little is no more than a library may take at any time.
const NEGLIGIBLE_BYTES: u64 = 32 << 10;
/// Half of the usual limit.
const CROWDED_BYTES: u64 = 4 << 20;

/// What is on the stacks before a loop starts.
#[derive(Default)]
pub(super) struct Loads {
    /// For each function, the most that its variables and those of its callers are known to take.
    frames: Vec<u64>,
    /// The bytes of all thread-local variables with the largest of them, unless they are negligible.
    thread_locals: Option<(u64, Span)>,
}

impl Loads {
    pub fn of(whole: &Whole) -> Self {
        let program = whole.program;
        let mut frames = vec![0u64; program.functions.len()];
        for &function in whole.calls.components.iter().rev().flatten() {
            let callers = whole.calls.callers(function).iter();
            let mut bytes = callers.map(|it| frames[it.0 as usize]).max().unwrap_or(0);
            Node::Stmt(&program[function].body).each_stmt(&mut |stmt| {
                if let StmtKind::Declare(variable, _) = stmt.kind {
                    bytes = bytes.saturating_add(program[variable].ty.size().unwrap_or(0));
                }
            });
            frames[function.0 as usize] = bytes;
        }
        let sizes = program.variables.iter().filter(|it| it.thread_local);
        let sizes = sizes.filter_map(|it| Some((it.ty.size()?, it.span)));
        let total = sizes.clone().map(|(bytes, _)| bytes).fold(0, u64::saturating_add);
        let largest = sizes.max().filter(|_| total > NEGLIGIBLE_BYTES);
        Self { frames, thread_locals: largest.map(|(_, span)| (total, span)) }
    }
}

/// For each function; `None` where no bound is known.
pub(super) fn of_functions(whole: &Whole) -> Vec<Option<u64>> {
    let mut needs = vec![None; whole.program.functions.len()];
    let mut open: Vec<_> = whole.calls.components.iter().flatten().copied().collect();
    open.retain(|&function| !whole.calls.is_recursive(function));
    // The call graph does not order what the library runs, so a function may have to wait for a later round.
    loop {
        let before = open.len();
        open.retain(|&function| {
            let defined = &whole.program[function];
            let parameters = defined.parameters.iter().filter_map(|&it| whole.program[it].ty.size());
            let own = parameters.fold(CALL_BYTES, u64::saturating_add);
            needs[function.0 as usize] =
                whole.stack_with([Node::Stmt(&defined.body)], &needs).map(|body| body.saturating_add(own));
            needs[function.0 as usize].is_none()
        });
        if open.len() == before {
            return needs;
        }
    }
}

impl Whole<'_> {
    /// `None` under recursion, or with an array whose length has no known bound.
    pub fn stack_use<'a>(&self, code: impl IntoIterator<Item = Node<'a>>) -> Option<u64> {
        self.stack_with(code, &self.stack_needs)
    }

    /// The bytes of all thread-local variables with the largest of them, unless they are negligible.
    pub fn thread_locals(&self) -> Option<(u64, Span)> {
        self.stack_loads.thread_locals
    }

    /// What may leave too little stack for the loop and these bytes of private copies.
    pub fn crowded_stack(
        &self,
        function: FuncId,
        code: Threaded,
        copies: u64,
    ) -> Option<(ThreadState, Span)> {
        let Loads { frames, thread_locals } = &self.stack_loads;
        let own = || self.stack_use(code.parts());
        let with = |own: u64, load: u64| own.saturating_add(copies).saturating_add(load);
        if let Some((bytes, span)) = *thread_locals
            && own().is_none_or(|own| with(own, bytes) > WITH_THREAD_LOCALS)
        {
            return Some((ThreadState::LargeThreadLocals, span));
        }
        let is_full = copies > NEGLIGIBLE_BYTES
            && with(own().unwrap_or(0), frames[function.0 as usize]) > CROWDED_BYTES;
        is_full.then_some((ThreadState::FullStack, code.span()))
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
                Node::Expr(expr) => callees.extend(self.run_by(expr)),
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
