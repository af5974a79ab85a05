//! The operators that a reduction may fold by.

/// What an extreme does with a NaN among the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nan {
    /// `if (x > m) m = x`, and any integer extreme.
    Skipped,
    /// `m = m > x ? m : x`: the NaN is taken, and the next value replaces it.
    Taken,
    /// `fmax`, which also replaces a NaN that it starts from.
    Library,
}

/// How a minimum or maximum chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extreme {
    pub nan: Nan,
    /// Of equal reals, which 0.0 and -0.0 are, the later one wins.
    pub takes_ties: bool,
}

impl Extreme {
    /// C leaves open which zero `fmax` gives.
    pub const LIBRARY: Self = Self { nan: Nan::Library, takes_ties: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Sum,
    Product,
    BitAnd,
    BitOr,
    BitXor,
    All,
    Any,
    Min(Extreme),
    Max(Extreme),
}

impl Operator {
    pub fn extreme(self) -> Option<Extreme> {
        match self {
            Self::Min(extreme) | Self::Max(extreme) => Some(extreme),
            _ => None,
        }
    }

    pub fn takes_nan(self) -> bool {
        self.extreme().is_some_and(|it| it.nan == Nan::Taken)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Sum => "+",
            Self::Product => "*",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::All => "&&",
            Self::Any => "||",
            Self::Min(_) => "min",
            Self::Max(_) => "max",
        }
    }
}
