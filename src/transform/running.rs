//! The text for variables that move on with the index.

use super::c::Binding;
use super::layout::Layout;
use super::parts::{Lines, Parts};
use crate::facts::{Expression, LoopFacts, Numbering, Plan, Running};
use crate::ir::{BinaryOp, Quote, Type};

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
        for variable in &plan.linear {
            let first = self.keep_first(variable, if variable.live { "lastprivate(" } else { "private(" });
            lines.push(self.value_at(&number, variable, &first));
        }
        self.begin_body_with(&lines, facts, plan);
    }

    /// Gives the loop an index of its own, and returns the dry run that counts its iterations.
    pub(super) fn tally(&mut self, plan: &Plan, test: &Quote, effect: Option<&(String, Quote)>) -> Lines {
        let [count, at] = ["count", "at"].map(|suffix| self.fresh("iteration", suffix));
        let (mut begin, mut steps) = (Lines::new(), Vec::new());
        for variable @ Running { name, live, .. } in &plan.linear {
            let first = self.keep_first(variable, "private(");
            let own_effect =
                effect.filter(|(stepped, _)| stepped == name).map(|(_, effect)| format!("{effect};"));
            let at_the_test = |number: &str| {
                [self.value_at(&Expression::name(number), variable, &first)]
                    .into_iter()
                    .chain(own_effect.clone())
            };
            let last = at_the_test(&count).filter(|_| *live).collect_vec();
            begin.extend(at_the_test(&at));
            self.after.extend(last);
            // Adding the step might overflow where the loop's own arithmetic does not.
            let next = self.value_at(&Expression::name(&count), variable, &first);
            steps.extend(own_effect.is_none().then(|| next.trim_end_matches(';').to_owned()));
        }
        self.before.push(format!("long {count} = 0, {at};"));
        self.header = Some((format!("for ({at} = 0; {at} < {count}; {at}++)"), begin, Vec::new()));
        vec![format!("for (; {test}; {})", steps.join(", ")), format!("\t{count}++;")]
    }

    /// Lists the variable in a clause, and names its value before the loop.
    fn keep_first(&mut self, Running { name, .. }: &Running, clause: &str) -> String {
        let first = self.fresh(name, "first");
        self.before.push(format!("__typeof__({name}) const {first} = {name};"));
        self.list(clause.to_owned(), name);
        first
    }

    /// The statement that gives it its value for the iteration with this number.
    fn value_at(&self, number: &Expression, Running { name, step, ty, .. }: &Running, first: &str) -> String {
        // The product may wrap.
        let is_wide = matches!(ty, Type::Int { bits: 64, .. } | Type::Int { signed: false, .. });
        let number = if is_wide { number.clone().cast(Type::SIZE) } else { number.clone() };
        let (sign, growth) = match step {
            Expression::Int(1) => ("+", number),
            Expression::Int(-1) => ("-", number),
            _ => ("+", number.binary(BinaryOp::Mul, step.clone())),
        };
        format!("{name} = {first} {sign} {};", self.c.operand(&growth, Binding::Product))
    }

    pub(super) fn begin_body_with(&mut self, lines: &[String], facts: &LoopFacts, plan: &Plan) {
        if lines.is_empty() {
            return;
        }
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
