use super::*;
use crate::ir::Type;

fn last_line(files: &[(&str, &str)]) -> String {
    parse_snippets(files).print().lines().last().unwrap().trim().to_owned()
}

#[test]
fn a_call_finds_its_own_unit_first_and_else_the_only_definition() {
    let program = parse_snippets(&[
        ("a.c", "static void own(void) {} void only(void) {} void twice(void) {}"),
        ("b.c", "void twice(void) {}"),
        (
            "c.c",
            "static void own(void) {} void only(), twice(), absent(); void f() { own(); only(); twice(); absent(); }",
        ),
    ]);
    let mut targets = Vec::new();
    Node::Stmt(&function(&program, "f").body).each_expr(&mut |expr| {
        if let ExprKind::Call { callee, .. } = &expr.kind {
            targets.push(if let crate::ir::Callee::Defined(id) = callee {
                Some(program[*id].unit.0)
            } else {
                None
            });
        }
    });
    assert_eq!(targets, [Some(2), Some(0), None, None]);
}

#[test]
fn the_program_may_replace_a_library_function_or_a_weak_one() {
    let caller = ("b.c", "#include <stdlib.h>\nvoid f(void) { rand(); }");
    assert_eq!(last_line(&[caller]), "system:rand()");
    assert_eq!(last_line(&[("a.c", "int rand(void) { return 4; }"), caller]), "rand()");

    let weak = "__attribute__((weak)) void hook(void) {} void f(void) { hook(); }";
    let program = parse_snippets(&[("a.c", weak), ("b.c", "void hook(void) {}")]);
    let StmtKind::Block(body) = &function(&program, "f").body.kind else { panic!("expected a block") };
    let StmtKind::Expr(call) = &body[0].kind else { panic!("expected a call") };
    let ExprKind::Call { callee: crate::ir::Callee::Defined(id), .. } = call.kind else {
        panic!("expected a definition")
    };
    assert_eq!(program[id].unit.0, 1);
}

#[test]
fn overloads_and_c_linkage_resolve_across_languages() {
    let caller = (
        "b.cpp",
        "extern \"C\" int c(); int over(int), over(char); int f() { return c() + over(1) + over('a'); }",
    );
    let files = [("a.c", "int c(void) { return 0; }"), ("o.cpp", "int over(int) { return 0; }"), caller];
    assert_eq!(last_line(&files), "return ((c() + over(1)) + extern:over(97))");
}

#[test]
fn units_share_headers_globals_and_the_statics_of_inline_functions() {
    let program = parse_snippets(&[
        ("shared.h", "extern int table[], missing;"),
        ("a.c", "#include \"shared.h\"\nint f(void) { return table[0] + missing; }"),
        ("b.c", "#include \"shared.h\"\nint table[4];"),
        ("count.hpp", "inline int next() { static int count; return ++count; }"),
        ("c.cpp", "#include \"count.hpp\"\n"),
        ("d.cpp", "#include \"count.hpp\"\n"),
    ]);
    let table = variable(&program, "table");
    assert!(table.defined && !variable(&program, "missing").defined && variable(&program, "count").defined);
    assert_eq!(table.ty, Type::Aggregate { size: Some(16), holds_pointers: false, has_real_lanes: false });
    assert_eq!(program.files.iter().filter(|file| file.path.ends_with("count.hpp")).count(), 1);
}

#[test]
fn a_virtual_call_lists_every_overrider_or_is_unknown() {
    let call_with = |derived: &str| {
        last_line(&[
            ("base.hpp", "struct Base { virtual void run() = 0; };"),
            ("a.cpp", &format!("#include \"base.hpp\"\nstruct One : Base {{ void run() {{}} }}; {derived}")),
            ("b.cpp", "#include \"base.hpp\"\nvoid f(Base *base) { base->run(); }"),
        ])
    };
    assert_eq!(call_with("struct Two : One { void run() {} };"), "virtual<One::run, Two::run>([base])");
    let generic = "template <class T> struct Two : Base { void run() {} };";
    assert_eq!(call_with(generic), "virtual<One::run>([base])");
    assert_eq!(call_with(&format!("{generic} Two<int> two;")), "virtual<One::run, Two::run>([base])");
    for unseen in [
        "struct Declared : Base { void run(); };",
        "template <class T> struct Generic : Base { void run(); }; Generic<int> made;",
        "struct First { virtual void other() {} }; struct Second : First, Base { void run() {} };",
    ] {
        assert_eq!(call_with(unseen), "extern:Base::run([base])", "{unseen}");
    }
}
