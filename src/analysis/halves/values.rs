//! The values of expressions on a path. A choice splits the path.

use super::path::{Base, Path, Value};
use super::walk::{Outcomes, Walk};
use crate::analysis::symbolic::Poly;
use crate::analysis::syntax;
use crate::analysis::whole::Root;
use crate::ir::{BinaryOp, ContainerPart, Expr, ExprKind, LogicalOp, Node, Stride, Type, UnaryOp, VarId};

impl<'p> Walk<'_, 'p> {
    pub fn value(&mut self, path: Path, expr: &'p Expr) -> Option<Outcomes> {
        self.step()?;
        let mut found = Vec::new();
        match &expr.kind {
            ExprKind::Int(0) | ExprKind::Literal(_) if expr.ty == Type::Pointer => {
                found.push((path, Value::Elsewhere))
            }
            ExprKind::Int(number) if expr.ty.is_integer() => {
                found.push((path, Value::Number((*number).into())))
            }
            ExprKind::AddressOf(place) => return self.address(path, place),
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Field(..) => {
                found.extend(self.address(path, expr)?.into_iter().map(|(path, _)| (path, Value::Unknown)))
            }
            ExprKind::Load(place) => {
                for (mut path, address) in self.address(path, place)? {
                    let value = self.load(&mut path, place, &address)?;
                    found.push((path, value));
                }
            }
            ExprKind::Assign { target, value } | ExprKind::Update { target, value, .. } => {
                for (path, value) in self.value(path, value)? {
                    for (path, address) in self.address(path, target)? {
                        found.extend(self.store(path, expr, &address, &value)?);
                    }
                }
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                for (paths, arm) in self.branches(vec![path], condition)?.into_iter().zip([then, otherwise]) {
                    for path in paths {
                        found.extend(self.value(path, arm)?);
                    }
                }
            }
            ExprKind::Logical(..) => {
                for (paths, truth) in self.branches(vec![path], expr)?.into_iter().zip([1, 0]) {
                    found.extend(paths.into_iter().map(|path| (path, Value::Number(truth.into()))));
                }
            }
            ExprKind::Sequence(stmts, value) => {
                let mut paths = vec![path];
                for stmt in stmts {
                    let ways = self.statement(paths, stmt)?;
                    (ways.breaks.len() + ways.continues.len() + ways.returns.len() == 0).then_some(())?;
                    paths = ways.on;
                }
                for path in paths {
                    found.extend(self.value(path, value)?);
                }
            }
            ExprKind::Barrier(..) => return None,
            _ => {
                let mut operands = Vec::new();
                Node::Expr(expr).each_child(&mut |child| {
                    if let Node::Expr(operand) = child {
                        operands.push(operand);
                    }
                });
                // Addresses wrap as a `size_t` does, so a signed index that is cast to one keeps its sign.
                if let (ExprKind::Offset { .. }, [_, index]) = (&expr.kind, &mut operands[..])
                    && let (ExprKind::Cast(signed), Type::SIZE) = (&index.kind, index.ty)
                {
                    *index = signed;
                }
                for (path, values) in self.values(path, operands)? {
                    found.extend(self.operation(path, expr, values)?);
                }
            }
        }
        Some(found)
    }

    fn operation(&mut self, mut path: Path, expr: &'p Expr, operands: Vec<Value>) -> Option<Outcomes> {
        let value = match (&expr.kind, &operands[..]) {
            (ExprKind::Call { .. }, _) => return self.call(path, expr, operands),
            (ExprKind::Binary(op, ..), [a, b]) => return Some(self.arithmetic(path, *op, a, b, expr.ty)),
            (ExprKind::Unary(UnaryOp::Negate, _), [a]) => {
                return Some(self.arithmetic(path, BinaryOp::Sub, &Value::Number(0.into()), a, expr.ty));
            }
            (ExprKind::Cast(operand), [value]) => self.converted(&mut path, value, operand.ty, expr.ty),
            (ExprKind::Offset { stride, .. }, [pointer, index]) => self.moved(pointer, index, stride, 1),
            (ExprKind::Distance { stride, .. }, [left, right]) if left.is_like(right) => {
                let bytes = left.number().zip(right.number()).map(|(left, right)| left - right);
                let count = bytes.zip(size(stride)).and_then(|(bytes, each)| bytes.divided_exactly(each));
                count.map_or_else(|| self.prover.any(&mut path, expr.ty), Value::Number)
            }
            (ExprKind::Container(part, _), [container]) => {
                self.touch(&path, container, None, false)?;
                match (part, container) {
                    (ContainerPart::Size, _) => self.prover.any(&mut path, expr.ty),
                    (ContainerPart::Data, Value::Address(base, at)) => {
                        let is_the_first = !base.in_storage && at.as_constant() == Some(0);
                        let start = if is_the_first { 0.into() } else { self.prover.symbol().into() };
                        Value::Address(Base { in_storage: true, ..base.clone() }, start)
                    }
                    (ContainerPart::Data, other) => other.clone(),
                }
            }
            _ => self.prover.any(&mut path, expr.ty),
        };
        Some(vec![(path, value)])
    }

    pub fn tracked(&self, place: &Expr) -> Option<VarId> {
        place
            .as_variable()
            .filter(|&it| self.whole.is_out_of_reach(it) && self.whole.program[it].ty.is_scalar())
    }

    fn address(&mut self, path: Path, place: &'p Expr) -> Option<Outcomes> {
        Some(match &place.kind {
            &ExprKind::Variable(variable) => {
                let base = Base { root: Root::Variable(variable), in_storage: false };
                let is_own = self.whole.program[variable].owner().is_some();
                vec![(path, if is_own { Value::Elsewhere } else { Value::Address(base, 0.into()) })]
            }
            ExprKind::Deref(pointer) => self.value(path, pointer)?,
            ExprKind::Field(outer, field) if field.bit_field_run.is_none() => {
                let inside = |(path, outer): (Path, Value)| {
                    let start = outer.number().cloned().unwrap_or_default().plus(field.offset.into());
                    (path, outer.with_number(start))
                };
                self.address(path, outer)?.into_iter().map(inside).collect()
            }
            _ => return None,
        })
    }

    fn load(&mut self, path: &mut Path, place: &Expr, address: &Value) -> Option<Value> {
        if let Some(variable) = self.tracked(place) {
            let known = path.values.get(&variable).cloned().filter(|it| *it != Value::Unknown);
            let value = known.unwrap_or_else(|| self.prover.any(path, place.ty));
            path.values.insert(variable, value.clone());
            return Some(value);
        }
        self.touch(path, address, bytes_of(place), false)?;
        let setting = place.as_variable().and_then(|it| self.terms.settings.get(&it));
        if let Some(known) = setting.map(|&it| Value::Number(it.into())).or(path.recall(address, place.ty)) {
            return Some(known);
        }
        // The summary may still follow a local pointer whose address is taken.
        let is_local = place.as_variable().is_some_and(|it| self.whole.program[it].owner().is_some());
        let is_loaded = place.ty == Type::Pointer && !is_local;
        let value = if is_loaded { Value::Elsewhere } else { self.prover.any(path, place.ty) };
        path.remember(address, place.ty, &value);
        Some(value)
    }

    fn store(&mut self, mut path: Path, expr: &Expr, address: &Value, value: &Value) -> Option<Outcomes> {
        let (target, mut outcomes, mut old) = (syntax::target(expr)?, Vec::new(), None);
        if let ExprKind::Update { op, computed, stride, postfix, .. } = &expr.kind {
            let before = self.load(&mut path, target, address)?;
            if let Some(stride) = stride {
                outcomes.push((
                    path,
                    self.moved(&before, value, stride, if *op == BinaryOp::Sub { -1 } else { 1 }),
                ));
            } else {
                let widened = self.converted(&mut path, &before, target.ty, *computed);
                for (mut path, result) in self.arithmetic(path, *op, &widened, value, *computed) {
                    let stored = self.converted(&mut path, &result, *computed, target.ty);
                    outcomes.push((path, stored));
                }
            }
            old = postfix.then_some(before);
        } else {
            outcomes.push((path, value.clone()));
        }
        for (path, value) in &mut outcomes {
            match self.tracked(target) {
                Some(variable) => _ = path.values.insert(variable, value.clone()),
                None => {
                    self.touch(path, address, bytes_of(target), true)?;
                    path.overwrite(address, target.ty);
                    path.remember(address, target.ty, value);
                }
            }
            old.iter().for_each(|old| value.clone_from(old));
        }
        Some(outcomes)
    }

    fn moved(&mut self, pointer: &Value, index: &Value, stride: &Stride, sign: i128) -> Value {
        let Some(start) = pointer.number() else { return pointer.clone() };
        let distance = match (size(stride), index) {
            (Some(bytes), Value::Number(index)) => {
                self.strides.push(bytes);
                index.times(&(sign * bytes).into())
            }
            _ => None,
        };
        pointer.with_number(start + &distance.unwrap_or_else(|| self.prover.symbol().into()))
    }

    fn converted(&self, path: &mut Path, value: &Value, from: Type, to: Type) -> Value {
        let is_kept = match (value, from.limits(), to.limits()) {
            (Value::Number(number), Some(given), Some((least, most))) => {
                (given.0 >= least || self.prover.shows(&path.facts, &number.plus(-least)))
                    && (given.1 <= most || self.prover.shows(&path.facts, &(-number).plus(most)))
            }
            _ => from == Type::Pointer && to == Type::Pointer,
        };
        if is_kept { value.clone() } else { self.prover.any(path, to) }
    }

    fn arithmetic(&self, mut path: Path, op: BinaryOp, a: &Value, b: &Value, ty: Type) -> Outcomes {
        let mut exact = None;
        if let (Value::Number(a), Value::Number(b), Some(_)) = (a, b, ty.limits()) {
            let power = b.as_constant().filter(|it| (0..31).contains(it)).map(|it| 1 << it);
            exact = match (op, b.as_constant(), power) {
                (BinaryOp::Add, ..) => Some(a + b),
                (BinaryOp::Sub, ..) => Some(a - b),
                (BinaryOp::Mul, by, _) if by.or(a.as_constant()).is_some() => a.times(b),
                (BinaryOp::Shr, _, Some(by)) => Some(self.floor(&mut path, a, by)),
                (BinaryOp::Div, Some(by @ 1..), _) => {
                    let quotient = |(fact, sign): (Poly, i128)| {
                        let mut path = self.prover.assuming(path.clone(), fact)?;
                        let size = self.floor(&mut path, &if sign > 0 { a.clone() } else { -a }, by);
                        Some((path, Value::Number(if sign > 0 { size } else { -&size })))
                    };
                    return [(a.clone(), 1), ((-a).plus(-1), -1)].into_iter().filter_map(quotient).collect();
                }
                _ => None,
            };
        }
        let exact = exact.filter(Poly::is_tame);
        let value = match (exact, ty.limits()) {
            (Some(number), Some((..0, _))) => Value::Number(number),
            (Some(number), Some((_, most))) if self.prover.shows(&path.facts, &number) => {
                if self.prover.shows(&path.facts, &(-&number).plus(most)) {
                    return vec![(path, Value::Number(number))];
                }
                // Wrapping around only makes it smaller.
                let wrapped = self.prover.any(&mut path, ty);
                path.facts.extend(wrapped.number().map(|it| &number - it));
                wrapped
            }
            _ => self.prover.any(&mut path, ty),
        };
        vec![(path, value)]
    }

    fn floor(&self, path: &mut Path, dividend: &Poly, divisor: i128) -> Poly {
        let quotient = self.prover.symbol();
        let rest = dividend - &Poly::term(&[quotient][..], divisor);
        path.facts.extend([(-&rest).plus(divisor - 1), rest]);
        quotient.into()
    }

    /// The paths on which the condition holds, and those on which it fails.
    pub fn branches(&mut self, paths: Vec<Path>, condition: &'p Expr) -> Option<[Vec<Path>; 2]> {
        let (left, right, op) = match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => return self.branches(paths, inner).map(|[a, b]| [b, a]),
            ExprKind::Cast(inner) if condition.ty == Type::Bool || condition.ty.holds(inner.ty) => {
                return self.branches(paths, inner);
            }
            ExprKind::Logical(op, first, second) => {
                let (mut found, open) = (self.branches(paths, first)?, usize::from(*op == LogicalOp::Or));
                let later = self.branches(std::mem::take(&mut found[open]), second)?;
                found.iter_mut().zip(later).for_each(|(all, more)| all.extend(more));
                return Some(found);
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => (&**left, Some(&**right), *op),
            _ => (condition, None, BinaryOp::Ne),
        };
        let mut found = [Vec::new(), Vec::new()];
        for path in paths {
            for (path, operands) in self.values(path, [left].into_iter().chain(right))? {
                let right = operands.get(1).cloned().unwrap_or(Value::Number(0.into()));
                let lead = operands[0].number().zip(right.number()).filter(|_| operands[0].is_like(&right));
                for (all, op) in found.iter_mut().zip([op, op.negated()]) {
                    match lead {
                        Some((left, right)) => {
                            for mut path in self.where_it_holds(&path, op, left - right) {
                                [left, right]
                                    .into_iter()
                                    .for_each(|it| self.prover.tell_from_sentinels(&mut path, it));
                                all.push(path);
                            }
                        }
                        None => all.push(path.clone()),
                    }
                }
            }
        }
        Some(found)
    }

    /// `lead` is compared with zero.
    fn where_it_holds(&self, path: &Path, op: BinaryOp, lead: Poly) -> Vec<Path> {
        let (above, below) = (lead.plus(-1), (-&lead).plus(-1));
        let cases = match op {
            BinaryOp::Gt => vec![vec![above]],
            BinaryOp::Lt => vec![vec![below]],
            BinaryOp::Ge => vec![vec![lead]],
            BinaryOp::Le => vec![vec![-&lead]],
            BinaryOp::Eq => vec![vec![-&lead, lead]],
            _ => vec![vec![above], vec![below]],
        };
        let case = |facts: Vec<Poly>| {
            facts.into_iter().try_fold(path.clone(), |path, fact| self.prover.assuming(path, fact))
        };
        cases.into_iter().filter_map(case).collect()
    }
}

fn bytes_of(place: &Expr) -> Option<Poly> {
    place.ty.size().map(|it| i128::from(it).into())
}

fn size(stride: &Stride) -> Option<i128> {
    match stride {
        Stride::Known { bytes, extents } if extents.is_empty() => Some((*bytes).into()),
        _ => None,
    }
}

/// The bytes of what the pointer points at, if the code counts with it.
pub fn stride_of(code: Node, pointer: VarId) -> Option<i128> {
    let (is_it, mut found) =
        (|it: &Expr| matches!(&it.kind, ExprKind::Load(it) if it.as_variable() == Some(pointer)), None);
    code.each_expr(&mut |expr| {
        found = found.or(match &expr.kind {
            ExprKind::Offset { pointer, stride, .. } if is_it(pointer) => size(stride),
            ExprKind::Distance { left, right, stride } if is_it(left) || is_it(right) => size(stride),
            ExprKind::Update { target, stride: Some(stride), .. }
                if target.as_variable() == Some(pointer) =>
            {
                size(stride)
            }
            _ => None,
        })
    });
    found.filter(|&it| it > 0)
}
