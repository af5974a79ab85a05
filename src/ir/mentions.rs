//! What code names or declares in ways that leave no statement or expression in the IR.

use super::{Rewriter, Span, VarId};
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
    pub generic_lambdas: Vec<GenericLambda>,
    pub templates: Vec<UnseenTemplate>,
    /// Where an object of a class is destroyed by code that the IR does not have.
    pub destructions: Vec<(Span, String)>,
    /// Each class with one that it holds, derives from, or may stand for.
    pub parts: Vec<(String, String)>,
}

/// A function template, or a member of a class template, of which libclang shows no instantiation. A library or the
/// end of a scope may run one all the same.
#[derive(Debug, Serialize, Deserialize)]
pub struct UnseenTemplate {
    /// Unqualified, as are all these names.
    pub name: String,
    /// The one that it is a member of, or else that of its first parameter.
    pub class: Option<String>,
    /// The statics that it names and that can change, each with whether it may change them.
    pub statics: Vec<(VarId, bool)>,
    /// The same, by name, for those that each instantiation has its own of.
    pub own_statics: Vec<String>,
    /// The functions and classes that it may use.
    pub names: Vec<String>,
    /// It may change what its object or its arguments lead to.
    pub changes_operands: bool,
}

/// Only the library may instantiate it, so this is all that is known of its body.
#[derive(Debug, Serialize, Deserialize)]
pub struct GenericLambda {
    pub span: Span,
    /// The outer variables that it names, each with whether it may do more than take their values.
    pub variables: Vec<(VarId, bool)>,
    /// The unqualified names of the functions and classes that it may use.
    pub names: Vec<String>,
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

    /// One for each instantiation and unit that has it.
    pub fn generic_lambdas_at(&self, span: Span) -> impl Iterator<Item = &GenericLambda> + Clone {
        self.generic_lambdas.iter().filter(move |lambda| lambda.span == span)
    }

    /// Adds those of one unit.
    pub fn join(&mut self, mut other: Self, ids: &mut impl Rewriter) {
        let placed = [&mut other.classes, &mut other.decltype_operands, &mut other.destructions];
        placed.into_iter().flatten().for_each(|(span, _)| ids.span(span));
        other
            .templates
            .iter_mut()
            .flat_map(|it| &mut it.statics)
            .for_each(|(variable, _)| ids.variable(variable));
        other.declarations.iter_mut().for_each(|span| ids.span(span));
        for lambda in &mut other.generic_lambdas {
            ids.span(&mut lambda.span);
            lambda.variables.iter_mut().for_each(|(variable, _)| ids.variable(variable));
        }
        self.classes.extend(other.classes);
        self.decltype_operands.extend(other.decltype_operands);
        self.declarations.extend(other.declarations);
        self.generic_lambdas.extend(other.generic_lambdas);
        self.templates.extend(other.templates);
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
