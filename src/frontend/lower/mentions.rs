//! Notes the names and declarations that lowering leaves no trace of.

use super::{Lowering, holdings};
use crate::frontend::clang::Cursor;
use crate::frontend::syntax::Node;
use clang_sys::*;

/// The classes behind a reference to a type or a template, through typedefs too.
pub fn classes_named_by(part: Cursor<'_>) -> Vec<String> {
    let is_reference = matches!(part.kind(), CXCursor_TypeRef | CXCursor_TemplateRef);
    match is_reference.then(|| part.referenced()).flatten().filter(|it| !it.is_in_system_header()) {
        Some(template) if part.kind() == CXCursor_TemplateRef => vec![template.name()],
        Some(_) => holdings::makeup(part.ty()).classes,
        None => Vec::new(),
    }
}

impl<'u> Lowering<'u> {
    pub(super) fn note_classes(&mut self, definition: Cursor<'u>) {
        for part in if self.cpp { definition.descendants() } else { Vec::new() } {
            for class in classes_named_by(part) {
                self.mentions.classes.push((self.sources.span(part), class));
            }
        }
    }

    pub(super) fn note_declaration(&mut self, statement: &Node<'u>) {
        let leaves_a_trace = |part: &Node<'u>| match part.kind {
            CXCursor_VarDecl => !part.cursor.has_static_storage(),
            CXCursor_UnexposedDecl => part.cursor.initializer().is_some(),
            kind => kind == CXCursor_StaticAssert,
        };
        if statement.children.is_empty() || !statement.children.iter().all(leaves_a_trace) {
            self.mentions.declarations.push(statement.statement);
        }
    }

    /// libclang shows the operand of a `decltype`, but not what it is the operand of.
    pub(super) fn note_decltypes(&mut self) {
        if self.cpp {
            let operands = self.sources.user_files().flat_map(|file| self.sources.decltype_operands(file));
            self.mentions.decltype_operands = operands.collect();
        }
    }
}
