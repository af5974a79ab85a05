//! SPar regions through each command.

use crate::{Project, TUNE};
use serde_json::Value;

const STREAM: &str = "#include <cstdio>
#include <unistd.h>
extern \"C\" int nap(int);
int main() {
    [[spar::ToStream]] for (int i = 0; i < 16; i++) {
        long value = 0;
        [[spar::Stage, spar::Input(i), spar::Output(value)]] { value = nap(i); }
        [[spar::Stage, spar::Replicate(2)]] { std::printf(\"%ld \", value); }
    }
}
";

fn project() -> Project {
    Project::new(&[
        ("a.cpp", STREAM),
        ("nap.c", "#include <unistd.h>\nextern \"C\" int nap(int i) { usleep(10000); return i; }\n"),
    ])
}

#[test]
fn analyze_and_annotate_follow_the_weights_and_leave_the_user_s_count() {
    let (project, options) =
        (project(), "a.cpp --pure nap --threads 4 --weight math=9000 --weight library=9000");
    project.pragmatist(&format!("analyze {options}")).prints(&[
        "pipeline, predicted",
        "bottleneck",
        "keeps one replica",
        "`printf`",
        "needs -spar_ordered",
    ]);
    let json: Value =
        serde_json::from_str(&project.pragmatist(&format!("analyze {options} --format json")).succeeds())
            .unwrap();
    let stages = json["pipelines"][0]["stages"].as_array().unwrap();
    let found: Vec<_> = stages
        .iter()
        .map(|stage| format!("{} {} {}", stage["line"], stage["stateful"], stage["replicas"]))
        .collect();
    assert_eq!(found, ["7 false 4", "8 true 1"]);
    project.pragmatist(&format!("annotate {options} --apply")).prints(&["SPar and -spar_ordered", "-ltbb"]);
    assert_eq!(project.read("a.cpp"), STREAM.replace("Output(value)", "Output(value), spar::Replicate(4)"));
    project.pragmatist("analyze a.cpp --weight sin=3").complains(2, &["divide"]);
}

#[test]
fn no_order_is_asked_of_spar_when_no_stage_needs_it() {
    let project = Project::new(&[("a.cpp", &STREAM.replace("std::printf(\"%ld \", value);", "value++;"))]);
    let printed = project.pragmatist("annotate a.cpp --pure nap --threads 4").succeeds();
    assert!(printed.contains("build with SPar, or") && !printed.contains("spar_ordered"), "{printed}");
}

#[test]
fn tune_corrects_the_model_by_measurement() {
    let project = project();
    project.pragmatist(&format!("a.cpp {TUNE}")).prints(&["measured", "tuned to 4", "Speedup"]);
    assert!(project.patch().contains("spar::Output(value), spar::Replicate(4)]]"));
}

#[test]
fn lower_refuses_misuse() {
    let project = Project::new(&[("a.cpp", &STREAM.replace("Input(i)", "Input(j)"))]);
    project.pragmatist("lower a.cpp -o b.cpp").complains(1, &["a.cpp:7", "`j`"]);
    assert!(!project.path().join("b.cpp").exists());
}

#[test]
fn a_compile_takes_the_replicas_of_a_report() {
    let project = project();
    project
        .pragmatist("annotate a.cpp --pure nap --threads 4 --weight math=9000 --weight library=9000")
        .succeeds();
    let patch = project.patch();
    let count =
        patch.lines().find(|line| line.starts_with("+ ")).unwrap().split("Replicate(").nth(1).unwrap();
    let lowered =
        |option: &str| project.pragmatist(&format!("cc --threads 1 {option} g++ -E a.cpp")).succeeds();
    let wanted = format!("spar_pipeline({{long({})", &count[..1]);
    assert!(lowered("--apply pragmatist.out").contains(&wanted) && !lowered("").contains(&wanted));
}

/// What the lowered program prints, and the warnings about it.
fn lowered(before: &str, value: &str, flags: &str) -> (String, String) {
    let text = format!(
        "#include <cstdio>\n{before}\nint main() {{\n[[spar::ToStream]] for (int i = 0; i < 3; i++) {{\n\
         double r = 0;\n[[spar::Stage]] {{ r = {value}; }}\n[[spar::Stage]] {{ std::printf(\"%g \", r); }}\n}} }} // end"
    );
    let project = Project::new(&[("a.cpp", &text)]);
    let warnings = project.pragmatist(&format!("lower a.cpp -o b.cpp -- {flags}")).errors;
    (project.shell(&format!("clang++-19 {flags} b.cpp -ltbb && ./a.out")).succeeds(), warnings)
}

#[test]
fn the_runtime_and_the_user_s_text_keep_their_meanings() {
    let before = "using namespace std;\nstatic int max(int a, int b) { return a > b ? a : b; }\n\
                  struct queue {};\n#define T 2.5\n#pragma pack(1)";
    assert_eq!(lowered(before, "max(i * 0.75, T)", "-w"), ("2 2 2 ".into(), String::new()));
}

#[test]
fn a_lowered_file_builds_under_the_project_s_flags() {
    let flags = "-O2 -fno-exceptions -fno-rtti -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-attributes -Werror";
    assert_eq!(lowered("", "i", flags), ("0 1 2 ".into(), String::new()));
}

#[test]
fn a_region_whose_lowering_would_not_build_stays_sequential() {
    for (before, value, flags, reason) in [
        ("static int clock = 1;", "i * clock", "-w", "clock"),
        ("static int spar_item = 1;", "i * spar_item", "-w", "`spar_item`"),
        ("", "i", "-w -std=c++14", "C++17"),
    ] {
        let (printed, warnings) = lowered(before, value, flags);
        assert_eq!(printed, "0 1 2 ");
        assert!(warnings.contains("stays sequential") && warnings.contains(reason), "{warnings}");
    }
}

#[test]
fn the_runtime_s_headers_take_no_call_from_a_template() {
    for (name, is_taken) in [("turn", false), ("reverse", true)] {
        let source = format!(
            "#include <vector>\ntemplate <class A, class B> void {name}(A, B) {{}}
            template <class V> void arrange(V &v) {{ {name}(v.begin(), v.end()); }}
            int main() {{ std::vector<int> v{{0, 1}}; arrange(v);
            [[spar::ToStream]] for (int i = 0; i < 9; i++) {{ [[spar::Stage]] {{ v[1] += i; }} }} return v[0]; }}"
        );
        let ran = Project::new(&[("a.cpp", &source)]).pragmatist("lower a.cpp -o lowered.cpp");
        assert_eq!((ran.status, ran.errors.contains("`std::reverse`")), (Some(0), is_taken), "{ran:#?}");
    }
}

#[test]
fn a_stage_tells_gcc_which_of_its_loops_are_independent() {
    let text = "#include <cstdio>
#include <vector>
int main() {
    [[spar::ToStream]] for (int pulse = 0; pulse < 8; pulse++) {
        std::vector<float> a(300, pulse), out(200);
        [[spar::Stage, spar::Input(a, out), spar::Output(out), spar::Replicate(2)]] {
            for (int r = 0; r < 200; r++) out[r] = a[r] + a[r + 100];
            for (int s = 1; s < 200; s++) out[s] += out[s - 1];
        }
        [[spar::Stage, spar::Input(out)]] { std::printf(\"%g \", out[199]); }
    }
}
";
    let project = Project::new(&[("a.cpp", text)]);
    project.pragmatist("lower a.cpp -o lowered.cpp -- -std=c++17").succeeds();
    let lowered = project.read("lowered.cpp");
    let marked: Vec<_> = lowered
        .split("#pragma GCC ivdep")
        .skip(1)
        .filter_map(|it| it.split("for (int ").nth(1)?.get(..1))
        .collect();
    assert_eq!(marked, ["r"]);
    project
        .shell("g++ -std=c++17 -O3 lowered.cpp -ltbb && ./a.out")
        .prints(&["0 400 800 1200 1600 2000 2400 2800"]);
}
