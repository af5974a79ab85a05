use crate::analysis::tests::{analysed, fixtures};
use crate::analysis::{Options, Weights};
use crate::facts::{Analysis, WarningKind};
use crate::transform::Lowering;
use crate::transform::tests::outputs;
use itertools::Itertools;
use rayon::prelude::*;

#[test]
fn regions_match_their_labels_and_behave_as_before() {
    let mut wrong = Vec::new();
    for (name, text) in fixtures("streams") {
        let analysis = analysed(&[(&name, &text)], &Options { threads: 8, ..Options::default() });
        let label = |first: u32, last: usize| {
            let lines = text[..last].lines().count().max(first as usize) + 1 - first as usize;
            text.lines()
                .skip(first as usize - 1)
                .take(lines)
                .find_map(|line| Some(line.split_once("// expect: ")?.1))
        };
        for pipeline in &analysis.pipelines {
            let refusal = label(pipeline.location.line, 0).and_then(|it| it.strip_prefix("sequential"));
            let is_sequential = refusal.is_some();
            if let Some(words) = refusal.and_then(|it| it.strip_prefix(", ")) {
                let mut own = analysis.warnings.iter().filter(|it| it.location == pipeline.location);
                assert!(own.any(|it| it.reason.message.contains(words)), "{name}:{}", pipeline.location.line);
            }
            assert_eq!(
                pipeline.carried.is_none(),
                is_sequential,
                "{name}:{}: {:?}",
                pipeline.location.line,
                analysis.warnings.iter().find(|it| it.location.line == pipeline.location.line)
            );
            for stage in pipeline.stages.iter().filter(|_| !is_sequential) {
                let found = if stage.state.is_some() { "stateful" } else { "free" };
                if label(stage.location.line, stage.location.bytes.end) != Some(found) {
                    wrong.push(format!(
                        "{name}:{} is {found}: {:?}",
                        stage.location.line,
                        stage.state.as_ref().map(|it| &it.message)
                    ));
                }
                assert!(stage.state.is_none() || stage.replicas == 1);
            }
        }
        let printed = |text: &[u8], compiler, flags| {
            outputs(tempfile::tempdir().unwrap().path(), &name, text, compiler, flags)
        };
        let expected = printed(text.as_bytes(), "gcc", &["-ltbb"]);
        [(1, "gcc"), (2, "clang-19"), (8, "gcc")].into_par_iter().for_each(|(threads, compiler)| {
            let lowered = Lowering {
                file: &analysis.pipelines[0].location.file,
                name: &name,
                source: text.as_bytes(),
                threads: Some(threads),
            }
            .text(&analysis, &[]);
            assert_eq!(
                printed(&lowered.unwrap(), compiler, &["-std=c++17", "-ltbb"]),
                expected,
                "{threads} threads"
            );
        });
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn region(before: &str, body: &str, weights: Weights) -> Analysis {
    let text = format!(
        "{before}\nvoid f(int n, int *a) {{\n[[spar::ToStream]] for (int i = 0; i < n; i++) {{\n{body}\n}} }}"
    );
    analysed(&[("a.cpp", &text)], &Options { weights, threads: 2, ..Options::default() })
}

#[test]
fn misuse_is_named_at_its_line() {
    for (body, line, expected) in [
        ("a[i] = 0;", 3, "no `Stage`"),
        ("[[spar::Stage, spar::Inptu(i)]] {}", 4, "`spar::Inptu`"),
        ("[[spar::Stage, spar::Input(j)]] { a[i]++; }", 4, "named `j`"),
        ("[[spar::Stage, spar::Replicate(0)]] {}", 4, "at least 1"),
        ("[[spar::Input(i)]] {}", 4, "exactly one"),
        ("[[spar::Stage]] int k = i;", 4, "declaration"),
        ("[[spar::Stage]] {\n[[spar::Stage]] { a[i]++; } }", 5, "another stage"),
        ("[[spar::Stage]] {\nif (a[i]) break; }", 5, "jump"),
        ("[[spar::Stage]] { a[i]++; }\na[i]++;\n[[spar::Stage]] { a[i]++; }", 5, "between stages"),
        ("[[spar::Stage]] { a[i]++; } }\n{ [[spar::Stage]] { a[0]++; }", 5, "no `ToStream`"),
    ] {
        let warnings = region("", body, Weights::default()).warnings;
        let found = warnings.iter().filter(|it| it.kind == WarningKind::SparMisuse).collect_vec();
        assert!(
            matches!(found[..], [it] if it.location.line == line && it.reason.message.contains(expected)),
            "{body}: {found:#?}"
        );
    }
}

#[test]
fn a_tied_stream_counts_only_once_the_streams_are_unlocked() {
    for (setup, overlaps) in [
        ("", true),
        ("std::ios::sync_with_stdio(false);", false),
        ("std::ios::sync_with_stdio(false); std::cin.tie(nullptr);", true),
        ("std::ios::sync_with_stdio(false); std::cerr.tie(nullptr);", false),
    ] {
        let before = format!("#include <iostream>\nvoid setup() {{ {setup} }}");
        let body = "int read; std::cin >> read; [[spar::Stage]] { std::cout << read; }";
        let analysis = region(&before, body, Weights::default());
        assert_eq!(analysis.pipelines[0].carried.is_some(), overlaps, "{setup}");
        assert_eq!(analysis.pipelines[0].flushes, !setup.contains("cin.tie"), "{setup}");
        assert_eq!(analysis.warnings.iter().any(|it| it.reason.message.contains("flushes")), !overlaps);
    }
}

#[test]
fn a_count_is_taken_on_the_user_s_word_only_for_code_that_cannot_be_seen() {
    let before = "#include <algorithm>\n#include <atomic>\n#include <functional>\n#include <sstream>\n\
                  int unseen(int *); int total; std::atomic<int> next; \
                  std::function<int(int)> add = [](int k) { return total += k; }, twice = [](int k) { return 2 * k; };";
    for (stage, replicas) in [
        ("unseen(a + i);", 2),
        ("a[i] = twice(i);", 2),
        ("a[i] = add(i);", 1),
        ("a[unseen(nullptr)]++;", 1),
        ("a[i] = next++;", 1),
        ("int own[2] = {}; std::for_each(own, own + 2, [&](auto &k) { k = i + 1; });", 2),
        ("int own[2] = {}; std::for_each(own, own + 2, [&](auto k) { total += k; });", 1),
        ("std::istringstream own(\"1\"); int k; own >> k; a[i] = k;", 2),
    ] {
        let body = format!("[[spar::Stage, spar::Replicate(2)]] {{ {stage} }}");
        let analysis = region(before, &body, Weights::default());
        assert_eq!(analysis.pipelines[0].stages[0].replicas, replicas, "{stage}: {:#?}", analysis.warnings);
    }
}

fn overlaps(before: &str, body: &str) -> bool {
    region(before, body, Weights::default()).pipelines[0].carried.is_some()
}

#[test]
fn a_function_that_is_known_only_by_its_address_may_write_its_argument() {
    let is_lowered = |argument: &str| {
        let source = format!(
            "int run(void (*visit)(int *), int *other) {{ int x = 0;
            [[spar::ToStream]] for (int i = 0; i < 99; i++) {{ x = i; [[spar::Stage]] {{ int own = x; visit({argument}); }} }}
            return x; }}"
        );
        analysed(&[("a.cpp", &source)], &Options::default())
            .warnings
            .iter()
            .all(|it| !it.reason.message.contains("sequential"))
    };
    assert!(is_lowered("&own") && !is_lowered("&x"));
}

#[test]
fn a_generic_lambda_shows_what_it_changes() {
    let before = "#include <algorithm>\nint m; int &same = m; void fill(int, int &k) { k++; }
        struct Sum { int operator*(int); }; int operator+(Sum, Sum); int operator>>(Sum, int &k) { return k++; }
        #define BUMP(x) x++\n#define EACH(code) [&](auto &x) { code }";
    let is_free = |lambda: &str| {
        let stage = format!("int own[2] = {{}}; std::for_each(own, own + 2, {lambda});");
        let body = format!("[[spar::Stage, spar::Replicate(2)]] {{ {stage} }}");
        region(before, &body, Weights::default()).pipelines[0].stages[0].replicas == 2
    };
    let reads =
        "x = x * m; x += m + 1; x = x + m; if (m <= x) x = (m); auto k = m; x = x >> 1; x = x ? m : 0;";
    assert!(is_free(&format!("[&](auto &x) {{ {reads} }}")) && is_free("EACH(x = 1;)"));
    for writes in [
        "m = x;",
        "m <<= 1;",
        "x = m--;",
        "fill(x, m);",
        "Sum() >> m;",
        "BUMP(m);",
        "auto &k = m; k = x;",
        "same = x + m;",
    ] {
        assert!(!is_free(&format!("[&](auto &x) {{ {writes} }}")), "{writes}");
    }
    assert!(!is_free("[&k = m](auto x) { k = x; }") && !is_free("EACH(m = x;)"));
    assert!(is_free("[k = m](auto &x) { x = k; }") && !is_free("[p = &m](auto x) { *p = x; }"));
}

#[test]
fn a_macro_hides_no_qualifier_decltype_or_file_name() {
    let before = "#include <cstdio>\nint last;\n#define BARE last\n#define GLOBAL ::last
        #define TYPE(x) decltype(x)\n#define LOG \"log\"\n#define READ \"r\"";
    let reads = |name| overlaps(before, &format!("last = i; [[spar::Stage]] {{ a[i] = {name}; }}"));
    assert_eq!(["BARE", "::last", "GLOBAL"].map(reads), [true, false, false]);
    let declares =
        |ty| overlaps(before, &format!("int k = i; [[spar::Stage]] {{ {ty} c = k; a[i] = ++c; }}"));
    assert_eq!(["TYPE(n)", "decltype(k)", "TYPE(k)"].map(declares), [true, false, false]);
    let opens = |first: &str, second: &str| {
        let stages =
            [first, second].map(|it| format!("[[spar::Stage]] {{ std::fclose(std::fopen({it})); }}"));
        overlaps(before, &stages.concat())
    };
    assert!(opens("\"log\", \"r\"", "LOG, READ") && opens("\"other\", \"w\"", "LOG, READ"));
    assert!(!opens("\"log\", \"w\"", "LOG, READ"));
}

/// With only division costing anything, a cost counts divisions.
#[test]
fn costs_follow_the_rules() {
    let mut weights = Weights::default();
    weights.by_name().into_iter().for_each(|(_, weight)| *weight = 0);
    let weights = Weights { divide: 1, trips: 100, recursion: 20, ..weights };
    let helpers = "#include <vector>\nvoid work(int *a, int m) { for (int k = 0; k < m; k++) *a /= 3; } \
                   int down(int k) { return k ? down(k / 2) : 0; } \
                   void all(std::vector<int> &v) { for (int &x : v) x /= 3; }";
    for (stage, units, is_guess) in [
        ("a[i] /= 3; a[i] %= 5;", 2, false),
        ("if (i) a[i] /= 3; else { a[i] /= 3; a[i] /= 5; }", 2, false),
        ("switch (i) { case 0: a[i] /= 3; case 1: a[i] /= 3; break; default: a[i] /= 3; }", 2, false),
        ("for (int k = 20; k >= 0; k -= 2) a[i] /= 3;", 11, false),
        ("int k = 3; while (k < 10) { a[i] /= 3; k++; }", 7, false),
        ("work(a + i, 7); work(a + i, 30);", 37, false),
        ("std::vector<int> v(40); all(v);", 40, false),
        ("while (a[i]) a[i] /= 3;", 100, true),
        ("down(i);", 20, true),
        (
            "for (long x = 0; x < 1L << 60; x++) for (long y = 0; y < 1L << 60; y++) a[i] /= 3;",
            u64::MAX,
            false,
        ),
    ] {
        let analysis =
            region(helpers, &format!("int r = i / n; [[spar::Stage]] {{ {stage} }}"), weights.clone());
        let pipeline = &analysis.pipelines[0];
        assert_eq!(
            (pipeline.stages[0].cost.units, pipeline.stages[0].cost.is_guess, pipeline.source_cost.units),
            (units, is_guess, 1),
            "{stage}"
        );
    }
}

#[test]
fn a_region_follows_the_rules_of_its_process() {
    let overlaps = |before: &str, main: &str| {
        let fails = if before.contains("last()") { "throw i" } else { "std::puts(\"5\")" };
        let headers = "csignal cstdio exception pthread.h sys/resource.h ucontext.h unistd.h";
        let text = format!(
            "{}int sent; pthread_t t; pthread_attr_t a; {before}
            void *job(void *) {{ [[spar::ToStream]] for (int i = 0; i < 9; i++) {{
                sent++; [[spar::Stage]] {{ if (i == 5) {fails}; }} }} return 0; }}
            int main() {{ {main} }}",
            headers.split(' ').map(|name| format!("#include <{name}>\n")).join("")
        );
        analysed(&[("a.cpp", &text)], &Options::default()).pipelines[0].carried.is_some()
    };
    let masked =
        "struct sigaction s; s.sa_handler = on; sigfillset(&s.sa_mask); sigaction(2, &s, 0); job(0);";
    let sized = "pthread_attr_setstacksize(&a, $); pthread_create(&t, &a, job, 0);";
    for (before, main, [safe, spoiled]) in [
        ("void on(int) { $ }", masked, ["", "sleep(1);"]),
        ("thread_local char own[$];", "job(0);", ["1 << 16", "1 << 23"]),
        ("", "rlimit l{}; setrlimit($, &l); job(0);", ["RLIMIT_CORE", "RLIMIT_AS"]),
        ("", sized, ["1 << 20", "1 << 14"]),
        ("", "$", ["job(0);", "ucontext_t c; makecontext(&c, (void (*)())job, 0);"]),
        ("", "pthread_create(&t, 0, job, 0); $(t);", ["pthread_detach", "pthread_cancel"]),
        ("void last() { _exit(sent); }", "$; job(0);", ["", "std::set_terminate(last)"]),
    ] {
        let found = [safe, spoiled].map(|it| overlaps(&before.replace('$', it), &main.replace('$', it)));
        assert_eq!(found, [true, false], "{spoiled}");
    }
}
