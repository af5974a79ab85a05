//! A header that compares an index with a bound: whether OpenMP counts it as C does, and how to write it.

use super::count::{Doubts, Range, Texts};
use super::text::*;
use super::{Control, Counting, FROM_A_MACRO};
use crate::analysis::dependence::Renderer;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Induction, Poly, TermKind, is_repeatable};
use crate::analysis::syntax;
use crate::analysis::text::{cast, type_name};
use crate::facts::{Header, HeaderForm, Numbering};
use crate::ir::{BinaryOp, Expr, ExprKind, LoopKind, Node, Stmt, StmtKind, Type, words};
use itertools::Itertools;

fn has_call(expr: &Expr) -> bool {
    let mut found = false;
    Node::Expr(expr).each_expr(&mut |part| found |= matches!(part.kind, ExprKind::Call { .. }));
    found
}

/// The header's values in terms of what holds before its init has run.
fn rendered(region: &Region, range: &Range) -> Option<Texts> {
    let value = |poly: &Poly, ty: Type| {
        let (text, renderer) = Renderer::value_before(region, poly)?;
        let text = cast(&type_name(ty)?, &format!("({text})"), region.is_cpp());
        (!renderer.tests_pointers()).then_some(text)
    };
    Some(Texts {
        start: value(&range.start, range.index)?,
        bound: value(range.bound.as_ref()?, range.compared)?,
        amount: value(&range.step, Type::INDEX)?,
        negated: false,
    })
}

impl<'p> Control<'p> {
    pub(super) fn check_counted(
        &self,
        region: &Region<'p>,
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
        let compared_as = self.check_count(region, induction, bound, lead, rises)?;

        let condition = source.condition.as_ref().ok_or(FROM_A_MACRO)?;
        let (name, bound_text) = (&declared.name, text(region, bound).ok_or(FROM_A_MACRO)?);
        let start = source.init.as_ref().and_then(|init| sole_start(init, self.index)).filter(|start| {
            is_fixed(start) && is_repeatable(region.whole, start) && is_plain_start(region, name, start)
        });
        let start_text = start.and_then(|start| {
            let written = operand_of(start, &text(region, start)?);
            let converted = matches!(&start.kind, ExprKind::Cast(inner) if !matches!(inner.kind, ExprKind::Int(_))) && declared.ty.is_integer();
            Some(if converted { cast(&type_name(declared.ty)?, &written, region.is_cpp()) } else { written })
        });
        let init = init_statement(region)?;
        let first = start_text.clone().unwrap_or_else(|| name.clone());
        let ahead = |first: &str| {
            let compared =
                compared_as.as_ref().map_or(first.to_owned(), |ty| cast(ty, first, region.is_cpp()));
            if lead == 0 { compared } else { format!("{compared} + {lead}") }
        };
        let limit = operand_of(bound, &bound_text);

        let written_plainly = lead == 0
            && is_plain(region, condition, name)
            && source.step.as_ref().is_some_and(|step| step.verbatim && follows_semicolon(region, step.span));
        if !(source.kind == LoopKind::For
            && start_text.is_some()
            && written_plainly
            && self.other_steps.is_empty())
        {
            let test = format!(
                "{name} {} {}",
                op.symbol(),
                if lead == 0 { limit.clone() } else { format!("{limit} - {lead}") }
            );
            header.form = HeaderForm::Counted {
                index: name.clone(),
                init: init
                    .as_ref()
                    .filter(|_| start_text.is_some())
                    .map(|init| init.trim_end_matches(';').to_owned()),
                test,
                step: unparenthesised(&text(region, self.step).ok_or(FROM_A_MACRO)?),
                other_steps: self
                    .other_steps
                    .iter()
                    .map(|step| text(region, step))
                    .collect::<Option<_>>()
                    .ok_or(FROM_A_MACRO)?,
            };
        }
        let declares = matches!(
            source.init.as_ref().map(syntax::flattened).as_deref(),
            Some([Stmt { kind: StmtKind::Declare(..), .. }])
        );
        (header.hoisted, header.idle) =
            if start_text.is_some() { (None, init.filter(|_| !declares)) } else { (init, None) };
        let unit_step = matches!(amount.without_casts().kind, ExprKind::Int(1));
        header.trips = (unit_step && header.hoisted.is_none()).then(|| match (rises, first.as_str()) {
            (true, "0") => limit.clone(),
            (true, _) => format!("{limit} - {first}"),
            (false, _) => format!("{first} - {limit}"),
        });
        let entry = format!("{} {} {limit}", ahead(&first), op.symbol());
        let step = if rises { induction.step.clone() } else { -&induction.step };
        let negated = self.subtracts() == rises;
        // `++` has no text for its 1.
        let amount_text = match amount.without_casts().kind {
            ExprKind::Int(by) if !amount.verbatim || amount.span == self.step.span => Some(by.to_string()),
            _ => text(region, amount).map(|written| operand_of(amount, &written)),
        };
        header.numbering = amount_text
            .clone()
            .filter(|_| start.is_none_or(|it| !has_call(it)) && !has_call(amount))
            .map(|by| Numbering {
                index: name.clone(),
                start: start_text.clone(),
                step: (by != "1" || negated).then(|| {
                    format!("{}{}", if negated { "-" } else { "" }, cast("long", &by, region.is_cpp()))
                }),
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
                let texts = match header.hoisted {
                    None => amount_text.map(|amount| Texts { start: first, bound: limit, amount, negated }),
                    Some(_) => rendered(region, &range),
                };
                let texts = texts.ok_or(UNTESTABLE)?;
                let op =
                    if op == BinaryOp::Ne { if rises { BinaryOp::Lt } else { BinaryOp::Gt } } else { op };
                let runs = format!("{} {} {}", ahead(&texts.start), op.symbol(), texts.bound);
                tests =
                    [runs].into_iter().chain(range.tests(doubts, &texts, region.is_cpp())).unique().collect();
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
            order: declared.ty.is_integer().then(|| {
                if rises { name.clone() } else { format!("-{}", cast("long", name, region.is_cpp())) }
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
        region: &Region,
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

    /// That the test means the same without its casts of the index. Gives the type that it casts to.
    fn check_count(
        &self,
        region: &Region,
        induction: &Induction,
        bound: &Expr,
        lead: i128,
        rises: bool,
    ) -> Result<Option<String>, &'static str> {
        let (declared, (least, most)) =
            (&region.program[self.index], region.atoms.interval(&induction.first));
        let step = text(region, self.step).unwrap_or_default().replace(' ', "");
        if unparenthesised(&step)
            .split('(')
            .skip(1)
            .any(|inside| words(inside).next() == Some(&declared.name))
        {
            return Err("its step has the index in parentheses");
        }
        if lead != 0 && !rises {
            return Err("its test does not compare the index with a bound");
        }
        let Some((lowest, highest)) = declared.ty.limits() else {
            let mut is_cast = false;
            region.source.condition.iter().for_each(|test| {
                Node::Expr(test).each_expr(&mut |part| {
                    is_cast |=
                        part.loaded_variable() == Some(self.index) && part.span != part.without_casts().span
                })
            });
            return if is_cast { Err("its test casts the pointer that it steps") } else { Ok(None) };
        };
        let mut cast = false;
        region.source.condition.iter().for_each(|test| {
            Node::Expr(test).each_expr(&mut |part| {
                let changes = part.ty.limits().is_none_or(|(low, high)| low > lowest || high < highest);
                cast |= part.loaded_variable() == Some(self.index)
                    && changes
                    && part.ty.is_integer()
                    && part.span != part.without_casts().span;
            });
        });
        let agrees = bound.ty.limits().is_some_and(|(low, high)| low <= least && most <= high);
        match type_name(bound.ty) {
            _ if !cast => Ok(None),
            Some(name) if rises && agrees => Ok(Some(name)),
            _ => Err("its test casts the index to a type of another sign"),
        }
    }

    /// Whether the index rises. It must move towards the bound.
    fn direction(
        &self,
        region: &Region,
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
        region: &Region,
        bound: &Expr,
        op: BinaryOp,
        step: &Poly,
    ) -> Result<(), &'static str> {
        let declared = &region.program[self.index];
        if bound.without_casts().ty.is_floating() && bound.ty.is_floating() {
            return Err("its bound is not an integer");
        }
        match declared.ty {
            Type::Pointer => Ok(()),
            Type::Int { .. } if declared.type_name.starts_with("enum") => Err("its index is an enumeration"),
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
