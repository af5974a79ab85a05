//! One parallel region around a whole nest. Every thread runs the outer loops, which only compute
//! bounds; each statement is inside a shared loop or a `single`.

use super::{Emitter, calls};
use crate::isl::Ast;
use crate::transform::nest::model::Model;
use crate::transform::nest::schedule::{Generated, Mark};
use crate::transform::nest::tree::{Role, Tree};
use itertools::Itertools;
use std::collections::HashSet;

/// While it is set, the code being written is run by every thread.
pub struct Team {
    /// Pairs of statements with a dependence between any of their instances.
    dependent: HashSet<(usize, usize)>,
    /// The next shared loop needs no barrier after it.
    pub nowait: bool,
}

fn shared_loops(tree: &Tree) -> usize {
    tree.loops().iter().filter(|looped| matches!(looped.role, Role::Threads { .. })).count()
}

impl Team {
    /// `None` if threads start only once anyway, or must share a temporary, which would become private.
    pub fn of(model: &Model, tree: &Tree, generated: &Generated) -> Option<Self> {
        let restarts =
            shared_loops(tree) > 1 || tree.loops().iter().any(|looped| shared_loops(&looped.body) > 0);
        let dependent = model.dependences.0.iter().flat_map(|&(from, to, _)| [(from, to), (to, from)]);
        (restarts && generated.storages.iter().all(|storage| shared_loops(storage.scope) == 0))
            .then(|| Self { dependent: dependent.collect(), nowait: false })
    }
}

impl<'e> Emitter<'e> {
    fn is_shared_loop(&self, ast: &'e Ast, mark: Option<&'e Mark<'e>>) -> bool {
        self.as_loop(ast, mark).is_some_and(|looped| matches!(looped.role(), Role::Threads { .. }))
    }

    /// Asks isl's loops and not the tree's, since isl drops a loop that runs only once.
    pub fn holds_shared_loop(&self, ast: &'e Ast, mark: Option<&'e Mark<'e>>) -> bool {
        match ast {
            Ast::For { body, .. } => self.is_shared_loop(ast, mark) || self.holds_shared_loop(body, None),
            Ast::Block(parts) => parts.iter().any(|part| self.holds_shared_loop(part, mark)),
            Ast::If(_, then, otherwise) => {
                otherwise.iter().chain([then]).any(|it| self.holds_shared_loop(it, mark))
            }
            Ast::Mark(name, inner) => self.holds_shared_loop(inner, self.mark(name)),
            Ast::Call(..) => false,
        }
    }

    pub fn on_one_thread(&mut self, inside: impl FnOnce(&mut Self)) {
        let team = self.team.take();
        inside(self);
        self.team = team;
    }

    /// A shared loop does not wait if another surely follows, and that one has nothing to do with any
    /// loop since the last barrier.
    pub fn block(&mut self, parts: &'e [Ast], mark: Option<&'e Mark<'e>>) {
        let statements = |ast| calls(ast).into_iter().map(|(statement, _)| statement).collect_vec();
        let mut unfinished = Vec::new();
        for (at, part) in parts.iter().enumerate() {
            unfinished.extend(statements(part));
            let next = parts
                .get(at + 1)
                .filter(|next| self.is_shared_loop(part, mark) && self.is_shared_loop(next, mark));
            if let Some(team) = &mut self.team {
                let independent = |next| {
                    !statements(next)
                        .into_iter()
                        .cartesian_product(unfinished.clone())
                        .any(|it| team.dependent.contains(&it))
                };
                team.nowait = next.is_some_and(independent);
                if !team.nowait {
                    unfinished.clear();
                }
            }
            self.code(part, mark, false);
        }
    }
}
