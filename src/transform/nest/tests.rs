//! Restructures nests in many ways, and compares the result bit for bit with the original. A nest's
//! line ends in `// expect: restructured`, `// expect: kept`, or `// expect: either`. The first of
//! several that follow each other has `// expect: joined COUNT`, `// expect: alone`, or for either of
//! those `// expect: together`. A product adds `, in blocks` or `, no blocks`.

use super::{Recipe, restructure};
use crate::analysis::Options;
use crate::analysis::tests::{analysed, fixtures};
use crate::transform::Sources;
use crate::transform::tests::outputs;
use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

/// Stands for a header whose macro names a member.
const HEADER: &str = "#define SPACING (1.0 / count_)";

/// With tiles small enough for small inputs to have many.
fn recipes() -> Vec<Recipe> {
    let options = [
        (false, [0, 0, 0, 0]),
        (false, [1, 1, 0, 3]),
        (true, [0, 3, 0, 1]),
        (true, [1, 0, 0, 0]),
        (false, [0, 1, 0, 3]),
    ];
    let small = options.map(|(wavefront, options)| Recipe {
        tile: 2,
        least_work: 0,
        ..Recipe::new(wavefront, &options)
    });
    let in_blocks = |at: usize, block, tile| Recipe { block: Some(block), tile, ..small[at].clone() };
    [small.to_vec(), vec![in_blocks(0, [2, 16], 8), in_blocks(4, [3, 8], 6)]].concat()
}

/// The new text, and the line that each new nest prints when it runs.
fn patched(name: &str, text: &str, recipe: &Recipe) -> (String, Vec<String>) {
    let (mut patched, mut traces) = (text.to_owned(), Vec::new());
    let analysis = analysed(&[(name, text)], &Options { neighbours: true, ..Options::default() });
    for facts in analysis.loops.iter().rev() {
        let line = text.lines().nth(facts.location.line as usize - 1).unwrap();
        let Some((_, label)) = line.split_once("// expect: ") else { continue };
        let run = analysis.neighbours.iter().find(|it| it.members[0] == facts.id);
        let (scop, location) = match label.split([' ', ',']).collect_vec()[..] {
            ["joined", count, ..] => {
                let run = run.unwrap_or_else(|| panic!("{line}"));
                assert_eq!(run.members.len().to_string(), count, "{line}");
                (Some(&run.scop), &run.location)
            }
            ["together"] => (run.map(|it| &it.scop), run.map_or(&facts.location, |it| &it.location)),
            ["alone", ..] => {
                assert!(run.is_none(), "{line}");
                continue;
            }
            _ => (facts.nest.as_ref().ok(), &facts.location),
        };
        let sources =
            Sources::from_iter([(location.file.clone(), text.into()), ("a.h".into(), HEADER.into())]);
        let Some(new) =
            scop.and_then(|it| restructure(it, location, &sources, recipe, std::time::Duration::MAX))
        else {
            assert!(
                !label.starts_with("restructured") && !label.starts_with("joined") || recipe.wavefront,
                "{line}: {:?} {recipe:?}",
                facts.nest.as_ref().err()
            );
            continue;
        };
        assert!(!label.starts_with("kept"), "{line}");
        if recipe.block.is_some() && label.contains("blocks") {
            let has_blocks = String::from_utf8_lossy(&new.edit.text).contains("if (!copied_)");
            assert_eq!(has_blocks, !label.contains("no blocks"), "{line}: {}", new.summary);
        }
        if recipe.fused && label.starts_with("joined") {
            assert_eq!(new.summary.contains("fused"), label.contains("fused"), "{line}: {}", new.summary);
        }
        assert!(!String::from_utf8_lossy(&new.edit.text).contains("count_ "), "{line}");
        let trace = format!("restructured {}", facts.location.line);
        let mut code = String::from_utf8(new.edit.text).unwrap();
        let original = code.len() - location.bytes.len();
        code.insert_str(code[..original].rfind("} else").unwrap(), &format!("puts(\"{trace}\"); "));
        patched.replace_range(new.edit.bytes, &code);
        traces.push(trace);
    }
    (patched, traces)
}

/// Gives how many of the new nests there were, and how many ran.
fn compare(name: &str, text: &str, (at, recipe): (usize, Recipe)) -> (usize, usize) {
    let scratch = tempfile::tempdir().unwrap();
    let expected = outputs(scratch.path(), name, text.as_bytes(), "gcc", &[]).remove(0);
    let (patched, traces) = patched(name, text, &recipe);
    let sanitized: &[&str] = &["-fopenmp", "-fsanitize=thread"];
    let (compiler, flags) =
        if at % 2 == 0 { ("gcc", &["-fopenmp", "-O3"][..]) } else { ("clang-19", sanitized) };
    let got = outputs(scratch.path(), name, patched.as_bytes(), compiler, flags);
    for got in &got {
        let results = got.lines().filter(|line| !line.starts_with("restructured"));
        let wrong = results.zip_eq(expected.lines()).find(|(got, expected)| got != expected);
        assert_eq!(wrong, None, "{recipe:?}\n{patched}");
    }
    (traces.len(), traces.iter().filter(|trace| got[0].lines().contains(&trace.as_str())).count())
}

fn compare_all(files: Vec<(String, String)>) -> (usize, usize) {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build().unwrap();
    let cases = files.iter().cartesian_product(recipes().into_iter().enumerate().collect_vec()).collect_vec();
    let counts = cases.into_par_iter().map(|((name, text), recipe)| compare(name, text, recipe));
    pool.install(|| counts.reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1)))
}

#[test]
fn restructured_nests_behave_as_before() {
    let (written, ran) = compare_all(fixtures("nests"));
    assert!(written >= 24 && ran == written, "{ran} of {written} ran");
}

#[test]
fn a_product_in_blocks_is_short() {
    let text = "#define N 640\ndouble P[N][N], Q[N][N];\nvoid square(void) {
    for (int i = 0; i < N; i++) // expect: restructured, in blocks
        for (int j = 0; j < N; j++) {
            Q[i][j] = 0;
            for (int k = 0; k < N; k++)
                Q[i][j] += P[i][k] * P[k][j];
        }\n}\n";
    let (patched, _) = patched("a.c", text, &Recipe::new(false, &[]).in_blocks());
    assert!(patched.lines().count() - text.lines().count() <= 65, "{patched}");
}

const INDICES: [&str; 3] = ["i", "j", "k"];

fn element(random: &mut StdRng, depth: usize) -> String {
    let array = ["A", "A", "B", "C"].choose(random).unwrap();
    let mut subscript = || {
        let offset = [2, 2, 2, 1, 3].choose(random).unwrap();
        format!("[{} + {offset}]", INDICES[..depth].choose(random).unwrap())
    };
    format!("{array}{}{}", subscript(), subscript())
}

fn random_loop(random: &mut StdRng, depth: usize) -> String {
    let (index, outer) = (INDICES[depth], INDICES[..depth].choose(random).copied());
    let header = match (random.random_range(0..8), outer) {
        (0, Some(outer)) => format!("{index} = 0; {index} < {outer}; {index}++"),
        (1, Some(outer)) => format!("{index} = {outer}; {index} < n; {index}++"),
        (2, _) => format!("{index} = n - 1; {index} >= 0; {index}--"),
        (3, _) => format!("{index} = 1; {index} < m; {index} += 2"),
        _ => format!("{index} = 0; {index} < m; {index}++"),
    };
    let count = random.random_range(1..=2 + usize::from(depth == 0));
    let part = |at| {
        let [a, b, c] = [(); 3].map(|()| element(random, depth + 1));
        match random.random_range(0..8) {
            _ if depth == 0 && at == count / 2 => random_loop(random, 1),
            0..3 if depth < 2 => random_loop(random, depth + 1),
            3 => format!("t = {a} + 1;\n"),
            4 => format!("t = {a}; {b} = {b} * 3 + t;\n"),
            5 => format!("{a} = {b} * 5 + {c};\n"),
            _ => format!("{a} = {a} * 3 + {b};\n"),
        }
    };
    let label = if depth == 0 { " // expect: either" } else { "" };
    format!("for (int {header}) {{{label}\n{}}}\n", (0..count).map(part).join(""))
}

fn random_program(seed: u64) -> (String, String) {
    const NESTS: usize = 6;
    let mut random = StdRng::seed_from_u64(seed);
    let nest = |at| {
        let mut loops = random_loop(&mut random, 0);
        if at % 3 == 0 {
            loops = (loops + &random_loop(&mut random, 0).replace("// expect: either", ""))
                .replace("either", "together");
        }
        format!("void f{at}(int n, int m) {{\nunsigned t;\n{loops}}}\n")
    };
    let text = format!(
        "#include <stdio.h>\nunsigned A[24][24], B[24][24], C[24][24];\n{}\
         void show(void) {{ unsigned h = 0; for (int i = 0; i < 24; i++) for (int j = 0; j < 24; j++) {{\n\
         h = h * 31 + A[i][j] + 3 * B[i][j] + 7 * C[i][j]; A[i][j] = i * 24 + j; B[i][j] = i ^ j; C[i][j] = j; }}\n\
         printf(\"%u\\n\", h); }}\n\
         int main(void) {{ for (int n = 0; n < 20; n += 1 + n) for (int m = 1; m < 20; m += 2 + m) {{ {} }} show(); }}\n",
        (0..NESTS).map(nest).join(""),
        (0..NESTS).map(|at| format!("show(); f{at}(n, m);")).join(" "),
    );
    ("a.c".to_owned(), text)
}

/// `PRAGMATIST_PROGRAMS=100` runs a larger batch.
#[test]
fn random_nests_behave_as_before() {
    let programs = std::env::var("PRAGMATIST_PROGRAMS").map_or(2, |count| count.parse().unwrap());
    let (written, ran) = compare_all((0..programs).map(random_program).collect());
    println!("{ran} of {written} restructured nests ran");
    assert!(ran as u64 >= 6 * programs);
}
