//! The compiler's own reading of a unit, and the other builds that a patch meets.

use crate::{Project, SQUARES, TUNE};

const DIRECTIVE: &str = "#pragma omp parallel for";

/// A loop whose elements each need the one before where the condition holds. The test is outside the loop.
fn chained_if(condition: &str) -> String {
    format!(
        "#if {condition}\n#define BACK 1\n#else\n#define BACK 0\n#endif
        int a[9999];\nvoid f(void) {{\nfor (int i = 1; i < 9999; i++) a[i] = a[i - BACK] + 1;\n}}\n"
    )
}

/// The lines that `annotate` adds to `file`.
fn added(project: &Project, compiler: &str, file: &str, flags: &str) -> String {
    project
        .shell(&format!("CC='{compiler}' CXX='{compiler}' $PRAGMATIST annotate --all {file} -- {flags}"))
        .succeeds();
    let patch = project.patch();
    let lines =
        patch.lines().filter(|line| !line.starts_with("+++")).filter_map(|line| line.strip_prefix('+'));
    lines.map(str::trim).collect::<Vec<_>>().join("\n")
}

fn added_to(source: &str, compiler: &str, flags: &str) -> String {
    added(&Project::new(&[("a.c", source)]), compiler, "a.c", flags)
}

#[test]
fn the_compiler_tells_what_its_flags_mean() {
    for (compiler, flags, condition) in [
        ("gcc", "-march=nehalem -mtune=intel", "defined __SSE4_2__"),
        ("gcc", "--define-macro CHAIN", "defined CHAIN"),
        ("gcc", "--include=chain.h", "defined CHAIN"),
        ("gcc", "--std c99", "__STDC_VERSION__ < 201112L"),
        ("gcc", "-fno-pie", "!defined __PIE__"),
        ("gcc", "-fstack-protector-all", "defined __SSP_ALL__"),
        ("clang-19", "-Ofast", "defined __FAST_MATH__"),
        ("clang-19", "--define-macro=CHAIN", "defined CHAIN"),
    ] {
        let project = Project::new(&[("a.c", &chained_if(condition)), ("chain.h", "#define CHAIN\n")]);
        assert_eq!(added(&project, compiler, "a.c", flags), "", "{flags}");
        assert!(added(&project, compiler, "a.c", "-fPIE").contains(DIRECTIVE), "{flags}");
    }
}

#[test]
fn a_predefined_value_in_code_is_the_compiler_s() {
    let source =
        "int a[999];\nvoid f(void) { for (int i = 1; i < 999; i++) a[i] = a[i - __FINITE_MATH_ONLY__] + 1; }";
    assert_eq!(added_to(source, "gcc", "-Ofast"), "");
    assert!(added_to(source, "gcc", "-O3").contains(DIRECTIVE));
}

#[test]
fn headers_are_found_where_a_wrapper_and_gcc_find_them() {
    let source =
        format!("#include <quadmath.h>\n#include <stdatomic.h>\n#include <site.h>\n{}", chained_if("SITE"));
    let project = Project::new(&[("a.c", &source), ("site/site.h", "#define SITE CHOICE\n")]);
    for (choice, is_patched) in [(0, true), (1, false)] {
        project.write("bin/cc", format!("#!/bin/sh\nexec gcc -Isite -DCHOICE={choice} \"$@\"\n"));
        project.shell("chmod +x bin/cc").succeeds();
        assert_eq!(added(&project, "bin/cc", "a.c", "").contains(DIRECTIVE), is_patched);
    }
}

#[test]
fn a_directive_is_kept_from_the_compiler_that_takes_an_unsafe_branch() {
    let has = "#define HAS(name) __has_builtin(name)\n";
    for only_in_clang in [
        "defined __clang__",
        "HAS(__builtin_bitreverse8)",
        "__has_attribute(overloadable)",
        "!__has_include(<quadmath.h>)",
    ] {
        let source = format!("{has}{}", chained_if(only_in_clang));
        assert_eq!(
            added_to(&source, "gcc", ""),
            format!("#ifndef __clang__\n{DIRECTIVE}\n#endif"),
            "{only_in_clang}"
        );
        assert_eq!(added_to(&source, "clang-19", ""), "");
        let source = format!("{has}{}", chained_if(&format!("!({only_in_clang})")));
        assert_eq!(added_to(&source, "clang-19", ""), format!("#ifdef __clang__\n{DIRECTIVE}\n#endif"));
        assert_eq!(added_to(&source, "gcc", ""), "");
    }
    let by_the_system = format!("#include <stdlib.h>\n{}", chained_if("!__HAVE_FLOAT128"));
    assert!(added_to(&by_the_system, "gcc", "").starts_with("#ifndef __clang__"));
    let renumbered = format!("#line 50 \"a.y\"\n{has}{}", chained_if("!HAS(__builtin_bitreverse8)"));
    assert_eq!(added_to(&renumbered, "gcc", ""), "");
    let harmless = chained_if("defined __clang__").replace("BACK 1", "BACK (2 - 2)");
    assert_eq!(added_to(&harmless, "gcc", ""), DIRECTIVE);
}

#[test]
fn a_later_iteration_does_not_crash_before_an_assertion_has_failed() {
    let source =
        "#include <assert.h>\n#include <math.h>\n#include <stdlib.h>\nstatic double table[9], out[99999];
        static double work(double x) { for (int k = 0; k < 200; k++) x = sqrt(x + k); return x; }
        int main(int count, char **words) {
        int *list = calloc(99999, sizeof *list), at = atoi(words[1]);
        if (at) { list[at] = -1; while (++at < 99999) list[at] = 2000000000; }
        for (int i = 0; i < 99999; i++) { assert(list[i] >= 0); out[i] = work(table[list[i]]); }
        return out[count] < 1; }\n";
    let project = Project::new(&[("a.c", source)]);
    let added = added(&project, "gcc", "a.c", "");
    assert!(added.contains("= 1;\n#ifndef NDEBUG\n") && added.contains(DIRECTIVE), "{added}");
    let build = |flags: &str| format!("gcc -O1 -fopenmp {flags} a.c -lm && OMP_NUM_THREADS=4 ./a.out");
    project.shell(&format!("patch -p1 < pragmatist.out/changes.patch && {} 0", build("-DNDEBUG"))).succeeds();
    project.shell(&format!("{} 20000; exit $?", build(""))).complains(134, &["list[i] >= 0"]);
}

#[test]
fn a_proof_covers_the_build_with_assertions_and_the_one_without() {
    let asserting = |test: &str| {
        format!(
            "#include <assert.h>\nint a[999];\nvoid f(void) {{\nfor (int i = 1; i < 999; i++) {{ a[i] = i; assert({test}); }}\n}}\n"
        )
    };
    assert_eq!(added_to(&asserting("a[i] > 0"), "gcc", "-DNDEBUG"), DIRECTIVE);
    assert_eq!(
        added_to(&asserting("a[i] > a[i - 1]"), "gcc", "-DNDEBUG"),
        format!("#ifdef NDEBUG\n{DIRECTIVE}\n#endif")
    );
    assert_eq!(added_to(&asserting("no_such_name"), "gcc", "-DNDEBUG"), DIRECTIVE);
    assert_eq!(
        added_to(&chained_if("defined NDEBUG"), "gcc", ""),
        format!("#ifndef NDEBUG\n{DIRECTIVE}\n#endif")
    );
    assert_eq!(
        added_to(&chained_if("defined __clang__ && !defined NDEBUG"), "gcc", "-DNDEBUG"),
        format!("#if (!defined(__clang__) || defined(NDEBUG))\n{DIRECTIVE}\n#endif")
    );
}

#[test]
fn a_proof_covers_the_build_without_openmp() {
    let tail = "int last;\nvoid g(void) {\nint i = 1;\nwhile (i < 999) { a[i] = a[i - BACK] + 1; i++; }\nlast = i; }\n";
    let patch = added_to(&(chained_if("!defined _OPENMP") + tail), "gcc", "-fopenmp");
    assert!(patch.matches("#ifdef _OPENMP").count() == 2 && patch.contains("#else"), "{patch}");
}

#[test]
fn a_feature_test_outside_a_condition_is_known_only_for_clang() {
    let source = "#define BACK !__has_builtin(__builtin_bitreverse8)\nint a[999];
        void f(void) {\nfor (int i = 1; i < 999; i++) a[i] = a[i - BACK] + 1;\n}\n";
    assert_eq!(added_to(source, "gcc", ""), "");
    assert_eq!(added_to(source, "clang-19", ""), format!("#ifdef __clang__\n{DIRECTIVE}\n#endif"));
}

#[test]
fn a_branch_that_the_loop_leaves_out_leaves_the_directive_out() {
    let with = |above: &str, inside: &str| {
        let source = format!(
            "int a[999];\nvoid f(void) {{\n{above}\nfor (int i = 1; i < 999; i++) {{\na[i] = i;\n{inside}\n}}\n}}\n"
        );
        added_to(&source, "gcc", "-DLEVEL=1")
    };
    assert_eq!(
        with("", "#ifdef SUM\na[i] += a[i - 1];\n#endif"),
        format!("#ifndef SUM\n{DIRECTIVE}\n#endif")
    );
    assert!(
        with("", "#if LEVEL > 1\na[0]++;\n#elif LEVEL\na[i]++;\n#endif")
            .starts_with("#if !(LEVEL > 1) && (LEVEL)\n")
    );
    assert!(with("#ifdef TUNED\n#pragma GCC unroll 4\n#endif", "").starts_with("#ifndef TUNED\n"));
    assert_eq!(with("#ifdef TUNED\na[0] = 1;\n#endif", "#if 0\na[0]++;\n#endif"), DIRECTIVE);
    assert_eq!(with("", "#undef LEVEL\n#ifdef LEVEL\na[0]++;\n#endif"), "");
}

#[test]
fn a_compiler_that_cannot_be_asked_leaves_its_branches_in_doubt() {
    let project = Project::new(&[
        ("a.c", &chained_if("defined __INTEL_COMPILER")),
        ("b.c", &chained_if("defined MINE")),
    ]);
    project
        .shell("CC=no-such-cc $PRAGMATIST annotate --all a.c -- -xHost")
        .prints(&["unknown-branch", "a.c:1"]);
    assert_eq!(project.patch(), "");
    assert_eq!(added(&project, "no-such-cc", "b.c", "-xHost"), DIRECTIVE);
}

#[test]
fn a_function_that_only_gcc_takes_costs_only_its_own_loops() {
    let source = "#include <stdlib.h>\nstatic int a[999], b[999];
        static void copy(int *to, int *from) {\nfor (int i = 0; i < 998; i++) to[i] = from[i];\n}
        void old() { int *p = malloc(8); copy(a + 1, a);\nfor (int i = 0; i < 2; i++) p[i] = 0; }
        int main() { copy(a, b); old(); }\n";
    let project = Project::new(&[("a.cpp", source)]);
    project.pragmatist("analyze a.cpp -- -fpermissive").prints(&[
        "in copy: guarded",
        "in old: unknown",
        "rejects its function",
    ]);
    project.pragmatist("analyze a.cpp").complains(1, &["was not analysed"]);
}

#[test]
fn a_copy_on_write_string_is_no_plain_array() {
    let source = "#include <string>\nvoid f() { std::string s(999, 'a');\nfor (int i = 0; i < 999; i++) s[i] = 'b'; }\n";
    let project = Project::new(&[("a.cpp", source)]);
    assert_eq!(added(&project, "g++", "a.cpp", "-D_GLIBCXX_USE_CXX11_ABI=0"), "");
    assert!(added(&project, "g++", "a.cpp", "").contains(DIRECTIVE));
}

#[test]
fn a_library_s_callers_are_unknown() {
    let project = Project::new(&[
        (
            "lib.c",
            "int shift;\nvoid add(int *to, int *from) {\nfor (int i = 0; i < 99; i++) to[i] += from[i];\n}
            void move(int *a) {\nfor (int i = 0; i < 99; i++) a[i + shift] = a[i] + 1;\n}\n",
        ),
        (
            "main.c",
            "void add(int *, int *), move(int *);\nint a[99], b[99];\nint main(void) { add(a, b); move(a); }\n",
        ),
    ]);
    let open = ["in add: guarded", "in move: guarded"];
    project.pragmatist("analyze lib.c main.c").prints(&["in add: parallel", "in move: parallel"]);
    for flag in ["-fPIC", "-Dlib_EXPORTS"] {
        project.pragmatist(&format!("analyze lib.c main.c -- {flag}")).prints(&open);
    }
    let configured = |targets: &str| {
        project.write(
            "CMakeLists.txt",
            format!("cmake_minimum_required(VERSION 3.13)\nproject(p C)\n{targets}"),
        );
        project.shell("cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && $PRAGMATIST analyze -p build")
    };
    configured("add_library(l STATIC lib.c)\nadd_executable(p main.c)\ntarget_link_libraries(p l)")
        .prints(&open);
    configured("add_executable(p main.c lib.c)\ntarget_compile_options(p PRIVATE -fPIC)")
        .prints(&["in add: parallel"]);
}

#[test]
fn a_library_s_header_is_open_to_its_clients() {
    let header =
        "static inline void add(int *to, int *from) {\nfor (int i = 0; i < 99; i++) to[i] += from[i];\n}
        template <class T> void clear(T *a) {\nfor (int i = 0; i < 99; i++) a[i] = 0;\n}\n";
    let source = "#include \"lib.h\"\nstatic int a[99], b[99];\nvoid f() { add(a, b); clear(a); }\n";
    let project = Project::new(&[("lib.h", header), ("lib.cpp", source)]);
    project.pragmatist("analyze lib.cpp").prints(&["in add: parallel", "in clear: parallel"]);
    project.pragmatist("analyze lib.cpp -- -fPIC").prints(&["in add: guarded", "clients may instantiate"]);
}

#[test]
fn annotate_wakes_nothing_that_may_change_the_results() {
    let is_patched = |rest: &str, flags| {
        let own = "int a[999], t, sum;\nvoid f(void) {\nfor (int i = 0; i < 999; i++) a[i] = i;\n}";
        added_to(&format!("{own}\n{rest}\n"), "gcc", flags) == DIRECTIVE
    };
    let dormant = |clauses: &str, body: &str| {
        format!(
            "void g(void) {{ int u;\n{DIRECTIVE} {clauses}\nfor (int i = 1; i < 999; i++) {{ {body} }} }}"
        )
    };
    let total = "u = a[i]; sum += u * u;";
    assert!(is_patched(&dormant("private(u) reduction(+: sum) schedule(dynamic)", total), ""));
    for clauses in
        ["reduction(+: sum)", "private(u)", "private(u) reduction(*: sum)", "private(u, a) reduction(+: sum)"]
    {
        assert!(!is_patched(&dormant(clauses, total), ""), "{clauses}");
    }
    let racy = dormant("", "a[i] += a[i - 1];");
    assert!(!is_patched(&racy, "") && is_patched(&racy, "-fopenmp"));
    let by_macro = |pragma| format!("#define P(x) _Pragma(#x)\nvoid g(void) {{ P({pragma}) for (;;); }}");
    assert!(is_patched(&by_macro("GCC unroll 2"), "") && !is_patched(&by_macro("omp parallel"), ""));
    assert!(is_patched("#ifdef _OPENMP\n#include <omp.h>\n#endif", ""));
    assert!(!is_patched("#ifdef _OPENMP\nint seed = 2;\n#else\nint seed = 1;\n#endif", ""));
}

#[test]
fn tune_compares_a_woken_branch_and_trusts_no_woken_directive() {
    let project = Project::slow(&format!("{SQUARES}\n#ifdef _OPENMP\nfflush(stdout);\n#endif"));
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["Speedup", "compared on this workload"]);
    let unreached =
        format!("if (argc > 9) {{\n{DIRECTIVE}\nfor (int i = 1; i < 16; i++) a[i] += a[i - 1]; }}");
    let project = Project::slow(&format!("{SQUARES}\n{unreached}"));
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["No patch: -fopenmp would also turn on a directive"]);
    assert_eq!(project.patch(), "");
}

#[test]
fn the_flag_wakes_code_under_any_macro_that_it_defines() {
    let source = |before: &str| format!("{before}\n{}", chained_if("0"));
    let tested = source("#ifdef _REENTRANT\nint scale = 2;\n#endif");
    assert_eq!(added_to(&tested, "gcc", ""), "");
    assert!(added_to(&tested, "gcc", "-pthread").contains(DIRECTIVE));
    assert!(
        added_to(&source("#ifndef _REENTRANT\n#define _REENTRANT\n#endif"), "gcc", "").contains(DIRECTIVE)
    );
}

#[test]
fn a_flag_of_the_linker_may_replace_a_pure_function() {
    let source =
        "#include <math.h>\ndouble a[999];\nvoid f(void) { for (int i = 0; i < 999; i++) a[i] = cbrt(i); }";
    assert!(added_to(source, "gcc", "-Wl,--wrap=log").contains(DIRECTIVE));
    assert_eq!(added_to(source, "gcc", "-Wl,--wrap=cbrt"), "");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn excess_precision_leaves_real_numbers_alone() {
    let source = |ty: &str| {
        format!(
            "{ty} a[999]; int f(void) {{ {ty} best = 0; int at = 0;
            for (int i = 0; i < 999; i++) if (a[i] / 3 > best) best = a[i] / 3, at = i;\nreturn at; }}"
        )
    };
    assert!(added_to(&source("double"), "gcc", "").contains("omp parallel"));
    assert!(added_to(&source("int"), "gcc", "-mfpmath=387").contains("omp parallel"));
    assert_eq!(added_to(&source("double"), "gcc", "-mfpmath=387"), "");
}

#[test]
fn constants_may_be_single() {
    let source = |back: &str| {
        format!(
            "int a[999];\nvoid f(void) {{\nfor (int i = 1; i < 999; i++) a[i] = a[i - ({back})] + 1;\n}}\n"
        )
    };
    let flag = "-fsingle-precision-constant";
    assert_eq!(added_to(&source("sizeof 0.5 == 4"), "gcc", ""), DIRECTIVE);
    assert_eq!(added_to(&source("sizeof 0.5 == 4"), "gcc", flag), "");
    assert_eq!(
        added_to(&source("sizeof 0.5 == 8"), "gcc", flag),
        format!("#ifndef __clang__\n{DIRECTIVE}\n#endif")
    );
}

#[test]
fn what_the_flag_wakes_in_another_build_counts() {
    let source = |directive: &str| {
        format!(
            "int a[999];\nvoid f(void) {{\nfor (int i = 0; i < 999; i++) a[i] = i;\n#ifndef NDEBUG\n{directive}
            for (int i = 1; i < 999; i++) a[i] += a[i - 1];\n#endif\n}}\n"
        )
    };
    assert!(added_to(&source(""), "gcc", "-DNDEBUG").contains(DIRECTIVE));
    for woken in [DIRECTIVE, "#ifdef _OPENMP\na[0] = 1;\n#endif"] {
        assert_eq!(added_to(&source(woken), "gcc", "-DNDEBUG"), "", "{woken}");
    }
}

#[test]
fn a_macro_of_another_build_may_rewrite_an_edit() {
    let source = |name: &str| {
        format!(
            "#ifndef NDEBUG\n#define {name} 9\n#endif\nint a[999];
            int f(void) {{ int m = 0;\nfor (int i = 0; i < 999; i++) if (a[i] > m) m = a[i];\nreturn m; }}\n"
        )
    };
    assert!(added_to(&source("most"), "gcc", "-DNDEBUG").contains(DIRECTIVE));
    assert_eq!(added_to(&source("max"), "gcc", "-DNDEBUG"), "");
}

#[test]
fn a_vendor_s_header_may_follow_the_build() {
    let added = |test: &str| {
        let header = format!("#ifdef {test}\n#define BACK 0\n#else\n#define BACK 1\n#endif\n");
        let source = "#include <vendor.h>\nint a[999];
            void f(void) {\nfor (int i = 1; i < 999; i++) a[i] = a[i - BACK] + 1;\n}\n";
        let project = Project::new(&[("a.c", source), ("lib/vendor.h", &header)]);
        added(&project, "gcc", "a.c", "-DNDEBUG -isystem lib")
    };
    assert!(added("__linux__").starts_with(DIRECTIVE));
    assert!(added("NDEBUG").starts_with("#ifdef NDEBUG"));
    assert_eq!(added("__clang__"), "");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_exact_patch_stores_no_product_that_the_compiler_would_fuse() {
    let source = "double x[999], y[999];
static double far(double v) { for (int k = 0; k < 900; k++) v = v * 0.77 + 0.1; return v * v; }
static double tree(int n, double v) { return n < 2 ? v : tree(n - 1, v) * 0.7 - tree(n - 2, v); }
int main(void) {
for (int i = 1; i < 999; i++) y[i] = far(x[i]) - y[i - 1];
y[0] = tree(30, y[9]);
}";
    let project = Project::new(&[("a.c", source)]);
    for (options, is_edited) in [
        ("-- -mfma", true),
        ("--exact", true),
        ("--exact -- -mfma -ffp-contract=off", true),
        ("--exact -- -mfma", false),
    ] {
        project.pragmatist(&format!("annotate --loop a.c:5 --loop a.c:6 a.c {options}")).succeeds();
        assert_eq!(
            ["omp parallel for", "omp task"].map(|it| project.patch().contains(it)),
            [is_edited; 2],
            "{options}"
        );
    }
}
