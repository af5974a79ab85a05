//! What the words of a pragma mean, and the clauses of an OpenMP directive that the program already has.

use super::{Pragma, Quote, words};
use regex::Regex;
use std::sync::LazyLock;

impl Pragma {
    pub fn is_openmp(&self) -> bool {
        self.text.starts_with("omp")
    }

    /// The user's request to work on the loop below.
    pub fn is_marker(&self) -> bool {
        self.text.starts_with("neuromp")
    }

    /// The user's word that the iterations of the loop below are independent. It leaves other loops in the search.
    pub fn vouches(&self) -> bool {
        words(&self.text).take(2).eq(["neuromp", "independent"])
    }

    pub fn mentions(&self, name: &str) -> bool {
        words(&self.text).any(|word| word == name)
    }
}

#[derive(Clone)]
pub struct Directive<'p> {
    pub pragma: &'p Pragma,
    /// Each word after `omp`, with the text in its parentheses.
    pub parts: Vec<(&'p str, &'p str)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScheduleKind {
    Static,
    Dynamic,
    Guided,
    /// `runtime` or `auto`.
    Open,
}

pub struct Schedule {
    pub kind: ScheduleKind,
    pub chunk: Option<u32>,
    pub is_monotonic: bool,
}

/// An `if` clause that only adds, multiplies and compares names and numbers.
pub struct PlainTest {
    pub names: Vec<String>,
    /// It does more than compare.
    pub computes: bool,
}

impl PlainTest {
    fn parse(text: &str) -> Option<Self> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            let operand = r"[\s(]*[\w.]+[\s)]*";
            Regex::new(&format!(r"^{operand}(([<>]=?|[=!]=|&&|\|\||[-+*]){operand})*$"))
                .expect("the pattern is valid")
        });
        let names = words(text).filter(|word| !word.starts_with(|first: char| first.is_ascii_digit()));
        let (names, computes) = (names.map(str::to_owned).collect(), text.contains(['+', '-', '*']));
        FORM.is_match(text).then_some(Self { names, computes })
    }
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

    /// `None` unless it has the clause, of a known kind and with no chunk but a literal.
    pub fn schedule(&self) -> Option<Schedule> {
        let text = self.argument("schedule")?;
        let (order, rest) = text.split_once(':').unwrap_or(("", text));
        let (kind, chunk) = rest.split_once(',').map_or((rest, None), |(kind, chunk)| (kind, Some(chunk)));
        let kind = match kind.trim() {
            "static" => ScheduleKind::Static,
            "dynamic" => ScheduleKind::Dynamic,
            "guided" => ScheduleKind::Guided,
            "runtime" | "auto" => ScheduleKind::Open,
            _ => return None,
        };
        Some(Schedule {
            kind,
            chunk: chunk.map(|it| it.trim().parse()).transpose().ok()?,
            is_monotonic: order.trim() == "monotonic" || order.is_empty() && kind == ScheduleKind::Static,
        })
    }

    /// Its `if` clause, where that is plain once each copy of `known` counts as a number.
    pub fn plain_test(&self, known: Option<&Quote>) -> Option<PlainTest> {
        let clause = self.argument("if")?;
        let test = clause.strip_prefix("parallel:").unwrap_or(clause).replace("(long)", " ");
        PlainTest::parse(&known.map_or(test.clone(), |known| test.replace(&known.to_string(), " 1 ")))
    }

    /// Some such clause has a word and a colon before its list, as in `lastprivate(conditional: x)`.
    pub fn has_modifier(&self, clause: &str) -> bool {
        self.parts.iter().any(|(word, inside)| *word == clause && inside.contains(':'))
    }

    /// The operator and the item of each reduction.
    pub fn reductions(&self) -> impl Iterator<Item = (&'p str, &'p str)> {
        let clauses = self.parts.iter().filter(|(word, _)| *word == "reduction");
        let lists = clauses.map(|&(_, inside)| inside.split_once(':').unwrap_or(("", inside)));
        lists.flat_map(|(operator, names)| names.split(',').map(move |name| (operator.trim(), name.trim())))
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
