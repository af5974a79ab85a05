//! A file as the preprocessor meets it: its lines and its conditionals, whichever branches a build takes.

use super::words::words;
use std::ops::Range;

pub struct Outline {
    /// Without those that hold only white space and comments.
    pub lines: Vec<Line>,
    /// In order of their first lines.
    pub conditionals: Vec<Conditional>,
}

pub struct Line {
    /// From its first token to its last.
    pub bytes: Range<usize>,
    /// Without comments and line splices.
    pub text: String,
}

/// From an `#if` to its `#endif`.
pub struct Conditional {
    /// The lines of its directives; at least two. A branch lies between each and the next.
    directives: Vec<usize>,
}

impl Line {
    /// A directive's name, and what follows it.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let text = self.text.strip_prefix('#')?.trim_start();
        let (name, rest) =
            text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        Some((name, rest.trim()))
    }

    pub fn pragma(&self) -> Option<&str> {
        self.directive().and_then(|(name, rest)| (name == "pragma").then_some(rest))
    }

    /// What it tests, as an operand of `&&` or `!`.
    pub fn condition(&self) -> Option<String> {
        match self.directive()? {
            ("if" | "elif", test) => Some(format!("({test})")),
            ("ifdef" | "elifdef", name) => Some(format!("defined({name})")),
            ("ifndef" | "elifndef", name) => Some(format!("!defined({name})")),
            _ => None,
        }
    }

    /// The macro that it defines or undefines.
    pub fn changed_macro(&self) -> Option<&str> {
        self.directive()
            .filter(|(name, _)| matches!(*name, "define" | "undef"))
            .and_then(|it| words(it.1).next())
    }

    pub fn includes(&self) -> bool {
        self.directive().is_some_and(|(name, _)| matches!(name, "include" | "include_next" | "import"))
    }

    pub fn is_skipped(&self, skipped: &[Range<u32>]) -> bool {
        skipped.iter().any(|range| range.contains(&(self.bytes.start as u32)))
    }
}

impl Conditional {
    /// The line that opens each branch, and the lines inside it.
    pub fn branches(&self) -> impl Iterator<Item = (usize, Range<usize>)> + Clone {
        self.directives.windows(2).map(|pair| (pair[0], pair[0] + 1..pair[1]))
    }

    pub fn lines(&self) -> Range<usize> {
        self.directives[0]..self.directives[self.directives.len() - 1] + 1
    }
}

/// Whether a test of this macro may tell GCC from Clang.
pub fn tells_the_compiler(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    name.starts_with("__has_") || ["gcc", "gnuc", "gnug", "clang", "llvm"].iter().any(|it| lower.contains(it))
}

impl Outline {
    pub fn of(bytes: &[u8]) -> Self {
        let lines = logical_lines(bytes);
        let (mut open, mut conditionals): (Vec<Vec<usize>>, Vec<Conditional>) = Default::default();
        for (at, line) in lines.iter().enumerate() {
            match line.directive().map(|(name, _)| name) {
                Some("if" | "ifdef" | "ifndef") => open.push(vec![at]),
                Some("elif" | "elifdef" | "elifndef" | "else") => {
                    open.last_mut().into_iter().for_each(|it| it.push(at))
                }
                Some("endif") => conditionals
                    .extend(open.pop().map(|it| Conditional { directives: [it, vec![at]].concat() })),
                _ => {}
            }
        }
        conditionals.sort_by_key(|conditional| conditional.lines().start);
        Self { lines, conditionals }
    }

    /// Which branch a parse took, given the bytes that it skipped.
    pub fn taken(&self, conditional: &Conditional, skipped: &[Range<u32>]) -> Option<usize> {
        conditional.branches().position(|(opening, inside)| !self.skips(opening, inside.end, skipped))
    }

    /// It stands in no branch that the parse skipped.
    pub fn is_reached(&self, conditional: &Conditional, skipped: &[Range<u32>]) -> bool {
        let start = self.lines[conditional.lines().start].bytes.start as u32;
        !skipped.iter().any(|range| range.start < start && start < range.end)
    }

    fn skips(&self, first: usize, last: usize, skipped: &[Range<u32>]) -> bool {
        let [first, last] = [first, last].map(|line| self.lines[line].bytes.start as u32);
        skipped.iter().any(|range| range.start <= first && last <= range.end)
    }

    /// The names that its conditions test.
    pub fn tested<'a>(&'a self, conditional: &'a Conditional) -> impl Iterator<Item = &'a str> {
        let tests = conditional.branches().filter_map(|(opening, _)| self.lines[opening].directive());
        let is_name = |word: &&str| *word != "defined" && !word.starts_with(|c: char| c.is_ascii_digit());
        tests.flat_map(|(_, test)| words(test)).filter(is_name)
    }

    /// The conditional that keeps the whole file from being read twice.
    pub fn include_guard(&self) -> Option<&Conditional> {
        let is_text = |line: &Line| line.pragma().is_none();
        let (first, last) = (self.lines.iter().position(is_text)?, self.lines.iter().rposition(is_text)?);
        self.conditionals.first().filter(|guard| {
            guard.directives == [first, last]
                && self.lines[first + 1].changed_macro().is_some_and(|name| self.tested(guard).eq([name]))
        })
    }

    /// The conditionals that another build may decide otherwise.
    pub fn choices(&self) -> impl Iterator<Item = &Conditional> {
        let guards = usize::from(self.include_guard().is_some());
        self.conditionals.iter().skip(guards).filter(|conditional| self.tested(conditional).next().is_some())
    }
}

fn logical_lines(bytes: &[u8]) -> Vec<Line> {
    let (mut lines, mut text, mut place) = (Vec::new(), Vec::new(), 0..0);
    let mut at = if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    while at <= bytes.len() {
        let rest = &bytes[at..];
        at += match rest {
            [] | [b'\n', ..] => {
                if !text.is_empty() {
                    let whole = String::from_utf8_lossy(text.trim_ascii_end()).into_owned();
                    lines.push(Line { bytes: place.clone(), text: whole });
                }
                text.clear();
                1
            }
            [b'\\', ..] if splice(rest) > 0 => splice(rest),
            [b'/', b'/', ..] => until(rest, |_| false),
            [b'/', b'*', inside @ ..] => {
                text.extend((!text.is_empty()).then_some(b' '));
                find(inside, b"*/").map_or(rest.len(), |end| end + 4)
            }
            [space, ..] if space.is_ascii_whitespace() => {
                text.extend((!text.is_empty()).then_some(b' '));
                1
            }
            _ => {
                let length = token_length(rest);
                place = if text.is_empty() { at } else { place.start }..at + length;
                text.extend(&rest[..length]);
                length
            }
        };
    }
    lines
}

/// The length of the line splice that the text starts with, or 0.
fn splice(text: &[u8]) -> usize {
    let [b'\\', rest @ ..] = text else { return 0 };
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
    if rest.get(blanks) == Some(&b'\n') { blanks + 2 } else { 0 }
}

/// The length up to the line's end, or through a later byte that `closes` it and is not escaped.
fn until(text: &[u8], closes: impl Fn(u8) -> bool) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        if closes(byte) {
            return at + 1;
        }
        let escapes = byte == b'\\' && closes(text[0]);
        at += splice(&text[at..]).max(1 + usize::from(escapes));
    }
    at.min(text.len())
}

fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    text.windows(part.len()).position(|window| window == part)
}

/// Of a literal, a name or a number, and else 1.
fn token_length(text: &[u8]) -> usize {
    if let [quote @ (b'"' | b'\''), ..] = text {
        return until(text, |byte| byte == *quote);
    }
    let is_number = text.first().is_some_and(u8::is_ascii_digit);
    let belongs = |&&byte: &&u8| byte.is_ascii_alphanumeric() || byte == b'_' || is_number && byte == b'\'';
    let (word, rest) = text.split_at(text.iter().take_while(belongs).count());
    let raw_string = || {
        let inside =
            rest.strip_prefix(b"\"").filter(|_| matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R"))?;
        let closing = [b")", &inside[..find(inside, b"(")?], b"\""].concat();
        Some(find(rest, &closing)? + closing.len())
    };
    (word.len() + raw_string().unwrap_or(0)).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_literals_hide_directives() {
        let text = "/* \n#if A\n*/ # if B /* c\n */ && \\\r\n C // d\nf(\"/*\", 1'0, '\"', R\"x(\n#else\n)x\");\n#endif";
        let outline = Outline::of(text.as_bytes());
        let [only] = &outline.conditionals[..] else { panic!() };
        assert_eq!((only.lines(), outline.tested(only).collect::<Vec<_>>()), (0..3, vec!["B", "C"]));
    }

    #[test]
    fn a_guard_and_a_constant_are_no_choices() {
        let choices = |text: &str| Outline::of(text.as_bytes()).choices().count();
        assert_eq!(choices("#pragma once\n#ifndef H\n#define H\n#if 0\n#endif\n#endif\n"), 0);
        assert_eq!(choices("#ifndef N\n#define N 4\n#endif\nint a[N];\n"), 1);
    }

    proptest::proptest! {
        #[test]
        fn fuzz_every_line_lies_in_the_text(text in "(#if|#else|#endif|/\\*|\\*/|//|R\"|[()\"'\\\\\n a1é]){0,40}") {
            let outline = Outline::of(text.as_bytes());
            assert!(outline.lines.iter().all(|line| line.bytes.end <= text.len()));
            assert!(outline.choices().all(|it| it.lines().end <= outline.lines.len()));
        }
    }
}
