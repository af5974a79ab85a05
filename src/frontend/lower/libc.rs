//! The functions of libc that call back or that walk an argument list, as what they do.

use super::build::{self, assign, binary, bytes, int, sequence, unspecified};
use super::call_parts::Call;
use super::types::{object_type, value_type};
use super::{Lowering, standard};
use crate::frontend::syntax::Node;
use crate::ir::{ArgumentUse, BinaryOp, Callee, Conduct, Expr, ExprKind, Extent, Span, Stmt, Summary, Type};

fn changing(name: &str, extent: Extent, arguments: Vec<Expr>, span: Span) -> Stmt {
    let uses = vec![ArgumentUse { index: 0, read: true, write: true, extent, ty: Type::Void }];
    build::summarised(name, Summary { uses, conduct: Conduct::default() }, arguments, span).statement()
}

impl<'u> Lowering<'u> {
    /// It gives `None` only before it has lowered any operand.
    pub(super) fn libc_call(&mut self, call: &Call<'_, 'u>) -> Option<Expr> {
        let (name, span) = (call.function.name(), call.node.span);
        match (name.trim_start_matches("__builtin_"), call.arguments.as_slice()) {
            _ if self.frame.is_of_a_library => None,
            ("va_start" | "c23_va_start" | "va_end" | "va_copy", [list, rest @ ..])
                if standard::is_standard(call.function) =>
            {
                let source = rest.first().filter(|_| name.ends_with("copy"));
                let steps = [*list].into_iter().chain(source.copied()).map(|it| self.step_through(it, span));
                Some(sequence(steps.collect(), build::nothing(span)))
            }
            ("qsort", &[base, count, size, order]) if standard::is_standard(call.function) => {
                let size = super::expr::constant(size)?.as_int()?.try_into().ok().filter(|&it| it > 0)?;
                Some(self.sort([base, count, order], size, span))
            }
            _ => None,
        }
    }

    fn step_through(&mut self, list: &Node<'u>, span: Span) -> Stmt {
        let address = if list.ty().is_record() { self.address(list) } else { self.value(list) };
        changing("va_list", Extent::Object, vec![address], span)
    }

    /// A pointer among the further arguments counts as lost where it is passed.
    pub(super) fn next_argument(&mut self, node: &Node<'u>) -> Option<Expr> {
        let list = node
            .operands()
            .into_iter()
            .rfind(|it| it.ty().is_record() || it.ty().pointee().is_some_and(|it| it.is_record()))?;
        let step = self.step_through(list, node.span);
        Some(sequence(vec![step], unspecified(Vec::new(), value_type(node.ty()), node.span)))
    }

    /// It may compare any two elements, and move any to the place of another.
    fn sort(&mut self, [base, count, order]: [&Node<'u>; 3], size: u64, span: Span) -> Expr {
        let is_plain = |ty| {
            !matches!(
                object_type(ty),
                Type::Pointer | Type::Void | Type::Aggregate { holds_pointers: true, .. }
            )
        };
        let holds_pointers = !super::bytes::declared_pointee(base).is_some_and(is_plain);
        let mut stmts = Vec::new();
        let [base, count, order] = [base, count, order].map(|argument| match self.value(argument) {
            function @ Expr { kind: ExprKind::Function(_), .. } => function,
            value => {
                let (declaration, place) = self.store_hidden("argument", value);
                stmts.push(declaration);
                place.loaded()
            }
        });
        let count = count.converted(Type::INDEX);
        let [(outer, one), (inner, other)] =
            [(); 2].map(|()| self.store_hidden("index", int(0, Type::INDEX, span)));
        let [a, b] = [&one, &other].map(|index| base.clone().offset(index.clone().loaded(), bytes(size)));
        let callee =
            if let ExprKind::Function(known) = order.kind { known } else { Callee::Pointer(order.into()) };
        let compared = build::call(callee, vec![a.clone(), b.clone()], build::INT, span);
        let element = Type::Aggregate { size: Some(size), holds_pointers, has_real_lanes: false };
        let moved = assign(a.pointee(element), b.pointee(element).loaded()).statement();
        let test = binary(BinaryOp::Gt, compared, int(0, build::INT, span), Type::Bool);
        let step = build::perhaps(build::stmt(crate::ir::StmtKind::If(test, moved.into(), None), span), span);
        stmts.push(build::counting(outer, one, count.clone(), build::counting(inner, other, count, step)));
        sequence(stmts, build::nothing(span))
    }
}
