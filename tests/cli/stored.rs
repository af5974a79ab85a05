//! What users have stored. `testdata/format1` was written by the first release of each format.

use crate::{Project, SQUARES, TUNE};

fn from_format_1() -> Project {
    let project = Project::new(&[]);
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/format1");
    project.shell(&format!("cp -r '{fixtures}'/. . && mv out pragmatist.out && chmod -R u+w .")).succeeds();
    project
}

#[test]
fn a_report_of_format_1_is_applied() {
    let compile =
        "$PRAGMATIST cc --apply pragmatist.out/report.json cc -O2 -fopenmp '-DTITLE=\"two words\"' a.c nap.c";
    from_format_1()
        .shell(&format!("{compile} && ./a.out && nm a.out"))
        .prints(&["234 two words", "GOMP_parallel"]);
}

#[test]
fn a_configuration_policy_trial_log_and_output_folder_of_format_1_go_on() {
    let project = from_format_1();
    let old_patch = project.patch();
    project.shell("sed -i /finished/d pragmatist.out/trials.jsonl").succeeds();
    project.pragmatist("").prints(&["resumed with 1 of", "Speedup on 4 threads"]);
    assert_eq!(project.read("pragmatist.out/previous/changes.patch"), old_patch);
    let policy: serde_json::Value = serde_json::from_str(&project.read("policy.json")).unwrap();
    assert_eq!(policy["states"]["start, outermost, depth: 1"]["threads"]["visits"], 2);
}

#[test]
fn a_policy_may_have_a_bom_and_lie_behind_a_link_but_needs_its_folder() {
    let project = Project::slow(SQUARES);
    project.write("kept/policy.json", "\u{feff}{\"schema\": 1, \"states\": {}}\r\n");
    project
        .shell(&format!(
            "ln -s kept/policy.json link && $PRAGMATIST a.c {TUNE} --policy link && test -L link"
        ))
        .succeeds();
    assert!(project.read("kept/policy.json").contains("visits"));
    project.pragmatist("a.c --policy nowhere/policy.json --out other").complains(1, &["no folder nowhere"]);
    assert!(!project.path().join("other").exists());
}

#[test]
fn a_damaged_trial_log_is_set_aside() {
    let project = Project::slow(SQUARES);
    project.pragmatist("annotate a.c").succeeds();
    project.write("pragmatist.out/trials.jsonl", "\0\0damaged");
    assert!(
        project.pragmatist(&format!("a.c {TUNE}")).complains(0, &["trials.jsonl.kept-1"]).contains("Speedup")
    );
    assert_eq!(project.read("pragmatist.out/trials.jsonl.kept-1"), "\0\0damaged");
}

#[test]
fn an_output_folder_may_hold_the_input_but_no_report_of_the_users() {
    let project = Project::slow(&format!("if (!fopen(\"data/in\", \"r\")) abort();\n{SQUARES}"));
    project.write("data/in", "");
    project.write("own/report.html", "mine");
    project.pragmatist("annotate a.c --out own").complains(1, &["own/report.html", "--out"]);
    assert_eq!(project.read("own/report.html"), "mine");
    project.pragmatist("annotate a.c --out data").succeeds();
    project.tunes_both_ways(".", &format!("a.c {TUNE}"));
}

#[test]
fn apply_refuses_a_read_only_file_and_still_reports() {
    let project = Project::slow(SQUARES);
    let before = project.read("a.c");
    project
        .shell("chmod a-w a.c && $PRAGMATIST annotate --all --pure nap --apply a.c")
        .complains(1, &["a.c is read-only"]);
    assert_eq!(project.read("a.c"), before);
    assert!(project.read("pragmatist.out/report.json").contains("\"applied\": false"));
}

#[test]
fn an_output_folder_of_format_1_keeps_the_users_files_of_later_names() {
    let project = from_format_1();
    let names = ["pragmatist.out/small.patch", "pragmatist.out/build.patch"];
    names.iter().for_each(|name| project.write(name, "mine"));
    project.pragmatist("annotate a.c").succeeds();
    assert_eq!(names.map(|name| project.read(&format!("{name}.kept-1"))), ["mine"; 2]);
}
