//! Writes what follows a recursive function: a copy that makes tasks, and a function that opens the region.

use super::form::Form;
use super::siblings::{Frame, Splice, at_once, past_a_comment, spliced};
use crate::facts::{Board, Location, LoopFacts, Recursion, TaskLoop};
use crate::ir::Naming;
use crate::transform::c::Printer;
use crate::transform::layout::Layout;
use crate::transform::parts::Parts;
use crate::transform::retouch::helper_for;
use crate::transform::{Choice, Edit, parallelize};
use itertools::Itertools;
use std::path::Path;

/// A loop's branches are not counted. It is taken to have this many.
const BRANCHES_OF_A_LOOP: usize = 8;
/// With spare ones.
const THREADS_FOR_A_CORE: usize = 4;

pub struct Writer<'a> {
    facts: &'a LoopFacts,
    function: &'a Recursion,
    source: &'a [u8],
    layout: Layout,
    names: Parts<'a>,
    in_tasks: String,
    /// How many tasks a call may still make.
    share: String,
    /// What runs below the cut-off: the original, or where there are counters a copy with the thread's own.
    alone: String,
    own_counters: Vec<String>,
}

impl<'a> Writer<'a> {
    /// `source` is that of the function's file.
    pub fn new(facts: &'a LoopFacts, function: &'a Recursion, source: &'a [u8]) -> Self {
        let (mut names, name) = (Parts::naming(facts, source), &function.name);
        Self {
            in_tasks: names.fresh(name, "in_tasks"),
            share: names.fresh("task", "share"),
            alone: if function.counters.is_empty() { name.clone() } else { names.fresh(name, "alone") },
            own_counters: function.counters.iter().map(|it| names.fresh(&it.name, "of_thread")).collect(),
            layout: Layout::around(source, &function.definition.bytes),
            facts,
            function,
            source,
            names,
        }
    }

    pub fn fresh(&mut self, suffix: &str) -> String {
        self.names.fresh(&self.function.name, suffix)
    }

    pub fn declaration(&self, name: &str) -> String {
        format!("extern __typeof__({}) {name};", self.function.name)
    }

    /// The same for every outermost call.
    pub fn copies(&mut self) -> Edit {
        let (function, mut text) = (self.function, Vec::new());
        let counters = function.counters.iter().zip(&self.own_counters);
        let counted =
            counters.clone().flat_map(|(it, own)| it.uses.iter().map(|at| (at.clone(), own.clone().into())));
        let mut splices: Vec<Splice> = counted.collect();
        if !function.counters.is_empty() {
            let own = counters.map(|(it, own)| format!("static __thread __typeof__({}) {own};", it.name));
            text.push(self.lines(own).trim_ascii().to_vec());
            let namings = function.calls.iter().chain([&function.heading.naming]);
            let renamed = namings.map(|it| (it.name.clone(), self.alone.clone().into()));
            let comment = format!("As {}(), but each thread counts for itself.", function.name);
            text.push(self.copy(&comment, &splices.iter().cloned().chain(renamed).collect_vec()));
        }
        for call in &function.calls {
            splices
                .extend(self.with_a_share(call, &format!("{} / {}", self.share, self.branches_around(call))));
        }
        let frame = Frame {
            opening: Vec::new(),
            each: "#pragma omp task default(shared)",
            closing: vec!["#pragma omp taskwait".into()],
            result: "result".into(),
            depth: 0,
        };
        let mut forks = function.loops.iter().map(|it| self.taskloop(it, &splices)).collect_vec();
        for siblings in &function.siblings {
            forks.push((
                siblings.bytes.clone(),
                at_once(siblings, &frame, &splices, &mut self.names, self.source),
            ));
        }
        splices.retain(|(it, _)| !forks.iter().any(|(fork, _)| fork.contains(&it.start)));
        splices.extend(forks);
        splices.extend(self.with_a_share(&function.heading.naming, &format!("int {}", self.share)));
        splices.push((function.body..function.body, self.cut_off()));
        let comment =
            format!("As {}(), but its calls are tasks until its share of them is used up.", function.name);
        text.push(self.copy(&comment, &splices));
        self.after_the_function(&text)
    }

    fn branches_around(&self, call: &Naming) -> usize {
        let mut rows = self.function.siblings.iter().filter(|it| it.bytes.contains(&call.list));
        let is_in_a_loop = self.function.loops.iter().any(|it| it.location.bytes.contains(&call.list));
        rows.next().map_or(if is_in_a_loop { BRANCHES_OF_A_LOOP } else { 2 }, |it| it.branches.len())
    }

    fn with_a_share(&self, naming: &Naming, first: &str) -> [Splice; 2] {
        let list = match naming.empty {
            Some(end) => (naming.list..end, first.into()),
            None => (naming.list - 1..naming.list, format!("({first}, ").into()),
        };
        [(naming.name.clone(), self.in_tasks.clone().into()), list]
    }

    fn cut_off(&self) -> Vec<u8> {
        let tests = Printer::new(self.facts.cpp).conjunction(&self.function.guard);
        let fails = (!tests.is_empty()).then(|| format!(" || !({})", tests.join(" && ")));
        let (test, call) = (
            format!("\tif ({} <= 1{})", self.share, fails.unwrap_or_default()),
            self.call(&self.alone, None),
        );
        let lines = match self.function.has_a_result {
            true => vec![test, format!("\t\treturn {call};")],
            false => vec![format!("{test} {{"), format!("\t\t{call};"), "\t\treturn;".into(), "\t}".into()],
        };
        [self.layout.newline.as_bytes(), self.lines(lines).trim_ascii_end()].concat()
    }

    fn taskloop(&mut self, looped: &TaskLoop, splices: &[Splice]) -> Splice {
        let (location, plan) = (looped.location.clone(), Some(looped.plan.clone()));
        let own = splices.iter().filter(|(it, _)| location.bytes.contains(&it.start)).cloned();
        let copy = looped.board.iter().flat_map(|it| self.copy_of(it, looped)).collect_vec();
        let edits = own
            .chain(copy)
            .map(|(bytes, text)| Edit { file: location.file.clone(), bytes, text })
            .collect_vec();
        let facts = LoopFacts { location, plan, ..self.facts.clone() };
        let edit = parallelize(&facts, &Choice { in_tasks: true, ..Choice::default() }, &edits, self.source);
        (edit.bytes, edit.text)
    }

    /// A block around the loop's body, in which the board's name means a copy.
    fn copy_of(&mut self, Board { name, depth, length }: &Board, looped: &TaskLoop) -> [Splice; 2] {
        let (body, copy) = (&looped.plan.header.body, self.names.fresh(name, "copy"));
        let (layout, c) = (Layout::around(self.source, &looped.location.bytes), Printer::new(self.facts.cpp));
        let lines = [
            format!("__typeof__(*{name}) {copy}[{}];", c.print(length)),
            format!("__builtin_memcpy({copy}, {name}, {} * sizeof *{name});", c.cast("unsigned long", depth)),
            format!("__typeof__({name}) {name} = {copy};"),
        ];
        let lines: String = lines.iter().map(|it| layout.line(1, it)).collect();
        let Layout { newline, indent, level, .. } = &layout;
        if self.source.get(body.start) == Some(&b'{') {
            let first = format!("{{{newline}{}", lines.trim_end());
            return [(body.start..body.start + 1, first.into()), (body.end..body.end, Vec::new())];
        }
        let header_end = self.source.get(..body.start).unwrap_or_default().trim_ascii_end();
        let start = if header_end.ends_with(b")") && !ends_in_a_comment(header_end) {
            header_end.len()
        } else {
            body.start
        };
        let first = format!(" {{{newline}{lines}{indent}{level}");
        [(start..body.start, first.into()), (body.end..body.end, format!("{newline}{indent}}}").into())]
    }

    pub fn without_inlining(&self) -> Edit {
        let Location { file, bytes, .. } = &self.function.definition;
        Edit {
            file: file.clone(),
            bytes: bytes.start..bytes.start,
            text: "__attribute__((noinline)) ".into(),
        }
    }

    /// The clause. A user who has asked for fewer threads than cores gets no more.
    fn spare_threads(&mut self, declarations: &mut Vec<String>) -> String {
        let [threads, cores] = ["allowed_thread", "usable_core"].map(|it| self.names.fresh(it, "count"));
        declarations.extend([
            "/* A thread that waits for a task may take no other, so there are spare ones if all cores may be used. */".into(),
            format!("extern int {threads}(void) __asm__(\"omp_get_max_threads\");"),
            format!("extern int {cores}(void) __asm__(\"omp_get_num_procs\");"),
        ]);
        format!(" num_threads({threads}() * ({threads}() == {cores}() ? {THREADS_FOR_A_CORE} : 1))")
    }

    pub fn region(&mut self, name: &str, form @ Form { tasks, .. }: Form) -> Vec<Edit> {
        let (function, result) = (self.function, self.fresh("value"));
        let (share, mut lines) = (self.share.clone(), Vec::new());
        if function.has_a_result {
            let ty = function.heading.result.as_ref().map(|it| it.to_string());
            lines.push(format!(
                "{} {result};",
                ty.unwrap_or_else(|| format!("__typeof__({})", self.call(&function.name, None)))
            ));
        }
        let test = self.names.stack_test(&mut lines);
        let count = if form.has_spare_threads { self.spare_threads(&mut lines) } else { String::new() };
        // In a template, GCC 12 drops the symbol that a declaration names.
        let declared = lines.extract_if(.., |it| self.facts.cpp && it.starts_with("extern ")).collect_vec();
        let outside = declared
            .iter()
            .map(|it| helper_for(&function.definition.file, &format!("{it}\n"), self.source))
            .collect_vec();
        let keeps = if function.has_a_result { format!("{result} = ") } else { String::new() };
        lines.extend([
            format!("int {share} = 0;"),
            format!("#pragma omp parallel if({test}){count}"),
            "{".into(),
            "\t#pragma omp atomic".into(),
            format!("\t{share} += {tasks};"),
            "\t#pragma omp barrier".into(),
            "\t#pragma omp single".into(),
            format!("\t{keeps}{};", self.call(&self.in_tasks, Some(&share))),
        ]);
        for (counter, own) in function.counters.iter().zip(&self.own_counters) {
            lines.extend([
                "\t#pragma omp atomic".into(),
                format!("\t{} += {own};", counter.name),
                format!("\t{own} = 0;"),
            ]);
        }
        lines.push("}".into());
        lines.extend(function.has_a_result.then(|| format!("return {result};")));
        let body = self.lines(lines.iter().map(|it| format!("\t{it}")));
        let body = [self.layout.newline.as_bytes(), &body, self.layout.indent.as_bytes(), b"}"].concat();
        let splices = [
            (function.heading.naming.name.clone(), name.into()),
            (function.body..function.definition.bytes.end, body),
        ];
        let comment = format!("As {}(), on all threads, with about {tasks} tasks for each.", function.name);
        let mut text = self.copy(&comment, &splices);
        if function.is_declared_elsewhere {
            let own = spliced(self.source, &function.definition.bytes, &splices);
            let start = function.heading.naming.name.start - function.definition.bytes.start;
            let is_storage = |word: &&[u8]| matches!(word.trim_ascii(), b"static" | b"inline");
            let ty = own[..start]
                .split_inclusive(u8::is_ascii_whitespace)
                .filter(|it| !is_storage(it))
                .collect_vec()
                .concat();
            text =
                [&self.lines([format!("/* {comment} */"), self.declaration(name)])[..], &ty, &own[start..]]
                    .concat();
        }
        outside.into_iter().chain([self.after_the_function(&[text])]).collect()
    }

    fn call(&self, name: &str, first: Option<&String>) -> String {
        format!("{name}({})", first.into_iter().chain(&self.function.parameters).format(", "))
    }

    fn lines(&self, lines: impl IntoIterator<Item = String>) -> Vec<u8> {
        lines.into_iter().flat_map(|it| self.layout.line(0, &it).into_bytes()).collect()
    }

    fn copy(&self, comment: &str, splices: &[Splice]) -> Vec<u8> {
        let Recursion { heading, is_a_method, definition, .. } = self.function;
        let storage = if heading.is_static || *is_a_method { "" } else { "static " };
        let gap = format!("{}{}", self.layout.newline, self.layout.indent);
        let template =
            heading.template.iter().flat_map(|it| [&spliced(self.source, it, &[]), gap.as_bytes()].concat());
        let (comment, own) =
            (format!("/* {comment} */{gap}"), spliced(self.source, &definition.bytes, splices));
        comment.bytes().chain(template).chain(storage.bytes()).chain(own).collect()
    }

    /// The declarations of the copy and of `entry`, for a method that is defined outside its class.
    pub fn members<'s>(&self, entry: &str, source_of: &dyn Fn(&Path) -> &'s [u8]) -> Vec<Edit> {
        let Some((Location { file, bytes, .. }, naming)) = &self.function.in_class else { return Vec::new() };
        let source = source_of(file);
        let Layout { newline, indent, .. } = Layout::around(source, bytes);
        let end = past_a_comment(source, bytes.end + 1);
        let declare = |splices: &[Splice]| {
            let text =
                [newline.as_bytes(), indent.as_bytes(), &spliced(source, bytes, splices), b";"].concat();
            Edit { file: file.clone(), bytes: end..end, text }
        };
        let with_a_share = self.with_a_share(naming, &format!("int {}", self.share));
        vec![declare(&with_a_share), declare(&[(naming.name.clone(), entry.into())])]
    }

    fn after_the_function(&self, definitions: &[Vec<u8>]) -> Edit {
        let (Layout { newline, indent, .. }, place) = (&self.layout, &self.function.definition);
        let gap = format!("{newline}{newline}{indent}");
        let text =
            definitions.iter().flat_map(|it| [gap.as_bytes(), it.trim_ascii_start()].concat()).collect();
        Edit { file: place.file.clone(), bytes: place.bytes.end..place.bytes.end, text }
    }
}

fn ends_in_a_comment(text: &[u8]) -> bool {
    text.rsplit(|&it| it == b'\n').next().is_some_and(|line| line.windows(2).any(|it| it == b"//"))
}
