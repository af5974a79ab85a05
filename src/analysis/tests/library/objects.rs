//! Objects and closures that the language makes in place, or copies out of sight.

use super::assert_twins;
use crate::analysis::Options;
use crate::analysis::tests::analysed;

#[test]
fn an_object_that_points_into_itself() {
    let uses = [
        "T t{}; LOOP",
        "T t = make(); LOOP",
        "O o{T()}; T &t = o.t; LOOP",
        "T all[1] = {T()}; T &t = all[0]; LOOP",
        "[](T t) { LOOP }(T());",
    ];
    for (class, used) in itertools::iproduct!(["int *p = @;", "int *p; T() : p(@) {} ~T() {}"], uses) {
        let used = used.replace("LOOP", "for (int i = 0; i < 99; i++) t.v[i] = t.p[i] + 1;");
        let program = format!(
            "static int other[100]; struct T {{ int v[100]; {class} }}; struct O {{ T t; }};
            static T make() {{ return T{{}}; }} int main() {{ {used} }}"
        );
        assert_twins("cstddef", &program, &["other"], &[("v + 1", "")]);
    }
}

#[test]
fn an_object_whose_closure_points_at_it() {
    let program = "static int other[100]; struct T { int v[100]; std::function<int(int)> f; T() : f(@) {} };
        static T make() { return T(); }
        int main() { T t = make(); for (int i = 0; i < 99; i++) t.v[i + 1] = t.f(i); return t.v[9]; }";
    let (apart, itself) = ("[](int i) { return other[i]; }", "[this](int i) { return v[i]; }");
    assert_twins("functional", program, &[apart], &[(itself, "")]);
}

#[test]
fn a_default_initialiser_names_the_new_object() {
    let program = "int a[999]; struct P { int n; int twice = 2 * n; };
        struct S { int n; void f() { for (int i = 0; i < 99; i++) { P p{@}; a[p.twice] = i; } } };";
    assert_twins("cstddef", program, &["i"], &[("0", "")]);
}

#[test]
fn a_copy_that_the_compiler_may_skip() {
    let program = "int a[99]; struct S { int k, j; @ }; static S make(int i) { S s(i); return s; }
        int main() { for (int i = 0; i < 99; i++) { S s = make(i); a[s.k] = i; } return a[0]; }";
    let exact = "S(int i) : k(i), j(i) {} S(const S &other) : k(other.k), j(other.j) {}";
    let telling = "S(int i) : k(0), j(i) {} S(const S &other) : k(other.j), j(other.j) {}";
    assert_twins("cstddef", program, &[exact], &[(telling, "")]);
}

#[test]
fn a_lambda_in_the_body_sees_no_copy_of_a_static() {
    let program = "int a[99]; int main() { @ int t;
        for (int i = 0; i < 99; i++) { t = 2 * i; a[i] = [&] { return t; }(); } return a[9] + t; }";
    assert_twins("cstddef", program, &[""], &[("static", "")]);
}

#[test]
fn copies_of_a_closure() {
    let program = "int a[99]; int main() { for (int i = 0; i < 99; i++) { int k = 0;
        auto g = [k](int v) @; auto h = g; h(i); a[g(i)] = i; } return a[0]; }";
    assert_twins(
        "cstddef",
        program,
        &["{ return k + v; }"],
        &[("mutable { int old = k; k = v; return old; }", "")],
    );
}

#[test]
fn a_closure_of_another_call() {
    let program = "int a[99]; static void f(int k, void *outer) { auto g = [&](int i) { return i * k; };
        if (!outer) return f(1, &g);
        if (k == 1) for (int i = 0; i < 99; i++) a[@(i)] = i; } int main() { f(0, nullptr); return a[0]; }";
    let verdict = |called: &str| {
        analysed(&[("a.cpp", &program.replace('@', called))], &Options::default()).loops[0].is_proven()
    };
    assert!(verdict("g") && !verdict("(*static_cast<decltype(g) *>(outer))"));
}

#[test]
fn a_guard_sets_up_no_static() {
    let program = "int a[999], setting; static int current() { return setting; }
        static int stride() { @ const int k = current(); return k; }
        void fill(int n) { for (int i = 0; i < n; i++) a[i * stride()] = i; }";
    let has_a_plan = |storage: &str| {
        analysed(&[("a.cpp", &program.replace('@', storage))], &Options::default()).loops[0].is_proven()
    };
    assert!(has_a_plan("") && !has_a_plan("static"));
}

#[test]
fn an_environment_in_the_program_s_memory() {
    let program = "char text[99]; int found[99];
        int main(void) { @; for (int i = 0; i < 99; i++) text[i] = 'Y', found[i] = !getenv(\"Y\"); }";
    assert_twins("stdlib.h", program, &["setenv(text, text, 1)"], &[("putenv(text)", "getenv")]);
}

#[test]
fn making_an_owner() {
    let program =
        "int made; struct S { int x; S(int x) : x(x) { @; } }; std::vector<std::unique_ptr<S>> all(99);
        int main() { for (int i = 0; i < 99; i++) all[i] = std::make_unique<S>(i); }";
    assert_twins("memory vector", program, &[""], &[("made = made / 2 + x", "made")]);
}

#[test]
fn parsing_a_string_reads_no_errno() {
    let program = "double a[99]; int main(int, char **v) { for (int i = 0; i < 99; i++) a[i] = std::log(i); return @; }";
    assert_twins("cerrno cmath string", program, &["std::stoi(v[1])"], &[("errno", "errno")]);
}

#[test]
fn an_algorithm_stays_a_call_where_its_loop_would_mean_something_else() {
    let head = "#include <algorithm>\n#include <numeric>\n#include <utility>
        int a[9], moves; enum E { X } e[9];
        struct Add { long operator()(long s, int x) const { return s + x; } };
        struct Twice { long operator()(long &s, int) const { return s; } long operator()(long &&s, int) const { return 2 * s; } };
        struct Bump { void operator()(int &x) const { x++; } } bump;
        struct Counted : Bump { Counted(); Counted(const Counted &) {} Counted(Counted &&) { moves++; } } counted;
        void f() { auto [p, q] = std::pair<int *, int *>(a, a + 9);";
    for (call, loops) in [
        ("std::accumulate(a, a + 9, 0L, Add())", 1),
        ("std::for_each(a, a + 9, bump)", 1),
        ("std::accumulate(a, a + 9, 0L, Twice())", 0),
        ("std::accumulate(e, e + 9, 0L)", 0),
        ("std::accumulate(p, q, 0L)", 0),
        ("std::accumulate(a, a + 9, long(*__func__))", 0),
        ("std::for_each(a, a + 9, counted)", 0),
    ] {
        let statement = if call.contains("for_each") { call.to_owned() } else { format!("moves = {call}") };
        let found = analysed(&[("a.cpp", &format!("{head}\n{statement}; }}"))], &Options::default()).loops;
        assert_eq!(found.len(), loops, "{call}");
    }
}

#[test]
fn parsing_strings() {
    let program = "std::vector<std::string> words(99); double a[99]; std::size_t end;
        int main() { for (int i = 0; i < 99; i++) a[i] = std::stod(@); return end; }";
    assert_twins("string vector", program, &["words[i]"], &[("words[i], &end", "")]);
}
