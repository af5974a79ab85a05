//! A header that compares an index with a bound: whether OpenMP counts it as C does, and how to write it.

use super::text::*;
use super::{Counting, FROM_A_MACRO, Form};
use crate::analysis::plan::{Header, HeaderForm};
use crate::analysis::study::Study;
use crate::analysis::symbolic::{Induction, Poly, is_repeatable};
use crate::analysis::syntax;
use crate::analysis::text::{type_name, words};
use crate::ir::{BinaryOp, Expr, ExprKind, LoopKind, Node, Stmt, StmtKind, Type};

impl<'p> Form<'p> {
    pub(super) fn check_counted(
        &self,
        study: &Study<'p>,
        mut header: Header,
        op: BinaryOp,
        lead: i128,
        bound: &Expr,
    ) -> Result<Counting, &'static str> {
        let (source, declared) = (study.source, &study.program[self.index]);
        let induction =
            study.run.inductions.iter().find(|induction| induction.base == study.base_of(self.index));
        let induction = induction.ok_or("its index does not grow by the same amount each time")?;
        let amount = step_amount(self.step, self.index).ok_or("its step is not `i += amount`")?;
        let changed = syntax::assigned_variables(source);
        let is_fixed =
            |expr: &Expr| !changed.iter().any(|&variable| syntax::mentions(Node::Expr(expr), variable));
        let is_stepped = |induction: &Induction| {
            study.trace.variable(induction.base).is_some_and(|v| syntax::mentions(Node::Expr(bound), v))
        };
        if study.run.inductions.iter().any(is_stepped)
            || !is_fixed(amount)
            || !is_repeatable(study.whole, amount)
        {
            return Err("its bound or step changes as it runs");
        }
        let rises = self.direction(study, op, &induction.step, amount)?;
        self.check_types(study, bound, op, &induction.step)?;
        let compared_as = self.check_count(study, induction, bound, lead, rises)?;

        let condition = source.condition.as_ref().ok_or(FROM_A_MACRO)?;
        let (name, bound_text) = (&declared.name, text(study, bound).ok_or(FROM_A_MACRO)?);
        let start = source.init.as_ref().and_then(|init| sole_start(init, self.index)).filter(|start| {
            is_fixed(start) && is_repeatable(study.whole, start) && is_plain_start(study, name, start)
        });
        let start_text = start.and_then(|start| {
            let written = operand_of(start, &text(study, start)?);
            let converted = matches!(&start.kind, ExprKind::Cast(inner) if !matches!(inner.kind, ExprKind::Int(_))) && declared.ty.is_integer();
            Some(if converted { format!("({}){written}", type_name(declared.ty)?) } else { written })
        });
        let init = init_statement(study)?;
        let first = start_text.clone().unwrap_or_else(|| name.clone());
        let ahead = if lead == 0 {
            format!("{compared_as}{first}")
        } else {
            format!("{compared_as}{first} + {lead}")
        };
        let limit = operand_of(bound, &bound_text);

        let written_plainly = lead == 0
            && is_plain(study, condition, name)
            && source.step.as_ref().is_some_and(|step| step.verbatim && follows_semicolon(study, step.span));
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
                step: unparenthesised(&text(study, self.step).ok_or(FROM_A_MACRO)?),
                other_steps: self
                    .other_steps
                    .iter()
                    .map(|step| text(study, step))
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
        let mixed_signs = match (declared.ty, bound.ty) {
            (Type::Int { signed: true, .. }, Type::Int { signed: false, .. }) => {
                study.atoms.interval(&induction.first).0 < 0
            }
            (Type::Int { signed: false, .. }, Type::Int { signed: true, .. }) => {
                !matches!(bound.without_casts().kind, ExprKind::Int(0..))
            }
            _ => false,
        };
        // OpenMP divides by the step even when the test fails at once.
        let may_stand_still = matches!(study.atoms.interval(&induction.step), (..=0, 0..));
        Ok(Counting {
            header,
            entry: Some(format!("{ahead} {} {limit}", op.symbol())),
            needs_entry: mixed_signs || lead != 0 || may_stand_still || source.kind == LoopKind::Do,
            tests_last: source.kind == LoopKind::Do,
            order: declared
                .ty
                .is_integer()
                .then(|| if rises { name.clone() } else { format!("-(long){name}") }),
        })
    }

    /// That OpenMP's count, computed in the index's type from a test without casts, is C's. Gives the
    /// cast that the test applies to the index.
    fn check_count(
        &self,
        study: &Study,
        induction: &Induction,
        bound: &Expr,
        lead: i128,
        rises: bool,
    ) -> Result<String, &'static str> {
        let (declared, (least, most)) = (&study.program[self.index], study.atoms.interval(&induction.first));
        let step = text(study, self.step).unwrap_or_default().replace(' ', "");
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
        let Some((lowest, highest)) = declared.ty.limits() else { return Ok(String::new()) };
        let limits = match bound.without_casts() {
            Expr { kind: ExprKind::Int(limit), .. } => Some((*limit, *limit)),
            narrow => narrow.ty.limits().filter(|_| declared.ty.size() < Some(4)),
        };
        let span = limits
            .filter(|_| least == most || declared.ty.size() < Some(4))
            .map(|(low, high)| if rises { high - least } else { most - low });
        let stride = induction.step.as_constant().map_or(0, i128::abs);
        if span.is_some_and(|span| span + stride - 1 > highest) {
            return Err("the distance from its start to its bound overflows the index's type");
        }
        let mut cast = false;
        study.source.condition.iter().for_each(|test| {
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
            _ if !cast => Ok(String::new()),
            Some(name) if rises && agrees => Ok(format!("({name})")),
            _ => Err("its test casts the index to a type of another sign"),
        }
    }

    /// Whether the index rises. It must move towards the bound.
    fn direction(
        &self,
        study: &Study,
        op: BinaryOp,
        step: &Poly,
        amount: &Expr,
    ) -> Result<bool, &'static str> {
        let by_one = matches!(amount.without_casts().kind, ExprKind::Int(1 | -1));
        match (op, study.atoms.interval(step)) {
            (BinaryOp::Lt | BinaryOp::Le, (_, 1..)) => Ok(true),
            (BinaryOp::Gt | BinaryOp::Ge, (..0, _)) => Ok(false),
            (BinaryOp::Ne, (low, _)) if by_one => Ok(low > 0),
            _ => Err("its index does not move towards its bound"),
        }
    }

    fn check_types(
        &self,
        study: &Study,
        bound: &Expr,
        op: BinaryOp,
        step: &Poly,
    ) -> Result<(), &'static str> {
        let declared = &study.program[self.index];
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
