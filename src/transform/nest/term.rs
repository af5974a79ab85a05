//! isl's expressions as C.

use crate::isl::{Ast, Operator, Term};
use itertools::Itertools;
use std::collections::HashMap;

/// The macros that written terms may use, defined around the nest.
pub const MACROS: [(&str, &str); 3] = [
    ("NEST_MIN", "(a, b) ((a) < (b) ? (a) : (b))"),
    ("NEST_MAX", "(a, b) ((a) > (b) ? (a) : (b))"),
    ("NEST_FLOOR", "(a, b) (((a) < 0 ? (a) - (b) + 1 : (a)) / (b))"),
];

/// C text for isl's names.
pub type Names = HashMap<String, String>;

const SUM: u8 = 4;
const ATOM: u8 = 7;

fn precedence(term: &Term) -> u8 {
    match term {
        Term::Apply(Operator::Select, _) => 0,
        // Equal, so that a mixture gets the parentheses that compilers ask for.
        Term::Apply(Operator::Infix("||" | "&&"), _) => 1,
        Term::Apply(Operator::Infix("+" | "-"), _) => SUM,
        Term::Apply(Operator::Infix("*" | "/" | "%"), _) => 5,
        Term::Apply(Operator::Infix(_), _) => 3,
        Term::Apply(Operator::Negate, _) | Term::Number(..0) => 6,
        _ => ATOM,
    }
}

pub fn written(term: &Term, names: &Names) -> String {
    let (operator, operands) = match term {
        Term::Name(name) => return names.get(name).unwrap_or(name).clone(),
        Term::Number(value) => return value.to_string(),
        Term::Apply(operator, operands) => (*operator, operands),
    };
    let inner = |(at, operand): (usize, &Term)| {
        let same = matches!(operand, Term::Apply(inner, _) if *inner == operator) || precedence(term) == SUM;
        let chains = at == 0 && same && matches!(operator, Operator::Infix(_));
        bound(operand, names, precedence(term) + u8::from(!chains))
    };
    let call = |name: &str| {
        operands
            .iter()
            .map(|it| written(it, names))
            .reduce(|a, b| format!("{name}({a}, {b})"))
            .unwrap_or_default()
    };
    let mut parts = operands.iter().enumerate().map(inner);
    match operator {
        Operator::Infix(symbol) => parts.join(&format!(" {symbol} ")),
        Operator::Negate => format!("-{}", parts.join("")),
        Operator::Select => parts.zip([" ? ", " : ", ""]).map(|(part, after)| part + after).join(""),
        Operator::Min => call(MACROS[0].0),
        Operator::Max => call(MACROS[1].0),
        Operator::Floor => call(MACROS[2].0),
    }
}

fn bound(term: &Term, names: &Names, least: u8) -> String {
    if precedence(term) < least { format!("({})", written(term, names)) } else { written(term, names) }
}

/// In parentheses unless it is one name, number or call.
pub fn operand(term: &Term, names: &Names) -> String {
    bound(term, names, ATOM)
}

/// Fit to stand on one side of a comparison.
pub fn comparand(term: &Term, names: &Names) -> String {
    bound(term, names, SUM)
}

pub fn infix(left: Term, symbol: &'static str, right: Term) -> Term {
    Term::Apply(Operator::Infix(symbol), vec![left, right])
}

pub fn plus(term: Term, amount: i64) -> Term {
    match (&term, amount) {
        (Term::Number(value), _) => Term::Number(value + amount),
        (_, 0) => term,
        (Term::Apply(Operator::Infix(sign), operands), _) => match (*sign, &operands[..]) {
            ("+", [rest, Term::Number(offset)]) => plus(rest.clone(), amount + offset),
            ("-", [rest, Term::Number(offset)]) => plus(rest.clone(), amount - offset),
            _ => added(term, amount),
        },
        _ => added(term, amount),
    }
}

fn added(term: Term, amount: i64) -> Term {
    infix(term, if amount < 0 { "-" } else { "+" }, Term::Number(amount.abs()))
}

pub fn mentions(term: &Term, name: &str) -> bool {
    match term {
        Term::Name(own) => own == name,
        Term::Number(_) => false,
        Term::Apply(_, operands) => operands.iter().any(|operand| mentions(operand, name)),
    }
}

/// The term, `amount` iterations later in the loop over `iterator`.
pub fn shifted(term: &Term, iterator: &str, amount: i64) -> Term {
    replaced(term, iterator, &plus(Term::Name(iterator.into()), amount))
}

pub fn replaced(term: &Term, iterator: &str, by: &Term) -> Term {
    match term {
        Term::Name(name) if name == iterator => by.clone(),
        Term::Apply(operator, operands) => {
            Term::Apply(*operator, operands.iter().map(|it| replaced(it, iterator, by)).collect())
        }
        _ => term.clone(),
    }
}

/// The operands of a minimum, or else the term itself.
pub fn upper_bounds(term: &Term) -> &[Term] {
    if let Term::Apply(Operator::Min, operands) = term { operands } else { std::slice::from_ref(term) }
}

/// Bounds the size of every number that the loops compute, if no parameter exceeds `limit`.
pub fn largest_value(ast: &Ast, limit: i64) -> i64 {
    let mut sizes = Sizes { limit, iterators: HashMap::new(), largest: 0 };
    sizes.visit(ast);
    sizes.largest
}

struct Sizes<'a> {
    limit: i64,
    iterators: HashMap<&'a str, i64>,
    largest: i64,
}

impl<'a> Sizes<'a> {
    fn visit(&mut self, ast: &'a Ast) {
        match ast {
            Ast::Block(parts) => parts.iter().for_each(|part| self.visit(part)),
            Ast::Mark(_, inner) => self.visit(inner),
            Ast::Call(_, values) => values.iter().for_each(|value| _ = self.of(value)),
            Ast::If(test, then, otherwise) => {
                self.of(test);
                otherwise.iter().chain([then]).for_each(|branch| self.visit(branch));
            }
            Ast::For { iterator, first, last, step, body } => {
                let size = self.of(first).max(self.of(last)).saturating_add(*step);
                self.largest = self.largest.max(size);
                self.iterators.insert(iterator, size);
                self.visit(body);
            }
        }
    }

    fn of(&mut self, term: &Term) -> i64 {
        let size = match term {
            Term::Name(name) => self.iterators.get(name.as_str()).copied().unwrap_or(self.limit),
            Term::Number(value) => value.saturating_abs(),
            Term::Apply(operator, operands) => {
                let sizes = operands.iter().map(|operand| self.of(operand)).collect_vec();
                match (operator, &sizes[..]) {
                    (Operator::Infix("+" | "-"), &[a, b]) => a.saturating_add(b),
                    (Operator::Infix("*"), &[a, b]) => a.saturating_mul(b),
                    (Operator::Infix("/") | Operator::Floor, &[a, b]) => a / b.max(1) + 1,
                    _ => sizes.into_iter().max().unwrap_or(0),
                }
            }
        };
        self.largest = self.largest.max(size);
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parentheses_keep_the_meaning() {
        let [a, b, c] = ["a", "b", "c"].map(|name| Term::Name(name.to_owned()));
        let text = |term: Term| written(&term, &Names::new());
        assert_eq!(text(infix(infix(a.clone(), "+", b.clone()), "-", c.clone())), "a + b - c");
        assert_eq!(text(infix(a.clone(), "-", infix(b.clone(), "+", c.clone()))), "a - (b + c)");
        assert_eq!(text(infix(infix(a.clone(), "||", b), "&&", c)), "(a || b) && c");
        assert_eq!(text(shifted(&Term::Apply(Operator::Negate, vec![a]), "a", 1)), "-(a + 1)");
    }
}
