use super::{Options, analysed};
use crate::facts::{Expression, LoopFacts, Verdict};
use crate::ir::BinaryOp;

fn first_loop(source: &str, options: &Options) -> LoopFacts {
    analysed(&[("a.c", source)], options).loops.remove(0)
}

#[test]
fn a_dependence_shows_both_ends_and_the_call() {
    let source = "double a[99];\nvoid set(int k, double x) {\na[k] = x; }\nvoid f(void) { for (int i = 1; i < 99; i++)\nset(i,\na[i - 1]); }";
    let reason = first_loop(source, &Options::default()).reasons().remove(0);
    assert_eq!(reason.code, "flow-dependence");
    assert_eq!(reason.labels.iter().map(|(at, _)| at.line).collect::<Vec<_>>(), [3, 5, 6]);
}

#[test]
fn exact_keeps_a_real_sum_in_order_but_not_a_whole_one() {
    let exact = Options { exact: true, ..Options::default() };
    let verdict = |ty: &str| {
        first_loop(
            &format!("{ty} f({ty} *a) {{ {ty} s = 0; for (int i = 0; i < 99; i++) s += a[i]; return s; }}"),
            &exact,
        )
        .verdict()
    };
    assert_eq!([verdict("double"), verdict("long")], [Verdict::Unknown, Verdict::Parallel]);
}

#[test]
fn an_unsigned_sum_stays_whole_where_a_sanitizer_checks_it() {
    let source = "unsigned f(unsigned *a, unsigned s) { for (int i = 0; i < 99; i++) s -= a[i]; return s; }";
    let mut program = crate::frontend::parse_snippets(&[("a.c", source)]);
    program.units[0].unsigned_traps = true;
    assert!(!crate::analysis::analyze(&program, &Options::default()).loops[0].is_proven());
}

#[test]
fn an_unsigned_index_is_not_counted_where_a_sanitizer_checks_it() {
    let is_proven = |ty: &str| {
        let source = format!("void f(int *a, {ty} n) {{ for ({ty} i = n; i > 0; i--) a[i] = 0; }}");
        let mut program = crate::frontend::parse_snippets(&[("a.c", &source)]);
        program.units[0].unsigned_traps = true;
        crate::analysis::analyze(&program, &Options::default()).loops[0].is_proven()
    };
    assert!(is_proven("int") && !is_proven("unsigned"));
}

#[test]
fn a_signed_sum_stays_whole_where_overflow_traps() {
    let is_proven = |ty: &str, update: &str| {
        let source =
            format!("{ty} f({ty} *a) {{ {ty} s = 0; for (int i = 0; i < 99; i++) {update}; return s; }}");
        let mut program = crate::frontend::parse_snippets(&[("a.c", &source)]);
        program.units[0].signed_traps = true;
        crate::analysis::analyze(&program, &Options::default()).loops[0].is_proven()
    };
    for update in ["s += a[i]", "s = a[i] && s && a[i] * 2 < 6"] {
        assert_eq!(["int", "unsigned"].map(|ty| is_proven(ty, update)), [false, true], "{update}");
    }
    assert!(!is_proven("unsigned", "s = a[i] && s && 1u << a[i] < 6"));
}

#[test]
fn a_real_extreme_stays_whole_where_its_start_may_be_ruled_out() {
    let is_proven = |update: &str| {
        let source = format!(
            "double f(double *a) {{ double s = 0; for (int i = 0; i < 99; i++) {update}; return s; }}"
        );
        let mut program = crate::frontend::parse_snippets(&[("a.c", &source)]);
        program.units[0].is_half_finite = true;
        crate::analysis::analyze(&program, &Options::default()).loops[0].is_proven()
    };
    assert!(is_proven("s += a[i]") && !is_proven("if (a[i] > s) s = a[i]"));
}

#[test]
fn a_guard_loads_only_what_the_loop_would() {
    let guard = |offset: &str| {
        let source = format!(
            "struct view {{ int rows, first; }}; void f(double *a, double *b, const int *first, struct view *v, int m) {{
            for (int i = 0; i < v->rows; i++) for (int j = 0; j < m; j++) a[8L * i] += b[j + {offset}]; }}"
        );
        let plan = first_loop(&source, &Options::default()).plan.unwrap();
        plan.guard.iter().any(|test| *test == Expression::name("m").binary(BinaryOp::Ge, Expression::Int(1)))
    };
    assert!(guard("first[0]") && !guard("v->first"));
}

#[test]
fn no_real_work_is_added_where_it_may_trap() {
    let is_proven = |start: &str, update: &str| {
        let source = format!(
            "#include <fenv.h>\ndouble a[99];\n\
             int main(void) {{ int ok = 1; {start}; for (int i = 0; i < 99; i++) {update}; return ok; }}"
        );
        first_loop(&source, &Options::default()).is_proven()
    };
    let (traps, skips) = ("fesetenv(FE_DFL_ENV)", "ok = ok && 1 / a[i] < 9");
    assert!(is_proven("", skips) && is_proven(traps, "ok += 1 / a[i] < 9"));
    assert!(!is_proven(traps, skips));
}

#[test]
fn an_outside_function_blocks_until_declared_pure() {
    let source = "double g(double), a[99]; void f(void) { for (int i = 0; i < 99; i++) a[i] = g(i); }";
    let guess = first_loop(source, &Options::default());
    assert_eq!((guess.verdict(), guess.plan.is_some()), (Verdict::Unknown, true));
    assert_eq!(
        first_loop(source, &Options { pure: vec!["g".into()], ..Options::default() }).verdict(),
        Verdict::Parallel
    );
}

#[test]
fn a_header_loop_must_be_safe_in_every_unit() {
    let header = "static void shift(double *a) { for (int i = 0; i < 50; i++) a[i] = a[i + LAG] + 1; }";
    let unit = |name: &str, lag: u32| {
        format!("#define LAG {lag}\n#include \"shift.h\"\nvoid {name}(double *a) {{ shift(a); }}")
    };
    let judged = |lag| {
        analysed(
            &[("shift.h", header), ("a.c", &unit("f", 50)), ("b.c", &unit("g", lag))],
            &Options::default(),
        )
        .loops
        .remove(0)
    };
    assert_eq!([judged(60).verdict(), judged(5).verdict()], [Verdict::Parallel, Verdict::Serial]);
    assert!(judged(60).notes[0].contains("2 copies"));
}

#[test]
fn a_proof_from_callers_needs_the_whole_program_and_says_so() {
    let kernel =
        "void copy(double *to, double *from) { for (int i = 0; i < 99; i++) to[i] = from[i + 1]; }\n";
    let closed = first_loop(
        &format!("{kernel}double a[100], b[100]; int main(void) {{ copy(a, b); }}"),
        &Options::default(),
    );
    assert!(closed.verdict() == Verdict::Parallel && closed.notes[0].contains("whole program"));
    assert_eq!(
        first_loop(
            &format!("{kernel}double a[100], b[100]; void f(void) {{ copy(a, b); }}"),
            &Options::default()
        )
        .verdict(),
        Verdict::Guarded
    );
}

#[test]
fn a_loop_from_a_macro_is_judged_and_left() {
    let facts = first_loop(
        "#define EACH(i) for (int i = 0; i < 99; i++)\ndouble a[99]; void f(void) { EACH(k) a[k] = 0; }",
        &Options::default(),
    );
    assert!(facts.plan.is_none() && facts.reasons()[0].message.contains("macro"));
}

#[test]
fn the_score_explains_and_the_proof_decides() {
    let source = "int a[99]; int f(void) { int total = 0, q = 0, h = 1;\nfor (int i = 0; i < 99; i++) { total += a[i]; a[i] = total; q += i; h = 3 * h + 1; } return total + q + h; }";
    let facts = first_loop(source, &Options::default());
    assert_eq!(
        facts.reductions.iter().map(|found| (found.variable.as_str(), found.score)).collect::<Vec<_>>(),
        [("q", 10)]
    );
    let suspects: Vec<_> =
        facts.suspects.iter().map(|found| (found.variable.as_str(), found.kind, found.score)).collect();
    assert_eq!(suspects, [("total", "scan", 14), ("h", "recurrence", 10)]);
}
