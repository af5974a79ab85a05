//! Writes the note that an iteration leaves in place of ending the loop, and the end after it.

use super::blocks::Lengths;
use super::layout::Layout;
use super::parts::Parts;
use crate::facts::{Exits, UnitHeader};
use itertools::Itertools;

impl Parts<'_> {
    pub fn put_off(&mut self, exits: &Exits) {
        let (taken, UnitHeader { index, rises, .. }) = (self.fresh("exit", "taken"), &exits.header);
        let saved = exits.inputs.iter().map(|it| self.fresh(&it.name, "at_exit")).collect_vec();
        let inputs = || exits.inputs.iter().zip(&saved);
        self.before.push(format!("int {taken} = 0;"));
        self.before.extend(inputs().map(|(input, saved)| format!("{} {saved} = 0;", input.ty)));
        if exits.in_blocks {
            self.run_in_blocks(&exits.header, Lengths::GrowingUntil(&taken));
        }
        let is_earlier = format!("{index} {} {}", if *rises { "<" } else { ">" }, saved[0]);
        for (at, branch) in exits.branches.iter().enumerate() {
            let needed = || inputs().filter(|(input, _)| input.branches.contains(&at));
            let noted = inputs().take(1).chain(needed()).unique_by(|(_, saved)| *saved);
            let noted = noted.map(|(input, saved)| format!("\t\t{saved} = {};", input.name));
            let opening = [
                "\t#pragma omp critical".to_owned(),
                format!("\tif (!{taken} || {is_earlier}) {{"),
                format!("\t\t{taken} = {};", at + 1),
            ];
            let lines = opening.into_iter().chain(noted).chain(["\t}".to_owned(), "\tcontinue;".to_owned()]);
            let layout = Layout::around(self.source, &branch.bytes);
            let note = lines.map(|it| layout.line(0, &it)).join("");
            self.edits.push((
                branch.bytes.clone(),
                format!("{{{}{note}{}}}", layout.newline, layout.indent).into(),
            ));

            self.after.push(format!("if ({taken} == {}) {{", at + 1));
            let (inner, outer): (Vec<_>, Vec<_>) = needed().partition(|(input, _)| input.is_inner);
            self.after.extend(
                inner.iter().map(|(input, saved)| format!("\t{} {} = {saved};", input.ty, input.name)),
            );
            self.after.extend(outer.iter().map(|(input, saved)| format!("\t{} = {saved};", input.name)));
            let statements = self.source.get(branch.statements.clone()).unwrap_or_default().trim_ascii();
            self.quoted_after
                .extend((!statements.is_empty()).then(|| (self.after.len(), statements.to_vec())));
            self.after.push("}".to_owned());
        }
    }
}
