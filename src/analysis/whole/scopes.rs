//! What every loop of a function asks about the code around it, found in one walk.

use super::key;
use crate::ir::{FuncId, Loop, Node, Program, Stmt, StmtKind, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Scopes {
    variables: FxHashMap<String, Vec<VarId>>,
    loops_in_braces: FxHashSet<usize>,
    pub has_labels: bool,
    pub has_cases: bool,
}

impl Scopes {
    pub(super) fn of(program: &Program, function: FuncId) -> Self {
        let (mut scopes, own) = (Self::default(), &program[function]);
        let mut variables: FxHashSet<VarId> = own.parameters.iter().copied().collect();
        Node::Stmt(&own.body).walk(&mut |node| match node {
            Node::Expr(expr) => {
                variables.extend(expr.as_variable().filter(|&id| own.span.contains(program[id].span)))
            }
            Node::Stmt(stmt) => match &stmt.kind {
                StmtKind::Declare(variable, _) => _ = variables.insert(*variable),
                StmtKind::Label(_) => scopes.has_labels = true,
                StmtKind::Case(_) => scopes.has_cases = true,
                StmtKind::Block(stmts) if program.has_braces(stmt) => {
                    let loops = stmts.iter().filter_map(|inner: &Stmt| match &inner.kind {
                        StmtKind::Loop(looped) if stmt.span.contains(looped.span) => Some(key(&**looped)),
                        _ => None,
                    });
                    scopes.loops_in_braces.extend(loops);
                }
                _ => {}
            },
        });
        variables
            .into_iter()
            .for_each(|id| scopes.variables.entry(program[id].name.clone()).or_default().push(id));
        scopes
    }

    /// Its parameters, locals and statics of this name.
    pub fn named(&self, name: &str) -> impl Iterator<Item = VarId> + use<'_> {
        self.variables.get(name).into_iter().flatten().copied()
    }

    /// Whether the loop is one of the statements between a pair of braces, so that an `if` may go before it.
    pub fn stands_in_a_block(&self, looped: &Loop) -> bool {
        self.loops_in_braces.contains(&key(looped))
    }
}
