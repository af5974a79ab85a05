//! Trials that misbehave, and runs that are cut short.

use crate::{Project, SQUARES, TUNE};

const NO_TARGET: &str = "a.c --pure nap --link-flags nap.c --threads 4 --budget 1h";

/// The workload's shell runs `act` in place of its run with this number, once.
fn acting_at(project: &Project, run: usize, act: &str) -> String {
    project.write(
        "workload",
        format!("cd \"$NOTES\"; echo >> runs; if [ $(wc -l < runs) = {run} ]; then {act}; fi; exec \"$1\""),
    );
    "--run 'exec sh workload {exe}'".into()
}

/// Three runs of the original, the profile and two with timers come first.
const FIRST_TRIAL: usize = 7;
/// The shell's parent runs the trial, and that one's parent is pragmatist.
const PRAGMATIST: &str = "$(ps -o ppid= $PPID)";

fn has_ended(project: &Project) -> bool {
    let script = "for n in $(seq 200); do ps -o stat= $(cat pragmatist.out/pid) | grep -qv Z || exit 0; sleep 0.05; done; exit 1";
    project.shell(script).status == Some(0)
}

#[test]
fn a_trial_that_hangs_crashes_forks_or_floods_costs_that_trial() {
    for act in ["sleep 999", "kill -SEGV $$", "yes", "setsid sleep 999 & echo $! > pid; exit 3"] {
        let project = Project::slow(SQUARES);
        let run = acting_at(&project, FIRST_TRIAL, act);
        project.pragmatist(&format!("a.c {TUNE} {run}")).prints(&["Speedup"]);
        assert!(project.tuning()["trials"][0]["speedup"].is_null(), "{act}");
        assert!(!act.contains("pid") || has_ended(&project));
    }
}

#[test]
fn ctrl_c_ends_the_trial_and_keeps_the_best_so_far() {
    let project = Project::slow(SQUARES);
    let run = acting_at(
        &project,
        FIRST_TRIAL + 1,
        &format!("echo $$ > pid; kill -INT {PRAGMATIST}; exec sleep 999"),
    );
    let before = project.read("a.c");
    project.pragmatist(&format!("{NO_TARGET} {run} --apply")).prints(&["interrupted", "Speedup"]);
    assert!(has_ended(&project) && project.patch().contains("omp parallel"));
    assert_eq!(project.read("a.c"), before);
}

#[test]
fn after_a_kill_the_same_command_resumes() {
    let project = Project::slow(SQUARES);
    let run = acting_at(
        &project,
        FIRST_TRIAL + 1,
        &format!("echo $$ > pid; kill -KILL {PRAGMATIST}; exec sleep 999"),
    );
    let tune = || project.pragmatist(&format!("{NO_TARGET} {run}"));
    assert_eq!(tune().status, None);
    assert!(has_ended(&project));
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
fn timed_runs_bind_their_threads_unless_the_user_does() {
    let project = Project::slow(SQUARES);
    for (given, last) in [("", "spread"), ("OMP_PROC_BIND=false", "false")] {
        let run = "--run 'echo $OMP_PROC_BIND > \"$SEEN\"; {exe}'";
        project
            .shell(&format!("env -u OMP_PROC_BIND {given} SEEN=$PWD/seen $PRAGMATIST a.c {TUNE} {run}"))
            .succeeds();
        assert_eq!(project.read("seen").trim(), last);
    }
}
