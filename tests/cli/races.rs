//! Loops that the analysis cannot prove, and the race check.

use crate::{Project, TUNE};

/// Scatters through indices read at run time, in a way that no inspection follows. Colliding ones store the same value,
/// so only the race check can tell.
fn scatter(indices: &str) -> Project {
    let project = Project::slow(
        "static int to[16], a[16];
        for (int i = 0; i < 16; i++) if (scanf(\"%d\", &to[i]) != 1) abort();
        for (int i = 0; i < 16; i++) a[to[i] ^ 1] = cell(to[i] + (a[to[i] ^ 1] < 0));
        printf(\"%d\\n\", a[3] + a[14]);",
    );
    project.write("input", indices);
    project
}

const SCATTER: &str = "a.c --run '{exe} < input'";

#[test]
fn an_unproven_loop_is_taken_only_on_request_and_is_marked() {
    let project = scatter("15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0");
    project.pragmatist(&format!("{SCATTER} {TUNE}")).prints(&["--speculate"]);
    assert_eq!(project.patch(), "");
    project.pragmatist(&format!("{SCATTER} {TUNE} --speculate")).prints(&["not proven", "Speedup"]);
    assert!(project.patch().contains("not proven"));
}

#[test]
fn a_race_that_leaves_the_output_alone_is_caught() {
    let project = scatter("0 1 2 3 3 5 6 7 8 9 10 11 12 13 14 15");
    project.pragmatist(&format!("{SCATTER} {TUNE} --loop a.c:9")).prints(&["data race", "a.c:"]);
    assert_eq!(project.patch(), "");
}

#[test]
fn check_races_catches_a_race_in_a_proven_loop() {
    let project = Project::slow(
        "int a[16]; int count(int);
        for (int i = 0; i < 16; i++) a[i] = count(cell(i));
        printf(\"%d\\n\", a[5]);",
    );
    // The promise is broken on the heap, which no watch of static variables sees.
    let count = "void *malloc(unsigned long); static int *calls;
        __attribute__((constructor)) static void start(void) { calls = malloc(4); }
        int count(int n) { ++*calls; return n; }\n";
    project.write("count.c", count);
    let tune = format!("a.c {TUNE} --pure count --link-flags count.c --check-races");
    project.pragmatist(&tune).prints(&["rejected", "data race"]);
    assert_eq!(project.patch(), "");
}

#[test]
fn a_loop_that_reaches_uninstrumented_code_is_never_called_tested() {
    let project = Project::slow(
        "int a[16];
        for (int i = 0; i < 16; i++) a[i] = cell(i) + (l64a(i + 1) != 0);
        printf(\"%d\\n\", a[5]);",
    );
    for request in ["--speculate", "--loop a.c:8"] {
        project
            .pragmatist(&format!("a.c {TUNE} {request}"))
            .prints(&["`l64a`", "ThreadSanitizer sees no race"]);
        assert_eq!(project.patch(), "");
    }
}
