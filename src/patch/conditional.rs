//! Puts a finished edit under `#if`.

use super::Change;
use crate::codebase::Codebase;
use crate::facts::RESTRUCTURED_MARK;
use crate::ir::Outline;
use crate::transform::Edit;
use itertools::Itertools;

impl Change {
    /// With its assumptions named, and kept out of the builds that its proofs do not cover. With `hides_directives`,
    /// a build without OpenMP sees no directive.
    pub fn conditional(&self, codebase: &Codebase, hides_directives: bool) -> Self {
        let finish = |edit: &Edit| {
            let (source, tests) = (codebase.sources.bytes(&edit.file), self.tests(codebase, edit));
            under(edit, source, tests, hides_directives)
        };
        Self {
            edit: finish(&self.commented_edit(codebase)),
            elsewhere: self.elsewhere.iter().map(finish).collect(),
            ..self.clone()
        }
    }

    fn tests(&self, codebase: &Codebase, edit: &Edit) -> Vec<String> {
        let text = String::from_utf8_lossy(&edit.text);
        let rewrites = self.approximate || text.contains(RESTRUCTURED_MARK);
        let reaches_inside = rewrites || text.contains("omp simd");
        let inside = codebase.analysis.loops.iter().filter(|facts| {
            let (place, bytes) = (&facts.location, &edit.bytes);
            place.file == edit.file && bytes.start <= place.bytes.start && place.bytes.end <= bytes.end
        });
        let edited = inside.take(if reaches_inside { usize::MAX } else { 1 }).map(|facts| &facts.provisos);
        let tests =
            edited.flat_map(|it| it.of_any_edit.iter().chain(it.of_rewrites.iter().filter(|_| rewrites)));
        tests.unique().cloned().collect()
    }
}

/// The first line of a conditional on all the tests.
fn opening(tests: &[String]) -> String {
    let name = |test: &'_ str, start| Some(test.strip_prefix(start)?.strip_suffix(')')?.to_owned());
    let short = match tests {
        [only] => (name(only, "defined(").map(|it| format!("#ifdef {it}")))
            .or_else(|| name(only, "!defined(").map(|it| format!("#ifndef {it}"))),
        _ => None,
    };
    short.unwrap_or_else(|| format!("#if {}", tests.join(" && ")))
}

/// An edit that adds nothing but directives gets the tests around those, and another has the original as its `#else`.
fn under(edit: &Edit, source: &[u8], mut tests: Vec<String>, hides_directives: bool) -> Edit {
    let original = source.get(edit.bytes.clone()).unwrap_or_default();
    let newline: &[u8] = if edit.text.windows(2).any(|pair| pair == b"\r\n") { b"\r\n" } else { b"\n" };
    let hiding = hides_directives.then(|| "defined(_OPENMP)".to_owned());
    let words = |text: &[u8]| {
        let lines = Outline::of(text).lines.into_iter().filter(|line| line.pragma().is_none());
        lines.flat_map(|line| line.text.split_whitespace().map(String::from).collect_vec()).collect_vec()
    };
    if tests.is_empty() || words(original) == words(&edit.text) {
        tests = hiding.into_iter().chain(tests).unique().collect();
        return Edit { text: with_directives_under(&edit.text, original, &tests, newline), ..edit.clone() };
    }
    let new = with_directives_under(&edit.text, original, hiding.as_slice(), newline);
    let starts_a_line = edit.bytes.start == 0 || source.get(edit.bytes.start - 1) == Some(&b'\n');
    let after = source.get(edit.bytes.end..).unwrap_or_default();
    let ends_a_line = after.is_empty() || after.starts_with(newline);
    let unless = |is_there| if is_there { &[][..] } else { newline };
    let opening = opening(&tests);
    let lines =
        [opening.as_bytes(), new.strip_prefix(newline).unwrap_or(&new), b"#else", original, b"#endif"];
    Edit { text: [unless(starts_a_line), &lines.join(newline), unless(ends_a_line)].concat(), ..edit.clone() }
}

fn with_directives_under(text: &[u8], original: &[u8], tests: &[String], newline: &[u8]) -> Vec<u8> {
    let (own, mut result) = (Outline::of(original).lines, text.to_vec());
    let is_new = |text: &String| own.iter().all(|line| line.text != *text);
    let lines = Outline::of(text).lines.into_iter().filter(|_| !tests.is_empty());
    for line in
        lines.filter(|line| line.pragma().is_some_and(|it| it.starts_with("omp")) && is_new(&line.text)).rev()
    {
        let start = text[..line.bytes.start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        result.splice(line.bytes.end..line.bytes.end, [newline, b"#endif"].concat());
        result.splice(start..start, [opening(tests).as_bytes(), newline].concat());
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finished(new: &str, tests: &[&str], hides_directives: bool) -> String {
        let edit = Edit { file: "/a.c".into(), bytes: 2..10, text: new.into() };
        let tests = tests.iter().map(|&test| test.to_owned()).collect();
        String::from_utf8(under(&edit, b"{ for(;;); }", tests, hides_directives).text).unwrap()
    }

    #[test]
    fn a_directive_alone_needs_no_second_copy() {
        let new = "\n  #pragma omp for\nfor(;;);";
        assert_eq!(finished(new, &[], false), new);
        assert_eq!(
            finished(new, &["!defined(A)"], false),
            "\n#ifndef A\n  #pragma omp for\n#endif\nfor(;;);"
        );
        assert!(finished(new, &["(B > 1)"], true).starts_with("\n#if defined(_OPENMP) && (B > 1)\n"));
    }

    #[test]
    fn new_code_keeps_the_original_for_other_builds() {
        assert_eq!(
            finished("\n#pragma omp for\nfor(f();;);", &["defined(A)"], true),
            "\n#ifdef A\n#ifdef _OPENMP\n#pragma omp for\n#endif\nfor(f();;);\n#else\nfor(;;);\n#endif\n"
        );
    }
}
