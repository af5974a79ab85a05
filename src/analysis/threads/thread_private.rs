//! Static work space that a loop's callees name. No clause reaches them, but `threadprivate` at the declaration does.

use super::sharing::Usage;
use crate::analysis::region::LoopRegion;
use crate::facts::ThreadPrivate;
use crate::ir::{ExprKind, Node, Type, VarId};

/// Thread-local variables come off the stack of each thread.
pub const MOST_BYTES: u64 = 512 << 10;

impl LoopRegion<'_> {
    /// For a variable whose contents each iteration makes for itself.
    pub(super) fn thread_private_scratch(&self, usage: &Usage) -> Option<ThreadPrivate> {
        let base = self.base_of(usage.variable);
        let is_scratch = usage.is_temporary() && !usage.reads_initial;
        (is_scratch && !self.trace.copied_pointers.contains(&base) && !self.has_an_identity(base))
            .then(|| self.thread_private(usage.variable))?
    }

    pub(super) fn thread_private(&self, variable: VarId) -> Option<ThreadPrivate> {
        let (program, whole, declared) = (self.program, self.whole, &self.program[variable]);
        let unit = program[self.function].unit;
        let is_plain = declared.owner().is_none()
            && declared.trivial
            && declared.defined
            && !declared.constant
            && !declared.reference
            && declared.span.file == self.source.span.file
            && declared.span.end <= self.source.span.start
            && declared.ty.size().is_some_and(|it| it <= MOST_BYTES);
        if !is_plain || !whole.closed || whole.has_own_stacks() || whole.thread_locals().is_some() {
            return None;
        }
        let mut runs_code = false;
        for part in &declared.initializer {
            Node::Expr(part).each_expr(&mut |it| {
                runs_code |= matches!(it.kind, ExprKind::Call { .. } | ExprKind::Load(_))
            });
        }
        let users = whole.users(variable)?;
        // Another thread of the program's own would not see where a pointer leads.
        let is_for_other_threads = || {
            declared.ty == Type::Pointer && !whole.called_out_of_sight().iter().all(|it| !users.contains(it))
        };
        let is_in_one_place = users.iter().all(|&it| program[it].unit == unit && !program[it].instantiated)
            && program.units.iter().filter(|it| it.visible_globals.contains_key(&variable)).count() <= 1
            && (declared.scope.is_some() || program[unit].visible_globals.contains_key(&variable));
        let declaration = program.rest_of_declaration(declared.span)?;
        (!runs_code && is_in_one_place && !is_for_other_threads())
            .then(|| ThreadPrivate { name: declared.name.clone(), declaration })
    }
}
