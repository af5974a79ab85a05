//! Whether an item's copy of a variable can stand for the original.

use super::parts::Parts;
use super::reach::Name;
use crate::analysis::syntax;
use crate::facts::{Carried, Passing};
use crate::ir::{Expr, ExprKind, Function, Node, VarId};

/// An item is copied a few times on the stack before it reaches the heap.
const LARGEST_CARRIED_BYTES: u64 = 1 << 20;
/// Of a stack that the program chooses, an item may take one part in this many.
const STACK_SHARE: u64 = 8;

fn last_name(function: &Function) -> &str {
    function.name.rsplit("::").next().unwrap_or_default()
}

fn has_state(name: Name) -> bool {
    name.output().is_some() || name.states().next().is_some()
}

impl Parts<'_, '_> {
    pub fn check_copies(
        &self,
        variable: VarId,
        Carried { name, passing, .. }: &Carried,
    ) -> Result<(), String> {
        let (program, declared) = (self.outer.program, &self.outer.program[variable]);
        // In a stage, the name is a reference to the item's copy.
        let asks_its_type =
            self.layout.segments.iter().any(|stage| program.mentions.takes_decltype_of(name, stage.span));
        let own_stack = self.outer.whole.smallest_stack(self.outer.function);
        let room = own_stack.map_or(u64::MAX, |(bytes, _)| bytes / STACK_SHARE).min(LARGEST_CARRIED_BYTES);
        let exact = declared.holdings.exact;
        let (is_exact, keeps_its_storage) = match passing {
            Passing::Fresh { .. } => (true, true),
            Passing::CopiedAfter(_) => (exact.assigned && exact.moved, false),
            _ if declared.makeup.is_array => (exact.assigned && exact.moved, false),
            Passing::Moved if !declared.makeup.is_const => (exact.moved, true),
            _ => (exact.copied && exact.moved, false),
        };
        let why = match passing {
            _ if asks_its_type => "a stage takes its `decltype`",
            Passing::Referred => return Ok(()),
            Passing::Moved if !declared.holdings.moves => "it cannot be moved",
            Passing::Copied | Passing::CopiedAfter(_) if !declared.holdings.copies => "it cannot be copied",
            _ if self.copying_has_effects(variable) => "copying or destroying it has effects of its own",
            _ if declared.breaks_when_copied => {
                "it has a destructor, and no constructor that copies or moves it"
            }
            _ if !is_exact => {
                "its own way to copy or move is not seen to hand on each member and do nothing else"
            }
            _ if self.has_a_shared_allocator(variable) => "another thread would use its allocator",
            _ if !keeps_its_storage && self.counts_on_capacity(variable) => "a copy has another capacity",
            _ if declared.aligned => "a copy would not have the alignment that its declaration asks for",
            _ if declared.ty.size() > Some(room) => "it is too large for the stack",
            _ => return Ok(()),
        };
        Err(format!("`{name}` cannot travel with an item, since {why}"))
    }

    fn classes(&self, variable: VarId) -> Vec<&str> {
        let program = self.outer.program;
        program.mentions.with_parts(program[variable].makeup.classes.iter().map(String::as_str))
    }

    /// An item makes and destroys objects that the sequential program does not.
    fn copying_has_effects(&self, variable: VarId) -> bool {
        let (whole, program, classes) = (self.outer.whole, self.outer.program, self.classes(variable));
        let is_hook = |function: &&Function| {
            let last = last_name(function);
            let takes_its_like = matches!(function.parameters[..], [_, other]
                if program[other].reference && program[other].makeup.classes.iter().any(|class| class == last));
            let is_special = last.starts_with('~') || takes_its_like;
            function.record.is_some() && is_special && classes.contains(&last.trim_start_matches('~'))
        };
        let mut found = false;
        let hooks = program.functions.iter().filter(is_hook).map(|hook| Node::Stmt(&hook.body));
        whole.each_expr_reached(hooks, &mut |expr| {
            let changed = syntax::target(expr).and_then(Expr::as_variable);
            let prints = matches!(&expr.kind, ExprKind::Call { callee, .. } if has_state(Name::of(callee)));
            found |= prints || changed.is_some_and(|id| program[id].owner().is_none());
        });
        found
            && program[variable].makeup.standard_class() != "unique_ptr"
            && !program[variable].ty.is_scalar()
    }

    /// The last stage's thread would give its memory back.
    fn has_a_shared_allocator(&self, variable: VarId) -> bool {
        let (program, classes) = (self.outer.program, self.classes(variable));
        let is_of =
            |class: &str, function: &Function| function.name.rsplit("::").take(2).eq(["deallocate", class]);
        !program[variable].plain_copies
            && program.functions.iter().any(|it| classes.iter().any(|class| is_of(class, it)))
    }

    /// A stage asks for it, or lets the container grow into room that was reserved.
    fn counts_on_capacity(&self, variable: VarId) -> bool {
        let is_call_of =
            |expr: &Expr, method: &str| Name::used_by(expr).is_some_and(|it| it.is_cpp && it.last == method);
        let (whole, mut is_reserved) = (self.outer.whole, false);
        let pointers = &whole.pointers;
        let own = match whole.program[variable].reference {
            true => pointers.load(&pointers.variable(variable)),
            false => pointers.variable(variable),
        };
        whole.program.each_expr(&mut |_, expr| {
            let ExprKind::Call { arguments, .. } = &expr.kind else { return };
            is_reserved |= is_call_of(expr, "reserve")
                && (syntax::mentions(Node::Expr(expr), variable)
                    || arguments.first().is_none_or(|it| pointers.may_share_object(&pointers.of(it), &own)));
        });
        let may_grow = |expr: &Expr| matches!(expr.kind, ExprKind::Call { .. }) && is_reserved;
        let mut in_stages = self.uses(variable).filter(|it| it.part.is_stage());
        in_stages.any(|it| is_call_of(it.expr, "capacity") || it.write && may_grow(it.expr))
    }
}
