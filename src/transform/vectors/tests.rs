//! Gives each labelled loop all that it may get, and compares the result with the original. A label lists `version`,
//! `fused`, `roots`, `invariants` and the functions that go to vector math, or says `nothing`.

use super::*;
use crate::analysis::Options;
use crate::analysis::tests::{analysed, fixtures};
use crate::facts::LoopFacts;
use crate::transform::tests::{assert_same, outputs};
use crate::transform::{Choice, Sources, parallelize};
use rayon::prelude::*;
use std::process::Command;

fn labelled(name: &str, text: &str, exact: bool) -> Vec<(LoopFacts, String)> {
    let analysis = analysed(&[(name, text)], &Options { vectors: true, exact, ..Options::default() });
    let label = |facts: LoopFacts| {
        let (_, label) = text.lines().nth(facts.location.line as usize - 1)?.split_once("// expect: ")?;
        Some((facts, label.split(" (").next()?.to_owned()))
    };
    analysis.loops.into_iter().filter_map(label).collect()
}

fn offered(facts: &LoopFacts) -> String {
    let (host, vectors) = (facts.vectors.host.as_ref(), &facts.vectors);
    let kinds = [
        ("version", host.is_some()),
        ("fused", host.is_some_and(|it| it.may_fuse)),
        ("roots", !vectors.roots.is_empty()),
        ("invariants", vectors.invariants.is_some()),
    ];
    let kinds = kinds.into_iter().filter(|it| it.1).map(|it| it.0.to_owned());
    let all = kinds.chain(vectors.math.iter().map(|it| it.function.name())).sorted().join(" ");
    if all.is_empty() { "nothing".into() } else { all }
}

#[test]
fn loops_are_offered_what_their_labels_say() {
    let mut wrong = Vec::new();
    for (name, text) in fixtures("vectors") {
        for (facts, label) in labelled(&name, &text, false) {
            let got = offered(&facts);
            wrong.extend(
                (got != label.split(' ').sorted().join(" "))
                    .then(|| format!("{name}:{}: {got}", facts.location.line)),
            );
        }
        for (facts, _) in labelled(&name, &text, true) {
            assert!(
                offered(&facts)
                    .split(' ')
                    .all(|it| ["nothing", "roots", "version", "invariants"].contains(&it))
            );
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn patched(name: &str, text: &str, for_clang: bool) -> Vec<u8> {
    let (loops, source) =
        (labelled(name, text, false).into_iter().map(|it| it.0).collect_vec(), text.as_bytes());
    let (file, calls) = (&loops[0].location.file, loops.iter().flat_map(|it| &it.vectors.math).collect_vec());
    let mut edits = Vec::from_iter(declarations(file, &calls, source));
    for facts in &loops {
        let mut refinements = Refinements::default();
        refinements.load_invariants_first(facts, |name| !text.contains(name));
        let renames = facts.vectors.math.iter().map(renamed).chain(refinements.renames.clone());
        let (own, others): (Vec<_>, Vec<_>) = renames.partition(|it| it.lies_in(&facts.location));
        let choice = Choice { simd: true, ..Choice::default() };
        edits.extend(
            facts
                .is_proven()
                .then(|| refinements.around(facts, parallelize(facts, &choice, &own, source), source)),
        );
        edits.extend(others);
        edits.extend(facts.vectors.roots.iter().map(|&ty| pure_root(file, facts.cpp, ty, source)));
        let host = facts.vectors.host.iter().filter(|it| !(for_clang && it.is_cpp));
        edits.extend(
            host.flat_map(|it| second_version(it, Version { for_clang, fused: it.may_fuse }, source)),
        );
    }
    let sources = Sources::from_iter([(file.clone(), source.to_vec())]);
    sources.rewrite(&edits.into_iter().unique().collect_vec()).unwrap().remove(0).after
}

/// Whether the patch is written for Clang, and how it is built.
const BUILDS: [(bool, &str, &[&str]); 8] = [
    (false, "gcc", &["-O3", "-fopenmp"]),
    (false, "gcc", &["-O2", "-static"]),
    (false, "gcc", &["-O2", "-static", "-fstack-protector-all"]),
    (false, "gcc", &["-fsanitize=thread"]),
    (false, "clang-19", &["-O2", "-fopenmp"]),
    (true, "clang-19", &["-O2", "-fopenmp"]),
    (true, "clang-19", &["-fopenmp", "-fsanitize=thread"]),
    (true, "gcc", &["-O2", "-fopenmp"]),
];

#[test]
fn widened_loops_behave_as_before() {
    for (name, text) in fixtures("vectors") {
        let expected =
            outputs(tempfile::tempdir().unwrap().path(), &name, text.as_bytes(), "gcc", &[]).remove(0);
        let patches = [false, true].map(|for_clang| patched(&name, &text, for_clang));
        BUILDS.par_iter().for_each(|&(for_clang, compiler, flags)| {
            let (scratch, patch) = (tempfile::tempdir().unwrap(), &patches[usize::from(for_clang)]);
            for got in outputs(scratch.path(), &name, patch, compiler, flags) {
                assert_same(&expected, &got, &format!("{name} {compiler} {flags:?}"));
            }
        });
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_binary_with_wide_versions_runs_on_a_processor_without_avx() {
    let (scratch, text) = (tempfile::tempdir().unwrap(), include_str!("../../../testdata/vectors/kernels.c"));
    let run = |command: &str| {
        Command::new("sh").args(["-c", command]).current_dir(scratch.path()).output().unwrap()
    };
    let emulated = || run("qemu-x86_64 -cpu Nehalem ./program");
    let expected = outputs(scratch.path(), "a.c", text.as_bytes(), "gcc", &[]).remove(0);
    outputs(scratch.path(), "a.c", &patched("a.c", text, false), "gcc", &["-O3", "-fopenmp"]);
    let code = String::from_utf8(run("objdump -d program").stdout).unwrap();
    for wide in ["_ZGVdN4v_exp", "_ZGVdN4v_sin", "_ZGVdN4vv_pow", "vsqrtpd", "vfmadd", "%ymm"] {
        assert!(code.contains(wide), "no {wide}");
    }
    assert_same(&expected, &String::from_utf8(emulated().stdout).unwrap(), "without AVX");

    assert!(run("gcc -O3 -w -fopenmp -march=x86-64-v3 a.c -lm -o program").status.success());
    assert!(!emulated().status.success(), "the emulator runs AVX");
}

#[test]
fn declarations_go_where_every_build_of_a_call_reads_them() {
    let before = |text: &str| {
        let at = after_the_includes(text.as_bytes(), vec![text.find("exp").unwrap()])?;
        Some(text[at..].lines().next().unwrap().to_owned())
    };
    assert_eq!(before("#include <a>\n#define N 1\nexp").as_deref(), Some("#define N 1"));
    assert_eq!(
        before("#include <a>\n#ifdef B\n#include <b>\n#endif\nint x;\nexp").as_deref(),
        Some("int x;")
    );
    assert_eq!(
        before("#ifndef H\n#define H\n#include <a>\nint x;\nexp\n#endif\n").as_deref(),
        Some("int x;")
    );
    assert_eq!(before("#ifdef B\n#include <b>\nint x;\n#endif\nexp"), None);
    assert_eq!(before("#include <a> /* one\ntwo */\nexp"), None);
}

#[test]
fn an_overloaded_call_follows_a_later_change_of_type() {
    let text = "#include <cmath>\n#include <cstdio>\ntypedef float real;\nreal x[64] = {0.1f};\nint main() {\n\
        for (int i = 0; i < 64; i++) // expect: exp\nx[i] = std::exp(x[i]);\nprintf(\"%.14f\", x[0]);\n}\n";
    let patch = String::from_utf8(patched("a.cpp", text, false)).unwrap();
    assert!(patch.contains("x[i] = vector_std_exp("), "{patch}");
    let printed = |text: &str, compiler| {
        let wider = text.replace("typedef float", "typedef double");
        outputs(tempfile::tempdir().unwrap().path(), "a.cpp", wider.as_bytes(), compiler, &["-O2"])
    };
    for compiler in ["gcc", "clang-19"] {
        assert_eq!(printed(text, compiler), printed(&patch, compiler));
    }
}

#[test]
fn numbers_that_unseen_code_or_a_union_may_look_at_keep_their_bits() {
    let math_before = |after: &str| {
        let text = format!(
            "#include <math.h>\n#include <string.h>\nvoid store_field(double *);\nchar name[9];\nint any_of(int count, ...) {{ return count; }}\n\
            static union {{ double real; long bits; }} x[64];\nint main() {{\n\
            for (int i = 0; i < 64; i++) // expect: exp\nx[i].real = exp(x[i].real);\n{after}\n}}\n"
        );
        labelled("a.c", &text, false)[0].0.vectors.math.len()
    };
    assert_eq!(math_before("return strlen(name);"), 1);
    assert_eq!(math_before("store_field(&x->real);"), 0);
    assert_eq!(math_before("return x[3].bits & 1;"), 0);
    assert_eq!(math_before("return isnan(x[3].real);"), 1);
    assert_eq!(math_before("return isgreater(x[3].real, 1.0);"), 0);
    assert_eq!(math_before("return any_of(1, x[3].real);"), 0);
}

#[test]
fn only_iterations_that_share_no_memory_are_independent() {
    let is_independent = |body: &str| {
        let text = format!(
            "double a[99], b[99], t;\nvoid f(double *p) {{ double sum = 0, u;\nfor (int i = 0; i < 90; i++) {{ {body} }}\nt = sum; }}"
        );
        analysed(&[("a.c", &text)], &Options { vectors: true, ..Options::default() }).loops[0]
            .vectors
            .is_independent
    };
    assert!(is_independent("double s = 0; for (int k = 0; k < 9; k++) s += b[i + k]; a[i] = s;"));
    for twin in [
        "sum += a[i];",
        "u = b[i]; a[i] = u * u;",
        "double w[2] = {b[i], 1}; a[i] = w[i % 2];",
        "p[i] = b[i];",
        "a[i + 1] = a[i];",
    ] {
        assert!(!is_independent(twin), "{twin}");
    }
}

#[test]
fn a_row_and_a_vector_are_each_loaded_once() {
    let patch = patched("a.cpp", include_str!("../../../testdata/vectors/invariants.cpp"), false);
    let patch = String::from_utf8(patch).unwrap();
    for line in [
        "const auto m_i_data = m[i].data();",
        "sum += m_i_data[j] * x_data[j];",
        "grid_cells_value[i * grid_width_value + j]",
    ] {
        assert!(patch.contains(line), "{patch}");
    }
}
