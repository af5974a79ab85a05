//! What a build is asked for, and what it gives.

use crate::transform::Edit;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The user's own compile lines.
    Original,
    /// With the support that marks and timers need; with `openmp`, otherwise as a patch is built.
    Instrumented { openmp: bool },
    /// As the user will build the patch: every unit with `-fopenmp`, and nothing of ours.
    Patched,
    /// With this Clang and ThreadSanitizer.
    Sanitized(PathBuf),
    /// Patched, with AddressSanitizer and UBSan.
    MemoryChecked,
    /// With SPar regions lowered, which needs oneTBB.
    Lowered,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub edits: Vec<Edit>,
    pub mode: Mode,
}

#[derive(Clone, Debug)]
pub struct Executable {
    pub(super) path: PathBuf,
    /// Those that the project's own build made: where the program looks for each, and where it is kept.
    pub(super) libraries: Vec<(PathBuf, PathBuf)>,
}

impl From<PathBuf> for Executable {
    fn from(path: PathBuf) -> Self {
        Self { path, libraries: Vec::new() }
    }
}
