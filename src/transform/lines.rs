//! Ties an edit's text to the user's line numbers, for a compile that swaps it in.

use super::Edit;
use super::layout::line_number;
use itertools::Itertools;

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

/// The edit with `#line` directives. A line that it copies counts as its original, a new line as the next
/// one to be copied, and the lines after it keep their numbers.
pub fn keep_lines(edit: &Edit, source: &[u8]) -> Edit {
    let first = line_number(source, edit.bytes.start);
    let originals =
        lines(source.get(edit.bytes.clone()).unwrap_or_default()).map(<[u8]>::trim_ascii).collect_vec();
    let last = originals.len() - 1;
    // A directive between its lines would become a part of the literal.
    let has_raw_string = edit.text.windows(2).any(|pair| pair == b"R\"");
    let (mut text, mut counted, mut expected) = (Vec::new(), 0, 0);
    for (at, line) in lines(&edit.text).enumerate() {
        let is_copy = |&original: &usize| originals[original] == line.trim_ascii();
        // A brace says too little to skip ahead by.
        let is_telling = line.iter().any(u8::is_ascii_alphanumeric);
        let copied =
            (expected..=last).chain(0..expected).take(if is_telling { last + 1 } else { 1 }).find(is_copy);
        let wanted = copied.unwrap_or(expected);
        if at > 0 {
            let is_continued = text.trim_ascii_end().ends_with(b"\\");
            text.push(b'\n');
            counted += 1;
            if counted != wanted && !is_continued && !has_raw_string {
                text.extend(format!("#line {}\n", first + wanted).bytes());
                counted = wanted;
            }
        }
        text.extend(line);
        expected = copied.map_or(expected, |copied| (copied + 1).min(last));
    }
    // A directive within a comment does not count, so the last one is never left out.
    if last > 0 || edit.text.contains(&b'\n') {
        text.extend(format!("\n#line {}\n", line_number(source, edit.bytes.end)).bytes());
    }
    Edit { text, ..edit.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(original: &str, new: &str) -> String {
        let edit = Edit { file: "a.c".into(), bytes: 2..2 + original.len(), text: new.into() };
        String::from_utf8(keep_lines(&edit, format!("\n\n{original}").as_bytes()).text).unwrap()
    }

    #[test]
    fn both_copies_of_a_guarded_loop_have_the_loop_s_lines() {
        assert_eq!(
            kept("for (;;)\n f();", "if (ok) {\n  for (;;)\n   f();\n} else\nfor (;;)\n f();"),
            "if (ok) {\n#line 3\n  for (;;)\n   f();\n#line 4\n} else\n#line 3\nfor (;;)\n f();\n#line 4\n"
        );
    }

    #[test]
    fn the_user_s_own_numbering_goes_on() {
        let source = b"#line 500 \"g.y\"\n\nf();";
        let edit = Edit { file: "a.c".into(), bytes: 17..21, text: "g();\nf();".into() };
        assert_eq!(keep_lines(&edit, source).text, b"g();\n#line 501\nf();\n#line 501\n");
    }

    #[test]
    fn no_directive_enters_a_literal() {
        for literal in ["\"a\\\nb\"", "R\"(a\nb)\""] {
            let text = kept("f(0);", &format!("g();\nf({literal});"));
            assert!(text.contains(literal) && text.ends_with("\n#line 3\n"), "{text}");
        }
    }
}
