//! Each proof beside its nearest unsafe twin. A table lists snippets with the expected answer.

use super::*;
use crate::frontend::parse_snippets;
use crate::ir::{FuncId, Loop, Node, StmtKind};

const C: &str = "#include <stdlib.h>\n#include <string.h>";

/// Asks the same question about each snippet, and lists those that get the wrong answer.
fn check<T: PartialEq + std::fmt::Debug>(file: &str, ask: impl Fn(&Whole) -> T, cases: &[(T, &str)]) {
    let prelude = if file.ends_with(".c") { C } else { "#include <vector>" };
    let wrong = cases.iter().filter_map(|(expected, text)| {
        let program = parse_snippets(&[(file, &format!("{prelude}\n{text}"))]);
        let answer = ask(&Whole::new(&program, &[]));
        (answer != *expected).then(|| format!("{text}\ngave {answer:?}\n{}", program.print()))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn variable(whole: &Whole, name: &str) -> VarId {
    whole.program.variable_ids().find(|&id| whole.program[id].name == name).unwrap()
}

fn f(whole: &Whole) -> FuncId {
    whole.program.function_ids().find(|&id| whole.program[id].name == "f").unwrap()
}

/// The last `while` loop of `f`.
fn the_loop<'p>(whole: &Whole<'p>) -> &'p Loop {
    let mut found = None;
    Node::Stmt(&whole.program[f(whole)].body).each_stmt(&mut |stmt| match &stmt.kind {
        StmtKind::Loop(looped) if looped.kind == crate::ir::LoopKind::While => found = Some(&**looped),
        _ => {}
    });
    found.unwrap()
}

fn held(whole: &Whole, name: &str) -> Targets {
    whole.pointers.load(&whole.pointers.variable(variable(whole, name)))
}

fn a_may_alias_b(whole: &Whole) -> bool {
    whole.pointers.may_share_object(&held(whole, "a"), &held(whole, "b"))
}

/// The effects of `f`, as sorted words.
fn effects_of_f(whole: &Whole) -> String {
    let effects = whole.effects(f(whole));
    if let Some(obstacle) = effects.side_effects.first() {
        return format!("!{}", obstacle.name);
    }
    let word = |touch: &effects::Touch| {
        let root = match &touch.root {
            _ if touch.in_storage => "*".into(),
            Root::Parameter(index) => index.to_string(),
            Root::Variable(id) => whole.program[*id].name.clone(),
            Root::Reached(_) => "*".into(),
        };
        format!("{}:{root}", if touch.write { 'w' } else { 'r' })
    };
    let words: std::collections::BTreeSet<_> = effects.touches.iter().map(word).collect();
    Vec::from_iter(words).join(" ")
}

#[test]
fn pointers_in_c() {
    check(
        "a.c",
        a_may_alias_b,
        &[
            (
                false,
                "static void *get(void) { void *p; posix_memalign(&p, 64, 8); return p; } static void *mk(void) { return get(); } void f(void) { int *a = mk(), *b = mk(); }",
            ),
            (
                true,
                "static void *mk(void) { static void *p; if (!p) p = malloc(8); return p; } void f(void) { int *a = mk(), *b = mk(); }",
            ),
            (
                false,
                "typedef struct { int *x, *y; } M; static M mk(void) { M m = {malloc(4), malloc(4)}; return m; } void f(void) { M m = mk(), n = m; int *a = n.x, *b = m.y; }",
            ),
            (
                true,
                "struct M { int *x, *y; }; void f(int i) { struct M m = {malloc(4), malloc(4)}; int *a = (&m.x)[i], *b = m.y; }",
            ),
            (true, "void f(int i) { int *b = malloc(4), *t[2] = {malloc(4), b}, *a = t[i]; }"),
            (true, "void f(void) { int *b = malloc(4), *a = malloc(4); memcpy(&a, &b, sizeof a); }"),
            (
                true,
                "void f(void) { int *b = malloc(4), *a = malloc(4); for (int i = 0; i < 8; i++) ((char *)&a)[i] = ((char *)&b)[i]; }",
            ),
            (true, "void f(void) { int *b = malloc(4), *a = (int *)((size_t)b + 1); }"),
            (
                true,
                "void f(void) { union { int *p; long n; } u, v; int *b = u.p = malloc(4); v.p = malloc(4); v.n = u.n; int *a = v.p; }",
            ),
            (
                true,
                "void f(void) { int **t = malloc(8), *b = t[0] = malloc(4), **u = realloc(t, 16); u[1] = malloc(4); int *a = u[0]; }",
            ),
            (
                true,
                "static int *pick(int n, ...) { __builtin_va_list l; __builtin_va_start(l, n); return __builtin_va_arg(l, int *); } void f(void) { int *b = malloc(4), *a = pick(1, b); }",
            ),
            (false, "int *out(int *); void f(void) { int *b = malloc(4), *a = out(0); free(b); }"),
            (true, "int *out(int *); void f(void) { int *b = malloc(4), *a = out(b); }"),
            (false, "int x, y; void f(int *a, int *b) {} int main(void) { f(&x, &y); }"),
            (true, "int x, y; void f(int *a, int *b) {} void g(void) { f(&x, &y); }"),
            (
                true,
                "int x, y; void out(void *); static void f(int *a, int *b) {} int main(void) { f(&x, &y); out(f); }",
            ),
        ],
    );
}

#[test]
fn pointers_in_cpp() {
    check(
        "a.cpp",
        a_may_alias_b,
        &[
            (
                false,
                "struct M { int *d; M(int n) : d(new int[n]) {} ~M() { delete[] d; } }; int main() { M m(1), n(1); int *a = m.d, *b = n.d; }",
            ),
            (true, "int main() { int *b = new int; std::vector<int *> v; v.push_back(b); int *a = v[0]; }"),
            (true, "int main() { int *b = new int; std::vector<int *> v{b}; int *a = v[0]; }"),
            (true, "int main() { int *b = new int, *a = new int; std::swap(a, b); }"),
            (true, "int main() { int *b = new int, *a = new int; auto set = [&] { a = b; }; set(); }"),
            (true, "int main() { int *b = new int, *a = new (b) int; }"),
        ],
    );
}

#[test]
fn rows_are_owned_only_when_each_is_its_own_allocation() {
    check(
        "a.c",
        |whole| whole.pointers.owning(&whole.pointers.step(&held(whole, "t"), &crate::ir::Stride::Unknown)),
        &[
            (
                true,
                "static void *mk(void) { void *p = malloc(8); if (!p) exit(1); return p; } void f(void) { int **t = mk(); for (int i = 0; i < 9; i++) t[i] = mk(); }",
            ),
            (
                true,
                "void f(void) { int **t = malloc(72); for (int i = 0; i < 9; i++) { int *p = malloc(4); *p = 0; t[i] = p; } }",
            ),
            (
                false,
                "void f(void) { int **t = malloc(72), *p = malloc(4); for (int i = 0; i < 9; i++) t[i] = p; }",
            ),
            (false, "void f(void) { int **t = malloc(72), *p = malloc(4), *q = p; t[0] = p; t[1] = q; }"),
            (false, "void f(void) { int **t = malloc(72); t[0] = t[1] = malloc(4); }"),
            (
                false,
                "static int *mk(int **s) { int *p = malloc(4); s[1] = p; return p; } void f(void) { int **t = malloc(72); t[0] = mk(t); }",
            ),
            (false, "void f(void) { int **t = malloc(72); t[0] = malloc(4); memcpy(t + 1, t, 8); }"),
            (false, "void out(int **); void f(void) { int **t = malloc(72); t[0] = malloc(4); out(t); }"),
        ],
    );
}

#[test]
fn effects_in_c() {
    check(
        "a.c",
        effects_of_f,
        &[
            (
                "r:0".into(),
                "static void set(int *p) { *p = 1; } int f(int *s, int n) { int t; set(&t); return n ? f(s, n - 1) : s[t]; }",
            ),
            ("w:0 w:1".into(), "void f(int *p, int *q, int n) { *p = 1; if (n) f(q, p, n - 1); }"),
            (
                "".into(),
                "void f(void) { int **t = malloc(8); t[0] = malloc(4); t[0][0] = 1; free(t[0]); free(t); }",
            ),
            ("w:*".into(), "void f(int *p) { int **t = malloc(8); t[0] = p; t[0][0] = 1; }"),
            (
                "r:n w:n".into(),
                "static int g(void) { static int n; return n++; } int f(void) { int (*p)(void) = g; return p(); }",
            ),
            ("!rand".into(), "static int g(void) { return rand(); } int f(void) { return g(); }"),
            ("!p".into(), "int f(int (*p)(void)) { return p(); }"),
            ("!n".into(), "_Thread_local int n; int f(void) { return n; }"),
        ],
    );
}

#[test]
fn effects_in_cpp() {
    check(
        "a.cpp",
        effects_of_f,
        &[
            (
                "".into(),
                "static void g(std::vector<int> &v) { v[0] = 1; } int f(int n) { std::vector<int> v(n); v.push_back(n); g(v); return v[0]; }",
            ),
            ("r:0 w:*".into(), "void f(std::vector<int> &v) { v[0] = 1; }"),
            ("".into(), "int f() { int n = 0; auto bump = [&] { n++; }; bump(); return n; }"),
            (
                "!std::vector::vector".into(),
                "int live; struct E { E() { live++; } }; void f() { std::vector<E> v(3); }",
            ),
            (
                "!a static variable that is initialised on first use".into(),
                "int f(int n) { static int first = n; return first; }",
            ),
            (
                "!a static variable that is initialised on first use".into(),
                "int n; int f() { static const int first = n; return first; }",
            ),
        ],
    );
}

#[test]
fn ranges() {
    check(
        "a.c",
        |whole| whole.range(variable(whole, "n")),
        &[
            (Some((5, 50)), "static void g(int m) { int n; n = m / 2; } void f(void) { g(10); g(100); }"),
            (None, "void g(int n) {} void f(void) { g(10); }"),
            (None, "static void g(int n) { if (n) g(n - 1); } void f(void) { g(10); }"),
            (None, "void f(void) { int n = 1, *p = &n; }"),
            (None, "void f(void) { int m = 300; unsigned char n = m; }"),
            (Some((7, 7)), "int n = 7; int main(void) { return n; }"),
            (None, "int n = 7; int f(void) { return n; }"),
        ],
    );
}

#[test]
fn ranges_of_settings() {
    check(
        "a.c",
        |whole| {
            whole
                .range_with_settings(variable(whole, "n"))
                .zip(Some(whole.range(variable(whole, "n")).is_some()))
        },
        &[
            (Some(((0, 3), false)), "static int n; void f(int k) { n = 1; if (k) n = 3; }"),
            (Some(((-2, 1), false)), "static int n = -2; void f(void) { n = 1; }"),
            (None, "static int n; void f(int k) { n = 1; if (k) n = k; }"),
            (None, "static int n; void f(void) { n = 1; n--; }"),
            (None, "static int n; void f(void) { n = n - 1; }"),
            (None, "static int n; int *f(void) { n = 1; return &n; }"),
            (None, "int n; void f(void) { n = 1; }"),
        ],
    );
}

#[test]
fn definitions() {
    check(
        "a.c",
        |whole| whole.definition(variable(whole, "h")).is_some(),
        &[
            (true, "int f(int n) { int h; h = n / 2; return h; }"),
            (true, "int *f(int *p) { int *h = p + 1; return h; }"),
            (false, "int f(int n) { int h = n / 2; n++; return h; }"),
            (false, "int f(int *p) { int h = *p; return h; }"),
            (
                false,
                "void f(int *p) { int h; for (int i = 0; i < 9; i++) { int x = p[i]; if (!i) h = x; p[i] = h; } }",
            ),
            (
                false,
                "void f(int *p) { again:; int x = *p; if (x) goto use; int h = x; use: *p = h; goto again; }",
            ),
        ],
    );
}

#[test]
fn distinct_buffers_survive_rotation() {
    check(
        "a.c",
        |whole| whole.distinct_at(f(whole), the_loop(whole), variable(whole, "a"), variable(whole, "b")),
        &[
            (
                true,
                "void f(int n) { int *a = malloc(4), *b = malloc(4), *c = malloc(4); for (;;) { while (n--) *a = *b; int *t = a; a = b; b = c; c = t; } }",
            ),
            (
                true,
                "int x[4], y[4]; void f(int n) { int *a = x, *b = y, *t; for (;;) { while (n--) *a = *b; t = a, a = b, b = t; } }",
            ),
            (
                false,
                "void f(int n) { int *a = malloc(4), *b = malloc(4); for (;;) { while (n--) *a = *b; a = b; b = a; } }",
            ),
            (
                false,
                "void f(int n) { int *a = malloc(4), *b = malloc(4); for (;;) { while (n--) *a = *b; int *t = a; a = b; if (n) continue; b = t; } }",
            ),
            (false, "void f(int n, int *a, int *b) { while (n--) *a = *b; }"),
        ],
    );
}

#[test]
fn derivation_from_restrict() {
    check(
        "a.c",
        |whole| whole.may_derive_from(f(whole), variable(whole, "a"), variable(whole, "r")),
        &[
            (false, "void f(int *restrict r, int **t) { int *a = t[0]; *a = *r; }"),
            (true, "void f(int *restrict r, int **t) { t[1] = r; int *a = t[0]; }"),
            (true, "void f(int *restrict r) { size_t n = (size_t)&r[1]; int *a = (int *)n; }"),
        ],
    );
}

#[test]
fn liveness() {
    check(
        "a.c",
        |whole| whole.live_after(f(whole), the_loop(whole), variable(whole, "x"), false),
        &[
            (false, "int f(int n) { int x; while (n--) x = n; for (x = 0; x < 9; x++) n += x; return n; }"),
            (true, "int f(int n) { int x; while (n--) x = n; if (n) x = 0; return x; }"),
            (true, "void f(int n, int *p) { int x = 0; for (;;) { *p = x; while (n--) x = n; } }"),
            (true, "void f(int n, int *p) { int x = 0; top: *p = x; while (n--) x = n; goto top; }"),
            (false, "static void g(int *p) { *p = 1; } void f(int n) { int x; while (n--) g(&x); }"),
            (true, "int f(int n) { int x, *p = &x; while (n--) x = n; return *p; }"),
            (false, "int x; void f(int n) { while (n--) x = n; } int main(void) { f(3); x = 1; return x; }"),
            (true, "int x; void f(int n) { while (n--) x = n; } int main(void) { x = 1; f(3); return x; }"),
            (true, "int x; void f(int n) { while (n--) x = n; }"),
        ],
    );
}
