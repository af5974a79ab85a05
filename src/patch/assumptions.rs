//! What a change takes on the user's word, and the comment that says so in the patch.

use super::Change;
use crate::codebase::Codebase;
use crate::facts::{Obstacle, Promise, RESTRUCTURED_MARK};
use crate::transform::Edit;
use itertools::Itertools;

const UNPROVEN: &str = "Tested for races on one workload, not proven.";

impl Change {
    /// Those of the code that it reorders. A wider version of a function keeps the order.
    pub fn promises<'c>(&self, codebase: &'c Codebase) -> Vec<&'c Promise> {
        let reorders = |edit: &Edit| {
            let text = String::from_utf8_lossy(&edit.text);
            text.contains("#pragma omp") || text.contains(RESTRUCTURED_MARK)
        };
        if !self.edits().any(reorders) {
            return Vec::new();
        }
        let mut code = codebase.facts(self.at).location.clone();
        // It may replace the loops after its own too.
        code.bytes.end = code.bytes.end.max(self.edit.bytes.end);
        codebase.analysis.promises.within(&code)
    }

    /// Each as a clause that can follow "assumes that".
    pub fn assumptions(&self, codebase: &Codebase) -> Vec<String> {
        let independence = (!self.proven).then(|| {
            let facts = codebase.facts(self.at);
            let written = facts.refusals.iter().find_map(|it| match &it.obstacle {
                Obstacle::MayAlias(ends) | Obstacle::UnknownSubscript(ends) | Obstacle::Undecided(ends) => {
                    Some(&ends.written)
                }
                _ => None,
            });
            // An approximate change may be unproven for a loop inside its own.
            match written.filter(|_| facts.construct.is_a_loop() && !self.approximate) {
                Some(written) => format!("no other iteration uses what `{written}` writes"),
                None if facts.construct.is_a_loop() => "the iterations on threads are independent".to_owned(),
                None => "the calls are independent".to_owned(),
            }
        });
        independence.into_iter().chain(self.promises(codebase).iter().map(ToString::to_string)).collect()
    }

    /// Its own edit, behind a comment if it assumes anything.
    pub(super) fn commented_edit(&self, codebase: &Codebase) -> Edit {
        let assumptions = self.assumptions(codebase);
        if assumptions.is_empty() {
            return self.edit.clone();
        }
        let assumes = format!("Assumes that {}.", assumptions.join(", and that "));
        let text = [&*assumes].into_iter().chain((!self.proven).then_some(UNPROVEN)).join(" ");
        commented(&self.edit, codebase.sources.bytes(&self.edit.file), &text)
    }
}

/// On a line of its own, if the edit starts one.
fn commented(edit: &Edit, source: &[u8], text: &str) -> Edit {
    // The text may quote the user's code, as in `a[n/ *p]`.
    let comment = format!("/* {} */", text.replace("*/", "* /").replace("/*", "/ *").replace('\r', " "));
    let (before, after) = source.split_at(edit.bytes.start);
    let head = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let indentation = &after[..after.iter().take_while(|it| b" \t".contains(it)).count()];
    let newline: &[u8] = if source.windows(2).any(|pair| pair == b"\r\n") { b"\r\n" } else { b"\n" };
    let opening = match head.trim_ascii() {
        [] => [indentation, comment.as_bytes(), newline, head].concat(),
        _ => [comment.as_bytes(), b" "].concat(),
    };
    Edit { text: [&opening[..], &edit.text].concat(), ..edit.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn above(source: &str, start: usize, text: &str) -> String {
        let edit = Edit { file: "/a.c".into(), bytes: start..source.len(), text: source[start..].into() };
        source[..start].to_owned()
            + &String::from_utf8(commented(&edit, source.as_bytes(), text).text).unwrap()
    }

    #[test]
    fn a_comment_keeps_the_layout_and_cannot_be_ended_by_its_text() {
        assert_eq!(above("{\r\n\tfor", 3, "A."), "{\r\n\t/* A. */\r\n\tfor");
        assert_eq!(above("{\n  for", 4, "A."), "{\n  /* A. */\n  for");
        assert_eq!(above("x = f()", 4, "a[i /* c */]"), "x = /* a[i / * c * /] */ f()");
    }
}
