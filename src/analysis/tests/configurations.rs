//! What the linker, the compiler and `-fopenmp` change about a program, each beside a harmless twin.

use super::{Options, analysed};
use crate::analysis::analyze;
use crate::facts::Verdict;
use crate::frontend::parse_snippets;

const MAIN: &str = "static double x[99];\nint main(void) { for (int i = 0; i < 99; i++) x[i] = item(i); }\n";

fn is_proven(files: &[(&str, &str)]) -> bool {
    analysed(files, &Options::default()).loops[0].is_proven()
}

fn wakes(files: &[(&str, &str)]) -> bool {
    !analysed(files, &Options::default()).dormant.is_empty()
}

#[test]
fn an_inline_definition_in_c_may_give_way() {
    let user = "inline int same(int i) { return i; }\nint a[99];\nvoid f(void) { for (int i = 0; i < 99; i++) a[i] = same(i); }";
    let is_proven =
        |other| analysed(&[("a.c", user), ("b.c", other)], &Options::default()).loops[0].is_proven();
    assert!(is_proven("extern inline int same(int i) { return i; }"));
    assert!(!is_proven("int last; int same(int i) { return last = i; }"));
}

#[test]
fn a_weak_definition_gives_way() {
    let proves = |before: &str, after: &str| {
        let source = format!("{before}\nint item(int i) {{ return i; }}\n{MAIN}{after}");
        is_proven(&[("a.c", &source), ("b.c", "int total; int item(int i) { return total += i; }")])
    };
    assert!(proves("#pragma weak other", ""));
    assert!(!proves("#pragma weak item", ""));
    assert!(!proves("", "_Pragma(\"weak item\")"));
    assert!(!proves("int item(int) __attribute__((weak));", ""));
}

#[test]
fn a_runtime_of_the_programs_own() {
    let proves = |name: &str| {
        let stub = format!("int {name}(void) {{ return 0; }} int item(int i) {{ return i; }}");
        is_proven(&[("a.c", &format!("int item(int);\n{MAIN}")), ("b.c", &stub)])
    };
    let proven = ["omp_helper", "omp_get_wtime", "omp_get_thread_num", "GOMP_barrier"].map(proves);
    assert_eq!(proven, [true, true, false, false]);
}

#[test]
fn a_name_that_a_patch_or_the_runtime_calls() {
    let proves = |file: &str, own: &str| {
        let item = "int item(int i) { return i; }";
        is_proven(&[("a.c", &format!("{item}\n{MAIN}")), (file, own)])
    };
    for own in [
        "static long freed;",
        "static int open[9];",
        "int getpid(void);",
        "int f(int free) { int calloc = free; return calloc; }",
    ] {
        assert!(proves("b.c", own), "{own}");
    }
    for own in [
        "static long free;",
        "int open[9];",
        "int getpid(void) { return 7; }",
        "static int getrlimit(int x) { return x; }",
        "int omp_get_thread_num;",
        "int mine __asm__(\"free\");",
    ] {
        assert!(!proves("b.c", own), "{own}");
    }
    assert!(proves(
        "b.cpp",
        "namespace own { int open; } struct File { static int close; void read() {} }; void sleep(File) {}"
    ));
    assert!(!proves("b.cpp", "double close[9];"));
}

#[test]
fn hooks_of_an_instrumented_build() {
    let proves = |hook: &str, instrumented| {
        let source = format!(
            "long calls; void __cyg_profile_func_enter(void *f, void *s) {{ {hook} }}
            static int item(int i) {{ return i; }}\n{MAIN}"
        );
        let mut program = parse_snippets(&[("a.c", &source)]);
        program.units[0].instrumented = instrumented;
        analyze(&program, &Options::default()).loops[0].is_proven()
    };
    assert_eq!([proves("calls++;", false), proves("", true), proves("calls++;", true)], [true, true, false]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_target_that_fuses_products() {
    let proves = |target: &str, value: &str| {
        let source = format!(
            "double x[99]; __attribute__((target(\"{target}\"))) void f(void);
            void f(void) {{ for (int i = 0; i < 99; i++) x[i] = {value}; }}"
        );
        is_proven(&[("a.c", &source)])
    };
    assert!(proves("avx2", "x[i] * 3 + 1") && proves("fma", "i * 3 + 1"));
    assert!(!proves("avx2,fma", "x[i] * 3 + 1") && !proves("arch=haswell", "x[i] * 3 + 1"));
}

#[test]
fn a_range_of_checked_iterators() {
    let source = "#include <vector>\nvoid f(std::vector<int> &v) { for (int &x : v) x = 1; }";
    assert!(is_proven(&[("a.cpp", source)]));
    assert!(!is_proven(&[("a.cpp", &format!("#define _GLIBCXX_DEBUG\n{source}"))]));
}

#[test]
fn dormant_declarations() {
    let declares = |line: &str| {
        wakes(&[("a.c", &format!("int fast(int);\n{line}\nstatic int item(int i) {{ return i; }}\n{MAIN}"))])
    };
    assert!(!declares("#pragma omp declare simd"));
    assert!(declares("static int own;\n#pragma omp threadprivate(own)"));
    assert!(declares("#pragma omp declare variant(fast) match(construct={parallel})"));
    assert!(declares("#define P(x) _Pragma(#x)\nP(omp declare variant(fast) match(construct={parallel}))"));
}

#[test]
fn dormant_code_in_a_vendors_header() {
    let header = r#"#pragma GCC system_header
        #define TEAM _Pragma("omp parallel")
        static int plain(void) { return 1; }
        static int team(void) { int n = 0;
        #pragma omp parallel
            n++;
            return n; }
        static int outer(void) { return team(); }
        static int by_macro(void) { int n = 0; TEAM n++; return n; }
        static int branch(void) {
        #ifdef _OPENMP
            return 2;
        #endif
            return 1; }"#;
    let uses = |code: &str| {
        wakes(&[("v.h", header), ("a.c", &format!("#include \"v.h\"\nint main(void) {{ {code} }}"))])
    };
    let woken = ["plain();", "outer();", "by_macro();", "branch();", "TEAM plain();"].map(uses);
    assert_eq!(woken, [false, true, true, true, true]);
}

#[test]
fn a_dormant_lock_that_is_taken_twice() {
    let runs = |name: &str, body: &str| {
        let source = format!(
            "int n; void count() {{\n#pragma omp critical\nn++; }}
            int main() {{\n#pragma omp critical {name}\n{{ {body} }} }}"
        );
        wakes(&[("a.cpp", &source)])
    };
    assert!(!runs("", "n++;") && !runs("(other)", "count();"));
    assert!(runs("", "count();") && runs("(other)", "if (n) throw 1;"));
}

#[test]
fn dormant_loop_directives() {
    let runs = |directive: &str, result: &str| {
        let source = format!(
            "int a[99], worth(void); int f(int n) {{ int last;\n#pragma omp {directive}
            for (int i = 0; i < 99; i++) {{ last = i; a[i] += last; }} return {result}; }}"
        );
        wakes(&[("a.c", &source)])
    };
    for (safe, spoiled) in [
        ("parallel for", "parallel"),
        ("parallel\n#pragma omp for", "parallel simd"),
        ("parallel for schedule(dynamic, 4)", "parallel for schedule(dynamic, n)"),
        ("parallel for num_threads(4)", "parallel for num_threads(0)"),
        ("parallel for if(1.0 * n * (n - 1) > 9)", "parallel for if(worth())"),
        ("parallel for if(parallel: n)", "parallel for if(n >>= 1)"),
    ] {
        let woken = [safe, spoiled].map(|it| runs(&format!("{it} private(last)"), "0"));
        assert_eq!(woken, [false, true], "{spoiled}");
    }
    let keeps = |kind| runs(&format!("parallel for lastprivate(last) schedule({kind})"), "last");
    assert_eq!(["static", "monotonic: dynamic", "dynamic"].map(keeps), [false, false, true]);
}

#[test]
fn dormant_code_that_would_not_build() {
    let runs = |directive: &str, statement: &str| {
        let source = format!(
            "double d; long double wide; int n; void f(void) {{ if (d) goto in;
            for (;;) {{\n#pragma omp {directive}\n{statement} }} {} }}",
            if statement.contains("in:") { "" } else { "in:;" }
        );
        wakes(&[("a.c", &source)])
    };
    assert!(!runs("atomic", "d += n;") && !runs("critical", "{ while (n) break; }"));
    assert!(runs("atomic", "wide += n;") && runs("atomic", "n %= 3;"));
    for block in ["{ if (n) return; }", "{ if (n) break; }", "{ in: n++; }", "{\n#pragma omp barrier\n}"] {
        assert!(runs("critical", block), "{block}");
    }
}

#[test]
fn a_dormant_directive_in_a_template_that_is_not_lowered() {
    let runs = |member: &str| {
        let source = format!(
            "int n; template <class T> struct S {{ {member} {{\n#pragma omp parallel\nn++; }} }}; S<int> s;"
        );
        wakes(&[("a.cpp", &source)])
    };
    assert_eq!(["void unused()", "~S()"].map(runs), [false, true]);
}

#[test]
fn a_weak_constant_gives_way() {
    let is_parallel = |attribute: &str| {
        let source = format!(
            "{attribute} const int step = 1; void f(int *a) {{ for (int i = 0; i < 99; i++) a[i * step] += i; }}"
        );
        analysed(&[("a.c", &source)], &Options::default()).loops[0].verdict() == Verdict::Parallel
    };
    assert_eq!(["", "__attribute__((weak))"].map(is_parallel), [true, false]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_target_that_vectors_need() {
    let proves = |attribute: &str, ty: &str| {
        let source = format!(
            "typedef double lanes __attribute__((vector_size(32))); {ty} a[99], b[99];
            {attribute} void f(void) {{ for (int i = 0; i < 99; i++) a[i] = b[i]; }}"
        );
        is_proven(&[("a.c", &source)])
    };
    let avx = "__attribute__((target(\"avx\")))";
    assert_eq!([proves("", "lanes"), proves(avx, "double"), proves(avx, "lanes")], [true, true, false]);
}

#[test]
fn memory_that_is_mapped_twice() {
    let proves = |flags: &str, array: &str| {
        let source = format!(
            "#include <sys/mman.h>\nstatic int own[99]; int main(void) {{
            int *ring = mmap(0, 8192, 3, MAP_SHARED, 3, 0); mmap(ring + 1024, 4096, 3, {flags}, 3, 0);
            for (int i = 0; i < 99; i++) {array}[i] = i; }}"
        );
        is_proven(&[("a.c", &source)])
    };
    assert!(proves("MAP_PRIVATE | MAP_FIXED", "ring") && proves("MAP_SHARED | MAP_FIXED", "own"));
    assert!(!proves("MAP_SHARED | MAP_FIXED", "ring"));
}

#[test]
fn a_lock_that_a_region_s_own_thread_may_hold() {
    let overlaps = |before: &str, stage: &str| {
        let source = format!(
            "#include <cstdio>\n#include <mutex>\nstd::mutex plain; int main() {{ {before}
            [[spar::ToStream]] for (int i = 0; i < 9; i++) {{ [[spar::Stage]] {{ {stage} }} }} }}"
        );
        analysed(&[("a.cpp", &source)], &Options::default()).pipelines[0].carried.is_some()
    };
    assert!(overlaps("", "std::puts(\"x\");") && !overlaps("flockfile(stdout);", "std::puts(\"x\");"));
    assert!(overlaps("", "plain.lock(); plain.unlock();"));
    assert!(!overlaps("std::recursive_mutex m; m.lock();", "m.lock(); m.unlock();"));
}

#[test]
fn a_file_that_is_mapped_twice() {
    let proves = |second: &str, value: &str| {
        let source = format!(
            "#include <sys/mman.h>\nstatic int *map(void) {{ return mmap(0, 8192, 3, MAP_SHARED, 3, 0); }}
            int main(void) {{ int *to = map(), *from = {second}; for (int i = 1; i < 99; i++) to[i] = {value}; }}"
        );
        is_proven(&[("a.c", &source)])
    };
    assert!(
        proves("map()", "to[i] + 1")
            && proves("mmap(0, 8192, 3, MAP_PRIVATE | MAP_ANON, -1, 0)", "from[i - 1]")
    );
    assert!(!proves("map()", "from[i - 1]") && !proves("mmap(0, 8192, 1, MAP_PRIVATE, 3, 0)", "from[i - 1]"));
}

#[test]
fn a_function_that_the_linker_may_wrap() {
    let proves = |name: &str, wrapped: &str, value: &str| {
        let source = format!("#include <math.h>\nint own(int);\n#define item(i) {value}\n{MAIN}");
        let wrapper = format!("int calls; double __wrap_{wrapped}(double x) {{ return calls++; }}");
        let own = if name == "a.c" { "int own(int i) { return i; }" } else { "" };
        is_proven(&[(name, &source), ("b.c", &format!("{wrapper} {own}"))])
    };
    assert!(proves("a.c", "log", "cbrt(i) + own(i)") && proves("a.cpp", "log", "std::cbrt(1.f * i)"));
    for (wrapped, value) in [
        ("cbrt", "cbrt(i)"),
        ("cbrt", "__builtin_cbrt(i)"),
        ("own", "own(i)"),
        ("sincos", "sin(i) + cos(i)"),
        ("memset", "0"),
    ] {
        assert!(!proves("a.c", wrapped, value), "{value}");
    }
    assert!(!proves("a.cpp", "cbrtf", "std::cbrt(1.f * i)"));
}

#[test]
fn a_name_that_is_another_s_alias() {
    let is_parallel = |alias: &str, code: &str| {
        let source = format!(
            "#include <math.h>\nint b[99], calls; extern int a[99]; double mine(double x) {{ return calls++; }}
            void fill(int *to, int *from) {{ for (int i = 1; i < 99; i++) {code}; }}
            void other(int *, int *); int main(void) {{ int c[99]; fill(b, c); other(0, 0); }}\n{alias}"
        );
        analysed(&[("a.c", &source)], &Options::default()).loops[0].verdict() == Verdict::Parallel
    };
    for (alias, code) in [
        ("#pragma weak a = b", "a[i] = b[i - 1]"),
        ("#pragma weak cbrt = mine", "b[i] = cbrt(i)"),
        ("double cbrt(double) __attribute__((alias(\"mine\")));", "b[i] = cbrt(i)"),
        ("#pragma weak other = fill", "to[i] = from[i - 1]"),
        ("void other(int *, int *) __attribute__((weak, alias(\"fill\")));", "to[i] = from[i - 1]"),
    ] {
        assert_eq!(["", alias].map(|it| is_parallel(it, code)), [true, false], "{alias}");
    }
}

#[test]
fn a_half_precision_key_has_excess_precision() {
    let proves = |ty: &str| {
        let source = format!(
            "{ty} a[99]; int f(void) {{ {ty} best = 0; int at = 0;
            for (int i = 0; i < 99; i++) if (a[i] / 3 > best) best = a[i] / 3, at = i; return at; }}"
        );
        is_proven(&[("a.c", &source)])
    };
    assert_eq!(["float", "_Float16"].map(proves), [true, false]);
}

#[test]
fn a_promise_of_alignment_rules_out_copies_on_the_heap() {
    let proves = |ty: &str, own: &str| {
        let source = format!(
            "#include <stdlib.h>\ntypedef double *{ty} row; double y[99];
            int main(int m, char **words) {{ double *t = aligned_alloc(32, 32 * m);
            for (int i = 0; i < 99; i++) {{ row q = {own}; for (int k = 0; k < 4 * m; k++) q[k] = i; y[i] = q[0]; }}
            free(t); }}"
        );
        is_proven(&[("a.c", &source)])
    };
    assert!(proves("", "t"));
    assert!(
        !proves("", "__builtin_assume_aligned(t, 32)") && !proves("__attribute__((align_value(32)))", "t")
    );
}

#[test]
fn exact_loops_are_not_joined_where_products_are_fused() {
    let source = "double a[99], b[99]; void f(void) {
        for (int i = 0; i < 99; i++) a[i] *= b[i];
        for (int i = 0; i < 99; i++) b[i] += a[i]; }";
    let joins = |(exact, fuses)| {
        let mut program = parse_snippets(&[("a.c", source)]);
        program.units[0].fuses_products = fuses;
        !analyze(&program, &Options { exact, neighbours: true, ..Options::default() }).neighbours.is_empty()
    };
    assert_eq!([(true, false), (false, true), (true, true)].map(joins), [true, true, false]);
}

#[test]
fn an_exemption_from_a_sanitizer() {
    let proves = |attribute: &str| {
        let body = "for (int i = 0; i < 99; i++) x[i] = i;";
        is_proven(&[("a.c", &format!("int x[99]; __attribute__(({attribute})) void f(void) {{ {body} }}"))])
    };
    assert_eq!(["noinline", "no_sanitize(\"address\")"].map(proves), [true, false]);
}

#[test]
fn a_resolver_runs_before_the_runtime() {
    let proves = |attribute: &str| {
        let source = format!(
            "int x[99]; static void fill(void) {{ for (int i = 0; i < 99; i++) x[i] = i; }}
            void *pick(void) {{ fill(); return 0; }} void *f(void) __attribute__(({attribute}(\"pick\")));"
        );
        is_proven(&[("a.c", &source)])
    };
    assert_eq!(["alias", "ifunc"].map(proves), [true, false]);
}

#[test]
fn a_weak_name_of_the_runtime_wakes() {
    let declares = |name| wakes(&[("a.c", &format!("int {name}(void) __attribute__((weak));"))]);
    assert_eq!(["plugin", "omp_get_max_threads"].map(declares), [false, true]);
}

#[test]
fn an_atomic_update_that_converts() {
    let updates = |ty: &str, by: &str| {
        wakes(&[("a.c", &format!("{ty} v; void f(void) {{\n#pragma omp atomic\nv += {by}; }}"))])
    };
    let woken = [updates("short", "1"), updates("double", "1"), updates("_Bool", "1"), updates("int", "0.5")];
    assert_eq!(woken, [false, false, true, true]);
}
