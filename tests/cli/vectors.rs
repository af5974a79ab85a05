//! What `tune` tries with wider vectors. Whether it keeps one is a matter of speed, which no test here depends on.

use crate::Project;

const WAVES: &str = "#include <math.h>
#include <stdio.h>
int main(int argc, char **argv) {
    double sum = 0;
    for (int i = 0; i < 3000000 * argc; i++)
        sum += exp(-1e-6 * i) * cos(1e-7 * i) + sqrt(i + 1.0);
    printf(\"%.9g\\n\", sum);
}
";

fn tried(options: &str) -> String {
    let project = Project::new(&[("a.c", WAVES)]);
    project.pragmatist(&format!("a.c --threads 2 --budget 1h {options} -- -O2")).succeeds();
    let trials = project.tuning()["trials"].as_array().unwrap().clone();
    trials.iter().filter(|it| !it["speedup"].is_null()).map(|it| format!("{}\n", it["directive"])).collect()
}

#[cfg(target_arch = "x86_64")]
#[test]
fn wider_vectors_are_tried_unless_an_option_forbids_them() {
    let all = [
        "an AVX2 version of main",
        "square roots without errno",
        "vector exp, cos from glibc",
        "fused multiply-add",
    ];
    for (options, allowed) in [("", 4), ("--exact", 2), ("--pragmas-only", 0)] {
        let tried = tried(options);
        let found: Vec<_> = all.into_iter().filter(|it| tried.contains(it)).collect();
        assert_eq!(found, all[..allowed], "{options}:\n{tried}");
    }
}
