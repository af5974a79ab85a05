//! The gain that is reported is the user's, and where there is none, so is the cause.

use crate::outputs::WATCHFUL_NAP;
use crate::{Project, SLOW_CELL, SQUARES, TUNE};

const THOROUGH: &str = "a.c --pure nap --link-flags nap.c --threads 4 --budget 1h --pragmas-only";

/// Two loops, on lines 8 and 11. `shared` tells whether the second one had threads.
fn two_loops(last: &str) -> Project {
    let project =
        Project::slow(&format!("extern int shared; {{ {SQUARES} }} shared = 0;\n{{ {SQUARES} }}\n{last}"));
    project.write("nap.c", WATCHFUL_NAP);
    project
}

fn changed_lines(project: &Project) -> Vec<u64> {
    let hot = project.tuning()["hot_loops"].as_array().unwrap().clone();
    hot.iter().filter(|it| it["outcome"] == "chosen").map(|it| it["line"].as_u64().unwrap()).collect()
}

#[test]
fn a_loop_that_costs_the_rest_more_than_it_gains_is_left_out() {
    let project = two_loops("if (shared) usleep(500000);");
    project.pragmatist(THOROUGH).prints(&["whole runs are better without it", "Speedup"]);
    assert_eq!(changed_lines(&project), [8]);
}

#[test]
fn a_loop_that_fails_only_at_confirmation_costs_only_itself() {
    let project = two_loops("printf(\"%d\\n\", shared && atoi(getenv(\"OMP_NUM_THREADS\")) == 7);");
    project.pragmatist(THOROUGH).prints(&["rejected: standard output differs", "Speedup"]);
    assert_eq!(changed_lines(&project), [8]);
}

#[test]
fn binding_is_asked_for_only_where_it_matters() {
    let project = Project::slow(&format!(
        "{SQUARES}\nextern int shared; if (argc > 1 && shared && !getenv(\"OMP_PROC_BIND\")) usleep(400000);"
    ));
    project.write("nap.c", WATCHFUL_NAP);
    let tune =
        |run: &str| project.shell(&format!("env -u OMP_PROC_BIND $PRAGMATIST a.c {TUNE} --run '{run}'"));
    assert!(!tune("{exe}").succeeds().contains("OMP_PROC_BIND"));
    tune("{exe} matters").prints(&["Speedup", "export OMP_PROC_BIND=spread"]);
    assert_eq!(project.tuning()["environment"]["OMP_PROC_BIND"], "spread");
}

#[test]
fn the_cost_of_openmp_alone_is_named() {
    let project = Project::slow(&format!("{SQUARES}\n#ifdef _OPENMP\nusleep(500000);\n#endif"));
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["No gain", "With -fopenmp alone"]);
    project.write("a.c", project.read("a.c").replace("usleep(500000)", "abort()"));
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["even the unpatched program", "SIGABRT"]);
}

#[test]
fn units_that_test_openmp_agree() {
    let project = Project::slow(&format!(
        "int has_it(void);\n#ifdef _OPENMP\nif (!has_it()) abort();\n#endif\n{SQUARES}"
    ));
    project.write("b.c", "int has_it(void) {\n#ifdef _OPENMP\nreturn 1;\n#endif\nreturn 0; }\n");
    project.pragmatist(&format!("a.c b.c {TUNE}")).prints(&["Speedup"]);
}

#[test]
fn a_threshold_is_measured_and_tiny_entries_keep_the_original_loop() {
    let source = "static int a[4000];
        static void fill(int n) {\nfor (int i = 0; i < n; i++)\na[i] = i % 250 == 249 ? cell(i) : i;\n}
        int main(int argc, char **argv) {
            for (int left = atoi(argv[2]); left > 0; left--) fill(atoi(argv[1]));
            printf(\"%d\\n\", a[1] + a[249]);\n}\n";
    let project = Project::new(&[(
        "a.c",
        &format!("{SLOW_CELL}{source}")
            .replace("4000", "4000000")
            .replace("250", "250000")
            .replace("249", "249999"),
    )]);
    let tune = format!("a.c {TUNE} --pragmas-only --run '{{exe}} 4000000 1'");
    project.pragmatist(&tune).succeeds();
    assert!(project.patch().contains("n >= ") && !project.patch().contains("else"), "{}", project.patch());
    project.pragmatist(&format!("{tune} --run '{{exe}} 4 100000'")).succeeds();
    assert!(project.patch().contains("if (n >= ") && project.patch().contains("else"), "{}", project.patch());
}

#[test]
fn time_in_excluded_or_outside_code_is_named() {
    let project = Project::new(&[
        ("vendor/work.c", &format!("{SLOW_CELL}void work(void) {{ {SQUARES} }}")),
        ("a.c", "void work(void);\nint main(void) { work(); }\n"),
    ]);
    project
        .pragmatist(&format!("a.c vendor/work.c {TUNE} --exclude vendor"))
        .prints(&["that --exclude leaves out"]);
    project
        .pragmatist(&format!("a.c {TUNE} --link-flags vendor/work.c"))
        .prints(&["outside the loops that can be changed"]);
}

#[test]
fn an_original_that_fails_late_is_shown_and_the_budget_is_estimated() {
    let project = Project::slow(&format!("{SQUARES}\nfputs(\"did not converge\\n\", stderr); return 3;"));
    let ran = project.pragmatist(&format!("a.c {}", TUNE.replace("--budget 1h", "")));
    let out = ran.complains(0, &["exited with status 3", "did not converge", "tuning will take about"]);
    assert!(out.contains("exited with status 3") && out.contains("Speedup"), "{out}");
}

#[test]
fn loops_inside_a_pick_that_leaves_threads_idle_take_its_place() {
    let source = "static int a[2][12];
        static void fill(int *row, int n) {\nfor (int i = 0; i < n; i++)\nrow[i] = cell(i);\n}
        static void add(int *row, int n) {\nfor (int i = 0; i < n; i++)\nrow[i] += cell(i);\n}
        int main(void) {
            for (int k = 0; k < 2; k++) { fill(a[k], 12); add(a[k], 12); }
            printf(\"%d\\n\", a[0][3] + a[1][11]);\n}\n";
    let project = Project::new(&[("a.c", &format!("{SLOW_CELL}{source}"))]);
    project.pragmatist(THOROUGH).succeeds();
    assert_eq!(changed_lines(&project), [8, 12]);
}

#[test]
fn a_small_gain_is_not_worth_a_long_copy() {
    let tuned = |filler: &str| {
        let project = Project::slow(&format!(
            "{{ {SQUARES} }}\nint *b = malloc(99), low = argc - 1, high = atoi(\"2\");
            for (int i = low; i < high; i++) {{{filler}\nb[i] = cell(i); }}\nusleep(600000); printf(\"%d\\n\", b[1]);"
        ));
        project.pragmatist(THOROUGH).succeeds()
    };
    let bulky = tuned(&"\n;".repeat(80));
    assert!(bulky.contains("too little of the run"), "{bulky}");
    assert!(!tuned("").contains("too little of the run"));
}

#[test]
fn a_large_patch_has_a_small_one_beside_it() {
    let steps = "        x = (x * 3 + 1) % 1000;\n".repeat(30);
    let source = format!(
        "{SLOW_CELL}static void add(int *total, const int *in, int n) {{
    for (int i = 0; i < n; i++) {{\n        int x = cell(i) + in[i];\n{steps}        *total += x;\n    }}\n}}
int main(int argc, char **argv) {{\n{SQUARES}\nadd(a + 15 * argc, a, 14 + argc);\nprintf(\"%d\\n\", a[15]);\n}}\n"
    );
    let project = Project::new(&[("a.c", &source)]);
    project.pragmatist(THOROUGH).prints(&[
        "changes 2 loops",
        "with 2 added lines in place of",
        "small.patch",
    ]);
    let tuning = project.tuning();
    assert!(tuning["small_patch"]["speedup"]["estimate"].as_f64() < tuning["speedup"]["estimate"].as_f64());
    let run = "gcc -fopenmp a.c nap.c && ./a.out";
    let original = project.shell(run).succeeds();
    assert_eq!(
        project.shell(&format!("patch -sp1 < pragmatist.out/small.patch && {run}")).succeeds(),
        original
    );
    assert_eq!(project.read("a.c").matches("#pragma omp").count(), 1);

    project.write("a.c", source.replace(&steps, ""));
    project.pragmatist(THOROUGH).prints(&["changes 2 loops"]);
    assert!(
        project.tuning()["small_patch"].is_null()
            && !project.path().join("pragmatist.out/small.patch").exists()
    );
}
