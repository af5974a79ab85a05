//! Code in which a directive, or the copies that it makes, would not compile.

use super::assert_twins;

#[test]
fn a_lambda_that_the_compiler_runs() {
    let program = "template <long N> struct Box {}; template <long N> long get() { return N; }
        template <class F> constexpr long apply(F f) { return f(9); }
        int main(int c, char **) { auto sum = [](int n) { long s = 0; for (int i = 0; i < n; i++) s += i % 7; return s; }; @; }";
    let safe =
        ["return sum(9)", "const long k = sum(c)", "apply(sum)", "if (c) sum(9)", "const double k = sum(9)"];
    let spoilers = [
        "constexpr long k = sum(9)",
        "const long k = sum(9); Box<k> box",
        "static_assert(apply(sum) > 0)",
        "Box<sum(9)> box",
        "get<sum(9)>()",
        "char a[sum(9)]",
        "switch (c) { case sum(9):; }",
        "if constexpr (sum(9) > 0) c++",
        "auto outer = [sum] { return sum(9); }; constexpr long k = outer()",
    ];
    assert_twins("cstddef", program, &safe, &spoilers.map(|it| (it, "constexpr")));
    let program = "#define EARLY constexpr\nstruct T { int v[9]; };
        @ { T t{}; for (int i = 0; i < 9; i++) t.v[i] = i; return t; };";
    let spoilers = ["auto make = []() constexpr", "auto make = []() EARLY", "auto make = []() consteval"];
    assert_twins(
        "cstddef",
        program,
        &["auto make = []()", "constexpr auto make = []"],
        &spoilers.map(|it| (it, "constexpr")),
    );
    let program = "auto sum = [](int n) { long s = 0; for (int i = 0; i < n; i++) s += i % 7; return s; }; long k = 1; @";
    let spoilers = [
        "enum { K = sum(9) };",
        "struct alignas(sum(2)) Aligned {};",
        "template <int N> constexpr long value = sum(N); long f() { return value<9>; }",
        "template <int N> struct Box { char bytes[sum(N)]; }; Box<9> box;",
    ];
    assert_twins("cstddef", program, &["long f() { return sum(9); }"], &spoilers.map(|it| (it, "constexpr")));
    let program = "struct T { int v[9]; }; @ T table = [] { T t{}; for (int i = 0; i < 9; i++) t.v[i] = i; return t; }(); }";
    let spoilers = [("void f() { constexpr", "constexpr"), ("namespace n { extern const", "constexpr")];
    assert_twins("cstddef", program, &["void f() { const"], &spoilers);
}

#[test]
fn an_accumulator_that_cannot_be_copied() {
    let program = "struct Base { @ }; struct S : Base { long n = 0; void add(int x) { n += x; } };
        long f() { S s; for (int i = 0; i < 99; i++) s.add(i); return s.n; }";
    let spoilers = [
        "Base() = default; Base(const Base &) = delete;",
        "Base() = default; explicit Base(const Base &) = default;",
        "Base() = default; Base(Base &&) = default;",
        "Base &operator=(Base &&) = default;",
        "Base() = default; template <class T> Base(T &&) {}",
        "void operator&() = delete;",
    ];
    assert_twins(
        "cstddef",
        program,
        &["", "Base() = default; Base(const Base &) = default;"],
        &spoilers.map(|it| (it, "")),
    );
}

#[test]
fn scratch_space_that_a_clause_cannot_make() {
    let program = "struct S { int k; @ }; int out[99];
        void f(S s) { for (int i = 0; i < 99; i++) { s.k = i; out[i] = s.k * s.k; } }";
    let spoilers = [
        "S() = delete;",
        "private: S() = default;",
        "S(const S &) = default;",
        "S &operator=(const S &) = delete;",
        "S() = default; S(const S &) = default; S(S &&) = default;",
    ];
    assert_twins("cstddef", program, &["", "S() = default; S(int);"], &spoilers.map(|it| (it, "")));
}

#[test]
fn a_struct_of_c_that_cannot_be_assigned() {
    let program = "struct S { @ int key; int k; }; int out[99];
        int f(struct S s) { for (int i = 0; i < 99; i++) { s.k = i; out[i] = s.k * s.k; } return s.k; }";
    assert_twins("stddef.h", program, &[""], &[("const", "")]);
}
