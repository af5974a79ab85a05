//! Notes the names and declarations that lowering leaves no trace of.

use super::{Lowering, classes, holdings, is_pattern};
use crate::frontend::clang::{Cursor, Trait, Ty};
use crate::frontend::syntax::Node;
use crate::ir::Span;
use clang_sys::*;

/// The classes behind a reference to a type or a template, through typedefs too.
fn classes_named_by(part: Cursor<'_>) -> Vec<String> {
    let is_reference = matches!(part.kind(), CXCursor_TypeRef | CXCursor_TemplateRef);
    match is_reference.then(|| part.referenced()).flatten().filter(|it| !it.is_in_system_header()) {
        Some(template) if part.kind() == CXCursor_TemplateRef => vec![template.name()],
        Some(_) => holdings::makeup(part.ty()).classes,
        None => Vec::new(),
    }
}

/// Without the parameters of its template.
fn plain_name(declaration: Cursor<'_>) -> String {
    let name = declaration.name();
    match name.split_once('<') {
        Some((plain, _)) if !name.starts_with("operator") => plain.to_owned(),
        _ => name,
    }
}

impl<'u> Lowering<'u> {
    /// Only a template may destroy what a member points at without a trace in the IR.
    pub(super) fn note_parts(&mut self, class: Cursor<'u>) {
        for member in if self.cpp { class.children() } else { Vec::new() } {
            let is_base = member.kind() == CXCursor_CXXBaseSpecifier;
            let is_held = member.kind() == CXCursor_FieldDecl
                && (is_pattern(class) || member.ty().innermost().pointee().is_none());
            if is_base || is_held {
                let is_polymorphic =
                    is_base && (is_pattern(class) || classes::has(member.ty(), Trait::Dynamic));
                for part in member.descendants().into_iter().flat_map(classes_named_by) {
                    self.mentions.parts.extend(is_polymorphic.then(|| (part.clone(), plain_name(class))));
                    self.mentions.parts.push((plain_name(class), part));
                }
            }
        }
    }

    pub(super) fn note_destruction(&mut self, ty: Ty<'u>, span: Span) {
        if !self.frame.is_of_a_library {
            self.mentions
                .destructions
                .extend(holdings::makeup(ty).classes.into_iter().map(|class| (span, class)));
        }
    }

    pub(super) fn note_classes(&mut self, definition: Cursor<'u>) {
        for part in if self.cpp { definition.descendants() } else { Vec::new() } {
            for class in classes_named_by(part) {
                self.mentions.classes.push((self.sources.span(part), class));
            }
        }
    }

    pub(super) fn note_declaration(&mut self, statement: &Node<'u>) {
        if self.frame.is_of_a_library {
            return;
        }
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
