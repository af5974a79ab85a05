//! Values that an edit computes before a loop, such as the tests of a guard.

use crate::ir::{Accessor, BinaryOp, Quote, Type};

/// It has the type and value that C gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    Int(i128),
    Long(i64),
    /// A `double` that is a whole number.
    Real(i128),
    /// A variable, or another piece of the user's text.
    Quote(Quote),
    Unary(Operation, Box<Expression>),
    Binary(BinaryOp, Box<Expression>, Box<Expression>),
    /// At least one of them holds.
    Any(Vec<Expression>),
    /// The second if the first is not zero, else the third.
    Select(Box<[Expression; 3]>),
    /// Each of them holds.
    All(Vec<Expression>),
    SizeOfType(Type),
    /// The bits of a finite `double`.
    Double(u64),
    /// In an inspection, the number of the iteration of the loop at this depth.
    Counter(usize),
    /// A place in the user's words, each piece of them with the value that follows it.
    Spliced(Vec<(Quote, Option<Expression>)>),
    /// An element of a vector.
    Element(Box<[Expression; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Negate,
    Not,
    Cast(Type),
    AddressOf,
    SizeOf,
    /// What lies at an address that is given as a number.
    Load(Type),
    /// A container's count of elements.
    Length,
    Call(Accessor),
    /// The address of the first element of a container that has one.
    Front,
    /// The address that an iterator holds.
    Base,
}

impl From<Quote> for Expression {
    fn from(quote: Quote) -> Self {
        Self::Quote(quote)
    }
}

impl Expression {
    pub fn name(name: &str) -> Self {
        Quote::name(name).into()
    }

    pub fn apply(self, operation: Operation) -> Self {
        Self::Unary(operation, self.into())
    }

    pub fn cast(self, ty: Type) -> Self {
        match &self {
            Self::Unary(Operation::Cast(own), _) if *own == ty => self,
            _ => self.apply(Operation::Cast(ty)),
        }
    }

    pub fn binary(self, op: BinaryOp, right: Self) -> Self {
        Self::Binary(op, self.into(), right.into())
    }

    /// With a constant added, if it is not zero.
    pub fn plus(self, amount: i128) -> Self {
        match amount {
            0 => self,
            1.. => self.binary(BinaryOp::Add, Self::Int(amount)),
            _ => self.binary(BinaryOp::Sub, Self::Int(-amount)),
        }
    }

    /// That it does not hold.
    pub fn negated(self) -> Self {
        match self {
            Self::Unary(Operation::Not, operand) => *operand,
            _ => self.apply(Operation::Not),
        }
    }

    /// Itself and all its parts, at any depth.
    pub fn parts(&self) -> Vec<&Self> {
        let (mut found, mut at) = (vec![self], 0);
        while let Some(&part) = found.get(at) {
            match part {
                Self::Unary(_, operand) => found.push(operand),
                Self::Binary(_, left, right) => found.extend([&**left, right]),
                Self::Any(all) | Self::All(all) => found.extend(all),
                Self::Spliced(pieces) => found.extend(pieces.iter().flat_map(|(_, value)| value)),
                Self::Element(both) => found.extend(both.iter()),
                Self::Select(all) => found.extend(all.iter()),
                _ => {}
            }
            at += 1;
        }
        found
    }

    /// About how many characters it takes.
    pub fn width(&self) -> usize {
        self.parts().iter().map(|part| if let Self::Quote(quote) = part { quote.width() } else { 4 }).sum()
    }

    /// It would be wrong, or no C, in an instantiation with other types.
    pub fn rests_on_a_type(&self) -> bool {
        self.parts().iter().any(|part| matches!(part, Self::Unary(Operation::Load(_) | Operation::Base, _)))
    }
}
