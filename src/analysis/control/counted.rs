//! A header that compares an index with a bound: whether OpenMP counts it as C does, and how to write it.

use super::count::{Doubts, Operands, Range};
use super::parts::{
    converted_bound, converted_start, init_statement, is_plain_start, quote, sole_start, step_amount, written,
};
use super::{Control, Counting, FROM_A_MACRO};
use crate::analysis::dependence::Expander;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Induction, Poly, TermKind, is_repeatable};
use crate::analysis::syntax;
use crate::facts::{Expression, Header, HeaderForm, Numbering, Operation, Order};
use crate::ir::{BinaryOp, Class, Expr, ExprKind, LoopKind, Node, Stmt, StmtKind, Type};
use itertools::Itertools;

fn has_call(expr: &Expr) -> bool {
    let mut found = false;
    Node::Expr(expr).each_expr(&mut |part| found |= matches!(part.kind, ExprKind::Call { .. }));
    found
}

/// The header's values in terms of what holds before its init has run.
fn expanded(region: &LoopRegion, range: &Range) -> Option<Operands> {
    let value = |poly: &Poly, ty: Type| {
        let (value, expander) = ty.name().and(Expander::value_before(region, poly))?;
        (!expander.has_preconditions()).then(|| value.cast(ty))
    };
    Some(Operands {
        start: value(&range.start, range.index)?,
        bound: value(range.bound.as_ref()?, range.compared)?,
        amount: value(&range.step, Type::INDEX)?,
        negated: false,
    })
}

/// A threshold may be off by a few, and must not overflow.
fn about_the_distance(low: Expression, high: Expression, compared: Type) -> Expression {
    match (low, compared) {
        (Expression::Int(-4..=4), _) => high,
        (low, Type::INT) => high.cast(Type::INDEX).binary(BinaryOp::Sub, low),
        (low, Type::INDEX) => high.cast(Type::DOUBLE).binary(BinaryOp::Sub, low),
        (low, _) => high.binary(BinaryOp::Sub, low),
    }
}

impl<'p> Control<'p> {
    pub(super) fn check_counted(
        &self,
        region: &LoopRegion<'p>,
        mut header: Header,
        op: BinaryOp,
        lead: i128,
        bound: &Expr,
    ) -> Result<Counting, &'static str> {
        let (source, declared) = (region.source, &region.program[self.index]);
        let induction =
            region.run.inductions.iter().find(|induction| induction.base == region.base_of(self.index));
        let induction = induction.ok_or("its index does not grow by the same amount each time")?;
        let amount = step_amount(self.step, self.index).ok_or("its step is not `i += amount`")?;
        let changed = syntax::assigned_variables(source);
        let is_fixed =
            |expr: &Expr| !changed.iter().any(|&variable| syntax::mentions(Node::Expr(expr), variable));
        let is_stepped = |induction: &Induction| {
            region.trace.variable(induction.base).is_some_and(|v| syntax::mentions(Node::Expr(bound), v))
        };
        if region.run.inductions.iter().any(is_stepped)
            || !is_fixed(amount)
            || !is_repeatable(region.whole, amount)
        {
            return Err("its bound or step changes as it runs");
        }
        let rises = self.direction(region, op, &induction.step, amount)?;
        self.check_types(region, bound, op, &induction.step)?;
        let is_cast = self.check_count(region, induction, bound, lead, rises)?;

        let condition = source.condition.as_ref().ok_or(FROM_A_MACRO)?;
        let index = Expression::name(&declared.name);
        let ExprKind::Binary(_, left, right) = &condition.without_casts().kind else {
            return Err(FROM_A_MACRO);
        };
        let tested = if std::ptr::eq(&**left, bound) { right } else { left };
        let limit = converted_bound(region, bound, tested, declared.ty)?;
        let start = source.init.as_ref().and_then(|init| sole_start(init, self.index)).filter(|start| {
            is_fixed(start) && is_repeatable(region.whole, start) && is_plain_start(region, self.index, start)
        });
        let start_value = start.and_then(|start| converted_start(region, start).ok());
        let init = init_statement(region)?;
        let first = start_value.clone().unwrap_or_else(|| index.clone());
        let ahead = |first: &Expression| {
            let converts = is_cast || lead != 0 && declared.ty.common(Type::INT) != bound.ty;
            if converts { first.clone().cast(bound.ty) } else { first.clone() }.plus(lead)
        };

        let step = region.program.quote_step(self.step, self.index);
        if step.is_none() && region.program.quote(self.step).is_some() {
            return Err("its step has the index in parentheses");
        }
        // Clang works out `start - step` as an `unsigned`, and widens that for a bound of 64 bits. GCC converts the
        // bound to the index's type, so the tests that its count needs make that conversion safe.
        let clang_widens = rises
            && declared.ty.common(amount.ty) == (Type::Int { bits: 32, signed: false })
            && declared.ty.is_integer()
            && bound.ty.size() == Some(8)
            && induction.step.as_constant() != Some(1);
        // G++ compares a narrow index with nothing but an `int`. The bound is known to fit.
        let narrows_bound = clang_widens || declared.ty.size() < Some(4) && bound.ty != Type::INT;
        let end = limit.clone().plus(-lead);
        let written_plainly = lead == 0
            && !narrows_bound
            && region.program.is_plain_test(condition, self.index)
            && source.step.as_ref().is_some_and(|step| region.program.is_bare_part(step));
        if !(source.kind == LoopKind::For
            && start_value.is_some()
            && written_plainly
            && self.other_steps.is_empty())
        {
            header.form = HeaderForm::Counted {
                index: declared.name.clone(),
                init: init.clone().filter(|_| start_value.is_some()),
                test: index.binary(op, if narrows_bound { end.cast(declared.ty) } else { end }),
                step: step.ok_or(FROM_A_MACRO)?,
                other_steps: self.other_steps.iter().map(|step| quote(region, step)).try_collect()?,
            };
        }
        let declares = matches!(
            source.init.as_ref().map(syntax::flattened).as_deref(),
            Some([Stmt { kind: StmtKind::Declare(..), .. }])
        );
        (header.hoisted, header.idle) =
            if start_value.is_some() { (None, init.filter(|_| !declares)) } else { (init, None) };
        let unit_step = matches!(amount.without_casts().kind, ExprKind::Int(1));
        let end = written(region, bound)?;
        let beginning = start.and_then(|start| written(region, start).ok()).unwrap_or_else(|| first.clone());
        let (low, high) = if rises { (beginning, end) } else { (end, beginning) };
        header.trips =
            (unit_step && header.hoisted.is_none()).then(|| about_the_distance(low, high, bound.ty));
        let entry = ahead(&first).binary(op, limit.clone());
        let step = if rises { induction.step.clone() } else { -&induction.step };
        let negated = self.subtracts() == rises;
        // `++` has no text for its 1.
        let amount_value = match amount.without_casts().kind {
            ExprKind::Int(by) if !amount.verbatim || amount.span == self.step.span => {
                Some(Expression::Int(by))
            }
            _ => written(region, amount).ok(),
        };
        let is_cheap = start.is_none_or(|it| !has_call(it)) && !has_call(amount);
        header.numbering = amount_value.clone().filter(|_| is_cheap).map(|by| Numbering {
            index: declared.name.clone(),
            start: start_value.clone(),
            step: match negated {
                true => Some(by.cast(Type::INDEX).apply(Operation::Negate)),
                false => (by != Expression::Int(1)).then(|| by.cast(Type::INDEX)),
            },
            rises,
            is_narrow: declared.ty.size() < Some(8),
        });
        let (mut doubts, mut tests) = (Doubts::default(), Vec::new());
        if declared.ty.is_integer() {
            let range = self.range(region, induction, (op, lead, bound), amount, rises)?;
            doubts = range.doubts(region)?;
            if doubts.need_a_guard() {
                const UNTESTABLE: &str =
                    "its count may overflow the index's type, and no test before it can tell";
                let operands = match header.hoisted {
                    None => {
                        amount_value.map(|amount| Operands { start: first, bound: limit, amount, negated })
                    }
                    Some(_) => expanded(region, &range),
                };
                let operands = operands.ok_or(UNTESTABLE)?;
                let op =
                    if op == BinaryOp::Ne { if rises { BinaryOp::Lt } else { BinaryOp::Gt } } else { op };
                let runs = ahead(&operands.start).binary(op, operands.bound.clone());
                tests = [runs].into_iter().chain(range.tests(doubts, &operands)).unique().collect();
            }
        }
        header.schedules = doubts.schedules;
        header.not_empty = (doubts.may_be_entered && tests.is_empty()).then(|| entry.clone());
        // These go wrong in vector lanes and under `collapse` too.
        let may_stand_still = region.atoms.interval(&step).0 <= 0;
        let changes_bound = doubts.may_be_entered && bound.ty != declared.ty && declared.ty.size() >= Some(4);
        Ok(Counting {
            header,
            entry: Some(entry),
            needs_entry: tests.is_empty() && (changes_bound || lead != 0 || may_stand_still)
                || source.kind == LoopKind::Do,
            tests,
            tests_last: source.kind == LoopKind::Do,
            order: declared.ty.is_integer().then(|| Order {
                index: declared.name.clone(),
                held_in: declared.ty.common(Type::INDEX),
                rises,
            }),
        })
    }

    pub(super) fn subtracts(&self) -> bool {
        match &self.step.kind {
            ExprKind::Assign { value, .. } => matches!(value.kind, ExprKind::Binary(BinaryOp::Sub, ..)),
            step => matches!(step, ExprKind::Update { op: BinaryOp::Sub, .. }),
        }
    }

    fn range(
        &self,
        region: &LoopRegion,
        induction: &Induction,
        (op, lead, bound): (BinaryOp, i128, &Expr),
        amount: &Expr,
        rises: bool,
    ) -> Result<Range, &'static str> {
        let (trace, index) = (&region.trace, region.program[self.index].ty);
        if matches!(amount.kind, ExprKind::Int(by) if induction.step.as_constant().map(i128::abs) != Some(by.abs()))
        {
            return Err("its step does not fit the index's type");
        }
        let is_left = |test: &Expr| matches!(&test.without_casts().kind, ExprKind::Binary(_, left, _) if std::ptr::eq(&**left, bound));
        let side = trace.tests.get(&region.run.counter).and_then(|&test| {
            match trace[trace.without_casts(test)].kind {
                TermKind::Binary(_, left, _) if region.source.condition.as_ref().is_some_and(is_left) => {
                    Some(left)
                }
                TermKind::Binary(_, _, right) => Some(right),
                _ => None,
            }
        });
        let is_converted = matches!(self.step.kind, ExprKind::Update { computed, .. } if computed != index);
        Ok(Range {
            index,
            compared: bound.ty,
            wraps: region.wraps(index) || is_converted,
            is_converted,
            op,
            rises,
            lead,
            start: induction.first.clone(),
            bound: side.map(|side| trace[side].poly.clone()).filter(|poly| !region.varies(poly)),
            step: if rises { induction.step.clone() } else { -&induction.step },
        })
    }

    /// That the test means the same without its casts of the index. True if it casts to a type of another sign.
    fn check_count(
        &self,
        region: &LoopRegion,
        induction: &Induction,
        bound: &Expr,
        lead: i128,
        rises: bool,
    ) -> Result<bool, &'static str> {
        let (declared, (least, most)) =
            (&region.program[self.index], region.atoms.interval(&induction.first));
        if lead != 0 && !rises {
            return Err("its test does not compare the index with a bound");
        }
        if declared.ty.limits().is_none() {
            let mut is_cast = false;
            region.source.condition.iter().for_each(|test| {
                Node::Expr(test).each_expr(&mut |part| {
                    is_cast |=
                        part.loaded_variable() == Some(self.index) && part.span != part.without_casts().span
                })
            });
            return if is_cast { Err("its test casts the pointer that it steps") } else { Ok(false) };
        }
        let mut casts = Vec::new();
        region.source.condition.iter().for_each(|test| {
            Node::Expr(test).each_expr(&mut |part| {
                let is_cast =
                    part.loaded_variable() == Some(self.index) && part.span != part.without_casts().span;
                casts.extend((is_cast && part.ty.is_integer()).then_some(part.ty));
            });
        });
        // GCC takes no wide constant for the bound of a narrow index.
        if declared.ty.size() < Some(4) && bound.ty != Type::INT && (lead != 0 || !casts.is_empty()) {
            return Err("its test widens a narrow index");
        }
        casts.retain(|ty| !ty.holds(declared.ty));
        let agrees = bound.ty.limits().is_some_and(|(low, high)| low <= least && most <= high);
        if !casts.iter().all(|&ty| rises && agrees && ty == bound.ty) {
            return Err("its test casts the index to a type of another sign");
        }
        Ok(!casts.is_empty())
    }

    /// Whether the index rises. It must move towards the bound.
    fn direction(
        &self,
        region: &LoopRegion,
        op: BinaryOp,
        step: &Poly,
        amount: &Expr,
    ) -> Result<bool, &'static str> {
        let by_one = matches!(amount.without_casts().kind, ExprKind::Int(1 | -1));
        match (op, region.atoms.interval(step)) {
            (BinaryOp::Lt | BinaryOp::Le, (_, 1..)) => Ok(true),
            (BinaryOp::Gt | BinaryOp::Ge, (..0, _)) => Ok(false),
            (BinaryOp::Ne, (low, _)) if by_one => Ok(low > 0),
            _ => Err("its index does not move towards its bound"),
        }
    }

    fn check_types(
        &self,
        region: &LoopRegion,
        bound: &Expr,
        op: BinaryOp,
        step: &Poly,
    ) -> Result<(), &'static str> {
        let declared = &region.program[self.index];
        if bound.without_casts().ty.is_floating() && bound.ty.is_floating() {
            return Err("its bound is not an integer");
        }
        let is_checked = region.program[region.program[region.function].unit].unsigned_traps;
        match declared.ty {
            Type::Pointer => Ok(()),
            Type::Int { signed: false, .. } if is_checked => {
                Err("OpenMP's count may wrap in its unsigned index, and this build checks for that")
            }
            Type::Int { .. } if declared.class == Class::Enumeration => Err("its index is an enumeration"),
            Type::Int { bits: 32..=64, signed: false }
                if matches!(op, BinaryOp::Gt | BinaryOp::Ge) && step.as_constant() != Some(-1) =>
            {
                Err("its unsigned index may wrap past zero")
            }
            Type::Int { bits: 32..=64, .. } => Ok(()),
            // GCC converts the count of threads to the index's type.
            Type::Int { bits: 8, .. } => Err("its index has only 8 bits"),
            Type::Int { bits: ..32, signed: false } if matches!(op, BinaryOp::Gt | BinaryOp::Ge) => {
                Err("its unsigned index may wrap past zero")
            }
            Type::Int { bits: ..32, .. } => {
                let limit = match bound.without_casts() {
                    Expr { kind: ExprKind::Int(limit), .. } => Some((*limit, *limit)),
                    narrow => narrow.ty.limits(),
                };
                let reach = step
                    .as_constant()
                    .map(|step| step - i128::from(matches!(op, BinaryOp::Lt | BinaryOp::Gt)) * step.signum());
                let fits = limit.zip(reach).zip(declared.ty.limits()).is_some_and(
                    |(((low, high), reach), (least, most))| least <= low + reach && high + reach <= most,
                );
                if fits && op != BinaryOp::Ne { Ok(()) } else { Err("its narrow index may wrap") }
            }
            _ => Err("its index is not an integer or a pointer"),
        }
    }
}
