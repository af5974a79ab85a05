//! Compares the branches that a parse took with those that the real compiler's preprocessor takes.

use crate::ir::{Conditional, Line, Outline};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::ops::Range;

/// One of the user's files in one parse.
pub struct Reading<'a> {
    pub bytes: &'a [u8],
    pub outline: &'a Outline,
    pub skipped: &'a [Range<u32>],
}

pub enum Finding {
    /// The compiler takes this branch instead, or none.
    Other(Option<usize>),
    /// Its output does not show which it takes.
    Unseen,
}

impl<'a> Reading<'a> {
    /// Each conditional that the parse may have decided otherwise. `live` holds the lines that gave the compiler text.
    pub fn compare(&self, live: &BTreeSet<u32>) -> Vec<(&'a Conditional, Finding)> {
        let breaks = self.bytes.iter().positions(|&byte| byte == b'\n').collect_vec();
        let number = |byte: usize| breaks.partition_point(|&at| at < byte) as u32 + 1;
        let has_output = |(opening, inside): &(usize, Range<usize>)| {
            let (before, after) =
                (self.outline.lines[*opening].bytes.end, self.outline.lines[inside.end].bytes.start);
            live.range(number(before) + 1..).next().is_some_and(|&line| line < number(after))
        };
        let (mut found, mut settled) = (Vec::new(), 0);
        for conditional in self.outline.choices().filter(|it| self.outline.is_reached(it, self.skipped)) {
            let taken = self.outline.taken(conditional, self.skipped);
            let finding = match conditional.branches().position(|branch| has_output(&branch)) {
                _ if conditional.lines().start < settled => None,
                Some(real) => (taken != Some(real)).then_some(Finding::Other(Some(real))),
                None => taken.and_then(|taken| self.explain_silence(conditional, taken)),
            };
            if matches!(finding, Some(Finding::Other(_))) {
                settled = conditional.lines().end;
            }
            found.extend(finding.map(|finding| (conditional, finding)));
        }
        found
    }

    /// The compiler gave no text for any branch.
    fn explain_silence(&self, conditional: &Conditional, taken: usize) -> Option<Finding> {
        let lines = |inside: Range<usize>| self.outline.lines[inside].iter();
        let (_, inside) = conditional.branches().nth(taken)?;
        if !lines(inside).any(|line| !line.is_skipped(self.skipped) && gives_text(line)) {
            return None;
        }
        // The arguments of a macro come out on the line of its name.
        if self.is_in_parentheses(conditional) {
            return Some(Finding::Unseen);
        }
        let has_else =
            conditional.branches().any(|(opening, _)| self.outline.lines[opening].condition().is_none());
        Some(match conditional.branches().position(|(_, inside)| !lines(inside).any(gives_text)) {
            None if has_else => Finding::Unseen,
            silent => Finding::Other(silent),
        })
    }

    fn is_in_parentheses(&self, conditional: &Conditional) -> bool {
        let before = self.outline.lines[..conditional.lines().start].iter();
        let code = before.filter(|line| line.directive().is_none() && !line.is_skipped(self.skipped));
        let opened =
            |line: &Line| line.text.matches('(').count() as i64 - line.text.matches(')').count() as i64;
        code.map(opened).sum::<i64>() != 0
    }
}

/// False for a line that may be a macro alone, which may expand to nothing.
fn gives_text(line: &Line) -> bool {
    if line.directive().is_some() {
        return line.changed_macro().is_some() || line.includes();
    }
    let is_macro = line.text.trim_start_matches('_').starts_with(|c: char| c.is_ascii_uppercase());
    !is_macro || line.text.ends_with([';', '{', '}', ','])
}

/// Writes constants over the conditions, and moves no byte.
pub fn force(bytes: &mut [u8], outline: &Outline, conditional: &Conditional, branch: Option<usize>) {
    for (at, (opening, _)) in conditional.branches().enumerate() {
        let line = &outline.lines[opening];
        let constant = format!("#{} {}", if at == 0 { "if" } else { "elif" }, u8::from(branch == Some(at)));
        if let Some(place) = bytes.get_mut(line.bytes.clone()).filter(|_| line.condition().is_some()) {
            place.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            place.iter_mut().zip(constant.bytes()).for_each(|(byte, new)| *byte = new);
        }
    }
}
