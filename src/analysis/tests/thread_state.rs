//! Each kind of state that belongs to a thread, beside the same use of it that threads do not disturb.

use super::{Options, analysed};

/// `@` in `main` stands for a loop that takes logarithms.
fn is_refused(functions: &str, main: &str) -> bool {
    let headers = "errno fenv locale math setjmp signal stdio stdlib unistd";
    let includes: String = headers.split(' ').map(|name| format!("#include <{name}.h>\n")).collect();
    let source = format!(
        "{includes}static double x[99]; static sigset_t set;\n{functions}\nint main(void) {{ {main} }}"
    )
    .replace('@', "for (int i = 0; i < 99; i++) x[i] = log(x[i]);");
    let facts = analysed(&[("a.c", &source)], &Options::default()).loops.remove(0);
    let is_refused = facts.reasons().iter().any(|reason| reason.code == "thread-state");
    assert_ne!(is_refused, facts.is_proven(), "{source}");
    is_refused
}

fn assert_twins(functions: &str, [safe, spoiled]: [&str; 2]) {
    assert!(!is_refused(functions, safe), "{safe}");
    assert!(is_refused(functions, spoiled), "{spoiled}");
}

#[test]
fn errno_that_the_loop_may_have_set() {
    assert_twins("", ["@ errno = 0; return errno;", "errno = 0; @ puts(\"done\"); return errno;"]);
    assert_twins("", ["@ if (!fopen(\"a\", \"r\")) return errno;", "@ if (x[0]) return errno;"]);
    let functions = "static void work(void) { @ } static int failed(void) { return errno != 0; }";
    assert_twins(functions, ["failed(); work();", "work(); return failed();"]);
    assert_twins("", ["@ if (x[0]) perror(\"x\");", "errno = 0; @ if (x[0]) perror(\"x\");"]);
}

#[test]
fn floating_point_flags_and_modes() {
    assert_twins(
        "",
        ["int raised = fetestexcept(FE_INVALID); @ return raised;", "@ return fetestexcept(FE_INVALID);"],
    );
    let functions = "static void work(void) { @ } void library(void);";
    assert_twins(functions, ["fesetround(FE_UPWARD); work();", "work(); fesetround(FE_UPWARD); work();"]);
    assert!(is_refused(functions, "library(); fesetround(FE_UPWARD); work();"));
    assert_twins(
        "static unsigned mode;",
        ["__asm__(\"nop\"); @", "__asm__(\"ldmxcsr %0\" : : \"m\"(mode)); @"],
    );
}

#[test]
fn a_locale_of_one_thread() {
    let functions = "static void work(void) { for (int i = 0; i < 99; i++) x[i] = atof(\"1,5\"); }";
    assert_twins(
        functions,
        ["setlocale(LC_ALL, \"\"); work();", "uselocale(newlocale(LC_ALL_MASK, \"\", 0)); work();"],
    );
    assert!(!is_refused("", "uselocale(newlocale(LC_ALL_MASK, \"\", 0)); @"));
}

#[test]
fn processes_and_signals() {
    let functions = "static void work(void) { @ }";
    assert_twins(functions, ["fork(); work();", "work(); fork(); work();"]);
    assert_twins("", ["sigprocmask(SIG_BLOCK, &set, 0); @", "@ sigprocmask(SIG_BLOCK, &set, 0);"]);
    let handlers = "static jmp_buf back; static void stop(int signal) { $ }";
    assert!(!is_refused(&handlers.replace('$', "_exit(1);"), "signal(SIGALRM, stop); @"));
    assert!(is_refused(&handlers.replace('$', "longjmp(back, 1);"), "signal(SIGALRM, stop); @"));
}
