//! Runs through a launcher. `scripts/check_slurm` does the same with a real Slurm.

use crate::{Project, SQUARES};

const TUNE: &str = "a.c --pure nap --link-flags nap.c --budget 1h --launcher 'sh queue'";

#[test]
fn waiting_in_the_queue_is_in_no_measurement() {
    let project = Project::slow(SQUARES);
    project.write("queue", "echo queued >&2; [ -e \"$NOTES/waited\" ] || { touch \"$NOTES/waited\"; sleep 5; }; \"$@\" | sed 's/^/0: /'");
    project.pragmatist(&format!("{TUNE} --threads 4 --target-speedup 1.5")).prints(&["Speedup"]);
    let first = project.shell("grep -m1 after pragmatist.out/trials/001-baseline.log").succeeds();
    let time = humantime::parse_duration(first.rsplit(' ').next().unwrap().trim()).unwrap();
    assert!(time.as_secs() < 5, "{first}");
    assert_eq!(project.shell("ls -A pragmatist.out/.pragmatist-scratch").out, "");
}

#[test]
fn jobs_run_at_once_in_copies_of_their_own() {
    let project =
        Project::slow(&format!("{SQUARES}\nputs(argv[0]); fputs(\"x\", fopen(\"result\", \"a\"));"));
    project.write("queue", "echo \"$3\" >> \"$NOTES/jobs\"; exec \"$@\"");
    project.pragmatist(&format!("{TUNE} --threads 4 --jobs 3 --search random")).prints(&["Speedup"]);
    assert!(project.tuning()["trials"].as_array().unwrap().iter().all(|trial| trial["speedup"].is_number()));
    assert_eq!(project.shell("sort -u pragmatist.out/jobs | wc -l").out, "3\n");
}

#[test]
fn one_core_is_planned_for_only_on_request() {
    let project = Project::slow("");
    project.write("queue", "exec taskset -c $(taskset -pc $$ | grep -o '[0-9]*$') \"$@\"");
    project.pragmatist(TUNE).complains(2, &["only one core", "--threads 1"]);
    project.shell("sh queue $PRAGMATIST a.c").complains(2, &["only one core"]);
    project.pragmatist(&format!("{TUNE} --threads 1")).succeeds();
    assert_eq!(project.tuning()["threads"], 1);
}

#[test]
fn a_launcher_that_fails_is_quoted() {
    let project = Project::slow("");
    for (script, part) in
        [("echo no such partition >&2; exit 1", "no such partition"), ("\"$@\"; \"$@\"", "2 tasks")]
    {
        project.write("queue", script);
        project.pragmatist(TUNE).complains(1, &["--launcher", part]);
    }
    project.pragmatist("a.c --jobs 2").complains(2, &["--launcher"]);
}
