//! What a unit's text says about OpenMP, outside the statements of the IR.

use super::{FileId, Line, Outline, Program, Span, Unit, words};
use itertools::Itertools;

impl Program {
    /// Whether a pragma that a macro or an attribute makes may be one of OpenMP.
    pub fn may_spell_openmp(&self, unit: &Unit) -> bool {
        unit.reads.iter().any(|(file, _)| {
            let outline = Outline::of(&self[*file].bytes);
            let mut lines = outline.lines.iter().filter(|line| line.pragma().is_none() && !line.includes());
            lines.any(|line| words(&line.text).contains(&"omp"))
        })
    }

    /// The first use of a macro that does more than choose directives, include `omp.h` or define that macro.
    pub fn busy_branch(&self, unit: &Unit, tested: &str) -> Option<Span> {
        let is_idle = |line: &Line| match line.directive() {
            Some(("define", _)) => tested != "_OPENMP" && line.changed_macro() == Some(tested),
            Some(("include", header)) => header.trim_matches(['<', '>', '"']) == "omp.h",
            Some((name, _)) => {
                name.starts_with("if")
                    || name.starts_with("el")
                    || matches!(name, "endif" | "pragma" | "error")
            }
            None => false,
        };
        let mentions =
            |file: &FileId| self[*file].bytes.windows(tested.len()).any(|it| it == tested.as_bytes());
        unit.reads.iter().filter(|(file, _)| mentions(file)).find_map(|(file, skipped)| {
            let outline = Outline::of(&self[*file].bytes);
            let tests = outline
                .choices()
                .filter(|it| outline.is_reached(it, skipped) && outline.tested(it).contains(&tested));
            let busy = tests.map(|it| &outline.lines[it.lines()]).filter(|lines| !lines.iter().all(is_idle));
            let values = outline.lines.iter().filter(|line| {
                !is_idle(line) && !line.is_skipped(skipped) && words(&line.text).contains(&tested)
            });
            let line = busy.filter_map(<[Line]>::first).chain(values).next()?;
            Some(Span { file: *file, start: line.bytes.start as u32, end: line.bytes.end as u32 })
        })
    }
}
