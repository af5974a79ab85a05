//! What the cost model says of a piece of code.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Saturates.
    pub units: u64,
    /// It rests on a default for a trip count, a recursion or an unknown function.
    pub is_guess: bool,
}

impl Cost {
    pub fn of(units: u64) -> Self {
        Self { units, is_guess: false }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { units: self.units.saturating_add(other.units), is_guess: self.is_guess || other.is_guess }
    }

    pub fn or(self, other: Self) -> Self {
        Self { units: self.units.max(other.units), ..self.plus(other) }
    }

    pub fn times(self, count: Option<u64>, default: u64) -> Self {
        Self {
            units: self.units.saturating_mul(count.unwrap_or(default)),
            is_guess: self.is_guess || count.is_none(),
        }
    }
}

/// The cost model's view of a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// `None` when only known at run time.
    pub trips: Option<u64>,
    /// Of one iteration, in units of about one simple operation.
    pub iteration_cost: u64,
    /// The cost assumed a default for some trip count.
    pub cost_is_guess: bool,
    /// Iterations may differ much in cost: triangular bounds, or inner loops that depend on data.
    pub imbalanced: bool,
    /// Every iteration runs the same statements, and as often.
    pub uniform: bool,
    /// The innermost loop steps through some array with a stride of more than one element.
    pub strided: bool,
    /// It calls an outside function, which often keeps a compiler from using vector lanes.
    pub calls: bool,
    /// Levels of loops in the nest from this one down, itself included.
    pub depth: u8,
}
