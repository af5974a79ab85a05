//! The pieces of a parallel loop, gathered from its plan before they are laid out.

use super::c::{Binding, Printer, name_of};
use super::{Choice, Edit, Schedule};
use crate::facts::{Expression, HeaderForm, LoopFacts, Plan, Sharing};
use crate::ir::{Quote, Type};
use itertools::Itertools;
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// Statements, one a line; a leading tab stands for a level of indentation.
pub type Lines = Vec<String>;

/// The loop in place of an algorithm's call. Its statements hold the user's own bytes.
pub struct Spelled {
    pub declarations: Vec<Vec<u8>>,
    pub header: String,
    pub body: Vec<Vec<u8>>,
    /// The variable with the call's value.
    pub total: Option<String>,
}

/// An inspection as C, which leaves its answer in a flag.
pub struct Inspecting {
    pub flag: String,
    /// They follow that of the flag.
    pub declarations: Lines,
    pub statements: Lines,
}

#[derive(Default)]
pub struct Parts<'a> {
    pub source: &'a [u8],
    names: Vec<String>,
    taken_names: Arc<BTreeSet<String>>,
    pub c: Printer<'a>,
    pub before: Lines,
    /// Statements, which old C wants after every declaration of `before`.
    pub prepare: Lines,
    /// Variables that each thread of a region gets a copy of.
    pub copied: Vec<String>,
    /// The same for thread-private ones.
    pub copied_in: Vec<String>,
    pub thread_locals: Lines,
    /// What each thread does before its share of the loop.
    pub thread_start: Lines,
    /// What each thread does after the loop, one thread at a time.
    pub merge: Lines,
    /// The count of the threads and a counter, where they must merge in their order.
    pub turns: Option<[String; 2]>,
    pub thread_end: Lines,
    pub after: Lines,
    /// Statements of the user's, each before the line of `after` with this position.
    pub quoted_after: Vec<(usize, Vec<u8>)>,
    pub inspecting: Option<Inspecting>,
    /// `(clause, item)`; items of one clause are listed together.
    pub listed: Vec<(String, String)>,
    /// Changes inside the loop's body.
    pub edits: Vec<(Range<usize>, Vec<u8>)>,
    /// The body's statements that need a line of their own for a directive, by where they start.
    pub atomics: Vec<usize>,
    /// A new header, with what the body then begins and ends with.
    pub header: Option<(String, Lines, Lines)>,
    pub spelled: Option<Spelled>,
    /// A thread must take its iterations in order.
    pub monotonic: bool,
    /// The clause, where the plan leaves no choice of it.
    schedule: Option<String>,
    /// What must hold for threads to start.
    conditions: Vec<String>,
    /// Likewise, of a guard that needs no copy of the loop.
    pub guard: Vec<Expression>,
    /// The loop gets no directive.
    pub sequential: bool,
}

impl<'a> Parts<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, ..Self::default() }
    }

    /// With no parts yet.
    pub fn naming(facts: &LoopFacts, source: &'a [u8]) -> Self {
        Self { c: Printer::new(facts.cpp), taken_names: Arc::clone(&facts.taken_names), ..Self::new(source) }
    }

    pub fn gather(facts: &LoopFacts, plan: &Plan, choice: &Choice, source: &'a [u8]) -> Self {
        let mut parts = Self::naming(facts, source);
        if plan.needs_main_stack && !choice.lanes_only {
            let mut declarations = Lines::new();
            parts.conditions = vec![parts.stack_test(&mut declarations)];
            parts.before = declarations;
        }
        let start = parts.rewrite_header(plan);
        let tally = match &plan.header.form {
            HeaderForm::Tallied { test, effect } => parts.tally(plan, test, effect.as_ref()),
            _ => {
                parts.running_values(facts, plan, start);
                Lines::new()
            }
        };
        plan.copied_vectors.iter().for_each(|vector| parts.copy_vector(vector));
        for variable in &plan.variables {
            let clauses: &[&str] = match choice.sharing_among(&variable.name, &variable.options) {
                Sharing::Private => &["private"],
                Sharing::Firstprivate => &["firstprivate"],
                Sharing::Lastprivate => &["lastprivate"],
                Sharing::FirstAndLastprivate => &["firstprivate", "lastprivate"],
                _ => &[],
            };
            clauses.iter().for_each(|clause| parts.list(format!("{clause}("), &variable.name));
        }
        // With work stealing, Clang's runtime loses the last iteration's values.
        parts.monotonic =
            parts.listed.iter().any(|(clause, _)| clause == "lastprivate(" || clause == "linear(");
        parts.named_folds(plan).iter().for_each(|fold| parts.fold(fold, choice));
        plan.winners.iter().for_each(|winner| parts.winner(winner));
        let mut first = plan.buffers.iter().filter_map(|it| parts.allocate_for_each_thread(it)).collect_vec();
        first.extend(plan.reserved.iter().map(|vector| parts.keep_room(vector)));
        first.extend(plan.streams.as_ref().map(|index| parts.open_streams(index)));
        parts.begin_body_with(&first, facts, plan);
        parts.retouch_the_loop(facts, plan);
        if let Some(part) = &plan.ordered {
            let split = part.split.as_ref().filter(|it| it.is_needed || choice.split);
            match split {
                Some(split) => parts.split_off(part, split),
                None => parts.keep_in_order(part),
            }
            let is_heavy = split.is_some_and(|it| !it.is_needed);
            parts.schedule = match split {
                Some(_) if facts.shape.imbalanced => {
                    Some(format!("schedule(dynamic{})", if is_heavy { "" } else { ", 8" }))
                }
                Some(_) => Some("schedule(static)".into()),
                None if part.head.is_some() => Some("schedule(dynamic)".into()),
                None => Some("ordered schedule(dynamic)".into()),
            };
        }
        plan.upwards.iter().for_each(|header| parts.turn_upwards(header));
        plan.wavefront.iter().for_each(|wavefront| parts.sweep_in_tiles(wavefront, choice));
        plan.collections.iter().for_each(|collection| parts.collect(collection));
        plan.exits.iter().for_each(|exits| parts.put_off(exits));
        if choice.in_tasks {
            parts.open_a_task_group();
        }
        parts
            .edits
            .extend(plan.dead_jumps.iter().map(|jump| (jump.clone(), b"__builtin_unreachable();".to_vec())));
        parts.inspecting = parts.inspect(plan, choice);
        if plan.in_order {
            parts.take_turns();
        }
        // It leaves the variables as the loop does, so nothing that needs their first values may follow.
        parts.prepare.extend(tally);
        parts
    }

    pub fn list(&mut self, clause: String, item: &str) {
        self.listed.push((clause, item.to_owned()));
    }

    /// An identifier that the file does not use, made from the last word of `about` and a suffix.
    pub fn fresh(&mut self, about: &str, suffix: &str) -> String {
        let mut words = about
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
        let word = if about.ends_with(']') { words.next() } else { words.next_back() };
        let stem = format!("{}_{suffix}", word.unwrap_or("value").trim_matches('_'));
        let is_used = |name: &String| {
            self.names.contains(name)
                || self.taken_names.contains(name)
                || Regex::new(&format!(r"(?-u)\b{name}\b")).is_ok_and(|word| word.is_match(self.source))
        };
        let name = std::iter::once(stem.clone())
            .chain((2..).map(|number| format!("{stem}{number}")))
            .find(|name| !is_used(name))
            .unwrap_or(stem);
        self.names.push(name.clone());
        name
    }

    /// Both runtimes size a worker's stack by the main thread's limit, up to 64 MiB. The function is
    /// declared here, since a header cannot be included in a block.
    pub fn stack_test(&mut self, declarations: &mut Lines) -> String {
        let [read, limit] = ["read", "limit"].map(|suffix| self.fresh("stack", suffix));
        declarations.extend([
            "/* Threads get as much stack as this one only under `ulimit -s 65536` or less. */".to_owned(),
            format!("extern int {read}(int, unsigned long *) __asm__(\"getrlimit\");"),
            format!("unsigned long {limit}[2];"),
        ]);
        format!("{read}(3, {limit}) == 0 && {limit}[0] <= 64 << 20")
    }

    pub fn cast(&self, type_name: &str, operand: &str) -> String {
        self.c.cast(type_name, operand)
    }

    /// A type through which numbers of this size may be accessed, though `long` is not `long long`, nor in C++ `int`
    /// `wchar_t`.
    pub fn view_of(&mut self, element: Type, about: &str) -> String {
        let has_twins = matches!(element, Type::Int { bits, .. } if bits == 64 || bits > 8 && self.c.cpp);
        if !has_twins {
            return name_of(element).to_owned();
        }
        let name = self.fresh(about, "element");
        self.before.push(format!("typedef {} __attribute__((__may_alias__)) {name};", name_of(element)));
        name
    }

    fn take_turns(&mut self) {
        self.schedule = Some("schedule(static)".into());
        let [count, turn] = ["count", "turn"].map(|suffix| self.fresh("thread", suffix));
        self.before.push(format!("int {count} = 0;"));
        self.thread_locals.push(format!("int {turn};"));
        self.thread_start.extend(["#pragma omp atomic".to_owned(), format!("{count}++;")]);
        self.turns = Some([count, turn]);
    }

    /// Gives the variable that holds the index's start, if the header needs one.
    fn rewrite_header(&mut self, plan: &Plan) -> Option<String> {
        let mut saved_start = None;
        if let Some(step) = plan.header.absorbed.clone() {
            // A label, and a loop without braces, still need a statement.
            let labelled =
                self.source.get(..step.start).is_some_and(|text| text.trim_ascii_end().ends_with(b":"));
            let needed = labelled || step == plan.header.body;
            self.edits.push(if needed {
                (step, b";".to_vec())
            } else {
                (self.with_its_line(step), Vec::new())
            });
        }
        match &plan.header.form {
            HeaderForm::Canonical | HeaderForm::Tallied { .. } => {}
            HeaderForm::Algorithm(algorithm) => self.spelled = Some(self.spell_out(algorithm)),
            HeaderForm::Counted { index, init, test, step, other_steps } => {
                let init = init.as_ref().map(Quote::to_string).unwrap_or_else(|| {
                    let first = self.fresh(index, "first");
                    self.before.push(format!("__typeof__({index}) const {first} = {index};"));
                    format!("{index} = {}", saved_start.insert(first))
                });
                self.header = Some((
                    format!("for ({init}; {}; {step})", self.c.print(test)),
                    Vec::new(),
                    other_steps.iter().map(|step| format!("{step};")).collect(),
                ));
            }
            HeaderForm::List { cursor, test, step } => {
                let [first, nodes, count, at] =
                    ["first", "nodes", "count", "at"].map(|suffix| self.fresh(cursor, suffix));
                self.before.extend([
                    format!("__typeof__({cursor}) {first} = {cursor}, *{nodes};"),
                    format!("long {count} = 0, {at} = 0;"),
                ]);
                let memory = format!("__builtin_malloc(({count} + 1) * sizeof *{nodes})");
                self.prepare.extend([
                    format!("for (; {test}; {step})"),
                    format!("\t{count}++;"),
                    format!("{nodes} = {};", self.cast(&format!("__typeof__({nodes})"), &memory)),
                    format!("if (!{nodes})"),
                    "\t__builtin_abort();".to_owned(),
                    format!("for ({cursor} = {first}; {test}; {step})"),
                    format!("\t{nodes}[{at}++] = {cursor};"),
                ]);
                let visit = format!("__typeof__({first}) {cursor} = {nodes}[{at}];");
                self.header =
                    Some((format!("for ({at} = 0; {at} < {count}; {at}++)"), vec![visit], Vec::new()));
                self.after.push(format!("__builtin_free({nodes});"));
            }
        }
        saved_start
    }

    /// An operand of `=`, which may have stood in parentheses that it needs.
    pub fn assigned_value(&self, value: Range<usize>) -> Vec<u8> {
        let is_bare = self.source.get(..value.start).is_some_and(|it| it.trim_ascii_end().ends_with(b"="));
        let text = self.source.get(value).unwrap_or_default();
        if is_bare { text.to_vec() } else { [b"(", text, b")"].concat() }
    }

    /// A statement that is alone on its line, with the line break and indentation before it.
    fn with_its_line(&self, statement: Range<usize>) -> Range<usize> {
        let before = self.source.get(..statement.start).unwrap_or_default();
        let kept = before.trim_ascii_end().len();
        let ends_line = matches!(self.source.get(statement.end), Some(b'\n' | b'\r'));
        let starts_line = before[kept..].contains(&b'\n');
        if ends_line && starts_line { kept..statement.end } else { statement }
    }

    /// Takes in those edits of inner loops that touch nothing which this loop's own edits do.
    pub fn include(&mut self, inner: &[Edit]) {
        let atomics = self.atomics.iter().map(|&at| at..at);
        let own = self.edits.iter().map(|(bytes, _)| bytes.clone()).chain(atomics).collect_vec();
        let touches = |edit: &Edit| {
            own.iter().any(|it| {
                edit.bytes.contains(&it.start) || it.start < edit.bytes.end && edit.bytes.start < it.end
            })
        };
        let apart = inner.iter().filter(|edit| !touches(edit));
        self.edits.extend(apart.map(|edit| (edit.bytes.clone(), edit.text.clone())));
    }

    fn task_reductions(&self) -> Vec<String> {
        let reductions = self.listed.iter().filter(|(clause, _)| clause.starts_with("reduction("));
        reductions.map(|(clause, name)| format!("task_{clause}{name})")).collect()
    }

    /// A `taskloop` could reduce by itself, but ThreadSanitizer then reports a race in Clang's runtime, and GCC's
    /// crashes on an empty loop before version 11.2.
    fn open_a_task_group(&mut self) {
        let clauses = self.task_reductions();
        if !clauses.is_empty() {
            self.prepare.extend([format!("#pragma omp taskgroup {}", clauses.join(" ")), "{".to_owned()]);
            self.after.splice(..0, ["#pragma omp taskwait".to_owned(), "}".to_owned()]);
        }
    }

    pub fn has_region(&self) -> bool {
        !self.merge.is_empty() || !self.thread_end.is_empty()
    }

    /// The `parallel` directive, if it stands apart, and the loop's own.
    pub fn directives(&self, plan: &Plan, choice: &Choice) -> (Option<String>, String) {
        let collapse = choice.collapse.min(plan.max_collapse);
        let simd = choice.simd && plan.simd && !self.has_region();
        let mut clauses: Vec<String> = Vec::new();
        clauses.extend((collapse > 1).then(|| format!("collapse({collapse})")));
        for clause in self.listed.iter().map(|(clause, _)| clause).unique() {
            let mut items = self.listed.iter().filter(|(of, _)| of == clause).map(|(_, item)| item);
            // Each item of `linear` has a step of its own.
            let between = if clause == "linear(" { ") linear(" } else { ", " };
            clauses.push(format!("{clause}{})", items.join(between)));
        }
        if choice.in_tasks {
            let group = if self.task_reductions().is_empty() { "" } else { " nogroup" };
            // GCC's runtime defers no task of a loop that would take it past 64 for each thread.
            let words = format!("#pragma omp taskloop default(shared) num_tasks(16){group}");
            let clauses = clauses.iter().map(|it| it.replacen("reduction(", "in_reduction(", 1));
            return (None, [words].into_iter().chain(clauses).join(" "));
        }
        let order = if self.monotonic { "monotonic: " } else { "" };
        clauses.extend(match choice.schedule.among(plan.schedules()) {
            _ if self.schedule.is_some() => self.schedule.clone(),
            Schedule::Blocks => None,
            Schedule::Static(chunk) => Some(format!("schedule(static, {})", chunk.max(1))),
            Schedule::Dynamic(0 | 1) => Some(format!("schedule({order}dynamic)")),
            Schedule::Dynamic(chunk) => Some(format!("schedule({order}dynamic, {chunk})")),
            Schedule::Guided => Some(format!("schedule({order}guided)")),
            Schedule::Runtime => Some(format!("schedule({order}runtime)")),
        });
        let only = if simd { "parallel: " } else { "" };
        let threshold = choice.threshold.zip(plan.work.as_ref()).map(|(it, work)| it.tests(work));
        let own = threshold.iter().flatten().chain(&self.guard).unique().cloned().collect_vec();
        let own = match self.conditions.is_empty() {
            true => self.c.conjunction(&own),
            false => own.iter().map(|test| self.c.operand(test, Binding::Comparison)).collect(),
        };
        let tests = own.iter().chain(&self.conditions).join(" && ");
        let enough = (!tests.is_empty()).then(|| format!("if({only}{tests})"));
        let line = |words: &str, clauses: &[String]| {
            format!(
                "#pragma omp {}",
                std::iter::once(words).chain(clauses.iter().map(String::as_str)).join(" ")
            )
        };
        if plan.wavefront.is_some() {
            let clauses = clauses.into_iter().chain(enough).collect_vec();
            return (Some(line("parallel", &clauses)), "as a wavefront".to_owned());
        }
        if self.has_region() {
            let lists = [("firstprivate", &self.copied), ("copyin", &self.copied_in)].into_iter();
            let copied = lists
                .filter(|(_, names)| !names.is_empty())
                .map(|(clause, names)| format!("{clause}({})", names.join(", ")));
            return (Some(line("parallel", &Vec::from_iter(copied.chain(enough)))), line("for", &clauses));
        }
        clauses.extend(enough);
        let threads = if simd { "parallel for simd" } else { "parallel for" };
        (None, line(if choice.lanes_only { "simd" } else { threads }, &clauses))
    }
}
