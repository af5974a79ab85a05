//! The text for variables that move on with the index.

use super::c::Binding;
use super::layout::Layout;
use super::parts::{Lines, Parts};
use crate::facts::{Expression, LoopFacts, Numbering, Plan, Running};
use crate::ir::{BinaryOp, Type};

use itertools::Itertools;

impl Parts<'_> {
    /// Each iteration computes them from its number. Both compilers get `linear` wrong for some types and steps.
    pub(super) fn running_values(&mut self, facts: &LoopFacts, plan: &Plan, saved_start: Option<String>) {
        let Some(Numbering { index, start, step, rises, is_narrow }) = &plan.header.numbering else {
            for Running { name, step, .. } in &plan.linear {
                self.list("linear(".into(), &format!("{name}:{}", self.c.print(step)));
            }
            return;
        };
        let Some(start) = start.clone().or(saved_start.map(|name| Expression::name(&name))) else { return };
        let index = Expression::name(index);
        let (from, to) = if *rises { (start, index) } else { (index, start) };
        let distance = match (from, is_narrow) {
            (Expression::Int(0), _) => to.cast(Type::INDEX),
            (from, true) => to.cast(Type::INDEX).binary(BinaryOp::Sub, from),
            (from, false) => to.binary(BinaryOp::Sub, from).cast(Type::INDEX),
        };
        let number =
            step.iter().fold(distance, |distance, step| distance.binary(BinaryOp::Div, step.clone()));
        let mut lines = Lines::new();
        for Running { name, step, ty, live } in &plan.linear {
            let first = self.fresh(name, "first");
            self.before.push(format!("__typeof__({name}) const {first} = {name};"));
            self.list(if *live { "lastprivate(" } else { "private(" }.into(), name);
            // The product may wrap.
            let is_wide = matches!(ty, Type::Int { bits: 64, .. } | Type::Int { signed: false, .. });
            let number = if is_wide { number.clone().cast(Type::SIZE) } else { number.clone() };
            let growth =
                if *step == Expression::Int(1) { number } else { number.binary(BinaryOp::Mul, step.clone()) };
            lines.push(format!("{name} = {first} + {};", self.c.operand(&growth, Binding::Product)));
        }
        if !lines.is_empty() {
            self.begin_body_with(&lines, facts, plan);
        }
    }

    fn begin_body_with(&mut self, lines: &[String], facts: &LoopFacts, plan: &Plan) {
        let (body, layout) = (&plan.header.body, Layout::around(self.source, &facts.location.bytes));
        let outer = format!("{}{}", layout.newline, layout.indent);
        let inner = lines.iter().map(|line| format!("{outer}{}{line}", layout.level)).join("");
        // These may have to come first in their block.
        let text = String::from_utf8_lossy(self.source.get(body.clone()).unwrap_or_default());
        let keeps_its_start = ["pragma", "_Pragma", "__label__"].iter().any(|word| text.contains(word));
        if text.starts_with('{') && !keeps_its_start {
            let rest = self.source[body.start + 1..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            let goes_on =
                if rest.trim_ascii().is_empty() { String::new() } else { format!("{outer}{}", layout.level) };
            self.edits.push((body.start + 1..body.start + 1, format!("{inner}{goes_on}").into()));
        } else {
            self.edits.push((body.start..body.start, format!("{{{inner}{outer}{}", layout.level).into()));
            self.edits.push((body.end..body.end, format!("{outer}}}").into()));
        }
    }
}
