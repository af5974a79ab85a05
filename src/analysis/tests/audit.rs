use super::{Options, analysed};
use crate::facts::{Analysis, WarningKind};
use crate::transform::repaired;

fn audit(body: &str) -> Analysis {
    let source = format!(
        "#include <omp.h>\ndouble a[100], b[100];\nvoid fill(void) {{ for (int k = 0; k < 100; k++) b[k] = k; }}\ndouble f(int n) {{\nint i, j; double s = 0, t;\n{body}\nreturn s; }}\n"
    );
    analysed(&[("a.c", &source)], &Options::default())
}

fn helps(body: &str) -> Vec<String> {
    let races = audit(body).warnings.into_iter().filter(|warning| warning.kind == WarningKind::Race);
    races.map(|warning| warning.reason.help.unwrap()).collect()
}

#[test]
fn missing_clauses_are_named_and_fixed() {
    let body =
        "#pragma omp parallel for\nfor (i = 0; i < n; i++) { t = a[i]; for (j = 0; j < 9; j++) s += t; }";
    assert_eq!(helps(body), ["add `private(t)`", "add `private(j)`", "add `reduction(+:s)`"]);
    assert_eq!(
        audit(body).warnings[0].fix.as_ref().map(repaired).unwrap(),
        "#pragma omp parallel for private(t)"
    );
}

#[test]
fn a_fix_takes_the_variable_out_of_shared() {
    let fix = |list: &str| {
        let body = format!("#pragma omp parallel for shared({list})\nfor (i = 0; i < n; i++) s += a[i];");
        repaired(&audit(&body).warnings.remove(0).fix.unwrap())
    };
    assert_eq!(fix("s"), "#pragma omp parallel for reduction(+:s)");
    assert_eq!(fix("a,s, n"), "#pragma omp parallel for shared(a, n) reduction(+:s)");
}

#[test]
fn bounds_too_intricate_to_state_are_no_evidence_of_a_race() {
    let bound = (1..12).fold("n".to_owned(), |bound, by| format!("{bound} + (n % {}) / 2", by + 2));
    let body = format!(
        "#pragma omp parallel for private(j)\nfor (i = 0; i < {bound}; i++)\n\
         for (j = n > 5 ? 8 * i : 8 * i + 1; j < 8 * i + 8; j++) a[j] += 1;"
    );
    assert_eq!(helps(&body), [""; 0]);
}

#[test]
fn a_dependence_has_no_fix() {
    let warnings = audit("#pragma omp parallel for\nfor (i = 0; i < n; i++) a[i] = a[i + 1];").warnings;
    assert_eq!((warnings[0].reason.code, warnings[0].fix.is_some()), ("anti-dependence", false));
}

#[test]
fn half_a_swap_is_a_race_and_a_whole_one_is_not() {
    let steps = |swap: &str| {
        let sweep = "#pragma omp parallel for\nfor (i = 1; i < n; i++) q[i] = p[i - 1];";
        helps(&format!("double *p = a, *q = b, *r; for (j = 0; j < 9; j++) {{\n{sweep}\n{swap} }}")).len()
    };
    assert_eq!([steps("r = p; p = q;"), steps("r = p; p = q; q = r;")], [1, 0]);
}

#[test]
fn correct_openmp_gets_no_warning() {
    for body in [
        "#pragma omp parallel for private(t, j) reduction(+:s)\nfor (i = 0; i < n; i++) { t = a[i]; for (j = 0; j < 9; j++) s += t; }",
        "#pragma omp parallel\n{ double own = 0;\n#pragma omp for\nfor (i = 0; i < n; i++) own += a[i]; }",
        "#pragma omp parallel for\nfor (i = 0; i < n; i++) {\n#pragma omp atomic\ns += a[i]; }",
        "#pragma omp parallel for collapse(2)\nfor (i = 0; i < 10; i++) for (j = 0; j < 10; j++) a[10 * i + j] = 0;",
        "#pragma omp parallel for\nfor (i = 0; i < n; i++) b[omp_get_thread_num()] += a[i];",
    ] {
        assert_eq!(helps(body), [""; 0], "{body}");
    }
}

#[test]
fn nothing_is_nested_in_or_around_existing_openmp() {
    let analysis = audit(
        "for (j = 0; j < n; j++) {\n#pragma omp parallel\n{ fill(); for (int k = 0; k < 9; k++) a[k] = 0; } }",
    );
    assert_eq!(analysis.loops.len(), 3);
    assert!(analysis.loops.iter().all(|facts| facts.plan.is_none() && !facts.reasons().is_empty()));
}

#[test]
fn a_pinned_thread_count_is_reported() {
    let warnings = audit("omp_set_num_threads(4);").warnings;
    assert_eq!(warnings.iter().map(|warning| warning.kind).collect::<Vec<_>>(), [WarningKind::PinnedThreads]);
}
