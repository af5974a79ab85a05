//! Hands a tree to isl's loop generator, with marks that lead back from its loops to the tree's.

use super::model::{Model, Pairs, indices};
use super::registers::{self, Register};
use super::storage::{self, Storage};
use super::tree::{Loop, Role, Tree};
use crate::isl::{Ast, Result};
use itertools::Itertools;

pub enum Mark<'t> {
    /// The next `for` below is this loop, unless isl found that it runs only once.
    Loop(&'t Loop, Vec<Register<'t>>),
    /// Declares the storage with this number.
    Storage(usize),
}

pub struct Generated<'t> {
    /// A mark's name is its place in `marks`. A call gives the statement's indices, then its place
    /// in each dimension of each storage that it uses.
    pub ast: Ast,
    pub marks: Vec<Mark<'t>>,
    pub storages: Vec<Storage<'t>>,
}

pub fn generate<'t>(model: &Model<'t>, tree: &'t Tree) -> Result<Generated<'t>> {
    let storages = model
        .scop
        .temporaries
        .iter()
        .map(|temporary| storage::place(model, tree, temporary))
        .try_collect()?;
    let mut writer = Writer { model, storages, marks: Vec::new(), path: Vec::new() };
    let statements = tree.statements();
    let domain = |&at: &usize| {
        let tiles = writer
            .tiles(at)
            .enumerate()
            .map(|(number, row)| format!(" and e{number} = {}", row.written(at, 'i')))
            .join("");
        format!("{} : {}{tiles}", writer.tuple(at), model.scop.statements[at].domain)
    };
    let domain = model.enclosed(&statements.iter().map(domain).join("; "));
    let child = writer.node(tree, &model.own_pairs()?)?;
    let ast = model.assumed.generate(&format!("{{ domain: \"{domain}\"{child} }}"))?;
    Ok(Generated { ast, marks: writer.marks, storages: writer.storages })
}

struct Writer<'m, 't> {
    model: &'m Model<'t>,
    storages: Vec<Storage<'t>>,
    marks: Vec<Mark<'t>>,
    path: Vec<&'t Loop>,
}

impl<'t> Writer<'_, 't> {
    fn tiles(&self, statement: usize) -> impl Iterator<Item = &'t super::tree::Row> {
        let used = self.storages.iter().filter(move |storage| storage.users.contains(&statement));
        used.flat_map(|storage| &storage.dimensions).map(|&(_, row)| row)
    }

    fn tuple(&self, statement: usize) -> String {
        let parts = [indices(self.model.depth(statement), 'i'), indices(self.tiles(statement).count(), 'e')];
        format!("S{statement}[{}]", parts.iter().filter(|part| !part.is_empty()).join(", "))
    }

    fn marked(&mut self, mark: Mark<'t>, child: &str) -> String {
        self.marks.push(mark);
        format!(", child: {{ mark: \"{}\"{child} }}", self.marks.len() - 1)
    }

    /// The `child` entry for this tree in isl's notation; nothing for a leaf. `pairs` are the pairs of
    /// one statement's instances that get here.
    fn node(&mut self, tree: &'t Tree, pairs: &Pairs<'t>) -> Result<String> {
        let mut text = match tree {
            // A statement declares its own temporaries, so that it can still be jammed.
            Tree::Statement(_) => return Ok(String::new()),
            Tree::Sequence(parts) => {
                let filter = |part: &Tree| part.statements().into_iter().map(|at| self.tuple(at)).join("; ");
                self.sequence(parts.iter().map(|part| (filter(part), part, pairs.clone())).collect())?
            }
            Tree::Cases(cases) => {
                let mut parts = Vec::new();
                for (filter, case) in cases {
                    let text = filter
                        .iter()
                        .map(|(&at, condition)| format!("{} : {condition}", self.tuple(at)))
                        .join("; ");
                    parts.push((text, case, self.model.between(pairs, filter, filter)?));
                }
                self.sequence(parts)?
            }
            Tree::Loop(looped) => self.band(looped, pairs)?,
        };
        for number in
            self.storages.iter().positions(|storage| std::ptr::eq(storage.scope, tree)).collect_vec()
        {
            text = self.marked(Mark::Storage(number), &text);
        }
        Ok(text)
    }

    fn sequence(&mut self, parts: Vec<(String, &'t Tree, Pairs<'t>)>) -> Result<String> {
        let mut filters = Vec::new();
        for (filter, part, pairs) in parts {
            filters.push(format!(
                "{{ filter: \"{}\"{} }}",
                self.model.enclosed(&filter),
                self.node(part, &pairs)?
            ));
        }
        Ok(format!(", child: {{ sequence: [ {} ] }}", filters.join(", ")))
    }

    fn band(&mut self, looped: &'t Loop, pairs: &Pairs<'t>) -> Result<String> {
        self.path.push(looped);
        // Too little time goes there to pay for more lines.
        let is_an_edge = self.path.iter().any(|it| matches!(it.role, Role::Blocks { .. }));
        let registers = match looped.body {
            Tree::Statement(at) if !is_an_edge => {
                registers::find(self.model, at, &self.path, &pairs.among(&[at]))?
            }
            _ => Vec::new(),
        };
        let body = self.node(&looped.body, pairs)?;
        self.path.pop();
        let place = |at: usize| format!("{} -> [({})]", self.tuple(at), looped.row.written(at, 'i'));
        let places = looped.body.statements().into_iter().map(place).join("; ");
        let schedule = match self.model.scop.parameters.len() {
            // isl would take an empty list for the schedule itself.
            0 => format!("[{{ {places} }}]"),
            count => format!("[{}] -> [{{ {places} }}]", indices(count, 'p')),
        };
        // One loop for each tile loop: threads meet once, and the code stays short.
        let options =
            if looped.row.0.iter().any(|&(_, size)| size > 1) { ", options: \"{ atomic[x] }\"" } else { "" };
        let band = format!(", child: {{ schedule: \"{schedule}\"{options}{body} }}");
        Ok(self.marked(Mark::Loop(looped, registers), &band))
    }
}
