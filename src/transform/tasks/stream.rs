//! Writes a loop whose threads each carry one item at a time. Without OpenMP, the one thread never waits.

use super::siblings::{Splice, spliced};
use crate::facts::{ItemVariable, LoopFacts, Stream};
use crate::transform::layout::Layout;
use crate::transform::parts::Parts;

pub const TURNS: &str = r#"#ifndef HAVE_TURNS
#define HAVE_TURNS
/* The items of a loop take some of its parts in turn. A long wait, as for input, sleeps. */
extern int turn_yield(void) __asm__("sched_yield");
extern int turn_sleep(unsigned) __asm__("usleep");
static __inline__ void wait_for_turn(const long *turn, long item)
{
    long tries;
    for (tries = 0; __atomic_load_n(turn, __ATOMIC_ACQUIRE) != item; tries++)
        (void)(tries < 4000 ? turn_yield() : turn_sleep(200));
}
static __inline__ long take_turn(const long *turn, long *next)
{
    const long item = __atomic_fetch_add(next, 1, __ATOMIC_RELAXED);
    wait_for_turn(turn, item);
    return item;
}
static __inline__ void pass_turn(long *turn) { __atomic_fetch_add(turn, 1, __ATOMIC_RELEASE); }
#endif
"#;

struct Names {
    item: String,
    next: String,
    source: String,
    sink: String,
    /// Not zero once the loop has ended; then one more than the number of the `return` that ended it.
    end: String,
    label: String,
}

pub fn in_turns(facts: &LoopFacts, stream: &Stream, source: &[u8]) -> Vec<u8> {
    let (mut parts, layout) = (Parts::naming(facts, source), Layout::around(source, &facts.location.bytes));
    let [item, next, turn, sink, end, label] = [
        ("own", "item"),
        ("next", "item"),
        ("source", "turn"),
        ("sink", "turn"),
        ("stream", "end"),
        // A label's scope is its function, which may have another stream.
        ("left", &*format!("line_{}", facts.location.line)),
    ]
    .map(|(about, suffix)| parts.fresh(about, suffix));
    let names = Names { item, next, source: turn, sink, end, label };
    let body = body(stream, &names, &layout, &mut parts, source);
    let Names { item, next, source: turn, sink, end, label } = &names;

    let mut before = Vec::from_iter(stream.init.iter().map(|init| format!("{init};")));
    let test = stream.needs_main_stack.then(|| format!(" if({})", parts.stack_test(&mut before)));
    before.extend([
        format!("long {next} = 0, {turn} = 0, {sink} = 0, {end} = 0;"),
        format!("#pragma omp parallel{}", test.unwrap_or_default()),
        "{".into(),
        format!("\tlong {item} = take_turn(&{turn}, &{next});"),
    ]);
    before.extend(stream.may_throw.then(|| "\ttry {".into()));
    let inside = if stream.may_throw { "\t\t" } else { "\t" };
    let goes_on = stream.condition.as_ref().map_or(format!("!{end}"), |it| format!("!{end} && ({it})"));
    let header = match &stream.step {
        Some(step) => {
            before.extend([format!("{inside}if ({item} > 0 && !{end})"), format!("{inside}\t{step};")]);
            format!("for (; {goes_on}; {step}) ")
        }
        None => format!("while ({goes_on}) "),
    };
    let mut after = Vec::new();
    if stream.may_throw {
        let handler = format!("\t\twait_for_turn(&{sink}, {item});");
        after.extend(["\t} catch (...) {".into(), handler, "\t\tthrow;".into(), "\t}".into()]);
    }
    after.extend((!stream.returns.is_empty()).then(|| format!("{label}:")));
    after.extend([format!("\t{end} += !{end};"), format!("\tpass_turn(&{turn});"), "}".into()]);
    for (jump, number) in stream.returns.iter().zip(2..) {
        let jump = String::from_utf8_lossy(source.get(jump.clone()).unwrap_or_default());
        after.extend([format!("if ({end} == {number})"), format!("\t{jump}")]);
    }
    let lines = |lines: &[String]| lines.iter().map(|it| layout.line(1, it)).collect::<String>();
    let (Layout { newline, indent, level, .. }, depth) = (&layout, 1 + inside.len());
    let first = format!("{{{newline}{}{indent}{}{header}", lines(&before), level.repeat(depth));
    let last = format!("{newline}{}{indent}}}", lines(&after));
    [first.as_bytes(), &layout.indented(&body, depth), last.as_bytes()].concat()
}

fn body(stream: &Stream, names: &Names, layout: &Layout, parts: &mut Parts, source: &[u8]) -> Vec<u8> {
    let Names { item, next, source: turn, sink, end, label } = names;
    let (Layout { newline, indent, level, .. }, mut splices) = (layout, Vec::<Splice>::new());
    let before_a_statement = |lines: Vec<String>| -> Vec<u8> {
        lines.iter().flat_map(|it| format!("{it}{newline}{indent}{level}").into_bytes()).collect()
    };
    let wait = format!("wait_for_turn(&{sink}, {item});");
    for branch in &stream.waits {
        splices.extend([
            (branch.start..branch.start, format!("{{ {wait} ").into()),
            (branch.end..branch.end, " }".into()),
        ]);
    }
    for (jump, number) in stream.returns.iter().zip(2..) {
        splices.push((jump.clone(), format!("{{ {end} = {number}; goto {label}; }}").into()));
    }
    let mut leaving = stream.own.iter().flat_map(|it| own_copy(it, parts)).collect::<Vec<_>>();
    leaving.push(format!("pass_turn(&{turn});"));
    splices.push((stream.work.start..stream.work.start, before_a_statement(leaving)));
    let opening = if stream.sink_may_skip { " do {" } else { "" };
    let rest = source.get(stream.work.end..stream.body.end - 1).unwrap_or_default();
    // A comment that ends the work's line stays there.
    let line = rest.split(|&it| it == b'\n').next().filter(|it| it.trim_ascii_start().starts_with(b"//"));
    let after_work = stream.work.end + line.map_or(0, |it| it.trim_ascii_end().len());
    splices.push((after_work..after_work, format!("{newline}{indent}{level}{wait}{opening}").into()));
    let mut last = Vec::from_iter(stream.sink_may_skip.then(|| "} while (0);".to_owned()));
    last.extend(stream.flushes.then(|| "std::cout.flush();".to_owned()));
    last.extend([format!("pass_turn(&{sink});"), format!("{item} = take_turn(&{turn}, &{next});")]);
    last.extend(stream.step.iter().flat_map(|_| [format!("if ({end})"), "\tbreak;".to_owned()]));
    let kept = (stream.work.end + rest.trim_ascii_end().len()).max(after_work);
    let closing =
        format!("{newline}{}{indent}}}", last.iter().map(|it| layout.line(1, it)).collect::<String>());
    splices.push((kept..stream.body.end, closing.into()));
    spliced(source, &stream.body, &splices)
}

/// Declarations that hide the variable for the rest of the body.
fn own_copy(ItemVariable { name, is_copied, is_array }: &ItemVariable, parts: &mut Parts) -> Vec<String> {
    if !is_copied {
        return vec![format!("__typeof__({name}) {name};")];
    }
    let original = parts.fresh(name, "of_source");
    let mut lines = vec![format!("__typeof__({name}) *{original} = &{name};")];
    match is_array {
        true => lines.extend([
            format!("__typeof__({name}) {name};"),
            format!("__builtin_memcpy({name}, {original}, sizeof {name});"),
        ]),
        false => lines.push(format!("__typeof__({name}) {name} = *{original};")),
    }
    lines
}
