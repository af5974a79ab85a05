//! Traversal that changes ids, spans or expressions in place.

use super::{Callee, Expr, ExprKind, Span, Stmt, StmtKind, Stride, VarId};

pub trait Rewriter {
    fn span(&mut self, span: &mut Span);
    fn variable(&mut self, variable: &mut VarId);
    /// Sees each expression after its operands.
    fn expr(&mut self, expr: &mut Expr);
}

impl Stmt {
    pub fn rewrite(&mut self, with: &mut impl Rewriter) {
        with.span(&mut self.span);
        match &mut self.kind {
            StmtKind::Block(stmts) => stmts.iter_mut().for_each(|stmt| stmt.rewrite(with)),
            StmtKind::Expr(expr) | StmtKind::Deferred(expr) | StmtKind::Return(Some(expr)) => {
                expr.rewrite(with)
            }
            StmtKind::Declare(variable, initializers) => {
                with.variable(variable);
                initializers.iter_mut().for_each(|initializer| initializer.rewrite(with));
            }
            StmtKind::If(condition, then, otherwise) => {
                condition.rewrite(with);
                std::iter::once(then).chain(otherwise).for_each(|branch| branch.rewrite(with));
            }
            StmtKind::Loop(looped) => {
                with.span(&mut looped.span);
                looped.init.iter_mut().chain([&mut looped.body]).for_each(|stmt| stmt.rewrite(with));
                looped.condition.iter_mut().chain(&mut looped.step).for_each(|expr| expr.rewrite(with));
            }
            StmtKind::Switch(selector, body) => {
                selector.rewrite(with);
                body.rewrite(with);
            }
            StmtKind::Pragma(pragma, body) => {
                with.span(&mut pragma.span);
                body.rewrite(with);
            }
            StmtKind::Case(_)
            | StmtKind::Label(_)
            | StmtKind::Goto(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(None) => {}
        }
    }
}

impl Expr {
    pub fn rewrite(&mut self, with: &mut impl Rewriter) {
        use ExprKind::*;
        with.span(&mut self.span);
        if let Offset { stride, .. } | Distance { stride, .. } | Update { stride: Some(stride), .. } =
            &mut self.kind
            && let Stride::Known { extents, .. } = stride
        {
            extents.iter_mut().for_each(|extent| with.variable(extent));
        }
        match &mut self.kind {
            Variable(variable) => with.variable(variable),
            Int(_) | Float(_) | Literal(_) | Function(_) => {}
            Deref(a) | Field(a, _) | Load(a) | AddressOf(a) | Unary(_, a) | Cast(a) | Container(_, a) => {
                a.rewrite(with);
            }
            Offset { pointer: a, index: b, .. }
            | Distance { left: a, right: b, .. }
            | Binary(_, a, b)
            | Logical(_, a, b)
            | Assign { target: a, value: b }
            | Update { target: a, value: b, .. } => [a, b].into_iter().for_each(|part| part.rewrite(with)),
            Conditional(a, b, c) => [a, b, c].into_iter().for_each(|part| part.rewrite(with)),
            Compound(parts) => parts.iter_mut().for_each(|(_, part)| part.rewrite(with)),
            Sequence(stmts, value) => {
                stmts.iter_mut().for_each(|stmt| stmt.rewrite(with));
                value.rewrite(with);
            }
            Call { callee, arguments } => {
                if let Callee::Pointer(pointer) = callee {
                    pointer.rewrite(with);
                }
                arguments.iter_mut().for_each(|argument| argument.rewrite(with));
            }
            Unspecified(operands) | Barrier(_, operands) => {
                operands.iter_mut().for_each(|operand| operand.rewrite(with));
            }
        }
        with.expr(self);
    }
}
