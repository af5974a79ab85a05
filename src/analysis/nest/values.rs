//! Reads integer expressions as sums. What the nest does not change becomes a parameter whose text
//! is copied, a macro's constant too: its present value is never relied on.

use super::Reader;
use crate::facts::affine::{Sum, Symbol};
use crate::facts::scop::{Assumption, Hazard, Parameter};
use crate::ir::{BinaryOp, Expr, ExprKind, LogicalOp, Node, Quote, Type, UnaryOp, WrittenConstant};

/// The conversions at the top of an expression, outermost first.
fn casts(expr: &Expr) -> impl Iterator<Item = &Expr> {
    std::iter::successors(Some(expr), |expr| {
        if let ExprKind::Cast(operand) = &expr.kind { Some(&**operand) } else { None }
    })
    .filter(|it| matches!(it.kind, ExprKind::Cast(_)))
}

impl<'p> Reader<'_, 'p> {
    pub(super) fn affine(&mut self, expr: &'p Expr) -> Option<Sum> {
        // A product of sizes is one more size.
        self.exact(expr)
            .filter(Sum::is_affine)
            .or_else(|| self.parameter(expr).filter(|_| expr.ty.is_integer()))
    }

    /// The expression's value, unless a hazard holds.
    pub(super) fn exact(&mut self, expr: &'p Expr) -> Option<Sum> {
        let sum = self.congruent(expr)?;
        match expr.ty {
            ty if !self.wraps(ty) => {}
            ty if sum.is_affine() => self.must_fit(&sum, ty),
            // Such a product can only be a subscript, and addresses wrap in the same way.
            Type::Int { bits: 64, .. } => {}
            _ => return None,
        }
        Some(sum)
    }

    pub(super) fn wraps(&self, ty: Type) -> bool {
        let program = self.region.program;
        !matches!(ty, Type::Int { signed: true, .. })
            || program[program[self.region.function].unit].signed_wraps
    }

    pub(super) fn must_fit(&mut self, sum: &Sum, ty: Type) {
        let Some((least, greatest)) = ty.limits() else { return };
        let condition = format!("{} and ({sum} < {least} or {sum} > {greatest})", self.condition());
        let hazard = Hazard { depth: self.open.len(), condition };
        let harmless = sum.as_constant().is_some_and(|value| (least..=greatest).contains(&value.into()));
        if !harmless && !self.scop.hazards.contains(&hazard) {
            self.scop.hazards.push(hazard);
        }
    }

    /// The expression's value, but for wrapping around in its type.
    fn congruent(&mut self, expr: &'p Expr) -> Option<Sum> {
        if !matches!(expr.ty, Type::Int { .. }) {
            return None;
        }
        let sum = match &expr.kind {
            ExprKind::Int(value) => self.constant(expr, *value),
            ExprKind::Cast(operand) if matches!(operand.ty, Type::Int { .. }) => {
                self.converted(operand, expr.ty)
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => self.congruent(operand).map(|sum| sum.scaled(-1)),
            ExprKind::Binary(BinaryOp::Add, a, b) => self.both(a, b).map(|(a, b)| a.plus(&b)),
            ExprKind::Binary(BinaryOp::Sub, a, b) => self.both(a, b).map(|(a, b)| a.minus(&b)),
            ExprKind::Binary(BinaryOp::Mul, a, b) => {
                self.factor(a).zip(self.factor(b)).map(|(a, b)| a.times(&b))
            }
            ExprKind::Load(place) => place.as_variable().and_then(|variable| {
                match self.open.iter().position(|&(_, index)| index == variable) {
                    Some(depth) => Some(Sum::symbol(Symbol::Index(depth))),
                    None => self.congruent(self.definitions.get(&variable)?),
                }
            }),
            _ => None,
        };
        sum.or_else(|| self.parameter(expr)).filter(Sum::is_modest)
    }

    fn both(&mut self, a: &'p Expr, b: &'p Expr) -> Option<(Sum, Sum)> {
        self.congruent(a).zip(self.congruent(b))
    }

    /// In `i * (n + 2)`, the length of a row is one value.
    fn factor(&mut self, expr: &'p Expr) -> Option<Sum> {
        let sum = self.congruent(expr)?;
        let is_padded = sum.indices().next().is_none() && sum.as_constant().is_none() && sum.offset() > 0;
        if is_padded { self.whole_parameter(expr, &sum).or(Some(sum)) } else { Some(sum) }
    }

    fn whole_parameter(&mut self, expr: &'p Expr, value: &Sum) -> Option<Sum> {
        let expr = expr.without_casts();
        let defined = expr.loaded_variable().and_then(|variable| self.definitions.get(&variable).copied());
        let whole = self.parameter(defined.unwrap_or(expr)).filter(|_| value.is_affine())?;
        self.scop.hazards.push(Hazard { depth: 0, condition: format!("{whole} != {value}") });
        Some(whole)
    }

    fn converted(&mut self, operand: &'p Expr, ty: Type) -> Option<Sum> {
        let keeps_value =
            ty.limits().zip(operand.ty.limits()).is_some_and(|(to, from)| to.0 <= from.0 && from.1 <= to.1);
        let sum = self.exact(operand)?;
        if !keeps_value && !self.wraps(ty) {
            if sum.is_affine() {
                self.must_fit(&sum, ty);
            } else if ty.size() < Some(8) {
                return None;
            }
        }
        Some(sum)
    }

    fn constant(&mut self, expr: &'p Expr, value: i128) -> Option<Sum> {
        match self.region.program.written_constant(expr)? {
            WrittenConstant::Number => Some(Sum::constant(value.try_into().ok()?)),
            // The front end folds `N - 1`, but its tie to `N` matters to the dependences.
            WrittenConstant::Offset { whole, name, offset } => {
                let sum = self.named(name.clone(), Parameter::Value)?.plus(&Sum::constant(offset.into()));
                self.scop.assumptions.insert(Assumption { whole, name, offset });
                Some(sum)
            }
            WrittenConstant::Other(quote) if value < 0 => {
                Some(self.named(quote, Parameter::Negation)?.scaled(-1))
            }
            WrittenConstant::Other(quote) => self.named(quote, Parameter::Value),
        }
    }

    fn parameter(&mut self, expr: &'p Expr) -> Option<Sum> {
        // The text does not show an implicit conversion, and the guard rules out only those to wide types.
        let narrows = |cast: &Expr| {
            cast.ty.size() < Some(4) && matches!(&cast.kind, ExprKind::Cast(inner) if inner.span == cast.span)
        };
        if !self.is_invariant(expr) || !self.can_be_read_early(expr) || casts(expr).any(narrows) {
            return None;
        }
        Node::Expr(expr).each_expr(&mut |part| _ = self.hoisted.insert(part));
        let variable = expr.loaded_variable().filter(|&it| self.region.program[it].ty == expr.ty);
        let name = || self.name_of(variable?, false);
        let quote = self.quote(expr.span).ok().filter(|_| expr.verbatim).or_else(name)?;
        self.named(quote, Parameter::Value)
    }

    fn named(&mut self, mut quote: Quote, kind: fn(Quote) -> Parameter) -> Option<Sum> {
        let program = self.region.program;
        // A constant that the nest declares has left no trace but its name.
        let mut local = self.changing.iter().filter(|&&variable| self.is_inside(variable));
        if local.any(|&variable| quote.mentions(&program[variable].name)) {
            return None;
        }
        // It is never an operand, and is one parameter however it was come by.
        quote.binds_tightly = false;
        Some(Sum::symbol(Symbol::Parameter(self.number_of(kind(quote)))))
    }

    pub(super) fn number_of(&mut self, parameter: Parameter) -> usize {
        let parameters = &mut self.scop.parameters;
        parameters.iter().position(|known| *known == parameter).unwrap_or_else(|| {
            parameters.push(parameter);
            parameters.len() - 1
        })
    }

    /// It has no effect, and uses no variable that changes. That the memory which it reads stays the
    /// same is checked later, with every other read that is not described.
    pub(super) fn is_invariant(&self, expr: &Expr) -> bool {
        use ExprKind::*;
        let mut invariant = true;
        Node::Expr(expr).each_expr(&mut |part| {
            invariant &= match &part.kind {
                Variable(variable) => !self.changing.contains(variable) && !self.counters.contains(variable),
                Deref(_) | Field(..) | Int(_) | Load(_) | AddressOf(_) | Offset { .. } | Container(..) => {
                    true
                }
                Unary(..) | Binary(..) | Conditional(..) => true,
                Cast(operand) => !operand.ty.is_floating(),
                _ => false,
            };
        });
        invariant
    }

    /// Reading it cannot fault, even if the original would not have come to it.
    fn can_be_read_early(&self, expr: &Expr) -> bool {
        let (program, source) = (self.region.program, self.region.source);
        let mut surely_read = Vec::new();
        let mut branches = false;
        for part in source.init.iter().map(Node::Stmt).chain(source.condition.iter().map(Node::Expr)) {
            part.each_expr(&mut |part| match &part.kind {
                ExprKind::Deref(pointer) => surely_read.extend(pointer.loaded_variable()),
                ExprKind::Conditional(..) | ExprKind::Logical(..) => branches = true,
                _ => {}
            });
        }
        let is_valid = |pointer: &Expr| {
            matches!(pointer.kind, ExprKind::AddressOf(_))
                || pointer.loaded_variable().is_some_and(|it| {
                    program[it].reference
                        || program[it].name == "this"
                        || !branches && surely_read.contains(&it)
                })
        };
        let mut safe = true;
        Node::Expr(expr).each_expr(&mut |part| {
            safe &= match &part.kind {
                ExprKind::Deref(pointer) | ExprKind::Container(_, pointer) => is_valid(pointer),
                ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
                    matches!(by.without_casts().kind, ExprKind::Int(1..))
                }
                _ => true,
            };
        });
        safe
    }

    /// A condition in isl's notation that holds exactly when the expression is true.
    pub(super) fn test(&mut self, expr: &'p Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Cast(operand) if expr.ty.is_integer() => self.test(operand),
            ExprKind::Unary(UnaryOp::Not, operand) => Some(format!("not ({})", self.test(operand)?)),
            ExprKind::Logical(op, a, b) => {
                let word = if *op == LogicalOp::And { "and" } else { "or" };
                Some(format!("({}) {word} ({})", self.test(a)?, self.test(b)?))
            }
            ExprKind::Binary(op, a, b) if op.is_comparison() => {
                let symbol = if *op == BinaryOp::Eq { "=" } else { op.symbol() };
                Some(format!("{} {symbol} {}", self.affine(a)?, self.affine(b)?))
            }
            _ => None,
        }
    }
}
