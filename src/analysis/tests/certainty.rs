//! `serial` is said only of a dependence that is certain.

use super::{Options, analysed, assert_judged};

#[test]
fn work_space_carries_no_value() {
    let fill = "for (int i = 0; i < n; i++) { for (int j = 0; j < m; j++) w[j] = a[i] * j;";
    let (all, some) = (
        format!("{fill} for (int j = 1; j < m; j++) a[i] += w[j - 1]; }}"),
        format!("{fill} a[i] = w[m]; w[m] = i; }}"),
    );
    assert_judged(
        "a.c",
        "void f(double *restrict a, double *restrict w, int n, int m)",
        &[
            (&all, "guarded run-time-test"),
            (
                "for (int i = 0; i < n; i++) { for (int j = 0; j <= i; j++) w[j] = a[i]; for (int j = 0; j <= i; j++) a[i] += w[j]; }",
                "unknown shared-scratch",
            ),
            (&some, "serial flow-dependence"),
            ("for (int i = 0; i < n; i++) { w[0] = a[i]; a[i] = w[0] * w[0]; }", "guarded rewrite"),
            (
                "for (int i = 0; i < n; i++) { if (a[i] > 0) w[0] = a[i]; a[i] = w[0]; }",
                "serial flow-dependence",
            ),
            (
                "for (int i = 0; i < n; i++) for (int j = 1; j < m; j++) w[j] = w[j - 1] + a[i];",
                "unknown unsettled-sharing",
            ),
            (
                "for (int i = 0; i < n; i++) for (int j = 1; j < m; j++) w[j] = w[j - 1] * w[j + 1];",
                "serial flow-dependence",
            ),
            (
                "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) w[j] = a[i];",
                "serial output-dependence",
            ),
            ("for (int i = 0; i < n; i++) { a[i] = 1; w[i] = a[i] + a[i + 1]; }", "serial anti-dependence"),
        ],
    );
}

#[test]
fn accesses_that_no_run_has_together_do_not_meet() {
    assert_judged(
        "a.c",
        "void f(double *restrict a, double *restrict b, int n, int up)",
        &[
            ("for (int i = 1; i < n; i++) if (up) a[i] = 1; else b[i] = a[i - 1];", "parallel"),
            ("double t = 1; for (int i = 0; i < n; i++) { if (up) t = a[i]; b[i] = t; }", "parallel"),
            (
                "for (int i = 1; i < n; i++) if (b[i] > 0) a[i] = 1; else b[i] = a[i - 1];",
                "serial flow-dependence",
            ),
        ],
    );
}

#[test]
fn what_a_call_may_do_is_not_certain() {
    assert_judged(
        "a.cpp",
        "#include <utility>\nvoid look(int &); thread_local int own;\nvoid f(std::pair<int, double> *p, int n)",
        &[
            ("for (int i = 0; i < n; i++) p[i] = std::make_pair(i, 2.0);", "parallel"),
            ("for (int i = 0; i < n; i++) look(i);", "unknown unknown-call"),
            ("for (int i = 0; i < n; i++) p[i].first = own;", "unknown thread-local"),
            ("for (int i = 0; i < n; i++) { p[i].first = 0; asm(\"nop\"); }", "unknown assembly"),
            ("for (int i = 0; i < n; i++) if (p[i].first) i += p[i].first;", "serial index-changed"),
        ],
    );
}

#[test]
fn one_refusal_does_not_hide_the_next() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\ndouble a[99];\n\
        int draw(void) { puts(\"drawing\"); return rand(); }\n\
        void f(void) { for (int i = 3; i < 99; i++) a[i] = a[i - 3] * draw(); }";
    let reasons = analysed(&[("a.c", source)], &Options::default()).loops[0].reasons();
    assert_eq!(
        reasons.iter().map(|it| it.code).collect::<Vec<_>>(),
        ["io", "hidden-state", "flow-dependence"]
    );
    assert_eq!(reasons[2].labels[0].1, "written here, 3 iterations earlier");
}
