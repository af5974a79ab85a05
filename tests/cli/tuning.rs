//! `tune`, from the input to a confirmed patch.

use crate::{Project, SLOW_CELL, SQUARES, TUNE};

fn directives(project: &Project) -> usize {
    project.patch().matches("#pragma omp parallel").count()
}

#[test]
fn tunes_a_cmake_project_with_a_loop_in_a_header() {
    let header = format!(
        "{SLOW_CELL}static void squares(int *a) {{\n for (int i = 0; i < 16; i++) a[i] = cell(i);\n}}\n"
    );
    let project = Project::new(&[
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(p main.c show.c)\n\
                            target_include_directories(p PRIVATE include)\n",
        ),
        ("include/squares.h", &header),
        (
            "main.c",
            "#include <squares.h>\nvoid show(int);\nint main(void) { int a[16]; squares(a); show(a[9]); }\n",
        ),
        ("show.c", "#include <stdio.h>\nvoid show(int n) { printf(\"%d\\n\", n); }\n"),
    ]);
    project.shell("cmake -S . -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON").succeeds();
    project.pragmatist(&format!("--compile-commands build/compile_commands.json {TUNE}")).prints(&[
        "include/squares.h:7",
        "Speedup",
        "-fopenmp",
        "do not optimize",
    ]);
    assert_eq!(project.read("include/squares.h"), header);
    assert!(!project.patch().to_lowercase().contains("pragmatist") && !project.patch().contains("runtime"));
    let log = project.shell("cat pragmatist.out/trials/*search.log").succeeds();
    assert!(
        log.contains("main.c") && !log.contains("show.c"),
        "an unchanged file was compiled again:\n{log}"
    );
    let script =
        "patch -sp1 < pragmatist.out/changes.patch && cc -fopenmp -Iinclude main.c show.c nap.c && ./a.out";
    assert_eq!(project.shell(script).succeeds(), "81\n");
}

#[test]
fn a_serial_program_gets_an_empty_patch_and_the_reason() {
    let project = Project::slow(
        "int a[16] = {0};\nfor (int i = 1; i < 16; i++) a[i] = cell(a[i - 1] % 7 + 2);\nprintf(\"%d\", a[15]);",
    );
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["a.c:8", "a[i - 1]", "No gain"]);
    assert_eq!(project.patch(), "");
    assert_eq!(project.tuning()["hot_loops"][0]["outcome"], "blocked");
}

#[test]
fn a_loop_is_not_charged_for_what_follows_a_jump_out_of_it() {
    let project =
        Project::slow(&format!("for (int i = 0;; i++) if (rand() + i > 3) goto next;\nnext:;\n{SQUARES}"));
    project.pragmatist(&format!("a.c {TUNE}")).succeeds();
    let tuning = project.tuning();
    assert_eq!(tuning["hot_loops"].as_array().unwrap().len(), 1, "{tuning:#}");
    assert_eq!(tuning["hot_loops"][0]["line"], 10);
}

#[test]
fn a_time_that_was_equal_in_every_baseline_run_is_masked() {
    let project = Project::slow(&format!(
        "struct timespec from, to; clock_gettime(CLOCK_MONOTONIC, &from);\n{SQUARES}
        clock_gettime(CLOCK_MONOTONIC, &to);
        long took = (to.tv_sec - from.tv_sec) * 1000 + (to.tv_nsec - from.tv_nsec) / 1000000;
        printf(\"pace %d\\n\", took < 160 ? 0 : took < 600 ? 1 : 2);"
    ));
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["`pace *`", "Speedup"]);
}

#[test]
fn a_candidate_that_writes_another_file_is_rejected_aloud() {
    let project = Project::slow(&format!(
        "{SQUARES}\nFILE *log = fopen(\"result.txt\", \"w\");\n#ifdef _OPENMP\nfputs(\"built 2\", log);\n#else\n\
         fputs(\"built 1\", log);\n#endif"
    ));
    project.pragmatist(&format!("a.c {TUNE}")).prints(&[
        "result.txt",
        "`built 2` in place of `built 1`",
        "--ignore-output",
    ]);
    assert_eq!(project.patch(), "");
    assert!(!project.path().join("result.txt").exists());
    project.pragmatist(&format!("a.c {TUNE} --ignore-output ^built")).succeeds();
    assert_eq!(directives(&project), 1);
}

#[test]
fn the_projects_own_build_and_several_workloads() {
    let project = Project::slow(&format!("if (argc < 2 || getchar() != 'x') abort();\n{SQUARES}"));
    project.write("Makefile", "a: a.c\n\t$(CC) $(CFLAGS) a.c nap.c -o a\n");
    project.write("input", "x");
    let build = "--build 'make CFLAGS=\"-O2 {flags}\" && cp a {exe}'";
    project
        .pragmatist(&format!("a.c {TUNE} {build} --run '{{exe}} 1 < input' --run 'echo x | {{exe}} 2'"))
        .succeeds();
    assert_eq!(directives(&project), 1);
    assert!(!project.path().join("a").exists());
}

#[test]
fn one_run_tries_every_nest_and_loop_restricts_the_search() {
    let project = Project::slow(&format!("{{ {SQUARES} }}\n{{ {SQUARES} }}"));
    project.pragmatist(&format!("a.c {TUNE}")).succeeds();
    assert_eq!(directives(&project), 2);
    assert_eq!(project.shell("ls pragmatist.out/trials | grep -c search").succeeds(), "1\n");
    project.pragmatist(&format!("a.c {TUNE} --loop a.c:11")).prints(&["names other loops"]);
    assert_eq!(directives(&project), 1);
}

#[test]
fn a_policy_file_grows_and_a_foreign_one_is_left_alone() {
    let project = Project::slow(SQUARES);
    let empty = r#"{"schema": 1, "states": {}}"#;
    project.write("policy.json", empty);
    for visits in [1, 2] {
        project.pragmatist(&format!("a.c {TUNE} --policy policy.json")).succeeds();
        let policy: serde_json::Value = serde_json::from_str(&project.read("policy.json")).unwrap();
        assert_eq!(policy["states"]["start, outermost, depth: 1"]["threads"]["visits"], visits);
    }
    project.write("policy.json", empty.replace('1', "9"));
    project
        .pragmatist(&format!("a.c {TUNE} --policy policy.json"))
        .complains(1, &["policy.json", "schema 9"]);
    assert_eq!(project.read("policy.json"), empty.replace('1', "9"));
}

#[test]
fn the_metric_decides_in_place_of_the_clock() {
    let project = Project::slow(&format!(
        "{SQUARES}\n#ifdef _OPENMP\nputs(\"took 2.0, or 8.0\");\n#else\nputs(\"took 8.0, or 4.0\");\n#endif"
    ));
    let tune =
        |metric: &str| project.pragmatist(&format!("a.c {TUNE} --ignore-output took --metric '{metric}'"));
    tune("took ([0-9.]+)").prints(&["4.00x"]);
    tune("or ([0-9.]+)").prints(&["No gain", "0.50x"]);
    tune("lasted (.*)").complains(1, &["--metric"]);
}

#[test]
fn a_nest_is_restructured_unless_only_pragmas_are_wanted() {
    let project = Project::slow(
        "static int a[120][120];\nfor (int j = 0; j < 120; j++) for (int i = 0; i < 120; i++)\n\
         a[i][j] = i + j > 0 ? i + j : nap(1) + nap(1);\nprintf(\"%d\", a[7][9]);",
    );
    let tried = |options: &str| {
        project.pragmatist(&format!("a.c {TUNE} --search random {options}")).succeeds();
        project.tuning()["trials"].to_string()
    };
    assert!(tried("").contains("interchanged to i j"));
    assert!(!tried("--pragmas-only").contains("restructured"));
}

#[test]
fn loops_that_follow_each_other_share_their_threads() {
    // Neither gains alone, since one iteration has all the work.
    let project = Project::slow(
        "static int a[20000], b[20000];
        for (int i = 0; i < 20000; i++) a[i] = i > 0 ? i : FIVE_NAPS;
        for (int i = 0; i < 20000; i++) b[i] = i < 19999 ? a[i] : FIVE_NAPS;
        printf(\"%d\", b[0] + b[7] + b[19999]);"
            .replace("FIVE_NAPS", &["nap(1)"; 5].join(" + "))
            .as_str(),
    );
    project.pragmatist(&format!("a.c {TUNE} --pragmas-only")).succeeds();
    assert!(!project.patch().contains("restructured"));
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["with the loops after it: fused", "Speedup"]);
    let script = "patch -sp1 < pragmatist.out/changes.patch && cc -fopenmp a.c nap.c && ./a.out";
    assert_eq!(project.shell(script).succeeds(), "17");
}

#[test]
fn a_repeated_even_loop_leaves_fixed_blocks_only_if_the_confirmation_agrees() {
    // By the timers, handing iterations out takes five naps where blocks take six. By the program's own
    // clock it wins only when there is an argument.
    let project = Project::slow(
        "int a[24] = {0};
        for (int step = 0; step < 2; step++) {
            for (int i = 0; i < 24; i++) a[i] += i < 20 ? nap(1) : 1;
            printf(\"%d\\n\", a[3]);
        }
        #ifdef _OPENMP
        int hands_out = system(\"grep -q 'GOMP_l[o]op' /proc/$PPID/exe\") == 0;
        printf(\"took %d\\n\", argc > 1 && hands_out ? 1 : 2);
        #else
        puts(\"took 8\");
        #endif",
    );
    let patch = |run: &str| {
        let search = TUNE.replace("--target-speedup 1.5", "--search exhaustive --pragmas-only");
        project.pragmatist(&format!("a.c {search} --metric 'took (.*)' --run '{run}'")).succeeds();
        project.patch()
    };
    let tied = patch("{exe}");
    assert!(tied.contains("omp parallel for") && !tied.contains("schedule("), "{tied}");
    assert!(patch("{exe} wins").contains("schedule(dynamic"));
}

#[test]
fn a_long_workload_tries_several_candidates_in_one_run_and_stops_at_a_clear_gain() {
    let project = Project::slow(
        "int a[16] = {0};
        for (int step = 0; step < 26; step++) {
            for (int i = 0; i < 16; i++) a[i] += i < 8 ? nap(i) : 1;
            printf(\"%d\\n\", a[3]);
        }",
    );
    let said = project.pragmatist("a.c --pure nap --link-flags nap.c --threads 4 --pragmas-only").succeeds();
    // A second patch, if there is one, gets three.
    assert!(said.contains(", 2 pairs of runs") || said.contains(", 3 pairs of runs"), "{said}");
    assert!(project.patch().contains("schedule("), "{}", project.patch());
    let first = project.shell("cat $(ls pragmatist.out/trials/*search* | head -1)").succeeds();
    assert_eq!(first.matches("OMP_NUM_THREADS=").count(), 1, "{first}");
    assert!(first.matches("x for its nest").count() >= 2, "{first}");
}
