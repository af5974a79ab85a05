//! Each kind of bad input gets one message that names the cause and the next step.

use crate::Project;

const EMPTY_MAIN: &str = "int main(void) { return 0; }\n";
const LIBRARY: &str = "void clear(int *a, int n) { for (int i = 0; i < n; i++) a[i] = 0; }\n";

#[test]
fn a_missing_broken_or_empty_database() {
    let project = Project::new(&[("broken.json", "[{"), ("build/compile_commands.json", "[]")]);
    project.pragmatist("-p nowhere.json").complains(1, &["nowhere.json", "CMAKE_EXPORT_COMPILE_COMMANDS"]);
    project.pragmatist("-p broken.json").complains(1, &["broken.json", "line 1"]);
    project.pragmatist("analyze -p build").complains(1, &["compile_commands.json", "no C or C++ file"]);
    assert!(!project.path().join("pragmatist.out").exists());
}

#[test]
fn wrong_usage_names_the_option() {
    let project = Project::new(&[("a.c", EMPTY_MAIN)]);
    for option in [
        "--budget soon",
        "--threads 0",
        "--run ./a.out",
        "--build make",
        "--loop a.c",
        "--ignore-output (",
        "--tolerance nan",
    ] {
        project.pragmatist(&format!("a.c {option}")).complains(2, &[option.split(' ').next().unwrap()]);
    }
    project.pragmatist("analyze").complains(2, &["FILE"]);
    project.pragmatist("a.c --loop a.c:9").complains(1, &["--loop a.c:9"]);
}

#[test]
fn a_file_that_does_not_parse_leaves_the_others_analysed() {
    let project = Project::new(&[("good.c", LIBRARY), ("bad.c", "int f( {\n")]);
    let out = project.pragmatist("analyze good.c bad.c").complains(1, &["bad.c"]);
    assert!(out.contains("good.c:1 in clear: parallel"), "{out}");
}

#[test]
fn without_exactly_one_main_it_names_the_flag() {
    let project = Project::new(&[("lib.c", LIBRARY), ("a.c", EMPTY_MAIN), ("b.c", EMPTY_MAIN)]);
    assert!(project.pragmatist("lib.c").complains(0, &["--main"]).contains("lib.c:1"));
    project.pragmatist("lib.c a.c b.c").complains(2, &["--main a.c, --main b.c"]);
    project.pragmatist("lib.c a.c b.c --main lib.c").complains(1, &["--main lib.c"]);
    project.pragmatist("lib.c a.c b.c --main b.c").prints(&["No gain"]);
}

#[test]
fn a_baseline_that_does_not_link() {
    let project = Project::new(&[("a.c", "int elsewhere(void);\nint main(void) { return elsewhere(); }\n")]);
    project.pragmatist("a.c").complains(1, &["elsewhere", "--link-flags"]);
}

#[test]
fn a_baseline_that_crashes() {
    let project = Project::slow("fputs(\"last words\\n\", stderr); abort();");
    project.pragmatist("a.c").complains(1, &["SIGABRT", "last words"]);
    project.pragmatist("a.c --run 'true && {exe} 1; exit $?'").complains(1, &["SIGABRT"]);
    assert_eq!(project.patch(), "");
}

#[test]
fn a_baseline_that_never_ends() {
    Project::slow("pause();").pragmatist("a.c --budget 1s").complains(1, &["--budget"]);
}
