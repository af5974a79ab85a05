//! A hand-written directive with the clause that it lacks.

use crate::facts::Fix;
use itertools::Itertools;
use regex::{Captures, Regex};
use std::sync::LazyLock;

/// The text to put in place of the directive.
pub fn repaired(fix: &Fix) -> String {
    format!("{} {}", without_shared(&fix.directive.to_string(), &fix.variable).trim_end(), fix.clause)
}

fn without_shared(directive: &str, name: &str) -> String {
    static SHARED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r",? *\bshared\s*\(([^)]*)\)").expect("the pattern is valid"));
    let shortened = |clause: &Captures| {
        let names = clause[1].split(',').map(str::trim);
        match names.clone().filter(|&other| other != name).join(", ") {
            _ if !names.into_iter().contains(&name) => clause[0].to_owned(),
            others if others.is_empty() => others,
            others => format!(" shared({others})"),
        }
    };
    SHARED.replace_all(directive, shortened).into_owned()
}
