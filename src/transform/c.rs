//! Prints expressions as C or C++, with the parentheses that they need and that compilers ask for.

use crate::facts::{Expression, Operation};
use crate::ir::{BinaryOp, Quote, Type, is_identifier};
use itertools::Itertools;

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Any,
    /// An operand of `&&`.
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

#[derive(Clone, Copy, Default)]
pub struct Printer<'a> {
    pub cpp: bool,
    /// The names of an inspection's counters.
    pub counters: &'a [String],
}

impl Printer<'_> {
    pub fn new(cpp: bool) -> Self {
        Self { cpp, counters: &[] }
    }

    pub fn null(self) -> &'static str {
        if self.cpp { "__null" } else { "0" }
    }

    /// All of them hold.
    pub fn conjunction(self, tests: &[Expression]) -> Vec<String> {
        let least = if tests.len() > 1 { Binding::Comparison } else { Binding::Any };
        tests.iter().map(|test| self.operand(test, least)).collect()
    }

    pub fn print(self, expression: &Expression) -> String {
        self.bare(expression).0
    }

    /// In parentheses, unless it binds at least this tightly.
    pub fn operand(self, expression: &Expression, least: Binding) -> String {
        match self.bare(expression) {
            (text, binding) if binding < least => format!("({text})"),
            (text, _) => text,
        }
    }

    /// A conversion of an operand. C++ projects often forbid C's casts.
    pub fn cast(self, type_name: &str, operand: &str) -> String {
        let inside = without_parentheses(operand).unwrap_or(operand);
        match (self.cpp, is_identifier(type_name)) {
            (false, _) => format!("({type_name}){operand}"),
            (true, true) => format!("{type_name}({inside})"),
            (true, false) => format!("static_cast<{type_name}>({inside})"),
        }
    }

    fn bare(self, expression: &Expression) -> (String, Binding) {
        let number = |text: String| {
            let binding = if text.starts_with('-') { Binding::Prefix } else { Binding::Postfix };
            (text, binding)
        };
        match expression {
            Expression::Int(value) => number(value.to_string()),
            Expression::Long(value) => number(format!("{value}L")),
            Expression::Real(value @ ..1000) => number(format!("{value}.0")),
            Expression::Real(value) => number(format!("{value:e}")),
            Expression::Quote(quote) => quoted(quote),
            Expression::Unary(operation, operand) => self.unary(*operation, operand),
            Expression::Binary(op, left, right) => {
                let (own, on_the_left, on_the_right) = match op {
                    BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem => {
                        (Binding::Product, Binding::Product, Binding::Prefix)
                    }
                    BinaryOp::Add | BinaryOp::Sub => (Binding::Sum, Binding::Sum, Binding::Product),
                    BinaryOp::Shl | BinaryOp::Shr => (Binding::Shift, Binding::Prefix, Binding::Prefix),
                    _ if op.is_comparison() => (Binding::Comparison, Binding::Sum, Binding::Sum),
                    _ => (Binding::Any, Binding::Prefix, Binding::Prefix),
                };
                let (left, right) = (self.operand(left, on_the_left), self.operand(right, on_the_right));
                (format!("{left} {} {right}", op.symbol()), own)
            }
            Expression::Any(all) => {
                (all.iter().map(|it| self.operand(it, Binding::Comparison)).join(" || "), Binding::Any)
            }
            Expression::All(all) => {
                (all.iter().map(|it| self.operand(it, Binding::Comparison)).join(" && "), Binding::Any)
            }
            Expression::Double(bits) => number(format!("{:?}", f64::from_bits(*bits))),
            Expression::Counter(depth) => {
                (self.counters.get(*depth).cloned().unwrap_or_default(), Binding::Postfix)
            }
            Expression::Spliced(pieces) => {
                let value =
                    |it: &Option<Expression>| it.iter().map(|it| self.operand(it, Binding::Postfix)).join("");
                (pieces.iter().map(|(text, it)| format!("{text}{}", value(it))).join(""), Binding::Prefix)
            }
            Expression::Element(both) => (
                format!("{}[{}]", self.operand(&both[0], Binding::Postfix), self.print(&both[1])),
                Binding::Postfix,
            ),
            Expression::Select(all) => {
                let [test, then, otherwise] = all.each_ref().map(|it| self.operand(it, Binding::Comparison));
                (format!("{test} ? {then} : {otherwise}"), Binding::Any)
            }
            Expression::SizeOfType(ty) => (format!("sizeof({})", name_of(*ty)), Binding::Prefix),
        }
    }

    fn unary(self, operation: Operation, operand: &Expression) -> (String, Binding) {
        let [prefixed, tight] =
            [Binding::Prefix, Binding::Postfix].map(|least| move || self.operand(operand, least));
        match operation {
            Operation::Negate => {
                let operand = Some(prefixed()).filter(|it| !it.starts_with('-')).unwrap_or_else(tight);
                (format!("-{operand}"), Binding::Prefix)
            }
            Operation::Not => (format!("!{}", prefixed()), Binding::Prefix),
            Operation::Cast(Type::Bool) if self.cpp => (self.cast("bool", &prefixed()), Binding::Postfix),
            Operation::Cast(ty) if self.cpp => (self.cast(name_of(ty), &prefixed()), Binding::Postfix),
            Operation::Cast(ty) => (self.cast(name_of(ty), &prefixed()), Binding::Prefix),
            Operation::AddressOf => (format!("&{}", tight()), Binding::Prefix),
            Operation::SizeOf => (format!("sizeof {}", tight()), Binding::Prefix),
            Operation::Load(ty) => {
                let (ty, address) = (name_of(ty), self.print(operand));
                match self.cpp {
                    true => (format!("*reinterpret_cast<{ty} const *>({address})"), Binding::Prefix),
                    false => (format!("*({ty} const *)({address})"), Binding::Prefix),
                }
            }
            Operation::Length => (format!("{}.size()", tight()), Binding::Postfix),
            Operation::Call(accessor) => (format!("{}.{}()", tight(), accessor.name()), Binding::Postfix),
            Operation::Base => (format!("{}.base()", tight()), Binding::Postfix),
            Operation::Front => (format!("&{}[0]", tight()), Binding::Prefix),
        }
    }
}

/// The analysis names only types that have a name.
pub fn name_of(ty: Type) -> &'static str {
    ty.name().unwrap_or_default()
}

fn quoted(quote: &Quote) -> (String, Binding) {
    let text = quote.to_string();
    let is_tight = quote.binds_tightly || without_parentheses(&text).is_some();
    (text, if is_tight { Binding::Postfix } else { Binding::Any })
}

/// What one pair of parentheses holds, unless it may need them as an argument.
fn without_parentheses(text: &str) -> Option<&str> {
    let depth = |depth: usize, c: char| (depth + usize::from(c == '(')).checked_sub(usize::from(c == ')'));
    let inside = text.strip_prefix('(')?.strip_suffix(')')?;
    (inside.chars().try_fold(0, depth).is_some() && !inside.contains([',', '{'])).then_some(inside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parentheses_stand_where_they_are_needed() {
        let [a, b] = ["a", "b"].map(Expression::name);
        let difference = a.clone().binary(BinaryOp::Sub, b.clone().plus(-1));
        let shifted = difference.cast(Type::SIZE).plus(2).binary(BinaryOp::Shr, Expression::Int(1));
        let test = shifted.binary(BinaryOp::Lt, Expression::Int(-3).apply(Operation::Negate));
        assert_eq!(Printer::new(false).print(&test), "(((unsigned long)(a - (b - 1)) + 2) >> 1) < -(-3)");
        assert_eq!(Printer::new(true).print(&a.plus(1).cast(Type::INDEX)), "long(a + 1)");
    }
}
