//! What a loop needs in order to run in parallel, and the freedom that is left.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// False for a guess, which only a race check may accept.
    pub proven: bool,
    /// The deepest legal `collapse`; 1 when there is none.
    pub max_collapse: u8,
    /// `simd` is legal, on the loop or on its deepest collapse.
    pub simd: bool,
    /// It changes the order of floating-point operations.
    pub reorders: bool,
}
