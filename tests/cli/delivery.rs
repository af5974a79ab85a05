//! A patch builds under the project's own compiler and flags, or leaves the loop with the reason.

use crate::{Project, SQUARES, TUNE};

const CLEAR: &str = "for (int i = 0; i < 999; i++) a[i] = 0;";

/// `file` has an array `a`, and then this in a function.
fn with_body(file: &str, before: &str, body: &str) -> Project {
    Project::new(&[(file, &format!("{before}\nint a[999], best;\nvoid f(void) {{\n{body}\n}}\n"))])
}

fn directives(project: &Project) -> usize {
    project.patch().lines().filter(|line| line.starts_with('+') && line.contains("omp parallel")).count()
}

#[test]
fn directives_are_hidden_only_where_an_unknown_pragma_is_an_error() {
    let project = with_body("a.c", "#include \"b.h\"", &format!("{CLEAR}\ng(a);"));
    project.write("inc/b.h", format!("static inline void g(int *a) {{\n{CLEAR}\n}}\n"));
    for flags in ["-Wall", "-Werror", "-Wall -Werror -Wno-unknown-pragmas"] {
        project.pragmatist(&format!("annotate --all a.c -- -Iinc {flags}")).succeeds();
        assert!(directives(&project) == 2 && !project.patch().contains("_OPENMP"), "{flags}");
    }
    project.pragmatist("annotate --all --apply a.c -- -Iinc -Wall -Werror").succeeds();
    assert_eq!(directives(&project), 2);
    project
        .shell("gcc -Iinc -Wall -Werror -c a.c && gcc -Iinc -Wall -Werror -fopenmp -c a.c && nm a.o")
        .prints(&["GOMP"]);
}

#[test]
fn a_tuned_patch_builds_without_openmp_too() {
    let project = Project::slow(SQUARES);
    project.pragmatist(&format!("a.c {TUNE} --apply -- -Wall -Werror")).prints(&["Speedup"]);
    project.shell("gcc -Wall -Werror -c a.c").succeeds();
}

#[test]
fn an_edit_that_does_not_build_costs_only_its_own_loop() {
    let project = with_body("a.c", "#include \"b.h\"", &format!("{CLEAR}\n{CLEAR}\ng(a);"));
    project.write("b.h", format!("static void g(int *a) {{\n#pragma acc parallel loop\n{CLEAR}\n}}\n"));
    project
        .shell("CC=gcc $PRAGMATIST annotate --all a.c -- -fopenacc")
        .prints(&["b.h:3 in g: left as it is", "does-not-build"]);
    assert_eq!(directives(&project), 2);
    project.pragmatist("annotate --all a.c").succeeds();
    assert_eq!(directives(&project), 3);
}

#[test]
fn a_range_for_needs_openmp_5() {
    let project = with_body("a.cpp", "", &format!("for (int &cell : a) cell = 1;\n{CLEAR}"));
    let annotate = "CXX=clang++-19 $PRAGMATIST annotate --all a.cpp";
    project.shell(annotate).succeeds();
    assert_eq!(directives(&project), 2);
    project.shell(&format!("{annotate} --apply -- -fopenmp-version=45")).prints(&["older than 5.0"]);
    assert_eq!(directives(&project), 1);
    project.shell("clang++-19 -fopenmp -fopenmp-version=45 -c a.cpp").succeeds();
}

#[test]
fn nothing_comes_between_a_loop_and_what_is_bound_to_it() {
    for (above, why) in [
        ("if (best) [[likely]] /* often */", "an attribute must stay"),
        ("[[omp::directive(parallel for)]]", "already under an OpenMP directive"),
        ("#pragma unroll_and_jam", "another pragma must stay"),
    ] {
        let project = with_body("a.cpp", "", &format!("{above}\n{CLEAR}\n[[maybe_unused]] int b;\n{CLEAR}"));
        project.pragmatist("analyze a.cpp -- -std=c++20").prints(&[why]);
        project.pragmatist("annotate --all a.cpp -- -std=c++20 -fopenmp").succeeds();
        assert_eq!(directives(&project), 1, "{above}");
    }
}

#[test]
fn no_macro_rewrites_the_words_of_an_edit() {
    let sum = "for (int i = 0; i < 999; i++) best += a[i];";
    // With the first, the edit builds and races.
    for (definition, clashes) in
        [("reduction(x)", true), ("parallel 0", true), ("parallel(x) x", false), ("max 9", false)]
    {
        let project = with_body("a.c", &format!("#define {definition}"), sum);
        let said = project.pragmatist("annotate --all a.c").succeeds();
        assert_eq!(
            (said.contains("is a macro here"), directives(&project) == 0),
            (clashes, clashes),
            "{definition}"
        );
    }
    let project =
        with_body("a.c", "struct { int sum; } all;\n#define sum all.sum", &sum.replace("best", "sum"));
    project.pragmatist("annotate --all a.c").prints(&["`sum`, which is a macro"]);
}

#[test]
fn a_counter_is_not_copied() {
    for (parameters, count) in [("int *to, int *from", 0), ("int *restrict to, int *from", 1)] {
        let source = format!(
            "#define NEXT __COUNTER__\n#define ID NEXT\nvoid f({parameters}) {{\nfor (int i = 0; i < 999; i++) if (from[i]) to[i] = ID;\n}}\n"
        );
        let project = Project::new(&[("a.c", &source)]);
        let said = project.pragmatist("annotate --all a.c").succeeds();
        assert_eq!((directives(&project), said.contains("__COUNTER__")), (count, count == 0));
    }
}

#[test]
fn an_edit_must_build_with_the_other_compiler_too() {
    for (name, count) in [("TABLE", 1), ("table", 0)] {
        let body = format!(
            "const Table &table = TABLE;\nfor (int i = 0; i < 999; i++) {{
            [[maybe_unused]] auto scaled = [](int k) {{ return k * {name}.step; }}; a[i] = i; }}"
        );
        let project =
            with_body("a.cpp", "struct Table { int step; }; static constexpr Table TABLE{3};", &body);
        let said = project.shell("CXX=g++ $PRAGMATIST annotate --all --apply a.cpp").succeeds();
        assert_eq!(
            (directives(&project), said.contains("does not build its edit")),
            (count, count == 0),
            "{said}"
        );
        project.shell("clang++-19 -fopenmp -c a.cpp").succeeds();
    }
}

#[test]
fn a_dormant_directive_must_build_in_a_file_without_edits() {
    for (clause, count) in [("shared(b)", 1), ("", 0)] {
        let project = with_body("a.c", "", CLEAR);
        let directive = format!("#pragma omp parallel for default(none) {clause}");
        project.write(
            "b.c",
            format!("int b[9];\nvoid g(void) {{\n{directive}\nfor (int i = 0; i < 9; i++) b[i] = i; }}"),
        );
        let said = project.pragmatist("annotate --all a.c b.c").succeeds();
        assert_eq!(
            (directives(&project), said.contains("does not build b.c")),
            (count, count == 0),
            "{said}"
        );
    }
}
