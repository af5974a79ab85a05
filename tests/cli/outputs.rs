//! Output that differs though the results do not. Beside each kind, a wrong result must still be caught.

use crate::{Project, SQUARES, TUNE};

/// `result` is right, unless the program has an argument and its loop ran on several threads.
fn tunes_and_catches_a_wrong_result(before: &str, after: &str, note: &str) {
    let project = Project::slow(&format!(
        "{before}\n{SQUARES}\nextern int shared; int result = 42 + (argc > 1 && shared);\n{after}"
    ));
    project.write("nap.c", WATCHFUL_NAP);
    let arguments = format!("a.c {TUNE} -- -include sys/times.h");
    project.pragmatist(&arguments).prints(&["Speedup", note]);
    project.pragmatist(&format!("--run '{{exe}} wrong' {arguments}")).prints(&["rejected", "43"]);
    assert_eq!(project.patch(), "");
}

pub const WATCHFUL_NAP: &str = "#include <unistd.h>\nint gettid(void), shared;
int nap(int i) { if (gettid() != getpid()) shared = 1; usleep(10000); return i; }\n";

#[test]
fn a_file_named_by_the_time() {
    let after =
        "char name[99]; time_t now = time(0); strftime(name, 99, \"run_%b_%d_%H%M%S.txt\", localtime(&now));
        fprintf(fopen(name, \"w\"), \"%d\", result);";
    tunes_and_catches_a_wrong_result("", after, "has another name");
}

#[test]
fn a_date_whose_fields_turn_only_later() {
    // A year passes once the loop has threads.
    let after = "time_t now = time(0) + shared * 400 * 86400; printf(\"%.24s: %d\\n\", ctime(&now), result);";
    tunes_and_catches_a_wrong_result("", after, ": 42`");
}

#[test]
fn a_timer_that_is_nearly_always_zero() {
    let after = "struct tms used; clock_t start = times(&used); usleep(shared * 30000);
        printf(\"%.2f s for %d\\n\", (times(&used) - start) / 100.0, result);";
    tunes_and_catches_a_wrong_result("", after, "`* s for 42`");
}

#[test]
fn a_progress_report_by_the_clock() {
    let before = "struct timespec from, to; clock_gettime(CLOCK_MONOTONIC, &from);";
    let after = "clock_gettime(CLOCK_MONOTONIC, &to);
        long took = (to.tv_sec - from.tv_sec) * 1000 + (to.tv_nsec - from.tv_nsec) / 1000000;
        for (long at = 0; at < took && at < 9000; at += 100) printf(\"busy for %ld ms\\n\", at);
        printf(\"result %d\\n\", result);";
    tunes_and_catches_a_wrong_result(before, after, "come and go");
}

#[test]
fn a_banner_and_a_process_id() {
    let after = "int threads = 1, omp_get_max_threads(void);
        #ifdef _OPENMP\nthreads = omp_get_max_threads(); puts(\"OpenMP is on\");\n#endif
        printf(\"%d by %d of %d\\n\", result, threads, getpid());";
    tunes_and_catches_a_wrong_result("", after, "`42 by * of *`");
}

#[test]
fn timers_that_only_the_build_with_openmp_has() {
    let before =
        "double start = 0, took = 0, omp_get_wtime(void);\n#ifdef _OPENMP\nstart = omp_get_wtime();\n#endif";
    let after = "#ifdef _OPENMP\ntook = omp_get_wtime() - start; printf(\"Elapsed: %.3f\\n\", took);\n#endif
        printf(\"%d in %.3f\\n\", result, took);";
    tunes_and_catches_a_wrong_result(before, &format!("\n{after}"), "`42 in *`");
}

#[test]
fn a_link_that_the_program_makes() {
    let after = "char name[9]; sprintf(name, \"%d\", result); symlink(name, \"best\");";
    tunes_and_catches_a_wrong_result("", after, "");
}

#[test]
fn the_time_of_the_build() {
    let after = "printf(\"built %s %s: %d\\n\", __DATE__, __TIME__, result);";
    tunes_and_catches_a_wrong_result("", after, "");
}

#[test]
fn a_residual_that_is_only_rounding() {
    let project = Project::slow(
        "double sum = 0; extern int shared;
        for (int i = 0; i < 16; i++) sum += (i < 8 ? 0.1 : -0.1) * cell(i % 8 + 1) / 7;
        printf(\"residual %.4e\\n\", sum + (argc > 1 && shared) * 1e-9);",
    );
    project.write("nap.c", WATCHFUL_NAP);
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["as much as rounding", "Speedup"]);
    project
        .pragmatist(&format!("a.c {TUNE} --run '{{exe}} wrong'"))
        .prints(&["No patch", "residual 1.0000e-09"]);
}

#[test]
fn a_time_limit_of_the_programs_own_masks_no_result() {
    let project = Project::slow(&format!(
        "time_t start = time(0); extern int shared;\nif (time(0) - start > 1000) return puts(\"0\\n0\") < 0;\n{SQUARES}
        printf(\"%d\\n\", 42 + shared);"
    ));
    project.write("nap.c", WATCHFUL_NAP);
    project.pragmatist(&format!("a.c {TUNE}")).prints(&["`43` in place of `42`"]);
    assert_eq!(project.patch(), "");
}

#[test]
fn random_streams_are_asked_for_and_do_not_depend_on_the_threads() {
    let project = Project::slow(
        "long hits[16], all = 0;
        for (int i = 0; i < 16; i++) {
            hits[i] = 0;
            for (int k = 0; k < 20000; k++)
                hits[i] += rand() % 2 && rand() % 2;
            hits[i] += cell(i) * (rand() < 0);
        }
        for (int i = 0; i < 16; i++) all += hits[i];
        printf(\"%ld\\n\", all);",
    );
    // Only an object shows that the linked code draws no numbers itself.
    project.shell("cc -c nap.c").succeeds();
    let tune = TUNE.replace("nap.c", "nap.o");
    project.pragmatist(&format!("a.c {tune}")).prints(&["--random-streams"]);
    assert_eq!(project.patch(), "");
    project.pragmatist(&format!("a.c {tune} --random-streams --apply")).prints(&["Speedup", "6 seeds"]);
    let totals = "cc -fopenmp a.c nap.c && for n in 1 2 5; do OMP_NUM_THREADS=$n ./a.out; done | sort -u";
    let total: f64 = project.shell(totals).succeeds().trim().parse().unwrap();
    assert!((total - 80_000.0).abs() < 2000.0, "{total}");
}
