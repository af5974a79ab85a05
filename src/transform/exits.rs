//! Writes the note that an iteration leaves in place of ending the program, and the end after the loop.

use super::layout::Layout;
use super::parts::Parts;
use crate::facts::Exits;
use itertools::Itertools;

impl Parts<'_> {
    pub fn put_off(&mut self, exits: &Exits) {
        let failure = self.fresh("first", "failure");
        let saved = exits.inputs.iter().map(|it| self.fresh(&it.name, "at_failure")).collect_vec();
        let inputs = || exits.inputs.iter().zip(&saved);
        self.before.push(format!("int {failure} = 0;"));
        self.before.extend(inputs().map(|(input, saved)| format!("{} {saved} = 0;", input.ty)));
        let is_earlier = format!("{} {} {}", exits.index, if exits.rises { "<" } else { ">" }, saved[0]);
        for (at, branch) in exits.branches.iter().enumerate() {
            let needed = || inputs().filter(|(input, _)| input.branches.contains(&at));
            let noted = inputs().take(1).chain(needed()).unique_by(|(_, saved)| *saved);
            let noted = noted.map(|(input, saved)| format!("\t\t{saved} = {};", input.name));
            let opening = [
                "\t#pragma omp critical".to_owned(),
                format!("\tif (!{failure} || {is_earlier}) {{"),
                format!("\t\t{failure} = {};", at + 1),
            ];
            let lines = opening.into_iter().chain(noted).chain(["\t}".to_owned(), "\tcontinue;".to_owned()]);
            let layout = Layout::around(self.source, branch);
            let note = lines.map(|it| layout.line(0, &it)).join("");
            self.edits
                .push((branch.clone(), format!("{{{}{note}{}}}", layout.newline, layout.indent).into()));

            self.after.push(format!("if ({failure} == {}) {{", at + 1));
            let (inner, outer): (Vec<_>, Vec<_>) = needed().partition(|(input, _)| input.is_inner);
            self.after.extend(
                inner.iter().map(|(input, saved)| format!("\t{} {} = {saved};", input.ty, input.name)),
            );
            self.after.extend(outer.iter().map(|(input, saved)| format!("\t{} = {saved};", input.name)));
            let text = self.source.get(branch.clone()).unwrap_or_default();
            let statements = text.strip_prefix(b"{").and_then(|it| it.strip_suffix(b"}")).unwrap_or(text);
            self.quoted_after.push((self.after.len(), statements.trim_ascii().to_vec()));
            self.after.push("}".to_owned());
        }
    }
}
