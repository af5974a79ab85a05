//! What code names or declares in ways that leave no statement or expression in the IR.

use super::{Rewriter, Span};
use serde::{Deserialize, Serialize};

/// Once the units are joined, the lists of places are sorted.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Mentions {
    /// Where C++ code names a class outside the system's headers, as in [`super::Makeup::classes`].
    pub classes: Vec<(Span, String)>,
    /// The names that a `decltype` may be applied to.
    pub decltype_operands: Vec<(Span, String)>,
    /// The statements that declare something other than an automatic variable.
    pub declarations: Vec<Span>,
    /// Where an object of a class is destroyed by code that the IR does not have.
    pub destructions: Vec<(Span, String)>,
    /// Each class with one that it holds, derives from, or may stand for.
    pub parts: Vec<(String, String)>,
}

fn within(sorted: &[(Span, String)], code: Span) -> impl Iterator<Item = &str> {
    let first = sorted.partition_point(|(at, _)| (at.file, at.start) < (code.file, code.start));
    let begun = sorted[first..].iter().take_while(move |(at, _)| at.file == code.file && at.start < code.end);
    begun.map(|(_, name)| name.as_str())
}

impl Mentions {
    pub fn classes_in(&self, code: Span) -> impl Iterator<Item = &str> {
        within(&self.classes, code)
    }

    pub fn destroyed_at(&self, code: Span) -> impl Iterator<Item = &str> {
        let first = self.destructions.partition_point(|(at, _)| *at < code);
        self.destructions[first..]
            .iter()
            .take_while(move |(at, _)| *at == code)
            .map(|(_, class)| class.as_str())
    }

    /// These classes, and all that lie in them.
    pub fn with_parts<'a>(&'a self, classes: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(classes));
        while let Some(class) = pending.pop() {
            if !found.contains(&class) {
                found.push(class);
                let first = self.parts.partition_point(|(whole, _)| whole.as_str() < class);
                let own = self.parts[first..].iter().take_while(|(whole, _)| whole == class);
                pending.extend(own.map(|(_, part)| part.as_str()));
            }
        }
        found
    }

    pub fn takes_decltype_of(&self, name: &str, code: Span) -> bool {
        within(&self.decltype_operands, code).any(|operand| operand == name)
    }

    /// It declares a static variable, a type, an enumerator or an alias.
    pub fn has_untraced_declaration(&self, code: Span) -> bool {
        let first = self.declarations.partition_point(|at| *at < Span { end: 0, ..code });
        self.declarations.get(first).is_some_and(|at| at.file == code.file && at.start < code.end)
    }

    /// Adds those of one unit.
    pub fn join(&mut self, mut other: Self, ids: &mut impl Rewriter) {
        let placed = [&mut other.classes, &mut other.decltype_operands, &mut other.destructions];
        placed.into_iter().flatten().for_each(|(span, _)| ids.span(span));
        other.declarations.iter_mut().for_each(|span| ids.span(span));
        self.classes.extend(other.classes);
        self.decltype_operands.extend(other.decltype_operands);
        self.declarations.extend(other.declarations);
        self.destructions.extend(other.destructions);
        self.parts.extend(other.parts);
    }

    pub fn sort(&mut self) {
        self.classes.sort();
        self.classes.dedup();
        self.decltype_operands.sort();
        self.declarations.sort();
        self.destructions.sort();
        self.parts.sort();
        self.parts.dedup();
    }
}
