//! Branches that end the program or leave the loop, on a test of what the iteration has computed. Only the first
//! iteration that comes to one may take it, so it is run after the loop. By then later iterations have run too, and must
//! do no harm.

use crate::analysis::control::Counting;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, Event, Phase};
use crate::analysis::syntax;
use crate::facts::{Exit, ExitInput, Exits};
use crate::ir::{Class, Node, Span, Stmt, StmtKind, VarId};
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The branches print and exit. The trace has what they read.
    Exit,
    /// They leave the loop, which writes nothing that lasts. The trace leaves them out.
    Search,
}

impl<'p> LoopRegion<'p> {
    /// Those of `if`s in no inner loop, which are a row of expressions and then end in this way.
    pub(super) fn ending_branches(&self, stmt: &'p Stmt, ending: Ending) -> Vec<&'p Stmt> {
        match &stmt.kind {
            StmtKind::Block(stmts) => stmts.iter().flat_map(|it| self.ending_branches(it, ending)).collect(),
            StmtKind::If(_, then, otherwise) => {
                let of_branch = |branch: &'p Stmt| {
                    let can_move =
                        self.program.can_be_braced(stmt, branch) && !self.program.has_directives(stmt.span);
                    let ends = if ending == Ending::Exit {
                        self.surely_exits(branch, 0)
                    } else {
                        self.surely_leaves(branch)
                    };
                    if can_move && ends { vec![branch] } else { self.ending_branches(branch, ending) }
                };
                [then].into_iter().chain(otherwise).flat_map(|it| of_branch(it)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn exits(
        &self,
        counting: &Counting,
        index: VarId,
        ending: Ending,
        branches: &[&Stmt],
    ) -> Option<Exits> {
        let is_in_one = |span: Span| branches.iter().any(|it| it.span.contains(span));
        let is_put_off =
            |it: &Event| matches!(it, Event::Output(span) | Event::Exit(span) if is_in_one(*span));
        let is_complete =
            self.trace.events.iter().all(is_put_off) && syntax::exits(self.source).into_iter().all(is_in_one);
        let header = self.unit_header(counting, index).filter(|_| is_complete && !branches.is_empty())?;
        // What follows a `break` may read the index.
        let keeps_index = ending == Ending::Search && !header.declares_index;
        let mut inputs = vec![(index, (0..branches.len()).filter(|_| keeps_index).collect_vec())];
        for (at, branch) in branches.iter().enumerate() {
            for variable in self.inputs_of(branch, index, ending)? {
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
        // A loop that goes through an array cannot have been meant to stop long before its bound.
        let walks_memory = |it: &Access| {
            it.phase == Phase::Body
                && it.is_unconditional()
                && it.counters.len() == 1
                && it.location.offset.atoms().contains(&self.run.counter)
        };
        let in_blocks = ending == Ending::Search || !self.trace.accesses.iter().any(walks_memory);
        let is_plain = !self.program.declares_untraced_names(self.source)
            && inputs.iter().map(|it| &it.name).all_unique();
        let branches = branches.iter().map(|it| self.exit(it)).collect();
        (is_plain && (header.rises || !in_blocks)).then_some(Exits { header, in_blocks, branches, inputs })
    }

    fn exit(&self, branch: &Stmt) -> Exit {
        let (bytes, braces) = (branch.span.range(), usize::from(self.program.has_braces(branch)));
        let last_break = syntax::flattened(branch).pop().filter(|it| matches!(it.kind, StmtKind::Break));
        let end = last_break.map_or(bytes.end - braces, |it| it.span.start as usize);
        Exit { statements: bytes.start + braces..end, bytes }
    }

    fn surely_leaves(&self, branch: &Stmt) -> bool {
        let stmts = match &branch.kind {
            StmtKind::Block(stmts) if self.program.has_braces(branch) => stmts.as_slice(),
            _ => std::slice::from_ref(branch),
        };
        // Another thread may have set `errno`.
        let mut only_prints = true;
        self.whole.each_expr_reached([Node::Stmt(branch)], &mut |it| {
            only_prints &= self.whole.side_effect_of(it).is_none() || self.whole.printed_memory(it).is_some()
        });
        stmts.split_last().is_some_and(|(last, rest)| {
            only_prints
                && syntax::exits(self.source).contains(&last.span)
                && self.program.is_plain_jump(last.span)
                && rest
                    .iter()
                    .all(|it| matches!(it.kind, StmtKind::Expr(_)) && syntax::jump_out_of(it).is_none())
        })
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
    fn inputs_of(&self, branch: &Stmt, index: VarId, ending: Ending) -> Option<Vec<VarId>> {
        let (program, mut inputs) = (self.program, Vec::new());
        let written = self
            .trace
            .accesses
            .iter()
            .filter(|it| it.write)
            .map(|it| self.atoms.owner(it.location.base))
            .collect_vec();
        let is_set = |variable: VarId| {
            let mut paths = self.trace.untaken.iter().filter(|it| it.span == branch.span);
            let size = program[variable].ty.size().unwrap_or(u64::MAX);
            paths.all(|it| it.written.covers(self.base_of(variable), 0..size.into()))
        };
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
                is_movable &= ending == Ending::Exit || is_inner || variable == index || is_set(variable);
                inputs.push(variable);
            } else if ending == Ending::Search {
                is_movable &= !written.contains(&self.base_of(variable));
            }
        });
        let text = program.quote_fragment(branch.span)?;
        // A constant's name, and one under `sizeof`, leave no trace in the tree.
        let may_be_named = |&id: &VarId| {
            let declared = &program[id];
            let hides_another = || {
                program.variables.iter().any(|it| {
                    it.name == declared.name
                        && !self.source.span.contains(it.span)
                        && it.owner().is_none_or(|it| it == self.function)
                })
            };
            text.mentions(&declared.name)
                || (declared.constant || hides_another())
                    && self.whole.names_in_macros().contains(&declared.name)
        };
        let inner = syntax::declared_variables(self.source).into_iter().chain([index]);
        let mut left_behind = inner.filter(|it| {
            !inputs.contains(it) && !program[*it].hidden && self.source.span.contains(program[*it].span)
        });
        is_movable &= !left_behind.any(|it| may_be_named(&it));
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
}
