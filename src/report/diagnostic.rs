//! A reason in the form of a compiler's diagnostic, with the source lines that it points at.

use crate::codebase::Codebase;
use crate::facts::{Location, LoopFacts, Reason};
use annotate_snippets::{Level, Renderer, Snippet};
use itertools::Itertools;
use std::ops::Range;

/// Places further apart than this many bytes get an excerpt each.
const EXCERPT_GAP: usize = 4000;

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub color: bool,
    /// Show the terms of each score.
    pub explain: bool,
    /// Show every loop of a large project.
    pub lists_all: bool,
}

/// Whole lines of one file, with labelled ranges in them.
struct Excerpt {
    origin: String,
    first_line: usize,
    text: String,
    labels: Vec<(Range<usize>, String)>,
}

pub fn reasons(codebase: &Codebase, facts: &LoopFacts, style: Style) -> impl Iterator<Item = String> {
    facts.reasons().into_iter().map(move |why| render(codebase, Level::Note, &facts.location, &why, style))
}

/// `subject` is shown when the reason points at no place of its own.
pub fn render(
    codebase: &Codebase,
    level: Level,
    subject: &Location,
    reason: &Reason,
    style: Style,
) -> String {
    let mut places = reason.labels.iter().map(|(place, label)| (place, label.as_str())).collect_vec();
    if places.is_empty() {
        places.push((subject, ""));
    }
    let near = |a: &(&Location, &str), b: &(&Location, &str)| {
        a.0.file == b.0.file && a.0.bytes.start.abs_diff(b.0.bytes.start) < EXCERPT_GAP
    };
    let (mut excerpts, mut unseen) = (Vec::new(), Vec::new());
    for group in places.chunk_by(near) {
        match excerpt(codebase, group) {
            Some(excerpt) => excerpts.push(excerpt),
            None => unseen.extend(group.iter().map(|(at, label)| format!("{}: {label}", codebase.place(at)))),
        }
    }
    let snippets = excerpts.iter().map(|excerpt| {
        let labels = excerpt.labels.iter().map(|(range, label)| level.span(range.clone()).label(label));
        let snippet = Snippet::source(&excerpt.text).origin(&excerpt.origin).line_start(excerpt.first_line);
        snippet.fold(true).annotations(labels)
    });
    let message = level
        .title(&reason.message)
        .id(reason.code)
        .snippets(snippets)
        .footers(unseen.iter().map(|place| Level::Note.title(place)))
        .footers(reason.help.iter().map(|help| Level::Help.title(help)));
    let renderer = if style.color { Renderer::styled() } else { Renderer::plain() };
    // The renderer would cut a long line in the middle of a character.
    renderer.term_width(usize::from(u16::MAX)).render(message).to_string()
}

/// `None` when the file's text is not at hand.
fn excerpt(codebase: &Codebase, places: &[(&Location, &str)]) -> Option<Excerpt> {
    let first = places.iter().map(|(place, _)| place).min_by_key(|place| place.bytes.start)?;
    let last = places.iter().map(|(place, _)| place.bytes.start).max()?;
    let source = codebase.sources.bytes(&first.file);
    source.get(last)?;
    let line_end = |at: usize| at + source[at..].iter().take_while(|byte| !b"\r\n".contains(byte)).count();
    let start = source[..first.bytes.start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let offset = |at: usize| printable(&source[start..at]).len();
    let text = printable(&source[start..line_end(last)]);
    let labels = places.iter().map(|&(place, label)| {
        // A range of several lines, such as a whole loop, is shown by its first.
        let end = place.bytes.end.clamp(place.bytes.start, line_end(place.bytes.start));
        let range = offset(place.bytes.start)..offset(end);
        text.get(range.clone()).map(|_| (range, label))
    });
    let labels: Vec<_> = labels.collect::<Option<_>>()?;
    // The renderer would print two labels of one range over each other.
    let together = |range: Range<usize>| {
        let own = labels.iter().filter(|(at, label)| *at == range && !label.is_empty());
        (range.clone(), own.map(|it| it.1).unique().join(", "))
    };
    Some(Excerpt {
        origin: codebase.project.relative(&first.file).display().to_string(),
        first_line: first.line as usize,
        labels: labels.iter().map(|it| it.0.clone()).unique().map(together).collect(),
        text,
    })
}

/// Source bytes as text that a terminal shows in step with the marks below it.
fn printable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace('\t', "    ");
    text.replace(|letter: char| letter.is_control() && letter != '\n', "")
}
