//! Writes a list for each thread, and the joining of those.

use super::layout::Layout;
use super::parts::Parts;
use crate::facts::{Append, Collection};
use crate::ir::Quote;

impl Parts<'_> {
    pub fn collect(&mut self, collection: &Collection) {
        match collection {
            Collection::Vector { vector, places } => {
                let [own, at] = ["own", "at"].map(|it| self.fresh(&vector.to_string(), it));
                self.thread_locals.push(format!("__typeof__({vector}) {own};"));
                self.edits.extend(places.iter().map(|place| (place.clone(), own.clone().into())));
                // One by one, so that its capacity grows as it did.
                self.merge.extend([
                    format!("for (unsigned long {at} = 0; {at} < {own}.size(); {at}++)"),
                    format!("\t{vector}.push_back({own}[{at}]);"),
                ]);
            }
            Collection::Array { array, count, appends } => self.collect_in_an_array(array, count, appends),
        }
    }

    fn collect_in_an_array(&mut self, array: &Quote, count: &Quote, appends: &[Append]) {
        let [own, used, room, at] =
            ["own", "used", "room", "at"].map(|it| self.fresh(&array.to_string(), it));
        self.thread_locals.extend([
            format!("__typeof__(&{array}[0]) {own} = {};", self.c.null()),
            format!("unsigned long {used} = 0, {room} = 0, {at};"),
        ]);
        let grown = format!("__builtin_realloc({own}, ({room} = 2 * {room} + 64) * sizeof *{own})");
        let grown = self.cast(&format!("__typeof__({own})"), &grown);
        for Append { statements, value } in appends {
            let layout = Layout::around(self.source, statements);
            let opening = [
                format!("\tif ({used} == {room} && !({own} = {grown}))"),
                "\t\t__builtin_abort();".to_owned(),
            ];
            let text = [
                format!("{{{}", layout.newline).as_bytes(),
                opening.map(|it| layout.line(0, &it)).concat().as_bytes(),
                format!("{}{}{own}[{used}++] = ", layout.indent, layout.level).as_bytes(),
                &self.assigned_value(value.clone()),
                format!(";{}{}}}", layout.newline, layout.indent).as_bytes(),
            ]
            .concat();
            self.edits.push((statements.clone(), text));
        }
        self.merge.extend([
            format!("for ({at} = 0; {at} < {used}; {at}++)"),
            format!("\t{array}[{count}++] = {own}[{at}];"),
        ]);
        self.thread_end.push(format!("__builtin_free({own});"));
    }
}
