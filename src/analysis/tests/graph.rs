//! The dependence graph, and what is asked of it.

use super::{Options, analysed};
use crate::analysis::dependence::{Graph, Role};
use crate::analysis::region::{LoopRegion, Region};
use crate::analysis::sites::Sites;
use crate::analysis::symbolic::Inlining;
use crate::analysis::whole::Whole;
use crate::frontend::parse_snippets;
use itertools::Itertools;

const HEAD: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <math.h>\ndouble a[99], b[99], c[99];\n\
    void fill(double *to, int n) { for (int k = 0; k < n; k++) to[k] = k; }\n\
    void ask(double *to) { scanf(\"%lf\", to); } void tell(double x) { fprintf(stderr, \"%f\", x); }\n";

/// The components in order, each ordered one with a star.
fn components(body: &str) -> String {
    let program = parse_snippets(&[(
        "a.c",
        &format!("{HEAD}void f(void) {{ for (int i = 1; i < 98; i++) {{ {body} }} }}"),
    )]);
    let whole = Whole::new(&program, &[]);
    let site = Sites::of(&whole).loops.into_iter().find(|it| program[it.function].name == "f").unwrap();
    let region = LoopRegion::new(&whole, site.function, site.source);
    let graph =
        Graph::of(
            &region,
            |id| if region.is_local(&region.trace[id]) { Role::Private } else { Role::Shared },
        );
    let all = graph.components();
    all.iter()
        .map(|it| format!("{}{}", it.statements.iter().join(""), if it.is_ordered { "*" } else { "" }))
        .join(" ")
}

#[test]
fn components_follow_the_direction_of_each_dependence() {
    assert_eq!(components("a[i] = 1; b[i] = a[i - 1];"), "0 1");
    assert_eq!(components("a[i] = 1; b[i] = a[i + 1];"), "1 0");
    assert_eq!(components("a[i] = b[i - 1]; b[i] = a[i];"), "01*");
    assert_eq!(components("double t = sin(a[i]); b[i] = b[i - 1] + t; c[i] = b[i];"), "0 1* 2");
}

#[test]
fn effects_keep_their_order_and_jumps_tie_everything() {
    assert_eq!(
        components("a[i] = rand(); b[i] = sin(a[i]); c[i] = rand();").replace("1 ", "").replace(" 1", ""),
        "02*"
    );
    assert_eq!(components("a[i] = sin(i); tell(a[i]);"), "0 1*");
    assert_eq!(components("a[i] = sin(i); ask(a + i + 1);"), "01*");
    assert_eq!(components("a[i] = 1; if (b[i] > 0) continue; c[i] = 1;"), "012*");
}

#[test]
fn a_run_of_calls_is_a_region_too() {
    let body = "fill(a, 50); fill(a + 50, 49); fill(b, 99); c[0] = a[50] + b[0];";
    let program = parse_snippets(&[("a.c", &format!("{HEAD}void f(void) {{ {body} }}"))]);
    let whole = Whole::new(&program, &[]);
    let function = program.function_ids().find(|&it| program[it].name == "f").unwrap();
    let region = Region::of_block(&whole, function, &program[function].body, Inlining::Deep);
    let edges = Graph::of(&region, |_| Role::Shared).edges;
    assert_eq!(edges.iter().map(|it| (it.from, it.to)).collect_vec(), [(1, 3), (2, 3)]);
}

#[test]
fn a_note_names_the_work_that_could_be_split_off() {
    let has_note = |start: &str| {
        let work = "for (int k = 0; k < 500; k++) x = sin(x + k);";
        let source = format!(
            "{HEAD}void f(void) {{ for (int i = 1; i < 99; i++) {{ double x = {start};\n{work}\na[i] = a[i - 1] * x; for (int k = 0; k < 300; k++) a[i] = sin(a[i]); }} }}"
        );
        analysed(&[("a.c", &source)], &Options::default()).loops[1]
            .notes
            .iter()
            .any(|it| it.contains("at line 8"))
    };
    assert!(has_note("b[i]") && !has_note("a[i - 1]"));
}

#[test]
fn sections_race_only_where_they_surely_meet() {
    let races = |clause: &str, second: &str| {
        let section = "\n#pragma omp section\n";
        let source = format!(
            "{HEAD}void f(void) {{ int t;\n#pragma omp parallel sections {clause}\n{{ {section}{{ t = 1; fill(a, 50); }} {section}{second}\n}} }}"
        );
        analysed(&[("a.c", &source)], &Options::default()).warnings.len()
    };
    assert_eq!([races("", "fill(a + 49, 50);"), races("", "b[0] = t;")], [1, 1]);
    assert_eq!([races("", "fill(a + 50, 49);"), races("private(t)", "t = 2;")], [0, 0]);
}
