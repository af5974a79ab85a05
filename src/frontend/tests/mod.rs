mod linking;
mod spans;

use super::*;
use crate::ir::{Barrier, ExprKind, Function, Loop, LoopKind, Node, StmtKind, Variable};
use std::path::Path;

const FIXTURES: [&str; 4] = ["expressions.c", "statements.c", "classes.cpp", "library.cpp"];

fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/frontend").join(name)
}

fn parse_fixture(name: &str) -> Program {
    parse_snippets(&[(name, &std::fs::read_to_string(fixture_path(name)).unwrap())])
}

fn translate_c(text: &str, flags: &[&str]) -> Result<Program, String> {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("a.c");
    std::fs::write(&source, text).unwrap();
    let flags = flags.iter().map(|&flag| flag.to_owned()).collect();
    let request = Request::new(source, CompileLine::new(folder.path(), "gcc", flags, false));
    on_big_stack(|| translate(&request, None))
        .map(|object| link::link(vec![object], true, &Default::default()))
}

fn loops(program: &Program) -> Vec<&Loop> {
    let mut found = Vec::new();
    for function in &program.functions {
        Node::Stmt(&function.body).each_stmt(&mut |stmt| {
            if let StmtKind::Loop(looped) = &stmt.kind
                && looped.kind != LoopKind::Implied
            {
                found.push(&**looped);
            }
        });
    }
    found
}

fn function<'p>(program: &'p Program, name: &str) -> &'p Function {
    program.functions.iter().find(|function| function.name == name).unwrap()
}

fn variable<'p>(program: &'p Program, name: &str) -> &'p Variable {
    program.variables.iter().filter(|variable| variable.name == name).exactly_one().unwrap()
}

#[test]
fn fixtures_lower_as_recorded() {
    for name in FIXTURES {
        insta::assert_snapshot!(name, parse_fixture(name).print());
    }
}

#[test]
fn the_clang_crate_finds_the_same_loops() {
    use ::clang::{Clang, EntityKind, EntityVisitResult, Index};
    let clang = Clang::new().unwrap();
    let index = Index::new(&clang, false, false);
    for name in ["statements.c", "library.cpp"] {
        let standard = if name.ends_with(".c") { "-std=gnu17" } else { "-std=gnu++20" };
        let unit = index.parser(fixture_path(name)).arguments(&[standard]).parse().unwrap();
        let mut expected = Vec::new();
        unit.get_entity().visit_children(|entity, _| {
            if entity.is_in_system_header() {
                return EntityVisitResult::Continue;
            }
            use EntityKind::{DoStmt, ForRangeStmt, ForStmt, WhileStmt};
            if matches!(entity.get_kind(), ForStmt | WhileStmt | DoStmt | ForRangeStmt) {
                expected.push(entity.get_location().unwrap().get_expansion_location().offset);
            }
            EntityVisitResult::Recurse
        });
        assert!(!expected.is_empty());
        assert_eq!(loops(&parse_fixture(name)).iter().map(|found| found.span.start).collect_vec(), expected);
    }
}

#[test]
fn describes_variables() {
    let text = "static int own; __thread int local_to_thread;
        #pragma omp threadprivate(own)
        void f(double a[restrict 4], const double restricted[2][3]) { { float grid[2][3]; } }";
    let program = parse_snippets(&[("a.c", text)]);
    assert!(variable(&program, "own").thread_local && variable(&program, "local_to_thread").thread_local);
    assert!(variable(&program, "a").restrict && !variable(&program, "restricted").restrict);
    assert_eq!(variable(&program, "restricted").type_name, "const double (*)[3]");
    let grid = variable(&program, "grid");
    assert_eq!(grid.element, Some(crate::ir::Type::Float { bits: 32 }));
    assert_eq!(program.text(grid.scope.unwrap()), Some("grid[2][3]; }"));
}

#[test]
fn says_which_templates_it_could_not_follow() {
    let text = "static void helper() {} static void direct() {}
        template <class T> struct Grid { void used(); void unused(T) { for (;;) helper(); } };
        template <class T> void Grid<T>::used() { while (false) direct(); }
        void f() { Grid<int>().used(); }";
    let program = parse_snippets(&[("a.cpp", text)]);
    let [(span, name)] = program.units[0].uninstantiated_loops.as_slice() else {
        panic!("expected one loop")
    };
    assert_eq!((program.text(*span), name.as_str()), (Some("for (;;) helper();"), "Grid::unused"));
    assert!(!function(&program, "helper").called_invisibly && !function(&program, "direct").called_invisibly);
    assert!(
        function(&program, "Grid::used").instantiated && !function(&program, "Grid::used").called_invisibly
    );

    let explicit = "template <class T> void g(T) {} template void g(float); void f() { g(1); }";
    assert_eq!(
        parse_snippets(&[("a.cpp", explicit)]).functions.iter().filter(|it| it.name == "g").count(),
        2
    );
}

#[test]
fn an_error_names_its_file_and_line() {
    let message = translate_c("int a;\nint b = ;\n", &[]).unwrap_err();
    assert!(message.contains("a.c:2:9: error: expected expression"), "{message}");
}

#[test]
fn accepts_a_compile_line_that_only_gcc_knows() {
    let flags = ["-Werror", "-Wlogical-op", "-fipa-pta", "-fopenmp", "-march=nocpu", "-mno-such", "-mavx2"];
    let text = "#if defined _OPENMP && defined __AVX2__\nvoid f(void) { for (;;); }\n#endif\n";
    assert_eq!(loops(&translate_c(text, &flags).unwrap()).len(), 1);
}

#[test]
fn a_deep_expression_is_a_barrier_and_deep_statements_are_refused() {
    let program = translate_c(&format!("int f(int x) {{ return x{}; }}", " + x".repeat(2000)), &[]).unwrap();
    let mut barriers = 0;
    Node::Stmt(&program.functions[0].body).each_expr(&mut |expr| {
        barriers += usize::from(matches!(expr.kind, ExprKind::Barrier(Barrier::NotUnderstood(_), _)));
    });
    assert!(barriers > 0);
    let nested = |part: &str| translate_c(&format!("void f(int x) {{ {} x++; }}", part.repeat(700)), &[]);
    assert!(nested("if (x) ").unwrap_err().contains("a.c:1: statements are nested too deeply"));
    assert!(nested("if (x) x--; else ").is_ok());
}

#[test]
fn special_numbers_survive_the_way_from_a_worker() {
    let text = "double a = __builtin_nan(\"\"), b = -__builtin_inf(); unsigned long c = -1;";
    let sent = postcard::to_stdvec(&parse_snippets(&[("a.c", text)])).unwrap();
    let received: Program = postcard::from_bytes(&sent).unwrap();
    assert_eq!(received.print(), "static a a = NaN\nstatic b b = -inf\nstatic c c = 18446744073709551615\n");
}
