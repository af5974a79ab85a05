//! Writes the user's statements, and the innermost loops around them with their unrolled copies.

use super::emit::{Emitter, For, calls};
use super::quoted;
use super::registers::Register;
use super::schedule::Mark;
use super::storage::Storage;
use super::term;
use super::tree::{Role, Row, Tree};
use crate::facts::scop::Temporary;
use crate::ir::{Quote, words};
use crate::isl::{Ast, Term};
use itertools::Itertools;
use std::ops::Range;

type Replacement = (Range<usize>, String);

fn replaced(text: &str, replacements: &[Replacement]) -> String {
    let (mut result, mut done) = (String::new(), 0);
    // A macro may use its argument twice.
    for (bytes, new) in replacements.iter().sorted_by_key(|(bytes, _)| bytes.start).dedup() {
        result.extend([text.get(done..bytes.start).unwrap_or_default(), new]);
        done = bytes.end;
    }
    result + text.get(done..).unwrap_or_default()
}

impl<'e> Emitter<'e> {
    /// One run of a statement, with its indices bound to these values.
    pub fn instance(&mut self, at: usize, values: &[Term], registers: &[Replacement], alone: bool) {
        let statement = &self.scop.statements[at];
        let text = replaced(&quoted::statement(statement), registers);
        let bindings = statement.bindings.iter().map(Quote::to_string).collect_vec();
        let is_used = |depth: usize, name: &str| {
            let mut texts = bindings.iter().chain([&text]);
            statement.hidden_indices.contains(&depth)
                || texts.any(|text| words(text).any(|word| word == name))
        };
        let mut before = Vec::new();
        for (depth, value) in values.iter().map(|value| self.text(value)).enumerate() {
            let counter = self.counter(at, depth).filter(|it| it.name != value && is_used(depth, &it.name));
            before.extend(counter.map(|it| format!("const {} {} = {value};", it.quoted_type, it.name)));
        }
        before.extend(bindings);
        let after = self.open_temporaries(at, values, &mut before);
        self.scoped(alone || before.is_empty(), |this| {
            before.iter().chain([&text]).chain(&after).for_each(|line| this.line(line));
        });
    }

    /// Each temporary of the statement, with the text of its copy where that lies in an array.
    fn copies(&self, at: usize, values: &[Term]) -> Vec<(&'e Storage<'e>, Option<String>)> {
        let mut tiles = values.iter().skip(self.scop.statements[at].loops.len());
        let used =
            self.generated.storages.iter().zip(&self.storage_names).filter(|(it, _)| it.users.contains(&at));
        let copy = |(storage, array): (&'e Storage<'e>, &Option<String>)| {
            let subscript = |(&(depth, row), tile): (&(usize, &Row), &Term)| {
                let ((place, size), index) = (row.single(at)?, values.get(depth)?.clone());
                let index = if place.coefficient(depth) < 0 {
                    term::infix(Term::Number(0), "-", index)
                } else {
                    index
                };
                let start = term::infix(Term::Number(size), "*", tile.clone());
                Some(format!("[{}]", self.text(&term::infix(term::plus(index, place.offset()), "-", start))))
            };
            let subscripts: String =
                storage.dimensions.iter().zip(&mut tiles).filter_map(subscript).collect();
            let array = array.as_ref().filter(|_| !matches!(storage.scope, Tree::Statement(_)));
            (storage, array.map(|name| format!("{name}{subscripts}")))
        };
        used.map(copy).collect()
    }

    fn writes(&self, at: usize, temporary: &Temporary) -> bool {
        self.scop.statements[at].accesses.iter().any(|it| it.array == temporary.array && it.write)
    }

    /// The temporary that the statement writes, with its copy, if that lies in an array.
    pub fn stored_copy(&self, at: usize, values: &[Term]) -> Option<(&'e Temporary, String)> {
        let (storage, copy) =
            self.copies(at, values).into_iter().find(|(it, _)| self.writes(at, it.temporary))?;
        Some((storage.temporary, copy?))
    }

    /// Lends each stored copy to the statement under the user's name, and gives the lines that take it back.
    fn open_temporaries(&self, at: usize, values: &[Term], before: &mut Vec<String>) -> Vec<String> {
        let mut after = Vec::new();
        for (Storage { temporary, scope, .. }, copy) in self.copies(at, values) {
            let declared = format!("{} {}", quoted::type_of(temporary), temporary.name);
            before.extend(matches!(scope, Tree::Statement(_)).then(|| format!("{declared};")));
            let Some(copy) = copy else { continue };
            let is_written = self.writes(at, temporary);
            let stand_in = self.stand_in.clone().filter(|_| is_written);
            let (declared, copy) =
                stand_in.map_or((declared, copy), |(ty, copy)| (format!("{ty} {}", temporary.name), copy));
            let first = self.scop.statements[at].accesses.iter().find(|it| it.array == temporary.array);
            before.push(if first.is_some_and(|it| it.read) {
                format!("{declared} = {copy};")
            } else {
                format!("{declared};")
            });
            after.extend(is_written.then(|| format!("{copy} = {};", temporary.name)));
        }
        after
    }

    /// This loop and those inside it, if it is innermost, or to be jammed and no bound inside moves with it.
    pub fn jammed_chain(&self, looped: For<'e>) -> Option<Vec<For<'e>>> {
        if matches!(looped.body, Ast::Call(..)) {
            return Some(vec![looped]);
        }
        let Role::Jam(_) = looped.role() else { return None };
        let inside = self.jammed_chain(self.as_loop(looped.body, None)?)?;
        let is_fixed = |inner: &For| {
            ![inner.first, inner.last].iter().any(|bound| term::mentions(bound, looped.iterator))
        };
        inside.iter().all(is_fixed).then(|| [vec![looped], inside].concat())
    }

    pub fn jam(&mut self, chain: &[For<'e>], alone: bool) {
        let Some(innermost) = chain.last() else { return };
        for (statement, values) in calls(innermost.body) {
            self.unroll(chain, statement, vec![values.to_vec()], alone);
        }
    }

    fn unroll(&mut self, chain: &[For<'e>], statement: usize, copies: Vec<Vec<Term>>, alone: bool) {
        let Some((&looped, inside)) = chain.split_first() else { return };
        if inside.is_empty() {
            return self.innermost(looped, statement, &copies);
        }
        let times = if let Role::Jam(times) = looped.role() { times as i64 } else { 1 };
        let later = |(values, copy): (&Vec<Term>, i64)| {
            values.iter().map(|it| term::shifted(it, looped.iterator, copy * looped.step)).collect()
        };
        let jammed = copies.iter().cartesian_product(0..times).map(later).collect();
        self.scoped(alone, |this| {
            let name = this.fresh(&this.stem(looped));
            this.line(&format!("{} {name} = {};", this.index_type, this.text(looped.first)));
            this.names.insert(looped.iterator.to_owned(), name.clone());
            let whole = this.test(&format!("{name} + {}", (times - 1) * looped.step), looped.last);
            this.braced(&format!("for (; {whole}; {name} += {})", times * looped.step), |this| {
                this.unroll(inside, statement, jammed, true)
            });
            let rest = format!("for (; {}; {name} += {})", this.test(&name, looped.last), looped.step);
            this.braced(&rest, |this| match inside {
                [middle, _] if copies.len() == 1 => {
                    this.header(*middle, |this| this.unroll(&inside[1..], statement, copies, true))
                }
                _ => this.unroll(inside, statement, copies, true),
            });
        });
    }

    fn innermost(&mut self, looped: For<'e>, statement: usize, copies: &[Vec<Term>]) {
        let registers: &[Register] = match looped.mark {
            Some(Mark::Loop(_, registers)) => registers,
            _ => &[],
        };
        let run = |this: &mut Self, replacements: &[Vec<Replacement>]| {
            this.header(looped, |this| {
                for (values, replacements) in copies.iter().zip(replacements) {
                    this.instance(statement, values, replacements, copies.len() == 1);
                }
            });
        };
        let mut replacements = vec![Vec::new(); copies.len()];
        if registers.is_empty() {
            return run(self, &replacements);
        }
        // An element may not exist if the loop does not run.
        let runs = self.test(&term::comparand(looped.first, &self.names), looped.last);
        self.braced(&format!("if ({runs})"), |this| {
            let mut held: Vec<(String, String, bool)> = Vec::new();
            for (register, (copy, values)) in registers.iter().cartesian_product(copies.iter().enumerate()) {
                let element = this.element(statement, register, values);
                let known =
                    held.iter().find(|(known, ..)| *known == element).map(|(_, name, _)| name.clone());
                let name = known.unwrap_or_else(|| {
                    let name = this.fresh(words(&element).next().unwrap_or("value"));
                    this.line(&format!("__typeof__({element}) {name} = {element};"));
                    held.push((element, name.clone(), register.written));
                    name
                });
                replacements[copy]
                    .extend(register.spellings.iter().map(|it| (it.bytes.clone(), name.clone())));
            }
            run(this, &replacements);
            held.iter()
                .filter(|(.., written)| *written)
                .for_each(|(element, name, _)| this.line(&format!("{element} = {name};")));
        });
    }

    pub fn element(&self, statement: usize, register: &Register, values: &[Term]) -> String {
        let spelling = register.spellings[0];
        let code = self.scop.statements[statement].code.to_string();
        let text = code.get(spelling.bytes.clone()).unwrap_or_default();
        let value = |(bytes, depth): &(Range<usize>, usize)| {
            let (value, counter) = (values.get(*depth)?, self.counter(statement, *depth)?);
            let stands_alone =
                text.get(..bytes.start)?.ends_with('[') && text.get(bytes.end..)?.starts_with(']');
            Some((
                bytes.clone(),
                match (stands_alone, counter.quoted_type.to_string() == self.index_type) {
                    (true, _) => self.text(value),
                    (false, true) => term::operand(value, &self.names),
                    (false, false) => {
                        format!("(({}){})", counter.quoted_type, term::operand(value, &self.names))
                    }
                },
            ))
        };
        replaced(text, &spelling.indices.iter().filter_map(value).collect_vec())
    }
}
