//! Recursions, calls in a row and streams, from the input to a patch.

use crate::{Project, SLOW_CELL, TUNE};
use serde_json::Value;

const TREE: &str = "int sum(int lo, int hi) { return hi - lo == 1 ? cell(lo) : sum(lo, (lo + hi) / 2) + sum((lo + hi) / 2, hi); }\n";

const WORK: &str = "#include <iostream>
#include <string>
static unsigned long stirred(unsigned long value) {
    for (int k = 0; k < 200000; k++) value = value * 6364136223846793005ul + k;
    return value >> 40;
}
int main() {
    std::string line;
    while (std::getline(std::cin, line)) {
        const long number = std::stol(line);
        const unsigned long digest = stirred(number);
        std::cout << line << ' ' << digest << '\\n';
    }
}
";

#[test]
fn a_recursion_in_another_file_is_tuned_at_its_outermost_call() {
    let main =
        "#include <stdio.h>\nint sum(int, int);\nint main(void) {\n    printf(\"%d\\n\", sum(0, 16));\n}\n";
    let project = Project::new(&[("a.c", main), ("b.c", &format!("{SLOW_CELL}{TREE}"))]);
    project.pragmatist(&format!("a.c b.c {TUNE} --apply")).prints(&["a.c:4 in main, a recursion", "Speedup"]);
    assert_eq!(project.shell("cc -Wall -Werror -fopenmp a.c b.c nap.c && ./a.out").succeeds(), "1240\n");
    let report: Value = serde_json::from_str(&project.read("pragmatist.out/report.json")).unwrap();
    assert_eq!(
        (&report["calls"][0]["kind"], &report["calls"][0]["change"]["proven"]),
        (&"recursion".into(), &true.into())
    );
    assert!(project.read("pragmatist.out/report.html").contains("run as tasks"));
    project.pragmatist("annotate a.c b.c --pure nap --all").prints(&["is empty"]);
}

#[test]
fn a_method_s_copies_are_declared_in_its_header() {
    let header = "struct Tree {\n    long ways(int n) const;\n};\n";
    let method =
        "#include \"a.h\"\nlong Tree::ways(int n) const { return n < 2 ? n : ways(n - 1) + ways(n - 2); }\n";
    let main = "#include \"a.h\"\nint main() { return Tree().ways(12) != 144; }\n";
    let project = Project::new(&[("a.h", header), ("a.cpp", main), ("b.cpp", method)]);
    project.pragmatist("annotate a.cpp b.cpp --loop a.cpp:2 --apply").succeeds();
    assert!(project.read("a.h").contains("\n    long ways_on_threads(int n) const;\n"));
    project.shell("c++ -Wall -Wextra -Werror -fopenmp a.cpp b.cpp && ./a.out").succeeds();
}

#[test]
fn calls_in_a_row_are_tuned_as_sections() {
    let helper = "static int run(int n) { int sum = 0; for (int i = 0; i < n; i++) sum = cell(sum % 7 + 1); return sum; }";
    let main = "int main(int argc, char **argv) {\nint a = run(argc + 7);\nint b = run(argc + 8);\nprintf(\"%d %d\\n\", a, b);\n}";
    let project = Project::new(&[("a.c", &format!("{SLOW_CELL}{helper}\n{main}\n"))]);
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["a row of calls", "Speedup"]);
    assert!(project.patch().contains("parallel sections"));
}

#[test]
fn halves_that_meet_are_caught_by_the_race_check() {
    let source = |overlap: i32| {
        format!(
            "{SLOW_CELL}static int ends[17];
            static void fill(int *a, int lo, int hi) {{
                if (hi - lo == 1) {{ a[ends[lo]] += cell(lo); return; }}
                fill(a, lo, (lo + hi) / 2);
                fill(a, (lo + hi) / 2, hi);
            }}
            int main(void) {{
                int a[16] = {{0}};
                for (int i = 0; i < 16; i++) ends[i] = i % {overlap};
                fill(a, 0, 16);
                printf(\"%d\\n\", a[3]);
            }}\n"
        )
    };
    let project = Project::new(&[("a.c", &source(16))]);
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["--speculate"]);
    project.pragmatist(&format!("a.c {TUNE} --speculate")).prints(&["not proven", "Speedup"]);
    project.write("a.c", source(4));
    project.pragmatist(&format!("a.c {TUNE} --speculate")).prints(&["rejected"]);
    assert_eq!(project.patch(), "");
}

fn stream() -> Project {
    let project = Project::new(&[("a.cpp", WORK)]);
    project.shell("c++ a.cpp -o before").succeeds();
    project.pragmatist("annotate a.cpp --loop a.cpp:9 --apply").prints(&["in turn"]);
    project.shell("c++ -Wall -Werror -fopenmp a.cpp -o after").succeeds();
    project
}

#[test]
fn a_bad_record_ends_a_stream_with_the_same_output_and_status() {
    let project = stream();
    let [before, after] = ["before", "after"].map(|program| {
        project
            .shell(&format!("(seq 40; echo x; seq 9) | OMP_NUM_THREADS=4 ./{program} 2>&1; echo $?"))
            .succeeds()
    });
    assert!(before.contains("\n40 ") && before.contains("invalid_argument"), "{before}");
    assert_eq!(before, after);
}

#[test]
fn a_stream_answers_each_line_before_it_gets_the_next() {
    let talk = "mkfifo in out; OMP_NUM_THREADS=4 timeout 60 ./after <in >out & exec 3>in 4<out
        for n in 1 2 3; do echo $n >&3; read answer rest <&4; echo $answer; done";
    assert_eq!(stream().shell(talk).succeeds(), "1\n2\n3\n");
}

#[test]
fn sections_with_a_large_stack_run_on_threads_only_if_those_have_it() {
    let source = |length: &str| {
        format!(
            "#include <stdio.h>
            static long work(int seed, int n) {{ char row[{length}]; long sum = 0;
                for (int k = 0; k < n; k++) row[k] = k ^ seed;
                for (int k = 0; k < n; k++) sum += row[k * 7L % n];
                return sum; }}
            int main(int count, char **words) {{
                long a = work(1, 3000000 * count);
                long b = work(2, 3000000 * count);
                printf(\"%ld %ld\", a, b);
            }}\n"
        )
    };
    let project = Project::new(&[("a.c", &source("900"))]);
    project.pragmatist("annotate a.c --loop a.c:7").succeeds();
    assert!(project.patch().contains("parallel sections\n"), "{}", project.patch());
    project.write("a.c", source("n"));
    let expected = project.shell("cc a.c && ./a.out").succeeds();
    project.pragmatist("annotate a.c --loop a.c:7 --apply").succeeds();
    assert!(project.read("a.c").contains("parallel sections if("));
    for limit in ["8192", "$(ulimit -Hs)"] {
        let script = format!("cc -fopenmp a.c && ulimit -s {limit} && OMP_NUM_THREADS=3 ./a.out");
        assert_eq!(project.shell(&script).succeeds(), expected);
    }
}

const ALL_FORMS: &str = r#"#include <stdio.h>
static long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
static long chain(int n) { return n ? 1 + chain(n - 1) : 0; }
static long heavy(long v) { for (int k = 0; k < 90000; k++) v = v * 31 % 1009 + k; return v; }
int main(void) {
    long n = fib(20);
    printf("%ld\n", chain(9));
    long a = heavy(n);
    long b = heavy(n + 1);
    while (scanf("%ld", &n) == 1) { long r = heavy(n); printf("%ld\n", r); }
    while (scanf("%ld", &n) == 1) { printf("%ld\n", heavy(n)); }
    printf("%ld\n", a + b);
}
"#;

/// By their lines.
const SAID_OF_ALL_FORMS: [(u64, &str); 5] = [
    (6, "run as tasks"),
    (7, "waits for it"),
    (8, "run at once"),
    (10, "it is a stream"),
    (11, "it cannot run as a stream"),
];

#[test]
fn calls_and_streams_are_in_sarif_and_on_the_page() {
    let project = Project::new(&[("a.c", ALL_FORMS)]);
    let sarif: Value =
        serde_json::from_str(&project.pragmatist("analyze a.c --format sarif").succeeds()).unwrap();
    project.pragmatist(&format!("a.c {TUNE}")).succeeds();
    let page = project.read("pragmatist.out/report.html");
    for (line, said) in SAID_OF_ALL_FORMS {
        let mut results = sarif["runs"][0]["results"].as_array().unwrap().iter();
        let own = results.find(|it| it["locations"][0]["physicalLocation"]["region"]["startLine"] == line);
        assert!(
            own.is_some_and(|it| it["message"]["text"].as_str().unwrap().contains(said)),
            "{line}: {own:?}"
        );
        assert!(page.contains(said), "no `{said}` in:\n{page}");
    }
}

#[test]
fn calls_and_streams_are_in_the_plugin_s_remarks() {
    let project = Project::new(&[("a.c", ALL_FORMS)]);
    let plugin = "-fplugin=\"$($PRAGMATIST plugin --clang clang-19)\" -fplugin-arg-pragmatist-refusals";
    let remarks = project.shell(&format!("clang-19 {plugin} -c a.c")).errors;
    for (line, said) in SAID_OF_ALL_FORMS {
        let is_it = |it: &str| it.starts_with(&format!("a.c:{line}:")) && it.contains(said);
        assert!(remarks.lines().any(is_it), "no `{said}` in:\n{remarks}");
    }
}

#[test]
fn a_recursion_that_defines_a_macro_gets_its_patch() {
    let source = "#include <stdio.h>
        static long ways(int n) {
        #define BACK(k) (n - (k))
            return n < 2 ? 1 : ways(BACK(1)) + ways(BACK(2));
        }
        int main(void) {
            printf(\"%ld\\n\", ways(20));
        }\n";
    let project = Project::new(&[("a.c", source)]);
    project.pragmatist("annotate a.c --loop a.c:7 --apply").prints(&["Changed 1 place"]);
    assert_eq!(project.shell("cc -Werror -fopenmp a.c && ./a.out").succeeds(), "10946\n");
}
