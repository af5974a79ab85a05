//! Each kind of state that belongs to a thread, beside the same use of it that threads do not disturb.

use super::{Options, analysed};

/// `@` in `main` stands for a loop that takes logarithms.
fn is_refused(functions: &str, main: &str) -> bool {
    is_refused_in("a.c", functions, main)
}

fn is_refused_in(name: &str, functions: &str, main: &str) -> bool {
    let headers = "errno fenv locale math setjmp pthread signal stdio stdlib sys/resource ucontext unistd";
    let includes: String = headers.split(' ').map(|name| format!("#include <{name}.h>\n")).collect();
    let source = format!(
        "{includes}static double x[99]; static sigset_t set;\n{functions}\nint main(void) {{ {main} }}"
    )
    .replace('@', "for (int i = 0; i < 99; i++) x[i] = log(x[i]);");
    let facts = analysed(&[(name, &source)], &Options::default()).loops.remove(0);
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
    assert_twins("", ["@ if (!stdin) perror(\"x\");", "errno = 0; @ if (!stdin) perror(\"x\");"]);
    assert_twins("int bad;", ["@ if (!tmpfile()) perror(\"x\");", "@ if (bad) perror(\"x\");"]);
    assert!(is_refused("", "@ if (isnan(x[0])) perror(\"x\");"));
    let check = "static int odd(void) { return x[0] != x[0]; } static int lost(void) { return !tmpfile(); }";
    let report = "@ int bad = $(); if (bad) perror(\"x\");";
    assert_twins(check, [&report.replace('$', "lost"), &report.replace('$', "odd")]);
    let checked = "errno = 0; @ int failed = puts(\"x\") < 0; if ($) return errno;";
    assert_twins("int verbose;", [&checked.replace('$', "failed"), &checked.replace('$', "verbose")]);
    let cases = "@ if (!malloc(1)) switch (errno) { case $: return 1; }";
    assert_twins("", [&cases.replace('$', "ENOMEM"), &cases.replace('$', "EDOM")]);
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
fn a_mode_that_unseen_callers_may_set() {
    let is_proven = |pragma: &str| {
        let source =
            format!("{pragma}\nvoid f(double *x) {{ for (int i = 0; i < 99; i++) x[i] = 1.0 / i; }}");
        analysed(&[("a.c", &source)], &Options::default()).loops[0].is_proven()
    };
    assert_eq!(["", "#pragma STDC FENV_ACCESS ON"].map(is_proven), [true, false]);
}

#[test]
fn a_loose_bound_on_an_array_s_length_fills_no_stack() {
    let source = "double out[8];\nint main(int c, char **v) { int n = 700000 * c; double row[n];\n\
        for (int i = 0; i < 8; i++) { row[1] = i; out[i] = row[1]; } }";
    assert!(analysed(&[("a.c", source)], &Options::default()).loops[0].is_proven());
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
    assert_twins("#include <sys/syscall.h>", ["@ syscall(SYS_getpid);", "@ syscall(SYS_clone, SIGCHLD, 0);"]);
    assert_twins("", ["sigprocmask(SIG_BLOCK, &set, 0); @", "@ sigprocmask(SIG_BLOCK, &set, 0);"]);
    let handlers = "static jmp_buf back; static void stop(int signal) { $ }";
    assert!(!is_refused(&handlers.replace('$', "_exit(1);"), "signal(SIGALRM, stop); @"));
    assert!(is_refused(&handlers.replace('$', "longjmp(back, 1);"), "signal(SIGALRM, stop); @"));
}

#[test]
fn errno_behind_calls_that_need_not_set_it() {
    let shows = "static int show(int all) { if (all) puts(\"x\"); return all; }
        static int save(void) { return puts(\"x\"); }";
    assert_twins(shows, ["@ if (save() < 0) return errno;", "@ if (show(x[0])) return errno;"]);
    let opens = "@ if (!fopen(\"a\", \"r\")) return errno == $;";
    assert_twins("", [&opens.replace('$', "ENOENT"), &opens.replace('$', "EDOM")]);
    assert!(is_refused("", "errno = 0; @ int n = puts(\"x\"); return n + errno;"));
    let counts = "static void work(void) { for (int i = 0; i < 99; i++) x[i] = i; }";
    assert_twins(counts, ["work(); errno = 0; return errno;", "errno = 0; work(); return errno;"]);
}

#[test]
fn errno_in_a_format() {
    assert_twins("", ["errno = 0; @ printf(\"100%%m\");", "errno = 0; @ printf(\"%m\");"]);
    assert!(is_refused("static const char *format = \"%m\";", "errno = 0; @ printf(format);"));
}

#[test]
fn errno_from_the_overloads_of_cpp() {
    let refuses = |value: &str| {
        let functions = format!(
            "#include <cmath>\n#include <complex>\nstatic std::complex<double> z[99];
            static void work() {{ for (int i = 0; i < 99; i++) x[i] = {value}; }}"
        );
        is_refused_in("a.cpp", &functions, "work(); if (!fopen(\"a\", \"r\")) return errno == EDOM;")
    };
    assert_eq!(["std::floor(i)", "std::log(i)", "std::abs(z[i])"].map(refuses), [false, true, true]);
}

#[test]
fn initialisers_run_before_main() {
    let early = "static int work() { @ return 0; } static int done = work();";
    let refuses = |main| is_refused_in("a.cpp", early, main);
    assert_eq!(["puts(\"x\");", "fesetround(FE_UPWARD);", "fork();"].map(refuses), [false, true, true]);
    let both = "static int work() { @ return 0; } static int split() { return fork(); }";
    let refuses = |rest: &str, main| is_refused_in("a.cpp", &format!("{both} {rest}"), main);
    assert!(!refuses("static int child = split();", "work();"));
    assert!(refuses("static int done = work(), child = split();", ""));
    assert!(refuses("", "work(); static int child = split();"));
}

#[test]
fn a_library_function_behind_a_pointer() {
    let functions = "static void work(void) { @ }";
    assert_twins(
        functions,
        ["int (*f)(int) = abs; work(); f(0);", "int (*f)(int) = fesetround; work(); f(0);"],
    );
    assert!(is_refused(functions, "pid_t (*f)(void) = fork; work(); f();"));
    assert!(!is_refused_in("a.cpp", functions, "try { fesetround(FE_UPWARD); } catch (...) {} work();"));
}

#[test]
fn the_end_of_the_main_thread() {
    let functions = "static pthread_t t; static void *job(void *p) { pthread_exit(p); }";
    assert_twins(functions, ["@ pthread_create(&t, 0, job, 0);", "@ job(0);"]);
}

#[test]
fn limits_that_threads_count_against() {
    let limit = |resource| format!("struct rlimit l = {{0}}; setrlimit(RLIMIT_{resource}, &l); @");
    let refused =
        ["CORE", "STACK", "NOFILE", "AS", "NPROC", "FSIZE"].map(|resource| is_refused("", &limit(resource)));
    assert_eq!(refused, [false, false, false, true, true, true]);
}

#[test]
fn stacks_of_the_programs_own() {
    let recursive = "static int depth(int n) { return n ? depth(n - 1) + 1 : 0; }
        static void *job(void *p) { for (int i = 0; i < 99; i++) x[i] = depth(i); return p; }";
    let scratch = "static double s[9000]; static void *job(void *p) {
        for (int i = 0; i < 99; i++) { for (int k = 0; k < 9000; k++) s[k] = k; x[i] = s[i]; } return p; }";
    let plain = "static void *job(void *p) { @ return p; }";
    let thread = |size| {
        format!(
            "pthread_t t; pthread_attr_t a; pthread_attr_setstacksize(&a, {size}); pthread_create(&t, &a, job, 0);"
        )
    };
    assert_twins(recursive, ["pthread_t t; pthread_create(&t, 0, job, 0);", &thread("1 << 28")]);
    assert_twins(recursive, ["job(0);", "struct rlimit l = {0}; setrlimit(RLIMIT_STACK, &l); job(0);"]);
    let nested = "static void down(int n) { @ if (n) down(n - 1); }";
    assert_twins(nested, ["down(9);", "struct rlimit l = {0}; setrlimit(RLIMIT_STACK, &l); down(9);"]);
    assert_twins(scratch, [&thread("1 << 23"), &thread("1 << 16")]);
    assert_twins(plain, [&thread("1 << 16"), &thread("1 << 14")]);
    assert_twins(plain, ["job(0);", "ucontext_t c; makecontext(&c, (void (*)(void))job, 0);"]);
}

#[test]
fn errno_through_a_pointer() {
    assert_twins("", ["int old = errno; @ return old;", "int *status = &errno; @ return *status;"]);
    let functions = "static int same(const int &code) { return code; }";
    let refuses = |main| is_refused_in("a.cpp", functions, main);
    assert_eq!(
        ["int old = 0; old = x[0] ? errno : old; same(errno); @", "int &code = errno; @ return code;"]
            .map(refuses),
        [false, true]
    );
}

#[test]
fn character_classes_that_threads_keep() {
    let functions = "#include <ctype.h>
        static void work(void) { for (int i = 0; i < 99; i++) x[i] = (toupper)(i); }";
    assert_twins(functions, ["setlocale(LC_ALL, \"\"); work();", "@ setlocale(LC_ALL, \"\"); work();"]);
    assert_twins(functions, ["@ setlocale(LC_TIME, \"\"); work();", "@ setlocale(LC_CTYPE, \"\"); work();"]);
    assert!(!is_refused("", "@ setlocale(LC_ALL, \"\");"));
}

#[test]
fn handlers_that_count_on_one_thread() {
    let functions = "#include <sys/mman.h>
        static volatile int seen; static struct sigaction action;
        static void note(int number) { seen = 1; } static void save(int number) { sleep(1); }";
    let masked = "action.sa_handler = $; sigfillset(&action.sa_mask); sigaction(SIGINT, &action, 0); @";
    assert_twins(functions, [&masked.replace('$', "note"), &masked.replace('$', "save")]);
    let protected = "signal($, note); mprotect(x, 0, PROT_READ); @";
    assert_twins(functions, [&protected.replace('$', "SIGINT"), &protected.replace('$', "SIGSEGV")]);
    let work = "static void work(int number) { @ }";
    assert_twins(work, ["signal(SIGINT, SIG_IGN); work(0);", "signal(SIGINT, work);"]);
    let refuses = |main| is_refused_in("a.cpp", work, main);
    let mains = [
        "signal(SIGINT, [](int) {}); try { work(0); } catch (...) {}",
        "signal(SIGINT, [](int n) { work(n); });",
    ];
    assert_eq!(mains.map(refuses), [false, true]);
}

#[test]
fn stacks_that_hold_much_already() {
    let refuses = |length| is_refused(&format!("__thread char own[{length}];"), "@ own[0] = 1;");
    assert_eq!(["1 << 19", "1 << 23"].map(refuses), [false, true]);
    let scratch = "static double s[9000]; static void work(void) {
        for (int i = 0; i < 99; i++) { for (int k = 0; k < 9000; k++) s[k] = k; x[i] = s[i]; } }";
    assert_twins(scratch, ["char frame[1 << 20]; work();", "char frame[7 << 20]; work();"]);
    assert!(!is_refused("", "char frame[7 << 20]; @"));
}

#[test]
fn members_of_templates_that_are_not_lowered() {
    let refuses = |members: &str| {
        let guard = format!("template <class T> struct Guard {{ T n; {members} }};");
        is_refused_in("a.cpp", &guard, "Guard<int> guard; @")
    };
    for safe in [
        "~Guard() { puts(\"x\"); } void unused() { fork(); }",
        "~Guard() { if (close(0)) n = errno; }",
        "~Guard() { errno = 0; }",
        "~Guard() { setrlimit(RLIMIT_CORE, 0); }",
    ] {
        assert!(!refuses(safe), "{safe}");
    }
    for spoiled in [
        "~Guard() { n = fetestexcept(FE_INVALID); }",
        "~Guard() { fesetround(n); }",
        "~Guard() { split(); } void split() { fork(); }",
        "~Guard() { printf(\"%d\", errno); }",
    ] {
        assert!(refuses(spoiled), "{spoiled}");
    }
}

#[test]
fn a_call_that_succeeds_hides_no_errno() {
    let functions = "static void work(void) { for (int i = 0; i < 99; i++) x[i] = strtol(\"9\", 0, 10); }
        static void die(void) { exit(errno); }";
    let after = |rest: &str| format!("work(); char *p = malloc(1); {rest}");
    for (safe, spoiled) in [
        ("if (!p) return errno;", "if (!p) return 1; return errno;"),
        ("if (p) return 0; return errno;", "errno += 0; if (p) return errno;"),
        ("if (!p && errno) return 1;", "if (!p || errno) return 1;"),
        ("if (close(0)) return errno;", "if (close(0) == 0) return errno;"),
        ("int code = errno; if (!p) return code;", "int code = errno; if (!p) return 1; return code;"),
        ("if (!p) die();", "if (!p) return 1; die();"),
        ("if (p == NULL) perror(\"x\");", "if (p != NULL) perror(\"x\");"),
    ] {
        let functions = if safe.contains("die") { functions } else { functions.lines().next().unwrap() };
        assert_twins(functions, [&after(safe), &after(spoiled)]);
    }
}

#[test]
fn vectors_of_reals_raise_flags() {
    let refuses = |lane: &str, update: &str| {
        let functions = format!(
            "typedef {lane} lanes __attribute__((vector_size(16))); static lanes a[99], b[99];
            static void work(void) {{ for (int i = 0; i < 99; i++) {update}; }}"
        );
        is_refused(&functions, "work(); return fetestexcept(FE_OVERFLOW);")
    };
    for update in ["a[i] = a[i] * b[i]", "a[i] += b[i]"] {
        assert_eq!(["int", "float"].map(|lane| refuses(lane, update)), [false, true], "{update}");
    }
}

#[test]
fn a_thread_that_may_be_cancelled() {
    let functions = "static pthread_t t; static void *job(void *p) { @ return p; }";
    let start = "pthread_create(&t, 0, job, 0);";
    assert_twins(
        functions,
        [&format!("{start} pthread_join(t, 0);"), &format!("{start} pthread_cancel(t);")],
    );
    assert!(!is_refused("static pthread_t t;", "@ pthread_cancel(t);"));
}

#[test]
fn a_library_may_start_threads_before_main() {
    for change in ["fesetround(FE_UPWARD);", "fork();"] {
        let main = |last: &str| format!("{change} @ {last}");
        assert_twins("void library(void);", [&main("sleep(1);"), &main("library();")]);
    }
}

#[test]
fn system_calls_by_number() {
    for call in ["SYS_rt_sigprocmask, SIG_BLOCK, &set, 0, 8", "SYS_exit, 0", "SYS_brk, 0"] {
        assert_twins("#include <sys/syscall.h>", ["@ syscall(SYS_getpid);", &format!("@ syscall({call});")]);
    }
    assert_twins("", ["sbrk(8); @", "sbrk(8); @ sbrk(8);"]);
}

#[test]
fn a_handler_that_sees_an_abort_or_sends_a_signal() {
    let checked = "static void stop(int number) { _exit(3); }
        static void work(void) { for (int i = 0; i < 99; i++) if (x[i]++ < 0) abort(); }";
    assert_twins(checked, ["signal(SIGINT, stop); work();", "signal(SIGABRT, stop); work();"]);
    let refuses = |body| is_refused(&format!("static void on(int s) {{ {body} }}"), "signal(SIGINT, on); @");
    assert_eq!(["raise(s);", "kill(getpid(), s);"].map(refuses), [false, true]);
}

#[test]
fn a_wrapper_may_fail_for_a_reason_of_its_own() {
    let functions = "static void work(void) { for (int i = 0; i < 99; i++) x[i] = strtol(\"9\", 0, 10); }
        static int check(void) { return puts(\"x\") < 0 || x[0] ? -1 : 0; }";
    let end = "if (check() < 0) perror(\"x\");";
    assert_twins(functions, [&format!("work(); errno = 0; {end}"), &format!("errno = 0; work(); {end}")]);
}

#[test]
fn the_stack_of_a_constructor_that_the_library_runs() {
    let needs_main_stack = |length: u32| {
        let source = format!(
            "#include <vector>\nstd::vector<struct Cell> *make();
            struct Cell {{ int v; Cell() {{ int t[{length}]; t[1] = 2; v = t[1]; }} }}; std::vector<Cell> c[8];
            void f() {{ for (int i = 0; i < 8; i++) c[i].resize(1); }}"
        );
        analysed(&[("a.cpp", &source)], &Options::default()).loops[0].plan.as_ref().unwrap().needs_main_stack
    };
    assert_eq!([800, 800_000].map(needs_main_stack), [false, true]);
}

#[test]
fn a_large_frame_does_not_stand_twice_behind_a_guard() {
    let is_planned = |bytes: u32| {
        let source = format!(
            "void f(double *x, double *y, int n) {{
                for (int i = 0; i < n; i++) {{ char big[{bytes}]; big[i % 9] = i; y[i] = x[i] + big[i % 9]; }} }}"
        );
        super::analysed(&[("a.c", &source)], &Default::default()).loops[0].is_proven()
    };
    assert!(is_planned(5 << 10) && !is_planned(5 << 20));
}
