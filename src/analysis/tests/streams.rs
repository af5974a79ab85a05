//! Streams without attributes: what the whole program has to do with them, and why a loop that reads is none.

use super::analysed;
use crate::analysis::Options;
use crate::facts::{LoopFacts, NO_STREAM, Tasks};

const HEAD: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>
static long heavy(long v) { for (int k = 0; k < 3000; k++) v = v * 31 % 1009 + k; return v; }\n";
const COPY: &str = "while (fscanf(in, \"%ld\", &n) == 1) { long r = heavy(n); fprintf(out, \"%ld\", r); }";

/// Of the loop on the last line.
fn last_loop(name: &str, source: &str) -> LoopFacts {
    let loops = analysed(&[(name, source)], &Options::default()).loops;
    loops.into_iter().find(|it| it.location.line as usize == source.lines().count()).unwrap()
}

fn in_main(name: &str, setup: &str, code: &str) -> LoopFacts {
    last_loop(
        name,
        &format!(
            "{HEAD}int main(int c, char **v) {{ long n; FILE *in = stdin, *out = stdout; {setup}\n{code} }}"
        ),
    )
}

fn why_not(facts: &LoopFacts) -> &str {
    facts.notes.iter().find_map(|it| it.strip_prefix(NO_STREAM)).unwrap_or_default()
}

#[test]
fn a_source_may_not_read_what_the_sink_writes() {
    for (setup, is_a_stream) in [
        ("", true),
        (r#"in = fopen(v[1], "r");"#, true),
        (r#"out = fopen(v[1], "a");"#, true),
        (r#"freopen(v[1], "r", stdin);"#, true),
        (r#"in = fopen(v[1], "r"); out = fopen(v[2], "a");"#, false),
        (r#"in = fopen(v[1], "r"); freopen(v[2], "a", stdout);"#, false),
        (r#"freopen(v[1], "r", stdin); out = fopen(v[2], "a");"#, false),
        (r#"in = tmpfile(); dup2(fileno(in), 1);"#, false),
        (r#"in = fdopen(mkstemp(v[1]), "r"); out = fopen(v[1], "a");"#, false),
        (r#"int ends[2]; pipe(ends); in = fdopen(ends[0], "r"); out = fdopen(ends[1], "w");"#, false),
    ] {
        let facts = in_main("a.c", setup, COPY);
        assert_eq!(facts.has_proven_tasks(), is_a_stream, "{setup}: {}", why_not(&facts));
    }
}

#[test]
fn all_of_an_item_s_copies_must_fit_its_stack() {
    for (length, is_a_stream) in [(100, true), (30_000, false)] {
        let source = format!(
            "{HEAD}static char a[{length}], b[{length}], c[{length}];
            int main(void) {{ char large[7 << 20]; fgets(large, 9, stdin);
            while (scanf(\"%9s %9s %9s\", a, b, c) == 3) {{ long r = heavy(*a + *b + *c); printf(\"%ld\", r); }} }}"
        );
        let facts = last_loop("a.c", &source);
        assert_eq!(facts.has_proven_tasks(), is_a_stream, "{length}: {}", why_not(&facts));
    }
}

#[test]
fn a_loop_that_reads_is_told_why_it_is_no_stream() {
    for (body, why) in [
        (r#"printf("%ld", heavy(n));"#, "also use `printf`"),
        (r#"long r = heavy(n); if (r == 7) break;"#, "left after its work"),
        (r#"puts("next"); long r = heavy(n); printf("%ld", r);"#, "two of its parts use"),
        (r#"c = heavy(n + c); printf("%d", c);"#, "its work holds state"),
        (r#"printf("%ld", n);"#, ""),
    ] {
        let facts = in_main("a.c", "", &format!("while (scanf(\"%ld\", &n) == 1) {{ {body} }}"));
        let told = why_not(&facts);
        assert!(
            facts.tasks.is_none() && told.contains(why) && told.is_empty() == why.is_empty(),
            "{body}: {told}"
        );
    }
}

#[test]
fn the_stages_are_offered_as_attributes_in_cpp() {
    let help = |name| in_main(name, "", COPY).reasons().remove(0).help;
    let work = "[[spar::Stage, spar::Input(n), spar::Output(r), spar::Replicate()]]";
    assert!(
        help("a.cpp").is_some_and(|it| it.contains(work) && it.contains("[[spar::Stage, spar::Input(r)]]"))
    );
    assert_eq!(help("a.c"), None);
}

#[test]
fn an_item_is_parked_only_if_its_sink_can_run_on_copies() {
    for (body, is_parked) in [
        (r#"long r[2] = {heavy(n)}; printf("%ld", r[c]);"#, true),
        (r#"long r[2] = {heavy(n)}, *p = r + c; printf("%ld", *p);"#, false),
        (r#"long r[2] = {heavy(n)}, &p = r[c]; printf("%ld", p);"#, false),
        (r#"long *p = new long(heavy(n)); printf("%ld", *p); delete p;"#, true),
        (r#"std::string s(heavy(n), 'x'); puts(s.c_str());"#, true),
        (r#"std::string s(heavy(n), 'x'), t(heavy(n + 1), *s.c_str()); puts(t.c_str());"#, true),
        (r#"std::string s(heavy(n), 'x'); const char *p = s.c_str() + heavy(n); puts(p);"#, false),
    ] {
        let code =
            format!("int main(int c, char **) {{ long n;\nwhile (scanf(\"%ld\", &n) == 1) {{ {body} }} }}");
        let facts = last_loop("a.cpp", &format!("#include <string>\n{HEAD}{code}"));
        let Some(Tasks::Stream(stream)) = &facts.tasks else { panic!("{body}: {}", why_not(&facts)) };
        assert_eq!(stream.parked.is_some(), is_parked, "{body}");
    }
}

#[test]
fn a_failure_of_a_stream_keeps_its_errno() {
    let sum = "while (fscanf(in, \"%ld\", &n) == 1) { long r = heavy(n); c += r; }";
    for code in [COPY, sum] {
        assert!(in_main("a.c", "", &format!("{code} if (ferror(in)) puts(\"failed\");")).has_proven_tasks());
        assert!(!in_main("a.c", "", &format!("{code} if (ferror(in)) perror(\"in\");")).has_proven_tasks());
    }
    let flushed = format!("{COPY} if (fflush(out) || ferror(out)) perror(\"out\");");
    assert!(!in_main("a.c", "", &flushed).has_proven_tasks());
}

#[test]
fn only_the_source_may_fail_a_check_and_only_where_it_can_wait() {
    for (parse, work, is_a_stream) in [
        ("{ return std::stoi(s); }", "n", true),
        ("{ return std::stoi(s); }", "line.substr(n).size()", false),
        ("noexcept { return std::stoi(s); }", "n", false),
        ("{ Loud loud; return std::stoi(s); }", "n", false),
    ] {
        let source = format!(
            "{HEAD}#include <iostream>\n#include <string>\nstatic bool tells; struct Loud {{ ~Loud() {{ if (tells) abort(); else rand(); }} }};
            static int parse(const std::string &s) {parse}\nint main() {{ std::string line;
            while (std::getline(std::cin, line)) {{ int n = parse(line); long r = heavy({work}); std::cout << r; }} }}"
        );
        let facts = last_loop("a.cpp", &source);
        assert_eq!(facts.has_proven_tasks(), is_a_stream, "{parse} {work}: {}", why_not(&facts));
    }
}

#[test]
fn a_recursion_may_fail_no_check_of_the_library() {
    for (leaf, is_proven) in [("s.size()", true), ("std::stoi(s)", false), ("s.substr(n).size()", false)] {
        let source = format!(
            "#include <string>\nlong f(const std::string &s, int n) {{ if (n < 2) return {leaf}; return f(s, n - 1) + f(s, n - 2); }}
            int main(int c, char **v) {{ std::string s = v[0]; return f(s, 30 + c); }}"
        );
        assert_eq!(last_loop("a.cpp", &source).has_proven_tasks(), is_proven, "{leaf}");
    }
}
