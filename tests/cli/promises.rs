//! What the user vouches for is checked on the workload and named in the patch. Each false promise here leaves the
//! output as it is.

use crate::{Project, SLOW_CELL, TUNE};

fn with_a_vendor(declaration: &str, library: &str) -> Project {
    let body = "int a[16];
        for (int i = 0; i < 16; i++) a[i] = cell(i) + curve(i);
        printf(\"%d\\n\", a[5]);";
    let project = Project::new(&[("vendor.c", library)]);
    project.write("a.c", format!("{SLOW_CELL}{declaration}\nint main(void) {{\n{body}\n}}\n"));
    project.shell("cc -O2 -c vendor.c && cc -O2 -shared -fPIC vendor.c -o libvendor.so").succeeds();
    project
}

const CONST: &str = "int __attribute__((const)) curve(int);";
const LINKS: [&str; 2] = ["--link-flags vendor.o", "--link-flags \"-L$PWD -Wl,-rpath,$PWD -lvendor\""];

#[test]
fn a_pure_function_may_use_the_heap_and_other_libraries() {
    let library = "#include <math.h>\n#include <stdlib.h>
        int curve(int n) { double *volatile own = malloc(8); *own = sin(n); n = *own > 0; free(own); return n; }";
    let project = with_a_vendor(CONST, library);
    for link in LINKS {
        let note = "`curve` has no side effects, and that `nap` has no side effects; no call changed a static variable";
        project.shell(&format!("$PRAGMATIST a.c {TUNE} {link}")).prints(&["Speedup", note]);
        assert!(project.patch().contains("/* Assumes that `curve` has no side effects, and"));
    }
}

#[test]
fn a_pure_function_may_catch_its_own_exceptions() {
    let body = "int main() { int a[16];\nfor (int i = 0; i < 16; i++) a[i] = slow(i);\nreturn a[5] == 9; }\n";
    let library = "#include <unistd.h>\nint slow(int n) { usleep(10000); try { throw n; } catch (int it) { return it; } }";
    let project = Project::new(&[("a.cpp", &format!("int slow(int);\n{body}")), ("slow.cpp", library)]);
    let tune = format!("a.cpp {}", TUNE.replace("nap.c", "slow.cpp").replace("nap", "slow"));
    project.pragmatist(&tune).prints(&["Speedup", "no call changed a static variable"]);
}

#[test]
fn a_function_with_a_cache_is_not_pure() {
    let library =
        "int last, known; int curve(int n) { if (n != last) last = n, known = n * n; return n * n; }";
    for (declaration, option, link) in [(CONST, "", LINKS[0]), ("int curve(int);", "--pure curve", LINKS[1])]
    {
        let project = with_a_vendor(declaration, library);
        let ran = project.shell(&format!("$PRAGMATIST a.c {TUNE} {option} {link}"));
        ran.prints(&[
            "you promised that `curve` has no side effects, but its call at a.c:9 changed a static",
        ]);
        assert_eq!(project.patch(), "");
    }
}

#[test]
fn a_function_that_sets_itself_up_is_pure_once_it_has() {
    let library = "int table[16]; int curve(int n) { if (!table[0]) table[0] = 1; return table[n]; }";
    let tune = format!("a.c {TUNE} --pure curve {}", LINKS[0]);
    let project = with_a_vendor("int curve(int);", library);
    project.pragmatist(&tune).prints(&["call it once before the loop"]);
    project.write("a.c", project.read("a.c").replace("int a[16];", "int a[16]; curve(0);"));
    project.pragmatist(&tune).prints(&["Speedup"]);
}

/// With an argument, `to` and `from` are one array.
fn gathering() -> Project {
    let source = "static void gather(int *__restrict to, const int *from, const int *list) {
            for (int i = 0; i < 16; i++) to[i] = cell(i) + (from[list[i]] < 0);
        }
        int main(int count, char **words) {
            static int a[16], b[16], list[16];
            for (int i = 0; i < 16; i++) list[i] = (i + count) % 16;
            gather(a, count > 1 ? a : b, list);
            printf(\"%d\\n\", a[5]);
        }\n";
    Project::new(&[("a.c", &format!("{SLOW_CELL}{source}"))])
}

#[test]
fn restrict_is_checked_where_the_proof_needs_it() {
    let project = gathering();
    project
        .pragmatist(&format!("a.c {TUNE}"))
        .prints(&["`to` overlaps no other pointer; this workload showed no race"]);
    assert!(project.patch().contains("`to` overlaps no other pointer. */"), "{}", project.patch());
    let ran = project.pragmatist(&format!("a.c {TUNE} --run '{{exe}} same'"));
    ran.prints(&["you promised that `to` overlaps no other pointer, but ThreadSanitizer found"]);
    assert_eq!(project.patch(), "");
}

#[test]
fn a_promise_that_the_proof_does_not_need_is_not_named() {
    let project = gathering();
    project.write("a.c", project.read("a.c").replace("count > 1 ? a : b", "b"));
    project.pragmatist("annotate --all a.c --pure nap").succeeds();
    let patch = project.patch();
    assert!(patch.contains("`nap` has no side effects. */") && !patch.contains("overlaps"), "{patch}");
}

#[test]
fn vouching_for_one_loop_leaves_the_others_in_the_search() {
    let project = Project::slow(
        "static int to[16], a[16], b[16];
        for (int i = 0; i < 16; i++) to[i] = (i * 3 + argc) % 16;
        #pragma neuromp independent
        for (int i = 0; i < 16; i++) a[to[i] ^ 1] = cell(to[i] + (a[to[i] ^ 1] < 0));
        for (int i = 0; i < 16; i++) b[i] = cell(i);
        printf(\"%d\\n\", a[3] + b[14]);",
    );
    let tune = format!("a.c {}", TUNE.replace("1.5", "2.5"));
    project.pragmatist(&tune).prints(&["changes 2 loops", "not proven"]);
    assert!(project.patch().contains("Assumes that no other iteration uses what `a[to[i] ^ 1]` writes"));
}
