//! A counted `for` as an arithmetic progression, from which any iteration's index follows.

use super::parts::{init_statement, quote, sole_start, step_amount};
use super::{Control, FROM_A_MACRO, Motion};
use crate::analysis::region::LoopRegion;
use crate::analysis::syntax;
use crate::facts::{Expression, Operation, Progression};
use crate::ir::{BinaryOp, ExprKind, LoopKind, Node, Quote, Type};

impl Control<'_> {
    pub fn progression(&self, region: &LoopRegion) -> Result<Progression, &'static str> {
        const SHAPE: &str = "it is not of the form `for (i = start; i < end; i += step)`";
        let (source, declared) = (region.source, &region.program[self.index]);
        let Motion::Counted { op, lead: 0, bound } = self.motion else { return Err(SHAPE) };
        let start = source.init.as_ref().and_then(|init| sole_start(init, self.index));
        let (start, amount) = start.zip(step_amount(self.step, self.index)).ok_or(SHAPE)?;
        let is_pointer = declared.ty == Type::Pointer;
        if source.kind != LoopKind::For
            || source.step.is_none()
            || !self.other_steps.is_empty()
            || op == BinaryOp::Eq
        {
            return Err(SHAPE);
        }
        if !is_pointer && (declared.ty.limits().is_none() || bound.ty.limits().is_none()) {
            return Err("its index or bound is not an integer or a pointer");
        }
        if !source.verbatim {
            return Err(FROM_A_MACRO);
        }
        if !syntax::exits(source).is_empty() {
            return Err("a jump leaves it");
        }
        let mut is_steered = false;
        Node::Stmt(&source.body).each_expr(&mut |expr| {
            is_steered |= syntax::target(expr).and_then(|target| target.as_variable()).is_some_and(|set| {
                set == self.index
                    || [bound, amount].iter().any(|part| syntax::mentions(Node::Expr(part), set))
            });
        });
        if is_steered || syntax::mentions(Node::Expr(amount), self.index) {
            return Err("its index, bound or step changes as it runs");
        }
        let subtracts = self.subtracts();
        let constant = if let ExprKind::Int(by) = amount.without_casts().kind {
            Some(if subtracts { -by } else { by })
        } else {
            None
        };
        let rises = match (op, constant) {
            (BinaryOp::Lt | BinaryOp::Le, None | Some(1..)) | (BinaryOp::Ne, Some(1)) => true,
            (BinaryOp::Gt | BinaryOp::Ge, None | Some(..0)) | (BinaryOp::Ne, Some(-1)) => false,
            _ => return Err("its index does not move towards its bound"),
        };
        // `++` has no text for its 1, and a named constant may be given another value.
        let is_named = amount.span != self.step.span && !region.program.is_literal(amount);
        let step = match (region.program.quote(amount).filter(|_| is_named), constant) {
            (Some(named), _) if subtracts => {
                Expression::Quote(named).cast(Type::INDEX).apply(Operation::Negate)
            }
            (Some(named), _) => Expression::Quote(named).cast(Type::INDEX),
            (None, Some(by)) => Expression::Int(by),
            (None, None) => return Err(FROM_A_MACRO),
        };
        let declares = source.span.contains(declared.span);
        Ok(Progression {
            index: declared.name.clone(),
            declaration: init_statement(region)?.filter(|_| declares),
            start: if declares { Quote::name(&declared.name) } else { quote(region, start)? },
            comparison: op,
            bound: quote(region, bound)?,
            step,
            rises,
            is_pointer,
            body: source.body.span.range(),
        })
    }
}
