//! What a stream with a window promises, seen from outside the program.

use crate::transform::tests::{outputs, patched};
use std::process::Command;
use tempfile::TempDir;

const DIGESTS: &str = r#"#include <iostream>
#include <string>
static unsigned long stirred(unsigned long value, long rounds) {
    for (long k = 0; k < rounds; k++) value = value * 6364136223846793005ul + k;
    return value >> 40;
}
int main() {
    std::string line;
    while (std::getline(std::cin, line)) { // expect: tasks
        const long rounds = std::stol(line);
        const unsigned long digest = stirred(line.size(), rounds);
        std::cout << line << ' ' << digest << '\n';
    }
}
"#;

/// With the original as `before`, and the patched program as `program`.
fn built() -> TempDir {
    let (folder, patch) = (tempfile::tempdir().unwrap(), patched("a.cpp", DIGESTS, 1));
    assert!(String::from_utf8_lossy(&patch).contains("park_item(&"));
    outputs(folder.path(), "a.cpp", DIGESTS.as_bytes(), "gcc", &[]);
    shell(&folder, "mv program before");
    outputs(folder.path(), "a.cpp", &patch, "gcc", &["-fopenmp"]);
    folder
}

fn shell(folder: &TempDir, script: &str) -> String {
    let mut command = Command::new("sh");
    let ran = command.args(["-c", script]).env("OMP_NUM_THREADS", "3").current_dir(folder).output().unwrap();
    String::from_utf8(ran.stdout).unwrap()
}

#[test]
fn a_bad_record_behind_a_heavy_item_ends_it_with_the_same_output_and_status() {
    let folder = built();
    for light in [20, 400] {
        let [before, after] = ["before", "program"].map(|program| {
            shell(
                &folder,
                &format!("(echo 90000000; seq {light}; echo x; seq 9) | ./{program} 2>&1; echo $?"),
            )
        });
        assert!(before.contains("\n20 ") && before.contains("invalid_argument"), "{before}");
        assert_eq!(before, after);
    }
}

#[test]
fn parked_items_are_answered_before_more_input_comes() {
    let talk = r"mkfifo in out; timeout 60 ./program <in >out & exec 3>in 4<out
        for round in 1 2; do
            printf '50000000\n1\n2\n' >&3
            for n in 1 2 3; do read answer rest <&4; echo $answer; done
        done";
    assert_eq!(shell(&built(), talk), "50000000\n1\n2\n".repeat(2));
}

#[test]
fn a_vector_that_the_sink_grows_is_not_parked() {
    let has_a_window = |sink: &str| {
        let text = DIGESTS
            .replace("#include <string>", "#include <string>\n#include <vector>")
            .replace("const long rounds", "std::vector<int> seen(1); seen.reserve(9); const long rounds")
            .replace("std::cout << line", &format!("const int &first = seen[0]; {sink} std::cout << first"));
        String::from_utf8(patched("a.cpp", &text, 1)).unwrap().contains("item_window")
    };
    assert!(has_a_window("") && !has_a_window("seen.push_back(1);"));
}

#[test]
fn an_item_whose_container_grows_in_the_sink_is_not_parked() {
    let is_parked = |last: &str| {
        let source = (DIGESTS.replace("const long rounds", "std::string text = line; const long rounds"))
            .replace("<< line << ' ' << digest << '\\n';", &format!("<< text << digest; {last}"));
        let patch = String::from_utf8(patched("a.cpp", &source, 1)).unwrap();
        assert!(patch.contains("#pragma omp"), "{patch}");
        patch.contains("park_item(&")
    };
    assert!(is_parked("") && !is_parked("text.push_back('!');"));
}
