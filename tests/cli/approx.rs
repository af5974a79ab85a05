//! `lower`, and `tune --max-error`.

use crate::{Project, TUNE};

const SAMPLED: &str = "#include <stdio.h>
int main(void) {
#pragma omp parallel for approx perfo(large, 2) ordered
    for (int i = 0; i < 8; i++)
#pragma omp ordered
        printf(\"%d \", i);
}
";

/// Its outer loop carries a dependence, and only `nap` in it takes time.
fn averaging(printed: &str) -> Project {
    let main = format!(
        "#include <stdio.h>\nint nap(int);\nint main(void) {{\ndouble sum = 0, drift = 1;\n\
         for (int i = 0; i < 20; i++) {{ drift = drift / 2 + 1; sum += nap(i) + 100; }}\n{printed}\n}}\n"
    );
    Project::new(&[("a.c", &main)])
}

#[test]
fn lowering_gives_standard_openmp_and_one_macro_undoes_it() {
    let project = Project::new(&[("a.c", SAMPLED)]);
    project.pragmatist("lower a.c -o b.c -- -std=c99").succeeds();
    let run = |flags: &str| {
        project.shell(&format!("cc -Wall -Wextra -Werror -fopenmp {flags} b.c && ./a.out")).succeeds()
    };
    assert_eq!([run(""), run("-DOMP_APPROX_EXACT")], ["0 3 6 ", "0 1 2 3 4 5 6 7 "]);
    project.pragmatist("lower a.c -o ./a.c").complains(1, &["overwrite"]);
    assert_eq!(project.read("a.c"), SAMPLED);
}

#[test]
fn a_wrong_directive_is_shown_at_its_line_and_nothing_is_written() {
    let project = Project::new(&[("a.c", &SAMPLED.replace("large", "huge"))]);
    project.pragmatist("lower a.c -o b.c").complains(1, &["a.c:3", "`huge` is no kind"]);
    assert!(!project.path().join("b.c").exists());
}

#[test]
fn only_max_error_approximates_and_the_patch_keeps_to_it() {
    let project = averaging("printf(\"20 cells, sum %.3f, drift %.1f\\n\", sum, drift);");
    project.pragmatist(&format!("a.c {TUNE}")).succeeds();
    assert_eq!(project.patch(), "");
    project.pragmatist(&format!("a.c {TUNE} --max-error 3% --error-metric max")).prints(&[
        "a.c:5",
        "perfo(",
        "sums rescaled",
        "is approximate",
    ]);
    let approximation = &project.tuning()["approximation"];
    assert!(
        approximation["front"].as_array().unwrap().iter().any(|point| point["error"].as_f64() > Some(0.03))
    );
    let page = project.read("pragmatist.out/report.html");
    assert!(page.contains("The patch is approximate") && page.contains("Speed against error"));
    assert!(project.patch().contains("/* Approximate: perfo("));
    project.shell("patch -sp1 < pragmatist.out/changes.patch").succeeds();
    let sum = |flags: &str| {
        let printed = project.shell(&format!("cc -fopenmp {flags} a.c nap.c && ./a.out")).succeeds();
        printed.split([' ', ',']).nth(4).unwrap().parse::<f64>().unwrap()
    };
    assert_eq!(sum("-DOMP_APPROX_EXACT"), 2190.0);
    assert!((1e-9..=0.03).contains(&(sum("") / 2190.0 - 1.0).abs()));
}

#[test]
fn the_user_s_command_can_be_the_judge() {
    let project = averaging("printf(\"%.3f %.1f\\n\", sum, drift);");
    let strict = "--error-command 'cmp -s {exact}/stdout {approx}/stdout && echo 0 || echo 100%'";
    project.pragmatist(&format!("a.c {TUNE} --max-error 50% {strict}")).prints(&["No perforation"]);
    assert_eq!(project.patch(), "");
    project
        .pragmatist(&format!("a.c {TUNE} --max-error 5% --error-command 'echo {{approx}}'"))
        .complains(1, &["--error-command"]);
}

#[test]
fn a_program_with_nothing_to_judge_is_refused() {
    averaging("puts(sum + drift > 0 ? \"done\" : \"\");")
        .pragmatist(&format!("a.c {TUNE} --max-error 5%"))
        .complains(1, &["nothing to judge"]);
    averaging("").pragmatist("a.c --max-error 5").complains(2, &["such as 5%"]);
}

#[test]
fn a_winner_that_harms_memory_is_dropped() {
    let project = averaging(
        "static int table[3]; volatile int seen = table[drift > 1.999997 ? 0 : 3]; printf(\"%.3f\\n\", sum + 0 * seen);",
    );
    project.pragmatist(&format!("a.c {TUNE} --max-error 5%")).prints(&["was dropped", "out of bounds"]);
    assert_eq!(project.patch(), "");
}
