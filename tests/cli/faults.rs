//! Trials that misbehave, and runs that are cut short.

use crate::{Project, SQUARES, TUNE};

const NO_TARGET: &str = "a.c --pure nap --link-flags nap.c --threads 4 --budget 1h";

/// While the file `armed` exists, the workload's shell runs `act` in place of the search's trial with this number.
fn acting_at(project: &Project, trial: usize, act: &str) -> String {
    let is_search = "[ -n \"$PRAGMATIST_BOARD\" ] && [ $(ls \"$NOTES/trials\" | grep -c timers) = 2 ]";
    let is_due = format!("[ -e armed ] && {is_search} && [ $(wc -l < \"$NOTES/trials.jsonl\") = {trial} ]");
    project.write("armed", "");
    project.write("workload", format!("if {is_due}; then {act}; fi; exec \"$1\""));
    "--run 'exec sh workload {exe}'".into()
}

const FIRST_TRIAL: usize = 1;
/// Never ends, and can be found by the project's path.
const HANG: &str = "tail -f \"$NOTES/changes.patch\"";
/// The shell's parent runs the trial, and that one's parent is pragmatist.
const PRAGMATIST: &str = "$(ps -o ppid= $PPID)";

fn has_ended(project: &Project) -> bool {
    let script = "for n in $(seq 200); do pgrep -f \"^tail -f $NOTES\" || exit 0; sleep 0.05; done; exit 1";
    project.shell(script).status == Some(0)
}

#[test]
fn a_trial_that_hangs_crashes_forks_or_floods_costs_that_trial() {
    for act in ["sleep 999", "kill -SEGV $$", "yes", &format!("setsid {HANG} & exit 3")] {
        let project = Project::slow(SQUARES);
        let run = acting_at(&project, FIRST_TRIAL, act);
        project.pragmatist(&format!("a.c {TUNE} {run}")).prints(&["Speedup"]);
        assert!(project.tuning()["trials"][0]["speedup"].is_null(), "{act}");
        assert!(has_ended(&project));
    }
}

#[test]
fn ctrl_c_ends_the_trial_and_keeps_the_best_so_far() {
    let project = Project::slow(SQUARES);
    let run = acting_at(&project, FIRST_TRIAL + 1, &format!("kill -INT {PRAGMATIST}; exec {HANG}"));
    let before = project.read("a.c");
    project.pragmatist(&format!("{NO_TARGET} {run} --apply")).prints(&["interrupted", "Speedup"]);
    assert!(has_ended(&project) && project.patch().contains("omp parallel"));
    assert_eq!(project.read("a.c"), before);
}

#[test]
fn after_a_kill_the_same_command_resumes() {
    let project = Project::slow(SQUARES);
    let run = acting_at(&project, FIRST_TRIAL + 1, &format!("kill -KILL {PRAGMATIST}; exec {HANG}"));
    let tune = || project.pragmatist(&format!("{NO_TARGET} {run}"));
    assert_eq!(tune().status, None);
    assert!(has_ended(&project));
    project.shell("rm armed").succeeds();
    let log = project.read("pragmatist.out/trials.jsonl");
    project.write("pragmatist.out/trials.jsonl", format!("{log}{{\"measured\": {{\"co"));
    tune().prints(&["resumed with 1 of", "Speedup"]);
    assert!(!tune().succeeds().contains("resumed"));

    project.write("pragmatist.out/trials.jsonl", &log);
    project.write("a.c", project.read("a.c") + "\n");
    assert!(!tune().succeeds().contains("resumed"), "the log outlived its sources");
    project.write("pragmatist.out/trials.jsonl", log.replace("\"schema\":1", "\"schema\":9"));
    tune().complains(1, &["trials.jsonl", "schema 9"]);
}

#[test]
fn a_patch_that_fails_on_one_thread_is_rejected() {
    let project = Project::slow(SQUARES);
    project
        .pragmatist(&format!("a.c {TUNE} --run '{{exe}}; [ $OMP_NUM_THREADS != 1 ]'"))
        .prints(&["was rejected"]);
    assert_eq!(project.patch(), "");
}

#[test]
fn a_full_disk_is_no_fault_of_the_program() {
    let project = Project::slow(SQUARES);
    project.write(
        "cc",
        "case \"$*\" in *-fopenmp*) echo x | LC_ALL=C cat > /dev/full;; *) exec cc \"$@\";; esac",
    );
    project
        .shell(&format!("sed -i '1i #!/bin/sh' cc && chmod +x cc && CC=./cc $PRAGMATIST a.c {TUNE}"))
        .complains(1, &["is full", "TMPDIR"]);
    project.shell("$PRAGMATIST analyze a.c > /dev/full").complains(1, &["No space left"]);
}

#[test]
fn a_budget_that_the_analysis_has_spent_is_not_blamed_on_the_workload() {
    let ran = Project::slow(SQUARES).pragmatist("a.c --link-flags nap.c --threads 2 --budget 1ms");
    ran.complains(1, &["reading and building the program took", "raise --budget, or leave it out"]);
}
