//! Writes the part of a body that the iterations run in their order.

use super::blocks::call_name;
use super::c::name_of;
use super::layout::Layout;
use super::parts::Parts;
use crate::facts::{Declared, EarlyCall, Expression, Head, OrderedPart, UnitHeader};

impl Parts<'_> {
    pub fn keep_in_order(&mut self, part: &OrderedPart) {
        if let Some(head) = &part.head {
            return self.lock_the_head(part, head);
        }
        let layout = Layout::around(self.source, &part.bytes);
        let text = |start: usize, end: usize| self.source.get(start..end).unwrap_or_default().to_vec();
        let (mut code, mut lines) = (text(part.bytes.start, part.bytes.end), Vec::new());
        if let Some(EarlyCall { bytes: call, ty, is_bound }) = &part.early {
            let (before, value, after) = (
                text(part.bytes.start, call.start),
                text(call.start, call.end),
                text(call.end, part.bytes.end),
            );
            let name = self.fresh(&call_name(self.source, call), "value");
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

    /// OpenMP's index only counts turns. The real one is taken under the lock, so that it follows the order of the parts.
    fn lock_the_head(&mut self, part: &OrderedPart, head: &Head) {
        let UnitHeader { index, index_type: ty, declares_index, .. } = &head.header;
        let [next, turn] = ["next", "turn"].map(|it| self.fresh(index, it));
        let (start, step) = (self.c.print(&head.header.start), if head.header.rises { "++" } else { "--" });
        let test = self.c.print(&Expression::name(&turn).binary(head.header.test, head.header.bound.clone()));
        self.before.push(format!("{ty} {next} = {start}, {turn};"));
        self.edits.push((
            head.header.bytes.clone(),
            format!("for ({turn} = {start}; {test}; {turn}{step})").into(),
        ));
        let text = |bytes: std::ops::Range<usize>| self.source.get(bytes).unwrap_or_default();

        let layout = Layout::around(self.source, &part.bytes);
        let line_break = format!("{}{}", layout.newline, layout.indent);
        let (mut locked, mut done) =
            (format!("{index} = {next}{step};{line_break}").into_bytes(), part.bytes.start);
        for (bytes, variables) in &head.declarations {
            let assigned = variables.iter().filter_map(|it| {
                Some(
                    [format!("{} = ", it.name).as_bytes(), &self.assigned_value(it.value.clone()?), b";"]
                        .concat(),
                )
            });
            locked.extend(
                [text(done..bytes.start), &assigned.collect::<Vec<_>>().join(line_break.as_bytes())].concat(),
            );
            done = bytes.end;
        }
        locked.extend(text(done..part.bytes.end));
        let declaration = |it: &Declared| match it.is_array {
            true => format!("__typeof__({}) {};", it.ty, it.name),
            false => format!("{} {};", it.ty, it.name),
        };
        let variables = head.declarations.iter().flat_map(|(_, variables)| variables).map(declaration);
        let lines = declares_index.then(|| format!("{ty} {index};")).into_iter().chain(variables);
        let lines = lines.chain(["#pragma omp critical".to_owned(), "{".to_owned()]);
        let mut written = if layout.line_start.is_some() { String::new() } else { line_break.clone() };
        lines.for_each(|line| written += &format!("{line}{line_break}"));
        let written = [
            written.as_bytes(),
            layout.level.as_bytes(),
            &layout.indented(&locked, 1),
            line_break.as_bytes(),
            b"}",
        ]
        .concat();
        self.edits.push((part.bytes.clone(), written));
        if !declares_index {
            self.list("private(".to_owned(), index);
        }
    }

    /// Where a brace can follow the `for` or `if` on the line before a part that is its only statement.
    fn end_of_its_head(&self, part: &OrderedPart, layout: &Layout) -> Option<usize> {
        let before = self.source.get(..layout.line_start.filter(|_| !part.in_block)?)?.trim_ascii_end();
        let line = before.rsplit(|&byte| byte == b'\n').next()?;
        (line.ends_with(b")") && !line.contains(&b'#') && !line.windows(2).any(|it| it == b"//"))
            .then_some(before.len())
    }
}
