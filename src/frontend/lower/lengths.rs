//! The lengths in variable-length types, which are evaluated where the type is written.

use super::Lowering;
use super::build::{self, int, sequence, stmt, unspecified};
use super::expr::has_effects;
use crate::frontend::clang::Ty;
use crate::frontend::syntax::Node;
use crate::ir::{BinaryOp, Expr, Stmt, StmtKind, Stride, Type};
use clang_sys::*;

impl<'u> Lowering<'u> {
    /// `sizeof` of a variable-length array.
    pub(super) fn variable_size(&mut self, node: &Node<'u>) -> Expr {
        let (operands, span) = (node.operands(), node.span);
        if let [operand] = operands.as_slice()
            && operand.ty().is_array()
            && let Stride::Known { bytes, extents } = self.size_as_stride(operand.ty())
        {
            let lengths =
                extents.iter().map(|&extent| self.place_of(extent, span).loaded().converted(Type::SIZE));
            let size = lengths.fold(int(bytes.into(), Type::SIZE, span), |size, length| {
                build::binary(BinaryOp::Mul, size, length, Type::SIZE)
            });
            let evaluated = Some(self.expr(operand)).filter(has_effects);
            return sequence(evaluated.map(Expr::statement).into_iter().collect(), size);
        }
        unspecified(operands.into_iter().map(|part| self.without_effects(part)).collect(), Type::SIZE, span)
    }

    /// An expression in a type. libclang lists some twice, and some that never run, so it may have no effect.
    fn without_effects(&mut self, part: &Node<'u>) -> Expr {
        let value = self.value(part);
        if has_effects(&value) {
            self.unknown("a side effect in a variable-length type", part)
        } else {
            value
        }
    }

    /// Evaluates the lengths that are written in a variably modified type into hidden variables.
    /// libclang lists them innermost first. A parameter's outermost length is never needed.
    pub(super) fn declare_extents(
        &mut self,
        written: Ty<'u>,
        lengths: &[&Node<'u>],
        parameter: bool,
    ) -> Vec<Stmt> {
        let levels = || std::iter::successors(Some(written), |level| level.pointee());
        let shows_a_length = levels().any(|level| level.kind() == CXType_VariableArray);
        if !shows_a_length && !written.is_variably_modified() {
            return Vec::new();
        }
        let sized = |level: &Ty<'u>| matches!(level.kind(), CXType_ConstantArray | CXType_VariableArray);
        let levels: Vec<_> = levels().enumerate().filter(|(_, level)| sized(level)).collect();
        if !shows_a_length || levels.len() != lengths.len() {
            return lengths.iter().map(|length| self.without_effects(length).statement()).collect();
        }
        let mut stmts = Vec::new();
        for ((depth, level), length) in levels.into_iter().zip(lengths.iter().rev()) {
            // A patch may repeat a parameter list in a function that forwards to this one.
            let value = if parameter { self.without_effects(length) } else { self.value(length) };
            let unused = parameter && depth == 0;
            if value.as_int().is_some() && level.canonical().kind() == CXType_ConstantArray
                || unused && (value.as_int().is_some() || value.loaded_variable().is_some())
            {
                continue;
            }
            let (extent, place) = self.hidden("extent", Type::INDEX, length.span);
            let store = build::assign(place, value.converted(Type::INDEX));
            stmts.push(stmt(StmtKind::Declare(extent, vec![store]), length.span));
            self.extents.push((level.canonical(), extent));
        }
        stmts
    }
}
