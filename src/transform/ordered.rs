//! Writes the part of a body that the iterations run in their order.

use super::c::name_of;
use super::layout::Layout;
use super::parts::Parts;
use crate::facts::{EarlyCall, OrderedPart};

impl Parts<'_> {
    pub fn keep_in_order(&mut self, part: &OrderedPart) {
        let layout = Layout::around(self.source, &part.bytes);
        let text = |start: usize, end: usize| self.source.get(start..end).unwrap_or_default().to_vec();
        let (mut code, mut lines) = (text(part.bytes.start, part.bytes.end), Vec::new());
        if let Some(EarlyCall { bytes: call, ty, is_bound }) = &part.early {
            let (before, value, after) = (
                text(part.bytes.start, call.start),
                text(call.start, call.end),
                text(call.end, part.bytes.end),
            );
            let callee = String::from_utf8_lossy(value.split(|&it| it == b'(').next().unwrap_or_default())
                .into_owned();
            let name = self.fresh(&callee, "value");
            lines.push((0, [format!("const {} {name} = ", name_of(*ty)).as_bytes(), &value, b";"].concat()));
            let name = if *is_bound && self.c.cpp { self.cast(name_of(*ty), &name) } else { name };
            code = [&before, name.as_bytes(), &after].concat();
        }
        lines.push((0, b"#pragma omp ordered".to_vec()));
        let braced = |inside: Vec<(usize, Vec<u8>)>| {
            let inside = inside.into_iter().map(|(depth, line)| (depth + 1, line));
            [(0, b"{".to_vec())].into_iter().chain(inside).chain([(0, b"}".to_vec())]).collect::<Vec<_>>()
        };
        lines.extend(if part.needs_braces { braced(vec![(0, code)]) } else { vec![(0, code)] });
        let (mut written, mut start, mut closing) = (Vec::new(), part.bytes.start, String::new());
        match self.end_of_its_head(part, &layout) {
            // Old C takes no declaration after a statement.
            _ if part.early.is_none() || part.in_block && self.c.cpp => {}
            Some(end) => {
                (written, start) = (format!(" {{{}{}", layout.newline, layout.indent).into_bytes(), end);
                closing = format!("{}{}}}", layout.newline, Layout::around(self.source, &(end..end)).indent);
            }
            None => lines = braced(lines),
        }
        for (at, (depth, line)) in lines.iter().enumerate() {
            if at > 0 || layout.line_start.is_none() && line.starts_with(b"#") {
                written.extend(
                    format!("{}{}{}", layout.newline, layout.indent, layout.level.repeat(*depth)).bytes(),
                );
            }
            written.extend(layout.indented(line, *depth));
        }
        self.edits.push((start..part.bytes.end, [written, closing.into_bytes()].concat()));
    }

    /// Where a brace can follow the `for` or `if` on the line before a part that is its only statement.
    fn end_of_its_head(&self, part: &OrderedPart, layout: &Layout) -> Option<usize> {
        let before = self.source.get(..layout.line_start.filter(|_| !part.in_block)?)?.trim_ascii_end();
        let line = before.rsplit(|&byte| byte == b'\n').next()?;
        (line.ends_with(b")") && !line.contains(&b'#') && !line.windows(2).any(|it| it == b"//"))
            .then_some(before.len())
    }
}
