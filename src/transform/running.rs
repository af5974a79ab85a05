//! The text for variables that move on with the index.

use super::layout::Layout;
use super::parts::{Lines, Parts};
use crate::analysis::operand;
use crate::facts::{LoopFacts, Numbering, Plan, Running};
use crate::ir::Type;
use itertools::Itertools;

impl Parts<'_> {
    /// Each iteration computes them from its number. Both compilers get `linear` wrong for some types and steps.
    pub(super) fn running_values(&mut self, facts: &LoopFacts, plan: &Plan, saved_start: Option<String>) {
        let Some(Numbering { index, start, step, rises, is_narrow }) = &plan.header.numbering else {
            return plan
                .linear
                .iter()
                .for_each(|it| self.list("linear(".into(), &format!("{}:{}", it.name, it.step)));
        };
        let start = start.clone().or(saved_start).unwrap_or_default();
        let (from, to) = if *rises { (&start, index) } else { (index, &start) };
        let distance = match (from.as_str(), is_narrow) {
            ("0", _) => self.cast("long", to),
            (_, true) => format!("({} - {from})", self.cast("long", to)),
            (_, false) => self.cast("long", &format!("({to} - {from})")),
        };
        let number = step.as_ref().map_or(distance.clone(), |step| format!("{distance} / {step}"));
        let mut lines = Lines::new();
        for Running { name, step, ty, live } in &plan.linear {
            let first = self.fresh(name, "first");
            self.before.push(format!("__typeof__({name}) const {first} = {name};"));
            self.list(if *live { "lastprivate(" } else { "private(" }.into(), name);
            // The product may wrap.
            let is_wide = matches!(ty, Type::Int { bits: 64, .. } | Type::Int { signed: false, .. });
            let number = if is_wide { format!("1UL * ({number})") } else { number.clone() };
            lines.push(match step.as_str() {
                "1" => format!("{name} = {first} + {number};"),
                _ => format!("{name} = {first} + {number} * {};", operand(step)),
            });
        }
        if !lines.is_empty() {
            self.begin_body_with(&lines, facts, plan);
        }
    }

    fn begin_body_with(&mut self, lines: &[String], facts: &LoopFacts, plan: &Plan) {
        let (body, layout) = (&plan.header.body, Layout::around(self.source, &facts.location.bytes));
        let outer = format!("{}{}", layout.newline, layout.indent);
        let inner = lines.iter().map(|line| format!("{outer}{}{line}", layout.level)).join("");
        if self.source.get(body.start) == Some(&b'{') {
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
