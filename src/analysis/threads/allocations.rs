//! How the memory behind a pointer was allocated.

use crate::analysis::region::LoopRegion;
use crate::analysis::syntax;
use crate::analysis::whole::Targets;
use crate::facts::Expression;
use crate::ir::{BinaryOp, Expr, ExprKind, Node, Span, Stmt, StmtKind, Storage, Type, VarId};
use itertools::Itertools;

impl<'p> LoopRegion<'p> {
    /// The bytes of the pointer's allocation, if it is not null.
    pub(super) fn allocated_bytes(&self, pointer: VarId) -> Option<Expression> {
        let written = || {
            let ExprKind::Call { arguments, .. } = &self.allocation(pointer)?.without_casts().kind else {
                return None;
            };
            let factors =
                arguments.iter().map(|it| Some(Expression::Quote(self.program.quote(it)?).cast(Type::SIZE)));
            factors.collect::<Option<Vec<_>>>()?.into_iter().reduce(|a, b| a.binary(BinaryOp::Mul, b))
        };
        self.constant_bytes(pointer).map(Expression::Int).or_else(written)
    }

    /// Whether the pointer's allocation may have ended when the loop starts.
    pub(super) fn may_be_freed_before(&self, pointer: VarId, memory: &Targets) -> bool {
        let (pointers, body) = (&self.whole.pointers, &self.program[self.function].body);
        let mut may_go_back =
            !syntax::labels_in(body).is_empty() || self.program[pointer].owner() != Some(self.function);
        Node::Stmt(body).each_stmt(&mut |stmt| {
            may_go_back |=
                matches!(&stmt.kind, StmtKind::Loop(outer) if outer.body.span.contains(self.source.span))
        });
        let mut found = false;
        self.program.each_expr(&mut |function, call| {
            let ExprKind::Call { arguments, .. } = &call.kind else { return };
            let is_later =
                function == Some(self.function) && !may_go_back && call.span.start >= self.source.span.end;
            found |= !is_later
                && self.whole.is_call_of(call, "free realloc reallocarray")
                && arguments.first().is_some_and(|it| pointers.may_share_object(&pointers.of(it), memory));
        });
        found || pointers.may_share_object(memory, &pointers.unknown())
    }

    /// Where the program gives it nothing but null and allocations of one size.
    pub(super) fn constant_bytes(&self, pointer: VarId) -> Option<i128> {
        let bytes = |value: &Expr| {
            let call = Some(value.without_casts()).filter(|it| self.whole.is_call_of(it, "malloc calloc"))?;
            let ExprKind::Call { arguments, .. } = &call.kind else { return None };
            arguments.iter().try_fold(1i128, |product, it| match it.kind {
                ExprKind::Int(factor) => product.checked_mul(factor),
                _ => None,
            })
        };
        let values = self
            .whole
            .assigned_values(pointer)
            .filter(|_| !matches!(self.program[pointer].storage, Storage::Parameter(_)))?;
        let sizes =
            values.into_iter().filter(|it| !matches!(it.without_casts().kind, ExprKind::Int(0))).map(bytes);
        { sizes }.all_equal_value().ok()?.filter(|&it| (1..1 << 62).contains(&it))
    }

    /// The `malloc` or `calloc` that the pointer holds, if its text means the same at the loop.
    pub(super) fn allocation(&self, pointer: VarId) -> Option<&'p Expr> {
        let body = &self.program[self.function].body;
        let is_local = self.program[pointer].storage == Storage::Local(self.function);
        self.whole.assigned_values(pointer).filter(|all| is_local && all.len() == 1)?;
        let value = self.statements_before(body).into_iter().find_map(|stmt| {
            let assignment = match &stmt.kind {
                StmtKind::Declare(_, initializers) => initializers.iter().exactly_one().ok()?,
                StmtKind::Expr(assignment) => assignment,
                _ => return None,
            };
            let ExprKind::Assign { target, value } = &assignment.kind else { return None };
            (target.as_variable() == Some(pointer)).then_some(&**value)
        })?;
        let call = Some(value.without_casts()).filter(|it| self.whole.is_call_of(it, "malloc calloc"))?;
        let quote = self.program.quote(value).filter(|_| syntax::labels_in(body).is_empty())?;
        let mut is_the_same = true;
        Node::Expr(call).each_expr(&mut |part| {
            is_the_same &= match part.kind {
                ExprKind::Variable(size) => self.is_unchanged_after(size, value.span),
                ExprKind::Int(_) | ExprKind::Load(_) | ExprKind::Cast(_) | ExprKind::Binary(..) => true,
                _ => std::ptr::eq(part, call),
            }
        });
        // A constant's name has left no trace in the tree.
        let between = Span { end: self.source.body.span.start, ..value.span };
        let mut later = self.program.variables.iter().filter(|it| between.contains(it.span) && !it.hidden);
        let is_hidden = later.any(|it| quote.mentions(&it.name))
            || self.program.has_directives(between)
            || self.program.mentions.has_untraced_declaration(between);
        (is_the_same && !is_hidden).then_some(value)
    }

    /// Those that surely run before the loop, in the blocks around it.
    fn statements_before(&self, stmt: &'p Stmt) -> Vec<&'p Stmt> {
        let mut found = Vec::new();
        Node::Stmt(stmt).each_stmt(&mut |block| {
            if let StmtKind::Block(stmts) = &block.kind
                && block.span.contains(self.source.span)
                && !syntax::holds_case(block)
            {
                let earlier = stmts.iter().filter(|it| it.span.end <= self.source.span.start);
                found.extend(earlier.flat_map(|it| match &it.kind {
                    StmtKind::Block(declarations) if !self.program.has_braces(it) => &declarations[..],
                    _ => std::slice::from_ref(it),
                }));
            }
        });
        found
    }

    fn is_unchanged_after(&self, variable: VarId, place: Span) -> bool {
        let mut is_changed = false;
        Node::Stmt(&self.program[self.function].body).each_expr(&mut |expr| {
            is_changed |= syntax::target(expr).and_then(Expr::as_variable) == Some(variable)
                && expr.span.end > place.start
        });
        self.program[variable].owner() == Some(self.function)
            && self.is_nameable(variable)
            && !self.whole.pointers.address_taken(variable)
            && !is_changed
    }
}
