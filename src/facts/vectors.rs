//! What wider vectors and vector math may do for a loop.

use crate::ir::{BinaryOp, Quote, Type};
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vectors {
    /// It works on numbers and has no side effects.
    pub computes: bool,
    /// Its function, if that may be built a second time for AVX2.
    pub host: Option<Host>,
    /// The types of the square roots that it takes, if no square root of the program need set `errno`.
    pub roots: Vec<Type>,
    /// The calls in it and its callees that may go to glibc's vector math.
    pub math: Vec<MathCall>,
    pub invariants: Option<Invariants>,
    /// No iteration writes what another uses, not even a variable that a clause could copy. It needs no guard.
    pub is_independent: bool,
}

/// The addresses and whole numbers that every iteration loads anew. GCC leaves those in a `simd` loop with a reduction or
/// a private variable, and then makes no vectors of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invariants {
    /// The loop's test with its first index, under which they may be loaded before it.
    pub entry: (Quote, BinaryOp, Quote),
    pub loads: Vec<Invariant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invariant {
    pub written: Quote,
    /// It is a container, of which the address of the elements is meant.
    pub is_a_container: bool,
    /// In the loop's body.
    pub uses: Vec<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    pub name: String,
    /// Absolute.
    pub file: PathBuf,
    /// Where an attribute may stand.
    pub start: usize,
    pub is_cpp: bool,
    /// It has products to fuse with sums, and nothing turns on the last bits of those.
    pub may_fuse: bool,
    pub main: Option<Main>,
}

/// In a static program, `main` is looked up before the loader has chosen among versions. So its body moves to
/// another function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Main {
    pub name: Range<usize>,
    pub body: Range<usize>,
    /// Empty for one without a name.
    pub parameters: Vec<String>,
    /// Only `main` may leave that out.
    pub ends_with_return: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MathCall {
    /// Absolute.
    pub file: PathBuf,
    /// The function's name as written.
    pub name: Range<usize>,
    pub function: MathFunction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MathFunction {
    /// The name for `double`.
    pub stem: &'static str,
    pub ty: Type,
    pub arguments: usize,
    /// C++ chose the function for `float` by its arguments, and must choose anew if their type is changed.
    pub is_overloaded: bool,
    /// The first glibc with a vector version is 2 and this.
    pub since: u32,
}

impl MathFunction {
    pub fn name(self) -> String {
        format!("{}{}", self.stem, if self.ty == Type::DOUBLE { "" } else { "f" })
    }

    /// What a patch calls it.
    pub fn vector_name(self) -> String {
        if self.is_overloaded {
            format!("vector_std_{}", self.stem)
        } else {
            format!("vector_{}", self.name())
        }
    }
}

impl Vectors {
    /// Keeps what also holds for another reading of the same text.
    pub fn restrict(&mut self, other: &Self) {
        let fusing = |host: &Host| Host { may_fuse: false, ..host.clone() };
        self.host = self.host.take().zip(other.host.as_ref()).and_then(|(own, theirs)| {
            (fusing(&own) == fusing(theirs))
                .then_some(Host { may_fuse: own.may_fuse && theirs.may_fuse, ..own })
        });
        self.is_independent &= other.is_independent;
        self.invariants = self.invariants.take().filter(|it| Some(it) == other.invariants.as_ref());
        self.roots.retain(|it| other.roots.contains(it));
        // One call that stays keeps the whole loop from vectors.
        if self.math != other.math {
            self.math.clear();
        }
    }
}
