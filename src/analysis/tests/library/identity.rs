//! A standard name need not be the standard function.

use super::{assert_twins, assert_twins_in};

#[test]
fn a_vendor_s_function_with_a_name_from_libm() {
    let program = "#include \"@\"\ndouble a[9]; void f(void) { for (int i = 0; i < 9; i++) a[i] = log(i); }";
    let vendor = |code: &str| format!("#pragma GCC system_header\n{code}\n");
    let (counts, other) =
        (vendor("extern int n; static inline double log(double x) { return ++n; }"), vendor("int log(int);"));
    for (name, cause) in [("a.c", "`log`"), ("a.cpp", "`n`")] {
        let spoilers = [("counts.h", cause), ("other.h", "`log`"), ("stdlib.h", "`log`")];
        let files = [("counts.h", &*counts), ("other.h", &other), ("stdlib.h", &other), (name, program)];
        assert_twins_in(&files, &["math.h"], &spoilers);
    }
}

#[test]
fn a_prototype_written_by_hand() {
    let program = "@; double a[9]; void f(void) { for (int i = 0; i < 9; i++) a[i] = cbrt(i); }";
    assert_twins("stddef.h", program, &["double cbrt(double)"], &[("int cbrt(int)", "`cbrt`")]);
}

#[test]
fn a_vendor_s_operator_on_a_standard_type() {
    let vendor = "#pragma GCC system_header\n#include <complex>\nstd::complex<double> operator*(std::complex<double>, int);";
    let program = "#include \"v.h\"\nstd::complex<double> z[9]; void f() { for (int i = 0; i < 9; i++) z[i] = z[i] * @; }";
    assert_twins_in(&[("v.h", vendor), ("a.cpp", program)], &["2.0"], &[("2", "operator*")]);
}

#[test]
fn a_replaced_malloc() {
    let program = "char pool[999], *copy[9]; size_t used; void *@(size_t n) { return pool + (used += n); }
        void f(void) { for (int i = 0; i < 9; i++) copy[i] = strdup(\"a\"); }";
    assert_twins("string.h", program, &["take"], &[("malloc", "replaces `malloc`")]);
}

#[test]
fn the_heap_of_a_vector_that_threads_would_copy() {
    let program = "char pool[999]; int out[9]; template <class T> struct Pool : std::allocator<T> {
        template <class U> struct rebind { using other = Pool<U>; }; }; @
        void f() { Row work(2); for (int i = 0; i < 9; i++) work[0] = i, out[i] = work[0] * work[0]; }";
    let spoilers = [
        "using Row = std::vector<int, Pool<int>>;",
        "using Row = std::vector<int>; void *operator new(std::size_t) { return pool; }",
    ];
    assert_twins("vector", program, &["using Row = std::vector<int>;"], &spoilers.map(|it| (it, "")));
}

#[test]
fn a_replaced_new() {
    let program =
        "char pool[999]; void *operator new(std::size_t) { return pool; } int a[9][9]; std::string s[9];
        int main() { for (int i = 0; i < 9; i++) @; }";
    let spoilers = [
        "std::stable_sort(a[i], a[i] + 9)",
        "a[i][0] = std::to_string(i).size()",
        "std::fill_n(s + i, 1, \"a\")",
    ];
    let safe = ["std::sort(a[i], a[i] + 9)", "a[i][0] = s[i].find('a')"];
    assert_twins("algorithm string", program, &safe, &spoilers.map(|it| (it, "own heap")));
}
