//! Rewrites copy and replace what is marked verbatim, so it must never be marked wrongly.

use super::*;

const MACROS: &str = "
#define N 10
#define COND i < n
#define SUM n + 1
#define NEGATED -n
#define LESS i <
#define BOUND(fixed, given) given
#define SIZE BOUND(N, n)
#define SQUARE(x) x * x
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define LARGER MAX
#define SAME(x) x
#define AT(row) a[(row) * n]
#define FOR(k) for (k = 0; k < n; k++)
#define TWO a[i] = 0; n++
#define CLOSED n = 1;
#define BLOCK { n = 1; }
";

fn parse_body(body: &str) -> Program {
    parse_snippets(&[("a.c", &format!("{MACROS}void f(int i, int n, int *a) {{\n{body}\n}}"))])
}

/// Each verbatim text other than a variable's own name, with what it stands for.
fn verbatim(body: &str) -> Vec<String> {
    let program = parse_body(body);
    let mut found = Vec::new();
    Node::Stmt(&program.functions[0].body).each_expr(&mut |expr| {
        let (text, meaning) = (program.text(expr.span).unwrap(), program.print_expr(expr));
        if expr.verbatim && !expr.is_place() && meaning.trim_matches(['[', ']']) != text {
            found.push(format!("{text} is {meaning}"));
        }
    });
    found
}

fn loop_text(body: &str) -> Option<String> {
    let program = parse_body(body);
    let first = loops(&program)[0];
    first.verbatim.then(|| program.text(first.span).unwrap().to_owned())
}

#[test]
fn a_whole_expansion_is_verbatim_but_its_parts_are_not() {
    assert_eq!(verbatim("if (COND);"), ["COND is ([i] < [n])"]);
    assert_eq!(verbatim("if (NEGATED);"), ["NEGATED is Negate([n])"]);
    assert_eq!(verbatim("if (i < SIZE);"), ["i < SIZE is ([i] < [n])", "SIZE is [n]"]);
    assert_eq!(verbatim("if (AT(i));"), ["AT(i) is [*([a] + ([i] * [n]) x4)]"]);
}

#[test]
fn an_expansion_that_precedence_splits_is_not_verbatim() {
    assert_eq!(verbatim("if (2 * SUM);"), ["2 * SUM is ((2 * [n]) + 1)"]);
    assert_eq!(verbatim("if (SUM * 2);"), ["SUM * 2 is ([n] + 2)"]);
    assert_eq!(verbatim("if (LESS n);"), ["LESS n is ([i] < [n])"]);
}

#[test]
fn an_argument_is_verbatim_once_for_each_use() {
    let found = verbatim("if (LARGER(i, n + 1));");
    assert_eq!(found[0], "LARGER(i, n + 1) is (([i] > ([n] + 1)) ? [i] : ([n] + 1))");
    assert_eq!(found[1..], ["n + 1 is ([n] + 1)"; 2]);
    assert!(verbatim("if (SQUARE(i + n));").is_empty());
    assert!(verbatim("if (SQUARE(n));").is_empty());
}

#[test]
fn an_expansion_that_holds_a_semicolon_is_no_expression() {
    assert!(verbatim("CLOSED CLOSED; TWO; if (i) CLOSED; if (i) CLOSED").is_empty());
}

#[test]
fn a_loop_runs_to_its_semicolon_or_brace() {
    for text in [
        "for (;;) a[i] = N /* last */ ;",
        "for (i = 0; COND; i++) if (i) n++; else break;",
        "for (;;) SAME(n++);",
        "for (;;) BLOCK",
        "while (i) { TWO; }",
        "do n++; while (i < N);",
    ] {
        assert_eq!(loop_text(&format!("{text} n--;")).as_deref(), Some(text));
    }
}

#[test]
fn a_loop_that_cannot_be_edited_is_not_verbatim() {
    for text in [
        "FOR(i) n++;",
        "for (;;) TWO;",
        "if (n) for (;;) TWO;",
        "SAME(for (;;) n++;)",
        "for (;;)\n#if N\nn++;\n#else\nn--;\n#endif",
        "for (\n#if N\ni = 0\n#endif\n;;) n++;",
    ] {
        assert_eq!(loop_text(text), None, "{text}");
    }
}

#[test]
fn the_parts_of_a_header_have_their_own_text() {
    let program = parse_body("for (int k = N, j = 0; k < SIZE; k += 2) n++;\r\nfor (i = N; ; ) ;");
    let [first, second] = loops(&program)[..] else { panic!("expected two loops") };
    let (condition, step) = (first.condition.as_ref().unwrap(), first.step.as_ref().unwrap());
    let spans =
        [first.init.as_ref().unwrap().span, condition.span, step.span, second.init.as_ref().unwrap().span];
    assert_eq!(
        spans.map(|span| program.text(span).unwrap()),
        ["int k = N, j = 0;", "k < SIZE", "k += 2", "i = N;"]
    );
}
