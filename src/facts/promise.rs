//! What a proof takes on the user's word.

use super::location::Location;
use itertools::Itertools;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Promise {
    /// This function without source has no side effects: it is declared `const`, or named by `--pure`.
    Pure(String),
    /// This pointer is `restrict`, and nothing else shows that it stays apart from the others.
    Apart(String),
}

impl fmt::Display for Promise {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pure(name) => write!(out, "`{name}` has no side effects"),
            Self::Apart(name) => write!(out, "`{name}` overlaps no other pointer"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Promises {
    /// Each with a piece of code that relies on it.
    pub uses: Vec<(Location, Promise)>,
    /// The calls of pure functions that can be watched: they are written out, and their arguments change nothing.
    pub calls: Vec<(Location, Promise)>,
}

impl Promises {
    pub fn within(&self, code: &Location) -> Vec<&Promise> {
        let is_inside = |at: &Location| {
            code.bytes.start <= at.bytes.start && at.bytes.end <= code.bytes.end && at.file == code.file
        };
        self.uses.iter().filter(|it| is_inside(&it.0)).map(|it| &it.1).sorted().dedup().collect()
    }
}
