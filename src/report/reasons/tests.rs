//! Follows each piece of advice on its example.

use super::*;
use crate::analysis::Options;
use crate::analysis::tests::analysed;
use crate::facts::{Advice, LoopFacts};
use crate::transform::tests::outputs;
use itertools::Itertools;
use rayon::prelude::*;
use regex::Regex;

const HEAD: &str = "#include <algorithm>\n#include <cassert>\n#include <cerrno>\n#include <cfenv>\n#include <cmath>
#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n#include <ctime>\n#include <stdexcept>\n#include <vector>
enum { N = 100 };\ndouble a[N], b[N];
static double work(double x) { for (int k = 0; k < 20; k++) x = sqrt(x * x + k); return x; }\n";
/// The analysis does not see this, as it would not see a library.
const VENDOR: &str = "double vendor_curve(double x) { return x * x; }
double vendor_sum(const double *from, int count) { return count ? from[0] + vendor_sum(from + 1, count - 1) : 0; }
void vendor_store(double *to, double x) { *to = x; }\n";
const MAIN: &str = "int main() { for (int i = 0; i < N; i++) a[i] = i; example(); }\n";

struct Example {
    code: &'static str,
    advice: String,
    /// Before and after.
    sources: [String; 2],
}

fn examples() -> Vec<Example> {
    let block = Regex::new(r"(?s)> ([^\n]*)\n\n```diff\n(.*?)```").unwrap();
    let source = |diff: &str, other: char| {
        let text = diff.lines().filter(|it| !it.starts_with(other)).map(|it| &it[1..]).join("\n");
        let text =
            if text.contains("void example") { text } else { format!("void example() {{\n{text}\n}}") };
        format!("{HEAD}{text}\n")
    };
    let of_section = |(code, text)| {
        let example = |it: regex::Captures| Example {
            code,
            advice: it[1].to_owned(),
            sources: ['+', '-'].map(|other| source(&it[2], other)),
        };
        block.captures_iter(text).map(example).collect_vec()
    };
    sections().flat_map(of_section).collect()
}

fn marked_loop(source: &str) -> LoopFacts {
    let line = source.lines().position(|it| it.ends_with("// here")).unwrap() as u32 + 1;
    let words =
        source.lines().filter_map(|it| it.strip_prefix("// pragmatist ")).flat_map(|it| it.split(' '));
    let pure = words.clone().skip_while(|&it| it != "--pure").skip(1).map(String::from).collect();
    let vendor = { words }.contains(&"vendor.cpp").then_some(("vendor.cpp", VENDOR));
    let files = [("a.cpp", source)].into_iter().chain(vendor).collect_vec();
    let loops = analysed(&files, &Options { pure, ..Options::default() }).loops;
    loops.into_iter().find(|it| it.location.line == line).unwrap()
}

fn fault(Example { code, advice, sources }: &Example) -> Option<String> {
    let [before, after] = sources.each_ref().map(|it| marked_loop(it));
    let reason = before.reasons().into_iter().next();
    let help = reason.as_ref().and_then(|it| it.help.clone()).unwrap_or_default();
    let (told, line) = help.split_once(", so that ").unwrap_or((&help, ""));
    let edits_a_declaration = [Advice::Restrict, Advice::DeclareConst].iter().any(|it| it.text() == advice);
    let names_the_new_line = |(at, text)| line == format!("a.cpp:{} reads `{text}`", at + 1);
    if edits_a_declaration != sources[1].lines().enumerate().any(names_the_new_line) {
        return Some(format!("{code}, {advice}: it says {line}"));
    }
    if before.is_proven() || reason.as_ref().map(|it| it.code) != Some(code) || told != advice {
        return Some(format!("{code}, {advice}: at first {:?}", reason.map(|it| (it.code, it.message))));
    }
    let is_tried = after.vouched && after.plan.is_some() && after.uncheckable.is_none();
    if !(after.is_proven() || is_tried) {
        return Some(format!("{code}, {advice}: then {:?}", after.reasons().first().map(|it| &it.message)));
    }
    let printed = |it: &String| {
        outputs(
            tempfile::tempdir().unwrap().path(),
            "a.cpp",
            format!("{it}{VENDOR}{MAIN}").as_bytes(),
            "gcc",
            &[],
        )
    };
    (printed(&sources[0]) != printed(&sources[1])).then(|| format!("{code}, {advice}: another output"))
}

#[test]
fn advice_frees_its_example_and_keeps_the_output() {
    let examples = examples();
    for advice in Advice::ALL {
        assert!(examples.iter().any(|it| it.advice == advice.text()), "{advice:?} has no example");
    }
    let pool = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build().unwrap();
    let faults: Vec<String> = pool.install(|| examples.par_iter().filter_map(fault).collect());
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn advice_is_not_given_where_it_would_not_help() {
    for (body, advice) in [
        ("gettimeofday(&now, 0);", Some(Advice::TimeOutside)),
        ("b[i] = engine();", Some(Advice::DrawFirst)),
        ("b[i] = getline(&line, &room, stdin);", None),
        ("b[i] = system(\"true\");", None),
        ("b[i] = table.at(i);", Some(Advice::Noexcept)),
        // `__restrict` on a member would settle nothing.
        ("pair->to[i] = pair->from[i * i % 7 + int(a[i])];", Some(Advice::Vouch)),
        ("for (int k = 0; k < 3; k++) if (a[i] > k) b[filled++] = b[0] + k;", None),
    ] {
        let source = format!(
            "{HEAD}#include <map>\n#include <random>\n#include <sys/time.h>\n
            struct Pair {{ double *to, *from; }};
            void f(std::map<int, double> &table, Pair *pair) {{ int filled = 0; timeval now; std::mt19937 engine; char *line = 0; size_t room = 0;
            for (int i = 0; i < N; i++) {{ {body} }} // here\n}}"
        );
        let help = marked_loop(&source).reasons().remove(0).help;
        let is_harmless = |it: &String| it == Advice::PrintApart.text();
        assert_eq!(help.filter(|it| !is_harmless(it)).as_deref(), advice.map(Advice::text), "{body}");
    }
}

#[test]
fn a_reason_names_each_call_that_causes_it() {
    let source = format!(
        "{HEAD}void f() {{\nfor (int i = 0; i < N; i++) {{ // here\na[i] = rand();\nb[i] = rand(); }} }}"
    );
    assert_eq!(marked_loop(&source).reasons()[0].labels.iter().map(|it| it.0.line).unique().count(), 2);
}

#[test]
fn what_an_unknown_call_may_write_is_no_reason_of_its_own() {
    let codes = |statement: &str| {
        let source = format!(
            "{HEAD}double mix(const double *);\nvoid f() {{ double parts[2] = {{1, 2}};\nfor (int i = 0; i < N; i++) {{ // here\n{statement} }} }}"
        );
        marked_loop(&source).reasons().iter().map(|it| it.code).collect_vec()
    };
    assert_eq!(codes("b[i] = mix(parts);"), ["unknown-call"]);
    assert_eq!(codes("b[int(a[i])] = mix(0);"), ["unknown-call", "unknown-subscript"]);
}

#[test]
fn a_function_with_two_definitions_is_not_said_to_lack_its_source() {
    let user = "int f(int); int a[99];\nvoid g(void) { for (int i = 0; i < 99; i++) a[i] = f(i); }";
    let files =
        [("a.c", user), ("b.c", "int f(int i) { return i; }"), ("c.c", "int f(int i) { return -i; }")];
    let reason = analysed(&files, &Options::default()).loops[0].reasons().remove(0);
    assert!(reason.message.contains("built in several ways") && reason.help.is_none(), "{reason:?}");
}

#[test]
fn every_code_has_a_section() {
    let code =
        Regex::new(r#"(?:code: |\(\s*)"([a-z]+(?:-[a-z]+)*)",\s*(?:message|format!|why|"|\(\*)"#).unwrap();
    let found =
        code.captures_iter(include_str!("../../facts/obstacle.rs")).map(|it| it[1].to_owned()).collect_vec();
    assert!(found.len() > 30, "{found:?}");
    assert_eq!(found.iter().filter(|it| section(it).is_none()).collect_vec(), [""; 0]);
    assert!(
        explanation("io").is_some_and(|it| it.contains("To free such a loop, store") && !it.contains("```"))
    );
}
