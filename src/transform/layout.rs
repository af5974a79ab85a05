//! The white space of the code around a loop, which new lines follow.

use regex::bytes::Regex;
use std::ops::Range;
use std::sync::LazyLock;

pub struct Layout {
    pub newline: &'static str,
    /// The indentation of the loop's line.
    pub indent: String,
    /// One level more.
    pub level: String,
    /// Where the line starts, if nothing precedes the loop on it.
    pub line_start: Option<usize>,
}

fn indentation(line: &[u8]) -> String {
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).map(|&byte| char::from(byte)).collect()
}

impl Layout {
    pub fn around(source: &[u8], statement: &Range<usize>) -> Self {
        let (before, after) = source.split_at(statement.start.min(source.len()));
        let start = before.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let indent = indentation(&before[start..]);
        // After a backslash, the line before goes on.
        let continued = before[..start].trim_ascii_end().ends_with(b"\\");
        let line_break = after
            .iter()
            .position(|&byte| byte == b'\n')
            .map(|at| statement.start + at)
            .or(start.checked_sub(1));
        let inner = after.split(|&byte| byte == b'\n').skip(1).take(3).map(indentation);
        let level = inner.into_iter().find_map(|inner| {
            inner.strip_prefix(&indent).filter(|level| !level.is_empty()).map(str::to_owned)
        });
        Self {
            newline: if line_break.is_some_and(|at| source[..at].ends_with(b"\r")) { "\r\n" } else { "\n" },
            level: level.unwrap_or_else(|| if indent.contains('\t') { "\t" } else { "    " }.to_owned()),
            line_start: (start + indent.len() == before.len() && !continued).then_some(start),
            indent,
        }
    }

    /// An OpenMP directive on a line of its own, for the statement that starts at this byte.
    pub fn directive_before(source: &[u8], statement: usize, words: &str) -> Vec<u8> {
        let Self { newline, indent, line_start, .. } = Self::around(source, &(statement..statement));
        let own_line = if line_start.is_some() { String::new() } else { format!("{newline}{indent}") };
        format!("{own_line}#pragma omp {words}{newline}{indent}").into_bytes()
    }

    /// A whole line, `depth` levels in; each leading tab of the text is one level more.
    pub fn line(&self, depth: usize, text: &str) -> String {
        let statement = text.trim_start_matches('\t');
        format!(
            "{}{}{statement}{}",
            self.indent,
            self.level.repeat(depth + text.len() - statement.len()),
            self.newline
        )
    }

    /// A directive or a condition in lines that fit. They break before `&&` or a clause, and else before `||`.
    pub fn wrapped(&self, depth: usize, text: &str) -> Vec<String> {
        const WIDTH: usize = 116;
        const LEAST_ROOM: usize = 60;
        static BREAKS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r" (&& |(if|\w*private|reduction|schedule)\()", r" \|\| "]
                .map(|it| Regex::new(it).expect("the pattern is valid"))
        });
        let margin = format!("{}{}", self.indent, self.level.repeat(depth)).replace('\t', "    ").len();
        let (room, mut rest, mut lines) = (WIDTH.saturating_sub(margin).max(LEAST_ROOM), text, Vec::new());
        // A literal may hold such words too.
        while rest.len() > room && !text.contains(['"', '\'', '\n']) {
            let places = |it: &Regex| it.find_iter(rest.as_bytes()).map(|it| it.start()).collect::<Vec<_>>();
            let fitting = BREAKS.iter().find_map(|it| places(it).into_iter().rfind(|&at| at <= room));
            let Some(at) = fitting.or_else(|| BREAKS.iter().flat_map(places).min()) else { break };
            lines.push(rest[..at].to_owned());
            rest = &rest[at + 1..];
        }
        lines.push(rest.to_owned());
        lines
    }

    /// The text with its later lines moved in, unless white space there could be part of a literal.
    pub fn indented(&self, text: &[u8], depth: usize) -> Vec<u8> {
        if may_continue_a_literal(text) {
            return text.to_vec();
        }
        let more = self.level.repeat(depth);
        let lines = text.split_inclusive(|&byte| byte == b'\n').enumerate();
        lines
            .flat_map(|(at, line)| {
                [if at > 0 && !line.trim_ascii().is_empty() { more.as_bytes() } else { &[] }, line].concat()
            })
            .collect()
    }

    /// Statements that have moved, with their later lines where the first is now.
    pub fn realigned(&self, text: &[u8], indent: &str) -> Vec<u8> {
        let lines = || text.split_inclusive(|&byte| byte == b'\n');
        let Some(least) =
            lines().skip(1).map(|it| indentation(it).len()).min().filter(|_| !may_continue_a_literal(text))
        else {
            return text.to_vec();
        };
        let later = lines().skip(1).flat_map(|line| [indent.as_bytes(), &line[least..]].concat());
        lines().take(1).flatten().copied().chain(later).collect()
    }
}

fn may_continue_a_literal(text: &[u8]) -> bool {
    let holds = |pattern: &[u8]| text.windows(pattern.len()).any(|window| window == pattern);
    holds(b"\\\n") || holds(b"\\\r") || holds(b"R\"")
}

/// The number that a compiler gives the line of this byte, after any `#line` of the user's.
pub fn line_number(source: &[u8], byte: usize) -> usize {
    static RENUMBERING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^[ \t]*#[ \t]*(?:line[ \t]+)?(\d+)[ \t]*(?:\x22.*)?\r?\n")
            .expect("the pattern is valid")
    });
    let before = source.get(..byte).unwrap_or(source);
    let last = RENUMBERING.captures_iter(before).last();
    let given = last
        .and_then(|found| Some((found.get(0)?.end(), str::from_utf8(&found[1]).ok()?.parse::<u32>().ok()?)));
    let (start, number) = given.unwrap_or((0, 1));
    number as usize + before[start..].iter().filter(|&&byte| byte == b'\n').count()
}

/// Makes the line after it count as the line of this byte.
pub fn line_directive(source: &[u8], byte: usize) -> String {
    format!("#line {}\n", line_number(source, byte))
}
