//! Results to text, JSON, SARIF and HTML. Nothing here decides anything.

mod advice;
mod diagnostic;
mod html;
mod json;
mod pipeline;
mod projection;
mod reasons;
mod sarif;
mod summary;
mod text;
mod tuning;

pub use diagnostic::Style;
pub use html::html;
pub use json::{SCHEMA, json};
pub use reasons::{explanation, sections};
pub use sarif::sarif;
pub use summary::summary;
pub use text::{analysis, complaint};

use crate::codebase::Codebase;
use crate::facts::{LoopFacts, LoopId, Verdict};
use crate::patch::Change;
use crate::project::OpenMpSwitch;
use crate::store::BUILD_PATCH;
use crate::tune::Tuning;
use itertools::Itertools;
use std::path::{Path, PathBuf};

pub struct Report<'a> {
    pub codebase: &'a Codebase,
    /// `None` for a command that writes no patch.
    pub patch: Option<Patch<'a>>,
    pub tuning: Option<&'a Tuning>,
}

pub struct Patch<'a> {
    pub changes: &'a [Change],
    pub diff: &'a [u8],
    pub path: &'a Path,
    pub applied: bool,
    /// `None` where the patch needs no OpenMP.
    pub openmp: Option<&'a OpenMpSwitch>,
}

impl Patch<'_> {
    fn build_patch(&self) -> Option<PathBuf> {
        matches!(self.openmp, Some(OpenMpSwitch::Edit { .. })).then(|| self.path.with_file_name(BUILD_PATCH))
    }
}

impl Report<'_> {
    fn changes(&self) -> &[Change] {
        self.patch.as_ref().map_or(&[], |patch| patch.changes)
    }

    fn change_at(&self, id: LoopId) -> Option<&Change> {
        self.changes().iter().find(|change| change.at == id)
    }
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Parallel => "parallel",
        Verdict::Guarded => "guarded",
        Verdict::Unknown => "unknown",
        Verdict::Serial => "serial",
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn describe(change: &Change) -> String {
    let caveat = if change.proven { "" } else { " (tested on this workload, not proven)" };
    format!("{}{caveat}", change.directive)
}

fn heading(codebase: &Codebase, facts: &LoopFacts) -> String {
    let kind =
        if facts.construct.is_a_loop() { String::new() } else { format!(", a {}", facts.construct.noun()) };
    format!("{} in {}{kind}", codebase.place(&facts.location), facts.function)
}

fn indent(text: &str) -> String {
    text.lines().map(|line| format!("  {line}")).join("\n")
}
