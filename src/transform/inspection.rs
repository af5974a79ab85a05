//! Writes the loops that look at the data before a parallel loop.

use super::Choice;
use super::c::{Binding, Printer};
use super::parts::{Inspecting, Lines, Parts};
use crate::facts::{Check, Expression, Inspection, Part, Plan, Separation, Sweep};
use itertools::Itertools;

/// The keys of a list that lie further apart than this are not marked.
const WIDEST_KEYS: &str = "0x7fffffffUL";

struct Writer<'a> {
    c: Printer<'a>,
    flag: &'a str,
    sweep: &'a Sweep,
}

fn depth(checks: &[Check]) -> usize {
    let of_one = |check: &Check| if let Check::Each { inside, .. } = check { 1 + depth(inside) } else { 0 };
    checks.iter().map(of_one).max().unwrap_or(0)
}

/// A statement with its body.
fn around(head: String, body: Lines) -> Lines {
    let needs_braces = body.iter().filter(|it| !it.starts_with(['\t', '}'])).count() > 1;
    let (head, end) = if needs_braces { (format!("{head} {{"), Some("}".to_owned())) } else { (head, None) };
    [head].into_iter().chain(body.into_iter().map(|it| format!("\t{it}"))).chain(end).collect()
}

fn with_assertions(lines: Lines) -> Lines {
    if lines.is_empty() {
        lines
    } else {
        [vec!["#ifndef NDEBUG".into()], lines, vec!["#endif".into()]].concat()
    }
}

impl Parts<'_> {
    pub fn inspect(&mut self, plan: &Plan, choice: &Choice) -> Option<Inspecting> {
        let flag = (plan.inspection.is_some() || !plan.asserted.is_empty())
            .then(|| self.fresh("threads", "are_safe"))?;
        let (declarations, sweeps) =
            plan.inspection.as_ref().map(|it| self.sweeps(it, &flag, choice)).unwrap_or_default();
        let tests = self.c.conjunction(&[&[Expression::name(&flag)], &plan.asserted[..]].concat());
        let tests = Vec::from_iter((tests.len() > 1).then(|| format!("{flag} = {};", tests.join(" && "))));
        let (declarations, statements) = match &plan.inspection {
            Some(Inspection { is_for_assertions: true, .. }) => {
                (Vec::new(), with_assertions([declarations, tests, sweeps].concat()))
            }
            _ => (declarations, [with_assertions(tests), sweeps].concat()),
        };
        Some(Inspecting { flag, declarations, statements })
    }

    /// Their declarations, and their statements.
    fn sweeps(&mut self, inspection: &Inspection, flag: &str, choice: &Choice) -> (Lines, Lines) {
        let counters = (0..=depth(&inspection.untaken)).map(|_| self.fresh("inspect", "at")).collect_vec();
        let used = &counters[usize::from(matches!(inspection.sweep, Sweep::Header { .. }))..];
        let mut declarations =
            Vec::from_iter((!used.is_empty()).then(|| format!("long {};", used.join(", "))));
        let writer = Writer { c: Printer { counters: &counters, ..self.c }, flag, sweep: &inspection.sweep };
        let mut statements = Vec::new();
        if !inspection.untaken.is_empty() {
            statements.push(
                "/* Where an iteration would fail or print, the loop stays on one thread. */".to_owned(),
            );
            statements.extend(around(writer.header(), writer.checks(&inspection.untaken, 1)));
        }
        for separation in &inspection.separations {
            statements.push("/* No two iterations may write to one place. */".to_owned());
            statements.extend(match &separation.part {
                Part::Numbered(key) if !choice.rising_indices => {
                    let [least, most, seen] = ["least", "most", "seen"].map(|it| self.fresh("index", it));
                    declarations.extend([
                        format!("long {least} = __LONG_MAX__, {most} = -__LONG_MAX__;"),
                        format!("unsigned char *{seen};"),
                    ]);
                    writer.marks(separation, key, [&least, &most, &seen])
                }
                part => {
                    let reached = self.fresh("index", "reached");
                    declarations.push(format!("long {reached} = -__LONG_MAX__;"));
                    writer.rises(separation, part, &reached)
                }
            });
        }
        (declarations, statements)
    }
}

impl Writer<'_> {
    fn all(&self, tests: &[Expression]) -> String {
        self.c.conjunction(tests).join(" && ")
    }

    fn counting(&self, depth: usize, tests: &[Expression]) -> String {
        let (at, tests) = (
            self.c.print(&Expression::Counter(depth)),
            tests.iter().map(|it| self.c.operand(it, Binding::Comparison)),
        );
        format!("for ({at} = 0; {} && {}; {at}++)", self.flag, { tests }.join(" && "))
    }

    fn header(&self) -> String {
        match self.sweep {
            Sweep::Header { init, test, step } => format!("for ({init}; {} && {test}; {step})", self.flag),
            Sweep::Counted(test) => self.counting(0, std::slice::from_ref(test)),
        }
    }

    fn checks(&self, checks: &[Check], depth: usize) -> Lines {
        let mut lines = Vec::new();
        for run in checks.chunk_by(|a, b| matches!((a, b), (Check::Holds(_), Check::Holds(_)))) {
            if let [Check::Each { tests, inside }] = run {
                lines.extend(around(self.counting(depth, tests), self.checks(inside, depth + 1)));
                continue;
            }
            let passes = run.iter().filter_map(|check| match check {
                Check::Holds(test) => Some(test),
                Check::Each { .. } => None,
            });
            let earlier = (!lines.is_empty()).then(|| self.flag.to_owned());
            let mut tests =
                earlier.into_iter().chain(passes.map(|it| self.c.operand(it, Binding::Comparison)));
            lines.push(format!("{} = {}", self.flag, tests.next().unwrap_or_default()));
            lines.extend(tests.map(|it| format!("\t&& {it}")));
            lines.last_mut().into_iter().for_each(|it| it.push(';'));
        }
        lines
    }

    fn for_each(&self, Separation { when, provided, .. }: &Separation, mut body: Lines) -> Lines {
        if !provided.is_empty() {
            body = [
                vec![format!("{} = {};", self.flag, self.all(provided))],
                around(format!("if ({})", self.flag), body),
            ]
            .concat();
        }
        if !when.is_empty() {
            body = around(format!("if ({})", self.all(when)), body);
        }
        around(self.header(), body)
    }

    fn rises(&self, separation: &Separation, part: &Part, reached: &str) -> Lines {
        let flag = self.flag;
        let value = |it: &Expression| self.c.operand(it, Binding::Sum);
        let (test, end) = match part {
            Part::Numbered(key) => (format!("{reached} < {}", value(key)), value(key)),
            Part::Between { start, end } => {
                (format!("{reached} <= {0} && {0} <= {1}", value(start), value(end)), value(end))
            }
        };
        self.for_each(separation, vec![format!("{flag} = {test};"), format!("{reached} = {end};")])
    }

    fn marks(&self, separation: &Separation, key: &Expression, [least, most, seen]: [&str; 3]) -> Lines {
        let (flag, key) = (self.flag, self.c.operand(key, Binding::Sum));
        let bounds = vec![
            format!("{least} = {key} < {least} ? {key} : {least};"),
            format!("{most} = {key} > {most} ? {key} : {most};"),
        ];
        let [high, low] = [most, least].map(|it| self.c.cast("unsigned long", it));
        let memory = self.c.cast("unsigned char *", &format!("__builtin_calloc({high} - {low} + 1, 1)"));
        let marks = [
            format!("{seen} = {flag} && {high} - {low} < {WIDEST_KEYS}"),
            format!("\t? {memory} : {};", self.c.null()),
            format!("{flag} = !!{seen};"),
        ];
        let marking = self.for_each(
            &Separation { provided: Vec::new(), ..separation.clone() },
            vec![format!("{flag} = !{seen}[{key} - {least}]++;")],
        );
        [self.for_each(separation, bounds), marks.into(), marking, vec![format!("__builtin_free({seen});")]]
            .concat()
    }
}
