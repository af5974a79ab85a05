//! Writes a loop whose threads each carry one item at a time. Without OpenMP, the one thread never waits.

use super::siblings::{Splice, past_a_comment, spliced};
use crate::facts::{ItemVariable, LoopFacts, ParkedVariable, Stream};
use crate::transform::layout::Layout;
use crate::transform::parts::{Lines, Parts};
use itertools::Itertools;

pub const TURNS: &str = r#"#ifndef HAVE_TURNS
#define HAVE_TURNS
/* The items of a loop take some of its parts in turn. A long wait, as for input, sleeps. */
extern int turn_yield(void) __asm__("sched_yield");
extern int turn_sleep(unsigned) __asm__("usleep");
static __inline__ void wait_for_turn(const long *turn, long item)
{
    long tries;
    for (tries = 0; __atomic_load_n(turn, __ATOMIC_ACQUIRE) < item; tries++)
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

pub const WINDOW: &str = r#"#ifndef HAVE_WINDOW
#define HAVE_WINDOW
/* Finished items wait here for their turn. One thread brings an item and one passes it the turn; the later goes on with it. */
struct item_window { int visits[128]; void *items[128]; };
static __inline__ void park_item(struct item_window *window, const long *turn, long item, void *copy)
{
    wait_for_turn(turn, item - 127);
    window->items[item % 128] = copy;
}
static __inline__ void *item_if_due(struct item_window *window, long item)
{
    return __atomic_fetch_xor(&window->visits[item % 128], 1, __ATOMIC_ACQ_REL) ? window->items[item % 128] : 0;
}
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
    window: String,
}

/// With `parked`, a thread leaves those variables of a finished item in a window, and takes the next item.
pub fn in_turns(
    facts: &LoopFacts,
    stream: &Stream,
    parked: Option<&[ParkedVariable]>,
    source: &[u8],
) -> Vec<u8> {
    let (mut parts, layout) = (Parts::naming(facts, source), Layout::around(source, &facts.location.bytes));
    let [item, next, turn, sink, end, window, label] = [
        ("own", "item"),
        ("next", "item"),
        ("source", "turn"),
        ("sink", "turn"),
        ("stream", "end"),
        ("sink", "window"),
        // A label's scope is its function, which may have another stream.
        ("left", &*format!("line_{}", facts.location.line)),
    ]
    .map(|(about, suffix)| parts.fresh(about, suffix));
    let names = Names { item, next, source: turn, sink, end, label, window };
    let body = body(stream, parked, &names, &layout, &mut parts);
    let Names { item, next, source: turn, sink, end, label, window } = &names;

    let mut before = Vec::from_iter(stream.init.iter().map(|init| format!("{init};")));
    let test = stream.needs_main_stack.then(|| format!(" if({})", parts.stack_test(&mut before)));
    before.extend(parked.map(|_| format!("struct item_window {window} = {{{{1}}, {{0}}}};")));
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

fn body(
    stream: &Stream,
    parked: Option<&[ParkedVariable]>,
    names: &Names,
    layout: &Layout,
    parts: &mut Parts,
) -> Vec<u8> {
    let (Names { item, next, source: turn, sink, end, label, .. }, source) = (names, parts.source);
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
    let rest = source.get(stream.work.end..stream.body.end - 1).unwrap_or_default();
    let after_work = past_a_comment(source, stream.work.end);
    let kept = (stream.work.end + rest.trim_ascii_end().len()).max(after_work);

    let (mut first, release) = parked.map_or((vec![wait], None), |it| through_the_window(it, names, parts));
    let (depth, inside) = if parked.is_some() { (1, "\t") } else { (0, "") };
    first.extend(stream.sink_may_skip.then(|| format!("{inside}do {{")));
    let mut last = Vec::from_iter(stream.sink_may_skip.then(|| format!("{inside}}} while (0);")));
    last.extend(stream.flushes.then(|| format!("{inside}std::cout.flush();")));
    last.extend(release.into_iter().chain([format!("{inside}pass_turn(&{sink});")]));
    last.extend(parked.map(|_| "}".to_owned()));
    last.push(format!("{item} = take_turn(&{turn}, &{next});"));
    last.extend(stream.step.iter().flat_map(|_| [format!("if ({end})"), "\tbreak;".to_owned()]));
    let [first, last] = [first, last].map(|all| all.iter().map(|it| layout.line(1, it)).collect::<String>());
    let own = layout.indented(source.get(after_work..kept).unwrap_or_default(), depth);
    let (first, last) = (format!("{newline}{}", first.trim_end()), format!("{newline}{last}{indent}}}"));
    splices.push((after_work..stream.body.end, [first.as_bytes(), &own, last.as_bytes()].concat()));
    spliced(source, &stream.body, &splices)
}

/// Parks the item, and opens a loop over the items that are due. Also gives the line that frees one.
fn through_the_window(
    parked: &[ParkedVariable],
    names: &Names,
    parts: &mut Parts,
) -> (Lines, Option<String>) {
    let (Names { item, sink, window, .. }, is_cpp) = (names, parts.c.cpp);
    let [record, own, due] = ["finished", "parked", "due"].map(|it| parts.fresh(it, "item"));
    let members = parked.iter().map(|it| (it, parts.fresh(&it.name, "of_item"))).collect_vec();
    let mut lines = vec![format!("struct {record} {{")];
    lines.extend(members.iter().map(|(it, member)| format!("\t__typeof__({}) {member};", it.name)));
    let zeroes = if is_cpp { "{}" } else { "{0}" };
    let values = parked.iter().map(|it| if it.is_array { zeroes } else { &it.name }).join(", ");
    lines.push(format!("}} {own} = {{{values}}}, *{due};"));
    for (ParkedVariable { name, .. }, member) in members.iter().filter(|(it, _)| it.is_array) {
        lines.push(format!("__builtin_memcpy({own}.{member}, {name}, sizeof {name});"));
    }
    let (mut copy, mut found) = (format!("new {record}({own})"), format!("item_if_due(&{window}, {item})"));
    if is_cpp {
        found = format!("static_cast<{record} *>({found})");
    } else {
        lines.extend([
            format!("if (!({due} = __builtin_malloc(sizeof {own})))"),
            "\t__builtin_abort();".into(),
        ]);
        copy = format!("__builtin_memcpy({due}, &{own}, sizeof {own})");
    }
    lines.push(format!("park_item(&{window}, &{sink}, {item}, {copy});"));
    lines.push(format!("for (; ({due} = {found}); {item}++) {{"));
    for (ParkedVariable { name, is_array }, member) in &members {
        let declaration = format!("\t__typeof__({name}) {}{name}", if is_cpp { "&" } else { "" });
        lines.extend(match *is_array && !is_cpp {
            true => vec![
                format!("{declaration};"),
                format!("\t__builtin_memcpy({name}, {due}->{member}, sizeof {name});"),
            ],
            false => vec![format!("{declaration} = {due}->{member};")],
        });
    }
    (lines, Some(if is_cpp { format!("\tdelete {due};") } else { format!("\t__builtin_free({due});") }))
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
