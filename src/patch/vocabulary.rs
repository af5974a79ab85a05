//! Macros of the project that would rewrite the words that an edit adds.

use crate::ir::{Line, Macro, Outline, is_listed, words};
use itertools::Itertools;
use std::collections::HashSet;

/// As macros, they would change a copy of the user's text and the edit's own in different ways.
const KEYWORDS: &str =
    "if else for while do int long short char unsigned signed float double void const static sizeof";
const LASTING_PRAGMAS: [&str; 6] =
    ["pack", "push_macro", "pop_macro", "scalar_storage_order", "ms_struct", "poison"];

/// Why `new` cannot stand in place of `old`, or after it as a copy of a function. The analysis has shown such a copy to
/// define the same macros again.
pub fn clash<'a>(
    old: &[u8],
    new: &[u8],
    is_a_copy: bool,
    macros: impl Iterator<Item = &'a Macro>,
) -> Option<String> {
    let only_precedes = new.trim_ascii_end().ends_with(old.trim_ascii());
    let (old, new) = (Outline::of(old).lines, Outline::of(new).lines);
    let times = |lines: &[Line], line: &Line| lines.iter().filter(|it| it.text == line.text).count();
    let is_disturbed = |line: &&Line| !only_precedes || times(&old, line) != times(&new, line);
    if let Some(line) = old
        .iter()
        .filter(|it| has_a_lasting_effect(it) && !(is_a_copy && it.changed_macro().is_some()))
        .find(is_disturbed)
    {
        return Some(format!("the edit would repeat `{}`, or move code across it", line.text));
    }
    let kept: HashSet<_> = old.iter().map(|line| &line.text).collect();
    let added =
        new.iter().filter(|line| !kept.contains(&line.text) && line.condition().is_none()).collect_vec();
    let [before, after] = [&old, &new].map(|lines| lines.iter().flat_map(|line| words(&line.text)).counts());
    let fresh: HashSet<_> = added.iter().flat_map(|line| words(&line.text)).collect();
    let of_openmp = added.iter().flat_map(|line| words_of_openmp(line)).collect_vec();
    let is_applied = |name: &str| added.iter().any(|line| line.text.contains(&format!("{name}(")));
    let repeats = |name: &str| before.get(name) != after.get(name);
    let repeated = |name: &str| {
        format!("the edit would expand `{name}` more or less often, which changes `__COUNTER__`")
    };
    if repeats("__COUNTER__") {
        return Some("the edit would repeat `__COUNTER__`, which changes its later values".into());
    }
    { macros }.find_map(|Macro { name, system, takes_arguments, names_itself, counts }| {
        let word = name.as_str();
        if *counts && repeats(word) {
            return Some(repeated(word));
        }
        if !fresh.contains(word) || *takes_arguments && !is_applied(word) {
            return None;
        }
        let is_not_copied = *names_itself || !before.contains_key(word) || is_listed(KEYWORDS, word);
        (of_openmp.contains(&word) || !system && is_not_copied)
            .then(|| format!("the edit needs the word `{name}`, which is a macro here"))
    })
}

/// It changes how the text after it is read.
fn has_a_lasting_effect(line: &Line) -> bool {
    let is_a_pragma = line.pragma().is_some() || line.text.contains("_Pragma");
    line.changed_macro().is_some()
        || line.includes()
        || is_a_pragma && LASTING_PRAGMAS.iter().any(|name| line.text.contains(name))
}

/// The words of a directive that are OpenMP's own, and none of the user's names or expressions.
fn words_of_openmp(line: &Line) -> Vec<&str> {
    let Some(text) = line.pragma().and_then(|pragma| pragma.strip_prefix("omp")) else { return Vec::new() };
    let (mut found, mut depth) = (Vec::new(), 0usize);
    let mut pieces = text.split_inclusive(['(', ')']).peekable();
    while let Some(piece) = pieces.next() {
        if depth == 0 {
            found.extend(words(piece));
            let inside = pieces.peek().filter(|_| piece.ends_with('(')).copied().unwrap_or_default();
            match found.last().copied() {
                Some("schedule" | "default" | "proc_bind") => found.extend(words(inside).take(1)),
                Some("reduction" | "if" | "lastprivate") if inside.contains(':') => {
                    found.extend(words(inside.split(':').next().unwrap_or_default()))
                }
                _ => {}
            }
        }
        depth = (depth + usize::from(piece.ends_with('('))).saturating_sub(usize::from(piece.ends_with(')')));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_a_lasting_effect_is_neither_repeated_nor_crossed() {
        let lines =
            ["#undef K", "# define K 2", "#include \"k.h\"", "#pragma pack(1)", "#pragma GCC unroll 2"];
        for (at, line) in lines.into_iter().enumerate() {
            let old = format!("for (i = 0; i < n; i++) {{\n{line}\nb[i] = K;\n}}");
            let edits = [
                format!("#pragma omp simd\n{old}"),
                format!("if (g)\n{old}\nelse {old}"),
                format!("{old}\ni = n;"),
            ];
            let clashes =
                edits.map(|new| clash(old.as_bytes(), new.as_bytes(), false, std::iter::empty()).is_some());
            assert_eq!(clashes, [false, at < 4, at < 4], "{line}");
        }
    }

    #[test]
    fn a_copy_of_a_function_may_repeat_a_macro_and_no_other_lasting_line() {
        let clashes = ["#define K 2", "#include \"k.h\"", "_Pragma(\"pack(1)\")"].map(|line| {
            let [old, new] =
                ["f", "f_in_tasks"].map(|name| format!("int {name}(int n) {{\n{line}\nreturn n;\n}}"));
            clash(old.as_bytes(), new.as_bytes(), true, std::iter::empty()).is_some()
        });
        assert_eq!(clashes, [false, true, true]);
    }

    #[test]
    fn only_the_edit_s_own_words_clash() {
        let old = "for (i = 0; i < N + max; i++) best = step(i);";
        let new = format!("#pragma omp parallel for reduction(max:best) schedule(guided) if(N > 9)\n{old}");
        let clashes = |name: &str, takes_arguments| {
            let only = Macro {
                name: name.into(),
                system: false,
                takes_arguments,
                names_itself: false,
                counts: false,
            };
            clash(old.as_bytes(), new.as_bytes(), false, [&only].into_iter()).is_some()
        };
        assert!(clashes("max", false) && clashes("guided", false) && clashes("schedule", true));
        assert!(
            !clashes("max", true) && !clashes("N", false) && !clashes("step", true) && !clashes("min", false)
        );
    }
}
