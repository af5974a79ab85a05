//! The analysis on labelled fixtures. A loop's line ends in `// expect: LABEL`:
//!
//! | label | meaning |
//! |---|---|
//! | `parallel` | proven with no run-time test |
//! | `guarded` | proven, with a test or an inspection |
//! | `safe` | `parallel` or `guarded` |
//! | `swept` | it can run as a wavefront |
//! | `unedited` | the same, but no edit can be written |
//! | `missed` | safe, but not proven |
//! | `depends` | anything but `parallel` |
//! | `serial` | two iterations surely depend on their order |
//! | `unknown` | neither that nor a proof |
//! | `reduction NAMES` | exactly these reductions |
//! | `rewritten NAMES` | the same, and the loop gets a proven plan |
//! | `unwritable NAMES` | the same, and the loop gets no plan |
//! | `none` | no reduction |

mod audit;
mod certainty;
mod configurations;
mod generated;
mod graph;
mod library;
mod precision;
mod programs;
mod reports;
mod streams;
mod thread_state;

use super::{Options, analyze};
use crate::facts::{Analysis, LoopFacts, Verdict};
use crate::frontend::parse_snippets_with;
use itertools::Itertools;
use std::fs;
use std::path::Path;

pub const EIGEN: &str = "-isystem/usr/include/eigen3";

pub fn analysed(files: &[(&str, &str)], options: &Options) -> Analysis {
    analyze(&parse_snippets_with(files, &[EIGEN]), options)
}

/// The verdict on the first loop of the last line, and the code of its first reason.
fn judged(name: &str, source: &str) -> String {
    let analysis = analysed(&[(name, source)], &Options::default());
    let facts = analysis.loops.iter().find(|it| it.location.line as usize == source.lines().count()).unwrap();
    let code = facts.reasons().first().map_or("", |it| it.code);
    format!("{:?} {code}", facts.verdict()).trim().to_lowercase()
}

/// Each row has the body of a function that follows the head, and what `judged` must say.
fn assert_judged(name: &str, head: &str, rows: &[(&str, &str)]) {
    let wrong = rows.iter().filter_map(|(body, expected)| {
        let got = judged(name, &format!("{head} {{\n{body} }}"));
        (got != *expected).then(|| format!("{body}\n  expected {expected}, got {got}"))
    });
    let wrong = wrong.collect_vec();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each file of a folder in `testdata`, by name. `PRAGMATIST_FIXTURE` keeps those that start with it.
pub fn fixtures(folder: &str) -> Vec<(String, String)> {
    let paths = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(folder)).unwrap();
    let read = |path: std::path::PathBuf| {
        (path.file_name().unwrap().to_str().unwrap().to_owned(), fs::read_to_string(&path).unwrap())
    };
    let only = std::env::var("PRAGMATIST_FIXTURE").unwrap_or_default();
    paths
        .map(|entry| read(entry.unwrap().path()))
        .filter(|(name, _)| name.starts_with(&only))
        .sorted()
        .collect()
}

fn meets(facts: &LoopFacts, label: &str) -> bool {
    let words: Vec<&str> = label.split_whitespace().collect();
    let found = facts.reductions.iter().map(|reduction| reduction.variable.as_str()).sorted().collect_vec();
    let lists = |names: &str| names.split(',').sorted().collect_vec() == found;
    let planned = facts.is_proven();
    match words[0] {
        "parallel" => facts.verdict() == Verdict::Parallel && planned,
        "guarded" => facts.verdict() == Verdict::Guarded && planned,
        "safe" => planned,
        "tasks" | "streamed" => facts.has_proven_tasks(),
        "untasked" => !facts.has_proven_tasks() && !facts.is_proven(),
        "swept" => facts.proven_plan().is_some_and(|it| it.wavefront.is_some()),
        "unlisted" => false,
        "unedited" => facts.plan.is_none() && facts.verdict() <= Verdict::Guarded,
        "missed" => !planned,
        "depends" => facts.verdict() != Verdict::Parallel,
        "serial" => facts.verdict() == Verdict::Serial,
        "unknown" => facts.verdict() == Verdict::Unknown,
        "reduction" => lists(words[1]),
        "rewritten" => lists(words[1]) && planned,
        "unwritable" => lists(words[1]) && facts.plan.is_none(),
        "none" => found.is_empty(),
        other => panic!("no such label: {other}"),
    }
}

fn check(folder: &str, standard: &str) {
    let (mut wrong, mut checked) = (Vec::new(), 0);
    for (name, text) in fixtures(folder) {
        let program = parse_snippets_with(&[(&name, &text)], &[EIGEN, standard]);
        let (analysis, reads) = (analyze(&program, &Options::default()), &program.units[0].reads);
        let skipped = &reads.iter().find(|(file, _)| program[*file].path.ends_with(&name)).unwrap().1;
        let line_of = |byte: u32| text[..byte as usize].matches('\n').count() as u32 + 1;
        for (line, label) in
            text.lines().zip(1..).filter_map(|(text, line)| Some((line, text.split_once("// expect: ")?.1)))
        {
            if skipped.iter().any(|it| (line_of(it.start)..line_of(it.end)).contains(&line)) {
                continue;
            }
            let facts = analysis.loops.iter().find(|facts| facts.location.line == line);
            let Some(facts) = facts else {
                wrong
                    .extend((!label.starts_with("unlisted")).then(|| format!("{name}:{line} is not listed")));
                continue;
            };
            let reasons = facts.reasons().iter().map(|reason| &reason.message).join("; ");
            let reductions = facts.reductions.iter().map(|reduction| &reduction.variable).join(",");
            wrong.extend((!meets(facts, label)).then(|| {
                format!("{name}:{line}: {label}: got {:?} [{reductions}] {reasons}", facts.verdict())
            }));
            checked += 1;
        }
    }
    assert!(checked > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn verdicts_match_their_labels() {
    check("loops", "-std=gnu++20");
}

#[test]
fn calls_match_their_labels() {
    check("calls", "-std=gnu++20");
}

#[test]
fn reductions_match_their_labels() {
    check("reductions", "-std=gnu++20");
}

#[test]
fn everyday_cpp_matches_its_labels_under_each_standard() {
    ["-std=c++11", "-std=c++17", "-std=c++20"].into_iter().for_each(|standard| check("everyday", standard));
}
