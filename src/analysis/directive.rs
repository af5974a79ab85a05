//! Reads an OpenMP directive that the program already has.

use crate::ir::Pragma;

#[derive(Clone)]
pub struct Directive<'p> {
    pub pragma: &'p Pragma,
    /// Each word after `omp`, with the text in its parentheses.
    pub parts: Vec<(&'p str, &'p str)>,
}

impl<'p> Directive<'p> {
    pub fn parse(pragma: &'p Pragma) -> Option<Self> {
        let mut rest = pragma.text.strip_prefix("omp")?;
        let mut parts = Vec::new();
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        while let Some(start) = rest.find(is_word) {
            let (word, after) =
                rest[start..].split_at(rest[start..].find(|c| !is_word(c)).unwrap_or(rest.len() - start));
            let (arguments, after) = parenthesised(after.trim_start());
            parts.push((word, arguments));
            rest = after;
        }
        Some(Self { pragma, parts })
    }

    pub fn has(&self, word: &str) -> bool {
        self.argument(word).is_some()
    }

    pub fn argument(&self, clause: &str) -> Option<&'p str> {
        self.parts.iter().find(|(word, _)| *word == clause).map(|(_, arguments)| arguments.trim())
    }

    /// The variables that these clauses list.
    pub fn listed(&self, clauses: &[&str]) -> Vec<&'p str> {
        let lists = self.parts.iter().filter(|(word, _)| clauses.contains(word)).map(|&(word, arguments)| {
            let before_sections = arguments.split('[').next().unwrap_or_default();
            match before_sections.rfind(':') {
                Some(colon) if word == "linear" => &arguments[..colon],
                Some(colon) => &arguments[colon + 1..],
                None => arguments,
            }
        });
        lists
            .flat_map(|list| list.split(','))
            .filter_map(|item| item.split('[').next())
            .map(str::trim)
            .collect()
    }
}

/// The text inside leading parentheses, and what follows them.
fn parenthesised(text: &str) -> (&str, &str) {
    let mut depth = 0usize;
    for (at, c) in text.char_indices().take_while(|_| text.starts_with('(')) {
        match c {
            '(' => depth += 1,
            ')' if depth == 1 => return (&text[1..at], &text[at + 1..]),
            ')' => depth -= 1,
            _ => {}
        }
    }
    ("", text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{FileId, Span};

    fn pragma(text: &str) -> Pragma {
        Pragma { text: text.to_owned(), span: Span { file: FileId(0), start: 0, end: 0 } }
    }

    #[test]
    fn clauses_give_their_variables() {
        let pragma =
            pragma("omp parallel for private (i, j),reduction(+: h[:f(n)], s) linear(k:2) if(n > (3))");
        let directive = Directive::parse(&pragma).unwrap();
        assert_eq!(directive.listed(&["private", "reduction", "linear"]), ["i", "j", "h", "s", "k"]);
        assert_eq!(directive.argument("if"), Some("n > (3)"));
        assert!(directive.has("for") && !directive.has("simd"));
    }

    proptest::proptest! {
        #[test]
        fn any_text_parses(text in "omp[a-zé(),:\\[ ]{0,30}") {
            let pragma = pragma(&text);
            proptest::prop_assert!(Directive::parse(&pragma).unwrap().listed(&["a", "b"]).len() <= text.len());
        }
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz::soup;
    use crate::ir::{FileId, Span};

    proptest::proptest! {
        #[test]
        fn every_part_of_a_directive_is_a_part_of_its_text(rest in soup("parallel for reduction linear private perfo + : [ ] ( ) x é")) {
            let pragma = Pragma { text: format!("omp {rest}"), span: Span { file: FileId(0), start: 0, end: 0 } };
            let directive = Directive::parse(&pragma).unwrap();
            let listed = directive.listed(&["reduction", "linear", "private"]);
            assert!(directive.parts.iter().flat_map(|&(word, inside)| [word, inside]).chain(listed).all(|it| rest.contains(it)));
        }
    }
}
