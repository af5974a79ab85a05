//! What pragmatist needs of the machine, and what it says when that is missing.

use crate::Project;

#[test]
fn the_doctor_passes_this_machine_and_mends_a_broken_one() {
    let project = Project::new(&[]);
    project.pragmatist("doctor").prints(&["ok      Archer", "ok      oneTBB"]);
    let out = project.shell("CXX=false LIBCLANG_PATH=$PWD $PRAGMATIST doctor").complains(1, &[]);
    for part in ["FAILED  libclang", "ok      C compiler", "FAILED  oneTBB", "apt-get install libtbb-dev"] {
        assert!(out.contains(part), "no `{part}` in:\n{out}");
    }
}

#[test]
fn an_old_libclang_is_refused_by_name() {
    let library = r#"typedef struct { const char *text; unsigned flags; } S;
        S clang_getClangVersion(void) { return (S){"clang version 14.0.6"}; }
        const char *clang_getCString(S s) { return s.text; }
        void clang_disposeString(S s) {}"#;
    let project = Project::new(&[("old.c", library)]);
    let script = "cc -shared -fPIC old.c -o libclang.so && LIBCLANG_PATH=. $PRAGMATIST analyze old.c";
    project.shell(script).complains(1, &["clang version 14.0.6", "libclang-19-dev"]);
}

#[test]
fn a_clang_that_can_have_no_plugin_is_named() {
    let project = Project::new(&[(
        "clang",
        "[ $2 = --version ] && echo clang version $1.0.1 || echo /none/lib/clang/$1\n",
    )]);
    project.pragmatist("plugin --clang 'sh clang 16'").complains(1, &["is Clang 16"]);
    project.pragmatist("plugin --clang 'sh clang 20'").complains(1, &["libclang-20-dev llvm-20-dev"]);
    project.pragmatist("plugin --clang gcc").complains(1, &["pragmatist cc"]);
}

#[test]
fn completions_and_the_man_page_know_the_options() {
    let project = Project::new(&[]);
    project
        .shell("$PRAGMATIST completions bash > script && bash -n script && cat script")
        .prints(&["--max-error"]);
    project.pragmatist("man").prints(&[".TH pragmatist", "PRAGMATIST TUNE", "max\\-error"]);
}
