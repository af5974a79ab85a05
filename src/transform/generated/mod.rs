//! Random whole programs, whose patches must print what they print, under both compilers and on any threads.
//!
//! `PRAGMATIST_GENERATED` sets how many, and `PRAGMATIST_SEED` the first seed. Many share one file, since a
//! compiler takes longer to start than to build one.

mod arrangements;
mod calls;
mod data;
mod headers;
mod integers;
mod sweeps;

use super::tests::patched;
use itertools::Itertools;
use rand::{Rng, SeedableRng, rngs::StdRng};
use rayon::prelude::*;
use std::path::Path;
use std::process::Command;

const PROGRAMS_A_FILE: u64 = 50;
const PRELUDE: &str = r#"#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
static volatile long opaque;
static long hide(long value) { opaque = value; return opaque; }
static void whole(long value) { printf(" %ld", value); }
static void real(double value) { if (value != value) printf(" nan"); else printf(" %a", value); }
static void bytes(const void *start, long size) {
    const unsigned char *byte = (const unsigned char *)start;
    unsigned long hash = 0;
    while (size--) hash = hash * 31 + *byte++;
    whole(hash);
}
static long twice(long value) { return 2 * value; }
static void add_to(long *sum, long value) { *sum += value; }
static void raise_to(double *top, double value) { if (value > *top) *top = value; }
static long steps(long value) { return value <= 0 ? 0 : 1 + steps(value - 3); }
static long churn(long value) { for (int k = 0; k < 4; k++) value = (value % 1009 * 7 + k) % 1009; return value; }
static long grind(long value) { for (int k = 0; k < 200; k++) value = (value % 1009 * 7 + k) % 1009; return value; }
struct totals { long count; double low, high; };
"#;

pub struct Random(StdRng);

impl Random {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.0.random_range(0..options.len())].clone()
    }

    fn between(&mut self, low: i128, high: i128) -> i128 {
        self.0.random_range(low..=high)
    }

    fn one_in(&mut self, cases: u32) -> bool {
        self.0.random_ratio(1, cases)
    }
}

/// Its entry is `run_SEED`, and `@` stands for the seed until here.
fn program(seed: u64) -> String {
    // A file is patched either in its loops or in its calls.
    let has_calls = seed / PROGRAMS_A_FILE % 6 == 5;
    let mut random = Random(StdRng::seed_from_u64(seed));
    let loops = [headers::program, data::program, arrangements::program][(seed % 3) as usize];
    let write = match seed % 10 {
        _ if has_calls => calls::program,
        9 => sweeps::program,
        _ => loops,
    };
    write(&mut random).replace('@', &format!("_{seed}"))
}

fn file(seeds: &[u64]) -> String {
    let calls = seeds
        .iter()
        .map(|seed| format!("    printf(\"{seed}\"); run_{seed}(); puts(\"\"); fflush(stdout);\n"));
    format!(
        "{PRELUDE}{}int main(void) {{\n{}}}\n",
        seeds.iter().map(|&it| program(it)).join(""),
        { calls }.join("")
    )
}

/// The lines that it prints on each count of threads, up to where it crashes or hangs.
fn run(folder: &Path, name: &str, text: &[u8], build: &str, threads: &[&str]) -> Result<Vec<String>, String> {
    std::fs::write(folder.join(name), text).unwrap();
    let mut words = build.split(' ');
    let compiler = words.next().unwrap();
    let is_cpp = name.ends_with(".cpp");
    let compiler =
        if is_cpp { compiler.replace("gcc", "g++").replace("clang", "clang++") } else { compiler.into() };
    let mut command = Command::new(&compiler);
    let built =
        command.current_dir(folder).args(words).args(["-w", name, "-lm", "-o", "program"]).output().unwrap();
    if !built.status.success() {
        return Err(format!(
            "{build}: {}",
            String::from_utf8_lossy(&built.stderr).lines().take(12).join("\n")
        ));
    }
    let output = |threads: &&str| {
        let mut command = Command::new("timeout");
        command
            .arg("20")
            .arg(folder.join("program"))
            .env("OMP_NUM_THREADS", threads)
            .env("OMP_WAIT_POLICY", "passive");
        let ran = command.output().unwrap();
        String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned()
    };
    Ok(threads.iter().map(output).collect())
}

/// How many directives the patch has.
fn check(seeds: &[u64], batch: u64) -> Result<usize, String> {
    let (folder, text) = (tempfile::tempdir().unwrap(), file(seeds));
    let name = if batch % 5 == 4 { "a.cpp" } else { "a.c" };
    let checked = "gcc -O0 -fsanitize=undefined -fno-sanitize-recover";
    let expected = run(folder.path(), name, text.as_bytes(), checked, &["1"])?.remove(0);
    if let Some(line) = expected.lines().find(|line| line.contains("runtime error")) {
        return Err(format!("the generator wrote an invalid program among {seeds:?}: {line}"));
    }
    assert_eq!(expected.lines().count(), seeds.len(), "an original of {seeds:?} does not finish");
    let patch = patched(name, &text, (batch % 4) as usize);
    for build in ["gcc -O2 -fopenmp", "clang-19 -O1 -fopenmp", "gcc -O0"] {
        for got in run(folder.path(), name, &patch, build, &["1", "2", "3", "7"])? {
            let mut lines = expected.lines().zip(got.lines().chain(["nothing"])).zip(seeds);
            if let Some(((wanted, got), seed)) = lines.find(|((wanted, got), _)| wanted != got) {
                let patch = String::from_utf8_lossy(&patch);
                let own =
                    patch.split("/* program */").find(|part| part.contains(&format!("void run_{seed}(")));
                return Err(format!(
                    "seed {seed}, {build}:\nwanted {wanted}\ngot    {got}\n{}",
                    own.unwrap()
                ));
            }
        }
    }
    Ok(String::from_utf8_lossy(&patch).matches("#pragma omp parallel").count())
}

#[test]
fn patches_of_random_programs_print_the_same() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
    let (first, count) = (setting("PRAGMATIST_SEED", 0), setting("PRAGMATIST_GENERATED", 600));
    let batches = (first..first + count).into_group_map_by(|seed| seed / PROGRAMS_A_FILE);
    let pool = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build().unwrap();
    let results: Vec<_> =
        pool.install(|| batches.par_iter().map(|(&batch, seeds)| check(seeds, batch)).collect());
    let (directives, faults): (Vec<usize>, Vec<String>) = results.into_iter().partition_result();
    assert!(faults.is_empty(), "{} files differ\n{}", faults.len(), faults.iter().take(20).join("\n\n"));
    let directives: usize = directives.iter().sum();
    println!("{count} programs got {directives} parallel regions");
    assert!(directives as u64 * 5 > 2 * count, "only {directives} loops of {count} programs were patched");
}
