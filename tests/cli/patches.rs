//! `analyze` and `annotate`, and the files that they write.

use crate::Project;
use serde_json::Value;

const TWO_LOOPS: &str = "#include <stdio.h>
static double a[1000];
int main(void) {
    for (int i = 0; i < 1000; i++)
        a[i] = i;
    for (int i = 1; i < 1000; i++)
        a[i] += a[i - 1] * 0.5;
    printf(\"%g\\n\", a[999]);
}
";

#[test]
fn analyze_gives_verdicts_and_shows_the_dependence() {
    let project = Project::new(&[("src/a.c", TWO_LOOPS)]);
    project.pragmatist("analyze src/a.c").prints(&["src/a.c:4 in main: parallel", "a[i] += a[i - 1] * 0.5;"]);
    let json: Value =
        serde_json::from_str(&project.pragmatist("analyze src/a.c --format json").succeeds()).unwrap();
    let second = &json["loops"][1];
    assert_eq!(json["schema"], 1);
    assert_eq!(
        (&second["file"], &second["line"], &second["verdict"]),
        (&"src/a.c".into(), &6.into(), &"serial".into())
    );
    assert!(second["reasons"][0]["message"].is_string());
    assert!(!project.path().join("pragmatist.out").exists());
}

#[test]
fn annotate_leaves_the_sources_and_its_patch_equals_apply() {
    let source = TWO_LOOPS.replace('\n', "\r\n");
    let [by_patch, by_apply] = [(); 2].map(|()| Project::new(&[("my src/a.c", &source)]));
    by_patch.pragmatist("annotate --all 'my src/a.c'").prints(&["-fopenmp"]);
    assert_eq!(by_patch.read("my src/a.c"), source);
    by_patch.shell("patch --binary -p1 < pragmatist.out/changes.patch").succeeds();
    by_apply.pragmatist("annotate --all --apply 'my src/a.c'").succeeds();
    assert_eq!(by_patch.read("my src/a.c"), by_apply.read("my src/a.c"));
    assert_eq!(by_apply.read("my src/a.c").matches("omp parallel").count(), 1);
}

#[test]
fn diagnostics_survive_any_encoding() {
    let project = Project::new(&[]);
    let line = b"\tfor (int i = 1; i < 99; i++) /* caf\xe9 \xe2\x88\x91 \x1b[2J */ a[i] = a[i - 1];";
    project.write("a.c", [b"int a[99];\r\nvoid f(void) {\r\n", &line[..], b"}"].concat());
    let out = project.pragmatist("analyze a.c").succeeds();
    assert!(out.contains("a[i] = a[i - 1]") && !out.contains('\x1b'), "{out}");
}

#[test]
fn nothing_outside_the_root_is_edited() {
    let project = Project::new(&[
        ("vendor/clear.h", "static void clear(int *a) { for (int i = 0; i < 99; i++) a[i] = 0; }\n"),
        ("app/a.c", "#include \"../vendor/clear.h\"\nint a[99];\nint main(void) { clear(a); }\n"),
    ]);
    project.pragmatist("annotate --all --root app app/a.c").prints(&["1 parallel"]);
    assert_eq!(project.patch(), "");
}
