//! Branches that print and end the program, on a test of what the iteration has computed. Only the first iteration that
//! comes to one may take it, so it is run after the loop. By then later iterations have run too, and must do no harm.

use crate::analysis::control::Counting;
use crate::analysis::dependence::{Clause, Expander};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, Event, Phase};
use crate::analysis::syntax;
use crate::facts::{ExitInput, Exits, Expression, Operation, ThreadState};
use crate::ir::{BinaryOp, Class, Node, Span, Stmt, StmtKind, Type, VarId};
use itertools::Itertools;

/// What the guard must test for no later iteration to fault.
#[derive(Default)]
pub struct Harmless {
    pub needs: Vec<Clause>,
    pub tests: Vec<Expression>,
}

impl<'p> LoopRegion<'p> {
    /// For a trace that models output and exits.
    pub(super) fn exits(&self, counting: &Counting, index: VarId) -> Option<Exits> {
        let mut branches = Vec::new();
        self.find_ending_branches(&self.source.body, &mut branches);
        let is_in_one = |span: Span| branches.iter().any(|it| it.span.contains(span));
        let is_put_off =
            |it: &Event| matches!(it, Event::Output(span) | Event::Exit(span) if is_in_one(*span));
        let order = counting
            .order
            .as_ref()
            .filter(|_| !branches.is_empty() && self.trace.events.iter().all(is_put_off))?;
        let mut inputs = vec![(index, Vec::new())];
        for (at, branch) in branches.iter().enumerate() {
            for variable in self.inputs_of(branch)? {
                match inputs.iter_mut().find(|(known, _)| *known == variable) {
                    Some((_, users)) => users.push(at),
                    None => inputs.push((variable, vec![at])),
                }
            }
        }
        let input = |(variable, branches): (VarId, Vec<usize>)| {
            let declared = &self.program[variable];
            let is_inner = self.source.span.contains(declared.span);
            ExitInput { name: declared.name.clone(), ty: declared.quote_type(), is_inner, branches }
        };
        let inputs = inputs.into_iter().map(input).collect_vec();
        let has_a_plain_body = !self.program.declares_untraced_names(self.source)
            && inputs.iter().map(|it| &it.name).all_unique();
        has_a_plain_body.then(|| Exits {
            index: order.index.clone(),
            rises: order.rises,
            branches: branches.iter().map(|it| it.span.range()).collect(),
            inputs,
        })
    }

    /// Those of `if`s in no inner loop, which are a row of calls that ends with an exit.
    fn find_ending_branches(&self, stmt: &'p Stmt, found: &mut Vec<&'p Stmt>) {
        match &stmt.kind {
            StmtKind::Block(stmts) => stmts.iter().for_each(|it| self.find_ending_branches(it, found)),
            StmtKind::If(_, then, otherwise) => {
                for branch in [then].into_iter().chain(otherwise) {
                    let can_move =
                        self.program.can_be_braced(stmt, branch) && !self.program.has_directives(stmt.span);
                    if can_move && self.surely_exits(branch, 0) {
                        found.push(branch);
                    } else {
                        self.find_ending_branches(branch, found);
                    }
                }
            }
            _ => {}
        }
    }

    fn surely_exits(&self, code: &Stmt, depth: usize) -> bool {
        const DEEPEST_HELPER: usize = 4;
        let stmts = syntax::flattened(code);
        let exits = |call| match self.whole.calls.targets(call) {
            Some(&[helper]) => {
                depth < DEEPEST_HELPER && self.surely_exits(&self.program[helper].body, depth + 1)
            }
            _ => self.whole.is_exit(call),
        };
        stmts.iter().all(|it| matches!(it.kind, StmtKind::Expr(_)) && syntax::jump_out_of(it).is_none())
            && matches!(stmts.last().map(|it| &it.kind), Some(StmtKind::Expr(last)) if exits(last))
    }

    /// The numbers of the iteration that a branch reads. `None` if it needs more of the iteration, or changes memory.
    fn inputs_of(&self, branch: &Stmt) -> Option<Vec<VarId>> {
        let (program, mut inputs) = (self.program, Vec::new());
        let written = self
            .trace
            .accesses
            .iter()
            .filter(|it| it.write)
            .map(|it| self.atoms.owner(it.location.base))
            .collect_vec();
        let mut is_movable = true;
        Node::Stmt(branch).each_expr(&mut |expr| {
            let Some(variable) = expr.as_variable().filter(|&it| !branch.span.contains(program[it].span))
            else {
                return;
            };
            let is_a_number = program[variable].class == Class::Number
                && !program[variable].reference
                && !program[variable].hidden;
            let is_inner = self.source.span.contains(program[variable].span);
            if is_inner || is_a_number && written.contains(&self.base_of(variable)) {
                is_movable &= is_a_number
                    && !self.whole.pointers.address_taken(variable)
                    && program[variable].owner() == Some(self.function);
                inputs.push(variable);
            }
        });
        let text = program.quote_fragment(branch.span)?;
        // The name of a constant leaves no trace in the tree.
        let inner = syntax::declared_variables(self.source);
        is_movable &= !inner.iter().any(|it| {
            text.mentions(&program[*it].name)
                && !inputs.contains(it)
                && !program[*it].hidden
                && program[*it].constant
        });
        let is_fine = |access: &Access| match self.atoms.variable(access.location.base) {
            Some(variable) if inputs.contains(&variable) => !access.write,
            _ if self.is_local(access) => true,
            // A thread's copy of it would be gone.
            Some(variable) if written.contains(&access.location.base) => {
                !access.write && self.varies(&access.location.offset) && !program[variable].ty.is_scalar()
            }
            _ => !access.write,
        };
        let mut accesses = self.trace.accesses.iter().filter(|it| branch.span.contains(it.span_in_loop()));
        (is_movable && accesses.all(is_fine)).then(|| inputs.iter().copied().unique().collect())
    }

    /// That any iteration ends without a fault, whatever the data, and that nothing shows what it wrote.
    pub(super) fn harmless_after(&self, exits: &Exits) -> Option<Harmless> {
        let whole = self.whole;
        let is_put_off = |span: Span| exits.branches.iter().any(|it| it.contains(&(span.start as usize)));
        let ends =
            self.trace.loops.iter().all(|run| {
                run.outer.is_empty() || run.last.as_ref().is_some_and(|last| !self.is_by_data(last))
            });
        let may_trap =
            whole.used_thread_state().iter().any(|(state, _)| *state == ThreadState::FloatingPointMode);
        let mut calls_the_library = false;
        whole
            .each_expr_reached(self.source.repeated(), &mut |it| calls_the_library |= whole.may_allocate(it));
        let is_tame = ends
            && !may_trap
            && !calls_the_library
            && !self.trace.has_summaries
            && self.trace.traps.iter().all(|it| is_put_off(it.span))
            && whole.stack_use(self.source.repeated()).is_some()
            && !whole.may_end_the_program(self.source);
        is_tame.then_some(())?;
        let mut harmless = Harmless::default();
        for access in
            self.trace.accesses.iter().filter(|it| it.phase != Phase::Init && !is_put_off(it.span_in_loop()))
        {
            if access.write && !self.is_local(access) && whole.may_be_seen_at_exit(&access.location.targets) {
                return None;
            }
            if !self.is_in_bounds(access) {
                self.test_bounds(access, &mut harmless)?;
            }
        }
        Some(harmless)
    }

    fn test_bounds(&self, access: &Access, harmless: &mut Harmless) -> Option<()> {
        let (location, needs) = (&access.location, &mut harmless.needs);
        let (start, end) = self.byte_range(access, location, needs).filter(|_| access.sure)?;
        needs.extend((self.atoms.interval(&start).0 < 0).then(|| vec![start]));
        if let Some(size) = self.object_size(location) {
            needs.push(vec![&size - &end]);
            return Some(());
        }
        let pointer = self.trace.loaded_variable(location.base).filter(|&it| self.is_nameable(it))?;
        let is_allocated =
            Expression::name(&self.program[pointer].name).apply(Operation::Not).apply(Operation::Not);
        let fits = Expander::plain_value(self, &end)?
            .cast(Type::SIZE)
            .binary(BinaryOp::Le, self.allocated_bytes(pointer)?);
        harmless.tests.extend([is_allocated, fits]);
        Some(())
    }
}
