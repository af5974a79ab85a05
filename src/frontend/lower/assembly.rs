//! What inline assembly does with the floating-point state of its thread.

use super::Lowering;
use crate::frontend::syntax::Node;
use crate::ir::Mark;

const TELLING_WORDS: [(Mark, &[&str]); 2] = [
    (Mark::AssemblySetsMode, &["ldmxcsr", "fldcw", "fldenv", "fpcr", "fpscr", "_fpu_setcw"]),
    (Mark::AssemblyReadsFlags, &["stmxcsr", "stsw", "stenv", "fpsr"]),
];

impl<'u> Lowering<'u> {
    pub(super) fn mark_assembly(&mut self, node: &Node<'u>) {
        let span = node.span;
        let in_a_macro = self.sources.leading_words(node.cursor, "(").unwrap_or_default().concat();
        let written = self.sources.text(span.file).word(&(span.start..span.end));
        let text = String::from_utf8_lossy(&[written, &in_a_macro].concat()).to_lowercase();
        let found = TELLING_WORDS.iter().filter(|(_, words)| words.iter().any(|word| text.contains(word)));
        self.unit.marks.extend(found.map(|&(mark, _)| (mark, span)));
    }
}
