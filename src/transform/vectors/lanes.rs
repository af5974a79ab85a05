//! Small changes in and around loops with `simd`, without which a compiler would make no vectors of them.

use crate::facts::{Invariant, LoopFacts, LoopId};
use crate::ir::{Quote, words};
use crate::transform::Edit;
use crate::transform::layout::Layout;
use itertools::Itertools;
use std::collections::HashMap;

#[derive(Default)]
pub struct Refinements {
    /// In any of the loops, or in their callees.
    pub renames: Vec<Edit>,
    /// The lines of a block that opens before each loop.
    openings: HashMap<LoopId, Vec<String>>,
}

fn operand(quote: &Quote) -> String {
    if quote.binds_tightly { quote.to_string() } else { format!("({quote})") }
}

impl Refinements {
    /// The loop then takes its invariants from variables.
    pub fn load_invariants_first(&mut self, facts: &LoopFacts, is_free: impl Fn(&str) -> bool) {
        let Some(invariants) = &facts.vectors.invariants else { return };
        let ((start, op, bound), mut names) = (&invariants.entry, Vec::new());
        let mut lines = vec![format!("if ({} {} {}) {{", operand(start), op.symbol(), operand(bound))];
        for Invariant { written, is_a_container, uses } in &invariants.loads {
            let stem = words(&written.to_string())
                .filter(|it| *it != "this")
                .map(|it| it.trim_matches('_'))
                .join("_");
            let stem = format!("{stem}_{}", if *is_a_container { "data" } else { "value" });
            let numbered = (2..).map(|it| format!("{stem}{it}"));
            let name = [stem.clone()]
                .into_iter()
                .chain(numbered)
                .find(|it| is_free(it) && !names.contains(it))
                .unwrap_or_default();
            lines.push(match (facts.cpp, is_a_container) {
                (_, true) => format!("\tconst auto {name} = {written}.data();"),
                (true, false) => format!("\tconst auto {name} = {written};"),
                (false, false) => format!("\t__typeof__({written}) {name} = {written};"),
            });
            let renamed = uses.iter().map(|it| Edit {
                file: facts.location.file.clone(),
                bytes: it.clone(),
                text: name.clone().into(),
            });
            self.renames.extend(renamed);
            names.push(name);
        }
        self.openings.insert(facts.id, lines);
    }

    /// The loop's edit, in the block that declares those variables.
    pub fn around(&self, facts: &LoopFacts, edit: Edit, source: &[u8]) -> Edit {
        let Some(lines) = self.openings.get(&facts.id) else { return edit };
        let layout = Layout::around(source, &facts.location.bytes);
        let (Layout { newline, indent, level, .. }, mut lines) = (&layout, lines.clone());
        // An `else` after the loop must not belong to the new `if`.
        let needs_braces = !facts.plan.as_ref().is_some_and(|it| it.header.in_block);
        lines[0].insert_str(0, if needs_braces { "{ " } else { "" });
        let own_line = if layout.line_start.is_some() { "" } else { newline };
        let opening = format!("{own_line}{}{level}", lines.iter().map(|it| layout.line(0, it)).join(""));
        let inside = layout.indented(edit.text.strip_prefix(newline.as_bytes()).unwrap_or(&edit.text), 1);
        let closing = format!("{newline}{indent}}}{}", if needs_braces { " }" } else { "" });
        Edit { text: [opening.as_bytes(), &inside, closing.as_bytes()].concat(), ..edit }
    }
}
