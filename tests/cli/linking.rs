//! The project's own link lines, programs and kinds of build.

use crate::{Project, SLOW_CELL};

const TUNE: &str = "--pure nap --threads 4 --budget 1h --target-speedup 1.5";
const CMAKE: &str = "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON";

/// The hot loop is in a header that a library includes. `nap` comes from a library outside the project.
fn library_and_program() -> Project {
    let project = Project::new(&[
        (
            "p/include/fill.h",
            &format!(
                "#pragma once\n{SLOW_CELL}static void fill(int *a) {{\nfor (int i = 0; i < 16; i++) a[i] = cell(i);\n}}\n"
            ),
        ),
        ("p/src/lib.c", "#include <fill.h>\nint work(void) { int a[16]; fill(a); return a[5]; }\n"),
        (
            "p/src/main.c",
            "#include <stdio.h>\nint work(void);\nint main(void) { printf(\"%d\\n\", work()); }\n",
        ),
        ("p/src/check.c", "int work(void);\nint main(void) { return work() != 25; }\n"),
    ]);
    project.shell("cc -fPIC -c nap.c && ar rcs libnap.a nap.o").succeeds();
    project
}

fn with_cmake(library: &str, more: &str, options: &str) -> Project {
    let project = library_and_program();
    project.write(
        "p/CMakeLists.txt",
        format!(
            "cmake_minimum_required(VERSION 3.16)\nproject(p C)\ninclude_directories(include)\nadd_library(lib {library} src/lib.c)
            target_link_libraries(lib PRIVATE ${{CMAKE_SOURCE_DIR}}/../libnap.a)\nadd_executable(app src/main.c)\ntarget_link_libraries(app lib)\n{more}\n"
        ),
    );
    project.shell(&format!("cd p && {CMAKE} {options} && cmake --build build")).succeeds();
    project
}

fn both_patches_build(project: &Project, build: &str) {
    let apply = "cd p && patch -p1 < pragmatist.out/changes.patch && patch -p1 < pragmatist.out/build.patch";
    project
        .shell(&format!("{apply} && {build} && build/app && nm build/app"))
        .prints(&["25\n", "GOMP_parallel"]);
}

#[test]
fn cmake_tells_the_libraries_and_the_tests_and_takes_the_build_patch() {
    let test = "add_executable(check src/check.c)\ntarget_link_libraries(check lib)\nenable_testing()\nadd_test(NAME c COMMAND check)";
    let project = with_cmake("STATIC", test, "");
    project.tunes_both_ways("p", &format!("-p build {TUNE}"));
    both_patches_build(&project, "cmake --build build");
}

#[test]
fn meson_does_too_with_a_precompiled_header() {
    let project = library_and_program();
    project.write("p/pch/all.h", "#include <fill.h>\n");
    project.write(
        "p/meson.build",
        "project('p', 'c')\nnap = meson.get_compiler('c').find_library('nap', dirs: meson.source_root() / '..')
        lib = static_library('lib', 'src/lib.c', include_directories: 'include', dependencies: nap, c_pch: 'pch/all.h')
        executable('app', 'src/main.c', link_with: lib)\ntest('c', executable('check', 'src/check.c', link_with: lib))\n",
    );
    project.shell("cd p && meson setup build && ninja -C build").succeeds();
    project.tunes_both_ways("p", &format!("-p build {TUNE}"));
    both_patches_build(&project, "ninja -C build");
}

#[test]
fn shared_libraries_precompiled_headers_unity_and_several_configurations() {
    let precompiled = "target_precompile_headers(lib PRIVATE include/fill.h)";
    for (library, more, options) in [
        ("SHARED", "set_target_properties(lib PROPERTIES VERSION 1.2)", "-G 'Ninja Multi-Config'"),
        ("STATIC", precompiled, ""),
        ("STATIC", precompiled, "-DCMAKE_C_COMPILER=clang-19"),
        ("OBJECT", "", "-DCMAKE_UNITY_BUILD=ON"),
    ] {
        let project = with_cmake(library, more, options);
        project.tunes_both_ways("p/build", &format!("-p . {TUNE}"));
        assert!(
            project.read("p/build/pragmatist.out/changes.patch").contains("a/include/fill.h"),
            "{options}"
        );
    }
}

#[test]
fn several_applications_are_listed_with_the_flag_to_type() {
    let project =
        with_cmake("STATIC", "add_executable(other src/main.c)\ntarget_link_libraries(other lib)", "");
    let tune = |more: &str| project.shell(&format!("cd p && $PRAGMATIST -p build {TUNE} {more}"));
    tune("").complains(2, &["--main build/app, --main build/other"]);
    tune("--main other").prints(&["Speedup"]);
    tune("--main src/main.c").complains(0, &["Tuning the first of"]);
}

#[test]
fn the_projects_own_build_may_make_a_shared_library_in_a_folder_with_a_space() {
    let project = library_and_program();
    let build = "cc -fPIC -shared -Iinclude $F src/lib.c ../libnap.a -o libw.so && cc $F src/main.c -L. -lw -Wl,-rpath,'$ORIGIN' -o app";
    project.write("p/build.sh", build);
    project.shell("mv p 'my p' && cd 'my p' && sh build.sh").succeeds();
    let build = "--build 'F=\"{flags}\" sh build.sh && cp app {exe}'";
    project.tunes_both_ways(
        "'my p'",
        &format!("src/*.c --main main.c {TUNE} {build} --run '\"{{exe}}\" 1' -- -Iinclude"),
    );
}

#[test]
fn the_build_patch_reaches_a_subproject() {
    let project = library_and_program();
    project.shell("cd p && mkdir -p subprojects/w && mv include src/lib.c subprojects/w").succeeds();
    project.write("p/subprojects/w/nap.c", "int nap(int i) { return i; }\n");
    project.write(
        "p/subprojects/w/meson.build",
        "project('w', 'c')\nlib = static_library('w', 'lib.c', 'nap.c', include_directories: 'include')\n",
    );
    project.write("p/meson.build", "project('p', 'c')\nexecutable('app', 'src/main.c', link_with: subproject('w').get_variable('lib'))\n");
    project.shell("cd p && meson setup build && $PRAGMATIST annotate --all -p build").succeeds();
    both_patches_build(&project, "ninja -C build");
}

#[test]
fn a_wrapper_adds_its_header_folder_and_a_makefile_gets_its_line_named() {
    let project = library_and_program();
    let added = format!("-I{0}/p/include -L{0} -lnap", project.path().display());
    project.write(
        "mpicc",
        format!("#!/bin/sh\n[ \"$1\" = -show ] && exec echo cc {added}\nexec cc \"$@\" {added}\n"),
    );
    project.write("p/Makefile", "CC = mpicc\nCFLAGS = -O2\n");
    let tune = format!("cd p && chmod +x ../mpicc && CC=../mpicc $PRAGMATIST src/main.c src/lib.c {TUNE}");
    project.shell(&tune).prints(&["Speedup", "Makefile:2: CFLAGS = -O2", "LDFLAGS += -fopenmp"]);
}

#[test]
fn a_file_name_may_be_in_latin_1() {
    let project = library_and_program();
    project.write("p/CMakeLists.txt", b"cmake_minimum_required(VERSION 3.16)\nproject(p C)\ninclude_directories(include)\nadd_executable(app src/main.c caf\xe9.c)\ntarget_link_libraries(app ${CMAKE_SOURCE_DIR}/../libnap.a)\n");
    project.shell(&format!("cd p && cat include/fill.h src/lib.c | grep -v 'once\\|fill.h' > \"$(printf 'caf\\351.c')\" && {CMAKE}")).succeeds();
    project.tunes_both_ways("p", &format!("-p build {TUNE}"));
    both_patches_build(&project, "cmake --build build");
}

/// `main` passes two arrays, and the library, if it is built with `CALLS_BACK`, one that overlaps itself.
#[test]
fn a_prebuilt_library_may_call_the_program_by_name() {
    let main = "void start(void);\nvoid shift(double *to, const double *from, int n) {
        for (int i = 0; i < n; i++) to[i] = from[i] + 1;\n}
        int main(void) { static double a[99], b[99]; shift(a, b, 99); start(); return a[1]; }\n";
    let library = "void shift(double *, const double *, int);\nvoid start(void) {
        #ifdef CALLS_BACK\nstatic double a[100]; shift(a + 1, a, 99);\n#endif\n}\n";
    let project = Project::new(&[("p/a.c", main), ("lib.c", library), ("empty.c", "int filler;\n")]);
    let build = "cc -shared -fPIC lib.c -o libquiet.so && cc -c -fPIC -DCALLS_BACK lib.c && ar rc libloud.a lib.o \
        && cc -shared lib.o -o libdeep.so \
        && cc -shared empty.c -o libfront.so -L. -Wl,--no-as-needed -ldeep -Wl,-rpath,$PWD \
        && cc -shared empty.c -o liblost.so -L. -Wl,--no-as-needed -ldeep \
        && cc -shared empty.c -o libbypath.so -Wl,--no-as-needed $PWD/libdeep.so \
        && cc -shared lib.o -o libutil.so.2 \
        && cc -shared empty.c -o libown.so -L. -Wl,--no-as-needed -l:libutil.so.2 -Wl,-rpath,$PWD \
        && cp libloud.a libutil.a && echo 'GROUP(libloud.a)' > libscript.so";
    project.shell(build).succeeds();
    for (flags, verdict) in [
        ("-L . -lquiet", "parallel"),
        ("libquiet.so", "parallel"),
        ("-L. -lloud", "guarded"),
        ("libdeep.so", "guarded"),
        ("-L. -lquiet -lfront", "guarded"),
        ("-L. -lquiet -lbypath", "guarded"),
        ("-L. -lquiet -lown", "guarded"),
        ("-L. -lquiet -rdynamic", "guarded"),
        ("-L. -lquiet -Wl,-E", "guarded"),
        ("-L. -lquiet -Xlinker -E", "guarded"),
        ("-L. -lquiet -Wl,--dynamic-list=names", "guarded"),
        ("-Wl,-L. -Wl,-rpath,/lib,-z,now -lquiet -lm -lpthread", "parallel"),
        ("-L. -lquiet -Wl,--start-group,-lloud,--end-group", "guarded"),
        ("-L. -lquiet lib.o", "guarded"),
        ("-L. -lquiet -lutil", "guarded"),
        ("-L. -lquiet -lscript", "guarded"),
        ("-L. -lquiet -llost", "guarded"),
        ("-L. -lquiet -labsent", "guarded"),
        ("", "guarded"),
    ] {
        let report = project.pragmatist(&format!("analyze --format json p/a.c -- {flags}")).succeeds();
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        assert_eq!(report["loops"][0]["verdict"], verdict, "{flags}");
    }
}

#[test]
fn a_prebuilt_library_in_cpp_may_override_a_method() {
    let base = "struct Base { virtual double at(int i) { return i; } };\n";
    let main = "extern \"C\" Base *make();\nint main() { static double a[99]; Base own, *made = make(), *used = made ? made : &own;
        for (int i = 0; i < 99; i++) a[i] = used->at(i);\nreturn a[1]; }\n";
    let derived = "struct Counting : Base { int calls = 0; double at(int) { return calls++; } };
        extern \"C\" Base *make() { return new Counting; }\n";
    let project = Project::new(&[
        ("p/a.cpp", &format!("{base}{main}")),
        ("derived.cpp", &format!("{base}{derived}")),
        ("plain.c", "void *make(void) { return 0; }\n"),
    ]);
    project.shell("c++ -c derived.cpp && cc -c plain.c").succeeds();
    for (object, is_proven) in [("plain.o", true), ("derived.o", false)] {
        let report = project.pragmatist(&format!("analyze --format json p/a.cpp -- {object}")).succeeds();
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        assert_eq!(report["loops"][0]["verdict"] != "unknown", is_proven, "{report}");
    }
}

#[test]
fn a_prebuilt_library_may_construct_a_base_of_the_program() {
    let base = "struct Base { Base(double *to, const double *from, int n); };\nextern \"C\" void start();\n";
    let main = "Base::Base(double *to, const double *from, int n) {
        for (int i = 0; i < n; i++) to[i] = from[i] + 1;\n}
        int main() { static double a[99], b[99]; Base base(a, b, 99); start(); return a[1]; }\n";
    let derived = "static double a[100];\nstruct Derived : Base { Derived() : Base(a + 1, a, 99) {} };
        void start() { Derived(); }\n";
    let project = Project::new(&[
        ("p/a.cpp", &format!("{base}{main}")),
        ("derived.cpp", &format!("{base}{derived}")),
        ("plain.cpp", &format!("{base}void start() {{}}\n")),
    ]);
    project.shell("c++ -c derived.cpp plain.cpp").succeeds();
    for (object, verdict) in [("plain.o", "parallel"), ("derived.o", "guarded")] {
        let report = project.pragmatist(&format!("analyze --format json p/a.cpp -- {object}")).succeeds();
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        assert_eq!(report["loops"][0]["verdict"], verdict, "{object}");
    }
}
