//! The code that was not lowered: templates that nothing instantiates, and coroutines.

use super::{Lowering, handlers, may_hold_state, names};
use crate::frontend::syntax::{Node, waking};
use crate::ir::{Directive, Mark};
use clang_sys::*;
use std::collections::HashSet;

impl<'u> Lowering<'u> {
    pub(super) fn review_patterns(&mut self) {
        let definitions = self.symbols.iter().filter_map(|symbol| symbol.definition.as_ref());
        let lowered: HashSet<_> =
            definitions.map(|function| (function.span.file, function.span.end)).collect();
        for pattern in std::mem::take(&mut self.patterns) {
            let span = self.sources.span(pattern);
            if !lowered.contains(&(span.file, span.end)) {
                let tree = self.sources.tree(pattern);
                self.note_uninstantiated(&tree);
            } else if handlers::is_coroutine(pattern) {
                let tree = self.sources.tree(pattern);
                self.note_coroutine(&tree);
            }
        }
        self.unit.uninstantiated_loops.sort();
        self.unit.uninstantiated_loops.dedup_by_key(|(span, _)| *span);
    }

    fn note_uninstantiated(&mut self, template: &Node<'u>) {
        let pragmas = self.sources.text(template.span.file).statement_pragmas(template.span);
        let approximate = pragmas.iter().filter(|it| Directive::parse(it).is_some_and(|it| it.has("approx")));
        self.unit.marks.extend(approximate.map(|it| (Mark::UninstantiatedApprox, it.span)));
        template.walk(&mut |node| {
            if matches!(
                node.kind,
                CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt | CXCursor_CXXForRangeStmt
            ) {
                self.unit.uninstantiated_loops.push((node.statement, names::display_name(template.cursor)));
            }
        });
    }

    fn note_coroutine(&mut self, function: &Node<'u>) {
        let pragmas = self.sources.text(function.span.file).statement_pragmas(function.span);
        let directives = pragmas.iter().filter(|it| waking(&it.text).is_some());
        self.unit.marks.extend(directives.map(|it| (Mark::UnseenDirective, it.span)));
        function.walk(&mut |node| match (node.kind, node.cursor.referenced()) {
            (CXCursor_AsmStmt, _) => self.mark_assembly(node),
            (CXCursor_DeclRefExpr, Some(used))
                if used.kind() == CXCursor_VarDecl && may_hold_state(used) && !super::is_pattern(used) =>
            {
                let variable = self.variable(used);
                self.described(variable).named_out_of_sight = true;
            }
            _ => {}
        });
    }
}
