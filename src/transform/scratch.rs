//! Gives each thread its own work space.

use super::Edit;
use super::c::Binding;
use super::layout::Layout;
use super::parts::Parts;
use crate::facts::{Allocation, Buffer, CopiedVector, Expression, ThreadPrivate};
use std::path::Path;

impl Parts<'_> {
    /// Where the program's own allocation has failed, the loop cannot be using it. Gives what each iteration must
    /// begin with.
    pub fn allocate_for_each_thread(&mut self, buffer: &Buffer) -> Option<String> {
        let name = &match &buffer.member {
            Some(places) => {
                let local = self.fresh(&buffer.name, "local");
                self.before.push(format!("__typeof__({0} + 0) {local} = {0};", buffer.name));
                self.edits.extend(places.iter().map(|place| (place.clone(), local.clone().into())));
                local
            }
            None => buffer.name.clone(),
        };
        let memory = match &buffer.allocation {
            Allocation::Written(value) => value.to_string(),
            Allocation::Bytes(sizes) => {
                let bytes = self.greatest(&buffer.name, sizes);
                self.cast(&format!("__typeof__({name} + 0)"), &format!("__builtin_malloc({bytes})"))
            }
        };
        if buffer.is_thread_private { &mut self.copied_in } else { &mut self.copied }.push(name.clone());
        // Without OpenMP there is only the program's own pointer.
        let kept = self.fresh(&buffer.name, "kept");
        self.thread_locals.push(format!("__typeof__({name} + 0) {kept} = {name};"));
        let own = buffer.is_last.as_ref().map_or(name.clone(), |_| self.fresh(&buffer.name, "own"));
        self.thread_start
            .extend([format!("if ({name} && !({own} = {memory}))"), "\t__builtin_abort();".to_owned()]);
        self.thread_end.extend([format!("__builtin_free({own});"), format!("{name} = {kept};")]);
        let is_last = self.c.print(buffer.is_last.as_ref()?);
        self.thread_locals.push(format!("__typeof__({name} + 0) {own} = {name};"));
        Some(format!("{name} = {is_last} ? {kept} : {own};"))
    }

    /// Gives what each iteration must begin with.
    pub fn keep_room(&mut self, vector: &str) -> String {
        let room = self.fresh(vector, "room");
        self.before.push(format!("const unsigned long {room} = {vector}.capacity();"));
        format!("{vector}.reserve({room});")
    }

    pub fn copy_vector(&mut self, CopiedVector { vector, places }: &CopiedVector) {
        let own = self.fresh(&vector.to_string(), "own");
        self.before.push(format!("__typeof__({vector}) {own} = {vector};"));
        ["firstprivate(", "lastprivate("].into_iter().for_each(|clause| self.list(clause.to_owned(), &own));
        self.edits.extend(places.iter().map(|place| (place.clone(), own.clone().into())));
        self.after.push(format!("{vector} = {own};"));
    }

    fn greatest(&mut self, about: &str, sizes: &[Expression]) -> String {
        if let [Expression::Int(bytes @ 1..)] = sizes {
            return bytes.to_string();
        }
        let bytes = self.fresh(about, "bytes");
        self.before.push(format!("long {bytes} = 1;"));
        for size in sizes.iter().map(|it| self.c.operand(it, Binding::Sum)) {
            self.prepare.extend([format!("if ({bytes} < {size})"), format!("\t{bytes} = {size};")]);
        }
        self.cast("unsigned long", &bytes)
    }
}

/// One for each variable, so that two loops ask for the same edits.
pub fn thread_private(file: &Path, variable: &ThreadPrivate, source: &[u8]) -> Edit {
    let Layout { newline, indent, .. } = Layout::around(source, &variable.declaration);
    let text = format!("{newline}{indent}#pragma omp threadprivate({})", variable.name);
    Edit {
        file: file.to_owned(),
        bytes: variable.declaration.end..variable.declaration.end,
        text: text.into(),
    }
}
