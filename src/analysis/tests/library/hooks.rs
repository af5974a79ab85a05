//! The program's code that a library template runs.

use super::{assert_twins, assert_twins_in};

/// Each iteration applies `call` to a vector of its own.
fn on_rows(declarations: &str, element: &str, call: &str) -> String {
    format!(
        "int count; {declarations}
        int main() {{ std::vector<std::vector<{element}>> rows(9); for (int i = 0; i < 9; i++) rows[i].{call}; }}"
    )
}

#[test]
fn member_initialisers_and_default_arguments() {
    let program = on_rows("int twice(int k) { return 2 * k; } int fail() { throw 1; } @", "P", "resize(2)");
    let safe = [
        "struct P { int id = twice(3); std::string name = \"p\"; };",
        "struct P { int id; P(int first = 1) : id(first) {} }; struct Unrelated { int id = count++; ~Unrelated() { count--; } };",
        "template <class T> struct Q { T id = 1; }; using P = Q<int>;",
    ];
    let spoilers = [
        "struct P { int id = count++; };",
        "struct P { int id = fail(); };",
        "struct Q { int id = count++; }; struct P : Q {};",
        "struct Q { int id = count++; }; struct P { std::pair<int, Q> parts[2]; };",
        "struct P { union { int id = count++; float x; }; };",
        "struct P { int id; P(int first = count++) : id(first) {} };",
        "template <class T> struct Q { T id = count++; }; using P = Q<int>;",
    ];
    assert_twins("vector string", &program, &safe, &spoilers.map(|it| (it, "inside `std::vector::resize`")));
}

#[test]
fn a_member_initialiser_is_a_caller() {
    let program = "long a[200]; static void shift(int gap); struct K { int r = (shift(@), 0); };
        int main() { shift(100); auto k = std::make_unique<K>(); }
        static void shift(int gap) { for (int i = 0; i < 100; i++) a[i + gap] = a[i] + 1; }";
    assert_twins("memory", program, &["100"], &[("1", "")]);
}

#[test]
fn members_that_cannot_be_seen() {
    let program = on_rows("@", "P", "resize(2)");
    let template = |body: &str| {
        format!("template <class T> struct Q {{ T v[2]; Q() {{ v[0] = {body}; }} }}; using P = Q<int>;")
    };
    let (plain, random) = (template("T(0)"), template("std::rand()"));
    let spoilers = [("struct P { P(); };", "not parsed"), (&*random, "Q::Q")];
    assert_twins("vector cstdlib", &program, &["struct P { P() {} };", &plain], &spoilers);
}

#[test]
fn a_vendor_s_class() {
    let vendor = "#pragma GCC system_header\n#include <vector>\nextern int made; struct P { int id; @ };";
    let program = format!("#include \"v.h\"\n{}", on_rows("", "P", "resize(2)"));
    assert_twins_in(
        &[("v.h", vendor), ("a.cpp", &program)],
        &[""],
        &[("P() { made++; }", "P::P"), ("int k = made++;", "P::P")],
    );
}

#[test]
fn conversions() {
    let program = on_rows(
        "struct Tag { operator int() const { return @; } }; const Tag tag;",
        "int",
        "emplace_back(tag)",
    );
    assert_twins("vector", &program, &["1"], &[("++count", "Tag::operator int")]);
    let program = on_rows("struct A { A(int) { @; } }; struct B { B(A) {} };", "B", "emplace_back(1)");
    assert_twins("vector", &program, &[""], &[("++count", "A::A")]);
}

#[test]
fn a_conversion_in_braces() {
    let program = "int count, out[9]; struct Tag { operator int() const { return ++count; } } tag; struct Bits { int a : 4, b : 4; };
        int main() { for (int i = 0; i < 9; i++) { @ } }";
    let safe = ["int k{i}; out[i] = k;", "Bits bits{i, 1}; out[i] = bits.a;"];
    let spoilers = ["int k{tag}; out[i] = k;", "Bits bits{tag, 1}; out[i] = bits.a;"];
    assert_twins("cstddef", program, &safe, &spoilers.map(|it| (it, "`count`")));
}

#[test]
fn elements_that_release_something() {
    let program = on_rows(
        "struct Log { std::ofstream file; }; template <class T> struct Pool : std::allocator<T> {};",
        "@",
        "clear()",
    );
    let spoilers =
        ["std::unique_ptr<const char, int (*)(const char *)>", "Log", "std::vector<int, Pool<int>>"];
    let safe =
        ["std::pair<std::string, std::vector<int *>>", "std::shared_ptr<int>", "std::function<void()>"];
    assert_twins(
        "vector memory fstream functional",
        &program,
        &safe,
        &spoilers.map(|it| (it, "inside `std::vector::clear`")),
    );
}

#[test]
fn the_destructor_behind_a_shared_pointer() {
    let made = "struct D { ~D() { @; } }; std::shared_ptr<void> any = std::make_shared<D>();";
    let program = on_rows(made, "std::shared_ptr<void>", "clear()");
    assert_twins("vector memory", &program, &[""], &[("count++", "the destructor")]);
    let made = "struct D { ~D() { @; } void operator()() {} }; std::function<void()> any = D();";
    let program = on_rows(made, "std::function<void()>", "clear()");
    assert_twins("vector functional", &program, &[""], &[("count++", "the destructor")]);
}

#[test]
fn iterators_of_the_program_s_own() {
    let program = "int count, from[4];
        struct Ids { using iterator_category = std::input_iterator_tag; using value_type = int;
            using difference_type = long; using pointer = int *; using reference = int;
            int operator*() const { return ++count; } Ids &operator++() { return *this; }
            bool operator==(const Ids &) const { return count > 9; } };
        int main() { std::vector<std::vector<int>> rows(9); for (int i = 0; i < 9; i++) @; }";
    let safe = ["std::copy_n(from, 4, rows[i].data())", "rows[i].assign(rows[i].size(), 1)"];
    let spoilers =
        [("std::copy_n(Ids{}, 4, rows[i].data())", "`count`"), ("rows[i].assign(Ids{}, Ids{})", "`Ids::")];
    assert_twins("vector algorithm", program, &safe, &spoilers);
}

#[test]
fn comparisons() {
    let program = "int count, found[9]; @ std::set<K> keys; K probe;
        int main() { for (int i = 0; i < 9; i++) found[i] = keys.count(probe); }";
    let safe = [
        "struct K { int v; }; bool operator<(const K &a, const K &b) { return a.v < b.v; } auto other = [] { count++; };",
        "struct K { int v; bool operator<(const K &b) const { return v < b.v; } void operator++() { count++; } };",
    ];
    let spoilers = [
        "struct K { int v; }; bool operator<(const K &, const K &) { return count++; }",
        "struct K { int v; }; bool operator<(const K &, const K &);",
        "struct K { friend bool operator<(K, K) { return count++; } };",
        "struct K { int *p; bool operator<(const K &b) const { return *p < *b.p; } };",
        "template <class T> struct Q { T v; }; template <class T> bool operator<(Q<T>, Q<T>) { return count++; } using K = Q<int>;",
    ];
    assert_twins("set", program, &safe, &spoilers.map(|it| (it, "operator<")));
    let program = "struct ByTarget { bool operator()(int *a, int *b) const { return @; } };
        int v[9]; std::set<int *, ByTarget> keys; int *const probe = v;
        int main() { int found[9]; for (int i = 0; i < 9; i++) found[i] = keys.count(probe); }";
    assert_twins("set", program, &["a < b"], &[("*a < *b", "ByTarget")]);
}

#[test]
fn an_enumeration_with_its_own_order() {
    let program = "enum E { A, B }; int count; E e[9]; @ int main() { for (int i = 0; i < 9; i++) e[i] = std::max(e[i], B); }";
    assert_twins("algorithm", program, &[""], &[("bool operator<(E, E) { return count++; }", "std::max")]);
}

#[test]
fn a_hook_within_a_hook() {
    let program =
        on_rows("struct Q { Q() { @; } }; struct P { P() { std::vector<Q> inner(1); } };", "P", "resize(2)");
    assert_twins("vector", &program, &[""], &[("count++", "P::P")]);
}
