//! What library calls do out of sight. Each case is a program with a hole, filled in a safe and an unsafe way.

mod copies;
mod exceptions;
mod hooks;
mod identity;
mod memory;
mod objects;
mod vendors;

use super::{Options, analysed};
use crate::facts::{LoopFacts, Verdict};
use itertools::Itertools;

/// The last loop of the last file.
fn last_loop(files: &[(&str, &str)]) -> LoopFacts {
    let name = files.last().unwrap().0;
    let loops = analysed(files, &Options::default()).loops;
    loops.into_iter().rfind(|it| it.location.file.ends_with(name)).unwrap()
}

fn reasons(facts: &LoopFacts) -> String {
    facts.reasons().iter().map(|reason| &reason.message).join("; ")
}

/// With `@` as `safe` the last loop needs no guard. As each of `spoilers` it is refused or tested, and says why.
#[track_caller]
fn assert_twins_in(files: &[(&str, &str)], safe: &[&str], spoilers: &[(&str, &str)]) {
    let judge = |part: &str| {
        let texts = files.iter().map(|(_, text)| text.replace('@', part)).collect_vec();
        let facts = last_loop(
            &files.iter().zip(&texts).map(|((name, _), text)| (*name, text.as_str())).collect_vec(),
        );
        (facts.is_proven() && facts.run_time_tests.iter().all(|it| it.code == "rewrite"), reasons(&facts))
    };
    let mut wrong = Vec::new();
    for part in safe {
        let (accepted, why) = judge(part);
        wrong.extend((!accepted).then(|| format!("`{part}` is refused: {why}")));
    }
    for (part, expected) in spoilers {
        let (accepted, why) = judge(part);
        wrong.extend(
            (accepted || !why.contains(expected)).then(|| format!("`{part}`: accepted is {accepted}: {why}")),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// `headers` are the names of those to include. A `.h` among them makes it C.
#[track_caller]
fn assert_twins(headers: &str, program: &str, safe: &[&str], spoilers: &[(&str, &str)]) {
    let includes: String = headers.split_whitespace().map(|name| format!("#include <{name}>\n")).collect();
    let name = if headers.contains(".h") { "a.c" } else { "a.cpp" };
    assert_twins_in(&[(name, &(includes + program))], safe, spoilers);
}
