use super::*;
use crate::analysis::Options;
use crate::analysis::tests::{analysed, fixtures};
use crate::transform::Choice;
use crate::transform::tests::outputs;
use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

fn lowered(name: &str, text: &str) -> Result<Vec<u8>, Vec<(u32, String)>> {
    let analysis = analysed(&[(name, text)], &Options::default());
    let file = &analysis.approx_directives[0].location.file;
    let lowered = crate::transform::Lowering { file, name, source: text.as_bytes(), threads: None }
        .text(&analysis, &[]);
    lowered.map_err(|wrong| wrong.into_iter().map(|it| (it.labels[0].0.line, it.message)).collect())
}

fn printed(name: &str, text: &[u8], compiler: &str, flags: &[&str]) -> Vec<String> {
    outputs(tempfile::tempdir().unwrap().path(), name, text, compiler, flags)
}

/// A clause, and the numbers of the iterations that run, straight from the definition.
fn random_clause(random: &mut StdRng, trips: usize) -> (String, Vec<usize>) {
    let (kind, by_share) = (*Kind::ALL.choose(random).unwrap(), random.random_bool(0.4));
    let permille = *[100, 125, 250, 333, 400, 500, 750, 990][..if kind == Kind::Small { 6 } else { 8 }]
        .choose(random)
        .unwrap();
    let n = match (by_share, kind) {
        (true, Kind::Small) => (1000.0 / permille as f64).round() as usize,
        (true, _) => trips * permille / 1000,
        (false, Kind::Small) => random.random_range(2..7),
        (false, _) => *[0, 1, 2, 5, 60].choose(random).unwrap(),
    };
    let k = if kind == Kind::Small && random.random_bool(0.6) { random.random_range(0..n) } else { 0 };
    let mut spelled =
        |value: usize| if random.random_bool(0.5) { value.to_string() } else { format!("same({value}, 0)") };
    let amount = if by_share { format!("{}%", permille as f64 / 10.0) } else { spelled(n) };
    let phase = if k > 0 { format!(", {}", spelled(k)) } else { String::new() };
    let all = 0..trips;
    let run = match kind {
        Kind::Init => all.skip(n).collect(),
        Kind::Fini => all.take(trips.saturating_sub(n)).collect(),
        Kind::Large if by_share => {
            (0..).map(|j| j * 1000 / (1000 - permille)).take_while(|&t| t < trips).collect()
        }
        Kind::Large => all.step_by(n + 1).collect(),
        Kind::Small => all.filter(|&t| t == 0 || (t - 1) % n != k).collect(),
    };
    (format!("perfo({}, {amount}{phase})", kind.name()), run)
}

/// A loop that marks the values of its index, and those that it should mark with and without perforation.
fn random_case(random: &mut StdRng) -> (String, [Vec<i64>; 2]) {
    let (ty, base) = *[
        ("int", -20),
        ("long", -9_000_000_000),
        ("short", -20),
        ("unsigned char", 100),
        ("unsigned", 4_000_000_000),
        ("unsigned long", 30),
        ("int", 2_147_483_500),
    ]
    .choose(random)
    .unwrap();
    let [start, bound] = [(); 2].map(|()| base + random.random_range(10..60i64));
    let (size, rises) = (random.random_range(1..5), (start < bound) == random.random_bool(0.9));
    let comparison = *[["<", "<=", "!="], [">", ">=", "!="]][usize::from(!rises)]
        [..2 + usize::from(size == 1 && rises == (start < bound))]
        .choose(random)
        .unwrap();
    let holds = |value: &i64| match comparison {
        "<" => *value < bound,
        "<=" => *value <= bound,
        ">" => *value > bound,
        ">=" => *value >= bound,
        _ => *value != bound,
    };
    let all = (0..).map(|t| start + t * if rises { size } else { -size }).take_while(holds).collect_vec();
    let sign = if rises { '+' } else { '-' };
    let step = match random.random_range(0..3) {
        _ if size == 1 => format!("i{sign}{sign}"),
        0 => format!("i {sign}= {size}"),
        1 => format!("i {sign}= same({size}, 0)"),
        _ => format!("i = i {sign} {size}"),
    };
    let step = if ty.contains("short") || ty.contains("char") {
        step.replace(&format!("= i {sign}"), &format!("{sign}="))
    } else {
        step
    };
    let (clause, run) = random_clause(random, all.len());
    let schedule = ["", "schedule(dynamic, 2)", "schedule(static, 1)"].choose(random).unwrap();
    let directive = [
        "parallel for approx",
        "parallel\n#pragma omp approx for",
        "parallel\n#pragma omp for approx",
        "approx for",
    ]
    .choose(random)
    .unwrap();
    let (outside, inside) =
        if random.random_bool(0.5) { (format!("{ty} i;"), "") } else { (String::new(), ty) };
    let text = format!(
        "{{ {outside} const {ty} end = {bound};\n#pragma omp {directive} {clause} {schedule}\n\
         for ({inside} i = {start}; i {comparison} end; {step}) seen[i - ({base})]++;\nshow({base}); }}\n"
    );
    (text, [run.iter().map(|&t| all[t]).sorted().collect(), all.into_iter().sorted().collect()])
}

#[test]
fn the_iterations_that_run_are_those_of_the_definition() {
    let mut random = StdRng::seed_from_u64(1);
    let cases = (0..300).map(|_| random_case(&mut random)).collect_vec();
    let program = format!(
        "#include <stdio.h>\nstatic int seen[80];\nstatic int same(int a, int b) {{ return a + b; }}\n\
         static void show(long base) {{ for (int k = 0; k < 80; k++) for (; seen[k]; seen[k]--) printf(\"%ld \", base + k); puts(\"\"); }}\n\
         {}int main(void) {{ {} }}",
        cases.iter().enumerate().map(|(at, (text, _))| format!("static void f{at}(void) {text}")).join(""),
        (0..cases.len()).map(|at| format!("f{at}();")).join(" "),
    );
    let (text, exact) = (lowered("a.c", &program).unwrap(), format!("-D{EXACT_MACRO}"));
    let builds = [
        ("gcc", &["-fopenmp"][..]),
        ("clang-19", &["-fopenmp"]),
        ("gcc", &[]),
        ("clang-19", &["-fopenmp", &exact]),
    ];
    for (compiler, flags) in builds {
        for output in printed("a.c", &text, compiler, flags) {
            for (line, (case, expected)) in output.lines().zip_eq(&cases) {
                assert_eq!(
                    line.trim(),
                    expected[flags.len() / 2].iter().join(" "),
                    "{compiler} {flags:?}: {case}"
                );
            }
        }
    }
}

#[test]
fn clauses_pass_through_and_lines_keep_their_numbers() {
    let program = r#"#include <stdio.h>
#include <vector>
int main() {
    int sum = 0, i, j, line = 0; std::vector<int> v(8, 1);
#pragma omp parallel for approx perfo(large, 1) default(none) \
    collapse(2) reduction(+: sum) lastprivate(i, line)
    for (i = 0; i < 4; i++) {
        for (j = 0; j < 3; j++)
            sum += i, line = __LINE__;
    } printf("%d %d %d %d %s\n", sum, i, line, __LINE__, __FILE__);
#pragma omp parallel for approx perfo(init, 25%) reduction(+: sum)
    for (auto at = v.begin(); at != v.end(); ++at)
#pragma omp parallel for approx perfo(fini, 1) reduction(+: sum)
        for (const char *p = "ab", *unused = p; *p; p++) sum += *at;
    printf("%d %d\n", sum, __LINE__);
}"#;
    assert_eq!(lowered("a.cpp", program).unwrap_err()[0].0, 13);
    let program =
        program.replace(r#"const char *p = "ab", *unused = p; *p; p++"#, "int *p = &v[0]; p < &v[3]; p++");
    for compiler in ["gcc", "clang-19"] {
        let output = printed("b.cpp", &lowered("a.cpp", &program).unwrap(), compiler, &["-fopenmp"]);
        assert_eq!(output[0], "6 4 9 10 a.cpp\n18 15\n");
    }
}

#[test]
fn an_index_may_wrap_and_outlives_a_loop_that_nobody_waits_for() {
    let program = r#"#include <stdio.h>
#include <unistd.h>
int main(void) {
    int i = 0, runs = 0;
#pragma omp parallel num_threads(2)
#pragma omp for approx perfo(init, 2) lastprivate(i) nowait schedule(static)
    for (i = 0; i < 10; i++) usleep(i == 9 ? 20000 : 0);
#pragma omp approx for perfo(fini, 1)
    for (unsigned char c = 250; c != 4; c++) runs++;
    printf("%d %d\n", i, runs);
}"#;
    assert_eq!(printed("b.c", &lowered("a.c", program).unwrap(), "gcc", &["-fopenmp"])[0], "10 9\n");
}

#[test]
fn misuse_is_named_at_its_line() {
    const LOOP: &str = "for (int i = 0; i < n; i++) a[i] = 0;";
    for (directive, statement, expected) in [
        ("approx for perfo(tiny, 2)", LOOP, "`tiny` is no kind"),
        ("approx for perfo(small, 1)", LOOP, "at least 2"),
        ("approx for perfo(small, 4, 4)", LOOP, "less than n"),
        ("approx for perfo(small, 60%)", LOOP, "up to 50%"),
        ("approx for perfo(large, 100%)", LOOP, "below 100%"),
        ("approx for perfo(init, -1)", LOOP, "no count"),
        ("approx for perfo(init, 0.25)", LOOP, "no count"),
        ("approx for perfo(fini, 1, 2)", LOOP, "expected `perfo(KIND, n)`"),
        ("approx for perfo(init, i)", LOOP, "declares anew"),
        ("approx for", LOOP, "one `perfo"),
        ("approx perfo(init, 1)", LOOP, "`approx for`"),
        ("approx for perfo(init, 1) collapse(2)", LOOP, "perfectly nested"),
        ("approx for perfo(init, 1)", "a[0] = 1;", "no `for` loop"),
        ("approx for perfo(init, 1)", "while (n--) a[n] = 0;", "not of the form"),
        ("approx for perfo(init, 1)", "for (int i = 1; i < n; i *= 2) a[i] = 0;", "not of the form"),
        ("approx for perfo(init, 1)", "for (int i = 0; i < n; i++) if (a[i]) break;", "jump"),
        ("approx for perfo(init, 1)", "for (int i = 0; i < n; i++) i += a[i];", "changes as it runs"),
    ] {
        let program = format!("void f(int *a, int n) {{\n#pragma omp {directive}\n{statement}\n}}");
        let wrong = lowered("a.c", &program).unwrap_err();
        assert!(matches!(&wrong[..], [(2, message)] if message.contains(expected)), "{directive}: {wrong:?}");
    }
}

proptest::proptest! {
    #[test]
    fn any_clause_parses_or_is_refused(text in "(small|large|init)?[-,()%0-9.ex é]{0,12}") {
        if let Ok(perforation) = Perforation::parse(&text) {
            let written = perforation.to_string();
            proptest::prop_assert!(written.starts_with("perfo(") && text.trim_start().starts_with(perforation.kind.name()));
        }
    }
}

/// A loop's line ends in `// expect: skippable`, or `// expect: kept (PART OF THE REASON)`. The skippable
/// ones are such that rescaling and filling make up for every skipped iteration.
#[test]
fn only_harmless_loops_are_perforated_and_their_results_are_made_up_for() {
    for ((name, text), threads) in fixtures("approx").into_iter().cartesian_product([false, true]) {
        let analysis = analysed(&[(&name, &text)], &Options { approximate: true, ..Options::default() });
        let mut patched = text.clone().into_bytes();
        for facts in analysis.loops.iter().rev() {
            let line = text.lines().nth(facts.location.line as usize - 1).unwrap();
            match (line.split_once("// expect: "), facts.skippable.as_ref().unwrap()) {
                (None, _) => {}
                (Some((_, label)), Err(why)) => assert!(
                    why.contains(label.trim_start_matches("kept (").trim_end_matches(')')),
                    "{line}: {why}"
                ),
                (Some((_, label)), Ok(_)) => {
                    assert_eq!(label, "skippable", "{line}");
                    let perforation = Perforation::of_share(Kind::Large, 75.0).unwrap();
                    let threads = (threads && Approximation::admits_threads(facts)).then(Choice::default);
                    let edit = perforate(
                        facts,
                        &Approximation { perforation, rescale: true, threads },
                        &[],
                        text.as_bytes(),
                    )
                    .unwrap();
                    patched.splice(edit.bytes, edit.text);
                }
            }
        }
        let flags = ["-fopenmp", if threads { "-fsanitize=thread" } else { "-fsanitize=memory" }];
        let flags = &flags[usize::from(!threads)..];
        assert_eq!(printed(&name, &patched, "clang-19", flags), printed(&name, text.as_bytes(), "gcc", &[]));
    }
}
