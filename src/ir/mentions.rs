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
        other.classes.iter_mut().chain(&mut other.decltype_operands).for_each(|(span, _)| ids.span(span));
        other.declarations.iter_mut().for_each(|span| ids.span(span));
        for lambda in &mut other.generic_lambdas {
            ids.span(&mut lambda.span);
            lambda.variables.iter_mut().for_each(|(variable, _)| ids.variable(variable));
        }
        self.classes.extend(other.classes);
        self.decltype_operands.extend(other.decltype_operands);
        self.declarations.extend(other.declarations);
        self.generic_lambdas.extend(other.generic_lambdas);
    }

    pub fn sort(&mut self) {
        self.classes.sort();
        self.classes.dedup();
        self.decltype_operands.sort();
        self.declarations.sort();
    }
}
