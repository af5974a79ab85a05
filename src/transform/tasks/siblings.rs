//! Writes calls that run at once: as tasks, or as the sections of a region.

use crate::facts::{Branch, Siblings};
use crate::transform::edit;
use crate::transform::layout::Layout;
use crate::transform::parts::Parts;
use std::ops::Range;

pub type Splice = (Range<usize>, Vec<u8>);

/// The lines around the calls.
pub struct Frame {
    pub opening: Vec<String>,
    pub each: &'static str,
    pub closing: Vec<String>,
    /// What the variables that keep the results are called, after their function.
    pub result: String,
    /// Levels by which the calls move in.
    pub depth: usize,
}

/// The bytes of the source, with those of the splices that lie in them.
pub fn spliced(source: &[u8], bytes: &Range<usize>, splices: &[Splice]) -> Vec<u8> {
    let mut inside: Vec<_> =
        splices.iter().filter(|(it, _)| bytes.start <= it.start && it.end <= bytes.end).collect();
    inside.sort_by_key(|(it, _)| (it.start, it.end));
    // What a wider splice has replaced is gone.
    let mut done = bytes.start;
    inside.retain(|(it, _)| (done <= it.start).then(|| done = it.end).is_some());
    edit::splice(source, bytes, inside.into_iter().map(|(it, text)| (it, text))).unwrap_or_default()
}

/// The end of the line, if only a comment is left on it. New lines go there, so that the comment stays with its code.
pub fn past_a_comment(source: &[u8], at: usize) -> usize {
    let line = source.get(at..).unwrap_or_default().split(|&it| it == b'\n').next();
    at + line.filter(|it| it.trim_ascii_start().starts_with(b"//")).map_or(0, |it| it.trim_ascii_end().len())
}

/// The text in place of the statements. `inner` are further changes to them.
pub fn at_once(
    siblings: &Siblings,
    frame: &Frame,
    inner: &[Splice],
    names: &mut Parts,
    source: &[u8],
) -> Vec<u8> {
    let layout = Layout::around(source, &siblings.bytes);
    let quoted = |bytes: &Range<usize>| spliced(source, bytes, inner);
    let line = |depth: usize, text: &[u8]| {
        let start = format!("{}{}", layout.indent, layout.level.repeat(depth));
        [start.as_bytes(), &layout.indented(text, depth), layout.newline.as_bytes()].concat()
    };
    let is_whole = siblings.branches.iter().all(|it| it.whole.is_some());
    let (mut declarations, mut calls, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    let mut done = siblings.bytes.start;
    for Branch { callee, call, whole, is_used, result, condition } in &siblings.branches {
        let statement = match whole.as_ref().filter(|_| is_whole || !is_used) {
            Some(whole) => {
                let comments = source.get(done..whole.start).unwrap_or_default().trim_ascii();
                calls.extend((is_whole && !comments.is_empty()).then(|| line(frame.depth, comments)));
                done = whole.end;
                rest.push((whole.clone(), Vec::new()));
                quoted(whole)
            }
            None => {
                let name = names.fresh(callee, &frame.result);
                let ty = result.as_ref().map_or_else(
                    || [b"__typeof__(", &quoted(call)[..], b")"].concat(),
                    |it| it.to_string().into(),
                );
                declarations.push(line(0, &[&ty[..], format!(" {name};").as_bytes()].concat()));
                let test = condition.as_ref().map_or(Vec::new(), |(test, answer)| match answer {
                    true => [b"if (", &quoted(test)[..], b") "].concat(),
                    false => [b"if (!(", &quoted(test)[..], b")) "].concat(),
                });
                rest.push((call.clone(), name.clone().into()));
                [&test, name.as_bytes(), b" = ", &quoted(call), b";"].concat()
            }
        };
        calls.extend([line(frame.depth, frame.each.as_bytes()), line(frame.depth, &statement)]);
    }
    let is_kept = |(it, _): &&Splice| !rest.iter().any(|(gone, _)| gone.contains(&it.start));
    let rest = [&rest[..], &inner.iter().filter(is_kept).cloned().collect::<Vec<_>>()].concat();
    let left = (!is_whole).then(|| line(0, spliced(source, &siblings.bytes, &rest).trim_ascii()));
    let [opening, closing] =
        [&frame.opening, &frame.closing].map(|lines| lines.iter().map(|it| layout.line(0, it).into_bytes()));
    let lines = declarations.into_iter().chain(opening).chain(calls).chain(closing).chain(left);
    let text: Vec<u8> = lines.flatten().collect();
    let Layout { newline, indent, .. } = &layout;
    match (siblings.needs_braces, layout.line_start) {
        (true, _) => [format!("{{{newline}").as_bytes(), &text, indent.as_bytes(), b"}"].concat(),
        (false, None) => [newline.as_bytes(), &text, indent.as_bytes()].concat(),
        // What follows may not stand on a directive's line.
        _ if is_whole
            && !source.get(siblings.bytes.end..).is_some_and(|it| it.starts_with(newline.as_bytes())) =>
        {
            [text.trim_ascii_start(), indent.as_bytes()].concat()
        }
        (false, Some(_)) => text.trim_ascii().to_vec(),
    }
}
