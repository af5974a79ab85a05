//! Projects as their build systems describe them, and `pragmatist.toml`.

use crate::{Project, SLOW_CELL, SQUARES, TUNE, WITHOUT_OVERLAYS};

const FILL: &str = "void fill(int *a) { for (int i = 0; i < 16; i++) a[i] = cell(i); }\n";
const TABLE: &str = "int table[9999];\nvoid make(void) { for (int i = 0; i < 9999; i++) table[i] = i; }\n";

/// Two programs with a helper of one name each, a library, a library that cannot be linked, and a source
/// that the build writes.
fn several_programs() -> Project {
    let main = "#include <stdio.h>\nvoid fill(int *), make(void); int pick(void);
        int main(void) { int a[16]; make(); fill(a); printf(\"%d\", a[pick()]); }\n";
    Project::new(&[
        ("lib.c", &format!("{SLOW_CELL}{FILL}")),
        ("binding.c", "void in_java(void);\nvoid bind_it(void) { in_java(); }\n"),
        ("table.in", TABLE),
        ("one/main.c", main),
        ("one/pick.c", "int pick(void) { return 3; }\n"),
        ("two/main.c", main),
        ("two/pick.c", "int pick(void) { return 5; }\n"),
    ])
}

fn tunes_the_second_program(project: &Project, database: &str) {
    let before = project.files();
    let run = "--run '{exe} | grep 25'";
    project
        .pragmatist(&format!("-p {database} --main two/main.c {TUNE} {run}"))
        .prints(&["lib.c:6", "Speedup"]);
    assert_eq!(project.files(), before);
}

#[test]
fn cmake_with_ccache_and_its_own_build() {
    let project = several_programs();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nconfigure_file(table.in table.c COPYONLY)
        add_library(lib lib.c ${CMAKE_BINARY_DIR}/table.c)\nadd_library(binding binding.c)\nlink_libraries(lib ${CMAKE_SOURCE_DIR}/nap.o)
        add_executable(one one/main.c one/pick.c)\nadd_executable(two two/main.c two/pick.c)\n",
    );
    project.shell("cc -c nap.c && cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_C_COMPILER_LAUNCHER=ccache").succeeds();
    tunes_the_second_program(&project, "build");
    project.pragmatist("annotate --all -p build").succeeds();
    assert_eq!(project.patch(), "", "a generated source was edited");

    let before = project.files();
    let build =
        "--build 'cmake -B build \"-DCMAKE_C_FLAGS={flags}\" && make -C build two && cp build/two {exe}'";
    let tune = format!("$PRAGMATIST -p build {TUNE} {}", build.replace("'cmake", "'mkdir build && cmake"));
    ["", WITHOUT_OVERLAYS]
        .iter()
        .for_each(|way| project.shell(&format!("{way} {tune}")).prints(&["Speedup"]));
    assert_eq!(project.files(), before);
}

#[test]
fn meson_with_a_source_that_is_not_yet_generated() {
    let project = several_programs();
    project.write(
        "meson.build",
        "project('p', 'c')
        table = custom_target('table', input: 'table.in', output: 'table.c', command: ['cp', '@INPUT@', '@OUTPUT@'])
        lib = static_library('lib', 'lib.c', table)\nstatic_library('binding', 'binding.c')
        executable('first', 'one/main.c', 'one/pick.c', link_with: lib)
        executable('second', 'two/main.c', 'two/pick.c', link_with: lib)\n",
    );
    project.shell("meson setup build").succeeds();
    project.pragmatist("analyze -p build").complains(1, &["table.c", "build the project once"]);
    project.shell("ninja -C build table.c").succeeds();
    tunes_the_second_program(&project, "build");
}

#[test]
fn bear_with_a_response_file_gcc_flags_and_a_line_that_links() {
    let project = several_programs();
    project.write("flags", "-O2 -fipa-pta -Werror -Wlogical-op");
    project.shell("cp table.in table.c && bear -- gcc @flags -MD lib.c table.c two/main.c two/pick.c nap.c -lm -o two/program").succeeds();
    let java = r#"{"directory": ".", "file": "A.java", "command": "javac A.java"},"#;
    project.write(
        "compile_commands.json",
        project.read("compile_commands.json").replacen('[', &format!("[{java}"), 1),
    );
    project.shell("sed -i 's/nap\\.c/table.c/g' compile_commands.json").succeeds();
    tunes_the_second_program(&project, ".");
}

#[test]
fn a_source_built_twice_is_one_function_only_if_it_is_the_same_code() {
    let project = Project::new(&[
        ("f.c", "int calls;\nint f(int i) {\n#ifdef COUNT\ncalls++;\n#endif\nreturn i; }\n"),
        ("a.c", "int a[99], f(int);\nint main(void) { for (int i = 0; i < 99; i++) a[i] = f(i); }\n"),
    ]);
    let verdict = |flag: &str| {
        let entry = |file: &str, flag: &str| {
            format!(r#"{{"directory": ".", "file": "{file}", "command": "cc {flag} -c {file}"}}"#)
        };
        project.write(
            "compile_commands.json",
            format!("[{}, {}, {}]", entry("a.c", ""), entry("f.c", ""), entry("f.c", flag)),
        );
        project.pragmatist("analyze -p .").succeeds()
    };
    assert!(verdict("-fPIC -DPIC").contains("a.c:2 in main: parallel"));
    assert!(verdict("-DCOUNT").contains("a.c:2 in main: unknown"));
}

#[test]
fn the_configuration_holds_any_option_and_the_command_line_wins() {
    let project = Project::slow(&format!("if (argc != ARGUMENTS) abort();\n{SQUARES}"));
    project.write("vendor/deep/table.c", TABLE);
    project.write(
        "pragmatist.toml",
        "\u{feff}schema = 1\r\nfiles = ['a.c', 'vendor/deep/table.c']\nflags = ['-DARGUMENTS=2']\nrun = ['{exe} x', '{exe} y']\nexclude = ['vendor/']
        pure = 'nap'\nlink_flags = 'nap.c'\nthreads = 4\nbudget = '1h'\ntarget-speedup = 1.5\ntolerance = 1e-3\npragmas-only = true\n",
    );
    project.pragmatist("").prints(&["Speedup on 4 threads"]);
    project.pragmatist("--threads 5 --exact").prints(&["Speedup on 5 threads"]);
    assert!(!project.pragmatist("analyze").succeeds().contains("table.c"));
    project.pragmatist("annotate --all").succeeds();
    assert!(project.patch().contains("a.c") && !project.patch().contains("table.c"));
    project.pragmatist("analyze --exclude '**/a.c'").prints(&["table.c:2", "1 loop:"]);
}

#[test]
fn the_configuration_expands_the_home_folder_and_splits_flags() {
    let project = Project::new(&[
        ("home/inc/n.h", "#define N 9\n"),
        ("home/p/a.c", "#include <n.h>\nint a[N];\nvoid f(void) { for (int i = M; i < N; i++) a[i] = 0; }\n"),
    ]);
    project.write(
        "pragmatist.toml",
        "files = '~/p/a.c'\nflags = '-DM=1 -I ~/inc'\nout = '~/out'\nexclude = 'optional'\n",
    );
    project
        .shell("HOME=$PWD/home $PRAGMATIST annotate --all")
        .complains(0, &["warning", "optional matches nothing"]);
    assert!(project.read("home/out/changes.patch").contains("omp parallel"));
}

#[test]
fn an_exclude_is_honoured_however_it_is_spelled_or_else_refused() {
    let project = Project::new(&[("vendor/table.c", TABLE)]);
    project.shell("ln -s vendor linked && ln -s . self").succeeds();
    let annotate = |path: &str| {
        project.shell(&format!("$PRAGMATIST annotate --all vendor/table.c --exclude \"{path}\""))
    };
    for path in ["$PWD/vendor", "$PWD/self/ven*/*.c", "linked", "vendor/../vendor/"] {
        annotate(path).prints(&["is empty"]);
    }
    annotate("vendro").complains(2, &["--exclude vendro matches nothing"]);
}

#[test]
fn a_wrong_configuration_is_named_with_its_key() {
    let project = Project::new(&[("a.c", TABLE)]);
    for (text, part) in [
        ("treads = 2", "`treads` is no option"),
        ("threads = 0", "`threads`"),
        ("exact = 'yes'", "true or false"),
        ("apply = true", "only be given on the command line"),
        ("files = ['--apply', 'a.c']", "takes paths"),
        ("schema = 2", "schema 2"),
        ("threads = ", "line 1"),
    ] {
        project.write("own.toml", text);
        project.pragmatist("annotate --config own.toml").complains(1, &["own.toml", part]);
    }
}

#[test]
fn another_language_may_call_anything_but_includes_no_header() {
    let project = Project::new(&[
        ("clear.h", "static void clear(int *a) { for (int i = 0; i < 9; i++) a[i] = 0; }\n"),
        ("a.c", "#include \"clear.h\"\nint a[9], b[9];\nvoid copy(int *to, int *from) { for (int i = 0; i < 9; i++) to[i] = from[i]; }
            int main(void) { clear(a); copy(a, b); }\n"),
    ]);
    let entry = |file: &str| format!(r#"{{"directory": ".", "file": "{file}", "command": "gcc -c {file}"}}"#);
    project.write("compile_commands.json", format!("[{}]", entry("a.c")));
    project.pragmatist("analyze -p .").prints(&["in clear: parallel", "in copy: parallel"]);
    project.write("compile_commands.json", format!("[{}, {}]", entry("a.c"), entry("b.f90")));
    project.pragmatist("analyze -p .").prints(&["in clear: parallel", "in copy: guarded"]);
}
