//! Sources as people save them.

use crate::Project;

const AWKWARD: &[u8] = b"\xef\xbb\xbf/* caf\xe9 */\r
#include <stdio.h>\r
#define CLEAR(a) for (i = 0; i < 99; i++) a[i] = 1;\r
int a[99], b[99], c[99];\r
scale(to, from, n) int *to, *from; {\r
\tregister i;\r
\tfor (i = 0; i < n; i++)\r
\t\tto[i] += 2 * from[i]; /* \xe9t\xe9 */\r
}\r
main(argc) {\r
\tint i;\r
\tCLEAR(c)\r
\tif (argc) for (i = 0; i < 99; i++) a[i] = i; else for (i = 0; i < 99; i++) a[i] = -i;\r
\tfor (i = 0; \\\r
\t     i < 99; i++) b[i] = \\\r
\t\tstrlen(\"a\\\r
b\") + i;\r
\tif (argc > 5) scale(c + 1, c, 98); else scale(b, a, 99);\r
\tprintf(\"%d %d %d\", a[98], b[98], c[98]); return 0;\r
}";

#[test]
fn the_patch_is_exact_and_the_program_the_same() {
    let name = "mes données/r\u{e9}el.c";
    let [by_patch, by_git, by_apply] = [(); 3].map(|()| {
        let project = Project::new(&[]);
        project.write(name, AWKWARD);
        project.shell(&format!("ln -s '{name}' link.c && chmod 640 link.c")).succeeds();
        project
    });
    by_apply.pragmatist("analyze link.c").prints(&["el.c:12 in main: unknown", "macro"]);
    by_apply.pragmatist("annotate --all --apply link.c").succeeds();
    let patched = std::fs::read(by_apply.path().join(name)).unwrap();
    for (project, tool) in [(by_patch, "patch --binary -p1 <"), (by_git, "git apply")] {
        project
            .shell(&format!("$PRAGMATIST annotate --all link.c && {tool} pragmatist.out/changes.patch"))
            .succeeds();
        assert_eq!(std::fs::read(project.path().join(name)).unwrap(), patched, "{tool}");
    }
    let mut kept = patched.iter();
    assert!(AWKWARD.iter().all(|byte| kept.any(|other| other == byte)), "a byte was lost");
    let text = String::from_utf8_lossy(&patched);
    assert_eq!(
        (text.matches("omp parallel").count(), text.matches('\n').count()),
        (4, text.matches("\r\n").count()),
        "{text}"
    );
    let script = "test -L link.c && stat -Lc %a link.c && gcc -w -std=gnu89 -fopenmp link.c && ./a.out";
    assert_eq!(by_apply.shell(script).succeeds(), "640\n98 296 1");
}

#[test]
fn running_again_on_patched_code_stacks_nothing() {
    let source = "void scale(double *to, double *from, int n) {\n    for (int i = 0; i < n; i++)\n        to[i] = 2 * from[i];\n}
        void rows(double *to, double *from, int n) {\n    for (int i = 0; i < n; i++)\n        for (int j = 0; j < 99; j++) to[99 * i + j] = from[j];\n}
        int a[99][99];\nvoid clear(void) {\n    for (int i = 0; i < 99; i++)\n        for (int j = 0; j < 99; j++) a[i][j] = 0;\n}\n";
    let project = Project::new(&[("a.c", source)]);
    project.pragmatist("annotate --all --apply a.c").succeeds();
    assert_eq!(project.read("a.c").matches("omp parallel").count(), 3);
    project.pragmatist("annotate --all --apply a.c").succeeds();
    assert_eq!(project.patch(), "");
    assert!(project.read("pragmatist.out/previous/changes.patch").contains("omp parallel"));
}

#[test]
fn neither_half_of_a_restructured_or_perforated_loop_is_edited_again() {
    let nest = "for (int i = 0; i < 99; i++) a[i] = 0;";
    let changed = |opening: &str, rest: &str| {
        let project = Project::new(&[(
            "a.c",
            &format!("int a[99];\nvoid f(int n) {{\n{opening}\n{nest}\n{rest}\n}}\n"),
        )]);
        project.pragmatist("annotate --all a.c").succeeds();
        project.patch().matches("omp parallel").count()
    };
    let original = format!("}} else\n{nest}\n}}");
    assert_eq!(
        changed("{\n#define MIN 1\n/* The nest after `else`, restructured: tiled. */\nif (n) {", &original),
        0
    );
    assert_eq!(changed("{\n/* Approximate: perfo(large, 2). */", "}"), 0);
    assert_eq!(changed("{\n/* The user's own. */\nif (n) {", &original), 2);
}

#[test]
fn a_file_past_a_limit_is_named_and_the_rest_is_analysed() {
    let deep = format!("void f(int n) {{ {}n++;{} }}", "if (n) {".repeat(700), "}".repeat(700));
    let project = Project::new(&[
        ("deep.c", &deep),
        ("a.c", "void g(int *a) { for (int i = 0; i < 9; i++) a[i] = 0; }"),
    ]);
    let ran = project.shell("truncate -s 65M huge.c && $PRAGMATIST analyze huge.c deep.c a.c");
    assert!(
        ran.complains(1, &["huge.c", "64 MiB", "deep.c", "nested too deeply"])
            .contains("a.c:1 in g: parallel")
    );
}

#[test]
fn thousands_of_labels_or_branches_are_no_nesting() {
    let chain = |link: &str| (0..3000).map(|at| link.replace('$', &at.to_string())).collect::<String>();
    let source = format!(
        "int a[99], b[99];
        static int kind(int x) {{ switch (x) {{ {} return 1; }} return 0; }}
        int pick(int x) {{ {} return 0; }}
        void f(void) {{ for (int i = 0; i < 99; i++) a[i] = kind(b[i]); }}",
        chain("case $:\n"),
        chain("if (x == $) return $; else\n")
    );
    Project::new(&[("a.c", &source)]).pragmatist("analyze a.c").prints(&["in f: parallel"]);
}

#[test]
fn a_crash_of_the_parser_costs_one_file() {
    let project = Project::new(&[
        ("crash.c", "#pragma clang __debug parser_crash\nint a;\n"),
        ("a.c", "void g(int *a) { for (int i = 0; i < 9; i++) a[i] = 0; }"),
    ]);
    assert!(
        project
            .pragmatist("analyze crash.c a.c")
            .complains(1, &["crash.c was not analysed"])
            .contains("a.c:1 in g: parallel")
    );
}
