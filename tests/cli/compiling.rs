//! The plugin in real Clang, and the launcher before GCC.

use crate::{Project, Ran, TUNE};

const LOOPS: &str = "#include <stdio.h>
static double a[100000];
void scale(double *to, double *from, int n) {
    for (int i = 0; i < n; i++) to[i] = 2 * from[i];
}
double total(void) {
    double sum = 0;
    for (int i = 0; i < 100000; i++) sum += a[i];
    for (int i = 1; i < 100000; i++) a[i] = a[i - 1];
#pragma omp parallel for
    for (int i = 0; i < 100000; i++) sum += a[i];
    return sum;
}
";

const PERFORATED: &str = r#"#include <stdio.h>
#include "size.h"
int main(void) {
#pragma omp parallel for approx perfo(large, 2) ordered
    for (int i = 0; i < SIZE; i++)
#pragma omp ordered
        printf("%d ", i);
    int unused;
    printf("%s:%d", __FILE__, __LINE__);
}
"#;

const STREAM: &str = r#"#include <cstdio>
#include <cstdlib>
int main() {
    const long scale = std::atol("1");
    long total = 0;
    [[spar::ToStream]] for (int i = 0; i < 4; i++) {
        long value = 0;
        [[spar::Stage, spar::Input(i), spar::Output(value)]] { value = scale * i * i; }
        [[spar::Stage]] { std::printf("%ld ", value); total += value; }
    }
    std::printf("%d", __LINE__);
}
"#;

const TUNED: &str = r#"#include <stdio.h>
#include "size.h"
int nap(int);
int main(int count, char **words) {
    int a[SIZE], lines = 0;
    for (int i = 0; i < SIZE; i++) {
        a[i] = nap(i);
        lines += __LINE__;
    }
    printf(count > 1 ? "%d %d %d" : "%d", a[7], lines / SIZE, __LINE__);
}
"#;

#[derive(Clone, Copy, Debug)]
enum Route {
    Plugin,
    Launcher,
}

const ROUTES: [Route; 2] = [Route::Plugin, Route::Launcher];

impl Route {
    /// The start of a compile line for C, or with `++` for C++.
    fn compiler(self, plus: &str, arguments: &[&str]) -> String {
        let each = |prefix: &str| arguments.iter().map(|it| format!(" {prefix}{it}")).collect::<String>();
        match self {
            Self::Plugin => format!(
                "clang{plus}-19 -fplugin=\"$($PRAGMATIST plugin --clang clang-19)\"{}",
                each("-fplugin-arg-pragmatist-")
            ),
            Self::Launcher => {
                format!("$PRAGMATIST cc{} {}", each("--"), if plus.is_empty() { "gcc" } else { "g++" })
            }
        }
    }

    fn compile(self, project: &Project, arguments: &[&str], rest: &str) -> Ran {
        project.shell(&format!("{} {rest}", self.compiler("", arguments)))
    }
}

fn has_threads(project: &Project, file: &str) -> bool {
    let symbols = project.shell(&format!("nm {file}")).succeeds();
    symbols.contains("GOMP_parallel") || symbols.contains("__kmpc_fork_call")
}

fn tuned() -> Project {
    let project =
        Project::new(&[("src/a.c", TUNED), ("src/size.h", "#define SIZE 16\n"), ("src/b.c", "int other;\n")]);
    project.pragmatist(&format!("src/a.c src/b.c {TUNE}")).prints(&["Speedup"]);
    project
}

const APPLY: &str = "apply=pragmatist.out/report.json";

#[test]
fn remarks_name_safe_loops_and_warnings_name_races() {
    let project = Project::new(&[("a.c", LOOPS)]);
    let said = |arguments| {
        Route::Plugin.compile(&project, arguments, "-fdiagnostics-parseable-fixits -c a.c").errors
    };
    let plain = said(&[]);
    for part in [
        "a.c:4:5: remark: this loop is guarded",
        "a.c:8:5: remark: this loop is parallel: #pragma omp parallel for reduction(+:sum)",
        r#"fix-it:"a.c":{8:1-8:1}:"    #pragma omp parallel for reduction(+:sum)\n""#,
        "a.c:8:5: remark: reduction of sum by +",
        "a.c:10:1: warning:",
    ] {
        assert!(plain.contains(part), "no `{part}` in:\n{plain}");
    }
    assert!(
        !plain.contains("a.c:9:") && said(&["refusals"]).contains("a.c:9:5: remark: this loop is serial")
    );
    let quiet = said(&["quiet"]);
    assert!(!quiet.contains("remark") && quiet.contains("warning"), "{quiet}");
    Route::Plugin.compile(&project, &["loud"], "-c a.c").complains(1, &["'loud'", "refusals"]);
}

#[test]
fn the_compile_s_own_flags_decide() {
    let source =
        "int a[999];\nvoid f(void) { for (int i = 0; i < 900; i++) a[i] = a[i + STEP + (char)255 + 1]; }\n";
    let project = Project::new(&[("a.c", source)]);
    let is_parallel = |flags: &str| {
        let ran = Route::Plugin.compile(&project, &["refusals"], &format!("{flags} -march=native -c a.c"));
        assert!(ran.errors.contains("this loop is"), "{ran:#?}");
        ran.errors.contains("is parallel")
    };
    assert!(is_parallel("-DSTEP=0 -fsigned-char"));
    assert!(!is_parallel("-DSTEP=1 -fsigned-char") && !is_parallel("-DSTEP=0 -funsigned-char"));
}

#[test]
fn every_installed_clang_loads_its_plugin() {
    let project = Project::new(&[("a.c", &PERFORATED.replace("size.h", "stdlib.h")), ("b.cpp", LOOPS)]);
    let clangs =
        project.shell("ls /usr/lib/llvm-[2-9]?/include/clang/AST/AST.h | cut -d/ -f4 | cut -d- -f2").out;
    for version in clangs.lines().chain(["19"]) {
        let load = format!(
            "clang-{version} -Xclang -load -Xclang \"$($PRAGMATIST plugin --clang clang-{version})\""
        );
        project.shell(&format!("{load} -c b.cpp")).complains(0, &["b.cpp:8:5: remark"]);
        let script = format!("{load} -Werror -DSIZE=8 -fopenmp -c a.c && clang-19 -fopenmp a.o && ./a.out");
        assert_eq!(project.shell(&script).succeeds(), "0 3 6 a.c:9");
    }
}

#[test]
fn a_perforated_program_keeps_its_name_and_lines_everywhere() {
    for route in ROUTES {
        let project = Project::new(&[("my src/a.c", PERFORATED), ("my src/size.h", "#define SIZE 8\n")]);
        let ran = route.compile(&project, &[], "-Wall -g -fopenmp -MMD -c 'my src/a.c' -o a.o");
        ran.complains(0, &["my src/a.c:8:9: warning: unused variable"]);
        assert_eq!(route.compile(&project, &[], "-fopenmp a.o && ./a.out").succeeds(), "0 3 6 my src/a.c:9");
        let (rules, names) =
            (project.read("a.d"), project.shell("readelf --debug-dump=info,line a.o").succeeds());
        assert!(rules.starts_with("a.o: my\\ src/a.c") && rules.contains("size.h"), "{rules}");
        assert!(names.contains("my src/a.c") && ![rules, names].concat().contains("pragmatist"), "{route:?}");

        project.write("my src/a.c", PERFORATED.replace("large", "huge"));
        route.compile(&project, &[], "-c 'my src/a.c'").complains(1, &["a.c:4:", "`huge` is no kind"]);
    }
}

#[test]
fn the_launcher_finds_each_header_where_the_compiler_would() {
    let project = Project::new(&[
        ("src/a.c", &PERFORATED.replace("#include \"size.h\"", "/* \"R\" */ #include \"../lib/outer.h\"")),
        ("lib/outer.h", "#include \"size.h\"\n"),
        ("src/size.h", "#define SIZE 2\n"),
        ("include/size.h", "#define SIZE 8\n"),
    ]);
    let run =
        || Route::Launcher.compile(&project, &[], "-fopenmp -iquote include src/a.c && ./a.out").succeeds();
    assert_eq!(run(), "0 3 6 src/a.c:9");
    project
        .write("src/a.c", format!("#define NAME \"size.h\"\n{}", PERFORATED.replace("\"size.h\"", "NAME")));
    assert_eq!(run(), "0 src/a.c:10");
    project.write("src/a.c", PERFORATED.replace("__FILE__", "header"));
    project.write("src/size.h", "#define SIZE 2\nconst char *header = __FILE__;\n");
    assert_eq!(run(), "0 src/size.h:9");
}

#[test]
fn a_spar_program_becomes_a_pipeline() {
    for route in ROUTES {
        let project = Project::new(&[("a.cpp", STREAM)]);
        let ran = project.shell(&format!(
            "{} -std=c++17 a.cpp -ltbb && ./a.out && nm a.out | grep -q spar_lowered",
            route.compiler("++", &[])
        ));
        assert!(
            matches!(route, Route::Launcher) || ran.errors.contains("a.cpp:8:9: remark: this stage costs"),
            "{ran:#?}"
        );
        assert_eq!(ran.succeeds(), "0 1 4 9 11");
    }
}

#[test]
fn a_tuned_program_is_compiled_only_while_its_proofs_hold() {
    let project = tuned();
    for route in ROUTES {
        let compile =
            |flags: &str| route.compile(&project, &[APPLY], &format!("-fopenmp -MD -c src/a.c {flags}"));
        compile("").succeeds();
        assert!(has_threads(&project, "a.o") && project.read("a.d").contains("src/b.c"), "{route:?}");
        assert_eq!(
            route.compile(&project, &[APPLY], "-fopenmp a.o nap.c && ./a.out lines").succeeds(),
            "7 8 10"
        );
        assert_eq!(project.read("src/a.c"), TUNED);

        compile("-DNDEBUG").complains(0, &["compiles the original", "-DNDEBUG"]);
        assert!(!has_threads(&project, "a.o"));
        project.write("elsewhere.h", "#define nap(i) i\n#undef nap\n");
        compile("-include elsewhere.h").complains(0, &["other headers"]);
        for file in ["src/a.c", "src/size.h", "src/b.c"] {
            let before = project.read(file);
            project.write(file, format!("{before}\n"));
            compile("").complains(0, &[&format!("{file} has changed")]);
            assert!(!has_threads(&project, "a.o"));
            project.write(file, before);
        }
        route.compile(&project, &[APPLY], "-c nap.c").complains(0, &["does not know this file"]);
        route.compile(&project, &[APPLY], "-c src/a.c").complains(0, &["-fopenmp"]);
    }
}

#[test]
fn a_moved_project_builds_under_cmake_and_make() {
    let project = tuned();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(p src/a.c src/b.c nap.c)\n",
    );
    let moved = Project::new(&[]);
    moved.shell(&format!("cp -r {}/. .", project.path().display())).succeeds();
    let report = "$PWD/pragmatist.out/report.json";
    for (folder, options) in [
        (
            "gcc",
            format!(
                "-DCMAKE_C_FLAGS=-fopenmp \"-DCMAKE_C_COMPILER_LAUNCHER=$PRAGMATIST;cc;--apply={report}\""
            ),
        ),
        (
            "clang",
            format!(
                "-DCMAKE_C_COMPILER=clang-19 \"-DCMAKE_C_FLAGS=-fopenmp -fplugin=$($PRAGMATIST plugin --clang clang-19) \
                 -fplugin-arg-pragmatist-apply={report}\""
            ),
        ),
    ] {
        moved
            .shell(&format!("cmake -B {folder} {options} && make -C {folder} -j3 && {folder}/p lines"))
            .prints(&["7 8 10"]);
        assert!(has_threads(&moved, &format!("{folder}/p")));
    }
    moved.write("src/b.c", "int changed;\n");
    for folder in ["gcc", "clang"] {
        moved.shell(&format!("make -C {folder}")).complains(0, &["src/b.c has changed"]);
        assert!(!has_threads(&moved, &format!("{folder}/p")), "a stale object was kept");
    }
}

#[test]
fn a_patch_that_edits_a_header_is_named_and_left() {
    let header = "static void clear(int *a) { for (int i = 0; i < 99; i++) a[i] = 0; }\n";
    let project = Project::new(&[
        ("clear.h", header),
        (
            "a.c",
            "#include \"clear.h\"\nint a[99];\nint main(void) { clear(a); for (int i = 0; i < 99; i++) a[i]++; }\n",
        ),
    ]);
    project.pragmatist("annotate --all a.c").succeeds();
    for route in ROUTES {
        route
            .compile(&project, &[APPLY], "-fopenmp -c a.c")
            .complains(0, &["compiles the original", "cannot swap in", "clear.h"]);
        assert!(!has_threads(&project, "a.o"));
    }
}

#[test]
fn a_report_that_cannot_be_applied_says_why() {
    let project = Project::new(&[("a.c", "int a;\n")]);
    project.write(
        "first.json",
        r#"{"schema": 1, "root": "/p", "loops": [], "patch": {"file": "x", "loops": 1, "applied": false}}"#,
    );
    project.write("newer.json", r#"{"schema": 9}"#);
    for route in ROUTES {
        route.compile(&project, &["apply=first.json"], "-c a.c").complains(0, &["first.json", "tune again"]);
        route.compile(&project, &["apply=newer.json"], "-c a.c").complains(1, &["schema 9"]);
        route.compile(&project, &["apply=none.json"], "-c a.c").complains(1, &["none.json"]);
    }
}

#[test]
fn auto_trusts_no_caller_that_it_cannot_see() {
    let shifting = "#include <stdio.h>\nint a[400001], b[400001];
void add(int *to, int *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] + 1; }
int main(void) { printf(\"%d\", a[400000]); add(b, a, 400000); }\n";
    let early = "extern int a[]; void add(int *, int *, int);
__attribute__((constructor)) static void early(void) { add(a + 1, a, 400000); }\n";
    let project = Project::new(&[("a.c", shifting), ("b.c", early)]);
    for route in ROUTES {
        let ran = route.compile(&project, &["auto"], "-fopenmp a.c b.c && OMP_NUM_THREADS=4 ./a.out");
        assert_eq!(ran.succeeds(), "400000");
        assert!(has_threads(&project, "a.out"));
    }
}

#[test]
fn the_analysis_follows_the_branches_that_the_compiler_takes() {
    let header = "#define VERSION (__GNUC__ * 100 + \\\n __GNUC_MINOR__)\n";
    let source = |condition: &str, when: u8| {
        format!(
            "#include <stdlib.h>\n#include \"v.h\"\n#if {condition}\n#define K {when}\n#else\n#define K {}\n#endif
            int a[400000];\nvoid f(void) {{ for (int i = 1; i < 400000; i++) a[i] = a[i - K] + 1; }}\n",
            1 - when
        )
    };
    for (route, condition) in [
        (Route::Launcher, "__GNUC__ >= 5 && __GNUC_PREREQ(5, 1)"),
        (Route::Launcher, "VERSION > /* across\nlines */ 500 && !__FINITE_MATH_ONLY__"),
        (Route::Launcher, "!defined __clang__ && defined __OPTIMIZE__"),
        (Route::Plugin, "defined __clang__ && defined __OPTIMIZE__"),
    ] {
        for distance in [0, 1] {
            let project = Project::new(&[("v.h", header), ("a.c", &source(condition, distance))]);
            let ran = route.compile(&project, &["auto"], "-O1 -fopenmp -c a.c");
            assert_eq!(has_threads(&project, "a.o"), distance == 0, "{condition}: {ran:#?}");
        }
    }
    let project = Project::new(&[("v.h", header), ("a.c", &source("__GNUC__ >= 5", 0))]);
    project.pragmatist("annotate a.c --apply").succeeds();
    assert!(
        project.read("a.c").contains("#if __GNUC__ >= 5\n") && project.read("a.c").contains("omp parallel")
    );
}

#[test]
fn auto_leaves_out_a_directive_that_races() {
    for (distance, has_own_threads) in [(0, true), (1, false)] {
        let source = format!(
            "#include <stdio.h>\nint a[99999];\nint main(void) {{\n#pragma omp parallel for
            for (int i = 1; i < 99999; i++) a[i] = a[i - {distance}] + 1;\nprintf(\"%d\", a[99998] - __LINE__); }}\n"
        );
        let project = Project::new(&[("a.c", &source)]);
        for route in ROUTES {
            let printed = route.compile(&project, &["auto"], "-fopenmp a.c && ./a.out").succeeds();
            assert_eq!(printed, if has_own_threads { "-5" } else { "99992" });
            assert_eq!(has_threads(&project, "a.out"), has_own_threads);
        }
    }
}

#[test]
fn a_patch_is_built_whole_or_not_at_all() {
    let add = "void add(int *to, int *from) { for (int i = 0; i < 99; i++) to[i] += from[i]; }\n";
    let main = "void add(int *, int *);\nint a[100], b[100];\nint main(void) {
        #ifdef SHIFT\nadd(a + 1, a);\n#endif\nadd(a, b); }\n";
    let other = "void add(int *, int *);\nvoid shift(int *a) { add(a + 1, a); }\n";
    let project = Project::new(&[("add.c", add), ("main.c", main), ("other.c", other)]);
    project.pragmatist("annotate --all add.c main.c").succeeds();
    for route in ROUTES {
        let compile = |rest: &str| route.compile(&project, &[APPLY], &format!("-fopenmp -c {rest}"));
        compile("add.c main.c nap.c").succeeds();
        assert!(has_threads(&project, "add.o"));
        compile("-DSHIFT main.c").complains(1, &["add.c is built with the patch", "-DSHIFT"]);
        compile("other.c").complains(1, &["no part of the tuning", "`add`"]);
    }
}

#[test]
fn preprocessed_input_and_a_missing_binary_are_named() {
    let project = Project::new(&[("a.c", LOOPS)]);
    Route::Plugin.compile(&project, &[], "-save-temps -c a.c").complains(0, &["preprocessed"]);
    let script = "cp $PRAGMATIST 'o\"wn' && export XDG_CACHE_HOME=$PWD/cache
        for n in 1 2 3; do './o\"wn' plugin --clang clang-19 > path$n & done; wait
        cmp path1 path2 && cmp path1 path3 && clang-19 -fplugin=$(cat path1) -c a.c && rm o?wn && clang-19 -fplugin=$(cat path1) -c a.c";
    project.shell(script).complains(0, &["remark: this loop is parallel", "o\"wn is missing"]);
}

#[test]
fn the_launcher_passes_all_else_on() {
    let project = Project::new(&[("a.c", "int f( {\n")]);
    project.pragmatist("cc gcc --version").prints(&["Free Software"]);
    project.pragmatist("cc --auto gcc -c a.c").complains(1, &["a.c:1:"]);
    project.pragmatist("cc sh -c 'exit 7'").complains(7, &[]);
    project.pragmatist("cc no-such-cc a.c").complains(1, &["no-such-cc"]);
}
