//! Which units go into a library, whose callers the database does not show.

use super::{Link, Product, Project, Unit};
use std::collections::HashSet;

impl Project {
    pub fn library_units(&self, links: &[Link]) -> HashSet<&Unit> {
        let inputs = |of_programs: bool| -> HashSet<_> {
            let links = links.iter().filter(|link| (link.product == Product::Program) == of_programs);
            links.flat_map(|link| link.words.iter().map(|word| link.file(word))).collect()
        };
        let (in_programs, in_libraries) = (inputs(true), inputs(false));
        let is_library = |unit: &&Unit| match &unit.object {
            Some(object) if in_libraries.contains(object) => true,
            Some(object) if in_programs.contains(object) => false,
            _ => unit.flags.iter().any(|flag| is_for_a_library(flag)),
        };
        self.units.iter().filter(is_library).collect()
    }
}

/// CMake defines `NAME_EXPORTS` for the sources of a shared library.
fn is_for_a_library(flag: &str) -> bool {
    matches!(flag, "-fPIC" | "-fpic" | "-shared" | "--shared")
        || flag.split('=').next().is_some_and(|name| name.ends_with("_EXPORTS"))
}
