//! Inline assembly, and what it does with the floating-point state of its thread.

use super::Lowering;
use super::build::{assign, barrier, nothing, sequence, unspecified};
use super::types::object_type;
use crate::frontend::clang::{Relation, Trait};
use crate::frontend::syntax::Node;
use crate::ir::{Barrier, Expr, Mark, Type};

const TELLING_WORDS: [(Mark, &[&str]); 2] = [
    (Mark::AssemblySetsMode, &["ldmxcsr", "fldcw", "fldenv", "fpcr", "fpscr", "_fpu_setcw"]),
    (Mark::AssemblyReadsFlags, &["stmxcsr", "stsw", "stenv", "fpsr"]),
];

impl<'u> Lowering<'u> {
    pub(super) fn assembly(&mut self, node: &Node<'u>) -> Expr {
        if !self.frame.is_of_a_library {
            self.mark_assembly(node);
        } else if let Some(computation) = self.computation(node) {
            return computation;
        }
        barrier(Barrier::Assembly, self.mentioned(node), Type::Void, node.span)
    }

    /// A library's instruction on numbers, as its constraints describe it.
    fn computation(&mut self, node: &Node<'u>) -> Option<Expr> {
        let operands = node.cursor.numbered(Relation::Parts).into_iter();
        let operands: Vec<_> =
            operands.filter_map(|(it, written)| Some((Node::bare(it?), written != 0))).collect();
        let leads_to_memory = |operand: &Node<'u>| {
            matches!(object_type(operand.ty()), Type::Pointer | Type::Aggregate { holds_pointers: true, .. })
        };
        if !node.cursor.has(Trait::OnlyComputes) || operands.iter().any(|(it, _)| leads_to_memory(it)) {
            return None;
        }
        let values: Vec<_> = operands.iter().map(|(it, _)| self.value(it)).collect();
        let outputs = operands.iter().filter(|(_, written)| *written).map(|(it, _)| self.place(it));
        let set = |place: Expr| {
            let value = unspecified(values.clone(), place.ty, node.span);
            assign(place, value).statement()
        };
        Some(sequence(outputs.map(set).collect(), nothing(node.span)))
    }

    pub(super) fn mark_assembly(&mut self, node: &Node<'u>) {
        let span = node.span;
        let in_a_macro = self.sources.leading_words(node.cursor, "(").unwrap_or_default().concat();
        let written = self.sources.text(span.file).word(&(span.start..span.end));
        let text = String::from_utf8_lossy(&[written, &in_a_macro].concat()).to_lowercase();
        let found = TELLING_WORDS.iter().filter(|(_, words)| words.iter().any(|word| text.contains(word)));
        self.unit.marks.extend(found.map(|&(mark, _)| (mark, span)));
    }
}
