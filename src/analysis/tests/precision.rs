//! What lets a proof see more, each beside its nearest unsafe twin.

use super::{assert_judged, judged};

#[test]
fn an_inner_subscript_stays_in_its_row_unless_the_bounds_show_otherwise() {
    let nest = |from: &str, to: &str, body: &str| {
        format!("for (int k = 1; k < n; k++) for (int j = {from}; j < {to}; j++) {body};")
    };
    assert_judged(
        "a.c",
        "void f(double a[][8][5], int n, int m)",
        &[
            (&nest("1", "m", "a[k][j][0] = a[k][j - 1][4]"), "parallel"),
            (&nest("0", "m", "a[k][j][0] = a[k][j - 1][0]"), "serial flow-dependence"),
            (&nest("0", "9", "a[k][j][0] = j"), "serial output-dependence"),
            (&nest("0", "m", "((double *)a[k])[j] = j"), "guarded run-time-test"),
            (&nest("0", "m", "{ double *row = a[k][0]; row[j] = j; }"), "guarded run-time-test"),
            (&nest("0", "m", "a[k][j][1] = a[k - 1][j][2]"), "parallel"),
            (&nest("0", "m", "a[k][j][1] = a[k - 1][j][1]"), "serial flow-dependence"),
        ],
    );
}

#[test]
fn a_hull_hides_no_member() {
    let stores = |count: usize, stride: usize| {
        let stores: String = (0..count).map(|at| format!("a[{stride}L * i + {}] = i; ", 2 * at)).collect();
        judged("a.c", &format!("void f(int *a, int n) {{ for (int i = 0; i < n; i++) {{ {stores} }} }}"))
    };
    assert_eq!([stores(400, 799), stores(5, 5)], ["parallel"; 2]);
    assert_eq!([stores(400, 798), stores(6, 5)], ["serial output-dependence"; 2]);
}

#[test]
fn a_summary_keeps_to_the_range_that_its_arguments_give() {
    let source = |second: &str, call: &str| {
        format!(
            "static void zero(double *row, int n) {{ for (int j = 0; j < n; j++) row[j] = 0; }}\n\
             static void other(double *row, int n) {{ {second} }}\n\
             static double a[9000]; int pick(void);\n\
             void f(int n, int which) {{ void (*set)(double *, int) = which ? zero : other;\n\
             for (int i = 0; i < n; i++) {call}; }}"
        )
    };
    let walks = "while (n-- > 0) *row++ = 1;";
    for (second, call, expected) in [
        (walks, "set(a + 8 * i, 8)", "parallel"),
        (walks, "set(a + 8 * i, 9)", "unknown undecided"),
        ("row[-1] = 1;", "set(a + 8 * i, 8)", "unknown undecided"),
        ("row[n] = 1;", "set(a + 8 * i, 8)", "unknown undecided"),
        (
            "double *at = n > 3 ? row + 8 : 0; row[0] = 1; if (at) *at = 1;",
            "set(a + 8 * i, 8)",
            "unknown unknown-subscript",
        ),
        ("row[n * n % 11] = 1;", "set(a + 8 * i, 8)", "unknown unknown-subscript"),
    ] {
        assert_eq!(judged("a.c", &source(second, call)), expected, "{second} {call}");
    }
}

#[test]
fn a_copy_of_integer_members_leaves_the_pointers_beside_them_alone() {
    let source = |ty: &str, call: &str| {
        format!(
            "#include <stdlib.h>\nstruct atoms {{ int local, global; double *x, **rows; }};\n\
             static void copy({ty} *to, {ty} *from, int n) {{ for (int k = 0; k < n; k++) to[k] = from[k]; }}\n\
             int main(int n, char **words) {{ struct atoms *s = malloc(2 * sizeof *s); s->x = malloc(8 * n);\n\
             s->rows = malloc(8 * n); for (int k = 0; k < n; k++) s->rows[k] = malloc(8); {call};\n\
             for (int i = 0; i < n; i++) s->x[i] = s->rows[i][0]; }}"
        )
    };
    assert_eq!(judged("a.c", &source("int", "copy(&s->global, &s->local, 1)")), "parallel");
    for (ty, call) in [
        ("int", "copy((int *)s, (int *)(s + 1), 6)"),
        ("char", "copy((char *)&s->local, (char *)&s[1].local, 24)"),
    ] {
        assert_eq!(judged("a.c", &source(ty, call)), "unknown may-alias", "{call}");
    }
}

#[test]
fn code_that_a_loop_never_runs_does_not_change_its_verdict() {
    let source = |more: &str| {
        format!(
            "#include <cstdio>\n#include <set>\n{more}\n\
             void f(const std::set<int> &s, int *__restrict a, int n) {{ for (int i = 0; i < n; i++) a[i] = s.count(i); }}"
        )
    };
    let noisy = "struct Log { ~Log() { std::puts(\"bye\"); } }; void g() { Log log; }";
    assert_eq!(judged("a.cpp", &source(noisy)), judged("a.cpp", &source("")));
    assert!(!judged("a.cpp", &source(noisy)).starts_with("serial"));
}

#[test]
fn a_long_chain_of_branches_keeps_each_arm_apart() {
    let chain = |last: &str| {
        let arms: String = (0..100).map(|at| format!("if (b[i] == {at}) t = {at}; else ")).collect();
        let body = format!("{arms} {last}; a[i] = t;");
        judged(
            "a.c",
            &format!(
                "void f(int *restrict a, int *b, int n) {{ int t = 0; for (int i = 0; i < n; i++) {{ {body} }} }}"
            ),
        )
    };
    assert_eq!([chain("t = -1"), chain("")], ["parallel", "unknown unsettled-sharing"]);
}

#[test]
fn what_the_init_stores_is_not_taken_for_the_older_value() {
    let loops = "for (i = 0, *step = 0; i < n; i++) a[i * *same] = i;";
    assert_judged(
        "a.c",
        "void f(double *a, int *step, int *same, int n)",
        &[
            (&format!("int i; {loops}"), "unknown unknown-subscript"),
            ("for (int i = 0; i < n; i++) a[i * *same] = i;", "guarded run-time-test"),
        ],
    );
}

#[test]
fn a_method_pointer_from_anywhere_is_one_of_those_that_the_program_makes() {
    let head = "struct Rows { virtual void fill(float *to) const = 0; };
        struct Kernel : Rows { mutable int calls; double (Kernel::*chosen)(int) const; void fill(float *to) const;
            double plain(int i) const { return i; } double counted(int i) const { return i + calls++; }
            virtual double shaped(int i) const { return i; } };
        void hand_over(Kernel &);
        int main(int count, char **) { Kernel k; k.chosen = &Kernel::plain; if (count > 1) k.chosen = &Kernel::@; hand_over(k); }
        void Kernel::fill(float *to) const";
    let body = "for (int i = 0; i < 99; i++) to[i] = (this->*chosen)(i);";
    for (other, is_proven) in [("plain", true), ("counted", false), ("shaped", false)] {
        let verdict = super::judged("a.cpp", &format!("{} {{\n{body} }}", head.replace('@', other)));
        assert_eq!(
            verdict.starts_with("parallel") || verdict.starts_with("guarded"),
            is_proven,
            "{other}: {verdict}"
        );
    }
}
