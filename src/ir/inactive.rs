//! Text in and above a loop that this build leaves out. No proof has seen it, so an edit goes under the conditions
//! that leave it out.

use super::{Conditional, FileId, Line, Outline, Program, SourceFile, Span, UnitId};
use itertools::Itertools;
use std::collections::HashMap;
use std::ops::Range;

/// Keeps the outline of each file that was read.
#[derive(Default)]
pub struct Readings(HashMap<FileId, Outline>);

impl Readings {
    pub fn of<'a>(&'a mut self, program: &'a Program, unit: UnitId, id: FileId) -> Reading<'a> {
        let (file, reads) = (&program[id], &program[unit].reads);
        let skipped = reads.iter().find(|(read, _)| *read == id).map_or(&[][..], |(_, skipped)| skipped);
        Reading { file, outline: self.0.entry(id).or_insert_with(|| Outline::of(&file.bytes)), skipped }
    }
}

/// One file as one unit reads it.
pub struct Reading<'a> {
    file: &'a SourceFile,
    outline: &'a Outline,
    skipped: &'a [Range<u32>],
}

impl Reading<'_> {
    /// Tests for `#if` that all hold where the loop reads as it does here.
    pub fn conditions(&self, looped: Span) -> Result<Vec<String>, &'static str> {
        let (outline, own) = (self.outline, self.lines_of(looped));
        let above = self.code_before(looped).map_or(0, |line| line + 1)..own.start;
        let is_near = |conditional: &&Conditional| {
            let lines = conditional.lines();
            own.start <= lines.start && lines.end <= own.end
                || above.contains(&(lines.end - 1)) && self.hides_a_pragma(conditional)
        };
        // Both values of `NDEBUG` are analysed.
        let is_open = |conditional: &&Conditional| {
            outline.is_reached(conditional, self.skipped)
                && outline.tested(conditional).any(|name| name != "NDEBUG")
        };
        let open = outline.choices().filter(is_near).filter(is_open).collect_vec();
        let (Some(first), Some(last)) = (open.first(), open.last()) else { return Ok(Vec::new()) };
        let between = first.lines().start.min(own.start)..last.lines().start.max(own.start);
        let changes_macros = |line: &Line| line.changed_macro().is_some() || line.includes();
        let is_of_its_place = |name: &str| matches!(name, "__LINE__" | "__COUNTER__");
        if outline.lines[between].iter().any(|line| changes_macros(line) && !line.is_skipped(self.skipped))
            || open.iter().any(|conditional| outline.tested(conditional).any(is_of_its_place))
        {
            return Err("an `#if` hides a part of it, and that test cannot be repeated before it");
        }
        Ok(open.into_iter().flat_map(|conditional| self.tests(conditional)).unique().collect())
    }

    /// No directive may come between an attribute and its statement.
    pub fn follows_an_attribute(&self, looped: Span) -> bool {
        let Some(line) = self.code_before(looped).map(|line| &self.outline.lines[line]) else { return false };
        let before = self.file.bytes.get(line.bytes.start..line.bytes.end.min(looped.start as usize));
        Outline::of(before.unwrap_or_default()).lines.last().is_some_and(|line| line.text.ends_with("]]"))
    }

    fn lines_of(&self, span: Span) -> Range<usize> {
        let (lines, bytes) = (&self.outline.lines, span.range());
        let start = lines.partition_point(|line| line.bytes.end <= bytes.start);
        start..lines.partition_point(|line| line.bytes.start < bytes.end).max(start)
    }

    /// The line of the last token of code before the span.
    fn code_before(&self, span: Span) -> Option<usize> {
        let begun = self.outline.lines.partition_point(|line| line.bytes.start < span.start as usize);
        self.outline.lines[..begun]
            .iter()
            .rposition(|line| line.directive().is_none() && !line.is_skipped(self.skipped))
    }

    /// A branch that is not taken ends with a pragma, which would then stand above the directive.
    fn hides_a_pragma(&self, conditional: &Conditional) -> bool {
        let taken = self.outline.taken(conditional, self.skipped);
        conditional.branches().enumerate().filter(|(at, _)| Some(*at) != taken).any(|(_, (_, inside))| {
            let lines = self.outline.lines[inside].iter().rev();
            let mut last = lines.take_while_inclusive(|line| line.directive().is_some());
            last.any(|line| {
                line.pragma().is_some() || line.text.contains("_Pragma") || line.text.ends_with("]]")
            })
        })
    }

    /// That each branch before the taken one fails, and that one holds.
    fn tests(&self, conditional: &Conditional) -> Vec<String> {
        let taken = self.outline.taken(conditional, self.skipped);
        let test = |(at, (opening, _)): (usize, (usize, _))| {
            let test = self.outline.lines[opening].condition()?;
            Some(match test.strip_prefix('!') {
                _ if Some(at) == taken => test,
                Some(opposite) => opposite.to_owned(),
                None => format!("!{test}"),
            })
        };
        conditional
            .branches()
            .enumerate()
            .take(taken.map_or(usize::MAX, |it| it + 1))
            .filter_map(test)
            .collect()
    }
}

/// The tests that hold where those of any one copy do.
pub fn of_any_copy<'a>(copies: impl Iterator<Item = &'a Vec<String>>) -> Vec<String> {
    match &copies.unique().collect_vec()[..] {
        [] => Vec::new(),
        [only] => only.to_vec(),
        several if several.iter().any(|tests| tests.is_empty()) => Vec::new(),
        several => vec![format!(
            "({})",
            several.iter().map(|tests| format!("({})", tests.join(" && "))).join(" || ")
        )],
    }
}
