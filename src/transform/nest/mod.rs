//! Restructures an affine nest:
//!
//! ```text
//! {
//!     const long n_ = n;
//!     if (guard) { the new loops } else
//! the original nest, untouched
//! }
//! ```
//!
//! `arrange` proposes a tree of loops, `verify` proves it, isl generates its bounds and `emit`
//! writes it. The result is right for every value of the nest's sizes.

mod arrange;
mod blocks;
mod emit;
mod guard;
mod instance;
mod kernel;
mod locality;
mod model;
mod quoted;
mod recipe;
mod registers;
mod schedule;
mod split;
mod storage;
mod summary;
mod term;
#[cfg(test)]
mod tests;
mod tree;
mod verify;
mod wavefront;

pub use recipe::{DECISIONS, Inner, JOININGS, Recipe};
pub use summary::Benefits;

use super::layout::Layout;
use super::{Edit, Sources};
use crate::facts::scop::Scop;
use crate::facts::{Location, RESTRUCTURED_MARK};
use crate::ir::words;
use crate::isl::{Context, GaveUp, Result};
use arrange::Arranger;
use emit::{Emitter, Team};
use guard::{Guard, SIZE_BITS};
use itertools::Itertools;
use model::Model;
use schedule::Generated;
use std::time::Duration;

/// isl's allowance for one recipe.
const MOST_OPERATIONS: u64 = 3_000_000;
/// More than this is no patch to review.
const MOST_LINES: usize = 600;
/// Sizes must be allowed to reach 2 to this power.
const FEWEST_SIZE_BITS: u32 = 14;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restructured {
    pub edit: Edit,
    /// Such as `tiled 32x32x256, interchanged to i k j, simd, parallel`.
    pub summary: String,
    pub benefits: Benefits,
}

/// `None` when the recipe cannot be proven for this nest within isl's allowance of steps and time.
pub fn restructure(
    scop: &Scop,
    location: &Location,
    sources: &Sources,
    recipe: &Recipe,
    patience: Duration,
) -> Option<Restructured> {
    let context = Context::new().ok()?;
    context.allow(MOST_OPERATIONS);
    let (lines, summary, benefits) =
        context.within(patience, || new_code(&context, scop, sources, recipe)).ok()?;
    Some(Restructured {
        edit: edit(&lines, scop, location, sources.bytes(&location.file))?,
        summary,
        benefits,
    })
}

fn new_code(
    context: &Context,
    scop: &Scop,
    sources: &Sources,
    recipe: &Recipe,
) -> Result<(Vec<String>, String, Benefits)> {
    let model = Model::new(context, scop)?;
    let guard = Guard::of(&model, recipe.least_work)?;
    let tree = Arranger { model: &model, recipe }.nest()?;
    verify::verify(&model, &tree)?;
    let guard = guard.for_each_start(tree.loops_around_threads().unwrap_or_default());
    let generated = schedule::generate(&model, &tree)?;
    let team = Team::of(&model, &tree, &generated).filter(|_| recipe.one_region);
    let summary = summary::summary(&model, &tree) + if team.is_some() { " in one region" } else { "" };

    let mut emitter = emitter(scop, &generated, sources);
    // The margin is for the copies that jamming adds.
    let fits = |&bits: &u32| term::largest_value(&generated.ast, 1 << bits) < i64::from(i32::MAX / 2);
    let size_bits = (FEWEST_SIZE_BITS..=SIZE_BITS).rev().find(fits).ok_or(GaveUp)?;
    emitter.line(&format!("{RESTRUCTURED_MARK} {summary}. */"));
    for (number, parameter) in scop.parameters.iter().enumerate() {
        let name = emitter.fresh(&quoted::stem(parameter));
        emitter.line(&format!("const long {name} = {};", quoted::value(parameter)));
        emitter.names.insert(format!("p{number}"), name);
    }
    let tests = guard.tests(&model, &emitter.names, size_bits);
    let (first, rest) = tests.split_first().map_or(("1", &[][..]), |(first, rest)| (first, rest));
    let head = std::iter::once(format!("if ({first}")).chain(rest.iter().map(|test| format!("\t&& {test}")));
    head.for_each(|line| emitter.line(&line));
    emitter.lines.last_mut().into_iter().for_each(|line| line.push_str(") {"));
    emitter.depth += 1;
    emitter.team = team;
    if emitter.team.is_some() {
        emitter.line("#pragma omp parallel");
    }
    emitter.scoped(emitter.team.is_none(), |emitter| emitter.code(&generated.ast, None, true));
    if emitter.lines.len() > MOST_LINES {
        Err(GaveUp)
    } else {
        Ok((emitter.lines, summary, Benefits::of(&tree)))
    }
}

fn emitter<'e>(scop: &'e Scop, generated: &'e Generated<'e>, sources: &Sources) -> Emitter<'e> {
    let index_type = if scop.loops.iter().all(|it| it.ty.size() == Some(8)) { "long" } else { "int" };
    // A macro of any file may name a member or a constant.
    let texts = sources.texts().map(String::from_utf8_lossy).collect_vec();
    let taken = texts
        .iter()
        .flat_map(|text| words(text))
        .chain(scop.names.iter().map(String::as_str))
        .filter(|word| word.ends_with('_'))
        .map(str::to_owned)
        .collect();
    let (names, storage_names, team, lines) = Default::default();
    let mut emitter = Emitter {
        scop,
        generated,
        index_type,
        names,
        taken,
        storage_names,
        team,
        stand_in: None,
        lines,
        depth: 1,
    };
    let declared = || scop.temporaries.iter().map(|it| &it.name).chain(scop.loops.iter().map(|it| &it.name));
    for storage in &generated.storages {
        let name = &storage.temporary.name;
        // To a statement that is no user, the name may mean something else.
        let is_own =
            declared().filter(|&it| it == name).count() == 1 && storage.scope.statements() == storage.users;
        let array = (!is_own || !storage.dimensions.is_empty()).then(|| emitter.fresh(name));
        emitter.storage_names.push(array);
    }
    emitter
}

fn edit(lines: &[String], scop: &Scop, location: &Location, source: &[u8]) -> Option<Edit> {
    let place = location.bytes.clone();
    let layout = Layout::around(source, &place);
    let used = |&&(name, _): &&(&str, &str)| lines.iter().any(|line| line.contains(name));
    let macros = term::MACROS.iter().filter(used).collect_vec();
    let defines = macros.iter().map(|(name, body)| format!("\t#define {name}{body}"));
    let undefines = macros.iter().map(|(name, _)| format!("\t\t#undef {name}"));
    let (open, close) = if scop.is_sequence() { ("\t} else {", "}}") } else { ("\t} else", "}") };
    let all = ["{".to_owned()]
        .into_iter()
        .chain(defines)
        .chain(lines.iter().cloned())
        .chain(undefines)
        .chain([open.to_owned()]);
    let mut text = if layout.line_start.is_some() { String::new() } else { layout.newline.to_owned() };
    text.extend(all.map(|line| layout.line(0, &line)));
    let close = [layout.newline, &layout.indent, close].concat();
    let text =
        [text.as_bytes(), layout.indent.as_bytes(), source.get(place.clone())?, close.as_bytes()].concat();
    Some(Edit {
        file: location.file.clone(),
        bytes: layout.line_start.unwrap_or(place.start)..place.end,
        text,
    })
}
