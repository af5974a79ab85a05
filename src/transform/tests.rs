//! Patches every fixture in several ways, and compares the result with the original under both compilers.

use super::tasks::{self, Form};
use super::{Choice, Schedule, Threshold, admits_inner_edits, decisions, edits_in_callees, parallelize};
use crate::analysis::Options;
use crate::analysis::tests::{EIGEN, analysed, fixtures};
use crate::facts::{GUARD_MARK, LoopFacts};
use itertools::Itertools;
use rayon::prelude::*;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Variant 0 takes the defaults on the outermost loops, with `simd` inside; later ones other options, and
/// inner loops first.
pub fn patched(name: &str, text: &str, variant: usize) -> Vec<u8> {
    patched_under(&Options::default(), name, text, variant)
}

fn patched_under(options: &Options, name: &str, text: &str, variant: usize) -> Vec<u8> {
    let analysis = analysed(&[(name, text)], options);
    let is_streamed =
        |it: &LoopFacts| text.lines().nth(it.location.line as usize - 1).unwrap().contains("streamed");
    let has_calls = text.contains("// expect: tasks");
    let proven = analysis
        .loops
        .iter()
        .filter(|it| if has_calls || is_streamed(it) { it.has_proven_tasks() } else { it.is_proven() });
    let mut chosen: Vec<&LoopFacts> = Vec::new();
    for facts in
        proven.sorted_by_key(|facts| facts.encloses.len() as isize * if variant == 2 { 1 } else { -1 })
    {
        if !chosen
            .iter()
            .any(|other| other.encloses.contains(&facts.id) || facts.encloses.contains(&other.id))
        {
            chosen.push(facts);
        }
    }
    let (mut bytes, mut edits) = (text.as_bytes().to_vec(), Vec::new());
    for facts in chosen {
        let forms = facts.tasks.iter().flat_map(Form::decisions);
        let form = forms.map(|options| variant.min(options.len() - 1)).collect_vec();
        if let Some(written) = tasks::write(facts, &form, &|_| text.as_bytes()) {
            edits.extend([written.edit].into_iter().chain(written.elsewhere));
            continue;
        }
        let settings =
            decisions(facts).into_iter().map(|options| options[variant.min(options.len() - 1)].1.clone());
        let threshold = [None, Some((2, false)), Some((9, true)), None][variant];
        let threshold = threshold.map(|(least, keeps_the_original)| Threshold { least, keeps_the_original });
        let choice =
            settings.fold(Choice { threshold, ..Choice::default() }, |choice, setting| choice.with(&setting));
        let has_lanes = |inner: &&LoopFacts| {
            variant == 0
                && inner.location.bytes.start > facts.location.bytes.start
                && inner.location.bytes.end <= facts.location.bytes.end
                && inner.plan.as_ref().is_some_and(|plan| plan.simd)
                && admits_inner_edits(facts, &choice)
        };
        let lanes_only = Choice { lanes_only: true, ..Choice::default() };
        let lanes = analysis.loops.iter().filter(has_lanes);
        let lanes = lanes.map(|inner| parallelize(inner, &lanes_only, &[], text.as_bytes())).collect_vec();
        edits.push(parallelize(facts, &choice, &lanes, text.as_bytes()));
        edits.extend(edits_in_callees(facts, &choice, &|_| text.as_bytes()));
    }
    for edit in edits.into_iter().unique().sorted_by_key(|edit| (edit.bytes.start, edit.bytes.end)).rev() {
        bytes.splice(edit.bytes, edit.text);
    }
    bytes
}

pub fn outputs(folder: &Path, name: &str, text: &[u8], compiler: &str, flags: &[&str]) -> Vec<String> {
    fs::write(folder.join(name), text).unwrap();
    let compiler = if name.ends_with(".cpp") {
        compiler.replace("gcc", "g++").replace("clang", "clang++")
    } else {
        compiler.to_owned()
    };
    let built = Command::new(&compiler)
        .current_dir(folder)
        .args(["-O1", "-w", name, EIGEN, "-lm", "-o", "program"])
        .args(flags)
        .output()
        .unwrap();
    assert!(built.status.success(), "{compiler} {name}: {}", String::from_utf8_lossy(&built.stderr));
    let run = |threads: &str| {
        let settings = [
            ("OMP_NUM_THREADS", threads),
            ("OMP_WAIT_POLICY", "passive"),
            ("TSAN_OPTIONS", "ignore_noninstrumented_modules=1"),
        ];
        let archer = flags
            .contains(&"-fsanitize=thread")
            .then_some(("OMP_TOOL_LIBRARIES", "/usr/lib/llvm-19/lib/libarcher.so"));
        let ran = Command::new(folder.join("program")).envs(settings).envs(archer).output().unwrap();
        let said = String::from_utf8_lossy(&ran.stderr);
        let is_sound =
            ran.status.success() || ran.status.code() == Some(66) && blames_only_the_runtime(&said);
        assert!(is_sound, "{compiler} {name} {flags:?}: {said}");
        String::from_utf8(ran.stdout).unwrap()
    };
    ["3", "7"].map(run).into()
}

/// libomp reuses a finished task's record from a pool of its own, out of ThreadSanitizer's sight.
fn blames_only_the_runtime(reports: &str) -> bool {
    let pool = regex::Regex::new(r"Location is heap block.*\n.*#0 malloc.*\n.*#1 .*libomp\.so").unwrap();
    let in_the_pool = pool.find_iter(reports).count();
    in_the_pool > 0 && in_the_pool == reports.matches("SUMMARY: ThreadSanitizer").count()
}

pub fn assert_same(expected: &str, got: &str, context: &str) {
    let agree = |(a, b): (&str, &str)| {
        a == b
            || a.parse::<f64>()
                .ok()
                .zip(b.parse::<f64>().ok())
                .is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * a.abs())
    };
    let same = expected.split_whitespace().count() == got.split_whitespace().count()
        && expected.split_whitespace().zip(got.split_whitespace()).all(agree);
    assert!(same, "{context}:\n{}", similar::TextDiff::from_lines(expected, got).unified_diff());
}

/// Each with its variant.
const BUILDS: [(usize, &str, &[&str]); 7] = [
    (0, "gcc", &["-fopenmp"]),
    (0, "clang-19", &["-fopenmp", "-fsanitize=thread"]),
    (0, "gcc", &[]),
    (1, "gcc", &["-fopenmp"]),
    (1, "clang-19", &["-fopenmp", "-fsanitize=thread"]),
    (2, "clang-19", &["-fopenmp"]),
    (2, "gcc", &[]),
];

fn behaves_as_before(folder: &str, builds: &[(usize, &str, &[&str])]) {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build().unwrap();
    let check = |(name, text): (String, String)| {
        let scratch = tempfile::tempdir().unwrap();
        let variants =
            builds.iter().map(|build| build.0).dedup().map(|it| patched(&name, &text, it)).collect_vec();
        assert_ne!(variants[0], text.as_bytes(), "{name} has nothing to patch");
        let expected = outputs(scratch.path(), &name, text.as_bytes(), "gcc", &[]).remove(0);
        for &(variant, compiler, flags) in builds {
            for got in outputs(scratch.path(), &name, &variants[variant], compiler, flags) {
                assert_same(&expected, &got, &format!("{name}, variant {variant}, {compiler} {flags:?}"));
            }
        }
    };
    pool.install(|| fixtures(folder).into_par_iter().for_each(check));
}

#[test]
fn patched_loops_behave_as_before() {
    behaves_as_before("loops", &BUILDS);
}

#[test]
fn patched_calls_behave_as_before() {
    behaves_as_before("calls", &BUILDS);
}

#[test]
fn patched_reductions_behave_as_before() {
    behaves_as_before("reductions", &BUILDS);
}

#[test]
fn patched_everyday_cpp_behaves_as_before() {
    behaves_as_before("everyday", &BUILDS[1..2]);
}

#[test]
fn a_plain_loop_gains_one_line_in_the_file_s_own_style() {
    let source = "double a[99];\r\nvoid f(void)\r\n{\r\n\tfor (int i = 0; i < 99; i++) /* all */\r\n\t\ta[i] = 0;\r\n}";
    assert_eq!(
        patched("a.c", source, 0),
        source.replace("\tfor", "\t#pragma omp parallel for\r\n\tfor").into_bytes()
    );
}

#[test]
fn a_threshold_counts_the_work_that_the_input_decides() {
    for (body, clause) in [
        ("for (int i = 0; i < n; i++) a[i][0] = 0;", "(n >= 2"),
        ("for (int i = m; i < n; i++) a[i][0] = 0;", "((long)n - m >= 2"),
        ("for (int i = 1; i < n; i++) for (int j = 1; j < m - 1; j++) a[i][j] = 0;", "(1.0 * n * m >= 2"),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) a[i][0] += j;", "(1.0 * n * n >= 2"),
        ("for (int i = 0; i < 99; i++) for (int j = 0; j < m; j++) a[i][j] = 0;", "(m >= 2"),
        (
            "for (int i = 0; i < g->n; i++) for (int j = 0; j < g->m; j++) a[i][0] += j;",
            "(0 < g->n && 1.0 * g->n * g->m >= 2",
        ),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < rows[i]; j++) a[i][0] += j;", "(n >= 2"),
        ("for (int i = 0; i < n; i++) if (rows[i]) for (int j = 0; j < g->m; j++) a[i][0] += j;", "(n >= 2"),
        ("for (int i = 0; i < 99; i++) a[i][0] = 0;", ""),
    ] {
        let source = format!(
            "static double a[99][99]; int rows[99]; struct grid {{ int n, m; }};\nvoid f(int n, int m, struct grid *g) {{\n{body}\n}}"
        );
        let text = String::from_utf8(patched("a.c", &source, 1)).unwrap().replace("parallel: ", "");
        assert!(text.contains(clause) && text.contains(">= 2") != clause.is_empty(), "{text}");
    }
}

#[test]
fn a_header_is_tested_only_for_what_is_in_doubt() {
    for (code, test) in [
        ("for (int i = 0; i < n; i++) @", ""),
        ("for (int i = 0; i < n; i += 4) @", ""),
        ("for (int i = n - 1; i >= 0; i--) @", ""),
        ("for (unsigned long i = u; i < u + 9; i++) @", ""),
        ("for (int i = 1; i < n; i++) @", "if (1 < n) {"),
        ("if (n < 0) return; for (int i = 1; i < n; i++) @", ""),
        ("if (n < 0) return; n -= m; for (int i = 1; i < n; i++) @", "if (1 < n) {"),
        ("for (int k = 0; k < n; k++) { g(); for (int i = k + 1; i < n; i++) @ }", ""),
        (
            "for (int k = m; k < n; k++) { g(); for (int i = k + 1; i < n; i++) @ }",
            "(double)n - (k + 1) <= 2147483646",
        ),
        ("for (int i = m; i < n; i++) @", "if (m < n && (double)n - m <= 2147483646) {"),
        ("for (int i = m; i < n; i++) a[i] = 0;", "if (m < n) {"),
        ("for (unsigned i = 0; i != u; i++) @", ""),
        ("for (unsigned i = 5; i != u; i++) @", "if (5 < u) {"),
    ] {
        let code = code.replace('@', "sum += i;");
        let source =
            format!("long sum; int a[9]; void g(void);\nvoid f(int n, int m, unsigned u) {{\n{code}\n}}");
        let text = String::from_utf8(patched("a.c", &source, 0)).unwrap();
        let added = text.matches("if (").count() - source.matches("if (").count();
        assert!(
            text.contains("omp parallel") && text.contains(test) && added == usize::from(!test.is_empty()),
            "{text}"
        );
    }
}

#[test]
fn a_large_stack_is_used_by_threads_only_if_they_have_it() {
    let source = "#include <stdio.h>\n\
        static long work(int i, int n) { char row[LENGTH]; for (int k = 0; k < n; k++) row[k] = k ^ i;\n\
            long s = 0; for (int k = 0; k < n; k++) s += row[k * 7L % n]; return s; }\n\
        int main(int c, char **v) { long out[8];\n\
            for (int i = 0; i < 8; i++) out[i] = work(i, 3000000 * c);\n\
            printf(\"%ld\", out[7]); }\n";
    assert!(
        !String::from_utf8(patched("a.c", &source.replace("LENGTH", "900"), 0))
            .unwrap()
            .contains("getrlimit")
    );
    for (name, length) in [("a.c", "n"), ("a.cpp", "3000000")] {
        let (folder, source) = (tempfile::tempdir().unwrap(), source.replace("LENGTH", length));
        let expected = outputs(folder.path(), name, source.as_bytes(), "gcc", &[]);
        for compiler in ["clang-19", "gcc"] {
            assert_eq!(
                outputs(folder.path(), name, &patched(name, &source, 0), compiler, &["-fopenmp"]),
                expected
            );
        }
        let mut unlimited = Command::new("sh");
        unlimited
            .args(["-c", "ulimit -s $(ulimit -Hs) && OMP_NUM_THREADS=3 ./program"])
            .current_dir(folder.path());
        assert_eq!(unlimited.output().unwrap().stdout, expected[0].as_bytes());
    }
}

#[test]
fn a_new_name_hides_none_that_a_header_s_macro_uses() {
    let source = "#include \"a.h\"\nint a[99];\nvoid f(void) { int k = 0; for (int i = 0; i < 99; i++) a[k++] = START; }";
    let analysis =
        analysed(&[("a.c", source), ("a.h", "int k_first;\n#define START k_first\n")], &Options::default());
    let edit = parallelize(&analysis.loops[0], &Choice::default(), &[], source.as_bytes());
    assert!(String::from_utf8(edit.text).unwrap().contains("k = k_first2 + "));
}

#[test]
fn a_guard_reads_no_element_of_an_empty_container() {
    let source = "#include <cstdio>\n#include <valarray>\n#include <vector>\n\
        void f(std::vector<int> &v, std::valarray<int> &w, int *p, int n) {\n\
            for (int i = 0; i < n; i++) p[i] = v[i];\n for (int i = 0; i < n; i++) p[i] = w[i]; }\n\
        int main(int c, char **) { std::vector<int> v; std::valarray<int> w; f(v, w, c > 9 ? v.data() : c > 8 ? &w[0] : nullptr, 0); }";
    let (folder, patch) = (tempfile::tempdir().unwrap(), patched("a.cpp", source, 0));
    assert_eq!(String::from_utf8_lossy(&patch).matches("long(p)").count(), 4);
    outputs(folder.path(), "a.cpp", &patch, "gcc", &["-fopenmp", "-D_GLIBCXX_ASSERTIONS"]);
}

#[test]
fn a_patch_adds_no_warning() {
    let body = "int best = -1, at = 0, k = 0; long bins[99999] = {0}; double top = -1;\n\
        if (n) for (int i = 0; i < n; i++) a[i] += b[i];\n\
        for (int i = 0; i < n; i++) if (a[i] > best) { best = a[i]; at = b[i]; }\n\
        for (int i = 1; i < n; i++) { bins[b[i]]++; top = top > x[i] ? top : x[i]; }\n\
        for (int i = m; i < n; i++) a[k++] = i;\n\
        return top + at + k + bins[m];";
    let source = format!("double f(int *a, const int *b, const double *x, int m, int n) {{\n{body}\n}}\n");
    for (name, own) in [("a.c", "-Wstrict-prototypes"), ("a.cpp", "-Wold-style-cast")] {
        let (folder, patch) = (tempfile::tempdir().unwrap(), patched(name, &source, 1));
        assert_eq!(String::from_utf8_lossy(&patch).matches("omp parallel").count(), 4);
        fs::write(folder.path().join(name), patch).unwrap();
        for compiler in ["gcc", "clang-19"] {
            let flags = ["-c", "-fopenmp", "-Wall", "-Wextra", "-Wshadow", "-Werror", own, name];
            let built = Command::new(compiler).args(flags).current_dir(folder.path()).output().unwrap();
            assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        }
    }
}

#[test]
fn a_private_vector_has_the_room_that_keeps_its_elements_in_place() {
    let source = "#include <algorithm>\n#include <cstdio>\n#include <vector>\n\
        static int grown(std::vector<int> &w, int n) { for (int k = 0; k < 50; k++) w.push_back(n); return 0; }\n\
        int main() { static int out[40]; std::vector<int> w; w.reserve(99);\n\
            for (int i = 0; i < 40; i++) { w.clear(); w.push_back(i); out[i] = w.data()[grown(w, i)]; }\n\
            for (int it : out) printf(\"%d \", it); }";
    let (folder, patch) = (tempfile::tempdir().unwrap(), patched("a.cpp", source, 0));
    assert!(String::from_utf8_lossy(&patch).contains("private(w)"));
    let run = |text: &[u8]| outputs(folder.path(), "a.cpp", text, "gcc", &["-fopenmp", "-fsanitize=address"]);
    assert_eq!(run(&patch), run(source.as_bytes()));
}

#[test]
fn random_streams_are_asked_for_and_give_one_result_on_any_threads() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\n\
        static int walk(int at) { return at == 0 || at == 8 ? 0 : 1 + walk(at + (rand() % 2 ? 1 : -1)); }\n\
        int main(void) { long steps = 0, hits = 0; srand(3);\n\
            for (int i = 0; i < 20000; i++) { steps += walk(4); hits += drand48() < 0.25; }\n\
            printf(\"%ld %ld %d\", steps, hits, rand()); }";
    assert_eq!(patched("a.c", source, 0), source.as_bytes());
    let (folder, options) =
        (tempfile::tempdir().unwrap(), Options { random_streams: true, ..Options::default() });
    let builds = [
        ("a.c", "gcc", &["-fopenmp"][..]),
        ("a.cpp", "clang-19", &["-fopenmp", "-fsanitize=thread"]),
        ("a.c", "gcc", &[]),
    ];
    let run = |(name, compiler, flags)| {
        outputs(folder.path(), name, &patched_under(&options, name, source, 1), compiler, flags)
    };
    let printed = builds.into_iter().flat_map(run).all_equal_value().unwrap();
    let numbers = printed.split(' ').map(|it| it.parse::<f64>().unwrap() / 20000.0).collect_vec();
    assert!((numbers[0] - 16.0).abs() < 0.4 && (numbers[1] - 0.25).abs() < 0.015, "{printed}");
    assert_ne!(printed, outputs(folder.path(), "a.c", source.as_bytes(), "gcc", &[])[0]);
}

#[test]
fn random_streams_give_the_same_numbers_in_turns_and_in_a_split() {
    let source = "#include <cstdio>\n#include <cstdlib>\n\
        struct Sum { double value; Sum() : value(0) {} };\n\
        static int walk(int at) { return at == 0 || at == 8 ? 0 : 1 + walk(at + (rand() % 2 ? 1 : -1)); }\n\
        int main() {\nfor (int i = 0; i < 5000; i++) {\n\
            Sum sum; for (int k = 0; k < 99; k++) sum.value += walk(4);\nprintf(\"%g \", sum.value);\n} }";
    let (folder, options) =
        (tempfile::tempdir().unwrap(), Options { random_streams: true, ..Options::default() });
    let [in_turns, split] = [0, 1].map(|variant| patched_under(&options, "a.cpp", source, variant));
    assert!(String::from_utf8_lossy(&split).contains("union sum_slot"));
    let run = |text: &[u8]| outputs(folder.path(), "a.cpp", text, "gcc", &["-fopenmp"]);
    assert_eq!(run(&in_turns), run(&split));
}

#[test]
fn copies_that_grow_replace_atomics_where_the_array_is_older_than_the_iteration() {
    for (update, grows) in [
        ("sums[to[i]] += i;", true),
        ("sums[to[i]]++;", true),
        ("rows[to[i]][to[i + 1]] += i;", false),
        ("add(sums, to[i]);", false),
        ("bits[to[i]] |= 1;", false),
    ] {
        let source = format!(
            "#include <stdlib.h>\nstatic int to[1000];\nstatic void add(double *sums, int at) {{\nsums[at] += 1;\n}}\n\
            void f(double *restrict sums, double **restrict rows, int *restrict bits) {{\n\
            for (int i = 0; i < 999; i++) {{\n{update}\n}}\n}}"
        );
        let text = String::from_utf8(patched("a.c", &source, 1)).unwrap();
        assert_eq!(text.contains("in_double_part(&sums_part, &sums["), grows, "{text}");
    }
}

#[test]
fn a_guard_leaves_the_original_loop_as_its_else() {
    let source =
        "void f(int *n, int *x, int *y)\n{\n    for (int i = 0; i < *n; i++)\n        y[i] += x[i];\n}\n";
    insta::assert_snapshot!(String::from_utf8(patched("a.c", source, 0)).unwrap());
}

#[test]
fn a_guard_is_an_if_clause_only_where_one_thread_is_right() {
    let dynamic = Choice { schedule: Schedule::Dynamic(4), ..Choice::default() };
    for (body, choice, is_a_clause) in [
        ("y[i] += x[i];", Choice::default(), true),
        ("{ t = x[i]; y[i] = t; sum += t; }", Choice::default(), true),
        ("y[i] += x[i];", dynamic, false),
        ("y[i] += x[i];", Choice { simd: true, ..Choice::default() }, false),
        ("{ y[i] += x[i]; *total += 1; }", Choice::default(), false),
        ("{ if (x[i]) t = i; y[i] = 1; if (x[i]) sum += t; }", Choice::default(), false),
        ("{ y[i] = 1; x[i] = 0; if (y[i]) t = i; sum += t; }", Choice::default(), false),
        ("{ y[i] = x[i]; if (x[i] > most) most = x[i]; }", Choice::default(), false),
        ("{ int old = y[i]; x[i] = old + 1; sum += 1; if (y[i] != old) sum = 0; }", Choice::default(), false),
        ("y[i] = x[i] + seen;", Choice::default(), false),
    ] {
        let source = format!(
            "int seen; int f(int n, int *x, int *y, int *total) {{ int t = 0, sum = 0, most = 0;\nfor (int i = 0; i < n; i++) {body}\nreturn sum + most; }}"
        );
        let facts = analysed(&[("a.c", &source)], &Options::default()).loops.remove(0);
        let text = String::from_utf8(parallelize(&facts, &choice, &[], source.as_bytes()).text).unwrap();
        assert_eq!(text.contains(GUARD_MARK), is_a_clause, "{text}");
        assert!(!facts.is_proven() || text.contains("} else") != is_a_clause, "{text}");
    }
}

#[test]
fn a_loop_that_is_turned_upwards_keeps_the_original_for_a_failed_guard() {
    let source = "static double u[40][40];\nvoid f(int n, double *x, double *y) {\n\
        for (int i = n - 1; i >= 0; i--) for (int k = 0; k < 4; k++) y[4 * i + k] += x[4 * i + k];\n\
        for (int i = 1; i < 40; i++) for (int j = 1; j < 40; j++) u[i][j] = u[i - 1][j] + u[i][j - 1];\n}";
    let facts = analysed(&[("a.c", source)], &Options::default()).loops.remove(0);
    assert!(facts.plan.as_ref().is_some_and(|it| it.upwards.is_some() && it.is_right_on_one_thread));
    let text =
        String::from_utf8(parallelize(&facts, &Choice::default(), &[], source.as_bytes()).text).unwrap();
    assert!(text.contains("} else") && !text.contains(GUARD_MARK), "{text}");
}

#[test]
fn a_patched_guard_is_known_again() {
    let source =
        "void f(int n, float *x, float *y)\n{\n    for (int i = 0; i < n; i++)\n        y[i] += x[i];\n}\n";
    let patch = String::from_utf8(patched("a.c", source, 0)).unwrap();
    insta::assert_snapshot!(patch);
    assert!(analysed(&[("a.c", &patch)], &Options::default()).dormant.is_empty());
    assert!(!analysed(&[("a.c", &patch.replace(GUARD_MARK, ""))], &Options::default()).dormant.is_empty());
}

#[test]
fn a_stencil_s_rows_need_one_test_of_their_range() {
    let source = "void f(int n, int m, int row, double *out, const double *in) {\n\
        for (int y = 1; y < n; y++) for (int x = 1; x < m; x++)\n\
        out[y * row + x] = in[(y - 1) * row + x] + in[(y + 1) * row + x] + in[y * row + x + 1];\n}";
    let facts = analysed(&[("a.c", source)], &Options::default()).loops.remove(0);
    let text =
        String::from_utf8(parallelize(&facts, &Choice::default(), &[], source.as_bytes()).text).unwrap();
    assert_eq!((text.matches("||").count(), text.matches("(long)in").count()), (1, 2), "{text}");
    assert!(text.lines().all(|it| it.len() <= 120), "{text}");
}

#[test]
fn a_thread_s_copy_of_an_array_is_neither_misaligned_nor_far_too_long() {
    let has_copies = |source: &str| String::from_utf8(patched("a.c", source, 0)).unwrap().contains("malloc");
    let rows = "typedef double row[4] @; static row cells[99];\nvoid f(const int *at) {\nfor (int i = 0; i < 999; i++)\ncells[at[i]][1] += i;\n}";
    assert!(
        has_copies(&rows.replace('@', "")) && !has_copies(&rows.replace('@', "__attribute__((aligned(32)))"))
    );
    let image = "void f(double *restrict image, const unsigned @ *y) {\nfor (int i = 0; i < 999; i++)\nimage[y[i] * 256] += i;\n}";
    assert!(has_copies(&image.replace('@', "char")) && !has_copies(&image.replace('@', "short")));
}

#[test]
fn a_thread_s_copy_of_an_array_does_not_break_a_promise_of_alignment() {
    let has_copies = |promise: &str| {
        let source = format!(
            "static double cells[1 << 18];\nvoid f(const int *at) {{\nfor (int i = 0; i < 999999; i++)\ncells[at[i]] += i;\n}}
            double *g(double *p) {{ return {promise}; }}"
        );
        String::from_utf8(patched("a.c", &source, 0)).unwrap().contains("malloc")
    };
    assert!(has_copies("p") && !has_copies("__builtin_assume_aligned(p, 32)"));
}

#[test]
fn a_thread_s_own_buffer_is_not_copied_again_as_a_constant() {
    let source =
        "#include <stdlib.h>\nstatic double *row; static double sums[99];\nint main(int n, char **words) {
        row = malloc(8 * n);
        for (int i = 0; i < 99; i++) {
            for (int k = 0; k < n; k++) row[k] = i * k;
            for (int k = 0; k < n; k++) sums[i] += row[k] * row[n - 1 - k];
        }
        return sums[7] > 9; }";
    let patch = patched("a.c", source, 1);
    assert!(String::from_utf8_lossy(&patch).contains("firstprivate(row)"));
    outputs(tempfile::tempdir().unwrap().path(), "a.c", &patch, "gcc", &["-fopenmp"]);
}

#[test]
fn a_split_runs_no_block_ahead_of_a_check() {
    let is_split = |check: &str| {
        let source = format!(
            "#include <assert.h>\n#include <math.h>\ndouble upto[9001];\nvoid f(int n) {{ double total = 0;
            for (int k = 0; k < n; k++) {{ const double step = pow(sin(k), 2); total += step; {check} upto[k] = total; }} }}"
        );
        let plan = analysed(&[("a.c", &source)], &Options::default()).loops.remove(0).plan;
        plan.and_then(|it| it.ordered?.split).is_some()
    };
    assert!(is_split("") && !is_split("assert(total < 99);"));
}
