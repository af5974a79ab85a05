//! One file's tokens, sorted into code, directives and macro invocations.

use super::macros::Macros;
use super::pragmas;
use crate::frontend::clang::{File, Parsed, Token};
use crate::ir::{FileId, Pragma, Span, is_identifier};
use itertools::Itertools;
use std::cmp::Reverse;
use std::ops::Range;

pub struct Text<'u> {
    file: FileId,
    bytes: &'u [u8],
    /// What the compiler reads as code: no comments, directives or skipped lines.
    code: Vec<Range<u32>>,
    /// The tokens of each directive, from its `#`.
    directives: Vec<Vec<Range<u32>>>,
    /// Where each conditional directive is, and by how much it changes the nesting.
    conditionals: Vec<(u32, i32)>,
    /// By start.
    invocations: Vec<Invocation>,
    /// Every pragma that is not skipped, by start.
    pub pragmas: Vec<Pragma>,
}

struct Invocation {
    bytes: Range<u32>,
    /// The commas between its arguments.
    commas: Vec<u32>,
    /// The invocation in whose arguments it stands.
    outer: Option<usize>,
    /// It may make a string of an argument.
    quotes: bool,
}

impl<'u> Text<'u> {
    pub(super) fn new(parsed: &'u Parsed, file: FileId, handles: &[File<'u>], macros: &Macros<'u>) -> Self {
        let bytes = handles.first().map_or(&[][..], |&handle| parsed.contents(handle));
        let mut text = Self {
            file,
            bytes,
            code: Vec::new(),
            directives: Vec::new(),
            conditionals: Vec::new(),
            invocations: Vec::new(),
            pragmas: Vec::new(),
        };
        if let Some(&handle) = handles.first() {
            text.sort_tokens(parsed.tokens(handle, 0..bytes.len() as u32), &parsed.skipped(handle));
            text.find_pragma_operators();
            text.find_attributes();
            text.record_invocations(macros.invocations_in(handles), macros);
            text.pragmas.sort_by_key(|pragma| pragma.span);
        }
        text
    }

    fn span(&self, start: u32, end: u32) -> Span {
        Span { file: self.file, start, end }
    }

    fn slice(&self, bytes: &Range<u32>) -> &'u [u8] {
        self.bytes.get(bytes.start as usize..bytes.end as usize).unwrap_or_default()
    }

    /// A token's text. One that directly follows a line splice starts with that splice.
    pub fn word(&self, token: &Range<u32>) -> &'u [u8] {
        let mut word = self.slice(token);
        while let Some(rest) = word.strip_prefix(b"\\\n").or(word.strip_prefix(b"\\\r\n")) {
            word = rest;
        }
        word
    }

    pub fn line(&self, offset: u32) -> usize {
        self.slice(&(0..offset)).split(|&byte| byte == b'\n').count()
    }

    fn sort_tokens(&mut self, tokens: Vec<Token>, skipped: &[Range<u32>]) {
        let mut lines: Vec<Vec<Range<u32>>> = vec![Vec::new()];
        let mut previous_end = 0;
        for token in tokens {
            let gap = self.slice(&(previous_end..token.bytes.start));
            if gap
                .split(|&byte| byte == b'\n')
                .rev()
                .skip(1)
                .any(|line| !line.trim_ascii_end().ends_with(b"\\"))
            {
                lines.push(Vec::new());
            }
            previous_end = token.bytes.end;
            if let Some(line) = lines.last_mut().filter(|_| !token.comment) {
                line.push(token.bytes);
            }
        }
        for line in lines {
            let Some(first) = line.first() else { continue };
            let live = !skipped.iter().any(|range| range.contains(&first.start));
            if self.word(first) == b"#" {
                self.record_directive(line, live);
            } else if live {
                self.code.extend(line);
            }
        }
    }

    fn record_directive(&mut self, line: Vec<Range<u32>>, live: bool) {
        if let [hash, name, rest @ ..] = line.as_slice() {
            match self.word(name) {
                b"if" | b"ifdef" | b"ifndef" => self.conditionals.push((hash.start, 1)),
                b"else" | b"elif" | b"elifdef" | b"elifndef" => {
                    self.conditionals.extend([(hash.start, -1), (hash.start, 1)]);
                }
                b"endif" => self.conditionals.push((hash.start, -1)),
                b"pragma" if live => {
                    let span = self.span(hash.start, rest.last().unwrap_or(name).end);
                    self.pragmas.push(Pragma { text: self.on_one_line(rest), span });
                }
                _ => {}
            }
        }
        self.directives.push(line);
    }

    fn on_one_line(&self, tokens: &[Range<u32>]) -> String {
        let (mut line, mut previous_end) = (String::new(), None);
        for token in tokens {
            if previous_end.is_some_and(|end| end != token.start) {
                line.push(' ');
            }
            line.push_str(&String::from_utf8_lossy(self.word(token)));
            previous_end = Some(token.end);
        }
        line
    }

    fn find_pragma_operators(&mut self) {
        for window in self.code.windows(4) {
            if let [name, _, string, close] = window
                && self.word(name) == b"_Pragma"
            {
                let text = match self.word(string) {
                    [b'"', text @ .., b'"'] => {
                        String::from_utf8_lossy(text).split_whitespace().collect::<Vec<_>>().join(" ")
                    }
                    _ => pragmas::UNKNOWN.to_owned(),
                };
                self.pragmas.push(Pragma { text, span: self.span(name.start, close.end) });
            }
        }
    }

    /// Clang drops attributes that it does not know, so OpenMP's and SPar's are kept as pragmas: `spar [[...]]`.
    fn find_attributes(&mut self) {
        let opens = |tokens: &[Range<u32>]| matches!(tokens, [a, b, ..] if self.word(a) == b"[" && self.word(b) == b"[");
        let (mut found, mut at) = (Vec::new(), 0);
        while at < self.code.len() {
            let mut end = at;
            while opens(&self.code[end..]) && !self.group(&self.code[end..]).is_empty() {
                end += self.group(&self.code[end..]).len();
            }
            let names = |space: &[u8]| self.code[at..end].iter().any(|token| self.word(token) == space);
            if let [first, .., last] = &self.code[at..end] {
                let span = self.span(first.start, last.end);
                if names(b"spar") {
                    found.push(Pragma {
                        text: format!("spar {}", self.on_one_line(&self.code[at..end])),
                        span,
                    });
                } else if names(b"omp") {
                    found.push(Pragma { text: pragmas::UNKNOWN.to_owned(), span });
                }
            }
            at = end.max(at + 1);
        }
        self.pragmas.extend(found);
    }

    fn record_invocations(&mut self, mut ranges: Vec<Range<u32>>, macros: &Macros<'u>) {
        ranges.sort_by_key(|range| (range.start, Reverse(range.end)));
        ranges.dedup_by_key(|range| range.start);
        for mut bytes in ranges {
            // One in a directive, such as `#if N > 1`, makes no code.
            let Some(name) = self.token_from(bytes.start).filter(|token| token.start == bytes.start) else {
                continue;
            };
            let name = self.word(&name);
            if self.word_from(bytes.end) == b"(" && macros.may_take_more_arguments(name) {
                bytes.end = self.group(self.code_from(bytes.end)).last().map_or(bytes.end, |close| close.end);
            }
            let span = self.span(bytes.start, bytes.end);
            if macros.is_vendor_s_directive(name) {
                self.pragmas.push(Pragma { text: pragmas::OF_A_VENDOR.to_owned(), span });
            } else if macros.may_make_pragma(name) {
                self.pragmas.push(Pragma { text: pragmas::UNKNOWN.to_owned(), span });
            }
            let (mut depth, mut commas) = (0, Vec::new());
            for token in self.code_from(bytes.start).iter().take_while(|token| token.end <= bytes.end) {
                match self.word(token) {
                    b"(" => depth += 1,
                    b")" => depth -= 1,
                    b"," if depth == 1 => commas.push(token.start),
                    _ => {}
                }
            }
            let outer = self.around(bytes.start).next().map(|(index, _)| index);
            let quotes = self.word_from(span.start + name.len() as u32) == b"(" && macros.may_quote(name);
            self.invocations.push(Invocation { bytes, commas, outer, quotes });
        }
    }

    /// The pragmas within `span` that the IR keeps.
    pub fn statement_pragmas(&self, span: Span) -> Vec<Pragma> {
        let first = self.pragmas.partition_point(|pragma| pragma.span.start < span.start);
        let within = self.pragmas[first..].iter().take_while(|pragma| pragma.span.start < span.end);
        within.filter(|pragma| pragmas::is_kept(&pragma.text)).cloned().collect()
    }

    fn code_from(&self, offset: u32) -> &[Range<u32>] {
        &self.code[self.code.partition_point(|token| token.start < offset)..]
    }

    pub fn token_from(&self, offset: u32) -> Option<Range<u32>> {
        self.code_from(offset).first().cloned()
    }

    pub fn token_before(&self, offset: u32) -> Option<Range<u32>> {
        self.code[..self.code.partition_point(|token| token.end <= offset)].last().cloned()
    }

    pub fn word_from(&self, offset: u32) -> &'u [u8] {
        self.token_from(offset).map_or(&[], |token| self.word(&token))
    }

    pub fn word_before(&self, offset: u32) -> &'u [u8] {
        self.token_before(offset).map_or(&[], |token| self.word(&token))
    }

    /// The tokens up to the bracket that closes the first one, or none if it is not closed.
    fn group<'t>(&self, tokens: &'t [Range<u32>]) -> &'t [Range<u32>] {
        let mut depth = 0;
        let close = tokens.iter().position(|token| {
            match self.word(token) {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                _ => return false,
            }
            depth == 0
        });
        close.map_or(&[], |close| &tokens[..=close])
    }

    /// The tokens from `offset`, in code or in a directive, through a group that `open` starts at once
    /// or after one or two keywords.
    pub fn tokens_through_group(&self, offset: u32, open: &[u8]) -> Option<&[Range<u32>]> {
        let before =
            self.directives.partition_point(|line| line.first().is_some_and(|hash| hash.start <= offset));
        let directive =
            self.directives[..before].last().filter(|line| line.iter().any(|token| token.end > offset));
        let tokens = directive.unwrap_or(&self.code);
        let tokens = &tokens[tokens.partition_point(|token| token.end <= offset)..];
        tokens
            .iter()
            .take(3)
            .any(|token| self.word(token) == open)
            .then(|| self.group(tokens))
            .filter(|g| !g.is_empty())
    }

    pub(super) fn words_through_group(&self, offset: u32, open: &[u8]) -> Option<Vec<&'u [u8]>> {
        Some(self.tokens_through_group(offset, open)?.iter().map(|token| self.word(token)).collect())
    }

    /// The identifiers in a piece of code.
    fn names_in(&self, span: Span) -> impl Iterator<Item = String> {
        let tokens = self.code_from(span.start).iter().take_while(move |token| token.end <= span.end);
        tokens
            .map(|token| String::from_utf8_lossy(self.word(token)).into_owned())
            .filter(|it| is_identifier(it))
    }

    /// The name after each `decltype(`, and all that a macro with one is given or names.
    pub(super) fn decltype_operands(&self, macros: &Macros<'u>) -> Vec<(Span, String)> {
        let mut found = Vec::new();
        for (keyword, _, operand) in self.code.iter().tuple_windows() {
            if self.word(keyword) == b"decltype" {
                let span = self.span(operand.start, operand.end);
                found.extend(self.names_in(span).map(|name| (span, name)));
            }
        }
        let by_name = self.invocations.iter().into_group_map_by(|it| self.word_from(it.bytes.start));
        for (name, invocations) in by_name.into_iter().sorted_by_key(|(name, _)| *name) {
            let words = macros.expansion_words(name);
            for invocation in invocations.iter().filter(|_| words.contains(&&b"decltype"[..])) {
                let span = self.span(invocation.bytes.start, invocation.bytes.end);
                let own = words.iter().map(|word| String::from_utf8_lossy(word).into_owned());
                found.extend(self.names_in(span).chain(own).map(|name| (span, name)));
            }
        }
        found
    }

    pub fn mentions_in_directives(&self, name: &[u8]) -> Vec<Span> {
        let tokens = self.directives.iter().flatten().filter(|token| self.word(token) == name);
        tokens.map(|token| self.span(token.start, token.end)).collect()
    }

    pub fn has_directive(&self, span: Span) -> bool {
        let starts_before = |offset| {
            self.directives.partition_point(|line| line.first().is_some_and(|hash| hash.start < offset))
        };
        starts_before(span.start) != starts_before(span.end)
    }

    /// Whether each `#if` in the span has its `#else` and `#endif` there too, and the reverse.
    pub fn has_whole_conditionals(&self, span: Span) -> bool {
        let within = self.conditionals.iter().filter(|(at, _)| (span.start..span.end).contains(at));
        within
            .map(|&(_, change)| change)
            .try_fold(0, |depth, change| Some(depth + change).filter(|&d| d >= 0))
            == Some(0)
    }

    /// The invocations that hold the byte at `offset`, innermost first.
    fn around(&self, offset: u32) -> impl Iterator<Item = (usize, &Invocation)> {
        let last =
            self.invocations.partition_point(|invocation| invocation.bytes.start <= offset).checked_sub(1);
        std::iter::successors(last, |&index| self.invocations[index].outer)
            .map(|index| (index, &self.invocations[index]))
            .filter(move |(_, invocation)| invocation.bytes.contains(&offset))
    }

    pub fn is_in_invocation(&self, offset: u32) -> bool {
        self.around(offset).next().is_some()
    }

    /// Whether it is an argument whose text the program may see, so that replacing it would show.
    pub fn is_quoted(&self, span: Span) -> bool {
        self.around(span.start).any(|(_, it)| it.quotes && it.bytes.start < span.start)
    }

    pub fn invocation_at(&self, start: u32) -> Option<Range<u32>> {
        self.around(start).map(|(_, invocation)| invocation.bytes.clone()).find(|bytes| bytes.start == start)
    }

    pub fn invocation_ends_at(&self, end: u32) -> bool {
        self.around(end.saturating_sub(1)).any(|(_, invocation)| invocation.bytes.end == end)
    }

    /// The innermost invocation that has the span among its arguments.
    pub fn context(&self, span: Span) -> Option<usize> {
        let holds = |bytes: &Range<u32>| bytes.start < span.start && span.end < bytes.end;
        self.around(span.start).find(|(_, invocation)| holds(&invocation.bytes)).map(|(index, _)| index)
    }

    /// The span, grown to the whole of each invocation around it that lies within `context`.
    pub fn lifted(&self, span: Span, context: Option<usize>) -> Span {
        let inner = self.around(span.start).take_while(|&(index, _)| Some(index) != context);
        inner.last().map_or(span, |(_, whole)| self.span(whole.bytes.start, whole.bytes.end.max(span.end)))
    }

    /// The span from `start` to `end`, grown to the whole of each invocation that holds either of them,
    /// unless one argument holds both in order.
    pub(super) fn balanced(&self, start: u32, end: u32) -> Span {
        let mut span = self.span(start, end.max(start));
        for (_, Invocation { bytes, commas, .. }) in
            self.around(start).chain(self.around(end.saturating_sub(1)))
        {
            let inside = bytes.start < start && start < end && end < bytes.end;
            if !inside || commas.iter().any(|comma| (start..end).contains(comma)) {
                span = self.span(span.start.min(bytes.start), span.end.max(bytes.end));
            }
        }
        span
    }
}
