//! One line anywhere in a program can make a loop unsafe. Each case gives the loop with and without it.

use super::{Options, analysed};
use crate::facts::Verdict;

#[track_caller]
fn assert_spoils(name: &str, program: &str, [harmless, harmful]: [&str; 2]) {
    let verdict = |part: &str| {
        let analysis = analysed(&[(name, &program.replace('@', part))], &Options::default());
        analysis.loops.last().unwrap().verdict()
    };
    assert_eq!(verdict(harmless), Verdict::Parallel);
    assert_ne!(verdict(harmful), Verdict::Parallel);
}

#[test]
fn a_heap_of_the_program_s_own() {
    let program = "#include <vector>\nchar pool[9999]; int used;\n@\n\
                   void f(int *a) { for (int i = 0; i < 9; i++) { std::vector<int> t(4); a[i] = t[0]; } }";
    assert_spoils("a.cpp", program, ["", "void *operator new(std::size_t n) { return pool + (used += n); }"]);
    let program = "#include <vector>\n#include <memory_resource>\n\
                   void f(std::vector<@<int>> &v) { for (int i = 0; i < 9; i++) v[i].push_back(i); }";
    assert_spoils("a.cpp", program, ["std::vector", "std::pmr::vector"]);
}

#[test]
fn a_constructor_that_only_the_library_calls() {
    let program = "#include <vector>\nint made; template <class T> struct Item { T id; Item() : id(@) {} };\n\
                   void f(std::vector<std::vector<Item<int>>> &v) { for (int i = 0; i < 9; i++) v[i].resize(1); }";
    assert_spoils("a.cpp", program, ["1", "made++"]);
    let program = "#include <vector>\nstruct Item { int id; Item(int *next) : id(@) {} };\nint main() { int next = 0;\n\
                   std::vector<std::vector<Item>> v(9); for (int i = 0; i < 9; i++) v[i].emplace_back(&next); }";
    assert_spoils("a.cpp", program, ["1", "++*next"]);
}

#[test]
fn a_comparison_that_only_the_library_calls() {
    let program = "#include <algorithm>\nstatic int shift, a[99];\n\
                   template <class T> struct Less { bool operator()(T x, T y) const { @ return x < y; } };\n\
                   int main() { std::sort(a, a + 5, Less<int>()); for (int i = 0; i < 9; i++) a[i + shift] = a[i] + 1; }";
    assert_spoils("a.cpp", program, ["", "shift = 1;"]);
}

#[test]
fn state_that_belongs_to_one_thread() {
    let program = "#include <fenv.h>\ndouble a[9]; void f(void) { @ for (int i = 0; i < 9; i++) a[i] /= 3; }";
    assert_spoils("a.c", program, ["", "fesetround(FE_UPWARD);"]);
    let program = "void *a[9]; void f(void) { for (int i = 0; i < 9; i++) a[i] = __builtin_@(8); }";
    assert_spoils("a.c", program, ["malloc", "alloca"]);
}

#[test]
fn a_caller_that_the_linker_or_the_loader_finds() {
    let shift = "void f(int *x, int k) { for (int i = 0; i < 9; i++) x[i + k] = x[i] + 1; }";
    let main = "int a[99]; int main(void) { f(a, 0); @ }";
    let table =
        format!("static {shift}\n@ static void (*const entry)(int *, int) = f;\n{}", main.replace('@', ""));
    assert_spoils("a.c", &table, ["", "__attribute__((section(\"steps\"), used))"]);
    let by_name = "((void (*)(int *, int))dlsym(0, \"f\"))(a, 1);";
    assert_spoils("a.c", &format!("#include <dlfcn.h>\n{shift}\n{main}"), ["", by_name]);
    let setting =
        "@ static int k; int a[99]; int main(void) { for (int i = 0; i < 9; i++) a[i + k] = a[i] + 1; }";
    assert_spoils("a.c", setting, ["", "__attribute__((section(\"settings\")))"]);
}

#[test]
fn a_second_name_for_an_array() {
    let program =
        "int a[99]; extern int b[99] @; void f(void) { for (int i = 0; i < 9; i++) b[i + 1] = a[i]; }";
    assert_spoils("a.c", program, ["", "__attribute__((alias(\"a\")))"]);
}

#[test]
fn a_constructor_that_throws() {
    let program = "#include <string>\nint a[9];\n\
                   void f() { std::string s = \"abc\"; for (int i = 0; i < 9; i++) { std::string t(@); a[i] = t.size(); } }";
    assert_spoils("a.cpp", program, ["s", "s, i"]);
}

#[test]
fn a_container_lies_outside_its_own_storage_and_not_another_s() {
    let program = "#include <vector>\nstruct Tree { int size; std::vector<Tree> parts; };\n\
                   void f(Tree &tree, Tree &other) { for (int i = 0; i < 9; i++) tree.parts[i].size = @.size + 1; }";
    assert_spoils("a.cpp", program, ["tree", "other"]);
}

#[test]
fn a_guard_too_long_to_write() {
    let steps = "k = k > n ? k / 3 : k + k / 5;".repeat(40);
    let program = format!(
        "void f(int *a, int *b, int n) {{ for (int i = 0; i < n; i++) {{ int k = n; {steps} a[i + k] = b[i]; }} }}"
    );
    assert_eq!(analysed(&[("a.c", &program)], &Options::default()).loops[0].verdict(), Verdict::Unknown);
}

#[test]
fn a_returned_object_that_points_into_itself() {
    let program = |rest: &str| {
        format!(
            "double apart[999];\nstruct S {{ double own[999], *p; S() {{ p = @; }} S(const S &) {{ p = @; }} }};\n{rest}
            int main() {{ S s = make(); for (int i = 0; i < 998; i++) s.p[i + 1] = s.own[i]; }}"
        )
    };
    let seen = "static S make() { return S(); }";
    assert_spoils("a.cpp", &program(seen), ["apart", "own"]);
    let many: String = (0..250).map(|at| format!("void other{at}() {{ S x; }}\n")).collect();
    for rest in [&format!("{many}{seen}"), "S make();"] {
        let analysis = analysed(&[("a.cpp", &program(rest).replace('@', "own"))], &Options::default());
        assert_ne!(analysis.loops[0].verdict(), Verdict::Parallel);
    }
}

#[test]
fn a_weak_definition_that_another_may_replace() {
    let program = "int a[99]; @ int hook(int i) { return i; }\nvoid f(void) { for (int i = 0; i < 99; i++) a[i] = hook(i); }";
    assert_spoils("a.c", program, ["", "__attribute__((weak))"]);
}

#[test]
fn a_pointer_with_too_many_targets_may_be_any_of_them() {
    let verdict = |count: usize, read: &str| {
        let arrays: String = (0..count).map(|at| format!("int a{at}[99];")).collect();
        let halves = [0, 1].map(|half| {
            (0..count)
                .filter(|at| at % 2 == half)
                .map(|at| format!("if (k == {at}) two[{half}] = a{at};"))
                .collect::<String>()
        });
        let source = format!(
            "{arrays} int apart[99], *two[2];\nint main(int k, char **words) {{ {} int *to = two[k % 2];
            for (int i = 0; i < 98; i++) to[i + 1] = {read}[i]; }}",
            halves.concat()
        );
        analysed(&[("a.c", &source)], &Options::default()).loops[0].verdict()
    };
    assert_eq!(verdict(4, "apart"), Verdict::Parallel);
    // 300 overflow only the load, and 500 each stored set too.
    for count in [4, 300, 500] {
        assert_ne!(verdict(count, &format!("a{}", count - 1)), Verdict::Parallel, "{count}");
    }
}
