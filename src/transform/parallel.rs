//! Writes a loop's parallel form:
//!
//! ```text
//! if (guard) {
//!     hoisted init; if (entry) { before; directive; loop; after } else { what an empty loop does }
//! } else
//! the original loop, untouched
//! ```
//!
//! Each layer appears only when the plan needs it. A guard is an `if` clause only where the loop is right on one thread.
//! A threshold is one, unless there is a guard that it can join.

use super::layout::Layout;
use super::parts::{Inspecting, Parts};
use super::{Choice, Edit, Schedule, growing, retouch, scratch};
use crate::facts::{Construct, Expression, Fold, GUARD_MARK, Location, LoopFacts, Plan, Sharing};
use itertools::Itertools;
use std::path::Path;

/// The directive's text, for reports; empty for a loop with no plan.
pub fn directive(facts: &LoopFacts, choice: &Choice) -> String {
    let Some(plan) = &facts.plan else { return String::new() };
    let parts = Parts::gather(facts, plan, choice, &[]);
    let plan = &without_a_copy(plan, choice).unwrap_or_else(|| plan.clone());
    let guard = threshold_as_guard(plan, choice, &parts);
    let choice = Choice { threshold: choice.threshold.filter(|_| guard.is_none()), ..choice.clone() };
    let when =
        guard.map_or(String::new(), |tests| format!(", where {}", parts.c.conjunction(&tests).join(" && ")));
    let when = if choice.growing_copies { when + ", with copies that grow" } else { when };
    match parts.directives(plan, &choice) {
        (Some(region), own) => format!("{region} {}{when}", own.trim_start_matches("#pragma omp ")),
        (None, own) => own + &when,
    }
}

/// The plan without its guard, if an `if` clause can take that. Clang vectorizes the chunks of a dynamic schedule on
/// trust, as both compilers do under `simd`.
fn without_a_copy(plan: &Plan, choice: &Choice) -> Option<Plan> {
    let keeps_its_order =
        matches!(choice.schedule.among(plan.schedules()), Schedule::Blocks | Schedule::Static(_))
            && !(choice.simd || choice.lanes_only || choice.in_tasks)
            && choice.collapse <= 1;
    let is_cheap = choice.threshold.is_none_or(|it| !it.keeps_the_original);
    // A plan may have grown since it was judged, as by a header that runs the other way.
    (plan.is_right_on_one_thread && !plan.is_intricate() && keeps_its_order && is_cheap)
        .then(|| Plan { guard: Vec::new(), ..plan.clone() })
}

/// The threshold's tests, where the original loop must run below it.
fn threshold_as_guard(plan: &Plan, choice: &Choice, parts: &Parts) -> Option<Vec<Expression>> {
    let (threshold, work) = choice.threshold.zip(plan.work.as_ref())?;
    // Behind a false `if` clause, one thread would still fill and merge its copies of arrays.
    let is_dear = !parts.merge.is_empty()
        || plan.header.is_tallied()
        || plan.folds.iter().any(|fold| matches!(fold, Fold::Array(_)));
    let is_wanted = threshold.keeps_the_original || is_dear || plan.has_a_fallback();
    (is_wanted && plan.can_be_copied).then(|| threshold.tests(work))
}

/// Whether edits of the loops inside this one keep their meaning under its directive.
pub fn admits_inner_edits(facts: &LoopFacts, choice: &Choice) -> bool {
    let plain = |plan: &Plan| {
        let parts = Parts::gather(facts, plan, choice, &[]);
        !parts.has_region()
            && parts.spelled.is_none()
            && plan.exits.is_none()
            && plan.ordered.as_ref().is_none_or(|it| it.head.is_none() && it.split.is_none())
            && !plan.has_edits_in_callees(&facts.location.bytes)
    };
    choice.collapse <= 1 && facts.proven_plan().is_some_and(plain)
}

/// What the loop's edit needs outside its own text.
pub fn edits_in_callees<'a>(
    facts: &LoopFacts,
    choice: &Choice,
    source_of: &dyn Fn(&Path) -> &'a [u8],
) -> Vec<Edit> {
    let (Some(plan), Location { file, bytes, .. }) = (&facts.plan, &facts.location) else {
        return Vec::new();
    };
    let source = source_of(file);
    let atomics = plan.folds.iter().flat_map(|fold| match fold {
        Fold::Array(it) if choice.sharing_among(&it.name, &it.options) == Sharing::Atomic => &it.updates[..],
        _ => &[],
    });
    let atomics = atomics.filter(|at| !bytes.contains(at));
    let atomics = atomics.map(|&at| Edit { file: file.clone(), bytes: at..at, text: atomic(source, at) });
    let declarations = plan.thread_private.iter().map(|it| scratch::thread_private(file, it, source));
    let helpers = growing::helpers(plan, choice).map(|text| retouch::helper_for(file, &text, source));
    let retouches = retouch::elsewhere(facts, plan, source_of);
    retouches.into_iter().chain(helpers).chain(declarations).chain(atomics).collect()
}

fn atomic(source: &[u8], statement: usize) -> Vec<u8> {
    Layout::directive_before(source, statement, "atomic")
}

/// One statement in place of the loop, with the edits of loops inside it. A loop with no plan stays as it is.
pub fn parallelize(facts: &LoopFacts, choice: &Choice, inner: &[Edit], source: &[u8]) -> Edit {
    let Some(plan) = &facts.plan else {
        let Location { file, bytes, .. } = facts.location.clone();
        return Edit { file, text: source.get(bytes.clone()).unwrap_or_default().to_vec(), bytes };
    };
    let mut parts = Parts::gather(facts, plan, choice, source);
    parts.include(inner);
    if let Some(bare) = without_a_copy(plan, choice).filter(|_| !plan.guard.is_empty()) {
        parts.guard =
            plan.guard.iter().filter(|&it| Some(it) != plan.header.not_empty.as_ref()).cloned().collect();
        return write(facts, &bare, choice, &parts, source);
    }
    let Some(tests) = threshold_as_guard(plan, choice, &parts) else {
        return write(facts, plan, choice, &parts, source);
    };
    let guard = tests.into_iter().chain(plan.guard.clone()).unique().collect();
    write(
        facts,
        &Plan { guard, ..plan.clone() },
        &Choice { threshold: None, ..choice.clone() },
        &parts,
        source,
    )
}

/// Vector lanes and `collapse` need none, since they start with the loop's own test.
fn with_test_for_emptiness(plan: &Plan, choice: &Choice) -> Plan {
    let mut plan = plan.clone();
    let is_needed = !choice.lanes_only && choice.collapse.min(plan.max_collapse) <= 1 && plan.entry.is_none();
    match plan.header.not_empty.take().filter(|it| is_needed && !plan.guard.contains(it)) {
        Some(test) if plan.has_a_fallback() && plan.header.hoisted.is_none() => plan.guard.push(test),
        Some(test) => (plan.entry, plan.header.idle) = (Some(test), None),
        None => {}
    }
    plan
}

pub(super) fn write(facts: &LoopFacts, plan: &Plan, choice: &Choice, parts: &Parts, source: &[u8]) -> Edit {
    let plan = &with_test_for_emptiness(plan, choice);
    let place = facts.location.bytes.clone();
    let (file, original) = (facts.location.file.clone(), source.get(place.clone()).unwrap_or_default());
    let layout = Layout::around(source, &place);
    let mut writer = Writer {
        layout: &layout,
        source,
        text: Vec::new(),
        depth: 0,
        indents: plan.has_a_fallback() || parts.spelled.is_some(),
    };
    if facts.construct == Construct::Algorithm {
        let lambda = writer.expression(facts, plan, choice, parts, original);
        // Two brackets would start an attribute.
        let is_a_subscript = source.get(..place.start).is_some_and(|it| it.trim_ascii_end().ends_with(b"["));
        return Edit {
            file,
            bytes: place,
            text: if is_a_subscript { [b"(", &*lambda, b")"].concat() } else { lambda },
        };
    }
    if layout.line_start.is_none() {
        writer.text.extend(layout.newline.as_bytes());
    }
    let is_bare_if = plan.has_a_fallback()
        || plan.entry.is_some() && plan.header.hoisted.is_none() && parts.spelled.is_none();
    let needs_braces = is_bare_if && !plan.header.in_block || parts.inspecting.is_some();
    if needs_braces {
        writer.line("{");
    }
    let plan = &writer.inspect(plan, parts);
    writer.statement(facts, plan, choice, parts);
    if plan.has_a_fallback() {
        writer.text.extend([layout.indent.as_bytes(), original, layout.newline.as_bytes()].concat());
    }
    if needs_braces {
        writer.line("}");
    }
    let mut text = writer.text;
    text.truncate(text.len() - layout.newline.len());
    Edit { file, bytes: layout.line_start.unwrap_or(place.start)..place.end, text }
}

struct Writer<'a> {
    layout: &'a Layout,
    source: &'a [u8],
    text: Vec<u8>,
    depth: usize,
    /// The parallel loop is a copy. Otherwise it is the user's own lines, which keep their place.
    indents: bool,
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        self.text.extend(self.layout.line(self.depth, text).into_bytes());
    }

    fn lines(&mut self, lines: &[String]) {
        lines.iter().for_each(|line| self.line(line));
    }

    fn directive(&mut self, text: &str) {
        let lines = self.layout.wrapped(self.depth, text);
        let last = lines.len() - 1;
        for (at, line) in lines.iter().enumerate() {
            self.line(&format!(
                "{}{line}{}",
                if at > 0 { "\t" } else { "" },
                if at < last { " \\" } else { "" }
            ));
        }
    }

    fn open(&mut self, text: &str) {
        self.line(text);
        self.depth += usize::from(self.indents);
    }

    fn close(&mut self, text: &str) {
        self.depth -= usize::from(self.indents);
        self.line(text);
    }

    /// A line with the user's own text, which may hold further lines.
    fn quoted_line(&mut self, text: &[u8]) {
        let start = format!("{}{}", self.layout.indent, self.layout.level.repeat(self.depth));
        self.text.extend(
            [start.as_bytes(), &self.layout.indented(text, self.depth), self.layout.newline.as_bytes()]
                .concat(),
        );
    }

    /// A lambda that is called at once, in place of a call that has a value.
    fn expression(
        mut self,
        facts: &LoopFacts,
        plan: &Plan,
        choice: &Choice,
        parts: &Parts,
        call: &[u8],
    ) -> Vec<u8> {
        (self.text, self.depth) = (format!("[&] {{{}", self.layout.newline).into_bytes(), 1);
        self.statement(facts, plan, choice, parts);
        if !plan.guard.is_empty() {
            self.quoted_line(&[self.layout.level.as_bytes(), b"return ", call, b";"].concat());
        }
        [&self.text, self.layout.indent.as_bytes(), b"}()"].concat()
    }

    fn conjunction(&self, tests: &[Expression], parts: &Parts) -> String {
        let lines = self.layout.wrapped(self.depth + 1, &parts.c.conjunction(tests).join(" && "));
        lines.join(&format!("{}{}    ", self.layout.newline, self.layout.indent))
    }

    /// Gives the plan with the answer as its guard.
    fn inspect(&mut self, plan: &Plan, parts: &Parts) -> Plan {
        let Some(Inspecting { flag, declarations, statements }) = &parts.inspecting else {
            return plan.clone();
        };
        let guard = if plan.guard.is_empty() { "1".to_owned() } else { self.conjunction(&plan.guard, parts) };
        self.line(&format!("int {flag} = {guard};"));
        self.lines(declarations);
        self.lines(statements);
        Plan { guard: vec![Expression::name(flag)], ..plan.clone() }
    }

    fn statement(&mut self, facts: &LoopFacts, plan: &Plan, choice: &Choice, parts: &Parts) {
        let (guarded, hoisted, entry) = (!plan.guard.is_empty(), &plan.header.hoisted, &plan.entry);
        let declares =
            hoisted.is_some() || parts.spelled.is_some() || (entry.is_none() && !parts.before.is_empty());
        let own_block = declares && facts.construct != Construct::Algorithm;
        if guarded {
            self.open(&format!("if ({}) {{", self.conjunction(&plan.guard, parts)));
        } else if own_block {
            self.open("{");
        }
        hoisted.iter().for_each(|init| self.line(&format!("{init};")));
        parts.spelled.iter().flat_map(|it| &it.declarations).for_each(|line| self.quoted_line(line));
        if let Some(entry) = entry {
            self.open(&format!("if ({}) {{", parts.c.print(entry)));
        }
        // Old C takes no declaration after a statement.
        let inner_block = hoisted.is_some() && entry.is_none() && !parts.before.is_empty() && !facts.cpp;
        if inner_block {
            self.open("{");
        }
        self.lines(&parts.before);
        self.lines(&parts.prepare);
        self.threads(facts, plan, choice, parts);
        for (at, line) in parts.after.iter().enumerate() {
            for (_, statements) in parts.quoted_after.iter().filter(|(before, _)| *before == at) {
                let start = format!("{}{}", self.layout.indent, self.layout.level.repeat(self.depth + 1));
                self.text.extend(
                    [
                        start.as_bytes(),
                        &self.layout.realigned(statements, &start),
                        self.layout.newline.as_bytes(),
                    ]
                    .concat(),
                );
            }
            self.line(line);
        }
        if inner_block {
            self.close("}");
        }
        if entry.is_some() {
            let idle = plan.header.idle.as_ref();
            self.close(&idle.map_or("}".to_owned(), |idle| format!("}} else {{ {idle}; }}")));
        }
        parts
            .spelled
            .iter()
            .flat_map(|it| &it.total)
            .for_each(|total| self.line(&format!("return {total};")));
        if guarded {
            self.close("} else");
        } else if own_block {
            self.close("}");
        }
    }

    fn threads(&mut self, facts: &LoopFacts, plan: &Plan, choice: &Choice, parts: &Parts) {
        let (region, own) = parts.directives(plan, choice);
        if let Some(region) = &region {
            self.directive(region);
            self.open("{");
            self.lines(&parts.thread_locals);
            self.lines(&parts.thread_start);
        }
        if !parts.guard.is_empty() {
            self.line(GUARD_MARK);
        }
        if !parts.sequential {
            self.directive(&own);
        }
        self.the_loop(facts, plan, parts);
        if region.is_some() {
            self.merge(parts);
            self.lines(&parts.thread_end);
            self.close("}");
        }
    }

    fn merge(&mut self, parts: &Parts) {
        match &parts.turns {
            _ if parts.merge.is_empty() => return,
            Some([count, turn]) => self.lines(&[
                "#pragma omp for ordered schedule(static, 1)".to_owned(),
                format!("for ({turn} = 0; {turn} < {count}; {turn}++)"),
                "#pragma omp ordered".to_owned(),
            ]),
            None => self.line("#pragma omp critical"),
        }
        self.line("{");
        parts.merge.iter().for_each(|line| self.line(&format!("\t{line}")));
        self.line("}");
    }

    fn the_loop(&mut self, facts: &LoopFacts, plan: &Plan, parts: &Parts) {
        if let Some(spelled) = &parts.spelled {
            self.open(&format!("{} {{", spelled.header));
            spelled.body.iter().for_each(|line| self.quoted_line(line));
            return self.close("}");
        }
        let kept =
            if parts.header.is_some() { plan.header.body.clone() } else { facts.location.bytes.clone() };
        let atomics = parts.atomics.iter().filter(|at| kept.contains(at));
        let atomics = atomics.map(|&start| (start..start, atomic(self.source, start)));
        let (mut edited, mut done) = (Vec::new(), kept.start);
        for (bytes, text) in
            parts.edits.iter().cloned().chain(atomics).sorted_by_key(|(bytes, _)| (bytes.start, bytes.end))
        {
            edited.extend([self.source.get(done..bytes.start).unwrap_or_default(), &text].concat());
            done = done.max(bytes.end);
        }
        edited.extend(self.source.get(done..kept.end).unwrap_or_default());

        let edited = edited.trim_ascii_start();
        let starts_with_directive = edited.starts_with(b"#");
        let (mut first, mut last, mut depth) = (String::new(), None, self.depth);
        match &parts.header {
            None => {}
            Some((header, begin, end)) if begin.is_empty() && end.is_empty() && !starts_with_directive => {
                first = format!("{header} ")
            }
            Some((header, begin, end)) => {
                self.line(&format!("{header} {{"));
                begin.iter().for_each(|line| self.line(&format!("\t{line}")));
                (last, depth) = (Some(end), depth + 1);
            }
        }
        let start = format!("{}{}{first}", self.layout.indent, self.layout.level.repeat(depth));
        self.text.extend(
            [start.as_bytes(), &self.layout.indented(edited, depth), self.layout.newline.as_bytes()].concat(),
        );
        if let Some(end) = last {
            end.iter().for_each(|line| self.line(&format!("\t{line}")));
            self.line("}");
        }
    }
}
