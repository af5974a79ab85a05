//! Writes isl's loops as C. Each leading tab of a line is one level of indentation.

mod blocks;
mod team;

pub use team::Team;

use super::quoted;
use super::schedule::{Generated, Mark};
use super::term::{self, Names};
use super::tree::Role;
use crate::facts::scop::{Counter, Scop};
use crate::isl::{Ast, Term};
use std::collections::HashSet;

pub struct Emitter<'e> {
    pub scop: &'e Scop,
    pub generated: &'e Generated<'e>,
    /// Of every loop that it writes.
    pub index_type: &'static str,
    pub names: Names,
    /// Words of the user's, and names that are in scope.
    pub taken: HashSet<String>,
    /// For each storage, its array, unless it is a scalar under the user's own name.
    pub storage_names: Vec<Option<String>>,
    pub team: Option<Team>,
    /// While it is set, the type and the copy of the temporary that a statement writes.
    pub stand_in: Option<(String, String)>,
    pub lines: Vec<String>,
    pub depth: usize,
}

/// One of isl's loops, with what the tree says of it.
#[derive(Clone, Copy)]
pub struct For<'e> {
    pub iterator: &'e str,
    pub first: &'e Term,
    pub last: &'e Term,
    pub step: i64,
    pub body: &'e Ast,
    pub mark: Option<&'e Mark<'e>>,
}

impl For<'_> {
    pub fn role(&self) -> Role {
        if let Some(Mark::Loop(looped, _)) = self.mark { looped.role } else { Role::Plain }
    }
}

pub fn calls(ast: &Ast) -> Vec<(usize, &[Term])> {
    match ast {
        Ast::Block(parts) => parts.iter().flat_map(calls).collect(),
        Ast::For { body, .. } | Ast::Mark(_, body) => calls(body),
        Ast::If(_, then, otherwise) => {
            otherwise.iter().chain([then]).flat_map(|branch| calls(branch)).collect()
        }
        Ast::Call(name, values) => {
            Vec::from_iter(name.get(1..).and_then(|it| it.parse().ok()).map(|at| (at, &values[..])))
        }
    }
}

impl<'e> Emitter<'e> {
    pub fn line(&mut self, text: &str) {
        self.lines.push(format!("{}{text}", "\t".repeat(self.depth)));
    }

    /// Names made inside are free again afterwards.
    pub fn braced(&mut self, head: &str, inside: impl FnOnce(&mut Self)) {
        let (taken, names) = (self.taken.clone(), self.names.clone());
        self.line(format!("{head} {{").trim_start());
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line("}");
        (self.taken, self.names) = (taken, names);
    }

    /// The closing underscore keeps it clear of the macros of headers.
    pub fn fresh(&mut self, stem: &str) -> String {
        let stem = stem.trim_matches('_').to_lowercase();
        let mut candidates =
            std::iter::once(format!("{stem}_")).chain((1..).map(|number| format!("{stem}{number}_")));
        candidates.find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }

    pub fn text(&self, term: &Term) -> String {
        term::written(term, &self.names)
    }

    pub fn counter(&self, statement: usize, depth: usize) -> Option<&'e Counter> {
        Some(&self.scop.loops[*self.scop.statements[statement].loops.get(depth)?])
    }

    pub fn mark(&self, name: &str) -> Option<&'e Mark<'e>> {
        self.generated.marks.get(name.parse::<usize>().ok()?)
    }

    pub fn as_loop(&self, ast: &'e Ast, mark: Option<&'e Mark<'e>>) -> Option<For<'e>> {
        match ast {
            Ast::For { iterator, first, last, step, body } => {
                Some(For { iterator, first, last, step: *step, body, mark })
            }
            Ast::Mark(name, inner) => {
                self.as_loop(inner, Some(self.mark(name).filter(|it| matches!(it, Mark::Loop(..)))?))
            }
            _ => None,
        }
    }

    /// `mark` is of the loop that comes next; `alone` says that no other code shares these braces.
    pub fn code(&mut self, ast: &'e Ast, mark: Option<&'e Mark<'e>>, alone: bool) {
        if self.team.is_some() && !self.holds_shared_loop(ast, mark) {
            self.line("#pragma omp single");
            return self.braced("", |this| this.on_one_thread(|this| this.code(ast, mark, true)));
        }
        if let Some(looped) = self.as_loop(ast, mark) {
            return self.for_loop(looped, alone);
        }
        match ast {
            Ast::Block(parts) => self.block(parts, mark),
            Ast::If(test, then, otherwise) => {
                self.braced(&format!("if ({})", self.text(test)), |this| this.code(then, mark, true));
                if let Some(otherwise) = otherwise {
                    self.lines.pop();
                    self.braced("} else", |this| this.code(otherwise, mark, true));
                }
            }
            Ast::Mark(name, inner) => match self.mark(name) {
                Some(&Mark::Storage(number)) => self.scoped(alone, |this| {
                    this.declare(number);
                    this.code(inner, None, false);
                }),
                mark => self.code(inner, mark, alone),
            },
            _ => calls(ast)
                .into_iter()
                .for_each(|(statement, values)| self.instance(statement, values, &[], alone)),
        }
    }

    pub fn scoped(&mut self, alone: bool, inside: impl FnOnce(&mut Self)) {
        if alone { inside(self) } else { self.braced("", inside) }
    }

    fn declare(&mut self, number: usize) {
        let storage = &self.generated.storages[number];
        let name = self.storage_names[number].as_ref().unwrap_or(&storage.temporary.name);
        let sizes: String = storage
            .dimensions
            .iter()
            .flat_map(|(_, row)| &row.0)
            .map(|(_, size)| format!("[{size}]"))
            .collect();
        self.line(&format!("{} {name}{sizes};", quoted::type_of(storage.temporary)));
    }

    fn for_loop(&mut self, looped: For<'e>, alone: bool) {
        if let Some(block) = self.block_of(looped) {
            return self.blocks(looped, &block, alone);
        }
        if let Some(chain) = self.jammed_chain(looped) {
            return self.jam(&chain, alone);
        }
        self.header(looped, |this| this.code(looped.body, None, true));
    }

    pub fn header(&mut self, looped: For<'e>, body: impl FnOnce(&mut Self)) {
        match looped.role() {
            Role::Threads { dynamic } => {
                let schedule = if dynamic { " schedule(dynamic)" } else { "" };
                match self.team.as_mut().map(|team| std::mem::take(&mut team.nowait)) {
                    None => self.line(&format!("#pragma omp parallel for{schedule}")),
                    Some(nowait) => self
                        .line(&format!("#pragma omp for{schedule}{}", if nowait { " nowait" } else { "" })),
                }
            }
            Role::Simd => self.line("#pragma omp simd"),
            Role::Plain | Role::Jam(_) | Role::Blocks { .. } => {}
        }
        let taken = self.taken.clone();
        let name = self.index_name(looped);
        let (first, test) = (self.text(looped.first), self.test(&name, looped.last));
        let step = if looped.step == 1 { format!("{name}++") } else { format!("{name} += {}", looped.step) };
        self.braced(&format!("for ({} {name} = {first}; {test}; {step})", self.index_type), |this| {
            this.names.insert(looped.iterator.to_owned(), name);
            if matches!(looped.role(), Role::Threads { .. }) { this.on_one_thread(body) } else { body(this) }
        });
        self.taken = taken;
    }

    pub fn test(&self, index: &str, last: &Term) -> String {
        match last {
            Term::Apply(crate::isl::Operator::Infix("-"), operands)
                if operands.get(1) == Some(&Term::Number(1)) =>
            {
                format!("{index} < {}", term::comparand(&operands[0], &self.names))
            }
            _ => format!("{index} <= {}", term::comparand(last, &self.names)),
        }
    }

    fn index_name(&mut self, looped: For<'e>) -> String {
        self.own_index(looped).map_or_else(|| self.fresh(&self.stem(looped)), str::to_owned)
    }

    /// The user's index, if the loop is just that for every statement in it.
    fn own_index(&self, looped: For<'e>) -> Option<&'e str> {
        let own = |&(statement, values): &(usize, &[Term])| {
            let depth = values
                .iter()
                .position(|value| matches!(value, Term::Name(name) if name == looped.iterator))?;
            self.counter(statement, depth)
                .filter(|it| it.quoted_type.to_string() == self.index_type)
                .map(|it| it.name.as_str())
        };
        let name = itertools::Itertools::all_equal_value(&mut calls(looped.body).iter().map(own)).ok()??;
        self.names.values().all(|known| known != name).then_some(name)
    }

    pub fn stem(&self, looped: For<'e>) -> String {
        let Some(Mark::Loop(own, _)) = looped.mark else { return "step".to_owned() };
        let deepest = own
            .body
            .statements()
            .into_iter()
            .max_by_key(|&at| self.scop.statements[at].loops.len())
            .unwrap_or(0);
        let Some((place, size)) = own.row.single(deepest) else { return "wave".to_owned() };
        let index = place
            .indices()
            .max()
            .and_then(|depth| self.counter(deepest, depth))
            .map_or("step", |it| &it.name);
        if size > 1 { format!("{index}_tile") } else { index.to_owned() }
    }
}
